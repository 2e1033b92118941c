"""Merging fragments, two at a time, in the order that a small network finds likeliest."""

import numpy as np

from libc.math cimport INFINITY, fabs, log, logf, sqrt
from libc.stdint cimport int32_t

from tallies cimport *

cdef enum:
    TRAITS = 36  # of a region
    PAIR_TRAITS = 3 * TRAITS + 20
    WIDEST = 64  # layer of the network

HELD_COLUMN, PAIR_TRAIT_COUNT = HELD, PAIR_TRAITS


cdef inline float squash(double value) noexcept nogil:
    return value / (1 + fabs(value))


cdef inline float contrast(double first, double second) noexcept nogil:
    return (first - second) / (fabs(first) + fabs(second) + 0.01)


cdef void describe(const double* row, int ndim, double radius, float* out) noexcept nogil:
    """A region's traits. The first six are its size, thickness, elongation, fill and looks."""
    cdef double size = row[AREA], outer = row[OUTER + AREA], inner = max(row[INNER + AREA], 0)
    cdef double rim = outer + inner + 1e-6, peak = row[DEEPEST] + 0.5
    cdef double z = row[FIRST] / size, y = row[FIRST + 1] / size, x = row[FIRST + 2] / size
    cdef const double* second = row + SECOND
    cdef double zz = second[0] / size - z * z, zy = second[1] / size - z * y
    cdef double yy = second[2] / size - y * y, zx = second[3] / size - z * x
    cdef double yx = second[4] / size - y * x, xx = second[5] / size - x * x
    cdef double spread = yy * xx - yx * yx, tone = row[TONE] / size, around
    if ndim == 3:
        spread = zz * spread - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    cdef float ball = logf(size * 3 / (3.14159265 * (ndim + 1))) / ndim  # the log of its radius
    cdef float ellipsoid = logf(max(spread, 1e-6)) / (2 * ndim)
    cdef double rim_slope = (row[OUTER + SLOPE] + row[INNER + SLOPE]) / rim
    cdef Py_ssize_t k
    out[0] = ball - logf(radius)
    out[1] = logf(peak / radius)
    out[2] = logf(max(zz + yy + xx, 1e-3) / ndim) / 2 - ellipsoid
    out[3] = 4 * (ball - ellipsoid - <float>log(ndim + 2) / 2)
    out[4] = squash(tone)
    out[5] = row[INSIDE] / size
    out[6] = logf((rim + row[FRAME]) / (8 if ndim == 2 else 18.85)) / (ndim - 1) - ball
    out[7] = min(ball, 3)
    out[8] = outer / (rim + row[FRAME])
    out[9] = sqrt(row[FRAME] / (rim + row[FRAME]))
    out[10] = row[OUTSIDE] / size
    out[11] = row[CLASSED] / size
    out[12] = row[DEPTH] / size / peak
    out[13] = squash(4 * sqrt(max(row[TONE_SQUARED] / size - tone * tone, 0)))
    out[14] = squash(4 * row[SLOPE] / size)
    out[15] = contrast(rim_slope, row[SLOPE] / size)
    out[16] = min(row[HELD], 2)
    out[17] = min(row[HELD], 1) * max(1 - row[HELD], 0) * 4
    out[18] = squash(max(row[INNER + STROKED], 0) / 2)
    out[19] = squash(10 * max(row[INNER + WALLED], 0) / rim)
    for k in range(2):
        second, around = (row + OUTER, outer) if k == 0 else (row + INNER, inner)
        describe_faces(second, around, row, rim_slope, out + 20 + 8 * k)


cdef void describe_faces(
    const double* faces, double area, const double* row, double slope, float* out
) noexcept nogil:
    """How some faces differ from the inside of a region whose outline has this slope."""
    cdef Py_ssize_t k
    if area < 0.01:
        for k in range(8):
            out[k] = 0
        return
    cdef double size = row[AREA], unit = 2 * slope + 0.02
    out[0] = (row[INSIDE] / size - faces[INSIDE] / area) * 2
    out[1] = (faces[OUTSIDE] / area - row[OUTSIDE] / size) * 2
    out[2] = squash((row[TONE] / size - faces[TONE] / area) / unit)
    out[3] = contrast(faces[SLOPE] / area, row[SLOPE] / size)
    out[4] = contrast(faces[VALLEY] / area, row[VALLEY] / size)
    out[5] = contrast(faces[RIDGE] / area, row[RIDGE] / size)
    out[6] = faces[DEPTH] / area / (row[DEEPEST] + 0.5)
    out[7] = faces[CLASSED] / area


