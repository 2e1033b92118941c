"""Blurs and derivatives at a physical scale, for 2D and 3D images."""

from collections.abc import Sequence

import numpy as np

from .._ext import filters
from .arrays import Array, Floats


def blur(image: Floats, scale: float, spacing: Sequence[float]) -> Floats:
    """Blur by a deviation of about `scale`. It suits an image already blurred by half of that."""
    volume = _as_volume(image)
    holes = _holes(scale, spacing, volume.shape)
    out = np.empty_like(volume)
    plane = np.empty(volume.shape[1:] if holes[0] else (1, 1), np.float32)
    filters.blur(volume, holes, out, plane, np.empty((2, out.shape[2] + 4 * holes[2]), np.float32))
    return out.reshape(image.shape)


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
