"""Whole regions with closed outlines: quick cuts of the other cues on the coarse grid.

No sum of cues, pixel by pixel, can tell what a long outline encloses.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from ...arrays import Array, pieces_at, shrink
from ...energy import Energy
from ...inference import minimize
from ..contrast import OFFSETS, boundary_weights
from ..cue import STEPS_PER_NAT, CoarseCue, Sources

Prices = tuple[float, float, float]  # as for `boundary_weights`

# Weights, a bias and prices. `training/README.md` says where they come from.
ALIKE = (
    {"colour": 0.11, "texture": 0.52, "detail": 0.52, "surroundings": -0.37, "region": 0.2},
    0.11,
    (2.4, 22, 53),
)
TOUCHED = (
    {"colour": 0.23, "texture": 0.38, "detail": 0.16, "surroundings": -0.04, "region": -0.5}
    | {"distance": 0.42},
    0.11,
    (2.5, 55, 36),
)
_FINER = 16  # steps of the energy in one step of a cue
_OUTSIDE = 4 * STEPS_PER_NAT


@dataclass(frozen=True)
class Alike(CoarseCue):
    """The regions that look like each class."""

    name = "alike"
    reach: ClassVar[float] = 64
    needs_detail = False

    weights: dict[str, float] = field(hash=False)
    bias: float  # nats against the outer class
    prices: Prices

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        return cls._of(examples[0], *ALIKE, deep=0.45)

    @classmethod
    def _of(
        cls, example: Sources, weights: dict[str, float], bias: float, prices: Prices, deep: float
    ) -> Self:
        weights = with_deep(weights, [example.settings.features], deep=deep)
        return cls(weights if example.scores is None else weights | {"scores": 1.0}, bias, prices)

    def costs(self, sources: Sources) -> Array:
        labels = self._labels(sources)
        return np.array([(labels != k) * np.uint8(_OUTSIDE) for k in range(sources.class_count)])

    def _labels(self, sources: Sources) -> Array:
        grid, nat = sources.image.coarse, _FINER * STEPS_PER_NAT
        unary = np.zeros((sources.class_count, *grid.shape), np.int32)
        for name, weight in self.weights.items():
            unary += sources.coarse_costs(name) * np.int16(round(weight * _FINER))
        unary[sources.outer] += round(nat * self.bias)
        unary -= unary.min(axis=0)
        prices = [nat * sources.settings.smoothness * price for price in self.prices]
        strokes, hard = _coarse_strokes(sources), np.int32(nat * 100 + 8 * sum(prices))
        for index, costs in enumerate(unary):
            costs += ((strokes != 0) & (strokes != index + 1)) * hard
        weights = boundary_weights(grid.flatness(), grid.spacing, prices)
        energy = Energy.grid(np.stack(list(unary), axis=-1), weights, OFFSETS[strokes.ndim])
        return minimize(energy, cancel=sources.cancel).labels


@dataclass(frozen=True)
class Touched(Alike):
    """The regions that hold each class's strokes."""

    name = "touched"
    needs_strokes = True
    reach = math.inf
    is_appearance = False

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        return cls._of(examples[0], *TOUCHED, deep=0.3)

    def _labels(self, sources: Sources) -> Array:
        distances = sources.coarse_costs("distance")
        labels = super()._labels(sources)
        return without_untouched(labels, _coarse_strokes(sources), sources.outer, distances)


def without_untouched(labels: Array, strokes: Array, outer: int, distances: Array) -> Array:
    """Give each object that holds no stroke to the nearest other class."""
    touched = np.flatnonzero((strokes != 0) & (strokes != outer + 1))
    is_dropped = (pieces_at(labels, touched) == 0) & (labels != outer)
    if len(distances) == 2:
        kept: Array = labels ^ is_dropped
        return kept
    kept, nearest = labels.copy(), distances[:, is_dropped].argmin(axis=0)
    kept[is_dropped] = np.where(nearest == labels[is_dropped], outer, nearest)
    return kept


def _coarse_strokes(sources: Sources) -> Array:
    return shrink(sources.strokes, sources.image.factors, np.maximum)


def with_deep(
    weights: dict[str, float], cues: Collection[str], **shares: float
) -> dict[str, float]:
    """Each of those deep cues that is at hand takes over its share of the evidence."""
    for cue, share in shares.items():
        if cue in cues:
            weights = {name: (1 - share) * weight for name, weight in weights.items()} | {
                cue: share
            }
    return weights
