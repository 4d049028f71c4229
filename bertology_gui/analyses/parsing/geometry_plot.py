"""Figures of the tree probes' outputs for one sentence: distances, depths, projection and head probabilities."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRectF

from bertology_gui.analyses.parsing.comparison import TreeComparisonResult
from bertology_gui.analyses.parsing.syntax import SyntaxResult
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import Y_AXIS_WIDTH, AxisScale, Chart
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap, generate_heatmap_areas
from bertology_gui.plotting.scatter_plots import PointLabel, build_scatter_chart, draw_labelled_points
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width


def _build_caption(result: SyntaxResult, layer: int, subject: str) -> str:
    return f"{subject} in {quote_text(result.sentence.text)}, from layer {layer} of {result.provenance.model_title}."


def _draw_distances(
    canvas: Canvas,
    result: SyntaxResult,
    layer: int,
    selected_word: int | None,
    max_distance: float,
    area: QRectF,
    name: str = "",
) -> None:
    """Draw the distance heatmap in `area`. `name` labels one of two compared sentences, and is its hit key."""
    forms = result.sentence.forms
    distances = result.predict_distances(layer)

    def build_hit_result(row_index: int, column_index: int) -> HitTestResult:
        word_pair = f"{quote_text(forms[row_index])} to {quote_text(forms[column_index])}"
        tooltip = f"{word_pair}: {distances[row_index, column_index]:.2f} edges"
        return HitTestResult(tooltip, word_index=row_index, key=name)

    def format_cell(row_index: int, column_index: int) -> str:
        return (
            f"{distances[row_index, column_index]:.1f}"
            if row_index == selected_word and column_index != selected_word
            else ""
        )

    scale = AxisScale("Distance (edges)", 0, max(1, math.ceil(max_distance)))
    row_axis = HeatmapAxis(f"Sentence {name}" if name else "", forms, [] if selected_word is None else [selected_word])
    draw_heatmap(
        canvas,
        distances,
        row_axis,
        HeatmapAxis("", forms),
        scale,
        build_hit_result,
        lambda fractions: 1 - fractions,
        area,
        format_cell,
    )


def plot_distances(result: SyntaxResult, layer: int, selected_word: int | None = None) -> Figure:
    """Plot the predicted tree distance between each pair of words."""

    def draw_figure(canvas: Canvas) -> None:
        _draw_distances(
            canvas, result, layer, selected_word, result.predict_distances(layer).max(), canvas.available_area
        )

    caption = _build_caption(result, layer, "Predicted tree distances between the words")
    build_table = partial(result.build_distance_table, layer)
    return Figure(
        "Distances", draw_figure, build_table, caption, result.select_layer(layer).methods_text, aspect_ratio=0.9
    )


def plot_distance_comparison(
    result: TreeComparisonResult, layer: int, selected_words: Sequence[int | None] = (None, None)
) -> Figure:
    """Plot the predicted tree distances of two sentences on one colour scale."""

    def draw_figure(canvas: Canvas) -> None:
        max_distance = max(
            sentence_result.predict_distances(layer).max() for sentence_result in result.sentence_results
        )
        for sentence_result, selected_word, area, name in zip(
            result.sentence_results, selected_words, generate_heatmap_areas(canvas, 2), "AB", strict=True
        ):
            _draw_distances(canvas, sentence_result, layer, selected_word, max_distance, area, name)

    first_text, second_text = (quote_text(sentence_result.sentence.text) for sentence_result in result.sentence_results)
    caption = (
        f"Predicted tree distances in (A) {first_text} and (B) {second_text} on one scale, from layer {layer} of "
        f"{result.provenance.model_title}."
    )
    build_table = partial(result.build_distance_table, layer)
    methods_text = replace(result.select_layer(layer), tree_method="structural").methods_text
    return Figure("Distances", draw_figure, build_table, caption, methods_text, aspect_ratio=0.45)


def plot_head_probabilities(result: SyntaxResult, layer: int, selected_word: int | None = None) -> Figure:
    """Plot the labelled probe's probability of each syntactic head for each word."""

    def draw_figure(canvas: Canvas) -> None:
        forms = result.sentence.forms
        probabilities = result.predict_head_probabilities(layer)
        head_forms = ["(root)", *forms]

        def build_hit_result(row_index: int, column_index: int) -> HitTestResult:
            dependency = f"{quote_text(forms[row_index])} depends on {quote_text(head_forms[column_index])}"
            return HitTestResult(f"{dependency}: {probabilities[row_index, column_index]:.0%}", word_index=row_index)

        row_axis = HeatmapAxis("Dependent", forms, [] if selected_word is None else [selected_word])
        draw_heatmap(
            canvas,
            probabilities,
            row_axis,
            HeatmapAxis("Head", head_forms),
            AxisScale("Probability", 0, 1),
            build_hit_result,
        )

    caption = _build_caption(result, layer, "The probability of each head for each word")
    build_table = partial(result.build_head_table, layer)
    return Figure(
        "Candidate heads", draw_figure, build_table, caption, result.select_layer(layer).methods_text, aspect_ratio=0.9
    )


