"""Lower bounds by TRW-S, on an energy or on the clique encoding of m labelings (CE-TRWS)."""

import math
from itertools import pairwise, product
from threading import Event

import numpy as np

from .._ext.messages import Messages
from ..cancellation import check_cancelled
from ..energy import Energy
from ..energy.costs import Array
from ..energy.measures import Hamming, Measure, NodeMeasure
from ..memory import require_memory
from .results import Labelings

MOST_BYTES = 2**31
MOST_TUPLES = 2**16
_SWEEPS_PER_ROUND = 10
_STALLED = 0.01  # of the gap, closed in one round
_FLOAT_GAP = 1e-9  # relative
_WORK_BETWEEN_POLLS = 2**21


def check_bound(energy: Energy, m: int = 1, measure: Measure | None = None) -> None:
    """Refuse, before any work is done, a bound that `trws` could not give."""
    if energy.cooperation is not None:
        raise ValueError("TRW-S does not handle cooperative edges")
    if not isinstance(measure, NodeMeasure | None):
        raise ValueError("a bound needs a measure that is a sum over nodes, such as 'hamming'")
    count, edges = energy.label_count, int(np.count_nonzero(energy.weights))

    def size(copies: int) -> int:
        return int((energy.neighbours.nodes + edges) * (8 * count**copies + 64))

    fitting = [k for k in range(1, 17) if count**k <= MOST_TUPLES and size(k) <= MOST_BYTES]
    if m not in fitting:
        advice = f"m={fitting[-1]} would fit" if fitting else "use fewer nodes or labels"
        raise MemoryError(
            f"a bound keeps a number for each of {count}^{m} tuples of labels at every node and "
            f"edge, and the limit is {MOST_TUPLES:,} tuples and {MOST_BYTES / 1e9:.1f} GB; {advice}"
        )
    require_memory(size(m), "this bound")


def certify(
    energy: Energy,
    value: float,
    *,
    m: int = 1,
    diversity: float = 0,
    measure: Measure | None = None,
    cancel: Event | None = None,
) -> tuple[float, bool]:
    """A bound under the objective of any m labelings, and whether it proves `value` the least."""
    bound = trws(energy, m, diversity, measure, known=value, cancel=cancel).bound
    assert bound is not None
    return min(bound, value), _meets(value, bound)


def trws(
    energy: Energy,
    m: int = 1,
    diversity: float = 0,
    measure: Measure | None = None,
    *,
    known: float = math.inf,
    rounds: int = 100,
    cancel: Event | None = None,
) -> Labelings:
    """Sequential tree-reweighted message passing (Kolmogorov 2006): labelings, and a bound.

    It ends when the bound meets the best labelings or the `known` objective, when a round of ten
    sweeps each way closes under 1% of the gap, or after `rounds` rounds.
    """
    check_bound(energy, m, measure)
    node_measure = measure if isinstance(measure, NodeMeasure) else Hamming()
    table = _TupleCosts(energy, m, diversity, node_measure, cancel)
    messages, blocks = _connect(energy, table.costs, m)
    # Each term of the bound has been through at most this many roundings.
    rounding = np.finfo(np.float64).eps * (energy.neighbours.degree + 4 * m + 64)
    bound, least, best = -math.inf, math.inf, None
    for _ in range(rounds):
        before = bound
        for _ in range(_SWEEPS_PER_ROUND):
            for forwards in True, False:
                for start, stop in blocks if forwards else blocks[::-1]:
                    check_cancelled(cancel)
                    messages.send(start, stop, forwards)
            error = rounding * (table.magnitude + messages.magnitudes.sum())
            swept = (table.constant + messages.terms.sum() - error).item()
            bound = max(bound, math.ceil(swept) if table.is_whole else swept)
            if _meets(min(known, least), bound):
                break
        for start, stop in blocks:
            check_cancelled(cancel)
            messages.decode(start, stop)
        digits = np.unravel_index(messages.states, (energy.label_count,) * m)
        labelings = np.array(digits, energy.label_dtype)
        values = energy.values(labelings)
        objective = sum(values) - diversity * node_measure.value(energy, labelings)
        if best is None or objective < least:
            least, best = objective, (labelings.reshape(m, *energy.shape), np.array(values))
        upper = min(known, least)
        if _meets(upper, bound) or bound - before < _STALLED * (upper - bound):
            break
    if best is None:
        raise ValueError(f"rounds must be at least 1, not {rounds}")
    return Labelings(*best, least, min(bound, least), _meets(least, bound))


