"""Deriving the factors, conditions and item names of a design from the labels in a table."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from bertology_gui.formats.stimuli.headings import classify_level, classify_level_name, normalize_level, normalize_width
from bertology_gui.formats.stimuli.layouts import Levels
from bertology_gui.text.formatting import disambiguate_names


def fill_down(cells: Iterable[str]) -> list[str]:
    """Return the labels with each empty cell repeating the one above, since a label is often written only once."""
    labels = []
    label = ""
    for cell in cells:
        if cell:
            label = normalize_width(cell)
        labels.append(label)
    return labels


def parse_item_names(cells: Iterable[str]) -> list[str]:
    """Return each row's item. 1a and 1b are one item, also among fillers such as F0 that have no letter."""
    names = fill_down(cells)
    stems_by_name = {name: match[1] for name in set(names) if (match := re.fullmatch(r"(\d+)[-_.]?[a-z]", name))}
    if len(set(stems_by_name.values())) == len(stems_by_name) and len(stems_by_name) < len(set(names)):
        return names
    return [stems_by_name.get(name, name) for name in names]


def classify_conditions(
    headings: Sequence[str], conditions: Mapping[Levels, tuple[str, Levels]], good_levels: Sequence[str]
) -> dict[str, bool]:
    """Return whether each condition is good, by `good_levels` or else by the first factor whose levels say so.

    `conditions` is as `build_condition_names` returns it, and `headings` as it was given.
    """
    if good_levels:
        good_keys = set(map(normalize_level, good_levels))
        return {
            name: not good_keys.isdisjoint(map(normalize_level, (*cells, name, *levels)))
            for cells, (name, levels) in conditions.items()
        }
    names = [name for name, _ in conditions.values()]
    judgement_rows = [
        (*map(classify_level, headings, cells, strict=True), *map(classify_level_name, levels))
        for cells, (_, levels) in conditions.items()
    ]
    for judgements in zip(*judgement_rows, strict=True):
        if {True, False} <= set(judgements):
            return {name: judgement for name, judgement in zip(names, judgements, strict=True) if judgement is not None}
    return {}


def build_condition_names(
    headings: Sequence[str], cells: Sequence[Levels]
) -> tuple[Levels, dict[Levels, tuple[str, Levels]]]:
    """Return the names of the factors, and each design cell's condition name and factor levels.

    Each of `cells` has one label for each of `headings`. A column that only names the conditions which the other
    columns define is not a factor.
    """

    def is_unique_key(indices: Sequence[int]) -> bool:
        return len({tuple(cell[index] for index in indices) for cell in cells}) == len(cells)

    varying_indices = [index for index in range(len(headings)) if len({cell[index] for cell in cells}) > 1]
    if headings and not varying_indices:
        varying_indices = [0]
    name_index = next((index for index in varying_indices if is_unique_key([index])), None)
    factor_indices = [index for index in varying_indices if index != name_index]
    if name_index is not None and not (len(factor_indices) > 1 and is_unique_key(factor_indices)):
        factor_indices = [name_index]
    # A factor that follows from the rest, as grammaticality does from the numbers of noun and verb, is redundant.
    for candidate_index in reversed(factor_indices.copy()):
        if len(factor_indices) > 2 and is_unique_key([index for index in factor_indices if index != candidate_index]):
            factor_indices.remove(candidate_index)
    name_indices = factor_indices if name_index is None else [name_index]
    names = ["_".join(cell[index] for index in name_indices) or "all" for cell in cells]
    factors = tuple(headings[index] for index in factor_indices)
    levels = [tuple(cell[index] for index in factor_indices) for cell in cells]
    if len(factor_indices) == 1 and (crossed_levels := _split_crossed_levels(names)):
        factors = tuple("/".join(dict.fromkeys(column)) for column in zip(*crossed_levels, strict=True))
        levels = crossed_levels
    conditions = zip(disambiguate_names(names), levels, strict=True)
    return tuple(disambiguate_names(factors)), dict(zip(cells, conditions, strict=True))


def _split_crossed_levels(names: Sequence[str]) -> list[Levels]:
    """Return the levels in names such as what_gap if they form a full factorial design, or else an empty list."""
    for separator in ("_", r"\s*[-.,/ ]\s*", r"(?<=^\w)(?=\w$)"):
        split_names = [tuple(re.split(separator, name)) for name in names]
        if len({len(levels) for levels in split_names}) == 1 and len(split_names[0]) > 1:
            level_counts = [len(set(column)) for column in zip(*split_names, strict=True)]
            if min(level_counts) > 1 and math.prod(level_counts) == len(set(split_names)) == len(names):
                return split_names
    return []
