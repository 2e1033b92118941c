"""Energies on superpixels, which are much smaller than those on pixels."""

import numpy as np

from ..arrays import Array
from ..energy import Energy


def split_by_strokes(regions: Array, strokes: Array) -> Array:
    """Number the regions from 0, with each class's strokes in a region as a region of their own."""
    parts = regions * (int(strokes.max()) + 1) + strokes
    numbers = np.cumsum(np.bincount(parts.reshape(-1)) > 0) - 1
    split: Array = numbers.take(parts)
    return split


def on_regions(energy: Energy, regions: Array) -> Energy:
    """A plain energy of integers, restricted to labelings that are constant on each region."""
    nodes, count = regions.reshape(-1), int(regions.max()) + 1
    unary = [np.bincount(nodes, costs) for costs in energy.unary.reshape(len(nodes), -1).T]
    edges = energy.neighbours.boundary(nodes)
    edges = edges[energy.weights.take(edges) > 0]
    ends = np.sort(nodes.take(energy.neighbours.ends(edges)), axis=0)
    pairs, index = np.unique(ends[0] * count + ends[1], return_inverse=True)
    weights = np.bincount(index, energy.weights.take(edges)).astype(np.int64)
    return Energy.graph(
        np.stack(unary, 1).astype(np.int64), np.stack(np.divmod(pairs, count), 1), weights
    )
