"""Between the pixels of an image, (depth, height, width), and the cells of its overview."""

import numpy as np

from libc.stdint cimport int8_t, int16_t, uint8_t
from libc.string cimport memcpy, memset

from cloning cimport wide

cdef enum:
    RUN = 2048

ctypedef fused value_t:
    int8_t
    uint8_t
    float


cdef wide add_scaled(
    const value_t* values, float gain, float* sums, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(size):
        sums[x] += gain * values[x]


def add_up(
    const value_t[:, :, ::1] image, const Py_ssize_t[::1] slices, const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] columns, float[:, :, ::1] sums,
):
    """Add to each cell the pixels from its start to the next cell's, along each axis."""
    cdef Py_ssize_t width = image.shape[2], i, j, k, z, y, x
    cdef float[::1] line = np.empty(width, np.float32)
    cdef float* totals = &line[0]
    cdef float total
    with nogil:
        for i in range(sums.shape[0]):
            for j in range(sums.shape[1]):
                memset(totals, 0, width * sizeof(float))
                for z in range(slices[i], slices[i + 1]):
                    for y in range(rows[j], rows[j + 1]):
                        add_scaled(&image[z, y, 0], 1, totals, width)
                for k in range(sums.shape[2]):
                    total = 0
                    for x in range(columns[k], columns[k + 1]):
                        total += totals[x]
                    sums[i, j, k] += total


cdef wide widen(
    const int16_t* near, const int16_t* far, float beyond, Py_ssize_t count, float* cells,
    const Py_ssize_t* lefts, const float* shares, Py_ssize_t width, float* out,
) noexcept nogil:
    """A row of cells, between two slices, at every pixel of a row."""
    cdef Py_ssize_t x
    for x in range(count):
        cells[x] = near[x] + beyond * (far[x] - near[x])
    cells[count] = cells[count - 1]
    for x in range(width):
        out[x] = cells[lefts[x]] + shares[x] * (cells[lefts[x] + 1] - cells[lefts[x]])


