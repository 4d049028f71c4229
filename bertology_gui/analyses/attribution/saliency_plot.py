"""Saliency plots: the sentence highlighted by each method, and the methods' scores side by side."""

import math
from collections.abc import Sequence
from itertools import batched, pairwise

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.attribution.options import SALIENCY_METHODS
from bertology_gui.analyses.attribution.saliency import UNSIGNED_METHODS, SaliencyResult
from bertology_gui.analyses.attribution.saliency_table import SaliencyTableResult
from bertology_gui.analyses.decisions.targets import TargetInfo
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import WordBox, draw_word_flow, quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, Theme, measure_text_width
from bertology_gui.text.decimals import format_decimal

SENTENCES_PER_PAGE = 40
# A negative score is underlined if its magnitude is above this proportion of the largest magnitude.
_MIN_UNDERLINED_INTENSITY = 0.05


def _get_display_forms(target_info: TargetInfo) -> list[str]:
    """Return the sentence's words, with a language model's target and foil in the blank."""
    sentence = target_info.sentence
    if not target_info.task and target_info.focus_index is not None:
        filler = f"{target_info.target} / {target_info.foil}" if target_info.foil else target_info.target
        sentence = sentence.replace_word(target_info.focus_index, filler)
    return [truncate_text(form) for form in sentence.forms]


def _get_max_magnitude(scores: np.ndarray) -> float:
    """Return the largest absolute score, or 1 if all are zero or NaN."""
    return float(np.abs(np.nan_to_num(scores)).max()) or 1


def _get_score_colour(theme: Theme, method: str, score: float) -> str:
    """Return the colour of a score. Norms have their own, so that they do not look like evidence for the target."""
    if method in UNSIGNED_METHODS:
        return theme.series_colours[2]
    return theme.accent if score >= 0 else theme.secondary_accent


def describe_target(target_info: TargetInfo) -> str:
    """Return a phrase for titles and captions, such as: “are” rather than “is”."""
    description = quote_text(target_info.target)
    if target_info.foil:
        description += f" rather than {quote_text(target_info.foil)}"
    if target_info.task == ModelTask.TAGS:
        description += f" for {quote_text(target_info.sentence.forms[target_info.focus_index or 0])}"
    return description


def _build_caption(result: SaliencyResult) -> str:
    target = describe_target(result.target_info)
    return f"Each word's influence on the choice of {target} by {result.provenance.model_title}."


def _build_chips(theme: Theme, result: SaliencyResult, method: str, is_clickable: bool) -> list[WordBox]:
    """Return the words shaded by their scores, with “‖” between a pair's texts and “…” where words are skipped."""
    target_info = result.target_info
    sentence = target_info.sentence
    scores = result.scores_by_method[method]
    can_change_focus = is_clickable and target_info.focus_index is not None
    max_magnitude = _get_max_magnitude(scores)
    forms = _get_display_forms(target_info)
    word_indexes = target_info.visible_words if target_info.task else range(len(forms))
    chips = []
    for previous_index, word_index in pairwise([-1, *word_indexes]):
        if sentence.second_start and previous_index < sentence.segment_ranges[1].start <= word_index:
            chips.append(WordBox("‖", text_colour=theme.secondary_text))
        if word_index > previous_index + 1:
            chips.append(WordBox("…", text_colour=theme.secondary_text))
        form = forms[word_index]
        score = float(scores[word_index]) if word_index < len(scores) else math.nan
        is_answer = word_index in target_info.answer_words
        tooltip = quote_text(form) if math.isnan(score) else f"{quote_text(form)}: {format_decimal(score, 3)}"
        if can_change_focus:
            hit = HitTestResult(f"{tooltip}. Click to explain this word instead.", word_index=word_index)
        else:
            hit = HitTestResult(tooltip)
        outline = theme.foreground if is_answer else None
        if math.isnan(score):
            chips.append(
                WordBox(form, text_colour=None if is_answer else theme.secondary_text, outline_colour=outline, hit=hit)
            )
        else:
            intensity = abs(score) / max_magnitude
            fill = theme.blend_with_background(_get_score_colour(theme, method, score), 0.6 * intensity)
            underline = theme.secondary_accent if score < 0 and intensity > _MIN_UNDERLINED_INTENSITY else None
            chips.append(WordBox(form, fill, line_colour=underline, outline_colour=outline, hit=hit))
    return chips


