"""One cut, six diverse labelings and expansion, each beside its peer.

python benchmarks/cuts.py DATA [--work cut joint expansion] [--kinds ...] [--every N]
"""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np
from baseline import edge_list, image_energy
from cases import geometric_mean, load_cases
from works import Problem, cut, expansion, joint

from napari_divmbest import Energy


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
            energy = partial(Energy.grid, weights=weights, offsets=offsets)
            problem = Problem(unary, edge_list(weights, offsets), energy)
            for work in chosen:
                row = works[work](problem)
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
