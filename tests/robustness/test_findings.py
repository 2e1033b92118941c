"""Inputs on which a fuzzer once found a fault."""

import warnings
from contextlib import suppress

import numpy as np
import pytest

from napari_divmbest import Energy, Model, diverse, minimize, segment
from napari_divmbest.energy.measures import NodeDiversity
from napari_divmbest.evidence.contrast import squared_differences
from napari_divmbest.evidence.filters import blur
from napari_divmbest.evidence.forest import Forest


def test_swaps_among_huge_weights_take_no_forbidden_label():
    unary = [
        [3.4e-5, np.inf, np.inf, 1.3e-5, -1.2e-4],
        [1e-4, 3.8e-4, 1.3e-4, 2.5e-4, 1e-4],
        [6.7e-5, 1.1e-4, 0, -4.3e-5, 2.4e-4],
    ]
    metric = [[0, 8, 8, 7, 9], [8, 0, 0, 7, 9], [8, 0, 0, 6, 5], [7, 7, 6, 0, 4], [9, 9, 5, 4, 0]]
    energy = Energy.graph(unary, [[2, 1], [0, 2], [2, 0], [1, 2], [1, 2]], [2**29 - 1] * 5, metric)
    assert np.isfinite(minimize(energy).energy)


def test_costs_whose_difference_overflows_are_solved_or_refused():
    with suppress(OverflowError):
        plain = Energy.graph([[2**63 - 1, -5]], [[0, 0]], [1])
        assert minimize(plain.cooperative([[0, 0]], [2], 0.1)).labels.tolist() == [1]


def test_lambda_does_not_disturb_a_single_labeling():
    unary, edges = [[0, -2], [4, -1], [1, 1], [8, -6]], [[0, 1], [1, 2], [2, 3]]
    measure = NodeDiversity(lambda labelings: np.ptp(labelings, axis=0))
    result = diverse(Energy.graph(unary, edges, [0.04, 0.19, 0.01]), 1, 1.4e27, measure=measure)
    assert result.objective == -8


@pytest.fixture(scope="module")
def halves():
    image = np.random.default_rng(0).normal(size=(24, 20)) + 2 * (np.arange(20) > 9)
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[:, 2], scribbles[:, 17] = 1, 2
    return image, scribbles


def test_scores_beyond_single_precision_give_no_warning(halves):
    image, scribbles = halves
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        result = segment(image, scribbles, scores=np.stack([-image, image]) * 1e300)
    assert np.isfinite(result.energies).all()


def test_a_model_with_any_array_cut_short_is_refused(halves):
    arrays = segment(*halves).model.to_arrays()
    for name in [name for name, array in arrays.items() if array.ndim and array.size]:
        with pytest.raises(ValueError, match="damaged"):
            Model.from_arrays(arrays | {name: arrays[name][:-1]})


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: blur(np.ones((9, 9), np.float32), [-4], (1, 1)),
        lambda: Forest(np.zeros((9, 1), np.int32), class_count=2, feature_count=3),
        lambda: squared_differences(np.ones((3, 9, 9), np.float32), [(0, 1)], np.ones((1, 1), "f")),
    ],
)
def test_numbers_from_a_forged_model_lead_no_kernel_out_of_its_arrays(misuse):
    with pytest.raises(ValueError, match=r"scale of -4|damaged|do not suit"):
        misuse()
