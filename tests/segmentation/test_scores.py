"""Another model's output in place of scribbles, or beside them."""

import numpy as np
import pytest
from scipy.special import softmax
from synthetic import bands, discs, iou

from napari_divmbest import segment

IMAGE, SCRIBBLES, TRUTH = bands()
LOGITS = np.random.default_rng(0).normal(2.0 * np.equal.outer([1, 2, 3], TRUTH), 1.5)


@pytest.mark.parametrize(
    "scores",
    [LOGITS, softmax(LOGITS, 0), np.rint(255 * softmax(LOGITS, 0)).astype(np.uint8)],
    ids=["logits", "probabilities", "bytes"],
)
@pytest.mark.parametrize("superpixels", [0, 300])
def test_noisy_scores_are_cleaned_up(scores, superpixels):
    result = segment(IMAGE, channel_axis=-1, scores=scores, superpixels=superpixels)
    assert (scores.argmax(axis=0) + 1 == TRUTH).mean() < 0.8
    assert (result.labels[0] == TRUTH).mean() > 0.9


@pytest.mark.parametrize("whole", [1, 100, 255])
def test_one_map_is_the_probability_of_the_object(whole):
    image, _, truth = discs()
    scores = np.where(truth == 2, 0.9, 0.1) * whole
    scores[20, 20] = np.nan
    assert iou(segment(image, scores=scores).labels[0], truth) > 0.9


@pytest.mark.parametrize("superpixels", [0, 100])
def test_a_one_pixel_scribble_overrules_the_scores(superpixels):
    scribbles = np.zeros_like(SCRIBBLES)
    scribbles[30, 5] = 3
    result = segment(IMAGE, scribbles, scores=LOGITS, superpixels=superpixels)
    assert (result.labels[:, 30, 5] == 3).all()
    assert (result.labels[0] == TRUTH).mean() > 0.85


def test_scores_take_the_scribbles_class_values_and_are_needed_again():
    result = segment(IMAGE, 10 * SCRIBBLES, scores=LOGITS)
    assert (result.labels[0] == 10 * TRUTH).mean() > 0.95
    with pytest.raises(ValueError, match="needs this image's scores"):
        result.model.apply(IMAGE)


def test_scribbles_of_a_class_that_the_scores_lack_are_refused():
    with pytest.raises(ValueError, match=r"hold \[9\]"):
        segment(IMAGE, 9 * (SCRIBBLES == 1), scores=LOGITS)


def test_colour_and_class_axes_are_found():
    first = segment(IMAGE, scores=LOGITS)
    last = segment(IMAGE, channel_axis=-1, scores=np.moveaxis(LOGITS, 0, -1))
    assert np.array_equal(first.labels, last.labels)


def test_a_reading_that_needs_strokes_says_so():
    with pytest.raises(ValueError, match="needs strokes"):
        segment(IMAGE, channel_axis=-1, scores=LOGITS, reading="touched")
