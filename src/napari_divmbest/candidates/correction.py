"""Mending the labeling that was on show where new strokes contradict it, and nowhere else.

For each such class a small network gives every pixel the odds that it has the same mistake, and one
cut decides. `training/corrections.py` makes the network's numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np

from ..arrays import Array, for_chunks, load_numbers
from ..energy import Energy
from ..evidence.contrast import OFFSETS, boundary_weights
from ..evidence.cues.weighed import Weighed
from ..evidence.gathering import Evidence
from ..inference import minimize
from .energies import NAT
from .mistakes import Mistake
from .pool import Answer, Pool
from .recipe import CORRECTED, Candidate

NUMBERS = Path(__file__).with_name("correction.npz")
_HARD = 2**28
_SUREST = 8  # nats
_STIFF = 2, 80, 80  # prices


def with_correction(
    pool: Pool, answers: Sequence[Answer], previous: Array, cancel: Event | None
) -> tuple[list[Answer], Array]:
    """The corrected labeling and as many of the answers as make m; and where it is mended.

    It takes the numbers of the answer most like `previous`, which is what a model goes on with.
    """
    fresh = [answer.labels for answer in answers]
    labels, nearest = corrected(pool.evidence, previous, fresh, cancel)
    first = next((one for one in answers if np.array_equal(one.labels, labels)), answers[nearest])
    if (changed := labels != first.labels).any():
        candidate = replace(first.candidate, name=CORRECTED)
        (energy,) = pool.energy(candidate.recipe, cancel).values(labels.reshape(1, -1))
        first = Answer(candidate, labels, energy / NAT)
    return [first, *(one for one in answers if one is not first)][: pool.settings.m], changed


def heeding(pool: Pool, answers: Sequence[Answer], cancel: Event | None) -> list[Array]:
    """Their labels. Where the weigher is shown no strokes, each also takes the region around it.

    That region is what the strokes change when boundaries are dear.
    """
    recipe, strokes = answers[0].candidate.recipe, pool.evidence.strokes
    if Weighed.name not in recipe.weights:
        return [answer.labels for answer in answers]
    stiff = [Candidate(replace(recipe, prices=_STIFF, exact=False, cooperative=False))]
    held, free = (
        pool.with_strokes(one).solve(stiff, cancel)[0].labels for one in (strokes, 0 * strokes)
    )
    return [np.where(held != free, held, answer.labels) for answer in answers]


def corrected(
    evidence: Evidence, previous: Array, fresh: Sequence[Array], cancel: Event | None
) -> tuple[Array, int]:
    """The mended labels, and which of `fresh` is most like `previous`.

    `previous` is numbered like strokes. `fresh` answer all the strokes, likeliest first.
    """
    likest = int(np.argmax([np.count_nonzero(labels + 1 == previous) for labels in fresh]))
    nearest, strokes = fresh[likest], evidence.strokes
    labels = np.where(previous, previous - 1, nearest).astype(np.uint8)
    for index in np.unique(strokes[(strokes != 0) & (strokes != labels + 1)] - 1).tolist():
        if (previous == index + 1).any():
            mistake = Mistake.of(evidence, labels, index, [fresh[0], nearest, *fresh], cancel)
            labels[mended(evidence, labels, index, mistake, cancel)] = index
        else:  # a new class
            labels[nearest == index] = index
    return labels, likest


def mended(
    evidence: Evidence,
    labels: Array,
    index: int,
    mistake: Mistake,
    cancel: Event | None,
) -> Array:
    """Where the labels are to be `index` from now on."""
    numbers = load_numbers(NUMBERS)
    gains: Array = np.full(labels.size, -_HARD, np.int32)
    gains[mistake.suspects] = -NAT * _SUREST

    def weigh(run: slice) -> None:
        pixels = mistake.in_reach[run]
        clues = mistake.clues(pixels)
        odds = _log_odds(numbers, clues) + mistake.allowance(clues)
        gains[pixels] = NAT * np.clip(odds, -_SUREST, _SUREST)

    for_chunks(weigh, len(mistake.in_reach), 2**13)
    gains, strokes = gains.reshape(labels.shape), evidence.strokes
    gains[strokes != 0] = -_HARD
    gains[(labels == index) | (strokes == index + 1)] = _HARD
    unary = np.stack([np.maximum(gains, 0), np.maximum(-gains, 0)], axis=-1)
    grid = evidence.grid
    weights = boundary_weights(grid.flatness(), grid.spacing, (NAT * numbers["prices"]).tolist())
    energy = Energy.grid(unary, weights, OFFSETS[labels.ndim])
    return np.asarray(minimize(energy, cancel=cancel).labels == 1)


def _log_odds(numbers: Mapping[str, Array], clues: Array) -> Array:
    hidden = np.maximum(numbers["first"] @ clues + numbers["first bias"], 0)
    hidden = np.maximum(numbers["second"] @ hidden + numbers["second bias"], 0)
    return np.asarray(numbers["last"] @ hidden + numbers["last bias"]).reshape(-1)
