"""Scribbles as a list of marked pixels, which stays small however large the image is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Window
from ..cancellation import check_cancelled
from .stack import Stack, load, sliceable, tiles

MOST_MARKS = 100_000_000
_SCANNED_AT_ONCE = 2**25


@dataclass(frozen=True, eq=False)
class Marks:
    """`values[i]` is the class at `positions[:, i]` of a grid of `shape`.

    The grid covers the whole image, so the marks can be laid on any level of its pyramid.
    They are listed in the order in which the grid's pixels lie in memory.
    """

    shape: tuple[int, ...]
    positions: NDArray[np.int32]
    values: NDArray[Any]

    @classmethod
    def of(
        cls,
        scribbles: Any,
        shape: Sequence[int] | None = None,
        start: Sequence[int] | None = None,
        cancel: Event | None = None,
    ) -> "Marks":
        """The marks of an array, lazy or not, that begins at `start` in a grid of `shape`."""
        scribbles = sliceable(scribbles)
        positions, values, count = [], [], 0
        for window in tiles(scribbles.shape, _scanning_tile(scribbles)):
            check_cancelled(cancel)
            part = load(scribbles[window])
            flat = np.flatnonzero(part != 0)
            if (count := count + len(flat)) > MOST_MARKS:
                raise ValueError(
                    f"The scribbles mark more than {MOST_MARKS:,} pixels: "
                    "mark a few strokes of each class and leave the rest 0."
                )
            places = np.unravel_index(flat, part.shape)
            corner = np.add([side.start for side in window], start or 0)
            positions.append(np.array(places, np.int32) + corner.astype(np.int32)[:, None])
            values.append(part[places])
        found = np.concatenate(values)
        if found.dtype.kind not in "iu":
            if not np.array_equal(found, np.round(found)):
                raise ValueError("Scribbles must be whole numbers: 0 or the number of a class.")
            found = found.astype(np.int64)
        marks = cls(tuple(shape or scribbles.shape), np.concatenate(positions, axis=1), found)
        return marks._chosen(np.argsort(marks.indices, kind="stable")) if values[1:] else marks

    @classmethod
    def listed(cls, shape: Sequence[int], indices: Any = (), values: Any = ()) -> "Marks":
        """Marks at ascending flat `indices`. A value of 0 is a mark too: one that erases."""
        places = np.unravel_index(np.asarray(indices, np.int64), shape) if len(indices) else ()
        positions = np.array(places, np.int32).reshape(len(shape), len(indices))
        return cls(tuple(shape), positions, np.asarray(values, np.int64))

    @classmethod
    def where(cls, chosen: Array, labels: Array) -> "Marks":
        """The `labels` at the `chosen` pixels."""
        indices = np.flatnonzero(chosen)
        return cls.listed(labels.shape, indices, labels.flat[indices])

    @cached_property
    def indices(self) -> Array:
        """The positions as flat indices."""
        if not self:
            return np.empty(0, np.int64)
        return np.asarray(np.ravel_multi_index(tuple(self.positions), self.shape))

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Marks)
            and np.array_equal(self.indices, other.indices)
            and np.array_equal(self.values, other.values)
        )

    def write(self, labels: Array) -> Array:
        """Put the marks into `labels`, which has their `shape`, and return it."""
        labels.put(self.indices, self.values)
        return labels

    def only(self, indices: Array) -> "Marks":
        return self._chosen(np.isin(self.indices, indices, assume_unique=True))

    def without(self, indices: Array) -> "Marks":
        return self._chosen(~np.isin(self.indices, indices, assume_unique=True))

    def updated(self, newer: "Marks") -> "Marks":
        """Both sets of marks, with `newer` winning where they meet."""
        if not self or not newer:
            return newer or self
        older = self.without(newer.indices)
        positions = np.concatenate([older.positions, newer.positions], axis=1)
        both = Marks(self.shape, positions, np.concatenate([older.values, newer.values]))
        return both._chosen(np.argsort(both.indices, kind="stable"))

    def values_at(self, indices: Array) -> Array:
        """The value at each of these flat indices: 0 where there is no mark."""
        if not self:
            return np.zeros_like(indices)
        nearest = np.searchsorted(self.indices, indices).clip(max=len(self) - 1)
        return np.where(self.indices[nearest] == indices, self.values[nearest], 0)

    def _chosen(self, which: Array) -> "Marks":
        return Marks(self.shape, self.positions[:, which], self.values[which])

    def on_grid(self, shape: Sequence[int]) -> NDArray[np.int64]:
        """The positions of the marks' centres in a grid of another shape."""
        ratios = np.divide(shape, self.shape)[:, None]
        return np.asarray((self.positions + 0.5) * ratios, np.int64)

    def dense(self, shape: Sequence[int], window: Window | None = None) -> NDArray[Any]:
        """The scribbles in `window` of a grid of `shape`. No stroke falls between its pixels."""
        ranges = [range(n)[w] for n, w in zip(shape, window or whole(shape), strict=True)]
        # Scatter onto the coarser of the two grids along each axis, then repeat pixels.
        common = np.minimum(shape, self.shape)
        sources = [
            ((np.array(wanted) + 0.5) * (coarse / fine)).astype(np.int64)
            for wanted, coarse, fine in zip(ranges, common, shape, strict=True)
        ]
        first = np.array([source[0] for source in sources])
        size = np.array([source[-1] + 1 for source in sources]) - first
        crop = self.within(common.tolist(), tuple(map(slice, first, first + size)))
        scribbles = np.zeros(size, self.values.dtype)
        scribbles[tuple(crop.positions)] = crop.values
        for axis, source in enumerate(sources):
            if len(source) != size[axis]:
                scribbles = scribbles.take(source - first[axis], axis)
        return scribbles

    def within(self, shape: Sequence[int], window: Window) -> "Marks":
        """The marks of a crop: those in `window` of a grid of `shape`."""
        places = self.on_grid(shape) - np.array([[side.start] for side in window])
        size = tuple(side.stop - side.start for side in window)
        inside = ((places >= 0) & (places < np.array(size)[:, None])).all(axis=0)
        return Marks(size, places[:, inside].astype(np.int32), self.values[inside])

    def at(self, axis: int, index: int, length: int) -> "Marks":
        """The marks of one of `length` time points or slices, without that axis."""
        chosen = self.on_grid([length] * len(self.shape))[axis] == index
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        return Marks(shape, np.delete(self.positions[:, chosen], axis, 0), self.values[chosen])

    def by_time(self, image: Stack) -> dict[int, "Marks"]:
        """The marks of each time point of `image` that has any."""
        if "T" not in image.axes:
            return {0: self} if len(self.values) else {}
        axis = image.label_axes.index("T")
        times = np.unique(self.on_grid(image.label_shape)[axis]).tolist()
        return {time: self.at(axis, time, image.length("T")) for time in times}

    def count_strokes(self) -> dict[int, int]:
        """For each value, its connected pieces within the planes of the last two axes.

        It joins runs of pixels, so that the time does not grow with the image.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if not self:
            return {}
        # An empty column and an empty row keep rows and planes from touching.
        rows, columns = np.divmod(self.indices, self.shape[-1])
        width = self.shape[-1] + 1
        places = (rows + rows // self.shape[-2]) * width + columns
        breaks = (np.diff(places) != 1) | (np.diff(self.values) != 0)
        starts, ends = places[np.r_[True, breaks]], places[np.r_[breaks, True]]
        values = self.values[np.r_[True, breaks]]

        first = np.searchsorted(ends, starts + width - 1)
        touched = np.searchsorted(starts, ends + width + 1, side="right") - first
        above = np.repeat(np.arange(len(starts)), touched)
        below = np.arange(len(above)) + np.repeat(first - touched.cumsum() + touched, touched)
        alike = values[above] == values[below]
        links = coo_array((alike[alike], (above[alike], below[alike])), shape=(len(starts),) * 2)
        _, pieces = connected_components(links, directed=False)
        return Counter(values[np.unique(pieces, return_index=True)[1]].tolist())


def whole(shape: Sequence[int]) -> Window:
    return tuple(slice(0, length) for length in shape)


def _scanning_tile(array: Any) -> list[int]:
    """Whole chunks, so that none is decoded twice."""
    tile = list(getattr(array, "chunksize", (1,) * array.ndim))
    for axis in reversed(range(array.ndim)):
        room = max(1, _SCANNED_AT_ONCE // int(np.prod(tile)))
        tile[axis] = min(tile[axis] * room, array.shape[axis])
    return tile
