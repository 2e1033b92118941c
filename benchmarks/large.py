"""Speed, memory and agreement on large images, made by mirroring the evaluation cases.

    python benchmarks/large.py DATA [PART ...]

Peak memory is the largest resident size of a whole `divmbest` process (Linux and macOS).
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
import tifffile
from cases import load_cases

from napari_divmbest import segment
from napari_divmbest.io import read_image, write_labels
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


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def forest(data, folder):
    case = first_case(data, "mito3d")
    ours = min(
        seconds_of(lambda: segment(case.image, case.scribbles, spacing=case.spacing))
        for _ in range(2)
    )
    theirs = seconds_of(lambda: peers.forest(case))
    print(f"mito3d: five candidates {ours:.2f} s, forest {theirs:.1f} s: {theirs / ours:.1f}x")


def volume(data, folder, kind="mito3d", shape=(256, 256, 256)):
    files = write_case(folder, first_case(data, kind), shape, VOLUME_SPACING)
    run = run_segment(*files, folder / "out.tif")
    print(f"{kind} {shape} in one piece: {run['gigabytes']:.2f} GB, {run['seconds']:.1f} s")


def photo(data, folder):
    volume(data, folder, "photos", (6000, 6000))


def scaling(data, folder):
    """The content is the same at both sizes: the larger image is ten mirrored copies."""
    for kind, copies in (("photos", (3, 2)), ("scenes", (1, 1)), ("mito3d", (1, 1, 0.5))):
        case = first_case(data, kind)
        small = [int(n * times) for n, times in zip(case.scribbles.shape, copies, strict=True)]
        large = [*small[:-2], small[-2] * 2, small[-1] * 5]
        case = replace(
            case, image=mirrored(case.image, small), scribbles=mirrored(case.scribbles, small)
        )
        runs = []
        for shape in (small, large):
            files = write_case(folder, case, shape, VOLUME_SPACING)
            image, scribbles = mirrored(case.image, shape), mirrored(case.scribbles, shape)
            call = partial(segment, image, scribbles, spacing=case.spacing)
            warm = min(seconds_of(call) for _ in range(3))
            runs.append(run_segment(*files, folder / "out.tif") | {"seconds in Python": warm})
        figures = (
            f"{runs[0][key]:.2f} to {runs[1][key]:.2f} {key} ({runs[1][key] / runs[0][key]:.1f}x)"
            for key in ("seconds in Python", "seconds", "gigabytes")
        )
        print(f"{kind} {small} to {large}:", ", ".join(figures))


def blocks(data, folder, shape=(512, 1024, 1024), options=("--candidate", 1)):
    case = first_case(data, "mito3d")
    files = write_case(folder, case, shape, VOLUME_SPACING, strokes=case.scribbles.shape)
    run = run_segment(*files, folder / "out.ome.zarr", *options)
    print(
        f"{shape}, {len(run['candidates'])} candidate(s), {run['blocks']['count']} blocks of "
        f"{run['blocks']['shape']}: {run['gigabytes']:.2f} GB, {run['seconds']:.0f} s"
    )


def least_iou(first, second):
    """Of the class on which two labelings agree least."""
    masks = ((first == value, second == value) for value in np.union1d(first, second))
    return min(np.count_nonzero(a & b) / np.count_nonzero(a | b) for a, b in masks)


def agreement(data, folder):
    """The third volume is too large to learn from whole, and the last to survey at half size."""
    case = first_case(data, "mito3d")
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
        print(f"{shape}, {parts['blocks']['count']} blocks, {parts['gigabytes']:.2f} GB:")
        shares = []
        for index, (one, other) in enumerate(
            zip(parts["candidates"], whole["candidates"], strict=False)
        ):
            if one["name"] == other["name"]:
                pair = (np.asarray(labels.pixels[index]) for labels in (ours, theirs))
                shares.append(least_iou(*pair))
                print(f"  {one['name']}: {shares[-1]:.3f}")
        print(f"  all candidates: {np.mean(shares):.3f}")


def command(data, folder):
    """Whole commands on a small image, with Python's start and the imports."""
    case = first_case(data, "nuclei")
    image, scribbles = write_case(folder, case, (256, 256))
    for title, arguments in {
        "python with NumPy": ["-c", "import numpy"],
        "--help": ["-m", "napari_divmbest", "--help"],
        "segment": ["-m", "napari_divmbest", "segment", image, scribbles, "-o", folder / "o.tif"],
    }.items():
        options = {"args": [sys.executable, *arguments], "check": True, "capture_output": True}
        best = min(seconds_of(lambda options=options: subprocess.run(**options)) for _ in range(5))
        print(f"{title}: {best:.3f} s")


def main():
    parts = {
        part.__name__: part for part in (forest, volume, photo, scaling, blocks, agreement, command)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.data, Path(folder))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
