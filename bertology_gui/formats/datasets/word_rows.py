"""Assembling running texts from the rows of a table whose columns have their roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import TableColumn, get_letters, select_columns
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.word_row_columns import TextRole
from bertology_gui.formats.stimuli.factors import fill_down
from bertology_gui.formats.tables.delimited_text import check_cells
from bertology_gui.formats.tables.output import parse_non_negative_integer

TableRows = Sequence[Sequence[str]]
# The rows of one sentence or text, by the position of their word.
_Unit = dict[int, list[tuple[str, ...]]]


class _UnitKey(NamedTuple):
    """The key of a unit within a text: the numbers of its paragraph or sentence, or the sentence itself."""

    outer_positions: tuple[int, ...]
    sentence: str
    sentence_number: str


@dataclass(frozen=True)
class RunningText:
    """The words of one continuous text.

    `rows` has, for each word, its rows of the table: one for each participant, or none.

    Unless it `is_space_delimited`, punctuation is attached to its word, and Chinese has no spaces.
    """

    name: str
    words: tuple[str, ...]
    rows: Sequence[TableRows] = ()
    is_space_delimited: bool = True


def _list_text_names(table: SourceTable, columns: Sequence[TableColumn]) -> list[str]:
    """Return each row's text name, joined from the columns that separate texts."""
    labels = [fill_down(column.cells) for column in select_columns(columns, TextRole.TEXT)]
    return [", ".join(row_labels) for row_labels in zip(*labels, strict=True)] or [""] * len(table.rows)


def split_passages(table: SourceTable, columns: Sequence[TableColumn]) -> list[RunningText]:
    """Return a text for each row, or for all the rows that the columns of texts give one name."""
    passages = select_columns(columns, TextRole.SENTENCE)[0].cells
    words_by_name: dict[str, list[tuple[str, TableRows]]] = {}
    for row_number, (name, passage, row) in enumerate(
        zip(_list_text_names(table, columns), passages, table.rows, strict=True), 1
    ):
        words_by_name.setdefault(name or str(row_number), []).extend((word, [row]) for word in passage.split())
    return [_build_text(name, words) for name, words in words_by_name.items() if words]


def _build_text(name: str, words: Sequence[tuple[str, TableRows]]) -> RunningText:
    return RunningText(name, tuple(word for word, _ in words), [rows for _, rows in words])


def drop_unnumbered_rows(table: SourceTable, columns: list[TableColumn]) -> tuple[SourceTable, list[TableColumn]]:
    """Drop, with a warning, the few rows whose position is no number: Linger's answers to questions, say."""
    position_columns = select_columns(columns, TextRole.POSITION)
    invalid_cell_sets = [
        {cell for cell in (*column.cell_counts, "") if parse_non_negative_integer(cell) is None}
        for column in position_columns
    ]
    dropped_lines = {
        line_number
        for column, invalid_cells in zip(position_columns, invalid_cell_sets, strict=True)
        for cell, line_number in zip(column.cells, table.line_numbers, strict=True)
        if cell in invalid_cells
    }
    if not dropped_lines or len(dropped_lines) > 0.2 * len(table.rows):
        return table, columns
    table = table.drop_lines(dropped_lines, "for lack of a position")
    return table, table.rebuild_columns(columns)


def drop_wordless_rows(table: SourceTable, columns: list[TableColumn]) -> tuple[SourceTable, list[TableColumn]]:
    """Drop, with a warning, numbered rows without a word. Unless they only pad a text, that leaves a gap."""
    word_columns = select_columns(columns, TextRole.WORD)
    if (
        not word_columns
        or not select_columns(columns, TextRole.POSITION)
        or not 0 < word_columns[0].cell_counts.total() < len(table.rows)
    ):
        return table, columns
    dropped_lines = {
        line_number for word, line_number in zip(word_columns[0].cells, table.line_numbers, strict=True) if not word
    }
    table = table.drop_lines(dropped_lines, "for lack of a word")
    return table, table.rebuild_columns(columns)


def _read_positions(table: SourceTable, column: TableColumn) -> list[int]:
    positions_by_cell = {cell: parse_non_negative_integer(cell) for cell in {*column.cell_counts, ""}}
    positions = []
    for cell, line_number in zip(column.cells, table.line_numbers, strict=True):
        if (position := positions_by_cell[cell]) is None:
            raise InputError(f"In line {line_number}, the position “{cell}” is not a whole number.")
        positions.append(position)
    return positions


