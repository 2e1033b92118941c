"""Measuring costs, and turning them into whole numbers. They are int32, int64 or float64."""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t

from arrays cimport Span, number_t, span
from topology cimport vectorised

cdef enum:
    LANES = 16  # of running extremes, without which a loop over floats is not vectorised

cdef object empty = np.empty, INT64 = np.dtype(np.int64)


cdef vectorised scan(const number_t* values, Py_ssize_t size, number_t* found) noexcept nogil:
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


def extremes(array):
    """The least and the largest of zero and the values. The least is NaN if any value is."""
    cdef Span values = span(array)
    if values.is_float:
        return extremes_of(<double*>values.data, values.size)
    if values.width == 4:
        return extremes_of(<int32_t*>values.data, values.size)
    return extremes_of(<int64_t*>values.data, values.size)


def largest_allowed(unary):
    """The largest finite cost of float64 (..., labels), and a raveled node that has none, or -1."""
    cdef Span costs = span(unary)
    cdef const double* values = <double*>costs.data
    cdef Py_ssize_t labels = unary.shape[unary.ndim - 1], node, i, stuck = -1
    cdef double largest = -INFINITY, own
    with nogil:
        for node in range(costs.size // labels):
            own = -INFINITY
            for i in range(node * labels, (node + 1) * labels):
                own = max(own, values[i] if values[i] < INFINITY else -INFINITY)
            largest = max(largest, own)
            if own == -INFINITY:
                stuck = node
                break
    return largest, stuck


cdef void round_rows(
    const number_t* costs, Py_ssize_t nodes, Py_ssize_t labels, double most, double scale,
    int64_t* whole,
) noexcept nogil:
    cdef Py_ssize_t node, i
    cdef number_t least
    cdef double above
    for node in range(nodes):
        least = costs[node * labels]
        for i in range(node * labels + 1, (node + 1) * labels):
            least = min(least, costs[i])
        for i in range(node * labels, (node + 1) * labels):
            if number_t is double:
                above = costs[i] - least
            else:
                above = <double>(<int64_t>costs[i] - least)
            above = min(above, most) * scale
            whole[i] = <int64_t>above
            whole[i] += <double>whole[i] < above


def whole_unary(unary, double most, double scale):
    """int64 (nodes, labels): each cost less its node's least, at `most`, times `scale`.

    Rounded up, so that a label that is not a node's cheapest never looks it.
    """
    cdef Span costs = span(unary)
    cdef Py_ssize_t nodes = len(unary), labels = costs.size // nodes
    rounded = empty(unary.shape, INT64)
    cdef int64_t* whole = <int64_t*>span(rounded).data
    with nogil:
        if costs.is_float:
            round_rows(<double*>costs.data, nodes, labels, most, scale, whole)
        elif costs.width == 4:
            round_rows(<int32_t*>costs.data, nodes, labels, most, scale, whole)
        else:
            round_rows(<int64_t*>costs.data, nodes, labels, most, scale, whole)
    return rounded


cdef void round_each(
    const number_t* costs, Py_ssize_t size, double most, double scale, int64_t* whole
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        whole[i] = <int64_t>(min(<double>costs[i], most) * scale)


def whole_weights(weights, double most, double scale):
    """Raveled int64: each weight, at `most`, times `scale`, rounded down."""
    cdef Span costs = span(weights)
    rounded = empty(costs.size, INT64)
    cdef int64_t* whole = <int64_t*>span(rounded).data
    with nogil:
        if costs.is_float:
            round_each(<double*>costs.data, costs.size, most, scale, whole)
        elif costs.width == 4:
            round_each(<int32_t*>costs.data, costs.size, most, scale, whole)
        else:
            round_each(<int64_t*>costs.data, costs.size, most, scale, whole)
    return rounded
