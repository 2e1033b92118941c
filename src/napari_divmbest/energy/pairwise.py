"""Energies of unary costs and weighted distances between neighbouring labels."""

from copy import copy
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from .._ext import sums
from .._ext.checks import Extent
from .concave import Functions
from .cooperative import Cooperation
from .costs import Array, as_costs, as_indices
from .neighbours import Graph, Grid, Neighbours

MOST_LABELS = 2**16 - 1
_NARROW, _WIDE = np.dtype(np.uint8), np.dtype(np.uint16)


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
        self.shape = neighbours.shape  # of a labeling
        self.label_count: int = unary.shape[-1]
        self.label_dtype: np.dtype[np.unsignedinteger] = (
            _NARROW if self.label_count <= 256 else _WIDE
        )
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
        self.extent = Extent(unary, self.weights, self.metric, neighbours.nodes)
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
        return Energy(Grid.shared(costs.shape[:-1], offsets), costs, weights, metric)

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
        other.extent = Extent(other.unary, self.weights, self.metric, self.neighbours.nodes)
        return other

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

    def unary_above_least(self) -> Array:
        """Each unary cost less its node's least: float64 (nodes, labels)."""
        unary = self.unary.reshape(-1, self.label_count)
        least = reduce(np.minimum, unary.T)  # NumPy's own reduction is slow over a short axis
        wide = least.astype(np.result_type(unary, np.int64), copy=False)
        return np.asarray(unary - wide[:, None], np.float64)

    def values(self, labelings: Array) -> list[float]:
        """The energies of raveled labelings, (m, nodes)."""
        return self._costs(np.asarray(labelings, self.label_dtype, "C"), self.unary)

    def boundary_cost(self, labels: Array) -> float:
        """What the edges add to the energy of raveled labels."""
        return self._costs(np.asarray(labels[None], self.label_dtype, "C"), None)[0]

    def _costs(self, labelings: Array, unary: Array | None) -> list[float]:
        neighbours, count, weights = self.neighbours, self.label_count, self.weights
        if self.cooperation is None:
            metric = self.metric
            if metric is not None:
                metric = metric.astype(np.result_type(weights, np.int64), copy=False)
            return sums.energies(neighbours, labelings, count, unary, weights, metric)
        totals = sums.energies(neighbours, labelings, count, unary, None, None)
        for index, labels in enumerate(labelings):
            plain, grouped = self.cooperation.cut_weights(neighbours, weights, labels, count)
            totals[index] += plain + self.cooperation.costs(grouped).sum().item()
        return totals


def _as_unary(unary: ArrayLike, expected: str, most_axes: int) -> Array:
    costs = as_costs(unary, "the unary costs")
    shape = costs.shape
    if not 2 <= len(shape) <= most_axes or not costs.size:
        raise ValueError(f"the unary costs must have shape {expected}, none empty, not {shape}")
    if shape[-1] > MOST_LABELS:
        raise ValueError(f"{shape[-1]:,} labels are too many; the limit is {MOST_LABELS:,}")
    return costs
