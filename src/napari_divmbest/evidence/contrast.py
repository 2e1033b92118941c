"""Which pixels are neighbours, and how dearly a boundary between them is paid for."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ext import contrast
from ..arrays import Array, Floats, for_chunks, spread_indices
from ..reuse import allocate
from ..threads import parallel_map
from .filters import blur

OFFSETS = {2: ((0, 1), (1, 0), (1, 1), (1, -1)), 3: ((0, 0, 1), (0, 1, 0), (1, 0, 0))}

_MOST_GAIN = 64  # over the busiest component's, so that mere compression noise stays quiet
_SHARP_FALL, _SOFT_FALL = 2.4, 4.0  # how fast flatness falls with a difference of the usual size
_CALM = 0.2  # the least that counts as usual nearby, as a share of what is usual in the image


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


def squared_differences(
    colours: Floats, offsets: Sequence[Sequence[int]], gains: Array | None = None
) -> Floats:
    """(offsets, *shape): across each edge, at its first end; 0 where it leaves the grid.

    `gains`, (offsets, components), weigh the components' squares.
    """
    if gains is None:
        gains = np.ones((len(offsets), len(colours)), np.float32)
    if gains.shape != (len(offsets), len(colours)):
        raise ValueError(f"gains of shape {gains.shape} do not suit {len(colours)} components")
    volumes = colours.reshape(len(colours), -1, *colours.shape[-2:])
    squares = np.empty((len(offsets), *volumes.shape[1:]), np.float32)
    for offset, row, out in zip(offsets, gains, squares, strict=True):
        contrast.squared_differences(volumes, row, np.array([0, *offset][-3:], np.intp), out)
    return squares.reshape(len(offsets), *colours.shape[1:])


def softened(colours: Floats, spacing: Sequence[float]) -> Floats:
    """Without the noise and the finest texture."""
    scales = [scale for scale in (1, 2) if scale >= min(spacing)]
    return np.stack([blur(colour, scales, spacing) for colour in colours])


def usual_squares(colours: Floats) -> Array:
    """The mean squared difference of neighbours, (offsets, components), from a sample."""
    shape = colours.shape[1:]
    pixels = spread_indices(math.prod(shape), 16_000)
    places = np.array(np.unravel_index(pixels, shape))
    flat = colours.reshape(len(colours), -1)
    here, means = flat.take(pixels, axis=1), []
    for offset in OFFSETS[len(shape)]:
        there = np.ravel_multi_index(places + np.array(offset)[:, None], shape, mode="clip")
        means.append(np.square(here - flat.take(there, axis=1)).mean(axis=1))
    return np.maximum(means, np.float32(1e-9))


def gains_for(usual: Array, sharp_usual: Array) -> Array:
    """Gains that give each offset a mean of 1, and each component a say by its own noise.

    A faint change of hue then counts beside a strong one of brightness.
    """
    noise = sharp_usual[0]
    gains = 1 / np.maximum(noise, noise.max() / _MOST_GAIN)
    scaled: Array = gains / (usual * gains).sum(axis=1, keepdims=True)
    return scaled.astype(np.float32)


def sharp_flatness(colours: Floats, spacing: Sequence[float], usual: Array, out: Array) -> None:
    """Fill `out`, (offsets, *shape), with how flat the image is across each edge, from 0 to 255.

    Neighbours are compared with how much others differ nearby, so that texture does not pass for
    outlines. `usual` holds the `usual_squares` of the colours.
    """
    squares = squared_differences(colours, OFFSETS[len(spacing)], gains_for(usual, usual))
    nearby = blur(squares.mean(axis=0), (2, 4, 8), spacing).reshape(-1)
    _fall_off(squares, lambda run: -_SHARP_FALL / (nearby[run] + _CALM), out)


def soft_flatness(soft: Floats, gains: Array, out: Array) -> None:
    """Like `sharp_flatness`, in the `softened` image, which shows outlines under noise."""
    _fall_off(squared_differences(soft, OFFSETS[soft.ndim - 1], gains), lambda _: -_SOFT_FALL, out)


def _fall_off(squares: Floats, rate: Callable[[slice], Any], out: Array) -> None:
    rows, flat = squares.reshape(len(squares), -1), out.reshape(len(squares), -1)

    def convert(run: slice) -> None:
        part = rows[:, run]
        part *= rate(run)
        np.exp(np.maximum(part, -20, out=part), out=part)
        np.multiply(part, 255, out=flat[:, run], casting="unsafe")

    for_chunks(convert, rows.shape[1])


def boundary_weights(flat: Array, spacing: Sequence[float], prices: Sequence[float]) -> Array:
    """Integer weights, from both kinds of flatness and three prices for a unit of boundary.

    The first is paid everywhere, the second where there is no sharp edge, and the third where
    there is no soft one.
    """
    weights = allocate(flat.shape[1:], np.int32)
    per_edge = np.outer(1 / _edges_per_length(spacing) / edge_lengths(spacing), prices)
    tables = (per_edge / (1, 255, 255) + (0.5, 0, 0)).astype(np.float32)

    def weigh(k: int) -> None:
        contrast.weigh(flat[0, k].ravel(), flat[1, k].ravel(), tables[k], weights[k].reshape(-1))
        for axis, step in enumerate(OFFSETS[len(spacing)][k]):
            if step:  # `Energy` would copy the weights to clear the edges that leave the grid
                weights[k].swapaxes(0, axis)[-1 if step > 0 else 0] = 0

    parallel_map(weigh, range(len(weights)))
    return weights
