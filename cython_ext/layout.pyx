"""The tables of `topology`, made once for an energy's edges and shared by all its kernels."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from arrays cimport Span, data, span
from cloning cimport wide
from marks cimport list_marked
from topology cimport CHUNK, Run, Topology, first_end, next_run, node_t, runs_from, second_end

cdef object empty = np.empty, INT32 = np.dtype(np.int32)

ctypedef fused any_label_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef wide pick_boundary(
    Topology* t, const any_label_t* labels, Run run, Py_ssize_t* places, Py_ssize_t* count
) noexcept nogil:
    cdef uint8_t differs[CHUNK + 8]
    cdef Py_ssize_t i
    for i in range(run.count):
        differs[i] = (
            labels[first_end(t, run.edge + i)] != labels[second_end(t, run.step, run.edge + i)]
        )
    count[0] = list_marked(differs, run.count, run.place, places)


cdef Py_ssize_t step_on(Topology* t, Span labels, Run* run, Py_ssize_t* places) noexcept nogil:
    cdef Py_ssize_t count
    if not next_run(t, run):
        return -1
    if labels.width == 1:
        pick_boundary(t, <uint8_t*>labels.data, run[0], places, &count)
    elif labels.width == 2:
        pick_boundary(t, <uint16_t*>labels.data, run[0], places, &count)
    elif labels.width == 4:
        pick_boundary(t, <uint32_t*>labels.data, run[0], places, &count)
    else:
        pick_boundary(t, <uint64_t*>labels.data, run[0], places, &count)
    return count


cdef int32_t link_slots(Graph graph) noexcept nogil:
    """Fill in a graph's slots from its `ends`, and return the most at one node."""
    cdef int32_t* slots = graph.slots
    cdef Py_ssize_t node, edge
    cdef int32_t first, second, slot, total = 0, degree = 0
    memset(slots, 0, (graph.nodes + 1) * sizeof(int32_t))
    for edge in range(2 * graph.edges):
        slots[graph.ends[edge]] += 1
    for node in range(graph.nodes + 1):
        degree = max(degree, slots[node])
        total += slots[node]
        slots[node] = total
    for edge in range(graph.edges):
        first, second = graph.ends[2 * edge], graph.ends[2 * edge + 1]
        slots[first] = slot = slots[first] - 1
        graph.head[slot], graph.out[slot] = second, <int32_t>edge
        slots[second] = slot = slots[second] - 1
        graph.head[slot], graph.out[slot] = first, <int32_t>(edge + graph.plane)
    return degree


cdef class Layout:
    """Laid out once, as a grid or as a graph.

    `degree` is the most edges at one node, `margin` a grid's longest step, and `loops` how many
    of a graph's edges join a node to itself.
    """

    def lay_out_grid(self, Py_ssize_t nodes, steps):
        """Each direction is a step between raveled nodes. Edges that wrap around a border exist."""
        cdef Py_ssize_t directions = len(steps), k, step
        self.is_grid, self.nodes, self.edge_count = True, nodes, directions * nodes
        self.degree, self.margin = 2 * directions, max(map(abs, steps), default=0)
        # Planes start in different cache sets, even when the image's sides are powers of two.
        cdef Py_ssize_t plane = (nodes + 2 * self.margin + 1023) // 1024 * 1024 + 80
        self.directions, self.plane = directions, plane
        self.tables = empty(3 * self.degree, np.intp)
        cdef Py_ssize_t* table = <Py_ssize_t*>span(self.tables).data
        self.grid = Grid(
            nodes, directions, plane, table, table + self.degree, table + 2 * self.degree
        )
        for k, step in enumerate(steps):
            self.grid.step[k], self.grid.step[directions + k] = step, -step
            self.grid.out[k], self.grid.back[k] = k * plane, (directions + k) * plane
            self.grid.out[directions + k] = self.grid.back[k] - step
            self.grid.back[directions + k] = self.grid.out[k] - step

    def lay_out_graph(self, Py_ssize_t nodes, edges):
        """`edges` is (e, 2) in int32 or int64, and in range. The layout keeps its own copy."""
        cdef Span given = span(edges)
        cdef Py_ssize_t count = given.size // 2, size = nodes + 1 + 6 * count, i
        self.nodes, self.edge_count, self.directions, self.plane = nodes, count, 1, count
        self.tables = empty(size, INT32)
        cdef node_t* ends = <node_t*>data(self.tables, size, 4)
        self.graph = Graph(
            nodes, 1, count, count, ends, ends + 6 * count, ends + 2 * count, ends + 4 * count
        )
        cdef int32_t loops = 0
        with nogil:
            for i in range(2 * count):
                if given.width == 4:
                    ends[i] = (<int32_t*>given.data)[i]
                else:
                    ends[i] = <node_t>(<int64_t*>given.data)[i]
            for i in range(count):
                loops += ends[2 * i] == ends[2 * i + 1]
            self.degree, self.loops = link_slots(self.graph), loops

    @property
    def edges(self):
        """A graph's edges: int32 (e, 2), read-only."""
        edges = self.tables[:2 * self.graph.edges].reshape(-1, 2)
        edges.setflags(write=False)
        return edges

    cdef Py_ssize_t next_boundary(self, Span labels, Run* run, Py_ssize_t* places) noexcept nogil:
        """List the edges of the next run whose ends differ. Return how many, or -1 at the end."""
        if self.is_grid:
            return step_on(&self.grid, labels, run, places)
        return step_on(&self.graph, labels, run, places)

    def boundary(self, labels):
        """The edges whose ends differ in raveled integer `labels`; void edges may be among them."""
        labels = np.ascontiguousarray(labels)
        cdef Span given = span(labels)
        if given.size != self.nodes:
            raise ValueError(f"there are {given.size} labels for {self.nodes} nodes")
        cdef Py_ssize_t count = 0, room = 0, found = 0
        cdef Py_ssize_t* places
        cdef Run run = runs_from(0, self.nodes)
        edges = empty(0, np.intp)
        while found >= 0:
            room = 4 * room + 16 * CHUNK
            edges, earlier = empty(room, np.intp), edges[:count]
            edges[:count] = earlier
            places = <Py_ssize_t*>span(edges).data
            with nogil:
                while found >= 0 and count + CHUNK <= room:
                    found = self.next_boundary(given, &run, places + count)
                    count += max(found, 0)
        return edges[:count]


def cleared(array, stripes):
    """The array with zeros in the `stripes`: itself if it has them, or else a copy.

    Each int64 row is (start, length, stride, count) in the raveled array.
    """
    cdef Span given = span(array)
    cdef Py_ssize_t rows = len(stripes), width = given.width, row, i, start, size
    cdef const int64_t* table = <int64_t*>data(stripes, 4 * rows, 8)
    cdef const int64_t* stripe
    cdef bint is_copy = False
    for row in range(rows):
        stripe = table + 4 * row
        for i in range(stripe[3]):
            start, size = (stripe[0] + i * stripe[2]) * width, stripe[1] * width
            if not is_copy and not is_zero(given.data + start, size):
                array, is_copy = array.copy(), True
                given = span(array)
            if is_copy:
                memset(given.data + start, 0, size)
    return array


cdef inline bint is_zero(const char* start, Py_ssize_t size) noexcept:
    cdef char bits = 0
    cdef Py_ssize_t i
    for i in range(size):
        bits |= start[i]
    return not bits
