"""One cut, six diverse labelings and expansion, each beside its peer.

python benchmarks/cuts.py DATA [--work cut joint expansion] [--kinds ...] [--every N]
"""

import argparse
from collections import defaultdict

import numpy as np
from baseline import best_time, edge_list, image_energy, pymaxflow_cut
from cases import geometric_mean, load_cases
from gco_peer import gco_expansion

from napari_divmbest import Energy, diverse, minimize

M, DIVERSITY = 6, 20


def cut(unary, weights, offsets, edges):
    ours, result = best_time(lambda: minimize(Energy.grid(unary, weights, offsets)))
    theirs, labels = best_time(lambda: pymaxflow_cut(unary, edges))
    assert result.energy == Energy.grid(unary, weights, offsets)(labels)
    return ours, theirs, 0


def joint(unary, weights, offsets, edges):
    slopes = DIVERSITY * np.arange(1 - M, M, 2)
    tilted = [unary + np.int32([max(slope, 0), max(-slope, 0)]) for slope in slopes]
    ours, result = best_time(lambda: diverse(Energy.grid(unary, weights, offsets), M, DIVERSITY))
    theirs, labelings = best_time(lambda: [pymaxflow_cut(costs, edges) for costs in tilted])
    for costs, own, labels in zip(tilted, result.labels, labelings, strict=True):
        energy = Energy.grid(costs, weights, offsets)
        assert energy(own) == energy(labels)
    return ours, theirs, 0


def expansion(unary, weights, offsets, edges):
    ours, result = best_time(lambda: minimize(Energy.grid(unary, weights, offsets)))
    theirs, labels = best_time(lambda: gco_expansion(unary.reshape(-1, unary.shape[-1]), edges))
    peer_energy = Energy.grid(unary, weights, offsets)(labels.reshape(unary.shape[:-1]))
    return ours, theirs, result.energy / peer_energy - 1


def main():
    works = {"cut": cut, "joint": joint, "expansion": expansion}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--work", nargs="+", choices=works, default=list(works))
    parser.add_argument("--kinds", nargs="+")
    parser.add_argument("--every", type=int, default=1)
    options = parser.parse_args()
    rows = defaultdict(list)
    for case in load_cases(options.data, options.kinds, options.every):
        classes = len(np.unique(case.scribbles[case.scribbles > 0]))
        dimensions = case.scribbles.ndim
        fitting = ["expansion"] if classes > 2 else ["cut", "joint"] if dimensions == 2 else ["cut"]
        if chosen := [work for work in fitting if work in options.work]:
            unary, weights, offsets = image_energy(case.image, case.scribbles)
            edges = edge_list(weights, offsets)
            for work in chosen:
                row = works[work](unary, weights, offsets, edges)
                rows[f"{work} {dimensions}D", case.kind].append(row)
                rows[f"{work} {dimensions}D", "(all)"].append(row)
    print("| Work | Kind | Cases | Ours, ms | Peer, ms | Ratio | Least ratio | Worst energy |")
    print("|---" * 8 + "|")
    for (work, kind), measured in sorted(rows.items()):
        ours, theirs, excess = np.array(measured).T
        print(
            f"| {work} | {kind} | {len(ours)} | {1e3 * geometric_mean(ours):.1f} "
            f"| {1e3 * geometric_mean(theirs):.0f} | {geometric_mean(theirs / ours):.1f} "
            f"| {min(theirs / ours):.1f} | {max(excess):+.3%} |"
        )


if __name__ == "__main__":
    main()
