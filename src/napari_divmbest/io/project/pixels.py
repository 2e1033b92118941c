"""An image layer's pixels: a project refers to their files if it can, and else holds them."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from math import prod
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from ...errors import USER_ERRORS
from ...memory import require_memory
from ...segmentation.axes import without_ones
from ...segmentation.stack import load, sliceable
from ..images import PICTURE_SUFFIXES, is_image, read_image
from .packed import Packed

MOST_BYTES_LOADED = 2**28
_LAZY_SAMPLE = 256
_MOST_CHANNELS = 64
# A save and the copy of unsaved work may meet on the same pixels.
_STORING = Lock()


def _relative(path: Path, info: Any) -> str:
    """The way from the project's folder; on Windows, another drive has none."""
    folder = info.context["folder"]
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _absolute(stored: str, info: Any) -> Path:
    folder: Path = info.context["folder"]
    path = Path(os.path.normpath(folder / stored))
    # Merely looking for a file on another Windows host would send it the user's credentials.
    is_remote = path.drive != folder.drive and not path.drive.endswith(":")
    return folder / path.name if is_remote else path


File = Annotated[Path, PlainValidator(_absolute), PlainSerializer(_relative)]


Row = Annotated[list[float], Field(min_length=4, max_length=4)]
Matrix = Annotated[list[Row], Field(min_length=4, max_length=4)]


@dataclass(frozen=True)
class Stated:
    """What a file says of its image, beyond what a layer holds. The fields are a `Stack`'s.

    `layer_name` is what the layer was first called. `among` counts the file's images, if this one
    was read for want of a choice.
    """

    layer_name: str = ""
    channel_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    among: int = 0
    files: tuple[File, ...] = ()
    to_patient: Matrix | None = None
    patient_axes: str = ""
    orientation: int = 1
    has_opacity: bool = False


