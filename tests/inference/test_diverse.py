from itertools import combinations

import numpy as np
import pytest
from brute_force import all_tuples, hamming, random_grid, random_problem

from napari_divmbest import Energy, diverse, minimize
from napari_divmbest.energy.measures import Hamming, NodeDiversity, NodeSplitDiversity


def distinct_labels(labelings):
    """Concave in the number of ones, and no sum over pairs. Labelings lie along axis 0."""
    return 1 + (np.diff(np.sort(labelings, axis=0), axis=0) > 0).sum(axis=0)


def first_apart(labelings):
    """Not symmetric in the labelings."""
    return (labelings[1:] != labelings[0]).sum(axis=0) ** 2


def measures(problem, seed):
    """Each kind of node measure, with its plain definition on (..., m, n)."""
    rng, (nodes, labels) = np.random.default_rng(seed), problem.unary.shape
    weights = rng.integers(0, 4, nodes) / (1 + seed % 2)
    table = rng.integers(0, 3, (nodes, labels, labels))
    table = table + table.swapaxes(1, 2)

    def split(y):
        pairs = combinations(np.moveaxis(y, -2, 0), 2)
        return sum(table[np.arange(nodes), a, b].sum(axis=-1) for a, b in pairs)

    def summed(function):
        return lambda y: function(np.moveaxis(y, -2, 0)).sum(axis=-1)

    shape = problem.energy.shape
    return {
        "hamming": (Hamming(), hamming),
        "weighted": (Hamming(weights.reshape(shape)), lambda y: hamming(y, weights)),
        "split": (NodeSplitDiversity(table.reshape(*shape, labels, labels)), split),
        "distinct": (NodeDiversity(distinct_labels), summed(distinct_labels)),
        "lopsided": (NodeDiversity(first_apart), summed(first_apart)),
    }


KINDS = ["hamming", "weighted", "split", "distinct", "lopsided"]


def objective(problem, labelings, diversity, definition=hamming):
    labelings = np.asarray(labelings, np.intp)
    return problem.value(labelings).sum(axis=-1) - diversity * definition(labelings)


def raveled(result):
    return result.labels.reshape(len(result.labels), -1)


