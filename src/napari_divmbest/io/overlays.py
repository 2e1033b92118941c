"""Small pictures of labels over their image."""

from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from ..arrays import spread_indices
from ..segmentation.stack import Stack, load

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")
_THUMBNAIL = 360
_SAMPLES = 2**14  # of the pixels, for the range of a picture


def class_colours(
    classes: Iterable[int], pens: Mapping[int, str | None] | None = None
) -> dict[int, str]:
    """Each class's colour: that of its pen, if it was painted in one."""
    pairs = zip(sorted(classes), cycle(_COLOURS))
    return {value: (pens or {}).get(value) or default for value, default in pairs}


def thumbnail(
    image: Stack, labels: Stack | None, objects: Stack | None, colours: dict[int, str]
) -> bytes:
    """A JPEG of the outlines of the classes that have `colours`, on a frame's middle slice.

    Objects with no labels have the first colour.
    """
    middle = image.length("Z") // 2
    size = fitted(image := image.take("Z", middle), _THUMBNAIL)
    small = [resized(one.take("Z", middle), size)[..., 0] for one in (labels, objects) if one]
    classes, parts = small[0] if labels else min(colours) * (small[0] > 0), small[-1]
    picture = overlaid(as_colours(resized(image, size)), classes, colours, 0.12, parts)
    Image.fromarray(picture).save(encoded := BytesIO(), "JPEG", quality=65, subsampling=0)
    return encoded.getvalue()


def fitted(plane: Stack, side: int) -> list[int]:
    """The height and width, of at most `side`, that show the plane undistorted."""
    extent = np.multiply(plane.label_shape, plane.spacing or 1)
    return [max(1, round(side * length / extent.max())) for length in extent]


def resized(plane: Stack, size: Sequence[int]) -> NDArray[Any]:
    """The nearest pixels, channels last, read from the coarsest level that is large enough."""
    levels = [plane.at_level(level) for level in range(len(plane.levels))]
    large = [level for level in levels if level.label_shape[0] >= size[0]]
    plane = (large or levels[:1])[-1]
    steps = [max(1, length // side) for length, side in zip(plane.label_shape, size, strict=True)]
    pixels = load(plane.crop(tuple(slice(step // 2, None, step) for step in steps)).read())
    rows, columns = (np.arange(n) * pixels.shape[axis] // n for axis, n in enumerate(size))
    return np.asarray(pixels.take(rows, axis=0).take(columns, axis=1))


def as_colours(pixels: NDArray[Any]) -> NDArray[Any]:
    """Three channels from 0 to 255. Two are shown as magenta and green."""
    shown = pixels[..., :3].astype(np.float32)
    if pixels.dtype == np.uint8 and pixels.shape[-1] in (3, 4):
        return shown
    for values in np.moveaxis(shown, -1, 0):
        sample = values.take(spread_indices(values.size, _SAMPLES))
        sample = sample[np.isfinite(sample)]
        low, high = np.percentile(sample if len(sample) else 0, (0.5, 99.5)).tolist()
        values[...] = np.fmax(values - low, 0) * (255 / ((high - low) or 1))
    np.minimum(shown, 255, out=shown)
    return shown.take({1: [0, 0, 0], 2: [0, 1, 0]}.get(pixels.shape[-1], [0, 1, 2]), axis=-1)


def overlaid(
    backdrop: NDArray[Any],
    labels: NDArray[Any],
    colours: dict[int, str],
    opacity: float,
    parts: NDArray[Any] | None = None,
) -> NDArray[np.uint8]:
    """Each class tinted, with a solid rim around it, or around each of its `parts`."""
    pens = np.array([(0, 0, 0), *map(ImageColor.getrgb, colours.values())], np.float32)
    pen = np.zeros(labels.shape, np.uint8)
    for index, value in enumerate(colours, 1):
        pen[labels == value] = index
    is_rim = rims(labels if parts is None else parts)
    weight = np.where(is_rim, np.float32(1), np.float32(opacity)) * (pen > 0)
    return np.asarray(backdrop + weight[..., None] * (pens.take(pen, axis=0) - backdrop), np.uint8)


def rims(labels: NDArray[Any]) -> NDArray[np.bool_]:
    is_rim = np.zeros(labels.shape, bool)
    for rim, plane in ((is_rim, labels), (is_rim.T, labels.T)):
        differs = plane[1:] != plane[:-1]
        rim[1:] |= differs
        rim[:-1] |= differs
    return is_rim
