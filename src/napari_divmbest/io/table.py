"""Tables of measurements as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..outputs import atomic_path

Cell = str | int | float


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write a CSV file in which a spreadsheet reads every string as text."""
    # The byte-order mark is what makes Excel read "µm" correctly.
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([_as_cell(cell) for cell in row] for row in (header, *rows))


def _as_cell(cell: Cell) -> Cell:
    """Spreadsheets take "=A1" or "-ve" for a formula, and "007" or "1-2" for a number or date."""
    if isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1].isdigit()):
        return f"'{cell}"
    return cell
