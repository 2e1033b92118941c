"""Guessing the labels of a Potts energy, testing a guess, and keeping only the nodes in doubt.

Costs are int32 or int64, and labels uint16. The loaders are like those of `loading`, but start
from no flow.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from arrays cimport Span, data, span
from cloning cimport wide
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from topology cimport (
    CHUNK, Run, Topology, cost_t, edge_at, first_end, first_slot, inlined, label_t, neighbour,
    next_run, node_t, runs_from, second_end, stop_slot,
)

cdef struct Guess:
    const void* unary
    const void* weights
    const label_t* labels
    Py_ssize_t label_count
    Py_ssize_t half  # how many labels are on each side of a choice; 0 in a test


cdef wide find_cheapest(
    const cost_t* unary, Py_ssize_t nodes, Py_ssize_t label_count, label_t* labels
) noexcept nogil:
    cdef cost_t least[CHUNK]
    cdef cost_t cheapest[CHUNK]
    cdef cost_t cost
    cdef Py_ssize_t count, label, i
    while nodes > 0:
        count = min(<Py_ssize_t>CHUNK, nodes)
        for i in range(count):
            least[i], cheapest[i] = unary[i * label_count], 0
        for label in range(1, label_count):
            for i in range(count):
                cost = unary[i * label_count + label]
                cheapest[i] = max(cheapest[i], <cost_t>label & -<cost_t>(cost < least[i]))
                least[i] = min(least[i], cost)
        for i in range(count):
            labels[i] = <label_t>cheapest[i]
        unary += count * label_count
        labels += count
        nodes -= count


def cheapest(unary, labels):
    """Fill in each node's first label of least cost. `unary` is (nodes, labels)."""
    cdef Span costs = span(unary)
    cdef Py_ssize_t nodes, label_count
    nodes, label_count = unary.shape
    cdef label_t* found = <label_t*>data(labels, nodes, 2)
    with nogil:
        if costs.width == 4:
            find_cheapest(<int32_t*>costs.data, nodes, label_count, found)
        else:
            find_cheapest(<int64_t*>costs.data, nodes, label_count, found)


cdef inline inlined add_margins(cost_t* excess, Guess guess, Run run) noexcept nogil:
    """What each node would pay for its best other label, above its own."""
    cdef cost_t own[CHUNK]
    cdef cost_t rival[CHUNK]
    cdef const cost_t* unary
    cdef const label_t* labels
    cdef cost_t cost, is_own
    cdef cost_t dearest = <cost_t>1 << (8 * sizeof(cost_t) - 2)
    cdef Py_ssize_t first = run.start, label_count = guess.label_count, count, label, i
    while first < run.stop:
        count = min(<Py_ssize_t>CHUNK, run.stop - first)
        unary, labels = <cost_t*>guess.unary + first * label_count, guess.labels + first
        for i in range(count):
            own[i], rival[i] = 0, dearest
        for label in range(label_count):
            for i in range(count):
                cost = unary[i * label_count + label]
                is_own = -<cost_t>(labels[i] == <label_t>label)
                own[i] |= cost & is_own
                rival[i] = min(rival[i], (cost & ~is_own) | (dearest & is_own))
        for i in range(count):
            excess[first + i] += rival[i] - own[i]
        first += count


cdef inline inlined add_halves(cost_t* excess, Guess guess, Run run) noexcept nogil:
    """What each node would pay for the best of its upper labels, above the best of its lower."""
    cdef const cost_t* costs
    cdef cost_t lower, upper
    cdef Py_ssize_t half = guess.half, node, left, i
    for node in range(run.start, run.stop):
        left = guess.label_count - guess.labels[node]
        if left > half:
            costs = <cost_t*>guess.unary + node * guess.label_count + guess.labels[node]
            lower, upper = costs[0], costs[half]
            for i in range(1, half):
                lower, upper = min(lower, costs[i]), min(upper, costs[min(half + i, left - 1)])
            excess[node] += upper - lower


cdef wide fill(
    Topology* t, cost_t* residual, cost_t* excess, Guess guess, Run run
) noexcept nogil:
    cdef cost_t between[CHUNK]
    cdef cost_t any_between
    cdef const cost_t* weight
    cdef const label_t* labels = guess.labels
    cdef cost_t* forward
    cdef cost_t* backward
    cdef Py_ssize_t i, edge, step
    if guess.half:
        add_halves(excess, guess, run)
    else:
        add_margins(excess, guess, run)
    while next_run(t, &run):
        weight, edge, step = <cost_t*>guess.weights + run.place, run.edge, run.step
        forward = residual + run.direction * t.plane + edge
        backward = forward + t.directions * t.plane
        any_between = 0
        for i in range(run.count):
            between[i] = weight[i] & -<cost_t>(
                labels[first_end(t, edge + i)] != labels[second_end(t, step, edge + i)]
            )
            any_between |= between[i]
        for i in range(run.count):
            forward[i] = backward[i] = weight[i] - between[i]
        if any_between and not guess.half:
            for i in range(run.count):
                excess[first_end(t, edge + i)] -= between[i]
            for i in range(run.count):
                excess[second_end(t, step, edge + i)] -= between[i]


