"""Computes how often a model's scores satisfy the stimuli's predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bertology_gui.analyses.experiment import ExperimentResult, get_model_names
from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.formats.stimuli.reference_accuracies import get_reference_accuracies
from bertology_gui.formats.stimuli.suites import FormulaPrediction, PreferencePrediction, Stimuli
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.stats.estimates import Estimate, compute_wilson_interval, estimate_proportion
from bertology_gui.text.formatting import format_count

LABELS_BY_GROUPING = {"phenomenon": "Phenomenon", "group": "Group", "attractors": "Number of attractors"}
TOTAL_GROUP_NAME = "All items"

_NO_PREDICTION_MESSAGE = "Nothing says which of its conditions is good."
_SYNTAXGYM_BENCHMARK = "syntaxgym"
_SYNTAXGYM_EXCLUDED_SUITES = ("fgd-embed3", "fgd-embed4", "nn-nv-rpl")
_OUTCOME_COLUMNS = (
    *("item", "group", "correct", "good", "bad", "good_logprob", "bad_logprob"),
    *("phenomenon", "attractors", "prediction", "model", "note"),
)


class TrialSet(NamedTuple):
    """Some items of a suite under one of its predictions. `prediction_label` is None if the suite has none."""

    scores: SuiteScores
    prediction_label: str | None
    item_indices: np.ndarray

    @property
    def outcomes(self) -> np.ndarray:
        """For each item, 1 if it satisfies the prediction, 0 if it does not, and NaN if it is unscored."""
        if self.prediction_label is None:
            return np.full(len(self.item_indices), np.nan)
        return self.scores.outcomes[self.prediction_label][self.item_indices]


@dataclass(frozen=True, eq=False)
class GroupAccuracy:
    """The accuracy (from 0 to 1) on one group of trials, with published accuracies by source for comparison."""

    name: str
    trial_sets: list[TrialSet]
    accuracy: Estimate
    unscored_count: int
    reference_accuracies: dict[str, float]


def get_groupings(stimuli: Stimuli) -> list[str]:
    """Return the groupings that are informative for `stimuli`, the most informative first."""
    suites = [suite for suite in stimuli.suites if suite.predictions]
    groupings = []
    if any(item.attractor_counts for suite in suites for item in suite.items[:100]):
        groupings.append("attractors")
    if 1 < len({suite.phenomenon for suite in suites}) < len(suites):
        groupings.append("phenomenon")
    if suites:
        groupings.append("group")
    return groupings


def _generate_trial_sets(scores: SuiteScores, grouping: str) -> Iterator[tuple[str, TrialSet]]:
    """Yield the suite's completed trials, split by prediction and `grouping`, each set with its group's name."""
    suite = scores.suite
    group_name = suite.phenomenon if grouping == "phenomenon" else suite.name
    completed_indices = np.flatnonzero(scores.is_done)
    if not suite.predictions and len(suite.levels) > 1 and grouping != "attractors":
        yield group_name, TrialSet(scores, None, completed_indices)
    for label, prediction in suite.predictions.items():
        item_indices = completed_indices
        if isinstance(prediction, FormulaPrediction) and prediction.formula_index:
            has_formula = [
                prediction.formula_index < len(suite.items[index].formulas) for index in item_indices.tolist()
            ]
            item_indices = item_indices[has_formula]
        if grouping != "attractors":
            yield f"{group_name}, {label}" if label else group_name, TrialSet(scores, label, item_indices)
            continue
        optional_counts = (suite.get_attractor_count(item, label) for item in suite.items)
        attractor_counts = np.array([-1 if count is None else count for count in optional_counts])
        for count in sorted(set(attractor_counts.tolist()) - {-1}):
            yield str(count), TrialSet(scores, label, item_indices[attractor_counts[item_indices] == count])


def compute_accuracies(result: ExperimentResult, grouping: str) -> list[GroupAccuracy]:
    """Return the accuracy of each group under `grouping`, followed by the total if there are several groups."""
    if grouping in result.accuracies_by_grouping:
        return result.accuracies_by_grouping[grouping]
    trial_sets_by_group: dict[str, list[TrialSet]] = {}
    for scores in result.scores:
        for group_name, trials in _generate_trial_sets(scores, grouping):
            trial_sets_by_group.setdefault(group_name, []).append(trials)
    if grouping == "attractors":
        group_names = sorted(trial_sets_by_group, key=int)
        benchmark = ""
    else:
        group_names = list(trial_sets_by_group)
        benchmark = result.stimuli.sheet.benchmark
    groups = [_pool_trials(name, trial_sets_by_group[name], benchmark) for name in group_names]
    if len(groups) > 1:
        trial_sets = [trials for name in group_names for trials in trial_sets_by_group[name]]
        if benchmark == _SYNTAXGYM_BENCHMARK:
            groups.append(_compute_syntaxgym_total(trial_sets))
        else:
            groups.append(_pool_trials(TOTAL_GROUP_NAME, trial_sets, benchmark))
    result.accuracies_by_grouping[grouping] = groups
    return groups


def _compute_syntaxgym_total(trial_sets: list[TrialSet]) -> GroupAccuracy:
    """Return the total as Hu et al. (2020) define it: the unweighted mean of each suite's first prediction."""
    primary_sets = [trials for trials in trial_sets if trials.prediction_label in ("", "prediction 1")]
    included_sets = [trials for trials in primary_sets if trials.scores.suite.name not in _SYNTAXGYM_EXCLUDED_SUITES]
    if not included_sets:
        included_sets = primary_sets
    pooled_group = _pool_trials(TOTAL_GROUP_NAME, included_sets, _SYNTAXGYM_BENCHMARK)
    estimates = [estimate for trials in included_sets if (estimate := estimate_proportion(trials.outcomes)).item_count]
    if not estimates:
        return pooled_group
    mean_accuracy = float(np.mean([estimate.value for estimate in estimates]))
    # Kish's effective sample size for unequal weights.
    sample_size = len(estimates) ** 2 / sum(1 / estimate.item_count for estimate in estimates)
    interval = compute_wilson_interval(mean_accuracy, sample_size)
    return replace(pooled_group, accuracy=Estimate(mean_accuracy, *interval, pooled_group.accuracy.item_count))


