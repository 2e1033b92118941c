"""TRW-S against enumeration."""

import numpy as np
import pytest
from brute_force import hamming, random_grid, random_problem

from napari_divmbest import Cancelled, Energy, diverse, minimize
from napari_divmbest.energy.measures import Hamming, NodeDiversity, NodeSplitDiversity
from napari_divmbest.energy.set_measures import LabelCost
from napari_divmbest.inference.bounds import certify, check_bound, trws

each_metric = pytest.mark.parametrize("metric", ["potts", "metric", "semi"])


def check(result, optimum):
    assert result.bound <= optimum
    assert result.objective >= optimum - 1e-9
    if result.exact:
        assert result.objective == pytest.approx(optimum)


@each_metric
def test_the_bound_of_an_energy_is_valid_and_mostly_tight(metric):
    exact = []
    for seed in range(80):
        problem = random_problem(seed, 6, 1 + seed % 5, metric)
        result = trws(problem.energy)
        check(result, problem.minimum())
        assert result.objective == pytest.approx(problem.value(result.labels.ravel()))
        exact.append(result.exact)
    assert np.mean(exact) >= 0.9


def node_measures(rng, shape, labels):
    """Measures, each with its definition on (..., m, n)."""
    weights = rng.random(shape) * 2
    distances = rng.integers(-1, 4, (labels, labels))
    distances += distances.T

    def split(y):
        m = y.shape[-2]
        return sum(
            distances[y[..., i, :], y[..., j, :]].sum(-1) for i in range(m) for j in range(i)
        )

    return [
        (None, hamming),
        (Hamming(weights), lambda y: hamming(y, weights.ravel())),
        (NodeSplitDiversity(distances), split),
        (
            NodeDiversity(lambda y: 2 * y.max(axis=0) - y[-1] * y[0]),
            lambda y: (2 * y.max(axis=-2) - y[..., -1, :] * y[..., 0, :]).sum(-1),
        ),
    ]


@each_metric
@pytest.mark.parametrize(("nodes", "labels", "m"), [(4, 3, 2), (4, 2, 3), (3, 3, 3)])
def test_the_bound_of_a_clique_encoding_is_valid_and_mostly_tight(nodes, labels, m, metric):
    exact = []
    for seed in range(10):
        problem, diversity = random_problem(seed, nodes, labels, metric), [2, 5, 0.7][seed % 3]
        rng = np.random.default_rng(seed)
        for measure, definition in node_measures(rng, problem.energy.shape, labels):
            result = trws(problem.energy, m, diversity, measure)
            check(result, problem.joint_minimum(m, diversity, definition))
            found = result.labels.reshape(m, -1).astype(int)
            assert result.energies == pytest.approx(problem.value(found))
            assert result.objective == pytest.approx(
                problem.value(found).sum() - diversity * definition(found)
            )
            exact.append(result.exact)
    assert np.mean(exact) >= 0.8


@pytest.mark.parametrize("method", ["greedy", "clique", "joint"])
def test_results_carry_a_bound_on_request_and_keep_their_labels(method):
    for seed in range(20):
        problem = random_problem(seed, 4, 3)
        one = minimize(problem.energy, bound=True)
        assert one.bound <= problem.minimum() + 1e-12
        assert not one.exact or one.energy == pytest.approx(problem.minimum())
        plain, bounded = (diverse(problem.energy, 2, 4, method, bound=b) for b in (False, True))
        assert plain.bound is None
        assert np.array_equal(plain.labels, bounded.labels)
        optimum = problem.joint_minimum(2, 4)
        assert bounded.bound <= optimum + 1e-12  # an exact objective, summed in another order
        assert not bounded.exact or bounded.objective == pytest.approx(optimum)


def test_a_frustrated_cycle_keeps_its_gap():
    """Each node forbids one label. Two edges must be cut, but the relaxation cuts half of each."""
    energy = Energy.graph(100.0 * np.eye(3), [[0, 1], [1, 2], [0, 2]], [1, 1, 1])
    bound, exact = certify(energy, 2.0)
    assert (bound, exact) == (pytest.approx(1.5), False)


def test_a_whole_objective_rounds_its_bound_up():
    energy = Energy.graph(100 * np.eye(3, dtype=int), [[0, 1], [1, 2], [0, 2]], [1, 1, 1])
    assert certify(energy, 2) == (2, True)


def test_a_poor_value_is_not_called_exact():
    energy = Energy.graph([[0, 3], [2, 0]], [[0, 1]], [1])
    assert certify(energy, 2) == (1, False)


@pytest.mark.parametrize("huge", [np.inf, 1e15, 2**56])
def test_rounding_never_lifts_the_bound_above_the_optimum(huge):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        problem = random_grid(rng, (2, 3), 3, floats=not isinstance(huge, int))
        problem.unary[rng.integers(0, 6, 4), rng.integers(0, 2, 4)] = huge
        if huge != np.inf:
            problem.weights[0] = huge
            problem.unary[-1] += huge * (seed % 2)
        energy = Energy.graph(problem.unary, problem.edges, problem.weights)
        assert -np.inf < trws(energy).bound <= problem.minimum().item()


def test_a_grid_of_many_blocks_has_a_small_gap():
    problem = random_grid(np.random.default_rng(0), (90, 90), 2, diagonals=False)
    result = trws(problem.energy, 4, 1)
    assert result.bound >= result.objective - 1e-3 * abs(result.objective)


def test_the_shared_model_is_solved_to_its_known_optima(data):
    model = np.load(data / "energies" / "voc_2007_000170.npz")
    energy = Energy.graph(model["unary"], model["edges"], model["weights"])
    for m, diversity, optimum, _ in model["reference"][:4]:
        result = trws(energy, int(m), diversity)
        assert result.bound <= optimum * (1 + 1e-9)
        assert (result.bound, result.objective) == pytest.approx((optimum, optimum), rel=1e-4)


def test_limits_are_refused_at_once():
    energy = Energy.graph(np.zeros((3000, 21)), [], [])
    with pytest.raises(MemoryError, match="m=3 would fit"):
        check_bound(energy, 10**9)
    with pytest.raises(ValueError, match="a sum over nodes"):
        check_bound(energy, 2, LabelCost())


def test_cancelling_between_sweeps():
    class SetLater:
        asked = 0

        def is_set(self):
            self.asked += 1
            return self.asked > 3

    with pytest.raises(Cancelled):
        trws(random_grid(np.random.default_rng(0), (20, 20), 4).energy, cancel=SetLater())
