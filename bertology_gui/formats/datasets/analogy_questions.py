"""Parsing of typed analogies, and of analogy question files in word2vec's format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, permutations
from pathlib import Path
from typing import NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.files import read_text, split_lines
from bertology_gui.formats.tables.delimited_text import NumberedRow, check_cells
from bertology_gui.formats.tables.output import unescape_cell
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES, read_spreadsheet_rows
from bertology_gui.resources import read_toml
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import normalize_text, normalize_text_cached

MAX_QUESTIONS = 200_000
_MAX_TITLE_ROWS = 5
_DEFAULT_SECTION = "(no section)"
# Such as “a b c d”, “word_a word_b word_c answer” or “Word 1, Word 2, Word 3, Word 4”.
_HEADER_PATTERN = re.compile(r"(?i)a a\* b b\*|(\w*? ?)(?:1 \1[2] \1[3]|a \1b \1c) (?:\1[4d]|answer|expected|target)")


class AnalogyQuestion(NamedTuple):
    """An analogy in the named `section`: `a` is to `b` as `c` is to `d`."""

    section: str
    a: str
    b: str
    c: str
    d: str


@dataclass(frozen=True, eq=False)
class AnalogyQuestionSet:
    """The analogy questions of one file, or the built-in ones."""

    title: str
    questions: Sequence[AnalogyQuestion]


def _split_words(text: str) -> list[str]:
    """Split `text` into words. Spaces separate them only if nothing else does, since a word may contain a space."""
    separators = r"[:,;\t→]|->"
    segments = re.split(separators, text) if re.search(separators, text.strip()) else text.split()
    return [word for segment in segments if (word := normalize_text_cached(segment).strip('"'))]


def parse_analogy(text: str) -> tuple[str, ...]:
    """Return the three words of a typed analogy, followed by the expected answer if `text` gives one."""
    words = [word for word in _split_words(text) if word.strip("?_")]
    if len(words) not in (3, 4):
        raise InputError(
            "An analogy needs three words, as in “man : woman :: king”. A fourth is the answer you expect."
        )
    return tuple(words)


def parse_word_pairs(text: str) -> tuple[tuple[str, str], ...]:
    """Return the pairs in text such as “uncle : aunt, boy : girl”."""
    pairs = []
    for segment in re.split("[,;]", text):
        words = _split_words(segment)
        if len(words) == 2:
            pairs.append((words[0], words[1]))
        elif words:
            raise InputError(f"“{' '.join(words)}” is not a pair. Write pairs like this: uncle : aunt, boy : girl")
    return tuple(pairs)


def _parse_line(line: str) -> list[str]:
    """Return the words of one line of a question file, without spreadsheet escapes."""
    words = [unescape_cell(word) for word in _split_words(line)]
    # A spreadsheet keeps a whole line in one cell.
    return words[0].split() if len(words) == 1 else words


def _is_header(words: list[str]) -> bool:
    return bool(_HEADER_PATTERN.fullmatch(" ".join(words)))


def _has_questions(top_rows: Sequence[NumberedRow]) -> bool:
    return any(len(cells) == 4 or cells[0].startswith(":") for _, cells in top_rows)


def _read_workbook_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line number and the tab-joined cells of each row of a workbook."""
    for line_number, cells in read_spreadsheet_rows(path, _has_questions):
        if len(cells) == 4:
            check_cells(cells, f"{path.name}, line {line_number}")
        yield line_number, "\t".join(cells)


class _QuestionLine(NamedTuple):
    """A line of a question file. `line_number` counts from 1."""

    line_number: int
    is_section: bool
    words: list[str]


def _read_lines(path: Path) -> Iterator[_QuestionLine]:
    """Yield the lines of a text file or workbook, except empty lines, comments and Excel's `sep=` line."""
    is_workbook = path.suffix.lower() in SPREADSHEET_SUFFIXES
    lines = _read_workbook_lines(path) if is_workbook else enumerate(split_lines(read_text(path)), 1)
    for line_number, line in lines:
        prefix = normalize_text(line).lstrip('"')[:1]
        words = _parse_line(line)
        if prefix == ":" or (words and prefix != "#" and words != ["sep="]):
            yield _QuestionLine(line_number, prefix == ":", words)


def _remove_title(top_lines: list[_QuestionLine]) -> list[_QuestionLine]:
    """Remove all lines above the header or, above the first section, those that are not questions."""
    for line_index, line in enumerate(top_lines):
        if _is_header(line.words):
            return top_lines[line_index:]
        if line.is_section:
            question_lines = [earlier_line for earlier_line in top_lines[:line_index] if len(earlier_line.words) == 4]
            return question_lines + top_lines[line_index:]
    return top_lines


def read_analogy_questions(path: Path) -> AnalogyQuestionSet:
    """Read a file with four words on each line, in which a line that begins with a colon names a section."""
    lines = _read_lines(path)
    top_lines = _remove_title(list(islice(lines, _MAX_TITLE_ROWS)))
    section = _DEFAULT_SECTION
    questions = list[AnalogyQuestion]()
    for line_number, is_section, words in chain(top_lines, lines):
        if is_section:
            section = " ".join(words) or _DEFAULT_SECTION
        elif _is_header(words):
            continue
        elif len(words) != 4:
            raise InputError(
                f"{path.name}, line {line_number}: it has {format_count(len(words), 'word')}. A question has "
                "four, as in "
                "“man woman king queen”, and a section's name follows a colon, as in “: family”."
            )
        elif len(questions) == MAX_QUESTIONS:
            raise InputError(f"{path.name} has more than {MAX_QUESTIONS:,} questions. Split it.")
        else:
            questions.append(AnalogyQuestion(section, *words))
    if not questions:
        raise InputError(f"{path.name} has no questions.")
    return AnalogyQuestionSet(path.stem, questions)


@cache
def load_example_analogies() -> AnalogyQuestionSet:
    """Return the built-in questions: every ordered combination of two word pairs within a section."""
    questions = [
        AnalogyQuestion(section, *source_pair.split(":"), *target_pair.split(":"))
        for section, pairs in read_toml("words.toml")["questions"].items()
        for source_pair, target_pair in permutations(pairs.split(), 2)
    ]
    return AnalogyQuestionSet("the example questions", questions)
