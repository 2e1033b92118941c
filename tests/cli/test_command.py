import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import fields

import numpy as np
import pytest
import tifffile
from ball_scenes import agreement, balls, best_agreement, divmbest
from PIL import Image
from skimage.segmentation import flood

from napari_divmbest import Model, Settings, segment
from napari_divmbest.io import is_image, read_image, write_labels
from napari_divmbest.segmentation.stack import Stack

IMAGE, TRUTH, SCRIBBLES = balls((48, 56))
SEGMENT = "segment", "image.tif", "scribbles.png"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("image.tif", IMAGE)
    Image.fromarray(SCRIBBLES).save("scribbles.png")
    return tmp_path


def summary(capsys, *arguments):
    capsys.readouterr()
    assert divmbest(*arguments, "--summary", "-") == 0
    return json.loads(capsys.readouterr().out)


def modules_after(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
        "from napari_divmbest.cli import main; sys.exit(main())"
    )
    blind = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, env=blind)
    assert run.returncode == 0, run.stderr
    return set(run.stdout.decode().splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not modules_after("segment", "--help") & {"numpy", "napari", "qtpy"}


def test_a_small_job_needs_no_screen_qt_or_dask():
    loaded = modules_after(*SEGMENT, "-o", "out.tif", "--contact-sheet", "sheet.png")
    assert not loaded & {"napari", "qtpy", "dask", "zarr", "sklearn"}


def test_the_command_gives_what_the_function_gives(capsys):
    extras = "--model", "model.npz", "--contact-sheet", "sheet.png"
    facts = summary(capsys, *SEGMENT, "-o", "new/out.tif", "-m", 3, "--smoothness", 0.5, *extras)
    result = segment(IMAGE, SCRIBBLES, m=3, smoothness=0.5)
    assert np.array_equal(tifffile.imread("new/out.tif"), result.labels)
    assert [one["name"] for one in facts["candidates"]] == result.names
    assert facts["candidates"][0]["pixels"]["2"] == (result.labels[0] == 2).sum()
    assert facts["notes"] == result.notes
    assert Model.load("model.npz").names == result.names
    assert read_image("sheet.png").shape[1] > 800


def test_every_setting_is_an_option(capsys):
    assert divmbest("segment", "--help") == 0
    text = capsys.readouterr().out
    assert all(f"--{field.name.replace('_', '-')}" in text for field in fields(Settings))


CHOICES = [
    (field.name, value)
    for field in fields(Settings)
    for value in field.metadata.get("choices", ())
    if field.name != "features"
]


@pytest.mark.parametrize(("name", "value"), [*CHOICES, ("k", 2), ("superpixels", 200)])
def test_every_reading_method_and_measure_runs(capsys, name, value):
    facts = summary(capsys, *SEGMENT, "-o", "out.tif", "-m", 3, f"--{name}", value)
    assert facts["settings"][name] == value
    labels = tifffile.imread("out.tif")
    assert labels.shape == (len(facts["candidates"]), *IMAGE.shape)
    assert (labels == SCRIBBLES)[:, SCRIBBLES > 0].all()


@pytest.mark.parametrize("flag", ["thin", "keep_map"])
def test_switches(capsys, flag):
    facts = summary(capsys, *SEGMENT, "-o", "out.tif", f"--{flag.replace('_', '-')}")
    assert facts["settings"][flag] is True


def test_coloured_strokes_one_candidate_and_a_background(capsys):
    colours = np.array([(255, 255, 255), (0, 0, 255), (255, 0, 0)], np.uint8)
    Image.fromarray(colours[SCRIBBLES]).save("scribbles.png")
    facts = summary(capsys, *SEGMENT, "-o", "out.png", "--candidate", 1, "--background", 2)
    assert [one["colour"] for one in facts["classes"]] == ["#ff0000", "#0000ff"]
    expected = segment(IMAGE, np.array([0, 2, 1])[SCRIBBLES]).labels[0] == 1
    assert np.array_equal(read_image("out.png").pixels, expected)


@pytest.mark.parametrize("layout", ["first", "last", "single", "bytes"])
@pytest.mark.parametrize("scribbles", [[], ["scribbles.png"]])
def test_scores_in_place_of_scribbles_or_beside_them(layout, scribbles):
    scores = np.stack([TRUTH == 1, TRUTH == 2]) * 0.8 + 0.1
    layouts = {"first": scores, "last": np.moveaxis(scores, 0, -1), "single": scores[1]}
    np.save("scores.npy", layouts.get(layout, (255 * scores).astype(np.uint8)))
    assert (
        divmbest("segment", "image.tif", *scribbles, "--scores", "scores.npy", "-o", "o.tif") == 0
    )
    assert best_agreement(tifffile.imread("o.tif"), TRUTH) > 0.97


def test_a_further_channel_is_used():
    tifffile.imwrite("blank.tif", np.zeros_like(IMAGE))
    assert (
        divmbest("segment", "blank.tif", "scribbles.png", "--channel", "image.tif", "-o", "o.tif")
        == 0
    )
    assert best_agreement(tifffile.imread("o.tif"), TRUTH) > 0.97


@pytest.mark.parametrize("slices", [1, 2, 3, 9])
def test_bare_stacks_are_depth_with_a_word_on_it(capsys, slices):
    image, _, scribbles = balls((slices, 32, 32), count=2)
    options = {"photometric": "rgb", "planarconfig": "separate"} if slices == 3 else {}
    tifffile.imwrite("a.tif", image, **options)
    tifffile.imwrite("b.tif", scribbles, **options)
    facts = summary(capsys, "segment", "a.tif", "b.tif", "-o", "out.tif", "-m", 1)
    assert tifffile.imread("out.tif").shape == (1, slices, 32, 32)
    assert any("--axes" in note for note in facts["notes"]) == (slices > 1)
    assert "C" not in facts["image"]["axes"]


@pytest.mark.parametrize(("option", "axes"), [("--slice", "ZYX"), ("--frame", "TYX")])
def test_a_painted_plane_goes_onto_a_slice_or_a_time_point(capsys, option, axes):
    tifffile.imwrite("image.tif", np.stack([IMAGE] * 5))
    facts = summary(capsys, *SEGMENT, option, 3, "-o", "o.tif", "--contact-sheet", "sheet.png")
    assert facts["image"]["axes"] == axes
    labels = tifffile.imread("o.tif")
    assert (labels[:, 3] == SCRIBBLES)[:, SCRIBBLES > 0].all()
    assert best_agreement(labels, np.stack([TRUTH] * 5)) > 0.97


def test_levels_and_regions_of_a_pyramid(capsys):
    with tifffile.TiffWriter("image.tif", ome=True) as file:
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        file.write(IMAGE.repeat(2, 0).repeat(2, 1), subifds=1, metadata=sizes)
        file.write(IMAGE, subfiletype=1)
    assert summary(capsys, *SEGMENT, "-o", "o.tif")["image"]["level"] == 1
    assert read_image("o.tif").spacing == (1, 1)
    assert divmbest(*SEGMENT, "-o", "o.zarr", "--level", 0, "--region", "y=20:80,x=10:90") == 0
    part = read_image("o.zarr").with_axis("C")
    assert part.translate[1:] == (10, 5)
    assert best_agreement(part.pixels, TRUTH.repeat(2, 0).repeat(2, 1)[20:80, 10:90]) > 0.97


def large_files(side):
    image, truth, scribbles = balls((side, side), count=30)
    write_labels("image.zarr", image, Stack([image], "YX"))
    write_labels("scribbles.zarr", scribbles, Stack([image], "YX"))
    return truth


def test_what_does_not_fit_goes_block_by_block_or_is_refused(capsys):
    truth = large_files(800)
    command = "segment", "image.zarr", "scribbles.zarr", "--memory", "0.05", "-m", 2
    assert divmbest(*command, "-o", "out.tif") == 2
    assert ".ome.zarr" in capsys.readouterr().err
    facts = summary(capsys, *command, "-o", "out.ome.zarr", "--contact-sheet", "sheet.png")
    assert facts["approximate"]
    assert facts["blocks"]["count"] > 1
    labels = read_image("out.ome.zarr").with_axis("C").pixels
    touched = 1 + flood(truth, (400, 400))  # The strokes may mean that ball, or all of them.
    assert max(best_agreement(labels, one) for one in (truth, touched)) > 0.97


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends no SIGINT to a child")
def test_ctrl_c_stops_in_one_line_and_the_same_command_resumes(folder, capsys):
    truth = large_files(480)
    command = ["segment", "image.zarr", "scribbles.zarr", "-o", "out.zarr", "--block", "60"]
    command += ["--candidate", "1", "--reading", "similar", "-q"]
    options = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "napari_divmbest", *command], **options) as job:
        while job.poll() is None and len(list(folder.glob("out.zarr.partial/receipts/0-?"))) < 4:
            time.sleep(0.005)
        job.send_signal(signal.SIGINT)
        (message,) = job.stderr.read().splitlines()
    assert job.returncode == 130
    assert "goes on from there" in message
    assert not (folder / "out.zarr").exists()
    assert summary(capsys, *command)["blocks"]["resumed"] > 0
    assert agreement(read_image("out.zarr").pixels, truth) > 0.97


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "COMMAND"),
        ("segment image.tif scribbles.png", "-o"),
        ("segment image.tif -o o.tif", "--scores"),
        ("segment gone.tif scribbles.png -o o.tif", "gone.tif does not exist"),
        ("segment . scribbles.png -o ../o.tif", "folder"),
        ("segment image.tif small.png -o o.tif", "needs 48x56"),
        ("segment image.tif empty.png -o o.tif", "no scribbles"),
        ("segment image.tif one.png -o o.tif", "second class"),
        ("segment image.tif halves.tif -o o.tif", "whole numbers"),
        ("segment image.tif --scores small.png -o o.tif", "for each class"),
        ("segment image.tif scribbles.png -o image.tif", "would change the input"),
        ("segment image.tif scribbles.png -o o.tif --contact-sheet scribbles.png", "the input"),
        ("segment image.tif scribbles.png -o o.tif --summary o.tif", "written over"),
        ("segment image.tif scribbles.png -o one.png/o.tif", "Cannot write"),
        ("segment image.tif scribbles.png -o halves.tif", "--overwrite"),
        ("segment image.tif scribbles.png -o o.tif --region y=0:9", "leaves out strokes"),
        ("segment image.tif scribbles.png -o o.tif --contact-sheet o.jpg", "in .png"),
        ("segment scribbles.png channels.tif -o o.tif", "come after the image"),
        ("segment image.tif scribbles.png -o o.jpg", ".tif"),
        ("segment image.tif scribbles.png -o o.png", "--candidate"),
        ("segment image.tif scribbles.png -o o.tif -m 0", "from 1"),
        ("segment image.tif scribbles.png -o o.tif --diversity nan", "diversity"),
        ("segment image.tif scribbles.png -o o.tif --candidate 9", "no candidate 9"),
        ("segment image.tif scribbles.png -o o.tif --axes ZYX", "2 letters"),
        ("segment image.tif scribbles.png -o o.tif --spacing 1,2,3", "axes YX"),
        ("segment image.tif scribbles.png -o o.tif --level 2", "only level 0"),
        ("segment image.tif scribbles.png -o o.tif --slice 2", "no depth 2"),
        ("segment image.tif scribbles.png -o o.tif --region 1,2", "y=0:512"),
        ("segment image.tif scribbles.png -o o.tif --background 7", "(1, 2)"),
        ("segment image.tif scribbles.png -o o.tif --block 20", ".ome.zarr"),
        ("segment image.tif scribbles.png -o o.tif --measure label_cost --method joint", "greedy"),
        ("apply image.tif image.tif -o out", "model first"),
        ("apply gone.npz image.tif -o out", "gone.npz"),
        ("gui gone.tif", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(folder, capsys, arguments, words):
    pictures = {"small": SCRIBBLES[:9], "empty": SCRIBBLES * 0, "one": SCRIBBLES & 1}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(f"{name}.png")
    tifffile.imwrite("halves.tif", SCRIBBLES / 2)
    tifffile.imwrite("channels.tif", np.stack([IMAGE] * 2))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert divmbest(*arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("divmbest: error:")
    assert words in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_every_awkward_file_is_segmented_and_keeps_its_geometry(data):
    paths = sorted(filter(is_image, (data / "files").iterdir()))
    assert len(paths) >= 21
    for path in paths:
        image = read_image(path)
        scribbles = np.zeros(image.label_shape, np.uint8)
        height, width = scribbles.shape[-2:]
        plane = scribbles[tuple(length // 2 for length in scribbles.shape[:-2])]
        plane[0, : width // 2 + 1], plane[height // 2, width // 3 : width // 3 * 2 + 1] = 3, 7
        tifffile.imwrite("s.tif", scribbles, photometric="minisblack")
        assert divmbest("segment", path, "s.tif", "-o", "o.tif", "-m", 2, "--overwrite") == 0, path
        labels = tifffile.imread("o.tif")
        assert labels.shape[1:] == scribbles.shape
        assert (labels == scribbles)[:, scribbles > 0].all()
        again = read_image("o.tif")
        assert again.label_axes == image.label_axes
        assert again.spacing == pytest.approx(image.spacing)


@pytest.mark.parametrize(("is_terminal", "quiet"), [(True, []), (True, ["-q"]), (False, [])])
def test_a_terminal_gets_a_progress_bar_at_once(capsys, monkeypatch, is_terminal, quiet):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert divmbest(*SEGMENT, "-o", "o.tif", *quiet) == 0
    assert ("0%|" in capsys.readouterr().err) == (is_terminal and not quiet)
