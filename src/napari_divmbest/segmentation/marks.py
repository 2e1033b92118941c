"""Scribbles as a list of marked pixels, which stays small however large the image is."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Window
from ..cancellation import check_cancelled
from .stack import Stack, load, sliceable, tiles

MOST_MARKS = 100_000_000
_SCANNED_AT_ONCE = 2**25


@dataclass(frozen=True, eq=False)
class Marks:
    """`values[i]` is the class at `positions[:, i]` of a grid of `shape`.

    The grid covers the whole image, so the marks can be laid on any level of its pyramid.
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
        return cls(tuple(shape or scribbles.shape), np.concatenate(positions, axis=1), found)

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


def whole(shape: Sequence[int]) -> Window:
    return tuple(slice(0, length) for length in shape)


def _scanning_tile(array: Any) -> list[int]:
    """Whole chunks, so that none is decoded twice."""
    tile = list(getattr(array, "chunksize", (1,) * array.ndim))
    for axis in reversed(range(array.ndim)):
        room = max(1, _SCANNED_AT_ONCE // int(np.prod(tile)))
        tile[axis] = min(tile[axis] * room, array.shape[axis])
    return tile
