"""Reading the worksheets of a workbook, and finding those that hold a table."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bertology_gui.errors import InputError
from bertology_gui.formats.files import MAX_FILE_BYTES, read_bytes
from bertology_gui.formats.tables.delimited_text import SPREADSHEET_ERRORS, NumberedRow, normalize_row
from bertology_gui.formats.tables.markings import WorksheetMarkings, read_xlsx_markings
from bertology_gui.formats.tables.opendocument import CellPosition, OdsMetadata
from bertology_gui.text.formatting import format_list

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_MAX_CELLS = 30_000_000
_TOP_ROW_COUNT = 50
# A formula without a value, as scripts write it. A formula that gives empty text has the type "str".
_UNCALCULATED_FORMULA = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


class Worksheet(NamedTuple):
    """One sheet of a workbook.

    `rows` can be read once. `first_column` is the index of the workbook column that their first cell is in.
    """

    rows: Iterator[NumberedRow]
    first_column: int
    is_hidden: bool
    markings: WorksheetMarkings


class Workbook:
    """The sheets of a workbook that have content, by name."""

    def __init__(self, path: Path) -> None:
        self.sheets: dict[str, Worksheet] = {}
        self._top_rows: dict[str, list[NumberedRow]] = {}
        for name, sheet in _read_worksheets(path).items():
            if top_rows := _read_top_rows(sheet.rows):
                self.sheets[name] = sheet._replace(rows=chain(top_rows, sheet.rows))
                self._top_rows[name] = [row for row in top_rows if row[1]]

    def find_candidates(self, is_table: Callable[[Sequence[NumberedRow]], bool]) -> list[str]:
        """Return the sheets whose first rows satisfy `is_table`, or else all; of those, the visible ones if any."""
        table_names = [name for name, top_rows in self._top_rows.items() if is_table(top_rows)] or list(self.sheets)
        return [name for name in table_names if not self.sheets[name].is_hidden] or table_names


def read_spreadsheet_rows(path: Path, is_table: Callable[[Sequence[NumberedRow]], bool]) -> Iterator[NumberedRow]:
    """Return the rows of the workbook's only table, for the readers that cannot ask which sheet is meant."""
    workbook = Workbook(path)
    candidates = workbook.find_candidates(is_table)
    if len(candidates) > 1:
        names = format_list([f"“{name}”" for name in candidates])
        raise InputError(f"{path.name} has several sheets ({names}). Save the one that you mean as a file of its own.")
    return workbook.sheets[candidates[0]].rows if candidates else iter(())


def _read_top_rows(rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    """Consume and return the rows up to _TOP_ROW_COUNT after the first filled one; an empty list if none is filled."""
    for line_number, cells in rows:
        if cells:
            return [
                *((empty_line, []) for empty_line in range(1, line_number)),
                (line_number, cells),
                *islice(rows, _TOP_ROW_COUNT),
            ]
    return []


def _read_worksheets(path: Path) -> dict[str, Worksheet]:
    """Return the non-empty worksheets by name. Raises InputError if the file is damaged or too large."""
    content = read_bytes(path)
    size_message = (
        f"{path.name} spans over {_MAX_CELLS // 10**6} million cells. Delete any stray cell far from the table."
    )
    try:
        ods_metadata = _inspect_archive(content, path.name) if content.startswith(b"PK") else None
        markings = ods_metadata.markings if ods_metadata else read_xlsx_markings(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=not ods_metadata) for name in workbook.sheet_names]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ExpatError,
        ParseError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        parse_message = f"{path.name} cannot be read as a spreadsheet ({error}). Save it again."
        raise InputError(size_message if "limit exceeded" in str(error) else parse_message) from error
    if any(sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > _MAX_CELLS for sheet in sheets):
        raise InputError(size_message)
    hidden_names = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    worksheets = {}
    for sheet in filter(lambda sheet: sheet.height, sheets):
        if ods_metadata:
            rows = _iter_sheet_rows(sheet, ods_metadata.merges[sheet.name], ods_metadata.errors[sheet.name])
        else:
            rows = _iter_sheet_rows(sheet, sheet.merged_cell_ranges, {})
        first_column = sheet.start[1] if sheet.start else 0
        worksheets[sheet.name] = Worksheet(rows, first_column, sheet.name in hidden_names, markings[sheet.name])
    return worksheets


def _inspect_archive(content: bytes, source: str) -> OdsMetadata | None:
    """Return the metadata of an ODS file, or None for XLSX.

    Raises InputError for content that would exhaust memory in python-calamine, or that it would read as empty cells.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{source} unpacks to more than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as stream:
                return OdsMetadata(stream, source)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (cell := _UNCALCULATED_FORMULA.search(archive.read(name))):
                raise InputError(
                    f"{source}: the formula in cell {cell[1].decode()} has never been calculated. Open the file in "
                    "Excel or LibreOffice and save it again."
                )
    return None


def _iter_sheet_rows(
    sheet: Any, merges: Sequence[tuple[CellPosition, CellPosition]], errors: Mapping[CellPosition, str]
) -> Iterator[NumberedRow]:
    """Yield the rows, starting at the first used column. A vertically merged cell is repeated in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (row_index, column_index), error in errors.items():
        if row_index < len(rows) and column_index < len(rows[0]):
            rows[row_index][column_index] = _format_error(error)
    for (top_index, left_index), (bottom_index, _) in merges:
        if left_index >= len(rows[0]):
            continue
        for cells in rows[top_index + 1 : bottom_index + 1]:
            cells[left_index] = rows[top_index][left_index]
    first_column = sheet.start[1]
    for line_number, values in enumerate(rows, 1):
        yield normalize_row(
            line_number, [value if isinstance(value, str) else _format_value(value) for value in values[first_column:]]
        )


def _format_error(error: str) -> str:
    """Return an error that replaced typed text, or an empty string for others, such as #N/A, which mean no value."""
    return error if error in SPREADSHEET_ERRORS else ""


def _format_value(value: Any) -> str:
    """Return a non-string cell value as the text that the user would have typed."""
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return str(int(value) if float(value).is_integer() else value)
        case datetime.time(second=0):
            return f"{value.hour}:{value.minute:02}"
        case datetime.date():
            # check_cells recognizes a converted date by its time of day.
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case datetime.time() | datetime.timedelta():
            return str(value)
    return _format_error(value.value)
