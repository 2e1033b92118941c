"""Tracking generated films whose cells wander, divide, enter and leave, beside plain laptrack.

python benchmarks/object_tracks.py
"""

import sys
from pathlib import Path

import numpy as np
from laptrack import LapTrack
from rows import heading, show

from napari_divmbest.objects.measuring import measure
from napari_divmbest.objects.tracking import Tracks, track

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from objects.films import film, scores

FILMS = {
    "sparse": {},
    "crowded": {"cells": 250},
    "fast": {"step": 6},
    "a shaking stage": {"drift": 6},
    "one cell in twenty missing from each time point": {"missed": 0.05},
}


def plain_laptrack(labels):
    """On centroids, with every cutoff at the diameter of a cell."""
    import pandas as pd

    table = pd.DataFrame(measure(labels, np.eye(3))).rename(columns={"time": "frame"})
    tracker = LapTrack(cutoff=16**2, gap_closing_cutoff=16**2, splitting_cutoff=16**2)
    rows, splits, _ = tracker.predict_dataframe(table, ["y", "x"], only_coordinate_cols=False)
    numbers = np.zeros((len(labels), labels.max() + 1), int)
    numbers[rows["frame"], rows["label"]] = rows["track_id"] + 1
    parents = {row.child_track_id + 1: row.parent_track_id + 1 for row in splits.itertuples()}
    return Tracks(numbers[np.arange(len(labels))[:, None, None], labels], {}, parents)


if __name__ == "__main__":
    heading("Film", "Steps", "Divisions", "The peer's steps", "The peer's divisions")
    for name, options in FILMS.items():
        films = [film(seed, **options) for seed in range(1, 4)]
        found = [
            [scores(one(truth), truth, parents) for one in (track, plain_laptrack)]
            for truth, parents in films
        ]
        show(name.capitalize(), *(f"{score:.3f}" for score in np.mean(found, axis=0).ravel()))
