"""Energies of unary costs and weighted distances between neighbouring labels."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from .concave import Functions
from .cooperative import Cooperation
from .costs import Array, Extent, as_costs, as_indices
from .neighbours import Graph, Grid, Neighbours

MOST_LABELS = 2**16 - 1
_NODES_AT_A_TIME = 2**15  # so that the temporaries of a sum stay in the cache


class Energy:
    """E(y) = sum of unary[v, y[v]] + sum over edges (u, v) of weight * metric[y[u], y[v]].

    Make one with `Energy.grid` or `Energy.graph`. Costs are integers or floats, and a unary cost
    of inf forbids that label. Large arrays are not copied: leave them unchanged while it is in use.

    >>> energy = Energy.graph([[0, 3], [2, 0]], edges=[[0, 1]], weights=[1])
    >>> energy([0, 1])
    1
    """

    cooperation: Cooperation | None = None

    def __init__(
        self, neighbours: Neighbours, unary: Array, weights: ArrayLike, metric: ArrayLike | None
    ) -> None:
        self.neighbours, self.unary = neighbours, unary
        given = as_costs(weights, "the weights")
        if given.shape != neighbours.weights_shape and (given.size or neighbours.degree):
            raise ValueError(
                f"the weights must have shape {neighbours.weights_shape}, not {given.shape}"
            )
        if not given.size:
            given = np.zeros(neighbours.weights_shape, np.int32)
        self.weights = neighbours.without_void_edges(given)
        self.metric = None if metric is None else as_costs(metric, "the metric").copy()
        if self.metric is not None:
            if self.metric.shape != (self.label_count,) * 2:
                raise ValueError(
                    f"the metric must have shape {(self.label_count,) * 2}, not {self.metric.shape}"
                )
            if self.metric.dtype.kind == "f":
                self.weights = self.weights.astype(np.float64, copy=False)
        self.extent = Extent.check(self.unary, self.weights, self.metric)
        if self.metric is not None and self.metric.diagonal().any():
            raise ValueError("the metric is not a semi-metric: its diagonal must be zero")

    @staticmethod
    def grid(
        unary: ArrayLike, weights: ArrayLike, offsets: ArrayLike, metric: ArrayLike | None = None
    ) -> "Energy":
        """An energy on an n-D grid.

        Parameters
        ----------
        unary : (*shape, L)
        weights : (k, *shape)
            `weights[k][p]` joins p and `p + offsets[k]`. Edges that leave the grid are ignored.
        offsets : (k, len(shape)) integers
        metric : (L, L), optional
            The distance between labels; by default 1 between any two (Potts).
        """
        costs = _as_unary(unary, "(*shape, L)", most_axes=64)
        return Energy(Grid(costs.shape[:-1], offsets), costs, weights, metric)

    @staticmethod
    def graph(
        unary: ArrayLike, edges: ArrayLike, weights: ArrayLike, metric: ArrayLike | None = None
    ) -> "Energy":
        """An energy on a graph: `unary` (n, L), `edges` (e, 2), `weights` (e,), `metric` (L, L)."""
        costs = _as_unary(unary, "(n, L)", most_axes=2)
        return Energy(Graph(len(costs), edges), costs, weights, metric)

    def cooperative(
        self,
        groups: ArrayLike,
        thresholds: ArrayLike | None = None,
        slope: ArrayLike | None = None,
        *,
        function: Functions | None = None,
    ) -> "Energy":
        """A new energy in which each group of edges costs a concave function of its cut weight S.

        With two labels, S is the weight of the group's edges that lead from label 1 to label 0.
        With more, each label has its own S: half the weight that leads from it to any other.

        Parameters
        ----------
        groups : (*weights.shape, 2) integers
            The group of the direction from each edge's first end, and of that from its second.
            -1 is a plain edge.
        thresholds : (groups,) or (groups, breakpoints)
            S costs itself up to a group's first threshold.
        slope : a number, (breakpoints,) or the shape of `thresholds`
            What more of S costs after each threshold: falling, from 1 to 0.
        function : "sqrt", "log" or a callable, or one of these for each group
            Instead of thresholds and slope: any nonnegative, monotone, concave function of S.

        >>> plain = Energy.graph([[9, 0], [0, 9]], edges=[[0, 1]], weights=[6])
        >>> plain.cooperative([[0, -1]], thresholds=[2], slope=0.25)([1, 0])
        3.0
        """
        if self.metric is not None and (self.metric != 1 - np.eye(self.label_count)).any():
            raise ValueError("cooperative edges need the Potts metric: leave out the metric")
        return self.with_cooperation(
            Cooperation.check(self.weights, groups, thresholds, slope, function)
        )

    def with_cooperation(self, cooperation: Cooperation | None) -> "Energy":
        """The same unary costs and weights with other groups, or with none."""
        other = copy(self)
        other.cooperation = cooperation
        return other

    def with_unary(self, unary: ArrayLike) -> "Energy":
        """The same edges, cooperative or not, with other unary costs of the same size."""
        other = copy(self)
        other.unary = as_costs(unary, "the unary costs").reshape(self.unary.shape)
        other.extent = Extent.check(other.unary, self.weights, self.metric)
        return other

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a labeling."""
        return self.neighbours.shape

    @property
    def label_count(self) -> int:
        return int(self.unary.shape[-1])

    def __call__(self, labels: ArrayLike) -> float:
        """The energy of one labeling: an int if it is plain and all the costs are integers."""
        return self.values(self.raveled(labels)[None])[0]

    def raveled(self, labels: ArrayLike) -> Array:
        """A labeling, checked and in the form that the other methods take."""
        given = as_indices(labels, "labels")
        if given.shape != self.shape:
            raise ValueError(f"labels must have shape {self.shape}, not {given.shape}")
        for label in given.min(), given.max():
            if not 0 <= label < self.label_count:
                raise ValueError(f"label {label} is out of the range 0 to {self.label_count - 1}")
        return given.astype(self.label_dtype, copy=False).reshape(-1)

    @property
    def label_dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.min_scalar_type(self.label_count - 1)

    def values(self, labelings: Array) -> list[float]:
        """The energies of valid raveled labelings, (m, nodes)."""
        return [
            unary + self.boundary_cost(labels)
            for unary, labels in zip(self._unary_costs(labelings), labelings, strict=True)
        ]

    def boundary_cost(self, labels: Array) -> float:
        """What the edges add to the energy of raveled labels."""
        if self.cooperation is not None:
            plain, sums = self.cooperation.cut_weights(
                self.neighbours, self.weights, labels, self.label_count
            )
            return plain + _total(self.cooperation.costs(sums))
        edges = self.neighbours.boundary(labels)
        costs = self.weights.take(edges)
        if self.metric is not None:
            first, second = self.neighbours.ends(edges)
            distances = self.metric[labels[first], labels[second]]
            costs = np.multiply(costs, distances, dtype=np.result_type(costs, distances, np.int64))
        return _total(costs)

    def _unary_costs(self, labelings: Array) -> list[float]:
        """Nodes on which all the labelings agree, usually most, are looked up once."""
        totals: list[float] = [0] * len(labelings)
        count = self.label_count
        rows = np.arange(0, min(_NODES_AT_A_TIME, self.neighbours.nodes) * count, count)
        for start in range(0, self.neighbours.nodes, _NODES_AT_A_TIME):
            labels = labelings[:, start : start + _NODES_AT_A_TIME]
            unary = self.unary.reshape(-1)[start * count :]
            agreed = unary.take(rows[: labels.shape[1]] + labels[0])
            disputed = np.flatnonzero((labels[1:] != labels[0]).any(axis=0))
            agreed[disputed] = 0
            shared = _total(agreed)
            for m, own in enumerate(unary.take(disputed * count + labels.take(disputed, axis=1))):
                totals[m] += shared + _total(own)
        return totals


def _total(costs: Array) -> float:
    return costs.sum().item()  # type: ignore[no-any-return]


def _as_unary(unary: ArrayLike, expected: str, most_axes: int) -> Array:
    shape = np.shape(unary)
    if not 2 <= len(shape) <= most_axes or 0 in shape:
        raise ValueError(f"the unary costs must have shape {expected}, none empty, not {shape}")
    if shape[-1] > MOST_LABELS:
        raise ValueError(f"{shape[-1]:,} labels are too many; the limit is {MOST_LABELS:,}")
    return as_costs(unary, "the unary costs")
