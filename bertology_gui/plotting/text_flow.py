"""Rows of words that wrap like running text."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.theme import WORD_FONT_SIZE, measure_text_width

_MAX_QUOTATION_LENGTH = 200


class WordBox(NamedTuple):
    """A word in running text.

    A `line_colour` underlines it or, with `is_struck_through`, strikes it through. The window scrolls to a word that
    has `is_scroll_target`.
    """

    text: str
    fill_colour: str | None = None
    outline_colour: str | None = None
    text_colour: str | None = None
    line_colour: str | None = None
    is_struck_through: bool = False
    hit: HitTestResult | None = None
    is_scroll_target: bool = False


def wrap_boxes(widths: Sequence[float], left: float, right: float, is_right_to_left: bool) -> list[tuple[int, float]]:
    """Wrap boxes of `widths` px between `left` and `right`, and return each box's line index (from 0) and left edge."""
    positions = []
    line_index = 0
    line_width = 0.0
    for width in widths:
        if line_width > 0 and line_width + width > right - left:
            line_index += 1
            line_width = 0.0
        positions.append((line_index, line_width))
        line_width += width
    if not is_right_to_left:
        return [(line_index, left + offset) for line_index, offset in positions]
    boxes = list(zip(positions, widths, strict=True))
    right_edge = left + max(offset + width for (_, offset), width in boxes)
    return [(line_index, right_edge - offset - width) for (line_index, offset), width in boxes]


def draw_word_flow(
    canvas: Canvas,
    word_boxes: Sequence[WordBox],
    area: QRectF,
    is_right_to_left: bool = False,
    font_size: int = WORD_FONT_SIZE,
    padding: int = 12,
) -> float:
    """Draw `word_boxes` from the top of `area`, wrapped to its width, and return the y of the bottom edge."""
    line_height = round(1.8 * font_size)
    if not word_boxes:
        return area.top() + line_height
    widths = [measure_text_width(word_box.text, font_size) + padding for word_box in word_boxes]
    positions = wrap_boxes(widths, area.left(), area.right(), is_right_to_left)
    for word_box, (line_index, x), width in zip(word_boxes, positions, widths, strict=True):
        box_area = QRectF(x, area.top() + line_index * line_height, width - min(2, padding / 3), line_height - 3)
        canvas.extend_bounds(box_area)
        if word_box.fill_colour or word_box.outline_colour:
            canvas.draw_rect(box_area, word_box.fill_colour, word_box.outline_colour, min(4, padding))
        canvas.draw_text(
            box_area.center().x(), box_area.center().y(), word_box.text, font_size, word_box.text_colour, "centre"
        )
        if word_box.line_colour:
            y = box_area.center().y() + 1 if word_box.is_struck_through else box_area.bottom() - 2.5
            inset = padding / 3
            canvas.draw_line((box_area.left() + inset, y), (box_area.right() - inset, y), word_box.line_colour, 1.2)
        if word_box.is_scroll_target:
            canvas.selected_area = box_area
        if word_box.hit:
            canvas.add_hit_area(box_area, word_box.hit)
    line_count = positions[-1][0] + 1
    return area.top() + line_height * line_count


def quote_text(text: str) -> str:
    """Return `text`, truncated if it is long, in curly quotation marks."""
    return f"“{truncate_text(text, _MAX_QUOTATION_LENGTH)}”"
