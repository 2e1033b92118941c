# Listing the few marked items of a chunk.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused index_t:
    int32_t
    Py_ssize_t


cdef inline Py_ssize_t list_marked(
    uint8_t* marks, Py_ssize_t count, index_t first, index_t* listed
) noexcept nogil:
    """List `first + i` for each mark that is 1, and return how many are.

    `marks` needs room for eight more than `count`, and `listed` for one more than are marked
    unless `count` is a multiple of eight.
    """
    cdef Py_ssize_t word, i, found = 0
    cdef uint64_t eight
    memset(marks + count, 0, 8)
    for word in range((count + 7) // 8):
        memcpy(&eight, marks + 8 * word, 8)
        if eight:
            for i in range(8 * word, 8 * word + 8):
                listed[found] = <index_t>(first + i)
                found += marks[i]
    return found
