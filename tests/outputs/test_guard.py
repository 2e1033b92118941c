import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from ball_scenes import balls, divmbest
from PIL import Image

from napari_divmbest import Model, segment
from napari_divmbest.io import read_image, write_labels
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.outputs import Record, read_record, writing
from napari_divmbest.segmentation.stack import Stack

IMAGE, TRUTH, SCRIBBLES = balls((48, 56))
OTHER, _, OTHER_SCRIBBLES = balls((48, 56), seed=1)
LABEL_FILES = ["a.tif", "a.ome.tif", "a.png", "a.npy", "a.ome.zarr"]
OPTIONS = [
    ("-o", "a.tif"),
    ("-o", "raw.npy"),
    ("--model", "work.divmbest"),
    ("--summary", "results.csv"),
    ("--contact-sheet", "sheet.png"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def model():
    return segment(IMAGE, SCRIBBLES, m=1, reading="similar").model


def like(pixels=IMAGE):
    return Stack([pixels], "YX")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def command(option, name, pixels=IMAGE, scribbles=SCRIBBLES):
    tifffile.imwrite("image.tif", pixels)
    tifffile.imwrite("scribbles.tif", scribbles)
    labels = ["-o", f"labels of {pixels.sum()}.tif"] * (option != "-o")
    return "segment", "image.tif", "scribbles.tif", "-m", 1, *labels, option, name


@pytest.mark.parametrize("name", LABEL_FILES)
def test_labels_are_replaced_for_the_same_image_only(name):
    write_labels(name, SCRIBBLES, like())
    write_labels(name, TRUTH, like())
    with pytest.raises(FileExistsError, match="another input"):
        write_labels(name, SCRIBBLES, like(OTHER))
    assert np.array_equal(read_image(name).pixels, TRUTH)
    write_labels(name, SCRIBBLES, like(OTHER), overwrite=True)
    assert np.array_equal(read_image(name).pixels, SCRIBBLES)
    assert [path.name for path in Path().iterdir()] == [name]


def in_place(name):
    labels = np.load(name, mmap_mode="r+") if name.endswith("npy") else zarr.open(name)["0"]
    labels[0, 0] = 9


def with_its_text_kept(name):
    from PIL.PngImagePlugin import PngInfo

    with Image.open(name) as picture:
        text = PngInfo()
        for key, value in picture.text.items():
            text.add_text(key, value)
        picture.putpixel((0, 0), 9)
        picture.copy().save(name, pnginfo=text)


def with_its_tags_kept(name):
    with tifffile.TiffFile(name, mode="r+") as file:
        file.pages.first.tags["XResolution"].overwrite((3, 1))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("a.npy", in_place),
        ("a.zarr", in_place),
        ("a.png", with_its_text_kept),
        ("a.tif", with_its_tags_kept),
        ("a.tif", lambda name: tifffile.imwrite(name, TRUTH, append="force")),
    ],
)
def test_an_edit_is_seen_even_if_our_signature_survives(name, edit):
    write_labels(name, TRUTH, like())
    edit(name)
    before = contents()
    with pytest.raises(FileExistsError, match="edited"):
        write_labels(name, TRUTH, like())
    assert contents() == before


def test_curated_labels_are_never_a_replaceable_result():
    write_labels("a.tif", TRUTH, like(), curated=True)
    for curated in (False, True):
        with pytest.raises(FileExistsError, match="by hand"):
            write_labels("a.tif", SCRIBBLES, like(), curated=curated)
    assert divmbest(*command("-o", "a.tif")) == 2
    assert np.array_equal(tifffile.imread("a.tif"), TRUTH)


def test_a_model_replaces_only_a_model_of_the_same_image(model):
    model.save("m.npz")
    segment(IMAGE, SCRIBBLES * (np.arange(56) > 9), smoothness=2).model.save("m.npz")
    other = segment(OTHER, OTHER_SCRIBBLES, m=1).model
    with pytest.raises(FileExistsError):
        other.save("m.npz")
    assert Model.load("m.npz").settings.smoothness == 2
    np.savez("data.npz", precious=IMAGE)
    with pytest.raises(FileExistsError):
        model.save("data.npz")
    other.save("m.npz", overwrite=True)


@pytest.mark.parametrize(("option", "name"), OPTIONS)
def test_another_programs_file_is_kept_without_overwrite(capsys, option, name):
    arguments = command(option, name)
    Path(name).write_text("a year's work")
    before = contents()
    assert divmbest(*arguments) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert contents() == before
    assert divmbest(*arguments, "--overwrite") == 0
    assert read_record(name).details["image"] == "image.tif"


