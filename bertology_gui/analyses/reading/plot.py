"""Plots a running text with each word's surprisal below it."""

import math

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.reading import ReadingResult
from bertology_gui.analyses.surprisal.plot import get_surprisal_label
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import quote_text, wrap_boxes
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.segmentation import add_rtl_marks, is_right_to_left

WORDS_PER_PAGE = 200
_MAX_SHADED_SURPRISAL = 20  # bits
_LINE_HEIGHT = 42  # px


def plot_text_surprisal(result: ReadingResult, text_index: int = 0, start_index: int = 0) -> Figure:
    """Plot one page of one text, beginning at word `start_index` (from 0). The figure's table covers all texts."""
    page_slice = slice(start_index, start_index + WORDS_PER_PAGE)
    words = result.texts.texts[text_index].words[page_slice]
    page_surprisal = result.scores[text_index].surprisal[page_slice]
    surprisal_label = get_surprisal_label(result.provenance.is_causal)

    def draw_page(canvas: Canvas) -> None:
        theme = canvas.theme
        labels = [truncate_text(word, 30) for word in words]
        widths = [max(measure_text_width(label), 22) + 9 for label in labels]
        positions = wrap_boxes(widths, 0, canvas.width, is_right_to_left(" ".join(words)))
        for index, ((line_index, x), surprisal) in enumerate(zip(positions, page_surprisal.tolist(), strict=True)):
            area = QRectF(x, line_index * _LINE_HEIGHT, widths[index] - 2, 22)
            opacity = 0.6 * np.clip(np.nan_to_num(surprisal) / _MAX_SHADED_SURPRISAL, 0, 1)
            canvas.draw_rect(area, theme.blend_with_background(theme.accent, opacity), corner_radius=3)
            canvas.draw_text(
                area.center().x(), area.center().y(), add_rtl_marks(labels[index]), BODY_FONT_SIZE, alignment="centre"
            )
            value_text = "–"
            tooltip = f"Word {start_index + index + 1:,}, {quote_text(words[index])}"
            if not math.isnan(surprisal):
                value_text = f"{surprisal:.1f}"
                tooltip += f": {surprisal:.2f} bits"
            canvas.draw_text(
                area.center().x(), area.bottom() + 8, value_text, SMALL_FONT_SIZE - 1, theme.secondary_text, "centre"
            )
            canvas.add_hit_area(area, HitTestResult(tooltip))

    range_text = f"words {start_index + 1:,} to {start_index + len(words):,}"
    caption = (
        f"{surprisal_label} of {range_text} of {result.texts.title} under {result.provenance.model_title}. "
        "Darker is more surprising."
    )
    return Figure(f"{surprisal_label}, {range_text}", draw_page, result.build_table, caption, result.methods_text)