def plot_depths(result: SyntaxResult, layer: int, selected_word: int | None = None) -> Figure:
    """Plot each word's predicted depth below the root."""

    def draw_figure(canvas: Canvas) -> None:
        depths = result.predict_depths(layer).tolist()
        forms = [truncate_text(form, 18) for form in result.sentence.forms]
        label_height = max(measure_text_width(form, SMALL_FONT_SIZE) for form in forms) + 10
        column_width = min(40, max(12, (canvas.width - Y_AXIS_WIDTH) / len(forms)))
        plot_area = QRectF(
            Y_AXIS_WIDTH, 8, column_width * len(forms), max(90, min(canvas.height, 360) - label_height - 10)
        )
        if result.sentence.is_right_to_left:
            x_scale = AxisScale("", len(forms) - 0.5, -0.5)
        else:
            x_scale = AxisScale("", -0.5, len(forms) - 0.5)
        chart = Chart(canvas, plot_area, x_scale, AxisScale("Depth (edges)", math.ceil(max(*depths, 1)), 0))
        for word_index, (form, depth) in enumerate(zip(forms, depths, strict=True)):
            x = chart.map_x(word_index)
            area = QRectF(x - column_width / 2, plot_area.top(), column_width, plot_area.height() + label_height)
            if word_index == selected_word:
                canvas.draw_highlight(area)
            canvas.draw_line((x, chart.map_y(depth)), (x, plot_area.bottom()), canvas.theme.border)
            canvas.draw_dot(x, chart.map_y(depth), 3.6, canvas.theme.accent)
            canvas.draw_text(x, plot_area.bottom() + 5, form, SMALL_FONT_SIZE, alignment="right", angle=90)
            canvas.add_hit_area(area, HitTestResult(f"{quote_text(form)}: depth {depth:.2f}", word_index=word_index))

    caption = _build_caption(result, layer, "Predicted depth below the root of each word")
    build_table = partial(result.build_geometry_table, layer)
    return Figure(
        "Depths", draw_figure, build_table, caption, result.select_layer(layer).methods_text, aspect_ratio=0.5
    )


def plot_probe_space(result: SyntaxResult, layer: int, selected_word: int | None = None) -> Figure:
    """Plot the words and the tree on the first two principal components of the structural probe's space."""

    def draw_figure(canvas: Canvas) -> None:
        embedding_2d, variance_ratio = result.project_to_2d(layer)
        chart, points = build_scatter_chart(
            canvas, embedding_2d, f"Component 1 (the two keep {variance_ratio:.0%})", "Component 2"
        )
        for arc in result.get_arcs(layer).arcs:
            if arc.head is not None:
                canvas.draw_line(
                    points[arc.head],
                    points[arc.dependent],
                    canvas.theme.blend_with_background(canvas.theme.accent, 0.4),
                    1.2,
                )
        marks = [
            PointLabel(
                truncate_text(form, 18),
                canvas.theme.accent,
                HitTestResult(quote_text(form), word_index=word_index),
                word_index == selected_word,
            )
            for word_index, form in enumerate(result.sentence.forms)
        ]
        draw_labelled_points(chart, points, marks)

    caption = _build_caption(result, layer, "The structural probe's space, on two principal components, with the tree")
    build_table = partial(result.build_geometry_table, layer)
    return Figure(
        "Probe space", draw_figure, build_table, caption, result.select_layer(layer).methods_text, aspect_ratio=0.7
    )
