"""Plots an experiment's accuracy, surprisal by region, and contrasts. Each function takes one result per model."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.effects import (
    build_contrasts,
    build_mean_table,
    compute_condition_means,
    compute_item_contrasts,
    contrast_table,
    get_region_names,
)
from bertology_gui.analyses.experiment import ExperimentResult, get_model_names
from bertology_gui.analyses.experiment.accuracy import (
    LABELS_BY_GROUPING,
    TOTAL_GROUP_NAME,
    GroupAccuracy,
    build_accuracy_table,
    compute_accuracies,
    describe_total,
)
from bertology_gui.analyses.experiment.options import SLOT_METHOD
from bertology_gui.analyses.surprisal.plot import get_surprisal_label
from bertology_gui.formats.stimuli.reference_accuracies import get_reference_credit
from bertology_gui.formats.stimuli.suites import PreferencePrediction, Suite
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart, draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.dot_plots import DotPlotRow, draw_dot_plot
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.markers import draw_marker_legend
from bertology_gui.plotting.surprisal_profiles import SurprisalProfile, build_value_scale, draw_profiles
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import SMALL_FONT_SIZE
from bertology_gui.stats.estimates import CLUSTERED_INTERVALS_TEXT, Estimate, estimate_mean
from bertology_gui.text.formatting import format_count, format_signed
from bertology_gui.text.segmentation import is_right_to_left

_MAX_ROW_COUNT = 100
_CITATIONS_BY_BENCHMARK = {
    "blimp": "BLiMP (Warstadt et al. 2020)",
    "clams": "CLAMS (Marvin & Linzen 2018; Mueller et al. 2020)",
    "gulordava": "Gulordava et al. (2018)",
    "linzen": "Linzen et al. (2016), as filtered by Gulordava et al. (2018)",
    "syntaxgym": "SyntaxGym (Hu et al. 2020)",
}


def _build_methods_text(results: Sequence[ExperimentResult], statistics_description: str) -> str:
    """Return the stimuli's citation, if any, each model's methods text, and `statistics_description`."""
    citation = _CITATIONS_BY_BENCHMARK.get(results[0].stimuli.sheet.benchmark)
    citations = [f"The stimuli are from {citation}."] if citation else []
    return " ".join([*citations, *(result.methods_text for result in results), statistics_description])


def _get_measure_name(results: Sequence[ExperimentResult]) -> str:
    """Return "pseudo-surprisal" if every model is masked, and otherwise "surprisal"."""
    return "surprisal" if any(result.provenance.is_causal for result in results) else "pseudo-surprisal"


def _format_coverage_suffix(results: Sequence[ExperimentResult]) -> str:
    """Return the title suffix for an unfinished or sampled run, or an empty string."""
    if any(result.remaining_count for result in results):
        return " (unfinished)"
    if all(scores.is_done.all() for scores in results[0].scores):
        return ""
    return " (a sample)"


def _build_accuracy_bars(
    rows: Sequence[Sequence[GroupAccuracy]],
    colours_by_model: dict[str, str],
    shows_error_rate: bool,
    selected_key: object,
) -> list[Bar]:
    """Return a bar for each group (row) and model. Only a row's first bar has its label and reference marks."""
    bars = []
    for row_index, row in enumerate(rows):
        for model_index, (group, model_name) in enumerate(zip(row, colours_by_model, strict=True)):
            is_first_model = model_index == 0
            is_total = group.name == TOTAL_GROUP_NAME
            proportions = group.accuracy[:3]
            percentage, low, high = (
                100 * (1 - proportion if shows_error_rate else proportion) for proportion in proportions
            )
            label = format_count(int(group.name), "attractor") if shows_error_rate and not is_total else group.name
            scored_count = group.accuracy.item_count
            annotation = f"{percentage:.1f}% of {scored_count:,}" if scored_count else "none scored"
            tooltip = f"{label}, {model_name}: {annotation}"
            if scored_count:
                tooltip += f" ({min(low, high):.1f} to {max(low, high):.1f})"
            tooltip += "".join(f"; {source} {accuracy:.1%}" for source, accuracy in group.reference_accuracies.items())
            if group.unscored_count:
                tooltip += f"; {group.unscored_count:,} not scored"
            bar_key = (model_index, group.name)
            bars.append(
                Bar(
                    truncate_text(label, 44) if is_first_model else "",
                    percentage if scored_count else 0,
                    annotation,
                    colours_by_model[model_name],
                    (low, high) if scored_count else None,
                    [100 * accuracy for accuracy in group.reference_accuracies.values()] if is_first_model else [],
                    hit=HitTestResult(tooltip, key=bar_key),
                    is_selected=bar_key == selected_key,
                    starts_group=row_index > 0 and is_first_model and (len(row) > 1 or is_total),
                )
            )
    return bars


