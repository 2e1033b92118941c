"""Geodesic distances from the strokes: paths are long where they cross edges."""

import math
from collections.abc import Sequence

import numpy as np

from .._ext.geodesic import sweep
from ..arrays import Array, Floats
from .contrast import OFFSETS, edge_lengths, ends, squared_differences

_FLAT = 0.3
_NO_BARRIER = 0.7  # of the mean change of colour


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


def barrier_lengths(lengths: Floats, spacing: Sequence[float]) -> Floats:
    """From `path_lengths`: next to nothing for a usual change, and the square of a greater one."""
    ways = edge_lengths(spacing).astype(np.float32).reshape(-1, *[1] * len(spacing))
    barriers: Floats = (lengths - np.float32(_FLAT) * ways) / ways[0] - np.float32(_NO_BARRIER)
    np.square(np.maximum(barriers, 0, out=barriers), out=barriers)
    barriers += ways / 100
    return barriers


def plain_lengths(shape: Sequence[int], spacing: Sequence[float]) -> Floats:
    offsets = OFFSETS[len(spacing)]
    lengths = np.full((len(offsets), *shape), np.inf, np.float32)
    for plane, offset, way in zip(lengths, offsets, edge_lengths(spacing), strict=True):
        plane[ends(offset)[0]] = way
    return lengths


def frame(shape: Sequence[int]) -> Array:
    """The border of an image, or of each slice of a stack, as a mask."""
    mask = np.ones(shape, bool)
    mask[..., 1:-1, 1:-1] = False
    return mask


def geodesic(sources: Array, lengths: Floats) -> Floats:
    """The distance of each pixel from the nearest of `sources`: a mask, or flat indices."""
    shape = lengths.shape[1:]
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    steps = np.maximum(np.dot(OFFSETS[len(shape)], strides), 1).astype(np.intp)
    distance = np.full(shape, 1e30, np.float32)
    distance.reshape(-1)[sources.reshape(-1)] = 0
    sweep(distance.reshape(-1), lengths.reshape(len(lengths), -1), steps, 2)
    return distance
