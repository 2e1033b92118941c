"""The layers of a small convolutional network. Grids are (rows, columns, channels).

Not BLAS, which takes three times as long on so few channels, and has threads of its own.
"""

import numpy as np

from cloning cimport widest

cdef enum:
    CELLS = 6  # Their sums for LANES outputs fill the registers of AVX2.
    LANES = 16

OUTPUT_MULTIPLE = LANES


cdef widest fill_row(
    const float* grid, Py_ssize_t down, Py_ssize_t side, Py_ssize_t channels, Py_ssize_t width,
    const float* weights, Py_ssize_t outputs, float* out,
) noexcept nogil:
    """`grid` has its margin, and both it and `out` have room for CELLS more cells."""
    cdef float[LANES] a, b, c, d, e, f
    cdef Py_ssize_t block, tile, row, k, o
    cdef const float* weight
    cdef const float* x
    cdef float* sums
    cdef float xa, xb, xc, xd, xe, xf
    for block in range(outputs // LANES):
        for tile in range((width + CELLS - 1) // CELLS):
            for o in range(LANES):
                a[o] = b[o] = c[o] = d[o] = e[o] = f[o] = 0
            weight = weights + block * side * side * channels * LANES
            for row in range(side):
                x = grid + row * down + tile * CELLS * channels
                for k in range(side * channels):
                    xa, xb, xc = x[k], x[k + channels], x[k + 2 * channels]
                    xd, xe, xf = x[k + 3 * channels], x[k + 4 * channels], x[k + 5 * channels]
                    for o in range(LANES):
                        a[o] += xa * weight[o]
                        b[o] += xb * weight[o]
                        c[o] += xc * weight[o]
                        d[o] += xd * weight[o]
                        e[o] += xe * weight[o]
                        f[o] += xf * weight[o]
                    weight += LANES
            sums = out + tile * CELLS * outputs + block * LANES
            for o in range(LANES):
                sums[o] = a[o]
            for o in range(LANES):
                sums[o + outputs] = b[o]
            for o in range(LANES):
                sums[o + 2 * outputs] = c[o]
            for o in range(LANES):
                sums[o + 3 * outputs] = d[o]
            for o in range(LANES):
                sums[o + 4 * outputs] = e[o]
            for o in range(LANES):
                sums[o + 5 * outputs] = f[o]


cdef widest copy_row(const float* row, float least, float* out, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = row[i] if row[i] > least else least


cdef widest finish_row(
    const float* sums, const float* biases, const float* added, float least, float* out,
    Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float value
    for i in range(size):
        value = sums[i] + biases[i] + added[i]
        out[i] = value if value > least else least


def convolve(
    const float[:, :, ::1] grid, float least, const float[:, :, ::1] weights,
    const float[::1] bias, const float[:, :, ::1] added, float least_out,
):
    """`maximum(kernel * maximum(grid, least) + bias + added, least_out)`, with zeros all round.

    `weights` are (outputs / LANES, side * side * channels, LANES). `added` may be None.
    """
    cdef Py_ssize_t height = grid.shape[0], width = grid.shape[1], channels = grid.shape[2]
    cdef Py_ssize_t outputs = bias.shape[0], side = 1 + 2 * (weights.shape[1] > channels), y, row
    cdef Py_ssize_t margin = side // 2, down = (width + 2 + CELLS) * channels
    cdef Py_ssize_t size = width * channels
    if tuple(np.shape(weights)) != (outputs / <double>LANES, side * side * channels, LANES):
        raise ValueError("the network's layers do not fit together")
    if added is not None and np.shape(added) != (height, width, outputs):
        raise ValueError("the network's layers do not fit together")
    result = np.empty((height, width, outputs), np.float32)
    cdef float[:, :, ::1] out = result
    cdef float[:, ::1] rows = np.zeros((height + 2 if margin else 1, down), np.float32)
    cdef float[:, ::1] lines = np.zeros((2, (width + CELLS) * outputs), np.float32)
    cdef float[::1] biases = np.tile(bias, width)
    cdef bint is_added = added is not None
    with nogil:
        for y in range(-margin, height):
            if y + margin < height:
                row = (y + 2) * margin
                copy_row(&grid[y + margin, 0, 0], least, &rows[row, margin * channels], size)
            if y >= 0:
                fill_row(
                    &rows[y * margin, 0], down, side, channels, width, &weights[0, 0, 0], outputs,
                    &lines[0, 0],
                )
                finish_row(
                    &lines[0, 0], &biases[0], &added[y, 0, 0] if is_added else &lines[1, 0],
                    least_out, &out[y, 0, 0], width * outputs,
                )
    return result


def halve(const float[:, :, ::1] grid):
    """The mean of each two by two cells."""
    cdef Py_ssize_t channels = grid.shape[2], y, x, c
    result = np.empty((grid.shape[0] // 2, grid.shape[1] // 2, channels), np.float32)
    cdef float[:, :, ::1] out = result
    cdef const float* upper
    cdef const float* lower
    cdef float* means
    with nogil:
        for y in range(out.shape[0]):
            for x in range(out.shape[1]):
                upper, lower = &grid[2 * y, 2 * x, 0], &grid[2 * y + 1, 2 * x, 0]
                means = &out[y, x, 0]
                for c in range(channels):
                    means[c] = (upper[c] + lower[c] + upper[c + channels] + lower[c + channels]) / 4
    return result
