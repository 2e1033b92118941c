"""The solvers beside those of another build, taking turns on the energies of cuts.py.

python benchmarks/two_builds.py DATA OTHER_PYTHON [--every N]
"""

import argparse
import pickle
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from baseline import best_time, image_energy
from cases import geometric_mean, load_cases

from napari_divmbest import Energy, diverse, minimize

KINDS = "dic", "glands", "membranes", "nuclei", "photos", "thin", "scenes"


def solve(terms, m, diversity):
    energy = Energy.grid(*terms)
    return minimize(energy).energy if m == 1 else diverse(energy, m, diversity).objective


def serve():
    """Time the solves that the other build sends."""
    while sys.stdin.buffer.peek(1):
        print(*best_time(partial(solve, *pickle.load(sys.stdin.buffer))), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("other", type=lambda path: Path(path).absolute())
    parser.add_argument("--every", type=int, default=2)
    options, rows = parser.parse_args(), defaultdict(list)
    command = [options.other, "-c", "import two_builds; two_builds.serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as other:
        for case in load_cases(options.data, KINDS, options.every):
            terms = image_energy(case.image, case.scribbles)
            works = {"Expansion": (1, 0)}
            if terms[0].shape[-1] == 2:
                works = {
                    "One cut": (1, 0),
                    "Joint, lambda 20": (6, 20),
                    "Joint, lambda 60": (6, 60),
                }
            for name, work in works.items():
                ours, value = best_time(partial(solve, terms, *work))
                pickle.dump((terms, *work), other.stdin)
                other.stdin.flush()
                theirs, their_value = map(float, other.stdout.readline().split())
                rows[name].append((ours, theirs, (value - their_value) / abs(their_value)))
    print("| Work | Cases | This build, ms | The other, ms | Ratio | Least | Worst energy |")
    print("|---" * 7 + "|")
    for name, measured in rows.items():
        ours, theirs, excess = np.array(measured).T
        print(
            f"| {name} | {len(ours)} | {1e3 * geometric_mean(ours):.1f} "
            f"| {1e3 * geometric_mean(theirs):.1f} | {geometric_mean(theirs / ours):.2f} "
            f"| {min(theirs / ours):.1f} | {max(excess):+.3%} |"
        )


if __name__ == "__main__":
    main()
