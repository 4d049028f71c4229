"""Building a table from rows, by separating its headings and data from titles, comments and footers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import shorten

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import build_columns
from bertology_gui.formats.importing.headers import find_header_index
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.formats.importing.source import MAX_LINES, ImportSource, SourceTable, check_column_count
from bertology_gui.formats.stimuli.factors import fill_down
from bertology_gui.formats.stimuli.headings import is_conventional_heading, parse_role_annotation
from bertology_gui.formats.tables.delimited_text import NumberedRow, detect_delimiter, parse_delimited_rows
from bertology_gui.formats.tables.footers import format_footer_warning, strip_footer
from bertology_gui.formats.tables.markings import WorksheetMarkings
from bertology_gui.text.formatting import format_count

SECTION_HEADING = "section"
_COMMENT_LINE = re.compile(r"(?m)^#(?: .*)?$")


def _blank_comment_lines(text: str, source: ImportSource) -> tuple[str, ImportSource]:
    """If the text opens with a block of # comments, as the results of Ibex do, empty all such lines.

    A single one may be a heading row, and # before a sentence is a judgement.
    """
    first_lines = text[:2000].splitlines()[:2]
    if len(first_lines) < 2 or not all(_COMMENT_LINE.fullmatch(line) and "\t" not in line for line in first_lines):
        return text, source
    text, comment_count = _COMMENT_LINE.subn("", text)
    warning = f"Left out as comments: {format_count(comment_count, 'line')} beginning with “# ”."
    return text, replace(source, warnings=[*source.warnings, warning])


def parse_table(text: str, source: ImportSource, plan: ImportPlan, max_lines: int = MAX_LINES) -> SourceTable:
    """Split delimited text, or a list of lines, into a table."""
    if text.count("\n") > max_lines:
        raise InputError(f"{source.name} has more than {max_lines:,} lines. Split it.")
    if plan.delimiter != "none":
        text, source = _blank_comment_lines(text, source)
    delimiter = plan.delimiter or detect_delimiter(text, source.name, has_sentences=True)
    rows = parse_delimited_rows(text, source.name, has_sentences=True, delimiter=delimiter)
    return build_table(rows, replace(source, delimiter=delimiter), plan)


def build_table(
    numbered_rows: Iterable[NumberedRow],
    source: ImportSource,
    plan: ImportPlan,
    markings: WorksheetMarkings | None = None,
) -> SourceTable:
    """Separate the headings from the data, and add a warning for each row that is neither."""
    footer: list[NumberedRow] = []
    filled_rows = []
    for row in strip_footer(numbered_rows, footer):
        check_column_count(len(row[1]), source)
        if row[1]:
            filled_rows.append(row)
    if plan.header_row is None:
        header_index = find_header_index(filled_rows)
    else:
        header_index = next((index for index, row in enumerate(filled_rows) if row[0] == plan.header_row), None)
        if plan.header_row and header_index is None:
            raise InputError(
                f"{source.name} has no headings in line {plan.header_row}. Choose another line, or none (0)."
            )
    header_row, header = (0, []) if header_index is None else filled_rows[header_index]
    body = [row for row in filled_rows if row[0] > header_row and row[1] != header]
    warnings = [
        f"“{shorten(' '.join(filter(None, cells)), 60)}” is left out, as a title above the table."
        for _, cells in filled_rows[: header_index or 0]
    ]
    warnings += [format_footer_warning(cells) for _, cells in footer]
    if header and source.delimiter:
        header = _match_row_length(header, body, source)
    column_count = max([len(header), *(len(cells) for _, cells in body)])
    header = [*header, *[""] * (column_count - len(header))]
    used_indices = [
        index for index in range(column_count) if header[index] or any(any(row[1][index : index + 1]) for row in body)
    ]
    rows = [(*cells, *[""] * (column_count - len(cells))) for _, cells in body]
    if len(used_indices) < column_count:
        rows = [tuple(cells[index] for index in used_indices) for cells in rows]
    annotated_headings = [
        parse_role_annotation(header[index] or f"Column {column_number}")
        for column_number, index in enumerate(used_indices, 1)
    ]
    markings = markings or WorksheetMarkings()
    struck_cells = {
        (line_number, used_indices.index(column_index))
        for line_number, column_index in markings.struck_cells
        if column_index in used_indices
    }
    table = SourceTable(
        replace(source, warnings=[*source.warnings, *warnings]),
        [heading for heading, _ in annotated_headings],
        rows,
        [line_number for line_number, _ in body],
        header_row,
        {index: role for index, (_, role) in enumerate(annotated_headings) if role},
        WorksheetMarkings(markings.hidden_rows, struck_cells),
    )
    return _add_section_column(table)


def _add_section_column(table: SourceTable) -> SourceTable:
    """In a list of sentences, make lines such as “Ungrammatical:” a column that labels the rows beneath them."""
    titles_by_line = {}
    for index, (row, line_number) in enumerate(zip(table.rows, table.line_numbers, strict=True)):
        if row[0].endswith(":") and row[0].count(" ") < 3 and not any(row[1:]):
            follows_gap = index == 0 or line_number > table.line_numbers[index - 1] + 1
            if follows_gap:
                titles_by_line[line_number] = row[0].removesuffix(":")
    if not titles_by_line or table.line_numbers[0] not in titles_by_line or 3 * len(titles_by_line) > len(table.rows):
        return table
    if not build_columns(table.headings, table.rows[:200])[0].has_sentences:
        return table
    sections = fill_down(titles_by_line.get(line_number, "") for line_number in table.line_numbers)
    rows = [(*row, section) for row, section in zip(table.rows, sections, strict=True)]
    table = replace(table, headings=[*table.headings, SECTION_HEADING], rows=rows)
    return table.drop_lines(set(titles_by_line), "as the titles of sections")


def _match_row_length(header: list[str], body: Sequence[NumberedRow], source: ImportSource) -> list[str]:
    """Return the header, with an empty heading added if R wrote row names.

    In delimited text, any other cell beyond the last heading means that a sentence was split, and raises InputError.
    """
    long_rows = [(line_number, cells) for line_number, cells in body if len(cells) > len(header)]
    if not long_rows:
        return header
    row_names = {cells[0] for _, cells in long_rows if len(cells) == len(header) + 1 and cells[0].isdecimal()}
    is_shifted = all(cells[1].isdecimal() for _, cells in long_rows) or not is_conventional_heading(header[0])
    if len(row_names) == len(body) > 1 and (is_shifted or source.delimiter in ("tab", "space")):
        return ["", *header]
    line_number, cells = long_rows[0]
    raise InputError(
        f"{source.name}, line {line_number}: it has {len(cells)} cells under {len(header)} headings. "
        "Give each column a heading, and put quotation marks around a sentence that has a comma or semicolon."
    )
