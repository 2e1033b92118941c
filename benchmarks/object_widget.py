"""What each action of the Count tab costs the window, with 100 and 10,000 objects in 2048x2048.

    xvfb-run -a python benchmarks/object_widget.py

The candidates are given, not solved. The figure is the main thread's CPU time from the action
until the widget is idle, and in brackets the longest single stretch of it.
"""

import gc
import os
import tempfile
from functools import partial
from time import thread_time
from types import SimpleNamespace

import napari
import numpy as np
from qtpy.QtCore import QTimer
from widget import pause, settle

from napari_divmbest.gui.app import show_widget
from napari_divmbest.objects.filters import Filter
from napari_divmbest.objects.splitter import Separation

SIDE, CELL = 2048, 20


def cells(across):
    disc = np.hypot(*np.indices((CELL, CELL)) - 9.5) < 9
    numbered = np.kron(1 + np.arange(across**2).reshape(across, -1), disc)
    return np.pad(numbered, (0, SIDE - CELL * across)).astype(np.int32)


def actions(dock):
    panel, project = dock.objects, dock.editor.project

    def use(tool, *points):
        return partial(panel.tools.use, tool, np.array(points, float))

    return {
        "split": use("split", (50, 39), (50, 60)),
        "join": use("join", (90, 50), (90, 70)),
        "delete": use("delete", (110, 110)),
        "add": use("add", (110, 110)),
        "take": use("take", (150, 150)),
        "undo": panel.tools.undo,
        "sort": partial(panel.view.sheet.sort, 4),
        "inspect": use("inspect", (170, 170)),
        "next candidate": partial(dock.comparison.step, 1),
        "filter": partial(project.set_filter, Filter("y", 100)),
        "delete, filtered": use("delete", (130, 130)),
    }


def main():
    viewer, ticks, timer = napari.Viewer(), [], QTimer()
    dock = show_widget(viewer)
    editor = dock.editor
    dock.tabs.setCurrentIndex(1)
    timer.timeout.connect(lambda: ticks.append(thread_time()))
    timer.start(5)
    for across in 10, 100:
        viewer.layers.clear()
        editor.open_project(None)
        editor.project.change_settings(objects=True)
        labels = cells(across)
        classes = 1 + (labels > 0).astype(np.uint8)
        viewer.add_image(classes * 100)
        viewer.add_labels(np.zeros_like(classes), name="scribbles")
        settle(dock, 5)
        found = np.array([np.roll(labels, shift, 0) for shift in range(5)])
        separation = Separation(found, [np.full(across**2 + 1, 2)] * 5, list("abcde"))
        result = SimpleNamespace(labels=[classes], separation=separation, classes=[1, 2])
        editor.project.set_result(result)
        settle(dock, 5)
        print(f"{across**2} objects, ms")
        for name, action in actions(dock).items():
            pause(700)
            gc.collect()  # With napari loaded, a full collection would outweigh any action.
            ticks[:] = [thread_time()]
            editor.attempt(action)
            settle(dock, 20)
            stretches = 1000 * np.diff(ticks)
            print(f"  {name:18}{stretches.sum():6.0f} ({stretches.max():.0f})")
    editor.recovery.close()
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["DIVMBEST_RECOVERY"]:
        main()
