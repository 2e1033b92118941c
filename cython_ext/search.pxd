# Max-flow by push-relabel, confined to a band around the nodes that lack flow.
#
# A node's excess is its source capacity less its sink capacity, plus what has flowed in. Images
# are mostly seas of one sign, which need no work. So each phase searches backwards from the shore
# of the deficits, only a few layers into the nodes with excess, then pushes that excess down the
# distances found. When a search meets no excess, the nodes that it reached and the deficits are
# the smallest sink side of a minimum cut, which is the same whatever flow led there.
#
# No excess may overflow: |excess| plus the capacities of a node's arcs, both ways, must fit.

from libc.stdint cimport int32_t, uint64_t

from topology cimport (
    CHUNK, Graph, Grid, Topology, arc_back, arc_out, cost_t, first_slot, neighbour, node_t,
    stop_slot,
)

cdef enum:
    UNREACHED = 0x7FFFFFFE
    OUTSIDE = 0x7FFFFFFF  # in another thread's strip, or off the grid
    HUB_DEGREE = 26
    WORK_BETWEEN_POLLS = 1 << 19

cdef struct Search:
    int32_t* distance  # to a deficit: 0, an estimate, UNREACHED or OUTSIDE
    node_t* band  # at first, at least every node that has no deficit and is next to one
    Py_ssize_t band_size
    node_t* queue  # a ring of the nodes that hold excess
    Py_ssize_t queue_size  # less its one spare place
    Py_ssize_t work


cdef inline int report_work(Search* s, Py_ssize_t work, object poll) except -1 nogil:
    s.work += work
    if s.work > WORK_BETWEEN_POLLS:
        s.work = 0
        with gil:
            poll()
    return 0


cdef inline void shrink_to_shore(Topology* t, const cost_t* residual, Search* s) noexcept nogil:
    """Keep only those nodes of the band that can push straight into a deficit."""
    cdef int32_t* distance = s.distance
    cdef Py_ssize_t place, node, slot, kept = 0
    cdef int on_shore
    for place in range(s.band_size):
        node = s.band[place]
        on_shore = 0
        for slot in range(first_slot(t, node), stop_slot(t, node)):
            on_shore |= (
                <int>(distance[neighbour(t, node, slot)] == 0)
                & <int>(residual[arc_out(t, node, slot)] > 0)
            )
        distance[node] = 1 if on_shore else UNREACHED
        s.band[kept] = <node_t>node
        kept += on_shore
    s.band_size = kept


cdef inline void leave_inland(Search* s) noexcept nogil:
    """Unreach the band. Only its nodes at distance 1 can still be on the shore."""
    cdef int32_t* distance = s.distance
    cdef node_t* band = s.band
    cdef Py_ssize_t place, node, kept = 0
    for place in range(s.band_size):
        node = band[place]
        band[kept] = <node_t>node
        kept += distance[node] == 1
        distance[node] = UNREACHED
    s.band_size = kept


cdef inline Py_ssize_t grow_band(
    Topology* t, const cost_t* residual, const cost_t* excess, Search* s, int32_t depth,
    object poll,
) except -1 nogil:
    """Search breadth first, passing excess only within `depth`. Return how many nodes have any.

    These end the queue, farthest first, so that excess gathers on its way down and travels in bulk.
    """
    cdef int32_t* distance = s.distance
    cdef node_t* band = s.band
    cdef node_t* queue = s.queue + s.queue_size
    cdef Py_ssize_t place = 0, size = s.band_size, met = 0, node, slot, other
    cdef int joins
    cdef int32_t further, known
    while place < size:
        node = band[place]
        place += 1
        if not place % CHUNK:
            report_work(s, CHUNK, poll)
        further = distance[node] + 1
        queue[-met] = <node_t>node
        met += excess[node] > 0
        if further > depth and excess[node] > 0:
            continue
        for slot in range(first_slot(t, node), stop_slot(t, node)):
            # Without branches, which no processor could predict here.
            other = neighbour(t, node, slot)
            known = distance[other]
            joins = <int>(known == UNREACHED) & <int>(residual[arc_back(t, node, slot)] > 0)
            distance[other] = known + ((further - known) & -joins)
            band[size] = <node_t>other
            size += joins
    s.band_size = size
    return met


