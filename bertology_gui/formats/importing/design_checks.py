"""Plausibility checks on the design that a table of stimuli gives."""

from collections.abc import Iterator, Sequence
from itertools import product

from bertology_gui.formats.importing.column_profiles import TableColumn, get_roles_by_column, select_columns
from bertology_gui.formats.importing.importer import build_role_plan
from bertology_gui.formats.importing.plan import ImportCheck, ImportPlan, ImportQuestion
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.stimuli.headings import normalize_level
from bertology_gui.formats.stimuli.item_drafts import SHIFTED_REGIONS
from bertology_gui.formats.stimuli.sheets import TEXT_ROLES, ColumnRole
from bertology_gui.formats.stimuli.suite_building import find_region_index
from bertology_gui.formats.stimuli.suites import PreferencePrediction, Stimuli
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.markup import has_star

_MAX_EXCLUDED_PROPORTION = 0.2
_MAX_SMALL_GROUPS = 8


def check_excluded_rows(stimuli: Stimuli, plan: ImportPlan, is_inferred: bool) -> Iterator[ImportQuestion]:
    """Ask if the design leaves out so many sentences that its items or conditions are probably wrong.

    Items may lack conditions by design, unless the design `is_inferred` without the help of headings.
    """
    items = stimuli.items
    flags = [flag for item in items for flag in item.flags if flag.is_exclusion]
    excluded_rows = {flag.row_index for flag in flags if flag.row_index is not None}
    excluded_rows |= {row_index for item in items if not item.versions for row_index in item.rows.values()}
    expected_count = sum(len(suite.items) * len(suite.levels) for suite in stimuli.suites)
    missing_count = expected_count - sum(len(item.versions) for item in items)
    has_empty_regions = any("is empty" in flag.detail for flag in flags)
    if ImportCheck.EXCLUDED_ROWS in plan.accept or len(flags) < 4:
        return
    if len(excluded_rows) > _MAX_EXCLUDED_PROPORTION * len(stimuli.sheet.rows):
        description = (
            f"{len(excluded_rows):,} of its {format_count(len(stimuli.sheet.rows), 'row')} would not be scored."
        )
    elif missing_count > _MAX_EXCLUDED_PROPORTION * expected_count and (is_inferred or has_empty_regions):
        description = f"{missing_count:,} of its {format_count(expected_count, 'sentence')} would not be scored."
    else:
        return
    message = f"{description} {flags[0].detail} Check the columns of items, factors and groups."
    choices = {"Score the rest": ImportPlan(accept=(ImportCheck.EXCLUDED_ROWS,))}
    yield ImportQuestion(message, choices if any(item.versions for item in items) else {})


def check_group_count(table: SourceTable, columns: Sequence[TableColumn], stimuli: Stimuli) -> Iterator[ImportQuestion]:
    """Ask if the design splits into groups of a few items each, as it does when a role is wrong."""
    if len(stimuli.suites) > max(_MAX_SMALL_GROUPS, stimuli.item_count / 5):
        roles = get_roles_by_column(select_columns(columns, ColumnRole.ITEM, ColumnRole.FACTOR, ColumnRole.GROUP))
        message = (
            f"Its {format_count(stimuli.item_count, 'item')} would fall into {len(stimuli.suites):,} groups, which are "
            "analysed apart. Check the columns of items, factors and groups."
        )
        yield ImportQuestion(message, {"That is right": build_role_plan(table, roles)})


def check_starred_sentences(stimuli: Stimuli, plan: ImportPlan) -> Iterator[ImportQuestion]:
    """Ask if a sentence that counts as good has a star in the table, while its bad partner has none."""
    sheet = stimuli.sheet
    if ImportCheck.STARRED_GOOD in plan.accept or plan.markup == "keep":
        return

    good_indices = sheet.find_columns(ColumnRole.GOOD) or sheet.find_columns(*TEXT_ROLES)
    bad_indices = sheet.find_columns(ColumnRole.BAD) or sheet.find_columns(*TEXT_ROLES)

    def is_starred(row_index: int, column_indices: Sequence[int]) -> bool:
        return any(has_star(sheet.rows[row_index][index]) for index in column_indices)

    for suite in stimuli.suites:
        preferences = [
            prediction for prediction in suite.predictions.values() if isinstance(prediction, PreferencePrediction)
        ]
        for item, (good_condition, bad_condition) in product(suite.items, preferences):
            if not {good_condition, bad_condition} <= item.versions.keys():
                continue
            if is_starred(item.rows[good_condition], good_indices) and not is_starred(
                item.rows[bad_condition], bad_indices
            ):
                sentence = stimuli.join_regions(item.versions[good_condition])
                message = f"“{sentence[:80]}” is starred, but would count as the good sentence."
                yield ImportQuestion(message, {"Ignore the stars": ImportPlan(accept=(ImportCheck.STARRED_GOOD,))})
                return


def check_region_alignment(stimuli: Stimuli, plan: ImportPlan) -> Iterator[ImportQuestion]:
    """Ask if, in many items, the same words stand in different regions of different conditions."""
    items = stimuli.items
    flags = [flag for item in items for flag in item.flags if flag.kind == SHIFTED_REGIONS]
    if ImportCheck.SHIFTED_REGIONS not in plan.accept and len(flags) > max(3, _MAX_EXCLUDED_PROPORTION * len(items)):
        message = f"In {format_count(len(flags), 'item')}, the conditions' regions are not lined up. {flags[0].detail}"
        yield ImportQuestion(
            message, {"Keep the regions as they are": ImportPlan(accept=(ImportCheck.SHIFTED_REGIONS,))}
        )


def list_level_names(stimuli: Stimuli) -> list[str]:
    """Return the levels that a plan can call good, the last factor's first."""
    suites = [suite for suite in stimuli.suites if len(suite.levels) > 1]
    levels = (
        level
        for suite in suites
        for index in reversed(range(len(suite.factors)))
        for level in suite.list_factor_levels(index)
    )
    return list(dict.fromkeys(levels))


def check_named_values(stimuli: Stimuli, plan: ImportPlan, needs_pairs: bool) -> Iterator[ImportQuestion]:
    """Check that the plan's critical region and good levels exist, and that pairs have a good member."""
    if plan.critical_region and all(
        find_region_index(suite.regions, plan.critical_region) is None for suite in stimuli.suites
    ):
        choices = {name: ImportPlan(critical_region=name) for name in stimuli.suites[0].regions[:12]}
        yield ImportQuestion(f"It has no region “{plan.critical_region}”.", choices)
    if any(suite.predictions for suite in stimuli.suites) or not (needs_pairs or plan.good):
        return
    levels = list_level_names(stimuli)
    choices = {f"“{level}” is good": ImportPlan(good=(level,)) for level in levels[:8]}
    unknown_levels = [level for level in plan.good if normalize_level(level) not in map(normalize_level, levels)]
    if not levels:
        yield ImportQuestion("It has one condition, and so no pairs. Name a good and a bad column, or write {is|are}.")
    elif unknown_levels:
        yield ImportQuestion(f"It has no level “{unknown_levels[0]}”, only {format_list(levels)}.", choices)
    elif plan.good:
        yield ImportQuestion(
            "With these good levels, nothing says which bad sentence goes with which good one.", choices
        )
    else:
        yield ImportQuestion("It does not say which sentences are good.", choices)
