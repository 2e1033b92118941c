"""Array types and small operations that all layers share."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ext.flooding import flood
from .threads import parallel_map

Array = NDArray[Any]
Floats = NDArray[np.float32]
Window = tuple[slice, ...]

_CHUNK = 1 << 16


@cache
def load_numbers(path: Path) -> dict[str, Array]:
    """Those that `training/` has fitted."""
    with np.load(path) as arrays:
        return dict(arrays)


def for_chunks(function: Callable[[slice], object], size: int, chunk: int = _CHUNK) -> None:
    """Call `function` on runs of pixels that stay in the cache, on all threads."""
    starts = range(0, size, chunk)
    parallel_map(function, [slice(start, min(start + chunk, size)) for start in starts])


def spread_indices(size: int, most: int) -> Array:
    """At most `most` ascending indices below `size`, even but not in step with an image's rows."""
    if size <= most:
        return np.arange(size)
    order = np.arange(most)
    return ((order + order * 0.6180339887 % 1) * (size / most)).astype(np.intp)


def shrink(array: Array, factors: Sequence[int], combine: np.ufunc, dtype: Any = None) -> Array:
    """Combine blocks of the last axes. Blocks at the far border may be smaller."""
    for axis, factor in enumerate(factors, array.ndim - len(factors)):
        if factor > 1:
            before = (slice(None),) * axis
            parts = [array[(*before, slice(start, None, factor))] for start in range(factor)]
            array = parts[0].astype(dtype or array.dtype)
            for part in parts[1:]:
                covered = array[(*before, slice(part.shape[axis]))]
                combine(covered, part, out=covered)
    return array


def block_means(array: Array, factors: Sequence[int]) -> Floats:
    """The mean of each block of the last axes."""
    means = shrink(array, factors, np.add, np.float32).astype(np.float32, copy=False)
    for axis, factor in enumerate(factors, array.ndim - len(factors)):
        if factor > 1:
            counts = shrink(np.ones(array.shape[axis], np.float32), [factor], np.add)
            means /= counts.reshape(-1, *[1] * (array.ndim - axis - 1))
    return means


def widen(array: Array, axis: int, steps: int, extreme: np.ufunc) -> None:
    """Replace each value by the extreme of those within `steps` along an axis."""
    line = array.swapaxes(0, axis)
    for _ in range(steps):
        pairs = extreme(line[1:], line[:-1])
        line[1:] = pairs
        extreme(line[:-1], pairs, out=line[:-1])


def interior(labels: Array, reach: Sequence[int]) -> Array:
    """Each label plus one, or 0 within `reach` pixels along each axis of another label."""
    lowest, highest = labels.copy(), labels.copy()
    for axis, steps in enumerate(reach):
        widen(lowest, axis, steps, np.minimum)
        widen(highest, axis, steps, np.maximum)
    inner: Array = (labels + 1) * (lowest == highest)
    return inner


def pieces_at(labels: Array, pixels: Array) -> Array:
    """Numbers from 1 on the connected pieces of one-byte labels that hold these flat indices."""
    volume = np.ascontiguousarray(labels).view(np.uint8).reshape(-1, *labels.shape[-2:])
    return flood(volume, pixels).reshape(labels.shape)


def enlarge(array: Array, factors: Sequence[int], shape: Sequence[int]) -> Array:
    """Undo `shrink` by repeating each value over its block."""
    for axis in range(-1, -len(factors) - 1, -1):
        if factors[axis] > 1:
            array = array.take(np.arange(shape[axis]) // factors[axis], axis)
    return array


def interpolate(cells: Array, places: Sequence[Array]) -> Floats:
    """Linear interpolation at these coordinates along each of the last axes.

    One axis at a time, which takes a fraction of the time and memory of `map_coordinates`.
    """
    values = cells.astype(np.float32)
    for axis in range(-1, -len(places) - 1, -1):
        along = np.clip(places[axis], 0, values.shape[axis] - 1)
        below = along.astype(np.intp)
        lower, values = values.take(below, axis), values.take(below + 1, axis, mode="clip")
        values -= lower
        values *= (along - below).astype(np.float32).reshape(-1, *[1] * (-axis - 1))
        values += lower
    return values


def relative_to(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in the array that `outer` cuts out."""
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


def placed_in(inner: Window, outer: Window) -> Window:
    """Undo `relative_to`."""
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in pairs)
