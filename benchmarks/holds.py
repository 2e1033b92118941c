"""For how long each action holds the window, on an image of 2048x2048.

    xvfb-run -a python benchmarks/holds.py [JOB ...]

A hold is the main thread's CPU time in one turn of the event loop, apart from napari's drawing,
which without a graphics card takes that thread's time too. The images are the samples, tiled.
"""

import argparse
from functools import partial
from pathlib import Path
from time import thread_time

import numpy as np
import tifffile
from qtpy.QtCore import QEvent, QObject, QTimer
from widget import draw, open_dock, pause, settle

from napari_divmbest import samples
from napari_divmbest.gui.accepting import AcceptAs, accept, undo
from napari_divmbest.gui.exporting import export_labels, labels_to_export
from napari_divmbest.gui.panels.gallery import Gallery
from napari_divmbest.gui.results import export_shown_objects, export_shown_table, export_table
from napari_divmbest.gui.saving import save_project
from napari_divmbest.objects.filters import Filter

SIDE = 2048


class Turns(QObject):
    """For each turn of the event loop, the seconds of the hold and of napari's drawing."""

    def __init__(self, window):
        super().__init__(window)
        self.seconds, self._began, self._drawing = [], thread_time(), 0.0
        window.installEventFilter(self)
        timer = QTimer(self)
        timer.timeout.connect(self.end)
        timer.start(2)
        paint = Gallery.paintEvent

        def paint_ours(gallery, event):
            began = thread_time()
            paint(gallery, event)
            self._drawing -= thread_time() - began

        Gallery.paintEvent = paint_ours

    def eventFilter(self, window, event):
        if event.type() != QEvent.Type.UpdateRequest:
            return False
        began = thread_time()
        window.event(event)
        self._drawing += thread_time() - began
        return True

    def end(self):
        now = thread_time()
        self.seconds.append((now - self._began - self._drawing, self._drawing))
        self._began, self._drawing = now, 0.0


