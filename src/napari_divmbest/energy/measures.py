"""Measures of diversity that are a sum over nodes (equations 6 to 8 of the paper)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .._ext.checks import largest_weight
from .._ext.sums import differing_pairs
from .costs import Array, as_costs
from .pairwise import Energy


class Measure(ABC):
    """How diverse some labelings are. `diverse` subtracts lambda times this from their energies."""

    @abstractmethod
    def value(self, energy: Energy, labelings: Array) -> float:
        """The diversity of raveled labelings, (m, nodes)."""


class NodeMeasure(Measure):
    """A sum over nodes, so that against fixed labelings it is only a unary cost."""

    @abstractmethod
    def gains(self, energy: Energy, earlier: Array) -> Array:
        """What each label at each node of one more labeling adds to the diversity: (nodes, L)."""


@dataclass(frozen=True, eq=False)
class Hamming(NodeMeasure):
    """The number of nodes at which two labelings differ, summed over all pairs.

    `weights`, of a labeling's shape, say how much each node counts.
    """

    weights: ArrayLike | None = None

    def node_weights(self, energy: Energy) -> Array | None:
        if self.weights is None:
            return None
        weights = as_costs(self.weights, "the Hamming weights")
        if weights.shape != energy.shape:
            raise ValueError(
                f"the Hamming weights must have shape {energy.shape}, not {weights.shape}"
            )
        largest_weight(weights, "the Hamming weights")
        return weights.reshape(-1)

    def value(self, energy: Energy, labelings: Array) -> float:
        weights = self.node_weights(energy)
        labelings = np.asarray(labelings, energy.label_dtype, "C")
        if weights is None:
            return differing_pairs(labelings)
        by_node = np.zeros(len(weights), np.int64)
        most = differing_pairs(labelings, by_node) * weights.max().item()
        if isinstance(most, int) and most >= 2**63:
            return int(by_node @ weights.astype(object))
        return (by_node * weights).sum().item()  # type: ignore[no-any-return]

    def gains(self, energy: Energy, earlier: Array) -> Array:
        weights = self.node_weights(energy)
        others = np.stack(
            [(earlier != label).sum(axis=0) for label in range(energy.label_count)], 1
        )
        return others if weights is None else others * weights[:, None]


@dataclass(frozen=True, eq=False)
class NodeSplitDiversity(NodeMeasure):
    """Equation 7: `distances[a, b]` for each node and each pair of labelings with a and b there.

    `distances` is symmetric, and (L, L), or (*shape, L, L) to differ from node to node.
    """

    distances: ArrayLike

    def table(self, energy: Energy) -> Array:
        """The distances as (1, L, L) or (nodes, L, L)."""
        table, square = as_costs(self.distances, "the distances"), (energy.label_count,) * 2
        if table.shape not in (square, (*energy.shape, *square)):
            raise ValueError(
                f"the distances must have shape {square} or {(*energy.shape, *square)}, "
                f"not {table.shape}"
            )
        if not np.isfinite(table).all() or (table != table.swapaxes(-1, -2)).any():
            raise ValueError("the distances must be finite and symmetric")
        return table.reshape(-1, *square)

    def value(self, energy: Energy, labelings: Array) -> float:
        table = self.table(energy)
        nodes = np.arange(len(table))
        return sum(table[nodes, a, b].sum().item() for a, b in combinations(labelings, 2))

    def gains(self, energy: Energy, earlier: Array) -> Array:
        table = self.table(energy)
        return table[np.arange(len(table)), earlier].sum(axis=0)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class NodeDiversity(NodeMeasure):
    """Equation 6: any function of the labels that the labelings have at a node.

    `function` takes any number of labelings, (m, *shape), and returns each node's diversity,
    (*shape). A node's value must depend on that node's labels alone.
    """

    function: Callable[[Array], ArrayLike]

    def per_node(self, energy: Energy, labelings: Array) -> Array:
        shaped = labelings.astype(np.intp).reshape(len(labelings), *energy.shape)
        values = as_costs(self.function(shaped), "the node diversity")
        if values.shape != energy.shape or not np.isfinite(values).all():
            raise ValueError(f"the node diversity must be a finite array of shape {energy.shape}")
        return values.reshape(-1)

    def value(self, energy: Energy, labelings: Array) -> float:
        return self.per_node(energy, labelings).sum().item()  # type: ignore[no-any-return]

    def gains(self, energy: Energy, earlier: Array) -> Array:
        before = self.per_node(energy, earlier) if len(earlier) else 0
        labels = np.arange(energy.label_count)[:, None].repeat(energy.neighbours.nodes, axis=1)
        after = [self.per_node(energy, np.vstack([earlier, constant])) for constant in labels]
        return np.stack([values - before for values in after], axis=1)
