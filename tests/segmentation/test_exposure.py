"""A model on an ordinary day at the microscope: other exposures, light and object counts."""

import numpy as np
import pytest
from scipy import ndimage
from synthetic import discs, iou

from napari_divmbest import Model, segment
from napari_divmbest.io import read_image
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.stack import Stack


def field(count, seed, exposure=1.0, ground=100, bright=220, size=256):
    """Discs under shot noise, and their truth."""
    random = np.random.default_rng(seed)
    centres = np.zeros((size, size), bool)
    centres[*random.integers(8, size - 8, (2, count))] = True
    inside = ndimage.distance_transform_edt(~centres) < 7 if count else centres
    light = ndimage.gaussian_filter(np.where(inside, bright, ground) * exposure, 1)
    return random.poisson(light).astype(np.uint16), inside + 1


def strokes(truth):
    scribbles = np.zeros_like(truth)
    scribbles[::32] = (ndimage.distance_transform_edt(truth == 1) > 3)[::32]
    scribbles[:128][ndimage.distance_transform_edt(truth == 2)[:128] > 3] = 2
    return scribbles


def taught(**settings):
    image, truth = field(30, 0)
    model = segment(image, strokes(truth), 1, **settings).model.transferable()
    return Model.from_arrays(model.to_arrays())


@pytest.fixture(scope="module")
def model():
    return taught()


@pytest.mark.parametrize("count", [3, 30, 300])
@pytest.mark.parametrize(("exposure", "offset"), [(1, 0), (0.5, 0), (0.7, 0), (2, 0), (1, 30)])
def test_accuracy_holds_for_any_exposure_and_number_of_objects(model, count, exposure, offset):
    image, truth = field(count, 1, exposure)
    assert iou(model.apply(image + offset)[0], truth) > 0.85


@pytest.mark.parametrize(("exposure", "offset"), [(1, 0), (0.5, 0), (2, 0), (1, 30)])
def test_an_empty_field_stays_empty(model, exposure, offset):
    assert (model.apply(field(0, 1, exposure)[0] + offset) == 1).all()


def test_light_that_falls_across_the_field_is_evened_out():
    (image, truth), (other, _) = (field(30, seed, ground=1000, bright=1200) for seed in (0, 1))
    model = segment(image, strokes(truth), 1).model.transferable()
    shaded = other * np.linspace(1, 0.75, 256)
    assert iou(model.apply(shaded)[0], model.apply(other)[0]) > 0.9


def test_each_channel_has_its_own_exposure():
    (first, truth), (second, _) = field(30, 0), field(60, 5)
    model = segment(np.dstack([first, second, second[::-1]]), strokes(truth), 1).model
    other, truth = field(20, 1, 0.5)
    labels = model.transferable().apply(np.dstack([other, field(60, 6)[0], field(60, 7)[0]]))
    assert iou(labels[0], truth) > 0.85


def test_absolute_brightness_is_a_setting():
    dim, _ = field(30, 1, 0.5)
    assert (taught(absolute=True).apply(dim) == 2).mean() < 0.005


@pytest.mark.parametrize("is_corrected", [False, True])
def test_blocks_are_levelled_as_one_image(model, tmp_path, is_corrected):
    image, truth = field(40, 1, 0.5, size=384)
    image[:, :200], truth[:, :200] = field(0, 2, 0.5, size=384)[0][:, :200], 1
    marks = Marks.of(np.pad(truth[:2, :9], ((0, 382), (0, 375)))) if is_corrected else None
    options = {"candidate": 0, "block": 96, "marks": marks, "is_taught_image": False}
    apply_blockwise(model, Stack([image], "YX"), tmp_path / "a.zarr", **options)
    assert iou(np.asarray(read_image(tmp_path / "a.zarr").pixels), truth) > 0.85


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda image: image * 64, "times more"),
        (lambda image: image / 4095, "times less"),
        (lambda image: image > 100, "times less"),
        (lambda image: 0 * image, "blank or saturated"),
        (lambda image: 0 * image + 4095, "blank or saturated"),
        (lambda image: image * np.nan, "no values"),
    ],
)
def test_an_image_that_it_cannot_be_trusted_on_is_refused(model, change, reason):
    with pytest.raises(ValueError, match=f"cannot be trusted.*{reason}"):
        model.apply(change(field(30, 1)[0]))


@pytest.mark.parametrize("sign", [1, -1])
def test_rare_objects_of_two_brightnesses_are_told_apart(sign):
    random = np.random.default_rng(0)
    truth = np.ones((600, 600), int)
    corners = [(40 + 130 * (i // 4), 60 + 140 * (i % 4)) for i in range(16)]
    scribbles = np.zeros_like(truth)
    scribbles[[100, 360], 20:580] = 1
    for index, (y, x) in enumerate(corners):
        truth[y : y + 3, x : x + 3] = 2 + index % 2
        scribbles[y : y + 3, x : x + 3] = truth[y, x] * (index < 4)
    image = sign * (np.array([0, 100, 1500, 6000])[truth] + random.normal(0, 10, truth.shape))
    result = segment(image, scribbles)
    for labels in result.labels[0], result.model.transferable().apply(image[::-1])[0, ::-1]:
        assert min(iou(labels, truth, 2), iou(labels, truth, 3)) > 0.8


def test_a_field_that_the_objects_fill_is_not_taken_for_an_empty_one():
    image, scribbles, truth = discs(painted=3)
    model = segment(image, scribbles, 1, reading="similar").model
    full = np.random.default_rng(0).choice(image[truth == 2], image.shape)
    assert (model.apply(full)[0] == 2).mean() > 0.9
