"""Filling a network from an energy's terms.

Each function adds the terms of the nodes from `start` to `stop`, and of the edges that begin
there, to an excess that began at zero. It also touches the excess within the network's margin of
those nodes. Arrays have the network's sizes, and labels are in range.
"""

from libc.stdint cimport uint8_t

from edges cimport CHUNK, add_edges
from napari_divmbest._ext.network cimport Network
from topology cimport (
    Topology, cost_t, direction_step, edges_per_direction, first_edge, first_end, label_t,
    second_end, stop_edge, vectorised,
)


cdef vectorised fill_cut(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, const cost_t* unary,
    const cost_t* forward, const cost_t* backward, cost_t slope, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef cost_t zeros[CHUNK]
    cdef Py_ssize_t node, direction, step, edge, end, count, place
    for place in range(CHUNK):
        zeros[place] = 0
    for node in range(start, stop):
        excess[node] += unary[2 * node + 1] - unary[2 * node] - slope
    for direction in range(t.directions):
        step = direction_step(t, direction)
        edge, end = first_edge(t, step, start), stop_edge(t, step, stop)
        while edge < end:
            count = min(<Py_ssize_t>CHUNK, end - edge)
            place = direction * edges_per_direction(t) + edge
            add_edges(
                t, residual, excess, flow, direction, edge, count,
                &zeros[0], forward + place, backward + place, &zeros[0],
            )
            edge += count


def load_cut(
    Network network, cost_t[::1] excess, cost_t[::1] flow, const cost_t[:, ::1] unary,
    const cost_t[::1] forward, const cost_t[::1] backward, cost_t slope,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Two labels, with label 1 cheaper by `slope`.

    An edge costs `forward` when its ends are (0, 1), and `backward` when they are (1, 0).
    """
    cdef cost_t* kept = NULL if flow is None else data(flow)
    with nogil:
        if network.is_grid:
            fill_cut(
                &network.grid, <cost_t*>network.arcs, &excess[0], kept, &unary[0, 0],
                data(forward), data(backward), slope, start, stop,
            )
        else:
            fill_cut(
                &network.graph, <cost_t*>network.arcs, &excess[0], kept, &unary[0, 0],
                data(forward), data(backward), slope, start, stop,
            )


cdef vectorised fill_move(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, const cost_t* unary,
    const cost_t* weights, const cost_t* metric, Py_ssize_t labels,
    const label_t* kept, const label_t* offered, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef cost_t c00[CHUNK]
    cdef cost_t c01[CHUNK]
    cdef cost_t c10[CHUNK]
    cdef cost_t c11[CHUNK]
    cdef const cost_t* weight
    cdef Py_ssize_t node, direction, step, edge, end, count, i, p, q
    for node in range(start, stop):
        excess[node] += unary[node * labels + offered[node]] - unary[node * labels + kept[node]]
    for direction in range(t.directions):
        step = direction_step(t, direction)
        edge, end = first_edge(t, step, start), stop_edge(t, step, stop)
        while edge < end:
            count = min(<Py_ssize_t>CHUNK, end - edge)
            weight = weights + direction * edges_per_direction(t) + edge
            if metric == NULL:
                for i in range(count):
                    p, q = first_end(t, edge + i), second_end(t, step, edge + i)
                    c00[i] = weight[i] & -<cost_t>(kept[p] != kept[q])
                    c01[i] = weight[i] & -<cost_t>(kept[p] != offered[q])
                    c10[i] = weight[i] & -<cost_t>(offered[p] != kept[q])
                    c11[i] = weight[i] & -<cost_t>(offered[p] != offered[q])
            else:
                for i in range(count):
                    p, q = first_end(t, edge + i), second_end(t, step, edge + i)
                    c00[i] = weight[i] * metric[kept[p] * labels + kept[q]]
                    c01[i] = weight[i] * metric[kept[p] * labels + offered[q]]
                    c10[i] = weight[i] * metric[offered[p] * labels + kept[q]]
                    c11[i] = weight[i] * metric[offered[p] * labels + offered[q]]
            add_edges(
                t, residual, excess, flow, direction, edge, count,
                &c00[0], &c01[0], &c10[0], &c11[0],
            )
            edge += count


def load_move(
    Network network, cost_t[::1] excess, cost_t[::1] flow, const cost_t[:, ::1] unary,
    const cost_t[::1] weights, const cost_t[:, ::1] metric, const label_t[::1] kept,
    const label_t[::1] offered, Py_ssize_t start, Py_ssize_t stop,
):
    """Each node's choice between its `kept` label (0) and its `offered` one (1).

    No `metric` means Potts. Expansions of a metric and swaps of a semi-metric are priced exactly,
    and any other move from above.
    """
    cdef cost_t* remembered = NULL if flow is None else data(flow)
    cdef const cost_t* table = NULL if metric is None else &metric[0, 0]
    with nogil:
        if network.is_grid:
            fill_move(
                &network.grid, <cost_t*>network.arcs, &excess[0], remembered, &unary[0, 0],
                data(weights), table, unary.shape[1], &kept[0], &offered[0], start, stop,
            )
        else:
            fill_move(
                &network.graph, <cost_t*>network.arcs, &excess[0], remembered, &unary[0, 0],
                data(weights), table, unary.shape[1], &kept[0], &offered[0], start, stop,
            )


cdef inline cost_t* data(const cost_t[::1] array) noexcept nogil:
    return <cost_t*>&array[0] if array.shape[0] else NULL


def shift_excess(
    cost_t[::1] excess, label_t[::1] rank, const uint8_t[::1] side, label_t stride,
    const cost_t[:, ::1] shifts,
):
    """Raise the rank of the source side by `stride`, then add each rank's shift to the excess.

    `shifts` is (ranks, 1), or (ranks, nodes) to differ from node to node.
    """
    cdef Py_ssize_t node, per_node = shifts.shape[1] > 1
    with nogil:
        for node in range(excess.shape[0]):
            rank[node] += stride * (1 - side[node])
        for node in range(excess.shape[0]):
            excess[node] += shifts[rank[node], node * per_node]
