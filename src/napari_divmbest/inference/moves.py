"""More than two labels: alpha-expansion for metrics, and alpha-beta swap for semi-metrics."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, cycle
from typing import TypeVar

import numpy as np

from .._ext import loading
from ..energy.costs import Array
from .binary import cut
from .cutter import Cutter
from .integer import IntegerEnergy

Move = TypeVar("Move")


def fuse(
    energy: IntegerEnergy, cutter: Cutter, kept: Array, offered: Array, key: Hashable
) -> Array:
    """Where to take the `offered` labels instead of the `kept` ones: nowhere, unless it pays."""
    terms = energy.unary, energy.weights, energy.metric, kept, offered
    return cutter.solve(
        lambda network, excess, flow, start, stop: loading.load_move(
            network, excess, flow, *terms, start, stop
        ),
        key,
    ).view(bool)


def until_stationary(moves: Sequence[Move], improves: Callable[[Move], bool]) -> None:
    """Try the moves in turn until none improves. One that just did is already the best it can."""
    untried = len(moves)
    for move in cycle(moves):
        if not untried:
            return
        untried = len(moves) - 1 if improves(move) else untried - 1


def expand(energy: IntegerEnergy, cutter: Cutter, labels: Array) -> None:
    """Lower the energy of `labels`, in place, until no expansion can."""

    def improves(alpha: int) -> bool:
        if labels[0] == alpha and (labels == alpha).all():
            return False
        taken = fuse(energy, cutter, labels, np.full_like(labels, alpha), alpha)
        np.putmask(labels, taken, alpha)
        return bool(taken.any())

    until_stationary(range(energy.label_count), improves)


def swap(energy: IntegerEnergy, cutter: Cutter, labels: Array) -> None:
    """Lower the energy of `labels`, in place, until no swap can."""

    def improves(pair: tuple[int, int]) -> bool:
        # The cut's answer depends only on which nodes take part. It is never worse, and of equals
        # it has the most of the lower label, so labels cannot change in circles.
        either = (labels == pair[0]) | (labels == pair[1])
        if not either.any():
            return False
        lower, higher = (np.where(either, label, labels) for label in pair)
        swapped = np.where(fuse(energy, cutter, lower, higher, pair), higher, lower)
        changed = not np.array_equal(swapped, labels)
        labels[:] = swapped
        return changed

    until_stationary(list(combinations(range(energy.label_count), 2)), improves)


def descend(energy: IntegerEnergy, cutter: Cutter, start: Array | None = None) -> Array:
    """The minimum for two labels. For more, a labeling that no move improves, from `start`."""
    if energy.label_count == 2:
        return cut(energy, cutter)
    labels = (energy.unary.argmin(axis=1) if start is None else start).astype(np.uint16)
    (expand if energy.is_metric else swap)(energy, cutter, labels)
    return labels
