"""TRW-S on a graph whose states are tuples of labels, and whose edges cost a sum over the tuple.

A state is a number whose digits, in base `labels`, are the tuple. One message is kept for each
edge, and points whichever way it was last sent.
"""

import numpy as np

from libc.stdint cimport int32_t

cdef double TIE = 1e-11  # relative


cdef inline double subtract_least(double* values, Py_ssize_t count) noexcept nogil:
    cdef double least = values[0]
    cdef Py_ssize_t i
    for i in range(1, count):
        least = min(least, values[i])
    for i in range(count):
        values[i] -= least
    return least


cdef inline void spread_potts(
    double* values, Py_ssize_t labels, Py_ssize_t stride, double weight
) noexcept nogil:
    cdef double least = values[0]
    cdef Py_ssize_t a
    for a in range(1, labels):
        least = min(least, values[a * stride])
    least += weight
    for a in range(labels):
        values[a * stride] = min(values[a * stride], least)


cdef inline void spread_metric(
    double* values, Py_ssize_t labels, Py_ssize_t stride, double weight, const double* metric,
    double* before,
) noexcept nogil:
    cdef double least
    cdef Py_ssize_t a, b
    for a in range(labels):
        before[a] = values[a * stride]
    for b in range(labels):
        least = before[b]
        for a in range(labels):
            least = min(least, before[a] + weight * metric[b * labels + a])
        values[b * stride] = least


cdef class Messages:
    """Node v's edges to earlier nodes are in the slots from `slots[2v]`, and those to later nodes
    in the slots from `slots[2v + 1]` to `slots[2v + 2]`. A slot has an `edge` and a `neighbour`.

    Each node has a state of finite cost. `metric` is symmetric, or None for Potts. After all the
    nodes have sent in one direction, in order, the sum of `terms` is a lower bound; `magnitudes`
    are the sizes of the numbers that were rounded on the way to it.
    """

    cdef readonly object terms, magnitudes, states
    cdef const double[:, ::1] costs
    cdef const double[::1] weights
    cdef const double[:, ::1] metric
    cdef const int32_t[::1] slots, edge, neighbour
    cdef double[:, ::1] messages
    cdef double[::1] belief, before
    cdef Py_ssize_t labels, count
    cdef bint is_potts

    def __init__(self, costs, weights, metric, labels, slots, edge, neighbour):
        self.costs, self.weights, self.metric, self.labels = costs, weights, metric, labels
        self.slots, self.edge, self.neighbour = slots, edge, neighbour
        self.is_potts, self.count = metric is None, costs.shape[1]
        self.messages = np.zeros((len(weights), self.count))
        self.belief, self.before = np.empty(self.count), np.empty(labels)
        self.terms, self.magnitudes = np.zeros((2, len(costs)))
        self.states = np.zeros(len(costs), np.int32)

    def send(self, Py_ssize_t start, Py_ssize_t stop, bint forwards):
        """Have these nodes in turn send to their later neighbours, or backwards to the earlier."""
        cdef double[::1] terms = self.terms, magnitudes = self.magnitudes
        cdef double* belief = &self.belief[0]
        cdef double* message
        cdef Py_ssize_t count = self.count, turn, node, slot, first, middle, last, i
        cdef double share, term, magnitude, least
        with nogil:
            for turn in range(stop - start):
                node = start + turn if forwards else stop - 1 - turn
                first, middle = self.slots[2 * node], self.slots[2 * node + 1]
                last = self.slots[2 * node + 2]
                magnitude = gather(self, node, first, last)
                term = subtract_least(belief, count)
                magnitude += abs(term)
                share = 1.0 / max(middle - first, last - middle, 1)
                for slot in range(middle if forwards else first, last if forwards else middle):
                    message = &self.messages[self.edge[slot], 0]
                    for i in range(count):
                        message[i] = share * belief[i] - message[i]
                    spread(self, message, self.weights[self.edge[slot]])
                    least = subtract_least(message, count)
                    term += least
                    magnitude += abs(least)
                terms[node], magnitudes[node] = term, magnitude

    def decode(self, Py_ssize_t start, Py_ssize_t stop):
        """After sending backwards, give each node its best state beside the earlier nodes'."""
        cdef int32_t[::1] states = self.states
        cdef double* belief = &self.belief[0]
        cdef Py_ssize_t node, slot, i, best
        cdef double size, weight, tolerance
        with nogil:
            for node in range(start, stop):
                size = gather(self, node, self.slots[2 * node + 1], self.slots[2 * node + 2])
                for slot in range(self.slots[2 * node], self.slots[2 * node + 1]):
                    weight = self.weights[self.edge[slot]]
                    add_edge_costs(self, states[self.neighbour[slot]], weight)
                # Permuted tuples tie but for rounding, and distant nodes must take the same one.
                tolerance = TIE * (size + abs(subtract_least(belief, self.count)))
                best = self.count - 1
                for i in range(self.count - 1, -1, -1):
                    if belief[i] <= tolerance:
                        best = i
                states[node] = <int32_t>best


cdef inline double gather(
    Messages self, Py_ssize_t node, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Set the belief to a node's costs plus these slots' messages, and return their size."""
    cdef double* belief = &self.belief[0]
    cdef const double* added = &self.costs[node, 0]
    cdef double size = 0, largest
    cdef Py_ssize_t count = self.count, slot, i
    for i in range(count):
        belief[i] = added[i]
    for slot in range(first, last):
        added = &self.messages[self.edge[slot], 0]
        largest = 0
        for i in range(count):
            belief[i] += added[i]
            largest = max(largest, added[i])
        size += largest
    return size


cdef inline void spread(Messages self, double* values, double weight) noexcept nogil:
    """Lower each state's value to the least of any state's plus the edge's cost between them.

    That cost is a sum over digits, so one digit is taken at a time.
    """
    cdef Py_ssize_t labels = self.labels, stride = 1, block, i
    while stride < self.count:
        block = 0
        while block < self.count:
            for i in range(block, block + stride):
                if self.is_potts:
                    spread_potts(values + i, labels, stride, weight)
                else:
                    spread_metric(
                        values + i, labels, stride, weight, &self.metric[0, 0], &self.before[0]
                    )
            block += stride * labels
        stride *= labels


cdef inline void add_edge_costs(Messages self, Py_ssize_t state, double weight) noexcept nogil:
    """Add to the belief what an edge costs whose other end has this state."""
    cdef double* belief = &self.belief[0]
    cdef Py_ssize_t labels = self.labels, stride = 1, theirs, own, run, i
    cdef double cost
    while stride < self.count:
        theirs = state // stride % labels
        for run in range(self.count // stride):
            own = run % labels
            cost = <double>(own != theirs) if self.is_potts else self.metric[own, theirs]
            for i in range(run * stride, (run + 1) * stride):
                belief[i] += weight * cost
        stride *= labels
