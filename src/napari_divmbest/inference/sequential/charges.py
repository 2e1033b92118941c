"""Local search under charges for the labels, and the pairs of adjacent labels, seen before.

Each charged thing is on or off. On, it is paid for once, and is then free to a move. Off, a move
pays for it at every node or edge that has it, which is never less than the truth. Moves are tried
with different things off, and are accepted on the true cost.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from ...energy.costs import Array
from ..binary import cut
from ..cutter import Cutter
from ..integer import IntegerEnergy
from ..moves import descend, fuse
from .label_costs import expand_with_label_costs, least_removal_costs
from .subproblem import Subproblem

Pair = tuple[int, int]


class ChargedSearch:
    """Minimises a problem's cost, without its balls, for any node costs."""

    def __init__(self, problem: Subproblem, integers: IntegerEnergy, cutter: Cutter) -> None:
        self.problem, self.plain, self.cutter = problem, integers, cutter
        self.label_price = integers.scaled(problem.labels.price).item()
        self.pair_price = integers.scaled(problem.pairs.price).item()

    def minimize(self, node_costs: Array, start: Array | None) -> Array:
        """A labeling that costs no more than `start`, and that none of the moves improves."""
        problem = self.problem
        self.integers = replace(self.plain, unary=self.plain.unary + self.plain.scaled(node_costs))
        uncharged = descend(self.integers, self.cutter, start).astype(np.uint16)
        if start is None or not (problem.labels.seen or problem.pairs.seen):
            return uncharged
        self.labels = start.astype(np.uint16)
        self.changes = np.zeros(self.integers.label_count, np.int64)  # of each label's nodes
        self.tried: set[object] = set()
        self._take_stock()
        least = problem.cost(self.labels, node_costs)
        proposals: Iterator[Array] = chain([uncharged], self._moves())
        while True:
            before = least
            for labels in proposals:
                changed = labels != self.labels
                if changed.any() and (cost := problem.cost(labels, node_costs)) < least:
                    self.changes[np.union1d(labels[changed], self.labels[changed])] += 1
                    self.labels, least = labels, cost
                    self._take_stock()
            if least == before:
                return self.labels
            proposals = self._moves()

    def _take_stock(self) -> None:
        self.used = self.problem.labels.measure.things(self.problem.energy, self.labels)
        self.pairs_on = self.problem.pairs.due(self.problem.energy, self.labels)

    def _moves(self) -> Iterator[Array]:
        """Each proposal is made from the labels as they are at that moment."""
        if self.problem.labels.seen:
            yield from self._bans()
        if self.integers.is_metric:
            yield from map(self._expansion, range(self.integers.label_count))
        if self.problem.pairs.seen or not self.integers.is_metric:
            yield from self._swaps()

    def _expansion(self, alpha: int) -> Array:
        offered = np.full_like(self.labels, alpha)
        if charged := sorted(self.problem.labels.seen & self.used - {alpha}):
            costs = least_removal_costs(self.integers, self.labels, offered)
            if removable := [label for label in charged if costs[label] <= self.label_price]:
                return expand_with_label_costs(
                    self.integers,
                    self.labels,
                    alpha,
                    removable,
                    self.label_price,
                    self.cutter.cancel,
                )
        taken = fuse(self.integers, self.cutter, self.labels, offered, alpha)
        return np.where(taken, offered, self.labels)

    def _bans(self) -> Iterator[Array]:
        """Turn one label off and descend, which may share its nodes out among several others."""
        for label in sorted(self.problem.labels.seen & self.used):
            unary = self.integers.unary.copy()
            unary[:, [label, *(self.problem.labels.seen - self.used - {label})]] += self.label_price
            own = np.flatnonzero(self.labels == label)
            start = self.labels.copy()
            start[own] = unary[own].argmin(axis=1)
            if label not in start[own]:
                banned = replace(self.integers, unary=unary)
                yield descend(banned, self.cutter, start).astype(np.uint16)

    def _swaps(self) -> Iterator[Array]:
        """For two labels: with their own pair on, and with any one or all of their pairs off."""
        real = self.integers.neighbours.real_edges()
        for pair in combinations(range(self.integers.label_count), 2):
            if self.used.isdisjoint(pair):
                continue
            charged = frozenset(other for other in self.problem.pairs.seen if {*other} & {*pair})
            on = charged & self.pairs_on
            for off in (charged - on - {pair}, *(charged - on | {x} for x in sorted(on)), charged):
                attempt = pair, off, *self.changes[list(pair)]
                if attempt not in self.tried:
                    self.tried.add(attempt)
                    yield self._swap(pair, off, real)

    def _swap(self, pair: Pair, off: frozenset[Pair], real: Array) -> Array:
        energy, labels = self.integers, self.labels
        if energy.metric is None:
            distances = (np.arange(energy.label_count)[:, None] != pair).astype(energy.unary.dtype)
        else:
            distances = energy.metric[:, list(pair)]
        surcharges = np.zeros_like(distances)  # like distances: from any label to these two
        for ends in off:
            for own, other in ends, ends[::-1]:
                if own in pair:
                    surcharges[other, pair.index(own)] = self.pair_price
        either = (labels == pair[0]) | (labels == pair[1])
        unary = np.stack([energy.unary[:, label] * either for label in pair], axis=1)
        weights = energy.weights * distances[pair[0], 1]
        if pair in off:
            np.add(weights, self.pair_price, out=weights, where=real)
        # An edge to a node that takes no part is only a unary cost.
        border = energy.neighbours.boundary(either)
        border = border[real[border]]
        first, second = energy.neighbours.ends(border)
        inside = np.where(either[first], first, second)
        outside = labels[np.where(either[first], second, first)]
        costs = energy.weights[border, None] * distances[outside] + surcharges[outside]
        np.add.at(unary, inside, costs)
        weights[border] = 0
        side = cut(replace(energy, unary=unary, weights=weights, metric=None), self.cutter)
        return np.where(either, np.array(pair, labels.dtype).take(side), labels)
