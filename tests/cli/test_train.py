from pathlib import Path

import numpy as np
import pytest
import tifffile
from ball_scenes import balls, divmbest
from PIL import Image

from napari_divmbest import Model, train
from napari_divmbest.io import Legend, write_labels
from napari_divmbest.jobs.tables import write_tables
from napari_divmbest.segmentation.stack import Stack

FIRST, SECOND, OTHER = balls((48, 56)), balls((60, 40), 1), balls((48, 56), 2)
FILES = "in/a.tif", "strokes/a_strokes.png", "in/b.tif", "strokes/b.png"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("strokes").mkdir()
    for (image, _, scribbles), names in zip((FIRST, SECOND), (FILES[:2], FILES[2:]), strict=True):
        tifffile.imwrite(names[0], image)
        Image.fromarray(scribbles).save(names[1])
    tifffile.imwrite("in/c.tif", OTHER[0])


def overlap(labels, truth):
    return (labels & truth).sum() / (labels | truth).sum()


@pytest.mark.parametrize("files", [FILES, ("in", "strokes")])
def test_the_command_gives_what_the_function_gives(files):
    assert divmbest("train", *files[:2], "-o", "m.npz", "-m", 2) == 0
    assert divmbest("train", *files, "-o", "m.npz", "-m", 2, "--summary", "s.json") == 0
    expected = train([FIRST[0], SECOND[0]], [FIRST[2], SECOND[2]], m=2).apply(OTHER[0])
    assert np.array_equal(Model.load("m.npz").apply(OTHER[0]), expected)
    assert divmbest("apply", "m.npz", "in", "-o", "out") == 0
    assert overlap(tifffile.imread("out/c_labels.tif") == 2, OTHER[1] == 2) > 0.9


@pytest.mark.parametrize("command", ["train -o m.npz", "segment -o a.tif --model m.npz"])
def test_a_model_takes_its_class_names_to_the_tables(command):
    name, *options = command.split()
    assert divmbest(name, *FILES[:2], *options, "--class-names", "glass,bead") == 0
    assert Model.load("m.npz").class_names == {1: "glass", 2: "bead"}
    assert divmbest("apply", "m.npz", "in/c.tif", "-o", "out") == 0
    assert "bead fraction" in Path("out/images.csv").read_text("utf-8")
    assert "bead fraction" in write_tables("out").images.read_text("utf-8")


def test_a_colour_is_one_class_though_a_file_lacks_another():
    pens = np.array([(255, 255, 255), (255, 0, 0), (0, 0, 255)], np.uint8)
    Image.fromarray(pens[FIRST[2] & 1]).save(FILES[1])
    Image.fromarray(pens[SECOND[2] & 2]).save(FILES[3])
    assert divmbest("train", *FILES, "-o", "m.npz") == 0
    assert overlap(Model.load("m.npz").apply(OTHER[0])[0] == 2, OTHER[1] == 2) > 0.8


def test_channels_are_matched_by_name_and_a_series_teaches_by_its_frames():
    def save(name, image, names):
        planes = {"dapi": image, "gfp": 210 - image}
        pixels = np.stack([[planes[name.lower()] for name in names]] * 2)
        tifffile.imwrite(name, pixels, metadata={"axes": "TCYX", "Channel": {"Name": names}})

    save("a.ome.tif", FIRST[0], ["DAPI", "GFP"])
    models = []
    for names in (["DAPI", "GFP"], ["gfp", "dapi"]):
        save("b.ome.tif", SECOND[0], names)
        files = "a.ome.tif", FILES[1], "b.ome.tif", FILES[3]
        assert divmbest("train", *files, "--frame", 1, "-o", "m.npz") == 0
        models.append(Model.load("m.npz"))
    assert models[1].channel_names == ("DAPI", "GFP")
    image = np.stack([OTHER[0], 210 - OTHER[0]], -1)
    assert np.array_equal(*(model.apply(image) for model in models))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in/a.tif -o m.npz", "then its scribbles"),
        ("in/a.tif strokes/b.png -o m.npz", "in/a.tif with strokes/b.png"),
        ("in in -o m.npz", "holds the scribbles"),
        ("in/c.tif strokes -o m.npz", "the name of 0 images"),
        ("in strokes -o in/c.tif", "--overwrite"),
        ("in strokes -o in/b.tif --overwrite", "change the input"),
        ("in strokes -o m.npz --summary m.npz", "m.npz"),
    ],
)
def test_a_mistake_gets_one_line(capsys, arguments, words):
    assert divmbest("train", *arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not Path("m.npz").exists()


def test_a_folder_of_drawings_teaches_with_the_background_lowest():
    for name, (image, _, strokes), names in (
        ("a.tif", FIRST, {2: "Ball"}),
        ("b", SECOND, {1: "Background", 2: "ball"}),
    ):
        kept = strokes * np.isin(strokes, list(names))
        write_labels(f"drawn/{name}.geojson", kept, Stack([image], "YX"), legend=Legend(names))
    assert divmbest("train", "in", "drawn", "-o", "m.npz", "-m", 1) == 0
    model = Model.load("m.npz")
    assert model.classes.tolist() == [1, 2]
    assert model.class_names == {1: "Background", 2: "Ball"}
    assert overlap(model.apply(OTHER[0])[0] == 2, OTHER[1] == 2) > 0.8


def test_scribbles_that_we_exported_teach_too(capsys):
    Path(FILES[3]).unlink()
    write_labels("strokes/b_labels.tif", SECOND[2], Stack([SECOND[0]], "YX"), curated=True)
    assert divmbest("train", "in", "strokes", "-o", "m.npz", "-m", 1) == 0
    assert "from 2 image" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command", ["segment --border 9", "segment --background 2", "train --border 1"]
)
def test_a_class_that_objects_would_pass_over_is_refused(capsys, command):
    name, option, value = command.split()
    assert divmbest(name, *FILES[:2], "-o", "out.tif", "--objects", option, value) == 2
    assert f"{option} must be" in capsys.readouterr().err
