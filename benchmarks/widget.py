"""The widget's endurance, in a real viewer; and how the other benchmarks drive it.

xvfb-run -a python benchmarks/widget.py [--strokes 500]
"""

import argparse
import gc
import os
import tempfile
from contextlib import chdir, contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psutil
from qtpy.QtCore import QEventLoop, QTimer

from napari_divmbest import segment
from napari_divmbest.gui.app import open_viewer, show_widget


@contextmanager
def open_dock():
    """The widget in a new viewer, with a temporary folder for all that it writes."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["DIVMBEST_RECOVERY"] = str(Path(folder, "recovery"))
        viewer = open_viewer()
        dock = show_widget(viewer)
        try:
            yield dock
        finally:
            dock.editor.recovery.close()
            viewer.close()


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


def endurance(widget, strokes):
    """Paint, erase and undo at random moments, mostly without waiting for the solve."""
    image, layer = widget.viewer.open_sample("napari-divmbest", "micrograph")
    random, given = np.random.default_rng(0), layer.data.copy()
    print("| Strokes | Memory, MB |\n|---|---|")
    for count in range(1, strokes + 1):
        draw(layer, random.choice([0, 1, 2]), random.integers(0, len(given) - 12, 2))
        pause(int(random.exponential(60)))
        if random.random() < 0.8:
            layer.undo()
        if random.random() < 0.1:
            random.choice([widget.banner.cancel, widget.candidates.next]).click()
        if count % 50 == 0:
            draw(layer, 1, np.argwhere(given + layer.data == 0)[0])
            settle(widget)
            project = widget.editor.project
            given = {"previous": project.previous and project.previous.array}
            wanted = segment(image.data, layer.data, **given, **asdict(project.settings)).labels
            shown = [slot.layer.data for slot in widget.editor.candidate_layers.in_use]
            assert np.array_equal(shown, wanted), "the candidates are stale"
            gc.collect()
            print(f"| {count} | {psutil.Process().memory_info().rss / 1e6:.0f} |", flush=True)
    print("\nEvery check equalled a fresh segment().")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--strokes", type=int, default=500)
    strokes = parser.parse_args().strokes
    with open_dock() as dock:
        endurance(dock, strokes)


if __name__ == "__main__":
    main()
