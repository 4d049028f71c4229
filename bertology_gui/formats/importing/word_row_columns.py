"""Inferring the columns of a table with one word on each row: the word, its position, and what separates texts."""

import re
from collections.abc import Hashable, Sequence
from enum import StrEnum
from itertools import pairwise, product
from typing import NamedTuple

from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_proportion,
    get_letters,
    is_contained,
    sample_cell_pairs,
    sample_evenly,
    select_columns,
)
from bertology_gui.formats.stimuli.factors import fill_down
from bertology_gui.formats.stimuli.headings import split_heading
from bertology_gui.formats.tables.output import parse_non_negative_integer


class TextRole(StrEnum):
    """The role of a column in a table of running text. The values are those of the `--columns` option."""

    WORD = "word"
    TEXT = "text"
    POSITION = "position"
    SENTENCE = "sentence"
    OTHER = "other"


_NUMBER_SUFFIX = r"(?:id|no|nr|num|number|name|index|idx)?"
_WORD_HEADING = re.compile(r"(?:word|token|form)s?|ia(?:label)?")
_TEXT_HEADING = re.compile(rf"(?:item|story|text|passage|article|document|doc){_NUMBER_SUFFIX}")
_CONDITION_HEADING = re.compile(rf"cond(?:ition)?{_NUMBER_SUFFIX}")
_POSITION_HEADING = re.compile(
    r"zone|position|index|wnum|(?:word|token|ia)(?:id|no|nr|num|number|index|idx|pos|position)"
)
# Units within a text, across which its context runs on.
_SUBUNIT_HEADING = re.compile(r"sent|line|para|page|screen|speaker|turn")
_PARTICIPANT_HEADING = re.compile(r"subj|partic|worker|reader|^ppt?(?:nr|id)?$")
_INFERENCE_ROW_COUNT = 60_000
_MAX_ADDED_KEYS = 3
_MIN_WORD_TYPES = 10


def is_word_heading(key: str) -> bool:
    return bool(_WORD_HEADING.fullmatch(key))


def _compute_surface_form_proportion(column: TableColumn) -> float:
    """Return the proportion of cells with a capital or punctuation, which a lemma or a normalized word has lost."""
    return column.compute_proportion(lambda cell: not cell.islower() or not cell[-1].isalnum())


