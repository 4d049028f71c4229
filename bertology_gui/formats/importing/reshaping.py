"""Turning the layouts that only an import knows into columns that a sheet can hold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_proportion,
    find_word_spans,
    select_columns,
)
from bertology_gui.formats.importing.design_columns import number_by_runs
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.stimulus_roles import (
    ANSWER_ROLE,
    CONTEXT_ROLE,
    POSITION_ROLE,
    TEMPLATE_ROLE,
    WORD_ROLE,
    has_role,
    select_key_columns,
)
from bertology_gui.formats.importing.text_columns import PLACEHOLDER, find_named_version
from bertology_gui.formats.stimuli.headings import normalize_level
from bertology_gui.formats.stimuli.layouts import LayoutError
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.stimuli.suites import BAD, GOOD
from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.text.formatting import format_count
from bertology_gui.text.markup import has_star

# The index of a column that the file does not have.
_ADDED_COLUMN_INDEX = -1


def build_column(heading: str, cells: Sequence[str], role: str, existing_columns: Sequence[TableColumn]) -> TableColumn:
    """Return a column that the file lacks, under a heading that none of `existing_columns` has."""
    if any(column.heading.casefold() == heading for column in existing_columns):
        heading += " (added)"
    return TableColumn(_ADDED_COLUMN_INDEX, heading, cells, role)


def move_context_first(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Move the context columns to the front, as regions."""
    contexts = [replace(column, role=ColumnRole.REGION) for column in select_columns(columns, CONTEXT_ROLE)]
    return [*contexts, *(column for column in columns if column.role != CONTEXT_ROLE)]


def sort_by_answer(columns: Sequence[TableColumn], table: SourceTable) -> list[TableColumn]:
    """Replace two columns of sentences by a good and a bad one, as the column of answers says for each row."""
    answers = select_columns(columns, ANSWER_ROLE)
    versions = select_columns(columns, ColumnRole.SENTENCE)
    if not answers:
        return list(columns)
    if len(answers) > 1 or len(versions) != 2:
        raise LayoutError("One column can name the good sentence, and it needs two columns of sentences.")
    good_indices = {cell: find_named_version(cell, versions) for cell in set(answers[0].cells)}
    pairs = []
    for line_number, cell, *pair in zip(
        table.line_numbers, answers[0].cells, *(column.cells for column in versions), strict=True
    ):
        if good_indices[cell] is None:
            raise LayoutError(f"In line {line_number}, “{cell}” names neither of the columns of sentences.")
        pairs.append(pair[::-1] if good_indices[cell] else pair)
    replacements = {answers[0]: replace(answers[0], role=ColumnRole.OTHER)}
    for version, role, cells in zip(versions, (ColumnRole.GOOD, ColumnRole.BAD), zip(*pairs, strict=True), strict=True):
        replacements[version] = build_column(role, cells, role, columns)
    return [replacements.get(column, column) for column in columns]


def split_template(columns: Sequence[TableColumn], table: SourceTable) -> list[TableColumn]:
    """Replace a sentence frame by the regions before and after its blank, or else its good word."""
    templates = select_columns(columns, TEMPLATE_ROLE)
    fillers = select_columns(columns, ColumnRole.GOOD) + select_columns(columns, ColumnRole.BAD, ColumnRole.SENTENCE)
    if not templates:
        return list(columns)
    if len(templates) > 1 or not fillers:
        raise LayoutError("One sentence with a blank needs columns of words to fill it, such as a good and a bad one.")
    prefixes = []
    suffixes = []
    for line_number, frame, word in zip(table.line_numbers, templates[0].cells, fillers[0].cells, strict=True):
        spans = [match.span() for match in PLACEHOLDER.finditer(frame)] or find_word_spans(word, frame)
        if len(spans) != 1 and frame:
            raise LayoutError(f"Line {line_number} must have one blank, or “{word}” once; it has {len(spans)}.")
        start, end = spans[0] if spans else (0, 0)
        if frame[start - 1 : start].isalnum() != frame[end : end + 1].isalnum() and frame.isascii():
            raise LayoutError(f"In line {line_number}, the blank is only part of a word.")
        prefixes.append(frame[:start].strip())
        suffixes.append(frame[end:].strip())
    other_columns = [column for column in columns if column not in (*templates, *fillers)]
    regions = [
        build_column(name, cells, ColumnRole.REGION, columns)
        for name, cells in (("before", prefixes), ("after", suffixes))
    ]
    return [*other_columns, regions[0], *fillers, regions[1]]


