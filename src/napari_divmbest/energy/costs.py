"""Checking the numbers that an energy is made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def as_numbers(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_indices(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "bui":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    return array


def as_costs(values: ArrayLike, name: str) -> Array:
    """An aligned, C-contiguous array of int32, int64 or float64, copied only if need be."""
    array = as_numbers(values, name)
    if array.dtype.kind == "u" and array.max(initial=0) > np.iinfo(np.int64).max:
        raise OverflowError(f"{name} overflow 64-bit signed integers; scale them down")
    whole = np.int32 if np.can_cast(array.dtype, np.int32) else np.int64
    return np.require(array, np.float64 if array.dtype.kind == "f" else whole, ["C", "A", "E"])


def largest_weight(weights: Array, name: str) -> float:
    """The maximum of costs that must be finite and not negative."""
    least, largest = weights.min(initial=0).item(), weights.max(initial=0).item()
    if np.isnan(least):
        raise ValueError(f"there is a NaN in {name}")
    if least < 0:
        raise ValueError(f"{name} must not be negative, but the least is {least}")
    if largest == np.inf:
        raise ValueError(f"{name} must be finite; only a unary cost may be inf")
    return largest  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Extent:
    """The largest magnitudes of an energy's finite costs, as Python numbers."""

    unary: float
    weight: float
    metric: float

    @classmethod
    def check(cls, unary: Array, weights: Array, metric: Array | None) -> "Extent":
        """Measure the costs, and refuse those that no solver could handle."""
        least, largest = unary.min().item(), unary.max().item()
        if np.isnan(least):
            raise ValueError("there is a NaN in the unary costs")
        if least == -np.inf:
            raise ValueError("a unary cost is -inf; only +inf, which forbids a label, is allowed")
        if largest == np.inf:
            allowed = np.isfinite(unary)
            feasible = allowed[..., 0].copy()
            for label in range(1, unary.shape[-1]):
                feasible |= allowed[..., label]
            if not feasible.all():
                node = tuple(np.argwhere(~feasible)[0].tolist())
                raise ValueError(f"no feasible labeling: every label of node {node} costs inf")
            largest = unary.max(where=allowed, initial=least).item()
        extent = cls(
            max(-least, largest),
            largest_weight(weights, "the weights"),
            1 if metric is None else largest_weight(metric, "the metric"),
        )
        nodes = unary.size // unary.shape[-1]
        unary_sum, edge_sum = nodes * extent.unary, weights.size * extent.weight * extent.metric
        # Twice, so that the difference of two costs fits too.
        for total, costs in (2 * unary_sum, unary), (edge_sum, weights):
            if total >= (1e306 if costs.dtype.kind == "f" else 2**63):
                raise OverflowError(
                    f"the sum of these {costs.dtype} costs could overflow; scale them down, "
                    "and forbid a label with inf rather than with a huge number"
                )
        return extent