@pytest.mark.parametrize("seed", range(80))
def test_joint_is_the_optimum_for_two_labels(seed):
    m, nodes = [(1, 6), (2, 6), (3, 4), (4, 4), (5, 3), (7, 2), (8, 2)][seed % 7]
    problem, diversity = random_problem(seed, nodes, 2), [0, 1, 0.45, 3, 50][seed % 5]
    result = diverse(problem.energy, m, diversity)
    assert result.exact
    assert result.labels.shape == (m, *problem.energy.shape)
    assert result.objective == result.bound == pytest.approx(problem.joint_minimum(m, diversity))
    assert result.energies == pytest.approx(problem.value(raveled(result)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_two_labels_are_exact_whenever_they_say_so(seed, kind):
    problem = random_problem(seed, 4, 2)
    measure, definition = measures(problem, seed)[kind]
    result = diverse(problem.energy, 3, 2, measure=measure)
    assert result.objective == pytest.approx(objective(problem, raveled(result), 2, definition))
    assert result.exact or kind in ("split", "lopsided")
    if result.exact:
        assert result.objective == pytest.approx(problem.joint_minimum(3, 2, definition))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(10))
def test_each_greedy_labeling_is_the_best_against_the_earlier(seed, kind):
    problem = random_problem(seed, 6, 2)
    measure, definition = measures(problem, seed)[kind]
    found = raveled(diverse(problem.energy, 4, 1.5, "greedy", measure=measure))
    assert problem.value(found[0]) == pytest.approx(problem.minimum())
    for count in 2, 3, 4:
        sets = np.repeat(found[None, :count], 64, axis=0)
        sets[:, -1] = problem.labelings()
        best = objective(problem, sets, 1.5, definition).min()
        assert objective(problem, found[:count], 1.5, definition) == pytest.approx(best)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_no_move_of_a_tuple_improves_the_clique_encoding(seed, kind):
    metric = ["potts", "metric", "semi", "semi"][seed % 4]
    problem = random_problem(seed, 6, 3, metric)
    measure, definition = measures(problem, seed)[kind]
    result = diverse(problem.energy, 2, 2, "clique", measure=measure)
    found, choices = raveled(result), all_tuples(2, 6).astype(bool)[:, None]
    assert result.objective == pytest.approx(objective(problem, found, 2, definition))
    tuples = all_tuples(3, 2)[..., None]
    if metric == "semi":
        moved = [
            np.where((found == a).all(0) | (found == b).all(0), np.where(choices, a, b), found)
            for a, b in combinations(tuples, 2)
        ]
    else:
        moved = [np.where(choices, alpha, found) for alpha in tuples]
    assert objective(problem, moved, 2, definition).min() >= result.objective - 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_each_block_of_a_truncated_clique_is_optimised_against_the_earlier(seed):
    problem = random_problem(seed, 6, 3, "metric")
    found = raveled(diverse(problem.energy, 5, 2, "clique", k=2))
    choices = all_tuples(2, 6).astype(bool)[:, None]
    for start, stop in (0, 2), (2, 4), (4, 5):
        for alpha in all_tuples(3, stop - start):
            sets = np.repeat(found[None, :stop], 64, axis=0)
            sets[:, start:] = np.where(choices, alpha[:, None], found[start:stop])
            assert objective(problem, sets, 2).min() >= objective(problem, found[:stop], 2) - 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_k_runs_from_greedy_to_the_full_clique(seed):
    energy = random_problem(seed, 30, 3).energy
    one, full = (diverse(energy, 3, 2, "clique", k=k).labels for k in (1, 3))
    assert np.array_equal(one, diverse(energy, 3, 2, "greedy").labels)
    assert np.array_equal(full, diverse(energy, 3, 2, "clique").labels)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_joint_is_never_worse_than_greedy(seed, kind):
    problem = random_problem(seed, 40, 4, ["potts", "metric", "semi", "potts"][seed % 4])
    measure, definition = measures(problem, seed)[kind]
    m = 2 + seed % 5
    joint, greedy = (
        diverse(problem.energy, m, 2, method, measure=measure) for method in ("joint", "greedy")
    )
    assert joint.objective == pytest.approx(objective(problem, raveled(joint), 2, definition))
    assert joint.objective <= greedy.objective + 1e-9
    assert not joint.exact


def test_joint_nearly_always_finds_the_optimum_of_small_problems():
    problems = [random_problem(seed, 3, 3) for seed in range(60)]
    gaps = [diverse(p.energy, 3, 3).objective - p.joint_minimum(3, 3) for p in problems]
    assert min(gaps) > -1e-9
    assert np.count_nonzero(np.array(gaps) > 1e-9) <= 3


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("shape", [(200, 190), (30, 36, 36)])
def test_joint_beats_greedy_on_large_grids_and_keeps_hard_constraints(shape, kind):
    problem = random_grid(np.random.default_rng(0), shape, 3, diagonals=False)
    waves = np.sin(np.indices(shape).sum(axis=0)[..., None] / 12 + [0, 2, 4])
    unary = problem.energy.unary / 4 + 3 * waves
    unary[::9, ::9, ..., 1:] = np.inf
    energy = Energy.grid(unary, problem.energy.weights, problem.energy.neighbours.offsets)
    measure, _ = measures(problem, 0)[kind]
    joint, greedy = (diverse(energy, 3, 1, way, measure=measure) for way in ("joint", "greedy"))
    assert joint.objective < greedy.objective
    assert not joint.labels[:, ::9, ::9].any()


@pytest.mark.parametrize("method", ["joint", "greedy", "clique"])
@pytest.mark.parametrize("labels", [2, 3])
def test_the_map_labeling_can_be_kept(labels, method):
    energy = random_problem(1, 30, labels).energy
    result = diverse(energy, 3, 5, method, keep_map=True)
    assert len(result.labels) == 3
    assert np.array_equal(result.labels[0], minimize(energy).labels)


@pytest.mark.parametrize("seed", range(10))
def test_around_a_kept_map_two_labels_are_still_the_best(seed):
    problem = random_problem(seed, 4, 2)
    result = diverse(problem.energy, 3, 3, keep_map=True)
    sets = np.repeat(raveled(result)[None], 256, axis=0)
    sets[:, 1:] = problem.labelings()[all_tuples(16, 2)]
    assert result.objective == pytest.approx(objective(problem, sets, 3).min())


def test_a_clique_that_would_take_hours_names_a_k_that_would_not():
    energy = random_problem(1, 3000, 21).energy
    with pytest.raises(ValueError, match=r"hours; use k=3"):
        diverse(energy, 15, 1, "clique")


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"m": 0}, ValueError, "m must"),
        ({"m": 2.5}, ValueError, "m must"),
        ({"m": 10**9}, ValueError, "m must"),
        ({"diversity": -1}, ValueError, "diversity must"),
        ({"diversity": np.nan}, ValueError, "diversity must"),
        ({"diversity": 2**70}, OverflowError, "lambda times M"),
        ({"diversity": 1e308}, OverflowError, "lambda times M"),
        ({"method": "best"}, ValueError, "no method 'best'"),
        ({"k": 2}, ValueError, "only to method='clique'"),
        ({"k": 0, "method": "clique"}, ValueError, "k must"),
        ({"measure": "label_cost"}, ValueError, "method='greedy'"),
        ({"measure": Hamming([1, -1])}, ValueError, "negative"),
        ({"measure": NodeSplitDiversity([[0, 1], [2, 0]])}, ValueError, "symmetric"),
        ({"measure": NodeDiversity(np.sum)}, ValueError, "shape"),
    ],
)
def test_bad_requests_are_refused_by_cause(arguments, error, cause):
    energy = Energy.graph([[0, 1], [1, 0]], [[0, 1]], [1])
    with pytest.raises(error, match=cause):
        diverse(energy, **{"m": 3, "diversity": 1} | arguments)
