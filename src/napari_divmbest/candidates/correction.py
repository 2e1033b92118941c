"""Mending the labeling that was on show where new strokes contradict it, and nowhere else.

For each such class the weigher gives every pixel the odds that it has the same mistake, and one cut
decides.
"""

from collections.abc import Sequence
from dataclasses import replace
from threading import Event

import numpy as np

from ..arrays import Array, pieces_at, widen
from ..energy import Energy
from ..evidence.contrast import OFFSETS, boundary_weights
from ..evidence.cue import Sources
from ..evidence.cues.weighed import Weighed, weighed
from ..evidence.mending import odds_of, suspects_of
from ..evidence.nats import STEPS_PER_NAT
from ..inference import minimize
from .energies import NAT
from .pool import Answer, Pool
from .readings import prices_at
from .recipe import CORRECTED

_HARD = 2**28
_DOUBTFUL = -2 * STEPS_PER_NAT  # Odds above these join a pixel to the stroke.
_LEAST_GROWTH = 4  # times the stroke's area
_STIFF = 40  # the level of prices
_SLIVER = 2  # pixels


def with_correction(
    pool: Pool, answers: Sequence[Answer], previous: Array, cancel: Event | None
) -> tuple[list[Answer], Array]:
    """The corrected labeling and as many of the answers as make m; and where it is mended.

    It takes the numbers of the answer most like `previous`, which is what a model goes on with.
    """
    fresh = [answer.labels for answer in answers]
    labels, nearest = corrected(pool, previous, fresh, cancel)
    first = next((one for one in answers if np.array_equal(one.labels, labels)), answers[nearest])
    if (changed := labels != first.labels).any():
        candidate = replace(first.candidate, name=CORRECTED)
        (energy,) = pool.energy(candidate.recipe, cancel).values(labels.reshape(1, -1))
        first = Answer(candidate, labels, energy / NAT)
    return [first, *(one for one in answers if one is not first)][: pool.settings.m], changed


def corrected(
    pool: Pool, previous: Array, fresh: Sequence[Array], cancel: Event | None
) -> tuple[Array, int]:
    """The mended labels, and which of `fresh` is most like `previous`.

    `previous` is numbered like strokes. `fresh` answer all the strokes.
    """
    likest = int(np.argmax([np.count_nonzero(labels + 1 == previous) for labels in fresh]))
    nearest, strokes = fresh[likest], pool.evidence.strokes
    labels = np.where(previous, previous - 1, nearest).astype(np.uint8)
    sources = pool.evidence.sources(pool.settings, cancel)
    for index in np.unique(strokes[(strokes != 0) & (strokes != labels + 1)] - 1).tolist():
        is_wrong, is_suspect = suspects_of(labels, strokes, index)
        if not (previous == index + 1).any():  # a new class
            labels[nearest == index] = index
        elif Weighed.name in sources.cues:
            clues = clues_of(sources, labels, index, fresh[0], is_wrong, is_suspect)
            labels[_mended(sources, labels == index, index, clues, is_wrong)] = index
        else:
            labels[_touched(is_suspect & (nearest == index), is_wrong)] = index
    return labels, likest


def clues_of(
    sources: Sources, labels: Array, index: int, first: Array, is_wrong: Array, is_suspect: Array
) -> list[Array]:
    """The weigher's odds, and masks that add to them. `first` is the new best guess."""
    odds = odds_of(sources, labels, index, (is_wrong, is_suspect))
    is_agreed = is_suspect & (first == index)
    joined = (_touched(one, is_wrong) for one in (is_agreed, is_suspect & (odds > _DOUBTFUL)))
    return [odds, is_suspect, is_agreed, *joined]


def _mended(
    sources: Sources, is_own: Array, index: int, clues: Sequence[Array], is_wrong: Array
) -> Array:
    strokes, grid = sources.strokes, sources.image.fine
    odds, is_suspect, *_ = clues
    gains = odds * np.int32(NAT // STEPS_PER_NAT)
    for mask, nats in zip(clues[1:], weighed(sources.cues).numbers["mending"], strict=True):
        gains += mask * np.int32(NAT * nats)

    def cut(gains: Array, level: float) -> Array:
        gains[~is_suspect | (strokes != 0)] = -_HARD
        gains[is_own | (strokes == index + 1)] = _HARD
        unary = np.stack([np.maximum(gains, 0), np.maximum(-gains, 0)], axis=-1)
        weights = boundary_weights(grid.flatness(), grid.spacing, prices_at(NAT * level))
        energy = Energy.grid(unary, weights, OFFSETS[is_own.ndim])
        return np.asarray((minimize(energy, cancel=sources.cancel).labels == 1) & ~is_own)

    changes = _without_slivers(cut(gains, 1), is_own, is_wrong)
    # The weigher may not believe that one of many equal cells is to go. Its edges then bound it.
    growth = np.count_nonzero(changes) / np.count_nonzero(is_wrong)
    if index == sources.outer and growth < _LEAST_GROWTH:
        painted = grid.colours[:, is_wrong]
        usual = zip(grid.colours, painted.mean(axis=1), painted.std(axis=1) + 0.02, strict=True)
        squares = sum(np.square((one - mean) / spread) for one, mean, spread in usual)
        costs = np.clip(squares / len(painted), 1, 16) * NAT
        changes |= _touched(cut(-costs.astype(np.int32), _STIFF), is_wrong)
    return changes


def _without_slivers(changes: Array, is_own: Array, is_wrong: Array) -> Array:
    """Outlines that the stroke does not touch stay, unless it corrects just such a sliver."""
    is_near = is_own.copy()
    for axis in -2, -1:
        widen(is_near, axis, _SLIVER, np.logical_or)
    if is_near[is_wrong].mean() > 0.5:
        return changes
    return _touched(changes, is_wrong | ~is_near)


def _touched(mask: Array, seeds: Array) -> Array:
    touched: Array = pieces_at(mask, np.flatnonzero(mask & seeds)) != 0
    return touched
