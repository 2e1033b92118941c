"""M labelings that have low energies and differ from each other."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from threading import Event
from typing import cast

import numpy as np

from ..energy import Energy
from ..energy.costs import Array
from ..energy.measure_names import as_measure
from ..energy.measures import Measure, NodeMeasure
from ..memory import require_memory
from .bounds import certify, check_bound
from .clique import clique
from .cooperative import diverse_cooperative
from .cooperative.freezing import plain_below
from .cooperative.solver import check_search
from .cutter import Cutter, WarmStart
from .growing import Fixed
from .integer import IntegerEnergy, solve_in_integers
from .joint import improve, nested
from .results import Labelings
from .rewards import Rewarding
from .sequential import sequential

METHODS = ("joint", "greedy", "clique")
MOST_LABELINGS = 1000


def diverse(
    energy: Energy,
    m: int,
    diversity: float,
    method: str = "joint",
    *,
    k: int | None = None,
    measure: str | Measure = "hamming",
    keep_map: bool = False,
    bound: bool = False,
    search: str = "auto",
    cancel: Event | None = None,
    warm: WarmStart | None = None,
) -> Labelings:
    """Find exactly m labelings that lower sum(energies) - diversity * measure(labelings).

    Parameters
    ----------
    diversity
        The paper's lambda, in the energy's units for each node at which two labelings differ.
    method
        "greedy" finds one after another (equation 2). "joint" optimises all together (equation
        4): exactly for two labels, and for more by a search that is never worse than greedy.
        "clique" is the paper's clique encoding, `k` labelings at a time (all m by default).
    measure
        A name or a `Measure`. Those that are not sums over nodes need `method="greedy"`.
    keep_map
        Make the first labeling the one that `minimize` finds, and optimise the rest around it.
    bound
        Where the result is not exact, also bound the objective by TRW-S on the clique encoding.
    search, cancel, warm
        As for `minimize`.

    >>> energy = Energy.graph([[0, 1], [0, 9]], edges=[[0, 1]], weights=[1])
    >>> diverse(energy, 2, diversity=3).labels
    array([[0, 0],
           [1, 0]], dtype=uint8)
    """
    measure = as_measure(measure)
    _check(m, diversity, method, k, measure)
    check_search(search, None)
    m, diversity = int(m), int(diversity) if isinstance(diversity, Integral) else float(diversity)
    require_memory(5 * m * energy.neighbours.nodes * energy.label_dtype.itemsize)
    if energy.cooperation is not None:
        jointly = partial(diverse, m=m, diversity=diversity, measure=measure, cancel=cancel)
        chosen = partial(jointly, method=method, k=k, keep_map=keep_map)
        result = diverse_cooperative(
            energy,
            m,
            diversity,
            measure,
            jointly=None if method == "greedy" else chosen,
            keep_map=keep_map,
            search=search,
            cancel=cancel,
        )
        if bound and result.bound is None:
            below, constant = plain_below(energy)
            lower = cast(float, jointly(below, bound=True).bound) + m * constant
            return replace(result, bound=min(lower, result.objective))
        return result
    if bound and not (method == "joint" and energy.label_count <= 2):
        check_bound(energy, m, measure)
    if isinstance(measure, NodeMeasure):
        labelings, values, exact = _by_nodes(
            energy, m, diversity, method, k or m, measure, keep_map, cancel, warm
        )
    else:
        labelings = sequential(energy, m, diversity, measure, cancel).astype(energy.label_dtype)
        values, exact = energy.values(labelings), False
    objective = sum(values) - diversity * measure.value(energy, labelings)
    if not math.isfinite(objective):
        raise OverflowError("lambda times the diversity overflows; scale it down")
    shaped = np.ascontiguousarray(labelings).reshape(m, *energy.shape)
    result = Labelings(shaped, np.array(values), objective, objective if exact else None, exact)
    if bound and not exact:
        lower, exact = certify(
            energy, objective, m=m, diversity=diversity, measure=measure, cancel=cancel
        )
        return replace(result, bound=lower, exact=exact)
    return result


def _by_nodes(
    energy: Energy,
    m: int,
    diversity: float,
    method: str,
    k: int,
    measure: NodeMeasure,
    keep_map: bool,
    cancel: Event | None,
    warm: WarmStart | None,
) -> tuple[Array, list[float], bool]:
    """Raveled labelings, their energies, and whether they are the optimum."""
    rewarding = Rewarding(measure, energy, m, diversity if m > 1 else 0)
    exact = energy.label_count == 1 or (energy.label_count == 2 and m == 1)

    def solve(integers: IntegerEnergy) -> Array:
        nonlocal exact
        cutter = Cutter(energy.neighbours, integers.unary.dtype, cancel, warm)
        fixed = Fixed.none(integers, rewarding.rewards(integers))
        if keep_map and m > 1:
            fixed = fixed.plus(fixed.greedy(1, cutter))
        count = m - len(fixed.labelings)
        found = nested(fixed, count, cutter) if method == "joint" else None
        if found is not None:
            exact = m == count  # with the MAP kept, a better set may exist without it
        else:
            cutter.warm = warm or WarmStart()
            if method == "clique":
                found = clique(fixed, count, k, cutter)
            else:
                found = fixed.greedy(count, cutter)
            if method == "joint" and count > 1:
                found = improve(fixed, found, cutter)
        return np.vstack([fixed.labelings, found]) if count < m else found

    copies = m * (energy.neighbours.nodes if energy.label_count > 2 else 1)
    labelings, values = solve_in_integers(
        energy, solve, bias=rewarding.bias, whole=rewarding.whole, copies=copies
    )
    return labelings, values, exact


def _check(m: int, diversity: float, method: str, k: int | None, measure: Measure) -> None:
    if not isinstance(m, Integral) or not 1 <= m <= MOST_LABELINGS:
        raise ValueError(f"m must be a whole number from 1 to {MOST_LABELINGS}, not {m!r}")
    if not isinstance(diversity, Real) or not 0 <= diversity < math.inf:
        raise ValueError(f"diversity must be a finite number, not negative, not {diversity!r}")
    if method not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if k is not None and method != "clique":
        raise ValueError("k applies only to method='clique'")
    if k is not None and (not isinstance(k, Integral) or k < 1):
        raise ValueError(f"k must be a whole number of at least 1, not {k!r}")
    if method != "greedy" and not isinstance(measure, NodeMeasure):
        raise ValueError("this measure is not a sum over nodes, so it needs method='greedy'")
