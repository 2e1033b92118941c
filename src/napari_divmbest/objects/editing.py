"""Correcting objects with lines and clicks. An edit costs what its own box does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..arrays import Array, Window, placed_in, relative_to
from . import boundaries
from .edits import UNTOUCHED, Edit
from .numbering import numbers_like

_CLIPPED = 0.15  # A line that cuts less than this off a further object only grazed it.
_RIVALS = 1 / 3  # Objects of two candidates go together if they share this much of the smaller.
_DEFAULT_RADIUS = 8


@dataclass(frozen=True, eq=False)
class Change:
    """The labels changed only in `box`, which holds the whole of each object that changed."""

    box: Window
    numbers: tuple[int, ...]  # of the objects that came, went or changed


@dataclass(frozen=True, eq=False)
class _Step:
    edit: Edit
    change: Change
    labels: Array  # in the change's box, before it
    classes: dict[int, int]  # likewise


class ObjectEditor:
    """Corrects the objects of one 2D or 3D image. Objects that an edit leaves keep their numbers.

    Points are (n, ndim), in pixel indices; a line is its vertices. Each edit returns its `Change`,
    or None if there was nothing to do. New objects get numbers above `last`.

    Parameters
    ----------
    labels
        They are copied. `self.labels` is then changed in place.
    read
        `read(box)` gives the image there, with channels last. Without it, edits go by shape.
    classes
        The class of each number, as an array or a mapping; by default 0.
    edits
        Earlier `edits`, to make again.
    """

    def __init__(
        self,
        labels: Array,
        spacing: Sequence[float] | None = None,
        read: Callable[[Window], Array] | None = None,
        classes: Array | Mapping[int, int] | None = None,
        edits: Iterable[Edit] = (),
    ) -> None:
        self.labels = labels.astype(np.int32)
        steps = np.array(spacing or [1] * labels.ndim, float)
        self._spacing, self._read = (steps / steps.min()).tolist(), read
        boxes = enumerate(ndimage.find_objects(self.labels), 1)
        self.boxes: dict[int, Window] = {number: box for number, box in boxes if box}
        self.classes = {n: 0 if classes is None else int(classes[n]) for n in self.boxes}
        self._steps: list[_Step] = []
        self._undone: list[Edit] = []
        edits = list(edits)
        self.last = max([0, *self.boxes, *(n for edit in edits for n in edit.classes)])
        for edit in edits:
            self.make(edit)

    @property
    def edits(self) -> list[Edit]:
        """Those in force, oldest first."""
        return [step.edit for step in self._steps]

    def on(self, labels: Array, classes: Array | None = None) -> "ObjectEditor":
        """The same edits on another solve or candidate, whose objects take the numbers of these."""
        unedited = self.labels.copy()
        for step in reversed(self._steps):
            unedited[step.change.box] = step.labels
        numbers = numbers_like(labels, unedited, self.last + 1)
        known = None if classes is None else dict(zip(numbers.tolist(), classes, strict=False))
        return ObjectEditor(numbers[labels], self._spacing, self._read, known, self.edits)

    def split(self, line: ArrayLike) -> Change | None:
        """Cut each object that the line crosses, along the best boundary near it."""
        points = boundaries.along(self._points(line))
        met = self._under(points)
        if len(points) < 3 or not met:
            return None
        ends = self._under(points[[0, -1]])
        crossed = sorted([n for n in met if n not in ends] or [max(met, key=met.__getitem__)])
        box = self._around([self.boxes[number] for number in crossed], 1)
        patch = np.full(self.labels[box].shape, UNTOUCHED, np.int32)
        classes: dict[int, int] = {}
        for number in crossed:
            own = self._around([self.boxes[number]], 1)
            local = points - [side.start for side in own]
            mask = self.labels[own] == number
            sides = boundaries.cut(mask, local, self._image(own), self._spacing)
            sizes = np.bincount(sides[mask], minlength=3)[1:]
            is_main = met[number] == max(met[other] for other in crossed)
            if sizes.min() > (0 if is_main else _CLIPPED * sizes.sum()):
                new = self._unused()
                parts = np.where(sides == sizes.argmin() + 1, new, number)
                patch[relative_to(own, box)][mask] = parts[mask]
                classes |= dict.fromkeys([number, new], self.classes[number])
        return self._do("split", box, patch, classes) if classes else None

    def join(self, line: ArrayLike) -> Change | None:
        """Make one object of those that the line runs through, with the largest one's number."""
        met = list(self._under(boundaries.along(self._points(line))))
        if len(met) < 2:
            return None
        box = self._around([self.boxes[number] for number in met], 2)
        labels = self.labels[box]
        kept = max(met, key=lambda number: np.count_nonzero(labels == number))
        cube = np.ones([3] * labels.ndim, bool)
        beside = np.sum([ndimage.binary_dilation(labels == number, cube) for number in met], axis=0)
        joined = np.isin(labels, met) | (beside > 1) & (labels == 0)  # and the seam between them
        return self._do("join", box, np.where(joined, kept, UNTOUCHED), {kept: self.classes[kept]})

    def delete(self, line: ArrayLike) -> Change | None:
        """Remove the objects under a click or a line."""
        met = list(self._under(boundaries.along(self._points(line))))
        if not met:
            return None
        box = self._around([self.boxes[number] for number in met])
        return self._do("delete", box, np.where(np.isin(self.labels[box], met), 0, UNTOUCHED), {})

    def add(
        self, line: ArrayLike, value: int | None = None, others: Iterable[Array] = ()
    ) -> Change | None:
        """Add the object under a click or a line, of class `value`: by default, the first object's.

        If one of the `others` candidates has an object there that mostly fits, its outline is used.
        """
        pixels = self._pixels(boundaries.along(self._points(line)))
        pixels = pixels[:, self.labels[*pixels] == 0]
        if not pixels.size:
            return None
        reach = boundaries.reach(self._radius, self._spacing)
        box = self._around([tuple(map(slice, pixels.min(axis=1), pixels.max(axis=1) + 1))], reach)
        for other in others:
            if (found := self._object_of(other, pixels[:, pixels.shape[1] // 2])) is not None:
                free = found[1] & (self.labels[found[0]] == 0)
                if free.sum() > 0.6 * found[1].sum():
                    box, mask = found[0], free
                    break
        else:
            free = self.labels[box] == 0
            seeds = np.zeros_like(free)
            seeds[*(pixels - [[side.start] for side in box])] = True
            mask = boundaries.grow(seeds, free, self._radius, self._image(box), self._spacing)
        new, value = (
            self._unused(),
            next(iter(self.classes.values()), 0) if value is None else value,
        )
        return self._do("add", box, np.where(mask, new, UNTOUCHED), {new: int(value)})

    def take(self, point: ArrayLike, other: Array, classes: Array | None = None) -> Change | None:
        """Take another candidate's version of the object under a click, and of its rivals."""
        pixels = self._pixels(self._points(point)[:1])
        ours, theirs = self._rivals(other, pixels[:, 0]) if pixels.size else ({}, {})
        if not ours and not theirs:
            return None
        box = self._around([*ours.values(), *theirs.values()])
        old = np.where(np.isin(self.labels[box], list(ours)), self.labels[box], 0)
        new = np.where(np.isin(other[box], list(theirs)), other[box], 0)
        numbers = numbers_like(new, old, self.last + 1)
        if np.array_equal(numbers[new], old):
            return None
        usual = self.classes[min(ours)] if ours else next(iter(self.classes.values()), 0)
        kinds = {int(numbers[n]): usual if classes is None else int(classes[n]) for n in theirs}
        return self._do("take", box, np.where(new | old, numbers[new], UNTOUCHED), kinds)

    def paint(self, pixels: tuple[Array, ...], numbers: Array, value: int) -> Change:
        """Give some pixels these numbers, as a brush does. A new object has class `value`."""
        met = [n for n in np.union1d(self.labels[pixels], numbers).tolist() if n in self.boxes]
        stroke = tuple(slice(along.min(), along.max() + 1) for along in pixels)
        box = self._around([stroke, *(self.boxes[number] for number in met)])
        patch = np.where(np.isin(self.labels[box], met), self.labels[box], UNTOUCHED)
        patch[*(along - side.start for along, side in zip(pixels, box, strict=True))] = numbers
        classes = {n: self.classes.get(n, value) for n in np.unique(patch).tolist() if n > 0}
        return self._do("paint", box, patch, classes)

    def undo(self) -> Change | None:
        if not self._steps:
            return None
        step = self._steps.pop()
        self._undone.append(step.edit)
        self.labels[step.change.box] = step.labels
        self._note(step.change, step.classes)
        return step.change

    def redo(self) -> Change | None:
        return self.make(self._undone.pop()) if self._undone else None

    def _do(self, kind: str, box: Window, patch: Array, classes: dict[int, int]) -> Change:
        self._undone.clear()
        corner = tuple(int(side.start) for side in box)
        return self.make(Edit(kind, corner, patch.astype(np.int32), classes))

    def make(self, edit: Edit) -> Change:
        """Write the patch. Objects that lie mostly under it go, and others lose what it covers."""
        touched, self.last = edit.patch != UNTOUCHED, max([self.last, *edit.classes])
        met, covered = np.unique(self.labels[edit.box][touched], return_counts=True)
        under = {n: size for n, size in zip(met.tolist(), covered.tolist(), strict=True) if n}
        gone = [n for n in under if 2 * under[n] > (self.labels[self.boxes[n]] == n).sum()]
        # After another solve, a number that the edit wrote may belong to an object that stays.
        for number in [n for n in edit.classes if n in self.boxes and n not in gone]:
            new = self._unused()
            classes = {new if n == number else n: value for n, value in edit.classes.items()}
            edit = replace(
                edit, patch=np.where(edit.patch == number, new, edit.patch), classes=classes
            )
        box = self._around([edit.box, *(self.boxes[number] for number in under)])
        change, labels = Change(box, tuple({*under, *edit.classes})), self.labels[box]
        self._steps.append(_Step(edit, change, labels.copy(), {n: self.classes[n] for n in under}))
        labels[np.isin(labels, gone)] = 0
        self.labels[edit.box][touched] = edit.patch[touched]
        self._note(change, self._steps[-1].classes | edit.classes)
        return change

    def _note(self, change: Change, classes: dict[int, int]) -> None:
        for number in change.numbers:
            found = ndimage.find_objects((self.labels[change.box] == number).view(np.uint8))
            if found:
                self.boxes[number], self.classes[number] = (
                    placed_in(found[0], change.box),
                    classes[number],
                )
            elif self.boxes.pop(number, None):
                del self.classes[number]

    def _rivals(self, other: Array, pixel: Array) -> list[dict[int, Window]]:
        """The boxes of our objects, and of `other`'s, that overlap their way to a pixel."""
        images = self.labels, other
        boxes: list[dict[int, Window]] = [{}, {}]
        waiting = [(side, pixel, np.inf, 0) for side in (0, 1)]
        while waiting:
            side, at, shared, size = waiting.pop()
            number = int(images[side][*at])
            found = None if number in boxes[side] else self._object_of(images[side], at)
            if found and shared > _RIVALS * min(size, found[1].sum()):
                box, mask = found
                boxes[side][number] = box
                _, first, counts = np.unique(images[1 - side][box][mask], True, return_counts=True)
                places = np.argwhere(mask)[first] + [edge.start for edge in box]
                waiting += [
                    (1 - side, *one, mask.sum()) for one in zip(places, counts, strict=True)
                ]
        return boxes

    def _object_of(self, labels: Array, pixel: Array) -> tuple[Window, Array] | None:
        """The box and mask of the object at a pixel, found without looking at the whole image."""
        number, reach = labels[*pixel], boundaries.reach(self._radius, self._spacing)
        while number:
            box = self._around([tuple(map(slice, pixel, pixel + 1))], reach)
            (found,) = ndimage.find_objects((labels[box] == number).view(np.uint8))
            found = placed_in(found, box)
            if self._around([self._around([found], 1), box]) == box:
                return found, labels[found] == number
            reach = 2 * reach
        return None

    @cached_property
    def _radius(self) -> float:
        """That of a usual object, from a sample."""
        sample = list(self.boxes.items())[:: 1 + len(self.boxes) // 20]
        sizes = [np.count_nonzero(self.labels[box] == number) for number, box in sample]
        if not sizes:
            return _DEFAULT_RADIUS
        ndim, size = self.labels.ndim, np.median(sizes) * np.prod(self._spacing)
        return float((2 * ndim * size / np.pi) ** (1 / ndim) / 2)

    def _unused(self) -> int:
        self.last += 1
        return self.last

    def _image(self, box: Window) -> Array | None:
        return self._read(box).reshape(*self.labels[box].shape, -1) if self._read else None

    def _points(self, points: ArrayLike) -> Array:
        given = np.atleast_2d(np.asarray(points, float))
        if given.shape[1:] != (self.labels.ndim,) or not given.size or not np.isfinite(given).all():
            raise ValueError(f"each point needs {self.labels.ndim} finite coordinates")
        return given

    def _pixels(self, points: Array) -> Array:
        """The indices (ndim, n) of those points that are in the image."""
        pixels = np.rint(points).astype(np.intp)
        inside: Array = pixels[((pixels >= 0) & (pixels < self.labels.shape)).all(axis=1)].T
        return inside

    def _under(self, points: Array) -> dict[int, int]:
        """How many of the points lie on each object."""
        numbers, counts = np.unique(self.labels[*self._pixels(points)], return_counts=True)
        return {n: count for n, count in zip(numbers.tolist(), counts.tolist(), strict=True) if n}

    def _around(self, boxes: Sequence[Window], margin: Array | int = 0) -> Window:
        starts = np.min([[side.start for side in box] for box in boxes], axis=0) - margin
        stops = np.max([[side.stop for side in box] for box in boxes], axis=0) + margin
        return tuple(map(slice, starts.clip(0).tolist(), stops.clip(0, self.labels.shape).tolist()))
