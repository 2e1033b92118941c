from itertools import combinations

import numpy as np
import pytest
from brute_force import all_tuples, random_grid, random_problem

from napari_divmbest import Energy, minimize
from napari_divmbest.inference.cutter import Cutter, WarmStart
from napari_divmbest.inference.integer import to_integers
from napari_divmbest.inference.moves import fuse

CHOICES = all_tuples(2, 8).astype(bool)


@pytest.mark.parametrize("metric", ["potts", "metric"])
@pytest.mark.parametrize("seed", range(30))
def test_each_expansion_move_is_the_best_one(seed, metric):
    problem, rng = random_problem(seed, 8, 4, metric), np.random.default_rng(seed)
    integers = to_integers(problem.energy)
    cutter = Cutter(integers.neighbours, integers.unary.dtype, warm=WarmStart())
    for alpha in [0, 1, 2, 3] * 2:
        labels = rng.integers(0, 4, 8, dtype=np.uint16)
        taken = fuse(integers, cutter, labels, np.full_like(labels, alpha), alpha)
        best = problem.value(np.where(CHOICES, alpha, labels)).min()
        assert problem.value(np.where(taken, alpha, labels)) == pytest.approx(best)


@pytest.mark.parametrize("metric", ["potts", "metric"])
@pytest.mark.parametrize("seed", range(30))
def test_no_expansion_improves_the_result(seed, metric):
    problem = random_problem(seed, 8, 4, metric)
    result = minimize(problem.energy)
    labels = result.labels.ravel()
    assert result.energy == pytest.approx(problem.value(labels))
    assert not result.exact
    for alpha in range(4):
        assert problem.value(np.where(CHOICES, alpha, labels)).min() >= result.energy - 1e-9


@pytest.mark.parametrize("seed", range(30))
def test_no_swap_improves_the_result_for_a_semi_metric(seed):
    problem = random_problem(seed, 8, 4, "semi")
    result = minimize(problem.energy)
    labels = result.labels.ravel()
    assert result.energy == pytest.approx(problem.value(labels))
    for pair in combinations(range(4), 2):
        swapped = np.where(np.isin(labels, pair), np.where(CHOICES, *pair), labels)
        assert problem.value(swapped).min() >= result.energy - 1e-9


@pytest.mark.parametrize("metric", ["potts", "metric", "semi"])
@pytest.mark.parametrize("seed", range(10))
def test_forbidden_labels_are_never_taken(seed, metric):
    problem, rng = random_problem(seed, 24, 4, metric), np.random.default_rng(seed)
    forbidden = rng.permuted(np.tile([True, True, False, seed % 2 == 0], (24, 1)), axis=1)
    unary = np.where(forbidden, np.inf, problem.unary)
    energy = Energy.graph(unary, problem.edges, 50 * problem.weights, problem.metric / 3)
    assert not forbidden[np.arange(24), minimize(energy).labels].any()


def test_the_thread_count_does_not_change_the_labels(monkeypatch):
    energy = random_grid(np.random.default_rng(0), (230, 220), 4, "metric").energy
    results = []
    for threads in "1", "3":
        monkeypatch.setenv("DIVMBEST_THREADS", threads)
        results.append(minimize(energy).labels)
    assert np.array_equal(*results)


def test_one_label_and_more_than_a_byte_of_labels():
    assert minimize(Energy.graph([[4], [5]], [[0, 1]], [3])).energy == 9
    unary = np.full((2, 300), 9)
    unary[0, 299] = unary[1, 3] = 0
    assert minimize(Energy.graph(unary, [[0, 1]], [1])).labels.tolist() == [299, 3]
