"""Which nodes an energy's edges join. Nodes and edges are numbered in raveled order."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .._ext.checks import extremes
from .._ext.layout import Layout, cleared
from ..memory import require_memory
from .costs import Array, as_costs, as_indices

MOST_NODES = 2**29
MOST_GRAPH_EDGES = 2**29
_NO_STRIPES = np.empty((0, 4), np.int64)


class Neighbours(Layout):
    """A `Grid` or a `Graph`. It never changes, so energies and threads can share it."""

    shape: tuple[int, ...]
    weights_shape: tuple[int, ...]
    _void: Array  # the edges that do not join two different nodes, as stripes for `cleared`

    def without_void_edges(self, weights: Array) -> Array:
        """The weights, with zero for every edge that does not join two different nodes."""
        return cleared(weights, self._void)

    def real_edges(self) -> Array:
        """For each raveled edge, whether it joins two different nodes."""
        return self.without_void_edges(np.ones(self.edge_count, bool))

    def ends(self, edges: Array) -> tuple[Array, Array]:
        """The first and the second nodes of these edges."""
        raise NotImplementedError


class Grid(Neighbours):
    """Edge (k, p) joins p and p + offsets[k]."""

    def __init__(self, shape: tuple[int, ...], offsets: ArrayLike) -> None:
        nodes = _check_nodes(math.prod(shape))
        given = as_indices(offsets, "offsets").astype(np.int64)
        self.offsets = given.reshape(0, len(shape)) if given.size == 0 else given
        if self.offsets.ndim != 2 or self.offsets.shape[1] != len(shape):
            raise ValueError(
                f"offsets must have shape (k, {len(shape)}) for a grid of shape {shape}, "
                f"not {given.shape}"
            )
        self.shape, self.weights_shape = shape, (len(self.offsets), *shape)
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        steps, void = [], []
        for k, offset in enumerate(self.offsets.tolist()):
            if not any(offset):
                raise ValueError("an offset of zero would join every node to itself")
            step, fits = 0, True
            for move, length, stride in zip(offset, shape, strides, strict=True):
                step, fits = step + move * stride, fits and abs(move) < length
                if border := min(abs(move), length):
                    start = k * nodes + (length - border) * stride * (move > 0)
                    void.append(
                        (start, border * stride, length * stride, nodes // length // stride)
                    )
            steps.append(step * fits)
        self.steps = np.array(steps, np.intp)  # between raveled nodes
        self._void = np.array(void, np.int64)
        self.lay_out_grid(nodes, steps)

    @staticmethod
    def shared(shape: tuple[int, ...], offsets: ArrayLike) -> "Grid":
        """As `Grid`, but remembered, since making one takes longer than a small cut."""
        given = as_indices(offsets, "offsets")
        return _grid(shape, given.shape, given.dtype, given.tobytes())

    def __reduce__(self) -> tuple[object, ...]:
        return Grid, (self.shape, self.offsets)

    def ends(self, edges: Array) -> tuple[Array, Array]:
        direction, first = np.divmod(edges, self.nodes)
        return first, first + self.steps[direction]


@lru_cache(64)
def _grid(shape: tuple[int, ...], table: tuple[int, ...], dtype: np.dtype, offsets: bytes) -> Grid:
    return Grid(shape, np.ndarray(table, dtype, offsets))


class Graph(Neighbours):
    """Edge e joins edges[e, 0] and edges[e, 1]."""

    def __init__(self, nodes: int, edges: ArrayLike) -> None:
        _check_nodes(nodes)
        given = as_indices(edges, "edges")
        count = given.size // 2
        if given.size and given.shape != (count, 2):
            raise ValueError(f"edges must have shape (e, 2), not {given.shape}")
        if count > MOST_GRAPH_EDGES:
            raise ValueError(f"there are too many edges; the limit is {MOST_GRAPH_EDGES:,}")
        require_memory(24 * count + 4 * nodes, "this graph")
        given = as_costs(given, "the edges")
        for end in extremes(given) if count else ():
            if not 0 <= end < nodes:
                raise ValueError(f"edges name node {end}, out of the range 0 to {nodes - 1}")
        self.shape, self.weights_shape, self._void = (nodes,), (count,), _NO_STRIPES
        self.lay_out_graph(nodes, given)
        if self.loops:
            self._void = np.ones((self.loops, 4), np.int64)
            self._void[:, 0] = np.flatnonzero(np.equal(*self.edges.T))

    def __reduce__(self) -> tuple[object, ...]:
        return Graph, (self.nodes, self.edges)

    def ends(self, edges: Array) -> tuple[Array, Array]:
        first, second = self.edges.take(edges, axis=0).T
        return first, second


def _check_nodes(nodes: int) -> int:
    if nodes > MOST_NODES:
        raise ValueError(f"{nodes:,} nodes are too many; the limit is {MOST_NODES:,}")
    return nodes
