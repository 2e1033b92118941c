"""OME-Zarr images and plates, read (0.4 and 0.5) and written (0.4) with zarr."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike

from ..cancellation import check_cancelled
from ..outputs import WRITER
from ..segmentation.axes import MICROMETERS
from ..segmentation.stack import Stack, load, sliceable, tiles
from .contents import Contents

_KINDS = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_FORMAT_VERSION = 1
_COARSEST_SIDE = 1024


def read_zarr(path: Path) -> Contents:
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array):
        return Contents([sliceable(node)], "?" * node.ndim)
    metadata = _ome_metadata(node)
    if "multiscales" not in metadata:
        images = images_within(path)
        if len(images) == 1:
            return read_zarr(images[0])
        advice = f"Name one, such as {images[0]}, or use `divmbest apply`." if images else ""
        raise ValueError(f"it holds {len(images) or 'no'} OME-Zarr images. {advice}".strip())
    pyramid = metadata["multiscales"][0]
    levels = [sliceable(node[dataset["path"]]) for dataset in pyramid["datasets"]]
    # Before 0.4 an axis was a bare name, and before 0.3 there were always five.
    axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
    scale, translate = np.ones(len(axes)), np.zeros(len(axes))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", ()):
            scale = scale * step.get("scale", 1)
            translate = translate * step.get("scale", 1) + step.get("translation", 0)
    names = [channel.get("label") for channel in metadata.get("omero", {}).get("channels", ())]
    return Contents(
        levels,
        "".join(map(_role, axes)),
        scale.tolist(),
        [axis.get("unit") for axis in axes],
        translate.tolist(),
        channel_names=names if all(names) else (),
    )


def images_within(path: Path) -> list[Path]:
    """The image itself, or the fields of a plate or well, or the series of a converted file."""
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array) or "multiscales" in (metadata := _ome_metadata(node)):
        return [path]
    if "plate" in metadata:
        wells = [path / well["path"] for well in metadata["plate"]["wells"]]
        return [image for well in wells for image in (images_within(well) if well.is_dir() else [])]
    if "well" in metadata:
        return [path / image["path"] for image in metadata["well"]["images"]]
    groups = sorted(node.groups(), key=lambda named: named[0])
    return [path / name for name, group in groups if "multiscales" in _ome_metadata(group)]


def _ome_metadata(group: zarr.Group) -> Any:
    attributes = group.attrs.asdict()
    return attributes.get("ome", attributes)


def _role(axis: dict[str, str]) -> str:
    role = {"time": "T", "channel": "C"}.get(axis.get("type", ""), axis["name"].upper())
    return role if role in _KINDS else "?"


def stored_axes(axes: str) -> str:
    """The order in which OME-Zarr requires these axes."""
    return "".join(role for role in _KINDS if role in axes)


def open_labels(
    path: Path, sizes: dict[str, int], chunks: dict[str, int], dtype: DTypeLike
) -> tuple[Any, bool]:
    """The finest level at `path`, and whether it is new: one with this very layout is kept."""
    axes = stored_axes("".join(sizes))
    shape = tuple(sizes[role] for role in axes)
    chunk = tuple(min(chunks.get(role, 1), sizes[role]) for role in axes)
    group = zarr.open_group(path, mode="a", zarr_format=2)
    group.attrs[WRITER] = {"version": _FORMAT_VERSION}
    kept: Any = group.get("0")
    if kept is not None and (kept.shape, kept.chunks, kept.dtype) == (shape, chunk, dtype):
        return kept, False
    return _create_level(group, 0, shape, chunk, dtype), True


def _create_level(
    group: Any, level: int, shape: Sequence[int], chunks: Sequence[int], dtype: Any
) -> Any:
    return group.create_array(
        str(level),
        shape=tuple(shape),
        chunks=tuple(chunks),
        dtype=dtype,
        fill_value=0,
        compressors={"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 0},
        chunk_key_encoding={"name": "v2", "separator": "/"},
        overwrite=True,
    )


def finish_labels(
    path: Path,
    like: Stack,
    names: Sequence[str],
    notes: Sequence[str] = (),
    cancel: Event | None = None,
) -> None:
    """Add coarser levels to the finest, and the metadata that makes it an image lying on `like`."""
    group = zarr.open_group(path, mode="r+")
    axes = stored_axes(like.label_axes + ("C" if names else ""))
    spacing = dict(zip(like.axes, like.scale, strict=True)) | {"C": 1.0}
    origin = dict(zip(like.axes, like.translate, strict=True)) | {"C": 0.0}
    units = dict(zip(like.axes, like.units, strict=True)) | {"C": None}
    if len({units[role] for role in like.space_axes}) > 1:  # Viewers do not convert units.
        for role, size in zip(like.space_axes, like.spacing or (), strict=False):
            origin[role] *= MICROMETERS.get(units[role] or "", 1.0)
            spacing[role], units[role] = size, "micrometer"
    halved = [2 if role in "YX" else 1 for role in axes]
    level: Any = group["0"]
    scales = [[spacing[role] for role in axes]]
    while max(level.shape[-2:]) > _COARSEST_SIDE:
        finer = level
        shape = [-(-length // step) for length, step in zip(finer.shape, halved, strict=True)]
        level = _create_level(group, len(scales), shape, finer.chunks, finer.dtype)
        for window in tiles(shape, level.chunks):
            check_cancelled(cancel)
            pairs = zip(window, halved, strict=True)
            level[window] = finer[tuple(slice(w.start * n, w.stop * n, n) for w, n in pairs)]
        scales.append(np.multiply(scales[-1], halved).tolist())
    translation = {"type": "translation", "translation": [origin[role] for role in axes]}
    pyramid: Any = {
        "version": "0.4",
        "name": f"labels of {like.name}",
        "axes": [
            {"name": role.lower(), "type": _KINDS[role]}
            | ({"unit": units[role]} if units[role] else {})
            for role in axes
        ],
        "datasets": [
            {
                "path": str(index),
                "coordinateTransformations": [{"type": "scale", "scale": scale}, translation],
            }
            for index, scale in enumerate(scales)
        ],
    }
    ours: Any = {"version": _FORMAT_VERSION, "candidates": list(names), "notes": list(notes)}
    group.attrs.update({"multiscales": [pyramid], "image-label": {"version": "0.4"}, WRITER: ours})


def write_zarr(path: Path, labels: Stack) -> None:
    labels = labels.transposed(stored_axes(labels.axes))
    sizes = dict(zip(labels.axes, labels.shape, strict=True))
    side = 256 if "Z" in sizes else 1024
    array, _ = open_labels(path, sizes, {"Z": 32, "Y": side, "X": side}, labels.pixels.dtype)
    array[...] = load(labels.pixels)
    finish_labels(path, labels, labels.channel_names, labels.notes)
