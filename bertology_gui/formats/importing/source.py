"""The one kind of table that delimited text, workbooks and JSON records are loaded as."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import TableColumn, build_columns
from bertology_gui.formats.importing.plan import ImportQuestion
from bertology_gui.formats.stimuli.headings import match_heading_role
from bertology_gui.formats.stimuli.sheets import LABEL_ROLES, MAX_COLUMNS, Sheet
from bertology_gui.formats.tables.markings import WorksheetMarkings
from bertology_gui.text.formatting import format_list

# Above the limits for stimuli and for texts, so that a far larger file is refused before it is parsed.
MAX_LINES = 1_100_000


@dataclass(frozen=True, eq=False)
class ImportSource:
    """The options with which a file's cells were extracted, and the open questions and warnings about the file."""

    name: str
    encoding: str = ""
    delimiter: str = ""
    sheet: str = ""
    sheet_names: Sequence[str] = ()
    questions: Sequence[ImportQuestion] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class SourceTable:
    """The cells of a file, with the line number of each row.

    Every row is as long as `headings`. `header_row` is a line number, or 0 if the headings are made up.
    """

    source: ImportSource
    headings: Sequence[str]
    rows: Sequence[tuple[str, ...]]
    line_numbers: Sequence[int]
    header_row: int = 0
    # By column index: the roles that headings such as “Bias [other]” state.
    explicit_roles: Mapping[int, str] = field(default_factory=dict)
    markings: WorksheetMarkings = field(default_factory=WorksheetMarkings)
    # For stimuli: the files, the names under which they were asked for, and what a published format's reader made.
    paths: tuple[Path, ...] = ()
    path_names: Sequence[str] = ()
    published_sheet: Sheet | None = None

    def find_column(self, name: str) -> int:
        """Return the index of the column with this heading, in any case, or with this number."""
        for normalize in (str, str.casefold):
            matches = [index for index, heading in enumerate(self.headings) if normalize(heading) == normalize(name)]
            if len(matches) == 1:
                return matches[0]
        if name.isdecimal() and len(name) < 5 and 1 <= int(name) <= len(self.headings):
            return int(name) - 1
        description = "several columns" if matches else "no column"
        raise InputError(
            f"{self.source.name} has {description} “{name}”. "
            f"Give a column's number or one of: {format_list(self.headings, 40)}."
        )

    def get_column_name(self, index: int) -> str:
        """Return the name by which a plan finds the column: its heading if that is unique, or else its number."""
        heading = self.headings[index]
        if self.headings.count(heading) == 1 and heading != f"Column {index + 1}" and not heading.startswith("-"):
            return heading
        return str(index + 1)

    def add_warnings(self, *warnings: str) -> SourceTable:
        return replace(self, source=replace(self.source, warnings=[*self.source.warnings, *warnings]))

    def propagate_labels(self, explicit_label_indices: Iterable[int] = ()) -> SourceTable:
        """Return the table with the item, group or factor that a marked row names repeated in the empty cell beneath.

        A label is often written only in its first row, which may be the one that is left out.
        """
        marked_lines = self.markings.hidden_rows | {line_number for line_number, _ in self.markings.struck_cells}
        if not marked_lines:
            return self
        named_indices = {
            index for index, heading in enumerate(self.headings) if match_heading_role(heading) in LABEL_ROLES
        }
        named_indices |= {index for index, role in self.explicit_roles.items() if role in LABEL_ROLES}
        label_indices = named_indices.union(explicit_label_indices)
        rows = list(self.rows)
        for row_index, line_number in enumerate(self.line_numbers[:-1]):
            if line_number in marked_lines:
                cell_pairs = enumerate(zip(rows[row_index], rows[row_index + 1], strict=True))
                rows[row_index + 1] = tuple(
                    cell_above if index in label_indices and not cell else cell
                    for index, (cell_above, cell) in cell_pairs
                )
        return replace(self, rows=rows)

    def drop_marked_rows(self, text_columns: Sequence[int]) -> SourceTable:
        """Return the table without its hidden rows and those in which a cell of `text_columns` is struck out."""
        struck_rows = {
            line_number for line_number, column_index in self.markings.struck_cells if column_index in text_columns
        }
        return self.drop_lines(self.markings.hidden_rows, "as hidden").drop_lines(struck_rows, "as struck out")

    def drop_lines(self, line_numbers: set[int], reason: str) -> SourceTable:
        """Return the table without these lines, and with a warning that lists them."""
        dropped_lines = (
            [str(line_number) for line_number in self.line_numbers if line_number in line_numbers]
            if line_numbers
            else []
        )
        if not dropped_lines:
            return self
        retained_indices = [
            index for index, line_number in enumerate(self.line_numbers) if line_number not in line_numbers
        ]
        noun = "row" if len(dropped_lines) == 1 else "rows"
        return replace(
            self.add_warnings(f"Left out {reason} in {self.source.name}: {noun} {format_list(dropped_lines, 20)}."),
            rows=[self.rows[index] for index in retained_indices],
            line_numbers=[self.line_numbers[index] for index in retained_indices],
        )

    def rebuild_columns(self, columns: Sequence[TableColumn]) -> list[TableColumn]:
        """Return this table's columns, with the roles that `columns` had before rows were dropped."""
        rebuilt_columns = build_columns(self.headings, self.rows)
        for column in columns:
            rebuilt_columns[column.index].role = column.role
        return rebuilt_columns


def check_column_count(column_count: int, source: ImportSource) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(f"{source.name} has more than {MAX_COLUMNS} columns. Delete those that you do not need.")
