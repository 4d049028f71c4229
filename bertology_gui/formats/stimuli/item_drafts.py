"""Items while their rows are accumulated, and the checks that flag incomplete or duplicated ones."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from bertology_gui.formats.stimuli.layouts import Levels, SentenceFragment
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.formats.stimuli.suites import ItemFlag, Regions, StimulusItem

MISSING_CELL = "Missing cell"
DUPLICATE = "Duplicate"
SHIFTED_REGIONS = "Shifted regions"


@dataclass
class ItemDraft:
    """The sentences of one item, accumulated row by row. Conditions are keyed by their levels."""

    # Each condition's text, by region name.
    texts: dict[Levels, dict[str, str]] = field(default_factory=dict)
    first_row_indices: dict[Levels, int] = field(default_factory=dict)
    region_rows: dict[tuple[Levels, str], list[int]] = field(default_factory=dict)
    seen_rows: set[tuple[Levels, tuple[str, ...]]] = field(default_factory=set)
    flags: list[ItemFlag] = field(default_factory=list)
    conflicting_conditions: set[Levels] = field(default_factory=set)


def drop_rare_conditions(drafts: Sequence[ItemDraft]) -> None:
    """Remove and flag conditions that few items have: a mistyped label would make one that all other items lack."""
    item_counts = Counter(levels for draft in drafts for levels in draft.texts)
    for draft in drafts:
        max_count = max((item_counts[levels] for levels in draft.texts), default=0)
        if max_count <= 3:
            continue
        for levels in [levels for levels in draft.texts if item_counts[levels] <= max(1, max_count // 10)]:
            detail = (
                f"Row {draft.first_row_indices[levels] + 1} has “{', '.join(levels)}”, which hardly any other item has."
            )
            draft.flags.append(ItemFlag("Stray condition", detail, True, draft.first_row_indices[levels]))
            del draft.texts[levels]


def add_fragment(draft: ItemDraft, fragment: SentenceFragment, sheet: Sheet, row_index: int) -> None:
    """Add one row's regions to `draft`, and flag missing conditions and duplicates.

    A row that repeats a sentence with other values in its remaining cells, as for another participant, is kept.
    """
    levels, texts = fragment
    if not all(levels):
        draft.flags.append(ItemFlag(MISSING_CELL, f"Row {row_index + 1} has no condition.", True, row_index))
        return
    existing_texts = draft.texts.setdefault(levels, {})
    first_index = draft.first_row_indices.setdefault(levels, row_index)
    if first_index != row_index:
        row_description = f"Rows {first_index + 1} and {row_index + 1}"
        draft.seen_rows.add((levels, sheet.rows[first_index]))
        if any(existing_texts.get(name, text) != text for name, text in texts.items()):
            draft.flags.append(
                ItemFlag(
                    DUPLICATE, f"{row_description} have the same item and condition, but other words.", True, row_index
                )
            )
            draft.conflicting_conditions.add(levels)
        elif (levels, sheet.rows[row_index]) in draft.seen_rows:
            draft.flags.append(ItemFlag(DUPLICATE, f"{row_description} are the same; one is used.", False, row_index))
            return
        draft.seen_rows.add((levels, sheet.rows[row_index]))
        for name in texts:
            earlier_rows = [first_index] if name in existing_texts else []
            draft.region_rows.setdefault((levels, name), earlier_rows).append(row_index)
    existing_texts |= texts


def _find_identical_conditions(item: StimulusItem) -> list[tuple[str, ...]]:
    """Return each set of two or more conditions that have the same sentence in `item`."""
    conditions_by_regions: dict[Regions, list[str]] = {}
    for condition, regions in item.versions.items():
        conditions_by_regions.setdefault(regions, []).append(condition)
    return [tuple(conditions) for conditions in conditions_by_regions.values() if len(conditions) > 1]


def drop_identical_conditions(items: Sequence[StimulusItem]) -> list[StimulusItem]:
    """Remove and flag the conditions that share a sentence in fewer than half of the items.

    Conditions that are identical in most items are so by design. In a few items, they would add a false effect of 0.
    """
    duplicates_by_item = [_find_identical_conditions(item) for item in items]
    item_counts = Counter(conditions for duplicates in duplicates_by_item for conditions in duplicates)
    checked_items = []
    for item, duplicates in zip(items, duplicates_by_item, strict=True):
        for conditions in duplicates:
            if 2 * item_counts[conditions] >= len(items):
                continue
            detail = " and ".join(f"“{name}”" for name in conditions) + " are the same sentence, unlike in most items."
            versions = {name: regions for name, regions in item.versions.items() if name not in conditions}
            flag = ItemFlag(DUPLICATE, detail, True, item.rows[conditions[-1]])
            item = item._replace(versions=versions, flags=(*item.flags, flag))
        checked_items.append(item)
    return checked_items


def find_expected_regions(drafts: Collection[ItemDraft]) -> set[tuple[Levels, str]]:
    """Return the (levels, region name) pairs that have text in at least 75% of the items, and in at least two."""
    item_counts = Counter[tuple[Levels, str]]()
    for draft in drafts:
        for levels, texts in draft.texts.items():
            for region, text in texts.items():
                if text:
                    item_counts[levels, region] += 1
    return {key for key, count in item_counts.items() if count >= max(0.75 * len(drafts), 2)}


def describe_missing_text(
    draft: ItemDraft, levels: Levels, region_names: Sequence[str], expected_regions: set[tuple[Levels, str]]
) -> str:
    """Describe what the condition `levels` of an item lacks, or return an empty string if it is complete.

    An empty region counts as missing only if the item's other conditions, and other items, have words there.
    """
    texts = draft.texts.get(levels, {})
    if not any(texts.values()):
        return "the sentence is missing"
    other_versions = [version for key, version in draft.texts.items() if key != levels and any(version.values())]
    if not region_names or not other_versions:
        return ""
    for region in region_names:
        is_missing = not texts.get(region) and (levels, region) in expected_regions
        if is_missing and all(version.get(region) for version in other_versions):
            return f"the region “{region}” is empty, though other items have words there"
    filled_texts = [text for text in texts.values() if text]
    for version in other_versions:
        if not (len(version) == len(texts) > len(filled_texts) and all(version.values())):
            continue
        full_texts = list(version.values())
        is_start_missing = (
            not texts.get(region_names[0]) and full_texts[0][0].isupper() and filled_texts[0][0].islower()
        )
        is_end_missing = (
            not texts.get(region_names[-1]) and full_texts[-1][-1] in ".?!" and filled_texts[-1][-1] not in ".?!"
        )
        if is_start_missing or is_end_missing:
            return "the sentence lacks its beginning or end; write out the words that repeat"
    return ""


def flag_shifted_regions(versions: dict[str, Regions], region_names: Sequence[str]) -> list[ItemFlag]:
    """Return a flag if two conditions end with the same text in different regions.

    A shorter sentence should have its empty region where the words are missing, not at its end.
    """
    if len(region_names) <= 2:
        return []
    indices_by_ending: dict[str, int] = {}
    for regions in versions.values():
        last_index = max((index for index, text in enumerate(regions) if text), default=0)
        ending = regions[last_index]
        other_index = indices_by_ending.setdefault(ending, last_index)
        if other_index != last_index and any(map(str.isalpha, ending)):
            detail = (
                f"“{ending}” stands in the regions “{region_names[other_index]}” and “{region_names[last_index]}”, "
                "so their contrasts compare other words. Leave empty cells to line them up."
            )
            return [ItemFlag(SHIFTED_REGIONS, detail)]
    return []
