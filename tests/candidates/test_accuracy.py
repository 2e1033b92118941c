"""Accuracy on generated scenes that the weigher has not learnt from. Each needs other cues."""

import numpy as np
import pytest
from scipy import ndimage
from synthetic import iou

from napari_divmbest import segment

Y, X = np.indices((192, 192))


def noise(seed, deviation):
    return np.random.default_rng(seed).normal(0, deviation, Y.shape)


def disc(y, x, radius):
    return np.hypot(Y - y, X - x) < radius


def painted(truth, *windows):
    """The cores of the classes within those windows."""
    scribbles = np.zeros_like(truth)
    for value in np.unique(truth):
        core = ndimage.binary_erosion(truth == value, border_value=1)
        for window in windows:
            scribbles[window][core[window]] = value
    return scribbles


def vessels_under_uneven_light():
    truth = 1 + ((Y + 10 * np.sin(X / 14)) % 38 < 4)
    light = 1 + 0.5 * np.sin(X / 45) * np.cos(Y / 60)
    image = ndimage.gaussian_filter(light * (1 - 0.1 * (truth == 2)), 0.8) + noise(0, 0.01)
    scribbles = painted(truth, np.s_[60:100, 10:13], np.s_[25:50, 60:70], np.s_[140:165, 95:105])
    return image, scribbles, truth


def layers_that_look_alike():
    truth = np.digitize(Y + 8 * np.sin(X / 30), [50, 90, 130]) + 1
    return truth % 2 + noise(1, 0.3), painted(truth, np.s_[:, 40:43], np.s_[:, 140:143]), truth


def one_cell_among_its_like():
    is_wall = ((Y + 6 * np.sin(X / 20)) % 64 < 3) | (X % 64 < 3)
    cells = ndimage.label(~is_wall)[0]
    truth = 1 + (cells == cells[96, 96])
    scribbles = np.zeros_like(truth)
    scribbles[95:98, 85:110] = 2
    scribbles[30:33, 70:120] = scribbles[160:163, 60:120] = scribbles[70:120, 30:33] = 1
    scribbles[80:120, 160:163] = 1
    return 1.0 - is_wall + noise(2, 0.15), scribbles, truth


def textures_of_one_brightness():
    truth = 1 + (disc(60, 60, 40) | disc(140, 130, 42))
    coarse = ndimage.gaussian_filter(noise(3, 1), 2)
    image = np.where(truth == 2, noise(4, 1), coarse / coarse.std())
    return image, painted(truth, np.s_[60:63, 35:170], np.s_[140:143, 20:150]), truth


def bright_and_dim_nuclei():
    centres = [(y, x) for y in range(24, 192, 48) for x in range(24, 192, 48)]
    levels = np.random.default_rng(5).uniform(0.3, 1, len(centres))
    image = sum(level * disc(*centre, 9) for level, centre in zip(levels, centres, strict=True))
    truth = 1 + (image > 0)
    scribbles = painted(truth, np.s_[23:26, 10:90], np.s_[119:122, 100:185])
    return ndimage.gaussian_filter(image, 1) + noise(6, 0.04), scribbles, truth


def mean_iou(labels, truth):
    return np.mean([iou(1 + (labels == k), 1 + (truth == k)) for k in np.unique(truth)[1:]])


@pytest.mark.parametrize(
    ("scene", "least"),
    [
        (vessels_under_uneven_light, 0.75),
        (layers_that_look_alike, 0.9),
        (one_cell_among_its_like, 0.9),
        (textures_of_one_brightness, 0.85),
        (bright_and_dim_nuclei, 0.85),
    ],
)
def test_the_first_candidate_is_right(scene, least):
    image, scribbles, truth = scene()
    assert mean_iou(segment(image, scribbles, 1).labels[0], truth) > least


@pytest.mark.parametrize(
    ("scene", "reading"),
    [
        (vessels_under_uneven_light, "detail"),
        (textures_of_one_brightness, "auto"),
        (bright_and_dim_nuclei, "auto"),
    ],
)
def test_the_first_candidate_works_without_strokes(scene, reading):
    image, scribbles, truth = scene()
    model = segment(image, scribbles, 1, reading=reading).model
    assert mean_iou(model.apply(image[::-1])[0], truth[::-1]) > 0.75


@pytest.mark.parametrize("scene", [vessels_under_uneven_light, textures_of_one_brightness])
def test_the_candidates_spread_as_the_diversity_grows(scene):
    result = segment(*scene()[:2])
    spreads = [result.with_diversity(value).std(axis=0).mean() for value in (0.25, 1, 4)]
    assert spreads[0] < spreads[1] < spreads[2]