cdef wide rank(
    const uint8_t* costs, uint8_t* least, uint8_t* second, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    cdef uint8_t cost, low
    for x in range(width):
        cost, low = costs[x], least[x]
        second[x] = min(second[x], max(low, cost))
        least[x] = min(low, cost)


cdef wide detail(
    const uint8_t* costs, const uint8_t* least, const uint8_t* second, const float* upper,
    const float* lower, float down, float unit, float* out, Py_ssize_t width,
) noexcept nogil:
    """A class's lead over the best other, less that lead's mean in the cells around."""
    cdef Py_ssize_t x
    cdef int lead, cost, low
    for x in range(width):
        cost, low = costs[x], least[x]
        lead = low - cost + (cost == low) * (second[x] - low)
        out[x] = lead - unit * (upper[x] + down * (lower[x] - upper[x]))


cdef wide add_weighed(
    const float* values, const float* upper, const float* lower, float down, float* out,
    Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] += values[x] * (upper[x] + down * (lower[x] - upper[x]))


cdef wide raise_to(const float* scores, float* best, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        best[x] = scores[x] if scores[x] > best[x] else best[x]


cdef wide as_costs(
    const float* scores, const float* best, float gain, uint8_t* out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    cdef int cost
    for x in range(width):
        cost = <int>((best[x] - scores[x]) * gain + <float>0.5)
        out[x] = min(cost, 255)


def weigh(
    const uint8_t[:, :, :, ::1] costs, const Py_ssize_t[::1] judged, const Py_ssize_t[::1] chosen,
    const int16_t[:, :, :, ::1] near, const int16_t[:, :, :, ::1] far, float beyond,
    const float[::1] rows, const float[::1] columns, float unit, float lead, float gain,
    uint8_t[:, :, :, ::1] out,
):
    """From the cues' `costs` (cues, classes, rows, columns) to the heads' (heads, classes, ...).

    The pixels lie at `rows` and `columns` of the cells, and `beyond` of the way from one slice of
    cells to the next. A slice is (judged classes, rows, planes, columns). The `chosen` planes are
    each cue's mean lead, in `unit`s of a cost, and for each head a score and each cue's weight. A
    cue adds its weight to the score where it exceeds its mean by `lead`. Classes that are not
    `judged` score 0, and a point of score is `gain` of cost.
    """
    cdef Py_ssize_t cues = costs.shape[0], classes = costs.shape[1], width = costs.shape[3]
    cdef Py_ssize_t heads = out.shape[0], planes = chosen.shape[0], count = near.shape[3]
    cdef Py_ssize_t y, c, j, k, h, p, side, top, row
    cdef Py_ssize_t[2] held = [-1, -1]
    cdef Py_ssize_t[::1] lefts = np.asarray(columns).astype(np.intp)
    cdef float[::1] shares = np.asarray(columns) % 1, cells = np.empty(count + 1, np.float32)
    cdef float[:, :, :, ::1] spread = np.empty((2, judged.shape[0], planes, width), np.float32)
    cdef float[:, :, ::1] scores = np.zeros((heads, classes, width), np.float32)
    cdef float[:, ::1] details = np.full((1 + cues, width), lead, np.float32)
    cdef float[::1] highest = np.empty(width, np.float32)
    cdef uint8_t[:, :, ::1] ranked = np.empty((cues, 2, width), np.uint8)
    cdef float* best = &highest[0]
    cdef float down
    with nogil:
        for y in range(rows.shape[0]):
            top = <Py_ssize_t>rows[y]
            down = rows[y] - top
            for row in range(top, top + 2):
                side = row % 2
                if held[side] != row:
                    held[side], k = row, min(row, near.shape[1] - 1)
                    for j in range(judged.shape[0]):
                        for p in range(planes):
                            widen(
                                &near[j, k, chosen[p], 0], &far[j, k, chosen[p], 0], beyond, count,
                                &cells[0], &lefts[0], &shares[0], width, &spread[side, j, p, 0],
                            )
            side = top % 2
            memset(&ranked[0, 0, 0], 255, cues * 2 * width)
            for k in range(cues):
                for c in range(classes):
                    rank(&costs[k, c, y, 0], &ranked[k, 0, 0], &ranked[k, 1, 0], width)
            for j in range(judged.shape[0]):
                c = judged[j]
                for k in range(cues):
                    detail(
                        &costs[k, c, y, 0], &ranked[k, 0, 0], &ranked[k, 1, 0],
                        &spread[side, j, k, 0], &spread[1 - side, j, k, 0], down, unit,
                        &details[1 + k, 0], width,
                    )
                for h in range(heads):
                    memset(&scores[h, c, 0], 0, width * sizeof(float))
                    for k in range(1 + cues):
                        p = cues + h * (1 + cues) + k
                        add_weighed(
                            &details[k, 0], &spread[side, j, p, 0], &spread[1 - side, j, p, 0],
                            down, &scores[h, c, 0], width,
                        )
            for h in range(heads):
                memcpy(best, &scores[h, 0, 0], width * sizeof(float))
                for c in range(1, classes):
                    raise_to(&scores[h, c, 0], best, width)
                for c in range(classes):
                    as_costs(&scores[h, c, 0], best, gain / lead, &out[h, c, y, 0], width)


def project(
    const value_t[:, ::1] features, const float[:, ::1] weights, Py_ssize_t start, float[:, ::1] out
):
    """Add `weights @ features`, from pixel `start` on, to `out`."""
    cdef Py_ssize_t c, f, run, first, size
    with nogil:
        for run in range((out.shape[1] + RUN - 1) // RUN):
            first = run * RUN
            size = min(<Py_ssize_t>RUN, out.shape[1] - first)
            for c in range(weights.shape[0]):
                for f in range(features.shape[0]):
                    add_scaled(&features[f, start + first], weights[c, f], &out[c, first], size)
