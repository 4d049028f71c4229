"""Lists the items that contribute to an accuracy, a region mean or a contrast."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bertology_gui.analyses.effects import (
    ConditionContrast,
    compute_item_contrasts,
    get_region_names,
    get_region_surprisal,
)
from bertology_gui.analyses.experiment.accuracy import GroupAccuracy
from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.formats.stimuli.suites import PreferencePrediction, Regions, Stimuli
from bertology_gui.text.formatting import format_signed

# A figure space is as wide as a digit, and a punctuation space as wide as a decimal point.
_FIGURE_SPACE = "\u2007"
_PUNCTUATION_SPACE = "\u2008"


class ItemListRow(NamedTuple):
    """One listed item. `conditions` are those to display, with the default first. `value` is the sort key."""

    scores: SuiteScores
    item_index: int
    conditions: Sequence[str]
    sort_score: float
    outcome: float | None = None

    @property
    def versions(self) -> list[Regions]:
        """The region texts of each displayed condition that the item has."""
        regions_by_condition = self.scores.suite.items[self.item_index].versions
        return [regions_by_condition[condition] for condition in self.conditions if condition in regions_by_condition]

    def get_texts(self, stimuli: Stimuli) -> list[str]:
        """Return the full sentence of each of `versions`."""
        return [stimuli.join_regions(regions) for regions in self.versions]

    @property
    def exclusion_reason(self) -> str:
        """The reason why the item is not scored, or an empty string."""
        return " ".join(flag.detail for flag in self.scores.get_flags(self.item_index) if flag.is_exclusion)


@dataclass(frozen=True, eq=False)
class ItemList:
    """A titled list of items. `heading` names the score column. `region_index` is None for whole sentences."""

    title: str
    heading: str
    item_rows: list[ItemListRow]
    format_score: Callable[[ItemListRow], str]
    region_index: int | None = None


def _normalize_region_index(scores: SuiteScores, region_index: int) -> int | None:
    """Return None if `region_index` means the whole sentence: a suite's only region, or the index after its last."""
    region_count = len(scores.suite.regions)
    return region_index if region_count > 1 and region_index < region_count else None


def _sort_item_rows(item_rows: list[ItemListRow]) -> list[ItemListRow]:
    """Return the entries by ascending value, with NaN last."""
    return sorted(item_rows, key=lambda item_row: math.inf if math.isnan(item_row.sort_score) else item_row.sort_score)


def _format_outcome(item_row: ItemListRow) -> str:
    outcome_label = "right" if item_row.outcome else "wrong"
    has_margin = not item_row.scores.suite.formula_count and item_row.scores.preferences is None
    return f"{outcome_label}, {format_signed(item_row.sort_score)} bits" if has_margin else outcome_label


def list_group_items(group: GroupAccuracy, title: str) -> ItemList:
    """Return the items of `group`, with the largest errors first and unscored items last."""
    item_rows = []
    for trials in group.trial_sets:
        scores = trials.scores
        prediction = scores.suite.predictions.get(trials.prediction_label or "")
        if isinstance(prediction, PreferencePrediction):
            sort_scores = scores.compute_margins(prediction)[trials.item_indices]
            conditions = list(prediction)
        else:
            # Like margins, these are negative for errors.
            sort_scores = trials.outcomes - 0.5
            conditions = scores.suite.conditions
        rows = zip(trials.item_indices.tolist(), sort_scores.tolist(), trials.outcomes.tolist(), strict=True)
        item_rows += [
            ItemListRow(scores, item_index, conditions, sort_score, outcome) for item_index, sort_score, outcome in rows
        ]
    return ItemList(f"{title}: errors first", "Outcome", _sort_item_rows(item_rows), _format_outcome)


def list_region_items(scores: SuiteScores, region_index: int) -> ItemList:
    """Return the completed items in suite order, each with its surprisal (bits) at the region in every condition."""
    surprisal = get_region_surprisal(scores, region_index)
    sort_scores = np.where(np.isnan(surprisal).all(1), np.nan, 0).tolist()
    item_rows = [
        ItemListRow(scores, index, scores.suite.conditions, sort_scores[index]) for index in scores.completed_indices
    ]

    def format_surprisal(item_row: ItemListRow) -> str:
        cells = (
            f"–{_PUNCTUATION_SPACE}" if math.isnan(condition_surprisal) else f"{condition_surprisal:.2f}"
            for condition_surprisal in surprisal[item_row.item_index].tolist()
        )
        return "  ".join(cell.rjust(5, _FIGURE_SPACE) for cell in cells)

    title = f"Items at “{get_region_names(scores.suite)[region_index]}”: {' | '.join(scores.suite.labels)}"
    return ItemList(title, "Bits", item_rows, format_surprisal, _normalize_region_index(scores, region_index))


def list_contrast_items(scores: SuiteScores, region_index: int, contrast: ConditionContrast) -> ItemList:
    """Return the completed items by ascending value (bits) of `contrast` at the region."""
    item_contrasts = compute_item_contrasts(scores, region_index, contrast).tolist()
    conditions = [condition for condition, weight in zip(scores.suite.levels, contrast.weights, strict=True) if weight]
    item_rows = [ItemListRow(scores, index, conditions, item_contrasts[index]) for index in scores.completed_indices]
    return ItemList(
        f"{contrast.name}, at “{get_region_names(scores.suite)[region_index]}”",
        "Difference",
        _sort_item_rows(item_rows),
        lambda item_row: f"{format_signed(item_row.sort_score)} bits",
        _normalize_region_index(scores, region_index),
    )