def _draw_highlights(canvas: Canvas, result: SaliencyResult, top: float, is_clickable: bool = True) -> float:
    """Draw the sentence once per method, and return the bottom edge in px."""
    is_narrow = canvas.width < 500
    is_right_to_left = result.target_info.sentence.is_right_to_left
    left = (
        0 if is_narrow else max(measure_text_width(title, SMALL_FONT_SIZE) for title in SALIENCY_METHODS.values()) + 14
    )
    for method in result.scores_by_method:
        canvas.draw_text(0, top + 12, SALIENCY_METHODS[method], SMALL_FONT_SIZE, canvas.theme.secondary_text)
        if is_narrow:
            top += 22
        chips = _build_chips(canvas.theme, result, method, is_clickable)
        top = draw_word_flow(canvas, chips, QRectF(left, top, canvas.width - left, 0), is_right_to_left) + 6
    return top


def plot_saliency_highlights(result: SaliencyResult) -> Figure:
    """Plot the sentence once per method, with each word shaded by its score."""
    target_info = result.target_info
    legend = (
        f"{target_info.score_formula} = {format_decimal(result.target_score)} nats. A stronger shade is more "
        f"influence, scaled within each method; underlined words count against {quote_text(target_info.target)}."
    )

    def draw_figure(canvas: Canvas) -> None:
        bottom = _draw_highlights(canvas, result, 0)
        canvas.draw_wrapped_text(0, bottom + 8, legend, SMALL_FONT_SIZE, canvas.width)

    title = f"Influence on {truncate_text(describe_target(target_info), 70)}" if target_info.task else "Influence"
    return Figure(title, draw_figure, result.build_table, _build_caption(result), result.methods_text)


def plot_saliency_table(result: SaliencyTableResult, page_index: int | None = None) -> Figure:
    """Plot all sentences, or the SENTENCES_PER_PAGE of a 0-based page. The figure's table always has all sentences."""
    page_results = result.example_results
    if page_index is not None:
        start = page_index * SENTENCES_PER_PAGE
        page_results = page_results[start : start + SENTENCES_PER_PAGE]

    def draw_figure(canvas: Canvas) -> None:
        if len(page_results) > SENTENCES_PER_PAGE:
            raise InputError(
                f"A figure holds at most {SENTENCES_PER_PAGE} sentences; got {len(page_results):,}. Save the "
                "table instead."
            )
        top = 0.0
        for example, saliency in page_results:
            target = describe_target(saliency.target_info)
            heading = f"{truncate_text(example.name, 24)}.  {target}: {format_decimal(saliency.target_score)} nats"
            canvas.draw_text(0, top + 9, truncate_text(heading, int(canvas.width / 6)), SMALL_FONT_SIZE, is_bold=True)
            top = _draw_highlights(canvas, saliency, top + 20, is_clickable=False) + 6
        legend = (
            "A stronger shade is more influence, scaled within each line; underlined words count against the target."
        )
        canvas.draw_wrapped_text(0, top + 4, legend, SMALL_FONT_SIZE, canvas.width)

    caption = f"Each word's influence on the choices of {result.provenance.model_title} in {result.title}."
    return Figure(
        f"Influence in {truncate_text(result.title)}", draw_figure, result.build_table, caption, result.methods_text
    )


