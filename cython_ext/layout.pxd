from arrays cimport Span
from topology cimport Graph, Grid, Run


cdef class Layout:
    cdef readonly Py_ssize_t nodes, edge_count, degree, margin, loops
    cdef Py_ssize_t directions, plane  # as in the one of `grid` and `graph` that is in use
    cdef bint is_grid
    cdef Grid grid
    cdef Graph graph
    cdef object tables

    cdef Py_ssize_t next_boundary(self, Span labels, Run* run, Py_ssize_t* places) noexcept nogil
