"""Predicting and measuring an image's time points, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from ..arrays import Array
from ..io.overlays import class_colours, thumbnail
from ..objects.measuring import Table, concatenate
from ..objects.tables import lineage
from ..segmentation.frames import Frame
from ..segmentation.model import Model
from ..segmentation.stack import Stack, load
from .choices import candidate_names
from .figures import Figures, ImageLabels, class_figures, gaps_in, object_rows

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
    frame: Frame,
    model: Model,
    candidate: int,
    spacing: Sequence[float],
    background: int | None,
    measure: bool,
    cancel: Event | None,
) -> tuple[ImageLabels, FrameMeasures]:
    """To measure, every candidate is solved, for the ranges."""
    image = frame.image.along(frame.image.space_axes + "C", [frame.image.read()])  # read once
    others = [n for n in range(len(candidate_names(model))) if measure and n != candidate]
    model = model.transferable()
    solved = replace(frame, image=image).solve(model, cancel, spacing, indices=[candidate, *others])
    if solved.separation:
        found = model.filter(solved.separation, np.moveaxis(image.pixels, -1, 0), spacing)
        candidates = ImageLabels.of_separation(found, model.classes[0])
    else:
        candidates = list(map(ImageLabels, solved.labels))
    if solved.doubt:
        return candidates[0], FrameMeasures(doubt=1, distrust=solved.doubt)
    if not measure:
        return candidates[0], FrameMeasures()
    classes = measured_classes(model)
    return candidates[0], _measured(
        image, candidates, classes, background, solved.strangeness, cancel
    )


def _measured(
    frame: Stack,
    candidates: Sequence[ImageLabels],
    classes: Array,
    background: int | None,
    strangeness: float | None,
    cancel: Event | None,
) -> FrameMeasures:
    """Of the first candidate. A person's labels have no `strangeness`, and no range or doubt."""
    gaps = gaps_in(frame)
    missing = 0 if gaps is None else int(np.count_nonzero(gaps))
    chosen, *others = (one.without(gaps) for one in candidates)
    has_range = strangeness is not None
    figures = class_figures(frame, [chosen, *others], classes, missing, has_range=has_range)
    rows = object_rows(frame, chosen, others, background, cancel)
    if strangeness is None:
        return FrameMeasures(figures, rows)
    agreement = _overlap(chosen, others, classes)
    if len(by_object := rows.get("agreement", ())):  # Classes agree however they are split.
        agreement = min(agreement, float(np.mean(by_object)))
    return FrameMeasures(figures, rows, 1 - agreement / (1 + _STRANGENESS_WEIGHT * strangeness))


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
        frames.append(_measured(frame, [labeling], classes, background, None, cancel))
    return frames


def tracked(
    objects: Stack, labels: Stack, frames: Sequence[FrameMeasures], cancel: Event | None
) -> list[FrameMeasures]:
    """Number the objects of a series by their tracks: in place, and in the returned rows."""
    from ..objects.tracking import track

    movie, kinds = (np.moveaxis(one.pixels, one.axes.index("T"), 0) for one in (objects, labels))
    classes = [ImageLabels(*pair).classes_of_objects for pair in zip(kinds, movie, strict=True)]
    tracks = track(movie, objects.spacing, classes=classes, cancel=cancel)
    movie[...] = tracks.labels
    renumbered = []
    for time, frame in enumerate(frames):
        now = tracks.table["time"] == time
        numbers, rows = np.zeros(len(classes[time]), np.int64), frame.rows
        numbers[tracks.table["label"][now]] = tracks.table["track"][now]
        if rows:
            rows = rows | {name: numbers[rows[name]] for name in ("label", "inside")}
            rows |= lineage(rows["label"], tracks.parents)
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


def _overlap(chosen: ImageLabels, others: Sequence[ImageLabels], classes: Array) -> float:
    """The mean IoU of each class with that in the other candidates.

    The lowest class is left out: as the ground, it would hide a dispute over a few small objects.
    """
    overlaps = []
    for value in classes[1:].tolist():
        inside = chosen.labels == value
        for other in (one.labels == value for one in others):
            if union := np.count_nonzero(inside | other):
                overlaps.append(np.count_nonzero(inside & other) / union)
    return float(np.mean(overlaps or 1))
