"""Splitting delimited text into rows of cells, and detecting its delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from bertology_gui.errors import InputError
from bertology_gui.formats.files import split_lines
from bertology_gui.formats.tables.output import unescape_cell
from bertology_gui.text.segmentation import normalize_text_cached

# A line number, counted from 1, and the cells of that line.
NumberedRow = tuple[int, list[str]]
# What a spreadsheet shows for a broken formula, and for -ing or +past typed without an apostrophe.
SPREADSHEET_ERRORS = frozenset({"#NAME?", "#REF!", "#VALUE!", *(f"Err:{code}" for code in range(501, 540))})

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " ", "bar": "|", "none": ""}

_DETECTED_DELIMITERS = ("tab", "semicolon", "comma")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")+)"')
_TAB_CELL = re.compile(r'("(?:[^"]|"")*+"|[^\t]*)\t')
_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_SAMPLE_LINE_COUNT = 200
_MAX_CELL_LINES = 20


def normalize_row(line_number: int, cells: list[str]) -> NumberedRow:
    """Return the row with its cells cleaned and unescaped, and without trailing empty cells."""
    cells = [unescape_cell(normalize_text_cached(cell)) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return line_number, cells


def check_cells(cells: Iterable[str], location: str) -> None:
    """Raise InputError, prefixed with `location`, if a spreadsheet has turned a cell into an error or a date."""
    for cell in cells:
        if cell in SPREADSHEET_ERRORS or _DATE.fullmatch(cell):
            description = f"the error {cell}" if cell in SPREADSHEET_ERRORS else f"the date {cell[:10]}"
            raise InputError(
                f"{location}: a spreadsheet has turned a cell into {description}. Type it again after an "
                "apostrophe, as in '-ing or '1-2."
            )


def parse_delimited_rows(
    text: str, source: str, has_sentences: bool = False, delimiter: str = ""
) -> Iterator[NumberedRow]:
    """Yield each line's number and cells, without trailing empty cells.

    `delimiter` is a key of DELIMITERS, and is detected if empty. With `has_sentences`, a quoted cell may span several
    lines.
    """
    delimiter = delimiter or detect_delimiter(text, source, has_sentences)
    separator = DELIMITERS[delimiter]
    lines: Iterator[str] = (line.lstrip("\ufeff") for line in split_lines(text))
    if has_sentences and delimiter in ("comma", "semicolon") and (records := _parse_multiline_records(text, separator)):
        yield from records
        return
    # The number of cells in the first line; 0 where a cell cannot hold a delimiter or a line break.
    cell_count = 0
    if has_sentences and delimiter != "none":
        cell_count = "".join(sample_lines(text)[:1]).count(separator) + 1
        lines = _join_multiline_cells(lines, separator)
    if delimiter == "none":
        rows: Iterator[list[str]] = ([line] for line in lines)
    elif delimiter == "space" and not has_sentences:
        rows = (line.split() if line[:2] != "# " or "=" not in line else [line] for line in lines)
    elif delimiter == "tab":
        # Where the first row is quoted, as R writes it, "" is an empty cell and no word.
        is_quoted = any(_QUOTED_CELL.fullmatch(line.rpartition("\t")[2]) for line in sample_lines(text)[:1])
        empty_cell = '""' if is_quoted else ""
        rows = (
            ["" if cell == empty_cell else unquote_cell(cell) for cell in _split_at_tabs(line, cell_count)]
            for line in lines
        )
    else:
        rows = (
            _parse_csv_line(line, separator, f"{source}, line {line_number}")
            for line_number, line in enumerate(lines, 1)
        )
    for line_number, cells in enumerate(rows, 1):
        yield normalize_row(line_number, [] if cells and re.fullmatch("sep=.?", cells[0]) else cells)


def _parse_multiline_records(text: str, separator: str) -> list[NumberedRow]:
    """Return the rows of flawless CSV that has line breaks in its cells, and nothing for any other text."""
    if not any(line.count('"') % 2 for line in split_lines(text)):
        return []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    records = []
    line_number = 1
    try:
        for cells in reader:
            records.append((line_number, cells))
            line_number = reader.line_num + 1
    except csv.Error:
        return []
    if len({len(cells) for _, cells in records if cells}) > 1:
        return []
    return [normalize_row(*record) for record in records]


def _split_at_tabs(line: str, cell_count: int) -> list[str]:
    """Split a line at tabs. A tab between quotation marks is text only if that gives the line `cell_count` cells."""
    cells = line.split("\t")
    if cell_count and len(cells) > cell_count and '"' in line:
        quoted_cells = [match[1] for match in _TAB_CELL.finditer(f"{line}\t")]
        if len(quoted_cells) == cell_count:
            return quoted_cells
    return cells


def sample_lines(text: str) -> list[str]:
    """Return the first lines that are neither empty nor comments."""
    return [line for line in islice(split_lines(text), _SAMPLE_LINE_COUNT) if line.strip() and line[:2] != "# "]


def detect_delimiter(text: str, source: str, has_sentences: bool) -> str:
    """Return a key of DELIMITERS. csv.Sniffer is misled by words, among which commas and quotation marks are data."""
    sample = sample_lines(text)
    line_counts = Counter({name: sum(DELIMITERS[name] in line for line in sample) for name in _DETECTED_DELIMITERS})
    if has_sentences:
        # Sentences have commas of their own, but only the delimiter gives every row as many cells.
        common_delimiters = [name for name, count in line_counts.items() if 2 * count > len(sample)]
        if common_delimiters and "tab" not in common_delimiters:
            return max(common_delimiters, key=lambda name: _count_consistent_rows(sample, DELIMITERS[name]))
        return "space" if not common_delimiters and _is_space_delimited(sample) else "tab"
    if sample and "\t" in sample[0]:
        return "tab"
    name, count = line_counts.most_common(1)[0]
    # Where few words have labels, few lines have the delimiter.
    if 2 * count > len(sample) or (count and source.lower().endswith((".csv", ".tsv"))):
        return name
    return "space"


def is_delimited_table(text: str) -> bool:
    """Return whether the text is delimited cells rather than prose, in which a space follows each comma."""
    sample = [line.strip() for line in sample_lines(text)]
    delimiter = detect_delimiter(text, "", has_sentences=True)
    if delimiter == "space":
        return True
    separator = DELIMITERS[delimiter]
    cell_boundary = re.compile(
        r"\S *\t+ *\S"
        if delimiter == "tab"
        else rf"{separator}(?![ \d\"”'’])|{separator}\"\S|\D{separator}\d|^\d+{separator}"
    )
    return 2 * sum(bool(cell_boundary.search(line)) for line in sample) > len(sample)


def _is_space_delimited(lines: list[str]) -> bool:
    """Return whether the lines have equally many fields, some of them numbers, as R and Linger write them."""
    header, *rows = [_QUOTED_CELL.sub("x", line).split() for line in lines] or [[]]
    if not rows:
        return False
    cell_count, row_count = Counter(map(len, rows)).most_common(1)[0]
    if cell_count < 2 or row_count < 0.9 * len(rows) or cell_count - len(header) not in (0, 1):
        return False
    columns = zip(*(row for row in rows if len(row) == cell_count), strict=True)
    numeric_count = sum(sum(cell.isdecimal() for cell in column) >= 0.9 * row_count for column in columns)
    return numeric_count > (1 if any(cell.isdecimal() for cell in header) else 0)


def _count_consistent_rows(lines: list[str], separator: str) -> int:
    """Return the largest number of lines that have the same, non-zero number of unquoted separators."""
    line_counts = Counter(_QUOTED_CELL.sub("", line).count(separator) for line in lines)
    return max((count for separator_count, count in line_counts.items() if separator_count), default=0)


def _join_multiline_cells(lines: Iterator[str], separator: str) -> Iterator[str]:
    """Join the lines of a row that has a line break in a quoted cell. Empty lines follow, to preserve line numbers."""
    unclosed_cell = re.compile(f'(?:^|[{separator}])"(?:[^"]|"")*+$')
    cell_end = re.compile(f'(?:[^"]|"")*+"(?:[{separator}]|$)')
    pending_lines: list[str] = []
    for line in lines:
        if pending_lines and not (cell_end.match(line) or (separator not in line and '"' not in line)):
            yield from pending_lines
            pending_lines = []
        pending_lines.append(line)
        joined_line = " ".join(pending_lines)
        if len(pending_lines) > _MAX_CELL_LINES:
            yield from pending_lines
            pending_lines = []
        elif not (unclosed_cell.search(joined_line) and joined_line.count('"') % 2):
            yield joined_line
            yield from [""] * (len(pending_lines) - 1)
            pending_lines = []
    yield from pending_lines


def unquote_cell(cell: str) -> str:
    """Remove the CSV quoting that spreadsheets apply even between tabs. A lone quotation mark is a word, and stays."""
    if cell.startswith('"') and (match := _QUOTED_CELL.fullmatch(cell)):
        return match[1].replace('""', '"')
    return cell


def _parse_csv_line(line: str, separator: str, location: str) -> list[str]:
    """Return the cells of one line. Lines are parsed separately, so an unpaired quotation mark affects only one."""
    if line.startswith("# ") and "=" in line:
        return [line.rstrip(separator)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f'{location}: a quotation mark is not closed. As a word of its own, write it """".') from error
