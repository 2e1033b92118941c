import math

import numpy as np
import pytest
from cooperative_reference import random_problem

from napari_divmbest import Energy

PAIR = Energy.graph([[9, 0], [0, 9]], [[0, 1]], [6])


@pytest.mark.parametrize("kind", ["threshold", "breakpoints", "curve"])
@pytest.mark.parametrize("labels", [2, 3])
def test_values_follow_the_definition(labels, kind):
    for seed in range(20):
        problem = random_problem(seed, labels, kind=kind)
        labelings = problem.labelings()[::23]
        values = [problem.energy(y.reshape(problem.energy.shape)) for y in labelings]
        assert values == pytest.approx(problem.values(labelings))


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(("threshold", "slope"), [(np.inf, 0), (2, 1)])
def test_no_discount_is_plain_potts(labels, threshold, slope):
    for seed in range(10):
        problem = random_problem(seed, labels, count=3)
        energy = problem.plain.cooperative(problem.groups, [threshold] * 3, slope)
        for labeling in problem.labelings()[::31].reshape(-1, *energy.shape):
            assert energy(labeling) == pytest.approx(problem.plain(labeling))


def test_only_the_direction_from_label_one_is_paid():
    energy = PAIR.cooperative([[0, 1]], [2, 4], 0.5)
    assert energy([1, 0]) == 2 + 0.5 * 4
    assert energy([0, 1]) == 18 + 4 + 0.5 * 2
    assert PAIR.cooperation is None


def test_slopes_may_be_given_for_each_group_or_each_breakpoint():
    assert PAIR.cooperative([[1, 0]], [2, 2], [0.5, 0.25])([1, 0]) == 3
    assert PAIR.cooperative([[0, 0]], [[1, 3]], [0.5, 0])([1, 0]) == 2


@pytest.mark.parametrize(
    ("function", "cost"),
    [("sqrt", 6**0.5), ("log", math.log(7)), (np.cbrt, 6 ** (1 / 3)), (lambda s: 3 * s, 18)],
)
def test_named_and_callable_functions(function, cost):
    assert PAIR.cooperative([[0, 0]], function=function)([1, 0]) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": np.square}, "not concave"),
        ({"function": lambda s: min(s, 2) + max(s - 4, 0)}, "not concave"),
        ({"function": lambda s: 99 - (s - 3) ** 2}, "not monotone"),
        ({"function": np.log}, "not negative"),
        ({"function": math.log}, "not negative"),
        ({"function": lambda s: s - 1}, "not negative"),
        ({"function": "cube"}, "'sqrt', 'log' or a callable"),
        ({"function": []}, "only 0 functions"),
        ({"thresholds": [1], "slope": 1.5}, "not concave"),
        ({"thresholds": [[1, 2]], "slope": [0.1, 0.5]}, "not concave"),
        ({"thresholds": [1], "slope": -0.1}, "not monotone"),
        ({"thresholds": [1], "slope": np.nan}, "NaN"),
        ({"thresholds": [-1], "slope": 0}, "negative"),
        ({"thresholds": [np.nan], "slope": 0}, "NaN"),
        ({"thresholds": [[2, 1]], "slope": 0}, "ascend"),
        ({"thresholds": [], "slope": 0}, "only 0 thresholds"),
        ({"thresholds": [1], "slope": [0, 0]}, "shape"),
        ({"thresholds": [1], "slope": 0, "groups": [0, 0]}, r"shape \(1, 2\)"),
        ({"thresholds": [1], "slope": 0, "groups": [[0, -2]]}, "-1 for a plain edge"),
    ],
)
def test_bad_terms_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        PAIR.cooperative(**{"groups": [[0, 0]], **arguments})


def test_one_kind_of_function_must_be_given():
    for arguments in {}, {"thresholds": [1]}, {"thresholds": [1], "slope": 0, "function": "log"}:
        with pytest.raises(TypeError, match="either"):
            PAIR.cooperative([[0, 0]], **arguments)


def test_other_metrics_are_refused():
    metric = abs(np.subtract.outer(range(3), range(3)))
    with pytest.raises(ValueError, match="Potts"):
        Energy.graph(np.zeros((2, 3)), [[0, 1]], [1], metric).cooperative([[0, 0]], [1], 0)
