from libc.stdint cimport int32_t

from topology cimport Graph, Grid


cdef class Network:
    cdef readonly object excess, residual
    cdef readonly Py_ssize_t margin
    cdef bint is_grid
    cdef Grid grid
    cdef Graph graph
    cdef void* arcs
    cdef object tables
