"""Labelings with mistakes, and the simulated strokes that correct them."""

import numpy as np
from scipy import ndimage
from simulated_user import add_stroke


def earlier(answers, truth, strokes, random):
    """What is on show, numbered like the truth, and the strokes so far. `answers` takes a head."""
    if (chance := random.random()) < 0.12:
        labels = _spoiled(np.maximum(truth, 1), random)
    else:
        labels = answers(0 if chance < 0.82 else random.integers(1, 6))
    labels = np.where(strokes, strokes, labels)
    for _ in range(random.choice([0, 0, 1, 1, 2])):  # Corrections have gone before.
        strokes, before = _with_stroke(strokes, labels, truth, random), strokes
        errors, _ = ndimage.label((labels != truth) & (truth > 0))
        is_mended = np.isin(errors, errors[(strokes != before) & (errors > 0)], kind="table")
        if random.random() < 0.5:
            is_mended &= ndimage.maximum_filter(strokes != before, random.integers(20, 100))
        labels = np.where(is_mended, truth, labels)
    return labels, strokes


def _spoiled(labels, random):
    """As after edits by hand: all is right but a piece or a part that is lost, or flooded."""
    pieces, _ = ndimage.label(labels > 1)
    centre, value = random.choice(np.argwhere(pieces)), 1
    reach = [int(size * random.uniform(0.08, 0.4)) + 1 for size in labels.shape]
    wrong = np.zeros(labels.shape, bool)
    wrong[*(slice(max(at - by, 0), at + by) for at, by in zip(centre, reach, strict=True))] = True
    if (chance := random.random()) < 0.4:
        wrong = np.isin(pieces, pieces[wrong & (pieces > 0)]) if pieces.max() > 3 else wrong
    elif chance < 0.7:
        value = labels[*centre]
    return np.where(wrong, value, labels).astype(np.uint8)


def _with_stroke(strokes, labels, truth, random):
    if random.random() < 0.75:
        return add_stroke(strokes, labels, truth)
    return _hasty(strokes, labels, truth, random)


def _hasty(strokes, labels, truth, random):
    """A dot or a short line anywhere in an error, which may run on into what was right."""
    errors = (labels != truth) & (truth > 0) & (strokes == 0)
    deep = ndimage.minimum_filter(errors, 3, axes=(-2, -1))
    places = np.argwhere(deep if deep.any() else errors)
    if not len(places):
        return strokes
    *plane, y, x = random.choice(places)
    along, angle = np.linspace(-1, 1, 80) * random.choice([1, 6, 15, 30]), random.uniform(0, np.pi)
    line = np.zeros(truth.shape[-2:], bool)
    path = np.round([y + along * np.sin(angle), x + along * np.cos(angle)]).astype(int)
    line[*np.clip(path, 0, np.subtract(line.shape, 1)[:, None])] = True
    value, strokes = truth[*plane, y, x], strokes.copy()
    line = ndimage.binary_dilation(line, iterations=random.integers(1, 4))
    strokes[*plane][line & (truth[*plane] == value)] = value
    return strokes


def correction(labels, truth, strokes, random):
    """The strokes with one more, and the index of its class, or None if it corrects nothing."""
    strokes = _with_stroke(strokes, labels, truth, random)
    values = strokes[(strokes != 0) & (strokes != labels)]
    return strokes, int(np.bincount(values).argmax()) - 1 if len(values) else None