cdef Guess as_guess(Layout layout, unary, weights, labels, Py_ssize_t width) except *:
    cdef Py_ssize_t label_count = unary.shape[1]
    return Guess(
        data(unary, layout.nodes * label_count, width), data(weights, layout.edge_count, width),
        <label_t*>data(labels, layout.nodes, 2), label_count, 0,
    )


cdef load(Network network, Run run, unary, weights, labels, Py_ssize_t half):
    cdef Layout layout = network.layout
    cdef Guess guess = as_guess(layout, unary, weights, labels, network.width)
    cdef void* arcs = network.residual
    cdef void* excess = network.excess
    guess.half = half
    with nogil:
        if layout.is_grid and network.width == 4:
            fill(&layout.grid, <int32_t*>arcs, <int32_t*>excess, guess, run)
        elif layout.is_grid:
            fill(&layout.grid, <int64_t*>arcs, <int64_t*>excess, guess, run)
        elif network.width == 4:
            fill(&layout.graph, <int32_t*>arcs, <int32_t*>excess, guess, run)
        else:
            fill(&layout.graph, <int64_t*>arcs, <int64_t*>excess, guess, run)


def load_halves(
    Network network, Py_ssize_t start, Py_ssize_t stop, unary, weights, lowest, Py_ssize_t half
):
    """Each node's choice between the `half` labels from its `lowest` on (0) and the next (1)."""
    load(network, runs_from(start, stop), unary, weights, lowest, half)


def load_test(Network network, Py_ssize_t start, Py_ssize_t stop, unary, weights, labels):
    """Each node's choice between its label (0) and whichever other suits it best (1).

    Only a node that keeps its label pays for an edge to another label, and it pays all of it.
    """
    load(network, runs_from(start, stop), unary, weights, labels, 0)


cdef struct Part:
    const uint8_t* belongs  # by node of the whole
    node_t* number  # likewise, where it belongs
    const Py_ssize_t* members
    Py_ssize_t size
    node_t* ends


cdef Py_ssize_t gather(
    Topology* t, Guess guess, Part part, cost_t* unary, cost_t* weights
) noexcept nogil:
    cdef Py_ssize_t label_count = guess.label_count, count = 0, member, node, slot, other, label
    cdef cost_t weight
    for member in range(part.size):
        node = part.members[member]
        part.number[node] = <node_t>member
        for label in range(label_count):
            unary[label] = (<cost_t*>guess.unary)[node * label_count + label]
        for slot in range(first_slot(t, node), stop_slot(t, node)):
            other = neighbour(t, node, slot)
            if not 0 <= other < t.nodes:
                continue
            weight = (<cost_t*>guess.weights)[edge_at(t, node, slot)]
            if not part.belongs[other]:
                unary[guess.labels[other]] -= weight
            elif other < node and weight:
                part.ends[2 * count], part.ends[2 * count + 1] = part.number[other], <node_t>member
                weights[count] = weight
                count += 1
        unary += label_count
    return count


def restricted(Layout layout, unary, weights, labels, belongs):
    """(members, unary, edges, weights) of the nodes where uint8 `belongs` is 1.

    The other nodes keep their `labels`, and the edges to them become part of the unary costs.
    """
    cdef Py_ssize_t width = unary.itemsize, count
    cdef Guess guess = as_guess(layout, unary, weights, labels, width)
    members = np.flatnonzero(belongs.view(bool))
    room = min(len(members) * layout.degree // 2, layout.edge_count)
    numbers, edges = np.empty(layout.nodes, np.int32), np.empty((room, 2), np.int32)
    own_unary = np.empty((len(members), guess.label_count), unary.dtype)
    own_weights = np.empty(room, unary.dtype)
    cdef Part part = Part(
        <uint8_t*>data(belongs, layout.nodes, 1), <node_t*>span(numbers).data,
        <Py_ssize_t*>span(members).data, len(members), <node_t*>span(edges).data,
    )
    cdef char* costs = span(own_unary).data
    cdef char* prices = span(own_weights).data
    with nogil:
        if layout.is_grid and width == 4:
            count = gather(&layout.grid, guess, part, <int32_t*>costs, <int32_t*>prices)
        elif layout.is_grid:
            count = gather(&layout.grid, guess, part, <int64_t*>costs, <int64_t*>prices)
        elif width == 4:
            count = gather(&layout.graph, guess, part, <int32_t*>costs, <int32_t*>prices)
        else:
            count = gather(&layout.graph, guess, part, <int64_t*>costs, <int64_t*>prices)
    return members, own_unary, edges[:count], own_weights[:count]
