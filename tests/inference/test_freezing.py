import numpy as np
import pytest
from cooperative_reference import random_problem

from napari_divmbest import minimize
from napari_divmbest.inference.cooperative import freeze, slopes_at


@pytest.mark.parametrize("labels", [2, 3])
def test_a_frozen_energy_is_a_tangent(labels):
    for seed in range(30):
        problem = random_problem(seed, labels, kind="breakpoints")
        best = minimize(problem.energy)
        frozen = freeze(problem.plain, problem.groups, slopes_at(problem.energy, best.labels))
        assert (frozen.cooperation is None) == (labels == 2)
        labelings = problem.labelings().astype(np.uint8)[::5]
        lifted = np.array(frozen.values(labelings)) + best.energy - frozen(best.labels)
        assert (lifted >= problem.values(labelings) - 1e-9).all()
        if labels == 2:
            assert problem.energy(minimize(frozen).labels) == pytest.approx(best.energy)


@pytest.mark.parametrize("rounded", [False, True])
def test_freezing_prices_each_direction(rounded):
    slopes = np.array([[0.0], [0.37], [2.0]])
    for seed in 0, 1, 5, 11:
        problem = random_problem(seed, count=3)
        problem.functions = [lambda cut, slope=slope: slope * cut for slope in slopes[:, 0]]
        frozen = freeze(problem.plain, problem.groups, slopes, rounded=rounded)
        assert frozen.weights.dtype == (np.int32 if rounded else np.float64)
        labelings = problem.labelings().astype(np.uint8)[::7]
        cut = [len(frozen.neighbours.boundary(labels)) for labels in labelings]
        errors = abs(frozen.values(labelings) - problem.values(labelings))
        assert (errors <= rounded * np.array(cut) + 1e-9).all()


def test_slopes_must_fit():
    problem = random_problem(0, count=3)
    with pytest.raises(ValueError, match="shape"):
        freeze(problem.plain, problem.groups, np.ones((3, 2)))
    with pytest.raises(ValueError, match="negative"):
        freeze(problem.plain, problem.groups, -np.ones((3, 1)))
    with pytest.raises(ValueError, match="no groups"):
        slopes_at(problem.plain, np.zeros(9, int))
