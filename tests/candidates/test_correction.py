"""A corrective stroke mends the mistake that it touches, and leaves alone what was right."""

import numpy as np
import pytest
from synthetic import ball, bands, discs, iou

from napari_divmbest import Segmenter, segment, train
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack

IMAGE, SCRIBBLES, TRUTH = discs(painted=3)
MISSED = TRUTH.copy()
MISSED[50:, 50:] = 1
CORRECTED = discs(painted=4)[1]


def test_a_missed_object_is_added_and_nothing_else_changes():
    previous = MISSED.copy()
    previous[2:8, 88:94] = 2  # The user let it be, so it stays.
    result = segment(IMAGE, CORRECTED, previous=previous)
    assert iou(result.labels[0, 50:, 50:], TRUTH[50:, 50:]) > 0.8
    assert np.array_equal(result.labels[0, :48], previous[:48])
    assert (result.labels == CORRECTED)[:, CORRECTED > 0].all()
    assert result.names[0] == "corrected"
    assert np.array_equal(result.labels[1:], segment(IMAGE, CORRECTED).labels[:4])
    assert np.array_equal(result.with_diversity(2)[0], result.labels[0])
    alone = result.model.apply(IMAGE, scribbles=CORRECTED, candidates=[0])[0]
    assert np.array_equal(result.mended, alone != result.labels[0])


def test_a_flooded_region_is_taken_back():
    previous, scribbles = TRUTH.copy(), CORRECTED.copy()
    previous[8:40, 2:42] = 2
    scribbles[36:38, 6:38] = 1
    assert iou(segment(IMAGE, scribbles, previous=previous).labels[0], TRUTH) > 0.8


def test_one_stroke_mends_mistakes_like_it_elsewhere():
    image, _, truth = discs()
    previous = np.where(np.arange(96)[:, None] < 48, truth, 1)
    labels = segment(image, discs(painted=3)[1], previous=previous).labels[0]
    assert np.array_equal(labels[:48], previous[:48])
    assert iou(labels[48:], truth[48:]) > 0.8


@pytest.mark.parametrize("painted", [1, 3])
def test_a_background_stroke_takes_away_one_of_several_equal_objects(painted):
    scribbles = np.where(CORRECTED > SCRIBBLES, 1, discs(painted=painted)[1])
    labels = segment(IMAGE, scribbles, previous=TRUTH).labels[0]
    assert (labels[50:, 50:] == 1).mean() > 0.98
    assert iou(labels[:48, :48], TRUTH[:48, :48]) > 0.95


@pytest.mark.parametrize("settings", [{"reading": "similar"}, {"superpixels": 300}, {"thin": True}])
def test_other_settings_and_missing_pixels_are_mended_too(settings):
    image = IMAGE.astype(float)
    image[:4] = np.nan
    labels = segment(image, CORRECTED, previous=MISSED, **settings).labels[0]
    assert iou(labels[50:, 50:], TRUTH[50:, 50:]) > 0.8
    assert np.array_equal(labels[4:48], MISSED[4:48])


def test_scores_alone_are_mended_where_the_stroke_touches():
    scribbles = np.where(MISSED == TRUTH, 0, CORRECTED)
    labels = segment(IMAGE, scribbles, scores=TRUTH - 1.0, previous=MISSED).labels[0]
    assert iou(labels, TRUTH) > 0.95


def test_strokes_that_agree_keep_the_picked_candidate_first():
    picked = segment(IMAGE, SCRIBBLES).labels[2]
    scribbles = SCRIBBLES.copy()
    scribbles[0, 0] = picked[0, 0]
    assert np.array_equal(segment(IMAGE, scribbles, previous=picked).labels[0], picked)


def test_the_answer_depends_on_nothing_but_the_arguments():
    segmenter = Segmenter(IMAGE)
    before = segmenter.segment(SCRIBBLES).labels
    rough = segmenter.preview(CORRECTED, previous=MISSED)
    after = segmenter.segment(CORRECTED, previous=MISSED).labels
    assert iou(rough, after[0]) > 0.9
    assert np.array_equal(after, segment(IMAGE, CORRECTED, previous=MISSED).labels)
    assert np.array_equal(segmenter.segment(SCRIBBLES).labels, before)


def test_a_new_class_and_values_that_are_no_class():
    image, scribbles, truth = bands()
    previous = np.where(truth == 3, 2, truth) * 10
    previous[:5] = 0
    labels = segment(image, scribbles * 10, previous=previous).labels[0]
    assert min(iou(labels, truth * 10, value) for value in (10, 20, 30)) > 0.85


def test_a_stroke_on_one_slice_mends_a_volume():
    image, scribbles, truth = ball(25)
    previous = truth.copy()
    previous[..., 20:] = 1
    assert iou(segment(image, scribbles, previous=previous).labels[0], truth) > 0.8


def test_equal_frames_are_mended_alike():
    scribbles = np.stack([CORRECTED, 0 * CORRECTED])
    film = SeriesSegmenter(Stack([np.stack([IMAGE] * 2)], "TYX"))
    labels = film.segment(scribbles, previous=np.stack([MISSED] * 2)).labels
    assert np.array_equal(labels[:, 0], labels[:, 1])
    assert iou(labels[0, 1], TRUTH) > 0.85


def test_a_stroke_of_one_class_mends_what_a_model_predicted():
    model, image = train([IMAGE], [SCRIBBLES]), SeriesSegmenter(Stack([discs(seed=1)[0]], "YX"))
    assert np.array_equal(image.apply(model).labels, model.apply(discs(seed=1)[0]))
    stroke = np.where(SCRIBBLES, 0, CORRECTED)
    assert iou(image.apply(model, stroke, previous=MISSED).labels[0], TRUTH) > 0.9


def test_labels_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="previous has shape"):
        segment(IMAGE, SCRIBBLES, previous=TRUTH[1:])
