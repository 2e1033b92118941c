"""Finding the connected pieces of a label image that hold given pixels."""

import numpy as np

from libc.stdint cimport uint8_t


cdef inline Py_ssize_t claim_run(
    const uint8_t* labels, uint8_t* pieces, Py_ssize_t at, Py_ssize_t row, Py_ssize_t width,
    uint8_t piece, Py_ssize_t* run,
) noexcept nogil:
    """Number the run of equal labels around `at`, write its start and stop, and return the stop."""
    cdef Py_ssize_t start = at, stop = at + 1, p
    while start > row and labels[start - 1] == labels[at]:
        start -= 1
    while stop < row + width and labels[stop] == labels[at]:
        stop += 1
    for p in range(start, stop):
        pieces[p] = piece
    run[0], run[1] = start, stop
    return stop


def flood(const uint8_t[:, :, ::1] labels, const Py_ssize_t[::1] seeds):
    """Number the pieces of equal labels that hold the flat indices `seeds`; the rest get 0.

    Pixels that share a corner are joined. Pieces after the 254th all get 255.
    """
    cdef Py_ssize_t depth = labels.shape[0], height = labels.shape[1], width = labels.shape[2]
    numbered = np.zeros((depth, height, width), np.uint8)
    cdef uint8_t[:, :, ::1] view = numbered
    # Room for every run, of which the system only provides the little that is used.
    cdef Py_ssize_t[:, ::1] waiting = np.empty((numbered.size, 2), np.intp)
    cdef const uint8_t* values = &labels[0, 0, 0]
    cdef uint8_t* pieces = &view[0, 0, 0]
    cdef Py_ssize_t i, count, start, stop, line, z, y, row, p, last
    cdef uint8_t piece = 0, label
    with nogil:
        for i in range(seeds.shape[0]):
            p = seeds[i]
            if pieces[p]:
                continue
            piece, label, count = piece + (piece < 255), values[p], 1
            claim_run(values, pieces, p, p - p % width, width, piece, &waiting[0, 0])
            while count:
                count -= 1
                line = waiting[count, 0] // width
                start, stop = waiting[count, 0] - line * width, waiting[count, 1] - line * width
                for z in range(max(line // height - 1, 0), min(line // height + 2, depth)):
                    for y in range(max(line % height - 1, 0), min(line % height + 2, height)):
                        row = (z * height + y) * width
                        p, last = row + max(start - 1, 0), row + min(stop + 1, width)
                        while p < last:
                            if pieces[p] or values[p] != label:
                                p += 1
                            else:
                                p = claim_run(
                                    values, pieces, p, row, width, piece, &waiting[count, 0]
                                )
                                count += 1
    return numbered
