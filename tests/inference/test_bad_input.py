import _thread
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from brute_force import half_neighbourhood

from napari_divmbest import Cancelled, Energy, diverse, minimize
from napari_divmbest.inference import ladder

PAIR = {"unary": [[0, 1], [1, 0]], "edges": [[0, 1]], "weights": [1]}


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"unary": [[np.nan, 1], [1, 0]]}, ValueError, "NaN in the unary"),
        ({"unary": [[-np.inf, 1], [1, 0]]}, ValueError, "-inf"),
        ({"unary": [[0, 1], [np.inf, np.inf]]}, ValueError, r"no feasible labeling.*\(1,\)"),
        ({"unary": [0, 1]}, ValueError, "shape"),
        ({"unary": np.zeros((0, 2))}, ValueError, "shape"),
        ({"unary": [["a", "b"]]}, TypeError, "real numbers"),
        ({"unary": [[2**62, 0], [2**62, 0]]}, OverflowError, "overflow"),
        ({"unary": np.full((2, 2), 2**63, np.uint64)}, OverflowError, "overflow"),
        ({"unary": [[1e308, 0], [1e308, 0]]}, OverflowError, "overflow"),
        ({"weights": [2**61]}, OverflowError, "overflow"),
        ({"weights": [-1]}, ValueError, "negative"),
        ({"weights": [np.nan]}, ValueError, "NaN in the weights"),
        ({"weights": [np.inf]}, ValueError, "finite"),
        ({"weights": [1, 2]}, ValueError, "shape"),
        ({"edges": [[0, 2]]}, ValueError, "node 2, out of the range"),
        ({"edges": [[-1, 0]]}, ValueError, "node -1, out of the range"),
        ({"edges": [[0, 2**32]]}, ValueError, "out of the range"),
        ({"edges": [[0.0, 1.0]]}, TypeError, "integers"),
        ({"edges": [0, 1]}, ValueError, "shape"),
        ({"metric": [[0, 1], [2, 0]]}, ValueError, "not symmetric"),
        ({"metric": [[1, 1], [1, 0]]}, ValueError, "diagonal"),
        ({"metric": [[0, -1], [-1, 0]]}, ValueError, "negative"),
        ({"metric": np.zeros((3, 3))}, ValueError, "shape"),
    ],
)
def test_bad_graphs_are_refused_by_cause(change, error, cause):
    with pytest.raises(error, match=cause):
        minimize(Energy.graph(**PAIR | change))


@pytest.mark.parametrize(
    ("weights", "offsets", "cause"),
    [
        ((1, 3, 3), [(0, 0)], "offset of zero"),
        ((1, 3, 3), [(0, 0, 1)], "offsets must have shape"),
        ((2, 3, 3), [(0, 1)], "weights must have shape"),
        ((1, 3, 2), [(0, 1)], "weights must have shape"),
    ],
)
def test_bad_grids_are_refused_by_cause(weights, offsets, cause):
    with pytest.raises(ValueError, match=cause):
        Energy.grid(np.zeros((3, 3, 2)), np.ones(weights), offsets)


@pytest.mark.parametrize(("labels", "cause"), [([0], "shape"), ([0, 2], "2"), ([-1, 0], "-1")])
def test_bad_labels_have_no_energy(labels, cause):
    with pytest.raises(ValueError, match=cause):
        Energy.graph(**PAIR)(labels)


@pytest.mark.parametrize("slopes", [[], [2, 1], [np.nan], [[1]]])
def test_bad_slopes_are_refused(slopes):
    with pytest.raises(ValueError, match="slopes"):
        ladder(Energy.graph(**PAIR), slopes)


def test_any_dtype_and_layout_gives_the_same_labels_and_is_left_alone():
    rng, offsets = np.random.default_rng(0), half_neighbourhood(2, True)
    unary, weights = rng.integers(0, 99, (9, 8, 2)), rng.integers(0, 14, (4, 9, 8))
    expected = minimize(Energy.grid(unary, weights, offsets))
    for dtype in "u1", ">u2", "i4", "u8", "f2", ">f4", "f8", np.dtype("f8").newbyteorder("<"):
        for order in "CF":
            given = [costs.astype(dtype, order=order) for costs in (unary, weights)]
            for costs in given:
                costs.flags.writeable = False
            result = minimize(Energy.grid(*given, offsets))
            assert result.energy == expected.energy
            assert np.array_equal(result.labels, expected.labels)


@pytest.fixture(scope="module")
def slow_energy():
    """Weak noise under strong smoothness: flow has far to go."""
    unary = np.random.default_rng(0).integers(0, 30, (1500, 1500, 2), dtype=np.int32)
    weights = np.full((2, 1500, 1500), 200, np.int32)
    return Energy.grid(unary, weights, half_neighbourhood(2, False))


class OnTenthPoll(threading.Event):
    """Acts once the kernels are at work, which no timer could promise."""

    def __init__(self, action):
        super().__init__()
        self.action, self.polls = action, iter(range(10**9))

    def is_set(self):
        if next(self.polls) == 10:
            self.action(self)
        return super().is_set()


def test_a_running_cut_can_be_cancelled(slow_energy):
    cancel = OnTenthPoll(threading.Event.set)
    with pytest.raises(Cancelled):
        minimize(slow_energy, cancel=cancel)
    assert next(cancel.polls) < 30


def test_ctrl_c_stops_a_running_cut(slow_energy):
    with pytest.raises(KeyboardInterrupt):
        minimize(slow_energy, cancel=OnTenthPoll(lambda _: _thread.interrupt_main()))


def test_a_solve_that_cannot_fit_is_refused_first(slow_energy, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(MemoryError, match=r"0\.1 GB is free"):
        diverse(slow_energy, 200, 1)


def test_the_solvers_load_neither_napari_nor_qt():
    check = "import sys; from napari_divmbest import *; print(sorted(sys.modules))"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, check=True).stdout
    assert b"'napari_divmbest.inference'" in loaded
    assert b"'napari'" not in loaded
    assert b"qtpy" not in loaded


def test_unaligned_costs_never_reach_the_kernels():
    unary = np.frombuffer(bytes(17), np.int32, offset=1).reshape(2, 2)
    assert Energy.graph(**PAIR | {"unary": unary}).unary.flags.aligned
