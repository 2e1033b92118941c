"""The state of the work on one scribble layer. It knows neither Qt nor napari."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Window
from ..io.project import ScribbleClass
from ..segmentation.sparse import SparseLabels
from ..settings import Settings, with_implied_method

if TYPE_CHECKING:
    from ..segmentation import Segmentation

MOST_CLASSES = 64
_COLOURS = ("#3d8bfd", "#22e06b", "#ff9f1c", "#f050c8", "#f5e642", "#22d3ee", "#a78bfa", "#ef4444")
_FIRST_CLASSES = (
    ScribbleClass(1, "background", _COLOURS[0]),
    ScribbleClass(2, "object", _COLOURS[1]),
)


@dataclass(frozen=True)
class Candidates:
    """Label arrays that cover `box` of the scribbles, before any mixes and edits.

    `result` is the last finished solve. `rough` is the index of a candidate that has since
    been replaced by a preview.
    """

    labels: list[Array]
    box: Window
    result: "Segmentation | None" = None
    rough: int | None = None

    def name(self, index: int) -> str:
        return self.result.names[index] if self.result else "preview"

    def energy(self, index: int) -> float | None:
        return float(self.result.energies[index]) if self.result and index != self.rough else None


@dataclass(frozen=True, eq=False)
class Version:
    """A candidate as it is shown: with the user's mixes, and then edits, on top."""

    labels: Array
    box: Window
    choices: SparseLabels
    edits: SparseLabels

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Version)
            and self.labels is other.labels
            and (self.choices, self.edits) == (other.choices, other.edits)
        )

    def write(self, out: Array) -> Array:
        """Fill `out`, which has the shape of the scribbles, and return it."""
        if self.labels.shape != out.shape:
            out[...] = 0
        out[self.box] = self.labels
        return self.edits.write(self.choices.write(out))


@dataclass(frozen=True)
class Covered:
    """Corrections that a stroke overruled, and the `strokes` that their pixels had before it."""

    strokes: SparseLabels
    choices: SparseLabels
    edits: SparseLabels


