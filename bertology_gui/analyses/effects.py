"""Computes mean surprisal by region, and within-item contrasts between conditions.

A `region_index` counts from 0, and the index after a suite's last region means the whole sentence.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from bertology_gui.analyses.experiment import ExperimentResult, get_model_names
from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.formats.stimuli.suites import Stimuli, Suite
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.stats.estimates import Estimate, estimate_mean
from bertology_gui.text.formatting import format_list

_WHOLE_SENTENCE_NAME = "whole sentence"
_MAX_PAIRWISE_LEVELS = 4


class ConditionContrast(NamedTuple):
    """A linear combination of a suite's conditions, with one weight for each."""

    kind: str
    name: str
    weights: tuple[float, ...]


class _LevelDifference(NamedTuple):
    """A later level of a factor minus an earlier one."""

    name: str
    signs_by_level: dict[str, int]


def get_region_names(suite: Suite) -> list[str]:
    """Return the names of the suite's regions, followed by the whole sentence if there are several."""
    return [*suite.regions, _WHOLE_SENTENCE_NAME] if len(suite.regions) > 1 else list(suite.regions)


def get_region_surprisal(scores: SuiteScores, region_index: int) -> np.ndarray:
    """Return the region's surprisal (bits), with shape items × conditions."""
    return scores.surprisal[:, :, region_index] if region_index < len(scores.suite.regions) else scores.total_surprisal


def compute_condition_means(scores: SuiteScores, region_index: int) -> list[Estimate]:
    """Return each condition's mean surprisal (bits) at the region.

    An item that lacks a score in one condition is excluded from all, since it would bias the differences between
    means. A region that is empty by design does not count as a missing score.
    """
    surprisal = get_region_surprisal(scores, region_index)
    is_valid = ~np.isnan(surprisal)
    if region_index < len(scores.suite.regions):
        is_valid |= (scores.token_counts[:, :, region_index] == 0) & scores.token_counts.any(2)
    return [estimate_mean(column) for column in surprisal[is_valid.all(1)].T]


def _list_differences(levels: Sequence[str]) -> list[_LevelDifference]:
    """Return all pairwise differences or, beyond `_MAX_PAIRWISE_LEVELS` levels, only those from the first level."""
    return [
        _LevelDifference(f"{later_level} − {earlier_level}", {later_level: 1, earlier_level: -1})
        for earlier_level, later_level in combinations(levels, 2)
        if len(levels) <= _MAX_PAIRWISE_LEVELS or earlier_level == levels[0]
    ]


def _compute_weights(suite: Suite, signs_by_factor: Mapping[int, Mapping[str, int]]) -> tuple[float, ...]:
    """Return each condition's weight: the product of its levels' signs, averaged over the unlisted factor indices."""
    averaged_cell_count = math.prod(
        len(suite.list_factor_levels(factor_index))
        for factor_index in range(len(suite.factors))
        if factor_index not in signs_by_factor
    )
    weights = []
    for levels in suite.levels.values():
        sign = math.prod(signs.get(levels[factor_index], 0) for factor_index, signs in signs_by_factor.items())
        weights.append(sign / averaged_cell_count)
    return tuple(weights)


def _generate_factorial_effects(suite: Suite) -> Iterator[ConditionContrast]:
    """Yield the main effects, then the interactions by increasing order."""
    factor_indices = range(len(suite.factors))
    differences_by_factor = [
        _list_differences(suite.list_factor_levels(factor_index)) for factor_index in factor_indices
    ]
    for order in range(1, len(suite.factors) + 1):
        for crossed_indices in combinations(factor_indices, order):
            factor_names = " × ".join(suite.factors[index] for index in crossed_indices)
            for differences in product(*(differences_by_factor[index] for index in crossed_indices)):
                level_signs = (difference.signs_by_level for difference in differences)
                weights = _compute_weights(suite, dict(zip(crossed_indices, level_signs, strict=True)))
                if order == 1:
                    yield ConditionContrast("Main effect", f"{factor_names}: {differences[0].name}", weights)
                else:
                    difference_names = " × ".join(f"({difference.name})" for difference in differences)
                    yield ConditionContrast("Interaction", f"{factor_names}: {difference_names}", weights)


