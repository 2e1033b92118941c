"""The step between two cuts of a binary search over slopes, made at all nodes at once."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from arrays cimport Span, data
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from topology cimport CHUNK, Run, cost_t, label_t, runs_from, vectorised


cdef vectorised raise_ranks(
    label_t* rank, const uint8_t* side, Py_ssize_t nodes, label_t stride, label_t count
) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(nodes):
        rank[node] = min(<label_t>(rank[node] + (stride & (side[node] - 1))), count)


cdef void part(Layout layout, cost_t* residual, uint8_t* side) noexcept nogil:
    """Take away the arcs between the two sides."""
    cdef Py_ssize_t places[CHUNK]
    cdef Span sides = Span(<char*>side, layout.nodes, 1, False)
    cdef Run run = runs_from(0, layout.nodes)
    cdef Py_ssize_t found, i, arc
    while (found := layout.next_boundary(sides, &run, places)) >= 0:
        for i in range(found):
            arc = places[i] + run.direction * (layout.plane - layout.nodes)
            residual[arc] = residual[arc + layout.directions * layout.plane] = 0


cdef void change_slopes(
    cost_t* excess, const label_t* rank, const uint8_t* side, Py_ssize_t nodes, Py_ssize_t stride,
    const cost_t* slopes, Py_ssize_t count, Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t node, tried, following, column, last = count - 1
    for node in range(nodes):
        tried = min(rank[node] + stride - 1, last)
        following = min(rank[node] + (stride & (side[node] - 1)) + stride // 2 - 1, last)
        column = node if columns > 1 else 0
        excess[node] += slopes[tried * columns + column] - slopes[following * columns + column]


def halve(Network network, rank, side, Py_ssize_t stride, slopes):
    """After a cut in which each node had the slope at `rank + stride - 1`, or else the last one.

    It raises the source side's uint16 `rank` by `stride`, to at most the number of `slopes`,
    which are (count, 1) or (count, nodes). Unless `stride` is 1, it readies the network for the
    cut at half that stride.
    """
    cdef Layout layout = network.layout
    cdef Py_ssize_t nodes = layout.nodes, count, columns
    count, columns = slopes.shape
    cdef label_t* ranks = <label_t*>data(rank, nodes, 2)
    cdef uint8_t* sides = <uint8_t*>data(side, nodes, 1)
    cdef void* table = data(slopes, count * (nodes if columns > 1 else 1), network.width)
    cdef void* excess = network.excess
    with nogil:
        if stride > 1 and network.width == 4:
            part(layout, <int32_t*>network.residual, sides)
            change_slopes(
                <int32_t*>excess, ranks, sides, nodes, stride, <int32_t*>table, count, columns
            )
        elif stride > 1:
            part(layout, <int64_t*>network.residual, sides)
            change_slopes(
                <int64_t*>excess, ranks, sides, nodes, stride, <int64_t*>table, count, columns
            )
        raise_ranks(ranks, sides, nodes, <label_t>stride, <label_t>count)
