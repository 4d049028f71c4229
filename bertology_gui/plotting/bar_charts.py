"""Horizontal bar charts, with optional intervals and baseline markers."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, build_polyline, truncate_text
from bertology_gui.plotting.charts import HIDDEN_AXIS, REFERENCE_DASHES, X_AXIS_HEIGHT, AxisScale, Chart
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.formatting import format_percent

_LEGEND_HEIGHT = 22


class Bar(NamedTuple):
    """One row of a bar chart. A row with an empty `annotation` gets a label and no bar."""

    label: str
    value: float
    annotation: str
    colour: str
    interval: tuple[float, float] | None = None
    baselines: Sequence[float] = ()
    hit: HitTestResult | None = None
    is_selected: bool = False
    starts_group: bool = False


class ScoreBar(NamedTuple):
    """A score as (value, low, high), and its baselines, all as proportions from 0 to 1."""

    label: str
    estimate: tuple[float, float, float]
    baselines: Sequence[float]
    annotation: str
    hit: HitTestResult


def _draw_baseline_marker(canvas: Canvas, baseline_index: int, x: float, y: float) -> None:
    """Draw a filled diamond (index 0), a hollow diamond (1) or a hollow circle, which also differ in greyscale."""
    theme = canvas.theme
    if baseline_index > 1:
        canvas.draw_rect(QRectF(x - 3.2, y - 3.2, 6.4, 6.4), theme.background, theme.foreground, 3.2)
        return
    diamond = build_polyline([(x - 4, y), (x, y - 5), (x + 4, y), (x, y + 5)], is_closed=True)
    if baseline_index == 0:
        canvas.draw_path(diamond, theme.background, 1, fill_colour=theme.secondary_accent)
    else:
        canvas.draw_path(diamond, theme.foreground, 1, fill_colour=theme.background)


def draw_baseline_legend(
    canvas: Canvas, baseline_labels: Sequence[str], swatches: Sequence[tuple[str, str]] = ()
) -> float:
    """Draw a legend along the top of the canvas, and return the y of its bottom edge.

    It lists the (label, colour) pairs in `swatches`, then the marker of each of `baseline_labels`.
    """
    labels = [*(label for label, _ in swatches), *baseline_labels]
    x = 0.0
    y = 8.0
    for entry_index, label in enumerate(labels):
        if x > 0 and x + 14 + measure_text_width(label, SMALL_FONT_SIZE) > canvas.width:
            x = 0
            y += 16
        if entry_index < len(swatches):
            _, colour = swatches[entry_index]
            canvas.draw_rect(QRectF(x, y - 5, 10, 10), colour)
        else:
            _draw_baseline_marker(canvas, entry_index - len(swatches), x + 5, y)
        x = canvas.draw_text(x + 14, y, label, SMALL_FONT_SIZE, canvas.theme.secondary_text).right() + 14
    return y - 8 + _LEGEND_HEIGHT


def draw_bar_chart(
    canvas: Canvas,
    top: float,
    bars: Sequence[Bar],
    scale: AxisScale,
    available_height: float,
    chance_level: float | None = None,
) -> float:
    """Draw `bars` from 0, with a dashed line at `chance_level`, and return the y of the chart's bottom edge."""
    theme = canvas.theme
    left_margin = max(measure_text_width(bar.label) for bar in bars) + 10
    right_margin = max(measure_text_width(bar.annotation, SMALL_FONT_SIZE) for bar in bars) + 12
    gap_counts = accumulate(bar.starts_group for bar in bars)
    # In row heights from the top.
    row_offsets = [row_index + 0.4 * gap_count for row_index, gap_count in enumerate(gap_counts)]
    row_height = min(26, max(16, (available_height - X_AXIS_HEIGHT) / (row_offsets[-1] + 1)))
    plot_width = max(100, canvas.width - left_margin - right_margin)
    plot_area = QRectF(left_margin, top, plot_width, row_height * (row_offsets[-1] + 1) + 3)
    chart = Chart(canvas, plot_area, scale, HIDDEN_AXIS)
    has_baselines = chance_level is not None or any(bar.baselines for bar in bars)
    for row_offset, bar in zip(row_offsets, bars, strict=True):
        y = top + (row_offset + 0.5) * row_height
        row_area = QRectF(0, top + row_offset * row_height, plot_area.right() + right_margin, row_height)
        if bar.is_selected:
            canvas.draw_highlight(row_area)
        canvas.draw_text(left_margin - 8, y, bar.label, alignment="right")
        if bar.annotation:
            bar_length = max(0.8, chart.map_x(bar.value) - left_margin)
            canvas.draw_rect(QRectF(left_margin, y - 0.33 * row_height, bar_length, 0.66 * row_height), bar.colour)
            # Beside a marker, the annotation would read as the marker's value, and the chance line would cross it.
            annotation_x = plot_area.right() if has_baselines else chart.map_x(max([bar.value, *(bar.interval or ())]))
            canvas.draw_text(annotation_x + 7, y, bar.annotation, SMALL_FONT_SIZE, theme.secondary_text)
        if bar.interval:
            canvas.draw_line(
                (chart.map_x(bar.interval[0]), y), (chart.map_x(bar.interval[1]), y), theme.foreground, 1.1
            )
        for baseline_index, baseline in enumerate(bar.baselines):
            _draw_baseline_marker(canvas, baseline_index, chart.map_x(baseline), y)
        if bar.hit:
            canvas.add_hit_area(row_area, bar.hit)
    if chance_level is not None:
        x = chart.map_x(chance_level)
        canvas.draw_line((x, plot_area.top()), (x, plot_area.bottom()), theme.secondary_text, 0.9, REFERENCE_DASHES)
    return plot_area.bottom() + X_AXIS_HEIGHT


def draw_probability_bars(
    canvas: Canvas, predictions: Sequence[tuple[str, float]], uses_full_range: bool = False
) -> None:
    """Draw a bar for each (label, probability), emphasising the first, which is the model's prediction.

    With `uses_full_range` the axis ends at 100%, and otherwise at the highest probability.
    """
    theme = canvas.theme
    bars = []
    for rank, (label, probability) in enumerate(predictions):
        colour = theme.accent if rank == 0 else theme.blend_with_background(theme.secondary_text, 0.5)
        bars.append(Bar(truncate_text(label, 32), 100 * probability, format_percent(probability), colour))
    upper_limit = 100 if uses_full_range else max(bar.value for bar in bars)
    draw_bar_chart(canvas, 0, bars, AxisScale("Probability (%)", 0, upper_limit), canvas.height)


def draw_score_bars(
    canvas: Canvas, scores: Sequence[ScoreBar], axis_title: str, baseline_labels: Sequence[str], selected_key: object
) -> None:
    """Draw `scores` as percentages under a legend, highlighting the one whose hit has the key `selected_key`."""
    colour = canvas.theme.blend_with_background(canvas.theme.accent, 0.45)
    bars = []
    for score in scores:
        percentage, lower_bound, upper_bound = (100 * proportion for proportion in score.estimate)
        bars.append(
            Bar(
                label=score.label,
                value=percentage,
                annotation=f"{percentage:.0f}% {score.annotation}",
                colour=colour,
                interval=(lower_bound, upper_bound),
                baselines=[100 * proportion for proportion in score.baselines],
                hit=score.hit,
                is_selected=score.hit.key == selected_key,
            )
        )
    legend_bottom = draw_baseline_legend(canvas, baseline_labels)
    draw_bar_chart(canvas, legend_bottom, bars, AxisScale(axis_title, 0, 100), canvas.height - legend_bottom)