def tiled(array):
    count = -(-SIDE // min(array.shape[:2]))
    return np.tile(array, (count, count, 1)[: array.ndim])[:SIDE, :SIDE]


def opening(dock, image, scribbles):
    editor = dock.editor
    tifffile.imwrite("image.tif", tiled(image), compression="lzw")
    yield "Open an image", partial(editor.open_image, Path("image.tif"))
    strokes = np.pad(scribbles, [(0, SIDE - side) for side in scribbles.shape])
    dock.viewer.add_labels(strokes, name="scribbles")
    settle(dock)
    yield "First Segment", dock.solver.segment


def region(dock):
    editor, project, comparison = dock.editor, dock.editor.project, dock.comparison
    yield from opening(dock, *samples.micrograph())
    spot = project.work.candidates.result.next_stroke
    other = 3 - project.work.candidates.labels[0].array[spot]
    yield "A stroke", partial(draw, editor.labels.scribbles, int(other), spot)
    yield "Next candidate", partial(comparison.step, 1)
    yield "Outlines", partial(comparison.set_outline, True)
    yield "Next candidate, as outlines", partial(comparison.step, 1)
    yield "Fills", partial(comparison.set_outline, False)
    yield "Drag the diversity", partial(dock.solver.slide_diversity, 1.5)
    yield "Let go of it", partial(dock.solver.release_diversity, 1.5)
    yield "Side by side", partial(dock.candidates.show_side_by_side, True)
    yield "Next candidate, side by side", partial(comparison.step, 1)
    dock.candidates.show_side_by_side(False)
    yield "Where next?", comparison.suggest_stroke
    yield "Start mixing", partial(comparison.set_mixing, True)
    yield "Mix a region", partial(comparison.mix_at, project.work.candidates.result.next_stroke)
    comparison.set_mixing(False)
    shown = editor.candidate_layers.slots[project.work.current].layer
    yield "Paint on a candidate", partial(draw, shown, 2, (900, 900), 200)
    yield (
        "Export it",
        lambda: export_labels(editor, *labels_to_export(project, None), Path("a.tif")),
    )
    yield "Accept as classes", partial(accept, editor, AcceptAs.CLASSES)
    comparison.step(1)
    yield "Accept another", partial(accept, editor, AcceptAs.CLASSES)
    yield "Undo the accept", partial(undo, editor)
    yield "Accept as instances", partial(accept, editor, AcceptAs.INSTANCES)
    objects = project.work.accepted("accepted objects")
    yield "Measure into CSV", partial(export_table, editor, objects, Path("table.csv"))
    yield "Save the project", partial(save_project, editor, Path("work.divmbest"))
    undo(editor)
    yield "Accept as one object", partial(accept, editor, AcceptAs.OBJECT)
    first = project.shown
    tifffile.imwrite("next.tif", tiled(samples.micrograph()[0])[::-1], compression="lzw")
    yield "Open another image", partial(editor.open_image, Path("next.tif"))
    yield "Go back to the first", partial(project.show, first)
    dock.viewer.layers.clear()
    yield "Open the project", partial(dock.open_project, Path("work.divmbest"))


def counting(dock):
    editor, project, tools = dock.editor, dock.editor.project, dock.editing.tools
    project.change_settings(objects=True)
    yield from opening(dock, *samples.nuclei()[:2])
    rows = editor.counter.tally.rows()
    centres = np.transpose([rows["y"], rows["x"]])
    yield "Split", partial(tools.use, "split", centres[10] + [(-30, 0), (30, 0)])
    yield "Join", partial(tools.use, "join", centres[10] + [(0, -3), (0, 3)])
    yield "Delete", partial(tools.use, "delete", centres[20:21])
    yield "Add", partial(tools.use, "add", centres[20:21])
    yield "Undo the edit", tools.undo
    yield "Inspect", partial(tools.use, "inspect", centres[30:31])
    yield "Next candidate", partial(dock.comparison.step, 1)
    yield "Disagreement", partial(dock.comparison.show_disagreement, True)
    yield "Filter", partial(project.set_filter, Filter("y", SIDE / 2))
    yield "A stroke", partial(draw, editor.labels.scribbles, 2, centres[40].astype(int), 2)
    yield "Export the table", partial(export_shown_table, editor, Path("objects.csv"))
    yield "Export the objects", partial(export_shown_objects, editor, Path("objects.tif"))
    yield "Accept the objects", partial(accept, editor, AcceptAs.INSTANCES)
    yield "Undo the accept", partial(undo, editor)
    yield "Save the project", partial(save_project, editor, Path("count.divmbest"))
    dock.viewer.layers.clear()
    yield "Open the project", partial(dock.open_project, Path("count.divmbest"))


def folder(dock):
    editor, project = dock.editor, dock.editor.project
    image, scribbles = samples.micrograph()
    Path("folder").mkdir()
    for number in range(2):
        tifffile.imwrite(f"folder/{number}.tif", np.roll(tiled(image), 99 * number, 0))
    yield "Add a folder", partial(dock.job.add, [Path("folder")])
    dock.viewer.add_labels(tiled(scribbles), name="scribbles")
    project.change_settings(m=1)
    settle(dock)
    yield "Teach and run", partial(dock.job.run, teach=True)
    other = next(one for one in project.images if one != project.shown)
    yield "Next image", partial(project.show, other)
    yield "Accept", partial(accept, editor, AcceptAs.CLASSES)


JOBS = {job.__name__: job for job in (region, counting, folder)}


def holds(dock, jobs=JOBS):
    """Yield each job's actions, with the longest hold and drawing in seconds."""
    editor, turns, settings = dock.editor, Turns(dock.window()), dock.editor.project.settings
    for job in jobs:
        dock.viewer.layers.clear()
        editor.open_project(None)
        editor.project.change_settings(**vars(settings))
        for name, action in JOBS[job](dock):
            settle(dock)
            turns.end()
            turns.seconds.clear()
            editor.attempt(action)
            turns.end()
            settle(dock)
            pause(150)
            if editor.message and editor.message.is_problem:
                raise RuntimeError(f"{name}: {editor.message.text}")
            yield job, name, *np.max(turns.seconds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    jobs = parser.parse_args().jobs or JOBS
    print("| Job | Action | Longest hold, ms | napari's drawing, ms |\n|---|---|---|---|")
    with open_dock() as dock:
        for job, name, hold, drawing in holds(dock, jobs):
            print(f"| {job} | {name} | {1000 * hold:.0f} | {1000 * drawing:.0f} |", flush=True)


if __name__ == "__main__":
    main()
