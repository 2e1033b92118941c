"""The minimum of a cooperative energy: one move for two labels, and expansions for more."""

import math
from dataclasses import dataclass
from threading import Event

import numpy as np

from ...cancellation import check_cancelled
from ...energy import Energy
from ...energy.costs import Array
from ..cutter import WarmStart
from ..moves import until_stationary
from ..results import Labeling
from .network import PricedNetwork, is_whole
from .search import TOLERANCE, Search
from .terms import Terms, Trial

SEARCHES = ("auto", "exact", "greedy")
DEFAULT_EPSILON = 1e-3  # for functions that are not piecewise linear
_PROVEN_VARIABLES = 16  # with one breakpoint each
_VARIABLES_PER_CURVE = 4
_AFFORDABLE_EDGE_CUTS = 2**28
_AFFORDABLE_CUTS = 64, 4096
_ROUNDING_SHARE = 1e-8


@dataclass(frozen=True)
class Effort:
    """How far to go on after the greedy search of a move."""

    most_cuts: float
    epsilon: float

    @classmethod
    def choose(cls, terms: Terms, search: str, epsilon: float | None) -> "Effort":
        is_smooth = terms.costs.functions is not None
        if epsilon is None:
            epsilon = DEFAULT_EPSILON if is_smooth else 0
        if search != "auto":
            return cls(math.inf if search == "exact" else 0, epsilon)
        if is_smooth:
            variables = _VARIABLES_PER_CURVE * np.count_nonzero(terms.totals)
        else:
            variables = np.log2(terms.costs.piece_at(np.nextafter(terms.totals, 0)) + 1).sum()
        if variables <= _PROVEN_VARIABLES:
            return cls(math.inf, epsilon)
        affordable = int(np.clip(_AFFORDABLE_EDGE_CUTS // terms.weights.size, *_AFFORDABLE_CUTS))
        return cls(affordable if terms.sides == 1 else 0, epsilon)


def check_search(search: str, epsilon: float | None) -> None:
    if search not in SEARCHES:
        raise ValueError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    if epsilon is not None and not 0 <= epsilon < math.inf:
        raise ValueError(f"epsilon must be a finite number that is not negative, not {epsilon!r}")


def minimize_cooperative(
    energy: Energy,
    *,
    search: str = "auto",
    epsilon: float | None = None,
    start: Array | None = None,
    cancel: Event | None = None,
    warm: WarmStart | None = None,
) -> Labeling:
    """See `minimize`. The result is no worse than `start`, which is raveled and feasible."""
    check_cancelled(cancel)
    terms = Terms(energy)
    if energy.label_count == 1 or not energy.extent.weight:
        best = terms.measure(terms.cheapest)
        bound = best.cost
    else:
        effort = Effort.choose(terms, search, epsilon)
        best, bound = _solve(terms, effort, start, cancel, warm)
    (value,) = energy.values(best.labels[None])
    exact = bound >= best.cost * (1 - TOLERANCE)
    lower = value if exact else value - (best.cost - bound)
    return Labeling(best.labels.reshape(energy.shape), value, lower, exact)


def _solve(
    terms: Terms, effort: Effort, start: Array | None, cancel: Event | None, warm: WarmStart | None
) -> tuple[Trial, float]:
    """The best labeling and a lower bound on the cost.

    If weights that are never cut dwarf the costs that matter, rounding loses those. Then the large
    costs are clipped to what the answer paid, and it is solved again.
    """
    best = None if start is None else terms.measure(start)
    ceiling = math.inf if is_whole(terms) else 2 * (best or terms.measure(terms.cheapest)).cost
    if not ceiling:
        return best or terms.measure(terms.cheapest), 0
    flows = warm if terms.sides == 1 else warm or WarmStart()
    while True:
        network = PricedNetwork(terms, ceiling, cancel, flows)
        if terms.sides == 1:
            network.offer(np.zeros_like(terms.cheapest), 1)
            best, bound = _move(network, effort, best, 0)
        else:
            best, bound = _expand(network, effort, best)
        rounding = (len(terms.unary) + 2 * terms.weights.size) / network.scale
        is_coarse = network.is_rounded and rounding > _ROUNDING_SHARE * best.cost
        ceiling = 2 * best.cost
        if not is_coarse or not 0 < ceiling < network.largest / 16:
            return best, bound


def _move(
    network: PricedNetwork, effort: Effort, best: Trial | None, side: int
) -> tuple[Trial, float]:
    search = Search(network, best)
    bound = search.greedy(side)
    if effort.most_cuts and bound * (1 + effort.epsilon) < search.best.cost:
        bound = max(bound, search.prove(effort.epsilon, effort.most_cuts))
    return search.best, bound


def _expand(network: PricedNetwork, effort: Effort, start: Trial | None) -> tuple[Trial, float]:
    """Expansion moves with the group variables, from the best of some plain expansions.

    The one at the steepest slopes is within 2c of the minimum (Theorem 1). The one at the chords,
    which are under the functions, costs at most twice its own minimum, which gives the bound.
    """
    terms, costs = network.terms, network.terms.costs
    zeros = np.zeros_like(terms.totals)
    steepest, _ = costs.lines(costs.piece_at(zeros))
    if costs.slopes.shape[-1] == 1:  # frozen, with no variables to search
        return _expand_at(network, steepest, start or terms.measure(terms.cheapest)), 0
    slopes, intercepts = costs.chords(zeros, terms.totals)
    flattest = network.representable(slopes)
    start = start or _expand_at(network, steepest, terms.measure(terms.cheapest))
    discounted = _expand_at(network, flattest, start)
    bound = _linear_cost(discounted, flattest) / 2 + float(intercepts.sum())
    best = min(start, discounted, key=lambda trial: trial.cost)

    def improves(alpha: int) -> bool:
        nonlocal best
        network.offer(best.labels, alpha)
        before, (best, _) = best, _move(network, effort, best, alpha)
        return best is not before

    until_stationary(range(terms.sides), improves)
    return best, bound


def _expand_at(network: PricedNetwork, slopes: Array, best: Trial) -> Trial:
    """A labeling that no expansion improves at fixed slopes."""

    def improves(alpha: int) -> bool:
        nonlocal best
        network.offer(best.labels, alpha)
        trial = network.cut(slopes)
        if _linear_cost(trial, slopes) < _linear_cost(best, slopes) * (1 - TOLERANCE):
            best = trial
        return best is trial

    until_stationary(range(network.terms.sides), improves)
    return best


def _linear_cost(trial: Trial, slopes: Array) -> float:
    return trial.rest + float((slopes * trial.sums).sum())
