"""Light that varies smoothly across the field. Its logarithm is a quadratic in height and width."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Floats, spread_indices
from .colours import has_value

_PAIRS = 3000
_APART = 8  # pairs lie this share of the image apart: near enough to be mostly of one class


def fit_shading(image: Array) -> Array:
    """The coefficients that best explain how pairs of pixels differ, of (channels, *shape)."""
    shape = image.shape[1:]
    first = np.array(np.unravel_index(spread_indices(image[0].size, _PAIRS), shape))
    second = first.copy()
    for turn, axis in enumerate((-2, -1)):
        step, along = -(-shape[axis] // _APART), second[axis, turn::2]
        along += np.where(along + step < shape[axis], step, -np.minimum(step, along))
    with np.errstate(all="ignore"):
        values = np.array([image[:, *first], image[:, *second]])
        sums = np.where(has_value(values), values, np.nan).sum(axis=1, dtype=np.float64)
        ratios = np.log(sums[1] / sums[0])
    is_lit = np.isfinite(ratios) & (sums > 0).all(axis=0)
    terms = (_terms(second[-2], second[-1], shape) - _terms(first[-2], first[-1], shape))[:, is_lit]
    ratios, weights = ratios[is_lit], np.ones(np.count_nonzero(is_lit))
    for _ in range(12):  # towards the least absolute errors, which pairs across an edge do not sway
        weighted = terms * weights
        shading = np.linalg.solve(weighted @ terms.T + 1e-6 * np.eye(len(terms)), weighted @ ratios)
        weights = 1 / (np.abs(ratios - shading @ terms) + 1e-4)
    return shading


def shading_at(shading: Array, pixels: Array, shape: Sequence[int]) -> Array:
    """The light at those flat indices, about 1 on average."""
    *_, rows, columns = np.unravel_index(pixels, shape)
    return _light(shading, rows, columns, shape)


def unshaded(image: Array, shading: Array) -> Floats:
    rows, columns = (np.arange(length, dtype=np.float32) for length in image.shape[-2:])
    light = _light(shading, rows[:, None], columns, image.shape).astype(np.float32)
    even: Floats = np.where(has_value(image), image / light, np.nan)
    return even


def _light(shading: Array, rows: Array, columns: Array, shape: Sequence[int]) -> Array:
    return np.asarray(np.exp(np.tensordot(shading, _terms(rows, columns, shape), 1).clip(-3, 3)))


def _terms(rows: Array, columns: Array, shape: Sequence[int]) -> Array:
    y, x = np.broadcast_arrays((rows + 0.5) / shape[-2] - 0.5, (columns + 0.5) / shape[-1] - 0.5)
    return np.array([y, x, y * x, y * y - 1 / 12, x * x - 1 / 12])
