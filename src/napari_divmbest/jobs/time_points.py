"""Predicting and measuring an image's time points, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from ..arrays import Array
from ..io.overlays import class_colours, thumbnail
from ..objects.measuring import Table, concatenate
from ..segmentation.inputs import channels_first
from ..segmentation.model import Model
from ..segmentation.stack import Stack, load
from .figures import Figures, ImageLabels, class_figures, object_rows, objects_of
from .matching import candidate_names

# At full weight it drowns the candidates' disagreement, which says more of a result's accuracy.
_STRANGENESS_WEIGHT = 0.25


@dataclass(frozen=True)
class FrameMeasures:
    """What was measured on one time point. `rows` has one for each object.

    Nothing is measured if there is a reason to `distrust` its labels.
    """

    figures: Figures = field(default_factory=dict)
    rows: Table = field(default_factory=dict)
    doubt: float | None = None
    distrust: str | None = None


def predict(
    frame: Stack,
    is_alone: bool,
    model: Model,
    candidate: int,
    spacing: Sequence[float],
    background: int | None,
    measure: bool,
    cancel: Event | None,
) -> tuple[ImageLabels, FrameMeasures]:
    """To measure, every candidate is solved, for the ranges. Only a frame alone is refused."""
    pixels = frame.read()
    frame = frame.along(frame.space_axes + "C", [pixels])
    chosen = range(len(candidate_names(model))) if measure else [candidate]
    model, pixels = model.transferable(), np.moveaxis(pixels, -1, 0)
    levelled = model.level(channels_first(pixels, 0))
    if is_alone:
        levelled.require_trust()
    sources = model.sources(levelled, None, None, spacing, cancel)
    if model.splitter:
        found = model.filter(model.separate(sources, None, chosen), pixels, spacing)
        pairs = zip(found.labels, found.classes, strict=True)
        candidates = [ImageLabels.of_objects(*pair, model.classes[0]) for pair in pairs]
    else:
        candidates = list(map(ImageLabels, model.solve(sources, model.chosen(chosen, False))))
    labeling = candidates[chosen.index(candidate)]
    if levelled.doubt:
        return labeling, FrameMeasures(doubt=1, distrust=levelled.doubt)
    if not measure:
        return labeling, FrameMeasures()
    classes = measured_classes(model)
    figures = class_figures(frame, labeling, candidates, classes)
    rows = object_rows(frame, labeling, candidates, background, cancel)
    others = [one.labels for one in candidates if one is not labeling]
    doubt = _doubt(labeling.labels, others, classes, levelled.strangeness)
    return labeling, FrameMeasures(figures, rows, doubt)


def measured_classes(model: Model) -> Array:
    """All but the border between objects, which is shared out among them."""
    return np.asarray(model.classes[model.classes != (model.splitter and model.settings.border)])


def measure_reviewed(
    image: Stack,
    labels: Stack | None,
    objects: Stack | None,
    classes: Array,
    background: int | None,
    stored_as_0: int | None,
    cancel: Event | None,
) -> list[FrameMeasures]:
    """In stored labels, 0 is the class `stored_as_0`, or else the lowest class if they lack that.

    Objects need no labels if there is only one class for them.
    """
    frames = []
    for time in range(image.length("T")):
        frame = image.take("T", time)
        parts = load(objects.take("T", time).pixels) if objects else None
        if labels:
            stored = load(labels.take("T", time).pixels)
        elif len(classes) == 2:
            stored = classes[1] * (parts != 0)
        else:
            raise ValueError("Its objects are kept, but nothing says which class each is of.")
        present = np.unique(stored)
        if len(strange := np.setdiff1d(present, [0, *classes])) and parts is None:
            raise ValueError(f"Its labels are kept, but {strange[0]} is none of the classes.")
        zero = stored_as_0 or (0 if classes[0] in present else classes[0])
        labeling = ImageLabels(np.where(stored, stored, zero), parts)
        figures = class_figures(frame, labeling, (), classes)
        frames.append(FrameMeasures(figures, object_rows(frame, labeling, (), background, cancel)))
    return frames


def tracked(
    objects: Stack, labels: Stack, frames: Sequence[FrameMeasures], cancel: Event | None
) -> list[FrameMeasures]:
    """Number the objects of a series by their tracks: in place, and in the returned rows."""
    from ..objects.tracking import track

    movie, kinds = (np.moveaxis(one.pixels, one.axes.index("T"), 0) for one in (objects, labels))
    classes = [objects_of(ImageLabels(*pair), None)[1] for pair in zip(kinds, movie, strict=True)]
    tracks = track(movie, objects.spacing, classes=classes, cancel=cancel)
    movie[...] = tracks.labels
    renumbered = []
    for time, frame in enumerate(frames):
        now = {name: column[tracks.table["time"] == time] for name, column in tracks.table.items()}
        numbers = np.zeros(len(classes[time]), np.int64)
        numbers[now["label"]] = now["track"]
        rows = frame.rows and frame.rows | {
            "label": now["track"],
            "inside": numbers[frame.rows["inside"]],
            "track": now["track"],
            "parent": now["parent"],
        }
        renumbered.append(replace(frame, rows=rows))
    return renumbered


def rows_of(frames: Sequence[FrameMeasures]) -> Table:
    """The objects of all the time points."""
    if len(frames) == 1:
        return frames[0].rows
    tables = [
        {"time": np.full(len(frame.rows["label"]), time)} | frame.rows
        for time, frame in enumerate(frames)
        if frame.rows
    ]
    return concatenate(tables) if tables else {}


def picture_of(
    image: Stack,
    labels: Stack | None,
    objects: Stack | None,
    frames: Sequence[FrameMeasures],
    classes: Array,
    background: int | None,
) -> bytes:
    """The outlines on the most doubtful time point that was measured."""
    time = int(np.argmax([-1 if frame.distrust else frame.doubt or 0 for frame in frames]))
    colours = class_colours(classes.tolist())
    colours.pop(background or 0, None)
    labels, objects = (one and one.take("T", time) for one in (labels, objects))
    return thumbnail(image.take("T", time), labels, objects, colours)


def _doubt(chosen: Array, others: Sequence[Array], classes: Array, strangeness: float) -> float:
    """One less the mean IoU with the other candidates, and more for an image unlike the taught.

    The lowest class is left out: as the ground, it would hide a dispute over a few small objects.
    """
    overlaps = [
        np.count_nonzero(inside & (other == value)) / union
        for value in classes[1:]
        for inside in [chosen == value]
        for other in others
        if (union := np.count_nonzero(inside | (other == value)))
    ]
    return 1 - float(np.mean(overlaps or 1)) / (1 + _STRANGENESS_WEIGHT * strangeness)
