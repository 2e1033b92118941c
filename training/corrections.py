"""What each clue adds to the weigher's odds in a correction, chosen by the error that goes."""

from itertools import product
from unittest.mock import patch

import numpy as np
from quality import iou
from simulated_user import add_stroke

from napari_divmbest import Segmenter
from napari_divmbest.arrays import spread_indices
from napari_divmbest.candidates import correction
from napari_divmbest.evidence.nats import STEPS_PER_NAT

# In nats: everywhere, where the new answer agrees, and where it or the odds reach from the stroke.
RULES = np.array(
    list(product((-1.5, -1, -0.5, 0, 0.5), (0, 0.5, 1, 2), (0, 1, 2), (0, 0.5, 1, 1.5)))
)
_HARM, _MOST_HARMFUL = 0.01, 0.025  # a loss of IoU, and the share of strokes that may cause it


def corrections_of(lesson):
    """For each stroke: the kind, the share of the error that each rule removes, and its harm."""
    seen, clues_of, truth = [], correction.clues_of, lesson.truth
    pixels = np.flatnonzero(truth)[spread_indices(np.count_nonzero(truth), 30_000)]

    def record(sources, labels, index, *more):
        clues = clues_of(sources, labels, index, *more)
        seen.append((labels.take(pixels), index, *(one.take(pixels) for one in clues)))
        return clues

    segmenter, strokes = Segmenter(lesson.image, 0, lesson.spacing), lesson.strokes
    labels = segmenter.segment(strokes, m=1).labels[0]
    with patch.object(correction, "clues_of", record):
        for _ in range(3):
            strokes = add_stroke(strokes, labels, truth)
            labels = segmenter.segment(strokes, m=1, previous=labels).labels[0]
    truth = truth.take(pixels)
    for labels, index, odds, *masks in seen:
        changes = (odds + STEPS_PER_NAT * np.float32(RULES) @ np.float32(masks) > 0) & masks[0]
        before = iou(labels + 1, truth)
        gains = np.array([iou(np.where(one, index, labels) + 1, truth) for one in changes]) - before
        yield lesson.kind, gains / (1.01 - before), gains < -_HARM


def fit_mending(corrections, held_out):
    shares, harms = np.mean([rest for kind, *rest in corrections if kind not in held_out], axis=0)
    best = np.argmax(shares - 10 * np.maximum(harms - _MOST_HARMFUL, 0))
    return {"mending": RULES[best].astype(np.float32)}
