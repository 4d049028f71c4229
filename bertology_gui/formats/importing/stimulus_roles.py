"""The roles of a table of stimuli during import, and what a heading suggests."""

import re
from collections.abc import Iterable

from bertology_gui.formats.importing.column_profiles import TableColumn
from bertology_gui.formats.stimuli.headings import match_heading_role, split_heading
from bertology_gui.formats.stimuli.sheets import ROLE_TITLES, SINGLE_ROLES, TEXT_ROLES, ColumnRole

# Roles that a sheet does not have, since the table is reshaped on import.
CONTEXT_ROLE = "context"
TEMPLATE_ROLE = "template"
WORD_ROLE = "word"
POSITION_ROLE = "position"
ANSWER_ROLE = "answer"

IMPORT_TEXT_ROLES = (*TEXT_ROLES, CONTEXT_ROLE, TEMPLATE_ROLE, WORD_ROLE)
IMPORT_SINGLE_ROLES = (*SINGLE_ROLES, TEMPLATE_ROLE, WORD_ROLE, POSITION_ROLE, ANSWER_ROLE)
IMPORT_ROLE_TITLES: dict[str, str] = {
    **{role: title for role, title in ROLE_TITLES.items() if role != ColumnRole.OTHER},
    CONTEXT_ROLE: "Context before the sentence",
    TEMPLATE_ROLE: "Sentence with a blank",
    WORD_ROLE: "One word on each row",
    POSITION_ROLE: "Position of the word",
    ANSWER_ROLE: "Names the column with the good sentence",
    ColumnRole.OTHER: ROLE_TITLES[ColumnRole.OTHER],
}

_CONTEXT_HEADING = re.compile(r"[ck]ontext(?:sentence|text)?\d?|contesto")
_PREFIX_HEADING = re.compile(r"preamble|prefix")


def get_heading_role(column: TableColumn) -> ColumnRole | None:
    """Return the role that the heading suggests, unless the cells contradict it."""
    role = match_heading_role(column.heading)
    if not column.cell_counts:
        return role or ColumnRole.OTHER
    if role is None and split_heading(column.heading)[-1:] == ["condition"] and 1 < len(column.cell_counts) <= 8:
        role = ColumnRole.FACTOR
    if role == ColumnRole.SENTENCE and column.is_numeric:
        return ColumnRole.ITEM
    if role == ColumnRole.PREDICTION and not any("%" in cell for cell in column.cell_counts):
        return ColumnRole.OTHER
    is_contradicted = (
        (role in (ColumnRole.GOOD, ColumnRole.BAD, ColumnRole.SENTENCE) and column.lacks_text)
        or (role == ColumnRole.REGION and not re.search(r"\d", column.heading) and column.is_categorical)
        or (role == ColumnRole.REGION and _CONTEXT_HEADING.fullmatch(column.heading_key) and not is_context(column))
        or (role in (ColumnRole.ITEM, ColumnRole.FACTOR) and column.has_complete_sentences)
        or (role == ColumnRole.ITEM and column.has_sentences)
        or (role == ColumnRole.ATTRACTORS and not column.is_numeric)
    )
    return None if is_contradicted else role


def get_effective_role(column: TableColumn) -> str | None:
    """Return the column's assigned role or, without one, the role that its heading suggests."""
    return column.role or get_heading_role(column)


def has_role(columns: Iterable[TableColumn], role: str) -> bool:
    """Return whether the effective role of any column is `role`."""
    return any(get_effective_role(column) == role for column in columns)


def select_key_columns(columns: Iterable[TableColumn]) -> list[TableColumn]:
    """Return the item, factor and group columns, which together identify a sentence."""
    return [
        column
        for column in columns
        if get_effective_role(column) in (ColumnRole.ITEM, ColumnRole.FACTOR, ColumnRole.GROUP)
    ]


def is_context(column: TableColumn) -> bool:
    """Return whether the column is headed as text that precedes the sentence, and holds text and not a label."""
    if _CONTEXT_HEADING.fullmatch(column.heading_key):
        return not column.is_categorical and (column.mean_word_count > 2.5 or column.has_sentences)
    return bool(_PREFIX_HEADING.fullmatch(column.heading_key)) and not column.is_categorical
