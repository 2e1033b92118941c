"""The joint objective (equation 4): exact where labelings nest, and a local search elsewhere."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from ..energy.costs import Array
from ..energy.neighbours import Grid
from .binary import climb
from .cells import contract, regions, tiles
from .cutter import Cutter
from .encoding import Encoding
from .growing import Fixed
from .moves import all_moves
from .rewards import PairRewards

_MOST_UNTILED_NODES = 2**15
_WORTHWHILE = 3e-4  # of what the labelings' boundaries cost: a gain that earns another round
_RINGS = 2  # how far a move spreads from what has changed since its last try
_SMALL_WORK = 200_000  # nodes weighed: about a millisecond, which is always worth spending


def nested(fixed: Fixed, count: int, cutter: Cutter) -> Array | None:
    """The exact optimum, if there are two labels and the diversity is concave in the ones."""
    rewards = fixed.rewards
    if fixed.energy.label_count != 2:
        return None
    if isinstance(rewards, PairRewards):
        slopes = rewards.slopes(count)
    else:
        slopes = rewards.slopes(fixed.labelings, count)
    if slopes is None:
        return None
    ranks = climb(fixed.energy, cutter, slopes)
    return (ranks <= np.arange(count, dtype=ranks.dtype)[:, None]).view(np.uint8)


def improve(fixed: Fixed, labelings: Array, cutter: Cutter) -> Array:
    """Labelings that are jointly no worse than these.

    With more than two labels, the integers must leave room to sum the costs of all nodes.
    """
    energy, rewards = fixed.energy, fixed.rewards
    if energy.label_count == 2 or not isinstance(rewards, PairRewards):
        return _search(fixed, labelings, cutter.poll, _SMALL_WORK)
    if not isinstance(energy.neighbours, Grid) or energy.neighbours.nodes <= _MOST_UNTILED_NODES:
        return _regions_then_nodes(fixed, labelings, cutter.poll)
    cells, coarse, start = contract(fixed, labelings, tiles(energy, labelings))
    found = _regions_then_nodes(coarse, start, cutter.poll)
    labelings = found.take(cells, axis=1)
    # A round of moves on the pixels takes the tiles' corners off the labelings that changed.
    energy = rewards.against(energy, labelings)
    for labels, changed in zip(labelings, (found != start).any(axis=1), strict=True):
        if changed:
            energy = rewards.against(energy, labels[None], times=-1)
            for move in all_moves(energy, cutter, labels):
                move()
            energy = rewards.against(energy, labels[None])
    return labelings


def _regions_then_nodes(fixed: Fixed, labelings: Array, poll: Callable[[], None]) -> Array:
    """Most of what greedy misses is which labeling gets which label in whole regions.

    They are few, so even moves of two labelings at once are cheap on them.
    """
    work = _SMALL_WORK + 8 * labelings.size * fixed.energy.label_count
    cells, coarse, start = contract(fixed, labelings, regions(fixed.energy, labelings))
    return _search(fixed, _search(coarse, start, poll, work).take(cells, axis=1), poll, _SMALL_WORK)


def _search(fixed: Fixed, labelings: Array, poll: Callable[[], None], pair_work: int) -> Array:
    """Exchange and expand in rounds, while that pays.

    When it stops paying, expand in two labelings at once, if a round weighs at most `pair_work`
    nodes.
    """
    energy, (m, nodes) = fixed.energy, labelings.shape
    encoding = Encoding(fixed, labelings, poll)
    kernel = encoding.moves

    def expansions(width: int) -> Callable[[], bool]:
        moves = _moves(m, energy.label_count, width)
        return partial(encoding.expand, moves, np.full(len(moves), -1, np.int64), _RINGS)

    stages: list[list[Callable[[], object]]] = [[expansions(1)]]
    if isinstance(fixed.rewards, PairRewards):
        stages[0].insert(0, kernel.exchange)
    if m * (m - 1) // 2 * energy.label_count**2 * nodes <= pair_work:
        stages.append([expansions(2)])
    boundaries = (energy.weights.take(energy.neighbours.boundary(labels)) for labels in labelings)
    worthwhile = _WORTHWHILE * sum(weights.sum(dtype=float) for weights in boundaries)
    worthwhile *= energy.distances.max()
    # Strong diversity leaves endless tiny gains, so the cuts' total size is limited too.
    most_members = (24 + 3 * m) * nodes + pair_work // 4
    stage = 0
    while stage < len(stages) and kernel.members_so_far < most_members:
        before = kernel.gain
        for step in stages[stage]:
            step()
        stage = 0 if kernel.gain - before > worthwhile else stage + 1
    return np.ascontiguousarray(encoding.tuples.T)


def _moves(m: int, label_count: int, width: int) -> Array:
    """Every way to expand labels in `width` of the m labelings at once."""
    places = np.array(list(combinations(range(m), width)))
    labels = np.indices((label_count,) * width).reshape(width, -1).T
    moves = np.full((len(places), len(labels), m), -1, np.int32)
    np.put_along_axis(moves, places[:, None].repeat(len(labels), axis=1), labels, axis=2)
    return moves.reshape(-1, m)
