"""Clique encoding, K labelings at a time (equations 10 to 14, and Algorithm 1)."""

import math
from collections.abc import Iterator

import numpy as np

from ..energy.costs import Array
from .cutter import Cutter
from .encoding import Encoding
from .growing import Fixed
from .integer import IntegerEnergy
from .rewards import PairRewards

MOST_TUPLES = 2**24
MOST_SECONDS = 1800
_SUGGESTED_SECONDS = 120
_TUPLES_AT_A_TIME = 2**14


def clique(fixed: Fixed, count: int, k: int, cutter: Cutter) -> Array:
    """The next `count` labelings. Each block of k is optimised jointly, given those before."""
    refuse_if_slow(fixed, count, k)
    first = len(fixed.labelings)
    for done in range(0, count, k):
        cutter.poll()
        size = min(k, count - done)
        if size == 1:
            block = fixed.greedy(1, cutter)
        else:
            # A blank start ends lower than greedy's labelings do, which are hard to leave.
            blank = np.zeros((size, fixed.energy.neighbours.nodes), np.uint16)
            encoding = Encoding(fixed, blank, cutter.poll)
            (_expand_all if fixed.energy.is_metric else _swap_all)(encoding, fixed.energy)
            block = encoding.tuples.T
        fixed = fixed.plus(block)
    return fixed.labelings[first:]


def refuse_if_slow(fixed: Fixed, count: int, k: int) -> None:
    energy = fixed.energy
    nodes, labels = energy.neighbours.nodes, energy.label_count

    def seconds(size: int) -> float:
        """A rough figure, for about three rounds of moves on an ordinary processor."""
        if size * math.log2(labels) > math.log2(MOST_TUPLES):
            return math.inf
        tuples = labels**size
        move = 1e-7 + 1e-8 * (size * nodes + energy.weights.size)
        if not isinstance(fixed.rewards, PairRewards):
            move += 5e-5 + 2e-8 * count * nodes
        moves = tuples if energy.is_metric else tuples * min(tuples, nodes) / 8
        return 3 * math.ceil(count / size) * moves * move  # type: ignore[no-any-return]

    k = min(k, count)
    if k > 1 and seconds(k) > MOST_SECONDS:
        quick = [size for size in range(2, min(k, 25)) if seconds(size) < _SUGGESTED_SECONDS]
        raise ValueError(
            f"clique encoding with k={k} has {labels}^{k} tuples at each of {nodes:,} nodes and "
            f"could take hours; use k={max(quick, default=1)}, or method='joint'"
        )


def _all_tuples(label_count: int, size: int) -> Iterator[tuple[int, Array]]:
    """In ascending order and in batches, each with the number of its first."""
    for start in range(0, label_count**size, _TUPLES_AT_A_TIME):
        numbers = np.arange(start, min(start + _TUPLES_AT_A_TIME, label_count**size))
        yield start, np.stack(np.unravel_index(numbers, (label_count,) * size), 1).astype(np.int32)


def _expand_all(encoding: Encoding, energy: IntegerEnergy) -> None:
    size = encoding.tuples.shape[1]
    tried = np.full(energy.label_count**size, -1, np.int64)
    changed = True
    while changed:
        changed = False
        for start, tuples in _all_tuples(energy.label_count, size):
            changed |= encoding.expand(tuples, tried[start:])


def _swap_all(encoding: Encoding, energy: IntegerEnergy) -> None:
    size = encoding.tuples.shape[1]
    changed = True
    while changed:
        changed = False
        for held in np.unique(encoding.tuples, axis=0).astype(np.int32):
            number = np.ravel_multi_index(tuple(held), (energy.label_count,) * size)
            for start, tuples in _all_tuples(energy.label_count, size):
                pairs = np.stack([tuples, np.broadcast_to(held, tuples.shape)], axis=1)
                # The lower tuple comes first and wins ties, so nothing changes in circles.
                later = np.arange(start, start + len(tuples)) - number
                pairs[later > 0] = pairs[later > 0, ::-1]
                changed |= encoding.swap(pairs[later != 0])
