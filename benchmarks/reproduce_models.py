"""Superpixel models of the evaluation cases, on the scale of the paper's own, and their scores."""

from dataclasses import dataclass

import numpy as np
from baseline import mixture_costs
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax
from skimage.segmentation import slic

from napari_divmbest import Energy
from napari_divmbest.candidates.superpixels import on_regions

HARD = 1e4


@dataclass
class Instance:
    energy: Energy
    truth: np.ndarray  # (nodes, labels): how many of a superpixel's pixels each class really has

    def best_scores(self, labelings):
        """The best pixel accuracy among the labelings, and the best IoU, in percent."""
        chosen = np.eye(self.energy.label_count)[labelings]
        confusion = np.einsum("mnl,nt->mlt", chosen, self.truth)
        right = confusion.diagonal(axis1=1, axis2=2)
        overlaps = right / np.maximum(confusion.sum(axis=1) + confusion.sum(axis=2) - right, 1)
        overlap = overlaps[:, 1] if self.energy.label_count == 2 else overlaps.mean(axis=1)
        return 100 * right.sum(axis=1).max() / self.truth.sum(), 100 * overlap.max()


def instance(case, superpixels, smoothness, hold_scribbles):
    """A node pays one less its class's mean probability; an edge, by how alike its colours are."""
    pixels = case.image.reshape(*case.scribbles.shape, -1).astype(np.float64)
    regions = slic(pixels, superpixels, compactness=10 if pixels.shape[-1] == 3 else 0.1) - 1
    nodes, classes = regions.max() + 1, np.unique(case.scribbles[case.scribbles > 0])

    def sums(values):
        planes = np.moveaxis(values, -1, 0)
        return np.stack([np.bincount(regions.ravel(), p.ravel(), nodes) for p in planes], axis=1)

    sizes = np.bincount(regions.ravel())[:, None]
    unary = 1 - sums(softmax(-mixture_costs(pixels, case.scribbles), axis=-1)) / sizes
    if hold_scribbles:
        painted = sums(case.scribbles[..., None] == classes)
        unary[painted < painted.max(axis=1, keepdims=True)] = HARD
    grid = Energy.grid(regions[..., None], np.ones((2, *regions.shape), int), [(0, 1), (1, 0)])
    edges = on_regions(grid, regions).neighbours.edges
    colours = sums(pixels) / sizes
    squares = ((colours[edges[:, 0]] - colours[edges[:, 1]]) ** 2).sum(axis=1)
    weights = smoothness * np.exp(-squares / (2 * squares.mean()))
    return Instance(Energy.graph(unary, edges, weights), sums(case.truth[..., None] == classes))


def explicit_relaxation(energy, m, diversity):
    """The LP relaxation of equation 4 for two labels: its optimum, and its solution rounded.

    Beside each copy's labels x in [0, 1], a variable stands for each pair's disagreement: at least
    |x - x'| across an edge, and at most min(x + x', 2 - x - x') between two copies of a node.
    """
    nodes, edges = len(energy.unary), energy.neighbours.edges
    one, copies = sparse.eye_array(nodes, format="csr"), np.eye(m)
    first, second = np.triu_indices(m, 1)
    across = sparse.kron(copies, one[edges[:, 0]] - one[edges[:, 1]])
    between = sparse.kron(copies[first] + copies[second], one)
    cut, apart = sparse.eye_array(across.shape[0]), sparse.eye_array(between.shape[0])
    rows = [[across, -cut, None], [-across, -cut, None]]
    rows += [[-between, None, apart], [between, None, apart]]
    limits = np.repeat([0, 2], [2 * cut.shape[0] + apart.shape[0], apart.shape[0]])
    costs = [
        np.tile(energy.unary[:, 1] - energy.unary[:, 0], m),
        np.tile(energy.weights, m),
        np.full(apart.shape[0], -diversity),
    ]
    result = linprog(np.concatenate(costs), sparse.block_array(rows), limits, bounds=(0, 1))
    rounded = (result.x[: m * nodes] > 0.5 + 1e-6).astype(np.uint8).reshape(m, nodes)
    return result.fun + m * energy.unary[:, 0].sum(), rounded
