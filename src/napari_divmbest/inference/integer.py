"""An energy in the whole numbers that the kernels work in.

Integers make every cut exact and every tie fall the same way, whatever flow it started from.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._ext.rounding import rounded
from ..energy import Energy
from ..energy.costs import INT32, INT64, Array
from ..energy.metrics import is_metric, shortest_paths
from ..energy.neighbours import Neighbours
from ..memory import require_memory

_METRIC_LEVELS = 2**24
_ROUNDING_SHARE = 1e-8


@dataclass(eq=False, slots=True)
class IntegerEnergy:
    """About `scale` times an energy, less a constant, in arrays of one dtype."""

    neighbours: Neighbours
    unary: Array  # (nodes, labels)
    weights: Array  # raveled
    metric: Array | None  # None is Potts
    is_metric: bool  # or else a semi-metric
    scale: float
    is_rounded: bool

    @property
    def label_count(self) -> int:
        return self.unary.shape[1]  # type: ignore[no-any-return]

    @property
    def distances(self) -> Array:
        """The metric as a table, Potts included."""
        return 1 - np.eye(self.label_count, dtype=np.int64) if self.metric is None else self.metric

    def scaled(self, costs: ArrayLike) -> Array:
        """Costs in the energy's own units, in these."""
        scaled = np.rint(np.multiply(costs, self.scale)) if self.is_rounded else costs
        return np.asarray(scaled).astype(self.unary.dtype)


def to_integers(
    energy: Energy,
    *,
    bias: float = 0,
    whole: bool = True,
    copies: int = 1,
    ceiling: float = math.inf,
) -> IntegerEnergy:
    """Convert, leaving room for what a solver will add.

    Parameters
    ----------
    bias
        The most by which the solver favours one of a node's labels over another.
    whole
        Whether all that it adds are whole numbers, so that integer costs can stay as they are.
    copies
        How many nodes' costs it sums at once, which it does in int64.
    ceiling
        No good labeling pays this much for one edge.
    """
    if energy.cooperation is not None:
        raise ValueError("this solver cannot handle cooperative edges; use minimize or diverse")
    metric, factor = (None, 1) if energy.metric is None else _plain_metric(energy.metric)
    triangles = metric is None or is_metric(metric)
    neighbours, extent = energy.neighbours, energy.extent
    unary, weights = energy.unary, energy.weights
    if whole and unary.dtype.kind == weights.dtype.kind == "i":
        edge = (extent.weight or 1) * (extent.metric or 1)
        largest = 2 * (extent.unary + bias + (neighbours.degree or 1) * edge)
        # Half the range, since the kernels subtract one node's excess from another's.
        if largest * copies >= 2**62:
            raise OverflowError(
                "the costs, or lambda times M, would overflow 64-bit integers; scale them down"
            )
        dtype = INT32 if largest < 2**30 else INT64
        if not unary.dtype == weights.dtype == dtype:
            require_memory((unary.size + weights.size) * dtype.itemsize)
            unary, weights = unary.astype(dtype, copy=False), weights.astype(dtype, copy=False)
        unary = unary.reshape(neighbours.nodes, -1)
        weights = weights.ravel() if factor == 1 else weights.ravel() * factor
        metric = None if metric is None else metric.astype(dtype)
        return IntegerEnergy(neighbours, unary, weights, metric, triangles, 1, False)

    require_memory(8 * (unary.size + weights.size))
    widest, narrowest = 1.0, 1.0
    if metric is not None:
        if metric.max() > _METRIC_LEVELS or (metric != np.rint(metric)).any():
            factor = metric.max().item() / _METRIC_LEVELS
            metric = np.ceil(metric / factor)
        metric = (shortest_paths(metric) if triangles else metric).astype(np.int64)
        widest, narrowest = float(metric.max()), float(metric[metric > 0].min(initial=2**62))
    heaviest = min(extent.weight * factor, ceiling / narrowest)
    reach = neighbours.degree * widest
    unary, weights, scale = rounded(
        unary, weights, energy.label_count, factor, heaviest, reach, bias, copies
    )
    return IntegerEnergy(neighbours, unary, weights, metric, triangles, scale, True)


def solve_in_integers(
    energy: Energy,
    solve: Callable[[IntegerEnergy], Array],
    *,
    bias: float = 0,
    whole: bool = True,
    copies: int = 1,
) -> tuple[Array, list[float]]:
    """The raveled labelings, (m, nodes), that `solve` finds, and their energies.

    When weights that are never cut dwarf the costs that matter, rounding loses those. Then the
    large weights are clipped to what the answer paid in all, and it is solved again.
    """
    ceiling = math.inf
    earlier: tuple[Array, list[float]] | None = None
    while True:
        integers = to_integers(energy, bias=bias, whole=whole, copies=copies, ceiling=ceiling)
        labelings = solve(integers).astype(energy.label_dtype, copy=False)
        values = energy.values(labelings)
        if not integers.is_rounded:
            return labelings, values
        if earlier is not None and sum(values) > sum(earlier[1]) + 2 * bias * labelings.size:
            return earlier  # a local search went astray among the clipped weights
        rounding = (energy.neighbours.nodes + energy.neighbours.edge_count) / integers.scale
        if rounding <= _ROUNDING_SHARE * min(map(abs, values)):
            return labelings, values
        relative = energy.unary_above_least()
        paid = sum(
            np.take_along_axis(relative, labels[:, None], 1).sum() + energy.boundary_cost(labels)
            for labels in labelings
        )
        lower = 4 * (paid + bias * labelings.size)
        if not 0 < lower < min(ceiling, energy.extent.weight * energy.extent.metric) / 16:
            return labelings, values
        ceiling, earlier = lower, (labelings, values)


def _plain_metric(metric: Array) -> tuple[Array | None, float]:
    """A metric and a factor for the weights; None if it is a multiple of Potts."""
    if len(metric) == 1:
        return None, 1
    if (metric[~np.eye(len(metric), dtype=bool)] == metric[0, 1]).all():
        return None, metric[0, 1].item()
    return metric, 1
