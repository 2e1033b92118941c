import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from ball_scenes import agreement, balls, divmbest

from napari_divmbest import Cancelled, segment
from napari_divmbest.io import read_image, write_labels
from napari_divmbest.jobs.batch import apply_batch
from napari_divmbest.outputs import atomic_path

SHAPE = (48, 56)
IMAGE, TRUTH, SCRIBBLES = balls(SHAPE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def model():
    return segment(IMAGE, SCRIBBLES, m=2, reading="similar").model


def save(name, seed=0, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, balls(SHAPE, seed)[0], **options)


def statuses(report):
    return {file.input.name: file.status for file in report.files}


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("options", [{}, {"curated": True}])
def test_labels_that_a_user_wrote_are_kept(model, options, resume):
    save("data/a.tif")
    write_labels("data/a_labels.tif", SCRIBBLES, read_image("data/a.tif"), **options)
    report = apply_batch(model, "data", "data", resume=resume)
    assert np.array_equal(tifffile.imread("data/a_labels.tif"), SCRIBBLES)
    assert statuses(report) == {"a.tif": "skipped" if options else "failed"}
    assert "by hand" in report.text


@pytest.mark.parametrize("options", [[], ["--resume"], ["--format", "ome.zarr"]])
def test_another_days_labels_are_kept(model, capsys, options):
    model.save("m.npz")
    save("day1/A01.tif", 1)
    save("day2/A01.tif", 2)
    assert divmbest("apply", "m.npz", "day1", "-o", "labels", *options) == 0
    (result,) = Path("labels").glob("A01_labels.*")
    first = read_image(result).read()
    assert divmbest("apply", "m.npz", "day2", "-o", "labels", *options) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert np.array_equal(read_image(result).read(), first)
    assert divmbest("apply", "m.npz", "day2", "-o", "labels", "--overwrite", *options) == 0
    assert not np.array_equal(read_image(result).read(), first)


@pytest.mark.parametrize("change", ["model", "candidate", "background", "spacing", "pixel size"])
def test_a_resume_keeps_only_the_same_jobs_labels(model, change):
    save("a.tif")
    job = {"model": model, "inputs": "a.tif", "output": "out", "resume": True}
    assert [apply_batch(**job).files[0].status for _ in range(2)] == ["done", "skipped"]
    if change == "pixel size":
        save("a.tif", imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    elif change == "model":
        job["model"] = segment(IMAGE, SCRIBBLES, m=1, reading="similar", smoothness=3).model
    else:
        job[change] = {"candidate": 1, "background": 1, "spacing": (2, 2)}[change]
    assert apply_batch(**job).files[0].status == "done"


def test_a_resume_follows_a_move_and_does_not_trust_a_cut_file(model):
    save("here/in/a.tif")
    save("here/in/b.tif", 1)
    apply_batch(model, "here/in", "here/out")
    Path("here").rename("there")
    os.truncate("there/out/b_labels.tif", 200)
    report = apply_batch(model, "there/in", "there/out", resume=True)
    assert statuses(report) == {"a.tif": "skipped", "b.tif": "failed"}


def test_a_batch_tidies_up_after_killed_jobs_and_spares_live_ones(model):
    save("a.tif")
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        apply_batch(
            model, "a.tif", "out", block=16, cancel=cancel, progress=lambda *_: cancel.set()
        )
    assert Path("out/a_labels.ome.zarr.partial").exists()
    for name in (".unfinished-0.lock", ".unfinished-0-new.tif"):
        Path("out", name).touch()
    with atomic_path("out/live.txt") as draft:
        draft.touch()
        apply_batch(model, "a.tif", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a_labels.tif", "live.txt"]


def test_an_image_that_the_model_cannot_be_trusted_on_is_named_and_not_done(model):
    save("a.tif")
    tifffile.imwrite("b.tif", IMAGE.astype(np.uint16) * 250)
    report = apply_batch(model, ".", "out")
    assert statuses(report) == {"a.tif": "done", "b.tif": "failed"}
    assert "b.tif: the model cannot be trusted" in report.text
    assert not Path("out/b_labels.tif").exists()


def test_whatever_may_be_an_image_is_listed(model, monkeypatch):
    for name in ("in/a.tif", "in/locked/b.tif", "in/out/raw.tif", "elsewhere/c.tif"):
        save(name)
    unread = ["b.nii.gz", "c.dcm", "d.ics", "IM0001", "e.unheard-of"]
    for name in (*unread, "notes.txt", "Thumbs.db", "plate.XLSX"):
        Path("in", name).write_text("something")
    Path("in/link").symlink_to("../elsewhere")
    Path("in/circle").symlink_to(".")
    Path("in/gone.tif").symlink_to("nowhere.tif")
    iterdir = Path.iterdir

    def refusing(path):
        if path.name == "locked":
            raise PermissionError(13, "Permission denied", str(path))
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    report = apply_batch(model, "in", "in/out")
    failed = dict.fromkeys([*unread, "locked", "gone.tif"], "failed")
    assert statuses(report) == failed | dict.fromkeys(["a.tif", "c.tif", "raw.tif"], "done")
    assert "locked: Permission denied" in report.text


def test_our_other_results_are_not_taken_for_images(model):
    save("in/a.tif")
    tifffile.imwrite("s.tif", SCRIBBLES)
    outputs = "-o", "in/candidates.ome.zarr", "--contact-sheet", "in/sheet.png", "--model", "in/m"
    assert divmbest("segment", "in/a.tif", "s.tif", "-m", 2, *outputs) == 0
    assert statuses(apply_batch(model, "in", "out")) == {"a.tif": "done"}


def test_labels_stay_within_the_output_and_long_names_apart(model, monkeypatch):
    for seed, name in enumerate(("data/" + "a" * 250 + "1.tif", "data/" + "a" * 250 + "2.tif")):
        save(name, seed)
    save("other.tif")
    Path("data/below").mkdir()
    monkeypatch.chdir("data/below")
    report = apply_batch(model, ["..", "../../other.tif"], "../../out")
    assert not report.failed
    assert len(list(Path("../../out/data").iterdir())) == 2


def test_an_empty_field_is_done_and_every_such_file_is_named(model):
    for name in "abc":
        tifffile.imwrite(f"{name}.tif", balls(SHAPE, ord(name), radius=-1)[0])
    report = apply_batch(model, ".", "out")
    assert set(statuses(report).values()) == {"done"}
    assert "a.tif, b.tif, c.tif: It is all one class." in report.text


# No two are alike where the strokes lie, so any other order gives other labels.
PLANES = np.stack([IMAGE, 210 - IMAGE, balls(SHAPE, radius=-1)[0], IMAGE * 0])


@pytest.fixture(scope="module")
def named_model():
    model = segment(PLANES[:3], SCRIBBLES, channel_axis=0, m=1, reading="similar").model
    assert agreement(model.apply(PLANES[:3], channel_axis=0)[0], TRUTH) > 0.9
    return replace(model, channel_names=("Lyso", "Mito", "DAPI"))


def with_channels(names, planes):
    metadata = {"axes": "CYX", "Channel": {"Name": names.split(",")}}
    pixels = PLANES[list(map(int, planes))]
    tifffile.imwrite("a.ome.tif", pixels, photometric="minisblack", metadata=metadata)
    return "a.ome.tif"


@pytest.mark.parametrize(
    ("names", "planes"),
    [
        ("dapi,mito,lyso", "210"),
        ("DAPI,Mito,Lysosome", "210"),
        ("MitoTracker Red,405 DAPI,GFP,LYSO-1", "1230"),
        ("DAPI,Channel 2,Lyso", "210"),
        ("Channel 1,Channel 2,Channel 3", "012"),
    ],
)
def test_channels_are_matched_by_name(named_model, names, planes):
    (file,) = apply_batch(named_model, with_channels(names, planes), "out").files
    expected = named_model.apply(PLANES[:3], channel_axis=0)[0]
    assert np.array_equal(tifffile.imread(file.output), expected)


@pytest.mark.parametrize(
    "names",
    ["DAPI,Mito,Actin", "Lyso,Actin,DAPI", "405,488,561", "Lyso A,Lyso B,DAPI", "DAPI,C2,C3"],
)
def test_channels_that_contradict_the_model_fail_until_they_are_named(named_model, capsys, names):
    named_model.save("m.npz")
    command = "apply", "m.npz", with_channels(names, "210"), "-o", "out"
    assert divmbest(*command) == 1
    assert "--channels" in capsys.readouterr().err
    assert divmbest(*command, "--channels", "DAPI,Mito,Lyso") == 0
    expected = named_model.apply(PLANES[:3], channel_axis=0)[0]
    assert np.array_equal(tifffile.imread("out/a_labels.tif"), expected)


@pytest.mark.parametrize(("taught", "found"), [("CD4", "CD45"), ("Cy5", "Cy5.5"), ("GFP", "YFP")])
def test_other_markers_are_not_near_names(model, taught, found):
    save("a.ome.tif", metadata={"Channel": {"Name": [found]}})
    assert apply_batch(replace(model, channel_names=(taught,)), "a.ome.tif", "out").failed


def test_channels_named_by_colour_are_matched_too(named_model):
    coloured = replace(named_model, channel_names=("Red", "Green", "Blue"))
    (file,) = apply_batch(coloured, with_channels("blue,green,red", "210"), "out").files
    expected = named_model.apply(PLANES[:3], channel_axis=0)[0]
    assert np.array_equal(tifffile.imread(file.output), expected)
