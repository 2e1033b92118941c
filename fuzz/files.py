"""Damaged project and model files: a ValueError, or something that can be used."""

import json
import shutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import tifffile

from napari_divmbest import Model, segment
from napari_divmbest.gui.state.project import Project
from napari_divmbest.io.project import records, storage
from napari_divmbest.io.project.packed import Packed
from napari_divmbest.io.project.pixels import Pixels
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.model_file import _checksum

from .inputs import may_refuse, pick, spoiled

RELEASED = Path(__file__).parents[1] / "tests" / "released"
JSON_JUNK = [None, "", "text", -1, 0, 1, 300, 2**64, 0.5, 1e300, np.nan, True, [], [0], [[]], {}]


def damage_json(rng, value):
    """Replace, drop or repeat one part, at any depth."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return pick(rng, JSON_JUNK)
    key = pick(rng, list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    elif isinstance(value, list) and rng.random() < 0.2:
        value.append(value[key])
    else:
        value[key] = damage_json(rng, value[key])
    return value


def damage(rng, path, header, is_forged=False):
    """Spoil a zip of arrays: its bytes, one array, or the JSON in the array named `header`.

    A forgery gets the checksum of its new contents.
    """
    kind = pick(rng, [1, 1, 2]) if is_forged else rng.integers(4)
    if kind == 0:
        content = bytearray(path.read_bytes())
        start = rng.integers(len(content))
        content[start : start + pick(rng, [1, 4, 50, len(content)])] = rng.bytes(rng.integers(5))
        path.write_bytes(content)
        return
    with np.load(path) as archive:
        arrays = dict(archive)
    if kind == 1:
        original = arrays.pop(name := pick(rng, list(arrays)))
        if original.ndim and original.size and rng.random() < 0.9:
            changed = original.copy()
            with np.errstate(over="ignore"):  # in float16
                changed.flat[rng.integers(changed.size)] = np.int64(rng.integers(-300, 300)) ** 3
            arrays[name] = pick(rng, [changed, spoiled(rng, original)])
    else:
        text = json.dumps(damage_json(rng, json.loads(arrays[header].tobytes())))
        arrays[header] = np.frombuffer(text.encode(), np.uint8)
    arrays = {name: as_array(value) for name, value in arrays.items()}
    if is_forged:
        contents = {name: arrays[name] for name in arrays if name not in ("version", "checksum")}
        arrays["checksum"] = np.array(_checksum(contents))
    with path.open("wb") as file:
        np.savez(file, **arrays)


def as_array(value):
    return np.array(value, object if isinstance(value, list) else None)


@cache
def example():
    """An image, its scribbles, and the model that they teach."""
    image = np.random.default_rng(0).normal(size=(24, 20)) + 2 * (np.arange(20) > 9)
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[:, 2], scribbles[:, 17] = 1, 2
    return image, scribbles, segment(image, scribbles).model


def example_project():
    image, scribbles, _ = example()
    place = records.Placement(
        [1, 1], [0, 0], np.eye(2).tolist(), [0], np.eye(3).tolist(), ["pixel"] * 2, ["y", "x"]
    )
    grid, marks = records.LabelGrid(place, image.shape, (0, 1)), Marks.of(scribbles)
    (pixels := Pixels(image.shape)).hold([image])
    objects = {1: records.AcceptedObject(2, True)}
    work = records.Work(
        "image",
        pictures=(records.Picture("image", pixels, place),),
        grid=grid,
        strokes=marks,
        edits=marks,
        box=((2, 9), (0, 20)),
        mask=Packed(np.ones((7, 20), bool)),
        candidates=records.Candidates((Packed(scribbles[2:9]),), ("first",), (1.0,)),
        results=(records.Result(records.OBJECTS, "objects", grid, Packed(scribbles), objects),),
    )
    (project := Project()).put(work)
    return project.snapshot()


def damage_project(rng, path):
    """Spoil the header, or drop or cut one member."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if rng.random() < 0.8:
        members[storage.HEADER] = json.dumps(damage_json(rng, json.loads(members[storage.HEADER])))
    elif (content := members.pop(name := pick(rng, list(members)))) and rng.random() < 0.5:
        members[name] = content[: rng.integers(len(content))]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def fuzz_project(rng, use=lambda work: work.strokes.count_strokes()):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "work.divmbest")
        if rng.random() < 0.3:
            shutil.copy(RELEASED / "project-1.divmbest", path)
            damage(rng, path, "header")
        else:
            storage.write_project(path, example_project())
            storage.read_project(path)  # whole, it is accepted
            damage_project(rng, path)
        try:
            saved = storage.read_project(path)
        except ValueError as error:
            if path.name not in str(error):
                raise
        else:
            for work in saved.images:
                use(work)


def fuzz_layers(rng):
    from napari.components import ViewerModel

    from napari_divmbest.gui.image_layers import ImageLayers
    from napari_divmbest.gui.label_layers import LabelLayers

    def show(work):
        viewer, project = ViewerModel(), Project()
        project.put(work)
        project.show(work.id)
        ImageLayers(viewer, project).show()
        with may_refuse():
            LabelLayers(viewer, project, lambda: None).show(has_switched=True)

    fuzz_project(rng, show)


def fuzz_model(rng, is_forged=False):
    image, scribbles, model = example()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        if rng.random() < 0.3:
            shutil.copy(RELEASED / "model-2.npz", path)
            image, scribbles = tifffile.imread(RELEASED / "image.ome.tif")[:24, :20], None
        else:
            model.save(path)
        damage(rng, path, "json", is_forged)
        with suppress(Exception) if is_forged else may_refuse():
            labels = Model.load(path).apply(image, scribbles=scribbles)
            assert labels.shape[1:] == image.shape[:2]


def fuzz_forgery(rng):
    """A model that was edited on purpose may fail in any way but a crash or a hang."""
    fuzz_model(rng, is_forged=True)
