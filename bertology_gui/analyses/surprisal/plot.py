"""Plots sentence scores and word surprisal as bars."""

import math

from bertology_gui.analyses.surprisal import SurprisalResult
from bertology_gui.errors import InputError
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure

_MAX_SENTENCE_COUNT = 100


def get_surprisal_label(is_causal: bool) -> str:
    """Return the axis label for surprisal under a causal or a masked model."""
    return "Surprisal (bits)" if is_causal else "Pseudo-surprisal (bits)"


def plot_scores(result: SurprisalResult, by_word: bool) -> Figure:
    """Plot each word's surprisal (bits) if `by_word`, and otherwise each sentence's negative log probability (nats)."""
    is_causal = result.provenance.is_causal
    if by_word:
        axis_label = get_surprisal_label(is_causal)
        subject = "Word surprisal" if is_causal else "Word pseudo-surprisal"
    else:
        axis_label = "Negative log probability (nats)" if is_causal else "Negative pseudo-log-likelihood (nats)"
        subject = "Sentence scores"

    def draw_bars(canvas: Canvas) -> None:
        if len(result.scores) > _MAX_SENTENCE_COUNT:
            raise InputError(
                f"A figure holds at most {_MAX_SENTENCE_COUNT} sentences; got {len(result.scores):,}. "
                "Save the table instead."
            )
        labelled_surprisals: list[tuple[str, float]] = []
        for score in result.scores:
            if by_word:
                labelled_surprisals += zip(score.sentence.forms, score.surprisal, strict=True)
            else:
                labelled_surprisals.append((score.sentence.text, -score.logprob))
        bars = []
        for label, surprisal in labelled_surprisals:
            if math.isnan(surprisal):
                bars.append(Bar(truncate_text(label), 0, "", ""))
            else:
                bars.append(Bar(truncate_text(label), max(0, surprisal), f"{surprisal:.1f}", canvas.theme.accent))
        draw_bar_chart(canvas, 0, bars, AxisScale(axis_label, 0, max(1, *(bar.value for bar in bars))), canvas.height)

    caption = f"{subject} under {result.provenance.model_title}."
    return Figure(
        "Scores", draw_bars, result.build_word_table if by_word else result.build_table, caption, result.methods_text
    )
