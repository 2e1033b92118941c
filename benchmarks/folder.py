"""Running a folder in a real window: a long list, and two jobs from folder to table.

    xvfb-run -a python benchmarks/folder.py open
    xvfb-run -a python benchmarks/folder.py jobs DATA

In each job the first two images get their simulated strokes, and the folder is run. Then the most
doubtful image gets its strokes too, the model is taught again, and images.csv is read.
"""

import argparse
import csv
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from holds import Turns
from imageio.v3 import imread
from rows import heading, show
from widget import open_dock, pause

from napari_divmbest import train
from napari_divmbest.gui.folder.sample import field
from napari_divmbest.gui.painting import need_canvas
from napari_divmbest.gui.saving import save_project
from napari_divmbest.gui.state.review import State
from napari_divmbest.jobs.batch import apply_batch


def settle(dock):
    dock.editor.sync(thorough=True)
    pause(20)
    while dock.is_busy:
        pause(20)


def paint(dock, scribbles):
    need_canvas(dock.editor)
    dock.editor.labels.scribbles.data = scribbles.astype(np.uint8)
    settle(dock)


def press(dock, button):
    button.click()
    settle(dock)


def clear(dock):
    dock.viewer.layers.clear()
    dock.editor.open_project(None)
    dock.tabs.setCurrentIndex(2)
    settle(dock)


def small_folder(count):
    """Of copies of a corner of the sample, with a model for it."""
    image, nuclei = (part[:64, :64] for part in field("control_B02"))
    scribbles = np.zeros_like(nuclei)
    scribbles[::16] = 1 + (nuclei[::16] > 0)
    (folder := Path(str(count))).mkdir()
    tifffile.imwrite(first := folder / "0000.tif", image)
    for number in range(1, count):
        shutil.copy(first, folder / f"{number:04}.tif")
    return folder, train([image], [scribbles], m=2)


def finished_run(count):
    folder, model = small_folder(count)
    return apply_batch(model, folder, f"{count}out", background=1, measure=True).output


def opening(dock):
    """Until the image and its candidates are on show; and until every row has its state."""
    heading("Images in the project", "On show (ms)", "Every state (ms)", "Processor (ms)")
    for count in (10, 1000):
        clear(dock)
        dock.job.open_run(finished_run(count))
        settle(dock)
        save_project(dock.editor, path := Path(f"{count}.divmbest"))
        runs = []
        for _ in range(3):
            settle(dock)
            clear(dock)
            began, processor = time.perf_counter(), time.process_time()
            dock.open_project(path)
            while dock.solver.is_stale or dock.editor.candidate_layers.is_adding:
                pause(1)
            shown = time.perf_counter() - began
            while dock.job.reader.runs:
                pause(1)
            runs.append((shown, time.perf_counter() - began, time.process_time() - processor))
            assert len(dock.job.outcomes) == count
        show(count, *(round(1000 * one) for one in np.median(runs, axis=0)))


def long_list(dock):
    """Holds are measured as in holds.py. The images are added to the project of 1,000."""
    turns, bar = Turns(dock.window()), dock.folder.list.verticalScrollBar()

    def scroll():
        for place in np.linspace(0, bar.maximum(), 12):
            bar.setValue(int(place))
            pause(20)

    actions = {
        "Add 2,000 images": partial(dock.job.add, [small_folder(2000)[0]]),
        "Sort as added": partial(dock.folder.order.setCurrentIndex, 1),
        "Sort by doubt": partial(dock.folder.order.setCurrentIndex, 0),
        "Scroll": scroll,
    }
    print()
    heading("With a list of 1,000 and then 3,000 images", "Longest hold (ms)")
    for name, action in actions.items():
        settle(dock)
        turns.end()
        turns.seconds.clear()
        action()
        settle(dock)
        show(name, round(1000 * max(hold for hold, _ in turns.seconds)))
    assert len(dock.folder.rows.order) == 3000


def job(dock, cases, **settings):
    """Each case's truth and its row of the table."""
    (folder := Path(cases.name)).mkdir()
    for case in cases.iterdir():
        shutil.copy(case / "image.png", folder / f"{case.name}.png")
    clear(dock)
    dock.job.add([folder])
    settle(dock)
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
    return [(imread(cases / Path(row["file"]).stem / "truth.png"), row) for row in rows]


def jobs(dock, data):
    heading("Image", "Status", "True count", "Count", "Error")
    for truth, row in job(dock, data / "objects" / "hela_nuclei", objects=True, border=3):
        true, found = np.count_nonzero(np.unique(truth)), int(row["object count"] or 0)
        show(row["file"], row["status"], true, found, f"{found / true - 1:+.1%}")
    print()
    heading("Image", "Status", "Largest error of a fraction (points)")
    for truth, row in job(dock, data / "cases" / "superalloy", objects=False, border=0):
        true = np.bincount(truth[truth > 0], minlength=4)[1:] / np.count_nonzero(truth)
        names = dock.editor.project.classes.names.values()
        found = [float(row[f"{name} fraction"] or "nan") for name in names]
        show(row["file"], row["status"], f"{100 * abs(found - true).max():.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("open", "jobs"))
    parser.add_argument("data", type=lambda text: Path(text).resolve(), nargs="?")
    arguments = parser.parse_args()
    with open_dock() as dock:
        if arguments.part == "open":
            opening(dock)
            long_list(dock)
        else:
            jobs(dock, arguments.data)


if __name__ == "__main__":
    main()
