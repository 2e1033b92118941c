import pickle

import numpy as np
import pytest
from brute_force import grid_edges, half_neighbourhood, random_graph, random_grid, random_problem
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_flow

from napari_divmbest import Energy, minimize
from napari_divmbest._ext import loading
from napari_divmbest.inference import WarmStart, ladder, reusing_memory
from napari_divmbest.inference.cutter import Cutter
from napari_divmbest.reuse import allocate


def scipy_minimum(unary, edges, weights):
    nodes = np.arange(len(unary))
    source, sink = np.full_like(nodes, len(nodes)), np.full_like(nodes, len(nodes) + 1)
    least = unary.min(axis=1)
    tails = np.concatenate([edges[:, 0], edges[:, 1], source, nodes])
    heads = np.concatenate([edges[:, 1], edges[:, 0], nodes, sink])
    capacities = np.concatenate([weights, weights, unary[:, 1] - least, unary[:, 0] - least])
    capacities, tails, heads = np.array([capacities, tails, heads], np.int32)
    graph = coo_array((capacities, (tails, heads)), shape=(len(nodes) + 2,) * 2)
    return maximum_flow(graph.tocsr(), len(nodes), len(nodes) + 1).flow_value + least.sum()


@pytest.mark.parametrize("seed", range(150))
def test_cut_is_the_minimum_with_the_fewest_ones(seed):
    problem = random_problem(seed, nodes=[1, 6, 8, 12, 9][seed % 5], labels=2)
    result = minimize(problem.energy)
    labelings = problem.labelings()
    values = problem.value(labelings)
    assert result.exact
    assert result.energy == result.bound == pytest.approx(values.min())
    assert result.energy == pytest.approx(problem.energy(result.labels))
    assert np.array_equal(result.labels.ravel(), labelings[values == values.min()].min(axis=0))


