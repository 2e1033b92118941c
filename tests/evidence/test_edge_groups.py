import numpy as np
import pytest

from napari_divmbest.evidence.edge_groups import assign_groups, fit_centres, group_weights

PLANE = [(0, 1), (1, 0), (1, 1), (1, -1)]


@pytest.mark.parametrize(
    ("shape", "offsets"),
    [((1, 17, 40), PLANE), ((3, 30, 9), PLANE), ((5, 4, 6, 7), [(0, 0, 1), (-1, 0, 0)])],
)
def test_each_direction_joins_its_nearest_centre(shape, offsets):
    pixels = np.random.default_rng(0).integers(0, 9, shape).astype(np.float32)
    centres = fit_centres(pixels, offsets, 6)
    assert np.array_equal(centres, fit_centres(pixels, offsets, 6))
    groups = assign_groups(pixels, offsets, centres)
    for k, offset in enumerate(offsets):
        for first in np.ndindex(shape[1:]):
            second = np.add(first, offset)
            if ((second >= 0) & (second < shape[1:])).all():
                difference = pixels[:, *first] - pixels[:, *second]
                for group, sign in zip(groups[k][first], (1, -1), strict=True):
                    distances = np.linalg.norm(centres - sign * difference, axis=1)
                    assert (group >= 0) == difference.any()
                    assert group < 0 or distances[group] <= distances.min() + 1e-4


def test_the_kinds_of_boundary_are_told_apart():
    pixels = np.zeros((2, 60, 60), np.float32)
    pixels[0, :, 10:13] = pixels[1, :, 40:43] = 1
    centres = fit_centres(pixels, PLANE, 10)
    assert sorted(centres.tolist()) == [[-1, 0], [0, -1], [0, 1], [1, 0]]
    groups = assign_groups(pixels, PLANE, centres)
    assert groups[0, 5, 9, 1] == groups[0, 5, 12, 0] != groups[0, 5, 42, 0]


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 5)])
def test_a_flat_image_has_only_plain_edges(shape):
    pixels = np.ones(shape, np.float32)
    assert (assign_groups(pixels, PLANE, fit_centres(pixels, PLANE, 10)) == -1).all()


def test_group_weights_count_both_directions():
    groups, weights = np.array([[0, 2], [-1, 2], [2, 2]], np.int8), np.array([1, 10, 100], np.int32)
    assert group_weights(groups, weights, 4).tolist() == [1, 0, 211, 0]
    with pytest.raises(ValueError, match="not 2 groups"):
        group_weights(groups, weights, 2)


def test_centres_must_suit_the_image():
    with pytest.raises(ValueError, match="1 channels"):
        assign_groups(np.ones((1, 4, 4), np.float32), PLANE, np.ones((2, 3), np.float32))
