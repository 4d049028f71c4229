"""Plausibility checks on the columns of stimuli that the model would read."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_column_similarity,
    compute_proportion,
    get_roles_by_column,
    is_contained,
    select_columns,
)
from bertology_gui.formats.importing.importer import OTHER_ROLE, build_role_plan, quote_headings
from bertology_gui.formats.importing.plan import ImportPlan, ImportQuestion
from bertology_gui.formats.importing.region_columns import list_terminated_rows
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.stimulus_roles import (
    CONTEXT_ROLE,
    IMPORT_TEXT_ROLES,
    TEMPLATE_ROLE,
    WORD_ROLE,
    get_heading_role,
)
from bertology_gui.formats.importing.text_checks import (
    check_nested_text,
    check_unread_columns,
    find_unread_sentence_columns,
)
from bertology_gui.formats.stimuli.headings import split_heading
from bertology_gui.formats.stimuli.sheets import ColumnRole

_DANGLING_WORD = re.compile(r".* (?:the|an?|to|of|and|with|his|their|your|my|der|die|das|ein|il|la|le|el|un)")


def check_text_columns(
    table: SourceTable, columns: Sequence[TableColumn], explicit_indices: set[int]
) -> Iterator[ImportQuestion]:
    """Check the inferred text roles. `explicit_indices` has the columns whose role the user gave."""
    read_columns = select_columns(columns, *IMPORT_TEXT_ROLES)
    inferred_role_columns = [column for column in columns if column.index not in explicit_indices]
    current_roles = get_roles_by_column(read_columns)
    unread_columns = [
        column for column in select_columns(inferred_role_columns, None, OTHER_ROLE) if column.cell_counts
    ]
    if not select_columns(columns, WORD_ROLE):
        roles_by_label = {"Read first, as context": CONTEXT_ROLE}
        if select_columns(columns, ColumnRole.SENTENCE):
            roles_by_label = {"Score as well, as a condition": ColumnRole.SENTENCE} | roles_by_label
        yield from check_unread_columns(
            table, find_unread_sentence_columns(unread_columns, read_columns), read_columns, roles_by_label
        )
    yield from check_nested_text(table, unread_columns)
    inferred_columns = [column for column in read_columns if column in inferred_role_columns]
    if label_columns := [column for column in inferred_columns if _is_label_column(column, read_columns)]:
        choices = {
            "Do not score": build_role_plan(table, dict.fromkeys(label_columns, OTHER_ROLE)),
            "It is part of the sentence": build_role_plan(table, current_roles),
        }
        example = label_columns[0].sampled_cells[0][:40]
        yield ImportQuestion(
            f"The model would read {quote_headings(label_columns)}, with cells such as “{example}”.", choices
        )
    elif inferred_columns and not select_columns(columns, WORD_ROLE, TEMPLATE_ROLE):
        yield from _check_sentence_start(table, read_columns, unread_columns)
        yield from _check_completeness(table, read_columns, unread_columns)


def _is_label_column(column: TableColumn, read_columns: Sequence[TableColumn]) -> bool:
    """Return whether a column in the model's input holds numbers, ids or a label rather than words of the sentence."""
    if not column.sampled_cells or column.has_sentences:
        return False
    if column.is_numeric or column.matches_most_cells(r"(?a)\w*[\d_]\w*|[A-Z]{2,}[a-z]?"):
        return True
    if len(read_columns) == 1:
        return column.role != WORD_ROLE and (column.is_categorical or column.mean_word_count < 1.2)
    if (
        column.role != ColumnRole.REGION
        or get_heading_role(column)
        or column.matches_most_cells(TERMINATED_TEXT)
        or column.mean_word_count > 2
    ):
        return False
    position = read_columns.index(column)
    is_constant = len(column.cell_counts) == 1 and len(column.cells) > 3
    if position == len(read_columns) - 1:
        return is_constant or compute_proportion(list_terminated_rows(read_columns[:-1])) > 0.8
    is_before_sentence_start = read_columns[position + 1].matches_most_cells(r"[A-Z][a-z]* [a-z].*")
    return position == 0 and is_before_sentence_start and not column.matches_most_cells(r"[A-Z].*")