def _align_condition_columns(indices_by_condition: Sequence[list[int]]) -> list[list[int | None]]:
    """Return, for each condition and region, the index of the column that fills it, or None if it is empty."""
    if any(indices != sorted(set(indices)) for indices in indices_by_condition):
        # The columns are not in table order, so they are aligned by their position in each condition.
        region_count = max(map(len, indices_by_condition))
        return [[*indices, *[None] * (region_count - len(indices))] for indices in indices_by_condition]
    slots: list[list[int]] = []
    for index in sorted(set().union(*indices_by_condition)):
        if slots and not any(index in indices and {*slots[-1]} & {*indices} for indices in indices_by_condition):
            slots[-1].append(index)
        else:
            slots.append([index])
    aligned_indices = []
    for indices in indices_by_condition:
        aligned_indices.append([next((index for index in slot if index in indices), None) for slot in slots])
    return aligned_indices


def expand_conditions(
    columns: Sequence[TableColumn], conditions: Sequence[Sequence[str]], table: SourceTable
) -> list[TableColumn]:
    """Return a row for each item and condition. Neighbouring columns that no condition shares become one region."""
    names = [name for name, *_ in conditions]
    if len({*map(normalize_level, names)} - {""}) < len(names):
        raise LayoutError("Give each condition a name of its own.")
    indices_by_condition = [[table.find_column(name) for name in column_names] for _, *column_names in conditions]
    sources = _align_condition_columns(indices_by_condition)
    row_indices = range(len(table.rows))
    used_indices = {index for indices in indices_by_condition for index in indices}
    expanded_columns = [
        replace(column, cells=[cell for cell in column.cells for _ in names])
        for column in columns
        if column.index not in used_indices
    ]
    if not select_columns(expanded_columns, ColumnRole.ITEM):
        item_names = [str(row_index + 1) for row_index in row_indices for _ in names]
        expanded_columns.insert(0, build_column("item", item_names, ColumnRole.ITEM, expanded_columns))
    expanded_columns.append(build_column("condition", names * len(table.rows), ColumnRole.FACTOR, expanded_columns))
    for slot_sources in zip(*sources, strict=True):
        heading = " / ".join(dict.fromkeys(table.headings[index] for index in slot_sources if index is not None))
        cells = ["" if index is None else row[index] for row in table.rows for index in slot_sources]
        expanded_columns.append(TableColumn(_ADDED_COLUMN_INDEX, heading, cells, ColumnRole.REGION))
    return expanded_columns


def add_conditions_by_order(columns: Sequence[TableColumn], plan: ImportPlan, row_count: int) -> list[TableColumn]:
    """Add an item and a condition for rows that cycle through the plan's conditions, or have them in blocks."""
    names = plan.alternate or plan.blocks
    if len(names) < 2 or len({*map(normalize_level, names)}) < len(names) or (plan.alternate and plan.blocks):
        raise LayoutError("Name at least two different conditions, for either alternating rows or blocks of rows.")
    item_count, remainder = divmod(row_count, len(names))
    if remainder:
        raise LayoutError(f"{format_count(row_count, 'row')} cannot be divided into items of {len(names)} conditions.")
    item_names = [str(item_number) for item_number in range(1, item_count + 1)]
    if plan.alternate:
        cells = [(item_name, name) for item_name in item_names for name in names]
    else:
        cells = [(item_name, name) for name in names for item_name in item_names]
    added_columns = [build_column("condition", [name for _, name in cells], ColumnRole.FACTOR, columns)]
    if not select_columns(columns, ColumnRole.ITEM):
        added_columns.insert(0, build_column("item", [item_name for item_name, _ in cells], ColumnRole.ITEM, columns))
    return [*added_columns, *columns]


