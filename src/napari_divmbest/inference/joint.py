"""The joint objective (equation 4): exact where labelings nest, and a local search elsewhere."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ..energy.costs import Array
from ..energy.neighbours import Grid
from .binary import climb
from .cells import CELL_NODES, contract
from .cutter import Cutter
from .encoding import Encoding
from .growing import Fixed
from .moves import all_moves
from .rewards import PairRewards

_MOST_DIRECT_NODES = 256 * CELL_NODES
_WORTHWHILE = 3e-4  # of the labelings' boundary costs, for another round
_RINGS = 2


def nested(fixed: Fixed, count: int, cutter: Cutter) -> Array | None:
    """The exact optimum, if there are two labels and the diversity is concave in the ones."""
    rewards = fixed.rewards
    if fixed.energy.label_count != 2:
        return None
    is_pairs = isinstance(rewards, PairRewards)
    slopes = rewards.slopes(count) if is_pairs else rewards.slopes(fixed.labelings, count)
    if slopes is None:
        return None
    ranks = climb(fixed.energy, cutter, slopes)
    return (ranks <= np.arange(count, dtype=ranks.dtype)[:, None]).view(np.uint8)


def improve(fixed: Fixed, labelings: Array, cutter: Cutter) -> Array:
    """Labelings that are jointly no worse than these."""
    energy, rewards = fixed.energy, fixed.rewards
    is_large = isinstance(energy.neighbours, Grid) and energy.neighbours.nodes > _MOST_DIRECT_NODES
    if not (is_large and isinstance(rewards, PairRewards)):
        return _TupleSearch(fixed, labelings, cutter.poll).run()
    cells, coarse, start = contract(energy, rewards, labelings)
    found = _TupleSearch(coarse, start, cutter.poll).run()
    labelings = found.take(cells, axis=1)
    # A round of moves on the pixels takes the cells' corners off the labelings that changed.
    energy = rewards.against(energy, labelings)
    for labels, changed in zip(labelings, (found != start).any(axis=1), strict=True):
        if changed:
            energy = rewards.against(energy, labels[None], times=-1)
            for move in all_moves(energy, cutter, labels):
                move()
            energy = rewards.against(energy, labels[None])
    return labelings


class _TupleSearch:
    """Moves of the clique encoding, but only the tuples that are likely to gain."""

    def __init__(self, fixed: Fixed, labelings: Array, poll: Callable[[], None]) -> None:
        self.encoding = Encoding(fixed, labelings, poll)
        self.moves = self.encoding.moves
        self.m, self.nodes = labelings.shape
        self.label_count = fixed.energy.label_count
        self.has_table = isinstance(fixed.rewards, PairRewards)
        self.boundaries = sum(
            fixed.energy.weights.take(fixed.energy.neighbours.boundary(labels)).sum(dtype=float)
            for labels in labelings
        ) * float(fixed.energy.distances.max())

    def run(self) -> Array:
        """Go on to a dearer kind of move whenever the cheaper ones stop paying."""
        m = self.m
        singles = self.expansions(1, thrift=int(m > 3))
        if not self.has_table:
            stages = [[self.expansions(1, thrift=0)], [self.expansions(2, thrift=0)]]
        else:
            stages = [[self.on_new_ground(self.moves.exchange), singles]]
            if m <= 6:
                stages.append([self.on_new_ground(self.borrow_tuples)])
            if m <= 3:
                stages.append([self.expansions(2, thrift=1)])
        budget = self.nodes * max(12 * m, 150) + 10**4
        stage = 0
        while stage < len(stages) and self.moves.members_so_far < budget:
            before = self.moves.gain
            for step in stages[stage]:
                step()
            paid = self.moves.gain - before > _WORTHWHILE * self.boundaries
            stage = 0 if paid else stage + 1
        return np.ascontiguousarray(self.encoding.tuples.T)

    def expansions(self, width: int, thrift: int) -> Callable[[], object]:
        """Every way to expand labels in `width` of the labelings at once."""
        places = np.array(list(combinations(range(self.m), width)))
        labels = np.indices((self.label_count,) * width).reshape(width, -1).T
        moves = np.full((len(places), len(labels), self.m), -1, np.int32)
        np.put_along_axis(moves, places[:, None].repeat(len(labels), 1), labels, axis=2)
        tried = np.full(len(places) * len(labels), -1, np.int64)
        return lambda: self.encoding.expand(moves.reshape(-1, self.m), tried, thrift, _RINGS)

    def on_new_ground(self, step: Callable[[int], None]) -> Callable[[], object]:
        """Tell a step when it last began, so that it looks only at what has changed since."""
        began = -1

        def run() -> None:
            nonlocal began
            since, began = began, self.moves.clock
            step(since)

        return run

    def borrow_tuples(self, since: int) -> None:
        """Expand each tuple into those of its neighbours that differ in several labelings."""
        tuples, edges = self.encoding.tuples, self.encoding.edges
        differing = sum(labels[edges[:, 0]] != labels[edges[:, 1]] for labels in tuples.T)
        lender, seed = np.concatenate([edges[differing > 1], edges[differing > 1, ::-1]]).T
        fresh = self.moves.stirred_since(since)[seed]
        offered = tuples[lender[fresh]]
        order = np.lexsort(offered.T)
        offered, seeds = offered[order], seed[fresh][order]
        starts = np.flatnonzero(np.diff(offered, axis=0, prepend=-1).any(axis=1))
        self.moves.expand_from(
            offered[starts].astype(np.int32),
            np.append(starts, len(seeds)),
            seeds,
            0,
            _RINGS if self.m > 3 else -1,
        )
