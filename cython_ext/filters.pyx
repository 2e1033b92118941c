"""Image filters whose taps lie `hole` pixels apart, so that every scale costs the same.

Images are (depth, height, width) and continue past their border with the nearest pixel. Each
filter writes the `part` of its output that is (first slice, stop slice, first row, stop row).
"""

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int8_t

from cloning cimport wide


cdef inline Py_ssize_t clamp(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    return min(max(index, 0), size - 1)


cdef wide binomial(
    const float* a, const float* b, const float* c, const float* d, const float* e,
    float* out, Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float outer = 0.0625, inner = 0.25, centre = 0.375
    for i in range(count):
        out[i] = outer * (a[i] + e[i]) + inner * (b[i] + d[i]) + centre * c[i]


cdef inline void extend(
    const float* row, float* out, Py_ssize_t width, Py_ssize_t margin
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(margin):
        out[x] = row[0]
        out[margin + width + x] = row[width - 1]
    for x in range(width):
        out[margin + x] = row[x]


def blur(
    const float[:, :, ::1] image, const Py_ssize_t[::1] holes, float[:, :, ::1] out,
    float[:, ::1] plane, float[:, ::1] rows, const Py_ssize_t[::1] part,
):
    """Binomial blur with a deviation of `holes` pixels along each axis; 0 leaves an axis alone.

    Scratch: `plane` is (height, width) if holes[0] > 0, and `rows` is (2, width + 4 holes[2]).
    """
    cdef Py_ssize_t depth = image.shape[0], height = image.shape[1], width = image.shape[2]
    cdef Py_ssize_t hz = holes[0], hy = holes[1], hx = holes[2], z, y
    cdef const float* source
    cdef float* longer = &rows[1, 0]
    with nogil:
        for z in range(part[0], part[1]):
            source = &image[z, 0, 0]
            if hz:
                binomial(
                    &image[clamp(z - 2 * hz, depth), 0, 0], &image[clamp(z - hz, depth), 0, 0],
                    source,
                    &image[clamp(z + hz, depth), 0, 0], &image[clamp(z + 2 * hz, depth), 0, 0],
                    &plane[0, 0], height * width,
                )
                source = &plane[0, 0]
            for y in range(part[2], part[3]):
                binomial(
                    source + clamp(y - 2 * hy, height) * width,
                    source + clamp(y - hy, height) * width,
                    source + y * width,
                    source + clamp(y + hy, height) * width,
                    source + clamp(y + 2 * hy, height) * width,
                    &rows[0, 0], width,
                )
                extend(&rows[0, 0], longer, width, 2 * hx)
                binomial(
                    longer, longer + hx, longer + 2 * hx, longer + 3 * hx, longer + 4 * hx,
                    &out[z, y, 0], width,
                )


cdef wide take_roots(
    float* rows, Py_ssize_t down, float share, float* slope, float* high, float* low,
    Py_ssize_t width,
) noexcept nogil:
    """`rows` are the squared gradient, the mean curvature, and the Hessian's squares in two."""
    cdef Py_ssize_t x
    cdef float mean, spread
    for x in range(width):
        slope[x] = sqrtf(rows[x])
    for x in range(width):
        mean = rows[down + x]
        spread = (rows[2 * down + x] + rows[3 * down + x]) * share - mean * mean
        rows[x] = spread if spread > 0 else 0
    for x in range(width):
        mean, spread = rows[down + x], sqrtf(rows[x])
        high[x], low[x] = mean + spread, mean - spread


def derivatives(
    const float[:, :, ::1] image, const Py_ssize_t[::1] holes, const float[::1] gains,
    float[:, :, :, ::1] out, float[:, ::1] rows, const Py_ssize_t[::1] part,
):
    """Write the gradient's length and the Hessian's high and low curvature to `out[0:3]`.

    The curvatures are the mean eigenvalue plus and minus the eigenvalues' deviation: in 2D, the
    eigenvalues themselves. `gains` scales each axis. Scratch: `rows` is (8, width + 2 holes[2]).
    """
    cdef Py_ssize_t depth = image.shape[0], height = image.shape[1], width = image.shape[2]
    cdef Py_ssize_t hz = holes[0], hy = holes[1], hx = holes[2], z, y, x, z0, z1, y0, y1
    cdef float gz = gains[0], gy = gains[1], gx = gains[2]
    cdef float share = 1.0 / (3 if depth > 1 else 2), half = 0.5, two = 2
    cdef float dx, dy, dz, xx, yy, zz, xy, xz, yz
    cdef float* row = &rows[0, 0]
    cdef float* down = &rows[1, 0]
    cdef float* deeper = &rows[2, 0]
    cdef float* plain = &rows[3, 0]
    cdef const float* above
    cdef const float* below
    cdef const float* front
    cdef const float* back
    with nogil:
        for z in range(part[0], part[1]):
            z0, z1 = clamp(z - hz, depth), clamp(z + hz, depth)
            for y in range(part[2], part[3]):
                y0, y1 = clamp(y - hy, height), clamp(y + hy, height)
                above, below = &image[z, y0, 0], &image[z, y1, 0]
                front, back = &image[z0, y, 0], &image[z1, y, 0]
                extend(&image[z, y, 0], row, width, hx)
                for x in range(width):
                    plain[x] = (below[x] - above[x]) * gy * half
                extend(plain, down, width, hx)
                for x in range(width):
                    plain[x] = (back[x] - front[x]) * gz * half
                extend(plain, deeper, width, hx)
                for x in range(width):
                    plain[x] = (
                        image[z1, y1, x] - image[z1, y0, x] - image[z0, y1, x] + image[z0, y0, x]
                    ) * gz * gy * half * half
                for x in range(width):
                    dx = (row[x + 2 * hx] - row[x]) * gx * half
                    dy, dz = down[x + hx], deeper[x + hx]
                    rows[4, x] = dx * dx + dy * dy + dz * dz
                for x in range(width):
                    xx = (row[x] + row[x + 2 * hx] - two * row[x + hx]) * gx * gx
                    yy = (above[x] + below[x] - two * row[x + hx]) * gy * gy
                    zz = (front[x] + back[x] - two * row[x + hx]) * gz * gz
                    rows[5, x] = (xx + yy + zz) * share
                    rows[6, x] = xx * xx + yy * yy + zz * zz
                for x in range(width):
                    xy = (down[x + 2 * hx] - down[x]) * gx * half
                    xz = (deeper[x + 2 * hx] - deeper[x]) * gx * half
                    yz = plain[x]
                    rows[7, x] = two * (xy * xy + xz * xz + yz * yz)
                take_roots(
                    &rows[4, 0], rows.shape[1], share, &out[0, z, y, 0], &out[1, z, y, 0],
                    &out[2, z, y, 0], width,
                )


def quantise(float low, float high, const float[::1] values, int8_t[::1] out):
    """Map low..high to -128..127, clipping the rest."""
    cdef Py_ssize_t i, count = values.shape[0]
    cdef float gain = 255 / (high - low), top = 255, bottom = 0, value
    cdef const float* source = &values[0]
    cdef int8_t* target = &out[0]
    with nogil:
        for i in range(count):
            value = (source[i] - low) * gain
            value = value if value > bottom else bottom
            value = value if value < top else top
            target[i] = <int8_t>(<int>value - 128)


def compand(const float[::1] values, int8_t[::1] out):
    """Map -0.5..0.5 to -127..127 by the square root, which keeps faint differences apart."""
    cdef Py_ssize_t i, count = values.shape[0]
    cdef float gain = 180, top = 127, value
    cdef const float* source = &values[0]
    cdef int8_t* target = &out[0]
    with nogil:
        for i in range(count):
            value = gain * sqrtf(fabsf(source[i]))
            target[i] = <int8_t><int>copysignf(value if value < top else top, source[i])
