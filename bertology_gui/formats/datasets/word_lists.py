"""Reading named groups of words: the words of an embedding map, and the seeds of entity types."""

import re
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.word_columns import get_optional_cell
from bertology_gui.formats.files import read_text, split_lines
from bertology_gui.formats.stimuli.headings import normalize_heading, normalize_level
from bertology_gui.formats.tables.delimited_text import (
    SPREADSHEET_ERRORS,
    NumberedRow,
    check_cells,
    parse_delimited_rows,
)
from bertology_gui.formats.tables.footers import reject_footer
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES, read_spreadsheet_rows
from bertology_gui.text.segmentation import normalize_text, split_list

# Each group's name, which may be empty, with its words.
WordGroups = tuple[tuple[str, tuple[str, ...]], ...]
MAX_WORDS = 5000
_MAX_CHARACTERS = 100 * MAX_WORDS
_MAX_TITLE_ROWS = 5
_WORD_HEADING = re.compile(r"(word|seed|seedword|term|form|token)s?")
_GROUP_HEADING = re.compile(r"(group|type|entitytype|class|category|label|tag)s?")


def _group_entries(group_word_pairs: list[tuple[str, str]], source: str) -> WordGroups:
    """Group (group name, word) entries. Names that differ only in case are one group."""
    if len(group_word_pairs) > MAX_WORDS:
        raise InputError(f"{source} has more than {MAX_WORDS:,} words. Shorten it.")
    if not group_word_pairs:
        raise InputError(f"{source} has no words. Write a group on each line, as in “animals: cat, dog”.")
    canonical_spellings: dict[str, str] = {}
    groups: dict[str, dict[str, None]] = {}
    for name, word in group_word_pairs:
        groups.setdefault(canonical_spellings.setdefault(normalize_level(name), name), {})[word] = None
    return tuple((name, tuple(words)) for name, words in groups.items())


def parse_word_groups(text: str, source: str = "The list") -> WordGroups:
    """Parse lines such as “name: word, word”. Lines without a name belong to a name that stands alone above them."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{source} has more than {_MAX_CHARACTERS:,} characters. Shorten it.")
    group_word_pairs = []
    heading = ""
    for line in split_lines(text):
        if _is_comment(line):
            continue
        name, colon, remainder = line.partition(": " if ": " in line else ":")
        words = split_list((remainder if colon else line).replace("\t", ","))
        if colon:
            heading = "" if words else normalize_text(name)
        group_word_pairs += [(normalize_text(name) if colon else heading, word) for word in words]
    return _group_entries(group_word_pairs, source)


def format_word_groups(groups: WordGroups) -> str:
    """Return the groups as text that `parse_word_groups` accepts."""
    return "\n".join((f"{name}: " if name else "") + ", ".join(words) for name, words in groups)


def _find_heading(headings: Sequence[str], pattern: re.Pattern[str]) -> int | None:
    return next((index for index, cell in enumerate(headings) if pattern.fullmatch(normalize_heading(cell))), None)


def _find_header(rows: Sequence[NumberedRow]) -> tuple[int, int, int | None] | None:
    """Return the header's index in `rows` and the indices of the word and group columns, or None without a header."""
    for row_index, (_, headings) in enumerate(rows[:_MAX_TITLE_ROWS]):
        word_index = _find_heading(headings, _WORD_HEADING)
        group_index = _find_heading(headings, _GROUP_HEADING)
        if word_index is not None and (group_index is not None or row_index == 0):
            return row_index, word_index, group_index
    return None


def _reject_title(lines: Sequence[tuple[int, str]], source: str) -> None:
    """Raise InputError if the first line is unlike all the others, since it could be either a title or a word."""
    min_line_count = 2 if any(":" in line for _, line in lines) else 3
    if len(lines) < min_line_count or ":" in lines[0][1]:
        return
    line_number, first_line = lines[0]
    second_line_number, _ = lines[1]
    last_line_number, _ = lines[-1]
    other_lines = [line for _, line in lines[1:]]
    is_separated = second_line_number > line_number + 1 and last_line_number - second_line_number < len(other_lines)
    is_longer_than_other_lines = first_line.count(" ") > 1 and all(
        word.count(" ") < 2 for line in other_lines for word in split_list(line)
    )
    precedes_heading = ":" in other_lines[0] or normalize_heading(other_lines[0]) in ("word", "words")
    if len(split_list(first_line)) == 1 and (is_separated or is_longer_than_other_lines or precedes_heading):
        raise InputError(
            f"{source}, line {line_number}: “{shorten(first_line, 60)}” may be a title. If so, begin the line with #. "
            "If it is a word, move it further down."
        )


def read_word_groups(path: Path) -> WordGroups:
    """Read text in the format of `parse_word_groups`, or a table with the columns “word” and “group”."""
    is_workbook = path.suffix.lower() in SPREADSHEET_SUFFIXES
    is_plain_text = path.suffix.lower() == ".txt"
    text = "" if is_workbook else read_text(path)[: _MAX_CHARACTERS + 1]
    if len(text) > _MAX_CHARACTERS or (is_plain_text and re.search(r"(?m)^[^#\n]*:", text)):
        return _parse_text_file(text, path.name)
    if is_workbook:
        numbered_rows = read_spreadsheet_rows(path, lambda top_rows: _find_header(top_rows) is not None)
    else:
        numbered_rows = parse_delimited_rows(text, path.name, has_sentences=True)
    rows = [(line_number, cells) for line_number, cells in numbered_rows if cells and not _is_comment(cells[0])]
    if header := _find_header(rows):
        return _parse_table(rows[header[0] :], *header[1:], path.name)
    if is_plain_text and "\t" not in text:
        return _parse_text_file(text, path.name)
    for line_number, cells in rows:
        if len(cells) > 1:
            raise InputError(f"{path.name}, line {line_number}: head the table's columns “word” and “group”.")
        check_cells(cells, f"{path.name}, line {line_number}")
    lines = [(line_number, cells[0]) for line_number, cells in rows]
    _reject_title(lines, path.name)
    if any(": " in line for _, line in lines):
        return parse_word_groups("\n".join(line for _, line in lines), path.name)
    return _group_entries([("", word) for _, word in lines], path.name)


def _is_comment(text: str) -> bool:
    return text.startswith(("#", "```")) and text not in SPREADSHEET_ERRORS


def _parse_text_file(text: str, source: str) -> WordGroups:
    groups = parse_word_groups(text, source)
    lines = enumerate(map(normalize_text, split_lines(text)), 1)
    _reject_title(
        [(line_number, line) for line_number, line in lines if split_list(line) and not _is_comment(line)], source
    )
    return groups


def _parse_table(rows: Sequence[NumberedRow], word_index: int, group_index: int | None, source: str) -> WordGroups:
    """Return the groups in a table whose first row is its header."""
    group_word_pairs = []
    for line_number, cells in reject_footer(rows, source):
        group_word_pair = get_optional_cell(cells, group_index), get_optional_cell(cells, word_index)
        check_cells(group_word_pair, f"{source}, line {line_number}")
        if group_word_pair[1] and cells != rows[0][1]:
            group_word_pairs.append(group_word_pair)
    return _group_entries(group_word_pairs, source)
