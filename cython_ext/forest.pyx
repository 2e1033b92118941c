"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on one-byte features.

A tree is a program that runs from the leaves up. Each step reads one feature of a whole run of
pixels and picks, for each pixel, between the answers held in two registers. That has no branches,
so compilers vectorise it. Register c < classes always holds the answer c.
"""

import numpy as np

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cloning cimport widest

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
    cdef uint8_t below, above
    for i in range(RUN):
        below, above = low[i], high[i]
        out[i] = above if values[i] > threshold else below


cdef inline void tally(const uint8_t* answers, uint8_t answer, uint8_t* votes) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(RUN):
        votes[i] += answers[i] == answer


cdef widest run_steps(
    const int32_t* step, Py_ssize_t count, const int8_t* values, uint8_t* registers,
    Py_ssize_t class_count, uint8_t* votes,
) noexcept nogil:
    cdef Py_ssize_t c
    for _ in range(count):
        if step[TARGET] >= 0:
            choose(
                values + step[FEATURE] * RUN, step[THRESHOLD], registers + step[LOW] * RUN,
                registers + step[HIGH] * RUN, registers + step[TARGET] * RUN,
            )
        else:
            for c in range(class_count):
                tally(registers + step[LOW] * RUN, c, votes + c * RUN)
        step += COLUMNS


cdef inline void as_costs(
    uint8_t* votes, Py_ssize_t class_count, const uint8_t* supports, uint8_t* most
) noexcept nogil:
    cdef Py_ssize_t c, i
    for i in range(class_count * RUN):
        votes[i] = supports[votes[i]]
    memset(most, 0, RUN)
    for c in range(class_count):
        for i in range(RUN):
            most[i] = max(most[i], votes[c * RUN + i])
    for c in range(class_count):
        for i in range(RUN):
            votes[c * RUN + i] = most[i] - votes[c * RUN + i]


def vote(
    const int32_t[:, ::1] steps, const int8_t[:, ::1] features, const uint8_t[::1] supports,
    uint8_t[:, ::1] costs, Py_ssize_t start, Py_ssize_t stop,
):
    """Write `costs` (classes, pixels) for pixels start..stop of `features` (features, pixels).

    A class costs what its support lacks of the best class's; `supports` are those of 0 to 255
    votes. The steps must name existing features and registers, and hold at most 255 trees.
    """
    cdef Py_ssize_t class_count = costs.shape[0], width = features.shape[0] * RUN
    cdef Py_ssize_t size, row, c, run, at = 0
    cdef uint8_t[::1] room = np.zeros(
        RUNS * width + (2 * class_count + SPARE_REGISTERS + 2) * RUN, np.uint8
    )
    # Vectors that straddle two lines of the cache take twice as long.
    cdef uint8_t* values = &room[0] + (-<size_t>&room[0]) % 64
    cdef uint8_t* votes = values + RUNS * width
    cdef uint8_t* most = votes + class_count * RUN
    cdef uint8_t* registers = most + RUN
    with nogil:
        for c in range(class_count):
            memset(registers + c * RUN, c, RUN)
        while start < stop:
            if at == 0:
                for row in range(features.shape[0]):
                    for run in range(min(<Py_ssize_t>RUNS, (stop - start + RUN - 1) // RUN)):
                        size = min(<Py_ssize_t>RUN, stop - start - run * RUN)
                        memcpy(
                            values + run * width + row * RUN, &features[row, start + run * RUN],
                            size,
                        )
            memset(votes, 0, class_count * RUN)
            run_steps(
                &steps[0, 0], steps.shape[0], <int8_t*>values + at * width, registers, class_count,
                votes,
            )
            as_costs(votes, class_count, &supports[0], most)
            size = min(<Py_ssize_t>RUN, stop - start)
            for c in range(class_count):
                memcpy(&costs[c, start], votes + c * RUN, size)
            start, at = start + size, (at + 1) % RUNS
