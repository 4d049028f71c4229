"""Proposing a sheet of stimuli for a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.importing import column_checks, design_checks, order_checks, reshaping
from bertology_gui.formats.importing.column_profiles import (
    TableColumn,
    compute_proportion,
    sample_evenly,
    select_columns,
)
from bertology_gui.formats.importing.design_columns import assign_design_roles, split_compound_ids
from bertology_gui.formats.importing.importer import (
    OTHER_ROLE,
    PREVIEW_ROW_COUNT,
    ImportProposal,
    build_planned_columns,
)
from bertology_gui.formats.importing.loading import FILE_HEADING
from bertology_gui.formats.importing.plan import ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.stimulus_roles import (
    IMPORT_ROLE_TITLES,
    IMPORT_TEXT_ROLES,
    WORD_ROLE,
    get_heading_role,
    has_role,
    select_key_columns,
)
from bertology_gui.formats.importing.text_checks import check_markup
from bertology_gui.formats.importing.text_columns import assign_text_roles
from bertology_gui.formats.stimuli.factors import fill_down, parse_item_names
from bertology_gui.formats.stimuli.headings import CRITICAL_ROLE
from bertology_gui.formats.stimuli.layouts import LayoutError
from bertology_gui.formats.stimuli.sheets import LABEL_ROLES, TEXT_ROLES, ColumnRole, Sheet, check_size
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.progress import Progress
from bertology_gui.text.alternatives import ALTERNATIVES_PATTERN


def find_text_columns(table: SourceTable, plan: ImportPlan) -> tuple[SourceTable, list[TableColumn], set[int]]:
    """Assign the text roles.

    Returns the table without its hidden and struck-out rows, its columns, and the indices of the columns whose role the
    user or a heading stated.
    """
    if not plan.read_hidden_rows:
        label_indices = [table.find_column(name) for name, role in plan.columns if role in LABEL_ROLES]
        table = table.propagate_labels(label_indices).drop_marked_rows(())
    columns = build_planned_columns(table, plan, IMPORT_ROLE_TITLES)
    for _, *names in plan.conditions:
        for name in names:
            columns[table.find_column(name)].role = ColumnRole.REGION
    explicit_indices = {column.index for column in columns if column.role}
    heading_roles = {index: role for index, role in table.explicit_roles.items() if index not in explicit_indices}
    for index, role in heading_roles.items():
        if role not in (*TEXT_ROLES, CRITICAL_ROLE):
            columns[index].role = role
    assign_text_roles(columns)
    for index, role in heading_roles.items():
        columns[index].role = ColumnRole.REGION if role == CRITICAL_ROLE else role
    if table.markings.struck_cells and not plan.read_hidden_rows:
        table = table.drop_marked_rows([column.index for column in select_columns(columns, *IMPORT_TEXT_ROLES)])
        columns = table.rebuild_columns(columns)
    return table, columns, explicit_indices | heading_roles.keys()


def build_sheet(title: str, columns: Sequence[TableColumn], plan: ImportPlan) -> Sheet:
    headings = tuple(column.heading for column in columns)
    roles = tuple(ColumnRole(column.role or OTHER_ROLE) for column in columns)
    rows = tuple(zip(*(column.cells for column in columns), strict=True))
    check_size(len(rows), len(columns))
    return Sheet(title, headings, roles, rows, plan=plan)


def _join_texts(columns: Sequence[TableColumn]) -> list[str]:
    """Return each row's text cells, joined with spaces."""
    return [
        " ".join(cells)
        for cells in zip(*(column.cells for column in select_columns(columns, *TEXT_ROLES)), strict=True)
    ]


def _assign_design(columns: list[TableColumn]) -> list[TableColumn]:
    """Give the remaining columns their roles, and add a column of items if the design needs one."""
    sentence_columns = select_columns(columns, ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD)
    texts = _join_texts(columns)
    if not texts:
        return columns
    has_versions = (
        len(sentence_columns) > 1 or compute_proportion(map(ALTERNATIVES_PATTERN.search, sample_evenly(texts))) > 0.5
    )
    region_names = select_columns(columns, ColumnRole.REGION_NAME)
    if not region_names and len(sentence_columns) == 1 and not select_columns(columns, ColumnRole.REGION):
        region_names = [
            column for column in select_columns(columns, None) if get_heading_role(column) == ColumnRole.REGION_NAME
        ][:1]
        if sentence_columns[0].has_complete_sentences or (region_names and len(region_names[0].cell_counts) < 2):
            region_names = []
    if region_names:
        region_names[0].role = ColumnRole.REGION_NAME
        item_names = _assign_design_by_sentence(columns, texts, region_names[0])
    else:
        item_names = assign_design_roles(columns, texts, has_versions)
    item_columns = select_columns(columns, ColumnRole.ITEM)
    if item_columns and not has_versions and not select_columns(columns, ColumnRole.FACTOR):
        cells = fill_down(item_columns[0].cells)
        condition_letters = [
            cell.removeprefix(name).strip("-_.") for cell, name in zip(cells, parse_item_names(cells), strict=True)
        ]
        if all(condition_letters):
            return [*columns, reshaping.build_column("condition", condition_letters, ColumnRole.FACTOR, columns)]
    has_conditions = has_versions or select_columns(columns, ColumnRole.FACTOR, ColumnRole.REGION_NAME)
    if not has_conditions and (id_segments := split_compound_ids(columns, texts)):
        for column in item_columns:
            column.role = OTHER_ROLE
        item_column = reshaping.build_column("item", id_segments[0], ColumnRole.ITEM, columns)
        return [item_column, reshaping.build_column("condition", id_segments[1], ColumnRole.FACTOR, columns), *columns]
    if item_names:
        return [reshaping.build_column("item", item_names, ColumnRole.ITEM, columns), *columns]
    return columns


