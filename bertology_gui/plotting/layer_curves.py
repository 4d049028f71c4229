"""Scores by layer, with intervals and baselines, in stacked subplots that share the layer axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.formats.tables.output import Table, append_columns
from bertology_gui.plotting.canvas import Canvas
from bertology_gui.plotting.charts import (
    DASH_PATTERNS,
    AxisScale,
    Chart,
    add_layer_columns,
    build_layer_scale,
    compute_plot_area,
)
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.theme import SMALL_FONT_SIZE
from bertology_gui.stats.bootstrap import ScoreCurve

INTERVAL_BAND_CAPTION = "Bands are 95% intervals from resampling sentences."
BEST_LAYER_CAPTION = "A ring marks the layer that was best on development data."
UNABLATED_LABEL = "Intact model"
_SUBPLOT_GAP = 18
_MIN_SUBPLOT_HEIGHT = 88
_UNABLATED_STYLE_INDEX = 5
_BASELINE_DASHES = (DASH_PATTERNS[4], DASH_PATTERNS[2], DASH_PATTERNS[5])


class LayerLine(NamedTuple):
    """A labelled curve. `style_index` selects its colour and dashes, and is None for a baseline.

    A ring is drawn at `best_layer`. `measure_name`, if not empty, replaces `label` in a table.
    """

    label: str
    curve: ScoreCurve
    style_index: int | None = None
    best_layer: int | None = None
    measure_name: str = ""


class Subplot(NamedTuple):
    """Curves on one vertical axis. `unit_factor` converts their scores to the axis's unit; 100 gives percentages."""

    title: str
    lines: Sequence[LayerLine]
    relative_height: float = 1
    unit_factor: float = 100

    def compute_values(self, line: LayerLine) -> np.ndarray:
        """Return the curve of `line` in the axis's unit, with shape 3 (score, low, high) × layers."""
        return self.unit_factor * np.array(astuple(line.curve))

    def format_score(self, line: LayerLine, layer: int) -> str:
        """Return the score of `line` at `layer` in the axis's unit, with one decimal for a percentage, else two."""
        decimal_count = 1 if self.unit_factor == 100 else 2
        return f"{self.unit_factor * line.curve.score[layer]:.{decimal_count}f}"

    @property
    def y_scale(self) -> AxisScale:
        """The vertical scale, with round limits that cover all intervals. Percentages end at 100 or below."""
        all_values = np.concatenate([self.compute_values(line).ravel() for line in self.lines])
        step = 10 ** math.floor(math.log10(max(np.ptp(all_values), 0.01 * self.unit_factor) / 2))
        lower_limit = math.floor(all_values.min() / step - 0.1) * step
        upper_limit = math.ceil(all_values.max() / step + 0.1) * step
        if all_values.min() >= 0:
            lower_limit = max(lower_limit, 0)
        if self.unit_factor == 100:
            upper_limit = min(upper_limit, 100)
        return AxisScale(self.title, lower_limit, upper_limit)


def build_layer_lines(
    curves_by_measure: Mapping[str, ScoreCurve],
    line_specs: Sequence[tuple[str, str, int | None]],
    best_layer_by_measure: Mapping[str, int | None],
) -> list[LayerLine]:
    """Return a line for each (measure, label, style index) in `line_specs` whose measure has a curve."""
    return [
        LayerLine(label, curves_by_measure[measure], style_index, best_layer_by_measure.get(measure))
        for measure, label, style_index in line_specs
        if measure in curves_by_measure
    ]


def _mark_best_layer(chart: Chart, subplot: Subplot, line: LayerLine, best_layer: int, colour: str) -> None:
    """Draw a ring on `line` at `best_layer`, with the score beside it if no other line of `subplot` has a ring."""
    x = chart.map_x(best_layer)
    y = chart.map_y(float(subplot.compute_values(line)[0, best_layer]))
    chart.canvas.draw_rect(QRectF(x - 5.5, y - 5.5, 11, 11), None, colour, 5.5, 1.3)
    if sum(other_line.best_layer is not None for other_line in subplot.lines) > 1:
        return
    has_curve_above = any(
        0 < y - chart.map_y(subplot.compute_values(other_line)[0, best_layer]) < 22
        for other_line in subplot.lines
        if best_layer < len(other_line.curve.score)
    )
    label_y = y + 14 if has_curve_above else y - 13
    chart.canvas.draw_text(
        x, label_y, subplot.format_score(line, best_layer), SMALL_FONT_SIZE, colour, "centre", is_bold=True
    )


