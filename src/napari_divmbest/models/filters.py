"""Blurs and derivatives at a physical scale, for 2D and 3D images."""

from collections.abc import Sequence

import numpy as np

from .._ext import filters
from .arrays import Array, Floats


def blur(image: Floats, scales: Sequence[float], spacing: Sequence[float]) -> Floats:
    """Blur by each of `scales` in turn, a deviation that suits an image blurred by half of it."""
    volume, spare = _as_volume(image), None
    for turn, scale in enumerate(scales):
        holes = _holes(scale, spacing, volume.shape)
        out = np.empty_like(volume) if spare is None else spare
        plane = np.empty(volume.shape[1:] if holes[0] else (1, 1), np.float32)
        rows = np.empty((2, out.shape[2] + 4 * holes[2]), np.float32)
        filters.blur(volume, holes, out, plane, rows)
        volume, spare = out, volume if turn else None
    return volume.reshape(image.shape)


def derivatives(image: Floats, scale: float, spacing: Sequence[float]) -> Floats:
    """The gradient's length and the high and low curvature, per `scale` of length."""
    volume = _as_volume(image)
    holes = np.maximum(_holes(scale, spacing, volume.shape), 1)
    gains = np.zeros(3, np.float32)
    gains[-image.ndim :] = scale / (holes[-image.ndim :] * spacing)
    out = np.empty((3, *volume.shape), np.float32)
    rows = np.empty((8, volume.shape[2] + 2 * holes[2]), np.float32)
    filters.derivatives(volume, holes, gains, out, rows)
    return out.reshape(3, *image.shape)


def _as_volume(image: Floats) -> Floats:
    return np.ascontiguousarray(image).reshape(-1, *image.shape[-2:])


def _holes(scale: float, spacing: Sequence[float], shape: Sequence[int]) -> Array:
    holes = [0] * (3 - len(spacing)) + [int(scale / step + 0.5) for step in spacing]
    return np.array(
        [min(hole, size) * (size > 1) for hole, size in zip(holes, shape, strict=True)], np.intp
    )
