from threading import Event

import numpy as np
import pytest
from brute_force import half_neighbourhood, random_problem
from scipy.ndimage import gaussian_filter

from napari_divmbest import Energy, diverse, minimize
from napari_divmbest.cancellation import Cancelled
from napari_divmbest.inference import settling
from napari_divmbest.inference.cutter import Cutter
from napari_divmbest.inference.integer import to_integers
from napari_divmbest.inference.moves import descend, expand


def with_cutter(energy):
    integers = to_integers(energy)
    return integers, Cutter(integers.neighbours, integers.unary.dtype)


def regions(shape, labels, noise, dtype):
    rng, offsets = np.random.default_rng(labels), half_neighbourhood(len(shape), len(shape) == 2)
    smooth = gaussian_filter(rng.normal(size=(*shape, labels)), 12, axes=range(len(shape)))
    unary = 1000 * smooth / smooth.std() + rng.normal(0, noise, smooth.shape)
    weights = rng.uniform(0, 200, (len(offsets), *shape))
    return Energy.grid(unary.astype(dtype), weights.astype(dtype), offsets)


@pytest.mark.parametrize("guess", ["cheapest", "halving", "random"])
@pytest.mark.parametrize("seed", range(36))
def test_proven_labels_never_cost_more_and_the_rest_is_priced_truly(seed, guess):
    count = 3 + seed // 12
    problem, rng = random_problem(seed, 6, count), np.random.default_rng(seed)
    integers, cutter = with_cutter(problem.energy)
    guesses = {
        "cheapest": settling.cheapest(integers),
        "halving": settling.by_halving(integers, cutter),
        "random": rng.integers(count, size=6, dtype=np.uint16),
    }
    assert np.array_equal(guesses["cheapest"], problem.unary.argmin(axis=1))
    settled = settling.put_to_test(integers, cutter, guesses[guess], share=1)
    labelings = problem.labelings()
    own = labelings[:, settled.doubtful]
    mended = np.tile(settled.labels, (len(labelings), 1))
    mended[:, settled.doubtful] = own
    assert (problem.value(mended) <= problem.value(labelings) + 1e-9).all()
    rest = settled.rest
    first, second = rest.neighbours.edges.T
    values = rest.unary[np.arange(own.shape[1]), own].sum(axis=1, dtype=float)
    values += (own[:, first] != own[:, second]) @ rest.weights.astype(float)
    assert np.ptp(problem.value(mended) - values / rest.scale) < 1e-9


@pytest.mark.parametrize("dtype", [np.int32, float])
@pytest.mark.parametrize("noise", [0, 60])
@pytest.mark.parametrize(("shape", "labels"), [((200, 190), 3), ((200, 190), 7), ((9, 70, 80), 4)])
def test_large_grids_are_mostly_settled_and_end_stationary(
    shape, labels, noise, dtype, monkeypatch
):
    energy = regions(shape, labels, noise, dtype)
    integers, cutter = with_cutter(energy)
    assert 0 < len(settling.settle(integers, cutter).doubtful) < 0.1 * energy.neighbours.nodes
    result = minimize(energy)
    found = result.labels.ravel().astype(np.uint16)
    assert not any(expand(integers, cutter, found, alpha) for alpha in range(labels))
    unsettled = descend(integers, cutter, np.zeros_like(found))
    assert result.energy <= energy(unsettled.reshape(shape)) + 1e-4 * abs(result.energy)
    monkeypatch.setenv("DIVMBEST_THREADS", "3")
    assert np.array_equal(minimize(energy).labels, result.labels)
    assert np.array_equal(diverse(energy, 2, 5, "greedy").labels[0], result.labels)


def test_a_grid_with_no_doubt_needs_no_moves():
    labels = np.arange(3).repeat(4000).reshape(120, 100)
    energy = Energy.grid(9 * (labels[..., None] != range(3)), np.ones((1, 120, 100), int), [(1, 0)])
    assert np.array_equal(minimize(energy).labels, labels)
    cancel = Event()
    cancel.set()
    with pytest.raises(Cancelled):
        minimize(energy, cancel=cancel)
