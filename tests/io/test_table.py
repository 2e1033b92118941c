import csv

import pytest

from napari_divmbest.io.table import write_table


def written(tmp_path, cell):
    write_table(tmp_path / "a.csv", [cell, "size"], [[cell, -1.5]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file)
    assert (header[0], row[1]) == (row[0], "-1.5")
    return row[0]


NUMBERS = [".5", ",5", "007", "1E5", " 12", "(5)", "$5", "5%", "1/2", "12:30"]
DATES = ["Jan-1", "MARCH1", "SEPT2", "Oct4", "dec 1", "May-24", "Okt. 3", "1-Mar"]
OTHERS = ["TRUE", "false", "WAHR", "#N/A", "=A1", "\t=A1", "+ve", "@a", "'quoted"]


@pytest.mark.parametrize("name", NUMBERS + DATES + OTHERS)
def test_what_a_spreadsheet_would_convert_stays_text(tmp_path, name):
    assert written(tmp_path, name) == f"'{name}"


FILES = ["A01.tif", "001.tif", "2024-03-01_B02.svs", "Oct4_day2.czi"]


@pytest.mark.parametrize("name", ["", "class 1", "marker 2", "May", "µm", "true cell", *FILES])
def test_other_text_is_left_alone(tmp_path, name):
    assert written(tmp_path, name) == name


def test_missing_values_are_empty_cells(tmp_path):
    write_table(tmp_path / "a.csv", "abc", iter([[None, float("nan"), 0]]))
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == "a,b,c\n,,0\n"
