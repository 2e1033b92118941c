"""Damaged project and model files: a ValueError, or something that can be used."""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from napari_divmbest import Model, segment
from napari_divmbest.io import project

from .inputs import may_refuse, pick, spoiled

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


def damage(rng, path, header):
    """Spoil a zip of arrays: its bytes, one array, or the JSON in the array named `header`."""
    kind = rng.integers(4)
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
            changed.flat[rng.integers(changed.size)] = np.int64(rng.integers(-300, 300)) ** 3
            arrays[name] = pick(rng, [changed, spoiled(rng, original)])
    else:
        text = json.dumps(damage_json(rng, json.loads(arrays[header].tobytes())))
        arrays[header] = np.frombuffer(text.encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **{name: as_array(value) for name, value in arrays.items()})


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
    place = project.Placement(
        [1, 1], [0, 0], np.eye(2).tolist(), [0], np.eye(3).tolist(), ["pixel"] * 2, ["y", "x"]
    )
    shape, mark = list(image.shape), project.fingerprint(image)
    entry = project.ImageEntry(
        "image", None, None, shape, mark, False, place, "gray", (0, 1), "opaque"
    )
    classes = [
        project.ScribbleClass(1, "ground", "#000000"),
        project.ScribbleClass(2, "cell", "red"),
    ]
    objects = {1: project.AcceptedObject(2, True)}
    header = project.Header(
        [entry], place, shape, classes, 1, {"m": 3}, [(2, 9), (0, 20)], objects=objects
    )
    marks = np.array([[3, 70], [1, 2]], np.int64)
    arrays = {"image_0": image, "choices": marks, "edits": marks, "mask": np.ones((7, 20), bool)}
    labels = dict.fromkeys(["scribbles", "accepted classes", "accepted objects"], scribbles)
    return project.Project(header, arrays | labels)


def fuzz_project(rng, reader=project.read_project):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "work" + project.SUFFIX)
        project.write_project(path, example_project())
        project.read_project(path)  # whole, it is accepted
        damage(rng, path, "header")
        try:
            reader(path)
        except ValueError as error:
            if path.name not in str(error):
                raise
        else:
            read = project.read_project(path)
            assert read.arrays["scribbles"].reshape(read.header.shape).dtype.kind in "iu"


def fuzz_layers(rng):
    from napari_divmbest.gui.reopening import project_layers

    fuzz_project(rng, project_layers)


def fuzz_model(rng):
    image, scribbles, model = example()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        model.save(path)
        damage(rng, path, "json")
        with may_refuse():
            labels = Model.load(path).apply(image, scribbles=scribbles)
            assert labels.shape[1:] == image.shape
