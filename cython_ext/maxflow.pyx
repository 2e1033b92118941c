"""The minimum cut of a network, or of a strip of a grid."""

from libc.stdint cimport int32_t, uint8_t

from napari_divmbest._ext.network cimport Network
from search cimport OUTSIDE, UNREACHED, Search, maximise_flow, report_work
from topology cimport Graph, Grid, Topology, cost_t, inlined, node_t, vectorised

cdef enum:
    CHUNK = 256


cdef inline inlined level_edges(
    cost_t* first, cost_t* second, cost_t* forward, cost_t* backward,
    Py_ssize_t count, Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef cost_t amount
    for i in range(count):
        place = i * stride
        amount = first[place] - second[place]
        # More than the half that would level the pair: overshooting carries excess further.
        amount -= amount >> 3
        amount = max(min(amount, forward[place]), -backward[place])
        forward[place] -= amount
        backward[place] += amount
        first[place] -= amount
        second[place] += amount


cdef vectorised level_stretch(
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
        end = min(stop, limit - step)
        if step == 1:
            # Every other edge at a time, so that no two in a vector share a node.
            for node in range(start, start + 2):
                level_edges(
                    excess + node, excess + node + 1, forward + node, backward + node,
                    (end - node + 1) // 2, 2,
                )
        elif step > 1:
            level_edges(
                excess + start, excess + start + step, forward + start, backward + start,
                end - start, 1,
            )


cdef int diffuse(
    Grid* grid, cost_t* residual, cost_t* excess, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t margin, Py_ssize_t sweeps, Search* search, object poll,
) except -1 nogil:
    """Let excess spread like heat, which cancels noise far faster than any search would."""
    cdef Py_ssize_t stretch = max(margin, CHUNK), lead, sweep, first
    # Each sweep follows one stretch behind the last, so that they share the cache.
    for lead in range((stop - start) // stretch + sweeps):
        for sweep in range(min(sweeps, lead + 1)):
            first = start + (lead - sweep) * stretch
            if first < stop:
                level_stretch(grid, residual, excess, first, first + stretch, stop)
                report_work(search, stretch // 32, poll)
    return 0


cdef vectorised start_search(
    Topology* t, const cost_t* excess, Search* search, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef int32_t* distance = search.distance
    cdef node_t* band = search.band
    cdef int32_t nearest[CHUNK]
    cdef const int32_t* around
    cdef int32_t any_shore
    cdef Py_ssize_t node, first = start, count, slot, i, size = 0
    for node in range(start, stop):
        distance[node] = 0 if excess[node] < 0 else UNREACHED
    while first < stop:
        count = min(<Py_ssize_t>CHUNK, stop - first)
        for i in range(count):
            nearest[i] = UNREACHED if Topology is Grid else 0
        if Topology is Grid:
            for slot in range(2 * t.directions):
                around = distance + first + t.step[slot]
                for i in range(count):
                    nearest[i] &= around[i]
        any_shore = 0
        for i in range(count):
            nearest[i] = distance[first + i] & ~nearest[i]
            any_shore |= nearest[i]
        if any_shore:
            for i in range(count):
                band[size] = <node_t>(first + i)
                size += nearest[i] != 0
        first += count
    search.band_size = size


cdef vectorised read_sides(const int32_t* distance, uint8_t* side, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(count):
        side[node] = distance[node] < UNREACHED


def cut(
    Network network, cost_t[::1] excess, uint8_t[::1] side, int32_t[::1] scratch,
    Py_ssize_t start, Py_ssize_t stop, Py_ssize_t sweeps, poll,
):
    """Maximise the flow among the nodes from `start` to `stop`, and mark the sink `side`.

    `excess` is the network's own. `scratch` needs 3 * (stop - start) + 2 * margin + 1 entries.
    `poll` is called every few milliseconds and may raise, which leaves a valid flow.
    """
    cdef Py_ssize_t count = stop - start, margin = network.margin, i
    cdef cost_t* residual = <cost_t*>network.arcs
    cdef Search search
    search.distance = &scratch[margin] - start
    search.band = &scratch[count + 2 * margin]
    search.queue = search.band + count + 1
    search.queue_size = count
    search.work = 0
    with nogil:
        if network.is_grid:
            for i in range(margin):
                scratch[i] = scratch[margin + count + i] = OUTSIDE
            diffuse(&network.grid, residual, &excess[0], start, stop, margin, sweeps, &search, poll)
            start_search(&network.grid, &excess[0], &search, start, stop)
            maximise_flow(&network.grid, residual, &excess[0], &search, poll)
        else:
            start_search(&network.graph, &excess[0], &search, start, stop)
            maximise_flow(&network.graph, residual, &excess[0], &search, poll)
        read_sides(search.distance + start, &side[start], count)
