"""Measures of diversity that look at whole labelings, and sums and sequences of measures.

These are for the sequential method. The first three are penalties, so their values are negative.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .costs import Array
from .measures import Hamming, Measure
from .pairwise import Energy

BALL_RADIUS = 0.05  # the default 1 / gamma, as a share of the nodes


class Repeats(Measure):
    """Minus one for each thing that a labeling has and an earlier one had too."""

    @abstractmethod
    def things(self, energy: Energy, labels: Array) -> set[Any]:
        """What one raveled labeling has."""

    def seen(self, energy: Energy, labelings: Array) -> set[Any]:
        return set().union(*(self.things(energy, labels) for labels in labelings))

    def value(self, energy: Energy, labelings: Array) -> float:
        each = [self.things(energy, labels) for labels in labelings]
        return len(set().union(*each)) - sum(map(len, each))


@dataclass(frozen=True)
class LabelCost(Repeats):
    """A labeling pays once for each label that it shares with any earlier one."""

    def things(self, energy: Energy, labels: Array) -> set[int]:
        return set(np.flatnonzero(np.bincount(labels)).tolist())


@dataclass(frozen=True)
class LabelTransitions(Repeats):
    """A labeling pays once for each pair of adjacent labels that any earlier one had too.

    Two different labels are adjacent, in either order, if an edge of any weight joins them.
    """

    def things(self, energy: Energy, labels: Array) -> set[tuple[int, int]]:
        neighbours, count = energy.neighbours, energy.label_count
        edges = neighbours.boundary(labels)
        first, second = labels[np.stack(neighbours.ends(edges[neighbours.real_edges()[edges]]))]
        codes = np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)
        return {divmod(code, count) for code in np.unique(codes).tolist()}


@dataclass(frozen=True, eq=False)
class HammingBall(Measure):
    """Each pair of labelings pays exp(-gamma * their Hamming distance).

    `weights` are those of `Hamming`. By default 1 / gamma is 5% of the greatest distance.
    """

    gamma: float | None = None
    weights: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None and not 0 < self.gamma < math.inf:
            raise ValueError(f"gamma must be positive and finite, not {self.gamma}")

    def rates(self, energy: Energy) -> Array:
        """Gamma times each node's weight."""
        given = Hamming(self.weights).node_weights(energy)
        weights = np.ones(energy.neighbours.nodes) if given is None else given.astype(np.float64)
        if self.gamma is None:
            return weights / (weights.sum() or 1) / BALL_RADIUS
        if not math.isfinite(self.gamma * weights.sum().item()):
            raise OverflowError("gamma times the Hamming distance could overflow; lower gamma")
        return weights * self.gamma

    def value(self, energy: Energy, labelings: Array) -> float:
        rates = self.rates(energy)
        return -sum(math.exp(-rates[a != b].sum()) for a, b in combinations(labelings, 2))


class MeasureSum(Measure):
    """The sum of `measures`, each times its weight (by default 1): the paper's circled plus."""

    def __init__(self, measures: Sequence[Measure], weights: Sequence[float] | None = None) -> None:
        _check_parts(measures, "sum")
        weights = [1] * len(measures) if weights is None else np.asarray(weights).tolist()
        if len(weights) != len(measures) or not all(0 <= each < math.inf for each in weights):
            raise ValueError("a sum needs one finite weight, not negative, for each measure")
        self.terms: list[tuple[float, Measure]] = [
            (weight * inner, part)
            for weight, measure in zip(weights, measures, strict=True)
            for inner, part in terms_of(measure)
        ]

    def value(self, energy: Energy, labelings: Array) -> float:
        return sum(weight * measure.value(energy, labelings) for weight, measure in self.terms)


class MeasureSequence(Measure):
    """Each of n `measures` in turn rules a block of M / n labelings: the paper's circled times.

    A labeling is measured against all the earlier ones, whichever block they are in. If n does
    not divide M, the first blocks are the longer ones, since the first labeling needs no measure.
    """

    def __init__(self, measures: Sequence[Measure]) -> None:
        _check_parts(measures, "sequence")
        self.measures = list(measures)

    def blocks(self, m: int) -> list[tuple[Measure, range]]:
        size, spare = divmod(m, count := len(self.measures))
        starts = [i * size + min(i, spare) for i in range(count + 1)]
        return list(zip(self.measures, starmap(range, pairwise(starts)), strict=True))

    def value(self, energy: Energy, labelings: Array) -> float:
        return sum(
            measure.value(energy, labelings[: block.stop])
            - (measure.value(energy, labelings[: block.start]) if block.start else 0)
            for measure, block in self.blocks(len(labelings))
            if block
        )


def terms_of(measure: Measure) -> list[tuple[float, Measure]]:
    """A measure as weighted measures of which none is a sum."""
    return measure.terms if isinstance(measure, MeasureSum) else [(1, measure)]


def _check_parts(measures: Sequence[Measure], whole: str) -> None:
    if not measures:
        raise ValueError(f"a {whole} needs at least one measure")
    for measure in measures:
        if not isinstance(measure, Measure):
            raise TypeError(f"a {whole} is made of measures such as Hamming(), not of {measure!r}")
        if isinstance(measure, MeasureSequence):
            raise ValueError(f"a sequence cannot be part of a {whole}; make a sequence of sums")
