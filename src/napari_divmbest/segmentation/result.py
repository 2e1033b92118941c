"""What `segment` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats
from ..candidates.comparing import disagreement, most_disputed
from ..objects.splitter import Separation
from .model import Model


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The candidates, likeliest first."""

    labels: Array  # (at most m, *shape), in the scribbles' own values
    energies: Array  # in nats, each under its own reading
    notes: list[str]  # messages for the user
    model: Model
    _rescale: Callable[[float], Array] = field(repr=False)
    mended: Array | None = None  # with `previous`: where the model alone misses the first candidate
    separation: Separation | None = None  # with `objects=True`: their labels, classes and names
    time_axis: int | None = None  # of a series, among the axes of one candidate

    @cached_property
    def disagreement(self) -> Floats:
        """For each pixel, the share of the pairs of candidates that differ."""
        return disagreement(list(self.labels))

    @cached_property
    def next_stroke(self) -> tuple[int, ...] | None:
        """Where a stroke would settle most; None if all agree."""
        if (axis := self.time_axis) is None:
            return most_disputed(self.disagreement, self.model.spacing)
        frames = np.moveaxis(self.disagreement, axis, 0)
        time = int(np.argmax([frame.sum() for frame in frames]))
        spot = most_disputed(frames[time], self.model.spacing)
        return spot and (*spot[:axis], time, *spot[axis:])

    @property
    def objects(self) -> Array | None:
        """With `objects=True`, (at most m, *shape): 0 is none and 1... are objects."""
        return self.separation.labels if self.separation else None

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
