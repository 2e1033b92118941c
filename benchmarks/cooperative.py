"""Cooperative cuts against the authors' solver: python benchmarks/cooperative.py DATA

Their times are stored in units of one plain PyMaxflow cut of the same energy, timed here.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from baseline import best_time, edge_list, pymaxflow_cut
from cases import geometric_mean

from napari_divmbest import Energy, minimize

SEARCHES = {"auto": "exhaustive_cost", "greedy": "greedy_cost"}


def solve(stored, search):
    plain = Energy.grid(stored["unary"], stored["weights"], stored["offsets"])
    energy = plain.cooperative(stored["groups"], stored["thresholds"], stored["slope"])
    return minimize(energy, search=search)


def main(data):
    ratios = {search: [] for search in SEARCHES}
    print("| Energy | PyMaxflow, ms | Proof, ms | Speed-up | Greedy, ms | Speed-up |")
    print("|---|---|---|---|---|---|")
    for path in sorted(Path(data, "energies").glob("cooperative_*.npz")):
        stored = dict(np.load(path))
        edges = edge_list(stored["weights"].astype(np.int32), stored["offsets"])
        unit, _ = best_time(partial(pymaxflow_cut, stored["unary"].astype(np.int32), edges))
        cells = [path.stem.removeprefix("cooperative_"), f"{1000 * unit:.0f}"]
        for search, authors in SEARCHES.items():
            seconds, result = best_time(partial(solve, stored, search), enough=1)
            assert abs(result.energy - stored["optimum"]) < 0.005  # they round the thresholds
            assert result.exact or search == "greedy"
            ratios[search].append(stored[authors] * unit / seconds)
            cells += [f"{1000 * seconds:.0f}", f"{ratios[search][-1]:.1f}x"]
        print(f"| {' | '.join(cells)} |")
    proof, greedy = map(geometric_mean, ratios.values())
    print(f"| geometric mean | | | **{proof:.1f}x** | | **{greedy:.1f}x** |")


if __name__ == "__main__":
    main(sys.argv[1])
