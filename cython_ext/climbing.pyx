"""The step between two cuts of a binary search over slopes, made at all nodes at once."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from arrays cimport Span, data
from cloning cimport wide
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from topology cimport CHUNK, Run, cost_t, label_t, runs_from

cdef enum:
    ALIKE = 64  # consecutive nodes, which mostly share their rank and their side


cdef wide raise_ranks(
    label_t* rank, const uint8_t* side, Py_ssize_t nodes, label_t stride, label_t count
) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(nodes):
        rank[node] = min(<label_t>(rank[node] + (stride & (side[node] - 1))), count)


cdef void part(Layout layout, cost_t* residual, uint8_t* side, Run run) noexcept nogil:
    """Take away the arcs between the two sides."""
    cdef Py_ssize_t places[CHUNK]
    cdef Span sides = Span(<char*>side, layout.nodes, 1, False)
    cdef Py_ssize_t found, i, arc
    while (found := layout.next_boundary(sides, &run, places)) >= 0:
        for i in range(found):
            arc = places[i] + run.direction * (layout.plane - layout.nodes)
            residual[arc] = residual[arc + layout.directions * layout.plane] = 0


cdef struct Slopes:
    const void* table
    Py_ssize_t count, columns


cdef inline cost_t drop(
    const cost_t* column, Slopes slopes, Py_ssize_t rank, uint8_t side, Py_ssize_t stride
) noexcept nogil:
    """The slope that a node has just had, less its next one."""
    cdef Py_ssize_t tried = min(rank + stride - 1, slopes.count - 1)
    cdef Py_ssize_t following = min(rank + (stride & (side - 1)) + stride // 2, slopes.count) - 1
    return column[tried * slopes.columns] - column[following * slopes.columns]


cdef wide change_slopes(
    cost_t* excess, const label_t* rank, const uint8_t* side, Py_ssize_t stride, Slopes slopes,
    Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef const cost_t* table = <cost_t*>slopes.table
    cdef Py_ssize_t node, end
    cdef label_t unlike
    cdef cost_t shared
    while start < stop:
        end, unlike = min(start + ALIKE, stop), slopes.columns > 1
        for node in range(start, end):
            unlike |= (rank[node] ^ rank[start]) | (side[node] ^ side[start])
        if unlike:
            for node in range(start, end):
                excess[node] += drop(
                    table + node * (slopes.columns > 1), slopes, rank[node], side[node], stride
                )
        else:
            shared = drop(table, slopes, rank[start], side[start], stride)
            for node in range(start, end):
                excess[node] += shared
        start = end


def halve(
    Network network, Py_ssize_t start, Py_ssize_t stop, rank, side, Py_ssize_t stride, slopes
):
    """After a cut in which each node had the slope at `rank + stride - 1`, or else the last one.

    From `start` to `stop` it raises the source side's uint16 `rank` by `stride`, to at most the
    number of `slopes`, which are (count, 1) or (count, nodes). Unless `stride` is 1, it readies
    the network for the cut at half that stride.
    """
    cdef Layout layout = network.layout
    cdef Py_ssize_t nodes = layout.nodes, count, columns
    count, columns = slopes.shape
    cdef label_t* ranks = <label_t*>data(rank, nodes, 2)
    cdef uint8_t* sides = <uint8_t*>data(side, nodes, 1)
    cdef Slopes given = Slopes(
        data(slopes, count * (nodes if columns > 1 else 1), network.width), count, columns
    )
    cdef Run run = runs_from(start, stop)
    with nogil:
        if stride > 1 and network.width == 4:
            part(layout, <int32_t*>network.residual, sides, run)
            change_slopes(<int32_t*>network.excess, ranks, sides, stride, given, start, stop)
        elif stride > 1:
            part(layout, <int64_t*>network.residual, sides, run)
            change_slopes(<int64_t*>network.excess, ranks, sides, stride, given, start, stop)
        raise_ranks(ranks + start, sides + start, stop - start, <label_t>stride, <label_t>count)
