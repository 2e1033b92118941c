"""What `segment` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..arrays import Array, Floats
from ..objects.splitter import Separation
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
    mended: Array | None = None  # with `previous`: where the model alone misses the first candidate
    separation: Separation | None = None  # with `objects=True`: their labels, classes and names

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