def _assign_design_by_sentence(
    columns: Sequence[TableColumn], fragments: Sequence[str], region_names: TableColumn
) -> list[str] | None:
    """For a row for each region: infer the design from the columns that are constant within each sentence."""
    key_columns = select_key_columns(columns)
    sentence_indices = reshaping.number_sentences(region_names, key_columns)
    rows_by_sentence: dict[int, list[int]] = {}
    for row_index, sentence_index in enumerate(sentence_indices):
        rows_by_sentence.setdefault(sentence_index, []).append(row_index)
    sentences = list(rows_by_sentence.values())
    collapsed_columns = {
        column: replace(column, cells=[column.cells[row_indices[0]] for row_indices in sentences])
        for column in columns
        if column in key_columns
        or compute_proportion(
            len({column.cells[row_index] for row_index in row_indices} - {""}) < 2
            for row_indices in sample_evenly(sentences)
        )
        > 0.9
    }
    texts = [" ".join(fragments[row_index] for row_index in row_indices) for row_indices in sentences]
    item_names = assign_design_roles([*collapsed_columns.values()], texts, has_versions=False)
    for column, collapsed_column in collapsed_columns.items():
        column.role = collapsed_column.role
    if select_columns(columns, ColumnRole.ITEM):
        return None
    return [item_names[index] if item_names else str(index + 1) for index in sentence_indices]


def _reshape_columns(table: SourceTable, columns: list[TableColumn], plan: ImportPlan) -> list[TableColumn]:
    """Convert the columns to roles that a sheet has, and assign the item, factor and group roles."""
    columns = reshaping.sort_by_answer(reshaping.move_context_first(columns), table)
    columns = reshaping.assign_word_region_names(reshaping.split_template(columns, table))
    has_group = has_role(columns, ColumnRole.GROUP)
    if len(table.paths) > 1 and not has_group and columns[-1].heading == FILE_HEADING and not columns[-1].role:
        columns[-1].role = ColumnRole.GROUP
    if plan.conditions:
        assign_design_roles(columns, _join_texts(columns), has_versions=True)
        return reshaping.expand_conditions(columns, plan.conditions, table)
    if plan.alternate or plan.blocks:
        columns = reshaping.add_conditions_by_order(columns, plan, len(table.rows))
    else:
        columns = reshaping.add_judgements(columns)
    return _assign_design(columns)


def list_preview_rows(stimuli: Stimuli) -> Iterator[PreviewRow]:
    for suite in stimuli.suites:
        critical_index = suite.critical_region if len(suite.regions) > 1 else None
        for item in suite.items:
            for condition, regions in item.versions.items():
                names = [suite.name if len(stimuli.suites) > 1 else "", item.name, condition if suite.factors else ""]
                yield PreviewRow(", ".join(filter(None, names)), stimuli.join_regions(regions), regions, critical_index)