def _draw_lines(chart: Chart, subplot: Subplot) -> None:
    """Draw the baselines, then the bands, then the curves, with the first curve on top."""
    theme = chart.canvas.theme
    baselines = [line for line in subplot.lines if line.style_index is None]
    for baseline_index, line in enumerate(baselines):
        dashes = _BASELINE_DASHES[baseline_index % len(_BASELINE_DASHES)]
        chart.draw_curve(
            subplot.compute_values(line)[0].tolist(), line.label, theme.secondary_text, dashes, has_markers=False
        )
    styled_lines = [
        (line, line.style_index % len(DASH_PATTERNS)) for line in subplot.lines if line.style_index is not None
    ]
    for line, style_index in styled_lines:
        _, lower_bounds, upper_bounds = subplot.compute_values(line).tolist()
        chart.draw_band(lower_bounds, upper_bounds, theme.series_colours[style_index])
    for line, style_index in reversed(styled_lines):
        colour = theme.series_colours[style_index]
        chart.draw_curve(subplot.compute_values(line)[0].tolist(), line.label, colour, DASH_PATTERNS[style_index])
        if line.best_layer is not None:
            _mark_best_layer(chart, subplot, line, line.best_layer, colour)
    chart.draw_curve_labels()


def _format_tooltip(subplot: Subplot, layer: int) -> str:
    scores = [
        f"{line.label} {subplot.format_score(line, layer)}" for line in subplot.lines if layer < len(line.curve.score)
    ]
    return f"Layer {layer}, {subplot.title}: {', '.join(scores)}"


def draw_subplots(
    canvas: Canvas, subplots: Sequence[Subplot], selected_layer: int | None, x_scale: AxisScale | None = None
) -> None:
    """Draw the non-empty `subplots` one above the other. `x_scale`, if given, replaces the clickable layer axis."""
    subplots = [subplot for subplot in subplots if subplot.lines]
    all_lines = [line for subplot in subplots for line in subplot.lines]
    total_area = compute_plot_area(canvas, [line.label for line in all_lines]).adjusted(0, 12, 0, 0)
    layer_count = max(len(line.curve.score) for line in all_lines)
    shared_scale = x_scale or build_layer_scale(layer_count, total_area.width())
    available_height = total_area.height() - _SUBPLOT_GAP * (len(subplots) - 1)
    unit_height = available_height / sum(subplot.relative_height for subplot in subplots)
    plot_top = total_area.top()
    for subplot in subplots:
        plot_height = max(_MIN_SUBPLOT_HEIGHT, unit_height * subplot.relative_height)
        plot_area = QRectF(total_area.left(), plot_top, total_area.width(), plot_height)
        plot_bottom = plot_area.bottom()
        if x_scale is None:
            tooltips = [_format_tooltip(subplot, layer) for layer in range(layer_count)]
            add_layer_columns(canvas, plot_area, tooltips, selected_layer)
        canvas.draw_line((plot_area.left(), plot_bottom), (plot_area.right(), plot_bottom), canvas.theme.border)
        # Only the last subplot shows the shared axis.
        subplot_x_scale = shared_scale if subplot is subplots[-1] else replace(shared_scale, title="")
        _draw_lines(Chart(canvas, plot_area, subplot_x_scale, subplot.y_scale), subplot)
        plot_top = plot_bottom + _SUBPLOT_GAP


def add_unablated_curve(
    figure: Figure, subplots: Sequence[Subplot], selected_layer: int | None, measure: str, curve: ScoreCurve
) -> Figure:
    """Return `figure`, which plots a model with ablated heads, with the unablated model's `curve` added.

    The curve goes in the first non-empty one of `subplots`, and in the table as the column `{measure}_all_heads`.
    """
    main_subplot, *other_subplots = (subplot for subplot in subplots if subplot.lines)
    main_subplot = main_subplot._replace(
        lines=[*main_subplot.lines, LayerLine(UNABLATED_LABEL, curve, _UNABLATED_STYLE_INDEX)]
    )
    return replace(
        figure,
        draw_on=partial(draw_subplots, subplots=[main_subplot, *other_subplots], selected_layer=selected_layer),
        build_table=lambda: append_columns(figure.build_table(), {f"{measure}_all_heads": curve.score}),
    )


def build_subplots_table(corpus_name: str, subplots: Sequence[Subplot]) -> Table:
    """Return a row for each line and layer of `subplots`, with scores not multiplied by `unit_factor`."""
    lines = [line for subplot in subplots for line in subplot.lines]
    rows = [
        (corpus_name, line.measure_name or line.label, layer, *line.curve.at(layer))
        for line in lines
        for layer in range(len(line.curve.score))
    ]
    return Table(("corpus", "measure", "layer", "score", "low", "high"), rows)
