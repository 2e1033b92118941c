"""The minimum cut of a network, or of a strip of a grid."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from arrays cimport data
from cloning cimport wide
from diffusion cimport RUN, level_edges, level_stretch, mark_mixed, mark_shore
from marks cimport list_marked
from napari_divmbest._ext.layout cimport Layout
from napari_divmbest._ext.network cimport Network
from search cimport OUTSIDE, UNREACHED, Search, maximise_flow, report_work, shrink_to_shore
from topology cimport CHUNK, Graph, Grid, Topology, cost_t, flattened, node_t

cdef enum:
    TILE = 128  # runs
    MOST_SWEEPS = 128
    MOST_GRAPH_SWEEPS = 8
    EDGES_PER_USEFUL_ONE = 16  # above which a sweep of a graph costs more than it saves
    SAVED_PER_SHORE_NODE = 1400  # by a round of diffusion, in the time of a node's sweep


cdef wide level_runs(
    Grid* grid, cost_t* residual, cost_t* excess, const uint8_t* active,
    Py_ssize_t start, Py_ssize_t stop, Py_ssize_t run, Py_ssize_t stop_run,
) noexcept nogil:
    cdef Py_ssize_t first
    while run < stop_run:
        first = run
        while run < stop_run and active[run]:
            run += 1
        if run > first:
            level_stretch(grid, residual, excess, start + first * RUN, start + run * RUN, stop)
        run += 1


cdef int diffuse(
    Grid* grid, cost_t* residual, cost_t* excess, const uint8_t* active, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t margin, Py_ssize_t sweeps, Search* search, object poll,
) except -1 nogil:
    """Sweep in an order that keeps the nodes in the cache from one sweep to the next.

    Each sweep follows one stretch (a row, or a slice) behind the last. A large slice is taken a
    tile at a time, and there each sweep also stays one row behind.
    """
    cdef Py_ssize_t runs = (stop - start + RUN - 1) // RUN, stretch = margin // RUN + 1
    cdef Py_ssize_t row = 0, slot, tile = 0, lead, sweep, base, first, last
    for slot in range(2 * grid.directions):
        if stretch > TILE and grid.step[slot] < margin // 8:
            row = max(row, grid.step[slot] // RUN + 1)
    while tile < stretch + sweeps * row:
        for lead in range(runs // stretch + sweeps):
            for sweep in range(min(sweeps, lead + 1)):
                base = (lead - sweep) * stretch
                first = base + max(tile - sweep * row, 0)
                last = min(base + min(tile + TILE - sweep * row, stretch), runs)
                if first < last:
                    level_runs(grid, residual, excess, active, start, stop, first, last)
                    report_work(search, last - first, poll)
        tile += TILE
    return 0


cdef wide start_search(
    Topology* t, const cost_t* excess, Search* search, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef int32_t* distance = search.distance
    cdef node_t* band = search.band
    cdef int32_t nearest[CHUNK]
    cdef const int32_t* own
    cdef int32_t on_shore
    cdef uint8_t shore[CHUNK + 8]
    cdef Py_ssize_t node, first = start, count, direction, step, i, size = 0
    for node in range(start, stop):
        distance[node] = 0 if excess[node] < 0 else UNREACHED
    while first < stop:
        count = min(<Py_ssize_t>CHUNK, stop - first)
        own, on_shore = distance + first, 0
        for i in range(count):
            nearest[i] = own[i] if Topology is Grid else 0
            on_shore |= own[i]
        if Topology is Grid:
            for direction in range(t.directions if on_shore else 0):
                step, on_shore = t.step[direction], 0
                for i in range(count):
                    nearest[i] &= own[i + step] & own[i - step]
                    on_shore |= own[i] ^ nearest[i]
        if on_shore:
            for i in range(count):
                shore[i] = own[i] != nearest[i]
            size += list_marked(shore, count, <node_t>first, band + size)
        first += count
    search.band_size = size


cdef wide read_sides(const int32_t* distance, uint8_t* side, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(count):
        side[node] = distance[node] < UNREACHED


cdef flattened search_grid(
    Grid grid, cost_t* residual, cost_t* excess, Search search, object poll
) except * nogil:
    # The compiler unrolls the loops over neighbours in each copy that knows their number.
    if grid.directions == 2:
        maximise_flow(&grid, residual, excess, &search, poll)
    elif grid.directions == 3:
        maximise_flow(&grid, residual, excess, &search, poll)
    elif grid.directions == 4:
        maximise_flow(&grid, residual, excess, &search, poll)
    else:
        maximise_flow(&grid, residual, excess, &search, poll)


cdef int cut_strip(
    Grid* grid, cost_t* residual, cost_t* excess, Search* search, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t margin, Py_ssize_t sweeps, object poll,
) except -1 nogil:
    cdef uint8_t* active = <uint8_t*>search.queue  # idle until the search begins
    cdef Py_ssize_t i, saving, runs
    # A search in a volume strays out of the cache, so avoiding it saves more.
    cdef Py_ssize_t saved = SAVED_PER_SHORE_NODE * (4 if margin > TILE * RUN else 1)
    for i in range(margin):
        search.distance[start - 1 - i] = search.distance[stop + i] = OUTSIDE
    if sweeps:
        mark_mixed(grid, excess + start, stop - start, active)
        diffuse(grid, residual, excess, active, start, stop, margin, sweeps, search, poll)
    start_search(grid, excess, search, start, stop)
    sweeps = 8
    while sweeps <= MOST_SWEEPS:
        shrink_to_shore(grid, residual, search)
        saving = saved * (search.band_size - RUN) - (stop - start)
        if saving < 0:
            break
        runs = mark_shore(grid, search, start, stop, min(sweeps // 2, 8), active)
        if saving < sweeps * runs * RUN:
            break
        diffuse(grid, residual, excess, active, start, stop, margin, sweeps, search, poll)
        start_search(grid, excess, search, start, stop)
        sweeps *= 2
    search_grid(grid[0], residual, excess, search[0], poll)
    return 0


cdef int cut_graph(
    Graph graph, cost_t* residual, cost_t* excess, Search search, object poll
) except -1 nogil:
    for _ in range(<int>MOST_GRAPH_SWEEPS):
        report_work(&search, graph.edges // 8, poll)
        if level_edges(graph, residual, excess) * EDGES_PER_USEFUL_ONE < graph.edges:
            break
    start_search(&graph, excess, &search, 0, graph.nodes)
    return maximise_flow(&graph, residual, excess, &search, poll)


cdef int cut_nodes(
    Layout layout, cost_t* residual, cost_t* excess, Search* search, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t sweeps, object poll,
) except -1 nogil:
    if not layout.is_grid:
        return cut_graph(layout.graph, residual, excess, search[0], poll)
    return cut_strip(
        &layout.grid, residual, excess, search, start, stop, layout.margin, sweeps, poll
    )


def cut(Network network, side, Py_ssize_t sweeps, poll, Py_ssize_t strips=1, Py_ssize_t strip=0):
    """Maximise the flow within one of some equal `strips`, and mark the sink `side` there.

    Different strips can be cut at once. A grid first gets `sweeps` of diffusion wherever excess
    and deficit mix, which suits one that has no flow yet. `poll` is called every few milliseconds
    and may raise, which leaves a valid flow.
    """
    cdef Layout layout = network.layout
    cdef uint8_t* sides = <uint8_t*>data(side, layout.nodes, 1)
    cdef Py_ssize_t start = layout.nodes * strip // strips
    cdef Py_ssize_t stop = layout.nodes * (strip + 1) // strips
    cdef Search search
    search.distance = network.distance + strip * network.gap
    search.band = network.band + start + strip
    search.queue = network.queue + start + strip
    search.queue_size = stop - start
    search.work = 0
    with nogil:
        if network.width == 4:
            cut_nodes(
                layout, <int32_t*>network.residual, <int32_t*>network.excess, &search, start, stop,
                sweeps, poll,
            )
        else:
            cut_nodes(
                layout, <int64_t*>network.residual, <int64_t*>network.excess, &search, start, stop,
                sweeps, poll,
            )
        read_sides(search.distance + start, sides + start, stop - start)
