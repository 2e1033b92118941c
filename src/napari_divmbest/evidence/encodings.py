"""Keeping what a deep network made of each time point from one solve to the next."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..arrays import Array

_MOST_BYTES = 2**30
_in_use: ContextVar["Encodings | None"] = ContextVar("encodings", default=None)


class Encodings:
    """They are known by the very pixels that were encoded, so they never change a result."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, list[Array]] = {}
        self._used: set[Hashable] = set()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For the calls of `encoded` inside. If that ends well, it keeps only what they needed."""
        self._used, token = set(), _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)
        self._kept = {key: one for key, one in self._kept.items() if key in self._used}

    def get(self, key: Hashable, encode: Callable[[], list[Array]]) -> list[Array]:
        self._used.add(key)
        if (arrays := self._kept.get(key)) is None:
            arrays = encode()
            if sum(one.nbytes for kept in self._kept.values() for one in kept) < _MOST_BYTES:
                self._kept[key] = arrays
        return arrays


def encoded(pixels: Array, how: Hashable, encode: Callable[[], list[Array]]) -> list[Array]:
    """`encode()`, unless the `Encodings` in use have these pixels, encoded in that way."""
    if (encodings := _in_use.get()) is None:
        return encode()
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data).digest()
    return encodings.get((digest, pixels.shape, how), encode)
