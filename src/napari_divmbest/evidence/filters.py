"""Blurs and derivatives at a physical scale, for 2D and 3D images."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .._ext import filters
from ..arrays import Array, Floats
from ..threads import parallel_map, thread_count

_PIXELS_PER_THREAD = 2**16


def blur(image: Floats, scales: Sequence[float], spacing: Sequence[float]) -> Floats:
    """Blur by each of `scales` in turn."""
    buffers = [np.empty(image.shape, np.float32) for _ in scales[:2]]
    for turn, scale in enumerate(scales):
        image = blur_into(buffers[turn % 2], image, scale, spacing)
    return image


def blur_into(out: Floats, image: Floats, scale: float, spacing: Sequence[float]) -> Floats:
    """Blur by a deviation of about `scale`. It suits an image already blurred by half of that."""
    volume = _as_volume(image)
    holes = _holes(scale, spacing, volume.shape)

    def blur_part(part: Array) -> None:
        plane = np.empty(volume.shape[1:] if holes[0] else (1, 1), np.float32)
        rows = np.empty((2, volume.shape[2] + 4 * holes[2]), np.float32)
        filters.blur(volume, holes, out.reshape(volume.shape), plane, rows, part)

    parallel_map(blur_part, _parts(volume))
    return out


def derivatives_into(out: Floats, image: Floats, scale: float, spacing: Sequence[float]) -> Floats:
    """The gradient's length and the high and low curvature, per `scale` of length: (3, *shape)."""
    volume = _as_volume(image)
    holes = np.maximum(_holes(scale, spacing, volume.shape), 1)
    gains = np.zeros(3, np.float32)
    gains[-image.ndim :] = scale / (holes[-image.ndim :] * spacing)

    def derive_part(part: Array) -> None:
        rows = np.empty((8, volume.shape[2] + 2 * holes[2]), np.float32)
        filters.derivatives(volume, holes, gains, out.reshape(3, *volume.shape), rows, part)

    parallel_map(derive_part, _parts(volume))
    return out


def _parts(volume: Floats) -> Array:
    """A share of the slices, or of an image's rows, for each thread."""
    depth, height, _ = volume.shape
    count = max(1, min(thread_count(), volume.size // _PIXELS_PER_THREAD))
    cuts = pairwise((depth if depth > 1 else height) * i // count for i in range(count + 1))
    return np.array([(*cut, 0, height) if depth > 1 else (0, 1, *cut) for cut in cuts], np.intp)


def _as_volume(image: Floats) -> Floats:
    return np.ascontiguousarray(image).reshape(-1, *image.shape[-2:])


def _holes(scale: float, spacing: Sequence[float], shape: Sequence[int]) -> Array:
    if scale < 0 or min(spacing) <= 0:
        raise ValueError(f"cannot filter at a scale of {scale} with a spacing of {spacing}")
    holes = [0] * (3 - len(spacing)) + [int(scale / step + 0.5) for step in spacing]
    return np.array(
        [min(hole, size) * (size > 1) for hole, size in zip(holes, shape, strict=True)], np.intp
    )
