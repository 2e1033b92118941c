"""The parts that need no viewer."""

import csv

import numpy as np
import pytest
from skimage import measure as skimage_measure

from napari_divmbest.io.table import write_table
from napari_divmbest.objects.instances import split_instances
from napari_divmbest.objects.masks import cores
from napari_divmbest.objects.measuring import measure
from napari_divmbest.objects.mixing import disputed_region, next_version
from napari_divmbest.segmentation.sparse import SparseLabels


def ball(shape, centre, radius, spacing=1):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    return np.linalg.norm(offsets, axis=-1) <= radius


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (13, 17), (3, 6, 7), (2, 2, 5, 4)])
def test_stroke_counts_match_labelling_each_plane(shape):
    random = np.random.default_rng(0)
    for _ in range(20):
        labels = random.choice([0, 3, 70000], shape, p=[0.5, 0.3, 0.2])
        planes = labels.reshape(-1, *shape[-2:])
        wanted = {
            value: sum(skimage_measure.label(plane == value).max() for plane in planes)
            for value in np.unique(labels[labels > 0]).tolist()
        }
        assert SparseLabels.of(labels).count_strokes(shape) == wanted


def test_marks_combine_as_dense_arrays_do():
    older, newer = np.random.default_rng(0).integers(0, 3, (2, 8, 9))
    merged = SparseLabels.of(older).updated(SparseLabels.of(newer))
    assert merged == SparseLabels.of(np.where(newer, newer, older))
    changed = SparseLabels.of(newer).changed_since(SparseLabels.of(older))
    assert changed.tolist() == np.flatnonzero((newer > 0) & (newer != older)).tolist()


def test_cores_mark_every_piece_and_leave_its_outline_free():
    classes = 1 + (ball((60, 60), (20, 20), 14) | ball((60, 60), (50, 50), 2)).astype(np.uint8)
    scribbles = cores(classes, (1, 1))
    assert (scribbles[20, 20], scribbles[50, 50], scribbles[2, 57]) == (2, 2, 1)
    assert not scribbles[20, 32:38].any()
    assert (scribbles == classes)[scribbles > 0].all()


def test_a_click_finds_the_nearest_disputed_region_only():
    candidates = np.ones((3, 20, 20), int)
    candidates[1, 2:5, 2:5] = candidates[2, 12:15, 12:15] = 2
    assert (disputed_region(candidates, (6, 3), reach=2) == (candidates[1] == 2)).all()
    assert disputed_region(candidates, (8, 8), reach=2) is None


def test_cycling_skips_repeated_versions():
    versions = np.array([[1, 1], [1, 1], [2, 1], [1, 1], [2, 2]])
    assert [next_version(versions, versions[shown]) for shown in (0, 2, 3, 4)] == [2, 4, 2, 0]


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


def test_measurements_match_regionprops():
    random = np.random.default_rng(0)
    labels, image = random.integers(0, 4, (2, 3, 8, 9)), random.random((2, 3, 8, 9, 2))
    spacing, origin = (2, 0.5, 0.25), (10, 20, 30)
    measured = measure(labels, image.__getitem__, spacing, origin)
    wanted = [
        region
        for frame, pixels in zip(labels, image, strict=True)
        for region in skimage_measure.regionprops(frame, pixels, spacing=spacing)
    ]
    for one, region in zip(measured, wanted, strict=True):
        assert (one.label, one.size) == (region.label, pytest.approx(region.area))
        assert one.centroid == pytest.approx(np.add(region.centroid, origin))
        assert one.means == pytest.approx(region.intensity_mean)


def test_means_leave_out_pixels_that_are_not_finite():
    image = np.array([[[1.0], [np.nan], [3.0], [np.inf]]])
    first, second = measure(np.array([[1, 1, 1, 2]]), image.__getitem__, (1, 1), (0, 0))
    assert first.means == (2,)
    assert np.isnan(second.means[0])


def test_names_in_a_table_stay_text(tmp_path):
    names = ["=1+1", " @cmd", "-ve", "007", "1-2", 'a,"b"\nc', "µ", ""]
    write_table(tmp_path / "table.csv", ["=name", "size"], [[name, -1.5] for name in names])
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "size"]
    assert [row[0] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]
    assert {row[1] for row in rows} == {"-1.5"}
