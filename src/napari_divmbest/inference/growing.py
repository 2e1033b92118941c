"""A set of labelings that grows, with the energy that its next member faces."""

from dataclasses import dataclass, replace

import numpy as np

from ..energy.costs import Array
from .cutter import Cutter
from .integer import IntegerEnergy
from .moves import descend
from .rewards import PairRewards, Rewards


@dataclass(frozen=True, eq=False)
class Fixed:
    """Labelings, (count, nodes), that no longer change.

    Pair rewards with them are part of `energy`. A function's cannot be split off like that.
    """

    labelings: Array
    energy: IntegerEnergy
    rewards: Rewards

    @classmethod
    def none(cls, energy: IntegerEnergy, rewards: Rewards) -> "Fixed":
        return cls(np.empty((0, energy.neighbours.nodes), np.uint8), energy, rewards)

    def plus(self, labelings: Array) -> "Fixed":
        energy = self.energy
        if isinstance(self.rewards, PairRewards):
            energy = self.rewards.against(energy, labelings)
        return replace(self, labelings=np.vstack([self.labelings, labelings]), energy=energy)

    def greedy(self, count: int, cutter: Cutter) -> Array:
        """The next `count` labelings, each the best against all before it (equation 2)."""
        fixed = self
        while True:
            energy, earlier = fixed.energy, fixed.labelings
            if len(earlier) and not isinstance(self.rewards, PairRewards):
                energy = self.rewards.after(earlier)
            labels = descend(energy, cutter)
            if len(earlier) + 1 == len(self.labelings) + count:
                return np.vstack([earlier[len(self.labelings) :], labels])
            fixed = fixed.plus(labels[None])
