"""Predicting and measuring an image's time points, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from ..arrays import Array
from ..io.overlays import class_colours, thumbnail
from ..objects.measuring import Table, concatenate
from ..segmentation.model import Model
from ..segmentation.stack import Stack, load
from .figures import Figures, Labeling, class_figures, figures_in_blocks, object_rows


@dataclass(frozen=True)
class Measured:
    """What was measured on one time point. `rows` has one for each object."""

    figures: Figures = field(default_factory=dict)
    rows: Table = field(default_factory=dict)
    doubt: float | None = None


def predict(
    frame: Stack,
    model: Model,
    candidate: int,
    spacing: Sequence[float],
    background: int | None,
    measure: bool,
    cancel: Event | None,
) -> tuple[Labeling, Measured]:
    """To measure, every candidate is solved, for the ranges."""
    pixels = frame.read()
    frame = frame.along(frame.space_axes + "C", [pixels])
    chosen = range(len(model.names)) if measure else [candidate]
    labels = model.transferable().apply(
        pixels, channel_axis=-1, spacing=spacing, candidates=chosen, cancel=cancel
    )
    candidates = [Labeling(one) for one in labels]
    labeling = candidates[chosen.index(candidate)]
    if not measure:
        return labeling, Measured()
    figures = class_figures(frame, labeling, candidates, model.classes)
    rows = object_rows(frame, labeling, background, cancel)
    return labeling, Measured(figures, rows, _disagreement(labeling.labels, labels, model.classes))


def measure_reviewed(
    image: Stack,
    labels: Stack,
    objects: Stack | None,
    classes: Array,
    background: int | None,
    cancel: Event | None,
) -> list[Measured]:
    """In stored labels, 0 is the `background`, or else the lowest class if they lack that."""
    frames = []
    for time in range(image.length("T")):
        frame, stored = image.take("T", time), load(labels.take("T", time).pixels)
        present = np.unique(stored)
        if len(strange := np.setdiff1d(present, [0, *classes])):
            raise ValueError(f"Its labels are kept, but {strange[0]} is none of the classes.")
        zero = background or (0 if classes.min() in present else classes.min())
        parts = None if objects is None else load(objects.take("T", time).pixels)
        labeling = Labeling(np.where(stored, stored, zero), parts)
        figures = class_figures(frame, labeling, (), classes)
        frames.append(Measured(figures, object_rows(frame, labeling, background, cancel)))
    return frames


def measure_in_blocks(
    image: Stack, labels: Stack, classes: Array, background: int | None
) -> list[Measured]:
    return [
        Measured(figures_in_blocks(image, labels.take("T", time), classes, background))
        for time in range(image.length("T"))
    ]


def rows_of(frames: Sequence[Measured]) -> Table:
    """The objects of all the time points."""
    if len(frames) == 1 or not frames[0].rows:
        return frames[0].rows
    return concatenate(
        [
            {"time": np.full(len(frame.rows["label"]), time)} | frame.rows
            for time, frame in enumerate(frames)
        ]
    )


def picture_of(
    image: Stack,
    labels: Stack,
    objects: Stack | None,
    frames: Sequence[Measured],
    classes: Array,
    background: int | None,
) -> bytes:
    """The outlines on the most doubtful time point."""
    time = int(np.argmax([frame.doubt or 0 for frame in frames]))
    colours = class_colours(classes.tolist())
    colours.pop(background or 0, None)
    parts = objects and objects.take("T", time)
    return thumbnail(image.take("T", time), labels.take("T", time), parts, colours)


def _disagreement(chosen: Array, candidates: Array, classes: Array) -> float:
    """One less the mean IoU of the classes, between the chosen candidate and all of them."""
    overlaps = [
        np.count_nonzero((chosen == value) & (other == value)) / union
        for other in candidates
        for value in classes
        if (union := np.count_nonzero((chosen == value) | (other == value)))
    ]
    return 1 - float(np.mean(overlaps))
