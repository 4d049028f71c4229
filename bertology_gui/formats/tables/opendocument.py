"""Reading what python-calamine does not report about an ODS file: its size, merged cells, errors and markings."""

from collections import defaultdict
from itertools import product
from typing import IO
from xml.parsers import expat

from bertology_gui.errors import InputError
from bertology_gui.formats.tables.markings import WorksheetMarkings

# A row index and a column index, both counted from 0.
CellPosition = tuple[int, int]

# A few bytes can repeat a cell millions of times, and the library writes every copy out as it opens the file.
_MAX_CELLS = 3_000_000
_MAX_CHARACTERS = 100_000_000
_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")


def _get_count(attributes: dict[str, str], name: str) -> int:
    """Return the value of a repeat or span attribute, which is at least 1."""
    return max(1, int(attributes.get(name, 1)))


class OdsMetadata:
    """The merged ranges, error cells and markings of an ODS file's content.xml, each by sheet name.

    A merged range is the positions of the top and bottom cells of its first column. Raises InputError if the file
    exceeds the size limits.
    """

    def __init__(self, content: IO[bytes], source: str) -> None:
        self.merges: dict[str, list[tuple[CellPosition, CellPosition]]] = defaultdict(list)
        self.errors: dict[str, dict[CellPosition, str]] = defaultdict(dict)
        self.markings: dict[str, WorksheetMarkings] = defaultdict(WorksheetMarkings)
        self._struck_styles: set[str] = set()
        self._style_name = ""
        self._is_row_hidden = False
        self._source = source
        self._sheet_name = ""
        self._is_error = False
        self._row_index = 0
        self._column_index = 0
        self._row_repeat_count = 0
        self._column_repeat_count = 0
        self._used_column_count = 0
        self._cell_count = 0
        self._earlier_sheets_cell_count = 0
        self._character_count = 0
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._handle_start_tag
        parser.CharacterDataHandler = self._handle_text
        parser.ParseFile(content)

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELL_TAGS:
            self._handle_cell(attributes)
        elif tag == "table:table-row":
            self._row_index += self._row_repeat_count
            self._row_repeat_count = _get_count(attributes, "table:number-rows-repeated")
            self._column_index = 0
            self._column_repeat_count = 0
            self._is_row_hidden = attributes.get("table:visibility", "visible") != "visible"
        elif tag == "style:style":
            self._style_name = attributes.get("style:name", "")
        elif tag == "style:text-properties" and attributes.get("style:text-line-through-style", "none") != "none":
            self._struck_styles.add(self._style_name)
        elif tag == "table:table":
            self._sheet_name = attributes.get("table:name", "")
            self._earlier_sheets_cell_count = self._cell_count
            self._row_index = 0
            self._row_repeat_count = 0
            self._used_column_count = 0
        elif tag == "text:s":
            self._add_characters(_get_count(attributes, "text:c"))

    def _handle_cell(self, attributes: dict[str, str]) -> None:
        self._column_index += self._column_repeat_count
        self._column_repeat_count = _get_count(attributes, "table:number-columns-repeated")
        self._is_error = attributes.get("calcext:value-type") == "error"
        if (row_span := _get_count(attributes, "table:number-rows-spanned")) > 1:
            self.merges[self._sheet_name].append(
                ((self._row_index, self._column_index), (self._row_index + row_span - 1, self._column_index))
            )
        values = [value for name, value in attributes.items() if name.startswith(("office:", "table:formula"))]
        if values or self._is_error:
            self._used_column_count = max(self._used_column_count, self._column_index + self._column_repeat_count)
            self._cell_count = (
                self._earlier_sheets_cell_count + (self._row_index + self._row_repeat_count) * self._used_column_count
            )
            self._add_characters(sum(map(len, values)))
            self._mark_cell(attributes.get("table:style-name") in self._struck_styles)

    def _mark_cell(self, is_struck: bool) -> None:
        row_numbers = range(self._row_index + 1, self._row_index + self._row_repeat_count + 1)
        if self._is_row_hidden:
            self.markings[self._sheet_name].hidden_rows.update(row_numbers)
        if is_struck:
            columns = range(self._column_index, self._column_index + self._column_repeat_count)
            self.markings[self._sheet_name].struck_cells.update(product(row_numbers, columns))

    def _handle_text(self, text: str) -> None:
        if not text.strip():
            return
        self._add_characters(len(text))
        if self._is_error:
            row_indices = range(self._row_index, self._row_index + self._row_repeat_count)
            column_indices = range(self._column_index, self._column_index + self._column_repeat_count)
            self.errors[self._sheet_name] |= dict.fromkeys(product(row_indices, column_indices), text)
            self._is_error = False

    def _add_characters(self, character_count: int) -> None:
        """Count the characters once for each repetition of the current cell, and enforce the size limits."""
        self._character_count += character_count * self._row_repeat_count * self._column_repeat_count
        if self._cell_count > _MAX_CELLS or self._character_count > _MAX_CHARACTERS:
            raise InputError(
                f"{self._source} spans over {_MAX_CELLS // 10**6} million cells or {_MAX_CHARACTERS // 10**6} million "
                "characters. Delete any stray cell far from the table, or save it as XLSX or CSV."
            )
