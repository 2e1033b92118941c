"""More than two labels: alpha-expansion for metrics, and alpha-beta swap for semi-metrics."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import combinations, cycle
from operator import call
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
    """1 where to take the `offered` labels instead of the `kept`: nowhere, unless it pays."""
    terms = energy.unary, energy.weights, energy.metric, kept, offered
    return cutter.solve(loading.load_move, *terms, key=key)


def until_stationary(moves: Sequence[Move], improves: Callable[[Move], bool]) -> None:
    """Try the moves in turn until none improves. One that just did is already the best it can."""
    untried = len(moves)
    for move in cycle(moves):
        if not untried:
            return
        untried = len(moves) - 1 if improves(move) else untried - 1


def expand(energy: IntegerEnergy, cutter: Cutter, labels: Array, alpha: int) -> bool:
    """Make the best expansion of `alpha` in `labels`, and return whether it changed them."""
    offered = np.empty(len(labels), np.uint16)
    offered.fill(alpha)
    if labels.data == offered.data:
        return False
    return loading.accept(labels, offered, fuse(energy, cutter, labels, offered, alpha))


def swap(energy: IntegerEnergy, cutter: Cutter, labels: Array, pair: tuple[int, int]) -> bool:
    """Share out anew the nodes of two labels, and return whether that changed `labels`.

    Of equal answers it has the most of the lower label, so labels cannot change in circles.
    """
    either = (labels == pair[0]) | (labels == pair[1])
    if not either.any():
        return False
    lower, higher = (np.where(either, label, labels) for label in pair)
    swapped = np.where(fuse(energy, cutter, lower, higher, pair), higher, lower)
    changed = not np.array_equal(swapped, labels)
    labels[:] = swapped
    return changed


def all_moves(energy: IntegerEnergy, cutter: Cutter, labels: Array) -> list[Callable[[], bool]]:
    """Every expansion for a metric, or else every swap, ready to be made in `labels`."""
    choices = range(energy.label_count)
    if energy.is_metric:
        # The order decides which local minimum is reached. This one reproduces published results.
        order = [*choices[1:][-1:], *choices[1:-1], 0]
        return [partial(expand, energy, cutter, labels, alpha) for alpha in order]
    return [partial(swap, energy, cutter, labels, pair) for pair in combinations(choices, 2)]


def descend(energy: IntegerEnergy, cutter: Cutter, start: Array | None = None) -> Array:
    """The minimum for two labels. For more, a labeling that no move improves, from `start`."""
    if energy.label_count == 2:
        return cut(energy, cutter)
    labels = np.zeros(len(energy.unary), np.uint16) if start is None else start.astype(np.uint16)
    until_stationary(all_moves(energy, cutter, labels), call)
    return labels
