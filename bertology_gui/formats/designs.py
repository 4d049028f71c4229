"""Reading the experimental design of a sheet: its rows, wide or long, grouped into suites of items."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from weakref import WeakKeyDictionary

from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.factors import fill_down, parse_item_names
from bertology_gui.formats.stimuli.headings import normalize_level, normalize_width
from bertology_gui.formats.stimuli.item_drafts import ItemDraft, add_fragment
from bertology_gui.formats.stimuli.layouts import Levels, SentenceFragment, SheetLayout
from bertology_gui.formats.stimuli.sheets import TEXT_ROLES, ColumnRole, Sheet
from bertology_gui.formats.stimuli.suite_building import build_group_suites, get_cell
from bertology_gui.formats.stimuli.suites import Stimuli, Suite
from bertology_gui.formats.tables.delimited_text import check_cells
from bertology_gui.formats.tables.footers import format_footer_warning, is_total_row
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import disambiguate_names, format_list

_FILLER = re.compile(r"(?i)(filler|practice)s?[-_ ]?\d*")
# An import reads a sheet's design in order to check it, and its caller then asks for the same design.
_DESIGN_CACHE: WeakKeyDictionary[Sheet, tuple[list[Suite], tuple[str, ...]]] = WeakKeyDictionary()


def _list_labels(sheet: Sheet, role: ColumnRole) -> Sequence[str]:
    """Return each row's label. An empty cell repeats the one above, unless the labels are written out on every row."""
    if role not in sheet.roles:
        return [""] * len(sheet.rows)
    cells = [row[sheet.roles.index(role)] for row in sheet.rows]
    repeat_count = sum(bool(cell) and cell == previous_cell for previous_cell, cell in pairwise(cells))
    if role != ColumnRole.ITEM and 2 * repeat_count > len(cells) and ColumnRole.FACTOR not in sheet.roles:
        return [normalize_width(cell) for cell in cells]
    return fill_down(cells)


def _find_filler_levels(sheet: Sheet) -> set[str]:
    """Return the levels of the first factor that mark filler items, which are often numbered from 1 as well.

    In a study of filler–gap dependencies, “filler” is an experimental condition, and the result is empty.
    """
    levels = {row[column_index] for column_index in sheet.find_columns(ColumnRole.FACTOR)[:1] for row in sheet.rows}
    filler_levels = {level for level in levels if _FILLER.fullmatch(level)}
    similar_level_count = sum("fill" in level.lower() for level in levels)
    return filler_levels if similar_level_count <= len(filler_levels) < len(levels) - 1 else set()


def _iter_row_keys(sheet: Sheet) -> Iterator[tuple[str, str, str, Levels]]:
    """Yield each row's group, phenomenon, item name and factor levels.

    A row without an item name inherits the previous row's level in each factor that it leaves empty.
    """
    factor_indices = sheet.find_columns(ColumnRole.FACTOR)
    text_indices = sheet.find_columns(*TEXT_ROLES)
    has_multirow_items = bool(
        sheet.find_columns(ColumnRole.FACTOR, ColumnRole.REGION_NAME) and sheet.find_columns(ColumnRole.ITEM)
    )
    filler_levels = _find_filler_levels(sheet)
    item_names = _list_labels(sheet, ColumnRole.ITEM)
    if has_multirow_items:
        item_names = parse_item_names(item_names)
    labeled_rows = zip(
        sheet.rows,
        _list_labels(sheet, ColumnRole.GROUP),
        _list_labels(sheet, ColumnRole.PHENOMENON),
        item_names,
        strict=True,
    )
    levels: Levels = ()
    row_counts = Counter[tuple[str, str]]()
    texts_by_item: dict[tuple[str, str, str], list[str]] = {}
    for row_index, (row, group, phenomenon, item_name) in enumerate(labeled_rows):
        has_item_name = bool(get_cell(sheet, row_index, ColumnRole.ITEM))
        if has_item_name or not levels:
            levels = tuple(row[index] for index in factor_indices)
        else:
            levels = tuple(row[index] or level for index, level in zip(factor_indices, levels, strict=True))
        row_counts[group, phenomenon] += 1
        if not has_multirow_items:
            if not has_item_name:
                item_name = str(row_counts[group, phenomenon])
            texts = [row[index] for index in text_indices]
            if texts_by_item.setdefault((group, phenomenon, item_name), texts) != texts:
                item_name += f" (row {row_index + 1})"
        if levels and levels[0] in filler_levels:
            group = f"{group} fillers".strip()
        yield group, phenomenon, item_name, levels


def read_design(sheet: Sheet, progress: Progress = NULL_PROGRESS) -> Stimuli:
    """Group the rows of `sheet` into suites of items. Raises InputError if its roles or cells make no design."""
    if sheet not in _DESIGN_CACHE:
        _DESIGN_CACHE[sheet] = _build_suites(sheet, progress)
    return Stimuli(sheet, *_DESIGN_CACHE[sheet])


def _build_suites(sheet: Sheet, progress: Progress) -> tuple[list[Suite], tuple[str, ...]]:
    """Return the suites of `sheet`, and the warnings about how it was read."""
    layout = SheetLayout(sheet)
    design_indices = sheet.find_columns(*TEXT_ROLES, ColumnRole.FACTOR)
    drafts_by_group: dict[tuple[str, str], dict[str, ItemDraft]] = {}
    canonical_spellings: dict[tuple[int, str], str] = {}
    textless_rows = []
    for row_index, (row, row_key) in enumerate(zip(sheet.rows, _iter_row_keys(sheet), strict=True)):
        group, phenomenon, name, row_levels = row_key
        if row_index % 1000 == 0:
            progress.yield_to_scheduler()
        if not any(row[index] for index in design_indices):
            if any(row):
                textless_rows.append(str(row_index + 1))
            continue
        if row_index == len(sheet.rows) - 1 and is_total_row(row) and sum(map(bool, row)) > 1:
            layout.warnings[format_footer_warning(row)] = None
            continue
        check_cells((row[index] for index in design_indices), f"Row {row_index + 1}")
        draft = drafts_by_group.setdefault((group, phenomenon), {}).setdefault(name, ItemDraft())
        try:
            for fragment in layout.iter_fragments(row, row_levels):
                # “Plural” and “plural” are one level.
                levels = tuple(
                    canonical_spellings.setdefault((index, normalize_level(level)), level)
                    for index, level in enumerate(fragment.levels)
                )
                add_fragment(draft, SentenceFragment(levels, fragment.texts), sheet, row_index)
        except InputError as error:
            raise InputError(f"Row {row_index + 1}: {error}") from error
    suites = [
        suite for key, drafts in drafts_by_group.items() for suite in build_group_suites(sheet, layout, *key, drafts)
    ]
    if not suites:
        raise InputError(
            "The table has no sentences with conditions yet." if drafts_by_group else "The table has no sentences."
        )
    named_suites = zip(suites, disambiguate_names([suite.name for suite in suites]), strict=True)
    warnings = [*sheet.warnings, *layout.warnings]
    if textless_rows:
        warnings.append(f"Left out for lack of a sentence: row {format_list(textless_rows)} beneath the headings.")
    return [replace(suite, name=name) for suite, name in named_suites], tuple(warnings)
