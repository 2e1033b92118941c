"""Zeiss's CZI files, read with czifile. The tiles of a mosaic are laid where the file puts them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from czifile import CziFile

from ...arrays import Window
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..stored import CUT_SHORT, Metadata, StoredImage, stack_of

_IN_AN_IMAGE = "TZCYX0"  # Scenes, views, phases and the like are separate images.
_CHUNK_SIDE = 4096
_LZW, _ZSTD, _ZSTD_WITH_HEADER = 2, 5, 6

# By the plane's time, depth and channel: each tile's number in the file, first pixel and shape.
Tiles = dict[tuple[int, ...], list[tuple[int, Any, Any]]]


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    with CziFile(path) as file:
        # czifile would go on with whichever planes it finds.
        if not 0 < file.header.directory_position < path.stat().st_size:
            raise ValueError(CUT_SHORT)
        xml = ElementTree.fromstring(file.metadata() or "<none/>")
        images = defaultdict(list)
        for number, tile in enumerate(file.filtered_subblock_directory):
            if tile.shape == tile.stored_shape or not tile.pyramid_type:
                places = zip(tile.axes, tile.start, strict=True)
                images[tuple(p for p in places if p[0] not in _IN_AN_IMAGE)].append(number)
        scenes = {int(one.get("Index", -1)): one.get("Name", "") for one in xml.iter("Scene")}
        yield [
            StoredImage(
                partial(_read, file, path.resolve(), xml, images[key]),
                scenes.get(dict(key).get("S", 0)) or "scene",
            )
            for key in sorted(images)
        ]


def _read(file: Any, path: Path, xml: ElementTree.Element, numbers: list[int]) -> Stack:
    entries = [file.filtered_subblock_directory[number] for number in numbers]
    letters = [letter for letter in _IN_AN_IMAGE if letter in entries[0].axes]
    kept = [entries[0].axes.index(letter) for letter in letters]
    starts, shapes = np.array([(one.start, one.shape) for one in entries])[..., kept].swapaxes(0, 1)
    first_channel = starts[:, letters.index("C")].min() if "C" in letters else 0
    starts = starts - starts.min(axis=0)
    shape = (starts + shapes).max(axis=0).tolist()
    tiles: Tiles = defaultdict(list)
    for number, start, size in zip(numbers, starts, shapes, strict=True):
        for offset in np.ndindex(*size[:-3]):
            tiles[tuple((start[:-3] + offset).tolist())].append((number, start, size))
    names = [one.get("Name", "") for one in xml.iterfind(".//Image/Dimensions/Channels/Channel")]
    count = shape[letters.index("C")] if "C" in letters else 1
    stated = Metadata(channel_names=names[first_channel : first_channel + count])
    for distance in xml.iterfind(".//Scaling/Items/Distance"):
        stated.sizes[distance.get("Id", "")] = float(distance.findtext("Value") or 0) * 1e6, "um"
    stated.sizes["T"] = xml.findtext(".//Dimensions/T/Positions/Interval/Increment"), "second"
    if lacking := prod(shape[:-3]) - len(tiles):
        stated.notes.append(f"{lacking} of its planes were not recorded, and are black.")
    axes, read = "".join(letters).replace("0", "S"), partial(_chunk, dict(tiles), kept, file.dtype)
    pixels = in_chunks(partial(CziFile, path), read, axes, shape, side=_CHUNK_SIDE)
    return stack_of([pixels], axes, stated)


def _chunk(tiles: Tiles, kept: list[int], dtype: Any, file: Any, window: Window) -> Any:
    first, stop = np.transpose([(side.start, side.stop) for side in window])
    chunk = np.zeros(stop - first, dtype)
    for number, start, size in tiles.get(tuple(first[:-3].tolist()), ()):
        low, high = np.maximum(first, start), np.minimum(stop, start + size)
        if (low < high).all():
            tile = _decoded(file.filtered_subblock_directory[number])
            tile = np.moveaxis(tile, kept, range(len(kept))).reshape(size)
            part = tile[tuple(map(slice, low - start, high - start))]
            chunk[tuple(map(slice, low - first, high - first))] = part
    return chunk


def _decoded(tile: Any) -> Any:
    """czifile lacks Zstandard, which newer microscopes use, and its LZW needs an older NumPy."""
    if tile.compression not in (_LZW, _ZSTD, _ZSTD_WITH_HEADER):
        return tile.data_segment().data()
    raw = tile.data_segment().data(raw=True)
    start = raw[0] if tile.compression == _ZSTD_WITH_HEADER else 0
    decode = imagecodecs.lzw_decode if tile.compression == _LZW else imagecodecs.zstd_decode
    data = np.frombuffer(decode(raw[start:]), np.uint8)
    if start == 3 and raw[2] & 1:  # All the low bytes come first.
        data = data.reshape(2, -1).T.ravel()
    pixels = data.view(np.dtype(tile.dtype).base).reshape(tile.shape)
    return pixels[..., [2, 1, 0, 3][: tile.shape[-1]]] if tile.shape[-1] > 2 else pixels