@pytest.mark.parametrize("seed", range(60))
def test_directed_cuts_stay_exact_as_the_capacities_change(seed):
    problem = random_problem(6 * (seed // 2) + 1 + seed % 2, nodes=8, labels=2)
    rng, neighbours = np.random.default_rng(seed), problem.energy.neighbours
    cutter = Cutter(neighbours, np.dtype(np.int64), warm=WarmStart())
    labelings = problem.labelings()
    real = np.flatnonzero(problem.energy.weights)
    first, second = (labelings[:, end] for end in neighbours.ends(real))
    zeros, ones = np.zeros(8, np.uint16), np.ones(8, np.uint16)
    for _ in range(6):
        unary = rng.integers(0, 12, (8, 2))
        weights = np.zeros(problem.energy.weights.size, np.int64)
        weights[real] = rng.integers(0, 4, len(real))
        directed = rng.integers(0, 4, (2, 2)) * [[0, 1], [1, 0]]
        values = unary[np.arange(8), labelings].sum(axis=1)
        values += directed[first, second] @ weights[real]
        side = cutter.solve(loading.load_move, unary, weights, directed, zeros, ones)
        assert np.array_equal(side, labelings[values == values.min()].min(axis=0))


@pytest.mark.parametrize("diagonals", [False, True])
@pytest.mark.parametrize("shape", [(190, 181), (40, 30, 29), (3, 101, 99), (2, 700), (3000,)])
def test_large_grids_agree_with_scipy_on_any_threads(shape, diagonals, monkeypatch):
    rng = np.random.default_rng(len(shape))
    offsets = half_neighbourhood(len(shape), diagonals)
    waves = 6 * np.sin(np.indices(shape) / 5).sum(axis=0)
    unary = rng.integers(0, 60, (*shape, 2)) + np.stack([waves, -waves], axis=-1).astype(int)
    weights = rng.integers(0, 120 // len(offsets), (len(offsets), *shape))
    edges, places = grid_edges(shape, offsets)
    expected = scipy_minimum(unary.reshape(-1, 2), edges, weights.ravel()[places])
    as_graph = minimize(Energy.graph(unary.reshape(-1, 2), edges, weights.ravel()[places]))
    assert 0 < as_graph.labels.mean() < 1
    for threads in "1", "2", "5":
        monkeypatch.setenv("DIVMBEST_THREADS", threads)
        result = minimize(Energy.grid(unary, weights, offsets))
        assert result.energy == expected
        assert np.array_equal(result.labels.ravel(), as_graph.labels)


@pytest.mark.parametrize("seed", range(5))
def test_large_graphs_agree_with_scipy(seed):
    problem = random_graph(np.random.default_rng(seed), 3000, 2)
    expected = scipy_minimum(problem.unary, problem.edges, problem.weights)
    assert minimize(problem.energy).energy == expected


@pytest.mark.parametrize("labels", [2, 4])
def test_a_warm_solve_equals_a_cold_one(labels):
    rng, warm = np.random.default_rng(0), WarmStart()
    for shape, floats in [((200, 170), False)] * 3 + [((200, 170), True), ((9, 9), False)] * 2:
        energy = random_grid(rng, shape, labels, floats=floats).energy
        assert np.array_equal(minimize(energy, warm=warm).labels, minimize(energy).labels)


@pytest.mark.parametrize("seed", range(24))
def test_each_rung_of_a_ladder_is_that_slopes_cut(seed):
    problem = random_problem(seed, nodes=60, labels=2)
    slopes = np.sort(np.random.default_rng(seed).integers(-12, 12, 1 + seed)) / (1 + seed % 2)
    ranks = ladder(problem.energy, slopes).ravel()
    for rung, slope in enumerate(slopes):
        tilted = Energy.graph(problem.unary - [0, slope], problem.edges, problem.weights)
        assert np.array_equal(ranks <= rung, minimize(tilted).labels)


@pytest.mark.parametrize("hard", [np.inf, 1e300, 2e7])
@pytest.mark.parametrize("seed", range(0, 30, 3))
def test_hard_constraints_do_not_drown_tiny_costs(seed, hard):
    problem = random_problem(seed, nodes=12, labels=2)
    problem.unary, problem.weights = abs(problem.unary) * 1e-12, problem.weights * 1e-12
    problem.unary[0, 0] = problem.unary[5, 1] = hard
    result = minimize(Energy.graph(problem.unary, problem.edges, problem.weights))
    assert result.energy == pytest.approx(problem.minimum(), rel=1e-9, abs=0)


@pytest.mark.parametrize("heavy", [1e12, 1e30, 1e300])
@pytest.mark.parametrize("seed", range(0, 30, 6))
def test_unbreakable_edges_do_not_drown_tiny_costs(seed, heavy):
    problem = random_problem(seed, nodes=12, labels=2)
    problem.unary, problem.weights = abs(problem.unary) * 1e-9, problem.weights * 1e-9
    problem.weights[:2] = heavy
    result = minimize(Energy.graph(problem.unary, problem.edges, problem.weights))
    assert result.energy == pytest.approx(problem.minimum(), rel=1e-9, abs=0)


@pytest.mark.parametrize("power", [25, 26, 28, 31, 40, 55])
def test_large_integers_are_exact(power):
    rng = np.random.default_rng(power)
    problem = random_grid(rng, (3, 3), 2)
    problem.unary = (problem.unary << power) + rng.integers(0, 3, problem.unary.shape)
    problem.weights = (problem.weights << power) + 1
    result = minimize(Energy.graph(problem.unary, problem.edges, problem.weights))
    assert result.energy == problem.minimum()


def test_with_no_edges_each_node_takes_its_cheapest_label():
    unary = [[1e-40, 0], [0, 1e-40], [np.inf, 7]]
    assert minimize(Energy.graph(unary, [], [])).labels.tolist() == [1, 0, 1]
    assert minimize(Energy.grid(unary, [], [])).labels.tolist() == [1, 0, 1]


def test_offsets_may_be_long():
    rng, offsets = np.random.default_rng(1), [(0, 3), (-2, 1), (9, 0), (1, -4)]
    unary, weights = rng.integers(0, 9, (5, 4, 2)), rng.integers(0, 6, (4, 5, 4))
    edges, places = grid_edges((5, 4), offsets)
    expected = scipy_minimum(unary.reshape(-1, 2), edges, weights.ravel()[places])
    assert minimize(Energy.grid(unary, weights, offsets)).energy == expected


def test_reused_memory_changes_no_answer():
    rng = np.random.default_rng(0)
    energies = [
        random_grid(rng, shape, labels, floats=floats).energy
        for shape in [(30, 31), (9, 9), (200, 170), (11, 12, 13)]
        for labels, floats in [(2, False), (3, True)]
    ] + [random_graph(rng, 500, 2).energy]
    expected = [minimize(energy).labels for energy in energies]
    with reusing_memory():
        found = [minimize(energy).labels for energy in energies]
    assert all(map(np.array_equal, found, expected))


def test_memory_is_handed_on_only_when_its_network_is_gone():
    neighbours = random_grid(np.random.default_rng(0), (20, 20), 2).energy.neighbours
    with reusing_memory():
        first, second = (Cutter(neighbours, np.dtype(np.int32)) for _ in range(2))
        excess = first.network.excess_view()
        assert not np.shares_memory(excess, second.network.excess_view())
        address = excess.ctypes.data
        del first, excess
        assert Cutter(neighbours, np.dtype(np.int32)).network.excess_view().ctypes.data == address


@pytest.mark.parametrize("seed", range(6))
def test_an_energy_can_be_sent_to_another_process(seed):
    energy = random_problem(seed, nodes=12, labels=3).energy
    sent = pickle.loads(pickle.dumps(energy))
    assert minimize(sent).energy == minimize(energy).energy


def test_memory_is_handed_on_only_when_no_view_of_it_is_left():
    with reusing_memory():
        view = allocate((4, 100), np.int32)[1:].T
        address = view.ctypes.data - 400
        other = allocate(1600, np.uint8)
        assert not np.shares_memory(view, other)
        del view
        assert allocate(300, np.float32).ctypes.data == address
