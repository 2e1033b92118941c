"""Searching the group variables of one move: greedily, and by branch and bound."""

import heapq
import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ...energy.costs import Array
from .network import PricedNetwork
from .terms import Trial

TOLERANCE = 1e-12  # of a cost, for the rounding of sums
_REMEMBERED_CUTS = 128
_ALTERNATIVES = 4  # pieces tried for one group
_LEEWAY = 2  # how many times more or less weight a group might cut than was seen


class Search:
    """The best labeling so far of the move that `network` offers, and what its cuts have shown."""

    def __init__(self, network: PricedNetwork, best: Trial | None = None) -> None:
        self.network, self.terms, self.costs = network, network.terms, network.terms.costs
        self.best = best or Trial(
            self.terms.cheapest, 0, np.zeros_like(self.terms.totals), math.inf
        )
        self.cuts = 0
        self._slopes = np.empty((0, *self.best.sums.shape))
        self._minima = np.empty(0)
        self._least = best.sums if best else self.terms.totals  # of each sum, in any labeling seen
        self._most = self.best.sums

    def greedy(self, side: int) -> float:
        """Improve `best` in a few cuts, and return a lower bound.

        It descends from the best labeling and from the most discounts, then tries other pieces
        for the label `side`.
        """
        self._settle(self.costs.piece_at(self.best.sums))
        slopes, intercepts = self.costs.chords(np.zeros_like(self.best.sums), self._reach())
        slopes = self.network.representable(slopes)
        if self._floor(slopes) + intercepts.sum() < self._worthwhile():
            self._settle(self.costs.piece_at(self._cut(slopes).sums))
        before = None
        while self.best is not before:
            before = self.best
            for pieces in self._alternatives(side):
                self._settle(pieces)
        return min(self._floor(slopes) + float(intercepts.sum()), self.best.cost)

    def prove(self, epsilon: float = 0, most_cuts: float = math.inf) -> float:
        """Improve `best` to within 1 + epsilon of the least cost, and return a lower bound.

        A branch is an interval for each group's cut weight. The chords over those intervals are
        under the functions, so their cut is a bound for the branch.
        """
        order, last_cut = count(), self.cuts + most_cuts
        branches = [(0.0, next(order), np.zeros_like(self.best.sums), self.terms.totals)]
        while branches and branches[0][0] * (1 + epsilon) < self._worthwhile():
            if self.cuts >= last_cut:
                break
            known, _, low, high = heapq.heappop(branches)
            high = np.minimum(high, self._reach())
            if (high < low).any():
                continue
            slopes, intercepts = self.costs.chords(low, high)
            slopes = self.network.representable(slopes)
            bound = max(known, self._floor(slopes) + intercepts.sum())
            if bound * (1 + epsilon) >= self._worthwhile():
                heapq.heappush(branches, (bound, next(order), low, high))
                continue
            sums = (trial := self._cut(slopes)).sums
            lines = intercepts + slopes * sums
            bound = max(known, trial.rest + lines.sum())
            if split := self._split(low, high, sums, self.costs(sums) - lines):
                variable, at = split
                below, above = high.copy(), low.copy()
                below[variable] = above[variable] = at
                heapq.heappush(branches, (bound, next(order), low, below))
                heapq.heappush(branches, (bound, next(order), above, high))
        return float(min(branches[0][0], self.best.cost)) if branches else self.best.cost

    def _split(
        self, low: Array, high: Array, sums: Array, gaps: Array
    ) -> tuple[tuple[int, int], float] | None:
        """The variable whose chord is furthest under its function at `sums`, and where to split."""
        first, last = self.costs.piece_at(low), self.costs.piece_at(np.nextafter(high, 0))
        is_smooth = self.costs.functions is not None
        splits = (low < sums) & (sums < high) & (gaps > 0) if is_smooth else first < last
        if not splits.any():
            return None
        variable = divmod(int(np.where(splits, gaps, -np.inf).argmax()), self.terms.sides)
        if is_smooth:
            return variable, sums[variable]
        piece = np.clip(self.costs.piece_at(sums)[variable], first[variable] + 1, last[variable])
        return variable, self.costs.starts[variable[0], 0, piece]

    def _alternatives(self, side: int) -> Iterator[Array]:
        """The best labeling's pieces, with another for one group at a time.

        A piece far from every cut weight seen so far is not worth a cut.
        """
        most = np.minimum(self._most * _LEEWAY, self._reach())
        first = self.costs.piece_at(self._least / _LEEWAY)[:, side]
        last = self.costs.piece_at(np.nextafter(most, 0))[:, side]
        for group in np.flatnonzero(first < last):
            for piece in np.unique(
                np.linspace(first[group], last[group], _ALTERNATIVES, dtype=int)
            ):
                pieces = self.costs.piece_at(self.best.sums)
                if pieces[group, side] != piece:
                    pieces[group, side] = piece
                    yield pieces

    def _settle(self, pieces: Array) -> None:
        """Cut at these pieces, then at those that the answer lies on, while it improves."""
        cost = math.inf
        while True:
            slopes, intercepts = self.costs.lines(pieces)
            if self._floor(slopes) + intercepts.sum() >= self._worthwhile():
                return
            trial = self._cut(slopes)
            following = self.costs.piece_at(trial.sums)
            if trial.cost >= cost or np.array_equal(following, pieces):
                return
            cost, pieces = trial.cost, following

    def _cut(self, slopes: Array) -> Trial:
        trial = self.network.cut(slopes)
        self.cuts += 1
        self._least = np.minimum(self._least, trial.sums)
        self._most = np.maximum(self._most, trial.sums)
        if trial.cost < self._worthwhile():
            self.best = trial
        if len(self._minima) < _REMEMBERED_CUTS:
            self._slopes = np.concatenate([self._slopes, slopes[None]])
            self._minima = np.append(self._minima, trial.rest + (slopes * trial.sums).sum())
        return trial

    def _floor(self, slopes: Array) -> float:
        """A bound on the cut at these slopes, from earlier cuts at slopes that were no steeper."""
        return float(self._minima.max(where=(self._slopes <= slopes).all(axis=(1, 2)), initial=0))

    def _reach(self) -> Array:
        """The most weight that a better labeling can cut in each group."""
        return np.minimum(self.terms.totals, self.costs.reach(self.best.cost))

    def _worthwhile(self) -> float:
        return self.best.cost * (1 - TOLERANCE)
