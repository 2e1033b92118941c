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
    Grid, Topology, arc_back, arc_out, cost_t, first_slot, neighbour, node_t, stop_slot,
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
    Py_ssize_t queue_size, queue_front, queued
    Py_ssize_t work


cdef inline int report_work(Search* s, Py_ssize_t work, object poll) except -1 nogil:
    s.work += work
    if s.work > WORK_BETWEEN_POLLS:
        s.work = 0
        with gil:
            poll()
    return 0


cdef inline void enqueue(Search* s, Py_ssize_t node) noexcept nogil:
    cdef Py_ssize_t place = s.queue_front + s.queued
    if s.queued < s.queue_size:  # or else the next phase finds it
        s.queue[place - s.queue_size if place >= s.queue_size else place] = <node_t>node
        s.queued += 1


cdef inline Py_ssize_t dequeue(Search* s) noexcept nogil:
    cdef Py_ssize_t node = s.queue[s.queue_front]
    s.queue_front = 0 if s.queue_front + 1 == s.queue_size else s.queue_front + 1
    s.queued -= 1
    return node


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


cdef inline int grow_band(
    Topology* t, const cost_t* residual, const cost_t* excess, Search* s, int32_t depth,
    object poll,
) except -1 nogil:
    """Search breadth first, passing excess only within `depth`. Return whether any was met."""
    cdef int32_t* distance = s.distance
    cdef node_t* band = s.band
    cdef Py_ssize_t place = 0, size = s.band_size, node, slot, other
    cdef int met_excess = 0, joins
    cdef int32_t further, known
    while place < size:
        node = band[place]
        place += 1
        report_work(s, 1, poll)
        further = distance[node] + 1
        if excess[node] > 0:
            met_excess = 1
            if further > depth:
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
    return met_excess


cdef inline cost_t push(
    Topology* t, cost_t* residual, cost_t* excess, Search* s, Py_ssize_t node, Py_ssize_t slot,
    cost_t most,
) noexcept nogil:
    cdef Py_ssize_t other = neighbour(t, node, slot)
    cdef cost_t amount = min(most, residual[arc_out(t, node, slot)]), before = excess[other]
    residual[arc_out(t, node, slot)] -= amount
    residual[arc_back(t, node, slot)] += amount
    excess[other] = before + amount
    if before <= 0 <= before + amount:
        if before < 0:
            s.distance[other] = 1
            s.band[s.band_size] = <node_t>other
            s.band_size += 1
        if before + amount > 0:
            enqueue(s, other)
    return amount


cdef inline Py_ssize_t discharge(
    Topology* t, cost_t* residual, cost_t* excess, Search* s, Py_ssize_t node
) noexcept nogil:
    """Push a node's excess to its nearest neighbours, and return how often it was relabelled."""
    cdef int32_t* distance = s.distance
    cdef Py_ssize_t slot, relabels = 0, stop = stop_slot(t, node)
    cdef uint64_t best, key
    cdef int32_t nearest
    cdef cost_t left = excess[node]
    while left > 0:
        best = <uint64_t>UNREACHED << 32
        for slot in range(first_slot(t, node), stop):
            key = <uint64_t>distance[neighbour(t, node, slot)] << 32 | <uint64_t>slot
            best = min(best, key | -<uint64_t>(residual[arc_out(t, node, slot)] <= 0))
        nearest, slot = <int32_t>(best >> 32), <int32_t>best
        if nearest == UNREACHED:
            distance[node] = UNREACHED
            break
        if nearest >= distance[node]:
            distance[node] = nearest + 1
            relabels += 1
        left -= push(t, residual, excess, s, node, slot, left)
        if stop - slot > HUB_DEGREE:
            # A scan for each push would cost the square of a hub's degree.
            for slot in range(slot + 1, stop):
                if distance[neighbour(t, node, slot)] == nearest:
                    if left > 0 and residual[arc_out(t, node, slot)] > 0:
                        left -= push(t, residual, excess, s, node, slot, left)
    excess[node] = left
    return relabels


cdef inline int maximise_flow(
    Topology* t, cost_t* residual, cost_t* excess, Search* s, object poll
) except -1 nogil:
    """Afterwards the sink side is the nodes whose distance is below UNREACHED.

    The band needs room for one more than the nodes, and the queue for all of them.
    """
    cdef Py_ssize_t place, node, relabels_left
    # A graph's nodes are few steps apart, so even a thin band holds many of them.
    cdef int32_t depth = 4 if Topology is Grid else 1
    while True:
        shrink_to_shore(t, residual, s)
        if not grow_band(t, residual, excess, s, depth, poll):
            return 0
        s.queue_front = s.queued = 0
        # Stale distances send excess in circles, so a phase ends after this many relabels.
        relabels_left = s.band_size // 2 + 4
        # Farthest first, so that excess gathers on its way down and travels in bulk.
        for place in range(s.band_size - 1, -1, -1):
            node = s.band[place]
            if excess[node] > 0:
                relabels_left -= discharge(t, residual, excess, s, node)
                report_work(s, 1, poll)
        while s.queued and relabels_left > 0:
            relabels_left -= discharge(t, residual, excess, s, dequeue(s))
            report_work(s, 1, poll)
        depth += 1 + depth // 4 if depth < s.queue_size else 0
