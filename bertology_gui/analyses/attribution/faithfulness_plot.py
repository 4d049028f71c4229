"""Plots that evaluate saliency: deletion curves, agreement between methods, and one word's interpolation path."""

import math

import numpy as np

from bertology_gui.analyses.attribution.faithfulness import RANDOM_METHOD, FaithfulnessResult
from bertology_gui.analyses.attribution.interpolation import ALPHAS, InterpolationResult
from bertology_gui.analyses.attribution.options import SALIENCY_METHODS
from bertology_gui.analyses.attribution.saliency_plot import describe_target
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.dot_plots import DotPlotRow, draw_dot_plot
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.line_charts import LineSeries, draw_line_chart
from bertology_gui.plotting.surprisal_profiles import build_value_scale
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.text.decimals import format_decimal
from bertology_gui.text.formatting import format_signed

_TITLES_BY_METHOD = SALIENCY_METHODS | {RANDOM_METHOD: "Random order"}


def _describe_prediction(result: FaithfulnessResult) -> str:
    return f"the choice of {describe_target(result.saliency.target_info)} by {result.provenance.model_title}"


def plot_deletion_curves(result: FaithfulnessResult) -> Figure:
    """Plot the target's probability against the number of words removed, for each method."""
    target_info = result.saliency.target_info
    removal_method = target_info.removal_method
    removal_counts = result.removal_counts
    curves = []
    for method, scores in result.faithfulness_by_method.items():
        percentages = 100 * np.clip([estimate[:3] for estimate in scores.deletion_curve], 0, 1)
        curves.append(LineSeries(_TITLES_BY_METHOD[method], percentages.tolist()))

    def draw_figure(canvas: Canvas) -> None:
        tick_stride = math.ceil(len(removal_counts) * 26 / max(120, canvas.width - 70))
        ticks: list[tuple[float, str]] = [(count, str(count)) for count in removal_counts[::tick_stride]]
        max_count = removal_counts[-1]
        x_scale = AxisScale(f"Words {removal_method}, highest first", -0.03 * max_count, 1.03 * max_count, ticks)
        y_max = min(103, 1.1 * max(point[0] for curve in curves for point in curve.points)) or 1
        y_scale = AxisScale("Share of the two (%)" if target_info.foil else "Probability (%)", 0, y_max)
        draw_line_chart(canvas, curves, removal_counts, x_scale, y_scale)

    title = f"Deletion: {truncate_text(describe_target(target_info), 44)}"
    caption = (
        f"What becomes of {_describe_prediction(result)} as words are {removal_method} in each method's order. "
        "A good ranking falls fast."
    )
    return Figure(title, draw_figure, result.build_curve_table, caption, result.methods_text)


def plot_faithfulness_scores(result: FaithfulnessResult) -> Figure:
    """Plot each method's comprehensiveness and sufficiency as dots."""
    rows = []
    for method, scores in result.faithfulness_by_method.items():
        estimates = (scores.comprehensiveness, scores.sufficiency)
        labels = [format_signed(estimate.value) for estimate in estimates]
        rows.append(DotPlotRow(_TITLES_BY_METHOD[method], [estimate[:3] for estimate in estimates], labels))
    scale = build_value_scale("Drop in probability", np.array([row.estimates for row in rows]).ravel())
    measures = ["Comprehensiveness (higher is better)", "Sufficiency (lower is better)"]

    def draw_figure(canvas: Canvas) -> None:
        draw_dot_plot(canvas, rows, measures, scale, ())

    caption = f"How well each method's top words account for {_describe_prediction(result)}."
    return Figure("Against a random order", draw_figure, result.build_table, caption, result.methods_text)


def plot_method_agreement(result: FaithfulnessResult) -> Figure:
    """Plot the Spearman correlations between the methods as a heatmap."""
    methods = list(result.saliency.scores_by_method)
    titles = [SALIENCY_METHODS[method] for method in methods]
    correlations = np.array(
        [[result.correlations_by_pair[method, other_method] for other_method in methods] for method in methods]
    )

    def format_cell(row_index: int, column_index: int) -> str:
        correlation = correlations[row_index, column_index]
        return "" if math.isnan(correlation) else format_decimal(correlation)

    def build_hit(row_index: int, column_index: int) -> HitTestResult:
        correlation_text = format_cell(row_index, column_index) or "undefined"
        return HitTestResult(f"{titles[row_index]} and {titles[column_index]}: {correlation_text}")

    def draw_figure(canvas: Canvas) -> None:
        rows = HeatmapAxis("", [f"{title}  {index + 1}" for index, title in enumerate(titles)])
        columns = HeatmapAxis("", [str(index + 1) for index in range(len(titles))])
        scale = AxisScale("Spearman's ρ", -1, 1)
        draw_heatmap(canvas, np.nan_to_num(correlations), rows, columns, scale, build_hit, format_cell=format_cell)

    caption = f"How far the methods agree on the order of words for {_describe_prediction(result)}."
    return Figure("Agreement between methods", draw_figure, result.build_agreement_table, caption, result.methods_text)


def plot_interpolation(result: InterpolationResult) -> Figure:
    """Plot the true score and the tangent along one word's interpolation path."""
    word = quote_text(truncate_text(result.target_info.sentence.forms[result.word_index], 20))
    true_scores = result.true_scores
    tangent_scores = result.tangent_scores
    curves = [
        LineSeries("True score", true_scores[:, None].tolist()),
        LineSeries("Gradient's line", tangent_scores[:, None].tolist(), False),
    ]

    def draw_figure(canvas: Canvas) -> None:
        all_scores = np.concatenate([true_scores, tangent_scores])
        margin = 0.06 * max(np.ptp(all_scores), 0.01)
        x_scale = AxisScale("Share of the word that is present", -0.05, 1.05, [(0, "none"), (0.5, "half"), (1, "all")])
        y_scale = AxisScale("Score (nats)", all_scores.min() - margin, all_scores.max() + margin)
        draw_line_chart(canvas, curves, ALPHAS.tolist(), x_scale, y_scale)

    caption = (
        f"{result.target_info.score_formula} under {result.provenance.model_title} as {word} fades in. It truly "
        f"changes by {format_signed(true_scores[-1] - true_scores[0])} nats; the gradient predicts "
        f"{format_signed(tangent_scores[-1] - tangent_scores[0])}."
    )
    return Figure(f"The path of {word}", draw_figure, result.build_table, caption, result.methods_text)
