"""Where a pixel lies among the strokes. These costs grow with the distance from each class's own.

Lengths count in gaps: the usual distance from one class's strokes to another's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from ...arrays import Array, Floats
from ...settings import Settings
from ...threads import parallel_map
from ..cue import STEPS_PER_NAT, CoarseCue, Sources, painted_cells
from ..description import Description
from ..geodesics import barrier_lengths, geodesic, plain_lengths
from .distance import geodesics

_NEAR = 0.03  # gaps, below which a distance hardly counts


@dataclass(frozen=True)
class Remoteness(CoarseCue):
    """Along paths that avoid edges."""

    name = "remoteness"
    needs_strokes = True
    reach = math.inf
    needs_detail = False
    is_appearance = False

    def costs(self, sources: Sources) -> Array:
        distances = self._distances(sources)
        return _logarithms(distances, _NEAR * gaps(distances, sources).mean())

    def _distances(self, sources: Sources) -> list[Floats]:
        return sources.once(geodesics)[:-1]


@dataclass(frozen=True)
class Barrier(Remoteness):
    """Along paths on which only strong edges count, so that a closed outline holds a class in."""

    name = "barrier"

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        _barriers(image)

    def _distances(self, sources: Sources) -> list[Floats]:
        return _from_strokes(sources, _barriers(sources.image))


@dataclass(frozen=True)
class Straight(Remoteness):
    """Whatever lies between."""

    name = "straight"

    def _distances(self, sources: Sources) -> list[Floats]:
        return sources.once(straight_distances)


@dataclass(frozen=True)
class Position(Remoteness):
    """From the middle of a class's strokes, in their own spread: a layer, or a compact thing."""

    name = "position"

    def costs(self, sources: Sources) -> Array:
        grid = sources.image.coarse
        gap = gaps(sources.once(straight_distances), sources).mean()
        axes: Sequence[Array] = np.indices(grid.shape, np.float32, sparse=True)
        squares: list[Any] = []
        for cells in sources.once(painted_cells):
            places = np.array(np.unravel_index(cells if len(cells) else [0], grid.shape))
            spread = np.cov(places.T * grid.spacing, rowvar=False, bias=True)
            spread += np.eye(len(spread)) * (0.05 * spread.trace() + (0.15 * gap) ** 2)
            whitening = np.linalg.inv(np.linalg.cholesky(spread)) * grid.spacing
            offsets = [axis - float(at) for axis, at in zip(axes, places.mean(axis=1), strict=True)]
            terms = (sum(map(np.multiply, row, offsets)) for row in whitening.astype(np.float32))
            squares.append(sum(np.square(term) for term in terms))
        return _logarithms(squares, 0.5)


def straight_distances(sources: Sources) -> list[Floats]:
    return _from_strokes(
        sources, plain_lengths(sources.image.coarse.shape, sources.image.coarse.spacing)
    )


def gaps(distances: list[Floats], sources: Sources) -> Array:
    """For each class, the median distance from its strokes to those of any other."""
    medians = np.ones(len(distances))
    for index, cells in enumerate(sources.once(painted_cells)):
        others = [other.take(cells) for k, other in enumerate(distances) if k != index]
        if others and len(cells):
            medians[index] += min(np.median(np.min(others, axis=0)), 1e6)
    return medians


def _barriers(image: Description) -> Floats:
    return image.keep(
        "barriers", None, lambda: barrier_lengths(image.path_lengths(), image.coarse.spacing)
    )


def _from_strokes(sources: Sources, lengths: Floats) -> list[Floats]:
    return parallel_map(lambda cells: geodesic(cells, lengths), sources.once(painted_cells))


def _logarithms(planes: list[Floats], unit: float) -> Array:
    nats = np.log(np.array(planes) * np.float32(1 / unit) + 1)
    costs: Array = np.minimum(nats * STEPS_PER_NAT, 255).astype(np.uint8)
    return costs
