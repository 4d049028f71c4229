"""Tidy result tables, written as CSV or XLSX so that a spreadsheet does not reinterpret the user's words."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, TextIO

lazy import xlsxwriter
lazy from xlsxwriter.exceptions import FileCreateError

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write

Cell = str | int | float | None
Rows = Iterable[Sequence[Cell]]
TABLE_SUFFIXES = (".csv", ".xlsx")
_MAX_XLSX_ROWS = 1_048_575

# Formulas, truth values, and anything read as a number or date that would not come back as typed.
# Leading apostrophes are part of the pattern so that removing one escape always restores the word.
NEEDS_ESCAPE_PATTERN = re.compile(
    r"'*(?:[=+\-@].+|true|false|(?![1-9]\d{0,10}$|0$)[$€£(]?\.?\d[\d.,:/\- ]*(?:e[+-]?\d+|[%)]| ?[ap]m)?)",
    re.IGNORECASE | re.DOTALL,
)


class Table:
    """Column names and rows of cells. `rows` can be read any number of times.

    Pass a function that generates the rows where there may be millions, as for all the heads of a long sentence.
    """

    def __init__(self, columns: tuple[str, ...], rows: Sequence[Sequence[Cell]] | Callable[[], Rows]) -> None:
        self.columns = columns
        self.rows: Rows = _GeneratedRows(rows) if callable(rows) else rows


@dataclass(frozen=True)
class _GeneratedRows:
    """Rows that are generated afresh for each iteration."""

    generate_rows: Callable[[], Rows]

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        return iter(self.generate_rows())


def append_gold_column(table: Table, gold_labels: Sequence[str] | None) -> Table:
    """Append each word's gold label, if there are any, to a table whose column “index” counts words from 1."""
    if not gold_labels:
        return table
    column_index = table.columns.index("index")
    return Table((*table.columns, "gold"), [(*row, gold_labels[int(row[column_index] or 0) - 1]) for row in table.rows])


def append_columns(table: Table, columns: Mapping[str, Sequence[Cell]]) -> Table:
    """Append columns, each of which has one cell for every row of `table`."""
    rows = [(*row, *cells) for row, *cells in zip(table.rows, *columns.values(), strict=True)]
    return Table((*table.columns, *columns), rows)


def disambiguate_heading(heading: str, result_headings: Iterable[str]) -> str:
    """Return the heading for a user's column in an export, with a suffix if it collides with a result column."""
    return f"{heading} (yours)" if heading.lower() in map(str.lower, result_headings) else heading


def parse_numeric_cell(text: str) -> Cell:
    """Return a plain number as an int or float, so that a user's measurement stays numeric; other text is unchanged."""
    if not re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE]-\d\d?)?", text, re.ASCII):
        return text
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def parse_non_negative_integer(text: str) -> int | None:
    """Return a non-negative integer, also if written as 2.0 as statistics programs do; or None for other text."""
    return int(match[1]) if (match := re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", text)) else None


@lru_cache(4096)
def escape_cell(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate or reformat the text."""
    return f"'{text}" if NEEDS_ESCAPE_PATTERN.fullmatch(text) else text


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate the text as a formula."""
    return escape_cell(text) if text.lstrip("'").startswith(("=", "+", "-", "@")) else text


def unescape_cell(text: str) -> str:
    """Remove the apostrophe that `escape_cell` adds."""
    return text[1:] if text.startswith("'") and NEEDS_ESCAPE_PATTERN.fullmatch(text) else text


def _is_missing(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def write_csv(table: Table, stream: TextIO, is_for_spreadsheet: bool = False) -> None:
    """Write `table` as CSV, with None and NaN as empty cells.

    Text that a spreadsheet would run as a formula is always escaped. With `is_for_spreadsheet`, so is text that it
    would only reformat.
    """
    escape_text = escape_cell if is_for_spreadsheet else _escape_formula
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(escape_text, table.columns))
    for row in table.rows:
        cells = list(row)
        for column_index, cell in enumerate(row):
            if isinstance(cell, str):
                cells[column_index] = escape_text(cell)
            elif _is_missing(cell):
                cells[column_index] = ""
        writer.writerow(cells)


def _write_xlsx(table: Table, stream: BinaryIO) -> None:
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(stream, options) as workbook:
        sheet = workbook.add_worksheet("Results")
        sheet.set_column(0, len(table.columns) - 1, 14)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns, workbook.add_format({"bold": True}))
        for row_index, row in enumerate(table.rows, 1):
            if row_index > _MAX_XLSX_ROWS:
                raise InputError(
                    f"The table has more than the {_MAX_XLSX_ROWS:,} rows that Excel holds. Save it as CSV."
                )
            for column_index, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(row_index, column_index, cell)
                elif not _is_missing(cell):
                    sheet.write_number(row_index, column_index, cell)


def save_table(table: Table, path: Path) -> None:
    """Write `table` atomically: as XLSX if `path` has that suffix, and otherwise as CSV."""
    with atomic_write(path) as temporary_path:
        if path.suffix.lower() == ".xlsx":
            # A ZIP file that fails on a full disk fails again, noisily, when it is collected.
            buffer = io.BytesIO()
            try:
                _write_xlsx(table, buffer)
            except FileCreateError as error:
                raise error.args[0] from error
            temporary_path.write_bytes(buffer.getvalue())
        else:
            # Without the byte-order mark Excel reads the file in a legacy code page.
            with temporary_path.open("w", encoding="utf-8-sig", newline="") as stream:
                write_csv(table, stream, is_for_spreadsheet=True)
