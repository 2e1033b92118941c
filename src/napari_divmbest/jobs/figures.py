"""What the tables say of one time point: each class's figures, and a row for each object."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np
from skimage.measure import label, regionprops

from ..arrays import Array
from ..objects.measuring import Table, grid_to_world, measure
from ..objects.tables import tabulate
from ..segmentation.axes import MICROMETERS, SECONDS
from ..segmentation.stack import Stack, load, tiles
from .matching import without_background

FIGURES = ("count", "size", "fraction")

_TILE = {2: 4096, 3: 256}

# Those of `FIGURES` that are known. For each class: its value, then its lowest and highest over
# the candidates, if there are any.
Figures = dict[str, list[list[float]]]


@dataclass(frozen=True)
class ImageLabels:
    """Each pixel's class, and its object if those were told apart. 0 is none."""

    labels: Array
    objects: Array | None = None

    @classmethod
    def of_objects(cls, objects: Array, classes: Array, background: int) -> "ImageLabels":
        """`classes` has the class of each number."""
        return cls(np.append(background, classes[1:]).astype(classes.dtype)[objects], objects)

    def at(self, image: Stack, time: int) -> "ImageLabels":
        """One time point of a labeling of `image`."""
        parts = (part for part in (self.labels, self.objects) if part is not None)
        return ImageLabels(*(image.labelled(part).take("T", time).pixels for part in parts))


def unit_of(image: Stack) -> str:
    return "µm" if image.has_physical_size else "px"


def seconds_of(image: Stack, time: int) -> float | None:
    if "T" not in image.axes:
        return None
    axis = image.axes.index("T")
    factor = SECONDS.get(image.units[axis] or "")
    return factor and (image.translate[axis] + time * image.scale[axis]) * factor


def class_figures(
    frame: Stack, chosen: ImageLabels, candidates: Sequence[ImageLabels], classes: Array
) -> Figures:
    """The figures of `chosen`, with their range over it and the `candidates`."""
    labelings = [chosen, *(one for one in candidates if one is not chosen)]
    counts = np.array([_tally(objects_of(one, None)[1], classes) for one in labelings])
    pixels = np.array([_tally(one.labels, classes) for one in labelings])
    figures = {"count": counts, **_shares(frame, pixels)}
    return {
        name: np.transpose([rows[0], rows.min(0), rows.max(0)] if candidates else rows).tolist()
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
    for window in tiles(labels.shape, [_TILE[len(labels.shape)]] * len(labels.shape)):
        part = load(labels.crop(window).pixels)
        if are_objects:
            numbers |= set(np.unique(part).tolist()) - {0}
            part = classes[1] * (part > 0)
        pixels += _tally(part, classes * (classes != background))
    counts = {"count": np.array([[0, len(numbers)]])} if are_objects else {}
    return {name: rows.T.tolist() for name, rows in (counts | _shares(frame, pixels)).items()}


def object_rows(
    frame: Stack,
    chosen: ImageLabels,
    candidates: Sequence[ImageLabels],
    background: int | None,
    cancel: Event | None,
) -> Table:
    """Unless they were told apart, objects are the connected parts of each class."""
    objects, classes = objects_of(chosen, background)
    read, to_world, names = frame.read().__getitem__, _to_world(frame), _channel_names(frame)
    if chosen.objects is None:
        table = measure(objects, to_world, read, names, cancel=cancel)
    else:
        others = [
            one.objects for one in candidates if one is not chosen and one.objects is not None
        ]
        table = tabulate(
            objects, to_world, read, names, classes=classes, others=others, cancel=cancel
        )
    return {"label": table["label"], "class": classes[table["label"]].astype(np.int64)} | table


def _channel_names(frame: Stack) -> Sequence[str]:
    count = frame.length("C")
    if len(names := list(frame.channel_names)) == count:
        return [
            name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names, 1)
        ]
    if frame.rgb and count == 3:
        return "red", "green", "blue"
    return [f"channel {number}" for number in range(1, count + 1)] if count > 1 else ["intensity"]


def objects_of(labeling: ImageLabels, background: int | None) -> tuple[Array, Array]:
    """Numbered objects, and the class of each number: 0 for those that are not in use."""
    labels, objects = labeling.labels, labeling.objects
    if objects is None:
        objects = label(without_background(labels, background))
    classes = np.zeros(int(objects.max()) + 1, labels.dtype)
    classes[objects] = labels
    classes[0] = 0
    if labeling.objects is not None and ((classes[objects] != labels) & (objects > 0)).any():
        for region in regionprops(objects):  # An object that was drawn by hand may span classes.
            values, counts = np.unique(labels[region.slice][region.image], return_counts=True)
            classes[region.label] = values[counts.argmax()]
    return objects, classes


def _tally(values: Array, classes: Array) -> Array:
    return np.array([np.count_nonzero(values == value) for value in classes.tolist()])


def _shares(frame: Stack, pixels: Array) -> dict[str, Array]:
    size = abs(np.linalg.det(_to_world(frame)))
    return {"size": pixels * size, "fraction": pixels / np.prod(frame.space_shape, dtype=float)}


def _to_world(frame: Stack) -> Array:
    """In the unit of `unit_of`."""
    if not frame.has_physical_size:
        return grid_to_world([1.0] * len(frame.space_axes))
    matrix = frame.to_world()
    matrix[:-1] *= MICROMETERS.get(frame.units[frame.axes.index("X")] or "", 1)
    return matrix
