"""Sorting edges into groups, and weighing the groups."""

import numpy as np

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from cloning cimport wide

cdef enum:
    CHUNK = 256
    LANES = 4

ctypedef fused group_t:
    int8_t
    int16_t

ctypedef fused weight_t:
    int32_t
    int64_t
    double


cdef wide assign_chunk(
    const float* pixels, Py_ssize_t nodes, Py_ssize_t channels, Py_ssize_t step,
    const float* centres, Py_ssize_t centre_count, float* differences, int8_t* groups,
    Py_ssize_t count,
) noexcept nogil:
    cdef float along[CHUNK]
    cdef float least_ahead[CHUNK]
    cdef float least_behind[CHUNK]
    cdef int32_t ahead[CHUNK]
    cdef int32_t behind[CHUNK]
    cdef int32_t flat[CHUNK]
    cdef float half_square, coordinate, difference
    cdef int32_t centre
    cdef Py_ssize_t channel, i
    for i in range(count):
        flat[i] = -1
        ahead[i] = behind[i] = 0
        least_ahead[i] = least_behind[i] = 3e38
    for channel in range(channels):
        for i in range(count):
            difference = pixels[channel * nodes + i] - pixels[channel * nodes + i + step]
            differences[channel * CHUNK + i] = difference
            flat[i] &= -<int32_t>(difference == 0)
    # The centre c nearest to a difference d, or to -d, has the least |c|^2 / 2 -+ c.d.
    for centre in range(centre_count):
        half_square = 0
        for i in range(count):
            along[i] = 0
        for channel in range(channels):
            coordinate = centres[centre * channels + channel]
            half_square += coordinate * coordinate / 2
            for i in range(count):
                along[i] += coordinate * differences[channel * CHUNK + i]
        for i in range(count):
            ahead[i] = max(ahead[i], centre & -<int32_t>(half_square - along[i] < least_ahead[i]))
            behind[i] = max(
                behind[i], centre & -<int32_t>(half_square + along[i] < least_behind[i])
            )
            least_ahead[i] = min(least_ahead[i], half_square - along[i])
            least_behind[i] = min(least_behind[i], half_square + along[i])
    for i in range(count):
        groups[2 * i] = <int8_t>(ahead[i] | flat[i])
        groups[2 * i + 1] = <int8_t>(behind[i] | flat[i])


def assign(
    const float[:, ::1] pixels, Py_ssize_t step, const float[:, ::1] centres,
    int8_t[:, ::1] groups,
):
    """Group both directions of the edges from each raveled pixel p to p + step, where that exists.

    `pixels` is (channels, nodes), `centres` (1 to 127, channels) and `groups` (nodes, 2). A
    direction's feature is the pixel that it leaves less the other; if that is zero it gets -1.
    """
    cdef Py_ssize_t channels = pixels.shape[0], nodes = pixels.shape[1]
    cdef Py_ssize_t first = max(0, -step), stop = min(nodes, nodes - step)
    cdef float[::1] differences = np.empty(CHUNK * channels, np.float32)
    with nogil:
        while first < stop:
            assign_chunk(
                &pixels[0, first], nodes, channels, step, &centres[0, 0], centres.shape[0],
                &differences[0], &groups[first, 0], min(<Py_ssize_t>CHUNK, stop - first),
            )
            first += CHUNK


def total_weights(const group_t[:, ::1] groups, const weight_t[::1] weights, Py_ssize_t count):
    """The weight of each of `count` groups. `groups` is (edges, 2), from -1 to count - 1."""
    # Neighbouring edges use different columns, so that no sum waits for the one before.
    columns = np.zeros((count + 1, 2 * LANES))
    cdef double[:, ::1] totals = columns
    cdef Py_ssize_t edge
    with nogil:
        for edge in range(weights.shape[0]):
            totals[groups[edge, 0] + 1, edge & (LANES - 1)] += weights[edge]
            totals[groups[edge, 1] + 1, LANES + (edge & (LANES - 1))] += weights[edge]
    return columns[1:].sum(axis=1)
