from libc.stdint cimport int32_t

from napari_divmbest._ext.layout cimport Layout


cdef class Network:
    cdef Layout layout
    cdef Py_ssize_t width  # of a cost, in bytes
    cdef void* excess
    cdef void* residual  # a plane for the arcs from the first ends of each direction, then back
    cdef void* flow  # to start from, or NULL
    cdef int32_t* distance  # these three are for the search
    cdef int32_t* band
    cdef int32_t* queue
    cdef Py_ssize_t gap  # between the distances of one strip and the next
    cdef object dtype, storage, kept_flow
    cdef char* base
    cdef Py_ssize_t size, used

    cdef void* take(self, Py_ssize_t before, Py_ssize_t size) noexcept
