# Turning pairwise costs of two binary variables into arcs, starting from a remembered flow.
#
# A variable is 1 on the sink side, so a node's excess is the cost of 1 less the cost of 0.

from topology cimport CHUNK, Run, Topology, cost_t, first_end, inlined, second_end


cdef inline cost_t split_edge(
    cost_t c00, cost_t c01, cost_t c10, cost_t c11, cost_t flow, cost_t* forward, cost_t* backward
) noexcept nogil:
    """Set an edge's arcs. Return its second end's excess; its first's is c11 - c00 less that.

    An edge that is not submodular gets a dearer c01, so that all zeros is still priced truly.
    """
    cdef cost_t share = max(min(flow + ((c11 - c00) >> 1), c01 - c00), c11 - c10)
    forward[0] = max(c01 - c00 - share, 0)
    backward[0] = c10 - c11 + share
    return share


cdef inline inlined add_edges(
    Topology* t, cost_t* residual, cost_t* excess, cost_t* flow, Run run,
    const cost_t* c00, const cost_t* c01, const cost_t* c10, const cost_t* c11,
) noexcept nogil:
    """Set the arcs of a run of edges, and add to the excess of their ends.

    `flow`, if not NULL, is what to start from. It is left such that adding the backward
    residuals, after the cut, gives the flow to start from next time.
    """
    cdef cost_t share[CHUNK]
    cdef cost_t ahead[CHUNK]
    cdef cost_t behind[CHUNK]
    cdef cost_t* forward = residual + run.direction * t.plane + run.edge
    cdef cost_t* backward = forward + t.directions * t.plane
    cdef Py_ssize_t start = run.edge, count = run.count, step = run.step, i
    if flow == NULL:
        for i in range(count):
            share[i] = split_edge(c00[i], c01[i], c10[i], c11[i], <cost_t>0, &ahead[i], &behind[i])
    else:
        flow += run.place
        for i in range(count):
            share[i] = split_edge(c00[i], c01[i], c10[i], c11[i], flow[i], &ahead[i], &behind[i])
            flow[i] = share[i] - ((c11[i] - c00[i]) >> 1) - behind[i]
    for i in range(count):
        forward[i] = ahead[i]
        backward[i] = behind[i]
    for i in range(count):
        excess[first_end(t, start + i)] += c11[i] - c00[i] - share[i]
    for i in range(count):
        excess[second_end(t, step, start + i)] += share[i]
