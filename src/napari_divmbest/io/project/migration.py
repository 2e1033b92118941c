"""Format 1, which held one image, as the fields of format 2."""

from itertools import permutations
from math import prod
from typing import Any

import numpy as np

from ...arrays import Array
from ...segmentation.marks import Marks
from .packed import Packed
from .pixels import MOST_BYTES_LOADED
from .records import CLASSES, OBJECTS

Fields = dict[str, Any]


def from_version_1(header: Fields, arrays: dict[str, Array]) -> Fields:
    if any(array.dtype.kind not in "buif" for array in arrays.values()):
        raise ValueError("it holds an array that is not of numbers")
    scribbles, shape, entries = arrays["scribbles"], tuple(header["shape"]), header["images"]
    axes = _axes(scribbles.shape, shape, entries[0]["placement"]["axis_labels"] if entries else [])
    grid = {"placement": header["placement"], "layer_shape": scribbles.shape, "axes": axes}
    others = sorted(set(range(scribbles.ndim)) - set(axes))
    strokes = Marks.of(scribbles.transpose([*axes, *others]).reshape(shape))

    def marks(listed: Any) -> Fields | None:
        return {"shape": shape, "marks": Packed(np.stack(listed))} if len(listed[0]) else None

    results = [
        {"kind": kind, "name": kind, "grid": grid, "labels": Packed(arrays[kind]), "objects": known}
        for kind, known in ((CLASSES, {}), (OBJECTS, header.get("objects", {})))
        if kind in arrays
    ]
    closed = []
    for number, other in enumerate(header.get("others", [])):
        labels = arrays[f"other_{number}"]
        lies_on = {"layer_shape": labels.shape, "axes": tuple(range(labels.ndim))}
        result = other | {"grid": other | lies_on, "labels": Packed(labels)}
        if other["same_image"]:
            results.append(result)
        else:
            closed.append({"name": f"{other['name']} of a closed image", "results": [result]})
    first = entries[0] if entries else {"name": "image", "reader": None}
    work = {
        "name": first["name"],
        "file": first["path"] if first["reader"] == "napari-divmbest" else None,
        "pictures": [_picture(one, arrays.get(f"image_{n}")) for n, one in enumerate(entries)],
        "grid": grid,
        "strokes": marks([strokes.indices, strokes.values.astype("int64")]),
        "box": header.get("box"),
        "mask": Packed(arrays["mask"].astype(bool)) if "mask" in arrays else None,
        "preferred": header.get("candidate"),
        "mixes": marks(arrays["choices"]),
        "edits": marks(arrays["edits"]),
        "results": results,
    }
    return header | {"images": [work, *closed]}


def _axes(layer_shape: tuple[int, ...], shape: tuple[int, ...], labels: list[str]) -> Any:
    """The layer's axes that give `shape`: those that the image labels so, if there is a choice."""
    roles = "".join(labels[-len(layer_shape) :])
    orders = permutations(range(min(len(layer_shape), 5)), len(shape))
    fitting = [axes for axes in orders if tuple(layer_shape[axis] for axis in axes) == shape]
    if not fitting:
        raise ValueError("the part that holds its scribbles is damaged")
    named = tuple(roles.index(role) for role in "tzyx" if role in roles)
    return named if named in fitting else fitting[0]


def _picture(entry: Fields, copy: Array | None) -> Fields:
    pixels = {
        "shape": entry["shape"],
        "files": [entry["path"]] if entry["path"] is not None else [],
        "channel": entry.get("channel"),
        "fingerprint": entry["fingerprint"],
        "is_lazy": copy is None and prod(entry["shape"]) > MOST_BYTES_LOADED,
        "copy": [] if copy is None else [Packed(copy)],
    }
    return entry | {"pixels": pixels, "is_channel": entry.get("scores") is None}
