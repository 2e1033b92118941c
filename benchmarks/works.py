"""One cut, six diverse labelings and expansion, each timed beside its peer.

Each takes the limits of `best_time`, and gives our seconds, the peer's, and the share by which
our energy exceeds the peer's.
"""

from collections.abc import Callable
from math import isclose
from typing import NamedTuple

import numpy as np
from baseline import best_time, pymaxflow_cut
from gco_peer import gco_expansion

from napari_divmbest import Energy, diverse, minimize

M = 6


class Problem(NamedTuple):
    unary: np.ndarray
    edges: tuple  # for the peers: first ends, second ends, weights
    energy: Callable[[np.ndarray], Energy]  # of these unary costs


def cut(problem, *limits):
    unary, edges, energy = problem
    ours, result = best_time(lambda: minimize(energy(unary)), *limits)
    theirs, labels = best_time(lambda: pymaxflow_cut(unary, edges), *limits)
    assert isclose(result.energy, energy(unary)(labels), rel_tol=1e-12)
    return ours, theirs, 0


def joint(problem, *limits, diversity=20):
    unary, edges, energy = problem
    slopes = diversity * np.arange(1 - M, M, 2)
    tilted = [unary + np.array([max(slope, 0), max(-slope, 0)], unary.dtype) for slope in slopes]
    ours, result = best_time(lambda: diverse(energy(unary), M, diversity), *limits)
    theirs, labelings = best_time(lambda: [pymaxflow_cut(u, edges) for u in tilted], *limits)
    for costs, own, labels in zip(tilted, result.labels, labelings, strict=True):
        assert isclose(energy(costs)(own), energy(costs)(labels), rel_tol=1e-12)
    return ours, theirs, 0


def expansion(problem, *limits):
    unary, edges, energy = problem
    by_node = unary.reshape(-1, unary.shape[-1])
    ours, result = best_time(lambda: minimize(energy(unary)), *limits)
    theirs, labels = best_time(lambda: gco_expansion(by_node, edges), *limits)
    return ours, theirs, result.energy / energy(unary)(labels.reshape(unary.shape[:-1])) - 1
