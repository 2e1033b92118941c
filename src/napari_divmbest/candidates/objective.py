"""The joint objective of a set of candidates: their merits, less a price for being alike."""

from itertools import product

import numpy as np

from ..arrays import Array

TWINS = 0.025  # Nearer than this, two candidates look the same, which outweighs any merit.
_SAMENESS = 0.05  # the price of two equal candidates, in IoU
_BALL = 0.1  # It falls with their distance as the paper's Hamming ball does, at this rate.


def best_set(merits: Array, distances: Array, count: int, moving: Array) -> list[int]:
    """`count` indices, by merit but with 0 first.

    Of three or more, at least one is `moving` with the diversity setting, if any is.
    """
    sameness = _SAMENESS * np.exp(-distances / _BALL) + 0.1 * (distances < TWINS)

    def best_beside(others: list[int]) -> int:
        gains = merits - sameness[others].sum(axis=0)
        if len(others) == count - 1 > 1 and not moving[others].any():
            gains += moving
        gains[others] = -np.inf
        return int(gains.argmax())

    chosen = [0]
    while len(chosen) < min(count, len(merits)):
        chosen.append(best_beside(chosen))
    for _, place in product(range(2), range(1, len(chosen))):
        chosen[place] = best_beside(chosen[:place] + chosen[place + 1 :])
    return [0, *sorted(chosen[1:], key=lambda index: -merits[index])]
