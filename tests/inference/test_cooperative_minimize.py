from itertools import product
from threading import Event

import numpy as np
import pytest
from cooperative_reference import noisy_image_energy, random_problem

from napari_divmbest import Cancelled, Energy, minimize
from napari_divmbest.inference import WarmStart
from napari_divmbest.inference.cooperative import freeze
from napari_divmbest.inference.cooperative.network import PricedNetwork
from napari_divmbest.inference.cooperative.search import Search

SLACK = 1e-9


def check_claims(problem, result):
    minimum = problem.minimum()
    assert result.energy == pytest.approx(problem.values(result.labels.reshape(1, -1))[0])
    assert result.bound <= minimum + SLACK
    assert result.exact == (result.bound == result.energy)
    return minimum


@pytest.mark.parametrize("kind", ["threshold", "breakpoints"])
def test_two_labels_reach_and_prove_the_minimum(kind):
    for seed in range(300):
        problem = random_problem(seed, kind=kind, count=1 + seed % 7)
        result = minimize(problem.energy)
        assert result.energy == pytest.approx(check_claims(problem, result), abs=SLACK)
        assert result.exact


def test_greedy_claims_only_what_it_proved_and_beats_the_plain_cut():
    misses = 0
    for seed in range(300):
        problem = random_problem(seed, count=1 + seed % 7)
        result = minimize(problem.energy, search="greedy")
        misses += result.energy > check_claims(problem, result) + SLACK
        assert result.energy <= problem.energy(minimize(problem.plain).labels) + SLACK
    assert misses < 15


def test_many_groups_are_proven_on_request():
    for seed in range(10):
        problem = random_problem(seed, count=40)
        check_claims(problem, minimize(problem.energy))
        assert minimize(problem.energy, search="exact").energy == pytest.approx(problem.minimum())


def test_a_proof_that_is_out_of_reach_ends_with_its_bound(monkeypatch):
    monkeypatch.setattr("napari_divmbest.inference.cooperative.solver._AFFORDABLE_CUTS", (8, 8))
    energy = noisy_image_energy(0, shape=(30, 30), count=40)
    result, greedy = minimize(energy), minimize(energy, search="greedy")
    assert not result.exact
    assert greedy.bound <= result.bound < result.energy <= greedy.energy


@pytest.mark.parametrize("epsilon", [0.3, 0.01, None, 0])
def test_any_concave_function_is_within_its_factor(epsilon):
    factor = 1 + (1e-3 if epsilon is None else epsilon)
    for seed in range(60):
        problem = random_problem(seed, kind="curve", count=1 + seed % 4)
        result, base = minimize(problem.energy, epsilon=epsilon), problem.base()
        check_claims(problem, result)
        assert result.energy - base <= factor * (result.bound - base) + SLACK


@pytest.mark.parametrize(
    ("kind", "count", "search"),
    [("threshold", 3, "auto"), ("breakpoints", 2, "auto"), ("threshold", 7, "exact")],
)
def test_no_expansion_improves_exact_moves(kind, count, search):
    for seed in range(60):
        problem = random_problem(seed, 3, count, kind)
        result, labelings = minimize(problem.energy, search=search), problem.labelings()
        check_claims(problem, result)
        for alpha in range(3):
            reachable = ((labelings == result.labels.ravel()) | (labelings == alpha)).all(axis=1)
            assert result.energy <= problem.values(labelings[reachable]).min() + SLACK


@pytest.mark.parametrize("search", ["auto", "greedy"])
def test_theorem_1_holds(search):
    for seed in range(80):
        least_slope = (0.2, 0.5, 0.9)[seed % 3]
        problem = random_problem(seed, 3 + seed % 2, least_slope=least_slope)
        result, base = minimize(problem.energy, search=search), problem.base()
        minimum = check_claims(problem, result)
        assert result.energy - base <= 2 / least_slope * (minimum - base) + SLACK


def test_more_labels_with_any_function_return_a_bound():
    for seed in range(30):
        problem = random_problem(seed, 3, kind="curve")
        result = minimize(problem.energy)
        check_claims(problem, result)
        assert result.bound >= problem.base() - SLACK


@pytest.mark.parametrize("search", ["auto", "greedy"])
def test_the_energy_never_rises(search, monkeypatch):
    visited, offer, greedy = [], PricedNetwork.offer, Search.greedy

    def remember(network, kept, alpha):
        network.offered = kept
        offer(network, kept, alpha)

    def record(search, side):
        visited.append(search.network.offered)
        return greedy(search, side)

    monkeypatch.setattr(PricedNetwork, "offer", remember)
    monkeypatch.setattr(Search, "greedy", record)
    falls = 0
    for seed in range(5):
        visited.clear()
        energy = noisy_image_energy(seed, 4, shape=(28, 12), count=3)
        final = minimize(energy, search=search).energy
        values = [*energy.values(np.array(visited)), final]
        assert values == sorted(values, reverse=True)
        falls += final < values[0]
    assert falls


