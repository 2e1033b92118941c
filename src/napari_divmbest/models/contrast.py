"""Which pixels are neighbours, and how dearly a boundary between them is paid for."""

import math
from collections.abc import Sequence

import numpy as np

from ..threads import parallel_map
from .arrays import Array, Floats, for_chunks, spread_indices

OFFSETS = {2: ((0, 1), (1, 0), (1, 1), (1, -1)), 3: ((0, 0, 1), (0, 1, 0), (1, 0, 0))}


def ends(offset: Sequence[int]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Slices of a grid for the first and the second ends of the edges with this offset."""
    parts = {0: slice(None), 1: slice(None, -1), -1: slice(1, None)}
    return tuple(parts[step] for step in offset), tuple(parts[-step] for step in offset)


def edge_lengths(spacing: Sequence[float]) -> Array:
    lengths: Array = np.linalg.norm(np.multiply(OFFSETS[len(spacing)], spacing), axis=1)
    return lengths


def _edges_per_length(spacing: Sequence[float]) -> float:
    """So that a price smooths away a disc and a ball of the same radius.

    A ball has twice a disc's boundary for its size, unless the slices are too far apart to show it.
    """
    if len(spacing) == 2:
        return 1 + math.sqrt(2)
    return max(1, sum(min(spacing) / step for step in spacing) - 1)


def squared_differences(colours: Floats, offset: Sequence[int]) -> Floats:
    """Across each edge with this offset, at its first end; 0 where it leaves the grid."""
    first, second = ends(offset)
    squares = np.zeros(colours.shape[1:], np.float32)
    for colour in colours:
        difference = colour[first] - colour[second]
        squares[first] += np.square(difference, out=difference)
    return squares


def likeness(colours: Floats, usual: Array | None) -> tuple[Array, Array]:
    """exp(-d / (2 usual d)) for each edge's squared difference d, in bytes, and the usual d.

    That is one mean for each offset, fitted to this image if none is given.
    """
    offsets = OFFSETS[colours.ndim - 1]
    alike = np.empty((len(offsets), *colours.shape[1:]), np.uint8)
    means = np.empty(len(offsets), np.float32) if usual is None else usual

    def measure(k: int) -> None:
        squares = squared_differences(colours, offsets[k])
        if usual is None:
            means[k] = max(squares.take(spread_indices(squares.size, 50_000)).mean(), 1e-9)
        squares *= -0.5 / means[k]
        np.exp(np.maximum(squares, -20, out=squares), out=squares)
        np.multiply(squares, 255, out=alike[k], casting="unsafe")

    parallel_map(measure, range(len(offsets)))
    return alike, means


def boundary_weights(
    alike: Array, spacing: Sequence[float], price: float, floor: float, sharpness: float
) -> Array:
    """Integer weights: a unit of boundary costs `price`, or `floor` of that along a strong edge.

    A higher `sharpness` lets fainter edges count as strong.
    """
    weights = np.empty(alike.shape, np.int32)
    prices = price / _edges_per_length(spacing) / edge_lengths(spacing)
    shares = floor + (1 - floor) * np.linspace(0, 1, 256) ** sharpness
    tables = np.rint(np.outer(prices, shares)).astype(np.int32)
    source, target = alike.reshape(len(alike), -1), weights.reshape(len(alike), -1)

    def look_up(run: slice) -> None:
        for k, table in enumerate(tables):
            table.take(source[k, run], out=target[k, run], mode="clip")

    for_chunks(look_up, source.shape[1])
    for plane, offset in zip(weights, OFFSETS[len(spacing)], strict=True):
        for axis, step in enumerate(offset):
            if step:  # `Energy` would copy the weights to clear the edges that leave the grid
                plane.swapaxes(0, axis)[-1 if step > 0 else 0] = 0
    return weights
