"""What the blocks of a large image must agree on, measured once on a coarse copy of it."""

from dataclasses import dataclass, replace
from math import prod
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cancellation import check_cancelled
from ..models.arrays import block_means
from .marks import Marks
from .model import Context, Model
from .stack import Stack, Window, tiles

_MOST_VALUES = 2**23  # pixels of the copy, times up to four of its channels
_READ_AT_ONCE = 2**24


@dataclass(frozen=True)
class Survey:
    """A context on a coarse grid, and where each pixel of a finer window lies on that grid."""

    context: Context
    places: tuple[NDArray[Any], ...]

    def part(self, window: Window) -> "Survey":
        """No more than `window` needs, to send to a worker."""
        places = [along[side] for along, side in zip(self.places, window, strict=True)]
        cut = [slice(int(along[0]), int(along[-1]) + 2) for along in places]
        context = replace(self.context, maps=self.context.maps[:, *cut])
        return Survey(context, tuple(p - c.start for p, c in zip(places, cut, strict=True)))

    def enlarged(self) -> Context:
        maps = self.context.maps
        for axis, along in enumerate(self.places, 1):
            below = along.astype(np.intp)
            above = np.minimum(below + 1, maps.shape[axis] - 1)
            share = (along - below).astype(np.float32).reshape(-1, *[1] * (maps.ndim - axis - 1))
            lower, maps = maps.take(below, axis), maps.take(above, axis)
            maps -= lower
            maps *= share
            maps += lower
        return replace(self.context, maps=maps)


def survey(
    model: Model,
    frame: Stack,
    spacing: tuple[float, ...],
    marks: Marks | None,
    cancel: Event | None = None,
) -> Survey:
    """Survey one time point, whose pixels have that spacing."""
    pixels, zooms = _coarse_copy(frame, spacing, cancel)
    coarse = pixels.shape[1:]
    context = model.survey(
        pixels,
        marks.dense(coarse) if marks else None,
        channel_axis=0,
        spacing=(zooms * spacing).tolist(),
        cancel=cancel,
    )
    places = []
    for length, few, zoom, step in zip(frame.space_shape, coarse, zooms, spacing, strict=True):
        # A solve in one piece holds one distance for each pair of fine pixels. So do the blocks.
        cell = 2 if step < 2 * model.unit else 1
        centres = (np.arange(length) // cell + 0.5) * cell
        places.append(np.clip(centres / zoom - 0.5, 0, few - 1))
    return Survey(context, tuple(places))


def _coarse_copy(
    frame: Stack, spacing: tuple[float, ...], cancel: Event | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Block means, channels first, and how many pixels of `frame` each spans along each axis.

    They are taken from the coarsest pyramid level that is not too coarse.
    """
    channels = frame.length("C")
    most = _MOST_VALUES // max(1, channels // 4)
    levels = [frame.at_level(level) for level in range(len(frame.levels))]
    level = ([one for one in levels if prod(one.space_shape) > most / 2] or levels[:1])[-1]
    shape = np.array(level.space_shape)
    zooms = frame.space_shape / shape
    factors = np.ones(len(shape), int)
    while prod(-(-shape // factors)) > most:
        sizes = np.where(factors < shape, zooms * spacing * factors, np.inf)
        factors[sizes < 2 * sizes.min()] *= 2
    if factors.max() == 1:
        return np.moveaxis(level.read(), -1, 0), zooms
    copy = np.empty((channels, *-(-shape // factors)), np.float32)
    side = (_READ_AT_ONCE / channels) ** (1 / len(shape))
    for window in tiles(shape.tolist(), (np.ceil(side / factors).astype(int) * factors).tolist()):
        check_cancelled(cancel)
        means = block_means(np.moveaxis(level.crop(window).read(), -1, 0), factors.tolist())
        corner = np.array([side.start for side in window]) // factors
        copy[:, *map(slice, corner, corner + means.shape[1:])] = means
    return copy, zooms * factors
