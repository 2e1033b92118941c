"""From an image and scribbles to the terms of an energy."""