def _draw_bar_column(
    canvas: Canvas, method: str, scores: np.ndarray, word_indexes: list[int], first_cell: QRectF
) -> None:
    """Draw one method's heading and a bar per word, from `first_cell` down. All of `scores` set the scale."""
    left = first_cell.left()
    top = first_cell.top()
    row_height = first_cell.height()
    canvas.draw_text(left + 12, top - 14, SALIENCY_METHODS[method], BODY_FONT_SIZE)
    min_score = min(0, np.nan_to_num(scores).min())
    max_score = max(0, np.nan_to_num(scores).max())
    pixels_per_unit = (first_cell.width() - 72) / ((max_score - min_score) or 1)
    decimal_places = 2 if _get_max_magnitude(scores) >= 1 else 3
    zero_x = left + 62 - min_score * pixels_per_unit
    for row_index, word_index in enumerate(word_indexes):
        score = float(scores[word_index])
        if math.isnan(score):
            continue
        y = top + (row_index + 0.5) * row_height
        bar = QRectF(zero_x, y - 0.3 * row_height, score * pixels_per_unit, 0.6 * row_height).normalized()
        canvas.draw_rect(bar, _get_score_colour(canvas.theme, method, score))
        canvas.draw_text(left + 52, y, format_decimal(score, decimal_places), SMALL_FONT_SIZE, alignment="right")
    canvas.draw_line((zero_x, top), (zero_x, top + row_height * len(word_indexes)), canvas.theme.secondary_text, 0.8)


def plot_saliency_bars(result: SaliencyResult) -> Figure:
    """Plot a row per word and a column of bars per method."""
    forms = _get_display_forms(result.target_info)
    methods = list(result.scores_by_method)
    is_unscored = np.isnan(np.stack(list(result.scores_by_method.values()))).all(0)
    scored_words = np.flatnonzero(~is_unscored).tolist() or [0]

    def draw_figure(canvas: Canvas) -> None:
        label_width = max(measure_text_width(forms[word_index]) for word_index in scored_words) + 12
        row_height = min(27, max(16, (canvas.height - 54) / len(scored_words)))
        rows_per_block = len(scored_words)
        columns_per_block = len(methods)
        if canvas.is_exporting:
            # A narrow page splits the methods over several blocks instead of shrinking the font.
            columns_per_block = min(len(methods), max(1, int((canvas.width - label_width) / 130)))
        elif row_height <= 16:
            # On screen the headings repeat, so that some are visible at any scroll position.
            rows_per_block = max(10, int(canvas.height / row_height) - 2)
        column_width = min(340, max(130, (canvas.width - label_width) / columns_per_block))

        def draw_block(word_indexes: list[int], block_methods: Sequence[str]) -> None:
            top = canvas.bounds.bottom() + 28
            block_width = label_width + column_width * len(block_methods)
            for row_index, word_index in enumerate(word_indexes):
                if row_index % 2 == 0:
                    canvas.draw_rect(
                        QRectF(0, top + row_index * row_height, block_width, row_height), canvas.theme.highlight
                    )
                canvas.draw_text(
                    label_width - 8, top + (row_index + 0.5) * row_height, forms[word_index], alignment="right"
                )
            for column_index, method in enumerate(block_methods):
                first_cell = QRectF(label_width + column_index * column_width, top, column_width, row_height)
                _draw_bar_column(canvas, method, result.scores_by_method[method], word_indexes, first_cell)

        for block_methods in batched(methods, columns_per_block, strict=False):
            for start in range(0, len(scored_words), rows_per_block):
                draw_block(scored_words[start : start + rows_per_block], block_methods)
        if result.completeness:
            step_count, score_change, gap = result.completeness
            note = (
                f"Integrated gradients: {step_count} steps; the scores should sum to {format_decimal(score_change)} "
                f"nats and miss that by {format_decimal(abs(gap), 3)}."
            )
            canvas.draw_wrapped_text(0, canvas.bounds.bottom() + 15, note, SMALL_FONT_SIZE, canvas.width)

    caption = f"{_build_caption(result)} Signed scores are in nats, and each column has its own scale."
    return Figure("Scores", draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.45)
