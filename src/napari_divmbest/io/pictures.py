"""PNG, JPEG and the other formats of cameras and paint programs, read with Pillow."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from .contents import Contents

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F", "P")


def read_picture(path: Path) -> Contents:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        picture = Image.open(path)
    with picture:
        # The further frames of a camera's MPO file are previews.
        if getattr(picture, "n_frames", 1) > 1 and picture.format != "MPO":
            frames = [np.array(frame.convert("RGBA")) for frame in ImageSequence.Iterator(picture)]
            return Contents([np.stack(frames)], "TYXC", rgb=True, has_alpha=True)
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
    return Contents(
        [upright(pixels, orientation)],
        "YXC"[: pixels.ndim],
        rgb=channels >= 3,
        has_alpha=channels in (2, 4),
        palette=palette,
    )


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Pixels (rows and columns first) as viewers show them, given the EXIF or TIFF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])


def _palette(picture: Image.Image) -> NDArray[np.uint8]:
    picture.apply_transparency()
    colours = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    return np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
