# Reaching a C-contiguous array's memory. Typed memoryviews and fused `def` functions would cost
# more than all the work on a small grid. The caller keeps the array alive, and it is aligned.

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t
from libc.string cimport strchr

ctypedef fused number_t:
    int32_t
    int64_t
    double

cdef struct Span:
    char* data
    Py_ssize_t size, width  # how many items, and the bytes of each
    bint is_float


cdef inline Span span(array) except *:
    """An array of integers or of float64. None is empty."""
    cdef Py_buffer view
    if array is None:
        return Span(NULL, 0, 0, False)
    PyObject_GetBuffer(array, &view, PyBUF_FORMAT)
    cdef bint is_float = strchr(view.format, c"d") != NULL  # a byte order may come first
    cdef Span found = Span(<char*>view.buf, view.len // view.itemsize, view.itemsize, is_float)
    PyBuffer_Release(&view)
    return found


cdef inline void* data(array, Py_ssize_t size, Py_ssize_t width) except? NULL:
    """The start of an array that must hold `size` items of `width` bytes. None gives NULL."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* start = view.buf
    cdef bint fits = view.itemsize == width and view.len == size * width
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"a kernel needs {size} items of {width} bytes, not {array!r}")
    return start
