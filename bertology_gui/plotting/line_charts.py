"""Line charts over any quantity. They have a legend, since the lines often converge where end labels would go."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, build_polyline
from bertology_gui.plotting.charts import DASH_PATTERNS, MAX_CHART_HEIGHT, X_AXIS_HEIGHT, Y_AXIS_WIDTH, AxisScale, Chart
from bertology_gui.plotting.markers import draw_marker, draw_marker_legend


class LineSeries(NamedTuple):
    """One line. A point is (value,) or (value, low, high). Without `has_markers`, only the last gets a marker."""

    label: str
    points: Sequence[Sequence[float]]
    has_markers: bool = True

    @property
    def has_intervals(self) -> bool:
        """Whether every point has an interval."""
        return all(len(point) > 1 and not math.isnan(point[1]) for point in self.points)


def draw_line_chart(
    canvas: Canvas, lines: Sequence[LineSeries], x_values: Sequence[float], x_scale: AxisScale, y_scale: AxisScale
) -> Chart:
    """Draw each series over `x_values`, under a legend, and return the chart."""
    plot_top = draw_marker_legend(canvas, [series.label for series in lines]) + 8
    plot_height = max(90, min(canvas.height, MAX_CHART_HEIGHT) - plot_top - X_AXIS_HEIGHT - 2)
    chart = Chart(
        canvas,
        QRectF(Y_AXIS_WIDTH, plot_top, max(120, canvas.width - Y_AXIS_WIDTH - 10), plot_height),
        x_scale,
        y_scale,
    )
    # Several bands would hide each other, so the intervals of several series are error bars, side by side.
    uses_error_bars = sum(series.has_intervals for series in lines) > 1
    for style_index, series in enumerate(lines):
        colour = canvas.theme.series_colours[style_index]
        x_offset = 4 * (style_index - (len(lines) - 1) / 2) if uses_error_bars else 0
        vertices = [
            (chart.map_x(x_value) + x_offset, chart.map_y(point[0]))
            for x_value, point in zip(x_values, series.points, strict=True)
        ]
        if series.has_intervals:
            lower_bounds = [min(max(point[1], y_scale.lower_limit), y_scale.upper_limit) for point in series.points]
            upper_bounds = [min(max(point[2], y_scale.lower_limit), y_scale.upper_limit) for point in series.points]
            if uses_error_bars:
                for (bar_x, _), lower_bound, upper_bound in zip(vertices, lower_bounds, upper_bounds, strict=True):
                    canvas.draw_line((bar_x, chart.map_y(lower_bound)), (bar_x, chart.map_y(upper_bound)), colour, 1)
            else:
                chart.draw_band(lower_bounds, upper_bounds, colour, x_values)
        canvas.draw_path(build_polyline(vertices), colour, 1.5, DASH_PATTERNS[style_index])
        marker_vertices = vertices if series.has_markers else vertices[-1:]
        for vertex in marker_vertices:
            draw_marker(canvas, style_index, *vertex)
    return chart
