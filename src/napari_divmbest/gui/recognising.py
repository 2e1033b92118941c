"""Telling which image a layer is, so that work goes to no other."""

from typing import Any

import numpy as np
from napari.layers import Image

from ..io.project.pixels import Pixels, middle_block
from ..io.project.records import Picture
from .layers import levels_of, placement_of

_LEAST_CORRELATION = 0.9


def is_reopened(picture: Picture, layer: Image, now: Pixels) -> bool:
    """The same pixels from the same file, or from one that has moved, or by the same name."""
    old = picture.pixels
    if old.shape != now.shape:
        return False
    if old.files and now.files:
        is_same = old.files == now.files or not old.files[0].exists()
        is_same &= None in (old.image, now.image) or old.image == now.image
        is_same &= None in (old.channel, now.channel) or old.channel == now.channel
    else:
        is_same = picture.name == layer.name
    return is_same and old.equals(levels_of(layer)[-1])


def shows_same_scene(layer: Image, old: Pixels) -> bool:
    """Whether a layer's new data is its old data filtered, and not a plugin's next image."""
    blocks = []
    for pixels in (old.levels[-1], levels_of(layer)[-1]):
        block = middle_block(pixels[..., 0] if pixels.ndim > layer.ndim else pixels)
        blocks.append(np.nan_to_num(block.astype(float), posinf=0, neginf=0).ravel())
    if blocks[0].shape != blocks[1].shape or not all(block.std() for block in blocks):
        return np.array_equal(*blocks)
    return bool(abs(np.corrcoef(*blocks)[0, 1]) >= _LEAST_CORRELATION)


def looks_like_scores(image: Image) -> bool:
    low, high = image.contrast_limits_range
    return bool(np.issubdtype(image.dtype, np.floating) and low >= 0 and high <= 1)


def extent_of(layer: Image) -> tuple[Any, ...]:
    """Equal for layers that could be channels of one image."""
    shapes = [level.shape[: layer.ndim] for level in levels_of(layer)]
    placement = placement_of(layer)
    return shapes, placement.scale, placement.translate, placement.rotate, placement.affine
