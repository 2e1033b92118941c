"""Handing one network's memory on to the next."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..energy.costs import Array
from ..memory import require_memory


class _Workspace:
    def __init__(self) -> None:
        self.block: Array = np.empty(0, np.uint8)
        self.borrower: weakref.ref[Array] | None = None


_workspace: ContextVar[_Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Let the solves that this thread makes inside it use one block of memory in turn.

    The operating system clears each page that it hands out, which on a large volume can take
    longer than an easy cut. The answers are the same.
    """
    token = _workspace.set(_Workspace())
    try:
        yield
    finally:
        _workspace.reset(token)


def allocate(size: int, byte: np.dtype[Any]) -> Array:
    """Bytes for a network: the kept ones, if they are enough and no other network has them."""
    kept = _workspace.get()
    if kept is None or (kept.borrower is not None and kept.borrower() is not None):
        require_memory(size)
        return np.empty(size, byte)
    if len(kept.block) < size:
        kept.block = np.empty(0, byte)  # freed first, so that the two never add up
        require_memory(size)
        kept.block = np.empty(size, byte)
    lent = kept.block[:size]
    kept.borrower = weakref.ref(lent)
    return lent
