"""Measuring costs of int32, int64 or float64, and refusing those that no solver could handle."""

import numpy as np

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport int32_t, int64_t

from arrays cimport Span, number_t, span
from cloning cimport wide

cdef enum:
    LANES = 16  # of running extremes, without which a loop over floats is not vectorised


cdef wide scan(const number_t* values, Py_ssize_t size, number_t* found) noexcept nogil:
    cdef number_t least[LANES]
    cdef number_t largest[LANES]
    cdef number_t low = 0, high = 0, value
    cdef Py_ssize_t block, i, done = 0
    cdef int64_t unordered = 0
    if number_t is double:
        done = size - size % LANES
        for i in range(LANES):
            least[i] = largest[i] = 0
        for block in range(size // LANES):
            for i in range(LANES):
                value = values[block * LANES + i]
                least[i], largest[i] = min(least[i], value), max(largest[i], value)
                unordered |= value != value
        for i in range(LANES):
            low, high = min(low, least[i]), max(high, largest[i])
    for i in range(done, size):
        low, high = min(low, values[i]), max(high, values[i])
        if number_t is double:
            unordered |= values[i] != values[i]
    if number_t is double:
        low = NAN if unordered else low
    found[0], found[1] = low, high


cdef tuple extremes_of(const number_t* values, Py_ssize_t size):
    cdef number_t found[2]
    with nogil:
        scan(values, size, &found[0])
    return found[0], found[1]


cpdef tuple extremes(array):
    """The least and the largest of zero and the values. The least is NaN if any value is."""
    cdef Span values = span(array)
    if values.is_float:
        return extremes_of(<double*>values.data, values.size)
    if values.width == 4:
        return extremes_of(<int32_t*>values.data, values.size)
    return extremes_of(<int64_t*>values.data, values.size)


cpdef largest_weight(weights, name):
    """The maximum of costs that must be finite and not negative."""
    least, largest = extremes(weights)
    if isnan(least):
        raise ValueError(f"there is a NaN in {name}")
    if least < 0:
        raise ValueError(f"{name} must not be negative, but the least is {least}")
    if <double>largest == INFINITY:
        raise ValueError(f"{name} must be finite; only a unary cost may be inf")
    return largest


cdef double largest_allowed(unary, Py_ssize_t nodes) except? -1:
    """The largest finite cost of float64 (..., labels), of which each node must have one."""
    cdef Span costs = span(unary)
    cdef const double* values = <double*>costs.data
    cdef Py_ssize_t labels = costs.size // nodes, node = 0, i
    cdef double largest = 0, own = 0
    with nogil:
        while node < nodes and own > -INFINITY:
            own = -INFINITY
            for i in range(node * labels, (node + 1) * labels):
                own = max(own, values[i] if values[i] < INFINITY else -INFINITY)
            largest = max(largest, own)
            node += 1
    if own == -INFINITY:
        place = tuple(map(int, np.unravel_index(node - 1, unary.shape[:unary.ndim - 1])))
        raise ValueError(f"no feasible labeling: every label of node {place} costs inf")
    return largest


cdef class Extent:
    """The largest magnitudes of an energy's finite costs, as Python numbers."""

    cdef readonly object unary, weight, metric

    def __init__(self, unary, weights, metric, nodes):
        least, largest = extremes(unary)
        if isnan(least):
            raise ValueError("there is a NaN in the unary costs")
        if <double>least == -INFINITY:
            raise ValueError("a unary cost is -inf; only +inf, which forbids a label, is allowed")
        if <double>largest == INFINITY:
            largest = largest_allowed(unary, nodes)
        self.unary = max(largest, -least)
        self.weight = largest_weight(weights, "the weights")
        self.metric = 1 if metric is None else largest_weight(metric, "the metric")
        # Twice, so that the difference of two costs fits too.
        for total in 2 * nodes * self.unary, weights.size * self.weight * self.metric:
            if total >= (1e306 if isinstance(total, float) else 0x8000_0000_0000_0000):
                raise OverflowError(
                    "the sum of these costs could overflow; scale them down, and forbid a label "
                    "with inf rather than with a huge number"
                )
