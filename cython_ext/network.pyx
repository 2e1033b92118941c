"""A flow network's storage: every node's excess and every arc's residual capacity."""

import numpy as np

from topology cimport link_slots, node_t


cdef void* address(array):
    return <void*><size_t>array.ctypes.data


cdef class Network:
    """A grid, given its directions as `steps` between raveled nodes, or a graph, given `edges`.

    `residual[0]` holds the arcs from each edge's first end and `residual[1]` those from its
    second. On a grid, edges that wrap around a border exist and must have no capacity.
    """

    def __init__(self, Py_ssize_t nodes, dtype, *, steps=None, edges=None):
        self.is_grid = steps is not None
        self.excess = np.empty(nodes, dtype)
        if self.is_grid:
            self.lay_out_grid(nodes, np.asarray(steps, np.intp))
        else:
            self.lay_out_graph(nodes, np.ascontiguousarray(edges, np.int32))

    def lay_out_grid(self, Py_ssize_t nodes, steps):
        directions = len(steps)
        self.margin = np.abs(steps).max(initial=0)
        # Planes start in different cache sets, even when the image's sides are powers of two.
        plane = (nodes + 2 * self.margin + 1023) // 1024 * 1024 + 80
        storage = np.empty((2, directions, plane), self.excess.dtype)
        storage[..., :2 * self.margin] = 0
        storage[..., nodes:] = 0
        self.residual = storage[..., self.margin:self.margin + nodes]
        self.arcs = address(self.residual)
        forward = np.arange(directions) * plane
        backward = forward + directions * plane
        self.tables = np.array(
            [[steps, -steps], [forward, backward - steps], [backward, forward - steps]], np.intp
        )
        self.grid = Grid(
            nodes, directions, plane,
            <Py_ssize_t*>address(self.tables[0]),
            <Py_ssize_t*>address(self.tables[1]),
            <Py_ssize_t*>address(self.tables[2]),
        )

    def lay_out_graph(self, Py_ssize_t nodes, edges):
        count = len(edges)
        self.residual = np.empty((2, 1, count), self.excess.dtype)
        self.arcs = address(self.residual)
        slots, by_slot = np.empty(nodes + 1, np.int32), np.empty((3, 2 * count), np.int32)
        self.tables = edges, slots, by_slot
        self.graph = Graph(
            nodes, 1, count, count,
            <node_t*>address(edges),
            <int32_t*>address(slots),
            <node_t*>address(by_slot[0]),
            <int32_t*>address(by_slot[1]),
            <int32_t*>address(by_slot[2]),
        )
        with nogil:
            link_slots(&self.graph)
