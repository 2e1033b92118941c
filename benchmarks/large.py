"""Memory, time and agreement on large images, made by mirroring the evaluation cases.

    python benchmarks/large.py DATA [PART ...]

Peak memory is the largest resident size of a whole `divmbest` process (Linux and macOS).
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from cases import load_cases

from napari_divmbest.io import read_image, write_labels
from napari_divmbest.segmentation.axes import shape_text
from napari_divmbest.segmentation.stack import Stack

VOLUME_SPACING = (50.0, 4.6, 4.6)
CUBIC = (4.6, 4.6, 4.6)


def first_case(data, kind):
    return next(load_cases(data, [kind]))


def mirrored(array, shape):
    """The array, cropped or repeated in mirror image to `shape`, so that it has no seams."""
    array = array[tuple(map(slice, shape))]
    padding = [(0, want - have) for want, have in zip(shape, array.shape, strict=False)]
    return np.pad(array, padding + [(0, 0)] * (array.ndim - len(shape)), "symmetric")


def write_case(folder, case, shape, spacing=None, strokes=None):
    """The case at `shape`, with its strokes repeated over `strokes` (by default, all of it)."""
    image = mirrored(case.image, shape)
    scribbles = np.zeros(shape, np.uint8)
    scribbles[tuple(map(slice, strokes or shape))] = mirrored(case.scribbles, strokes or shape)
    if len(shape) == 2:
        tifffile.imwrite(folder / "image.tif", image)
        tifffile.imwrite(folder / "scribbles.tif", scribbles)
        return folder / "image.tif", folder / "scribbles.tif"
    like = Stack([image], "ZYX", spacing, ["nanometer"] * 3)
    write_labels(folder / "image.ome.zarr", image, like, overwrite=True)
    write_labels(folder / "scribbles.ome.zarr", scribbles, like, overwrite=True)
    return folder / "image.ome.zarr", folder / "scribbles.ome.zarr"


# Linux starts a child's peak at its parent's, so a small process stands between the two.
LAUNCHER = """
import os, subprocess, sys
job = subprocess.Popen([sys.executable, "-m", "napari_divmbest", *sys.argv[1:]])
_, status, usage = os.wait4(job.pid, 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(status and 1)
"""


def run_segment(image, scribbles, output, *options):
    """The command's summary, with its peak memory in GB."""
    command = ["segment", image, scribbles, "-o", output, "--summary", "-", "-q", *options]
    command.append("--overwrite")
    job = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    if job.returncode:
        raise RuntimeError(job.stderr)
    return json.loads(job.stdout) | {"gigabytes": int(job.stderr.split()[-1]) / 1e9}


def memory(data, folder):
    print("| Job | Peak, GB | Seconds |\n|---|---|---|")
    for kind, shape in ("mito3d", (256, 256, 256)), ("photos", (6000, 6000)):
        files = write_case(folder, first_case(data, kind), shape, VOLUME_SPACING)
        run = run_segment(*files, folder / "out.tif")
        print(f"| {shape_text(shape)}, in one piece | {cost_of(run)} |", flush=True)


def blocks(data, folder, shape=(512, 1024, 1024)):
    case = first_case(data, "mito3d")
    files = write_case(folder, case, shape, VOLUME_SPACING, strokes=case.scribbles.shape)
    run = run_segment(*files, folder / "out.ome.zarr", "--candidate", 1)
    job = f"{shape_text(shape)}, one candidate, {run['blocks']['count']} blocks"
    print(f"| Job | Peak, GB | Seconds |\n|---|---|---|\n| {job} | {cost_of(run)} |")


def cost_of(run):
    return f"{run['gigabytes']:.2f} | {run['seconds']:.0f}"


def least_iou(first, second):
    """Of the class on which two labelings agree least."""
    masks = ((first == value, second == value) for value in np.union1d(first, second))
    return min(np.count_nonzero(a & b) / np.count_nonzero(a | b) for a, b in masks)


def agreement(data, folder):
    """The third volume is too large to learn from whole, and the last to survey at half size."""
    case = first_case(data, "mito3d")
    print("| Volume | Blocks | Peak, GB | First candidate | Worst with the same name |")
    print("|---" * 5 + "|")
    for shape, spacing, options in (
        (case.scribbles.shape, VOLUME_SPACING, ["--block", 256]),
        ((128, 192, 192), CUBIC, ["--block", 96]),
        ((64, 512, 512), VOLUME_SPACING, ["--block", 256]),
        ((80, 640, 640), VOLUME_SPACING, ["--memory", 3]),
    ):
        files = write_case(
            folder, case, shape, spacing, np.minimum(shape, case.scribbles.shape).tolist()
        )
        whole = run_segment(*files, folder / "whole.tif")
        parts = run_segment(*files, folder / "parts.ome.zarr", *options)
        ours, theirs = (
            read_image(folder / name).with_axis("C") for name in ("parts.ome.zarr", "whole.tif")
        )
        shares = [
            least_iou(*(np.asarray(labels.pixels[index]) for labels in (ours, theirs)))
            for index, (one, other) in enumerate(
                zip(parts["candidates"], whole["candidates"], strict=False)
            )
            if index == 0 or one["name"] == other["name"]
        ]
        print(
            f"| {shape_text(shape)} | {parts['blocks']['count']} | {parts['gigabytes']:.2f} "
            f"| {shares[0]:.3f} | {min(shares):.3f}, of {len(shares)} |",
            flush=True,
        )


def main():
    parts = {part.__name__: part for part in (memory, blocks, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.data, Path(folder))
        print(flush=True)


if __name__ == "__main__":
    main()
