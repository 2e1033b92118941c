"""A simulated user, who knows the truth and paints with a three-pixel brush."""

import numpy as np
from quality import iou
from scipy import ndimage
from skimage.morphology import skeletonize

GOAL, MOST_STROKES = 0.85, 20
REACH = 20  # pixels that a stroke runs to either side of its centre


def _stroke(region, skeleton, centre):
    window = np.zeros_like(region)
    window[tuple(slice(max(at - REACH, 0), at + REACH + 1) for at in centre)] = True
    lines, _ = ndimage.label(skeleton & window, np.ones((3, 3)))
    return ndimage.binary_dilation(lines == lines[tuple(centre)]) & region


def scribble(truth, random):
    """Five strokes at random places on each class's skeleton, in 2D."""
    scribbles = np.zeros_like(truth)
    for value in np.unique(truth[truth > 0]):
        skeleton = skeletonize(truth == value)
        for centre in random.choice(np.argwhere(skeleton), 5):
            scribbles[_stroke(truth == value, skeleton, centre)] = value
    return scribbles


def add_stroke(scribbles, labels, truth):
    """One more stroke, on the skeleton of the largest error, in one slice, at its widest."""
    pieces = []
    for value in np.unique(truth[truth > 0]):
        parts, count = ndimage.label((truth == value) & (labels != value) & (scribbles == 0))
        if count:
            sizes = np.bincount(parts.ravel())[1:]
            pieces.append((sizes.max(), value, parts == sizes.argmax() + 1))
    if not pieces:
        return scribbles
    _, value, error = max(pieces, key=lambda piece: piece[:2])
    plane = np.unravel_index(error.sum(axis=(-2, -1)).argmax(), error.shape[:-2])
    error = error[plane]
    skeleton = skeletonize(error)
    depth = ndimage.distance_transform_edt(np.pad(error, 1))[1:-1, 1:-1]
    centre = np.unravel_index((depth * skeleton).argmax(), error.shape)
    scribbles = scribbles.copy()
    scribbles[plane][_stroke(error, skeleton, centre)] = value
    return scribbles


def corrections(answer, scribbles, truth):
    """The scribbles and the IoU of their best answer, before any correction and after each."""
    while True:
        labels = max(answer(scribbles), key=lambda labels: iou(labels, truth))
        yield scribbles, iou(labels, truth)
        scribbles = add_stroke(scribbles, labels, truth)


def corrected_scribbles(segmenter, scribbles, truth, after):
    """The scribbles after each of these numbers of corrections, until the goal is reached."""
    states = corrections(lambda strokes: segmenter.segment(strokes).labels, scribbles, truth)
    kept = []
    for count, (strokes, score) in zip(range(max(after) + 1), states, strict=False):
        kept += [strokes] * (count in after)
        if score >= GOAL:
            break
    return kept
