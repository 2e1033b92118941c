"""A large TIFF as an array that stays on disk."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Any

import tifffile
import zarr
from zarr.storage import WrapperStore


class LazyLevel:
    """A pyramid level that opens its file on first use, so that it can be sent to a worker."""

    def __init__(self, path: Path, level: int) -> None:
        self._path, self._level = path, level
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyLevel, (self._path, self._level)

    @cached_property
    def _array(self) -> Any:
        store = tifffile.imread(self._path, aszarr=True, level=self._level)
        return zarr.open(_WholeTiles(store), mode="r")

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            return self._array[index]

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "ndim", "dtype", "chunks"):
            raise AttributeError(name)
        return getattr(self._array, name)


class _WholeTiles(WrapperStore[Any]):
    """Zarr 3.5 asks for a range of a tile's bytes, and tifffile's store refuses to give one."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        tile = await super().get(key, prototype)
        if tile is None or byte_range is None:
            return tile
        return tile[byte_range.start : byte_range.end]
