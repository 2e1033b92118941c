"""One labeling of least energy."""

import math
from dataclasses import replace
from threading import Event

from ..energy import Energy
from ..energy.costs import Array
from .bounds import certify, check_bound
from .cooperative.freezing import plain_below
from .cooperative.solver import check_search, minimize_cooperative
from .cutter import Cutter, WarmStart
from .integer import IntegerEnergy, solve_in_integers
from .moves import descend
from .results import Labeling


def minimize(
    energy: Energy,
    *,
    bound: bool = False,
    search: str = "auto",
    epsilon: float | None = None,
    cancel: Event | None = None,
    warm: WarmStart | None = None,
) -> Labeling:
    """Minimise an energy: exactly for two labels, and by expansion or swap moves for more.

    Parameters
    ----------
    bound
        For more than two labels, also bound the minimum from below by TRW-S, which is slower.
    search
        How a cooperative energy's group variables are searched. "greedy" is the quickest. "exact"
        proves the minimum of two labels, or of each expansion move, however long that takes.
        "auto" does so for few groups, and otherwise stops with the `bound` that it has reached.
    epsilon
        That proof ends within a factor 1 + epsilon, on the energy less each node's least cost.
        The default is 0 for thresholds and slopes, and 0.001 for any other function.
    cancel
        Set it from another thread to end the solve with `Cancelled`.
    warm
        Pass the same one to related solves to reuse their flow. The answer is the same.

    >>> minimize(Energy.graph([[0, 3], [2, 0]], edges=[[0, 1]], weights=[5])).labels
    array([0, 0], dtype=uint8)
    """
    check_search(search, epsilon)
    if bound and energy.label_count > 2:
        below, constant = (energy, 0) if energy.cooperation is None else plain_below(energy)
        check_bound(below)
        best = minimize(energy, search=search, epsilon=epsilon, cancel=cancel, warm=warm)
        lower, exact = certify(below, best.energy - constant, cancel=cancel)
        if exact or best.exact:
            return replace(best, bound=best.energy, exact=True)
        known = -math.inf if best.bound is None else best.bound
        return replace(best, bound=max(lower + constant, known))
    if energy.cooperation is not None:
        return minimize_cooperative(
            energy, search=search, epsilon=epsilon, cancel=cancel, warm=warm
        )
    exact = energy.label_count <= 2
    flows = warm if exact else warm or WarmStart()

    def solve(integers: IntegerEnergy) -> Array:
        cutter = Cutter(energy.neighbours, integers.unary.dtype, cancel, flows)
        return descend(integers, cutter)[None]

    labels, (value,) = solve_in_integers(energy, solve)
    return Labeling(labels.reshape(energy.shape), value, value if exact else None, exact)
