"""Running a folder in a real window: opening a long list, and two jobs from folder to table.

    xvfb-run -a python benchmarks/folder.py open
    xvfb-run -a python benchmarks/folder.py jobs DATA

In each job the first two images get their simulated strokes, and the folder is run. Then the most
doubtful image gets its strokes too, the model is taught again, and images.csv is read.
"""

import argparse
import csv
import os
import shutil
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import tifffile
from imageio.v3 import imread
from widget import pause

from napari_divmbest.gui.app import show_widget
from napari_divmbest.gui.folder.sample import field
from napari_divmbest.gui.painting import need_canvas
from napari_divmbest.gui.saving import save_project
from napari_divmbest.gui.state.review import State


def settle(dock):
    dock.editor.sync(thorough=True)
    pause(20)
    while dock.is_busy:
        pause(20)


def start(dock, folder):
    dock.viewer.layers.clear()
    dock.editor.open_project(None)
    dock.tabs.setCurrentIndex(2)
    dock.job.add([folder])
    settle(dock)


def paint(dock, scribbles):
    need_canvas(dock.editor)
    dock.editor.labels.scribbles.data = scribbles.astype(np.uint8)
    settle(dock)


def press(dock, button):
    button.click()
    settle(dock)


def opening(dock, top):
    """Until the image and its candidates are on show; and until every row has its state."""
    image, nuclei = (part[:128, :128] for part in field("control_B02"))
    scribbles = np.zeros_like(nuclei)
    scribbles[::32] = 1 + (nuclei[::32] > 0)
    print("| Images | On show (ms) | Every state (ms) | Processor (ms) |")
    for count in (10, 1000):
        (folder := top / str(count)).mkdir()
        for number in range(count):
            tifffile.imwrite(folder / f"{number:04}.tif", image)
        start(dock, folder)
        paint(dock, scribbles)
        press(dock, dock.teaching.teach)
        save_project(dock.editor, path := top / f"{count}.divmbest")
        settle(dock)
        runs = []
        for _ in range(5):
            dock.viewer.layers.clear()
            dock.editor.open_project(None)
            pause(300)
            began, processor = time.perf_counter(), time.process_time()
            dock.open_project(path)
            while dock.solver.is_stale or dock.editor.candidate_layers.is_adding:
                pause(1)
            shown = time.perf_counter() - began
            while dock.job.reader.runs:
                pause(1)
            runs.append((shown, time.perf_counter() - began, time.process_time() - processor))
            assert len(dock.job.outcomes) == count
            settle(dock)
        print(f"| {count} |", *(f"{1000 * one:.0f} |" for one in np.median(runs, axis=0)))


def job(dock, top, cases, **settings):
    """Yields each case's truth and its row of the table, after two images and after three."""
    (folder := top / cases.name).mkdir()
    for case in cases.iterdir():
        shutil.copy(case / "image.png", folder / f"{case.name}.png")
    start(dock, folder)
    project, panel = dock.editor.project, dock.folder
    project.set_classes(project.classes.including([3]))
    project.change_settings(**settings)
    for count in (2, 1):
        due = [i for i in panel.rows.order if dock.job.state_of(i) is not State.TAUGHT][:count]
        for image in due:
            project.show(image)
            settle(dock)
            paint(dock, imread(cases / Path(project.work.name).stem / "scribbles.png"))
        press(dock, dock.teaching.teach)
        press(dock, dock.tables.make)
        with (project.batch.output / "images.csv").open(encoding="utf-8-sig") as file:
            rows = [row | {"file": row["file"].lstrip("'")} for row in csv.DictReader(file)]
        yield [(imread(cases / Path(row["file"]).stem / "truth.png"), row) for row in rows]


def jobs(dock, top, data):
    for rows in job(dock, top, data / "objects" / "hela_nuclei", objects=True, border=3):
        print("\n| Image | Status | True count | Count | Error |")
        for truth, row in rows:
            true, found = np.count_nonzero(np.unique(truth)), int(row["object count"] or 0)
            cells = row["file"], row["status"], true, found, f"{found / true - 1:+.1%}"
            print("|", *(f"{cell} |" for cell in cells))
    for rows in job(dock, top, data / "cases" / "superalloy", objects=False, border=0):
        print("\n| Image | Status | Largest error of a fraction (points) |")
        for truth, row in rows:
            true = np.bincount(truth[truth > 0], minlength=4)[1:] / np.count_nonzero(truth)
            names = dock.editor.project.classes.names.values()
            found = [float(row[f"{name} fraction"] or "nan") for name in names]
            print(f"| {row['file']} | {row['status']} | {100 * abs(found - true).max():.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("open", "jobs"))
    parser.add_argument("data", type=Path, nargs="?")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        os.environ["DIVMBEST_RECOVERY"] = str(Path(top, "recovery"))
        viewer = napari.Viewer()
        dock = show_widget(viewer)
        dock.window().resize(1366, 740)
        if arguments.part == "open":
            opening(dock, Path(top))
        else:
            jobs(dock, Path(top), arguments.data)
        dock.editor.recovery.close()
        viewer.close()


if __name__ == "__main__":
    main()
