"""Inferring which rows are one item, and which columns name its conditions and its group."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from bertology_gui.formats.importing.column_profiles import (
    TableColumn,
    compute_proportion,
    compute_similarity,
    sample_evenly,
    select_columns,
)
from bertology_gui.formats.importing.region_columns import is_factor_like
from bertology_gui.formats.importing.stimulus_roles import get_heading_role
from bertology_gui.formats.stimuli.factors import fill_down, parse_item_names
from bertology_gui.formats.stimuli.headings import classify_level, normalize_level
from bertology_gui.formats.stimuli.sheets import SINGLE_ROLES, ColumnRole
from bertology_gui.formats.stimuli.suite_building import MAX_CONDITIONS

# The mean similarity of an item's sentences, above which rows that no heading groups are taken for one item.
MIN_COHESION = 0.55
_MIN_COHESION_GAIN = 0.15
_MAX_UNRELATED_COHESION = 0.3
_MAX_CONFLICT_RATE = 0.1
_MAX_GROUPS = 200
_MIN_GROUP_SIZE = 6
_MEASURE_HEADING = re.compile(r"rating|score|^rts?$|^participant")
Keys = Sequence[Hashable]


@dataclass
class _CandidateDesign:
    """One way to group the sentences into items and conditions.

    `items` has a key for each distinct sentence. `item_column` is None if the keys are not in the table.
    """

    items: Keys
    item_column: TableColumn | None
    group_column: TableColumn | None
    factors: list[TableColumn]
    cohesion: float
    conflict_rate: float

    @property
    def is_consistent(self) -> bool:
        """Whether the factors distinguish nearly all the sentences of each item."""
        return bool(self.factors) and self.conflict_rate <= _MAX_CONFLICT_RATE


def compute_modal_size(keys: Keys) -> int:
    """Return the size of the groups that most rows are in, among those with several rows if there are any."""
    sizes = Counter(Counter(keys).values())
    return max(
        sizes, key=lambda size: (size > 1 and 4 * size * sizes[size] >= len(keys), size * sizes[size]), default=0
    )


def _has_uniform_item_sizes(items: Keys, is_id_column: bool) -> bool:
    """Return whether most rows are in items of one size. Words, unlike ids, may group rows by chance."""
    modal_size = compute_modal_size(items)
    row_count = sum(size for size in Counter(items).values() if size == modal_size)
    return 1 < modal_size <= MAX_CONDITIONS and (is_id_column or row_count > 0.7 * len(items))


def compute_cohesion(keys: Keys, texts: Sequence[str]) -> float:
    """Return the mean similarity between texts with the same key; 0 unless at least a quarter of them share one."""
    texts_by_key: dict[Hashable, list[str]] = {}
    for key, text in zip(keys, texts, strict=True):
        texts_by_key.setdefault(key, []).append(text)
    groups = [group for group in texts_by_key.values() if len(group) > 1]
    if 4 * sum(map(len, groups)) < len(texts):
        return 0
    return fmean(
        fmean(compute_similarity(group[0], text) for text in sample_evenly(group[1:], 8))
        for group in sample_evenly(groups, 40)
    )


class _DesignInference:
    """Searches for the item, group and factor columns of a table.

    It works on one row for each distinct sentence, so that participants' rows do not look like conditions.
    """

    def __init__(self, columns: Sequence[TableColumn], texts: Sequence[str], has_versions: bool) -> None:
        self._has_versions = has_versions
        self._explicit_factors = select_columns(columns, ColumnRole.FACTOR)
        self._explicit_items = select_columns(columns, ColumnRole.ITEM)
        unassigned_columns = [column for column in select_columns(columns, None) if column.cell_counts]
        self.row_indices: Sequence[int] = range(len(texts))
        self.has_repeats = len(texts) >= 1.5 * len(set(texts))
        self._named_factors = [
            column
            for column in unassigned_columns
            if get_heading_role(column) == ColumnRole.FACTOR
            and len({*map(normalize_level, column.cell_counts)}) <= MAX_CONDITIONS
        ]
        if self.has_repeats:
            named_columns = [
                column for column in unassigned_columns if get_heading_role(column) == ColumnRole.ITEM
            ] or self._explicit_items
            named_columns = sorted(named_columns, key=lambda column: len(column.cell_counts))[:1]
            keys = list(
                zip(
                    texts,
                    *(column.cells for column in (*named_columns, *self._explicit_factors, *self._named_factors)),
                    strict=True,
                )
            )
            if len(keys) < 1.5 * len(set(keys)) and named_columns and len(named_columns[0].cell_counts) == len(keys):
                keys = list(
                    zip(
                        texts,
                        *(column.cells for column in (*self._explicit_factors, *self._named_factors)),
                        strict=True,
                    )
                )
            first_rows: dict[Hashable, int] = {}
            self.first_row_indices = [first_rows.setdefault(key, index) for index, key in enumerate(keys)]
            self.row_indices = list(first_rows.values())
            unassigned_columns = [column for column in unassigned_columns if self._is_constant_for_sentence(column)]
        self._texts = [texts[index] for index in self.row_indices]
        self.unassigned_columns = unassigned_columns
        self._levels: dict[TableColumn, list[str]] = {}
        group_columns = [
            column
            for column in unassigned_columns
            if get_heading_role(column) == ColumnRole.GROUP and self._is_group_column(column)
        ]
        self._explicit_group = next(iter(select_columns(columns, ColumnRole.GROUP)), None)
        self._named_group = self._explicit_group or next(iter(group_columns), None)

    def _is_constant_for_sentence(self, column: TableColumn) -> bool:
        row_indices = sample_evenly(range(len(column.cells)), 2000)
        return (
            compute_proportion(
                column.cells[index] in ("", column.cells[self.first_row_indices[index]]) for index in row_indices
            )
            > 0.8
        )

    def _is_group_column(self, column: TableColumn) -> bool:
        return len(self.row_indices) < 10 or len(column.cell_counts) <= 0.8 * len(self.row_indices)

    def get_levels(self, column: TableColumn) -> list[str]:
        """Return the column's normalized label for each distinct sentence."""
        if column not in self._levels:
            filled_cells = fill_down(column.cells)
            levels_by_cell = {cell: normalize_level(cell) for cell in set(filled_cells)}
            self._levels[column] = [levels_by_cell[filled_cells[index]] for index in self.row_indices]
        return self._levels[column]

    def _get_items(self, column: TableColumn, group: TableColumn | None) -> Keys:
        """Return each sentence's item key, which includes its level of `group` if that is given."""
        names = parse_item_names(column.cells)
        items = [names[index] for index in self.row_indices]
        return list(zip(self.get_levels(group), items, strict=True)) if group else items

    def _list_label_columns(self, limit: int) -> list[TableColumn]:
        """Return the unnamed columns with 2 to `limit` values; words first, since numbers are seldom factors."""
        label_columns = [
            column
            for column in self.unassigned_columns
            if get_heading_role(column) is None and 1 < len(column.cell_counts) <= limit
        ]
        return sorted(
            (column for column in label_columns if not column.has_complete_sentences),
            key=lambda column: column.is_numeric,
        )

    def _list_group_columns(self) -> list[TableColumn]:
        """Return the unnamed columns that could divide the sentences into groups of several items."""
        limit = min(_MAX_GROUPS, max(2, len(self._texts) // _MIN_GROUP_SIZE))
        return [column for column in self._list_label_columns(limit) if not column.has_sentences]

    def _evaluate_grouping(
        self, items: Keys, item_column: TableColumn | None, group: TableColumn | None
    ) -> _CandidateDesign:
        """Find the factors for the grouping `items`.

        A factor gives every item the same conditions, unlike an answer key.
        """
        modal_size = compute_modal_size(items)
        sizes = Counter(items)
        complete_row_indices = [index for index, item in enumerate(items) if sizes[item] == modal_size]
        groups = self.get_levels(group) if group else [""] * len(items)

        def count_cells(factors: Sequence[TableColumn]) -> int:
            """Return the largest number of common conditions in any group."""
            group_sizes = Counter(groups[index] for index in complete_row_indices)
            levels = [groups, *map(self.get_levels, factors)]
            counts = Counter(tuple(column[index] for column in levels) for index in complete_row_indices)
            common_cell_counts = Counter(
                cell[0] for cell, count in counts.items() if 4 * count * modal_size > group_sizes[cell[0]]
            )
            return max(common_cell_counts.values(), default=0)

        def compute_conflict_rate(factors: Sequence[TableColumn]) -> float:
            """Return the proportion of sentences that have the same item and levels as another.

            Oversized items are ignored: fillers often share one id, which says nothing about the other items.
            """
            rows = zip(self._texts, items, *map(self.get_levels, factors), strict=True)
            distinct_rows = {row for row in rows if sizes[row[1]] <= 2 * modal_size}
            return 1 - len({row[1:] for row in distinct_rows}) / len(distinct_rows)

        factors = [*self._explicit_factors, *(column for column in self._named_factors if column is not group)]
        label_columns = self._list_label_columns(2 * MAX_CONDITIONS) if modal_size > 1 else []
        for column in label_columns:
            if column in (item_column, group) or _MEASURE_HEADING.search(column.heading_key):
                continue
            levels = self.get_levels(column)
            if not is_factor_like(
                [levels[index] for index in complete_row_indices], [items[index] for index in complete_row_indices]
            ):
                continue
            cell_count = count_cells(factors)
            is_judgement = {classify_level(column.heading, level) for level in column.cell_counts} == {True, False}
            is_redundant = (
                column.is_numeric and not is_judgement and compute_conflict_rate(factors) <= _MAX_CONFLICT_RATE
            )
            is_compatible = cell_count <= count_cells([*factors, column]) <= max(modal_size, cell_count)
            is_compatible = (
                is_compatible
                and len(set(zip(*map(self.get_levels, [*factors, column]), strict=True))) <= MAX_CONDITIONS
            )
            if (is_compatible and not is_redundant) or (is_judgement and modal_size == 2):
                factors.append(column)
        conflict_rate = compute_conflict_rate(factors)
        return _CandidateDesign(items, item_column, group, factors, compute_cohesion(items, self._texts), conflict_rate)

    def _evaluate_named_item(self, column: TableColumn) -> _CandidateDesign:
        """Return the design for an item column that a heading or the user names.

        Item numbers may restart in each group, or a “group” may be a Latin square's list of participants.
        """
        design = self._evaluate_grouping(self._get_items(column, self._named_group), column, self._named_group)
        has_row_conditions = not self._has_versions or self._named_factors or self._explicit_factors
        if self._named_group and not self._explicit_group and has_row_conditions:
            ungrouped_design = self._evaluate_grouping(self._get_items(column, None), column, None)
            if (
                ungrouped_design.factors
                and ungrouped_design.cohesion >= MIN_COHESION
                and compute_modal_size(design.items) == 1
            ):
                return ungrouped_design
        if self._named_group or (design.conflict_rate <= _MAX_CONFLICT_RATE and design.cohesion >= MIN_COHESION):
            return design
        if compute_modal_size(design.items) <= 1:
            return design
        for group in self._list_group_columns():
            items = self._get_items(column, group)
            is_more_cohesive = compute_cohesion(items, self._texts) > design.cohesion + _MIN_COHESION_GAIN
            if design.conflict_rate > _MAX_CONFLICT_RATE:
                has_ids_per_group = len(set(items)) > len(set(design.items))
            else:
                cross_level_cohesion = self._compute_cross_level_cohesion(design.items, group)
                has_ids_per_group = is_more_cohesive and cross_level_cohesion < _MAX_UNRELATED_COHESION
            if has_ids_per_group:
                grouped_design = self._evaluate_grouping(items, column, group)
                if grouped_design.conflict_rate <= _MAX_CONFLICT_RATE and (
                    grouped_design.factors or self._has_versions
                ):
                    return grouped_design
        return design

    def _find_unnamed_item_column(self, min_cohesion: float) -> _CandidateDesign | None:
        """Return the design of a column of ids that no heading names, alone or numbered afresh in each group."""
        groups = [self._named_group] if self._named_group else [None, *self._list_group_columns()[:6]]
        id_columns = [
            column
            for column in self.unassigned_columns
            if len(column.cell_counts) > 1 and column not in self._named_factors and not column.has_sentences
        ]
        for group in groups:
            # Only numbers and codes start afresh in each group.
            candidate_columns = [
                column for column in id_columns if column is not group and (column.is_categorical or not group)
            ]
            groupings = [(column, self._get_items(column, group)) for column in candidate_columns]
            groupings = [
                (column, items) for column, items in groupings if _has_uniform_item_sizes(items, column.is_categorical)
            ]
            scored_groupings = [(compute_cohesion(items, self._texts), column, items) for column, items in groupings]
            # A column of words, such as the verb, may group the sentences too; a number is more likely to be the id.
            scored_groupings.sort(
                key=lambda scored_grouping: (-round(scored_grouping[0], 1), not scored_grouping[1].is_categorical)
            )
            for cohesion, column, items in scored_groupings[:3]:
                if cohesion >= min_cohesion and (design := self._evaluate_grouping(items, column, group)).is_consistent:
                    return design
        return None

    def _find_items_by_order(self, min_cohesion: float) -> _CandidateDesign | None:
        """Return the design with the largest items that the order of the conditions gives."""
        groupings = [(compute_cohesion(items, self._texts), items) for items in self._number_items_by_order()]
        min_cohesion = max([min_cohesion, *(cohesion - _MIN_COHESION_GAIN for cohesion, _ in groupings)])
        cohesive_groupings = [(cohesion, items) for cohesion, items in groupings if cohesion >= min_cohesion]
        cohesive_groupings.sort(
            key=lambda scored_grouping: (-compute_modal_size(scored_grouping[1]), -scored_grouping[0])
        )
        designs = (self._evaluate_grouping(items, None, self._named_group) for _, items in cohesive_groupings[:6])
        return next((design for design in designs if design.is_consistent), None)

    def _number_items_by_order(self) -> Iterator[Keys]:
        """Yield the item keys that row order gives, for each candidate set of factors."""
        factors = [*self._explicit_factors, *self._named_factors]
        label_columns = [
            column for column in self._list_label_columns(8) if not _MEASURE_HEADING.search(column.heading_key)
        ]
        groups = self.get_levels(self._named_group) if self._named_group else [""] * len(self._texts)
        for factor_set in [factors, *([*factors, column] for column in label_columns), [*factors, *label_columns]]:
            if not factor_set:
                continue
            cells = list(zip(groups, *map(self.get_levels, factor_set), strict=True))
            yield number_by_runs(cells)
            yield list(zip(groups, _number_by_occurrence(cells), strict=True))

    def _compute_cross_level_cohesion(self, items: Keys, factor: TableColumn) -> float:
        """Return the mean similarity between an item's sentences at different levels of `factor`."""
        texts_by_cell = dict(zip(zip(items, self.get_levels(factor), strict=True), self._texts, strict=True))
        return compute_cohesion([item for item, _ in texts_by_cell], list(texts_by_cell.values()))

    def find_design(self) -> _CandidateDesign:
        """Return the best design. A factor whose levels have unrelated sentences is regarded as a group instead."""
        design = self._find_best_design()
        if design.group_column or not design.item_column:
            return design
        for column in design.factors:
            is_inferred = column not in (*self._explicit_factors, *self._named_factors)
            if is_inferred and self._compute_cross_level_cohesion(design.items, column) < _MAX_UNRELATED_COHESION:
                grouped_design = self._evaluate_grouping(
                    self._get_items(design.item_column, column), design.item_column, column
                )
                if grouped_design.is_consistent and grouped_design.cohesion > design.cohesion:
                    return grouped_design
        return design

    def _find_best_design(self) -> _CandidateDesign:
        """Return the design of a named item column if it fits, or else of an unnamed column or the row order."""
        named_columns = self._explicit_items or [
            column for column in self.unassigned_columns if get_heading_role(column) == ColumnRole.ITEM
        ]
        named_columns.sort(key=lambda column: not column.heading_key.startswith("item"))
        designs = [self._evaluate_named_item(column) for column in named_columns]
        if self._has_versions:
            # A row is a whole item unless factors cross its versions, so an id that recurs says nothing by itself.
            best_design = next((design for design in designs if design.conflict_rate == 0), None)
            return best_design or next(iter(designs), None) or self._evaluate_single_rows()
        consistent_designs = [design for design in designs if design.is_consistent]
        best_design = max(consistent_designs, key=lambda design: round(design.cohesion, 1), default=None)
        if self._explicit_items or (best_design and best_design.cohesion):
            return best_design or designs[0]
        for design in designs:
            if design.factors and design.cohesion >= MIN_COHESION:
                # Its conflicts are reported, rather than avoided by a grouping of our own.
                return design
        threshold = self._compute_cohesion_threshold()
        unnamed_design = self._find_unnamed_item_column(threshold)
        if not (unnamed_design and unnamed_design.item_column and unnamed_design.item_column.is_categorical):
            # A column of words may group several items, such as those with one verb.
            candidates = filter(None, [unnamed_design, self._find_items_by_order(threshold)])
            unnamed_design = max(candidates, key=lambda design: round(design.cohesion, 1), default=None)
        if unnamed_design:
            return unnamed_design
        recurring_designs = (
            design for design in designs if design.cohesion >= MIN_COHESION or (design.cohesion and design.factors)
        )
        return next(recurring_designs, None) or best_design or next(iter(designs), None) or self._evaluate_single_rows()

    def _compute_cohesion_threshold(self) -> float:
        """Return the cohesion that an unnamed grouping needs: more than distant rows have by sharing a template."""
        row_indices = range(len(self._texts))
        if len(row_indices) < 8:
            return _MAX_UNRELATED_COHESION
        # Of two odd distances, at most one is likely to pair the versions of an item.
        distance = len(row_indices) // 2 | 1
        baseline = min(
            compute_cohesion([index % step for index in row_indices], self._texts) for step in (distance, distance + 2)
        )
        return max(MIN_COHESION, baseline + 0.05)

    def _evaluate_single_rows(self) -> _CandidateDesign:
        return self._evaluate_grouping(range(len(self._texts)), None, self._named_group)


def number_by_runs(cells: Sequence[tuple[str, ...]]) -> list[int]:
    """Return item numbers from 0. A new item begins where a cell recurs, or its first element (the group) changes."""
    item_numbers = []
    item_number = 0
    seen_cells: set[tuple[str, ...]] = set()
    for index, cell in enumerate(cells):
        if cell in seen_cells or (index and cell[0] != cells[index - 1][0]):
            item_number += 1
            seen_cells.clear()
        seen_cells.add(cell)
        item_numbers.append(item_number)
    return item_numbers


def _number_by_occurrence(cells: Keys) -> list[int]:
    """Return item numbers, where the nth sentence of each condition is item n."""
    counts: Counter[Hashable] = Counter()
    item_numbers = []
    for cell in cells:
        counts[cell] += 1
        item_numbers.append(counts[cell])
    return item_numbers


def split_compound_ids(columns: Sequence[TableColumn], texts: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """Return each row's item and condition, if a column of ids such as npi_03_negated holds both."""
    candidates = []
    for column in select_columns(columns, None, ColumnRole.ITEM):
        if len(column.cell_counts) < len(texts) or column.is_numeric or column.matches_most_cells(".* .*"):
            continue
        split_ids = [re.split(r"[._/-]", cell) for cell in column.cells]
        segment_count = min(map(len, split_ids))
        if segment_count < 2:
            continue
        for index in range(-min(segment_count, 8), 0):
            levels = [segments[index] for segments in split_ids]
            items = [".".join(segments[:index] + segments[len(segments) + index + 1 :]) for segments in split_ids]
            if 1 < len(set(levels)) == compute_modal_size(items) <= 8 and len(set(items)) > 1:
                candidates.append((compute_cohesion(items, texts), items, levels))
    cohesion, items, levels = max(candidates, key=lambda candidate: candidate[0], default=(0, [], []))
    return (items, levels) if cohesion >= MIN_COHESION + _MIN_COHESION_GAIN else None


def assign_design_roles(columns: Sequence[TableColumn], texts: Sequence[str], has_versions: bool) -> list[str] | None:
    """Give roles to the columns that have none. Returns each row's item if the table lacks a column for it.

    `texts` has each row's sentence, and `has_versions` says that a row holds several conditions.
    """
    inference = _DesignInference(columns, texts, has_versions)
    design = inference.find_design()
    for column in design.factors:
        column.role = ColumnRole.FACTOR
    if design.item_column:
        design.item_column.role = ColumnRole.ITEM
    if design.group_column:
        design.group_column.role = ColumnRole.GROUP
    for column in select_columns(columns, None):
        role = get_heading_role(column)
        has_matching_heading = role in SINGLE_ROLES and (
            role not in (ColumnRole.ITEM, ColumnRole.GROUP, ColumnRole.REGION_NAME) or not column.cell_counts
        )
        if has_matching_heading and role not in (ColumnRole.GOOD, ColumnRole.BAD) and not select_columns(columns, role):
            column.role = role
    if design.item_column or not (design.factors or inference.has_repeats):
        return None
    numbers_by_item: dict[Hashable, int] = {}
    names = [str(numbers_by_item.setdefault(item, len(numbers_by_item) + 1)) for item in design.items]
    if not inference.has_repeats:
        return names
    names_by_row = dict(zip(inference.row_indices, names, strict=True))
    return [names_by_row[first_row] for first_row in inference.first_row_indices]
