"""M labelings that have low energies and differ from each other."""

from dataclasses import replace
from itertools import combinations
from threading import Event

import numpy as np

from ..energy import Energy
from ..energy.costs import Array
from .binary import climb
from .cutter import Cutter, WarmStart
from .integer import IntegerEnergy, solve_in_integers
from .moves import descend
from .results import Labelings


def diverse(
    energy: Energy,
    m: int,
    diversity: float,
    method: str = "joint",
    *,
    k: int | None = None,
    measure: str = "hamming",
    keep_map: bool = False,
    cancel: Event | None = None,
    warm: WarmStart | None = None,
) -> Labelings:
    """Find m labelings with a low sum of energies less `diversity` times their Hamming distances."""
    exact = method == "joint" and energy.label_count == 2

    def solve(integers: IntegerEnergy) -> Array:
        cutter = Cutter(
            energy.neighbours, integers.unary.dtype, cancel, warm if exact else warm or WarmStart()
        )
        step = integers.scaled(diversity)
        if exact:
            ranks = climb(integers, cutter, step * np.arange(1 - m, m, 2, dtype=step.dtype))
            return (ranks <= np.arange(m, dtype=ranks.dtype)[:, None]).view(np.uint8)
        biased = replace(integers, unary=integers.unary.copy())
        found: list[Array] = []
        for _ in range(m):
            found.append(descend(biased, cutter, found[-1] if found else None))
            biased.unary[np.arange(len(biased.unary)), found[-1]] += step
        return np.stack(found)

    labelings, values = solve_in_integers(
        energy, solve, bias=diversity * m, whole=float(diversity).is_integer()
    )
    distance = sum(np.count_nonzero(a != b) for a, b in combinations(labelings, 2))
    objective = sum(values) - diversity * int(distance)
    labels = labelings.reshape(m, *energy.shape)
    return Labelings(labels, np.array(values), objective, objective if exact else None, exact)
