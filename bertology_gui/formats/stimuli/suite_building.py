"""Building suites, with their regions, conditions and predictions, from the item drafts of one group."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.factors import build_condition_names, classify_conditions, fill_down
from bertology_gui.formats.stimuli.formulas import Formula, parse_formulas
from bertology_gui.formats.stimuli.item_drafts import (
    DUPLICATE,
    MISSING_CELL,
    ItemDraft,
    describe_missing_text,
    drop_identical_conditions,
    drop_rare_conditions,
    find_expected_regions,
    flag_shifted_regions,
)
from bertology_gui.formats.stimuli.layouts import LayoutError, Levels, SheetLayout
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.formats.stimuli.suites import ItemFlag, Regions, StimulusItem, Suite
from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.text.formatting import disambiguate_names, format_list

MAX_CONDITIONS = 64
MAX_REGIONS = 500


def get_cell(sheet: Sheet, row_index: int, role: ColumnRole) -> str:
    """Return the row's cell in the first column with `role`, or an empty string if no column has it."""
    return sheet.rows[row_index][sheet.roles.index(role)] if role in sheet.roles else ""


def build_group_suites(
    sheet: Sheet, layout: SheetLayout, group: str, phenomenon: str, drafts: dict[str, ItemDraft]
) -> Iterator[Suite]:
    """Yield the suites of one group. Items that share no condition, such as fillers and test items, are separated.

    `drafts` is keyed by item name.
    """
    drop_rare_conditions([*drafts.values()])
    cells = list(dict.fromkeys(levels for draft in drafts.values() for levels in draft.texts))
    if len(cells) > MAX_CONDITIONS:
        raise LayoutError(
            f"The factors make {len(cells):,} conditions; the limit is {MAX_CONDITIONS}. Is each a factor?"
        )
    components = _find_condition_components(drafts.values())
    components.sort(key=lambda component: min(map(cells.index, component)))
    for component in components:
        # Items without any condition go to the first suite.
        suite_drafts = {
            item_name: draft
            for item_name, draft in drafts.items()
            if component.issuperset(draft.texts) and (draft.texts or cells[0] in component)
        }
        factors, conditions = build_condition_names(layout.factors, [levels for levels in cells if levels in component])
        name = group or phenomenon or sheet.title
        if len(components) > 1:
            name += f" ({format_list([condition for condition, _ in conditions.values()], 2)})"
        suite = _build_suite(sheet, name, phenomenon, factors, conditions, suite_drafts, sheet.region_names.get(group))
        yield replace(
            suite,
            is_good_by_condition=classify_conditions(layout.factors, conditions, sheet.plan.good),
            selected_critical_index=find_region_index(suite.regions, sheet.plan.critical_region),
        )


def _find_condition_components(drafts: Iterable[ItemDraft]) -> list[set[Levels]]:
    """Return the connected components of the conditions, where two are connected if an item has both."""
    components: list[set[Levels]] = []
    for item_conditions in dict.fromkeys(frozenset(draft.texts) for draft in drafts if draft.texts):
        overlapping_components = [component for component in components if component & item_conditions]
        components = [component for component in components if not component & item_conditions]
        components.append(set(item_conditions).union(*overlapping_components))
    return components


def find_region_index(regions: Sequence[str], name: str) -> int | None:
    """Return the 0-based index of the region with this name, in any case, or this 1-based number; or else None."""
    indices = {str(index + 1): index for index in range(len(regions))}
    indices |= {region.casefold(): index for index, region in enumerate(regions)}
    return indices.get(name.casefold())


def _order_region_names(drafts: Sequence[ItemDraft]) -> list[str]:
    """Return all region names in sentence order. A long table may omit empty ones, or list numbered ones unsorted."""
    region_names: list[str] = []
    for names in dict.fromkeys(tuple(texts) for draft in drafts for texts in draft.texts.values()):
        insertion_index = 0
        for name in names:
            if name not in region_names:
                region_names.insert(insertion_index, name)
            insertion_index = region_names.index(name) + 1
        if len(region_names) > MAX_REGIONS:
            raise InputError(f"The table names more than {MAX_REGIONS} regions.")
    return (
        sorted(region_names, key=int)
        if all(name.isdecimal() and len(name) < 9 for name in region_names)
        else region_names
    )


