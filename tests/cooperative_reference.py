"""Small random cooperative energies, and their definition written out edge by edge."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from napari_divmbest import Energy

GRIDS = [
    ((7,), [(1,), (-3,)]),
    ((2, 4), [(0, 1), (1, 0), (1, 1), (1, -1)]),
    ((2, 2, 2), [(0, 0, 1), (0, -1, 0), (1, 0, 0)]),
]
SMALL_GRIDS = [((5,), [(1,), (-2,)]), ((2, 3), [(0, 1), (1, 0), (1, -1)])]
CURVES = [math.sqrt, math.log1p, lambda s: 9 * s / (4 + s), lambda s: 1 + min(2 * s, s**0.3 + 4)]


@dataclass
class Problem:
    energy: Energy
    plain: Energy
    groups: np.ndarray
    edges: list  # (first, second, weight, group from first, group from second)
    functions: list

    def values(self, labelings):
        """The energies of raveled labelings, (n, nodes)."""
        count = self.plain.label_count
        unary = self.plain.unary.reshape(-1, count).astype(float)
        total = unary[np.arange(len(unary)), labelings].sum(axis=1)
        sides = [1] if count <= 2 else range(count)
        sums = {key: np.zeros(len(total)) for key in itertools.product(self.names(), sides)}
        for first, second, weight, ahead, behind in self.edges:
            for tail, head, group in (first, second, ahead), (second, first, behind):
                for label in sides:
                    leaves = (labelings[:, tail] == label) & (labelings[:, head] != label)
                    sums[group, label] += leaves * weight / (1 if count <= 2 else 2)
        for (group, _), cut in sums.items():
            distinct, places = np.unique(cut, return_inverse=True)
            function = self.functions[group] if group >= 0 else float
            total += np.array([function(weight) for weight in distinct])[places]
        return total

    def names(self):
        return range(-1, len(self.functions))

    def labelings(self):
        count, nodes = self.plain.label_count, self.plain.neighbours.nodes
        return np.indices((count,) * nodes).reshape(nodes, -1).T

    def minimum(self):
        return self.values(self.labelings()).min()

    def base(self):
        return self.plain.unary.min(axis=-1).sum()


def piecewise(thresholds, slopes):
    def function(cut):
        starts = np.minimum([0, *thresholds, math.inf], cut)
        return float(np.diff(starts) @ [1, *slopes])

    return function


def random_problem(seed, labels=2, count=None, kind="threshold", least_slope=0.0):
    """Graphs and grids, integers and floats. `kind` is threshold, breakpoints or curve."""
    random = np.random.default_rng(seed)
    count = count or int(random.integers(1, 6))
    grids = GRIDS if labels == 2 else SMALL_GRIDS
    if seed % 2:
        shape, offsets = grids[seed // 2 % len(grids)]
        ends = [
            (np.ravel_multi_index(p, shape), np.ravel_multi_index(q, shape) if inside else None)
            for offset in offsets
            for p in np.ndindex(shape)
            for q in [np.add(p, offset)]
            for inside in [((q >= 0) & (q < shape)).all()]
        ]
        weights_shape = (len(offsets), *shape)
    else:
        shape = (9 if labels == 2 else 5,)
        ends = random.integers(shape[0], size=(2 * shape[0], 2))
        weights_shape = (len(ends),)
    unary = random.uniform(-5, 15, (*shape, labels))
    weights = random.uniform(0, 12, weights_shape)
    if seed % 5 < 3:
        unary, weights = (
            costs.astype("i8" if seed % 5 == 2 else "i4") for costs in (unary, weights)
        )
    elif seed % 5 == 3:
        unary.reshape(-1, labels)[[0, 3], [0, labels - 1]] = np.inf
    plain = Energy.grid(unary, weights, offsets) if seed % 2 else Energy.graph(unary, ends, weights)
    groups = random.integers(-1, count, (*weights_shape, 2))
    if kind == "curve":
        functions = [CURVES[i] for i in random.integers(len(CURVES), size=count)]
        energy = plain.cooperative(groups, function=functions)
    else:
        breakpoints = 1 if kind == "threshold" else 3
        thresholds = np.sort(random.uniform(0, 8 * breakpoints, (count, breakpoints)))
        slopes = -np.sort(-random.uniform(-0.2, 0.2 + 0.2 * breakpoints, (count, breakpoints)))
        slopes = np.maximum(slopes.round(1) if seed % 3 else slopes, least_slope)
        functions = [piecewise(*row) for row in zip(thresholds, slopes, strict=True)]
        energy = plain.cooperative(groups, thresholds, slopes)
    edges = [
        (first, second, weight, *pair)
        for (first, second), weight, pair in zip(
            ends, weights.ravel(), groups.reshape(-1, 2), strict=True
        )
        if second is not None
    ]
    return Problem(energy, plain, groups, edges, functions)


def noisy_image_energy(seed, labels=2, shape=(96, 400), count=6):
    """Large enough to be cut on several threads."""
    random = np.random.default_rng(seed)
    unary = random.integers(0, 60, (*shape, labels), dtype=np.int32)
    rows = np.arange(shape[0])
    unary[rows, :, rows // 7 % labels] -= 25
    weights = random.integers(0, 30, (2, *shape), dtype=np.int32)
    groups = random.integers(-1, count, (*weights.shape, 2))
    thresholds = random.uniform(0.002, 0.02, count) * weights.sum() / count
    return Energy.grid(unary, weights, [(0, 1), (1, 0)]).cooperative(groups, thresholds, 0.3)
