"""A whole folder through `divmbest apply`: its speed and memory, and how far its ranges hold.

python benchmarks/batch.py speed DATA [--images 1000] [--kind superalloy] [--side 128]
python benchmarks/batch.py ranges DATA
python benchmarks/batch.py review DATA
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import tifffile
from cases import load_cases
from experiments import KINDS
from peers import forest_of
from skimage import measure

from napari_divmbest import train
from napari_divmbest.jobs.batch import apply_batch
from napari_divmbest.jobs.results import read_results
from napari_divmbest.threads import thread_count

UNRELATED = "ecssd", "photos", "scenes", "thin"  # whose images are of no one experiment
TAUGHT, SCORED = 2, 4
PEER_IMAGES = 12


def teach(cases):
    images, scribbles = [case.image for case in cases], [case.scribbles for case in cases]
    return train(images, scribbles, channel_axis=cases[0].channel_axis)


def run_command(*options):
    """Wall and processor seconds, and the resident bytes at each number of finished images."""
    command = [sys.executable, "-m", "napari_divmbest", "apply", "model.npz", "in", "-q", *options]
    start, memory = time.perf_counter(), []
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None:
            with suppress(psutil.Error):
                done = sum(1 for _ in Path(options[1]).glob("*_labels.tif"))
                memory.append((done, job.memory_info().rss))
                processor = sum(job.cpu_times()[:2])
            time.sleep(0.2)
    return time.perf_counter() - start, processor, np.array(memory)


def run_forest(cases, paths):
    """Wall and processor seconds for the forest to read and predict these, one on each core."""
    predict = forest_of(cases)
    start = np.array([time.perf_counter(), time.process_time()])
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda path: predict(replace(cases[0], image=tifffile.imread(path))), paths))
    return (time.perf_counter(), time.process_time()) - start


def speed(arguments):
    cases, count = list(load_cases(arguments.data, [arguments.kind])), arguments.images
    teach(cases[:TAUGHT]).save("model.npz")
    Path("in").mkdir()
    for number, case in enumerate(islice(cycle(cases), count)):
        image = np.roll(case.image, number // len(cases), 0)[: arguments.side, : arguments.side]
        tifffile.imwrite(f"in/{number:04}.tif", image)
    paths = sorted(Path("in").iterdir())[:PEER_IMAGES]
    peer = run_forest(cases[:TAUGHT], paths) / len(paths)
    print("| Job | ms an image | Processor ms | Speed against the forest | Peak MB by quarter |")
    print(f"| Forest, prediction only | {1000 * peer[0]:.0f} | {1000 * peer[1]:.0f} | 1 | |")
    jobs = {
        "Labels, tables and report": ("-o", "all"),
        "Labels only": ("-o", "bare", "--no-tables"),
    }
    for name, options in jobs.items():
        wall, processor, memory = run_command(*options)
        quarters = np.minimum(4 * memory[:, 0] // count, 3)
        peaks = ", ".join(
            f"{memory[quarters == q, 1].max() / 1e6:.0f}" for q in np.unique(quarters)
        )
        times = f"{1000 * wall / count:.0f} | {1000 * processor / count:.0f}"
        print(f"| {name} | {times} | {peer[0] * count / wall:.1f} | {peaks} |", flush=True)
    wall, _, _ = run_command("-o", "all", "--resume")
    print(f"A resume with nothing left to do: {1000 * wall / count:.0f} ms an image.")


def measured(cases):
    """The result and the truth of each case but the first two, which teach."""
    kind, truths = cases[0].kind, {f"{case.name}.tif": case.truth for case in cases}
    Path(kind).mkdir()
    for case in cases[TAUGHT:]:
        tifffile.imwrite(f"{kind}/{case.name}.tif", case.image)
    with chdir(kind):
        apply_batch(teach(cases[:TAUGHT]), ".", "out", measure=True)
        for result in read_results("out"):
            labels = result.labels and tifffile.imread(Path("out", result.labels))
            yield result, labels, truths[result.file]


def ranges(arguments):
    """For every class but the lowest. A true count is that of the truth's connected parts."""
    print("| Kind | Figures | Fraction inside its range | Count inside its range |")
    everything = []
    for kind in KINDS:
        hits = []
        for result, _, truth in measured([*load_cases(arguments.data, [kind])][: TAUGHT + SCORED]):
            for index, value in list(enumerate(result.classes))[1:]:
                inside, figures = truth == value, result.times[0].figures
                true = {"fraction": inside.mean(), "count": measure.label(inside).max()}
                spans = {name: figures[name][index][1:] for name in true}
                hits.append([spans[name][0] <= true[name] <= spans[name][1] for name in true])
        show_hits(kind, hits)
        everything += hits
    show_hits("All", everything)


def show_hits(name, hits):
    shares = " | ".join(f"{share:.0%}" for share in np.mean(hits, axis=0)) if hits else "|"
    print(f"| {name} | {len(hits)} | {shares} |", flush=True)


def review(arguments):
    """How many of a folder's worst fifth are in its most doubtful fifth. Failures are left out."""
    print("| Kind | Images | Failed | Worst that are found | By chance |")
    totals = np.zeros(4)
    for kind in sorted(path.name for path in (arguments.data / "cases").iterdir()):
        cases, rows = list(load_cases(arguments.data, [kind])), []
        if len(cases) < TAUGHT + 5 or len({case.channel_axis for case in cases}) > 1:
            continue
        if cases[0].scribbles.ndim > 2 or kind in UNRELATED:
            continue
        for result, labels, truth in measured(cases):
            if result.labels:
                pairs = [(labels == value, truth == value) for value in result.classes[1:]]
                overlaps = [(a & b).sum() / (a | b).sum() for a, b in pairs if (a | b).any()]
                rows.append((np.mean(overlaps or 1), -result.doubt))
        fifth = round(len(rows) / 5)
        worst, doubted = np.argsort(np.reshape(rows, (-1, 2)), axis=0)[:fifth].T
        found, chance = len(np.intersect1d(worst, doubted)), fifth**2 / max(len(rows), 1)
        totals += (row := (len(rows), len(cases) - TAUGHT - len(rows), found, chance))
        print(f"| {kind} | " + " | ".join(f"{one:.3g}" for one in row) + " |", flush=True)
    print("| All | " + " | ".join(f"{one:.3g}" for one in totals) + " |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, ranges, review)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--side", type=int, help="cut the images down to this")
    parser.add_argument("--kind", default="superalloy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parts[arguments.part](arguments)
