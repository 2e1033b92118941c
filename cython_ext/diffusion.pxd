# Letting excess spread like heat, within the arcs' capacities.
#
# It only moves flow, so the cut is the same after it. But it has no branches, and cancels noise
# and thin regions of the wrong sign far faster than a search does.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from cloning cimport wide
from search cimport Search
from topology cimport Graph, Grid, cost_t, inlined, node_t

cdef enum:
    RUN = 64  # consecutive nodes that are levelled, or left alone, together
    LANES = 4  # parts of a graph's edges that take turns, so that no edge waits for the one before


cdef inline cost_t levelling(cost_t difference, cost_t forward, cost_t backward) noexcept nogil:
    # More than the half that would level the pair: overshooting carries excess further.
    return max(min(difference - (difference >> 3), forward), -backward)


cdef inline inlined level_across(
    cost_t* first, cost_t* second, cost_t* forward, cost_t* backward, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef cost_t amount
    for i in range(count):
        amount = levelling(first[i] - second[i], forward[i], backward[i])
        forward[i] -= amount
        backward[i] += amount
        first[i] -= amount
        second[i] += amount


cdef inline inlined level_along(
    cost_t* excess, cost_t* forward, cost_t* backward, Py_ssize_t count
) noexcept nogil:
    """Consecutive edges share a node, so level the even ones and then the odd ones."""
    cdef Py_ssize_t i
    cdef cost_t even[4 * RUN]
    cdef cost_t odd[4 * RUN]
    cdef Py_ssize_t pairs = count // 2
    for i in range(pairs):
        even[i] = levelling(excess[2 * i] - excess[2 * i + 1], forward[2 * i], backward[2 * i])
    even[pairs] = odd[0] = 0
    for i in range(pairs):
        odd[i + 1] = levelling(
            excess[2 * i + 1] + even[i] - excess[2 * i + 2] + even[i + 1],
            forward[2 * i + 1], backward[2 * i + 1],
        )
        forward[2 * i] -= even[i]
        forward[2 * i + 1] -= odd[i + 1]
        backward[2 * i] += even[i]
        backward[2 * i + 1] += odd[i + 1]
    for i in range(pairs):
        excess[2 * i] += odd[i] - even[i]
        excess[2 * i + 1] += even[i] - odd[i + 1]
    excess[2 * pairs] += odd[pairs]


cdef inline inlined level_stretch(
    Grid* grid, cost_t* residual, cost_t* excess, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t limit,
) noexcept nogil:
    """Even out the excess over the edges whose lower end is in the stretch, below `limit`."""
    cdef Py_ssize_t slot, step, node, end
    cdef cost_t* forward
    cdef cost_t* backward
    for slot in range(2 * grid.directions):
        step = grid.step[slot]
        forward, backward = residual + grid.out[slot], residual + grid.back[slot]
        node, end = start, min(stop, limit - step)
        if step > 1:
            level_across(
                excess + node, excess + node + step, forward + node, backward + node, end - node
            )
        while step == 1 and node < end:
            level_along(excess + node, forward + node, backward + node, min(4 * RUN, end - node))
            node += 4 * RUN


cdef inline Py_ssize_t level_edges(Graph graph, cost_t* residual, cost_t* excess) noexcept nogil:
    """Sweep a graph, but for a few last edges. Return how many carried flow to a deficit."""
    cdef Py_ssize_t share = graph.edges // LANES, useful = 0, i, lane, edge
    cdef cost_t* backward = residual + graph.plane
    cdef node_t p, q
    cdef cost_t first, second, amount
    for i in range(share):
        for lane in range(LANES):
            edge = lane * share + i
            p, q = graph.ends[2 * edge], graph.ends[2 * edge + 1]
            first, second = excess[p], excess[q]
            amount = levelling(first - second, residual[edge], backward[edge])
            residual[edge] -= amount
            backward[edge] += amount
            excess[p], excess[q] = first - amount, second + amount
            useful += <int>((first ^ second) < 0) & <int>(amount != 0)
    return useful


cdef inline void spread(
    Grid* grid, Py_ssize_t runs, Py_ssize_t reach, uint8_t* near
) noexcept nogil:
    """Give each run in `near` the bits of those within `reach` steps in `near + runs`."""
    cdef Py_ssize_t run, slot, steps, shift
    cdef const uint8_t* holds = near + runs
    memcpy(near, holds, runs)
    for slot in range(2 * grid.directions):
        for steps in range(1, reach + 1):
            shift = steps * grid.step[slot]
            shift = (shift + RUN // 2) // RUN if shift > 0 else -((RUN // 2 - shift) // RUN)
            for run in range(max(0, -shift), min(runs, runs - shift)):
                near[run + shift] |= holds[run]


cdef inline Py_ssize_t mark_shore(
    Grid* grid, Search* search, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t reach, uint8_t* near
) noexcept nogil:
    """Flag and count the runs within `reach` steps of the band. `near` needs two bytes a run."""
    cdef Py_ssize_t runs = (stop - start + RUN - 1) // RUN, place, run, flagged = 0
    memset(near + runs, 0, runs)
    for place in range(search.band_size):
        near[runs + (search.band[place] - start) // RUN] = 1
    spread(grid, runs, reach, near)
    for run in range(runs):
        flagged += near[run]
    return flagged


cdef inline wide mark_mixed(
    Grid* grid, const cost_t* excess, Py_ssize_t nodes, uint8_t* near
) noexcept nogil:
    """Flag the runs within two steps of both excess and deficit, likewise.

    A run that is three quarters zeros counts as neither: diffusion would only ruffle a plain that
    a search crosses in one go.
    """
    cdef Py_ssize_t runs = (nodes + RUN - 1) // RUN, run, count, i
    cdef cost_t above, below
    for run in range(runs):
        count, above, below = min(<Py_ssize_t>RUN, nodes - run * RUN), 0, 0
        for i in range(run * RUN, run * RUN + count):
            above += excess[i] > 0
            below += excess[i] < 0
        near[runs + run] = ((above > 0) + 2 * (below > 0)) * (4 * (above + below) > count)
    spread(grid, runs, 2, near)
    for run in range(runs):
        near[run] = near[run] == 3
