"""Surprisal along a sentence: one line for each version of the sentence, with its words under the axis."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, build_polyline, truncate_text, wrap_text
from bertology_gui.plotting.charts import DASH_PATTERNS, HIDDEN_AXIS, Y_AXIS_WIDTH, AxisScale, Chart
from bertology_gui.plotting.markers import draw_marker
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.segmentation import add_rtl_marks

_LINE_HEIGHT = 15
_MAX_WORD_LENGTH = 20
_MAX_LABEL_LINES = 3


class SurprisalProfile(NamedTuple):
    """One line. `values` has shape columns × 3 (value, low, high), with NaN for a missing number."""

    label: str
    values: np.ndarray


def build_value_scale(title: str, values: np.ndarray) -> AxisScale:
    """Return a scale that covers 0 and `values`, ignoring NaN, with 4% padding except below a lower limit of 0."""
    covered_values = np.append(values[~np.isnan(values)], 0)
    lower_limit = covered_values.min()
    upper_limit = max(covered_values.max(), lower_limit + 0.1)
    padding = 0.04 * (upper_limit - lower_limit)
    if lower_limit < 0:
        lower_limit -= padding
    return AxisScale(title, lower_limit, upper_limit + padding)


def _wrap_label(text: str, max_width: float) -> list[str]:
    """Return `text` as at most `_MAX_LABEL_LINES` lines, with long words truncated."""
    lines = wrap_text(
        " ".join(truncate_text(word, _MAX_WORD_LENGTH) for word in text.split()), SMALL_FONT_SIZE, max_width
    )
    if len(lines) > _MAX_LABEL_LINES:
        lines = lines[:_MAX_LABEL_LINES]
        lines[-1] += "…"
    return lines


def _wrap_alternatives(texts: Sequence[str], max_width: float) -> list[str]:
    """Return a line for each of `texts` or, if any needs several, wrapped lines with slashes between the texts."""
    if any(len(_wrap_label(text, max_width)) > 1 for text in texts):
        texts = [*(f"{text} /" for text in texts[:-1]), *texts[-1:]]
    return [line for text in texts for line in _wrap_label(text, max_width)]


def _measure_min_column_width(heading: str, texts: Sequence[str]) -> float:
    """Return the width in px that a column needs for its longest word."""
    words = " ".join([heading, *texts]).split()
    return (
        max([22, *(measure_text_width(truncate_text(word, _MAX_WORD_LENGTH), SMALL_FONT_SIZE) for word in words)]) + 9
    )


def _draw_profile(chart: Chart, profile: SurprisalProfile, style_index: int, x_coordinates: Sequence[float]) -> None:
    """Draw the line, error bars and markers of `profile`, skipping the columns that have no value."""
    canvas = chart.canvas
    points = [
        (x, *map(chart.map_y, estimate))
        for x, estimate in zip(x_coordinates, profile.values.tolist(), strict=True)
        if not math.isnan(estimate[0])
    ]
    colour = canvas.theme.series_colours[style_index % len(canvas.theme.series_colours)]
    canvas.draw_path(
        build_polyline([(x, y) for x, y, *_ in points]), colour, 1.5, DASH_PATTERNS[style_index % len(DASH_PATTERNS)]
    )
    for x, y, lower_y, upper_y in points:
        if not math.isnan(lower_y):
            canvas.draw_line((x, lower_y), (x, upper_y), colour, 1.1)
        draw_marker(canvas, style_index, x, y)


def draw_profiles(
    canvas: Canvas,
    area: QRectF,
    profiles: Sequence[SurprisalProfile],
    scale: AxisScale,
    columns: Sequence[tuple[str, Sequence[str]]],
    get_hit: Callable[[int], HitTestResult],
    selected_indexes: Sequence[int | None] = (),
    is_right_to_left: bool = False,
) -> float:
    """Draw `profiles` in `area`, and return the y of the bottom edge.

    Each of `columns` is a heading and the alternative texts under it. `get_hit` takes a column index, from 0.
    """
    theme = canvas.theme
    min_widths = np.array([_measure_min_column_width(heading, texts) for heading, texts in columns])
    widths = min_widths + min(110, max(0, (area.width() - Y_AXIS_WIDTH - 4 - min_widths.sum()) / len(columns)))
    column_offsets = widths.sum() - np.cumsum(widths) if is_right_to_left else np.cumsum(widths) - widths
    left_edges = area.left() + Y_AXIS_WIDTH + column_offsets
    headings = [_wrap_label(heading, width - 6) for (heading, _), width in zip(columns, widths, strict=True)]
    examples = [_wrap_alternatives(texts, width - 6) for (_, texts), width in zip(columns, widths, strict=True)]
    heading_line_count = max(map(len, headings))
    labels_height = 10 + _LINE_HEIGHT * (heading_line_count + max(map(len, examples)))
    plot_height = min(430, max(110, measure_text_width(scale.title) + 12, area.height() - labels_height - 8))
    plot_area = QRectF(area.left() + Y_AXIS_WIDTH, area.top() + 6, widths.sum(), plot_height)

    for column_index, (left_edge, width) in enumerate(zip(left_edges.tolist(), widths.tolist(), strict=True)):
        column_area = QRectF(left_edge, plot_area.top(), width, plot_area.height() + labels_height)
        if column_index in selected_indexes:
            canvas.draw_highlight(column_area)
        canvas.add_hit_area(column_area, get_hit(column_index))
        blank_lines = [""] * (heading_line_count - len(headings[column_index]))
        for line_index, line in enumerate([*headings[column_index], *blank_lines, *examples[column_index]]):
            is_under_heading = 0 < heading_line_count <= line_index
            colour = theme.secondary_text if is_under_heading else None
            y = plot_area.bottom() + 13 + _LINE_HEIGHT * line_index
            canvas.draw_text(left_edge + width / 2, y, add_rtl_marks(line), SMALL_FONT_SIZE, colour, "centre")

    chart = Chart(canvas, plot_area, HIDDEN_AXIS, scale)
    baseline_y = chart.map_y(0 if scale.upper_limit > 0 else scale.lower_limit)
    canvas.draw_line((plot_area.left(), baseline_y), (plot_area.right(), baseline_y), theme.secondary_text, 0.9)
    # Profiles with intervals are offset horizontally, so that their error bars do not overlap.
    profile_spacing = 0.0
    if any(not np.isnan(profile.values[:, 1]).all() for profile in profiles):
        max_spacing = 7 if len(columns) > 1 else 30
        profile_spacing = min(max_spacing, 0.6 * widths.min() / len(profiles))
    for style_index, profile in enumerate(profiles):
        x_coordinates = left_edges + widths / 2 + profile_spacing * (style_index - (len(profiles) - 1) / 2)
        _draw_profile(chart, profile, style_index, x_coordinates.tolist())
    return plot_area.bottom() + labels_height
