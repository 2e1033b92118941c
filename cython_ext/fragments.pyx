"""Cutting a mask into fragments, and adding up what lies in and between them."""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, uint8_t

from tallies cimport *


cdef void lower_envelope(
    float* line, Py_ssize_t stride, Py_ssize_t size, double step, double[:, ::1] work
) noexcept nogil:
    """Squared distances along one more axis (Felzenszwalb and Huttenlocher)."""
    cdef double* places = &work[0, 0]
    cdef double* lifts = &work[1, 0]
    cdef double* starts = &work[2, 0]
    cdef Py_ssize_t i, top = -1
    cdef double at, lift, start
    for i in range(size):
        if line[i * stride] == INFINITY:
            continue
        if line[i * stride] == 0 and 0 < i < size - 1:
            if line[(i - 1) * stride] == 0 and line[(i + 1) * stride] == 0:
                continue  # Only the ends of a run of background can be nearest.
        at = i * step
        lift, start = line[i * stride] + at * at, -INFINITY
        while top >= 0:
            start = (lift - lifts[top]) / (2 * (at - places[top]))
            if start > starts[top]:
                break
            top -= 1
        top += 1
        places[top], lifts[top], starts[top] = at, lift, start
    if top < 0:
        return
    for i in range(size - 1, -1, -1):
        if line[i * stride]:
            at = i * step
            while starts[top] > at:
                top -= 1
            line[i * stride] = lifts[top] + at * (at - 2 * places[top])


def depth(const uint8_t[:, :, ::1] mask, const double[::1] spacing, float most):
    """Each pixel's distance from the nearest one outside the mask, up to `most`."""
    cdef Py_ssize_t nz = mask.shape[0], ny = mask.shape[1], nx = mask.shape[2], z, y, x
    distances = np.empty((nz, ny, nx), np.float32)
    cdef float[:, :, ::1] view = distances
    cdef double[:, ::1] work = np.empty((3, max(nz, ny, nx)))
    cdef float* flat = &view[0, 0, 0]
    with nogil:
        for z in range(nz):
            for y in range(ny):
                for x in range(nx):
                    view[z, y, x] = INFINITY if mask[z, y, x] else 0
                lower_envelope(&view[z, y, 0], 1, nx, spacing[2], work)
            for x in range(nx):
                lower_envelope(&view[z, 0, x], nx, ny, spacing[1], work)
        if nz > 1:
            for x in range(ny * nx):
                lower_envelope(flat + x, ny * nx, nz, spacing[0], work)
        for x in range(nz * ny * nx):
            flat[x] = min(sqrtf(flat[x]), most) if flat[x] else 0
    return distances


def climb(const float[:, :, ::1] height, const uint8_t[:, :, ::1] mask, const double[::1] spacing):
    """Number the summits of `height` in the mask, and give each pixel the one that it climbs to."""
    cdef Py_ssize_t nz = mask.shape[0], ny = mask.shape[1], nx = mask.shape[2]
    numbered = np.zeros((nz, ny, nx), np.int32)
    cdef int32_t[:, :, ::1] view = numbered
    moves = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    moves = moves[moves.any(axis=1) & ((moves[:, 0] == 0) | (nz > 1))]
    cdef Py_ssize_t[:, :] steps = moves
    cdef Py_ssize_t[::1] jumps = moves @ (ny * nx, nx, 1)
    cdef float[::1] gains = (1 / np.linalg.norm(moves * spacing, axis=1)).astype(np.float32)
    cdef const float* heights = &height[0, 0, 0]
    cdef const uint8_t* inside = &mask[0, 0, 0]
    cdef int32_t* labels = &view[0, 0, 0]
    cdef Py_ssize_t z, y, x, k, p, q, following, best
    cdef int32_t count = 0, summit
    cdef float slope, steepest
    cdef bint is_clear
    with nogil:
        for z in range(nz):
            for y in range(ny):
                for x in range(nx):
                    p = (z * ny + y) * nx + x
                    if not inside[p]:
                        continue
                    is_clear = 0 < x < nx - 1 and 0 < y < ny - 1 and (nz == 1 or 0 < z < nz - 1)
                    best, steepest = -1, 0
                    for k in range(jumps.shape[0]):
                        if is_clear or (
                            0 <= z + steps[k, 0] < nz
                            and 0 <= y + steps[k, 1] < ny
                            and 0 <= x + steps[k, 2] < nx
                        ):
                            slope = (heights[p + jumps[k]] - heights[p]) * gains[k]
                            # A plateau drains towards its first pixel.
                            if slope > steepest or (slope == 0 and best < 0 and jumps[k] < 0):
                                if inside[p + jumps[k]]:
                                    best, steepest = k, slope
                    count += best < 0
                    labels[p] = count if best < 0 else -1 - best
        for p in range(nz * ny * nx):
            q = p
            while labels[q] < 0:
                q += jumps[-1 - labels[q]]
            summit, q = labels[q], p
            while labels[q] < 0:
                following = q + jumps[-1 - labels[q]]
                labels[q], q = summit, following
    return numbered, count


