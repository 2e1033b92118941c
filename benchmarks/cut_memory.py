"""Peak memory of one 6-neighbour cut on 256^3 voxels, beside PyMaxflow's.

python benchmarks/cut_memory.py DATA

Each solver runs in its own process. The figure is how far its peak rose above what the process
held with the inputs loaded, which for PyMaxflow include the edge list. Linux only.
"""

import argparse
import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
from baseline import edge_list, image_energy, pymaxflow_cut
from cases import load_cases

from napari_divmbest import Energy, minimize

SIDE = 256


def status(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure(solver, data):
    """A micrograph of nuclei, drifting from slice to slice."""
    case = next(c for c in load_cases(data, ["nuclei"]) if c.scribbles.shape == (SIDE, SIDE))
    image, scribbles = (
        np.stack([np.roll(plane, z // 2, axis=1) for z in range(SIDE)])
        for plane in (case.image, case.scribbles)
    )
    unary, weights, offsets = image_energy(image, scribbles)
    edges = edge_list(weights, offsets) if solver == "PyMaxflow" else None
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = status("VmRSS"), time.perf_counter()
    if edges is None:
        labels = minimize(Energy.grid(unary, weights, offsets)).labels
    else:
        labels = pymaxflow_cut(unary, edges)
    seconds, peak = time.perf_counter() - start, status("VmHWM") - before
    return peak, seconds, Energy.grid(unary, weights, offsets)(labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    data = parser.parse_args().data
    print("| Solver | Memory, MB | Time, s | Energy |\n|---|---|---|---|")
    for solver in "Ours", "PyMaxflow":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak, seconds, energy = pool.apply(measure, (solver, data))
        print(f"| {solver} | {peak / 1e6:,.0f} | {seconds:.2f} | {energy:,} |")


if __name__ == "__main__":
    main()