def add_judgements(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Where nothing else names conditions, make the stars on about half of the sentences a factor."""
    sentences = select_columns(columns, ColumnRole.SENTENCE)
    if len(sentences) != 1 or has_role(columns, ColumnRole.FACTOR):
        return list(columns)
    star_columns = [column for column in select_columns(columns, None) if set(column.cell_counts) == {"*"}]
    if star_columns:
        is_starred = [bool(cell) for cell in star_columns[0].cells]
    else:
        is_starred = list(map(has_star, sentences[0].cells))
    if not 0.4 <= compute_proportion(is_starred) <= 0.6:
        return list(columns)
    for column in star_columns:
        column.role = ColumnRole.OTHER
    levels = [BAD if is_bad else GOOD for is_bad in is_starred]
    return [*columns, build_column("judgement", levels, ColumnRole.FACTOR, columns)]


def _is_position_counter(column: TableColumn) -> bool:
    """Return whether the column's numbers mostly rise by one from row to row, and start again more than once."""
    numbers = [parse_non_negative_integer(cell) or 0 for cell in column.cells[:2000]]
    steps = [number - previous_number for previous_number, number in pairwise(numbers)]
    return compute_proportion(step == 1 for step in steps) > 0.5 and min(steps) < 0 and min(numbers) < 2


def assign_word_region_names(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Make each word of a table with a word on each row a region, named by its position."""
    word_columns = select_columns(columns, WORD_ROLE)
    if not word_columns:
        if select_columns(columns, POSITION_ROLE):
            raise LayoutError("A column of positions needs a column with one word on each row.")
        return list(columns)
    if len(word_columns) > 1 or select_columns(
        columns, ColumnRole.REGION, ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD
    ):
        raise LayoutError("With one word on each row, no other column can hold text for the model.")
    position_columns = select_columns(columns, POSITION_ROLE, ColumnRole.REGION_NAME) or [
        *filter(_is_position_counter, select_columns(columns, None))
    ]
    replacements = {word_columns[0]: replace(word_columns[0], role=ColumnRole.SENTENCE)}
    if position_columns:
        replacements[position_columns[0]] = replace(position_columns[0], role=ColumnRole.REGION_NAME)
        return [replacements.get(column, column) for column in columns]
    key_columns = select_key_columns(columns)
    position_cells = []
    rows = zip(word_columns[0].cells, *(column.cells for column in key_columns), strict=True)
    for _, run in groupby(rows, lambda row: row[1:]):
        sentence: list[str] = []
        for word, *_ in run:
            if sentence and TERMINATED_TEXT.fullmatch(sentence[-1]) and (word == sentence[0] or len(key_columns) < 2):
                sentence = []
            sentence.append(word)
            position_cells.append(str(len(sentence)))
    return [
        *(replacements.get(column, column) for column in columns),
        build_column("position", position_cells, ColumnRole.REGION_NAME, columns),
    ]


def number_sentences(region_names: TableColumn, key_columns: Sequence[TableColumn]) -> list[int]:
    """Return each row's sentence index in a table with a row for each region.

    A sentence ends where a region recurs. If the rows are sorted by region, `key_columns` identify the sentences.
    """
    indices = number_by_runs([("", name) for name in region_names.cells])
    if 3 * max(indices, default=0) < 2 * len(indices):
        return indices
    if not key_columns:
        raise InputError("Rows of regions need a column that says which item they belong to. Head it “item”.")
    indices_by_key: dict[tuple[str, ...], int] = {}
    return [
        indices_by_key.setdefault(key, len(indices_by_key))
        for key in zip(*(column.cells for column in key_columns), strict=True)
    ]
