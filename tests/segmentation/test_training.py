"""Teaching one model on several images."""

import threading

import numpy as np
import pytest
from synthetic import discs, iou

from napari_divmbest import Cancelled, Model, train

(FIRST, STROKES, TRUTH), SECOND, OTHER = discs(painted=2), discs(seed=1)[0], discs(seed=2)[0].T


def test_every_row_works_without_strokes_and_survives_saving(tmp_path):
    model = train([FIRST, SECOND[:, :80] // 2], [STROKES, STROKES[:, :80]])
    model.save(tmp_path / "model.npz")
    rows = Model.load(tmp_path / "model.npz").apply(OTHER)
    assert np.array_equal(rows, model.apply(OTHER))
    assert len(set(model.names)) == len(rows) > 1
    assert iou(rows[0], TRUTH.T) > 0.85


def test_a_reading_that_needs_strokes_gives_way():
    rows = train([FIRST], [STROKES], reading="touched").apply(OTHER)
    assert min(iou(row, TRUTH.T) for row in rows) > 0.5


def test_each_class_may_be_painted_on_another_image():
    scribbles = [np.where(STROKES == 1, 7, 0), None, np.where(STROKES == 2, 300, 0)]
    labels = train([FIRST, OTHER, SECOND], scribbles).apply(OTHER, candidates=[0])[0]
    assert iou(np.where(labels == 300, 2, 1), TRUTH.T) > 0.8


def test_accepted_labels_teach_without_strokes():
    model = train([FIRST, SECOND], [None, None], labels=[TRUTH, TRUTH])
    assert iou(model.apply(OTHER)[0], TRUTH.T) > 0.9


def test_accepted_labels_move_the_outline():
    y, x = np.mgrid[:96, :96]
    light = 200 * np.exp(-((y % 48 - 24) ** 2 + (x % 48 - 24) ** 2) / 200)
    images = light + np.random.default_rng(0).normal(0, 5, (3, 96, 96))
    scribbles = 2 * (light > 190) + (light < 3)
    for level in 30, 150:
        truth = (light > level) + 1
        model = train(images[:2], [scribbles] * 2, labels=[truth] * 2)
        assert iou(model.apply(images[2])[0], truth) > 0.8


def test_colour_and_a_pixel_size_for_each_image():
    colour = [np.dstack([one, one // 2, 255 - one]) for one in (FIRST, SECOND, OTHER)]
    finer = [one.repeat(2, 0).repeat(2, 1) for one in (colour[1], STROKES)]
    model = train([colour[0], finer[0]], [STROKES, finer[1]], spacing=[(1, 1), (0.5, 0.5)], m=2)
    assert iou(model.apply(colour[2])[0], TRUTH.T) > 0.8


def test_a_trained_model_separates_objects():
    model = train([FIRST, SECOND], [STROKES, STROKES], objects=True)
    assert len(np.unique(model.apply_objects(OTHER)[0])) == 5


@pytest.mark.parametrize(
    ("images", "scribbles", "words"),
    [
        ([FIRST, SECOND], [STROKES], "2 images but 1 scribbles"),
        ([FIRST, SECOND], [STROKES, STROKES[1:]], "image 2: the scribbles have shape"),
        ([FIRST, np.dstack([SECOND] * 3)], [STROKES] * 2, "image 2: it is 2D with 3 channel"),
        ([FIRST], [0 * STROKES], "no scribbles"),
        ([], [], "no scribbles"),
        ([FIRST, SECOND], [STROKES & 1] * 2, "only class 1"),
    ],
)
def test_a_mistake_is_named(images, scribbles, words):
    with pytest.raises(ValueError, match=words):
        train(images, scribbles)


def test_training_reports_progress_and_can_be_cancelled():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        train([FIRST], [STROKES], cancel=cancel, progress=lambda done, _: done and cancel.set())
