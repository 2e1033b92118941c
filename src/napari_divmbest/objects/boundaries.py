"""Finding the best boundary near a line or around a click, from a small piece of the image."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.segmentation import watershed

from ..arrays import Array
from .clues import depth

_BAND = 0.35  # of an object's radius: how far a split may stray from its line
_FARTHEST = 2.2  # usual radii, from a click to the outline of the object that it adds
_SMALLEST = 0.1  # of the usual size


def along(line: Array) -> Array:
    """Points half a pixel apart on the path through some vertices."""
    legs = [np.linspace(a, b, int(2 * abs(b - a).max()) + 1, False) for a, b in pairwise(line)]
    return np.concatenate([*legs, line[-1:]])


def cut(mask: Array, line: Array, image: Array | None, spacing: Sequence[float]) -> Array:
    """1 and 2 on the two sides of the best boundary through `mask` near the points of `line`.

    In a volume the line stands for a wall through the slice that it was drawn on.
    """
    places, points = np.argwhere(mask) * spacing, line * spacing
    off_slice = np.zeros(len(places))
    if mask.ndim == 3:
        normal = int(np.ptp(line, axis=0).round().argmin())
        off_slice = abs(places[:, normal] - points[0, normal])
        places, points = np.delete(places, normal, 1), np.delete(points, normal, 1)
    depths = depth(mask, spacing)
    radius, index = float(depths.max()), np.arange(len(points))
    tangents = points[np.minimum(index + 6, index[-1])] - points[np.maximum(index - 6, 0)]
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9
    nearest = KDTree(points).query(places)[1]
    (down, across), (dy, dx) = (places - points[nearest]).T, tangents[nearest].T
    sides = down * dx - across * dy
    seeds = np.zeros(mask.shape, np.int32)
    widths = max(_BAND * radius, 1.5) + off_slice / 2
    seeds[mask] = (sides >= np.minimum(widths, sides.max() / 2)) & (sides > 0)
    seeds[mask] += 2 * ((sides <= np.maximum(-widths, sides.min() / 2)) & (sides <= 0))
    height = -depths / radius
    height[mask] -= 0.25 * abs(sides) / widths
    if image is not None:
        smooth = _smoothed(image, radius, spacing)
        usual = np.median(smooth[depths > radius / 2], axis=0)
        wall = np.linalg.norm(smooth - usual, axis=-1) + _slopes(smooth, spacing)
        noise, outline = np.median(wall[depths > radius / 2]), np.quantile(wall[mask], 0.95)
        height += np.tanh(wall / (8 * noise + 0.3 * outline + 1e-9))
    return np.asarray(watershed(height, seeds, mask=mask, connectivity=mask.ndim))


def reach(radius: float, spacing: Sequence[float]) -> Array:
    """How many pixels around a click `grow` needs."""
    return np.array([ceil(_FARTHEST * radius / step) + 2 for step in spacing])


def grow(
    seeds: Array, free: Array, radius: float, image: Array | None, spacing: Sequence[float]
) -> Array:
    """The object around `seeds`, out to the strongest edge; or a ball, if the image shows none."""
    distances = ndimage.distance_transform_edt(~seeds, spacing)
    ball = free & (distances <= radius)
    if image is not None:
        markers = np.where((distances > _FARTHEST * radius) | ~free, 2, distances <= radius / 4)
        slopes = _slopes(_smoothed(image, radius, spacing), spacing)
        found = watershed(slopes, markers) == 1
        rim = found & ~ndimage.binary_erosion(found, border_value=1)
        is_edged = rim.any() and slopes[rim].mean() > 1.3 * np.median(slopes)
        if is_edged and found.sum() > _SMALLEST * ball.sum():
            ball = found
    pieces, _ = ndimage.label(ball | seeds, np.ones([3] * seeds.ndim))
    return np.isin(pieces, pieces[seeds])


def _smoothed(image: Array, radius: float, spacing: Sequence[float]) -> Array:
    values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
    return np.asarray(
        ndimage.gaussian_filter(values, [*np.divide(max(radius / 10, 1), spacing), 0])
    )


def _slopes(image: Array, spacing: Sequence[float]) -> Array:
    squares = np.zeros(image.shape[:-1], np.float32)
    for axis, step in enumerate(spacing):
        if image.shape[axis] > 1:
            squares += np.square(np.gradient(image, step, axis=axis)).sum(axis=-1)
    return np.sqrt(squares)
