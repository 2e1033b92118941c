"""PNG, JPEG and the other formats of cameras and paint programs, through Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from ..segmentation.stack import Stack
from .legend import Legend
from .stored import StoredImage

# Pillow knows more, and hands some of those to other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "JPEG2000", "PPM", "TIFF", "TGA", "PSD")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F", "P")


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    yield [StoredImage(partial(_read, path))]


def _read(path: Path) -> Stack:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            picture = Image.open(path, formats=_FORMATS)
        except UnidentifiedImageError:  # Its message has the path again.
            raise ValueError("cannot identify its kind of image") from None
    with picture:
        # The further frames of a camera's MPO file are previews.
        if getattr(picture, "n_frames", 1) > 1 and picture.format != "MPO":
            frames = [np.array(frame.convert("RGBA")) for frame in ImageSequence.Iterator(picture)]
            return Stack([np.stack(frames)], "TYXC", rgb=True, has_alpha=True)
        palette = _palette(picture) if picture.mode == "P" else None
        if picture.format == "PNG" and picture.mode in ("RGB", "RGBA", "LA"):
            import imagecodecs  # Pillow would cut 16-bit colour to 8 bits.

            pixels = imagecodecs.png_decode(path.read_bytes())
            orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
        else:
            mode = "L" if picture.mode == "1" else "RGB"
            pixels = np.array(picture if picture.mode in _PLAIN_MODES else picture.convert(mode))
            orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    return Stack(
        [pixels],
        "YXC"[: pixels.ndim],
        rgb=channels >= 3,
        has_alpha=channels in (2, 4),
        palette=palette,
        orientation=orientation,
    )


def _palette(picture: Image.Image) -> NDArray[np.uint8]:
    picture.apply_transparency()
    colours = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    return np.pad(colours, ((0, 256 - len(colours)), (0, 0)))


def write(path: Path, labels: Stack, legend: Legend) -> None:
    """A PNG of one plane. It has no palette, which most readers would take for its pixels."""
    import imagecodecs

    if labels.pixels.itemsize > 2:
        raise ValueError("A PNG holds labels up to 65535: write a .tif.")
    plane = labels.read().reshape(labels.length("Y"), labels.length("X"), -1)
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(plane)))
