"""Reading the hidden rows and struck-out cells of an XLSX workbook, which python-calamine does not report."""

import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree

_TRUE_VALUES = ("1", "true")


@dataclass
class WorksheetMarkings:
    """The hidden row numbers, counted from 1, and the struck-out (row number, 0-based column index) cells."""

    hidden_rows: set[int] = field(default_factory=set)
    struck_cells: set[tuple[int, int]] = field(default_factory=set)


def read_xlsx_markings(content: bytes) -> dict[str, WorksheetMarkings]:
    """Return the markings by sheet name. A workbook that is not XLSX has none."""
    markings: dict[str, WorksheetMarkings] = defaultdict(WorksheetMarkings)
    if not content.startswith(b"PK"):
        return markings
    with zipfile.ZipFile(io.BytesIO(content)) as archive:

        def parse_member(name: str) -> ElementTree.Element:
            return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else b"<absent/>")

        struck_styles = _find_struck_styles(parse_member("xl/styles.xml"))
        targets = {link.get("Id"): link.get("Target", "") for link in parse_member("xl/_rels/workbook.xml.rels")}
        for sheet in parse_member("xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
            link_id = next((value for name, value in sheet.items() if name.endswith("}id")), None)
            member_name = "xl/" + targets.get(link_id, "").removeprefix("/xl/")
            if member_name not in archive.namelist():
                continue
            xml = archive.read(member_name)
            if struck_styles or b'hidden="1"' in xml or b'hidden="true"' in xml:
                markings[sheet.get("name", "")] = _scan_sheet(xml, struck_styles)
    return markings


def _find_struck_styles(styles: ElementTree.Element) -> set[str]:
    """Return the indices, as strings, of the cell styles whose font is struck through."""
    struck_fonts = {
        str(font_index)
        for font_index, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(strike.get("val", "1") in _TRUE_VALUES for strike in font.iterfind("{*}strike"))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style_index) for style_index, style in cell_styles if style.get("fontId") in struck_fonts}


def _scan_sheet(xml: bytes, struck_styles: set[str]) -> WorksheetMarkings:
    markings = WorksheetMarkings()
    row_number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.rpartition("}")[2] != "row":
            continue
        row_number = int(row.get("r", row_number + 1))
        if row.get("hidden") in _TRUE_VALUES:
            markings.hidden_rows.add(row_number)
        for cell_index, cell in enumerate(row):
            if cell.get("s") in struck_styles:
                reference = cell.get("r")
                markings.struck_cells.add((row_number, _parse_column_index(reference) if reference else cell_index))
        row.clear()
    return markings


def _parse_column_index(reference: str) -> int:
    """Return the column index of a cell reference such as AB12."""
    column_number = 0
    for letter in filter(str.isalpha, reference):
        column_number = 26 * column_number + ord(letter.upper()) - ord("A") + 1
    return column_number - 1
