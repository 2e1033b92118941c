"""Handing the memory of large, short-lived arrays on to the next ones."""

import ctypes
import math
import platform
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .memory import require_memory


@dataclass
class _Block:
    memory: NDArray[np.uint8]
    borrower: weakref.ref[NDArray[Any]]

    @property
    def is_free(self) -> bool:
        return self.borrower() is None


_blocks: ContextVar[list[_Block] | None] = ContextVar("blocks", default=None)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Let the solves that this thread makes inside it use the same memory in turn.

    The operating system clears each page that it hands out, which on a large volume can take
    longer than an easy cut. The answers are the same.
    """
    outer = _blocks.get()
    token = _blocks.set([] if outer is None else outer)
    try:
        yield
    finally:
        _blocks.reset(token)


def keep_freed_memory() -> None:
    """From now on glibc keeps up to 128 MB that were freed, for a process that is all ours.

    Otherwise it hands back each image's arrays, and clearing them again takes a sixth of a batch.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        for option, size in (trim_threshold, 2**27), (mmap_threshold, 2**25):
            ctypes.CDLL(None).mallopt(option, size)


def allocate(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but in kept memory of about that size if no other array has it."""
    blocks, dtype = _blocks.get(), np.dtype(dtype)
    size = (shape if isinstance(shape, int) else math.prod(shape)) * dtype.itemsize
    if blocks is None:
        require_memory(size)
        return np.empty(shape, dtype)
    blocks.sort(key=lambda block: len(block.memory))
    fitting = (
        k for k, one in enumerate(blocks) if one.is_free and size <= len(one.memory) <= 2 * size
    )
    if (index := next(fitting, None)) is not None:
        memory = blocks.pop(index).memory
    else:
        # Those that have been outgrown go first, so that they never add up.
        blocks[:] = [one for one in blocks if not one.is_free or len(one.memory) > size]
        require_memory(size)
        memory = np.empty(size, np.uint8)
    # Through a memoryview, so that views refer to this array and keep it alive.
    lent = np.frombuffer(memory.data[:size], dtype)
    blocks.append(_Block(memory, weakref.ref(lent)))
    return lent.reshape(shape)