@dataclass
class Session:
    """Classes, strokes, candidates and corrections, all on a grid of one `shape`."""

    settings: Settings = field(default_factory=Settings)
    shape: tuple[int, ...] = ()
    classes: dict[int, ScribbleClass] = field(
        default_factory=lambda: {first.value: first for first in _FIRST_CLASSES}
    )
    background: int = 1
    strokes: SparseLabels = field(default_factory=SparseLabels)
    stroke_counts: dict[int, int] = field(default_factory=dict)
    box: Window | None = None
    mask: Array | None = None
    candidates: Candidates | None = None
    current: int = 0
    preferred: str | None = None
    choices: SparseLabels = field(default_factory=SparseLabels)
    edits: SparseLabels = field(default_factory=SparseLabels)
    covered: tuple[Covered, ...] = field(default=(), compare=False)

    @property
    def region(self) -> Window:
        """The part of the grid that is solved. `mask`, if set, has this shape."""
        return self.box or tuple(slice(0, size) for size in self.shape)

    @property
    def result(self) -> "Segmentation | None":
        return self.candidates.result if self.candidates else None

    def change_settings(self, **changes: Any) -> None:
        """A measure or a clique size brings along the method that it needs."""
        needs: dict[str, Any] = {}
        changes = with_implied_method(changes)
        method = changes.get("method", self.settings.method)
        if method != "greedy":
            needs["measure"] = "hamming"
        if method != "clique":
            needs["k"] = 0
        self.settings = replace(self.settings, **needs | changes)

    def add_class(self, value: int | None = None) -> int:
        if value is None:
            value = next(free for free in count(1) if free not in self.classes)
        used = [known.colour for known in self.classes.values()]
        colour = min(_COLOURS[1:], key=used.count)
        self.classes[value] = ScribbleClass(value, f"class {value}", colour)
        self.classes = dict(sorted(self.classes.items()))
        return value

    def remove_class(self, value: int) -> None:
        del self.classes[value]

        def rest(marks: SparseLabels) -> SparseLabels:
            return marks.without(marks.indices[marks.values == value])

        self.choices, self.edits = rest(self.choices), rest(self.edits)
        self.covered = tuple(
            Covered(one.strokes, rest(one.choices), rest(one.edits)) for one in self.covered
        )
        if value == self.background:
            self.background = min(self.classes)

    def colours(self, *, background: bool) -> dict[int, str]:
        return {
            value: known.colour
            for value, known in self.classes.items()
            if background or value != self.background
        }

    def set_strokes(self, strokes: SparseLabels) -> None:
        """Take the scribbles as they now are."""
        if self.choices or self.edits or self.covered:
            self._cover_corrections(strokes)
        is_untouched = not self.stroke_counts and tuple(self.classes.values()) == _FIRST_CLASSES
        self.strokes, self.stroke_counts = strokes, strokes.count_strokes(self.shape)
        if is_untouched and self.stroke_counts.keys() - self.classes.keys():
            self._name_classes_after_strokes()
        if len(self.stroke_counts) <= MOST_CLASSES:
            for value in sorted(self.stroke_counts.keys() - self.classes.keys()):
                self.add_class(value)

    def _cover_corrections(self, strokes: SparseLabels) -> None:
        """A new stroke overrules the corrections under it, until it is undone or erased."""
        drawn, covered = strokes.changed_since(self.strokes), []
        for one in reversed(self.covered):
            places = one.strokes.indices
            bare = places[strokes.at(places).values == one.strokes.values]
            self.choices = one.choices.within(bare).updated(self.choices)
            self.edits = one.edits.within(bare).updated(self.edits)
            drawn = np.setdiff1d(drawn, bare, assume_unique=True)
            if len(bare) < len(places):
                covered.append(replace(one, strokes=one.strokes.without(bare)))
        covered.reverse()
        choices, edits = self.choices.within(drawn), self.edits.within(drawn)
        if choices or edits:
            covered.append(Covered(self.strokes.at(choices.updated(edits).indices), choices, edits))
            self.choices, self.edits = self.choices.without(drawn), self.edits.without(drawn)
        self.covered = tuple(covered)

    def drop_corrections(self) -> None:
        self.choices, self.edits, self.covered = SparseLabels(), SparseLabels(), ()

    def strokes_outside_region(self) -> bool:
        places = np.unravel_index(self.strokes.indices, self.shape)
        return any(
            ((along < side.start) | (along >= side.stop)).any()
            for along, side in zip(places, self.region, strict=True)
        )

    def _name_classes_after_strokes(self) -> None:
        """For scribbles that came ready-made: the lowest of their values is the background."""
        values = sorted(self.stroke_counts)
        if 2 <= len(values) <= MOST_CLASSES:
            self.background = values[0]
            named = _FIRST_CLASSES if len(values) == 2 else _FIRST_CLASSES[:1]
            self.classes = {
                value: replace(first, value=value)
                for value, first in zip(values, named, strict=False)
            }
            for value in values[len(named) :]:
                self.add_class(value)

    def set_result(self, result: "Segmentation") -> None:
        """Show a finished solve, staying with the kind of candidate that the user last picked."""
        self.candidates = Candidates(list(result.labels), self.region, result)
        for value in {int(value) for value in result.classes} - self.classes.keys():
            self.add_class(value)
        names = list(result.names)
        self.current = names.index(self.preferred) if self.preferred in names else 0

    def set_preview(self, labels: Array) -> None:
        """Put a quick answer in the place of the candidate on show."""
        if self.candidates is None:
            self.candidates, self.current = Candidates([labels], self.region, rough=0), 0
        else:
            replaced = list(self.candidates.labels)
            replaced[self.current] = labels
            self.candidates = replace(self.candidates, labels=replaced, rough=self.current)

    def pick(self, index: int) -> None:
        if self.candidates is not None:
            self.current = index % len(self.candidates.labels)
            self.preferred = self.candidates.name(self.current) if self.current else None

    def version(self, index: int) -> Version:
        assert self.candidates is not None
        return Version(self.candidates.labels[index], self.candidates.box, self.choices, self.edits)

    def record_edits(self, given: Version, painted: Array) -> bool:
        """Keep whatever the user changed in a candidate; say whether there was anything."""
        expected = replace(given, edits=SparseLabels()).write(
            np.zeros(painted.shape, painted.dtype)
        )
        changes = SparseLabels.of(painted, painted != given.edits.write(expected.copy()))
        if changes:
            undone = changes.indices[expected.flat[changes.indices] == changes.values]
            self.edits = self.edits.updated(changes).without(undone)
        return bool(changes)

    def mix(self, position: tuple[int, ...], reach: int, time_axes: int) -> int | None:
        """Show the next candidate's version of the disputed region at `position`.

        Returns that candidate's index, or None if the candidates agree there.
        """
        from ..objects.mixing import disputed_region, next_version

        if self.candidates is None:
            return None
        box = self.candidates.box
        if not all(side.start <= at < side.stop for at, side in zip(position, box, strict=True)):
            return None
        corner = [side.start for side in box]
        inside = np.subtract(position, corner).tolist()
        time = tuple(inside[:time_axes])
        frames = np.stack([labels[time] for labels in self.candidates.labels])
        region = disputed_region(frames, inside[time_axes:], reach)
        if region is None:
            return None
        places = [at + start for at, start in zip((*time, *region.nonzero()), corner, strict=True)]
        indices = np.asarray(np.ravel_multi_index(places, self.shape))
        versions = frames[:, region].astype(np.int64)
        shown = versions[self.current].copy()
        _, here, there = np.intersect1d(indices, self.choices.indices, True, return_indices=True)
        shown[here] = self.choices.values[there]
        chosen = next_version(versions, shown)
        self.choices = self.choices.updated(SparseLabels(indices, versions[chosen]))
        return chosen
