"""Image, scribble and label files. Each format's library is imported on first use."""

from .images import is_image, list_images, read_image
from .labels import write_labels

__all__ = ["is_image", "list_images", "read_image", "write_labels"]
