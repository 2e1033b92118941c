"""The scribbled parts of an image that is too large to learn from whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Window, relative_to
from ..settings import Settings
from .footprint import estimate_memory
from .marks import Marks, whole
from .stack import Stack

_TILE_PIXELS = {2: 512**2, 3: 100**3}
_SURROUNDINGS = {2: 256, 3: 32}  # of the finest pixels, around the box of the strokes
_RIM = 1 / 8  # of a tile: its strokes belong to the neighbouring tile, clear of the seam


@dataclass(frozen=True)
class _Piece:
    time: int
    window: Window
    core: Window


@dataclass(frozen=True)
class Excerpt:
    """Parts of one time point, laid side by side as one small image."""

    pieces: Sequence[_Piece]
    axis: int  # along which they lie

    @property
    def time(self) -> int:
        return self.pieces[0].time

    def pixels(self, image: Stack) -> Array:
        """With their channels first."""
        frame = image.take("T", self.time)
        parts = [frame.crop(piece.window).read() for piece in self.pieces]
        return np.moveaxis(np.concatenate(parts, self.axis), -1, 0)

    def scribbles(self, marks: Marks | None, shape: tuple[int, ...]) -> Array:
        """From the marks of its time point, whose image has that `shape`."""
        parts = []
        for piece in self.pieces:
            size = [side.stop - side.start for side in piece.window]
            parts.append(np.zeros(size, marks.values.dtype if marks else np.uint8))
            if marks:
                parts[-1][relative_to(piece.core, piece.window)] = marks.dense(shape, piece.core)
        return np.concatenate(parts, self.axis)


def excerpts(
    image: Stack, by_time: dict[int, Marks], classes: int, settings: Settings, memory: float
) -> list[Excerpt]:
    """Of the time points that have marks: as much as can be solved in `memory` bytes."""
    shape = image.space_shape

    def room_for(tile: tuple[int, ...]) -> int:
        size = estimate_memory(tile, image.length("C"), classes, settings)
        return int(memory // size)

    steps = np.divide(image.spacing or 1, min(image.spacing or [1])) * np.ones(len(shape))
    tile = _tile(shape, steps)
    box = _around(by_time.values(), shape, steps) if by_time else _middle(shape, tile)
    times = list(by_time) or [0]
    if room_for(shape) >= len(times):
        pieces = [_Piece(time, whole(shape), whole(shape)) for time in times]
    elif not by_time or room_for(tuple(side.stop - side.start for side in box)) >= len(times):
        pieces = [_Piece(time, box, box) for time in times]
    else:
        pieces = _scribbled_tiles(by_time, shape, tile, max(room_for(tile), classes))
    axis = image.space_axes.index("Y")
    return [
        Excerpt([piece for piece in pieces if piece.time == time], axis)
        for time in dict.fromkeys(piece.time for piece in pieces)
    ]


def _tile(shape: tuple[int, ...], steps: NDArray[Any]) -> tuple[int, ...]:
    """A tile that is about as long in every direction of physical space."""
    side = (_TILE_PIXELS[len(shape)] * steps.prod()) ** (1 / len(shape))
    return tuple(np.minimum(np.ceil(side / steps), shape).astype(int).tolist())


def _middle(shape: tuple[int, ...], tile: tuple[int, ...]) -> Window:
    return tuple(
        slice((n - side) // 2, (n + side) // 2) for n, side in zip(shape, tile, strict=True)
    )


def _around(frames: Iterable[Marks], shape: tuple[int, ...], steps: NDArray[Any]) -> Window:
    """The box of all the marks, with their surroundings."""
    places = np.concatenate([marks.on_grid(shape) for marks in frames], axis=1)
    reach = np.ceil(_SURROUNDINGS[len(shape)] / steps).astype(int)
    starts = np.maximum(places.min(axis=1) - reach, 0)
    stops = np.minimum(places.max(axis=1) + reach + 1, shape)
    return tuple(map(slice, starts.tolist(), stops.tolist()))


def _scribbled_tiles(
    by_time: dict[int, Marks], shape: tuple[int, ...], tile: tuple[int, ...], most: int
) -> list[_Piece]:
    """Up to `most` tiles of one size. The classes take turns to choose their most marked one."""
    rims = [0 if side == n else int(side * _RIM) for side, n in zip(tile, shape, strict=True)]
    steps = np.subtract(tile, np.multiply(rims, 2))
    grid = (max(by_time) + 1, *(-(-np.array(shape) // steps)).tolist())
    homes = [
        np.ravel_multi_index((time, *(marks.on_grid(shape) // steps[:, None])), grid)
        for time, marks in by_time.items()
    ]
    cells = np.concatenate(homes)
    values = np.concatenate([marks.values for marks in by_time.values()])
    ranked: list[NDArray[Any]] = []
    for value in np.unique(values):
        found, counts = np.unique(cells[values == value], return_counts=True)
        ranked.append(found[np.argsort(-counts, kind="stable")][:most])
    turns = (int(r[rank]) for rank in range(most) for r in ranked if rank < len(r))
    pieces = []
    for cell in sorted(list(dict.fromkeys(turns))[:most]):
        time, *place = map(int, np.unravel_index(cell, grid))
        core, window = [], []
        for index, step, rim, side, length in zip(place, steps, rims, tile, shape, strict=True):
            start = index * int(step)
            core.append(slice(start, min(start + int(step), length)))
            start = min(max(start - rim, 0), length - side)
            window.append(slice(start, start + side))
        pieces.append(_Piece(time, tuple(window), tuple(core)))
    return pieces