def plot_accuracy(results: Sequence[ExperimentResult], grouping: str, selected_key: object = None) -> Figure:
    """Plot accuracy by `grouping`, or the error rate by attractors. A hit's key is (model index, group name)."""
    shows_error_rate = grouping == "attractors"
    stimuli = results[0].stimuli
    model_labels = get_model_names(results)
    rows = list(zip(*(compute_accuracies(result, grouping) for result in results), strict=True))
    visible_rows = rows if len(rows) <= _MAX_ROW_COUNT else [*rows[: _MAX_ROW_COUNT - 1], rows[-1]]
    reference_sources = list(dict.fromkeys(source for row in visible_rows for source in row[0].reference_accuracies))
    is_forced_choice = all(
        isinstance(prediction, PreferencePrediction)
        for suite in stimuli.suites
        for prediction in suite.predictions.values()
    )

    def draw_bars(canvas: Canvas) -> None:
        theme = canvas.theme
        has_several_models = len(results) > 1
        colours_by_model = {
            label: theme.blend_with_background(
                theme.series_colours[index % len(theme.series_colours)], 0.6 if has_several_models else 0.45
            )
            for index, label in enumerate(model_labels)
        }
        bars = _build_accuracy_bars(visible_rows, colours_by_model, shows_error_rate, selected_key)
        legend_entries = list(colours_by_model.items()) if has_several_models else []
        top = (
            draw_baseline_legend(canvas, reference_sources, legend_entries)
            if reference_sources or legend_entries
            else 0
        )
        if shows_error_rate:
            scale = AxisScale("Error rate (%)", 0, max([55, *(max(bar.interval) for bar in bars if bar.interval)]))
        else:
            scale = AxisScale("Accuracy (%)", 0, 100)
        draw_bar_chart(canvas, top, bars, scale, canvas.height - top, 50 if is_forced_choice else None)

    metric_name = "Error rate" if shows_error_rate else "Accuracy"
    title = f"{metric_name} by {LABELS_BY_GROUPING[grouping].lower()}{_format_coverage_suffix(results)}"
    caption = f"{title} for {', '.join(model_labels)} on {stimuli.title}. Lines are 95% intervals"
    caption += "; the dashed line is chance." if is_forced_choice else "."
    if reference_sources:
        caption += f" {get_reference_credit(stimuli.sheet.benchmark)}"
    if len(rows) > _MAX_ROW_COUNT:
        caption += f" The first {_MAX_ROW_COUNT - 1} groups are drawn."
    scoring_description = (
        "An item is right if its prediction holds; a tie is wrong, and what could not be scored is not counted."
    )
    methods_text = _build_methods_text(
        results, f"{scoring_description} {CLUSTERED_INTERVALS_TEXT} {describe_total(stimuli)}".strip()
    )
    return Figure(title, draw_bars, partial(build_accuracy_table, results, grouping), caption, methods_text)


def _get_example_texts(suite: Suite) -> list[list[str]]:
    """Return each region's distinct texts in one of the first items, with a dash for an empty region."""
    versions = max((item.versions for item in suite.items[:20]), key=len).values()
    return [
        list(dict.fromkeys(regions[region_index] or "–" for regions in versions))
        for region_index in range(len(suite.regions))
    ]


def plot_regions(
    results: Sequence[ExperimentResult], suite_index: int = 0, selected_region_index: int | None = None
) -> Figure:
    """Plot each condition's mean surprisal by region, in one chart per model. A hit's word index is a region index."""
    suite = results[0].stimuli.suites[suite_index]
    model_labels = get_model_names(results)
    region_indices = range(len(suite.regions))
    estimates = [
        [compute_condition_means(result.scores[suite_index], region_index) for region_index in region_indices]
        for result in results
    ]
    # Shape: models × regions × conditions × (mean, low, high).
    points = np.array(estimates)[..., :3]
    example_texts = _get_example_texts(suite)
    example_columns = [
        (region_name, texts if len(texts) < 3 else [*texts[:2], "…"])
        for region_name, texts in zip(suite.regions, example_texts, strict=True)
    ]
    is_reversed = is_right_to_left(" ".join(texts[0] for texts in example_texts if texts))
    condition_labels = suite.labels
    has_several_models = len(results) > 1

    def hit_test_region(model_index: int, region_index: int) -> HitTestResult:
        labelled_means = zip(condition_labels, points[model_index, region_index, :, 0], strict=True)
        means_text = "; ".join(f"{label} {mean:.2f}" for label, mean in labelled_means if not math.isnan(mean))
        return HitTestResult(
            f"{suite.regions[region_index]}, {model_labels[model_index]}: {means_text}", word_index=region_index
        )

    def draw_charts(canvas: Canvas) -> None:
        top = draw_marker_legend(canvas, condition_labels)
        chart_height = (canvas.height - top) / len(results)
        if has_several_models:
            chart_height -= 18
        for model_index, result in enumerate(results):
            axis_label = get_surprisal_label(result.provenance.is_causal)
            if has_several_models:
                heading = f"{model_labels[model_index]}: {axis_label.lower()}"
                top = canvas.draw_text(0, top + 8, heading, SMALL_FONT_SIZE, is_bold=True).bottom()
                axis_label = "Bits"
            profiles = [
                SurprisalProfile(label, points[model_index, :, index]) for index, label in enumerate(condition_labels)
            ]
            is_last_chart = model_index == len(results) - 1
            top = draw_profiles(
                canvas,
                QRectF(0, top, canvas.width, chart_height),
                profiles,
                build_value_scale(axis_label, points),
                example_columns if is_last_chart else [(region_name, ()) for region_name in suite.regions],
                partial(hit_test_region, model_index),
                [selected_region_index],
                is_reversed,
            )

    coverage_suffix = _format_coverage_suffix(results)
    measure_name = _get_measure_name(results)
    caption = (
        f"Mean {measure_name} by region in {suite.name}{coverage_suffix} for {', '.join(model_labels)}, with 95% "
        "intervals over items. The words of one item stand beneath the regions."
    )
    description = "Means and t-intervals are over the items scored throughout."
    method = results[0].request.method or results[0].stimuli.sheet.method
    if method != SLOT_METHOD:
        description = f"A region's {measure_name} is the sum over its words. {description}"
    return Figure(
        f"{measure_name.capitalize()} by region{coverage_suffix}",
        draw_charts,
        partial(build_mean_table, results),
        caption,
        _build_methods_text(results, description),
        aspect_ratio=0.3 + 0.25 * len(results),
    )


