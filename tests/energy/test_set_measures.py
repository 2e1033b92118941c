"""The measures' values against their definitions, and the sequential method against enumeration."""

import math
from itertools import combinations
from threading import Event

import numpy as np
import pytest
from brute_force import all_tuples, random_grid, random_problem

from napari_divmbest import Cancelled, Energy, diverse
from napari_divmbest.energy.measure_names import as_measure, per_node
from napari_divmbest.energy.measures import Hamming
from napari_divmbest.energy.set_measures import (
    HammingBall,
    LabelCost,
    LabelTransitions,
    MeasureSequence,
    MeasureSum,
)
from napari_divmbest.inference.sequential import sequential

GAMMA = 0.5


def label_cost(problem, labels, earlier):
    return sum((labels == label).any(axis=-1) for label in np.unique(earlier))


def label_transitions(problem, labels, earlier):
    def has(labelings, a, b):
        first, second = labelings[..., problem.edges[:, 0]], labelings[..., problem.edges[:, 1]]
        return ((first == a) & (second == b) | (first == b) & (second == a)).any(axis=-1)

    pairs = combinations(range(problem.unary.shape[1]), 2)
    return sum(has(labels, *pair) for pair in pairs if has(earlier, *pair).any())


def hamming_ball(problem, labels, earlier):
    return sum(np.exp(-GAMMA * (labels != other).sum(axis=-1)) for other in earlier)


def hamming(problem, labels, earlier):
    return -sum((labels != other).sum(axis=-1) for other in earlier)


def everything(*given):
    return (
        hamming(*given) / 4
        + 2 * label_cost(*given)
        + label_transitions(*given)
        + 3 * hamming_ball(*given)
    )


# What each measure adds to the energy of `labels`, for a lambda of one.
MEASURES = {
    label_cost: LabelCost(),
    label_transitions: LabelTransitions(),
    hamming_ball: HammingBall(GAMMA),
    everything: MeasureSum(
        [Hamming(), LabelCost(), LabelTransitions(), HammingBall(GAMMA)], [0.25, 2, 1, 3]
    ),
}
each_measure = pytest.mark.parametrize("penalty", MEASURES)


def steps(problem, penalty, diversity, m=4):
    """Each labeling after the first, with the function that it was meant to minimise."""
    found = sequential(problem.energy, m, diversity, MEASURES[penalty])
    assert found.shape == (m, len(problem.unary))
    for i in range(1, m):
        yield (
            found[i],
            found[:i],
            lambda y, i=i: problem.value(y) + diversity * penalty(problem, y, found[:i]),
        )


@each_measure
def test_values_follow_the_definitions(penalty):
    for seed in range(40):
        problem = random_problem(seed, 6, 5)
        labelings = np.random.default_rng(seed).integers(0, [[2], [5], [3], [5]], (4, 6))
        expected = -sum(penalty(problem, labelings[i], labelings[:i]) for i in range(1, 4))
        assert MEASURES[penalty].value(problem.energy, labelings) == pytest.approx(expected)


