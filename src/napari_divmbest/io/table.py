"""Tables of measurements as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from ..outputs import Output, StrPath, atomic_path

Cell = str | int | float

# What spreadsheets convert, in English and the other languages that they are most used in.
_TRUTHS = "true|false|wahr|falsch|vrai|faux|verdadero|verdadeiro|vero|falso|waar|onwaar"
_MONTHS = (
    "jan(uary?|v|vier|eiro)?|ene(ro)?|gen(naio)?|feb(ruary?|rero|braio)?|f[eé]v(r|rier|ereiro)?"
    "|m[aä]r(ch|s|z|zo|ço)?|mrz|mrt|a[pbv]r(il|ile)?|ma[iy]o?|mei|mag(gio)?|jun([ei]|io|ho)?|juin"
    "|giu(gno)?|jul([iy]|io|ho)?|juil(let)?|lug(lio)?|aug(ust)?|ago(sto)?|août"
    "|se[pt](t|tember|t[ei]e?mbre|embro)?|o[cktu]t(ober|[ou]bre|ubro)?"
    "|nov(ember|i?embre|embro)?|d[eéi][cz](ember|i?embre|embro)?"
)
# No number or date has an underscore or such an ending, and other tables are joined on these names.
_NUMBER = r"\d(?!.*(_|\.(tiff?|png|jpe?g|czi|nd2|lif|zarr|nii|gz|dcm|mrc|h5|npy)$))"
_CONVERTED = re.compile(
    rf"\s*([^\w\s]|{_NUMBER}|({_TRUTHS})\s*$|({_MONTHS})\W*{_NUMBER})", re.IGNORECASE
)


def write_table(
    path: StrPath, header: Sequence[str], rows: Iterable[Sequence[Cell | None]]
) -> None:
    """Write a CSV file, row by row, in which a spreadsheet reads every string as text.

    None and NaN are empty cells. A path that was claimed as an `Output` gets its record.
    """
    drafting = path.writing() if isinstance(path, Output) else atomic_path(path)
    # The byte-order mark is what makes Excel read "µm" correctly.
    with (
        drafting as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [_as_text(one) if isinstance(one, str) else one if one == one else None for one in row]
            for row in chain([header], rows)
        )


def as_cells(values: ArrayLike) -> list[Cell]:
    """Whole numbers as they are, and others to seven digits."""
    numbers = np.asarray(values, float)
    cells = np.where(np.isfinite(numbers), numbers, np.nan).astype(object)
    is_whole = (numbers == np.rint(numbers)) & (abs(numbers) < 2**63)
    cells[is_whole] = numbers[is_whole].astype(np.int64)
    cells[~is_whole] = [float(f"{one:.7g}") for one in cells[~is_whole].tolist()]
    return list(cells)


@lru_cache(maxsize=1024)  # An image's names stand in each of its objects' rows.
def _as_text(text: str) -> str:
    """Spreadsheets take "=A1" or "-ve" for a formula, and ".5" or "MARCH1" for a number or date."""
    return f"'{text}" if _CONVERTED.match(text) else text
