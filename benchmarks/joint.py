"""The joint solver for more than two labels, beside CE_3 on GCO and beside our own greedy.

python benchmarks/joint.py DATA
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from baseline import best_time, image_energy
from cases import geometric_mean, load_cases
from gco_peer import gco_clique

from napari_divmbest import Energy, diverse
from napari_divmbest.energy.measures import Hamming

COUNTS = 3, 4, 5, 7, 10, 15
DIVERSITIES = 5, 15, 30, 70, 100, 250


def solve(arrays, m, diversity, method="joint"):
    energy = Energy.graph(arrays["unary"], arrays["edges"], arrays["weights"])
    return diverse(energy, m, diversity, method)


def beside_truncated_clique(problems):
    rows = []
    for arrays, m, diversity in product(problems, COUNTS, DIVERSITIES):
        edges = *np.ascontiguousarray(arrays["edges"].T), arrays["weights"]
        ours, result = best_time(partial(solve, arrays, m, diversity))
        theirs, labelings = best_time(partial(gco_clique, arrays["unary"], edges, m, diversity, 3))
        energy = Energy.graph(arrays["unary"], arrays["edges"], arrays["weights"])
        energies = sum(energy.values(labelings))
        excess = result.objective - (energies - diversity * Hamming().value(energy, labelings))
        rows.append((m, ours, theirs, excess, excess / energies))
    rows = np.array(rows)
    print("| M | Ratio | Ratio of total times | Least ratio | Objective, summed | Worst |")
    print("|---" * 6 + "|")
    for name, chosen in [*((m, rows[rows[:, 0] == m]) for m in COUNTS), ("all", rows)]:
        _, ours, theirs, excess, share = chosen.T
        print(
            f"| {name} | {geometric_mean(theirs / ours):.1f} | {theirs.sum() / ours.sum():.1f} "
            f"| {min(theirs / ours):.1f} | {excess.sum():+,.0f} | {share.max():+.2%} |"
        )


def gap_to_full_clique(problems):
    for arrays in problems:
        known = {tuple(row[:3]): row[3] for row in arrays["reference"]}
        for (m, diversity, k), full in known.items():
            if k == m:
                greedy = known[m, diversity, 1]
                closed = (greedy - solve(arrays, m, diversity).objective) / (greedy - full)
                case = f"{arrays['unary'].shape[1]} labels, lambda {diversity}"
                print(f"| Share of the way from greedy to the full clique: {case} | {closed:.0%} |")


def beside_greedy(name, energies, m, diversities):
    ratios = []
    for energy, diversity in product(energies, diversities):
        joint, greedy = (
            best_time(partial(diverse, energy, m, diversity, method))[0]
            for method in ("joint", "greedy")
        )
        ratios.append(joint / greedy)
    measured = f"{geometric_mean(ratios):.1f}, and {max(ratios):.1f} at most"
    print(f"| Time over greedy's: {name}, M = {m} | {measured} |")


def with_21_labels(arrays):
    """Further labels are noisy copies of the real ones, so that they compete with them."""
    rng, unary = np.random.default_rng(0), arrays["unary"]
    copies = unary[:, np.arange(21 - unary.shape[1]) % unary.shape[1]]
    copies = copies * rng.uniform(0.7, 1.2, copies.shape[1]) + rng.uniform(0, 300, copies.shape)
    return Energy.graph(np.hstack([unary, copies]).astype(int), arrays["edges"], arrays["weights"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    problems = [dict(np.load(path)) for path in sorted(data.glob("energies/superpixels_*.npz"))]
    beside_truncated_clique(problems)
    print("\n| Comparison | Measured |\n|---|---|")
    gap_to_full_clique(problems)
    beside_greedy("21 labels", map(with_21_labels, problems), 15, (10, 30, 100))
    scenes = load_cases(data, ["scenes"], every=2)
    grids = (Energy.grid(*image_energy(case.image, case.scribbles)) for case in scenes)
    beside_greedy("scenes", grids, 5, (20, 100))


if __name__ == "__main__":
    main()
