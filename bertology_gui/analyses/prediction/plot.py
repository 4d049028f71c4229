"""Plots word predictions: their probabilities, and their ranks by layer."""

import math

import numpy as np

from bertology_gui.analyses.prediction import PredictionResult, SlotPrediction, WordPrediction
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.charts import DASH_PATTERNS, AxisScale, build_layer_chart
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, Theme
from bertology_gui.text.formatting import format_percent, format_probability_ratio
from bertology_gui.text.segmentation import is_right_to_left
from bertology_gui.text.sentence import BLANK

_MAX_CURVE_COUNT = 6
_RIGHT_TO_LEFT_MARK = "\u200f"


def _quote_cloze(result: PredictionResult, slot: SlotPrediction) -> str:
    """Return the sentence in quotation marks, with a blank at `slot`."""
    return quote_text(result.sentence.replace_word(slot.word_index, BLANK).text)


def _format_label(prediction: WordPrediction) -> str:
    label = truncate_text(prediction.word, 20)
    if prediction.word.startswith("-") and is_right_to_left(prediction.word):
        # The mark keeps the hyphen of a right-to-left suffix on the side where it attaches.
        return _RIGHT_TO_LEFT_MARK + label
    return label


def _sort_by_probability(predictions: list[WordPrediction]) -> list[WordPrediction]:
    """Return the predictions with the most probable first."""
    return sorted(predictions, key=lambda prediction: -prediction.logprobs[-1])


def _describe_preference(candidates: list[WordPrediction]) -> str:
    """Return a sentence that compares the two most probable candidates, or an empty string if there are fewer."""
    if len(candidates) < 2:
        return ""
    top_candidate, second_candidate = _sort_by_probability(candidates)[:2]
    log_ratio = float(top_candidate.logprobs[-1] - second_candidate.logprobs[-1])
    return (
        f"{quote_text(top_candidate.word)} is {format_probability_ratio(log_ratio)} as "
        f"{quote_text(second_candidate.word)} "
        f"({log_ratio / math.log(2):.1f} bits)."
    )


def _select_highlighted_predictions(slot: SlotPrediction) -> list[WordPrediction]:
    """Return the words that get a colour and a curve: the candidates and, with fewer than two, the top three words."""
    top_candidates = _sort_by_probability(slot.candidates)[:_MAX_CURVE_COUNT]
    predictions = [candidate for candidate in slot.candidates if candidate in top_candidates]
    candidate_ids = {candidate.token_ids for candidate in slot.candidates}
    if len(candidate_ids) < 2:
        predictions += [
            prediction for prediction in slot.top_predictions[:3] if prediction.token_ids not in candidate_ids
        ]
    return predictions


def _build_bars(slot: SlotPrediction, theme: Theme) -> list[Bar]:
    """Return a bar for each top prediction and, after an ellipsis, for each candidate that is not among them."""
    candidate_ids = {candidate.token_ids for candidate in slot.candidates}
    top_ids = {prediction.token_ids for prediction in slot.top_predictions}
    colours_by_token_ids = {
        prediction.token_ids: colour
        for prediction, colour in zip(_select_highlighted_predictions(slot), theme.series_colours, strict=False)
    }

    def build_bar(prediction: WordPrediction) -> Bar:
        annotation = format_percent(prediction.probability)
        if prediction.token_ids in candidate_ids:
            annotation += f", rank {prediction.rank:,}"
        colour = colours_by_token_ids.get(prediction.token_ids, theme.blend_with_background(theme.secondary_text, 0.5))
        return Bar(_format_label(prediction), 100 * prediction.probability, annotation, colour)

    bars = [build_bar(prediction) for prediction in slot.top_predictions]
    if extra_bars := [build_bar(candidate) for candidate in slot.candidates if candidate.token_ids not in top_ids]:
        bars += [Bar("…", 0, "", ""), *extra_bars]
    return bars


def plot_predictions(result: PredictionResult) -> Figure:
    """Plot the probabilities of the top predictions and the candidates, with one bar chart per slot."""

    def draw_slots(canvas: Canvas) -> None:
        top = 0.0
        for slot_number, slot in enumerate(result.slots, 1):
            if len(result.slots) > 1:
                top = canvas.draw_text(0, top + 14, f"Blank {slot_number}", is_bold=True).bottom()
            bars = _build_bars(slot, canvas.theme)
            scale = AxisScale("Probability (%)", 0, max(bar.value for bar in bars))
            summary = _describe_preference(slot.candidates)
            summary_height = 24 if summary else 0
            top = draw_bar_chart(canvas, top, bars, scale, canvas.height / len(result.slots) - summary_height - 4)
            if summary:
                top = canvas.draw_wrapped_text(0, top + 12, summary, BODY_FONT_SIZE, canvas.width)

    caption = f"What {result.provenance.model_title} expects in {_quote_cloze(result, result.slots[0])}."
    masked_word = result.slots[0].masked_word
    title = f"In the place of {quote_text(masked_word)}" if masked_word else "Predictions for the blank"
    return Figure(title, draw_slots, result.build_table, caption, result.methods_text, aspect_ratio=0.5)


def plot_logit_lens(result: PredictionResult, selected_layer: int | None = None) -> Figure:
    """Plot the logit lens ranks of the first slot's highlighted words, on a log scale with rank 1 at the top."""
    slot = result.slots[0]
    predictions = _select_highlighted_predictions(slot)

    def format_tooltip(layer: int) -> str:
        ranks = (f"{quote_text(prediction.word)} rank {prediction.ranks[layer]:,}" for prediction in predictions)
        return f"Layer {layer}: {', '.join(ranks)}"

    def draw_curves(canvas: Canvas) -> None:
        max_exponent = max(1, math.ceil(math.log10(max(prediction.ranks.max() for prediction in predictions))))
        ticks = [
            (exponent, f"{10**exponent:,}".replace(",000,000", "M").replace(",000", "k"))
            for exponent in range(max_exponent + 1)
        ]
        tooltips = [format_tooltip(layer) for layer in range(len(predictions[0].ranks))]
        labels = [_format_label(prediction) for prediction in predictions]
        scale = AxisScale("Rank (log scale)", max_exponent, -0.15, ticks)
        chart = build_layer_chart(canvas, scale, tooltips, labels, selected_layer)
        for prediction, label, colour, dashes in zip(
            predictions, labels, canvas.theme.series_colours, DASH_PATTERNS, strict=False
        ):
            chart.draw_curve(np.log10(prediction.ranks).tolist(), label, colour, dashes)
        chart.draw_curve_labels()

    caption = f"Rank of words for {_quote_cloze(result, slot)} at each layer of {result.provenance.model_title}."
    title = "Logit lens"
    if len(slot.candidates) > _MAX_CURVE_COUNT:
        title += f" (the best {_MAX_CURVE_COUNT})"
    return Figure(title, draw_curves, result.build_layer_table, caption, result.methods_text, aspect_ratio=0.5)
