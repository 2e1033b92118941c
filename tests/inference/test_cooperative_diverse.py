import numpy as np
import pytest
from cooperative_reference import random_problem

from napari_divmbest import diverse, minimize
from napari_divmbest.energy.measures import Hamming
from napari_divmbest.inference import ladder

SLACK = 1e-9


def distances(labelings, others):
    """From each labeling to all the others together."""
    return (labelings[:, None] != others).sum(axis=(1, 2))


def check_objective(problem, result, diversity):
    found = result.labels.reshape(len(result.labels), -1)
    assert result.energies == pytest.approx(problem.values(found))
    reward = diversity * distances(found, found).sum() / 2
    assert result.objective == pytest.approx(result.energies.sum() - reward)
    assert not result.exact
    return found


@pytest.mark.parametrize("labels", [2, 3, 4])
@pytest.mark.parametrize("search", ["auto", "greedy"])
def test_joint_is_never_worse_than_greedy(labels, search):
    better = 0
    for seed in range(20):
        problem, m, diversity = random_problem(seed, labels), 2 + seed % 3, (1, 2.5)[seed % 4 > 1]
        joint, greedy = (
            diverse(problem.energy, m, diversity, method, search=search)
            for method in ("joint", "greedy")
        )
        check_objective(problem, joint, diversity)
        assert joint.objective <= greedy.objective
        better += joint.objective < greedy.objective
    assert better


def test_each_greedy_labeling_is_the_best_next_one():
    for seed in range(30):
        problem = random_problem(seed)
        found = check_objective(problem, diverse(problem.energy, 3, 2, "greedy"), 2)
        labelings = problem.labelings()
        for index in range(3):
            both = np.vstack([found[index], labelings])
            biased = problem.values(both) - 2 * distances(both, found[:index])
            assert biased[0] <= biased.min() + SLACK


@pytest.mark.parametrize(("labels", "most_misses"), [(2, 2), (3, 6)])
def test_pairs_lie_between_the_bound_and_mostly_at_the_optimum(labels, most_misses):
    misses = 0
    for seed in range(40):
        problem, diversity = random_problem(seed, labels), 1 + seed % 4
        labelings = problem.labelings()
        values = problem.values(labelings)
        apart = (labelings[:, None] != labelings).sum(axis=2)
        optimum = (values[:, None] + values - diversity * apart).min()
        result = diverse(problem.energy, 2, diversity)
        assert optimum <= result.objective + SLACK
        assert labels > 2 or result.bound <= optimum + SLACK
        misses += result.objective > optimum + SLACK
    assert misses <= most_misses


def test_without_a_discount_two_labels_reach_the_plain_optimum():
    for seed in range(15):
        problem = random_problem(seed, count=2)
        energy = problem.plain.cooperative(problem.groups, [np.inf] * 2, 0)
        assert diverse(energy, 4, 1.5).objective == pytest.approx(
            diverse(problem.plain, 4, 1.5).objective
        )


@pytest.mark.parametrize("labels", [2, 3])
def test_the_map_clique_encoding_weights_and_curves(labels):
    for seed in range(6):
        energy = random_problem(seed, labels, count=2, kind="curve").energy
        measure = Hamming(np.random.default_rng(seed).random(energy.shape))
        greedy = diverse(energy, 3, 2, "greedy", measure=measure)
        kept = diverse(energy, 3, 2, measure=measure, keep_map=True)
        assert np.array_equal(kept.labels[0], minimize(energy).labels)
        assert kept.objective <= greedy.objective
        assert diverse(energy, 3, 2, "clique", k=2, measure=measure).objective <= greedy.objective


def test_solvers_for_plain_energies_refuse():
    energy = random_problem(0).energy
    with pytest.raises(ValueError, match="cooperative"):
        ladder(energy, [0, 1])
    with pytest.raises(ValueError, match="cooperative"):
        diverse(energy, 2, 1, "greedy", measure="label_cost")


@pytest.mark.parametrize("labels", [2, 3])
def test_a_bound_that_is_asked_for_holds_for_every_method(labels):
    for seed in range(6):
        energy = random_problem(seed, labels).energy
        bound = diverse(energy, 2, 2, "greedy", bound=True).bound
        assert bound <= diverse(energy, 2, 2).objective + SLACK
