"""Proving most nodes' labels in a Potts energy, so that moves are needed only at the rest.

One cut tests a guess. Where it holds, giving any labeling the guessed labels costs nothing or
saves, so some minimum has them (Kovtun, 2003).
"""

from dataclasses import dataclass, replace

import numpy as np

from .._ext import settling
from ..arrays import for_chunks
from ..energy.costs import Array
from ..energy.neighbours import Graph
from .cutter import Cutter
from .integer import IntegerEnergy

# How often the cheapest label changes from one node to the next:
_SMOOTH = 0.03  # below this it is a good guess already,
_NOISY = 0.12  # and above this no guess proves enough to repay its cuts.
# Shares of the nodes in doubt. Moves are slower on their graph than on a whole grid.
_LITTLE, _TOO_MUCH = 0.08, 0.2


@dataclass(frozen=True, eq=False)
class Settled:
    labels: Array  # proven, except at `doubtful`
    doubtful: Array  # node numbers
    rest: IntegerEnergy  # of those nodes


def settle(energy: IntegerEnergy, cutter: Cutter) -> Settled | None:
    """None if too many nodes would stay in doubt."""
    labels = cheapest(energy)
    changes = np.count_nonzero(labels[1:] != labels[:-1]) / len(labels)
    if changes > _NOISY:
        return None
    if changes < _SMOOTH and (settled := put_to_test(energy, cutter, labels, _LITTLE)):
        return settled
    return put_to_test(energy, cutter, by_halving(energy, cutter), _TOO_MUCH)


def cheapest(energy: IntegerEnergy) -> Array:
    """Each node's label of least unary cost."""
    labels = np.empty(len(energy.unary), np.uint16)
    for_chunks(lambda run: settling.cheapest(energy.unary[run], labels[run]), len(labels))
    return labels


def by_halving(energy: IntegerEnergy, cutter: Cutter) -> Array:
    """A guess in which each cut halves the labels that are left to every node."""
    lowest = np.zeros(len(energy.unary), np.uint16)
    for power in reversed(range((energy.label_count - 1).bit_length())):
        upper = cutter.solve_cold(
            settling.load_halves, energy.unary, energy.weights, lowest, 2**power
        )
        lowest += upper * np.uint16(2**power)
    return lowest


def put_to_test(
    energy: IntegerEnergy, cutter: Cutter, guess: Array, share: float
) -> Settled | None:
    """None if more than that `share` of the nodes stay in doubt."""
    terms = energy.unary, energy.weights, guess
    in_doubt = cutter.solve_cold(settling.load_test, *terms)
    if np.count_nonzero(in_doubt) > share * len(guess):
        return None
    doubtful, unary, edges, weights = settling.restricted(energy.neighbours, *terms, in_doubt)
    graph = Graph(len(doubtful), edges)
    return Settled(guess, doubtful, replace(energy, neighbours=graph, unary=unary, weights=weights))
