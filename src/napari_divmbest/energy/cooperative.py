"""Edges that cooperate: a group's cost is a concave function of the weight cut in it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .concave import Concave, Functions
from .costs import Array, as_indices
from .neighbours import Neighbours

MOST_GROUPS = 2**15 - 1


@dataclass(frozen=True, eq=False)
class Cooperation:
    """Equation 19 of the cooperative-cuts supplement for two labels, and equation 1 for more."""

    groups: Array  # int16 (edges, 2): of the direction from the first end, and from the second
    costs: Concave

    @classmethod
    def check(
        cls,
        weights: Array,
        groups: ArrayLike,
        thresholds: ArrayLike | None,
        slope: ArrayLike | None,
        function: Functions | None,
    ) -> "Cooperation":
        """From the arguments of `Energy.cooperative`."""
        given, shape = as_indices(groups, "groups"), (*weights.shape, 2)
        if given.shape != shape and (given.size or weights.size):
            raise ValueError(
                f"groups must have shape {shape}, one for each direction of each edge, "
                f"not {given.shape}"
            )
        least, count = (int(given.min()), int(given.max()) + 1) if given.size else (-1, 0)
        if least < -1 or count > MOST_GROUPS:
            raise ValueError(
                f"groups must be from 0 to {MOST_GROUPS - 1:,}, or -1 for a plain edge, "
                f"not {least if least < -1 else count - 1}"
            )
        if function is None and thresholds is not None and slope is not None:
            costs = Concave.piecewise(thresholds, slope)
        elif function is not None and thresholds is None and slope is None:
            is_shared = callable(function) or isinstance(function, str)
            functions = [function] * count if is_shared else function
            most = 2 * float(weights.sum()) or 1.0
            lightest = float(weights.min(where=weights > 0, initial=weights.max(initial=0))) or most
            costs = Concave.sampled(functions, max(lightest / 2, 1e-300), most)  # type: ignore[arg-type]
        else:
            raise TypeError("give either thresholds and slope, or function")
        if count > len(costs):
            raise ValueError(
                f"groups names group {count - 1}, but there are only {len(costs)} "
                f"{'thresholds' if function is None else 'functions'}"
            )
        # Our own copy, since the kernels trust it.
        own = np.array(given, np.int16, order="C").reshape(-1, 2)
        own.flags.writeable = False
        return cls(own, costs)

    def cut_weights(
        self, neighbours: Neighbours, weights: Array, labels: Array, label_count: int
    ) -> tuple[float, Array]:
        """What raveled labels cut: the plain edges' weight, and each S as (groups, 1 or labels)."""
        edges = neighbours.boundary(labels)
        first, second = neighbours.ends(edges)
        cut, rows = weights.take(edges), len(self.costs) + 1
        if label_count <= 2:
            leaving = self.groups.take(2 * edges + (labels.take(first) == 0))
            sums = np.bincount(leaving + 1, cut, rows)[:, None].astype(np.float64)
        else:
            ends = labels.take(np.stack([first, second], axis=1))
            terms = (self.groups.take(edges, axis=0) + np.intp(1)) * label_count + ends
            sums = np.bincount(terms.ravel(), cut.repeat(2), rows * label_count) / 2
            sums = sums.reshape(rows, label_count)
        return float(sums[0].sum()), sums[1:]
