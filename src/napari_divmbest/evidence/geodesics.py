"""Geodesic distances from the strokes: paths are long where they cross edges."""

import math
from collections.abc import Sequence

import numpy as np

from .._ext.geodesic import sweep
from ..arrays import Array, Floats
from .contrast import OFFSETS, edge_lengths, ends, squared_differences

_FLAT = 0.3


def path_lengths(colours: Floats, gains: Array, spacing: Sequence[float]) -> Floats:
    """Each edge's length: its change of colour, in mean changes, plus some of its way."""
    offsets = OFFSETS[len(spacing)]
    changes = squared_differences(colours, offsets, np.tile(gains, (len(offsets), 1)))
    np.sqrt(changes, out=changes)
    ways = edge_lengths(spacing)
    changes *= np.float32(ways[0] / max(changes[0].mean(), 1e-6))
    lengths = np.full_like(changes, np.inf)
    for k, offset in enumerate(offsets):
        first, _ = ends(offset)
        lengths[k][first] = changes[k][first] + np.float32(_FLAT * ways[k])
    return lengths


def frame(shape: Sequence[int]) -> Array:
    """The border of an image, or of each slice of a stack, as a mask."""
    mask = np.ones(shape, bool)
    mask[..., 1:-1, 1:-1] = False
    return mask


def geodesic(sources: Array, lengths: Floats) -> Floats:
    """The distance of each pixel from the nearest of the mask `sources`."""
    shape = sources.shape
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    steps = np.maximum(np.dot(OFFSETS[len(shape)], strides), 1).astype(np.intp)
    distance = np.where(sources, np.float32(0), np.float32(1e30))
    sweep(distance.reshape(-1), lengths.reshape(len(lengths), -1), steps, 2)
    return distance
