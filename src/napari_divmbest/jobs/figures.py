"""What the tables say of one time point: each class's figures, and a row for each object."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..arrays import Array
from ..objects.measuring import Table, grid_to_world, measure
from ..segmentation.axes import SECONDS
from ..segmentation.stack import Stack, load, tiles

FIGURES = ("count", "size", "fraction")

_TILE = {2: 4096, 3: 256}

# Those of `FIGURES` that are known. For each class: its value, then its lowest and highest over
# the candidates, if there are any.
Figures = dict[str, list[list[float]]]


@dataclass(frozen=True)
class Labeling:
    """Each pixel's class, and its object if those were told apart. 0 is none."""

    labels: Array
    objects: Array | None = None


def unit_of(image: Stack) -> str:
    return "µm" if image.has_physical_size else "px"


def seconds_of(image: Stack, time: int) -> float | None:
    if "T" not in image.axes:
        return None
    axis = image.axes.index("T")
    factor = SECONDS.get(image.units[axis] or "")
    return factor and (image.translate[axis] + time * image.scale[axis]) * factor


def class_figures(
    frame: Stack, chosen: Labeling, candidates: Sequence[Labeling], classes: Array
) -> Figures:
    """The figures of `chosen`, with their range over it and the `candidates`."""
    labelings = [chosen, *(one for one in candidates if one is not chosen)]
    counts = np.array([_tally(_objects_of(one, None)[1], classes) for one in labelings])
    pixels = np.array([_tally(one.labels, classes) for one in labelings])
    figures = {"count": counts, **_shares(frame, pixels)}
    return {
        name: np.transpose([rows[0], rows.min(0), rows.max(0)] if candidates else rows).tolist()
        for name, rows in figures.items()
    }


def figures_in_blocks(
    frame: Stack, labels: Stack, classes: Array, background: int | None
) -> Figures:
    """Sizes and fractions of labels that do not fit in memory, whose `background` is 0."""
    stored = classes * (classes != background)
    windows = tiles(labels.shape, [_TILE[len(labels.shape)]] * len(labels.shape))
    pixels = sum(_tally(load(labels.crop(window).pixels), stored) for window in windows)
    return {name: rows.T.tolist() for name, rows in _shares(frame, np.array([pixels])).items()}


def object_rows(
    frame: Stack, labeling: Labeling, background: int | None, cancel: Event | None
) -> Table:
    """Unless they were told apart, objects are the connected parts of each class."""
    objects, classes = _objects_of(labeling, background)
    count = frame.length("C")
    numbered = [f"channel {number}" for number in range(1, count + 1)]
    names = frame.channel_names if len(frame.channel_names) == count else numbered
    names = ["intensity"] if names == ["channel 1"] else names
    names = ("red", "green", "blue") if frame.rgb and count == 3 else names
    pixels = frame.read()
    table = measure(objects, _to_world(frame), pixels.__getitem__, names, cancel=cancel)
    return {"label": table["label"], "class": classes[table["label"]].astype(np.int64)} | table


def _objects_of(labeling: Labeling, background: int | None) -> tuple[Array, Array]:
    """Numbered objects, and the class of each number: 0 for those that are not in use."""
    from skimage.measure import label

    labels, objects = labeling.labels, labeling.objects
    if objects is None:
        objects = label(labels if background is None else labels * (labels != background))
        classes = np.zeros(int(objects.max()) + 1, labels.dtype)
        classes[objects] = labels
        classes[0] = 0
        return objects, classes
    inside = objects > 0
    values, members = np.unique(labels[inside], return_inverse=True)
    votes = np.zeros((int(objects.max()) + 1, len(values) + 1), np.int64)
    np.add.at(votes, (objects[inside], members + 1), 1)
    return objects, np.append(0, values)[votes.argmax(axis=1)]


def _tally(values: Array, classes: Array) -> Array:
    return np.array([np.count_nonzero(values == value) for value in classes.tolist()])


def _shares(frame: Stack, pixels: Array) -> dict[str, Array]:
    size = abs(np.prod(np.diag(_to_world(frame))))
    return {"size": pixels * size, "fraction": pixels / np.prod(frame.space_shape, dtype=float)}


def _to_world(frame: Stack) -> Array:
    """In the unit of `unit_of`."""
    if not frame.has_physical_size or frame.spacing is None:
        return grid_to_world([1.0] * len(frame.space_axes))
    axes = [frame.axes.index(role) for role in frame.space_axes]
    scale, translate = np.take(frame.scale, axes), np.take(frame.translate, axes)
    factors = np.divide(frame.spacing, abs(scale))
    return grid_to_world((scale * factors).tolist(), (translate * factors).tolist())
