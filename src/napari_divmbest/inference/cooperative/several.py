"""M diverse labelings of a cooperative energy, each with its own group variables."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

import numpy as np

from ...energy import Energy
from ...energy.costs import Array
from ...energy.measures import Measure, NodeMeasure
from ..cutter import WarmStart
from ..moves import until_stationary
from ..results import Labelings
from .freezing import plain_below, plain_near
from .solver import minimize_cooperative

_IMPROVEMENT = 1e-12  # of the energies, above the rounding of their sums


def diverse_cooperative(
    energy: Energy,
    m: int,
    diversity: float,
    measure: Measure,
    *,
    jointly: Callable[[Energy], Labelings] | None,
    keep_map: bool = False,
    search: str = "auto",
    cancel: Event | None = None,
) -> Labelings:
    """The greedy labelings or, given a way to solve plain energies `jointly`, ones no worse.

    The energy is not submodular and may have no nested optimum, so the result is never exact.
    """
    if not isinstance(measure, NodeMeasure):
        raise ValueError(
            "a cooperative energy needs a measure that is a sum over nodes, such as hamming"
        )
    problem = _Problem(energy, diversity, measure, search, cancel, WarmStart())
    found = np.empty((m, energy.neighbours.nodes), energy.label_dtype)
    for index in range(m):
        found[index] = problem.answer(found[:index])
    bound = None
    if jointly is not None and m > 1:
        below, constant = plain_below(energy)
        relaxed = jointly(below)
        if relaxed.bound is not None and not keep_map:
            bound = relaxed.bound + m * constant
        if energy.label_count == 2:
            guess = problem.nested(m)
        else:
            guess = jointly(plain_near(energy, found[0])).labels
        starts = [labels.reshape(m, -1).astype(found.dtype) for labels in (guess, relaxed.labels)]
        if keep_map:
            starts = [_led_by(found[0], labels) for labels in starts]
        found = min([found, *starts], key=problem.objective)
        problem.polish(found, fixed=int(keep_map))
    objective = problem.objective(found)
    return Labelings(
        found.reshape(m, *energy.shape),
        np.array(energy.values(found)),
        objective,
        None if bound is None else min(bound, objective),
        exact=False,
    )


@dataclass(frozen=True)
class _Problem:
    """The joint objective. Labelings are raveled, (m, nodes)."""

    energy: Energy
    diversity: float
    measure: NodeMeasure
    search: str
    cancel: Event | None
    warm: WarmStart

    def objective(self, labelings: Array) -> float:
        reward = self.diversity * self.measure.value(self.energy, labelings)
        return sum(self.energy.values(labelings)) - reward

    def answer(self, others: Array, start: Array | None = None) -> Array:
        """The best labeling to add to the `others`, and no worse than `start`."""
        biased = self._against(others) if len(others) else self.energy
        return minimize_cooperative(
            biased, search=self.search, start=start, cancel=self.cancel, warm=self.warm
        ).labels.reshape(-1)

    def nested(self, m: int) -> Array:
        """Two labels: each labeling answers as if the others were nested around it.

        For the Hamming distance no nested labelings are better than these, if each is exact.
        """
        shape = m - 1, self.energy.neighbours.nodes
        others = (np.arange(m - 1)[:, None] >= rank for rank in range(m))
        return np.stack([self.answer(np.broadcast_to(on.view(np.uint8), shape)) for on in others])

    def polish(self, labelings: Array, fixed: int) -> None:
        """Answer again with one labeling at a time, in place, until none changes."""
        value = self.objective(labelings)
        least_gain = _IMPROVEMENT * sum(map(abs, self.energy.values(labelings)))

        def improves(index: int) -> bool:
            nonlocal value
            before = labelings[index].copy()
            labelings[index] = self.answer(np.delete(labelings, index, axis=0), before)
            if (following := self.objective(labelings)) < value - least_gain:
                value = following
                return True
            labelings[index] = before
            return False

        until_stationary(range(fixed, len(labelings)), improves)

    def _against(self, others: Array) -> Energy:
        unary = self.energy.unary.reshape(self.energy.neighbours.nodes, -1)
        biased = unary - float(self.diversity) * self.measure.gains(self.energy, others)
        if unary.dtype == np.int32 and max(biased.max(), -biased.min()) < 2**31:
            narrow = biased.astype(np.int32)  # which the kernels cut faster
            if np.array_equal(narrow, biased):
                return self.energy.with_unary(narrow)
        return self.energy.with_unary(biased)


def _led_by(first: Array, labelings: Array) -> Array:
    """The labelings with `first` in front, in place of the one that is most like it."""
    nearest = np.count_nonzero(labelings != first, axis=1).argmin()
    return np.vstack([first, np.delete(labelings, nearest, axis=0)])
