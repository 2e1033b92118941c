"""Lambda times a node measure, in the whole numbers of an `IntegerEnergy`."""

from dataclasses import dataclass, replace

import numpy as np

from ..energy import Energy
from ..energy.costs import Array
from ..energy.measures import Hamming, NodeDiversity, NodeMeasure, NodeSplitDiversity
from ..memory import require_memory
from .integer import IntegerEnergy

_HEADROOM = 2**16  # over the values that a sample of a caller's function shows
_MOST_ENUMERATED = 10  # labelings, to check that a function only counts the ones


@dataclass(frozen=True, eq=False)
class PairRewards:
    """Each pair of labelings with (a, b) at a node earns `steps[node] * table[node, a, b]`.

    Either array has length one if it is the same at all nodes.
    """

    steps: Array
    table: Array

    def against(self, energy: IntegerEnergy, labelings: Array, times: int = 1) -> IntegerEnergy:
        """The energy of one more labeling, rewards included. `times=-1` undoes it."""
        unary, nodes = energy.unary, np.arange(energy.neighbours.nodes)
        for labels in labelings:
            shared = len(self.table) == 1
            earned = self.table[0].take(labels, axis=0) if shared else self.table[nodes, labels]
            earned *= -times * self.steps[:, None]
            unary = np.add(earned, unary, out=earned)
        return replace(energy, unary=unary)

    def slopes(self, m: int) -> Array | None:
        """For two labels, the reward for a node's last 1 among m, its last but one, and so on.

        None unless they ascend, which is what makes nested labelings the best.
        """
        others = np.arange(m, dtype=self.table.dtype)[::-1, None]  # ones besides that one
        (zeros, mixed), (_, ones) = self.table.transpose(1, 2, 0)
        if (2 * mixed < zeros + ones).any():
            return None
        require_memory(5 * 8 * m * max(len(self.steps), len(self.table)))
        slopes: Array = self.steps * (others * (ones - mixed) + others[::-1] * (mixed - zeros))
        return slopes


@dataclass(frozen=True, eq=False)
class FunctionRewards:
    """A caller's function of each node's labels, those of the `earlier` labelings first."""

    measure: NodeDiversity
    diversity: float
    energy: Energy
    integers: IntegerEnergy
    limit: float

    def earned(self, earlier: Array, labelings: Array) -> Array:
        """Each node's reward. `labelings` is (m, nodes), or (m, 1) if constant."""
        spread = np.broadcast_to(labelings, (len(labelings), earlier.shape[1]))
        values = self.diversity * self.measure.per_node(self.energy, np.vstack([earlier, spread]))
        if abs(values).max() > self.limit:
            raise OverflowError("the node diversity spans too many orders of magnitude")
        return self.integers.scaled(values)

    def after(self, earlier: Array) -> IntegerEnergy:
        """The energy of one more labeling, rewards included."""
        labels = np.arange(self.integers.label_count).reshape(-1, 1, 1)
        earned = np.stack([self.earned(earlier, label) for label in labels], axis=1)
        return replace(self.integers, unary=self.integers.unary - earned)

    def slopes(self, earlier: Array, m: int) -> Array | None:
        """As `PairRewards.slopes`, if the function depends only on the number of ones."""
        if m > _MOST_ENUMERATED:
            return None
        by_ones = [self.earned(earlier, np.arange(m)[:, None] < ones) for ones in range(m + 1)]
        rounding = 1e-12 * max(abs(earned).max() for earned in by_ones) + 2
        for labels in np.indices((2,) * m).reshape(m, -1).T:
            if abs(self.earned(earlier, labels[:, None]) - by_ones[labels.sum()]).max() > rounding:
                return None
        slopes = np.diff(by_ones, axis=0)[::-1]
        ascending: Array = np.maximum.accumulate(slopes)
        return ascending if (ascending - slopes).max() <= 4 * rounding else None


Rewards = PairRewards | FunctionRewards


class Rewarding:
    """What a measure needs of the integers, and then its rewards in them.

    `bias` and `whole` are the arguments of `to_integers`.
    """

    def __init__(self, measure: NodeMeasure, energy: Energy, m: int, diversity: float) -> None:
        self.measure, self.energy, self.diversity = measure, energy, diversity
        if isinstance(measure, NodeDiversity):
            rng = np.random.default_rng(0)
            sample = rng.integers(energy.label_count, size=(8, m, 1))
            labelings = np.broadcast_to(sample, (8, m, energy.neighbours.nodes))
            largest = max(abs(measure.per_node(energy, labels)).max() for labels in labelings)
            self.bias, self.whole = 2 * _HEADROOM * diversity * (float(largest) or 1.0), False
            return
        if isinstance(measure, Hamming):
            weights = measure.node_weights(energy)
            self._given = np.ones(1, np.int32) if weights is None else weights
        elif isinstance(measure, NodeSplitDiversity):
            self._given = measure.table(energy)
        else:
            raise TypeError(f"wrap {measure!r} in NodeDiversity to use it as a node measure")
        self.bias = 2 * m * diversity * max(self._given.max().item(), -self._given.min().item())
        self.whole = float(diversity).is_integer() and self._given.dtype.kind == "i"

    def rewards(self, integers: IntegerEnergy) -> Rewards:
        if isinstance(self.measure, NodeDiversity):
            diversity = float(self.diversity)
            return FunctionRewards(self.measure, diversity, self.energy, integers, self.bias / 2)
        factor = float(self.diversity) if integers.is_rounded else int(self.diversity)
        scaled = integers.scaled(self._given * np.array(factor))
        if isinstance(self.measure, Hamming):
            require_memory(8 * integers.label_count**2)
            return PairRewards(scaled, 1 - np.eye(integers.label_count, dtype=scaled.dtype)[None])
        return PairRewards(np.ones(1, scaled.dtype), scaled)
