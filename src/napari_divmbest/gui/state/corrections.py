"""Mixes and edits, which lie on top of every candidate of an image."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, Window
from ...io.project.packed import Packed
from ...io.project.records import NO_MARKS, Covered, Work
from ...segmentation.marks import Marks


@dataclass(frozen=True)
class Version:
    """A candidate as it is shown: with the user's mixes, and then edits, on top."""

    labels: Packed
    box: Window
    mixes: Marks
    edits: Marks

    @classmethod
    def of(cls, work: Work, index: int) -> "Version":
        assert work.candidates is not None
        return cls(work.candidates.labels[index], work.region, work.mixes, work.edits)

    def write(self, out: Array) -> Array:
        """Fill `out`, which has the shape of the grid, and return it."""
        if self.labels.shape != out.shape:
            out[...] = 0
        out[self.box] = self.labels.array
        return self.edits.write(self.mixes.write(out))


def corrected_strokes(work: Work, background: int) -> Marks:
    """The strokes that count, with the corrections on top. An erased pixel is background."""
    strokes, corrections = work.strokes, work.mixes.updated(work.edits)
    inside = np.zeros(work.shape, bool)
    inside[work.region] = True if work.mask is None else work.mask.array
    values = np.where(corrections.values == 0, background, corrections.values)
    counted = strokes.only(strokes.indices[inside.flat[strokes.indices]])
    return _mended(work).updated(counted).updated(replace(corrections, values=values))


def corrected_answer(work: Work, labels: Array, background: int) -> Array:
    """Labels of the region under the corrections, so that as strokes those spread no further."""
    corrections = work.mixes.updated(work.edits)
    values = np.where(corrections.values == 0, background, corrections.values)
    whole = np.zeros(work.shape, np.result_type(labels, values))
    whole[work.region] = labels
    return replace(corrections, values=values).write(whole)[work.region]


def _mended(work: Work) -> Marks:
    """What corrective strokes made of the first candidate, which a model alone does not repeat."""
    result = work.candidates and work.candidates.result
    labels = np.zeros(work.shape, result.labels.dtype if result else np.uint8)
    if result and result.mended is not None and (work.current == 0 or result.objects is not None):
        labels[work.region] = result.labels[0] * result.mended
    return Marks.where(labels != 0, labels)


def uncorrected(work: Work) -> Work:
    return replace(
        work, mixes=NO_MARKS, edits=NO_MARKS, covered=(), object_edits=(), undone_edits=()
    )


def with_edits(work: Work, given: Version, painted: Array) -> Work:
    """Keep whatever the user changed in a candidate that was shown as `given`."""
    expected = np.empty(painted.shape, painted.dtype)
    if not (changes := Marks.where(painted != given.write(expected), painted)):
        return work
    unedited = replace(given, edits=NO_MARKS).write(expected)
    undone = changes.indices[unedited.take(changes.indices) == changes.values]
    return replace(work, edits=work.edits.updated(changes).without(undone))


def under_strokes(work: Work, strokes: Marks) -> Work:
    """A new stroke overrules the corrections under it, until it is undone or erased."""
    if not (work.mixes or work.edits or work.covered):
        return work
    mixes, edits, covered = work.mixes, work.edits, list[Covered]()
    drawn = strokes.indices[work.strokes.values_at(strokes.indices) != strokes.values]
    for one in reversed(work.covered):
        places = one.strokes.indices
        bare = places[strokes.values_at(places) == one.strokes.values]
        mixes, edits = one.mixes.only(bare).updated(mixes), one.edits.only(bare).updated(edits)
        drawn = np.setdiff1d(drawn, bare, assume_unique=True)
        if len(bare) < len(places):
            covered.insert(0, replace(one, strokes=one.strokes.without(bare)))
    if len(places := mixes.updated(edits).only(drawn).indices):
        before = Marks.listed(work.shape, places, work.strokes.values_at(places))
        covered.append(Covered(before, mixes.only(drawn), edits.only(drawn)))
    mixes, edits = mixes.without(drawn), edits.without(drawn)
    return replace(work, mixes=mixes, edits=edits, covered=tuple(covered))


def without_class(work: Work, value: int) -> Work:
    def rest(marks: Marks) -> Marks:
        return marks.without(marks.indices[marks.values == value])

    covered = tuple(Covered(one.strokes, rest(one.mixes), rest(one.edits)) for one in work.covered)
    return replace(work, mixes=rest(work.mixes), edits=rest(work.edits), covered=covered)


def mixed(work: Work, position: Array, reach: int, time_axes: int) -> tuple[Work, int | None]:
    """Take the next candidate's version of the disputed region at `position`.

    Also returns that candidate's index, or None if the candidates agree there.
    """
    from ...candidates.mixing import disputed_region, next_version

    corner = [side.start for side in work.region]
    inside = position - corner
    if (
        not work.candidates
        or not ((inside >= 0) & (inside < work.candidates.labels[0].shape)).all()
    ):
        return work, None
    time = tuple(inside[:time_axes].tolist())
    frames = np.stack([labels.array[time] for labels in work.candidates.labels])
    region = disputed_region(frames, inside[time_axes:].tolist(), reach)
    if region is None:
        return work, None
    places = [at + start for at, start in zip((*time, *region.nonzero()), corner, strict=True)]
    indices = np.asarray(np.ravel_multi_index(places, work.shape))
    versions = frames[:, region].astype(np.int64)
    shown = Marks.listed(work.shape, indices, versions[work.current])
    chosen = next_version(versions, shown.updated(work.mixes.only(indices)).values)
    mixes = work.mixes.updated(replace(shown, values=versions[chosen]))
    return replace(work, mixes=mixes), chosen
