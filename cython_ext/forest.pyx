"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on one-byte features.

A tree is a program that runs from the leaves up. Each step reads one feature of a whole run of
pixels and picks, for each pixel, between the answers held in two registers. That has no branches,
so compilers vectorise it. Register c < classes always holds the answer c.
"""

import numpy as np

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    RUN = 512
    RUNS = 8  # copied together, since memory delivers long stretches faster
    DEEPEST = 24
    # The columns of a step. A step whose target is -1 casts the vote held in its LOW register.
    FEATURE = 0
    THRESHOLD = 1
    LOW = 2
    HIGH = 3
    TARGET = 4
    COLUMNS = 5

SPARE_REGISTERS = 2 * DEEPEST + 2


cdef struct Grower:
    const int8_t* samples  # (samples, features)
    const uint8_t* classes
    Py_ssize_t feature_count, class_count, tries, smallest, written
    int32_t* counts  # scratch, (2, classes)
    int32_t* steps
    uint64_t state


cdef inline uint32_t draw(Grower* grower, uint32_t limit) noexcept nogil:
    grower.state = grower.state * 6364136223846793005ULL + 1442695040888963407ULL
    return ((grower.state >> 32) * limit) >> 32


cdef inline uint64_t scramble(uint64_t seed) noexcept nogil:
    seed = (seed ^ seed >> 31) * 0x9E3779B97F4A7C15ULL
    return (seed ^ seed >> 29) * 0x9E3779B97F4A7C15ULL


cdef inline void write(
    Grower* grower, int feature, int threshold, int low, int high, int target
) noexcept nogil:
    cdef int32_t* step = grower.steps + COLUMNS * grower.written
    step[FEATURE], step[THRESHOLD], step[TARGET] = feature, threshold, target
    step[LOW], step[HIGH] = low, high
    grower.written += 1


cdef int grow_node(
    Grower* grower, int32_t* members, Py_ssize_t size, int depth, int side, uint64_t seed
) noexcept nogil:
    """Write the steps that sort these samples, and return the register of their answer.

    Each node has its own seed, so that a slight change of the samples alters few nodes.
    """
    cdef Py_ssize_t i, c, tried = 0, above, width = grower.feature_count
    cdef int32_t* total = grower.counts
    cdef int32_t* upper = grower.counts + grower.class_count
    cdef int feature, threshold, least, most, value, commonest = grower.classes[members[0]]
    cdef int best_feature = -1, best_threshold = 0, low, high, target
    cdef double upper_squares, lower_squares, purity, best_purity = 0
    grower.state = seed
    memset(total, 0, grower.class_count * sizeof(int32_t))
    for i in range(size):
        total[grower.classes[members[i]]] += 1
    for c in range(grower.class_count):
        if total[c] > total[commonest]:
            commonest = c
    if size - total[commonest] < grower.smallest or depth == DEEPEST:
        return commonest
    for _ in range(4 * grower.tries):
        feature = draw(grower, width)
        least, most = 127, -128
        for i in range(size):
            value = grower.samples[members[i] * width + feature]
            least, most = min(least, value), max(most, value)
        if least == most:
            continue
        threshold = least + <int>draw(grower, most - least)
        memset(upper, 0, grower.class_count * sizeof(int32_t))
        for i in range(size):
            upper[grower.classes[members[i]]] += (
                grower.samples[members[i] * width + feature] > threshold
            )
        above, upper_squares, lower_squares = 0, 0, 0
        for c in range(grower.class_count):
            above += upper[c]
            upper_squares += <double>upper[c] * upper[c]
            lower_squares += <double>(total[c] - upper[c]) * (total[c] - upper[c])
        purity = upper_squares / above + lower_squares / (size - above)
        if purity > best_purity:
            best_purity, best_feature, best_threshold = purity, feature, threshold
        tried += 1
        if tried == grower.tries:
            break
    if best_feature < 0:
        return grower.classes[members[draw(grower, size)]]
    above = 0
    for i in range(size):
        if grower.samples[members[i] * width + best_feature] > best_threshold:
            members[i], members[above] = members[above], members[i]
            above += 1
    high = grow_node(grower, members, above, depth + 1, 1, scramble(seed + 1))
    low = grow_node(grower, members + above, size - above, depth + 1, 0, scramble(seed + 2))
    if low == high:
        return low
    target = grower.class_count + 2 * depth + side
    write(grower, best_feature, best_threshold, low, high, target)
    return target


def grow(
    const int8_t[:, ::1] samples, const uint8_t[::1] classes, int class_count,
    int32_t[:, ::1] bags, int tries, int smallest, uint64_t seed,
):
    """Grow a tree on each row of `bags`, which index `samples`, and return all their steps.

    A node tries `tries` splits, unless fewer than `smallest` (>= 1) samples are outvoted in it.
    """
    cdef int32_t[:, ::1] steps = np.empty((bags.shape[0] * bags.shape[1], COLUMNS), np.int32)
    cdef int32_t[::1] counts = np.empty(2 * class_count, np.int32)
    cdef Grower grower = Grower(
        &samples[0, 0], &classes[0], samples.shape[1], class_count, tries, smallest, 0,
        &counts[0], &steps[0, 0], seed,
    )
    cdef Py_ssize_t tree
    cdef int answer
    with nogil:
        for tree in range(bags.shape[0]):
            seed = scramble(seed + 3)
            answer = grow_node(&grower, &bags[tree, 0], bags.shape[1], 0, 0, seed)
            write(&grower, 0, 0, answer, answer, -1)
    return np.array(steps[:grower.written])


cdef inline void choose(
    const int8_t* values, int8_t threshold, const uint8_t* low, const uint8_t* high, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t mask
    for i in range(RUN):
        mask = -<uint8_t>(values[i] > threshold)
        out[i] = low[i] ^ ((low[i] ^ high[i]) & mask)


cdef inline void tally(const uint8_t* answers, uint8_t answer, uint8_t* votes) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(RUN):
        votes[i] += answers[i] == answer


def vote(
    const int32_t[:, ::1] steps, const int8_t[:, ::1] features, uint8_t[:, ::1] votes,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Count the votes (classes, pixels) for pixels start..stop of `features` (features, pixels).

    The steps must name existing features and registers, and hold at most 255 trees.
    """
    cdef Py_ssize_t class_count = votes.shape[0], size, row, c, run, at = 0
    cdef int8_t[:, :, ::1] values = np.zeros((RUNS, features.shape[0], RUN), np.int8)
    cdef uint8_t[:, ::1] registers = np.zeros((class_count + SPARE_REGISTERS, RUN), np.uint8)
    cdef uint8_t[:, ::1] counts = np.empty((class_count, RUN), np.uint8)
    with nogil:
        for c in range(class_count):
            memset(&registers[c, 0], c, RUN)
        while start < stop:
            if at == 0:
                for row in range(features.shape[0]):
                    for run in range(min(<Py_ssize_t>RUNS, (stop - start + RUN - 1) // RUN)):
                        size = min(<Py_ssize_t>RUN, stop - start - run * RUN)
                        memcpy(&values[run, row, 0], &features[row, start + run * RUN], size)
            memset(&counts[0, 0], 0, class_count * RUN)
            for row in range(steps.shape[0]):
                if steps[row, TARGET] >= 0:
                    choose(
                        &values[at, steps[row, FEATURE], 0], steps[row, THRESHOLD],
                        &registers[steps[row, LOW], 0], &registers[steps[row, HIGH], 0],
                        &registers[steps[row, TARGET], 0],
                    )
                else:
                    for c in range(class_count):
                        tally(&registers[steps[row, LOW], 0], c, &counts[c, 0])
            size = min(<Py_ssize_t>RUN, stop - start)
            for c in range(class_count):
                memcpy(&votes[c, start], &counts[c, 0], size)
            start, at = start + size, (at + 1) % RUNS
