"""Converting pasted rows to a sheet, and a sheet to a table that imports as the same sheet."""

from collections.abc import Iterable, Sequence

from bertology_gui.formats.importing.importer import OTHER_ROLE
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.formats.importing.source import ImportSource, SourceTable
from bertology_gui.formats.importing.stimulus_import import propose_stimuli
from bertology_gui.formats.importing.table_building import build_table
from bertology_gui.formats.stimuli.headings import CRITICAL_ROLE
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.formats.tables.delimited_text import NumberedRow
from bertology_gui.formats.tables.output import Table
from bertology_gui.progress import NULL_PROGRESS


def infer_sheet(rows: Iterable[NumberedRow], title: str) -> Sheet:
    """Return the likeliest sheet without asking, since the user sees it and can correct the roles in place."""
    table = build_table(rows, ImportSource(title), DEFAULT_PLAN)
    sheet = propose_stimuli(table, DEFAULT_PLAN, NULL_PROGRESS).value
    return sheet or Sheet.from_rows(title, [(heading, ColumnRole.OTHER) for heading in table.headings], table.rows)


def build_sheet_table(sheet: Sheet) -> Table:
    """Return the sheet as a table to save.

    A heading is annotated with its column's role wherever an import would infer another role or ask about it.
    """
    rows = [row for row in sheet.rows if any(row)]
    roles: list[str] = [
        CRITICAL_ROLE if role == ColumnRole.REGION and heading == sheet.plan.critical_region else role
        for heading, role in zip(sheet.headings, sheet.roles, strict=True)
    ]
    explicit_roles: dict[int, str] = {}
    # Stating one role can change what is inferred for another.
    while differing_indices := _find_differing_columns(sheet.headings, rows, roles, explicit_roles):
        explicit_roles |= {index: roles[index] for index in differing_indices}
    headings = (
        f"{heading} [{explicit_roles[index]}]" if index in explicit_roles else heading
        for index, heading in enumerate(sheet.headings)
    )
    return Table(tuple(headings), rows)


def _find_differing_columns(
    headings: Sequence[str], rows: Sequence[tuple[str, ...]], roles: Sequence[str], explicit_roles: dict[int, str]
) -> list[int]:
    """Return the indices of the columns that need a role annotation besides those in `explicit_roles`."""
    unannotated_indices = [index for index in range(len(headings)) if index not in explicit_roles]
    if not rows or not unannotated_indices:
        return []
    proposal = propose_stimuli(
        SourceTable(ImportSource(""), headings, rows, range(len(rows)), 1, explicit_roles), DEFAULT_PLAN, NULL_PROGRESS
    )
    differing_indices = [index for index in unannotated_indices if proposal.roles[index] != roles[index]]
    return differing_indices or (unannotated_indices if proposal.questions and OTHER_ROLE in roles else [])