@pytest.mark.parametrize(("option", "name"), OPTIONS)
def test_a_command_can_be_run_again_on_its_image_and_on_no_other(option, name):
    assert divmbest(*command(option, name)) == 0
    again = command(option, name, scribbles=SCRIBBLES * (np.arange(56) > 9))
    assert divmbest(*again, "--smoothness", 2, "--spacing", "2,2") == 0
    kept = Path(name).read_bytes()
    assert divmbest(*command(option, name, OTHER, OTHER_SCRIBBLES)) == 2
    assert Path(name).read_bytes() == kept


def test_a_record_names_what_made_the_result_and_no_folder(folder):
    arguments = command("--summary", "s.json")[:3]
    paths = [folder / name for name in (*arguments[1:], "o.tif", "s.json")]
    options = "-o", paths[2], "--summary", paths[3], "--network", folder / "net", "-m", 1
    assert divmbest("segment", *paths[:2], *options) == 0
    record = read_record("o.tif")
    assert (record.details["image"], record.details["settings"]["m"]) == ("image.tif", 1)
    assert record.details["model"]
    assert record.version.encode() in paths[2].read_bytes()
    assert folder.name.encode() not in paths[2].read_bytes()
    assert json.loads(paths[3].read_text())["version"] == 1


def test_an_image_is_not_replaced_by_its_labels_even_with_overwrite(model):
    tifffile.imwrite("image.tif", IMAGE)
    write_labels("image.zarr", IMAGE, like())
    before = contents()
    with pytest.raises(ValueError, match="change the input"):
        write_labels("image.tif", TRUTH, read_image("image.tif"), overwrite=True)
    with pytest.raises(ValueError, match="change the input"):
        apply_blockwise(model, read_image("image.zarr"), "image.zarr", overwrite=True)
    assert contents() == before


def test_a_second_job_into_one_output_is_refused(model):
    refusals = []

    def second_job(*_):
        if not refusals:
            with pytest.raises(OSError, match="Another job") as refusal:
                apply_blockwise(model, like(OTHER), "a.zarr", block=32, overwrite=True)
            refusals.append(refusal)

    apply_blockwise(model, like(), "a.zarr", block=32, progress=second_job)
    apply_blockwise(model, like(), "alone.zarr", block=32)
    assert refusals
    assert np.array_equal(*(read_image(name).read() for name in ("a.zarr", "alone.zarr")))


def test_a_file_that_appears_during_a_job_is_kept():
    def write():
        with writing("a.csv", Record("table", "")) as draft:
            draft.write_text("ours")
            Path("a.csv").write_text("theirs")

    with pytest.raises(FileExistsError):
        write()
    assert contents() == {Path("a.csv"): b"theirs"}


KILLED = """
import os, pathlib, sys, numpy as np
from napari_divmbest.io import write_labels
from napari_divmbest.segmentation.stack import Stack
from ball_scenes import balls
image, truth, _ = balls((48, 56))
move = pathlib.Path.replace
pathlib.Path.replace = lambda a, b: os._exit(9) if b.name == sys.argv[1] else move(a, b)
write_labels(sys.argv[1], truth * 0, Stack([image], "YX"))
"""


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_a_killed_writer_leaves_nothing_after_the_rerun(name):
    write_labels(name, TRUTH, like())
    tests = {"PYTHONPATH": str(Path(__file__).parents[1])}
    assert (
        subprocess.run([sys.executable, "-c", KILLED, name], env=os.environ | tests).returncode == 9
    )
    with pytest.raises(FileExistsError):  # The earlier labels are still there to be kept.
        write_labels(name, TRUTH, like(OTHER))
    assert np.array_equal(read_image(name).pixels, TRUTH)
    write_labels(name, SCRIBBLES, like())
    assert [path.name for path in Path().iterdir()] == [name]


def test_a_block_job_that_died_as_it_started_runs_again(model, monkeypatch):
    def die(path, **options):
        open_group(path, **options)
        Path(path, "0.1f3.partial").touch()
        raise SystemExit

    open_group = zarr.open_group
    with monkeypatch.context() as patch:
        patch.setattr(zarr, "open_group", die)
        with pytest.raises(SystemExit):
            apply_blockwise(model, like(), "a.zarr", block=32)
    apply_blockwise(model, like(), "a.zarr", block=32)
    assert [path.name for path in Path().iterdir()] == ["a.zarr"]
    assert not list(Path().rglob("*.partial"))


def test_the_longest_names_fit_and_blocks_add_little_to_a_path(model):
    write_labels("a" * 251 + ".tif", TRUTH, like())
    model.save("é" * 125 + ".npz")
    apply_blockwise(model, like(), "b" * 250 + ".zarr", block=32)
    assert len(list(Path().iterdir())) == 3
    with pytest.raises(ValueError, match="255 bytes"):
        write_labels("a" * 252 + ".tif", TRUTH, like())
    lengths = []

    def look(*_):
        lengths.extend(len(str(path)) for path in Path().glob("c.zarr.partial/receipts/*"))

    apply_blockwise(model, like(), "c.zarr", block=32, progress=look)
    assert max(lengths) - len("c.zarr") < 60
