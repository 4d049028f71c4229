"""A categorical palette that is larger than the theme's series colours, and its legend."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.text_flow import wrap_boxes
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, Theme, measure_text_width

MAX_CATEGORY_COLOURS = 12
_LIGHT_THEME_EXTRA_COLOURS = ("#3b2a8c", "#8a1f4d", "#8f9a1d", "#e0697c", "#1fb0a6", "#6b4423")
_DARK_THEME_EXTRA_COLOURS = ("#9488f0", "#e8557f", "#b5d94a", "#ffc9b0", "#3fe0e0", "#b08a62")
_LINE_HEIGHT = 17


def build_category_palette(theme: Theme) -> tuple[str, ...]:
    """Return `MAX_CATEGORY_COLOURS` colours, followed by one that all further categories share."""
    is_greyscale = QColor(theme.accent).saturation() == 0
    if is_greyscale:
        extra_colours = theme.series_colours
    elif QColor(theme.background).lightness() < 128:
        extra_colours = _DARK_THEME_EXTRA_COLOURS
    else:
        extra_colours = _LIGHT_THEME_EXTRA_COLOURS
    # The last series colour resembles the first, so it is used last.
    return (
        *theme.series_colours[:-1],
        *extra_colours,
        theme.series_colours[-1],
        theme.blend_with_background(theme.secondary_text, 0.45),
    )


def draw_category_legend(
    canvas: Canvas, category_names: Sequence[str], hits: Sequence[HitTestResult] = (), selected_index: int | None = None
) -> float:
    """Draw a legend of category colours along the top of the canvas, and return the y of its bottom edge."""
    labels = [truncate_text(name, 22) for name in category_names]
    if not labels:
        return 0
    palette = build_category_palette(canvas.theme)
    widths = [measure_text_width(label, SMALL_FONT_SIZE) + 25 for label in labels]
    positions = wrap_boxes(widths, 0, canvas.width, False)
    for category_index, (label, width, (line_index, x)) in enumerate(zip(labels, widths, positions, strict=True)):
        area = QRectF(x, line_index * _LINE_HEIGHT, width - 4, _LINE_HEIGHT)
        if category_index == selected_index:
            canvas.draw_highlight(area)
        canvas.draw_dot(x + 8, area.center().y(), 4, palette[min(category_index, MAX_CATEGORY_COLOURS)])
        canvas.draw_text(x + 16, area.center().y(), label, SMALL_FONT_SIZE)
        if hits:
            canvas.add_hit_area(area, hits[category_index])
    line_count = positions[-1][0] + 1
    return line_count * _LINE_HEIGHT + 4
