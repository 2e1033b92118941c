"""Arrays that stay in their files. Each process that reads one opens the file anew."""

import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from ..arrays import Window
from ..segmentation.stack import sliceable, tiles

LAZY_BYTES = 256 * 2**20


def on_disk(open_array: Callable[[], Any]) -> Any:
    """A Dask array of what `open_array` returns, which must slice as NumPy's arrays do."""
    return sliceable(_Reopened(open_array))


def in_chunks(
    open_file: Callable[[], Any],
    read: Callable[[Any, Window], Any],
    letters: Sequence[str],
    shape: Sequence[int],
    whole: str = "YXS",
    side: int | None = None,
) -> Any:
    """The array that `read(file, window)` gives piece by piece: in memory, unless it is large.

    A window has one entry of each axis but those in `whole`, and up to `side` of those.
    """
    sizes = zip(letters, shape, strict=True)
    chunks = tuple(
        min(side or length, length) if letter in whole else 1 for letter, length in sizes
    )
    file = _Reopened(open_file)
    # The last piece shows the type of the pixels, and whether the file was cut short.
    last = [((n - 1) // chunk * chunk, n) for n, chunk in zip(shape, chunks, strict=True)]
    dtype = file.piece(read, {None: {"array-location": last}}).dtype
    if prod(shape) * dtype.itemsize > LAZY_BYTES:
        import dask.array

        grid = dask.array.core.normalize_chunks(chunks, shape)  # type: ignore[no-untyped-call]
        meta = np.empty((0,) * len(shape), dtype)
        return dask.array.map_blocks(partial(file.piece, read), chunks=grid, meta=meta)  # type: ignore[no-untyped-call]
    pixels = np.empty(shape, dtype)
    for window in tiles(shape, chunks):
        pixels[window] = np.reshape(read(file.opened, window), pixels[window].shape)
    return pixels


class _Reopened:
    def __init__(self, open_file: Callable[[], Any]) -> None:
        self._open_file = open_file
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reopened, (self._open_file,)

    @cached_property
    def opened(self) -> Any:
        opened = self._open_file()
        if hasattr(opened, "close"):
            weakref.finalize(self, opened.close)
        return opened

    def piece(self, read: Callable[[Any, Window], Any], block_info: Any = None) -> Any:
        window = tuple(slice(*side) for side in block_info[None]["array-location"])
        with self._lock:
            return np.array(read(self.opened, window)).reshape([w.stop - w.start for w in window])

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            return self.opened[index]

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "ndim", "dtype", "chunks"):
            raise AttributeError(name)
        return getattr(self.opened, name)
