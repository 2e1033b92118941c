"""One candidate's objects as they are shown: edited, measured, tracked and filtered.

An edit shows at once. The table follows, since it is made on another thread.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ...arrays import Array, Window
from ...objects.editing import Change, ObjectEditor
from ...objects.edits import Edit
from ...objects.filters import Filter, passing
from ...objects.measuring import Table, concatenate
from ...objects.numbering import agreement, numbers_like
from ...objects.tables import tabulate, updated
from ...objects.tracking import link
from ...segmentation.marks import whole
from .objects_scene import Scene, Time

_FEW_BOXES = 200


@dataclass(frozen=True)
class Tabulated:
    """The table after the first `changes`. Its "label" is the editor's number, not the track."""

    table: Table
    frames: dict[Time, Table]
    agreed: dict[Time, Array]
    changes: int


class Tally:
    """Arrays and boxes are those of the region. `written` lists each box of `shown` that changed.

    `found` is the candidate as it was solved, and `others` are the rest.
    """

    def __init__(
        self,
        found: Array,
        classes: Array,
        others: Sequence[Array],
        scene: Scene | None,
        region: Window,
    ) -> None:
        if not 0 <= found.min() <= found.max() < len(classes):
            raise ValueError("The objects in the project are damaged.")
        self.found, self.found_classes, self._others = found, classes, others
        self.region = region
        times = list(np.ndindex(found.shape[: -len(scene.spacing)] if scene else ()))
        self._scenes = {time: scene.within(region, time) for time in times} if scene else {}
        self.editors = {
            time: ObjectEditor(found[time], seen.spacing, seen.read, classes)
            for time, seen in self._scenes.items()
        } or {(): ObjectEditor(found, classes=classes)}
        self.is_series = times != [()]
        self.shown = found.astype(np.int32)
        self.written: list[Window] = []
        self.measured: Tabulated | None = None
        self.kept: Array = np.empty(0, bool)  # for each row of its table
        self._changes: list[tuple[Time, Change]] = []
        self._edited: list[Time | None] = []
        self._lookups = {time: np.arange(1, dtype=np.int32) for time in times}
        self._filtered: object = None

    @property
    def is_measured(self) -> bool:
        return self.measured is not None and self.measured.changes == len(self._changes)

    def make(self, edit: Edit) -> None:
        """Make an edit of the grid, as far as it lies in the region."""
        if (part := edit.within(self.region)) is None:
            self._edited.append(None)
            return
        time = part.corner[:1] if self.is_series else ()
        self._edited.append(time)
        self._note(time, self.editors[time].make(part.at_its_time() if time else part))

    def undo(self) -> None:
        if (time := self._edited.pop()) is not None and (change := self.editors[time].undo()):
            self._note(time, change)

    def lookup(self, time: Time) -> Array:
        """For each of an editor's numbers, the one on show: its track, or 0 if it is filtered."""
        known, last = self._lookups[time], self.editors[time].last
        if len(known) <= last:
            self._lookups[time] = np.append(known, np.arange(len(known), last + 1, dtype=np.int32))
        return self._lookups[time]

    def numbers(self, time: Time) -> Array:
        """The editor's numbers that are in use."""
        return np.fromiter(self.editors[time].boxes, np.intp)

    def count(self) -> int:
        """Of the objects on show, or in a series of their tracks."""
        shown = [self.lookup(time)[self.numbers(time)] for time in self.editors]
        return int(np.count_nonzero(np.bincount(np.concatenate(shown))[1:]))

    def counted(self, count: int) -> str:
        return f"{count:,} {'track' if self.is_series else 'object'}{'s' * (count != 1)}"

    def classes(self) -> Array:
        """The class of each number on show."""
        classes = np.zeros(max(self.lookup(time).max() for time in self.editors) + 1, np.int64)
        for time, editor in self.editors.items():
            classes[self.lookup(time)[list(editor.classes)]] = list(editor.classes.values())
        classes[0] = 0
        return classes

    def parents(self) -> dict[int, int] | None:
        """In a series, the track that each one divided from, or 0."""
        if not self.is_series:
            return None
        table = self.rows()
        return dict(zip(table["track"].tolist(), table["parent"].tolist(), strict=True))

    def rows(self) -> Table:
        """The table of what is on show."""
        assert self.measured is not None
        table = self.measured.table
        table = table | {"label": table.get("track", table["label"])}
        return {name: column[self.kept] for name, column in table.items()}

    def filter(self, filters: Sequence[Filter]) -> None:
        """A filter on a column that this image lacks, such as a volume's perimeter, is left out."""
        if self.measured is None or (id(self.measured), filters) == self._filtered:
            return
        self._filtered, table = (id(self.measured), filters), self.measured.table
        self.kept = passing(table, [one for one in filters if one.column in table])
        shown, start = table.get("track", table["label"]) * self.kept, 0
        for time, editor in self.editors.items():
            numbers, old = self.measured.frames[time]["label"], self.lookup(time)
            new = self._lookups[time] = np.arange(len(old), dtype=np.int32)
            new[numbers], start = shown[start : start + len(numbers)], start + len(numbers)
            changed = np.flatnonzero(new != old).tolist()
            boxes = [editor.boxes[number] for number in changed if number in editor.boxes]
            for box in boxes if len(boxes) <= _FEW_BOXES else [whole(editor.labels.shape)]:
                self._write(time, box)

    def take(self, measured: Tabulated) -> None:
        self.measured, self._filtered = measured, None

    def measuring(self, first_free: int) -> Callable[[Event | None], Tabulated]:
        """The work of bringing the table up to date, which needs nothing that may change."""
        old, count = self.measured, len(self._changes)
        changes = self._changes[old.changes :] if old else []
        due = {time for time, _ in changes} if old else self.editors.keys()
        copies = {
            time: (
                editor.labels.copy(),
                dict(editor.classes),
                [number for edit in editor.edits for number in edit.classes],
            )
            for time, editor in self.editors.items()
            if time in due
        }

        def measure(cancel: Event | None) -> Tabulated:
            frames, agreed = (dict(old.frames), old.agreed) if old else ({}, {})
            for time, (labels, classes, settled) in copies.items():
                scene = self._scenes[time]
                image = labels, scene.to_world, scene.read, scene.keys
                if old is None:
                    frames[time] = tabulate(*image, classes=classes, cancel=cancel)
                    agreed[time] = agreement(self.found[time], [one[time] for one in self._others])
                own = [change for when, change in changes if when == time]
                stay = ~np.isin(frames[time]["label"], [n for one in own for n in one.numbers])
                frames[time] = {name: column[stay] for name, column in frames[time].items()}
                for change in own:
                    frames[time] = updated(frames[time], change, *image, classes=classes)
                numbers = frames[time]["label"]
                doubts = agreed[time].take(numbers, mode="clip")
                frames[time] |= {"agreement": np.where(np.isin(numbers, settled), 1, doubts)}
            table = self._tracked(frames, first_free, cancel) if self.is_series else frames[()]
            return Tabulated(table, frames, agreed, count)

        return measure

    def _tracked(self, frames: dict[Time, Table], first_free: int, cancel: Event | None) -> Table:
        """Edits change tracks, so they are linked again. Each keeps the number that most had."""
        scene = next(iter(self._scenes.values()))
        first = scene.first_time + self.region[0].start
        table = concatenate(
            [one | {"time": np.full(len(one["label"]), first + t)} for (t,), one in frames.items()]
        )
        places = np.transpose([table[axis] for axis in "zyx" if axis in table])
        tracks, parents = link(table["time"], places, table["size"], table["class"], cancel=cancel)
        numbers = numbers_like(tracks, table["label"], first_free).astype(np.int64)
        inside, start = table["inside"], 0
        for frame in frames.values():
            rows = slice(start, start := start + len(frame["label"]))
            own = np.append(np.intp(0), numbers[tracks[rows]])
            inside[rows] = own[np.searchsorted(np.append(np.intp(0), frame["label"]), inside[rows])]
        mothers = np.array([parents.get(one, 0) for one in tracks.tolist()], np.intp)
        return table | {"track": numbers[tracks], "parent": numbers[mothers]}

    def _note(self, time: Time, change: Change) -> None:
        self._changes.append((time, change))
        self._write(time, change.box)

    def _write(self, time: Time, box: Window) -> None:
        self.shown[time][box] = self.lookup(time).take(self.editors[time].labels[box])
        self.written.append((*(slice(at, at + 1) for at in time), *box))
