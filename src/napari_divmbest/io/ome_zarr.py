"""OME-Zarr images and plates, read (0.4 and 0.5) and written (0.4) with zarr."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike
from yaozarrs import DimSpec, v04

from ..cancellation import check_cancelled
from ..outputs import WRITER
from ..segmentation.axes import MICROMETERS
from ..segmentation.stack import Stack, load, sliceable, tiles
from .stored import StoredImage

_KINDS = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_FORMAT_VERSION = 1
_COARSEST_SIDE = 1024


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    found = images_within(path)
    yield [StoredImage(partial(_read, one), one.relative_to(path).as_posix()) for one in found]


def images_within(path: Path) -> list[Path]:
    """The image itself, or the fields of a plate or well, or the series of a converted file."""
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array) or "multiscales" in _ome_metadata(node):
        return [path]
    names = sorted(node.group_keys(), key=lambda name: (len(name), name))
    return [image for name in names for image in images_within(path / name)]


def _ome_metadata(group: zarr.Group) -> Any:
    return group.attrs.get("ome", group.attrs)


def _read(path: Path) -> Stack:
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array):
        return Stack([_pixels(node)], "?" * node.ndim)
    metadata = _ome_metadata(node)
    pyramid = metadata["multiscales"][0]
    # Before 0.4 an axis was a bare name, and before 0.3 there were always five.
    axes = [
        DimSpec(**a if isinstance(a, dict) else {"name": a}) for a in pyramid.get("axes", "tczyx")
    ]
    roles = ({"time": "T", "channel": "C"}.get(a.infer_type() or "", a.name.upper()) for a in axes)
    outer_scale, outer_shift = _transform(pyramid, len(axes))
    scales, shifts = np.stack([_transform(level, len(axes)) for level in pyramid["datasets"]], 1)
    names = [channel.get("label") for channel in metadata.get("omero", {}).get("channels", ())]
    image = Stack(
        [_pixels(node[level["path"]]) for level in pyramid["datasets"]],
        "".join(role if role in _KINDS else "?" for role in roles),
        (scales[0] * outer_scale).tolist(),
        [axis.unit for axis in axes],
        (shifts[0] * outer_scale + outer_shift).tolist(),
        channel_names=names,
    )
    if (scales == scales[0]).all():  # The levels have no transforms of their own.
        return image
    grids = np.stack([scales, shifts - shifts[0]], -1) / scales[0, :, None]
    return replace(image, level_grids=[dict(zip(image.axes, g, strict=True)) for g in grids])


def _pixels(array: Any) -> Any:
    codecs = (*array.filters, *array.compressors)
    if any(getattr(codec, "codec_id", None) == "pickle" for codec in codecs):
        raise ValueError("its chunks are pickles, which are programs and not pixels")
    return sliceable(array)


def _transform(owner: Any, ndim: int) -> Any:
    """The scale and the translation of a level or a whole pyramid. 0.5 writes them as 0.4 does."""
    steps = owner.get("coordinateTransformations") or [{"scale": [1] * ndim}]
    scale, *shift = v04.Dataset(path="0", coordinateTransformations=steps).coordinateTransformations
    return np.array([scale.scale, shift[0].translation if shift else [0] * ndim])  # type: ignore[union-attr]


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
