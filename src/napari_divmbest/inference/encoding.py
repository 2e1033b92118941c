"""The clique encoding of some labelings, as `_ext.tuples` changes them."""

from collections.abc import Callable

import numpy as np

from .._ext.network import Network
from .._ext.tuples import TupleMoves
from ..energy.costs import INT64, Array
from ..energy.neighbours import Graph
from ..memory import require_memory
from .growing import Fixed
from .rewards import PairRewards


class Encoding:
    """Each node's tuple of labels, (nodes, m), beside labelings that stay fixed."""

    def __init__(self, fixed: Fixed, labelings: Array, poll: Callable[[], None]) -> None:
        energy, nodes = fixed.energy, fixed.energy.neighbours.nodes
        joining = np.flatnonzero(energy.weights)
        require_memory(110 * len(joining) + nodes * (90 + 8 * energy.label_count))
        edges = np.stack(energy.neighbours.ends(joining), axis=1)
        self.tuples = np.array(labelings.T, np.uint16, order="C")
        self._earlier = fixed.labelings
        if isinstance(fixed.rewards, PairRewards):
            self._function, steps, table = None, fixed.rewards.steps, fixed.rewards.table
        else:
            self._function, steps, table = fixed.rewards, np.zeros(1), energy.distances[None]
        self.moves = TupleMoves(
            Network(Graph(nodes, edges), INT64),
            energy.unary,
            energy.weights[joining].astype(np.int64),
            energy.distances.astype(np.int64),
            np.full(nodes, steps, np.int64),
            np.ascontiguousarray(table, np.int64),
            self.tuples,
            poll,
        )

    def expand(self, moves: Array, tried: Array, rings: int = -1) -> bool:
        """`TupleMoves.expand`, a move at a time if the caller's function must price each."""
        if self._function is None:
            return self.moves.expand(moves, tried, rings)
        changed = False
        for index, move in enumerate(moves):
            now = self.tuples.T
            bonus = self._bonus(now, np.where(move[:, None] < 0, now, move[:, None]))
            changed |= self.moves.expand(move[None], tried[index:], rings, bonus)
        return changed

    def swap(self, pairs: Array) -> bool:
        """`TupleMoves.swap`, likewise."""
        if self._function is None:
            return self.moves.swap(pairs)
        changed = False
        for pair in pairs:
            changed |= self.moves.swap(pair[None], self._bonus(*pair[..., None]))
        return changed

    def _bonus(self, before: Array, after: Array) -> Array:
        assert self._function is not None
        earned = self._function.earned
        return earned(self._earlier, after) - earned(self._earlier, before)
