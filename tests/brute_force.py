"""Small random energies, and their optima by enumeration, with no help from the package."""

import itertools
from dataclasses import dataclass

import numpy as np

from napari_divmbest import Energy


def half_neighbourhood(ndim, diagonals):
    """Offsets for 4 or 8 neighbours in 2D, and 6 or 26 in 3D."""
    steps = [step for step in itertools.product((-1, 0, 1), repeat=ndim) if step > (0,) * ndim]
    return [step for step in steps if diagonals or np.count_nonzero(step) == 1]


def grid_edges(shape, offsets):
    """The edges (e, 2) inside a grid, and the place of each in the raveled weights."""
    nodes = np.arange(np.prod(shape))
    position = np.stack(np.unravel_index(nodes, shape), axis=-1)
    edges, places = [], []
    for k, offset in enumerate(offsets):
        inside = ((position + offset >= 0) & (position + offset < shape)).all(axis=1)
        second = np.ravel_multi_index(tuple((position + offset)[inside].T), shape)
        edges.append(np.stack([nodes[inside], second], axis=1))
        places.append(k * len(nodes) + nodes[inside])
    return np.concatenate(edges), np.concatenate(places)


@dataclass
class Problem:
    """An `energy` beside the plain arrays that define it."""

    energy: Energy
    unary: np.ndarray  # (n, L)
    edges: np.ndarray  # (e, 2)
    weights: np.ndarray  # (e,)
    metric: np.ndarray  # (L, L)

    def value(self, labels):
        """The energies of raveled labelings, (..., n)."""
        labels = np.asarray(labels, np.intp)
        distances = self.metric[labels[..., self.edges[:, 0]], labels[..., self.edges[:, 1]]]
        unary = self.unary[np.arange(len(self.unary)), labels]
        return unary.sum(axis=-1) + (self.weights * distances).sum(axis=-1)

    def labelings(self):
        return all_tuples(self.unary.shape[1], len(self.unary))

    def minimum(self):
        return self.value(self.labelings()).min()

    def joint_minimum(self, m, diversity, measure=None):
        """The least objective of m labelings. `measure` maps (..., m, n) to (...)."""
        labelings = self.labelings()
        chosen = all_tuples(len(labelings), m)
        energies = self.value(labelings)[chosen].sum(axis=1)
        return (energies - diversity * (measure or hamming)(labelings[chosen])).min()


def all_tuples(values, length):
    return np.indices((values,) * length).reshape(length, -1).T


def hamming(labelings, weights=1):
    """The weighted Hamming distances of all pairs among (..., m, n), summed."""
    differing = labelings[..., :, None, :] != labelings[..., None, :, :]
    return (differing * weights).sum(axis=(-3, -2, -1)) / 2


def random_metric(rng, labels, kind):
    """None for "potts"; else a "metric", or a "semi"-metric that is no metric."""
    if kind == "potts":
        return None
    points = rng.permutation(labels + 2)[:labels]
    distances = abs(points[:, None] - points)
    return np.minimum(distances, 3) if kind == "metric" else distances**2


def random_costs(rng, shape, top, floats):
    """Few distinct integers, so that ties are common."""
    return rng.random(shape) * top if floats else rng.integers(0, top + 1, shape)


def random_graph(rng, nodes, labels, metric="potts", floats=False):
    """Loops and repeated edges included."""
    unary = random_costs(rng, (nodes, labels), 12, floats) - 3
    edges = rng.integers(0, nodes, (rng.integers(0, 3 * nodes), 2))
    weights = random_costs(rng, len(edges), 4, floats)
    table = random_metric(rng, labels, metric)
    energy = Energy.graph(unary, edges, weights, table)
    return Problem(energy, unary, edges, weights, _or_potts(table, labels))


def random_grid(rng, shape, labels, metric="potts", floats=False, diagonals=True):
    """Some offsets point backwards, and the edges that leave the grid have weights."""
    offsets = np.array(half_neighbourhood(len(shape), diagonals))
    offsets *= rng.choice([-1, 1], (len(offsets), 1))
    unary = random_costs(rng, (*shape, labels), 12, floats) - 3
    weights = random_costs(rng, (len(offsets), *shape), 1 + 6 // len(offsets), floats)
    edges, places = grid_edges(shape, offsets)
    table = random_metric(rng, labels, metric)
    energy = Energy.grid(unary, weights, offsets, table)
    unary = unary.reshape(-1, labels)
    return Problem(energy, unary, edges, weights.ravel()[places], _or_potts(table, labels))


def random_problem(seed, nodes, labels, metric="potts"):
    """A graph, or a grid of 1 to 3 dimensions, of integers or floats, as the seed falls."""
    rng = np.random.default_rng(seed)
    floats = seed % 3 == 0
    if seed % 2:
        return random_graph(rng, nodes, labels, metric, floats)
    sides = [side for side in range(1, nodes + 1) if nodes % side == 0]
    shapes = [
        shape
        for ndim in (1, 2, 3)
        for shape in itertools.product(sides, repeat=ndim)
        if np.prod(shape) == nodes
    ]
    return random_grid(rng, shapes[rng.integers(len(shapes))], labels, metric, floats, seed % 4)


def _or_potts(metric, labels):
    return 1 - np.eye(labels, dtype=int) if metric is None else metric
