"""What the tables say of one time point: each class's figures, and a row for each object."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from threading import Event

import numpy as np

from ..arrays import Array
from ..evidence.colours import has_value
from ..objects.measuring import Table, grid_to_world, measure
from ..objects.numbering import best_of_each, overlaps
from ..objects.runs import Runs
from ..objects.splitter import Separation
from ..objects.tables import tabulate
from ..segmentation.axes import MICROMETERS, SECONDS
from ..segmentation.stack import Stack, load, tiles

FIGURES = ("count", "size", "fraction")

_TILE = {2: 4096, 3: 256}

# Those of `FIGURES` that are known. For each class: its value, then its lowest and highest over
# the candidates, if there are any.
Figures = dict[str, list[list[float]]]


@dataclass(frozen=True)
class ImageLabels:
    """Each pixel's class, and its object if those were told apart. 0 is none.

    Labels that were made to fit a person's strokes, but never shown to them, are not `seen`.
    """

    labels: Array
    objects: Array | None = None
    seen: bool = field(default=True, kw_only=True)

    @classmethod
    def of_separation(cls, found: Separation, background: int) -> list["ImageLabels"]:
        """Each candidate's."""
        return [
            cls(np.insert(classes[1:], 0, background).take(objects), objects)
            for objects, classes in zip(found.labels, found.classes, strict=True)
        ]

    def at(self, image: Stack, time: int) -> "ImageLabels":
        """One time point of a labeling of `image`."""
        parts = (part for part in (self.labels, self.objects) if part is not None)
        return ImageLabels(*(image.labelled(part).take("T", time).pixels for part in parts))

    def without(self, gaps: Array | None) -> "ImageLabels":
        """With no class and no object on these pixels."""
        if gaps is None:
            return self
        parts = (part for part in (self.labels, self.objects) if part is not None)
        return ImageLabels(*(np.where(gaps, 0, part) for part in parts))

    def pixels_of(self, classes: Array) -> Array:
        return np.array([self._runs.lengths[self._runs.values == one].sum() for one in classes])

    def numbered(self, background: int | None) -> tuple[Array, Array]:
        """The objects, and `classes_of_objects`. Unless told apart, they are connected parts."""
        if self.objects is not None:
            return self.objects, self.classes_of_objects
        kept = np.flatnonzero(self.classes_of_objects * (self.classes_of_objects != background))
        numbers = np.zeros(len(self.classes_of_objects), np.int32)
        numbers[kept] = 1 + np.arange(len(kept))
        return self._runs.painted(numbers[self._parts]), self.classes_of_objects[[0, *kept]]

    @cached_property
    def classes_of_objects(self) -> Array:
        """The class of each number: 0 for those that are not in use."""
        if self.objects is None:
            numbers, values = self._parts, self._runs.values
        else:  # An object that was drawn by hand may span classes.
            numbers, values, shared = overlaps(self.objects, self.labels)
            numbers, values = (one[best_of_each(numbers, shared)] for one in (numbers, values))
        highest = numbers.max(initial=0) if self.objects is None else self.objects.max()
        classes = np.zeros(int(highest) + 1, self.labels.dtype)
        classes[numbers] = values
        return classes

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.labels)

    @cached_property
    def _parts(self) -> Array:
        return self._runs.parts()


def gaps_in(frame: Stack) -> Array | None:
    """The pixels that have a value in no channel, if there are any. They count in no figure."""
    if frame.pixels.dtype.kind != "f":
        return None
    gaps = np.asarray(~has_value(frame.read()).any(axis=-1))
    return gaps if gaps.any() else None


def unit_of(image: Stack) -> str:
    return "µm" if image.has_physical_size else "px"


def seconds_of(image: Stack, time: int) -> float | None:
    if "T" not in image.axes:
        return None
    axis = image.axes.index("T")
    factor = SECONDS.get(image.units[axis] or "")
    return factor and (image.translate[axis] + time * image.scale[axis]) * factor


def class_figures(
    frame: Stack, labelings: Sequence[ImageLabels], classes: Array, gaps: int, *, has_range: bool
) -> Figures:
    """The figures of the first labeling, with their range over all. `gaps` pixels do not count."""
    counts = np.array([_tally(one.classes_of_objects, classes) for one in labelings])
    pixels = np.array([one.pixels_of(classes) for one in labelings])
    figures = {"count": counts, **_shares(frame, pixels, gaps)}
    return {
        name: np.transpose([rows[0], rows.min(0), rows.max(0)] if has_range else rows).tolist()
        for name, rows in figures.items()
    }


def figures_in_blocks(
    frame: Stack, labels: Stack, classes: Array, background: int | None, are_objects: bool
) -> Figures:
    """Sizes and fractions of labels that do not fit in memory, and the count of objects.

    The `background` is stored as 0. Objects do not store their class, so several have no figures.
    """
    if are_objects and len(classes) != 2:
        return {}
    pixels, numbers = np.zeros((1, len(classes)), np.int64), set()
    missing = 0
    for window in tiles(labels.shape, [_TILE[len(labels.shape)]] * len(labels.shape)):
        part = load(labels.crop(window).pixels)
        if are_objects:
            numbers |= set(np.unique(part).tolist()) - {0}
            part = classes[1] * (part > 0)
        if (gaps := gaps_in(frame.crop(window))) is not None:
            part, missing = part[~gaps], missing + int(gaps.sum())
        pixels += _tally(part, classes * (classes != background))
    counts = {"count": np.array([[0, len(numbers)]])} if are_objects else {}
    figures = counts | _shares(frame, pixels, missing)
    return {name: rows.T.tolist() for name, rows in figures.items()}


def object_rows(
    frame: Stack,
    chosen: ImageLabels,
    others: Sequence[ImageLabels],
    background: int | None,
    cancel: Event | None,
) -> Table:
    """`others` are the other candidates."""
    objects, classes = chosen.numbered(background)
    read, to_world, names = frame.read().__getitem__, _to_world(frame), _channel_names(frame)
    if chosen.objects is None:
        table = measure(objects, to_world, read, names, cancel=cancel)
    else:
        rivals = [one.objects for one in others if one.objects is not None]
        table = tabulate(
            objects, to_world, read, names, classes=classes, others=rivals, cancel=cancel
        )
    return {"label": table["label"], "class": classes[table["label"]].astype(np.int64)} | table


def _channel_names(frame: Stack) -> Sequence[str]:
    count = frame.length("C")
    if len(frame.channel_names) == count:
        return frame.channel_names
    if frame.rgb and count == 3:
        return "red", "green", "blue"
    return [f"channel {number}" for number in range(1, count + 1)] if count > 1 else ["intensity"]


def _tally(values: Array, classes: Array) -> Array:
    return np.array([np.count_nonzero(values == value) for value in classes.tolist()])


def _shares(frame: Stack, pixels: Array, gaps: int) -> dict[str, Array]:
    size = abs(np.linalg.det(_to_world(frame)))
    return {"size": pixels * size, "fraction": pixels / max(prod(frame.space_shape) - gaps, 1)}


def _to_world(frame: Stack) -> Array:
    """In the unit of `unit_of`."""
    if not frame.has_physical_size:
        return grid_to_world([1.0] * len(frame.space_axes))
    matrix = frame.to_world()
    matrix[:-1] *= MICROMETERS.get(frame.units[frame.axes.index("X")] or "", 1)
    return matrix
