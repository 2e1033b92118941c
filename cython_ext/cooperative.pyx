"""Expansion moves on edges that are priced by their group and by the label that they leave.

An edge between labels a and b != a costs its weight times prices[g, a] + prices[h, b], where g and
h are the groups of its two directions. Row 0 of `prices` is for group -1. A cut of two labels is
the expansion of label 1 from all zeros. Groups and labels are in range, and sizes the network's.
"""

from libc.math cimport copysign
from libc.stdint cimport int16_t, int32_t, uint32_t

from cloning cimport wide
from edges cimport add_edges, split_edge
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from topology cimport (
    CHUNK, Run, Topology, cost_t, first_end, inlined, label_t, next_run, runs_from, second_end,
)

cdef enum:
    ROW_BITS = 32

ctypedef fused value_t:
    int32_t
    double

cdef struct Move:
    const int16_t* groups
    const label_t* kept
    const double* prices
    Py_ssize_t alpha, labels
    double limit  # on what one direction of an edge costs


cdef inline inlined price_edge(
    const Move* move, double weight, Py_ssize_t edge, Py_ssize_t first, Py_ssize_t second,
    cost_t* c00, cost_t* c01, cost_t* c10,
) noexcept nogil:
    """Each direction is rounded on its own, which keeps the move submodular. c11 is zero."""
    cdef const double* ahead = move.prices + (move.groups[2 * edge] + 1) * move.labels
    cdef const double* behind = move.prices + (move.groups[2 * edge + 1] + 1) * move.labels
    cdef Py_ssize_t a = move.kept[first], b = move.kept[second], alpha = move.alpha
    cdef cost_t first_stays = <cost_t>min(weight * ahead[a], move.limit)
    cdef cost_t second_stays = <cost_t>min(weight * behind[b], move.limit)
    c00[0] = first_stays + second_stays if a != b else 0
    c01[0] = first_stays + <cost_t>min(weight * behind[alpha], move.limit) if a != alpha else 0
    c10[0] = second_stays + <cost_t>min(weight * ahead[alpha], move.limit) if b != alpha else 0


