"""A large image is previewed on a reduced copy, which must leave no trace in the candidates."""

import numpy as np
import pytest
from synthetic import ball, discs, iou

from napari_divmbest import Segmenter, Settings, segment
from napari_divmbest.segmentation import previews
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack

IMAGE, SCRIBBLES, TRUTH = discs(painted=4)


@pytest.fixture
def reduced(monkeypatch):
    """The synthetic images count as large."""
    monkeypatch.setattr(previews, "_MOST_CELLS", {2: 32**2, 3: 14**3})


def test_a_field_of_small_objects():
    image, truth = np.tile(IMAGE, (10, 10))[:-3, :-2], np.tile(TRUTH, (10, 10))[:-3, :-2]
    scribbles = np.zeros_like(image)
    scribbles[:96, :96] = SCRIBBLES
    segmenter, settings = Segmenter(image), Settings(m=1, reading="similar")
    preview = segmenter.preview(scribbles, settings)
    assert (preview == scribbles)[scribbles > 0].all()
    assert iou(preview, segmenter.segment(scribbles, settings).labels[0]) > 0.85
    assert iou(preview, truth) > 0.8


@pytest.mark.usefixtures("reduced")
class TestReduced:
    def test_the_view_gets_finer_outlines_and_changes_no_candidate(self):
        segmenter, left, right = Segmenter(IMAGE), np.s_[:, :48], np.s_[:, 48:]
        seen, unseen = (segmenter.preview(SCRIBBLES, view=view)[left] for view in (left, right))
        assert iou(seen, TRUTH[left]) > iou(unseen, TRUTH[left]) > 0.7
        assert np.array_equal(segmenter.segment(SCRIBBLES).labels, segment(IMAGE, SCRIBBLES).labels)

    def test_a_correction_keeps_the_outlines_that_it_does_not_touch(self):
        previous = TRUTH.copy()
        previous[50:, 50:] = 1
        previous[5, 90] = 2  # smaller than a cell
        preview = Segmenter(IMAGE).preview(SCRIBBLES, previous=previous)
        assert iou(preview[50:, 50:], TRUTH[50:, 50:]) > 0.75
        assert np.array_equal(preview[:48], previous[:48])

    def test_strokes_that_agree_change_nothing(self):
        assert np.array_equal(Segmenter(IMAGE).preview(SCRIBBLES, previous=TRUTH), TRUTH)

    def test_the_classes_keep_their_values_and_a_new_one_appears(self):
        scribbles = np.array([0, 3, 70_000])[SCRIBBLES]
        scribbles[50:, 50:][SCRIBBLES[50:, 50:] == 2] = 7
        previous = np.array([0, 3, 70_000])[TRUTH]
        previous[:4] = 0
        preview = Segmenter(IMAGE).preview(scribbles, previous=previous)
        assert np.unique(preview).tolist() == [3, 7, 70_000]
        assert np.count_nonzero(preview == 7) > 200

    def test_two_classes_within_one_cell(self):
        scribbles = np.zeros_like(SCRIBBLES)
        scribbles[21, 30:32] = 2, 1
        assert Segmenter(IMAGE).preview(scribbles)[21, 30:32].tolist() == [2, 1]

    def test_scattered_missing_pixels_and_a_large_offset(self):
        image = IMAGE + 1e12
        image[np.random.default_rng(0).random(image.shape) < 0.3] = np.nan
        assert iou(Segmenter(image).preview(SCRIBBLES), TRUTH) > 0.75

    def test_scores_alone(self):
        assert iou(Segmenter(IMAGE).preview(None, scores=TRUTH - 1.0), TRUTH) > 0.8

    @pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
    def test_the_slice_on_show(self, spacing):
        image, scribbles, truth = ball(25, spacing)
        preview = Segmenter(image, spacing=spacing).preview(scribbles, view=np.s_[12:13, :, :])
        assert iou(preview[12], truth[12]) > 0.8


def test_only_the_time_point_in_view_is_previewed():
    film = SeriesSegmenter(Stack([np.stack([IMAGE] * 2)], "TYX"))
    preview = film.preview(np.stack([SCRIBBLES] * 2), view=np.s_[1:2, :, :])
    assert not preview[0].any()
    assert iou(preview[1], TRUTH) > 0.8
