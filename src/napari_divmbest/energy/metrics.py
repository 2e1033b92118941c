"""Telling metrics from semi-metrics (definitions 1 and 2 of the diverse-labelings paper)."""

import numpy as np

from .costs import Array

_FLOAT_TOLERANCE = 1e-9


def shortest_paths(distances: Array) -> Array:
    """The largest metric that is nowhere above these distances."""
    shortest = distances.astype(np.result_type(distances, np.int64))
    for via in range(len(shortest)):
        np.minimum(shortest, shortest[:, via, None] + shortest[via], out=shortest)
    return shortest


def is_metric(distances: Array) -> bool:
    """True for a metric and False for any other semi-metric. Anything else is refused."""
    tolerance = _FLOAT_TOLERANCE * distances.max() if distances.dtype.kind == "f" else 0
    if len(unequal := np.argwhere(abs(distances - distances.T) > tolerance)):
        a, b = unequal[0]
        raise ValueError(
            f"the metric is neither a metric nor a semi-metric: it is not symmetric, since "
            f"metric[{a}, {b}] is {distances[a, b]} and metric[{b}, {a}] is {distances[b, a]}"
        )
    return bool((distances - shortest_paths(distances) <= tolerance).all())