@dataclass(eq=False)
class Pixels:
    """`levels` is the pyramid while it is open. `store` brings the other fields up to date.

    Several `files` are a stack of them. `channel` is the index and the count, if the file was
    split into layers, and `image` names one of a file's several images. `copy` holds the levels
    if the files do not.
    """

    shape: tuple[int, ...]
    files: tuple[File, ...] = ()
    channel: tuple[int, int] | None = None
    image: str | None = None
    fingerprint: int | None = None
    is_lazy: bool = False
    stated: Stated = Stated()
    copy: tuple[Packed, ...] = ()
    levels: Annotated[Any, Field(exclude=True), PlainValidator(lambda _: None)] = None

    def __post_init__(self) -> None:
        self.is_stored = self._is_closed = False

    def of_channel(self, index: int, count: int, layer_name: str) -> "Pixels":
        """For a layer that was split from these. It has yet to `hold` its levels."""
        names = self.stated.channel_names[index : index + 1]
        stated = replace(self.stated, layer_name=layer_name, channel_names=names)
        return Pixels(self.shape, self.files, (index, count), self.image, stated=stated)

    def hold(self, levels: Sequence[Any]) -> None:
        """Take these as the pixels from now on."""
        self.levels, self.is_stored, self._is_closed = list(levels), False, False
        self.shape = tuple(levels[0].shape)

    def close(self) -> None:
        """Let go of the levels as soon as they can be had again."""
        self._is_closed = True
        if self.is_stored:
            self.levels = None

    def store(self, most_lazy_bytes: float, *, recheck: bool = False) -> bool:
        """Say whether the pixels can be had again. Lazy ones are copied up to a size."""
        with _STORING:
            if (levels := self.levels) is not None:
                try:
                    self._store(levels, most_lazy_bytes, recheck)
                except USER_ERRORS:  # the strokes must be saved even if the pixels cannot be read
                    self.is_stored = False
                if self._is_closed:
                    self.close()
            return levels is None or self.is_stored

    def _store(self, levels: list[Any], most_lazy_bytes: float, recheck: bool) -> None:
        is_lazy, mark = type(levels[-1]) is not np.ndarray, fingerprint(levels[-1])
        if self.is_stored and mark == self.fingerprint and not recheck:
            return
        self.is_lazy, self.fingerprint, self.is_stored, self.copy = is_lazy, mark, False, ()
        if not self._are_in_files():
            size = sum(prod(level.shape) * level.dtype.itemsize for level in levels) * is_lazy
            if size > most_lazy_bytes:
                return
            require_memory(size, "saving an image that is in no file")
            copy = tuple(Packed(load(sliceable(level))[...]) for level in levels)
            for level in copy:
                level.compressed()
            self.copy = copy
        self.is_stored = self.levels is levels

    def read(self) -> tuple[list[Any], bool]:
        """The levels, and whether they are still what was stored. This changes nothing."""
        return ([level.array.copy() for level in self.copy], True) if self.copy else self._find()

    def open(self, read: tuple[list[Any], bool] | None = None) -> bool:
        """Fill `levels`, from an earlier `read` if given. Say whether they are what was stored."""
        self._is_closed, is_same = False, True
        if self.levels is None:
            self.levels, is_same = read or self.read()
            self.is_stored = is_same
        return is_same

    def equals(self, pixels: Any) -> bool:
        """Whether an array equals the coarsest level."""
        if (levels := self.levels) is None:
            is_lazy, mark = self.is_lazy, self.fingerprint
        else:
            is_lazy, mark = type(levels[-1]) is not np.ndarray, fingerprint(levels[-1])
        if fingerprint(middle_block(pixels)) == mark:
            return True
        return not is_lazy and fingerprint(load(sliceable(pixels))) == mark

    def _are_in_files(self) -> bool:
        try:
            return self._find()[1]
        except USER_ERRORS:
            return False

    def _find(self) -> tuple[list[Any], bool]:
        if not self.files:
            raise ValueError("it is in no file, and was too large to copy into the project")
        likeliest = None
        for levels in self._ways_to_open(_read_files(self.files, self.image)):
            if not levels[1:] and levels[0].nbytes <= MOST_BYTES_LOADED and not self.is_lazy:
                levels = [load(levels[0])]
            if self.equals(levels[-1]):
                return levels, True
            likeliest = likeliest or levels
        if likeliest is None:
            raise ValueError(f"{self.files[0].name} has changed its size")
        return likeliest, False

    def _ways_to_open(self, levels: list[Any]) -> Iterator[list[Any]]:
        """The layers of this shape that napari or the widget may have made of a file."""
        whole, wanted = levels[0].shape, without_ones(self.shape)
        parts = [levels]
        if wanted[-1:] == (4,) and whole == (*wanted[:-1], 3):  # our reader drops blank opacity
            opaque = np.iinfo(levels[0].dtype).max if levels[0].dtype.kind in "iu" else 1
            edges = [(0, 0)] * (len(whole) - 1) + [(0, 1)]
            parts = [[np.pad(level, edges, constant_values=opaque) for level in levels]]
        for axis, count in enumerate(whole):
            if count <= _MOST_CHANNELS and prod(whole) == count * prod(wanted):
                first = self.channel[0] if self.channel else 0
                for index in sorted(range(count), key=lambda index: index != first):
                    parts.append([level[(slice(None),) * axis + (index,)] for level in levels])
        if self.files[0].name.lower().endswith(PICTURE_SUFFIXES):  # napari ignores EXIF's turn
            parts += [[np.flip(part[0], axes)] for part in parts for axes in (0, 1, (0, 1))]
        if levels[1:] and not self.is_lazy:  # of a small pyramid, the widget loads the first level
            parts += [part[:1] for part in parts]
        ones = tuple(np.newaxis if size == 1 else slice(None) for size in self.shape)
        for part in parts:
            kept = tuple(0 if size == 1 else slice(None) for size in part[0].shape)
            sizes = without_ones(part[0].shape)
            for order in permutations(range(len(sizes))):
                if sizes and tuple(sizes[axis] for axis in order) == wanted:
                    yield [level[kept].transpose(order)[ones] for level in part]
            if not wanted and not sizes:
                yield [level.reshape(self.shape) for level in part]


def _read_files(files: Sequence[Path], image: str | None) -> list[Any]:
    """Only our own reader sees a stored path: napari's would run a script or fetch a URL."""
    for file in files:
        if not file.exists():
            raise FileNotFoundError(f"{file} is missing")
        if not (file.is_file() or file.is_dir()) or not is_image(file):
            raise ValueError(f"{file.name} is not an image that can be read as data")
    levels = [sliceable(level) for level in read_image(files[0], image=image).levels]
    if len(files) == 1:
        return levels
    import dask.array

    lazily: Any = dask.array
    read = dask.delayed(lambda file: load(sliceable(read_image(file).pixels)))  # type: ignore[attr-defined]
    shape, dtype = levels[0].shape, levels[0].dtype
    return [lazily.stack([lazily.from_delayed(read(file), shape, dtype) for file in files])]


def fingerprint(pixels: Any) -> int:
    """A checksum of an array in memory, or of a block in the middle of a lazy one."""
    if type(pixels) is not np.ndarray:
        pixels = middle_block(pixels)
    return zlib.crc32(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)


def middle_block(pixels: Any) -> Any:
    sides = [2] * (pixels.ndim - 3) + [8, _LAZY_SAMPLE, _LAZY_SAMPLE][-pixels.ndim :]
    starts = [max(size - side, 0) // 2 for size, side in zip(pixels.shape, sides, strict=True)]
    return load(pixels[tuple(slice(a, a + n) for a, n in zip(starts, sides, strict=True))])
