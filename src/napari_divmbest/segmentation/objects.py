"""What the objects need of a solve's evidence, and objects over the time points of a series."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from ..arrays import Array
from ..evidence.gathering import Evidence
from ..evidence.nats import STEPS_PER_NAT
from ..objects.classified import Classified
from ..objects.splitter import OUTLINED, Separation
from ..objects.tracking import track

OBJECT_CUES = "colour", "texture", "detail", "deep", "scores"  # all at full resolution


def classified(evidence: Evidence, classes: Array, border: int, labels: Array) -> Classified:
    """`labels` are the first class candidates, in the classes' own values."""
    costs = [evidence.costs[name] for name in OBJECT_CUES if name in evidence.costs]
    total: Array = sum(costs[1:], costs[0].astype(np.uint16))
    nats = np.arange(256 * len(costs), dtype=np.float32) / (len(costs) * STEPS_PER_NAT)
    chances = np.exp(-nats).take(total)
    chances /= chances.sum(axis=0)
    if evidence.image.missing is not None:
        chances[:, evidence.image.missing] = np.eye(len(chances), 1)
    labelings = [
        sum((one >= value for value in classes[1:]), np.zeros(one.shape, np.uint8))
        for one in labels[:OUTLINED]
    ]
    grid = evidence.grid
    return Classified(
        grid.colours, grid.spacing, classes, border, chances, labelings, evidence.strokes
    )


def through_time(
    frames: Sequence[Separation], spacing: Sequence[float], axis: int, cancel: Event | None
) -> Separation:
    """The time points' objects along `axis` of each candidate, numbered by their tracks."""
    labels = np.stack([frame.labels for frame in frames], axis + 1)
    classes, parents = [], []
    for index, candidate in enumerate(np.moveaxis(labels, axis + 1, 1)):
        known = [frame.classes[index] for frame in frames]
        tracks = track(candidate, spacing, classes=known, cancel=cancel)
        candidate[...], table = tracks.labels, tracks.table
        starts = np.cumsum([0, *map(len, known)])
        by_track = np.full(table["track"].max(initial=0) + 1, known[0][0])
        by_track[table["track"]] = np.concatenate(known)[starts[table["time"]] + table["label"]]
        classes.append(by_track)
        parents.append(tracks.parents)
    return Separation(labels, classes, frames[0].names, parents)
