"""The two steps that every kind of import shares: load a table, then propose how to read it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import TableColumn, build_columns
from bertology_gui.formats.importing.plan import (
    ImportPlan,
    ImportQuestion,
    ImportQuestionError,
    PreviewRow,
    build_column_plan,
)
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_list

PREVIEW_ROW_COUNT = 200
OTHER_ROLE = "other"


@dataclass(eq=False)
class ImportProposal[T]:
    """One interpretation of a table, with a role for each column.

    `value` is None if the table gives nothing, and must not be used while there are open questions.
    """

    table: SourceTable
    roles: Sequence[str]
    value: T | None = None
    questions: list[ImportQuestion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: str = ""
    preview: Sequence[PreviewRow] = ()
    # For stimuli: what the plan can name as the critical region and as a good level.
    region_names: Sequence[str] = ()
    level_names: Sequence[str] = ()

    @property
    def unresolved_questions(self) -> list[ImportQuestion]:
        """The questions about the file if there are any, since their answers change the table; or else the others."""
        return list(self.table.source.questions or self.questions)

    @property
    def all_warnings(self) -> list[str]:
        """The distinct warnings about the file and about its interpretation."""
        return list(dict.fromkeys([*self.table.source.warnings, *self.warnings]))

    def describe_roles(self) -> str:
        """Return a sentence that lists the columns by role, or nothing if the file has no roles to choose."""
        headings_by_role: dict[str, list[str]] = {}
        for heading, role in zip(self.table.headings, self.roles, strict=False):
            headings_by_role.setdefault(role, []).append(heading)
        roles = "; ".join(f"{role}: {format_list(headings, 30)}" for role, headings in headings_by_role.items())
        return f"The columns are read as {roles}." if len(self.roles) > 1 else ""

    def require_value(self) -> T:
        """Return the value, or raise ImportQuestionError."""
        if self.unresolved_questions or self.value is None:
            example = [f"The model would read: “{row.text[:200]}”" for row in self.preview[:1]]
            details = "" if self.table.source.questions else " ".join([self.describe_roles(), *example]).strip()
            raise ImportQuestionError(self.table.source.name, self.unresolved_questions, details)
        return self.value


@dataclass(frozen=True, eq=False)
class Importer[T]:
    """The roles, options and two steps for one kind of input.

    `load_table` reads only a plan's file options, so that its table serves again when a role changes.
    """

    # Each role's title. `text_roles` are those whose cells the model reads.
    roles: Mapping[str, str]
    text_roles: Sequence[str]
    load_table: Callable[[Sequence[Path], ImportPlan, Progress], SourceTable]
    propose_import: Callable[[SourceTable, ImportPlan, Progress], ImportProposal[T]]
    # The fields of a plan that apply, besides the file options and the columns.
    options: Sequence[str] = ()
    # The roles that at most one column can have.
    single_roles: Sequence[str] = ()

    def change_role(self, proposal: ImportProposal[T], column_index: int, role: str) -> ImportPlan:
        """Return the decisions that give one column `role`, and keep the other columns that the model reads."""
        roles = {index: old_role for index, old_role in enumerate(proposal.roles) if old_role in self.text_roles}
        replaced_role = proposal.roles[column_index] if proposal.roles else OTHER_ROLE
        for index, old_role in enumerate(proposal.roles):
            if old_role == role and role in self.single_roles:
                roles[index] = replaced_role if replaced_role in self.single_roles else OTHER_ROLE
        roles[column_index] = role
        return build_column_plan({proposal.table.get_column_name(index): roles[index] for index in sorted(roles)})

    def inspect_files(
        self, paths: Sequence[Path], plan: ImportPlan, progress: Progress = NULL_PROGRESS
    ) -> ImportProposal[T]:
        """Load the files and return a proposal, which may have open questions."""
        return self.propose_import(self.load_table(paths, plan, progress), plan, progress)

    def read_files(self, paths: Sequence[Path], plan: ImportPlan, progress: Progress = NULL_PROGRESS) -> T:
        """Load the files and return their value. Raises ImportQuestionError if a question is open."""
        return self.inspect_files(paths, plan, progress).require_value()


def build_planned_columns(table: SourceTable, plan: ImportPlan, allowed_roles: Iterable[str]) -> list[TableColumn]:
    """Return the table's columns, with the roles that the plan states and None for the others."""
    columns = build_columns(table.headings, table.rows)
    for name, role in plan.columns:
        if role not in allowed_roles:
            raise InputError(f"The role of “{name}” must be one of {', '.join(allowed_roles)}; got “{role}”.")
        columns[table.find_column(name)].role = role
    return columns


def build_role_plan(table: SourceTable, roles: Mapping[TableColumn, str | None]) -> ImportPlan:
    """Return a plan that gives these columns these roles."""
    return build_column_plan(
        {table.get_column_name(column.index): role or OTHER_ROLE for column, role in roles.items()}
    )


def quote_headings(columns: Iterable[TableColumn]) -> str:
    return format_list([f"“{column.heading}”" for column in columns])
