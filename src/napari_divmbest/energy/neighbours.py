"""Which nodes an energy's edges join. Nodes and edges are numbered in raveled order."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .costs import Array, as_indices

MOST_NODES = 2**29
MOST_GRAPH_EDGES = 2**29


class Neighbours(ABC):
    shape: tuple[int, ...]
    weights_shape: tuple[int, ...]
    degree: int  # the most edges at one node

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.nodes = shape, math.prod(shape)
        if self.nodes > MOST_NODES:
            raise ValueError(f"{self.nodes:,} nodes are too many; the limit is {MOST_NODES:,}")

    @abstractmethod
    def without_void_edges(self, weights: Array) -> Array:
        """The weights, with zero for every edge that does not join two different nodes."""

    @abstractmethod
    def ends(self, edges: Array) -> tuple[Array, Array]:
        """The first and the second nodes of these edges."""

    @abstractmethod
    def boundary(self, labels: Array) -> Array:
        """The edges whose ends differ in the raveled `labels`; void edges may be among them."""


class Grid(Neighbours):
    """Edge (k, p) joins p and p + offsets[k]."""

    def __init__(self, shape: tuple[int, ...], offsets: ArrayLike) -> None:
        super().__init__(shape)
        given = as_indices(offsets, "offsets").astype(np.int64)
        self.offsets = given.reshape(0, len(shape)) if given.size == 0 else given
        if self.offsets.ndim != 2 or self.offsets.shape[1] != len(shape):
            raise ValueError(
                f"offsets must have shape (k, {len(shape)}) for a grid of shape {shape}, "
                f"not {given.shape}"
            )
        if not self.offsets.any(axis=1).all():
            raise ValueError("an offset of zero would join every node to itself")
        self.weights_shape = (len(self.offsets), *shape)
        self.degree = 2 * len(self.offsets)
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        fits: Array = np.all((self.offsets < shape) & (self.offsets > np.negative(shape)), axis=1)
        self.steps = (self.offsets * fits[:, None]) @ strides  # between raveled nodes

    def without_void_edges(self, weights: Array) -> Array:
        borders: list[tuple[int | slice, ...]] = [
            (k, *[slice(None)] * axis, slice(-step, None) if step > 0 else slice(-step))
            for k, offset in enumerate(self.offsets.tolist())
            for axis, step in enumerate(offset)
            if step
        ]
        if any(weights[border].any() for border in borders):
            weights = weights.copy()
            for border in borders:
                weights[border] = 0
        return weights

    def ends(self, edges: Array) -> tuple[Array, Array]:
        direction, first = np.divmod(edges, self.nodes)
        return first, first + self.steps[direction]

    def boundary(self, labels: Array) -> Array:
        found = [np.empty(0, np.intp)]
        for k, step in enumerate(self.steps.tolist()):
            lower = np.flatnonzero(labels[abs(step) :] != labels[: self.nodes - abs(step)])
            found.append(lower + (k * self.nodes + max(-step, 0)))
        return np.concatenate(found)


class Graph(Neighbours):
    """Edge e joins edges[e, 0] and edges[e, 1]."""

    def __init__(self, nodes: int, edges: ArrayLike) -> None:
        super().__init__((nodes,))
        given = as_indices(edges, "edges")
        if given.size and (given.ndim != 2 or given.shape[1] != 2):
            raise ValueError(f"edges must have shape (e, 2), not {given.shape}")
        if given.size // 2 > MOST_GRAPH_EDGES:
            raise ValueError(f"there are too many edges; the limit is {MOST_GRAPH_EDGES:,}")
        for end in given.min(initial=0), given.max(initial=0):
            if not 0 <= end < nodes:
                raise ValueError(f"edges name node {end}, out of the range 0 to {nodes - 1}")
        # Our own copy, since the kernels trust it.
        self.edges = np.array(given, np.int32, order="C").reshape(-1, 2)
        self.edges.flags.writeable = False
        self.weights_shape = (len(self.edges),)
        self.degree = int(np.bincount(self.edges.ravel()).max(initial=0))

    def without_void_edges(self, weights: Array) -> Array:
        loops = self.edges[:, 0] == self.edges[:, 1]
        return np.where(loops, 0, weights) if loops.any() else weights

    def ends(self, edges: Array) -> tuple[Array, Array]:
        first, second = self.edges.take(edges, axis=0).T
        return first, second

    def boundary(self, labels: Array) -> Array:
        first, second = labels.take(self.edges).T
        return np.flatnonzero(first != second)
