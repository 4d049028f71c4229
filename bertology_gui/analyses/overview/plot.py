"""Plots a sentence in aligned tiers: words, tokens, tags and surprisal."""

import math
from collections.abc import Sequence
from itertools import accumulate, repeat

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.overview import OverviewResult
from bertology_gui.analyses.surprisal.plot import get_surprisal_label
from bertology_gui.engine.trace import MAX_TRACE_TOKENS
from bertology_gui.formats.tables.output import Table, append_gold_column
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import quote_text, wrap_boxes
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, WORD_FONT_SIZE, measure_text_width
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import is_right_to_left
from bertology_gui.text.sentence import SEGMENT_LABELS

# Lengths are in px.
_TOKEN_PADDING = 9
_MAX_BAR_HEIGHT = 34
_LINE_SPACING = 12


def plot_tiers(
    result: OverviewResult, selected_word_index: int | None = None, gold_upos: Sequence[str] | None = None
) -> Figure:
    """Plot the tiers of one sentence. `gold_upos` adds a tier with a corpus's parts of speech."""

    def draw_sentence(canvas: Canvas) -> None:
        _TierRenderer(canvas, result, _get_bar_limit([result]), selected_word_index, gold_upos).draw_sentence(0)

    caption = f"{quote_text(result.sentence.text)} as {result.provenance.model_title} reads it."
    return Figure(
        "Words",
        draw_sentence,
        lambda: append_gold_column(result.build_table(), gold_upos),
        caption,
        result.methods_text,
    )


def plot_pair_tiers(
    results: Sequence[OverviewResult], selected_sentence_index: int, selected_word_index: int | None
) -> Figure:
    """Plot sentence A above sentence B, with their bars on one scale. A hit's key is its sentence's index."""

    def draw_sentences(canvas: Canvas) -> None:
        top = 0.0
        for sentence_index, result in enumerate(results):
            word_index = selected_word_index if sentence_index == selected_sentence_index else None
            renderer = _TierRenderer(canvas, result, _get_bar_limit(results), word_index, sentence_index=sentence_index)
            top = renderer.draw_sentence(top)

    def build_table() -> Table:
        tables = [result.build_table() for result in results]
        rows = [(letter, *row) for letter, table in zip(SEGMENT_LABELS, tables, strict=True) for row in table.rows]
        return Table(("sentence", *tables[0].columns), rows)

    first_text, second_text = (quote_text(result.sentence.text) for result in results)
    caption = f"(A) {first_text} and (B) {second_text} as {results[0].provenance.model_title} reads each on its own."
    methods_text = max((result.methods_text for result in results), key=len)
    return Figure("Words, each sentence read on its own", draw_sentences, build_table, caption, methods_text)


def _get_bar_limit(results: Sequence[OverviewResult]) -> float:
    """Return the surprisal, in bits, of a bar of full height."""
    return max([10.0, *(np.nan_to_num(result.surprisal).max() for result in results if result.surprisal is not None)])


def _measure_tokens(tokens: list[str]) -> float:
    """Return the total width of the tokens' boxes, in px."""
    return sum(measure_text_width(token, SMALL_FONT_SIZE) + _TOKEN_PADDING for token in tokens)


