"""The marker shapes that distinguish series, also in greyscale, and their legend."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, build_polyline, truncate_text
from bertology_gui.plotting.charts import DASH_PATTERNS
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width

# A regular polygon as (vertex count, angle of the first vertex in degrees), or None for a circle.
_MARKER_SHAPES = (None, (4, 45), (3, 90), (4, 0), (3, 270), (5, 90))
_LEGEND_ROW_HEIGHT = 17


def draw_marker(canvas: Canvas, style_index: int, x: float, y: float) -> str:
    """Draw the marker of series `style_index` (from 0), and return its colour. Once shapes repeat, they are hollow."""
    theme = canvas.theme
    colour = theme.series_colours[style_index % len(theme.series_colours)]
    fill_colour = colour if style_index < len(_MARKER_SHAPES) else theme.background
    if polygon := _MARKER_SHAPES[style_index % len(_MARKER_SHAPES)]:
        vertex_count, start_angle = polygon
        angles = np.radians(start_angle + 360 * np.arange(vertex_count) / vertex_count)
        vertices = [(x + 4.6 * math.cos(angle), y - 4.6 * math.sin(angle)) for angle in angles]
        canvas.draw_path(build_polyline(vertices, is_closed=True), colour, 0.6, fill_colour=fill_colour)
    else:
        canvas.draw_rect(QRectF(x - 3.5, y - 3.5, 7, 7), fill_colour, colour, 3.5, 0.6)
    return colour


def draw_marker_legend(canvas: Canvas, labels: Sequence[str], has_lines: bool = True) -> float:
    """Draw a legend of series markers along the top of the canvas, and return the y of its bottom edge."""
    labels = [truncate_text(label, 70) for label in labels]
    symbol_width = 28 if has_lines else 10
    column_width = symbol_width + max(measure_text_width(label, SMALL_FONT_SIZE) for label in labels) + 21
    max_column_count = max(1, (canvas.width + 16) // column_width)
    row_count = math.ceil(len(labels) / max_column_count)
    column_count = math.ceil(len(labels) / row_count)
    for style_index, label in enumerate(labels):
        row_index, column_index = divmod(style_index, column_count)
        x = column_index * column_width
        y = 8 + _LEGEND_ROW_HEIGHT * row_index
        colour = draw_marker(canvas, style_index, x + symbol_width / 2, y)
        if has_lines:
            canvas.draw_line(
                (x, y), (x + symbol_width, y), colour, 1.5, DASH_PATTERNS[style_index % len(DASH_PATTERNS)]
            )
        canvas.draw_text(x + symbol_width + 5, y, label, SMALL_FONT_SIZE)
    return _LEGEND_ROW_HEIGHT * row_count + 3