def _collect_units(
    table: SourceTable, columns: Sequence[TableColumn], gaps: list[str]
) -> dict[str, dict[_UnitKey, _Unit]]:
    """Sort the rows by text, unit and position, and add to `gaps` if a row has no word.

    Of several columns of positions, that with the most changes counts the words, and the others their sentences.
    """
    word_index = select_columns(columns, TextRole.WORD)[0].index
    position_lists = [_read_positions(table, column) for column in select_columns(columns, TextRole.POSITION)]
    position_lists.sort(
        key=lambda positions: sum(
            previous_position != next_position for previous_position, next_position in pairwise(positions[:5000])
        )
    )
    word_positions = position_lists.pop() if position_lists else range(len(table.rows))
    sentences: Sequence[str] = [""] * len(table.rows)
    if sentence_columns := select_columns(columns, TextRole.SENTENCE):
        sentences = sentence_columns[0].cells
    sentence_numbers = {
        sentence: str(sentence_number) for sentence_number, sentence in enumerate(dict.fromkeys(sentences), 1)
    }
    names = _list_text_names(table, columns)
    units_by_name: dict[str, dict[_UnitKey, _Unit]] = {}
    rows = zip(table.rows, table.line_numbers, names, sentences, word_positions, *position_lists, strict=True)
    for row, line_number, name, sentence, position, *outer_positions in rows:
        word = row[word_index]
        if not word:
            gaps.append(f"line {line_number} has no word")
            continue
        check_cells([word], f"Line {line_number}")
        key = _UnitKey(tuple(outer_positions), sentence, sentence_numbers[sentence])
        name = name or key.sentence_number
        position_rows = units_by_name.setdefault(name, {}).setdefault(key, {}).setdefault(position, [])
        if position_rows and position_rows[0][word_index] != word:
            raise InputError(
                f"In line {line_number}, text {name} has position {position} twice: "
                f"“{position_rows[0][word_index]}” and “{word}”. Say which columns separate the texts."
            )
        position_rows.append(row)
    return units_by_name


def _group_units(name: str, units: dict[_UnitKey, _Unit]) -> dict[str, list[_UnitKey]]:
    """Return the texts that the units under one name make, each with its units in reading order."""
    if any(key.outer_positions for key in units):
        return {name: sorted(units, key=lambda key: key.outer_positions)}
    if len({min(unit) for unit in units.values()}) == len(units):
        return {name: sorted(units, key=lambda key: min(units[key]))}
    # Sentences that are numbered alike within one item are its versions, and not each other's context.
    return {f"{name}, {key.sentence_number}": [key] for key in units}


def assemble_texts(table: SourceTable, columns: Sequence[TableColumn]) -> tuple[list[RunningText], list[str]]:
    """Return the texts of a table with a word on each row, and descriptions of the gaps in them."""
    word_index = select_columns(columns, TextRole.WORD)[0].index
    has_positions = bool(select_columns(columns, TextRole.POSITION))
    gaps: list[str] = []
    units_by_name = _collect_units(table, columns, gaps)
    start_positions = [min(unit) for units in units_by_name.values() for unit in units.values()]
    # Where the count restarts in each text, one that starts later has lost its first words.
    first_position = (
        min(1, *start_positions) if has_positions and 2 * len(set(start_positions)) < len(start_positions) else None
    )
    texts = []
    for unit_name in _sort_names(list(units_by_name)):
        units = units_by_name[unit_name]
        for name, keys in _group_units(unit_name, units).items():
            words = []
            for key in keys:
                unit_words, missing_position = _list_unit_words(units[key], key.sentence, word_index, first_position)
                words += unit_words
                if missing_position is not None and has_positions:
                    gaps.append(f"text {name} lacks position {missing_position}")
            texts.append(_build_text(name, words))
    return texts, gaps


def _sort_names(names: list[str]) -> list[str]:
    """Sort the names numerically if all are numbers, and otherwise keep their order."""
    return sorted(names, key=lambda name: name.zfill(12)) if all(map(str.isdecimal, names)) else names


def _list_unit_words(
    unit: _Unit, sentence: str, word_index: int, first_position: int | None
) -> tuple[list[tuple[str, TableRows]], int | None]:
    """Return the words with their rows, and the first position that is missing. `sentence` can supply missing words."""
    positions = sorted(unit)
    sentence_words = sentence.split()
    offsets = (1, 0, positions[0]) if sentence_words else ()
    for offset in offsets:
        if all(
            0 <= position - offset < len(sentence_words)
            and get_letters(sentence_words[position - offset]) == get_letters(unit[position][0][word_index])
            for position in positions
        ):
            return [(word, unit.get(index + offset, [])) for index, word in enumerate(sentence_words)], None
    start = positions[0]
    if first_position is not None and (start > 1 or unit[start][0][word_index].islower()):
        start = first_position
    missing_position = next((position for position in range(start, start + len(unit)) if position not in unit), None)
    return [(unit[position][0][word_index], unit[position]) for position in positions], missing_position
