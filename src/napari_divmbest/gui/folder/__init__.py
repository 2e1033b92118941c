"""Running a folder: teaching one model, applying it to every image, and reviewing them."""
