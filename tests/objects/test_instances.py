import numpy as np
import pytest
from objects.shapes import ball
from skimage import measure as skimage_measure

from napari_divmbest.objects.instances import split_instances


@pytest.mark.parametrize("radius", [6, 15, 60])
def test_touching_discs_split_and_an_ellipse_or_a_pinhole_does_not(radius):
    shape, middle = (4 * radius, 6 * radius), 2 * radius
    pair = ball(shape, (middle, middle), radius) | ball(shape, (middle, 3.6 * radius), radius)
    instances = split_instances(pair.astype(int), (1, 1))
    assert ((instances > 0) == pair).all()
    assert np.bincount(instances.ravel())[1:] == pytest.approx([pair.sum() / 2] * 2, rel=0.1)
    ellipse = ball(shape, (middle, 3 * radius), radius, (1, 0.4))
    ellipse[middle, 3 * radius] = False
    assert split_instances(ellipse.astype(int), (1, 1)).max() == 1


@pytest.mark.parametrize("radius", [5, 20])
def test_a_long_object_stays_whole_where_it_narrows_but_rods_end_to_end_part(radius):
    rows, columns = np.indices((4 * radius, 30 * radius)) / radius
    worm = abs(rows - 2) < 1 + 0.4 * np.sin(columns * 2 * np.pi / 10)
    assert split_instances(worm.astype(int), (1, 1)).max() == 1
    rods = np.hypot(rows - 2, np.maximum(abs(abs(columns - 15) - 4.85) - 4, 0)) <= 1
    assert skimage_measure.label(rods).max() == 1
    assert split_instances(rods.astype(int), (1, 1)).max() == 2


def test_splitting_uses_spacing_and_keeps_time_points_apart():
    shape, spacing = (14, 30, 30), (4, 1, 1)
    pair = ball(shape, (4, 15, 15), 12, spacing) | ball(shape, (9, 15, 15), 12, spacing)
    instances = split_instances(np.stack([pair, pair]).astype(int), spacing)
    assert [np.unique(frame).tolist() for frame in instances] == [[0, 1, 2], [0, 3, 4]]


@pytest.mark.parametrize("radius", [6, 10, 25])
@pytest.mark.parametrize(("rise", "shift"), [(2, 0), (3**0.5, 1)], ids=["square", "honeycomb"])
def test_fifty_round_nuclei_that_just_touch_are_fifty(radius, rise, shift):
    rows, columns = np.indices((5, 10)).reshape(2, -1)
    centres = (np.stack([rows * rise, 2 * columns + shift * (rows % 2)], axis=1) + 2) * radius
    mask = np.any([ball((12 * radius, 23 * radius), at, radius + 0.5) for at in centres], axis=0)
    assert skimage_measure.label(mask).max() == 1
    instances = split_instances(mask.astype(int), (1, 1))
    assert instances.max() == len(set(instances[*centres.astype(int).T])) == 50
