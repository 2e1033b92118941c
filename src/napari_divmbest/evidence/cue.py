"""What a cue is: one kind of evidence, as a one-byte cost for each class and pixel."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from ..arrays import Array, spread_indices
from ..cancellation import check_cancelled
from ..settings import Settings
from .description import Description
from .overview import Overview
from .weighing import Weighing

_MOST_SAMPLES = 4000

Shared = TypeVar("Shared")


class Cue(ABC):
    """A subclass is a frozen dataclass of arrays and numbers, which a saved model holds."""

    name: ClassVar[str]
    weight: ClassVar[float] = 0  # what it counts in a reading that does not name it
    needs_strokes: ClassVar[bool] = False  # on the very image that it is applied to
    # How many pixels it sees. Infinity is more than a block's margin: the survey then supplies it.
    reach: ClassVar[float] = 0
    needs_detail: ClassVar[bool] = True  # False if it can work on a coarse copy of the image
    is_appearance: ClassVar[bool] = True  # If so, a pixel with no value has no such evidence.

    @classmethod
    def memory(cls, classes: int, settings: Settings) -> int:
        """The bytes for each pixel that it holds during a solve."""
        return classes

    @classmethod  # noqa: B027 (most have nothing to prepare)
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        """Have the image compute and keep what needs no strokes, ahead of the first one."""

    @classmethod
    def learn(cls, examples: Sequence["Sources"]) -> Self | None:
        """From images that together have strokes of every class. None if it does not apply."""
        return cls()

    @abstractmethod
    def costs(self, sources: "Sources") -> Array:
        """uint8, (classes, *shape), in steps of 1 / `STEPS_PER_NAT` nats: see `as_costs`."""


class CoarseCue(Cue):
    """One whose costs have the shape of the coarse grid."""

    @classmethod
    def memory(cls, classes: int, settings: Settings) -> int:
        # A block has those that reach far at each of its pixels.
        return classes if cls.reach == math.inf else -(-classes // 2)


@dataclass(eq=False)
class Sources:
    """All that cues may draw on for one image, while its evidence is gathered."""

    image: Description
    strokes: Array  # uint8: 0 where unmarked, and i + 1 on the strokes of class i
    class_count: int
    settings: Settings
    cancel: Event | None = None
    scores: Array | None = None  # another model's output, as costs
    cues: Mapping[str, Cue] = field(default_factory=dict)
    outer: int = 0  # the class that surrounds the others
    known: dict[str, Array] = field(default_factory=dict)  # costs, by the cue's name
    weighings: dict[str, Weighing] = field(default_factory=dict)  # by the cue's name
    overview: Overview | None = None  # that they were made from
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    def costs(self, name: str) -> Array:
        if name not in self.known:
            check_cancelled(self.cancel)
            self.known[name] = self.cues[name].costs(self)
        return self.known[name]

    def fine_costs(self, name: str) -> Array:
        return self.once(_enlarged, name)

    def once(self, work: Callable[..., Shared], *arguments: object) -> Shared:
        """`work(self, *arguments)`, done once for all the cues that ask for it."""
        key = work, *arguments
        if key not in self._shared:
            self._shared[key] = work(self, *arguments)
        outcome: Shared = self._shared[key]
        return outcome

    def forget(self) -> None:
        """Free what `once` has kept: the cuts need the room."""
        self._shared.clear()


def _enlarged(sources: Sources, name: str) -> Array:
    return sources.image.enlarged(sources.costs(name))


def painted_cells(sources: Sources) -> list[Array]:
    """For each class, the cells of the coarse grid that hold its strokes, as flat indices."""
    return sources.image.cells_of(sources.strokes, sources.class_count)


def painted(sources: Sources) -> list[Array]:
    """For each class, a sample of its painted pixels that have a value, as flat indices."""
    where = np.flatnonzero(sources.strokes != 0)
    if (missing := sources.image.missing) is not None:
        where = where[~missing.take(where)]
    numbers = sources.strokes.take(where)
    every = (where[numbers == index + 1] for index in range(sources.class_count))
    return [pixels[spread_indices(len(pixels), _MOST_SAMPLES)] for pixels in every]


def under_strokes(examples: Sequence[Sources], planes: Callable[[Sources], Array]) -> list[Array]:
    """For each class, the values (planes, samples) that `planes` has at its `painted` pixels."""
    samples = []
    for one in examples:
        values = one.once(planes)
        samples.append([values.reshape(len(values), -1).take(at, 1) for at in one.once(painted)])
    return [np.concatenate(parts, axis=1) for parts in zip(*samples, strict=True)]


def anywhere(examples: Sequence[Sources], planes: Callable[[Sources], Array]) -> Array:
    """The values (planes, samples) that `planes` has all over the examples."""
    samples = []
    for one in examples:
        values = one.once(planes)
        pixels = spread_indices(one.strokes.size, -(-_MOST_SAMPLES // 2 // len(examples)))
        samples.append(values.reshape(len(values), -1).take(pixels, axis=1))
    return np.concatenate(samples, axis=1)
