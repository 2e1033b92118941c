"""Checking the numbers that an energy is made of."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext.costs import extremes, largest_allowed

Array = NDArray[Any]
INT32, INT64, FLOAT64 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)
_KERNEL_TYPES = {INT32, INT64, FLOAT64}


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
    array = np.asarray(values, order="C")
    if array.dtype in _KERNEL_TYPES and array.flags.aligned:
        return array
    if as_numbers(array, name).dtype.kind == "u" and array.max(initial=0) > np.iinfo(np.int64).max:
        raise OverflowError(f"{name} overflow 64-bit signed integers; scale them down")
    whole = INT32 if np.can_cast(array.dtype, INT32) else INT64
    return array.astype(FLOAT64 if array.dtype.kind == "f" else whole)


def largest_weight(weights: Array, name: str) -> float:
    """The maximum of `as_costs` that must be finite and not negative."""
    least, largest = extremes(weights)
    if math.isnan(least):
        raise ValueError(f"there is a NaN in {name}")
    if least < 0:
        raise ValueError(f"{name} must not be negative, but the least is {least}")
    if largest == math.inf:
        raise ValueError(f"{name} must be finite; only a unary cost may be inf")
    return largest


class Extent:
    """The largest magnitudes of an energy's finite costs, as Python numbers.

    It refuses costs that no solver could handle.
    """

    __slots__ = "metric", "unary", "weight"

    def __init__(self, unary: Array, weights: Array, metric: Array | None, nodes: int) -> None:
        least, largest = extremes(unary)
        if math.isnan(least):
            raise ValueError("there is a NaN in the unary costs")
        if least == -math.inf:
            raise ValueError("a unary cost is -inf; only +inf, which forbids a label, is allowed")
        if largest == math.inf:
            largest, stuck = largest_allowed(unary)
            if stuck >= 0:
                node = tuple(map(int, np.unravel_index(stuck, unary.shape[:-1])))
                raise ValueError(f"no feasible labeling: every label of node {node} costs inf")
        self.unary = largest if largest >= -least else -least
        self.weight = largest_weight(weights, "the weights")
        self.metric = 1 if metric is None else largest_weight(metric, "the metric")
        # Twice, so that the difference of two costs fits too.
        for total in 2 * nodes * self.unary, weights.size * self.weight * self.metric:
            if total >= (1e306 if isinstance(total, float) else 2**63):
                raise OverflowError(
                    "the sum of these costs could overflow; scale them down, and forbid a label "
                    "with inf rather than with a huge number"
                )
