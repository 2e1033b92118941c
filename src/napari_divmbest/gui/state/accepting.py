"""Writing the candidate on show into an image's accepted labels, and taking that back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...io.project.packed import Packed
from ...io.project.records import (
    CLASSES,
    NO_MARKS,
    OBJECTS,
    AcceptedObject,
    Kind,
    Result,
    Work,
)
from .corrections import Version, uncorrected


@dataclass(frozen=True)
class Accept:
    """A result before and after. `cleared` is the work as it was, if its strokes were cleared."""

    before: Result
    after: Result
    cleared: Work | None = None

    def done(self, work: Work) -> Work:
        if self.cleared:
            work = replace(uncorrected(work), strokes=NO_MARKS, candidates=None, current=0)
        others = (one for one in work.results if one.id != self.after.id)
        return replace(work, results=(*others, self.after))

    def undone(self, work: Work) -> Work:
        """What the user has painted since stays."""
        now = next(one for one in work.results if one.id == self.after.id)
        before = self.before.labels.array
        labels = np.where(before != self.after.labels.array, before, now.labels.array)
        now = replace(now, labels=Packed(labels), objects=now.objects | self.before.objects)
        work = with_result(work, replace(now, is_undone=self.before.is_undone and not labels.any()))
        if (old := self.cleared) is None:
            return work
        strokes, is_same = old.strokes.updated(work.strokes), old.box == work.box
        if is_same and old.mask is work.mask and old.candidates and strokes == old.strokes:
            stale = replace(old.candidates, is_stale=True, result=None)
            work = replace(work, candidates=stale, current=old.current)
        elif work.candidates:
            work = replace(work, candidates=replace(work.candidates, is_stale=True))
        mixes, edits = old.mixes.updated(work.mixes), old.edits.updated(work.edits)
        covered = old.covered + work.covered
        work = replace(work, object_edits=old.object_edits + work.object_edits)
        return replace(work, strokes=strokes, mixes=mixes, edits=edits, covered=covered)


def with_result(work: Work, result: Result) -> Work:
    results = {one.id: one for one in (*work.results, result)}
    return replace(work, results=tuple(results.values()))


def classes_on_show(
    work: Work, background: int, dtype: np.dtype, of_objects: Array | None = None
) -> tuple[Array, Array]:
    """The corrected candidate with its background as 0, and the pixels that it speaks for.

    If the candidates are objects, give the classes `of_objects` on show, over the region.
    """
    if work.candidates is None:
        raise ValueError("There is nothing to accept yet. Paint strokes and press Segment.")
    if work.candidates.is_stale:
        raise ValueError("The candidates are not yet those of your latest strokes.")
    classes = np.zeros(work.shape, dtype)
    if of_objects is None:
        Version.of(work, work.current).write(classes)
    else:
        classes[work.region] = of_objects
    solved = np.zeros(work.shape, bool)
    solved[work.region] = True if work.mask is None else work.mask.array
    solved |= classes != 0
    classes[classes == background] = 0
    return classes, solved


def as_classes(work: Work, classes: Array, solved: Array) -> Accept:
    before, labels, view = _start(work, CLASSES, classes.dtype)
    view[solved] = classes[solved]
    return Accept(before, _filled(before, labels, {}))


def as_next_object(work: Work, classes: Array) -> Accept:
    before, labels, objects = _start(work, OBJECTS, np.dtype(np.int32))
    free = (classes != 0) & (objects == 0)
    if not free.any():
        raise ValueError("Earlier objects already cover all of this one.")
    objects[free] = number = int(objects.max()) + 1
    values, counts = np.unique(classes[free], return_counts=True)
    origins = before.objects | {number: AcceptedObject(int(values[counts.argmax()]), split=False)}
    cleared = replace(work, candidates=work.candidates and replace(work.candidates, result=None))
    return Accept(before, _filled(before, labels, origins), cleared)


def as_instances(
    work: Work,
    instances: Array,
    classes: Array,
    solved: Array,
    parents: Mapping[int, int] | None = None,
) -> tuple[Accept, int]:
    """These replace an earlier split of the same area, but not objects accepted one by one.

    They keep their numbers, unless an object that stays has one of them. In a series whose
    numbers are tracks, give their `parents`. Also returns how many there are.
    """
    before, labels, objects = _start(work, OBJECTS, np.dtype(np.int32))
    split = [number for number, known in before.objects.items() if known.split]
    objects[solved & np.isin(objects, split)] = 0
    inside = np.nonzero(instances)
    found, free = instances[inside], objects[inside] == 0
    is_new = np.bincount(found, free) > np.bincount(found) / 2
    numbers = np.arange(len(is_new)) * is_new
    if np.isin(objects[objects != 0], numbers).any():
        numbers = (np.cumsum(is_new) + objects.max()) * is_new
    objects[inside] = np.where(free, numbers[found], objects[inside])
    values = np.zeros(len(numbers), np.int64)
    values[found] = classes[inside]
    origins, renamed = dict(before.objects), dict(enumerate(numbers.tolist()))
    for old in np.flatnonzero(is_new).tolist():
        parent = None if parents is None else renamed.get(parents.get(old, 0), 0)
        origins[renamed[old]] = AcceptedObject(int(values[old]), split=True, parent=parent)
    return Accept(before, _filled(before, labels, origins)), int(is_new.sum())


def _filled(result: Result, labels: Array, objects: dict[int, AcceptedObject]) -> Result:
    return replace(result, labels=Packed(labels), objects=objects, is_undone=False)


def _start(work: Work, kind: Kind, dtype: np.dtype) -> tuple[Result, Array, Array]:
    """The result as it is, and a copy of its labels to change through a view."""
    assert work.grid is not None
    blank = Packed(np.zeros(work.grid.layer_shape, dtype))
    result = work.result(kind) or Result(kind, kind, work.grid, blank, is_undone=True)
    labels = result.labels.array.astype(np.result_type(result.labels.dtype, dtype))
    return result, labels, work.grid.view(labels)