cdef inline void add_face(
    double* face, const float* maps, const float* depths, const uint8_t* paint, Py_ssize_t size,
    Py_ssize_t p, Py_ssize_t q, double area,
) noexcept nogil:
    cdef Py_ssize_t k
    face[AREA] += area
    for k in range(MAPS):
        face[k] += area / 2 * (maps[k * size + p] + maps[k * size + q])
    face[DEPTH] += area / 2 * (depths[p] + depths[q])
    face[STROKED] += area * (paint[p] & paint[q] & 1)
    face[WALLED] += area * ((paint[p] | paint[q]) >> 1 & 1)
    face[CLASSED] += area / 2 * ((paint[p] >> 2) + (paint[q] >> 2))
    face[DEEPEST] = max(face[DEEPEST], min(depths[p], depths[q]))


def tally(
    const int32_t[:, :, ::1] fragments, Py_ssize_t count, const float[:, :, :, ::1] maps,
    const float[:, :, ::1] depths, const uint8_t[:, :, ::1] paint, const double[::1] spacing,
):
    """The sums of each fragment (row 0 is unused), the pairs that touch, and each pair's sums.

    `paint` has 1 on object strokes, plus 2 on border strokes, plus 4 on the classes' foreground.
    """
    cdef Py_ssize_t[3] shape = [fragments.shape[0], fragments.shape[1], fragments.shape[2]]
    cdef Py_ssize_t[3] strides = [shape[1] * shape[2], shape[2], 1]
    cdef Py_ssize_t size = shape[0] * strides[0], room = 8 * count + 16, pairs = 0
    cdef double[:, ::1] regions = np.zeros((count + 1, REGION))
    cdef double[:, ::1] contacts = np.zeros((room, SUMS))
    cdef int32_t[:, ::1] ends = np.zeros((room, 3), np.int32)  # and the lower end's previous pair
    cdef int32_t[::1] latest = np.full(count + 1, -1, np.int32)
    cdef const int32_t* labels = &fragments[0, 0, 0]
    cdef const float* values = &maps[0, 0, 0, 0]
    cdef const float* deep = &depths[0, 0, 0]
    cdef const uint8_t* painted = &paint[0, 0, 0]
    cdef double volume = spacing[0] * spacing[1] * spacing[2], area
    cdef double[3] place
    cdef Py_ssize_t[3] at
    cdef Py_ssize_t p, q, k, axis, side, pair
    cdef int32_t label, other
    cdef double* row
    with nogil:
        for p in range(size):
            label = labels[p]
            if not label:
                continue
            at[0], at[1], at[2] = p // strides[0], p // shape[2] % shape[1], p % shape[2]
            row = &regions[label, 0]
            add_face(row, values, deep, painted, size, p, p, volume)
            row[TONE_SQUARED] += volume * values[TONE * size + p] * values[TONE * size + p]
            for axis in range(3):
                place[axis] = at[axis] * spacing[axis]
                row[FIRST + axis] += volume * place[axis]
                for k in range(axis + 1):
                    row[SECOND + axis * (axis + 1) // 2 + k] += volume * place[axis] * place[k]
                if shape[axis] == 1:
                    continue
                area = volume / spacing[axis]
                row[SECOND + axis * (axis + 3) // 2] += volume * spacing[axis] * spacing[axis] / 12
                for side in range(-1, 2, 2):
                    if not 0 <= at[axis] + side < shape[axis]:
                        row[FRAME] += area
                        continue
                    q = p + side * strides[axis]
                    other = labels[q]
                    if not other:
                        add_face(row + OUTER, values, deep, painted, size, p, q, area)
                    elif other > label:
                        pair = latest[label]
                        while pair >= 0 and ends[pair, 1] != other:
                            pair = ends[pair, 2]
                        if pair < 0:
                            if pairs == room:
                                with gil:
                                    contacts = np.pad(contacts, ((0, room), (0, 0)))
                                    ends = np.pad(ends, ((0, room), (0, 0)))
                                room *= 2
                            pair, pairs = pairs, pairs + 1
                            ends[pair, 0], ends[pair, 1] = label, other
                            ends[pair, 2] = latest[label]
                            latest[label] = pair
                        add_face(&contacts[pair, 0], values, deep, painted, size, p, q, area)
        for pair in range(pairs):
            for side in range(2):
                for k in range(DEEPEST):
                    regions[ends[pair, side], INNER + k] += contacts[pair, k]
    return np.asarray(regions), np.array(ends[:pairs, :2]), np.array(contacts[:pairs])