cdef void fill_expansion(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, const value_t* unary,
    const value_t* weights, Move move, double scale, double hard, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef cost_t c00[CHUNK]
    cdef cost_t c01[CHUNK]
    cdef cost_t c10[CHUNK]
    cdef cost_t zeros[CHUNK]
    cdef const value_t* costs
    cdef double change
    cdef Run run = runs_from(start, stop)
    cdef Py_ssize_t node, i
    for i in range(CHUNK):
        zeros[i] = 0
    for node in range(start, stop):
        costs = unary + node * move.labels
        change = (<double>costs[move.alpha] - costs[move.kept[node]]) * scale
        excess[node] += <cost_t>max(min(change, hard), -hard)
    while next_run(t, &run):
        for i in range(run.count):
            price_edge(
                &move, weights[run.place + i], run.place + i, first_end(t, run.edge + i),
                second_end(t, run.step, run.edge + i), &c00[i], &c01[i], &c10[i],
            )
        add_edges(t, residual, excess, flow, run, &c00[0], &c01[0], &c10[0], &zeros[0])


def load_expansion(
    Network network, Py_ssize_t start, Py_ssize_t stop, cost_t[::1] excess,
    const value_t[:, ::1] unary, const value_t[::1] weights, const int16_t[:, ::1] groups,
    const label_t[::1] kept, Py_ssize_t alpha, const double[:, ::1] prices, double limit,
    double scale, double hard,
):
    """Each node's choice between its `kept` label (0) and `alpha` (1), as in `loading`.

    `excess` is the network's own. Unary costs are multiplied by `scale`, and their differences
    clipped to `hard`.
    """
    cdef cost_t* arcs = <cost_t*>network.residual
    cdef cost_t* flow = <cost_t*>network.flow
    cdef Move move = Move(&groups[0, 0], &kept[0], &prices[0, 0], alpha, prices.shape[1], limit)
    with nogil:
        if network.layout.is_grid:
            fill_expansion(
                &network.layout.grid, arcs, &excess[0], flow, &unary[0, 0],
                &weights[0], move, scale, hard, start, stop,
            )
        else:
            fill_expansion(
                &network.layout.graph, arcs, &excess[0], flow, &unary[0, 0],
                &weights[0], move, scale, hard, start, stop,
            )


cdef wide pick_edges(
    const int16_t* groups, Py_ssize_t count, uint32_t rows, int32_t* picked, Py_ssize_t* size
) noexcept nogil:
    """List the edges that have a direction in one of the `rows`, without a branch for each."""
    cdef uint32_t hits[CHUNK]
    cdef uint32_t any_hit = 0
    cdef Py_ssize_t i, found = 0
    for i in range(count):
        hits[i] = 1 & (
            rows >> ((groups[2 * i] + 1) & (ROW_BITS - 1))
            | rows >> ((groups[2 * i + 1] + 1) & (ROW_BITS - 1))
        )
        any_hit |= hits[i]
    if any_hit:
        for i in range(count):
            picked[found] = <int32_t>i
            found += hits[i]
    size[0] = found


cdef void change_prices(
    Topology* t, cost_t* residual, cost_t* excess, const value_t* weights, Move old, Move new,
    uint32_t rows,
) noexcept nogil:
    cdef int32_t picked[CHUNK]
    cdef Run run = runs_from(0, t.nodes)
    cdef Py_ssize_t size, i, edge, place, first, second
    cdef cost_t c00, c01, c10, old_c00, old_share, share
    cdef cost_t* forward
    cdef cost_t* backward
    while next_run(t, &run):
        forward = residual + run.direction * t.plane
        backward = forward + t.directions * t.plane
        pick_edges(new.groups + 2 * run.place, run.count, rows, &picked[0], &size)
        for i in range(size):
            edge, place = run.edge + picked[i], run.place + picked[i]
            first, second = first_end(t, edge), second_end(t, run.step, edge)
            price_edge(&old, weights[place], place, first, second, &old_c00, &c01, &c10)
            old_share = backward[edge] - c10
            price_edge(&new, weights[place], place, first, second, &c00, &c01, &c10)
            share = split_edge(
                c00, c01, c10, <cost_t>0, <cost_t>(old_share - (-old_c00 >> 1)),
                forward + edge, backward + edge,
            )
            excess[first] += old_c00 - c00 + old_share - share
            excess[second] += share - old_share


def reprice(
    Network network, cost_t[::1] excess, const value_t[::1] weights, const int16_t[:, ::1] groups,
    const label_t[::1] kept, Py_ssize_t alpha, const double[:, ::1] prices, double limit,
    const double[:, ::1] new_prices,
):
    """Give a loaded move new prices, and keep all of its flow that still fits."""
    cdef Move old = Move(&groups[0, 0], &kept[0], &prices[0, 0], alpha, prices.shape[1], limit)
    cdef Move new = old
    cdef cost_t* arcs = <cost_t*>network.residual
    cdef uint32_t rows = 0  # that changed; rows that share a bit are repriced needlessly, no more
    cdef Py_ssize_t row, label
    new.prices = &new_prices[0, 0]
    with nogil:
        for row in range(prices.shape[0]):
            for label in range(prices.shape[1]):
                rows |= <uint32_t>(prices[row, label] != new_prices[row, label]) << row % ROW_BITS
        if network.layout.is_grid:
            change_prices(&network.layout.grid, arcs, &excess[0], &weights[0], old, new, rows)
        else:
            change_prices(&network.layout.graph, arcs, &excess[0], &weights[0], old, new, rows)


cdef inline value_t nearest(double value, value_t like) noexcept nogil:
    if value_t is double:
        return value
    else:
        return <value_t>(value + copysign(0.5, value))


cdef void even_out(
    Topology* t, value_t* unary, value_t* weights, const int16_t* groups, const double* slopes
) noexcept nogil:
    cdef Run run = runs_from(0, t.nodes)
    cdef Py_ssize_t i, edge, place
    cdef double ahead, behind
    cdef value_t weight, lean
    while next_run(t, &run):
        for i in range(run.count):
            edge, place = run.edge + i, run.place + i
            ahead, behind = slopes[groups[2 * place] + 1], slopes[groups[2 * place + 1] + 1]
            weight = weights[place]
            weights[place] = nearest(weight * (ahead + behind) / 2, weight)
            lean = nearest(weight * (ahead - behind) / 2, weight)
            unary[2 * first_end(t, edge) + 1] += lean
            unary[2 * second_end(t, run.step, edge) + 1] -= lean


def make_undirected(
    Layout layout, value_t[:, ::1] unary, value_t[::1] weights, const int16_t[:, ::1] groups,
    const double[::1] slopes,
):
    """Price a cut of two labels by `slopes`, in place.

    Directions that cost a and b are one edge of (a + b) / 2, and (a - b) / 2 on label 1 of the
    first end less that on label 1 of the second.
    """
    with nogil:
        if layout.is_grid:
            even_out(&layout.grid, &unary[0, 0], &weights[0], &groups[0, 0], &slopes[0])
        else:
            even_out(&layout.graph, &unary[0, 0], &weights[0], &groups[0, 0], &slopes[0])