@each_measure
@pytest.mark.parametrize("metric", ["potts", "metric", "semi"])
def test_labelings_descend_and_are_mostly_optimal(penalty, metric):
    optimal = []
    for seed in range(24):
        problem = random_problem(seed, 6, 4, metric)
        for labels, earlier, cost in steps(problem, penalty, [2, 5.5, 12, 40][seed // 6]):
            assert cost(labels) <= cost(earlier).min() + 1e-9
            optimal.append(cost(labels) <= cost(problem.labelings()).min() + 1e-9)
    assert np.mean(optimal) >= 0.6


@each_measure
def test_diverse_reports_the_true_objective_from_the_minimum_on(penalty):
    for seed in range(10):
        problem = random_problem(seed, 8, 2)
        result = diverse(problem.energy, 3, 7, "greedy", measure=MEASURES[penalty])
        found = result.labels.reshape(3, -1)
        penalties = sum(penalty(problem, found[i], found[:i]) for i in (1, 2))
        assert result.objective == pytest.approx(problem.value(found).sum() + 7 * penalties)
        assert result.energies[0] == pytest.approx(problem.minimum())
        assert not result.exact


@pytest.mark.parametrize("penalty", [label_cost, label_transitions])
def test_charges_are_solved_exactly_for_two_labels(penalty):
    for seed in range(60):
        problem = random_problem(seed, 8, 2)
        for labels, _, cost in steps(problem, penalty, 1 + seed % 13):
            assert cost(labels) == pytest.approx(cost(problem.labelings()).min())


@pytest.mark.parametrize("metric", ["potts", "metric"])
def test_no_expansion_improves_on_label_costs(metric):
    subsets = all_tuples(2, 8).astype(bool)
    for seed in range(40):
        problem = random_problem(seed, 8, 5, metric)
        for labels, _, cost in steps(problem, label_cost, 1 + seed % 11):
            for alpha in range(5):
                assert cost(np.where(subsets, alpha, labels)).min() >= cost(labels) - 1e-9


@pytest.mark.parametrize("measure", [LabelCost(), LabelTransitions()])
@pytest.mark.parametrize(("diversity", "removed"), [(1300, False), (1400, True)])
def test_a_large_region_goes_when_it_saves_less_than_its_price(measure, diversity, removed):
    unary = np.full((60, 60, 3), [0, 5000, 5000])
    unary[10:40, 5:55] = [1, 0, 5000]  # saves 1500, less a border of 160
    energy = Energy.grid(unary, np.ones((2, 60, 60), int), [(0, 1), (1, 0)])
    first, second = sequential(energy, 2, diversity, measure)
    assert (first.sum(), second.sum()) == (1500, 0 if removed else 1500)


@each_measure
def test_forbidden_labels_stay_forbidden(penalty):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        unary = rng.random((5, 5, 3))
        unary[rng.random(unary.shape) < 0.4] = np.inf
        unary[np.isinf(unary).all(axis=-1), 0] = 0
        energy = Energy.grid(unary, rng.random((2, 5, 5)), [(0, 1), (1, 0)])
        assert np.isfinite(energy.values(sequential(energy, 3, 1e6, MEASURES[penalty]))).all()


def test_the_reward_of_a_ball_saturates():
    """Node i costs i + 1 to flip, so the best labeling flips the first few."""
    unary = np.stack([np.zeros(200), np.arange(1, 201)], axis=1)
    energy = Energy.graph(unary, [], [])
    flips = np.arange(201)
    best = np.argmin(flips * (flips + 1) / 2 + 5000 * np.exp(-0.05 * flips))
    assert abs(int(sequential(energy, 2, 5000, HammingBall(0.05))[1].sum()) - best) <= 1


def test_a_ball_counts_nodes_by_their_weights():
    energy = Energy.graph([[0, 1], [0, 1]], [], [])
    found = sequential(energy, 2, 4, HammingBall(1, weights=[0, 3]))
    assert found.tolist() == [[0, 0], [0, 1]]
    assert HammingBall(1, [0, 3]).value(energy, found) == pytest.approx(-math.exp(-3))


@pytest.mark.parametrize(("m", "turns"), [(1, "h"), (2, "hc"), (4, "hhcc"), (5, "hhhcc")])
def test_a_sequence_gives_each_measure_a_block(m, turns):
    measure = as_measure("hamming,label_cost")
    for seed in range(10):
        problem = random_problem(seed, 8, 2)
        found, total = sequential(problem.energy, m, 3, measure), 0
        for i in range(1, m):
            penalty = {"h": hamming, "c": label_cost}[turns[i]]
            every = problem.labelings()
            least = (problem.value(every) + 3 * penalty(problem, every, found[:i])).min()
            total += (own := penalty(problem, found[i], found[:i]))
            assert problem.value(found[i]) + 3 * own == pytest.approx(least)
        assert measure.value(problem.energy, found) == -total


@pytest.mark.parametrize(
    "text",
    [
        "hamming+1000*label_cost",
        " Hamming + 1e+3 * label cost\n",
        "hamming+500.0*label-cost+500*label_cost",
    ],
)
def test_text_names_weighted_sums(text):
    energy, labelings = Energy.graph(np.zeros((2, 2)), [], []), np.array([[0, 0], [0, 1]])
    assert as_measure(text).value(energy, labelings) == 1 - 1000


@pytest.mark.parametrize("text", ["", "ball", "hamming+", "hamming,,hamming", "-1*hamming", "2*"])
def test_other_text_is_refused_with_the_names(text):
    with pytest.raises(ValueError, match="choose from hamming, label_cost"):
        as_measure(text)


def test_per_node_scales_all_but_hamming():
    energy, labelings = Energy.graph(np.zeros((2, 2)), [], []), np.array([[0, 0], [0, 1]])
    assert isinstance(per_node("hamming", 2), Hamming)
    assert per_node("hamming+label_cost", 2, [700, 300]).value(energy, labelings) == 300 - 50


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: HammingBall(0), "gamma must be positive"),
        (lambda: HammingBall(math.nan), "gamma must be positive"),
        (lambda: MeasureSum([]), "at least one"),
        (lambda: MeasureSum([Hamming()], [-1]), "not negative"),
        (lambda: MeasureSum([Hamming()], [1, 2]), "for each measure"),
        (lambda: MeasureSum([MeasureSequence([Hamming()])]), "a sequence of sums"),
    ],
)
def test_senseless_measures_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@each_measure
def test_cancelling(penalty):
    cancel = Event()
    cancel.set()
    energy = random_grid(np.random.default_rng(0), (4, 4), 3).energy
    with pytest.raises(Cancelled):
        sequential(energy, 3, 1, MEASURES[penalty], cancel)


@pytest.mark.filterwarnings("error")
def test_a_price_on_transitions_is_harmless_with_no_edges():
    energy = Energy.graph([[0.0, 1.0, 2.0]], [], [])
    found = diverse(energy, 2, 1e9, "greedy", measure="label_transitions")
    assert found.labels.tolist() == [[0], [0]]
