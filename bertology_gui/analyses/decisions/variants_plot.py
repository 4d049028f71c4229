"""A table of variants of a text, each with the model's answer, shared by the reduction and perturbation plots."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text, wrap_text
from bertology_gui.plotting.text_flow import WordBox, draw_word_flow, quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, Theme, measure_text_width
from bertology_gui.text.formatting import format_percent

# Sizes are in px.
_LINE_HEIGHT = 23
_ANSWER_LINE_HEIGHT = 17
_CHIP_PADDING = 6
_BAR_WIDTH = 64
_PERCENTAGE_WIDTH = 52
_MIN_WIDE_LAYOUT_WIDTH = 520


class TextVariant(NamedTuple):
    """One row of the table. `is_flip` is true if the answer differs from the answer to the original text."""

    label: str
    chips: list[WordBox]
    answer: str
    confidence: float
    is_flip: bool


def build_deleted_chip(theme: Theme, word: str) -> WordBox:
    return WordBox(
        truncate_text(word),
        text_colour=theme.secondary_text,
        line_colour=theme.secondary_accent,
        is_struck_through=True,
    )


def _measure_chips(chips: Sequence[WordBox]) -> float:
    """Return the width in px of `chips` on one line."""
    return sum(measure_text_width(chip.text) + _CHIP_PADDING for chip in chips)


def _draw_chips(canvas: Canvas, chips: list[WordBox], area: QRectF, right_to_left: bool) -> float:
    """Draw `chips` in `area`, and return their bottom edge in px."""
    if right_to_left:
        area.setLeft(max(area.left(), area.right() - _measure_chips(chips) - 1))
        # A chip may hold a word and its punctuation; right-to-left marks keep them in order.
        chips = [chip if chip.text.isalnum() else chip._replace(text=f"\u200f{chip.text}\u200f") for chip in chips]
    return draw_word_flow(canvas, chips, area, right_to_left, BODY_FONT_SIZE, _CHIP_PADDING)


def draw_variants(
    canvas: Canvas, variants: Sequence[TextVariant], headings: tuple[str, str], right_to_left: bool, top: float = 0
) -> float:
    """Draw one row per variant, and return the bottom edge in px. `headings` title the labels and the confidences.

    On a narrow canvas, such as a journal column, the label and the answer are drawn above the text.
    """
    theme = canvas.theme
    is_narrow = canvas.width < _MIN_WIDE_LAYOUT_WIDTH
    label_heading, confidence_heading = headings
    labels = [label_heading, *(variant.label for variant in variants)]
    text_left = min(max(measure_text_width(label, SMALL_FONT_SIZE) for label in labels), 170) + 16
    max_answer_width = max(50, *(measure_text_width(variant.answer, BODY_FONT_SIZE, True) for variant in variants))
    answer_width = min(max_answer_width, 0.24 * canvas.width) + 12
    if is_narrow:
        right = canvas.width
        answer_left = right - answer_width - measure_text_width(confidence_heading, SMALL_FONT_SIZE)
    else:
        max_text_width = max(160, *(_measure_chips(variant.chips) for variant in variants))
        right = min(canvas.width, text_left + max_text_width + 24 + answer_width + _BAR_WIDTH + _PERCENTAGE_WIDTH)
        answer_left = right - answer_width - _BAR_WIDTH - _PERCENTAGE_WIDTH
    canvas.draw_text(4, top + 9, label_heading, SMALL_FONT_SIZE, theme.secondary_text)
    canvas.draw_text(answer_left, top + 9, "Answer", SMALL_FONT_SIZE, theme.secondary_text)
    canvas.draw_text(right - 4, top + 9, confidence_heading, SMALL_FONT_SIZE, theme.secondary_text, "right")
    top += 20
    for variant in variants:
        canvas.draw_line((0, top), (right, top), theme.border, 0.7)
        colour = theme.secondary_accent if variant.is_flip else theme.accent
        answer_colour = colour if variant.is_flip else None
        y = top + 3 + _LINE_HEIGHT / 2 - 1
        canvas.draw_text(4, y, truncate_text(variant.label, 30), SMALL_FONT_SIZE, theme.secondary_text)
        answer_lines = wrap_text(truncate_text(variant.answer, 90), BODY_FONT_SIZE, answer_width - 8) or [""]
        for line_index, line in enumerate(answer_lines):
            line_y = y + _ANSWER_LINE_HEIGHT * line_index
            canvas.draw_text(answer_left, line_y, line, BODY_FONT_SIZE, answer_colour, is_bold=variant.is_flip)
        answer_bottom = top + 6 + _ANSWER_LINE_HEIGHT * len(answer_lines)
        if is_narrow:
            text_area = QRectF(0, answer_bottom, right, 0)
        else:
            text_area = QRectF(text_left, top + 3, answer_left - text_left - 14, 0)
            bar_left = right - _PERCENTAGE_WIDTH - _BAR_WIDTH
            canvas.draw_rect(QRectF(bar_left, y - 4, _BAR_WIDTH, 8), theme.highlight)
            canvas.draw_rect(QRectF(bar_left, y - 4, _BAR_WIDTH * variant.confidence, 8), colour)
        canvas.draw_text(right - 4, y, format_percent(variant.confidence), SMALL_FONT_SIZE, alignment="right")
        bottom = max(answer_bottom, _draw_chips(canvas, variant.chips, text_area, right_to_left))
        tooltip = f"{quote_text(variant.answer)}, {format_percent(variant.confidence)}"
        canvas.add_hit_area(QRectF(0, top, right, bottom - top), HitTestResult(tooltip))
        top = bottom + 1
    return top