cdef inline int drain(
    Topology* t, cost_t* residual, cost_t* excess, Search* s, Py_ssize_t queued, object poll
) except -1 nogil:
    """Push the queued excess down the distances, one arc a turn.

    Hardly a branch depends on the flow, so the processor overlaps the turns of several nodes.
    """
    cdef int32_t* distance = s.distance
    cdef node_t* band = s.band
    cdef node_t* queue = s.queue
    cdef Py_ssize_t last = s.queue_size, front = last + 1 - queued, back = 0, size = s.band_size
    cdef Py_ssize_t node, slot, stop, other, turns = 0
    # Stale distances send excess in circles, so a phase ends after this many relabels, and excess
    # that has climbed out of the band waits for the next.
    cdef Py_ssize_t relabels_left = size + 4
    cdef int32_t nearest, too_far = distance[band[size - 1]] + 2
    cdef uint64_t best, key
    cdef cost_t left, amount, before
    cdef int fills
    while front != back and relabels_left > 0:
        node = queue[front]
        front = 0 if front == last else front + 1
        turns += 1
        if not turns % CHUNK:
            report_work(s, CHUNK, poll)
        best, stop = <uint64_t>UNREACHED << 32, stop_slot(t, node)
        for slot in range(first_slot(t, node), stop):
            key = <uint64_t>distance[neighbour(t, node, slot)] << 32 | <uint64_t>slot
            best = min(best, key | -<uint64_t>(residual[arc_out(t, node, slot)] <= 0))
        nearest, slot = <int32_t>(best >> 32), <int32_t>best
        if nearest >= too_far:
            distance[node] = min(nearest + 1, <int32_t>UNREACHED)
            continue
        relabels_left -= nearest >= distance[node]
        distance[node] = max(distance[node], nearest + 1)
        left = excess[node]
        while True:
            other = neighbour(t, node, slot)
            amount, before = min(left, residual[arc_out(t, node, slot)]), excess[other]
            residual[arc_out(t, node, slot)] -= amount
            residual[arc_back(t, node, slot)] += amount
            left, excess[other] = left - amount, before + amount
            queue[back] = <node_t>other
            back += <int>(before <= 0) & <int>(before + amount > 0)
            back = 0 if back > last else back
            fills = <int>(before < 0) & <int>(before + amount >= 0)
            distance[other] = nearest + fills
            band[size] = <node_t>other
            size += fills
            # A turn for each push would cost the square of a hub's degree.
            if Topology is Grid or stop - first_slot(t, node) <= HUB_DEGREE or left == 0:
                slot = stop
            slot += 1
            while slot < stop and distance[neighbour(t, node, slot)] != nearest:
                slot += 1
            if slot >= stop:
                break
        excess[node] = left
        queue[back] = <node_t>node
        back += left > 0
        back = 0 if back > last else back
    s.band_size = size
    return 0


cdef inline int maximise_flow(
    Topology* t, cost_t* residual, cost_t* excess, Search* s, object poll
) except -1 nogil:
    """Afterwards the sink side is the nodes whose distance is below UNREACHED.

    The band and the queue each need room for one more than the nodes.
    """
    # A band grows quickly in a volume, and a graph's nodes are all few steps apart.
    cdef int32_t depth = 1 if Topology is Graph else 8 if t.directions == 4 else 4
    cdef Py_ssize_t met
    while True:
        shrink_to_shore(t, residual, s)
        met = grow_band(t, residual, excess, s, depth, poll)
        if not met:
            return 0
        drain(t, residual, excess, s, met, poll)
        leave_inland(s)
        depth += 1 + depth // 4 if depth < s.queue_size else 0
