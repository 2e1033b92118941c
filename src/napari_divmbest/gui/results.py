"""Tables of accepted labels, and the table and labels of the objects on show."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..io.project.records import OBJECTS, Result
from ..io.table import Cell, as_cells, write_table
from ..objects import measuring
from ..outputs import Record, claim
from ..segmentation.fingerprints import fingerprint
from .editor import Editor
from .exporting import export_labels, legend_of_objects
from .runner import Run
from .saving import check_output
from .source import Canvas
from .state.classes import Classes
from .state.objects_scene import Scene

if TYPE_CHECKING:
    from .state.objects_tally import Tally

_FIRST = ("label", "class", "time", "size", "agreement", "parent", "inside", "mean 1")


@dataclass(frozen=True)
class HeadedTable:
    """Measurements for people: under headings, and with the classes by name."""

    header: list[str]
    columns: measuring.Table

    @classmethod
    def of(cls, measured: measuring.Table, scene: Scene, classes: Classes) -> "HeadedTable":
        columns = {name: measured[name] for name in _FIRST if name in measured} | measured
        values, which = np.unique(columns["class"], return_inverse=True)
        known = [classes.known.get(value) for value in values.tolist()]
        columns["class"] = np.array([one.name if one else "" for one in known], object)[which]
        return cls([scene.heading(name) for name in columns], columns)

    @property
    def rows(self) -> list[list[Cell]]:
        return list(map(list, zip(*(one.tolist() for one in self.columns.values()), strict=True)))


def pixel_centres(canvas: Canvas, table: measuring.Table) -> Array:
    """Where the rows' centroids lie on the grid."""
    world = [table[axis] for axis in "zyx" if axis in table]
    pixels = np.linalg.solve(canvas.space_to_world, [*world, np.ones(len(world[0]))])[:-1]
    times = [table["time"] - canvas.corner[0]] if "time" in table else []
    return np.transpose([*times, *pixels])


def _canvas(editor: Editor) -> tuple[Canvas, Scene]:
    canvas, scene = editor.images.require_canvas(), editor.counter.scene
    assert scene is not None
    return canvas, scene


def tabulate(editor: Editor, result: Result, done: Callable[[HeadedTable], object]) -> None:
    """Measure a result layer in the background."""
    scene, classes = _canvas(editor)[1], editor.project.classes
    parents = {n: one.parent for n, one in result.objects.items() if one.parent is not None}

    def work(run: Run) -> HeadedTable:
        from ..objects import tables  # SciPy is slow to import

        table = tables.tabulate(
            result.grid.view(result.labels.array),
            scene.to_world,
            scene.read,
            scene.keys,
            classes=defaultdict(int, _classes_of(result)) if result.kind == OBJECTS else None,
            parents=parents or None,
            cancel=run.cancel,
        )
        if "time" in table:
            table["time"] += scene.first_time
        return HeadedTable.of({"class": table["label"]} | table, scene, classes)

    editor.chores.start("Measuring", work, done)


def export_table(editor: Editor, result: Result, path: Path) -> None:
    check_output(editor, path)
    tabulate(editor, result, lambda table: _write_table(editor, table, path))


def export_shown_table(editor: Editor, path: Path) -> None:
    check_output(editor, path)
    table = HeadedTable.of(_tally(editor).rows(), _canvas(editor)[1], editor.project.classes)
    _write_table(editor, table, path)


def export_shown_objects(editor: Editor, path: Path) -> None:
    tally = _tally(editor)
    labels = np.zeros(editor.project.work.shape, np.int32)
    labels[tally.region] = tally.shown
    legend = legend_of_objects(editor.project.classes, dict(enumerate(tally.classes().tolist())))
    export_labels(editor, labels, legend, path)


def _tally(editor: Editor) -> "Tally":
    tally, candidates = editor.counter.tally, editor.project.work.candidates
    if candidates is None or candidates.is_stale:
        raise ValueError("The objects are not yet those of your latest strokes.")
    if tally is None or not tally.is_measured:
        raise ValueError("The objects are still being measured. Try again in a moment.")
    return tally


def _classes_of(result: Result) -> dict[int, int]:
    return {number: known.value for number, known in result.objects.items()}


def _write_table(editor: Editor, table: HeadedTable, path: Path) -> None:
    pixels = _canvas(editor)[0].geometry.pixels

    def write(run: Run) -> str:
        cells = [one if one.dtype == object else as_cells(one) for one in table.columns.values()]
        with claim(path, Record("table", fingerprint(pixels)), overwrite=True) as output:
            write_table(output, table.header, rows := list(zip(*cells, strict=True)))
        return f"Wrote {len(rows)} row{'s' * (len(rows) != 1)} to {path.name}."

    editor.chores.start("Exporting", write, editor.say)
