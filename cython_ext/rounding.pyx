"""Turning costs of int32, int64 or float64 into the finest int64 that a cut has room for."""

import numpy as np

from libc.math cimport frexp, isfinite, ldexp
from libc.stdint cimport int32_t, int64_t

from arrays cimport Span, data, number_t, span

cdef object empty = np.empty, INT64 = np.dtype(np.int64)


cdef inline void round_rows(
    const number_t* costs, Py_ssize_t nodes, Py_ssize_t labels, double most, double scale,
    int64_t* whole,
) noexcept nogil:
    """Rounded up, so that a label that is not a node's cheapest never looks it."""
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


cdef inline void round_each(
    const number_t* costs, Py_ssize_t size, double most, double scale, int64_t* whole
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        whole[i] = <int64_t>(min(<double>costs[i], most) * scale)


def rounded(
    unary, weights, Py_ssize_t labels, double factor, double heaviest, double reach, double bias,
    double copies,
):
    """(unary, weights, scale): `scale` times the costs, as (nodes, labels) and raveled.

    Each node's least cost is taken out. Weights are multiplied by `factor` and clipped to
    `heaviest`, and a node's edges cost at most `reach` times that. For `bias` and `copies`, see
    `to_integers`.
    """
    cdef Span costs = span(unary), edges = span(weights)
    cdef Py_ssize_t nodes = costs.size // labels
    # Past this cost a label is never worth taking, so inf and huge costs can be clipped to it.
    cdef double hard = 4 * (reach * heaviest + bias) or 1.0
    cdef double largest = 2 * copies * (hard + bias + reach * heaviest)
    if not isfinite(largest):
        raise OverflowError("the costs, or lambda times M, overflow; scale them down")
    cdef int exponent
    frexp(largest, &exponent)
    cdef double scale = ldexp(1, min(61 - exponent, 1000))
    cdef double most = heaviest / factor if heaviest else 0
    cdef double gain = scale * factor if heaviest else 0
    unary_out, weights_out = empty((nodes, labels), INT64), empty(edges.size, INT64)
    cdef int64_t* by_node = <int64_t*>data(unary_out, costs.size, 8)
    cdef int64_t* by_edge = <int64_t*>data(weights_out, edges.size, 8)
    with nogil:
        if costs.is_float:
            round_rows(<double*>costs.data, nodes, labels, hard, scale, by_node)
        elif costs.width == 4:
            round_rows(<int32_t*>costs.data, nodes, labels, hard, scale, by_node)
        else:
            round_rows(<int64_t*>costs.data, nodes, labels, hard, scale, by_node)
        if edges.is_float:
            round_each(<double*>edges.data, edges.size, most, gain, by_edge)
        elif edges.width == 4:
            round_each(<int32_t*>edges.data, edges.size, most, gain, by_edge)
        else:
            round_each(<int64_t*>edges.data, edges.size, most, gain, by_edge)
    return unary_out, weights_out, scale
