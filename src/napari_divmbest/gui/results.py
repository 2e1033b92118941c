"""Measuring and exporting accepted labels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from napari.layers import Labels

from ..io import write_labels
from ..io.table import Cell, write_table
from ..objects.measuring import heading, measure
from .layers import OBJECTS, ORIGINS, PURPOSE
from .runner import Job
from .workspace import Workspace


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]


def tabulate(workspace: Workspace, layer: Labels, done: Callable[[Table], object]) -> None:
    """Measure a result layer in the background."""
    canvas, session = workspace.need_canvas(), workspace.session
    source, unit = canvas.source, canvas.unit
    labels = canvas.view(layer.data).copy()
    names = {value: known.name for value, known in session.classes.items()}
    if layer.metadata[PURPOSE] == OBJECTS:
        origins = layer.metadata[ORIGINS]
        names = {number: names.get(known.value, "") for number, known in origins.items()}

    def work(job: Job) -> Table:
        channels = source.channel_names()
        table = measure(labels, canvas.space_to_world, canvas.read, channels, cancel=job.cancel)
        if "time" in table:
            table["time"] += canvas.corner[0]
        header = [heading(column, unit, len(canvas.spacing)) for column in table]
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        return Table(
            ["label", "class", *header[1:]],
            [[label, names.get(label, ""), *rest] for label, *rest in rows],
        )

    workspace.chores.start("Measuring", work, done)


def export_table(workspace: Workspace, layer: Labels, path: Path) -> None:
    def write(table: Table) -> None:
        write_table(path, table.header, table.rows)
        workspace.say(f"Wrote {len(table.rows)} rows to {path.name}.")

    workspace.inputs.check_spared(path)
    tabulate(workspace, layer, lambda table: workspace.attempt(lambda: write(table)))


def export_labels(workspace: Workspace, layer: Labels, path: Path) -> None:
    canvas = workspace.need_canvas()
    workspace.inputs.check_spared(path)
    labels = canvas.view(layer.data).copy()
    workspace.chores.start(
        "Exporting",
        lambda job: write_labels(path, labels, canvas.geometry, overwrite=True, curated=True),
        lambda _: workspace.say(f'Wrote "{layer.name}" to {path.name}.'),
    )