@pytest.mark.parametrize("terms", [{"thresholds": [3e-9] * 3, "slope": 0.1}, {"function": "sqrt"}])
def test_tiny_weights_beside_hard_constraints(terms):
    for seed in range(0, 40, 2):
        problem = random_problem(seed, count=3)
        unary, weights = problem.plain.unary * 1e-9, problem.plain.weights * 1e-9
        unary[0], unary[1], weights[0] = (1e15, 0), (0, np.inf), 1e14
        groups = problem.groups.copy()
        groups[0] = -1
        plain = Energy.graph(unary, problem.plain.neighbours.edges, weights)
        energy = plain.cooperative(groups, **terms)
        minimum = min(energy.values(problem.labelings().astype(np.uint8)))
        assert minimize(energy, epsilon=0).energy == pytest.approx(minimum, rel=1e-6, abs=0)


@pytest.mark.parametrize("labels", [1, 2, 3])
@pytest.mark.parametrize("terms", [{"thresholds": [], "slope": 0}, {"function": "sqrt"}])
@pytest.mark.parametrize("edges", [[], [[0, 1]]])
def test_energies_without_groups_or_edges(labels, terms, edges):
    plain = Energy.graph(np.array([[3, 0, 2], [0, 4, 1]])[:, :labels], edges, [5] * len(edges))
    result = minimize(plain.cooperative([[-1, -1]] * len(edges), **terms))
    assert result.energy == minimize(plain).energy


@pytest.mark.parametrize("labels", [2, 3])
def test_threads_and_warm_starts_leave_the_answer_alone(labels, monkeypatch):
    warm, energy = WarmStart(), noisy_image_energy(1, labels, count=3)
    monkeypatch.setenv("DIVMBEST_THREADS", "2")
    minimize(noisy_image_energy(0, labels, count=3), search="greedy", warm=warm)
    labeling = minimize(energy, search="greedy", warm=warm).labels
    monkeypatch.setenv("DIVMBEST_THREADS", "1")
    assert np.array_equal(labeling, minimize(energy, search="greedy").labels)


def test_cancelling():
    cancel = Event()
    cancel.set()
    with pytest.raises(Cancelled):
        minimize(random_problem(0).energy, cancel=cancel)


@pytest.mark.parametrize("option", [{"search": "fast"}, {"epsilon": -1}, {"epsilon": np.nan}])
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        minimize(random_problem(0).energy, **option)


@pytest.mark.parametrize("name", ["bee", "darktree", "insectjaw", "oct"])
def test_the_authors_optima_are_reached_and_proven(data, name):
    stored = np.load(data / "energies" / f"cooperative_{name}.npz")
    plain = Energy.grid(stored["unary"], stored["weights"], stored["offsets"])
    result = minimize(plain.cooperative(stored["groups"], stored["thresholds"], stored["slope"]))
    assert result.exact
    assert result.energy == pytest.approx(stored["optimum"], abs=0.005)  # they round thresholds


def test_message_passing_tightens_the_bound_of_more_labels():
    tighter = 0
    for seed in range(30):
        problem = random_problem(seed, 3)
        result, unaided = minimize(problem.energy, bound=True), minimize(problem.energy)
        check_claims(problem, result)
        assert result.bound >= unaided.bound
        tighter += result.bound > unaided.bound
        plain = minimize(problem.plain, bound=True)
        assert plain.bound <= min(problem.plain.values(problem.labelings())) + SLACK
    assert tighter > 15


@pytest.mark.parametrize(("shape", "scale"), [((96, 400), 1), ((20, 30), 10**7), ((20, 30), 0.37)])
def test_the_proof_agrees_with_a_fresh_cut_for_every_choice_of_pieces(shape, scale):
    model = noisy_image_energy(3, shape=shape, count=4)
    plain = Energy.grid(model.unary * scale, model.weights * scale, model.neighbours.offsets)
    groups = model.cooperation.groups.reshape(*plain.weights.shape, 2)
    energy = plain.cooperative(groups, model.cooperation.costs.starts[:, 0, 1] * scale * 12, 0.25)
    cuts = (freeze(plain, groups, np.c_[list(slopes)]) for slopes in product([1, 0.25], repeat=4))
    least = min(energy(minimize(cut).labels) for cut in cuts)
    assert minimize(energy).energy == pytest.approx(least, rel=1e-12)
