"""Filling a network from an energy's terms.

Each loader adds the terms of the nodes from `start` to `stop`, and of the edges that begin there,
after `Network.begin`. It also touches the excess within the layout's margin of those nodes. Costs
have the network's dtype, and labels are uint16 and in range.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from arrays cimport data
from cloning cimport wide
from edges cimport add_edges
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from topology cimport (
    CHUNK, Run, Topology, cost_t, first_end, inlined, label_t, next_run, runs_from, second_end,
)

cdef struct Terms:
    const void* unary
    const void* weights
    int64_t slope  # of a cut
    const label_t* kept  # of a move; NULL in a cut
    const label_t* offered
    const void* metric
    Py_ssize_t labels


cdef wide fill_cut(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, Terms terms, Run run
) noexcept nogil:
    cdef const cost_t* unary = <cost_t*>terms.unary
    cdef const cost_t* weight
    cdef cost_t* forward
    cdef cost_t* backward
    cdef cost_t zeros[CHUNK]
    cdef Py_ssize_t i
    memset(zeros, 0, sizeof(zeros))
    for i in range(run.start, run.stop):
        excess[i] += unary[2 * i + 1] - unary[2 * i] - <cost_t>terms.slope
    while next_run(t, &run):
        weight = <cost_t*>terms.weights + run.place
        if flow == NULL:
            forward = residual + run.direction * t.plane + run.edge
            backward = forward + t.directions * t.plane
            for i in range(run.count):
                forward[i] = backward[i] = weight[i]
        else:
            add_edges(t, residual, excess, flow, run, &zeros[0], weight, weight, &zeros[0])


cdef wide fill_move(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, Terms terms, Run run
) noexcept nogil:
    cdef cost_t c00[CHUNK]
    cdef cost_t c01[CHUNK]
    cdef cost_t c10[CHUNK]
    cdef cost_t c11[CHUNK]
    cdef const cost_t* unary = <cost_t*>terms.unary
    cdef const cost_t* metric = <cost_t*>terms.metric
    cdef const cost_t* weight
    cdef const label_t* kept = terms.kept
    cdef const label_t* offered = terms.offered
    cdef Py_ssize_t labels = terms.labels, i, p, q
    for p in range(run.start, run.stop):
        excess[p] += unary[p * labels + offered[p]] - unary[p * labels + kept[p]]
    while next_run(t, &run):
        weight = <cost_t*>terms.weights + run.place
        if metric == NULL:
            for i in range(run.count):
                p, q = first_end(t, run.edge + i), second_end(t, run.step, run.edge + i)
                c00[i] = weight[i] & -<cost_t>(kept[p] != kept[q])
                c01[i] = weight[i] & -<cost_t>(kept[p] != offered[q])
                c10[i] = weight[i] & -<cost_t>(offered[p] != kept[q])
                c11[i] = weight[i] & -<cost_t>(offered[p] != offered[q])
        else:
            for i in range(run.count):
                p, q = first_end(t, run.edge + i), second_end(t, run.step, run.edge + i)
                c00[i] = weight[i] * metric[kept[p] * labels + kept[q]]
                c01[i] = weight[i] * metric[kept[p] * labels + offered[q]]
                c10[i] = weight[i] * metric[offered[p] * labels + kept[q]]
                c11[i] = weight[i] * metric[offered[p] * labels + offered[q]]
        add_edges(t, residual, excess, flow, run, &c00[0], &c01[0], &c10[0], &c11[0])


cdef inline inlined fill_on(Topology* t, Network network, Terms terms, Run run) noexcept nogil:
    cdef void* arcs = network.residual
    cdef void* excess = network.excess
    cdef void* flow = network.flow
    if terms.kept == NULL and network.width == 4:
        fill_cut(t, <int32_t*>arcs, <int32_t*>excess, <int32_t*>flow, terms, run)
    elif terms.kept == NULL:
        fill_cut(t, <int64_t*>arcs, <int64_t*>excess, <int64_t*>flow, terms, run)
    elif network.width == 4:
        fill_move(t, <int32_t*>arcs, <int32_t*>excess, <int32_t*>flow, terms, run)
    else:
        fill_move(t, <int64_t*>arcs, <int64_t*>excess, <int64_t*>flow, terms, run)


cdef fill(Network network, Run run, unary, weights, Terms terms):
    cdef Layout layout = network.layout
    terms.unary = data(unary, layout.nodes * terms.labels, network.width)
    terms.weights = data(weights, layout.edge_count, network.width)
    with nogil:
        if layout.is_grid:
            fill_on(&layout.grid, network, terms, run)
        else:
            fill_on(&layout.graph, network, terms, run)


def load_cut(Network network, Py_ssize_t start, Py_ssize_t stop, unary, weights, int64_t slope):
    """Two labels, with label 1 cheaper by `slope`."""
    cdef Terms terms = Terms(NULL, NULL, slope, NULL, NULL, NULL, 2)
    fill(network, runs_from(start, stop), unary, weights, terms)


def load_move(
    Network network, Py_ssize_t start, Py_ssize_t stop, unary, weights, metric, kept, offered
):
    """Each node's choice between its `kept` label (0) and its `offered` one (1).

    No `metric` means Potts. Expansions of a metric and swaps of a semi-metric are priced exactly,
    and any other move from above.
    """
    cdef Py_ssize_t nodes = network.layout.nodes, labels = unary.shape[1]
    cdef Terms terms = Terms(
        NULL, NULL, 0, <label_t*>data(kept, nodes, 2), <label_t*>data(offered, nodes, 2),
        data(metric, labels * labels, network.width), labels,
    )
    fill(network, runs_from(start, stop), unary, weights, terms)


cdef wide overwrite(
    label_t* labels, const label_t* offered, const uint8_t* side, Py_ssize_t count, bint* changed
) noexcept nogil:
    cdef label_t change, changes = 0
    cdef Py_ssize_t node
    for node in range(count):
        change = (labels[node] ^ offered[node]) & -<label_t>side[node]
        labels[node] ^= change
        changes |= change
    changed[0] = changes != 0


def accept(labels, offered, side):
    """Give the sink `side` its `offered` labels, and return whether that changed any."""
    cdef Py_ssize_t count = len(side)
    cdef bint changed
    overwrite(
        <label_t*>data(labels, count, 2), <label_t*>data(offered, count, 2),
        <uint8_t*>data(side, count, 1), count, &changed,
    )
    return changed