def _format_estimate(estimate: Estimate, includes_count: bool) -> str:
    """Return the estimate's value and p-value, followed by its item count if `includes_count`."""
    if math.isnan(estimate.p_value):
        return format_signed(estimate.value) if estimate.item_count else "no items"
    p_value_text = "p < .001" if estimate.p_value < 0.001 else f"p = {estimate.p_value:.3f}".replace("0.", ".")
    text = f"{format_signed(estimate.value)}, {p_value_text}"
    return f"{text}, n = {estimate.item_count:,}" if includes_count else text


def _format_t_tests(model_labels: Sequence[str], estimates: Sequence[Estimate]) -> str:
    """Return the value, interval and t statistic for each model that scored at least two items."""
    return "; ".join(
        f"{label} {format_signed(estimate.value)} bits ({format_signed(estimate.low)} to "
        f"{format_signed(estimate.high)}), "
        f"t({estimate.item_count - 1}) = {format_signed(estimate.t_statistic)}"
        for label, estimate in zip(model_labels, estimates, strict=True)
        if estimate.item_count > 1
    )


def plot_contrasts(
    results: Sequence[ExperimentResult], suite_index: int, region_index: int, selected_key: object = None
) -> Figure:
    """Plot each contrast at one region, with its 95% interval. A hit's key is the contrast's index."""
    suite = results[0].stimuli.suites[suite_index]
    model_labels = get_model_names(results)
    visible_contrasts = build_contrasts(suite)[:_MAX_ROW_COUNT]
    estimates_by_contrast = [
        [
            estimate_mean(compute_item_contrasts(result.scores[suite_index], region_index, contrast))
            for result in results
        ]
        for contrast in visible_contrasts
    ]
    item_counts = {estimate.item_count for estimates in estimates_by_contrast for estimate in estimates}
    rows = []
    for kind, indexed_contrasts in groupby(
        enumerate(visible_contrasts), lambda indexed_contrast: indexed_contrast[1].kind
    ):
        rows.append(DotPlotRow(f"{kind}s"))
        for contrast_index, contrast in indexed_contrasts:
            estimates = estimates_by_contrast[contrast_index]
            points = [estimate[:3] for estimate in estimates]
            annotations = [_format_estimate(estimate, len(item_counts) > 1) for estimate in estimates]
            tooltip = f"{contrast.name}: {_format_t_tests(model_labels, estimates)}"
            rows.append(DotPlotRow(contrast.name, points, annotations, HitTestResult(tooltip, key=contrast_index)))
    scale = build_value_scale("Difference (bits)", np.array([point for row in rows for point in row.estimates], float))
    region_name = get_region_names(suite)[region_index]
    caption = (
        f"Differences in {_get_measure_name(results)} at {quote_text(region_name)} in {suite.name}"
        f"{_format_coverage_suffix(results)} for {', '.join(model_labels)}, with 95% intervals"
    )
    if len(item_counts) == 1:
        caption += f" over {format_count(min(item_counts), 'item')}."
    else:
        caption += ". Each has the n items scored in all its conditions."
    test_description = (
        "Each contrast is computed within items and tested with a two-sided t-test, uncorrected for multiple tests."
    )
    return Figure(
        f"Contrasts at {quote_text(truncate_text(region_name, 24))}",
        lambda canvas: draw_dot_plot(canvas, rows, model_labels, scale, selected_key),
        partial(contrast_table, results),
        caption,
        _build_methods_text(results, test_description),
        aspect_ratio=0.45,
    )