def _build_suite(
    sheet: Sheet,
    name: str,
    phenomenon: str,
    factors: Levels,
    conditions: dict[Levels, tuple[str, Levels]],
    drafts: dict[str, ItemDraft],
    published_region_names: Sequence[str] | None,
) -> Suite:
    """Build a suite from the drafts, and flag its incomplete, misaligned and duplicate items.

    `conditions` is as `build_condition_names` returns it.
    """
    region_names = _order_region_names([*drafts.values()])[
        : len(published_region_names) if published_region_names else None
    ]
    expected_regions = find_expected_regions(drafts.values())
    items = []
    item_names_by_versions = dict[tuple[Regions, ...], str]()
    for item_name, draft in drafts.items():
        flags = list(draft.flags)
        versions = {}
        first_row_indices = {}
        for levels, (condition, _) in conditions.items():
            # SyntaxGym's format spells out every empty region, so none is an oversight.
            if missing_text_description := describe_missing_text(
                draft, levels, () if sheet.spaces_all_regions else region_names, expected_regions
            ):
                flags.append(ItemFlag(MISSING_CELL, f"In “{condition}”, {missing_text_description}.", True))
            elif levels not in draft.conflicting_conditions:
                versions[condition] = tuple(draft.texts[levels].get(region, "") for region in region_names)
            if levels in draft.first_row_indices:
                first_row_indices[condition] = draft.first_row_indices[levels]
        if not sheet.benchmark:
            flags += flag_shifted_regions(versions, region_names)
        if (
            versions
            and (first_item_name := item_names_by_versions.setdefault(tuple(versions.values()), item_name)) != item_name
        ):
            flags.append(ItemFlag(DUPLICATE, f"It has the same sentences as item {first_item_name}."))
        attractor_counts = _read_attractor_counts(sheet, first_row_indices, flags)
        region_rows = {
            (conditions[levels][0], region): row_indices
            for (levels, region), row_indices in draft.region_rows.items()
            if levels in conditions
        }
        items.append(
            StimulusItem(item_name, versions, first_row_indices, attractor_counts, tuple(flags), (), region_rows)
        )
    if not sheet.benchmark and len(conditions) > 2:
        items = drop_identical_conditions(items)
    suite = Suite(
        name,
        phenomenon or name,
        tuple(disambiguate_names(published_region_names or region_names)),
        factors,
        dict(conditions.values()),
        items,
    )
    return _attach_formulas(sheet, suite) if ColumnRole.PREDICTION in sheet.roles else suite


def _read_attractor_counts(sheet: Sheet, first_row_indices: dict[str, int], flags: list[ItemFlag]) -> dict[str, int]:
    """Return each condition's number of attractors, and flag what is no number. An empty cell repeats the one above."""
    if ColumnRole.ATTRACTORS not in sheet.roles:
        return {}
    row_indices = sorted(set(first_row_indices.values()))
    cells_by_row = dict(
        zip(
            row_indices,
            fill_down(get_cell(sheet, row_index, ColumnRole.ATTRACTORS) for row_index in row_indices),
            strict=True,
        )
    )
    for cell in dict.fromkeys(cell for cell in cells_by_row.values() if parse_non_negative_integer(cell) is None):
        flags.append(
            ItemFlag(MISSING_CELL, f"“{cell}” is not a number of attractors, so that chart leaves the item out.")
        )
    return {
        condition: count
        for condition, row_index in first_row_indices.items()
        if (count := parse_non_negative_integer(cells_by_row[row_index])) is not None
    }


def _attach_formulas(sheet: Sheet, suite: Suite) -> Suite:
    """Give each item the predictions in its own rows. If all that have any agree, those hold for every item."""
    cells_by_item = []
    for item in suite.items:
        row_indices = sorted(set(item.rows.values()).union(*item.region_rows.values()))
        item_cells = (get_cell(sheet, row_index, ColumnRole.PREDICTION) for row_index in row_indices)
        cells_by_item.append(tuple(dict.fromkeys(filter(None, item_cells))))
    formulas_by_cells: dict[tuple[str, ...], list[Formula]] = {
        cells: list(dict.fromkeys(formula for cell in cells for formula in parse_formulas(cell)))
        for cells in dict.fromkeys(filter(None, cells_by_item))
    }
    for formulas in formulas_by_cells.values():
        for formula in formulas:
            _check_references(formula, suite)
    shared_formulas = next(iter(formulas_by_cells.values())) if len(formulas_by_cells) == 1 else []
    items = []
    for item, cells in zip(suite.items, cells_by_item, strict=True):
        item = item._replace(formulas=formulas_by_cells.get(cells, shared_formulas))
        if formulas_by_cells and not item.formulas:
            flag = ItemFlag(MISSING_CELL, "It has no prediction, and the other items each have their own.")
            item = item._replace(flags=(*item.flags, flag))
        items.append(item)
    return replace(suite, items=items)


def _check_references(formula: Formula, suite: Suite) -> None:
    """Raise InputError if `formula` refers to a condition or region that `suite` lacks."""
    for reference in formula.references:
        has_region = reference.region is None or 1 <= reference.region <= len(suite.regions)
        if reference.condition not in suite.levels or not has_region:
            raise InputError(
                f"A prediction of {suite.name} names ({reference.region};%{reference.condition}%), but there are "
                f"{len(suite.regions)} regions and the conditions are {format_list(suite.conditions)}."
            )
