import numpy as np
import pytest
from brute_force import hamming, random_graph, random_grid, random_problem

from napari_divmbest import Energy
from napari_divmbest.energy.measures import Hamming


@pytest.mark.parametrize("floats", [False, True])
@pytest.mark.parametrize("metric", ["potts", "metric"])
@pytest.mark.parametrize("labels", [2, 5, 300])
@pytest.mark.parametrize("shape", [1500, (37, 41), (9, 10, 11)])
def test_energies_and_distances_equal_their_definitions(shape, labels, metric, floats):
    rng = np.random.default_rng(labels)
    make = random_graph if isinstance(shape, int) else random_grid
    problem = make(rng, shape, labels, metric=metric, floats=floats)
    labelings = rng.integers(labels, size=(5, len(problem.unary)))
    labelings[1], labelings[3, :600] = labelings[0], 1
    assert problem.energy.values(labelings) == pytest.approx(problem.value(labelings), rel=1e-12)
    assert Hamming().value(problem.energy, labelings) == hamming(labelings)
    weights = rng.integers(9, size=problem.energy.shape)
    assert Hamming(weights).value(problem.energy, labelings) == hamming(labelings, weights.ravel())


@pytest.mark.parametrize("dtype", [bool, np.uint16, np.int32, np.int64])
def test_a_long_boundary_is_listed_whole(dtype):
    problem = random_graph(rng := np.random.default_rng(0), 30_000, 2)
    labels = rng.integers(2, size=30_000).astype(dtype)
    expected = np.flatnonzero(np.not_equal(*labels[problem.edges.T]))
    assert len(expected) > 5000
    assert np.array_equal(problem.energy.neighbours.boundary(labels), expected)


@pytest.mark.parametrize("place", [0, 17, 32, 39])
@pytest.mark.parametrize(("bad", "cause"), [(np.nan, "NaN"), (-np.inf, "-inf")])
def test_a_bad_cost_is_found_anywhere(place, bad, cause):
    unary = np.ones((20, 2))
    unary.flat[place] = bad
    with pytest.raises(ValueError, match=cause):
        Energy.graph(unary, [], [])


def test_labelings_that_do_not_fit_never_reach_the_costs():
    energy = Energy.graph([[0, 1], [1, 0]], [[0, 1]], [1])
    with pytest.raises(ValueError, match="label 2"):
        energy.values(np.array([[0, 2]]))
    with pytest.raises(ValueError, match="shape"):
        energy.values(np.array([[0]]))


def test_huge_hamming_weights_are_summed_exactly():
    energy = Energy.graph(np.zeros((3, 2), int), [], [])
    assert Hamming([2**62] * 3).value(energy, np.array([[0] * 3, [1] * 3])) == 3 * 2**62


@pytest.mark.parametrize("seed", range(12))
def test_labelings_that_differ_little_have_the_values_that_each_has_alone(seed):
    problem, rng = random_problem(seed, 600, 3), np.random.default_rng(seed)
    given = problem.energy
    energy = Energy(
        given.neighbours, given.unary.astype(np.int32), given.weights.astype(np.int32), None
    )
    labelings = [rng.integers(3, size=600, dtype=np.uint8)]
    for start, count in (0, 30), (570, 30), (250, 0), (240, 40), (100, 400), (599, 1):
        labelings.append(labelings[-1].copy())
        labelings[-1][start : start + count] = rng.integers(3, size=count)
    alone = [energy(labels.reshape(energy.shape)) for labels in labelings]
    assert energy.values(np.array(labelings)) == alone
    labelings[-1][0] = 3
    with pytest.raises(ValueError, match="label 3"):
        energy.values(np.array(labelings))
