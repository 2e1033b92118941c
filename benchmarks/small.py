"""Small and noisy energies, on which a call's fixed cost or a hard flow decides the ratio.

python benchmarks/small.py [--graph FILE.npz] [--seed N] [--only WORD]

Each cell is the peer's time over ours: the least of the ratios on five kinds of costs, and in
brackets their geometric mean.
"""

import argparse
from functools import partial

import numpy as np
from baseline import OFFSETS, edge_list
from cases import geometric_mean
from scipy.ndimage import gaussian_filter
from scipy.spatial import Delaunay
from works import Problem, cut, expansion, joint

from napari_divmbest import Energy

LABELS = 4
# How far a smooth field and noise move the unary costs, the share of the nodes that have any, and
# the range of a node's summed weights.
KINDS = {
    "regions": (600, 300, 1, (200, 1200)),
    "noise": (0, 1000, 1, (0, 1200)),
    "weak noise": (0, 300, 1, (1000, 1400)),
    "no contest": (60_000, 0, 1, (200, 1200)),
    "seeds": (60_000, 0, 0.1, (200, 1200)),
}


def costs(rng, kind, labels, places, weights_shape):
    """Float unary costs at `places` (*shape, axes) in the unit cube, and weights."""
    smooth, noise, share, (lightest, heaviest) = KINDS[kind]
    axes = places.shape[-1]
    field = gaussian_filter(rng.normal(size=(labels, *[64] * axes)), (0, *[6] * axes), mode="wrap")
    field = np.stack([plane[*np.moveaxis((64 * places).astype(int), -1, 0)] for plane in field], -1)
    unary = smooth * field / field.std() + rng.uniform(0, noise, field.shape)
    unary -= unary.min(axis=-1, keepdims=True)
    unary *= rng.random((*field.shape[:-1], 1)) < share
    degree = 2 * np.prod(weights_shape) / unary[..., 0].size
    weights = rng.uniform(lightest, heaviest, weights_shape) / degree
    # GCO may never stop on floats whose sums are rounded.
    return np.rint(unary * 2**16) / 2**16, np.rint(weights * 2**16) / 2**16


def grid(shape, offsets, rng, kind, labels, dtype):
    places = np.stack(np.indices(shape), -1) / shape
    given = costs(rng, kind, labels, places, (len(offsets), *shape))
    unary, weights = (array.astype(dtype) for array in given)
    return Problem(unary, edge_list(weights, offsets), lambda u: Energy.grid(u, weights, offsets))


def graph(unary, edges, weights):
    ends = np.ascontiguousarray(edges.T)
    return Problem(unary, (*ends, weights), lambda u: Energy.graph(u, edges, weights))


def scattered(nodes, is_planar, rng, kind, labels, dtype):
    """Points joined to those around them, as superpixels are, or each to four at random."""
    places = rng.random((nodes, 2))
    places = places[np.lexsort((places[:, 1], (places[:, 0] * nodes**0.5).astype(int)))]
    if is_planar:
        pairs = Delaunay(places).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    else:
        pairs = rng.integers(nodes, size=(4 * nodes, 2))
    edges = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).astype(np.int32)
    unary, weights = costs(rng, kind, labels, places, len(edges))
    return graph(unary.astype(dtype), edges, weights.astype(dtype))


def inputs():
    for side in 8, 16, 32, 64, 128:
        for offsets in OFFSETS[2][:2], OFFSETS[2]:
            name = f"{side}x{side}, {2 * len(offsets)} neighbours"
            yield name, partial(grid, (side, side), offsets)
    for side in 4, 8, 16, 32:
        yield f"{side}x{side}x{side}", partial(grid, (side,) * 3, OFFSETS[3])
    for name in "Planar", "Random":
        for nodes in 100, 1000, 10_000:
            yield f"{name} graph, {nodes:,} nodes", partial(scattered, nodes, name == "Planar")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", help="an .npz of two-label `unary`, `edges` and `weights`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the inputs whose names hold this")
    options = parser.parse_args()
    columns = {
        "Cut, int32": (cut, 2, np.int32),
        "Cut, float": (cut, 2, np.float64),
        "Joint, int32": (joint, 2, np.int32),
        "Joint, float": (joint, 2, np.float64),
        "Expansion, int32": (expansion, LABELS, np.int32),
        "Expansion, float": (expansion, LABELS, np.float64),
    }
    print(f"| Input | Our cut, µs | {' | '.join(columns)} |")
    print("|---" * (2 + len(columns)) + "|")
    worst = -1
    for name, make in inputs():
        if options.only in name:
            rng, cells = np.random.default_rng(options.seed), []
            for work, labels, dtype in columns.values():
                timed = [work(make(rng, kind, labels, dtype), 200, 0.02) for kind in KINDS]
                ours, theirs, excess = np.array(timed).T
                cells = cells or [f"{1e6 * geometric_mean(ours):,.0f}"]
                cells.append(f"{min(theirs / ours):.1f} ({geometric_mean(theirs / ours):.1f})")
                worst = max(worst, *excess)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Comparison | Measured |\n|---|---|")
    print(f"| Our energy over the peer's, at most | {worst:+.3%} |")
    if options.graph:
        arrays = np.load(options.graph)
        problem = graph(arrays["unary"], arrays["edges"], arrays["weights"])
        for name, work in ("Cut", cut), ("Joint", partial(joint, diversity=0.15)):
            ours, theirs, _ = work(problem, 200, 0.2)
            print(f"| {name} on the graph | {1e6 * ours:.0f} against {1e6 * theirs:.0f} µs |")


if __name__ == "__main__":
    main()
