"""OME-Zarr images and plates, read (0.4 and 0.5) and written (0.4) with zarr and yaozarrs."""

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
from ..objects.runs import Runs
from ..outputs import WRITER
from ..segmentation.stack import Stack, load, sliceable, tiles
from .legend import Legend
from .stored import StoredImage

_KINDS = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_FORMAT_VERSION = 1
_COARSEST_SIDE = 1024
_MOST_NAMED = 10_000  # Viewers colour more values than this by themselves.


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    names = [one.relative_to(path).as_posix() for one in _images_within(path)]
    yield [StoredImage(partial(_read, path / name), name, is_field="/" in name) for name in names]


def _images_within(path: Path) -> list[Path]:
    """The image itself, or the fields of a plate or well, or the series of a converted file."""
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array) or "multiscales" in _ome_metadata(node):
        return [path]
    wells = [well["path"] for well in _ome_metadata(node).get("plate", {}).get("wells", ())]
    names = wells or sorted(node.group_keys(), key=lambda name: (len(name), name))
    return [one for name in names if (path / name).is_dir() for one in _images_within(path / name)]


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
    scales[scales == 0] = 1  # Some writers mean "unknown" by it.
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
    legend: Legend | None = None,
) -> None:
    """Make the finest level an image that lies on `like`, with a label image for each candidate.

    NGFF wants labels beneath an image. Ours is the labels' own values, as the source may be huge.
    """
    root, legend = zarr.open_group(path, mode="r+"), legend or Legend()
    axes = stored_axes(like.label_axes + ("C" if names else ""))
    levels: list[Any] = [root["0"]]
    while max(levels[-1].shape[-2:]) > _COARSEST_SIDE:
        halved = [slice(None, None, 2 if role in "YX" else 1) for role in axes]
        levels.append(_copy(levels[-1], halved, root, len(levels), cancel)[0])
    pyramid, flat = (_pyramid(like, roles, len(levels)) for roles in (axes, axes.replace("C", "")))
    folder = root.create_group("labels", overwrite=True)
    parts = [f"candidate_{number}" for number in range(1, len(names) + 1)] or ["segmentation"]
    highest = 1
    for number, part in enumerate(parts):
        group = folder.create_group(part)
        own = [number if role == "C" else slice(None) for role in axes]
        copies = [_copy(level, own, group, depth, cancel) for depth, level in enumerate(levels)]
        values = sorted(copies[0][1] - {0})
        highest, values = max([highest, *values]), values * (len(values) <= _MOST_NAMED)
        colours = [{"label-value": value, "rgba": [*legend.rgb(value), 255]} for value in values]
        named = [{"label-value": value, "name": legend.name(value)} for value in values]
        marks = {"colors": colours, "properties": named} if values else {}
        label: Any = {"version": "0.4", "source": {"image": "../../"}, **marks}
        group.attrs.update({"multiscales": [flat | {"name": part}], "image-label": label})
    folder.attrs["labels"] = parts
    window = {"min": 0, "max": highest, "start": 0, "end": highest}
    shown: Any = [
        {"label": name, "color": "FFFFFF", "window": window, "active": not number}
        for number, name in enumerate(names or ["labels"])
    ]
    ours: Any = {"version": _FORMAT_VERSION, "candidates": list(names), "notes": list(notes)}
    root.attrs.update({"multiscales": [pyramid], "omero": {"channels": shown}, WRITER: ours})


def _copy(
    array: Any, part: Sequence[Any], group: Any, level: int, cancel: Event | None
) -> tuple[Any, set[int]]:
    """Part of an array as a level of `group`, chunk by chunk, and the values in it."""
    ranges = [range(length)[side] for length, side in zip(array.shape, part, strict=True)]
    kept = [axis for axis, side in enumerate(part) if isinstance(side, slice)]
    shape, chunks = [len(ranges[axis]) for axis in kept], [array.chunks[axis] for axis in kept]
    copy, index = _create_level(group, level, shape, chunks, array.dtype), list(part)
    values: set[int] = set()
    for window in tiles(shape, chunks):
        check_cancelled(cancel)
        for axis, side in zip(kept, window, strict=True):
            wanted = ranges[axis][side]
            index[axis] = slice(wanted.start, wanted.stop, wanted.step)
        copy[window] = chunk = array[tuple(index)]
        values.update(np.unique(Runs.of(chunk).values).tolist())
    return copy, values


def _pyramid(like: Stack, axes: str, levels: int) -> Any:
    like = like.in_one_unit().with_axis("C").transposed(axes + "C" * ("C" not in axes))
    dimensions = [
        DimSpec(name=r.lower(), scale=s, unit=u, translation=t, scale_factor=1 + (r in "YX"))
        for r, s, u, t in zip(axes, like.scale, like.units, like.translate, strict=False)
    ]
    pyramid = v04.Multiscale.from_dims(dimensions, f"labels of {like.name}", levels)
    return pyramid.model_dump(exclude_none=True)


def write(path: Path, labels: Stack, legend: Legend) -> None:
    labels = labels.transposed(stored_axes(labels.axes))
    sizes = dict(zip(labels.axes, labels.shape, strict=True))
    side = 256 if "Z" in sizes else 1024
    array, _ = open_labels(path, sizes, {"Z": 32, "Y": side, "X": side}, labels.pixels.dtype)
    array[...] = load(labels.pixels)
    finish_labels(path, labels, labels.channel_names, labels.notes, legend=legend)
