"""Tests of writing result tables as CSV and XLSX."""

import csv

import openpyxl
import pytest

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.loading import load_table
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.formats.tables.output import Table, save_table

ESCAPED_WORDS = ["-ing", "=ka", "+past", "@home", "TRUE", "1-2", "007", "1.50", "'=ka"]
PLAIN_WORDS = ["NA", "-", "'s", "1990", "ʃə", 'say "no", ok', "{=1}", "http://a.example"]
SCORE_TABLE = Table(
    ("word", "score"), [(word, -0.1234567890123) for word in ESCAPED_WORDS + PLAIN_WORDS] + [("gap", float("nan"))]
)


def test_csv_escapes_only_what_a_spreadsheet_would_change(tmp_path):
    save_table(SCORE_TABLE, tmp_path / "a.csv")
    _, *rows, last_row = csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in rows] == [f"'{word}" for word in ESCAPED_WORDS] + PLAIN_WORDS
    assert (rows[0][1], last_row) == ("-0.1234567890123", ["gap", ""])


def test_xlsx_stores_words_as_strings(tmp_path):
    save_table(SCORE_TABLE, tmp_path / "a.xlsx")
    _, *rows, last_row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [(row[0].value, row[0].data_type) for row in rows] == [(word, "s") for word in ESCAPED_WORDS + PLAIN_WORDS]
    assert (rows[0][1].value, last_row[1].value) == (-0.1234567890123, None)


def test_loading_a_saved_table_removes_the_escapes(tmp_path):
    save_table(SCORE_TABLE, tmp_path / "a.csv")
    assert [cells[0] for cells in load_table(tmp_path / "a.csv", DEFAULT_PLAN).rows] == [
        *ESCAPED_WORDS,
        *PLAIN_WORDS,
        "gap",
    ]


def test_failed_save_preserves_the_existing_file(tmp_path):
    def iter_failing_rows():
        yield ("a",)
        raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match="No space"):
        save_table(Table(("word",), iter_failing_rows()), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("target", ["pathlib.Path.write_bytes", "zipfile.ZipFile.write"])
def test_a_workbook_on_a_full_disk_is_an_input_error(tmp_path, monkeypatch, target):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(target, raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        save_table(SCORE_TABLE, tmp_path / "a.xlsx")
    assert not [*tmp_path.iterdir()]
