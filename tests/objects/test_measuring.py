import numpy as np
import pytest
from skimage.measure import label, regionprops

from napari_divmbest.objects.measuring import grid_to_world, measure
from napari_divmbest.objects.runs import Runs

SAME = {
    "label": "label",
    "size": "area",
    "diameter": "equivalent_diameter_area",
    "length": "axis_major_length",
    "width": "axis_minor_length",
    "extent": "extent",
}


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (2, 0.5), (2, 0.5, 0.25)])
def test_measurements_match_regionprops(spacing):
    random, ndim = np.random.default_rng(0), len(spacing)
    labels = random.integers(0, 4, (2, *(3, 8, 9)[-ndim:]))
    image, origin = random.random((*labels.shape, 2)), (10, 20, 30)[-ndim:]
    to_world = grid_to_world(spacing, origin)
    table = measure(labels, to_world, image.__getitem__, "ab", properties=["extent"])
    wanted = [
        region
        for frame, pixels in zip(labels, image, strict=True)
        for region in regionprops(frame, pixels, spacing=spacing)
    ]
    assert table["time"].tolist() == [0, 0, 0, 1, 1, 1]
    for column, name in (SAME | ({"perimeter": "perimeter"} if spacing[0] == 0.5 else {})).items():
        assert table[column] == pytest.approx([region[name] for region in wanted])
    for row, region in enumerate(wanted):
        centroid = [table[axis][row] for axis in "zyx"[-ndim:]]
        assert centroid == pytest.approx(np.add(region.centroid, origin))
        for name in "mean", "std", "min", "max":
            found = [table[f"{name} {channel}"][row] for channel in "ab"]
            assert found == pytest.approx(region[f"intensity_{name}"])


@pytest.mark.parametrize("linear", [[[-2, 0], [0, -1]], [[0, -3], [3, 0]], [[1, 0.7], [-0.2, 2]]])
def test_flips_turns_and_shears_give_world_coordinates(linear):
    labels = np.zeros((20, 30), int)
    labels[3:9, 10:27] = 4
    to_world = np.block([[np.array(linear), np.array([[40], [30]])], [0, 0, 1]])
    points = np.argwhere(labels) @ np.transpose(linear) + (40, 30)
    table = measure(labels, to_world)
    assert (table["y"][0], table["x"][0]) == pytest.approx(points.mean(axis=0))
    assert table["size"] == pytest.approx([102 * abs(np.linalg.det(linear))])
    axes = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T, bias=True)))
    assert (table["width"][0], table["length"][0]) == pytest.approx(axes)


def test_brightness_leaves_out_pixels_that_are_not_finite():
    image = np.array([[[1.0], [np.nan], [3.0], [np.inf]]])
    table = measure(np.array([[1, 1, 1, 2]]), np.eye(3), image.__getitem__, ["a"])
    np.testing.assert_array_equal(table["mean a"], [2, np.nan])
    np.testing.assert_array_equal(table["max a"], [3, np.nan])
    assert table["size"].tolist() == [2, 0]


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (17, 23), (1, 6, 7), (5, 8, 9)])
def test_connected_parts_are_numbered_as_scikit_image_numbers_them(shape):
    for seed in range(20):
        random = np.random.default_rng(seed)
        labels = random.integers(1, 4, shape) * (random.random(shape) < seed / 19)
        runs = Runs.of(labels)
        assert np.array_equal(runs.painted(runs.parts()), label(labels))


def test_channels_of_one_name_keep_their_own_columns_even_with_no_objects():
    table = measure(np.zeros((4, 4), int), np.eye(3), np.ones((4, 4, 2)).__getitem__, ["a", "a"])
    assert {"mean a [1]", "mean a [2]"} <= set(table)
    assert not any(map(len, table.values()))
