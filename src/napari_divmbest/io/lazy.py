"""Arrays that stay in their files."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..segmentation.stack import sliceable


def on_disk(open_array: Callable[[], Any]) -> Any:
    """A Dask array of what `open_array` returns. Each process that reads it opens it anew."""
    return sliceable(_Reopened(open_array))


class _Reopened:
    def __init__(self, open_array: Callable[[], Any]) -> None:
        self._open_array = open_array
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reopened, (self._open_array,)

    @cached_property
    def _array(self) -> Any:
        return self._open_array()

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            return self._array[index]

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "ndim", "dtype", "chunks"):
            raise AttributeError(name)
        return getattr(self._array, name)
