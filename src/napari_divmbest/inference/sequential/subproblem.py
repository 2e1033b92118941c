"""What one more labeling costs, given the earlier ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...energy import Energy
from ...energy.costs import Array
from ...energy.measures import Measure, NodeMeasure
from ...energy.set_measures import HammingBall, LabelCost, LabelTransitions, Repeats, terms_of
from ...memory import require_memory

FAN_IN = 16  # children of a node in the trees that tell whether a label is used


@dataclass
class Charge:
    """A `price` to be paid once for each of the things, labels or pairs of them, `seen` before."""

    measure: Repeats
    price: float
    seen: set[Any]

    def due(self, energy: Energy, labels: Array) -> set[Any]:
        return self.seen & self.measure.things(energy, labels) if self.seen else set()


@dataclass(frozen=True, eq=False)
class Ball:
    """It costs `height` * exp(-distance), the distance being `rates` summed where labels differ."""

    centre: Array
    rates: Array
    height: float


class Subproblem:
    """The energy, plus `node_costs`, charges for `labels` and for `pairs`, and `balls`."""

    def __init__(self, energy: Energy, diversity: float, measure: Measure, earlier: Array) -> None:
        require_memory(48 * energy.unary.size)
        self.energy, self.earlier = energy, earlier
        self.node_costs: Array = np.zeros((energy.neighbours.nodes, energy.label_count))
        self.labels = Charge(LabelCost(), 0, set())
        self.pairs = Charge(LabelTransitions(), 0, set())
        self.balls: list[Ball] = []
        for weight, term in terms_of(measure):
            if len(earlier) and (price := diversity * weight):
                self._add(term, price)

    def _add(self, term: Measure, price: float) -> None:
        if isinstance(term, NodeMeasure):
            gains = term.gains(self.energy, self.earlier).astype(np.float64)
            self.node_costs += price * (gains.max(axis=1, keepdims=True) - gains)
        elif isinstance(term, LabelCost | LabelTransitions):
            charge = self.labels if isinstance(term, LabelCost) else self.pairs
            charge.price += price
            charge.seen = term.seen(self.energy, self.earlier)
        elif isinstance(term, HammingBall):
            rates = term.rates(self.energy)
            self.balls += [Ball(centre, rates, price) for centre in self.earlier]
        else:
            raise TypeError(f"no solver knows {type(term).__name__}; derive it from NodeMeasure")

    @property
    def bias(self) -> float:
        """The most that a solver adds at one node."""
        steepest = sum(ball.height * ball.rates.max().item() for ball in self.balls)
        degree = self.energy.neighbours.degree or 1  # the price is scaled even with no edges
        charges = FAN_IN * self.labels.price + degree * self.pairs.price
        return float(self.node_costs.max().item() + steepest + charges)

    @property
    def is_whole(self) -> bool:
        added = self.labels.price, self.pairs.price, self.node_costs
        return not self.balls and all(np.all(costs == np.rint(costs)) for costs in added)

    def repeats(self, other: "Subproblem | None") -> bool:
        """Whether both pose the same problem, as they do once no new thing has been seen."""
        return (
            other is not None
            and not (self.balls or other.balls)
            and (self.labels, self.pairs) == (other.labels, other.pairs)
            and np.array_equal(self.node_costs, other.node_costs)
        )

    def cost(self, labels: Array, node_costs: Array) -> float:
        """What `labels` pay for all but the balls, with these node costs."""
        charges = sum(c.price * len(c.due(self.energy, labels)) for c in (self.labels, self.pairs))
        at_nodes = np.take_along_axis(node_costs, labels[:, None], 1).sum().item()
        return float(self.energy.values(labels[None])[0] + at_nodes + charges)

    def distances(self, labels: Array) -> Array:
        """How far `labels` are from the centre of each ball."""
        return np.array([ball.rates[labels != ball.centre].sum() for ball in self.balls])
