import threading

import numpy as np
import pytest
from ball_scenes import Watched, agreement, balls, best_agreement

from napari_divmbest import Cancelled, Settings, segment
from napari_divmbest.segmentation.learning import learn
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.regions import box_window
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack


def movie(shape=(48, 56), frames=3):
    return map(np.stack, zip(*(balls(shape, seed) for seed in range(frames)), strict=True))


def test_without_time_it_is_the_plain_segmenter():
    image, _, scribbles = balls((8, 32, 32), count=2)
    channels = np.stack([image, image // 2], axis=1)
    stack = Stack([channels], "ZCYX", (0.5, 1, 100, 100), ("um", None, "nm", "nm"))
    plain = segment(channels, scribbles, channel_axis=1, spacing=(0.5, 0.1, 0.1))
    assert np.array_equal(SeriesSegmenter(stack).segment(scribbles).labels, plain.labels)


def test_unscribbled_time_points_are_solved_with_the_scribbled_ones_model():
    images, truths, scribbles = movie()
    scribbles[[0, 2]] = 0
    fractions = []
    result = SeriesSegmenter(Stack([images], "TYX")).segment(
        scribbles, progress=lambda fraction, _: fractions.append(fraction)
    )
    assert np.array_equal(result.labels[:, 1], segment(images[1], scribbles[1]).labels)
    assert best_agreement(result.labels[:, [0, 2]], truths[[0, 2]]) > 0.97
    assert result.disagreement.shape == images.shape
    assert result.next_stroke is None or result.disagreement[result.next_stroke] > 0
    assert np.array_equal(result.with_diversity(1.0), result.labels)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_nothing_is_smoothed_across_time():
    images, _, scribbles = movie((8, 16, 16))
    scribbles[0, :, 0, 0], scribbles[1:] = 1, 0
    before = SeriesSegmenter(Stack([images], "TZYX")).segment(scribbles).labels
    images[1] = 255 - images[1]
    after = SeriesSegmenter(Stack([images], "TZYX")).segment(scribbles).labels
    assert np.array_equal(before[:, 0], after[:, 0])
    # The strokes reach the last frame through the changed one, and hold in weaker candidates.
    assert np.array_equal(before[0, 2], after[0, 2])


def test_classes_may_be_painted_on_different_time_points_of_any_axis():
    images, truths, scribbles = movie()
    scribbles[0][scribbles[0] == 2], scribbles[1], scribbles[2][scribbles[2] == 1] = 0, 0, 0
    images, truths, scribbles = (a.transpose(1, 0, 2) for a in (images, truths, scribbles))
    labels = SeriesSegmenter(Stack([images], "YTX")).segment(scribbles * 100).labels
    assert best_agreement(labels, truths * 100) > 0.97
    assert (labels[:, scribbles > 0] == 100 * scribbles[scribbles > 0]).all()


def test_a_lazy_series_is_read_one_time_point_at_a_time():
    images, _, scribbles = movie()
    scribbles[1:] = 0
    lazy = Watched(images, (1, 48, 56))
    segmenter = SeriesSegmenter(Stack([lazy], "TYX"))
    segmenter.prepare()
    preview = segmenter.preview(scribbles)
    assert sum(lazy.reads) == images[0].size
    assert agreement(preview[0], segment(images[0], scribbles[0]).labels[0]) > 0.8
    assert not preview[1:].any()


def test_scores_stand_in_for_scribbles_over_time():
    images, truths, _ = movie()
    scores = np.stack([truths == 1, truths == 2]) * 0.8 + 0.1
    labels = SeriesSegmenter(Stack([images], "TYX")).segment(None, scores=scores).labels
    assert best_agreement(labels, truths) > 0.97


def test_a_series_can_be_cancelled():
    images, _, scribbles = movie()
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        SeriesSegmenter(Stack([images], "TYX")).segment(
            scribbles, cancel=cancel, progress=lambda _, text: "Time" in text and cancel.set()
        )


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_an_image_too_large_is_refused_before_it_is_read(axes):
    huge = Watched(np.broadcast_to(np.uint8(0), (4, 10**6, 10**6)), (1, 10**5, 10**5))
    with pytest.raises(MemoryError, match="GB"):
        SeriesSegmenter(Stack([huge], axes)).segment(huge.array)
    assert not huge.reads


def test_level_and_region_are_chosen_before_anything_is_loaded():
    image, truth, scribbles = balls((256, 256), count=30)
    fine = Watched(image.repeat(2, 0).repeat(2, 1), (32, 32))
    coarse = Watched(image, (32, 32))
    stack = Stack([fine, coarse], "YX", (0.5, 0.5))
    window = box_window(stack, {"Y": (192, 320), "X": (192, 320)}, level=1)
    part = stack.at_level(1).crop(window)
    assert (part.shape, part.scale, part.translate) == ((64, 64), (1, 1), (96.25, 96.25))
    result = SeriesSegmenter(part).segment(scribbles[window])
    assert best_agreement(result.labels, truth[window]) > 0.97
    assert (sum(fine.reads), sum(coarse.reads)) == (0, 64 * 64)
    placed = Marks.of(scribbles[window], (256, 256), (96, 96)).dense((512, 512))
    assert np.array_equal(placed[192:320:2, 193:320:2], scribbles[window])


def test_a_stroke_fenced_in_by_a_mask_gives_a_defined_result():
    image, _, scribbles = balls((48, 56))
    mask = np.ones(image.shape, bool)
    mask[14:34, 18:38] = scribbles[14:34, 18:38] == 2
    scribbles[15, 19] = 9  # outside the mask, so no class
    result = SeriesSegmenter(Stack([image], "YX"), mask).segment(scribbles)
    assert result.classes.tolist() == [1, 2]
    for labels in (result.labels, result.with_diversity(0.5)):
        assert ((labels > 0) == mask).all()
        assert (labels[:, mask & (scribbles == 2)] == 2).all()


@pytest.mark.parametrize(
    ("bounds", "words"), [({"X": (9, 12)}, "0 to 8"), ({"Z": (0, 2)}, "is YX")]
)
def test_a_region_off_the_image_is_refused(bounds, words):
    with pytest.raises(ValueError, match=words):
        box_window(Stack([np.zeros((8, 8))], "YX"), bounds)


def test_a_one_pixel_stroke_survives_on_a_coarser_grid():
    scribbles = np.zeros((100, 100), np.uint32)
    scribbles[37, 61] = 70000
    marks = Marks.of(scribbles)
    assert marks.dense((10, 10))[3, 6] == 70000
    assert np.array_equal(marks.dense((100, 100), np.s_[30:50, 60:70]), scribbles[30:50, 60:70])


@pytest.mark.parametrize("corner", [256, 3968])
def test_learning_on_a_large_image_reads_only_around_the_strokes(corner):
    small, truth, strokes = balls((128, 128), count=12)
    lazy = Watched(np.tile(small, (32, 32)), (256, 256))
    scribbles = np.zeros(lazy.shape, np.uint8)
    scribbles[128:256, 256:384] = strokes & 1
    scribbles[corner : corner + 128, corner : corner + 128] = strokes & 2
    result = learn(Stack([lazy], "YX"), Marks.of(scribbles), Settings(), memory=2e8)
    assert sum(lazy.reads) < lazy.array.size / 8
    assert best_agreement(result.model.transferable().apply(small), truth) > 0.97
