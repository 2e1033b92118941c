"""A whole folder through `divmbest apply`: its speed and memory, and how far to trust its doubt.

    python benchmarks/batch.py speed DATA [--kinds KIND ...] [--images 100]
    python benchmarks/batch.py memory DATA [--kinds hela_nuclei] [--images 1000] [--side 96]
    python benchmarks/batch.py doubt DATA [--kinds KIND ...]

Each kind's first two cases teach. The command's time includes Python's start, and the forest's
does not.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import tifffile
from cases import geometric_mean, load_cases
from experiments import KINDS
from peers import forest_of
from rows import heading, show
from skimage import measure

from napari_divmbest import train
from napari_divmbest.jobs.batch import apply_batch
from napari_divmbest.jobs.results import read_results
from napari_divmbest.threads import thread_count

# The other kinds that are one experiment's planes, and enough for a folder.
FURTHER_KINDS = "acdc", "blood", "fetal", "nuclei", "particles", "skin", "streets"
TAUGHT, SCORED = 2, 4
APPLY = sys.executable, "-m", "napari_divmbest", "apply", "-q"


def teach(cases):
    images, scribbles = [case.image for case in cases], [case.scribbles for case in cases]
    return train(images, scribbles, channel_axis=cases[0].channel_axis)


def write_folder(name, cases, count, side=None):
    """Shifted copies of the cases' images."""
    Path(name).mkdir()
    for number, case in enumerate(islice(cycle(cases), count)):
        image = np.roll(case.image, number // len(cases), 0)[:side, :side]
        tifffile.imwrite(f"{name}/{number:04}.tif", image)
    return sorted(Path(name).iterdir())


def timed(work, *arguments):
    """Wall seconds, and the processor seconds of this process and those that it starts."""
    start = np.array([time.perf_counter(), sum(os.times()[:4])])
    work(*arguments)
    return (time.perf_counter(), sum(os.times()[:4])) - start


def run_forest(predict, case, paths):
    """Read and predict them, one on each core."""
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda path: predict(replace(case, image=tifffile.imread(path))), paths))


def speed(arguments):
    count, ratios = arguments.images or 100, []
    times = "Forest (ms an image)", "With tables and report (ms)"
    heading("Kind", *times, "Times as fast", "In processor time")
    for kind in arguments.kinds or KINDS:
        cases = list(islice(load_cases(arguments.data, [kind]), TAUGHT + SCORED))
        teach(cases[:TAUGHT]).save(f"{kind}.npz")
        paths = write_folder(kind, cases[TAUGHT:], count)
        peer = timed(run_forest, forest_of(cases[:TAUGHT]), cases[0], paths[:SCORED])
        peer /= len(paths[:SCORED])
        command = [*APPLY, f"{kind}.npz", kind, "-o", f"{kind} results"]
        whole = timed(partial(subprocess.run, command, check=True)) / count
        ratios.append(peer / whole)
        show(kind, round(1000 * peer[0]), round(1000 * whole[0]), *ratios[-1])
    show("Geometric mean", "", "", *map(geometric_mean, np.transpose(ratios)))


def memory(arguments):
    cases = list(load_cases(arguments.data, (arguments.kinds or ["hela_nuclei"])[:1]))
    teach(cases[:TAUGHT]).save("model.npz")
    count, samples = len(write_folder("in", cases, arguments.images or 1000, arguments.side)), []
    with psutil.Popen([*APPLY, "model.npz", "in", "-o", "out"], stderr=subprocess.DEVNULL) as job:
        while job.poll() is None:
            with suppress(psutil.Error):
                done = sum(1 for _ in Path("out").glob("*_labels.tif"))
                size = sum(one.memory_info().rss for one in (job, *job.children()))
                samples.append((4 * done // count, size))
            time.sleep(0.2)
    stages, sizes = np.transpose(samples)
    heading("Peak (MB)", *(f"Quarter {number}" for number in (1, 2, 3, 4)), "Tables and report")
    peaks = (sizes[stages == stage].max(initial=0) / 1e6 for stage in range(5))
    show(f"{count} images", *map(round, peaks))


def measured(cases):
    """The result, labels and truth of each case but those that teach."""
    kind, truths = cases[0].kind, {f"{case.name}.tif": case.truth for case in cases}
    Path(kind).mkdir()
    for case in cases[TAUGHT:]:
        tifffile.imwrite(f"{kind}/{case.name}.tif", case.image)
    with chdir(kind):
        apply_batch(teach(cases[:TAUGHT]), ".", "out", measure=True)
        return [
            (one, one.labels and tifffile.imread(Path("out", one.labels)), truths[one.file])
            for one in read_results("out")
        ]


def in_range(result, truth):
    """For every class but the lowest. A true count is that of the truth's connected parts."""
    for index, value in list(enumerate(result.classes))[1:]:
        inside, figures = truth == value, result.times[0].figures
        true = {"fraction": inside.sum() / (truth > 0).sum(), "count": measure.label(inside).max()}
        yield [figures[name][index][1] <= true[name] <= figures[name][index][2] for name in true]


def worst_found(images):
    """How many of the worst fifth are in the most doubtful fifth, of how many, and by chance."""
    rows = []
    for result, labels, truth in images:
        pairs = [(labels == value, truth == value) for value in result.classes[1:]]
        overlaps = [(a & b).sum() / (a | b).sum() for a, b in pairs if (a | b).any()]
        rows.append((np.mean(overlaps or 1), -result.doubt))
    fifth = round(len(rows) / 5) * (len(rows) >= 5)
    worst, doubted = np.argsort(np.reshape(rows, (-1, 2)), axis=0)[:fifth].T
    return len(np.intersect1d(worst, doubted)), fifth, fifth**2 / max(len(rows), 1)


def doubt(arguments):
    review = "Images", "Failed", "Found by doubt", "Of the worst", "By chance"
    heading("Kind", *review, "Fraction in its range", "Count in its range")
    totals, every = np.zeros(len(review)), []
    for kind in arguments.kinds or sorted({*KINDS, *FURTHER_KINDS}):
        images = measured(list(load_cases(arguments.data, [kind])))
        done = [image for image in images if image[0].labels]
        hits = [hit for result, _, truth in done for hit in in_range(result, truth)]
        totals += (row := (len(done), len(images) - len(done), *worst_found(done)))
        every += hits
        show(kind, *row, *shares(hits))
    show("All", *totals, *shares(every))


def shares(hits):
    return [f"{count} of {len(hits)}" for count in np.reshape(hits, (-1, 2)).sum(axis=0, dtype=int)]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, doubt)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--kinds", nargs="+")
    parser.add_argument("--images", type=int)
    parser.add_argument("--side", type=int, default=96, help="for memory, cut the images to this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parts[arguments.part](arguments)
