"""A cooperative energy with each node's least cost taken out, so that no term is negative."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from ..._ext import grouping
from ...energy import Energy
from ...energy.cooperative import Cooperation
from ...energy.costs import Array
from ...memory import require_memory


@dataclass(frozen=True, eq=False)
class Trial:
    """A labeling and what it pays."""

    labels: Array  # raveled
    rest: float  # for unary costs and plain edges
    sums: Array  # the cut weight of each group, (groups, 1 or labels)
    cost: float  # in all


class Terms:
    """The arrays that the kernels take: `unary` and `weights` are both int32 or both float64."""

    def __init__(self, energy: Energy) -> None:
        self.energy, self.cooperation = energy, cast(Cooperation, energy.cooperation)
        self.costs = self.cooperation.costs
        self.sides = energy.label_count if energy.label_count > 2 else 1
        unary = energy.unary.reshape(energy.neighbours.nodes, -1)
        weights = energy.weights.reshape(-1)
        if not unary.dtype == weights.dtype == np.int32:
            require_memory(8 * (2 * unary.size + weights.size))
            unary, weights = energy.unary_above_least(), weights.astype(np.float64, copy=False)
        self.unary, self.weights = unary, weights
        # NumPy's argmin is slow over a short axis.
        cheapest = unary[:, 1] < unary[:, 0] if energy.label_count == 2 else unary.argmin(axis=1)
        self.cheapest = cheapest.astype(energy.label_dtype)

    @cached_property
    def totals(self) -> Array:
        """The most that each of a `Trial`'s sums can be."""
        totals = grouping.total_weights(self.cooperation.groups, self.weights, len(self.costs))
        return (totals / min(self.sides, 2))[:, None].repeat(self.sides, axis=1)

    def measure(self, labels: Array) -> Trial:
        energy, count = self.energy, self.energy.label_count
        plain, sums = self.cooperation.cut_weights(energy.neighbours, self.weights, labels, count)
        dearer = np.flatnonzero(labels != self.cheapest)
        paid, least = (
            self.unary.take(dearer * count + chosen.take(dearer)).sum().item()
            for chosen in (labels, self.cheapest)
        )
        rest = plain + (paid - least)
        return Trial(labels, rest, sums, rest + float(self.costs(sums).sum()))