cdef void unite(
    const double* first, const double* second, const double* contact, double* out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(REGION):
        out[k] = first[k] + second[k]
    for k in range(DEEPEST):
        out[INNER + k] -= 2 * contact[k]
    out[DEEPEST] = max(first[DEEPEST], second[DEEPEST])


cdef void apply_layer(
    const float* values, const float[:, ::1] weights, float* out
) noexcept nogil:
    """The last row of `weights` is the bias."""
    cdef Py_ssize_t i, k, count = weights.shape[0] - 1, width = weights.shape[1]
    cdef float[WIDEST] totals
    cdef const float* row = &weights[count, 0]
    cdef float value
    for k in range(width):
        totals[k] = row[k]
    for i in range(count):
        value, row = values[i], &weights[i, 0]
        if value:
            for k in range(width):
                totals[k] += value * row[k]
    for k in range(width):
        out[k] = max(totals[k], 0) if width > 1 else totals[k]


cdef class Merger:
    """Regions 1 to `count` are the fragments, and each merge makes the next."""

    cdef double[:, ::1] regions, contacts
    cdef float[:, ::1] traits
    cdef int32_t[:, ::1] ends
    cdef int32_t[::1] heads, links, winners, seen  # a region's list of 2 * pair + side
    cdef float[::1] odds
    cdef const float[:, ::1] first, second, third
    cdef int ndim
    cdef double radius
    cdef Py_ssize_t count, pairs
    cdef list lessons
    cdef bint is_taught

    def __init__(self, regions, ends, contacts, int ndim, double radius, layers, lessons=None):
        """It takes over what `tally` gave. `lessons` gets each pair that is judged, to train on."""
        self.count, self.pairs, self.ndim, self.radius = len(regions) - 1, len(ends), ndim, radius
        self.regions = np.pad(regions, ((0, self.count), (0, 0)))
        self.traits = np.zeros((len(self.regions), TRAITS), np.float32)
        self.ends, self.contacts = ends, contacts
        self.first, self.second, self.third = layers
        widths = [PAIR_TRAITS, *(layer.shape[1] for layer in layers)]
        rows = [len(layer) - 1 for layer in layers]
        if [*rows, 1] != widths or max(widths[1:]) > WIDEST:
            raise ValueError("the network does not fit the traits")
        self.heads = np.full(len(self.regions), -1, np.int32)
        self.seen = np.full(len(self.regions), -1, np.int32)
        self.links = np.empty(2 * self.pairs, np.int32)
        self.odds = np.full(self.pairs + 1, -np.inf, np.float32)
        self.winners = np.full(2 * self.pairs + 2, self.pairs, np.int32)
        self.lessons, self.is_taught = lessons, lessons is not None

    cdef void enter(self, Py_ssize_t pair, float odds) noexcept nogil:
        """Set a pair's log odds, and replay its matches in the tournament of all pairs."""
        cdef Py_ssize_t at = pair + self.pairs
        cdef int32_t left, right
        self.odds[pair], self.winners[at] = odds, pair
        while at > 1:
            at //= 2
            left, right = self.winners[2 * at], self.winners[2 * at + 1]
            self.winners[at] = left if self.odds[left] >= self.odds[right] else right

    cdef float judge(self, Py_ssize_t pair) noexcept nogil:
        cdef int32_t a = self.ends[pair, 0], b = self.ends[pair, 1]
        if self.regions[a, AREA] > self.regions[b, AREA]:
            a, b = b, a
        cdef const double* small = &self.regions[a, 0]
        cdef const double* large = &self.regions[b, 0]
        cdef const double* contact = &self.contacts[pair, 0]
        cdef double area = contact[AREA]
        if contact[WALLED] > max(0.3 * area, 3):
            return -INFINITY
        if self.ndim == 2 and min(small[HELD], large[HELD]) > 0.75 and not contact[STROKED]:
            return -INFINITY
        cdef double[REGION] both
        cdef float[PAIR_TRAITS] traits
        cdef float[WIDEST] hidden
        cdef float* out = traits + 3 * TRAITS
        cdef Py_ssize_t k
        unite(small, large, contact, both)
        for k in range(TRAITS):
            traits[k], traits[TRAITS + k] = self.traits[a, k], self.traits[b, k]
        describe(both, self.ndim, self.radius, traits + 2 * TRAITS)
        cdef double rim = both[OUTER + AREA] + max(both[INNER + AREA], 0) + 1e-6
        cdef double slope = (both[OUTER + SLOPE] + both[INNER + SLOPE]) / rim
        describe_faces(contact, area, both, slope, out)
        out[8] = (contact[DEEPEST] + 0.5) / (min(small[DEEPEST], large[DEEPEST]) + 0.5)
        out[9] = logf(area) / (self.ndim - 1) - logf(self.radius)
        out[10] = area / (small[OUTER + AREA] + small[INNER + AREA] + small[FRAME])
        out[11] = area / (large[OUTER + AREA] + large[INNER + AREA] + large[FRAME])
        out[12] = contrast(contact[SLOPE] / area, slope)
        out[13] = contact[STROKED] > 0
        out[14] = contact[WALLED] / area
        out[15] = min(small[INSIDE] / small[AREA], large[INSIDE] / large[AREA])
        out[15] -= contact[INSIDE] / area
        cdef double step = fabs(small[TONE] / small[AREA] - large[TONE] / large[AREA])
        out[16] = squash(step / (slope + 0.01))
        out[17] = squash(contact[VALLEY] / area / (slope + 0.01))
        out[18] = squash(contact[RIDGE] / area / (slope + 0.01))
        out[19] = self.ndim - 2
        if self.is_taught:
            with gil:
                self.lessons.append((a, b, (<char*>traits)[: sizeof(traits)]))
        apply_layer(traits, self.first, hidden)
        apply_layer(hidden, self.second, hidden)
        apply_layer(hidden, self.third, hidden)
        return hidden[0]

    cdef void merge(self, Py_ssize_t pair, int32_t new) noexcept nogil:
        cdef int32_t[2] old = [self.ends[pair, 0], self.ends[pair, 1]]
        cdef int32_t end, following, other, twin
        cdef Py_ssize_t side, k
        unite(
            &self.regions[old[0], 0], &self.regions[old[1], 0], &self.contacts[pair, 0],
            &self.regions[new, 0],
        )
        describe(&self.regions[new, 0], self.ndim, self.radius, &self.traits[new, 0])
        self.drop(pair)
        for side in range(2):
            following = self.heads[old[side]]
            while following >= 0:
                end, following = following, self.links[following]
                pair, other = end // 2, self.ends[end // 2, 1 - end % 2]
                if not other:
                    continue
                twin = self.seen[other]
                if twin >= 0:
                    for k in range(DEEPEST):
                        self.contacts[twin, k] += self.contacts[pair, k]
                    self.contacts[twin, DEEPEST] = max(
                        self.contacts[twin, DEEPEST], self.contacts[pair, DEEPEST]
                    )
                    self.drop(pair)
                else:
                    self.seen[other], self.ends[pair, end % 2] = pair, new
                    self.links[end], self.heads[new] = self.heads[new], end
        end = self.heads[new]
        while end >= 0:
            self.seen[self.ends[end // 2, 1 - end % 2]] = -1
            self.enter(end // 2, self.judge(end // 2))
            end = self.links[end]

    cdef void drop(self, Py_ssize_t pair) noexcept nogil:
        self.ends[pair, 0] = self.ends[pair, 1] = 0
        self.enter(pair, -INFINITY)

    def run(self, float least):
        """Merge until no pair has these log odds of being one object.

        Returns each region's two parts (0 for a fragment), the odds at which it was made and at
        which it was or would be merged again, and its traits.
        """
        cdef int32_t[:, ::1] parts = np.zeros((len(self.regions), 2), np.int32)
        cdef float[:, ::1] odds = np.full((len(self.regions), 2), [np.inf, -np.inf], np.float32)
        cdef Py_ssize_t pair, end, new
        with nogil:
            for new in range(1, self.count + 1):
                describe(&self.regions[new, 0], self.ndim, self.radius, &self.traits[new, 0])
            for end in range(2 * self.pairs):
                new = self.ends[end // 2, end % 2]
                self.links[end], self.heads[new] = self.heads[new], end
            for pair in range(self.pairs):
                self.enter(pair, self.judge(pair))
            new = self.count + 1
            while self.odds[self.winners[1]] > least:
                pair = self.winners[1]
                odds[new, 0] = self.odds[pair]
                for end in range(2):
                    parts[new, end] = self.ends[pair, end]
                    odds[parts[new, end], 1] = self.odds[pair]
                self.merge(pair, new)
                new += 1
            for end in range(2 * self.pairs):
                pair = self.ends[end // 2, end % 2]
                odds[pair, 1] = max(odds[pair, 1], self.odds[end // 2])
        return np.array(parts[:new]), np.array(odds[:new]), np.array(self.traits[:new])

    def edges(self, Py_ssize_t count):
        """How well the first `count` regions' outlines against the background lie on an edge."""
        cdef float[:, ::1] out = np.zeros((count, 3), np.float32)
        cdef const double* row
        cdef Py_ssize_t region
        for region in range(1, count):
            row = &self.regions[region, 0]
            if row[OUTER + AREA]:
                out[region, 0] = squash(4 * row[OUTER + SLOPE] / row[OUTER + AREA])
                out[region, 1] = row[OUTER + INSIDE] / row[OUTER + AREA]
                out[region, 2] = contrast(
                    row[OUTER + TONE] / row[OUTER + AREA], row[TONE] / row[AREA]
                )
        return np.asarray(out)


def add_up(const int32_t[:, ::1] parts, double[:, ::1] values):
    """Give each merged region the sum of its parts' values, in place."""
    cdef Py_ssize_t region, k
    for region in range(parts.shape[0]):
        if parts[region, 0]:
            for k in range(values.shape[1]):
                values[region, k] = values[parts[region, 0], k] + values[parts[region, 1], k]


def choose(const int32_t[:, ::1] parts, const double[::1] worth):
    """Choose the regions, none inside another, of most worth. Gives each region's chosen one."""
    cdef Py_ssize_t region, side, count = parts.shape[0]
    cdef double[::1] best = np.zeros(count)
    cdef int32_t[::1] owners = np.zeros(count, np.int32)
    for region in range(1, count):
        best[region] = max(worth[region], best[parts[region, 0]] + best[parts[region, 1]])
    for region in range(count - 1, 0, -1):
        if not owners[region] and worth[region] == best[region]:
            owners[region] = region
        if parts[region, 0]:
            for side in range(2):
                owners[parts[region, side]] = owners[region]
    return np.asarray(owners)
