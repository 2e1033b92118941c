"""The parts that need no viewer."""

import csv

import numpy as np
import pytest
from objects.shapes import ball
from skimage import measure as skimage_measure

from napari_divmbest.candidates.mixing import disputed_region, next_version
from napari_divmbest.io.table import write_table
from napari_divmbest.objects.masks import cores
from napari_divmbest.segmentation.marks import Marks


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
        assert Marks.of(labels).count_strokes() == wanted


def test_marks_combine_as_dense_arrays_do():
    older, newer = np.random.default_rng(0).integers(0, 3, (2, 8, 9))
    merged = Marks.of(older).updated(Marks.of(newer))
    assert merged == Marks.of(np.where(newer, newer, older))
    np.testing.assert_array_equal(Marks.of(older).values_at(np.arange(72)), older.ravel())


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


def test_names_in_a_table_stay_text(tmp_path):
    names = ["=1+1", " @cmd", "-ve", "007", "1-2", 'a,"b"\nc', "µ", ""]
    write_table(tmp_path / "table.csv", ["=name", "size"], [[name, -1.5] for name in names])
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "size"]
    assert [row[0] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]
    assert {row[1] for row in rows} == {"-1.5"}
