"""Contracting nodes into cells, so that tuple moves have few nodes to weigh."""

from dataclasses import replace

import numpy as np

from ..energy.costs import Array
from ..energy.neighbours import Graph
from .growing import Fixed
from .integer import IntegerEnergy
from .rewards import PairRewards

_TILE_NODES = 144  # at most


def regions(energy: IntegerEnergy, labelings: Array) -> Array:
    """Number the connected sets of nodes that all the labelings treat alike."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = energy.neighbours.ends(np.flatnonzero(energy.weights))
    alike = (labelings.take(first, axis=1) == labelings.take(second, axis=1)).all(axis=0)
    links = np.ones(np.count_nonzero(alike)), (first[alike], second[alike])
    graph = coo_array(links, shape=(energy.neighbours.nodes,) * 2)
    return connected_components(graph, directed=False)[1]  # type: ignore[no-any-return]


def tiles(energy: IntegerEnergy, labelings: Array) -> Array:
    """A key for each node of a grid, shared within a tile by nodes that are labelled alike."""
    shape = energy.neighbours.shape
    long_axes = sum(length > 1 for length in shape)
    side = int(_TILE_NODES ** (1 / long_axes) + 1e-9)
    blocks = np.zeros((), np.int64)
    for length in shape:
        blocks = np.add.outer(blocks * -(-length // side), np.arange(length) // side)
    keys = blocks.ravel()
    for labels in labelings:
        if keys.max() >= 2**62 // energy.label_count:
            keys = _number(keys)[0]
        keys = keys * energy.label_count + labels
    return keys


def contract(fixed: Fixed, labelings: Array, keys: Array) -> tuple[Array, Fixed, Array]:
    """Merge the nodes that have the same key, which must have the same labels too.

    Returns each node's cell, the same problem on the graph of cells, and the labelings there.
    """
    energy, rewards = fixed.energy, fixed.rewards
    assert isinstance(rewards, PairRewards)
    cells, firsts = _number(keys)
    count = len(firsts)

    crossing = energy.neighbours.boundary(cells)
    crossing = crossing[energy.weights[crossing] > 0]
    first, second = (cells[ends] for ends in energy.neighbours.ends(crossing))
    pairs = np.minimum(first, second) * count + np.maximum(first, second)
    edge_of, examples = _number(pairs)
    coarse = replace(
        energy,
        neighbours=Graph(count, np.stack(np.divmod(pairs[examples], count), axis=1)),
        unary=_sums(energy.unary, cells, count),
        weights=_sums(energy.weights[crossing], edge_of, len(examples)),
    )
    if len(rewards.table) > 1:
        rewards = replace(rewards, table=_sums(rewards.table, cells, count))
    else:
        rewards = replace(
            rewards, steps=_sums(np.broadcast_to(rewards.steps, len(cells)), cells, count)
        )
    return cells, Fixed.none(coarse, rewards), labelings[:, firsts]


def _number(keys: Array) -> tuple[Array, Array]:
    """Each key's rank among the distinct keys, and one place of each."""
    # Keys come in runs along the rows, so there is far less to sort than to label.
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    _, places, ranks = np.unique(keys[starts], return_index=True, return_inverse=True)
    return ranks.repeat(np.diff(starts, append=len(keys))), starts[places]


def _sums(values: Array, groups: Array, count: int) -> Array:
    columns = values.reshape(len(groups), int(np.prod(values.shape[1:]))).T
    totals = np.zeros((len(columns), count), np.int64)
    for total, column in zip(totals, columns, strict=True):
        np.add.at(total, groups, column.astype(np.int64))
    return totals.T.reshape(count, *values.shape[1:])
