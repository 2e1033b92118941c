# Who neighbours whom. Kernels are written once over `Topology` and compiled for both kinds.
#
# Edges are numbered (direction, index): on a grid the index is the first end's node, and a graph
# has a single direction. Each edge has two arcs. A node's arcs sit in consecutive slots.

from libc.stdint cimport int32_t, int64_t, uint16_t

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define DIVMBEST_INLINED __attribute__((always_inline))
    #define DIVMBEST_FLATTENED __attribute__((flatten))
    #else
    #define DIVMBEST_INLINED
    #define DIVMBEST_FLATTENED
    #endif
    """
    ctypedef void inlined "DIVMBEST_INLINED void"
    ctypedef void flattened "DIVMBEST_FLATTENED void"

cdef enum:
    CHUNK = 256  # nodes or edges taken at a time, which stay in the fastest cache

ctypedef int32_t node_t
ctypedef uint16_t label_t

ctypedef fused cost_t:
    int32_t
    int64_t

cdef struct Grid:
    Py_ssize_t nodes
    Py_ssize_t directions
    Py_ssize_t plane  # from one direction's arcs to the next's
    Py_ssize_t* step  # by slot, relative to the node: the neighbour,
    Py_ssize_t* out  # the arc to it,
    Py_ssize_t* back  # and the arc from it

cdef struct Graph:
    Py_ssize_t nodes
    Py_ssize_t directions
    Py_ssize_t plane
    Py_ssize_t edges
    node_t* ends  # two an edge
    int32_t* slots  # each node's first slot, and the total
    node_t* head  # by slot
    int32_t* out

ctypedef fused Topology:
    Grid
    Graph

cdef struct Run:  # at most CHUNK consecutive edges of one direction
    Py_ssize_t direction, step
    Py_ssize_t edge, place, count  # the first one's index, and its place among all the edges
    Py_ssize_t start, stop, end  # the nodes whose edges are taken, and where these end


cdef inline Py_ssize_t first_slot(Topology* t, Py_ssize_t node) noexcept nogil:
    if Topology is Grid:
        return 0
    else:
        return t.slots[node]


cdef inline Py_ssize_t stop_slot(Topology* t, Py_ssize_t node) noexcept nogil:
    if Topology is Grid:
        return 2 * t.directions
    else:
        return t.slots[node + 1]


cdef inline Py_ssize_t neighbour(Topology* t, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    if Topology is Grid:
        return node + t.step[slot]
    else:
        return t.head[slot]


cdef inline Py_ssize_t arc_out(Topology* t, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    if Topology is Grid:
        return node + t.out[slot]
    else:
        return t.out[slot]


cdef inline Py_ssize_t arc_back(Topology* t, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    if Topology is Grid:
        return node + t.back[slot]
    else:
        return t.out[slot] + (t.plane if t.out[slot] < t.plane else -t.plane)


cdef inline Py_ssize_t edge_at(Topology* t, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    """The place of a slot's edge among all the edges."""
    if Topology is Grid:
        if slot < t.directions:
            return slot * t.nodes + node
        return (slot - t.directions) * t.nodes + node + t.step[slot]
    else:
        return t.out[slot] - (0 if t.out[slot] < t.plane else t.plane)


cdef inline Py_ssize_t first_end(Topology* t, Py_ssize_t edge) noexcept nogil:
    if Topology is Grid:
        return edge
    else:
        return t.ends[2 * edge]


cdef inline Py_ssize_t second_end(Topology* t, Py_ssize_t step, Py_ssize_t edge) noexcept nogil:
    if Topology is Grid:
        return edge + step
    else:
        return t.ends[2 * edge + 1]


cdef inline Run runs_from(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Ready for `next_run` to go through the edges that begin at these nodes."""
    return Run(-1, 0, 0, 0, 0, start, stop, 0)


cdef inline bint next_run(Topology* t, Run* run) noexcept nogil:
    """A graph is only ever taken whole."""
    run.edge += run.count
    while run.edge >= run.end:
        run.direction += 1
        if run.direction >= t.directions:
            return False
        if Topology is Grid:
            run.step = t.step[run.direction]
            run.edge, run.end = max(run.start, -run.step), min(run.stop, t.nodes - run.step)
        else:
            run.end = t.edges
    run.count = min(<Py_ssize_t>CHUNK, run.end - run.edge)
    run.place = run.direction * t.nodes + run.edge
    return True
