"""Conversion of import plans and stimulus tables to and from the JSON that a project stores."""

import json
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet, check_size
lazy from bertology_gui.storage.projects.schema import StoredImportPlan, StoredSheet


def serialize_plan(plan: ImportPlan) -> str:
    """Return the JSON text of the options of `plan` that differ from their defaults."""
    stored_plan = StoredImportPlan(
        sheet=plan.sheet,
        encoding=plan.encoding,
        delimiter=plan.delimiter,
        header_row=plan.header_row,
        columns=plan.columns,
        conditions=plan.conditions,
        alternate=plan.alternate,
        blocks=plan.blocks,
        good=plan.good,
        region_marker=plan.region_marker,
        critical_region=plan.critical_region,
        markup=plan.markup,
        read_hidden_rows=plan.read_hidden_rows,
        accept=plan.accept,
    )
    return json.dumps(stored_plan.model_dump(exclude_defaults=True), ensure_ascii=False)


def deserialize_plan(text: str) -> ImportPlan:
    """Parse the output of `serialize_plan`. Raise InputError if `text` is damaged."""
    try:
        stored_plan = StoredImportPlan.from_document(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The stored import plan is damaged: {text[:80]}") from error
    return ImportPlan(
        sheet=stored_plan.sheet,
        encoding=stored_plan.encoding,
        delimiter=stored_plan.delimiter,
        header_row=stored_plan.header_row,
        columns=stored_plan.columns,
        conditions=stored_plan.conditions,
        alternate=stored_plan.alternate,
        blocks=stored_plan.blocks,
        good=stored_plan.good,
        region_marker=stored_plan.region_marker,
        critical_region=stored_plan.critical_region,
        markup=stored_plan.markup,
        read_hidden_rows=stored_plan.read_hidden_rows,
        accept=stored_plan.accept,
    )


def serialize_sheet(sheet: Sheet) -> dict[str, Any]:
    """Return the JSON document of `sheet`, without the paths of its source files."""
    stored_table = StoredSheet(
        title=sheet.title,
        headings=sheet.headings,
        roles=tuple(role.value for role in sheet.roles),
        rows=sheet.rows,
        benchmark=sheet.benchmark,
        method=sheet.method,
        region_names=dict(sheet.region_names),
        spaces_all_regions=sheet.spaces_all_regions,
        plan=serialize_plan(sheet.plan),
        file_names=tuple(sheet.file_names),
        notices=tuple(sheet.warnings),
    )
    # `to_document` would copy every row again.
    return dict(stored_table)


def deserialize_sheet(document: object) -> Sheet:
    """Parse the output of `serialize_sheet`. Raise ValueError if `document` is damaged."""
    stored_table = StoredSheet.from_document(document)
    column_count = len(stored_table.headings)
    check_size(len(stored_table.rows), column_count)
    if any(len(row) != column_count for row in (stored_table.roles, *stored_table.rows)):
        raise ValueError(f"the roles and every row of the stimuli must have {column_count} cells, one per heading")
    return Sheet(
        title=stored_table.title,
        headings=stored_table.headings,
        roles=tuple(map(ColumnRole, stored_table.roles)),
        rows=stored_table.rows,
        benchmark=stored_table.benchmark,
        method=stored_table.method,
        region_names=stored_table.region_names,
        spaces_all_regions=stored_table.spaces_all_regions,
        plan=deserialize_plan(stored_table.plan),
        file_names=stored_table.file_names,
        warnings=stored_table.notices,
    )
