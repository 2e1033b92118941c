"""Other programs' files, through the command line."""

import json

import numpy as np
import pytest
import tifffile

from napari_divmbest.cli import main
from napari_divmbest.io import Legend, read_image, write_labels


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, columns = np.indices((64, 96))
    truth = 1 + (np.hypot(rows - 30, columns - 40) < 16)
    pixels = (80 * truth + np.random.default_rng(0).normal(0, 6, truth.shape)).astype(np.uint8)
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(pixels, subifds=1)
        file.write(pixels[::2, ::2], subfiletype=1)
    return truth


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("name", ["RoiSet.zip", "strokes.geojson"])
def test_a_drawing_is_taken_as_scribbles_on_any_level(truth, name, level, capsys):
    strokes = np.zeros_like(truth)
    strokes[24:36, 34:46], strokes[4:8, 4:90], strokes[20:60, 70:74] = 2, 1, 1
    write_labels(name, strokes, read_image("a.ome.tif"), legend=Legend({1: "bg", 2: "cell"}))
    options = ["-o", "out.tif", "--candidate", "1", "--level", str(level)]
    assert main(["segment", "a.ome.tif", name, *options]) == 0
    assert "1 is bg, 2 is cell" in capsys.readouterr().err
    found, wanted = tifffile.imread("out.tif") == 2, truth[:: level + 1, :: level + 1] == 2
    assert (found & wanted).sum() / (found | wanted).sum() > 0.9


def test_each_scene_gets_its_own_labels_and_a_damaged_file_stops_none(tmp_path, data):
    whole = (data / "files/two_scenes.czi").read_bytes()
    (tmp_path / "day").mkdir()
    (tmp_path / "day/cut.czi").write_bytes(whole[:300_000])
    (tmp_path / "day/whole.czi").write_bytes(whole)
    pixels = read_image("day/whole.czi", image=1).pixels
    strokes = (pixels < np.percentile(pixels, 20)) + 2 * (pixels > np.percentile(pixels, 99))
    np.save("strokes.npy", strokes)
    options = ["--position", "scene 2", "-m", "1", "-o", "out.tif", "--model", "model.npz"]
    assert main(["segment", "day/whole.czi", "strokes.npy", *options]) == 0
    options = ["-o", "labels", "--summary", "s.json", "--stroke-free"]
    assert main(["apply", "model.npz", "day", *options]) == 1
    files = json.loads((tmp_path / "s.json").read_text())["files"]
    assert "cut.czi" in files[0]["message"]
    first, second = (read_image(one["output"]) for one in files[1:])
    assert first.spacing == pytest.approx((0.3, 0.19564, 0.19564), rel=1e-4)
    assert not np.array_equal(first.pixels, second.pixels)
