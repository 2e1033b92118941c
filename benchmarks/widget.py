"""The widget's speed and endurance, in a real viewer.

    xvfb-run -a python benchmarks/widget.py DATA         stroke to preview and to all candidates
    xvfb-run -a python benchmarks/widget.py --strokes 500

Each case is resized to 512x512, and then gets a few more short strokes. The clock starts when
a stroke ends, and stops when the layers hold the answer. The forest's time is the best of
two runs.
"""

import argparse
import gc
import os
import tempfile
import time
import timeit
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby, islice
from statistics import median

import napari
import numpy as np
import psutil
from cases import geometric_mean, load_cases
from qtpy.QtCore import QEventLoop, QTimer

from napari_divmbest.gui.app import show_widget
from napari_divmbest.gui.editor import Editor
from napari_divmbest.gui.panels.gallery import Gallery
from napari_divmbest.gui.runner import Runner

SIDE = 512
KINDS = ("blood", "dic", "glands", "membranes", "nuclei", "photos", "scenes", "thin")
HOLDS = []


def timed(method):
    def run(self, *arguments, **options):
        start = time.perf_counter()
        method(self, *arguments[: method.__code__.co_argcount - 1], **options)
        HOLDS.append(time.perf_counter() - start)

    return run


def time_the_main_thread():
    """These are the ways in which Qt enters our code after a stroke or a key."""
    Editor.sync = timed(Editor.sync)
    Editor.attempt = timed(Editor.attempt)
    Runner._deliver = timed(Runner._deliver)
    Gallery.paintEvent = timed(Gallery.paintEvent)


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def settle(widget, step=20):
    idle = 0
    while idle < 2:
        pause(step)
        idle = 0 if widget.is_busy else idle + 1


def draw(layer, value, start, length=12):
    with layer.block_history():
        for step in range(length):
            layer.paint((start[0], start[1] + step), value, refresh=step == length - 1)


def resized(case):
    from skimage.transform import resize

    image = resize(case.image, (SIDE, SIDE), preserve_range=True).astype(case.image.dtype)
    strokes, truth = (resize(one, (SIDE, SIDE), order=0) for one in (case.scribbles, case.truth))
    return replace(case, image=image, scribbles=strokes, truth=truth)


def time_stroke(widget, layer, value, start):
    """Seconds to the preview and to the ranked set."""
    project, seen = widget.editor.project, {}
    before = project.work.candidates

    def note():
        if (now := project.work.candidates).labels is not before.labels:
            seen.setdefault(now.rough is None, time.perf_counter())

    widget.editor.changed.connect(note)
    draw(layer, value, start)
    began = time.perf_counter()
    settle(widget)
    widget.editor.changed.disconnect(note)
    return seen[False] - began, seen[True] - began


def latency(viewer, widget, data, per_kind):
    from peers import forest

    random, rows = np.random.default_rng(0), []
    print("kind        forest ms  preview ms  all ms  longest hold ms")
    for kind, cases in groupby(load_cases(data, KINDS), lambda case: case.kind):
        for case in map(resized, islice(cases, per_kind)):
            viewer.layers.clear()
            widget.editor.open_project(None)
            viewer.add_image(case.image)
            layer = viewer.add_labels(case.scribbles, name="scribbles")
            layer.brush_size = 3
            widget.segment.click()
            settle(widget)
            HOLDS.clear()
            times = []
            for _ in range(5):
                free = np.argwhere(np.isin(case.truth, layer.data) & (case.truth > layer.data))
                spot = random.choice(free[layer.data[tuple(free.T)] == 0])
                times.append(time_stroke(widget, layer, int(case.truth[tuple(spot)]), spot))
            for _ in range(5):
                widget.candidates.next.click()
                settle(widget)
            peer = min(timeit.repeat(partial(forest, case), number=1, repeat=2))
            preview, whole = map(median, zip(*times, strict=True))
            rows.append((peer, preview, whole, max(HOLDS)))
            print(f"{kind:10}" + "".join(f"{1000 * value:11.0f}" for value in rows[-1]))
    peers, previews, wholes, holds = np.transpose(rows)
    print(f"preview / forest: {geometric_mean(previews / peers):.3f}")
    print(f"all / forest: {geometric_mean(wholes / peers):.3f}")
    print(f"longest hold: {1000 * holds.max():.0f} ms")


def endurance(viewer, widget, strokes):
    """Paint, erase and undo at random moments, mostly without waiting for the solve."""
    from napari_divmbest import segment

    image, layer = viewer.open_sample("napari-divmbest", "micrograph")
    random, given = np.random.default_rng(0), layer.data.copy()
    print("strokes  memory MB")
    for count in range(1, strokes + 1):
        draw(layer, random.choice([0, 1, 2]), random.integers(0, SIDE - 12, 2))
        pause(int(random.exponential(60)))
        if random.random() < 0.8:
            layer.undo()
        if random.random() < 0.1:
            random.choice([widget.cancel, widget.candidates.next]).click()
        if count % 50 == 0:
            draw(layer, 1, np.argwhere(given + layer.data == 0)[0])
            settle(widget)
            project = widget.editor.project
            given = {"previous": project.previous and project.previous.array}
            wanted = segment(image.data, layer.data, **given, **asdict(project.settings)).labels
            shown = [slot.layer.data for slot in widget.editor.candidate_layers.in_use]
            assert np.array_equal(shown, wanted), "the candidates are stale"
            gc.collect()
            print(f"{count:7}  {psutil.Process().memory_info().rss / 1e6:9.0f}", flush=True)
    print("Every check equalled a fresh segment().")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("data", nargs="?")
    what.add_argument("--strokes", type=int)
    parser.add_argument("--per-kind", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.data:
        time_the_main_thread()
    recovery = tempfile.TemporaryDirectory()
    os.environ["DIVMBEST_RECOVERY"] = recovery.name
    viewer = napari.Viewer()
    widget = show_widget(viewer)
    if arguments.strokes:
        endurance(viewer, widget, arguments.strokes)
    else:
        latency(viewer, widget, arguments.data, arguments.per_kind)
    widget.editor.recovery.close()
    viewer.close()


if __name__ == "__main__":
    main()
