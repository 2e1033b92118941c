"""More than two labels: alpha-expansion for metrics, and alpha-beta swap for semi-metrics."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import combinations, cycle
from operator import call, itemgetter
from threading import Event
from typing import TypeVar

import numpy as np

from .._ext import loading
from ..energy.costs import Array
from ..threads import parallel_map
from .binary import cut
from .cutter import Cutter, WarmStart
from .integer import IntegerEnergy
from .settling import cheapest, settle

Move = TypeVar("Move")

_LEAST_NODES_TO_SETTLE = 2**13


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
    nodes = len(energy.unary)
    may_settle = start is None and energy.metric is None and nodes >= _LEAST_NODES_TO_SETTLE
    if may_settle and energy.label_count > 2 and (settled := settle(energy, cutter)):
        if len(settled.doubtful):
            settled.labels[settled.doubtful] = _better_of_two(settled.rest, cutter.cancel)
        return settled.labels
    labels = np.zeros(nodes, np.uint16) if start is None else start.astype(np.uint16)
    until_stationary(all_moves(energy, cutter, labels), call)
    return labels


def _better_of_two(energy: IntegerEnergy, cancel: Event | None) -> Array:
    """Descend in a Potts energy from two starts, with the moves in opposite orders.

    Settled neighbours hold one descent in a poor local minimum more often than it is on its own.
    """

    def descent(order: int) -> tuple[float, Array]:
        labels = np.zeros(len(energy.unary), np.uint16) if order > 0 else cheapest(energy)
        cutter = Cutter(energy.neighbours, energy.unary.dtype, cancel, WarmStart())
        until_stationary(all_moves(energy, cutter, labels)[::order], call)
        at_nodes = np.take_along_axis(energy.unary, labels[:, None], 1)
        at_edges = energy.weights[energy.neighbours.boundary(labels)]
        return at_nodes.sum(dtype=float) + at_edges.sum(dtype=float), labels

    return min(parallel_map(descent, (1, -1)), key=itemgetter(0))[1]
