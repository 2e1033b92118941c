"""The loops over an image's edges. Edge k of a pixel joins it to the pixel at offset k."""

from libc.stdint cimport int32_t, uint8_t


def squared_differences(
    const float[:, :, :, ::1] colours, const float[::1] gains, const Py_ssize_t[::1] offset,
    float[:, :, ::1] out,
):
    """Sum gain * difference^2 over `colours` (components, depth, height, width) into `out`.

    Each step of `offset` is -1, 0 or 1. An edge that leaves the grid gets 0.
    """
    cdef Py_ssize_t depth = out.shape[0], height = out.shape[1], width = out.shape[2]
    cdef Py_ssize_t dz = offset[0], dy = offset[1], dx = offset[2], z, y, x, c
    cdef Py_ssize_t first = dx < 0, stop = width - (dx > 0)
    cdef const float* here
    cdef const float* there
    cdef float* row
    cdef float gain, difference
    with nogil:
        for z in range(depth):
            for y in range(height):
                row = &out[z, y, 0]
                for x in range(width):
                    row[x] = 0
                if not (0 <= z + dz < depth and 0 <= y + dy < height):
                    continue
                for c in range(colours.shape[0]):
                    here, there = &colours[c, z, y, 0], &colours[c, z + dz, y + dy, 0]
                    gain = gains[c]
                    for x in range(first, stop):
                        difference = here[x] - there[x + dx]
                        row[x] += gain * difference * difference


def weigh(
    const uint8_t[::1] sharp, const uint8_t[::1] soft, const float[::1] prices, int32_t[::1] out
):
    """Write prices[0] + prices[1] * sharp + prices[2] * soft, rounded down."""
    cdef Py_ssize_t i, count = out.shape[0]
    cdef float floor = prices[0], for_sharp = prices[1], for_soft = prices[2]
    cdef const uint8_t* first = &sharp[0]
    cdef const uint8_t* second = &soft[0]
    cdef int32_t* target = &out[0]
    with nogil:
        for i in range(count):
            target[i] = <int32_t>(floor + for_sharp * first[i] + for_soft * second[i])
