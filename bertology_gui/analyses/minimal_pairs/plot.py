"""Plots a minimal pair: the surprisal of whole sentences, and of their aligned words."""

import math

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.minimal_pairs import SENTENCE_LABELS, MinimalPairResult
from bertology_gui.analyses.surprisal.plot import get_surprisal_label
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import X_AXIS_HEIGHT, AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.markers import draw_marker_legend
from bertology_gui.plotting.surprisal_profiles import SurprisalProfile, build_value_scale, draw_profiles
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import WORD_FONT_SIZE
from bertology_gui.text.formatting import format_probability_ratio
from bertology_gui.text.segmentation import add_rtl_marks

# A smaller margin, in bits, would be printed as 0.00.
_MIN_MARGIN = 0.005


def _get_forms_by_column(result: MinimalPairResult) -> list[list[str]]:
    """Return every sentence's word in each alignment column, with a dash for a gap."""
    forms_by_column = []
    for word_indices in result.aligned_columns:
        indexed_scores = zip(word_indices, result.scores, strict=True)
        forms_by_column.append(
            ["–" if index is None else score.sentence.words[index].form for index, score in indexed_scores]
        )
    return forms_by_column


def _build_short_labels(result: MinimalPairResult) -> list[str]:
    """Return each sentence's letter, followed by its words in the columns where the sentences differ."""
    differing_columns = [forms for forms in _get_forms_by_column(result) if len(set(forms)) > 1]
    labels = []
    for sentence_index in range(len(result.scores)):
        differing_text = " … ".join(forms[sentence_index] for forms in differing_columns)
        labels.append(f"{SENTENCE_LABELS[sentence_index]}: {truncate_text(differing_text, 40)}")
    return labels


def _quote_sentences(result: MinimalPairResult) -> str:
    return " and ".join(quote_text(score.sentence.text) for score in result.scores)


def _describe_preference(result: MinimalPairResult) -> str:
    """Return a sentence that compares the two most probable sentences."""
    best_index, second_index = np.argsort(result.total_surprisal, kind="stable")[:2]
    best_label = SENTENCE_LABELS[best_index]
    second_label = SENTENCE_LABELS[second_index]
    margin = float(result.total_surprisal[second_index] - result.total_surprisal[best_index])
    if margin < _MIN_MARGIN:
        return f"The model does not prefer {best_label} or {second_label} to the other."
    description = f"The model prefers {best_label} to {second_label} by {margin:.2f} bits"
    # A difference between pseudo-log-likelihoods is not a probability ratio.
    if result.provenance.is_causal or result.uses_slot_method:
        description += f", {format_probability_ratio(margin * math.log(2))}"
    return f"{description}."


def plot_preference(result: MinimalPairResult) -> Figure:
    """Plot each sentence's total surprisal. A hit's key is the sentence's index."""
    summary = _describe_preference(result)

    def draw_bars(canvas: Canvas) -> None:
        top = canvas.draw_text(0, 12, summary, WORD_FONT_SIZE, is_bold=True).bottom() + 8
        texts = [score.sentence.text for score in result.scores]
        max_label_length = max(20, int(canvas.width / 12))
        if max(map(len, texts)) <= max_label_length:
            labels = [f"{letter}: {add_rtl_marks(text)}" for letter, text in zip(SENTENCE_LABELS, texts, strict=False)]
        else:
            # Truncated sentences could look identical.
            labels = _build_short_labels(result)
        bars = []
        for index, (score, surprisal) in enumerate(zip(result.scores, result.total_surprisal.tolist(), strict=True)):
            tooltip = f"{quote_text(texts[index])}: {score.logprob:.3f} nats".replace(" -", " −")
            colour = canvas.theme.series_colours[index % len(canvas.theme.series_colours)]
            bars.append(
                Bar(labels[index], surprisal, f"{surprisal:.2f}", colour, hit=HitTestResult(tooltip, key=index))
            )
        unit_name = "word" if result.uses_slot_method else "sentence"
        axis_label = f"{get_surprisal_label(result.provenance.is_causal)} of the {unit_name}"
        scale = AxisScale(axis_label, 0, max(0.1, result.total_surprisal.max()))
        draw_bar_chart(canvas, top, bars, scale, 24 * len(bars) + X_AXIS_HEIGHT)

    caption = (
        f"{_quote_sentences(result)} as {result.provenance.model_title} scores them; a shorter bar is more probable. "
        f"{summary}"
    )
    return Figure("Preference", draw_bars, result.build_table, caption, result.methods_text, aspect_ratio=0.3)


def plot_word_surprisal(result: MinimalPairResult) -> Figure:
    """Plot surprisal by aligned word, shading the column with the largest range. A hit's key is a column's index."""
    # Shape: sentences × columns × (value, low, high). There are no intervals, so the bounds stay NaN.
    points = np.full((len(result.scores), len(result.aligned_columns), 3), np.nan)
    for column_index, word_indices in enumerate(result.aligned_columns):
        for sentence_index, word_index in enumerate(word_indices):
            if word_index is not None:
                points[sentence_index, column_index, 0] = result.scores[sentence_index].surprisal[word_index]
    max_range_index = int(np.nan_to_num(np.ptp(points[..., 0], axis=0)).argmax())
    forms_by_column = _get_forms_by_column(result)
    column_labels = [("", list(dict.fromkeys(forms))) for forms in forms_by_column]

    def hit_test_column(column_index: int) -> HitTestResult:
        word_scores = zip(
            SENTENCE_LABELS, forms_by_column[column_index], points[:, column_index, 0].tolist(), strict=False
        )
        tooltip = "; ".join(
            f"{letter} {quote_text(form)} {surprisal:.2f} bits"
            for letter, form, surprisal in word_scores
            if not math.isnan(surprisal)
        )
        return HitTestResult(tooltip, key=column_index)

    def draw_curves(canvas: Canvas) -> None:
        labels = _build_short_labels(result)
        top = draw_marker_legend(canvas, labels)
        profiles = [
            SurprisalProfile(label, sentence_points) for label, sentence_points in zip(labels, points, strict=True)
        ]
        area = QRectF(0, top, canvas.width, canvas.height - top)
        scale = build_value_scale(get_surprisal_label(result.provenance.is_causal), points)
        is_right_to_left = result.scores[0].sentence.is_right_to_left
        draw_profiles(
            canvas, area, profiles, scale, column_labels, hit_test_column, [max_range_index], is_right_to_left
        )

    measure_name = "surprisal" if result.provenance.is_causal else "pseudo-surprisal"
    caption = (
        f"The {measure_name} of each word under {result.provenance.model_title}, in {_quote_sentences(result)}. "
        f"The shaded word is that whose {measure_name} differs most."
    )
    return Figure("Word by word", draw_curves, result.build_word_table, caption, result.methods_text, aspect_ratio=0.45)
