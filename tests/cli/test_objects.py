import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from ball_scenes import divmbest
from objects.shapes import matched, nuclei

from napari_divmbest.io import read_image, write_labels

IMAGE, SCRIBBLES, TRUTH = nuclei()
SEGMENT = "segment", "image.tif", "scribbles.tif", "-m", 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("image.tif", IMAGE)
    tifffile.imwrite("scribbles.tif", SCRIBBLES)


@pytest.fixture
def model():
    scribbles = SCRIBBLES.copy()
    scribbles[22:29, 39:41] = 3
    tifffile.imwrite("scribbles.tif", scribbles)
    assert divmbest(*SEGMENT, "--objects", "--border", 3, "-o", "o.tif", "--model", "m.npz") == 0
    return "m.npz"


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def movie():
    frames = np.stack([np.roll(IMAGE, 2 * time, 0) for time in range(3)])
    tifffile.imwrite("movie.tif", frames, imagej=True, metadata={"axes": "TYX"})
    return "movie.tif"


def test_segment_writes_and_measures_separate_objects():
    extras = "--table", "t.csv", "--contact-sheet", "s.png", "--summary", "s.json"
    assert divmbest(*SEGMENT, "--objects", "-o", "o.tif", "--spacing", 2, *extras) == 0
    objects = tifffile.imread("o.tif")
    assert matched(objects[0], TRUTH) == (12, 12)
    facts = json.loads(Path("s.json").read_text())["candidates"]
    for number, (fact, candidate) in enumerate(zip(facts, objects, strict=True), 1):
        own = [row for row in rows("t.csv") if row["candidate"] == str(number)]
        assert len(own) == fact["objects"]
        assert all(float(r["area (µm²)"]) == 4 * (candidate == int(r["label"])).sum() for r in own)


def test_the_table_of_classes_has_their_connected_parts():
    options = "--candidate", 1, "--reading", "similar", "--background", 1, "--table", "t.csv"
    assert divmbest(*SEGMENT, "-o", "o.tif", "--class-names", "medium,nuclei", *options) == 0
    assert [row["class"] for row in rows("t.csv")] == ["nuclei"] * 3


def test_the_table_of_a_series_has_tracks():
    options = "--frame", 0, "--objects", "--candidate", 1, "--table", "t.csv"
    assert divmbest("segment", movie(), "scribbles.tif", "-o", "o.tif", *options) == 0
    assert np.bincount([int(row["track"]) for row in rows("t.csv")])[1:].tolist() == [3] * 12


def test_apply_counts_separate_objects_and_follows_them(model):
    assert divmbest("apply", model, "image.tif", movie(), "-o", "out") == 0
    assert matched(tifffile.imread("out/image_labels.tif"), TRUTH) == (12, 12)
    objects = tifffile.imread("out/movie_labels.tif")
    assert np.array_equal(tifffile.imread("out/movie_classes.tif"), 2 * (objects > 0))
    assert (np.roll(objects[0], 4, 0) == objects[2])[objects[2] > 0].mean() > 0.9
    images = rows("out/images.csv")
    assert [row["class 2 count"] for row in images] == ["12"] * 4
    assert not any("class 3" in name for name in images[0])
    for row in rows("out/objects.csv")[12:]:
        assert (objects[int(row["time point"])] == int(row["track"])).sum() == int(
            row["area (px²)"]
        )
    assert divmbest("apply", model, "image.tif", movie(), "-o", "out", "--resume") == 0
    assert rows("out/images.csv") == images


def test_apply_filters_objects(model):
    assert divmbest("apply", model, "image.tif", "-o", "out", "--keep", "y=:70") == 0
    assert matched(tifffile.imread("out/image_labels.tif"), TRUTH) == (8, 8)
    assert rows("out/images.csv")[0]["class 2 count"] == "8"
    assert divmbest("apply", model, "image.tif", "-o", "out", "--keep", "weight=:70") == 2


def test_objects_in_blocks_and_curated_objects_are_counted(model):
    assert divmbest("apply", model, "image.tif", "-o", "blocks", "--block", 64) == 0
    assert rows("blocks/images.csv")[0]["class 2 count"] == "12"
    write_labels("out/image_labels.tif", TRUTH * (TRUTH < 6), read_image("image.tif"), curated=True)
    assert divmbest("apply", model, "image.tif", "-o", "out") == 0
    assert [rows("out/images.csv")[0][name] for name in ("status", "class 2 count")] == [
        "reviewed",
        "5",
    ]


@pytest.mark.parametrize("ending", ["zip", "geojson", "nii.gz"])
def test_apply_resumes_in_other_programs_formats(model, capsys, ending):
    for done in ("1 done", "0 done"):
        assert divmbest("apply", model, "image.tif", "-o", "o", "--format", ending, "--resume") == 0
        assert done in capsys.readouterr().out
    assert Path(f"o/image_labels.{ending}").is_file()
