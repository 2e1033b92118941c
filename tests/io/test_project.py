"""Project files that are damaged, or come from elsewhere."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from napari_divmbest.io.project.storage import read_project, write_project

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def saved(tmp_path):
    for name in ("project-1.divmbest", "image.ome.tif"):
        shutil.copy(RELEASED / name, tmp_path)
    write_project(tmp_path / "work.divmbest", read_project(tmp_path / "project-1.divmbest"))
    return tmp_path / "work.divmbest"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    change(header)
    with zipfile.ZipFile(other := path.with_name("other.divmbest"), "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    return other


def test_a_released_project_is_whole_after_saving_it_anew(saved):
    (work,), expected = read_project(saved).images, np.load(RELEASED / "expected.npz")
    np.testing.assert_array_equal(work.strokes.dense(work.shape), expected["scribbles"])
    assert len(work.results) == 2
    for result in work.results:
        np.testing.assert_array_equal(result.labels.array, expected[result.name])
    assert work.pictures[0].pixels.open()


def test_format_1_keeps_its_corrections_its_region_and_the_labels_of_closed_images(tmp_path):
    arrays = dict(np.load(RELEASED / "project-1.divmbest"))
    header = json.loads(arrays["header"].tobytes())
    other = {
        "name": "x",
        "kind": "accepted classes",
        "placement": header["placement"],
        "objects": {},
    }
    header["others"] = [other | {"same_image": same} for same in (True, False)]
    header["box"] = [[0, 4], [2, 7]]
    arrays |= {"edits": np.array([[3, 9], [0, 2]]), "choices": np.array([[4], [2]])}
    arrays |= dict.fromkeys(["other_0", "other_1", "mask"], np.ones((4, 5), np.uint8))
    with (tmp_path / "old.divmbest").open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    work, closed = read_project(tmp_path / "old.divmbest").images
    assert (work.edits.indices.tolist(), work.edits.values.tolist()) == ([3, 9], [0, 2])
    assert (len(work.mixes), work.box, work.mask.array.all()) == (1, ((0, 4), (2, 7)), True)
    assert (len(work.results), len(closed.results)) == (3, 1)


@pytest.mark.parametrize(
    ("cause", "part", "changes"),
    [
        ("version 3", [], {"version": 3}),
        ("classes", [], {"classes": 3}),
        ("classes", [], {"background": 9}),
        ("settings", ["settings"], {"m": -1}),
        ("region", ["images", 0], {"box": [[0, 500], [0, 5]]}),
        ("edit", ["images", 0], {"object_edits": [{"corner": [900, 0], "shape": [1, 1]}]}),
        ("strokes", ["images", 0, "strokes"], {"shape": [3, 3]}),
        ("array", ["images", 0, "results", 0, "labels"], {"dtype": "O"}),
        ("array", ["images", 0, "results", 0, "labels"], {"array": "../header.json"}),
        ("units", ["images", 0, "grid", "placement"], {"units": ["9**9", "m"]}),
    ],
)
def test_damage_is_refused_by_name(saved, cause, part, changes):
    def change(header):
        for key in part:
            header = header[key]
        header.update(changes)

    with pytest.raises(ValueError, match=f"other.divmbest.*{cause}"):
        read_project(rewritten(saved, change))


def test_a_truncated_project_is_refused(saved):
    whole = saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        end = len(whole) - len(archive.comment)
    saved.write_bytes(whole[:end])  # Only the note of what wrote it is gone, and no work.
    assert len(read_project(saved).images[0].results) == 2
    for size in [*range(0, end, 397), end - 1]:
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged or not a project"):
            read_project(saved)


def test_a_stored_url_is_only_ever_a_path_on_this_machine(saved):
    def change(header):
        header["images"][0]["pictures"][0]["pixels"]["files"] = ["file:///image.ome.tif"]

    pixels = read_project(rewritten(saved, change)).images[0].pictures[0].pixels
    assert pixels.files[0].is_relative_to(saved.parent)
    with pytest.raises(FileNotFoundError):
        pixels.open()
