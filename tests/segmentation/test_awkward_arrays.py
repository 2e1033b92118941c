"""Arrays as users really bring them."""

import numpy as np
import psutil
import pytest
from synthetic import ball, bands, best_iou, discs, iou

from napari_divmbest import Segmenter, segment
from napari_divmbest.segmentation import estimate_memory

IMAGE, SCRIBBLES, TRUTH = discs(painted=4)


@pytest.fixture(scope="module")
def clean():
    return segment(IMAGE, SCRIBBLES).labels


@pytest.mark.parametrize(
    "disguise",
    [
        pytest.param(lambda image: image.astype(">u2"), id="big-endian integers"),
        pytest.param(lambda image: image.astype(">f4"), id="big-endian floats"),
        pytest.param(lambda image: image.astype(np.float16), id="half floats"),
        pytest.param(lambda image: np.broadcast_to(image, image.shape), id="read-only"),
        pytest.param(lambda image: image.repeat(2, 1)[:, ::2], id="strided"),
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(lambda image: image.astype(np.uint16) + 32768, id="offset"),
        pytest.param(lambda image: image.astype(np.int16) * 100 - 20000, id="signed"),
        pytest.param(lambda image: (image * 1e-9).astype(np.float32), id="tiny"),
        pytest.param(lambda image: image * 1e300, id="huge"),
        pytest.param(lambda image: np.dstack([image] * 3), id="grey as RGB"),
        pytest.param(lambda image: np.dstack([image] * 3 + [0 * image + 255]), id="opaque RGBA"),
        pytest.param(
            lambda image: np.dstack([0 * image, image, np.nan * image]), id="dead channels"
        ),
    ],
)
def test_a_disguised_image_gives_the_same_labels(clean, disguise):
    assert np.array_equal(segment(disguise(IMAGE), SCRIBBLES).labels, clean)


@pytest.mark.parametrize("kind", [">u2", np.int64, np.float32])
def test_the_scribbles_dtype_and_order_do_not_matter(clean, kind):
    assert np.array_equal(segment(IMAGE, np.asfortranarray(SCRIBBLES.astype(kind))).labels, clean)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -3.4e38])
def test_pixels_without_a_value_leave_the_rest_alone(clean, bad):
    image = IMAGE.astype(np.float32)
    image[40:50, 60:70] = image[22:26, 18:22] = image[::17, ::13] = bad
    first = segment(image, SCRIBBLES).labels[0]
    assert (first == clean[0]).mean() > 0.99
    assert (first[22:26, 18:22] == 2).all()


@pytest.mark.parametrize(("offset", "fill"), [(32768, 0), (0, -9999), (0, 65535)])
def test_a_padded_border_leaves_the_rest_alone(clean, offset, fill):
    image = IMAGE.astype(np.int32) + offset
    image[-3:] = fill
    assert (segment(image, SCRIBBLES).labels[0] == clean[0])[:-8].mean() > 0.99


def test_a_hot_pixel_does_not_flatten_the_image():
    image = IMAGE.astype(np.float32)
    image[3, 3] = 1e30
    assert iou(segment(image, SCRIBBLES).labels[0], TRUTH) > 0.85


def test_the_users_class_values_are_kept():
    image, scribbles, truth = bands()
    values = np.array([0, 3, 7, 70000])
    result = segment(image, values[scribbles])
    assert result.classes.tolist() == [3, 7, 70000]
    assert (result.labels[0] == values[truth]).mean() > 0.9
    erased = segment(image, np.where(scribbles == 2, 0, values[scribbles]))
    assert np.unique(erased.labels).tolist() == [3, 70000]


def test_the_background_need_not_be_the_lowest_value():
    swapped = np.array([0, 2, 1])[SCRIBBLES]
    assert iou(3 - segment(IMAGE, swapped).labels[0], TRUTH) > 0.85


def test_one_pixel_strokes_on_a_saturated_image():
    scribbles = np.zeros_like(SCRIBBLES)
    scribbles[20, 20], scribbles[45, 45] = 2, 1
    assert best_iou(segment((TRUTH == 2) * np.uint8(255), scribbles), TRUTH) > 0.95


def test_a_blank_image_is_divided_between_the_strokes():
    result = segment(np.zeros_like(IMAGE), SCRIBBLES)
    assert (result.labels == SCRIBBLES)[:, SCRIBBLES > 0].all()


def test_a_stroke_fenced_in_by_another_class():
    scribbles = SCRIBBLES.copy()
    scribbles[17:23, 11:29] = 1
    scribbles[19:21, 13:27] = 2
    assert (segment(IMAGE, scribbles).labels == scribbles)[:, scribbles > 0].all()


