"""Image, scribble and label files. Each format's library is imported on first use."""

from .images import is_image, list_images, read_image
from .labels import LABEL_FORMATS, write_labels
from .legend import Legend

__all__ = ["LABEL_FORMATS", "Legend", "is_image", "list_images", "read_image", "write_labels"]