class _TierRenderer:
    """Draws one sentence's tiers, wrapped to the canvas width. `sentence_index` is its index in a pair."""

    def __init__(
        self,
        canvas: Canvas,
        result: OverviewResult,
        bar_limit: float,
        selected_word_index: int | None,
        gold_upos: Sequence[str] | None = None,
        sentence_index: int | None = None,
    ) -> None:
        self._canvas = canvas
        self._result = result
        self._bar_limit = bar_limit
        self._selected_word_index = selected_word_index
        self._gold_upos = gold_upos
        self._sentence_index = sentence_index
        self._heights_by_tier = {
            "Word": 30,
            "Tokens": 26,
            "Part of speech": 24 if result.upos else 0,
            "Gold tag": 20 if gold_upos else 0,
            "Tag": 24 if result.tags else 0,
        }
        if result.surprisal is not None:
            self._heights_by_tier[get_surprisal_label(result.provenance.is_causal)] = _MAX_BAR_HEIGHT + 20
        offsets = accumulate(self._heights_by_tier.values(), initial=0)
        self._offsets_by_tier = dict(zip(self._heights_by_tier, offsets, strict=False))

    def draw_sentence(self, top: float) -> float:
        """Draw the sentence from `top` downwards, and return the bottom edge."""
        canvas = self._canvas
        sentence = self._result.sentence
        line_height = sum(self._heights_by_tier.values())
        left = max(measure_text_width(tier, SMALL_FONT_SIZE) for tier in self._heights_by_tier) + 12
        widths = self._compute_word_widths(canvas.width - left - 1)
        for word_range, text in zip(sentence.segment_ranges, sentence.segment_texts, strict=True):
            word_indices = word_range[:MAX_TRACE_TOKENS]
            positions = wrap_boxes(
                [widths[index] for index in word_indices], left, canvas.width, is_right_to_left(text)
            )
            right_edges_by_line: dict[int, list[float]] = {}
            for word_index, (line_index, x) in zip(word_indices, positions, strict=True):
                y = top + line_index * (line_height + _LINE_SPACING)
                self._draw_word(word_index, QRectF(x, y, widths[word_index], line_height))
                right_edges_by_line.setdefault(line_index, []).append(x + widths[word_index])
            for right_edges in right_edges_by_line.values():
                self._draw_tier_labels(top)
                if self._result.surprisal is not None:
                    baseline_y = top + line_height - 3
                    canvas.draw_line((left, baseline_y), (max(right_edges), baseline_y), canvas.theme.border)
                top += line_height + _LINE_SPACING
        if (omitted_count := len(sentence.segment_ranges[-1]) - MAX_TRACE_TOKENS) > 0:
            message = f"The table has {format_count(omitted_count, 'more word')}."
            canvas.draw_wrapped_text(left, top + 4, message, SMALL_FONT_SIZE, canvas.width - left)
        return top

    def _compute_word_widths(self, available_width: float) -> list[float]:
        """Return each word's column width (px), with extra padding if the sentence is narrower than one line."""
        result = self._result
        widths = [
            max(
                measure_text_width(truncate_text(form), WORD_FONT_SIZE),
                _measure_tokens(tokens),
                measure_text_width(tag, SMALL_FONT_SIZE, True),
                34,
            )
            + 10
            for form, tokens, tag in zip(
                result.sentence.forms, result.tokens_by_word, result.tags or repeat(""), strict=False
            )
        ]
        padding = min(14, max(0, (available_width - sum(widths)) / len(widths)))
        return [width + padding for width in widths]

    def _draw_tier_labels(self, top: float) -> None:
        canvas = self._canvas
        for tier, height in self._heights_by_tier.items():
            if not height:
                continue
            y = top + self._offsets_by_tier[tier] + height - 13
            if tier == "Word" and self._sentence_index is not None:
                canvas.draw_text(
                    0, y, f"Sentence {SEGMENT_LABELS[self._sentence_index]}", SMALL_FONT_SIZE, is_bold=True
                )
            else:
                canvas.draw_text(0, y, tier, SMALL_FONT_SIZE, canvas.theme.secondary_text)

    def _draw_word(self, word_index: int, cell: QRectF) -> None:
        """Draw every tier of one word in `cell`."""
        canvas = self._canvas
        result = self._result
        theme = canvas.theme
        centre_x = cell.center().x()
        if word_index == self._selected_word_index:
            canvas.draw_highlight(cell)
        form = truncate_text(result.sentence.words[word_index].form)
        colour = theme.secondary_accent if word_index in result.unknown_word_indices else None
        canvas.draw_text(centre_x, cell.top() + 16, form, WORD_FONT_SIZE, colour, "centre")
        tokens = result.tokens_by_word[word_index]
        self._draw_tokens(tokens[::-1] if is_right_to_left(form) else tokens, cell)
        self._draw_tags(word_index, cell)
        if result.surprisal is not None and not math.isnan(surprisal := result.surprisal[word_index]):
            bar_height = max(0.0, surprisal) / self._bar_limit * _MAX_BAR_HEIGHT
            canvas.draw_rect(QRectF(centre_x - 9, cell.bottom() - 3 - bar_height, 18, bar_height), theme.accent)
            canvas.draw_text(
                centre_x, cell.bottom() - 11 - bar_height, f"{surprisal:.1f}", SMALL_FONT_SIZE, alignment="centre"
            )
        if result.surprisal is None:
            tooltip = f"Select {quote_text(form)}"
        else:
            tooltip = f"Mask {quote_text(form)} and see what the model expects"
        canvas.add_hit_area(cell, HitTestResult(tooltip, word_index=word_index, key=self._sentence_index))

    def _draw_tokens(self, tokens: list[str], cell: QRectF) -> None:
        canvas = self._canvas
        x = cell.center().x() - _measure_tokens(tokens) / 2
        for token in tokens:
            box = QRectF(x + 1, cell.top() + self._offsets_by_tier["Tokens"] + 3, _measure_tokens([token]) - 2, 20)
            canvas.draw_rect(box, canvas.theme.highlight, canvas.theme.border, 3, 0.7)
            canvas.draw_text(box.center().x(), box.center().y(), token, SMALL_FONT_SIZE, alignment="centre")
            x = box.right() + 1

    def _draw_tags(self, word_index: int, cell: QRectF) -> None:
        """Draw the word's probed part of speech, gold part of speech and predicted tag, where they exist."""
        canvas = self._canvas
        result = self._result
        theme = canvas.theme
        x = cell.center().x()
        if result.upos:
            y = cell.top() + self._offsets_by_tier["Part of speech"] + 12
            canvas.draw_text(x, y, result.upos[word_index], SMALL_FONT_SIZE, theme.secondary_text, "centre")
        if self._gold_upos:
            gold_tag = self._gold_upos[word_index]
            is_mismatch = bool(result.upos and result.upos[word_index] != gold_tag)
            y = cell.top() + self._offsets_by_tier["Gold tag"] + 8
            canvas.draw_text(
                x,
                y,
                gold_tag,
                SMALL_FONT_SIZE,
                theme.secondary_accent if is_mismatch else theme.secondary_text,
                "centre",
                is_mismatch,
            )
        if result.tags:
            tag = result.tags[word_index]
            is_tagged = tag != "O"
            y = cell.top() + self._offsets_by_tier["Tag"] + 12
            canvas.draw_text(
                x, y, tag, SMALL_FONT_SIZE, theme.accent if is_tagged else theme.secondary_text, "centre", is_tagged
            )
