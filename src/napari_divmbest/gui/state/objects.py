"""Candidates that are separate objects, and the edits that lie on top of all of them."""

from dataclasses import dataclass, replace
from itertools import count, islice
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array, placed_in
from ...io.project.packed import Packed
from ...io.project.records import Candidates, Work
from ...objects.edits import UNTOUCHED, Edit
from ...settings import Settings

if TYPE_CHECKING:
    from ...segmentation import Segmentation
    from .objects_census import Census
    from .objects_tally import Tally


@dataclass(frozen=True)
class ObjectVersion:
    """A candidate's objects as they are shown, after the first `written` changes."""

    census: "Census"
    index: int
    written: int

    @classmethod
    def of(cls, census: "Census", index: int) -> "ObjectVersion":
        return cls(census, index, len(census.tallies[index].written))

    @property
    def tally(self) -> "Tally":
        return self.census.tallies[self.index]

    def write(self, out: Array, held: object = None) -> None:
        """Fill `out`, which has the shape of the grid, and holds the version `held`."""
        tally = self.tally
        if isinstance(held, ObjectVersion) and held.tally is tally:
            for box in tally.written[held.written :]:
                out[placed_in(box, tally.region)] = tally.shown[box]
            return
        if out.shape != tally.shown.shape:
            out[...] = 0
        out[tally.region] = tally.shown

    def with_painting(self, work: Work, painted: Array, value: int) -> Work:
        """Keep whatever the user painted over it. A new object has class `value`."""
        is_current = self == ObjectVersion.of(self.census, self.index)
        for edit in self.census.painted(self.index, painted, value) if is_current else ():
            work = with_object_edit(work, edit)
        return work


def has_objects(work: Work) -> bool:
    return bool(work.candidates and work.candidates.objects)


def for_background(settings: Settings, painted: set[int], background: int) -> Settings:
    """A solve takes the lowest class for the background, or the border if there are only two."""
    if not settings.objects or background == min(painted, default=background):
        return settings
    if background not in painted:
        raise ValueError("To separate objects, paint a stroke on the background too.")
    if len(painted) > 2:
        raise ValueError(
            "To separate objects among three or more classes, the first must be the background."
        )
    return replace(settings, border=background)


def object_candidates(result: "Segmentation", work: Work) -> Candidates:
    """An object has one number in all of them, and keeps the one that it had on show."""
    found = result.separation
    assert found is not None
    first = found.names.index(work.preferred) if work.preferred in found.names else 0
    like, used = found.labels[first], {n for edit in edits_of(work) for n in edit.classes}
    if work.candidates and work.candidates.objects:
        like = work.candidates.objects[work.current].array
    objects, classes = {}, {}
    for index in dict.fromkeys([first, *range(len(found.names))]):
        numbers = _numbers(found.labels[index], like, used)
        used |= set(numbers.tolist())
        known = np.zeros(numbers.max() + 1, np.int64)
        known[numbers] = found.classes[index][: len(numbers)]
        objects[index] = numbers.astype(np.min_scalar_type(numbers.max()))[found.labels[index]]
        classes[index], like = known, objects[first]
    every = range(len(objects))
    return Candidates(
        labels=(Packed(result.labels[0]),) * len(objects),
        names=tuple(found.names),
        energies=(None,) * len(objects),
        objects=tuple(Packed(objects[index]) for index in every),
        object_classes=tuple(Packed(classes[index]) for index in every),
        result=result,
    )


def _numbers(labels: Array, like: Array, used: set[int]) -> Array:
    """New objects get the lowest free numbers, so that numbers stay near the count."""
    from ...objects.numbering import numbers_like

    numbers = numbers_like(labels, like)
    is_new = numbers > like.max()
    taken = used | set(numbers[~is_new].tolist())
    numbers[is_new] = list(islice((n for n in count(1) if n not in taken), int(is_new.sum())))
    return numbers


def are_those_of(result: "Segmentation", candidates: Candidates) -> bool:
    """Whether a solve gave these candidates, whatever numbers their objects have."""
    from ...objects.numbering import in_order

    stored = [one.array for one in candidates.objects or candidates.labels]
    if not candidates.objects or result.objects is None:
        return np.array_equal(result.labels, stored)
    return len(stored) == len(result.objects) and all(
        np.array_equal(in_order(one)[0], in_order(other)[0])
        for one, other in zip(stored, result.objects, strict=True)
    )


def edits_of(work: Work) -> list[Edit]:
    return [Edit.from_data(data, work.shape) for data in work.object_edits]


def with_object_edit(work: Work, edit: Edit) -> Work:
    return replace(work, object_edits=(*work.object_edits, edit.to_data()), undone_edits=())


def with_edit_undone(work: Work) -> Work:
    kept, last = work.object_edits[:-1], work.object_edits[-1:]
    return replace(work, object_edits=kept, undone_edits=work.undone_edits + last)


def with_edit_redone(work: Work) -> Work:
    kept, last = work.undone_edits[:-1], work.undone_edits[-1:]
    return replace(work, object_edits=work.object_edits + last, undone_edits=kept)


def write_edited(work: Work, out: Array) -> None:
    """Write what the edits left, over the candidate on show if there is one."""
    if work.candidates and work.candidates.objects:
        out[work.region] = work.candidates.objects[work.current].array
    for edit in edits_of(work):
        np.copyto(out[edit.box], edit.patch, where=edit.patch != UNTOUCHED)
