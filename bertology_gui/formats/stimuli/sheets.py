"""The editable table of stimuli, to which every source of stimuli is converted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan

MAX_ROWS = 500_000
MAX_COLUMNS = 500


class ColumnRole(StrEnum):
    """The role of a column in a sheet. The values are stored in projects and used by the `--columns` option."""

    ITEM = "item"
    FACTOR = "factor"
    REGION = "region"
    SENTENCE = "sentence"
    GOOD = "good"
    BAD = "bad"
    GROUP = "group"
    PHENOMENON = "phenomenon"
    ATTRACTORS = "attractors"
    REGION_NAME = "region-name"
    PREDICTION = "prediction"
    CRITICAL_WORD = "critical-word"
    OTHER = "other"


TEXT_ROLES = (ColumnRole.REGION, ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD)
# An empty cell in such a column repeats the one above.
LABEL_ROLES = (ColumnRole.ITEM, ColumnRole.FACTOR, ColumnRole.GROUP, ColumnRole.PHENOMENON)
# At most one column can have each of these.
SINGLE_ROLES = (
    ColumnRole.ITEM,
    ColumnRole.GOOD,
    ColumnRole.BAD,
    ColumnRole.GROUP,
    ColumnRole.PHENOMENON,
    ColumnRole.ATTRACTORS,
    ColumnRole.PREDICTION,
    ColumnRole.REGION_NAME,
)

ROLE_TITLES = {
    ColumnRole.ITEM: "Item",
    ColumnRole.FACTOR: "Factor",
    ColumnRole.REGION: "Region",
    ColumnRole.SENTENCE: "Sentence",
    ColumnRole.GOOD: "Good sentence",
    ColumnRole.BAD: "Bad sentence",
    ColumnRole.GROUP: "Group of items",
    ColumnRole.PHENOMENON: "Phenomenon",
    ColumnRole.ATTRACTORS: "Number of attractors",
    ColumnRole.REGION_NAME: "Name of the region",
    ColumnRole.PREDICTION: "Prediction",
    ColumnRole.CRITICAL_WORD: "Critical word or its number",
    ColumnRole.OTHER: "Covariate",
}


def check_size(row_count: int, column_count: int) -> None:
    """Raise InputError if a sheet of this size would exceed MAX_ROWS or MAX_COLUMNS."""
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS:
        raise InputError(
            f"A table of stimuli holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns; "
            f"got {row_count:,} rows and {column_count:,} columns. Split it."
        )


@dataclass(frozen=True, eq=False)
class Sheet:
    """An immutable table of stimuli with a role for each column. Every row is as wide as the headings.

    A published set also has `benchmark`, which names its reference accuracies until it is edited. It may have its own
    `method` of scoring, `region_names` for each group, and spaces before punctuation (`spaces_all_regions`). `plan`
    produces this sheet from the files `file_names`, which are cleared by an edit. `warnings` say what the import
    skipped. Row and column indices count from 0, and each editing method returns a new sheet.
    """

    title: str
    headings: tuple[str, ...]
    roles: tuple[ColumnRole, ...]
    rows: tuple[tuple[str, ...], ...]
    paths: tuple[Path, ...] = ()
    benchmark: str = ""
    method: str | None = None
    region_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    spaces_all_regions: bool = False
    plan: ImportPlan = DEFAULT_PLAN
    file_names: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def from_rows(
        cls, title: str, columns: Sequence[tuple[str, ColumnRole]], rows: Iterable[Sequence[str]], **fields: Any
    ) -> Sheet:
        """Build a sheet from (heading, role) pairs and rows, which are padded with empty cells."""
        padded_rows = []
        for row in rows:
            padded_rows.append((*row, *[""] * (len(columns) - len(row))))
            check_size(len(padded_rows), len(columns))
        return cls(
            title, tuple(name for name, _ in columns), tuple(role for _, role in columns), tuple(padded_rows), **fields
        )

    def find_columns(self, *roles: ColumnRole) -> list[int]:
        """Return the indices of the columns that have one of `roles`."""
        return [index for index, role in enumerate(self.roles) if role in roles]

    def _apply_edit(self, rows: Iterable[tuple[str, ...]], **changes: Any) -> Sheet:
        """Return a copy with new rows and fields, which no longer counts as a benchmark or as the content of a file."""
        edited_sheet = replace(self, rows=tuple(rows), benchmark="", file_names=(), **changes)
        check_size(len(edited_sheet.rows), len(edited_sheet.headings))
        return edited_sheet

    def replace_cells(self, cells: Mapping[tuple[int, int], str]) -> Sheet:
        """Set the cells at the (row index, column index) keys, adding rows and columns as needed."""
        row_count = 1 + max(row_index for row_index, _ in cells)
        column_count = 1 + max(column_index for _, column_index in cells)
        check_size(row_count, column_count)
        sheet = self
        while len(sheet.headings) < column_count:
            sheet = sheet.insert_column(len(sheet.headings))
        rows = [*sheet.rows, *[("",) * len(sheet.headings)] * (row_count - len(sheet.rows))]
        for (row_index, column_index), text in cells.items():
            rows[row_index] = _replace_element(rows[row_index], column_index, text)
        return sheet._apply_edit(rows)

    def replace_column(self, column_index: int, heading: str, role: ColumnRole) -> Sheet:
        """Set the heading and the role of one column."""
        return self._apply_edit(
            self.rows,
            headings=_replace_element(self.headings, column_index, heading),
            roles=_replace_element(self.roles, column_index, role),
        )

    def insert_row(self, row_index: int) -> Sheet:
        return self._apply_edit((*self.rows[:row_index], ("",) * len(self.headings), *self.rows[row_index:]))

    def insert_column(self, column_index: int) -> Sheet:
        """Insert an empty column, which is a region if the sheet has regions."""
        role = ColumnRole.REGION if ColumnRole.REGION in self.roles else ColumnRole.OTHER
        return self._apply_edit(
            ((*row[:column_index], "", *row[column_index:]) for row in self.rows),
            headings=(*self.headings[:column_index], f"Column {len(self.headings) + 1}", *self.headings[column_index:]),
            roles=(*self.roles[:column_index], role, *self.roles[column_index:]),
            region_names={},
        )

    def remove_rows(self, row_indices: set[int]) -> Sheet:
        return self._apply_edit(row for index, row in enumerate(self.rows) if index not in row_indices)

    def remove_columns(self, column_indices: set[int]) -> Sheet:
        def filter_values(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(value for index, value in enumerate(values) if index not in column_indices)

        return self._apply_edit(
            map(filter_values, self.rows),
            headings=filter_values(self.headings),
            roles=filter_values(self.roles),
            region_names={},
        )


def _replace_element(values: tuple[Any, ...], index: int, value: Any) -> tuple[Any, ...]:
    return *values[:index], value, *values[index + 1 :]