@pytest.mark.parametrize("depth", [1, 2, 9])
def test_thin_stacks(depth):
    image, scribbles, truth = ball(depth)
    assert iou(segment(image, scribbles).labels[0], truth) > 0.85


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (2, 2), (5, 1, 1), (1, 1, 5), (3, 4, 1)])
def test_slivers(shape):
    size = np.prod(shape)
    scribbles = np.zeros(size, int)
    scribbles[[0, -1]] = 1, 2
    truth = (np.arange(size) >= size // 2) + 1
    result = segment(truth.reshape(shape), scribbles.reshape(shape))
    assert result.labels[0].ravel().tolist() == truth.tolist()


def test_spacing_is_physical_and_its_unit_does_not_matter():
    image, scribbles, truth = ball(9, (4, 1, 1))
    result = segment(image, scribbles, spacing=(0.4, 0.1, 0.1))
    assert iou(result.labels[0], truth) > 0.9
    assert np.array_equal(segment(image, scribbles, spacing=(400, 100, 100)).labels, result.labels)


def test_distance_is_measured_in_physical_units():
    scribbles = np.zeros((31, 31), int)
    scribbles[15, 5], scribbles[5, 15] = 1, 2
    settings = {"m": 1, "reading": "nearest", "smoothness": 0}
    for spacing, nearer in ((5, 1), 1), ((1, 5), 2):
        assert (
            segment(np.zeros((31, 31)), scribbles, spacing=spacing, **settings).labels[0, 15, 15]
            == nearer
        )


def test_colour_is_never_taken_for_depth_nor_depth_for_colour():
    image, scribbles, _ = bands()
    last = segment(image, scribbles)
    first = segment(np.moveaxis(image, -1, 0), scribbles, channel_axis=0)
    assert np.array_equal(first.labels, last.labels)
    assert last.labels.shape[1:] == scribbles.shape
    assert segment(image, np.dstack([scribbles] * 3)).labels.shape[1:] == image.shape
    with pytest.raises(ValueError, match="channel_axis=0"):
        segment(np.moveaxis(image, -1, 0), scribbles)


def test_many_channels_of_unlike_ranges():
    noise = np.random.default_rng(0).normal(0, 1e4, (11, *IMAGE.shape))
    result = segment([*noise, IMAGE * 1e-3], SCRIBBLES, channel_axis=0)
    assert best_iou(result, TRUTH) > 0.8


@pytest.mark.parametrize("scribbles", [TRUTH, np.full_like(TRUTH, 4), np.array([[5]])])
def test_scribbles_on_every_pixel_come_back(scribbles):
    result = segment(IMAGE[: len(scribbles), : len(scribbles)], scribbles)
    assert np.array_equal(result.labels, [scribbles])
    assert "only one" in result.notes[0]
    assert result.next_stroke is None


@pytest.mark.parametrize(
    ("image", "scribbles", "options", "message"),
    [
        (IMAGE, 0 * SCRIBBLES, {}, "no scribbles"),
        (IMAGE, SCRIBBLES == 2, {}, "second class"),
        (IMAGE, SCRIBBLES[1:], {}, r"\(95, 96\)"),
        (IMAGE, SCRIBBLES / 3, {}, "whole numbers"),
        (IMAGE, np.arange(96 * 96).reshape(96, 96), {}, "limit is 200"),
        (np.where(SCRIBBLES == 2, np.nan, IMAGE), SCRIBBLES, {}, "class 2 is painted only on"),
        (IMAGE * 1j, SCRIBBLES, {}, "real numbers"),
        (IMAGE[0], SCRIBBLES[0], {}, "2D or 3D"),
        (IMAGE[:0], SCRIBBLES[:0], {}, "not empty"),
        (IMAGE, SCRIBBLES, {"channel_axis": 2}, "no axis 2"),
        (IMAGE, SCRIBBLES, {"spacing": (1, 0)}, "2 positive numbers"),
        (IMAGE, SCRIBBLES, {"diversity": 1e300}, "from 0.0 to 4.0"),
        (IMAGE, SCRIBBLES, {"m": 2.5}, "whole number"),
        (IMAGE, SCRIBBLES, {"reading": "psychic"}, "one of 'auto'"),
        (IMAGE, SCRIBBLES, {"measure": "label_cost", "method": "joint"}, "greedy"),
        (IMAGE, SCRIBBLES, {"scores": np.ones((2, 5, 5))}, r"\(classes, 96, 96\)"),
    ],
)
def test_a_mistake_is_named(image, scribbles, options, message):
    with pytest.raises(ValueError, match=message):
        segment(image, scribbles, **options)


def test_memory_is_refused_before_it_is_taken(monkeypatch):
    small_machine = psutil.virtual_memory()._replace(available=10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small_machine)
    assert estimate_memory((6000, 6000), 3, 2) > 10**9
    with pytest.raises(MemoryError, match="GB"):
        Segmenter(np.broadcast_to(np.uint8(0), (6000, 6000, 3)), -1).prepare()
