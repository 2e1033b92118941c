"""A flow network's storage: every node's excess and every arc's residual capacity."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memset

from arrays cimport data
from cloning cimport wide
from topology cimport cost_t

cdef extern from *:
    """
    /* So that AddressSanitizer sees a stray access between the parts of the one block. */
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #else
    #define ASAN_POISON_MEMORY_REGION(start, size)
    #define ASAN_UNPOISON_MEMORY_REGION(start, size)
    #endif
    """
    void forbid "ASAN_POISON_MEMORY_REGION"(void* start, size_t size)
    void allow "ASAN_UNPOISON_MEMORY_REGION"(void* start, size_t size)

cdef enum:
    LINE = 64  # bytes

cdef object BYTE = np.dtype(np.uint8)


@cython.no_gc
cdef class Network:
    """Costs of int32 or int64 on a layout, with room to search up to `strips` strips at once.

    It is all one block of bytes from `allocate(size, dtype)`, so that it can go straight to the
    next network. On a grid, edges that wrap around a border must have no capacity.
    """

    def __init__(self, Layout layout, dtype, Py_ssize_t strips=1, allocate=np.empty):
        cdef Py_ssize_t nodes = layout.nodes, margin = layout.margin, width = dtype.itemsize, i
        cdef Py_ssize_t planes = 2 * layout.directions, plane = layout.plane
        self.layout, self.dtype, self.width = layout, dtype, width
        self.gap = (2 * margin + 15) // 16 * 16
        cdef Py_ssize_t distances = nodes + strips * self.gap
        self.size = (nodes + planes * plane) * width + 4 * (distances + 2 * (nodes + strips))
        self.size += 10 * LINE
        self.storage = allocate(self.size, BYTE)
        self.base = <char*>data(self.storage, self.size, 1)
        forbid(self.base, self.size)
        self.excess = self.take(0, nodes * width)
        self.residual = self.take(margin * width, planes * plane * width)
        self.distance = <int32_t*>self.take(4 * margin, 4 * distances)
        self.band = <int32_t*>self.take(0, 4 * (nodes + strips))
        self.queue = <int32_t*>self.take(0, 4 * (nodes + strips))
        # No loader writes the arcs that would leave a grid's first or last nodes.
        cdef char* arcs = <char*>self.residual - margin * width
        for i in range(planes):
            memset(arcs + i * plane * width, 0, 2 * margin * width)
            memset(arcs + (i * plane + nodes) * width, 0, 2 * margin * width)

    cdef void* take(self, Py_ssize_t before, Py_ssize_t size) noexcept:
        """The next `size` bytes, as a pointer to a cache line that starts `before` bytes in."""
        self.used += LINE + (-(<size_t>self.base + self.used + before) & (LINE - 1))
        cdef char* start = self.base + self.used
        self.used += size
        allow(start, size)
        return start + before

    def __dealloc__(self):
        allow(self.base, self.size)

    def excess_view(self):
        return np.ndarray(
            self.layout.nodes, self.dtype, self.storage, <char*>self.excess - self.base
        )

    def forward_view(self):
        """The residual capacity from the first end of each of a graph's edges."""
        return np.ndarray(
            self.layout.graph.edges, self.dtype, self.storage, <char*>self.residual - self.base
        )

    def begin(self, flow):
        """Clear the excess for loaders, which will start from the `flow` on each edge, if given."""
        self.flow, self.kept_flow = data(flow, self.layout.edge_count, self.width), flow
        with nogil:
            memset(self.excess, 0, self.layout.nodes * self.width)

    def keep_flow(self):
        """After the cut, make the array that was given to `begin` the flow that was found."""
        with nogil:
            if self.width == 4:
                add_backward(self.layout, <int32_t*>self.residual, <int32_t*>self.flow)
            else:
                add_backward(self.layout, <int64_t*>self.residual, <int64_t*>self.flow)


cdef wide add_backward(Layout layout, const cost_t* residual, cost_t* flow) noexcept nogil:
    cdef Py_ssize_t directions = layout.directions, plane = layout.plane, direction, i
    cdef Py_ssize_t count = layout.nodes if layout.is_grid else layout.edge_count
    for direction in range(directions):
        for i in range(count):
            flow[direction * count + i] += residual[(directions + direction) * plane + i]
