"""The time points of an image, as a model is applied to them: in a series, in blocks or a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Window
from ..cancellation import check_cancelled
from ..candidates.correction import corrected
from ..candidates.pool import as_values
from ..candidates.recipe import Candidate
from ..objects.splitter import OUTLINED, Separation
from .inputs import number_labels
from .marks import Marks
from .model import Model
from .stack import Stack

_SAMPLES, _SAMPLE_SIDES = 48, {2: (128, 128), 3: (8, 64, 64)}


class Solved(NamedTuple):
    labels: Array
    energies: Array
    separation: Separation | None = None  # unfiltered
    mended: Array | None = None  # as in `Segmentation`
    doubt: str | None = None
    strangeness: float = 0.0  # as in `Levelled`


@dataclass(frozen=True)
class Frame:
    """One time point, or a part of it. Nothing is read before `read`."""

    time: int
    image: Stack
    marks: Marks | None = None
    scores: Stack | None = None

    def crop(self, window: Window) -> "Frame":
        return replace(
            self,
            image=self.image.crop(window),
            marks=Marks.of(self.marks.dense(self.image.space_shape, window))
            if self.marks
            else None,
            scores=self.scores.crop(window) if self.scores else None,
        )

    def read(self) -> tuple[Array, Array | None, Array | None]:
        """Pixels, scribbles and scores, with any channels first."""
        return (
            np.moveaxis(self.image.read(), -1, 0),
            self.marks.dense(self.image.space_shape) if self.marks else None,
            np.moveaxis(self.scores.read(), -1, 0) if self.scores else None,
        )

    def candidates(self, model: Model, indices: Sequence[int] | None = None) -> list[Candidate]:
        """Those of the model's candidates, by default all, as they are solved here."""
        has_every_class = model.has_every_class(self.marks.values if self.marks else None)
        return model.chosen(
            range(len(model.names)) if indices is None else indices, has_every_class
        )

    def solve(
        self,
        model: Model,
        cancel: Event | None = None,
        spacing: Sequence[float] | None = None,
        previous: Array | None = None,
        indices: Sequence[int] | None = None,
    ) -> Solved:
        """The candidates, in one piece. With `previous`, the first is that labeling mended.

        `indices` choose among them, or among those for objects if the model separates any.
        """
        check_cancelled(cancel)
        pixels, scribbles, scores = self.read()
        outlined = range(len(model.names))[:OUTLINED]
        candidates = self.candidates(model, outlined if indices and model.splitter else indices)
        levelled = model.level(pixels)
        sources = model.sources(levelled, scribbles, scores, spacing, cancel)
        pool = model.pool(sources, candidates)
        answers, mended = pool.solve(candidates, cancel), None
        if previous is not None:
            fresh = [answer.labels for answer in answers]
            earlier = number_labels(previous, fresh[0].shape, model.classes)
            first, _ = corrected(pool, earlier, fresh, cancel)
            answers[0], mended = replace(answers[0], labels=first), first != answers[0].labels
        labels, energies = as_values(answers, model.classes), [one.energy for one in answers]
        separation = model.separate(sources, labels, indices) if model.splitter else None
        trust = levelled.doubt, levelled.strangeness
        return Solved(labels, np.array(energies), separation, mended, *trust)

    def sample(self) -> Array:
        """Parts of the image, evenly spread and laid side by side, with their channels first."""
        shape = self.image.space_shape
        sides = np.minimum(shape, _SAMPLE_SIDES[len(shape)])
        if np.prod(shape) <= _SAMPLES * sides.prod():  # All of it is no more to read.
            return np.moveaxis(self.image.read(), -1, 0)
        # Multiples of these fall evenly over a square or a cube.
        strides = (1.2207 if len(shape) == 3 else 1.3247) ** -np.arange(1.0, len(shape) + 1)
        places = (0.5 + np.outer(np.arange(_SAMPLES), strides)) % 1
        corners = np.unique((places * (shape - sides + 1)).astype(int), axis=0)
        parts = [self.image.crop(tuple(map(slice, at, at + sides))).read() for at in corners]
        return np.moveaxis(np.concatenate(parts), -1, 0)


def frames(
    image: Stack,
    marks: Marks | None = None,
    scores: Stack | None = None,
    cancel: Event | None = None,
) -> Iterator[Frame]:
    """Each time point, with its own strokes and those that are followed from the others."""
    by_time = {0: marks} if marks else {}
    if marks and "T" in image.axes:
        from .following import follow  # SciPy is slow to import

        by_time = follow(image, marks, cancel)
    for time in range(image.length("T")):
        yield Frame(
            time, image.take("T", time), by_time.get(time), scores and scores.take("T", time)
        )


def distrust_notes(doubts: Mapping[int, str], count: int) -> list[str]:
    """For the time points, among `count`, that have a `Levelled.doubt`."""
    times: dict[str, list[str]] = {}
    for time, doubt in sorted(doubts.items()):
        times.setdefault(doubt, []).append(str(time + 1))
    notes = []
    for doubt, numbers in times.items():
        where = f"time point {', '.join(numbers)} of {count}" if count > 1 else "this image"
        notes.append(f"Do not trust the labels of {where}: {doubt}.")
    return notes


def require_most_trusted(doubts: Mapping[int, str], count: int) -> None:
    """A dropped frame must not cost a series, but a series of another kind is refused."""
    if 2 * len(doubts) > count:
        raise ValueError(f"the model cannot be trusted on this image: {doubts[min(doubts)]}")
