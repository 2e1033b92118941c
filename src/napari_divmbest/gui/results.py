"""Measuring and exporting accepted labels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..io import write_labels
from ..io.project.records import OBJECTS, Result
from ..io.table import Cell, write_table
from ..objects.measuring import heading, measure
from ..outputs import Record, claim
from .editor import Editor
from .runner import Run
from .saving import check_output
from .source import Canvas


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]


def _canvas(editor: Editor) -> Canvas:
    if editor.canvas is None:
        raise ValueError(editor.images.problem or "The labels do not match the image.")
    return editor.canvas


def tabulate(editor: Editor, result: Result, done: Callable[[Table], object]) -> None:
    """Measure a result layer in the background."""
    canvas = _canvas(editor)
    source, unit, labels = canvas.source, canvas.unit, result.grid.view(result.labels.array)
    names = {value: known.name for value, known in editor.project.classes.known.items()}
    if result.kind == OBJECTS:
        names = {number: names.get(known.value, "") for number, known in result.objects.items()}

    def work(run: Run) -> Table:
        channels = source.channel_names()
        table = measure(labels, canvas.space_to_world, canvas.read, channels, cancel=run.cancel)
        if "time" in table:
            table["time"] += canvas.corner[0]
        header = [heading(column, unit, len(canvas.spacing)) for column in table]
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        return Table(
            ["label", "class", *header[1:]],
            [[label, names.get(label, ""), *rest] for label, *rest in rows],
        )

    editor.chores.start("Measuring", work, done)


def export_table(editor: Editor, result: Result, path: Path) -> None:
    def write(table: Table) -> None:
        with claim(path, Record("table", result.labels.compressed()[0]), overwrite=True) as output:
            write_table(output, table.header, table.rows)
        editor.say(f"Wrote {len(table.rows)} rows to {path.name}.")

    check_output(editor, path)
    tabulate(editor, result, write)


def export_labels(editor: Editor, result: Result, path: Path) -> None:
    canvas = _canvas(editor)
    check_output(editor, path)
    labels = result.grid.view(result.labels.array)
    editor.chores.start(
        "Exporting",
        lambda run: write_labels(path, labels, canvas.geometry, overwrite=True, curated=True),
        lambda _: editor.say(f'Wrote "{result.name}" to {path.name}.'),
    )
