"""The sequential method (equation 2) for measures that are more than a sum over nodes."""

from threading import Event

import numpy as np

from ...cancellation import check_cancelled
from ...energy import Energy
from ...energy.costs import Array
from ...energy.measures import Measure
from ...energy.set_measures import MeasureSequence
from ..cutter import Cutter, WarmStart
from ..integer import IntegerEnergy, solve_in_integers
from .balls import search_multipliers
from .charges import ChargedSearch
from .subproblem import Subproblem


def sequential(
    energy: Energy, m: int, diversity: float, measure: Measure, cancel: Event | None = None
) -> Array:
    """Raveled labelings, (m, nodes). None costs more than repeating an earlier one would."""
    turns = measure if isinstance(measure, MeasureSequence) else MeasureSequence([measure])
    found = np.empty((m, energy.neighbours.nodes), energy.label_dtype)
    warm, last = WarmStart(), None
    for own, block in turns.blocks(m):
        for index in block:
            check_cancelled(cancel)
            problem = Subproblem(energy, diversity, own, found[:index])
            found[index] = (
                found[index - 1] if problem.repeats(last) else _solve(problem, cancel, warm)
            )
            last = problem
    return found


def _solve(problem: Subproblem, cancel: Event | None, warm: WarmStart) -> Array:
    def solve(integers: IntegerEnergy) -> Array:
        cutter = Cutter(integers.neighbours, integers.unary.dtype, cancel, warm)
        search = ChargedSearch(problem, integers, cutter)
        return search_multipliers(problem, search.minimize)[None]

    labelings, _ = solve_in_integers(
        problem.energy, solve, bias=problem.bias, whole=problem.is_whole
    )
    return labelings[0]  # type: ignore[no-any-return]
