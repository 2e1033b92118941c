"""The list of images with their work, and the classes and settings that they share."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

from ...arrays import Array, Window
from ...io.project.packed import Packed
from ...io.project.records import (
    CLASSES,
    KEPT,
    NO_MARKS,
    SCRIBBLES,
    Batch,
    Candidates,
    LabelGrid,
    Result,
    Saved,
    Work,
)
from ...objects.filters import Filter
from ...segmentation.marks import Marks
from ...settings import Settings, with_implied_method
from .accepting import Accept, with_result
from .classes import MOST_CLASSES, Classes
from .corrections import Version, uncorrected, under_strokes, without_class
from .objects import has_objects, object_candidates, write_edited

if TYPE_CHECKING:
    from ...segmentation import Segmentation

NO_IMAGE = Work("", id="")
_UNDO_STEPS = 20
_REMEMBERED_STROKES = 100  # as many as napari can undo


class Project:
    """`images` maps ids to works, in the list's order. Most methods act on `work`, the one on show.

    A `Work` never changes: `put` or `update` replaces it. `revision` counts the changes that
    the user would not want to lose.
    """

    changed = Signal()
    # The last moment at which what was painted on the layers belongs to `work`.
    leaving = Signal()

    def __init__(self) -> None:
        self.images: dict[str, Work] = {}
        self.shown: str | None = None
        self.classes, self.settings = Classes(), Settings()
        self.filters: tuple[Filter, ...] = ()
        self.batch = Batch()
        self.revision = self.saved_revision = 0
        self._accepts: dict[str, list[Accept]] = {}
        self._counted: tuple[Marks, dict[int, int]] = NO_MARKS, {}

    @property
    def work(self) -> Work:
        return self.images.get(self.shown or "", NO_IMAGE)

    @property
    def is_unsaved(self) -> bool:
        is_blank = all(work.is_blank for work in self.images.values())
        return self.revision != self.saved_revision and not (is_blank and not self.batch.model)

    def snapshot(self) -> Saved:
        images, known = tuple(self.images.values()), tuple(self.classes.known.values())
        shared = self.classes.background, self.settings, self.shown, self.filters, self.batch
        return Saved(images, known, *shared)

    def restore(self, saved: Saved | None, *, is_saved: bool = True) -> None:
        """Become another project, or an empty one."""
        self.leaving.emit()
        saved = saved or replace(Project().snapshot(), settings=self.settings)
        self.images, self._accepts = {work.id: work for work in saved.images}, {}
        self.shown = saved.shown if saved.shown in self.images else next(iter(self.images), None)
        self.classes = Classes({one.value: one for one in saved.classes}, saved.background)
        self.settings, self.filters, self.batch = saved.settings, saved.filters, saved.batch
        self.revision += 1
        self.saved_revision = self.revision if is_saved else -1
        self.changed.emit()

    def mark_saved(self, revision: int) -> None:
        self.saved_revision = revision
        self.changed.emit()

    def put(self, *works: Work, incidental: bool = False) -> None:
        """Add or replace images. An `incidental` change alone is no reason to offer recovery."""
        if new := {one.id: one for one in works if one.id and one is not self.images.get(one.id)}:
            self.images |= new
            self._announce(incidental=incidental)

    def update(self, *, incidental: bool = False, **changes: Any) -> None:
        self.put(replace(self.work, **changes), incidental=incidental)

    def change_batch(self, **changes: Any) -> None:
        if (batch := replace(self.batch, **changes)) != self.batch:
            self.batch = batch
            self._announce()

    def show(self, image: str | None) -> None:
        if image == self.shown:
            return
        self.leaving.emit()
        if (work := self.work).is_predicted and not work.is_touched:
            self.images[work.id] = unpredicted(work)
        elif work.candidates:  # a solve holds on to the whole image and its evidence
            self.images[work.id] = replace(work, candidates=replace(work.candidates, result=None))
        self.shown = image
        self._announce(incidental=True)

    def remove(self, image: str) -> None:
        """Drop an image with all its work."""
        if image == self.shown:
            self.show(next((other for other in reversed(self.images) if other != image), None))
        self._accepts.pop(image, None)
        self._announce(incidental=self.images.pop(image).is_blank)

    def set_classes(self, classes: Classes) -> None:
        self._check_background(classes)
        if classes != self.classes:
            self.classes = classes
            self._announce()

    def _check_background(self, classes: Classes) -> None:
        """Accepted classes hold the background as 0, so another would change what they say."""
        for work in self.images.values() if classes.background != self.classes.background else ():
            if any(one.kind == CLASSES and not one.is_undone for one in work.results):
                raise ValueError(
                    f'Classes were accepted on "{work.name}" with the present background, so it '
                    "must stay. Undo that accept, or delete and discard its layer."
                )

    def add_class(self) -> int:
        value = self.classes.free_value()
        self.set_classes(self.classes.including([value]))
        return value

    def remove_class(self, value: int) -> None:
        """Its strokes and corrections on the image on show go with it."""
        self._check_background(classes := self.classes.without(value))
        for other in self.images.values():
            if other.id != self.shown and _uses_class(other, value):
                raise ValueError(f'That class is also used on "{other.name}", so it must stay.')
        self.clear_strokes(value)
        self.put(without_class(self.work, value))
        self.set_classes(classes)
        if value == self.settings.border:
            self.change_settings(border=0)

    def object_class(self, wanted: int | None = None) -> int:
        """The class for an object that the user adds: `wanted`, if that holds objects."""
        others = self.classes.background, self.settings.border
        values = [value for value in self.classes.known if value not in others]
        return wanted if wanted in values else [*values, *self.classes.known][0]

    def set_filter(self, new: Filter) -> None:
        """It replaces any other on its column. One without limits only removes that."""
        others = tuple(one for one in self.filters if one.column != new.column)
        filters = others + (new,) * ((new.low, new.high) != (None, None))
        if set(filters) != set(self.filters):
            self.filters = filters
            self._announce()

    def change_settings(self, **changes: Any) -> None:
        """A measure or a clique size brings along the method that it needs."""
        needs: dict[str, Any] = {}
        changes = with_implied_method(changes)
        method = changes.get("method", self.settings.method)
        if method != "greedy":
            needs["measure"] = "hamming"
        if method != "clique":
            needs["k"] = 0
        if (settings := replace(self.settings, **needs | changes)) != self.settings:
            self.settings = settings
            keeps = changes.keys() <= {"m", "diversity", "objects", "border", "absolute"}
            change = outdated if keeps else afresh
            self.images = {image: change(work) for image, work in self.images.items()}
            self._announce()

    @property
    def stroke_counts(self) -> dict[int, int]:
        return self._count(self.work.strokes)

    @property
    def label_dtype(self) -> np.dtype:
        """The smallest type that holds every class, stroke and edit."""
        edits = self.work.edits.values
        values = [*self.classes.known, *self.stroke_counts]
        values += [int(edits.min(initial=0)), int(edits.max(initial=0))]
        low, high = min(values), max(values)
        return np.min_scalar_type(high if low >= 0 else -max(-low, high + 1))

    @property
    def previous(self) -> Packed | None:
        """The labels that were on show when the present strokes were first painted."""
        return previous_of(self.work)

    def set_strokes(self, strokes: Marks) -> None:
        """Take the scribbles as they now are. Bringing back what an accept cleared undoes it."""
        work = self.work
        if strokes == work.strokes:
            return
        if (
            self.accepts
            and strokes
            and (old := self.accepts[-1].cleared)
            and old.strokes == strokes
        ):
            self.undo_accept()
            return
        values = self._count(strokes).keys()
        if len(values) <= MOST_CLASSES and values - self.classes.known.keys():
            is_new = self.classes == Classes() and all(w.is_blank for w in self.images.values())
            ready_made = is_new and len(values) >= 2
            self.classes = (Classes.named_after if ready_made else self.classes.including)(values)
        history, key = dict(work.history), _checksum(strokes)
        history[key] = history.pop(key, self._to_correct(strokes))
        history = dict(list(history.items())[-_REMEMBERED_STROKES:])
        self.put(replace(outdated(under_strokes(work, strokes)), strokes=strokes, history=history))

    def _to_correct(self, strokes: Marks) -> Packed | None:
        """The answer on show. An erased stroke must leave no trace, so then there is none."""
        work, candidates = self.work, self.work.candidates
        if candidates is None or work.strokes.without(strokes.indices):
            return None
        if candidates.is_stale:  # a preview, whose rough outline must not stay
            return self.previous
        return candidates.labels[work.current]

    def clear_strokes(self, value: int | None = None) -> None:
        strokes = self.work.strokes
        gone = strokes.indices if value is None else strokes.indices[strokes.values == value]
        self.set_strokes(strokes.without(gone))

    def start_over(self, grid: LabelGrid | None, strokes: Marks = NO_MARKS) -> None:
        """Go on with other strokes, perhaps on another grid. The old ones are kept as a layer."""
        work, dtype = self.work, self.label_dtype
        if (work.grid, work.strokes) == (grid, strokes):
            return
        if (old := work.grid) and work.strokes:
            labels = Packed(old.layer_data(work.strokes, dtype))
            work = with_result(work, Result(KEPT, f"earlier {work.strokes_name}", old, labels))
        if old and (corrections := work.mixes.updated(work.edits)):
            data = old.layer_data(corrections, dtype)
            if work.candidates:
                Version.of(work, work.current).write(old.view(data))
            work = with_result(work, Result(KEPT, "earlier corrections", old, Packed(data)))
        if old and work.object_edits:
            write_edited(work, old.view(data := np.zeros(old.layer_shape, np.int32)))
            work = with_result(work, Result(KEPT, "earlier objects", old, Packed(data)))
        fresh: dict[str, Any] = {"strokes": NO_MARKS, "strokes_name": SCRIBBLES}
        fresh |= {"history": {}, "picks": {}}
        fresh |= {} if old == grid else {"grid": grid, "box": None, "mask": None}
        self._accepts.pop(work.id, None)
        with self.changed.blocked():
            self.put(replace(uncorrected(work), candidates=None, current=0, **fresh))
            self.set_strokes(strokes)
        self.changed.emit()

    def set_region(self, box: Window | None, mask: Array | None = None) -> None:
        self.update(
            box=box and tuple((side.start, side.stop) for side in box),
            mask=None if mask is None else Packed(mask),
            candidates=None,
            history={},
            picks={},
        )

    def set_result(self, result: "Segmentation", objects: Candidates | None = None) -> None:
        """`objects` are its `object_candidates`, if those have been made already."""
        if result.separation:
            self.set_candidates(objects or object_candidates(result, self.work))
            return
        picked = self.work.picks.get(_checksum(self.work.strokes))
        if picked or result.mended is not None:  # The first is what was picked before, corrected.
            self.images[self.work.id] = replace(self.work, preferred=picked)
        labels = tuple(map(Packed, result.labels))
        energies = tuple(float(one) if np.isfinite(one) else None for one in result.energies)
        placed = tuple(k for k, transfers in enumerate(result.model.transfers) if not transfers)
        names = tuple(result.names)
        self.set_candidates(Candidates(labels, names, energies, placed=placed, result=result))

    def set_candidates(self, candidates: Candidates) -> None:
        """Show a finished solve, staying with the kind of candidate that the user last picked."""
        names, preferred, usual = candidates.names, self.work.preferred, 0
        if self.work.listing and candidates.placed and candidates.result.mended is None:
            # In a folder, a stroke stands for all that looks like it.
            usual = next((k for k in range(len(names)) if k not in candidates.placed), 0)
        self.classes = self.classes.including([int(value) for value in candidates.result.classes])
        self.update(
            candidates=candidates,
            current=names.index(preferred) if preferred in names else usual,
            incidental=True,
        )

    def set_preview(self, labels: Array) -> None:
        """Put a quick answer in the place of the candidate on show."""
        old, quick = None if has_objects(self.work) else self.work.candidates, Packed(labels)
        index = self.work.current if old else 0
        old = old or Candidates((quick,), ("preview",), (None,))
        every = (*old.labels[:index], quick, *old.labels[index + 1 :])
        candidates = replace(old, labels=every, rough=index, is_stale=True)
        self.update(candidates=candidates, current=index, incidental=True)

    def pick(self, index: int) -> None:
        work, key = self.work, _checksum(self.work.strokes)
        if (candidates := work.candidates) is None:
            return
        index %= len(candidates.labels)
        usual = self.batch.candidate if work.is_predicted and not work.strokes else 0
        is_usual = index == usual and not (work.listing and index in candidates.placed)
        name = None if is_usual else candidates.names[index]
        picks = {old: one for old, one in work.picks.items() if old != key and old in work.history}
        self.update(current=index, preferred=name, picks=picks | ({key: name} if name else {}))

    @property
    def accepts(self) -> list[Accept]:
        """Those of the image on show that can be undone."""
        return self._accepts.setdefault(self.work.id, [])

    def accept(self, accept: Accept, image: str | None = None) -> None:
        work = self.images[image] if image else self.work
        before = accept.before
        if before.is_undone or not np.array_equal(before.labels.array, accept.after.labels.array):
            self._accepts[work.id] = [*self._accepts.get(work.id, [])[1 - _UNDO_STEPS :], accept]
        self.put(accept.done(work))

    def undo_accept(self) -> None:
        self.put(self.accepts.pop().undone(self.work))

    def paint_result(self, result: Result, labels: Array) -> None:
        """Take a result as the user has painted it. Restoring what an accept changed undoes it."""
        before = self.accepts[-1].before if self.accepts else None
        painted = replace(result, labels=Packed(labels), is_undone=False)
        if before and before.id == result.id and np.array_equal(before.labels.array, labels):
            self.undo_accept()
            self.put(with_result(self.work, replace(painted, is_undone=before.is_undone)))
        elif result.is_undone:  # napari's redo
            self.accept(Accept(result, painted))
        else:
            self.put(with_result(self.work, painted))

    def discard_result(self, result: Result) -> None:
        self.accepts[:] = [one for one in self.accepts if one.after.id != result.id]
        self.update(results=tuple(one for one in self.work.results if one.id != result.id))

    def _count(self, strokes: Marks) -> dict[int, int]:
        if self._counted[0] is not strokes:
            self._counted = strokes, strokes.count_strokes()
        return self._counted[1]

    def _announce(self, *, incidental: bool = False) -> None:
        self.revision += not incidental
        self.changed.emit()


def outdated(work: Work) -> Work:
    """The work once its candidates no longer answer its question. They stay on show."""
    if work.candidates is None or work.candidates.is_stale:
        return work
    return replace(work, candidates=replace(work.candidates, is_stale=True))


def afresh(work: Work) -> Work:
    """Outdated by a change that is meant to move outlines, which a correction would keep."""
    return outdated(replace(work, history={}, picks={}))


def previous_of(work: Work) -> Packed | None:
    return work.history.get(_checksum(work.strokes))


def unpredicted(work: Work) -> Work:
    """Without candidates that the model can give again."""
    return replace(work, candidates=None, current=0, history={}, picks={}, is_predicted=False)


def _uses_class(work: Work, value: int) -> bool:
    return (
        any(value in marks.values for marks in (work.strokes, work.mixes, work.edits))
        or any(known == value for edit in work.object_edits for _, known in edit["classes"])
        or any(known.value == value for one in work.results for known in one.objects.values())
        or any(one.kind == CLASSES and value in one.labels.array for one in work.results)
    )


def _checksum(strokes: Marks) -> str:
    listed = np.concatenate([strokes.indices, strokes.values.astype(np.int64)]).astype("<i8")
    return hashlib.sha256(listed.data).hexdigest()[:32]
