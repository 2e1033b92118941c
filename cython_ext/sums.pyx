"""What labelings cost, and how far apart they are.

Labelings are (m, nodes), in uint8 or uint16. Costs are int32, int64 or float64.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcmp, memset

from arrays cimport Span, data, number_t, span
from cloning cimport wide
from marks cimport list_marked
from napari_divmbest._ext.layout cimport Layout
from topology cimport (
    CHUNK, Run, Topology, edge_at, first_end, first_slot, neighbour, runs_from, second_end,
    stop_slot,
)

ctypedef fused labels_t:
    uint8_t
    uint16_t

cdef enum:
    NODES_PER_CHANGE = 12  # below which a labeling is summed anew, not from the one before

cdef struct Total:
    int64_t whole
    double real


cdef inline void add_typed(
    Total* total, const number_t* costs, const Py_ssize_t* places, Py_ssize_t count,
    const void* metric, const Py_ssize_t* pairs,
) noexcept nogil:
    """Floats are summed a chunk at a time, which keeps rounding errors small."""
    cdef Py_ssize_t i
    cdef int64_t whole = 0
    cdef double real = 0
    for i in range(count):
        if number_t is double:
            real += costs[places[i]] * (1 if metric == NULL else (<double*>metric)[pairs[i]])
        else:
            whole += costs[places[i]] * (1 if metric == NULL else (<int64_t*>metric)[pairs[i]])
    total.whole += whole
    total.real += real


cdef inline void add(
    Total* total, Span costs, const Py_ssize_t* places, Py_ssize_t count, const void* metric,
    const Py_ssize_t* pairs,
) noexcept nogil:
    """Add the costs at `places`, each times the `metric` at `pairs` if there is one."""
    if costs.is_float:
        add_typed(total, <double*>costs.data, places, count, metric, pairs)
    elif costs.width == 4:
        add_typed(total, <int32_t*>costs.data, places, count, metric, pairs)
    else:
        add_typed(total, <int64_t*>costs.data, places, count, metric, pairs)


cdef wide add_nodes(
    Total* total, const labels_t* labels, Py_ssize_t nodes, Span unary, int32_t label_count
) noexcept nogil:
    cdef Py_ssize_t places[CHUNK]
    cdef Py_ssize_t start = 0
    cdef int32_t count, i
    while start < nodes:
        count = <int32_t>min(<Py_ssize_t>CHUNK, nodes - start)
        for i in range(count):
            places[i] = i * label_count + labels[start + i]
        add(total, unary, places, count, NULL, NULL)
        start += CHUNK
        unary.data += count * label_count * unary.width


cdef void add_boundary(
    Total* total, Layout layout, const labels_t* labels, Span weights, const void* metric,
    Py_ssize_t label_count,
) noexcept nogil:
    cdef Py_ssize_t places[CHUNK]
    cdef Py_ssize_t pairs[CHUNK]
    cdef Span given = Span(<char*>labels, layout.nodes, sizeof(labels_t), False)
    cdef Run run = runs_from(0, layout.nodes)
    cdef Py_ssize_t found, i, edge, p, q
    while (found := layout.next_boundary(given, &run, places)) >= 0:
        for i in range(0 if metric == NULL else found):
            edge = places[i] - run.place + run.edge
            if layout.is_grid:
                p, q = first_end(&layout.grid, edge), second_end(&layout.grid, run.step, edge)
            else:
                p, q = first_end(&layout.graph, edge), second_end(&layout.graph, run.step, edge)
            pairs[i] = labels[p] * label_count + labels[q]
        add(total, weights, places, found, metric, pairs)


cdef wide find_largest(const labels_t* labels, Py_ssize_t size, int* found) noexcept nogil:
    cdef labels_t largest = 0
    cdef Py_ssize_t i
    for i in range(size):
        largest = max(largest, labels[i])
    found[0] = largest


cdef object cost_of(
    Layout layout, const labels_t* labels, int label_count, Span unary, Span weights,
    const void* metric,
):
    cdef Total nodes = Total(0, 0), edges = Total(0, 0)
    cdef int largest
    with nogil:
        find_largest(labels, layout.nodes, &largest)
        if largest < label_count and unary.size:
            add_nodes(&nodes, labels, layout.nodes, unary, label_count)
        if largest < label_count and weights.size:
            add_boundary(&edges, layout, labels, weights, metric, label_count)
    if largest >= label_count:
        raise ValueError(f"label {largest} is out of the range 0 to {label_count - 1}")
    return as_number(nodes, unary) + as_number(edges, weights)


cdef inline object as_number(Total total, Span costs):
    if costs.is_float:
        return total.real
    return total.whole


cdef inline bint add_changes(
    Topology* t, const uint8_t* labels, int label_count, const int32_t* unary,
    const int32_t* weights, int64_t* total,
) noexcept nogil:
    """Add what `labels` cost above the labeling before them, unless they change too many nodes."""
    cdef const uint8_t* before = labels - t.nodes
    cdef uint8_t differs[CHUNK + 8]
    cdef Py_ssize_t changed[CHUNK + 1]
    cdef Py_ssize_t start = 0, left = t.nodes // NODES_PER_CHANGE, count, i, node, slot, other
    cdef uint8_t beside
    while start < t.nodes:
        count = min(<Py_ssize_t>CHUNK, t.nodes - start)
        for i in range(count):
            differs[i] = labels[start + i] != before[start + i]
        count = list_marked(differs, count, start, changed)
        left -= count
        for i in range(count):
            node = changed[i]
            if left < 0 or labels[node] >= label_count:
                return False
            total[0] += (
                <int64_t>unary[node * label_count + labels[node]]
                - unary[node * label_count + before[node]]
            )
            for slot in range(first_slot(t, node), stop_slot(t, node)):
                other = neighbour(t, node, slot)
                if 0 <= other < t.nodes:
                    beside = labels[other] if other < node else before[other]
                    total[0] += weights[edge_at(t, node, slot)] * (
                        <int>(labels[node] != beside) - <int>(before[node] != beside)
                    )
        start += CHUNK
    return True


cdef object cost_after(
    Layout layout, const uint8_t* labels, int label_count, Span unary, Span weights, earlier
):
    """The int32 Potts cost of `labels`, if it is quick to get from the `earlier` one; or None."""
    cdef int64_t total = earlier
    cdef bint is_known
    cdef const int32_t* by_node = <int32_t*>unary.data
    cdef const int32_t* by_edge = <int32_t*>weights.data
    with nogil:
        if layout.is_grid:
            is_known = add_changes(&layout.grid, labels, label_count, by_node, by_edge, &total)
        else:
            is_known = add_changes(&layout.graph, labels, label_count, by_node, by_edge, &total)
    return total if is_known else None


def energies(Layout layout, labelings, int label_count, unary, weights, metric):
    """Each labeling's `unary` costs plus its boundary's `weights`; either may be None.

    `metric` is None for Potts, and otherwise float64 if the weights are, or else int64.
    """
    cdef Span labels = span(labelings), nodes = span(unary), edges = span(weights)
    cdef const void* table = data(metric, <Py_ssize_t>label_count * label_count, 8)
    cdef Py_ssize_t m = len(labelings), size = layout.nodes, i
    if labels.size != m * size:
        raise ValueError(f"labelings must have shape (m, {size}), not {labelings.shape}")
    if labels.width == 2:
        return [
            cost_of(layout, <uint16_t*>labels.data + i * size, label_count, nodes, edges, table)
            for i in range(m)
        ]
    cdef const uint8_t* own
    costs = []
    for i in range(m):
        own, cost = <uint8_t*>labels.data + i * size, None
        if i and table == NULL and nodes.width == edges.width == 4:
            cost = cost_after(layout, own, label_count, nodes, edges, costs[i - 1])
        if cost is None:
            cost = cost_of(layout, own, label_count, nodes, edges, table)
        costs.append(cost)
    return costs


cdef wide count_pairs(
    const labels_t* labels, Py_ssize_t m, Py_ssize_t nodes, int64_t* by_node, int64_t* total
) noexcept nogil:
    cdef uint16_t others[CHUNK]
    cdef const labels_t* own
    cdef const labels_t* earlier
    cdef Py_ssize_t start = 0, count, first, second, i
    cdef int32_t pairs
    while start < nodes:
        count = min(<Py_ssize_t>CHUNK, nodes - start)
        memset(others, 0, sizeof(others))
        pairs = 0
        for first in range(1, m):
            own = labels + first * nodes + start
            # A labeling that repeats the one before differs from the same others.
            if memcmp(own, own - nodes, count * sizeof(labels_t)):
                memset(others, 0, sizeof(others))
                for second in range(first):
                    earlier = labels + second * nodes + start
                    for i in range(count):
                        others[i] += own[i] != earlier[i]
                pairs = 0
                for i in range(count):
                    pairs += others[i]
            total[0] += pairs
            for i in range(count if by_node != NULL and pairs else 0):
                by_node[start + i] += others[i]
        start += CHUNK


def differing_pairs(labelings, by_node=None):
    """How often two of under 65,536 labelings differ at a node; also added to int64 `by_node`."""
    cdef Span labels = span(labelings)
    cdef Py_ssize_t m, nodes
    m, nodes = labelings.shape
    cdef int64_t* counts = <int64_t*>data(by_node, nodes, 8)
    cdef int64_t total = 0
    with nogil:
        if labels.width == 1:
            count_pairs(<uint8_t*>labels.data, m, nodes, counts, &total)
        else:
            count_pairs(<uint16_t*>labels.data, m, nodes, counts, &total)
    return total
