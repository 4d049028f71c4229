"""Dot plots: rows of estimates with their intervals, for one or several models."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text, wrap_text
from bertology_gui.plotting.charts import HIDDEN_AXIS, REFERENCE_DASHES, X_AXIS_HEIGHT, AxisScale, Chart
from bertology_gui.plotting.markers import draw_marker, draw_marker_legend
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width

_LINE_HEIGHT = 13


class DotPlotRow(NamedTuple):
    """One row, with a (value, low, high) and an annotation for each model. A row without estimates is a heading."""

    label: str
    estimates: Sequence[Sequence[float]] = ()
    annotations: Sequence[str] = ()
    hit: HitTestResult | None = None


def _wrap_label(label: str, max_width: float) -> list[str]:
    """Return the lines of `label`. A label wider than `max_width` px breaks first after its first colon."""
    label = truncate_text(label, 150)
    if measure_text_width(label, SMALL_FONT_SIZE) <= max_width:
        return wrap_text(label, SMALL_FONT_SIZE, max_width)
    segments = label.replace(": ", ":\n", 1).split("\n")
    return [line for segment in segments for line in wrap_text(segment, SMALL_FONT_SIZE, max_width)]


def _draw_estimates(chart: Chart, row: DotPlotRow, centre_y: float, model_count: int) -> None:
    """Draw each model's marker, interval and annotation, stacked around `centre_y`. NaN values are skipped."""
    canvas = chart.canvas
    for model_index, (estimate, annotation) in enumerate(zip(row.estimates, row.annotations, strict=True)):
        value, lower_bound, upper_bound = estimate
        y = centre_y + _LINE_HEIGHT * (model_index - (model_count - 1) / 2)
        canvas.draw_text(chart.plot_area.right() + 10, y, annotation, SMALL_FONT_SIZE, canvas.theme.secondary_text)
        if math.isnan(value):
            continue
        colour = draw_marker(canvas, model_index, chart.map_x(value), y)
        if not math.isnan(lower_bound):
            canvas.draw_line((chart.map_x(lower_bound), y), (chart.map_x(upper_bound), y), colour, 1.5)


def draw_dot_plot(
    canvas: Canvas, rows: Sequence[DotPlotRow], model_names: Sequence[str], scale: AxisScale, selected_key: object
) -> None:
    """Draw `rows` with a dashed line at 0, highlighting the row whose hit has the key `selected_key`."""
    theme = canvas.theme
    has_several_models = len(model_names) > 1
    plot_top = draw_marker_legend(canvas, model_names, has_lines=False) if has_several_models else 0
    labels = [_wrap_label(row.label, max(110, 0.4 * canvas.width)) for row in rows]
    left_margin = max(measure_text_width(line, SMALL_FONT_SIZE) for lines in labels for line in lines) + 18
    right_margin = (
        max(
            (measure_text_width(annotation, SMALL_FONT_SIZE) for row in rows for annotation in row.annotations),
            default=0,
        )
        + 12
    )
    min_heights = [
        _LINE_HEIGHT * max(len(lines), len(row.estimates)) + 6 for row, lines in zip(rows, labels, strict=True)
    ]
    unused_height = canvas.height - plot_top - X_AXIS_HEIGHT - 4 - sum(min_heights)
    heights = np.array(min_heights, float) + min(12, max(0, unused_height / len(rows)))
    row_centres = (plot_top + np.cumsum(heights) - heights / 2).tolist()
    plot_area = QRectF(left_margin, plot_top, max(110, canvas.width - left_margin - right_margin), heights.sum() + 3)

    for row, centre_y, height in zip(rows, row_centres, heights.tolist(), strict=True):
        row_area = QRectF(0, centre_y - height / 2, plot_area.right() + right_margin, height)
        if has_several_models and row.estimates:
            canvas.draw_line((0, row_area.top()), (row_area.right(), row_area.top()), theme.border, 0.5)
        if row.hit:
            canvas.add_hit_area(row_area, row.hit)
            if row.hit.key == selected_key:
                canvas.draw_highlight(row_area)

    chart = Chart(canvas, plot_area, scale, HIDDEN_AXIS)
    canvas.draw_line(
        (chart.map_x(0), plot_area.top()),
        (chart.map_x(0), plot_area.bottom()),
        theme.secondary_text,
        0.9,
        REFERENCE_DASHES,
    )
    for row, lines, centre_y in zip(rows, labels, row_centres, strict=True):
        if not row.estimates:
            canvas.draw_text(0, centre_y + 2, row.label, SMALL_FONT_SIZE, theme.secondary_text, is_bold=True)
            continue
        for line_index, line in enumerate(lines):
            canvas.draw_text(6, centre_y + _LINE_HEIGHT * (line_index - (len(lines) - 1) / 2), line, SMALL_FONT_SIZE)
        _draw_estimates(chart, row, centre_y, len(model_names))