def propose_stimuli(
    table: SourceTable, plan: ImportPlan, progress: Progress, needs_pairs: bool = False
) -> ImportProposal[Sheet]:
    """Infer the roles that `plan` leaves open, build the sheet, and run the plausibility checks.

    With `needs_pairs`, it is also a question if nothing identifies the good sentences.
    """
    table, columns, explicit_indices = find_text_columns(table, plan)
    if not table.rows:
        raise InputError(f"{table.source.name} has no stimuli.")
    progress.yield_to_scheduler()
    proposal: ImportProposal[Sheet] = ImportProposal(table, [column.role or OTHER_ROLE for column in columns])
    try:
        sheet_columns = _reshape_columns(table, columns, plan)
    except LayoutError as error:
        proposal.questions.append(ImportQuestion(str(error)))
        return proposal
    # Reshaping may copy a column, whose design role then belongs to the original too.
    for column in sheet_columns:
        if column.index >= 0 and columns[column.index].role is None:
            columns[column.index].role = column.role
    proposal.roles = [column.role or OTHER_ROLE for column in columns]
    critical_headings = [table.headings[index] for index, role in table.explicit_roles.items() if role == CRITICAL_ROLE]
    if critical_headings and not plan.critical_region:
        plan = replace(plan, critical_region=critical_headings[0])
    sheet = build_sheet(Path(table.source.name).stem, sheet_columns, plan)
    if published_sheet := table.published_sheet:
        if sheet.roles == published_sheet.roles and sheet.rows == published_sheet.rows:
            sheet = replace(published_sheet, plan=plan)
        else:
            sheet = replace(
                sheet,
                title=published_sheet.title,
                method=published_sheet.method,
                spaces_all_regions=published_sheet.spaces_all_regions,
            )
    proposal.value = replace(sheet, paths=table.paths, file_names=table.path_names, warnings=table.source.warnings)
    if not published_sheet:
        proposal.questions += column_checks.check_text_columns(table, columns, explicit_indices)
    try:
        stimuli = read_design(proposal.value, progress)
    except LayoutError as error:
        proposal.value = None
        proposal.questions = [ImportQuestion(str(error))]
    except InputError as error:
        # A fault in one cell is corrected in the sheet, and `read_design` reports it again.
        proposal.summary = str(error)
    else:
        _describe_design(proposal, stimuli)
        if not published_sheet:
            proposal.questions += _check_design(table, columns, explicit_indices, stimuli)
            if not plan.conditions and any(
                column.index < 0 for column in select_columns(sheet_columns, ColumnRole.ITEM)
            ):
                proposal.questions = proposal.questions or list(_check_added_items(stimuli))
        if not proposal.questions:
            proposal.questions += design_checks.check_named_values(stimuli, plan, needs_pairs)
    return proposal


def _describe_design(proposal: ImportProposal[Sheet], stimuli: Stimuli) -> None:
    """Set the summary, warnings, preview, region names and level names of `proposal`."""
    proposal.summary = stimuli.describe_design()
    proposal.warnings += stimuli.warnings
    proposal.preview = list(islice(list_preview_rows(stimuli), PREVIEW_ROW_COUNT))
    proposal.region_names = max((suite.regions for suite in stimuli.suites), key=len)
    proposal.level_names = design_checks.list_level_names(stimuli)


def _check_added_items(stimuli: Stimuli) -> Iterator[ImportQuestion]:
    """Check items that no column names, where each row has one sentence."""
    sheet = stimuli.sheet
    if all(len(suite.levels) < 2 for suite in stimuli.suites):
        yield from order_checks.check_unpaired_conditions(stimuli, sheet.plan)
    elif len(sheet.find_columns(ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD)) < 2:
        yield from order_checks.check_item_cohesion(stimuli, sheet.plan)


def _check_design(
    table: SourceTable, columns: Sequence[TableColumn], explicit_indices: set[int], stimuli: Stimuli
) -> Iterator[ImportQuestion]:
    """Yield a question for each plausibility check that the design fails."""
    plan = stimuli.sheet.plan
    if len(plan.conditions) > 1 and len({tuple(names) for _, *names in plan.conditions}) == 1:
        yield ImportQuestion(
            "The conditions all have the same columns. Leave out those that a condition does not have."
        )
    has_one_condition = all(len(suite.levels) < 2 for suite in stimuli.suites)
    if any(column.index not in explicit_indices for column in select_columns(columns, ColumnRole.REGION)):
        yield from column_checks.check_alternative_regions(table, columns, has_one_condition)
    items = stimuli.items
    if has_one_condition and not select_columns(columns, WORD_ROLE):
        texts = [stimuli.join_regions(regions) for item in items for regions in item.versions.values()]
        yield from order_checks.check_row_order(texts, plan)
    texts = [stimuli.join_regions(regions) for item in sample_evenly(items, 1000) for regions in item.versions.values()]
    yield from check_markup(texts, plan, can_split=bool(select_columns(columns, ColumnRole.SENTENCE, ColumnRole.GOOD)))
    item_columns = [
        column for column in select_columns(columns, ColumnRole.ITEM) if column.index not in explicit_indices
    ]
    is_inferred = any(get_heading_role(column) != ColumnRole.ITEM for column in item_columns)
    yield from design_checks.check_excluded_rows(stimuli, plan, is_inferred)
    factors = select_columns(columns, ColumnRole.FACTOR)
    if factors and any(column.index not in explicit_indices for column in (*factors, *item_columns)):
        yield from design_checks.check_group_count(table, columns, stimuli)
    yield from design_checks.check_starred_sentences(stimuli, plan)
    yield from design_checks.check_region_alignment(stimuli, plan)
