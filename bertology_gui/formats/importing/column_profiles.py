"""Classifying the contents of a column by its cells, and comparing texts and columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import fmean

from bertology_gui.formats.stimuli.headings import is_level, normalize_heading
from bertology_gui.text.detokenization import UNSPACED_SCRIPT_PATTERN

TERMINATED_TEXT = re.compile(r".*[.?!…。！？؟।] ?[\"”’'»」)]?(?: ?</?\w+>)?")
MISSING_VALUES = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"})

_SAMPLE_SIZE = 400
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?")
_CODE = re.compile(r"(?a)[\w.:/+-]*[\d_][\w.:/+-]*|[A-Z]{2,4}")
# Lists, dictionaries, bracketed trees, links and file names.
_STRUCTURED_DATA = re.compile(
    r"""\[[\[({'"\d-].*\]|\{['"].*\}|\((?:\S* ?\(.*|\S+ \S+ )\)|https?://\S+|\S+\.[a-z]\w{1,3}"""
)
_WORD = re.compile(rf"{UNSPACED_SCRIPT_PATTERN.pattern}|[^\W_]+")
# Chinese and Japanese have about this many characters in a word.
_CHARACTERS_PER_WORD = 1.6
# Thai, Lao, Burmese and Khmer.
_UNSPACED_ALPHABETS = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_LETTERS_PER_WORD = 4


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def count_words(text: str) -> float:
    """Return the number of space-separated tokens with a letter, or an estimate for an unspaced script."""
    unspaced_count = len(UNSPACED_SCRIPT_PATTERN.findall(text)) if not text.isascii() else 0
    if unspaced_count:
        return max(unspaced_count / _CHARACTERS_PER_WORD, text.count(" ") + 1)
    if not text.isascii() and (letter_count := len(_UNSPACED_ALPHABETS.findall(text))):
        return max(letter_count / _LETTERS_PER_WORD, text.count(" ") + 1)
    tokens = re.split(r"[ _|*/]+" if TERMINATED_TEXT.fullmatch(text) else r"[ |]+", text)
    return sum(any(map(str.isalpha, token)) for token in tokens)


def is_sentence(text: str) -> bool:
    """Return whether the text has several words, and either a sentence's capital and punctuation or its length."""
    if not text or _STRUCTURED_DATA.fullmatch(text):
        return False
    word_count = count_words(text)
    if TERMINATED_TEXT.fullmatch(text):
        return word_count >= (3 if text[0].islower() else 2)
    return word_count >= 4


@lru_cache(50_000)
def _get_word_set(text: str) -> frozenset[str]:
    """Return the stems of the words, so that “key” and “keys” are equal."""
    return frozenset(word[:5].removesuffix("s") for word in _WORD.findall(text.casefold()))


def compute_similarity(first_text: str, second_text: str) -> float:
    """Return the Dice coefficient, from 0 to 1, of the words of two texts."""
    first_words = _get_word_set(first_text)
    second_words = _get_word_set(second_text)
    return 2 * len(first_words & second_words) / max(1, len(first_words) + len(second_words))


def compute_overlap(excerpt: str, text: str) -> float:
    """Return the proportion of the words of `excerpt` that also occur in `text`."""
    words = _get_word_set(excerpt)
    return len(words & _get_word_set(text)) / max(1, len(words))


def sample_evenly[T](values: Sequence[T], size: int = _SAMPLE_SIZE) -> Sequence[T]:
    """Return about `size` values from throughout the sequence. The step is prime to the usual sizes of items."""
    step = max(1, len(values) // size)
    while step > 1 and any(step % factor == 0 for factor in (2, 3, 5)):
        step += 1
    return values[::step]


def compute_proportion(flags: Iterable[object]) -> float:
    """Return the proportion of true values, or 0 if there are none."""
    return fmean([bool(flag) for flag in flags] or [0])


@dataclass(eq=False)
class TableColumn:
    """One column of a table. `role` is None until inference or the user has assigned one."""

    index: int
    heading: str
    cells: Sequence[str]
    role: str | None = None

    @cached_property
    def sampled_cells(self) -> Sequence[str]:
        """Some cells that are not missing, from throughout the column."""
        return sample_evenly([cell for cell in self.cells if cell not in MISSING_VALUES])

    @cached_property
    def cell_counts(self) -> Counter[str]:
        """The frequency of each non-empty cell value."""
        return Counter(filter(None, self.cells))

    @cached_property
    def heading_key(self) -> str:
        """The heading's letters and digits, in lower case."""
        return normalize_heading(self.heading)

    def compute_proportion(self, criterion: str | re.Pattern[str] | Callable[[str], object]) -> float:
        """Return the proportion of the sampled cells that match a pattern in full, or satisfy a predicate."""
        return compute_proportion(
            map(criterion if callable(criterion) else re.compile(criterion).fullmatch, self.sampled_cells)
        )

    def matches_most_cells(self, criterion: str | re.Pattern[str] | Callable[[str], object]) -> bool:
        """Return whether more than half of the sampled cells match a pattern in full, or satisfy a predicate."""
        return self.compute_proportion(criterion) > 0.5

    @cached_property
    def is_numeric(self) -> bool:
        return self.matches_most_cells(_NUMBER)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether it holds no natural language: numbers, usual level names, codes such as exp1_2a, or data."""
        return (
            self.is_numeric
            or all(map(is_level, set(self.sampled_cells)))
            or (self.matches_most_cells(_CODE) and not self.has_sentences)
            or self.matches_most_cells(_STRUCTURED_DATA)
            or not self.matches_most_cells(lambda cell: any(map(str.isalpha, cell)) or len(cell) < 3)
        )

    @cached_property
    def lacks_text(self) -> bool:
        """As `is_categorical`, but false for sentences of which many are damaged."""
        return self.is_categorical and self.compute_proportion(is_sentence) < 0.2

    @cached_property
    def has_sentences(self) -> bool:
        return self.matches_most_cells(is_sentence)

    @cached_property
    def has_complete_sentences(self) -> bool:
        """Whether its sentences also begin with no small letter, and end with punctuation."""
        return self.matches_most_cells(
            lambda cell: is_sentence(cell) and not cell[0].islower() and TERMINATED_TEXT.fullmatch(cell)
        )

    @cached_property
    def has_questions(self) -> bool:
        return self.compute_proportion(r".*[?？؟]") > 0.8

    @cached_property
    def mean_word_count(self) -> float:
        return fmean([count_words(cell) for cell in self.sampled_cells] or [0])


def build_columns(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[TableColumn]:
    """Transpose `rows`, which must all be as long as `headings`, into columns without roles."""
    cells_by_column = zip(*rows, strict=True) if rows else [()] * len(headings)
    return [TableColumn(index, *pair) for index, pair in enumerate(zip(headings, cells_by_column, strict=True))]


def select_columns(columns: Iterable[TableColumn], *roles: str | None) -> list[TableColumn]:
    return [column for column in columns if column.role in roles]


def get_roles_by_column(columns: Iterable[TableColumn]) -> dict[TableColumn, str | None]:
    return {column: column.role for column in columns}


def find_word_spans(word: str, text: str) -> list[tuple[int, int]]:
    """Return the character spans at which `word` occurs in `text` as a whole word."""
    if not word:
        return []
    return [match.span() for match in re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text)]


def sample_cell_pairs(first_column: TableColumn, second_column: TableColumn) -> list[tuple[str, str]]:
    """Return the cells of some rows in which both columns are filled."""
    pairs = zip(sample_evenly(first_column.cells, 100), sample_evenly(second_column.cells, 100), strict=True)
    return [pair for pair in pairs if MISSING_VALUES.isdisjoint(pair)]


def compute_column_similarity(first_column: TableColumn, second_column: TableColumn) -> float:
    """Return the mean Dice coefficient of the two columns' cells, over a sample of rows."""
    return fmean([compute_similarity(*pair) for pair in sample_cell_pairs(first_column, second_column)] or [0])


def get_letters(text: str) -> str:
    """Return the text without case, punctuation, spaces or tags."""
    return normalize_heading(re.sub(r"</?\w+>", "", text))


def is_contained(inner_column: TableColumn, outer_column: TableColumn) -> bool:
    """Return whether, in at least 90% of the sampled rows, the letters of `inner_column` occur in `outer_column`."""
    return (
        compute_proportion(
            get_letters(inner_cell) in get_letters(outer_cell)
            for inner_cell, outer_cell in sample_cell_pairs(inner_column, outer_column)
        )
        >= 0.9
    )
