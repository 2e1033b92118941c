"""Short texts that tell images and models apart by their contents, wherever they are stored."""

import hashlib
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from ..arrays import Window
from .stack import load

_WHOLE_BYTES = 2**28
_SLAB_PIXELS = 2**26
_SAMPLES, _SAMPLE_SIDE = 16, 128


def fingerprint(*parts: Any, whole: bool = False) -> str:
    """A digest of arrays, lazy or not, and of other values by their `repr`.

    Axes of length 1 do not count. Of an array above 256 MB only windows along its diagonal are
    read, which tells one acquisition from another; with `whole`, every pixel is.

    >>> fingerprint(np.eye(3)) == fingerprint(np.eye(3)[None]) != fingerprint(-np.eye(3))
    True
    """
    digest = hashlib.sha256()
    for part in parts:
        if not hasattr(part, "shape"):
            digest.update(repr(part).encode())
            continue
        native = np.dtype(part.dtype).newbyteorder("=")
        digest.update(repr((native.name, [int(n) for n in part.shape if n != 1])).encode())
        is_small = prod(part.shape) * native.itemsize <= _WHOLE_BYTES
        for window in _slabs(part.shape) if whole or is_small else _samples(part.shape):
            digest.update(np.ascontiguousarray(load(part[window]), native).data)
    return digest.hexdigest()[:32]


def _slabs(shape: tuple[int, ...]) -> Iterator[Window]:
    """Windows of bounded size that cover `shape` in C order."""
    if prod(shape) <= _SLAB_PIXELS:
        yield ()
        return
    step = max(1, _SLAB_PIXELS // prod(shape[1:]))
    for start in range(0, shape[0], step):
        for rest in _slabs(shape[1:]):
            yield (slice(start, start + step), *rest)


def _samples(shape: tuple[int, ...]) -> Iterator[Window]:
    widest = np.argsort(shape, kind="stable")[-2:]
    for place in (np.arange(_SAMPLES) + 0.5) / _SAMPLES:
        yield tuple(
            slice(start := int(place * length), start + (_SAMPLE_SIDE if axis in widest else 1))
            for axis, length in enumerate(shape)
        )