def _check_sentence_start(
    table: SourceTable, read_columns: Sequence[TableColumn], unread_columns: Sequence[TableColumn]
) -> Iterator[ImportQuestion]:
    """Ask if the model would read only a few words, while another column has phrases that may precede them."""
    first_column = read_columns[0]
    if (
        select_columns(read_columns, ColumnRole.REGION, CONTEXT_ROLE)
        or first_column.mean_word_count > 3
        or first_column.matches_most_cells("[A-Z].*")
    ):
        return
    phrase_columns = [column for column in unread_columns if column.mean_word_count > 1.5 and not column.is_categorical]
    prefix_columns = [
        column for column in phrase_columns if get_heading_role(column) is None and not column.has_sentences
    ]
    if prefix_columns:
        current_roles = get_roles_by_column(read_columns)
        choices = {"They are complete": build_role_plan(table, current_roles)}
        for column in prefix_columns[:4]:
            choices[f"“{column.heading}” begins them"] = build_role_plan(table, current_roles | {column: CONTEXT_ROLE})
        yield ImportQuestion(
            f"The sentences seem to lack their beginning, as in “…{first_column.sampled_cells[0][:60]}”.", choices
        )


def _check_completeness(
    table: SourceTable, read_columns: Sequence[TableColumn], unread_columns: Sequence[TableColumn]
) -> Iterator[ImportQuestion]:
    """Ask if the sentences break off, while another column has words that may go on."""
    last_column = read_columns[-1]
    is_whole_pair = any(column.has_sentences for column in select_columns(read_columns, ColumnRole.GOOD))
    if is_whole_pair or compute_proportion(list_terminated_rows(read_columns)) > 0.2:
        return
    word_columns = [
        column
        for column in unread_columns
        if not column.is_categorical and get_heading_role(column) in (None, ColumnRole.REGION)
    ]
    word_columns = [
        column for column in word_columns if not column.has_questions and not is_contained(column, last_column)
    ]
    ending_columns = [
        column
        for column in word_columns
        if column.index > last_column.index and column.matches_most_cells(TERMINATED_TEXT)
    ]
    if ending_columns or (word_columns and last_column.compute_proportion(_DANGLING_WORD) > 0.2):
        current_roles = get_roles_by_column(read_columns)
        choices = {"They are complete": build_role_plan(table, current_roles)}
        for column in (ending_columns or word_columns)[:4]:
            regions = {**current_roles, column: ColumnRole.REGION}
            choices[f"“{column.heading}” continues them"] = build_role_plan(table, regions)
        if len(continuations := ending_columns or word_columns) > 1:
            roles = dict.fromkeys(read_columns, ColumnRole.REGION) | dict.fromkeys(continuations, ColumnRole.SENTENCE)
            choices["Each of these continues them, as a condition"] = build_role_plan(table, roles)
        yield ImportQuestion(
            f"The sentences seem to break off, as in “…{last_column.sampled_cells[0][-60:]}”.", choices
        )


def _are_alternatives(first_column: TableColumn, second_column: TableColumn) -> bool:
    """Return whether two region columns may fill one position: their headings contrast, or their cells are alike."""
    first_words = split_heading(first_column.heading)
    second_words = split_heading(second_column.heading)
    has_negation = any(
        re.fullmatch(rf"(?:un|in|non){re.escape(min(pair, key=len))}", max(pair, key=len))
        for pair in product(first_words, second_words)
    )
    return has_negation or (
        compute_column_similarity(first_column, second_column) > 0.6 and first_column.mean_word_count > 0.5
    )


def check_alternative_regions(
    table: SourceTable, columns: Sequence[TableColumn], has_one_condition: bool
) -> Iterator[ImportQuestion]:
    """Ask if the inferred region columns may be alternatives, which would make one garbled sentence."""
    regions = select_columns(columns, ColumnRole.REGION)
    alternatives = next(
        (
            (first_column, second_column)
            for first_column, second_column in combinations(regions, 2)
            if _are_alternatives(first_column, second_column)
            and (has_one_condition or second_column.index == first_column.index + 1)
            and compute_proportion(map(all, zip(first_column.cells, second_column.cells, strict=True))) > 0.5
        ),
        None,
    )
    if not alternatives and not (has_one_condition and len(regions) > 2):
        return
    choices = {
        "Every column is part of one sentence": build_role_plan(
            table, get_roles_by_column(select_columns(columns, *IMPORT_TEXT_ROLES))
        )
    }
    if not alternatives:
        yield ImportQuestion("Its regions make only one condition. Name the columns that make each condition.", choices)
        return
    conditions = []
    for alternative in alternatives:
        members = [region for region in regions if region is alternative or region not in alternatives]
        conditions.append((alternative.heading, *(table.get_column_name(member.index) for member in members)))
    message = f"{quote_headings(alternatives)} may be alternatives. Name the columns that make each condition."
    yield ImportQuestion(message, {"One condition for each": ImportPlan(conditions=tuple(conditions))} | choices)
