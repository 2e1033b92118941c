"""All the candidates for an image's objects, kept in step with its edits and the filters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...io.project.records import Work
from ...objects.edits import MOST_NUMBER, Edit
from ...objects.filters import Filter
from .objects_scene import Scene, Time
from .objects_tally import Tally


class Census:
    """It holds nothing that cannot be made again from a `Work`. Points are in the grid's pixels.

    Without a `scene`, as when the image is missing, the objects can be shown but not measured.
    """

    def __init__(self, work: Work, scene: Scene | None) -> None:
        assert work.candidates is not None
        self.scene, self._source = scene, work.candidates.objects
        found = [one.array for one in self._source]
        self.tallies = [
            Tally(found[k], classes.array, found[:k] + found[k + 1 :], scene, work.region)
            for k, classes in enumerate(work.candidates.object_classes)
        ]
        self.last = max(len(tally.found_classes) - 1 for tally in self.tallies)
        self._edits: list[dict[str, Any]] = []
        self._taken: tuple[Edit, int] | None = None
        self.follow(work, ())

    def is_of(self, work: Work, scene: Scene | None) -> bool:
        return (work.candidates and work.candidates.objects, scene) == (self._source, self.scene)

    @property
    def highest(self) -> int:
        """No number on show is above it."""
        lookups = (tally.lookup(time) for tally in self.tallies for time in tally.editors)
        return int(max(lookup.max() for lookup in lookups))

    def follow(self, work: Work, filters: Sequence[Filter]) -> None:
        """Undo and make edits until they are the work's, and filter what has been measured."""
        made, wanted = self._edits, work.object_edits
        while made and (len(made) > len(wanted) or made[-1] is not wanted[len(made) - 1]):
            made.pop()
            for tally in self.tallies:
                tally.undo()
        for data in wanted[len(made) :]:
            edit = Edit.from_data(data, work.shape)
            made.append(data)
            self.last = max([self.last, *edit.classes])
            for tally in self.tallies:
                tally.make(edit)
        for tally in self.tallies:
            tally.filter(self.scene.in_unit(filters) if self.scene else ())

    def is_settled(self, index: int, filters: Sequence[Filter]) -> bool:
        """Whether no table is awaited that could change the objects on show."""
        tally = self.tallies[index]
        return tally.is_measured or not (filters or tally.is_series)

    def unmeasured(self, current: int, filters: Sequence[Filter]) -> Tally | None:
        """The next whose table is needed."""
        others = [k for k in range(len(self.tallies)) if not self.is_settled(k, filters)]
        due = (self.tallies[index] for index in (current, *others) if self.scene)
        return next((tally for tally in due if not tally.is_measured), None)

    def locate(self, points: Array) -> tuple[Time, Array] | None:
        """The time point of the region, and the points in it."""
        tally = self.tallies[0]
        local = np.atleast_2d(points) - [side.start for side in tally.region]
        time = (round(local[0, 0]),) if tally.is_series else ()
        return (time, local[:, len(time) :]) if time in tally.editors else None

    def edit(self, tool: str, index: int, points: Array, value: int) -> Edit | None:
        """What a tool would do to a candidate. `value` is the class of an added object."""
        if (located := self.locate(points)) is None:
            return None
        time, line = located
        if tool == "take":
            return self._take(index, time, line[0], points[0])
        others = [tally.found[time] for tally in self.tallies]
        arguments = (value, others) if tool == "add" else ()
        return self._tried(index, time, tool, line, *arguments)

    @property
    def taken_from(self) -> int | None:
        """The candidate that the latest take followed."""
        return self._taken and self._taken[1]

    def _take(self, index: int, time: Time, point: Array, on_grid: Array) -> Edit | None:
        """From the first candidate that differs there; and then, click by click, from the next."""
        after, count = index, len(self.tallies)
        if self._taken and self._taken[0].within(tuple(slice(at, at + 1) for at in _at(on_grid))):
            after = self._taken[1]
        for other in ((after + step) % count for step in range(1, count + 1)):
            version = self.tallies[other].found[time], self.tallies[other].found_classes
            if edit := self._tried(index, time, "take", point, *version):
                self._taken = edit, other
                return edit
        return None

    def painted(self, index: int, layer: Array, value: int) -> Iterator[Edit]:
        """Whatever was painted over a candidate. `layer` has the shape of the grid."""
        tally = self.tallies[index]
        for time in tally.editors:
            now = layer[tally.region][time]
            if (differs := now != tally.shown[time]).any():
                pixels = np.nonzero(differs)
                numbers = self._own_numbers(tally, time, now[pixels])
                if edit := self._tried(index, time, "paint", pixels, numbers, value):
                    yield edit

    def _own_numbers(self, tally: Tally, time: Time, shown: Array) -> Array:
        """A number that is not on show makes a new object."""
        numbers = tally.numbers(time)
        own = dict(zip(tally.lookup(time)[numbers].tolist(), numbers.tolist(), strict=True))
        values, which = np.unique(shown, return_inverse=True)
        for value in set(values.tolist()) - own.keys():
            is_free = 0 < value <= MOST_NUMBER and value not in numbers
            own[value] = value if is_free else self.last + 1
            self.last = max(self.last, own[value])
        return np.array([value and own[value] for value in values.tolist()])[which]

    def _tried(self, index: int, time: Time, tool: str, *arguments: object) -> Edit | None:
        """The edit on the grid. It is undone here, to come back from the project like any other."""
        tally = self.tallies[index]
        editor = tally.editors[time]
        editor.last = max(editor.last, self.last)
        if getattr(editor, tool)(*arguments) is None:
            return None
        edit = editor.edits[-1]
        editor.undo()
        corner = np.add((*time, *edit.corner), [side.start for side in tally.region])
        patch = edit.patch[(np.newaxis,) * len(time)]
        return replace(edit, corner=tuple(corner.tolist()), patch=patch)


def _at(point: Array) -> list[int]:
    return [round(at) for at in point.tolist()]
