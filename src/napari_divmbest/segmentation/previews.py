"""Quick guesses at the first candidate. A large image's are made on a reduced copy."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import count
from threading import Event

import numpy as np

from ..arrays import Array, Floats, Window, block_means, enlarge, interpolate, shrink, widen
from ..candidates.correction import corrected
from ..candidates.pool import Pool
from ..candidates.selection import Selection, select
from ..evidence.colours import ColourSpace
from ..evidence.cue import Sources
from ..evidence.description import Description
from ..evidence.filters import blur
from ..inference import WarmStart
from ..settings import Settings
from .teaching import teach

_MOST_CELLS = {2: 2**18, 3: 700_000}
_WORTH_REDUCING = 3  # times as many pixels. A smaller image's candidates reuse its preview's work.
_MOST_SHARPENED = 20  # times as many pixels as there may be cells, which take half as long
_NOISE = 0.03  # of the colours' range: an outline does not follow less contrast than this


def first_guess(selection: Selection, earlier: Array | None, cancel: Event | None) -> Array:
    """The first candidate, as solved on the coarse grid. `earlier` is numbered like strokes."""
    (answer,) = selection.pool.coarse.solve([selection.first], cancel)
    evidence = selection.pool.evidence
    labels = evidence.image.enlarged(answer.labels)
    labels = np.where(evidence.strokes, evidence.strokes - 1, labels)
    return labels if earlier is None else corrected(selection.pool, earlier, [labels], cancel)[0]


def reduction(shape: Sequence[int], spacing: Sequence[float]) -> tuple[int, ...] | None:
    """The pixels along each side of a cell that is about square, if the image is large."""
    most = _MOST_CELLS[len(shape)]
    if math.prod(shape) <= _WORTH_REDUCING * most:
        return None
    cells = (np.clip(np.rint(np.divide(1.1**power, spacing)), 1, shape) for power in count())
    return next(tuple(map(int, one)) for one in cells if np.ceil(shape / one).prod() <= most)


class Miniature:
    """Its cells keep their true size, so that scales and smoothness mean the same as in full."""

    def __init__(self, image: Array, spacing: Sequence[float], factors: tuple[int, ...]) -> None:
        colours, missing = ColourSpace.fit(image)(image)
        self._factors, self._pixels = factors, block_means(colours, factors)
        self._guide, self._cell_guide = colours[0].copy(), self._pixels[0].copy()
        if missing is not None:
            self._pixels[:, shrink(missing, factors, np.logical_and)] = np.nan
        self.description = Description(self._pixels, tuple(np.multiply(spacing, factors).tolist()))
        self._flows: dict[Hashable, WarmStart] = {}

    def preview(
        self,
        classes: Array,
        strokes: Array,
        settings: Settings,
        scores: Array | None,
        earlier: Array | None,
        view: Window,
        cancel: Event | None,
    ) -> Array | None:
        """Class indices for every pixel, or None if the strokes of a class share all their cells.

        `earlier` is numbered like strokes, and keeps its own outlines where nothing is mended.
        """
        painted = np.flatnonzero(strokes != 0)
        few, before = self._reduced(strokes, painted, earlier)
        if len(np.unique(few[few != 0])) < len(np.unique(strokes.take(painted))):
            return None
        if scores is not None:
            scores = block_means(scores, self._factors).astype(np.uint8)
        settings = replace(settings, features="standard")  # A network would encode it again.
        sources = Sources(self.description, few, len(classes), settings, cancel, scores)
        evidence = teach(self._pixels, classes, sources, ()).evidence
        cells = first_guess(select(Pool(evidence, settings, flows=self._flows)), before, cancel)
        labels, is_mended = enlarge(cells, self._factors, strokes.shape), cells + 1 != before
        # One cell more, or a sliver of the old label would lie along the old outline.
        for axis in range(cells.ndim):
            widen(is_mended, axis, 1, np.logical_or)
        if box := self._around(is_mended, view):
            labels[box] = self._sharpened(cells, box)
        if earlier is not None:
            is_kept = enlarge(~is_mended, self._factors, strokes.shape) & (earlier != 0)
            np.subtract(earlier, 1, out=labels, where=is_kept)
        labels.put(painted, strokes.take(painted) - 1)
        return labels

    def _reduced(
        self, strokes: Array, painted: Array, earlier: Array | None
    ) -> tuple[Array, Array | None]:
        """The strokes and the earlier labels, which contradict each other where they do in full."""
        few, numbers = np.zeros(self._cell_guide.shape, np.uint8), strokes.take(painted)
        # A cell goes to a stroke that corrects, and otherwise to the class that has the fewest.
        rank = -np.bincount(numbers).take(numbers)
        is_new = numbers != (numbers if earlier is None else earlier.take(painted))
        painted = painted[np.lexsort((rank, is_new))]
        places = np.unravel_index(painted, strokes.shape)
        cells = tuple(at // factor for at, factor in zip(places, self._factors, strict=True))
        few[cells] = strokes[places]
        if earlier is None:
            return few, None
        before = earlier
        for axis, factor in enumerate(self._factors):  # the pixel in the middle of each cell
            before = before.take(
                np.arange(few.shape[axis]) * factor + factor // 2, axis, mode="clip"
            )
        before[cells] = earlier[places]
        return few, before

    def _around(self, chosen: Array, view: Window) -> Window | None:
        """The box of the chosen cells' pixels in view, unless it is empty or too large."""
        box = []
        for axis, (side, factor) in enumerate(zip(view, self._factors, strict=True)):
            along = np.flatnonzero(chosen.any(axis=tuple({*range(chosen.ndim)} - {axis})))
            start, stop, _ = side.indices(self._guide.shape[axis])
            first, last = along[[0, -1]].tolist() if len(along) else (0, -1)
            box.append(slice(max(start, first * factor), min(stop, (last + 1) * factor)))
        size = self._guide[*box].size
        return tuple(box) if 0 < size <= _MOST_SHARPENED * _MOST_CELLS[chosen.ndim] else None

    def _sharpened(self, cells: Array, box: Window) -> Array:
        """The cells' labels at the pixels of a box, with outlines that follow the pixels' edges.

        This is a guided filter: around each cell, a class's lead over the first is fitted as a
        linear function of the main colour, which each pixel then evaluates.
        """
        places, near = [], []
        for side, factor in zip(box, self._factors, strict=True):
            along = (np.arange(side.start, side.stop) + 0.5) / factor - 0.5
            near.append(slice(start := max(int(along[0]) - 2, 0), int(along[-1]) + 4))
            places.append(along - start)
        cells, guide, colour = cells[*near], self._cell_guide[*near], self._guide[box]
        mean = _local_mean(guide)
        variance = _local_mean(guide * guide) - mean * mean + _NOISE**2
        first, *others = np.flatnonzero(np.bincount(cells.reshape(-1))).tolist()
        labels, best = np.full(colour.shape, first, np.uint8), np.zeros(colour.shape, np.float32)
        for index in others:
            lead = np.subtract(cells == index, cells == first, dtype=np.float32)
            usual = _local_mean(lead)
            slope = (_local_mean(guide * lead) - mean * usual) / variance
            fitted = interpolate(slope, places) * colour + interpolate(usual - slope * mean, places)
            labels[fitted > best] = index
            np.maximum(best, fitted, out=best)
        return labels


def _local_mean(cells: Floats) -> Floats:
    return blur(cells, (1,), (1,) * cells.ndim)