def _meets(value: float, bound: float) -> bool:
    """Whole bounds, of whole objectives, must meet them exactly."""
    slack = 0 if isinstance(bound, int) else _FLOAT_GAP * abs(bound)
    return value - bound <= slack


class _TupleCosts:
    """Equation 10 as `costs`, (nodes, L^m), plus a `constant`; the first labeling varies slowest.

    `magnitude` is the size of what was summed into the entries that matter, which bounds rounding.
    """

    def __init__(
        self, energy: Energy, m: int, diversity: float, measure: NodeMeasure, cancel: Event | None
    ) -> None:
        nodes, count = energy.neighbours.nodes, energy.label_count
        unary = energy.unary.reshape(nodes, count).astype(np.float64)
        least = unary.min(axis=1, keepdims=True)
        unary -= least
        self.constant, self.magnitude = m * least.sum(), m * np.abs(least).sum()
        self.is_whole = energy.unary.dtype.kind == energy.weights.dtype.kind == "i"
        self.costs = np.zeros((nodes, count**m))
        for depth in range(m):
            by_prefix = self.costs.reshape(nodes, count**depth, count, -1)
            largest = 0.0
            for index, prefix in enumerate(product(range(count), repeat=depth)):
                check_cancelled(cancel)
                earlier = np.broadcast_to(np.array(prefix, np.intp)[:, None], (depth, nodes))
                rewards = float(diversity) * measure.gains(energy, earlier)
                largest = max(largest, np.abs(rewards).max().item())
                self.is_whole &= bool((rewards == np.rint(rewards)).all())
                # Only the first of the tuples that begin so is filled, and then handed on.
                by_prefix[:, index, :, 0] = by_prefix[:, index, :1, 0] + (unary - rewards)
            self.magnitude += nodes * largest
        self.is_whole &= float(diversity).is_integer()
        if not self.magnitude < 1e300:
            raise OverflowError("the costs, or lambda times M, overflow; scale them down")


def _connect(energy: Energy, costs: Array, m: int) -> tuple[Messages, list[tuple[int, int]]]:
    """The messages of the edges that have weight, and ranges of nodes to do between polls."""
    edges = np.flatnonzero(energy.weights)
    ends = np.stack(energy.neighbours.ends(edges), axis=1).astype(np.int32)
    owners, others = ends.reshape(-1), ends[:, ::-1].reshape(-1)
    groups = 2 * owners + (others > owners)
    order = np.argsort(groups, kind="stable")
    slots = np.pad(np.bincount(groups, minlength=2 * len(costs)).cumsum(), (1, 0))
    metric = (
        None if energy.metric is None else np.minimum(energy.metric, energy.metric.T, dtype=float)
    )
    messages = Messages(
        costs,
        energy.weights.take(edges).astype(np.float64),
        metric,
        energy.label_count,
        slots.astype(np.int32),
        (order // 2).astype(np.int32),
        others[order],
    )
    per_message = costs.shape[1] * m * (1 if metric is None else len(metric))
    work = (slots[::2] + np.arange(len(costs) + 1)) * per_message // _WORK_BETWEEN_POLLS
    stops = np.flatnonzero(np.diff(work[:-1])) + 1
    return messages, list(pairwise([0, *stops.tolist(), len(costs)]))