def find_word_columns(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the columns that may hold the words, best first. With several, nothing tells which is meant."""
    candidates = [
        column
        for column in select_columns(columns, None)
        if column.sampled_cells
        and (is_word_heading(column.heading_key) or not (column.is_categorical or column.has_complete_sentences))
        and not column.is_numeric
    ]
    named_columns = [column for column in candidates if is_word_heading(column.heading_key)]
    if not named_columns:
        max_type_count = max(
            (len(column.cell_counts) for column in candidates if column.mean_word_count < 4), default=0
        )
        candidates = [
            column
            for column in candidates
            if 2 * len(column.cell_counts) >= max_type_count and column.mean_word_count < 4
        ]
        candidates = [column for column in candidates if not _PARTICIPANT_HEADING.search(column.heading_key)]
        candidates = [
            column for column in candidates if len(column.cell_counts) >= min(_MIN_WORD_TYPES, len(column.cells) / 2)
        ]
        named_columns = [
            column for column in candidates if {"word", "ia", "text", "content"} & {*split_heading(column.heading)}
        ] or candidates
    if not named_columns:
        return []

    def is_same_word(column: TableColumn) -> bool:
        pairs = sample_cell_pairs(column, named_columns[0])
        return (
            compute_proportion(get_letters(first_cell) == get_letters(second_cell) for first_cell, second_cell in pairs)
            > 0.9
        )

    copies = [column for column in candidates if is_same_word(column) and not column.matches_most_cells(str.isupper)]
    best_column = max([named_columns[0], *copies], key=_compute_surface_form_proportion)
    if is_word_heading(named_columns[0].heading_key):
        return [best_column]
    return [best_column, *(column for column in named_columns[1:] if column not in copies)]


def find_sentence_column(columns: Sequence[TableColumn], word_column: TableColumn) -> TableColumn | None:
    """Return the column that repeats each word's whole sentence on its row, if there is one."""
    for column in select_columns(columns, None):
        if (
            column.has_sentences
            and 2 * len(column.cell_counts) <= len(column.cells)
            and is_contained(word_column, column)
        ):
            pairs = sample_cell_pairs(word_column, column)
            if compute_proportion(get_letters(text).endswith(get_letters(word)) for word, text in pairs) < 0.6:
                return column
    return None


def find_aligned_position(
    columns: Sequence[TableColumn], word_column: TableColumn, sentence_column: TableColumn
) -> TableColumn | None:
    """Return the column whose numbers are the positions of the words in their sentences, counted from 0 or 1."""
    row_indices = sample_evenly(range(len(word_column.cells)), 100)
    for column, offset in product((column for column in select_columns(columns, None) if column.is_numeric), (0, 1)):
        is_aligned = []
        for row_index in row_indices:
            index = (parse_non_negative_integer(column.cells[row_index]) or 0) - offset
            aligned_word = "".join(sentence_column.cells[row_index].split()[index : index + 1])
            is_aligned.append(get_letters(aligned_word) == get_letters(word_column.cells[row_index]))
        if compute_proportion(is_aligned) > 0.9:
            return column
    return None


class _KeySearch:
    """Finds the columns that, together with a position, determine the word."""

    def __init__(self, columns: Sequence[TableColumn], word_column: TableColumn) -> None:
        self._words = word_column.cells[:_INFERENCE_ROW_COUNT]
        self._unassigned_columns = [
            column for column in select_columns(columns, None, TextRole.SENTENCE) if column.cell_counts
        ]
        self._cells = {column: column.cells[:_INFERENCE_ROW_COUNT] for column in columns}
        self._labels: dict[TableColumn, list[str]] = {}

    def _get_labels(self, column: TableColumn) -> list[str]:
        if column not in self._labels:
            self._labels[column] = fill_down(self._cells[column])
        return self._labels[column]

    def _list_keys(self, columns: Sequence[TableColumn]) -> list[Hashable]:
        return list(zip(*map(self._get_labels, columns), strict=True)) or [()] * len(self._words)

    def count_conflicts(self, columns: Sequence[TableColumn]) -> tuple[int, int]:
        """Return how many further words share a key with another, and how many keys there are."""
        keys = self._list_keys(columns)
        key_count = len(set(keys))
        return len(set(zip(keys, self._words, strict=True))) - key_count, key_count

    def _compute_change_rate(self, column: TableColumn) -> float:
        """Return the proportion of the first 3,000 rows at which the column's label changes."""
        return compute_proportion(
            previous_value != next_value for previous_value, next_value in pairwise(self._get_labels(column)[:3000])
        )

    def complete_keys(self, keys: Sequence[TableColumn], position: TableColumn) -> list[TableColumn] | None:
        """Return `keys` with the columns added that leave one word for each position, or None if none do."""
        keys = list(keys)
        candidates = [
            column
            for column in self._unassigned_columns
            if column is not position
            and 1 < len(column.cell_counts) <= len(column.cells) / 2
            and (self._compute_change_rate(column) < 0.4 or _SUBUNIT_HEADING.search(column.heading_key))
        ]
        # Of equally good columns, the first is taken: one headed as a condition, then any that has a heading.
        candidates.sort(
            key=lambda column: (
                not _CONDITION_HEADING.fullmatch(column.heading_key),
                column.heading.startswith("Column "),
            )
        )
        conflict_count = self.count_conflicts([*keys, position])[0]
        for _ in range(_MAX_ADDED_KEYS):
            counts_by_column = {
                column: self.count_conflicts([*keys, column, position]) for column in candidates if conflict_count
            }
            improving_columns = [column for column, (count, _) in counts_by_column.items() if count < conflict_count]
            # Separating the participants would hide any conflict, but score each text many times.
            improving_columns = [
                column for column in improving_columns if not _PARTICIPANT_HEADING.search(column.heading_key)
            ] or improving_columns
            if not improving_columns:
                break
            keys.append(min(improving_columns, key=counts_by_column.__getitem__))
            conflict_count = counts_by_column[keys[-1]][0]
        return None if conflict_count else keys

    def compute_gap_proportion(self, keys: Sequence[TableColumn], position: TableColumn) -> float:
        """Return the proportion of the positions within the texts' ranges that no row has."""
        positions_by_key: dict[Hashable, set[int]] = {}
        for key, cell in zip(self._list_keys(keys), self._cells[position], strict=True):
            positions_by_key.setdefault(key, set()).add(parse_non_negative_integer(cell) or 0)
        span = sum(max(positions) - min(positions) + 1 for positions in positions_by_key.values())
        word_count = sum(map(len, positions_by_key.values()))
        return 1 - word_count / span if word_count > 1.5 * len(positions_by_key) or len(self._words) < 10 else 1

    def list_position_columns(self) -> list[TableColumn]:
        """Return the columns that are headed as positions, or that count up and start again."""
        integer_columns = [
            column
            for column in self._unassigned_columns
            if column.compute_proportion(lambda cell: parse_non_negative_integer(cell) is not None) > 0.8
        ]
        integer_columns = [column for column in integer_columns if not _PARTICIPANT_HEADING.search(column.heading_key)]
        named_columns = [column for column in integer_columns if _POSITION_HEADING.fullmatch(column.heading_key)]
        counter_columns = []
        for column in integer_columns:
            numbers = [parse_non_negative_integer(cell) or 0 for cell in self._cells[column][:3000]]
            steps = [
                next_value - previous_value
                for previous_value, next_value in pairwise(numbers)
                if next_value != previous_value
            ]
            is_counting = compute_proportion(step == 1 for step in steps) > 0.5 and len(column.cell_counts) < len(
                column.cells
            )
            is_position_like = "pos" in column.heading_key or (
                min(numbers) < 4 and (is_counting or "region" in column.heading_key)
            )
            if is_position_like and column not in named_columns and not _TEXT_HEADING.fullmatch(column.heading_key):
                counter_columns.append(column)
        return named_columns + counter_columns

    def list_boundary_columns(self) -> list[TableColumn]:
        """Return the columns whose value changes only between sentences."""
        is_boundary = [
            bool(TERMINATED_TEXT.fullmatch(word)) or next_word[:1].isupper()
            for word, next_word in pairwise(self._words)
        ]
        has_boundaries = any(is_boundary)
        boundary_columns = []
        for column in self._unassigned_columns:
            labels = self._get_labels(column)
            change_indices = [
                index
                for index, (previous_value, next_value) in enumerate(pairwise(labels))
                if previous_value != next_value
            ]
            if not change_indices or 2 * (len(change_indices) + 1) > len(labels):
                continue
            has_matching_heading = (
                _SUBUNIT_HEADING.search(column.heading_key)
                or _CONDITION_HEADING.fullmatch(column.heading_key)
                or "trial" in column.heading_key
            )
            is_aligned = compute_proportion(is_boundary[index] for index in change_indices) >= 0.9
            if (
                is_aligned
                or has_matching_heading
                or (
                    not has_boundaries
                    and len(change_indices) + 1 == len(column.cell_counts)
                    and 4 * len(change_indices) < len(labels)
                )
            ):
                boundary_columns.append(column)
        return boundary_columns


class _KeySolution(NamedTuple):
    """A position column, and the key columns with which it determines each row's word."""

    gap_proportion: float
    key_count: int
    position_column: TableColumn
    key_columns: list[TableColumn]


def _find_named_text_columns(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the first unassigned column that is headed as the id of a text, as a list of at most one."""
    for column in select_columns(columns, None):
        has_recurring_values = 0 < len(column.cell_counts) <= max(2, 0.7 * len(column.cells))
        if _TEXT_HEADING.fullmatch(column.heading_key) and has_recurring_values and not column.has_sentences:
            return [column]
    return []


def _find_best_solution(
    search: _KeySearch, key_columns: Sequence[TableColumn], position_columns: Sequence[TableColumn]
) -> _KeySolution | None:
    """Return the solution with the fewest gaps, then the fewest keys, for the last of `position_columns` if any."""
    solutions = []
    for position_column in position_columns[-1:] or search.list_position_columns()[:4]:
        completed_keys = search.complete_keys(key_columns, position_column)
        if completed_keys is None:
            continue
        gap_proportion = search.compute_gap_proportion(completed_keys, position_column)
        if gap_proportion < 0.3 or position_columns or _POSITION_HEADING.fullmatch(position_column.heading_key):
            _, key_count = search.count_conflicts([*completed_keys, position_column])
            solutions.append(_KeySolution(round(gap_proportion, 2), key_count, position_column, completed_keys))
    return min(solutions, key=lambda solution: (solution.gap_proportion, solution.key_count), default=None)


def _assign_named_position(columns: Sequence[TableColumn]) -> None:
    """Mark the first numeric column that is headed as a position, so that its conflicts are reported by line."""
    for column in select_columns(columns, None):
        if _POSITION_HEADING.fullmatch(column.heading_key) and column.is_numeric:
            column.role = TextRole.POSITION
            return


def assign_text_keys(columns: Sequence[TableColumn], word_column: TableColumn) -> None:
    """Give roles to the columns that separate the texts and order their words, unless the user has."""
    search = _KeySearch(columns, word_column)
    explicit_keys = select_columns(columns, TextRole.TEXT)
    key_columns = explicit_keys or _find_named_text_columns(columns)
    position_columns = select_columns(columns, TextRole.POSITION)
    sentence_columns = select_columns(columns, TextRole.SENTENCE)
    if explicit_keys and position_columns:
        return
    if not position_columns:
        for sentence_column in sentence_columns:
            if aligned_column := find_aligned_position(columns, word_column, sentence_column):
                aligned_column.role = TextRole.POSITION
                if not key_columns:
                    return
                position_columns = [aligned_column]
    solution = _find_best_solution(search, [*key_columns, *position_columns[:-1], *sentence_columns], position_columns)
    if solution:
        solution.position_column.role = TextRole.POSITION
        extra_keys = solution.key_columns
        if not extra_keys and solution.key_count == min(len(word_column.cells), _INFERENCE_ROW_COUNT):
            extra_keys = search.list_boundary_columns()
    else:
        _assign_named_position(columns)
        extra_keys = [] if explicit_keys else search.list_boundary_columns()
        if key_columns:
            extra_keys = [column for column in extra_keys if not _SUBUNIT_HEADING.search(column.heading_key)]
    for column in key_columns:
        column.role = TextRole.TEXT
    for column in select_columns(extra_keys, None):
        is_subunit = key_columns and column.is_numeric and _SUBUNIT_HEADING.search(column.heading_key)
        column.role = TextRole.POSITION if is_subunit else TextRole.TEXT
