"""The tables and the report of all the images that were measured into one folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..io.table import Cell, as_cells, write_table
from ..objects.measuring import Table, concatenate, heading
from ..objects.tables import lineage
from ..outputs import Output, Record, StrPath, claim
from ..segmentation.result import Segmentation
from ..segmentation.stack import Stack
from .experiment import Experiment
from .figures import FIGURES, ImageLabels, gaps_in, object_rows, unit_of
from .report import write_report
from .results import ImageResult, TimePoint
from .time_points import FrameMeasures, rows_of

Row = dict[str, Cell]

TABLE_NAMES = {"images": "images.csv", "objects": "objects.csv", "report": "report.html"}
_WAIT_SECONDS = 600  # for another job that has just finished its share of the folder
_ENDS = ("", " low", " high")


@dataclass(frozen=True)
class Tables:
    """The files that `write_tables` wrote."""

    images: Path
    objects: Path
    report: Path
    notes: Sequence[str]


def write_tables(
    folder: StrPath,
    *,
    pattern: str | None = None,
    class_names: Mapping[int, str] | None = None,
    overwrite: bool = False,
) -> Tables:
    """Write images.csv, objects.csv and report.html for `apply_batch(..., measure=True)`.

    `pattern`, such as "{condition}_{well}_*", takes further columns from the files' names.
    `class_names` are by default those of the latest batch.
    """
    with ExitStack() as held:
        # They describe the folder that they lie in, so each later run has the same input.
        outputs = {
            kind: held.enter_context(
                claim(
                    Path(folder, name),
                    Record(kind, "batch"),
                    overwrite=overwrite,
                    wait=_WAIT_SECONDS,
                )
            )
            for kind, name in TABLE_NAMES.items()
        }
        experiment = Experiment.read(folder, pattern, class_names)
        outputs = {kind: one.noting(experiment.details) for kind, one in outputs.items()}
        _write_images(outputs["images"], experiment)
        _write_objects(outputs["objects"], experiment)
        write_report(outputs["report"], experiment)
    paths = {kind: Path(folder, name) for kind, name in TABLE_NAMES.items()}
    return Tables(**paths, notes=experiment.notes)


def write_candidates_table(
    output: Output,
    image: Stack,
    result: Segmentation,
    chosen: Sequence[int],
    class_names: Mapping[int, str],
    background: int | None,
) -> None:
    """A row for each object of those candidates of one image, which count from 0."""
    found = result.separation
    if found:
        candidates = ImageLabels.of_separation(found, result.classes[0])
    else:
        candidates = [ImageLabels(labels) for labels in result.labels]
    measured: dict[int, list[FrameMeasures]] = {index: [] for index in chosen}
    for time in range(image.length("T")):
        gaps = gaps_in(frame := image.take("T", time))
        now = [one.at(image, time).without(gaps) for one in candidates]
        for index, frames in measured.items():
            rows = object_rows(frame, now[index], now[:index] + now[index + 1 :], background, None)
            if found and found.parents:
                rows |= lineage(rows["label"], found.parents[index])
            frames.append(FrameMeasures(rows=rows))
    tables = {index: rows_of(frames) for index, frames in measured.items()}
    table = concatenate(
        [{"candidate": np.full(len(t["label"]), index + 1)} | t for index, t in tables.items()]
    )
    columns = _object_cells(table, unit_of(image), len(image.space_axes), class_names)
    write_table(output, list(columns), zip(*columns.values(), strict=True))


def _object_cells(
    table: Table, unit: str, ndim: int, class_names: Mapping[int, str]
) -> dict[str, list[Cell]]:
    """Measurements as the columns of a spreadsheet."""
    columns: dict[str, list[Cell]] = {}
    for name, values in table.items():
        if name == "class":
            classes = values.astype(int).tolist()
            columns[name] = [class_names.get(one) or f"class {one}" for one in classes]
        else:
            columns[heading(name, unit, ndim)] = as_cells(values)
    return columns


def _write_images(output: Output, experiment: Experiment) -> None:
    def rows() -> Iterator[Row]:
        for result in experiment.results:
            for time, point in enumerate(result.times or [TimePoint({})]):
                yield _image_row(experiment, result, time, point)

    last = ["model", "notes"]
    header = _union(rows(), experiment.identity(None), last)
    write_table(output, header, ([row.get(name, "") for name in header] for row in rows()))


def _image_row(experiment: Experiment, result: ImageResult, time: int, point: TimePoint) -> Row:
    row: Row = dict(experiment.identity(result))
    if len(result.times) > 1:
        row["time point"] = time
    if point.seconds is not None:
        (row["time (s)"],) = as_cells([point.seconds])
    row["status"] = result.status
    row["doubt"] = "" if point.doubt is None else round(point.doubt, 4)
    for index, value in enumerate(result.classes):
        for figure in FIGURES:
            if figure in point.figures and (figure != "count" or value != result.background):
                title, _, unit = heading(figure, result.unit, result.ndim).partition(" ")
                for end, number in zip(_ENDS, as_cells(point.figures[figure][index]), strict=False):
                    name = f"{experiment.class_names[value]} {title}{end} {unit}"
                    row[name.rstrip()] = number
    row["model"] = experiment.model_of(result)
    row["notes"] = " ".join(filter(None, [result.message, *result.notes]))
    return row


def _write_objects(output: Output, experiment: Experiment) -> None:
    measured = [result for result in experiment.results if result.columns]
    names = ([heading(name, one.unit, one.ndim) for name in one.columns] for one in measured)
    header = _union(names, [*experiment.identity(None), "status"], ())

    def rows() -> Iterator[Sequence[Cell]]:
        for result in measured:
            table = result.rows(experiment.folder)
            columns = _object_cells(table, result.unit, result.ndim, experiment.class_names)
            shared: Row = {**experiment.identity(result), "status": result.status}
            count = len(table["label"])
            yield from zip(
                *(columns.get(name) or [shared.get(name, "")] * count for name in header),
                strict=True,
            )

    write_table(output, header, rows())


def _union(rows: Iterable[Iterable[str]], first: Iterable[str], last: Sequence[str]) -> list[str]:
    """All the rows' columns, each after the one that it follows in its own row."""
    header = list(first)
    for names in dict.fromkeys(map(tuple, rows)):
        place = len(header)
        for name in names:
            if name not in header and name not in last:
                header.insert(place, name)
            place = header.index(name) + 1 if name in header else place
    return [*header, *last]