def describe_total(stimuli: Stimuli) -> str:
    """Return the definition of the total accuracy, or an empty string if it simply pools all items."""
    if stimuli.sheet.benchmark != _SYNTAXGYM_BENCHMARK or sum(len(suite.predictions) for suite in stimuli.suites) < 2:
        return ""
    return (
        f"“{TOTAL_GROUP_NAME}” is the mean over suites of their first predictions, without "
        f"{', '.join(_SYNTAXGYM_EXCLUDED_SUITES)}, as in Hu et al. (2020)."
    )


def get_accuracy_warnings(stimuli: Stimuli, grouping: str) -> list[str]:
    """Return warnings that name the suites omitted from an accuracy table and define its total."""
    warnings = []
    for suite in stimuli.suites:
        if not suite.predictions:
            reason = _NO_PREDICTION_MESSAGE if len(suite.levels) > 1 else "It has one condition."
            warnings.append(f"Not scored: {format_count(len(suite.items), 'item')} of {suite.name}. {reason}")
    total_description = describe_total(stimuli)
    if total_description and grouping in ("group", "phenomenon"):
        warnings.append(total_description)
    return warnings


def _average_references(trial_sets: list[TrialSet], benchmark: str) -> dict[str, float]:
    """Return the published accuracy, weighted by suite size, of each source that covers all the suites."""
    references_by_suite = [get_reference_accuracies(benchmark, trials.scores.suite.name) for trials in trial_sets]
    item_counts = [len(trials.scores.suite.items) for trials in trial_sets]
    return {
        source: float(np.average([references[source] for references in references_by_suite], weights=item_counts))
        for source in references_by_suite[0]
        if all(source in references for references in references_by_suite)
    }


def _pool_trials(group_name: str, trial_sets: list[TrialSet], benchmark: str) -> GroupAccuracy:
    """Return the accuracy over all the trials, with an interval that is clustered by template."""
    outcomes = np.concatenate([trials.outcomes for trials in trial_sets])
    references = get_reference_accuracies(benchmark, group_name) or _average_references(trial_sets, benchmark)
    template_keys = [
        trials.scores.suite.template_keys[index] for trials in trial_sets for index in trials.item_indices.tolist()
    ]
    accuracy = estimate_proportion(outcomes, *zip(*template_keys, strict=True))
    return GroupAccuracy(group_name, trial_sets, accuracy, int(np.isnan(outcomes).sum()), references)


def build_accuracy_table(results: Sequence[ExperimentResult], grouping: str) -> Table:
    """Return one row for each model and group, with a column for each source of published accuracies."""
    model_groups = [
        (model_name, group)
        for model_name, result in zip(get_model_names(results), results, strict=True)
        for group in compute_accuracies(result, grouping)
    ]
    sources = list(dict.fromkeys(source for _, group in model_groups for source in group.reference_accuracies))
    rows = [
        (
            group.name,
            *group.accuracy[:4],
            group.unscored_count,
            model_name,
            *map(group.reference_accuracies.get, sources),
        )
        for model_name, group in model_groups
    ]
    return Table((grouping, "accuracy", "low", "high", "scored", "not_scored", "model", *sources), rows)


def _generate_outcome_rows(stimuli: Stimuli, model_name: str, trials: TrialSet) -> Iterator[Sequence[Cell]]:
    """Yield a row of `_OUTCOME_COLUMNS` for each of `trials`."""
    scores = trials.scores
    suite = scores.suite
    label = trials.prediction_label
    prediction = None if label is None else suite.predictions[label]
    for item_index, outcome in zip(trials.item_indices.tolist(), trials.outcomes.tolist(), strict=True):
        item = suite.items[item_index]
        pair_cells: list[Cell] = [None] * 4
        if isinstance(prediction, PreferencePrediction):
            pair_cells = [stimuli.join_regions(item.versions.get(condition, ())) for condition in prediction]
            pair_cells += [
                float(scores.logprob[item_index, suite.conditions.index(condition)]) for condition in prediction
            ]
        note = " ".join(f"{flag.kind}: {flag.detail}" for flag in scores.get_flags(item_index))
        attractor_count = None
        if label is None:
            note = f"{_NO_PREDICTION_MESSAGE} {note}".strip()
        else:
            attractor_count = suite.get_attractor_count(item, label)
        outcome_cell = None if math.isnan(outcome) else int(outcome)
        metadata_cells = (suite.phenomenon, attractor_count, label, model_name, note)
        yield item.name, suite.name, outcome_cell, *pair_cells, *metadata_cells


def build_outcome_table(results: Sequence[ExperimentResult]) -> Table:
    """Return one row for each model, prediction and completed item. Log probabilities are in nats."""

    def generate_rows() -> Iterator[Sequence[Cell]]:
        for model_name, result in zip(get_model_names(results), results, strict=True):
            for scores in result.scores:
                for _, trials in _generate_trial_sets(scores, "group"):
                    yield from _generate_outcome_rows(results[0].stimuli, model_name, trials)

    return Table(_OUTCOME_COLUMNS, generate_rows)