def _generate_simple_effects(suite: Suite) -> Iterator[ConditionContrast]:
    """Yield the differences in each factor of a two-factor design, at each level of the other factor."""
    for factor_index, fixed_factor_index in ((0, 1), (1, 0)):
        for difference in _list_differences(suite.list_factor_levels(factor_index)):
            for level in suite.list_factor_levels(fixed_factor_index):
                is_self_explanatory = level[:1].isalpha() and len(level) > 3
                level_label = level if is_self_explanatory else f"{suite.factors[fixed_factor_index]} is {level}"
                signs_by_factor = {factor_index: difference.signs_by_level, fixed_factor_index: {level: 1}}
                weights = _compute_weights(suite, signs_by_factor)
                yield ConditionContrast("Simple effect", f"if {level_label}: {difference.name}", weights)


def build_contrasts(suite: Suite) -> list[ConditionContrast]:
    """Return the suite's contrasts, each a later level minus an earlier one.

    A crossed design has main effects, interactions (differences of differences) and, with two factors, simple effects.
    Any other design has differences between its conditions.
    """
    if len(suite.factors) < 2 or not suite.is_crossed:
        return [
            ConditionContrast("Difference", name, tuple(signs.get(condition, 0) for condition in suite.levels))
            for name, signs in _list_differences(suite.conditions)
        ]
    suite_contrasts = list(_generate_factorial_effects(suite))
    if len(suite.factors) == 2:
        suite_contrasts += _generate_simple_effects(suite)
    return suite_contrasts


def explain_missing_contrasts(stimuli: Stimuli) -> list[str]:
    """Return a warning that names the groups without contrasts, if there are any."""
    names = [suite.name for suite in stimuli.suites if len(suite.levels) < 2]
    if not names:
        return []
    return [
        f"There are no contrasts for {format_list(names)}: each item has one condition, and contrasts are within items."
    ]


def compute_item_contrasts(scores: SuiteScores, region_index: int, contrast: ConditionContrast) -> np.ndarray:
    """Return each item's value of `contrast` (bits), or NaN if a condition with non-zero weight has no score."""
    condition_indices = np.flatnonzero(contrast.weights)
    weights = np.array(contrast.weights, float)[condition_indices]
    item_contrasts = get_region_surprisal(scores, region_index)[:, condition_indices] @ weights
    # Rounding removes floating-point error that a t-test would report as an effect. Adding 0.0 turns -0.0 into 0.0.
    return item_contrasts.round(10) + 0.0


def _iterate_regions(results: Sequence[ExperimentResult]) -> Iterator[tuple[str, SuiteScores, int, str]]:
    """Yield (model name, suite scores, region index, region name) for every region of every result."""
    for model_name, result in zip(get_model_names(results), results, strict=True):
        for scores in result.scores:
            for region_index, region_name in enumerate(get_region_names(scores.suite)):
                yield model_name, scores, region_index, region_name


def build_mean_table(results: Sequence[ExperimentResult]) -> Table:
    """Return the mean surprisal (bits) and its 95% interval for each model, group, region and condition."""

    def generate_rows() -> Iterator[Sequence[Cell]]:
        for model_name, scores, region_index, region_name in _iterate_regions(results):
            estimates = compute_condition_means(scores, region_index)
            for condition, estimate in zip(scores.suite.levels, estimates, strict=True):
                yield condition, region_name, *estimate[:4], scores.suite.name, model_name

    return Table(("condition", "region", "surprisal", "low", "high", "items", "group", "model"), generate_rows)


def contrast_table(results: Sequence[ExperimentResult]) -> Table:
    """Return each contrast's mean (bits), 95% interval and two-sided t-test, for each model, group and region."""

    def generate_rows() -> Iterator[Sequence[Cell]]:
        for model_name, scores, region_index, region_name in _iterate_regions(results):
            for contrast in build_contrasts(scores.suite):
                estimate = estimate_mean(compute_item_contrasts(scores, region_index, contrast))
                yield region_name, contrast.kind.lower(), contrast.name, *estimate, scores.suite.name, model_name

    columns = ("region", "kind", "contrast", "difference", "low", "high", "items", "t", "p", "group", "model")
    return Table(columns, generate_rows)
