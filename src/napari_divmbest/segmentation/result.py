"""What `segment` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ..arrays import Array, Floats, block_means
from ..evidence.filters import blur
from .model import Model


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The candidates, likeliest first."""

    labels: Array  # (at most m, *shape), in the scribbles' own values
    energies: Array  # in nats, each under its own reading
    notes: list[str]  # messages for the user
    disagreement: Floats  # for each pixel, the share of the pairs of candidates that differ
    next_stroke: tuple[int, ...] | None  # where a stroke would settle most; None if all agree
    model: Model
    _rescale: Callable[[float], Array] = field(repr=False)

    @property
    def names(self) -> list[str]:
        """A few words on how each candidate differs from the others."""
        return self.model.names

    @property
    def readings(self) -> list[str]:
        """For each candidate, the value of the `reading` setting that pins its reading."""
        return [candidate.recipe.reading for candidate in self.model.candidates]

    @property
    def classes(self) -> Array:
        return self.model.classes

    def with_diversity(self, diversity: float) -> Array:
        """The labels of the same candidates at another diversity.

        With two classes the first call solves a ladder of slopes, and later calls are immediate.
        """
        return self._rescale(diversity)


def disagreement(labelings: Sequence[Array]) -> Floats:
    differing = np.zeros(labelings[0].shape, np.uint16)
    pairs = list(combinations(labelings, 2))
    for first, second in pairs:
        differing += first != second
    return differing * np.float32(1 / max(len(pairs), 1))


def most_disputed(disputes: Floats, spacing: Sequence[float]) -> tuple[int, ...] | None:
    """A disputed pixel in the midst of the most dispute."""
    if not disputes.any():
        return None
    cell = max(np.multiply(disputes.shape, spacing)) / 128
    factors = [max(1, int(cell / step)) for step in spacing]
    cells = block_means(disputes, factors)
    nearby = np.pad(cells, 1)  # The blur repeats the border, which must not count as dispute.
    scales = [scale * max(cell, 1) for scale in (1, 2, 4)]
    nearby = blur(nearby, scales, np.multiply(factors, spacing).tolist())
    nearby = nearby[(slice(1, -1),) * cells.ndim]
    corner = np.multiply(np.unravel_index(np.argmax(cells * nearby), cells.shape), factors)
    block = disputes[tuple(map(slice, corner, corner + factors))]
    return tuple((corner + np.unravel_index(np.argmax(block), block.shape)).tolist())
