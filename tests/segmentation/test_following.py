"""A candidate means one thing on every frame of a series."""

import numpy as np
import pytest
from synthetic import discs, iou

from napari_divmbest import Settings, segment
from napari_divmbest.io import read_image
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack

IMAGE, SCRIBBLES, _ = discs(painted=1)


def film(places, fading=1.0, ndim=2):
    """One disc at each of `places` in turn (None: it is gone), among three that stay."""
    grid = np.indices((9, 128, 128)[-ndim:], sparse=True)

    def disc(y, x):
        return (
            sum((along - at) ** 2 for along, at in zip(grid, (4, y, x)[-ndim:], strict=True)) < 81
        )

    others = disc(100, 25) | disc(100, 100) | disc(20, 108)
    moving = np.array([disc(*place) if place else others & False for place in places])
    light = (60 + 100.0 * (moving | others)).T * fading ** np.arange(len(places))
    scribbles = np.zeros(moving.shape, np.uint8)
    first, (y, x) = scribbles[(0, 4)[: ndim - 1]], places[0]
    first[y - 1 : y + 2, x - 5 : x + 5], first[55:57, 5:120], first[5:50, 48:50] = 2, 1, 1
    return light.T + np.random.default_rng(0).normal(0, 8, moving.shape), scribbles, moving + 1


def solve(images, scribbles, **settings):
    axes = "T" + "ZYX"[-(images.ndim - 1) :]
    return SeriesSegmenter(Stack([images], axes)).segment(scribbles, **settings)


@pytest.mark.parametrize("painted", [[0], [1], [0, 2]])
def test_equal_frames_get_the_labels_of_the_image_alone(painted):
    scribbles = np.zeros((3, *IMAGE.shape), np.uint8)
    scribbles[painted] = SCRIBBLES
    result, alone = solve(np.stack([IMAGE] * 3), scribbles), segment(IMAGE, SCRIBBLES)
    assert result.names == alone.names
    assert (result.labels == alone.labels[:, None]).all()


def test_a_frame_that_comes_again_gets_its_labels_again():
    scribbles = np.stack([SCRIBBLES, 0 * SCRIBBLES, 0 * SCRIBBLES])
    labels = solve(np.stack([IMAGE, np.roll(IMAGE, 5, 0), IMAGE]), scribbles).labels
    assert np.array_equal(labels[:, 0], labels[:, 2])


def test_the_same_strokes_on_a_second_frame_do_not_change_what_comes_first():
    images, scribbles, _ = film([(25, 25), (26, 26), (27, 27)])
    before = solve(images, scribbles)
    scribbles[1] = scribbles[0]
    after = solve(images, scribbles)
    assert after.names[0] == before.names[0]
    assert iou(after.labels[0], before.labels[0]) > 0.9


@pytest.mark.parametrize(
    ("step", "fading", "ndim"), [(5, 1, 2), (12, 1, 2), (5, 0.95, 2), (6, 1, 3)]
)
def test_a_touched_object_is_followed_across_the_background_strokes(step, fading, ndim):
    images, scribbles, truth = film([(25 + at, 25 + at) for at in range(0, 50, step)], fading, ndim)
    labels = solve(images, scribbles, m=1, reading="touched").labels[0]
    assert min(map(iou, labels, truth)) > 0.8


def test_it_is_followed_backwards_too_and_in_blocks(tmp_path):
    images, scribbles, truth = (a[::-1] for a in film([(25, 25), (30, 31), (36, 36)]))
    result = solve(images, scribbles, m=1, reading="touched")
    options = {"candidate": 0, "marks": Marks.of(scribbles), "block": 64}
    apply_blockwise(result.model, Stack([images], "TYX"), tmp_path / "a.zarr", **options)
    for labels in result.labels[0], np.asarray(read_image(tmp_path / "a.zarr").pixels):
        assert min(map(iou, labels, truth)) > 0.8


def test_no_look_alike_takes_the_place_of_an_object_that_is_gone():
    images, scribbles, _ = film([(25, 25), (28, 28), None, None])
    assert (solve(images, scribbles, m=1, reading="touched").labels[0, 2:] == 1).all()


def test_a_blank_frame_is_named():
    images, scribbles, _ = film([(25, 25)] * 3)
    images[1] = 0
    assert any("time point 2" in note for note in solve(images, scribbles).notes)


def test_a_series_takes_the_settings_that_segment_takes():
    result = solve(IMAGE[None], SCRIBBLES[None], measure="hamming_ball")
    assert result.model.settings == Settings(method="greedy", measure="hamming_ball")
