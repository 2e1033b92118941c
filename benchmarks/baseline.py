"""The energies and the peers that every solver ratio is measured on."""

import time

import numpy as np
from sklearn.mixture import GaussianMixture

OFFSETS = {2: [(0, 1), (1, 0), (1, 1), (1, -1)], 3: [(0, 0, 1), (0, 1, 0), (1, 0, 0)]}
SCRIBBLE_COST = 1_000_000


def edge_ends(shape, offset):
    """Slices of the first and the second ends of the edges that stay inside the grid."""
    first = tuple(slice(max(-o, 0), n - max(o, 0)) for n, o in zip(shape, offset, strict=True))
    second = tuple(slice(max(o, 0), n - max(-o, 0)) for n, o in zip(shape, offset, strict=True))
    return first, second


def mixture_costs(pixels, scribbles):
    """-log likelihood under five Gaussians a class, less each pixel's least, capped at 20."""
    flat = pixels.reshape(-1, pixels.shape[-1])
    costs = []
    for value in np.unique(scribbles[scribbles > 0]):
        marked = flat[scribbles.ravel() == value]
        marked = marked[:: max(1, len(marked) // 2000)]
        components = min(5, len(np.unique(marked, axis=0)))
        mixture = GaussianMixture(components, reg_covar=1.0, random_state=0).fit(marked)
        costs.append(-mixture.score_samples(flat))
    costs = np.stack(costs, -1).reshape(*scribbles.shape, -1)
    return np.minimum(costs - costs.min(-1, keepdims=True), 20)


def image_energy(image, scribbles):
    """int32 (unary, weights, offsets): 8 neighbours in 2D, 6 in 3D."""
    pixels = image.reshape(*scribbles.shape, -1).astype(np.float64)
    unary = np.rint(100 * mixture_costs(pixels, scribbles)).astype(np.int32)
    classes = np.unique(scribbles[scribbles > 0])
    unary[scribbles > 0] = SCRIBBLE_COST * (scribbles[scribbles > 0][:, None] != classes)
    offsets = OFFSETS[scribbles.ndim]
    ends = [edge_ends(scribbles.shape, offset) for offset in offsets]
    squares = [((pixels[first] - pixels[second]) ** 2).sum(-1) for first, second in ends]
    mean = sum(square.sum() for square in squares) / sum(square.size for square in squares)
    weights = np.zeros((len(offsets), *scribbles.shape), np.int32)
    for plane, (first, _), square in zip(weights, ends, squares, strict=True):
        plane[first] = np.rint(2500 * (2.5 + 47.5 * np.exp(-square / (2 * mean))) / 50)
    return unary, weights, offsets


def edge_list(weights, offsets):
    """A grid's (first ends, second ends, weights), sorted by node as the peers like best."""
    shape = weights.shape[1:]
    nodes = np.arange(weights[0].size, dtype=np.int32).reshape(shape)
    others = np.full((*shape, len(offsets)), -1, np.int32)
    for k, offset in enumerate(offsets):
        first, second = edge_ends(shape, offset)
        others[(*first, k)] = nodes[second]
    inside = others >= 0
    firsts = np.broadcast_to(nodes[..., None], inside.shape)
    return firsts[inside], others[inside], np.moveaxis(weights, 0, -1)[inside]


def pymaxflow_cut(unary, edges):
    """Build, solve and read out a preallocated PyMaxflow graph."""
    import maxflow

    first, second, weights = edges
    graph = maxflow.Graph[float if unary.dtype.kind == "f" else int](unary.size // 2, len(weights))
    nodes = graph.add_grid_nodes(unary.shape[:-1])
    graph.add_edges(first, second, weights, weights)
    graph.add_grid_tedges(nodes, unary[..., 1], unary[..., 0])
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def best_time(function, repeats=3, enough=0.5):
    """(least seconds, outcome) of up to `repeats` calls, stopping after `enough` seconds."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        outcome = function()
        times.append(time.perf_counter() - start)
    return min(times), outcome
