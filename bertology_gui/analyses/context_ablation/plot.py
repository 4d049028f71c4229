"""Plots context effects: loss against ablation distance, and one word's probability as its context widens."""

import math

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.context_ablation import ContextAblationResult
from bertology_gui.analyses.context_ablation.incremental_context import IncrementalContextResult
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.line_charts import LineSeries, draw_line_chart
from bertology_gui.plotting.markers import draw_marker_legend
from bertology_gui.plotting.surprisal_profiles import SurprisalProfile, build_value_scale, draw_profiles
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE
from bertology_gui.text.formatting import capitalize_first, format_count, format_percent, format_signed


def plot_context_ablation(result: ContextAblationResult, selected_distance: object = None) -> Figure:
    """Plot each condition's mean increase in surprisal against distance. A hit's key is a distance."""
    log_distances = [math.log10(distance) for distance in result.distances]
    curves_by_condition = result.curves_by_condition
    lines = [
        LineSeries(capitalize_first(condition), [estimate[:3] for estimate in curve])
        for condition, curve in curves_by_condition.items()
    ]

    def draw_curves(canvas: Canvas) -> None:
        ticks = [(x, str(distance)) for x, distance in zip(log_distances, result.distances, strict=True)]
        x_scale = AxisScale("Nearest words left intact (log scale)", -0.08, log_distances[-1] + 0.08, ticks)
        y_scale = build_value_scale("Added surprisal (bits)", np.array([line.points for line in lines]).ravel())
        chart = draw_line_chart(canvas, lines, log_distances, x_scale, y_scale)
        canvas.draw_line(
            (chart.plot_area.left(), chart.map_y(0)),
            (chart.plot_area.right(), chart.map_y(0)),
            canvas.theme.secondary_text,
            0.8,
        )
        for index, (distance, x) in enumerate(zip(result.distances, log_distances, strict=True)):
            left = chart.map_x(max(x - 0.15, x_scale.lower_limit))
            right = chart.map_x(min(x + 0.15, x_scale.upper_limit))
            area = QRectF(left, chart.plot_area.top(), right - left, chart.plot_area.height())
            losses_text = ", ".join(
                f"{condition} {format_signed(curve[index].value)}" for condition, curve in curves_by_condition.items()
            )
            canvas.add_hit_area(
                area, HitTestResult(f"Beyond {format_count(distance, 'word')}: {losses_text} bits", key=distance)
            )
            if distance == selected_distance and not canvas.is_exporting:
                canvas.draw_rect(
                    QRectF(chart.map_x(x) - 16, area.top(), 32, area.height()), None, canvas.theme.border, 4
                )

    caption = (
        f"What {result.provenance.model_title} loses on {result.title} when all but the nearest of "
        f"{result.window_size} words are changed. Intervals are at 95%, over "
        f"{format_count(len(result.targets), 'target word')}."
    )
    title = f"Loss against distance: {format_count(len(result.targets), 'target')} in {truncate_text(result.title, 40)}"
    return Figure(title, draw_curves, result.build_table, caption, result.methods_text)


def _abbreviate_words(forms: list[str]) -> str:
    """Join `forms`, with an ellipsis for the inner words if there are more than two. Return a dash for none."""
    if len(forms) > 2:
        return f"{forms[0]} … {forms[-1]}"
    return " ".join(forms) or "–"


def _format_added_words(result: IncrementalContextResult, step_index: int) -> list[str]:
    """Return labels for the words that a step adds before the target and, for a masked model, after it."""
    forms = result.target_info.sentence.forms
    target_index = result.target_info.focus_index or 0
    added_indices = result.get_added_indices(step_index)
    labels = [_abbreviate_words([forms[index] for index in added_indices if index <= target_index])]
    if not result.provenance.is_causal:
        labels.append(_abbreviate_words([forms[index] for index in added_indices if index > target_index]))
    return labels


def _build_probability_scale(log_probabilities: np.ndarray) -> AxisScale:
    """Return an axis for base-10 log probabilities, with ticks labelled in percent."""
    min_exponent = min(-1, math.floor(log_probabilities.min()))
    tick_step = math.ceil(-min_exponent / 8)
    ticks = [
        (exponent, f"{10.0 ** (exponent + 2):g}" if exponent > -5 else f"1e−{-exponent - 2}")
        for exponent in range(0, min_exponent - 1, -tick_step)
    ]
    return AxisScale("Probability (%, log scale)", min_exponent, 0, ticks)


def plot_incremental_context(result: IncrementalContextResult) -> Figure:
    """Plot each compared word's probability against the number of visible context words."""
    curves_by_word = result.probabilities_by_word
    log_probabilities = np.log10(np.maximum(list(curves_by_word.values()), 1e-30))
    missing_intervals = np.full((len(result.distances), 2), np.nan)
    profiles = [
        SurprisalProfile(quote_text(word), np.column_stack([curve, missing_intervals]))
        for word, curve in zip(curves_by_word, log_probabilities, strict=True)
    ]
    if result.provenance.is_causal:
        footnote = "Words of context before it, and the word added."
    else:
        footnote = "Words of context on each side, and the words added before and after."

    def hit_test_step(step_index: int) -> HitTestResult:
        probability_texts = (
            f"{quote_text(word)} {format_percent(curve[step_index])}" for word, curve in curves_by_word.items()
        )
        return HitTestResult(
            f"With {format_count(result.distances[step_index], 'word')}: {', '.join(probability_texts)}"
        )

    def draw_curves(canvas: Canvas) -> None:
        top = draw_marker_legend(canvas, [profile.label for profile in profiles])
        column_labels = [
            (str(distance), _format_added_words(result, step_index))
            for step_index, distance in enumerate(result.distances)
        ]
        area = QRectF(0, top, canvas.width, canvas.height - top - 26)
        scale = _build_probability_scale(log_probabilities)
        bottom = draw_profiles(canvas, area, profiles, scale, column_labels, hit_test_step)
        canvas.draw_wrapped_text(0, bottom + 10, footnote, BODY_FONT_SIZE, canvas.width)

    words_text = " and ".join(map(quote_text, curves_by_word))
    caption = f"Probability of {words_text} under {result.provenance.model_title} as context is added."
    return Figure(
        f"{truncate_text(words_text)} as context grows", draw_curves, result.build_table, caption, result.methods_text
    )
