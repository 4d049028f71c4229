"""Plots of perturbations: the variants of one text, and the flip rates and scores on a data set."""

from collections.abc import Sequence

from bertology_gui.analyses.decisions.variants_plot import TextVariant, build_deleted_chip, draw_variants
from bertology_gui.analyses.perturbation.edits import MEANING_WARNING, PerturbationResult
from bertology_gui.analyses.perturbation.flip_rates import FlipRateResult
from bertology_gui.plotting.bar_charts import draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.proportion_bars import INTERVAL_CAPTION, build_proportion_bar, draw_proportion_bars
from bertology_gui.plotting.text_flow import WordBox
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, Theme
from bertology_gui.text.diff import compute_word_diff
from bertology_gui.text.formatting import capitalize_first, format_count, format_list
from bertology_gui.text.segmentation import is_right_to_left


def _build_diff_chips(theme: Theme, original_segments: Sequence[str], edited_segments: Sequence[str]) -> list[WordBox]:
    """Return the words of an edit, with insertions highlighted and deletions struck through."""
    chips = []
    for word, change_type in compute_word_diff(original_segments, edited_segments):
        if change_type == "new":
            chips.append(
                WordBox(truncate_text(word), theme.blend_with_background(theme.accent, 0.25), line_colour=theme.accent)
            )
        elif change_type == "gone":
            chips.append(build_deleted_chip(theme, word))
        else:
            chips.append(WordBox(truncate_text(word)))
    return chips


def plot_perturbations(result: PerturbationResult) -> Figure:
    """Plot the original text and each perturbation of it, with the model's answers."""
    original_answer, *perturbed_answers = result.answers
    if perturbed_answers:
        flip_count = sum(variant.is_flip for variant in perturbed_answers)
        verb = "changes" if flip_count == 1 else "change"
        summary = f"{flip_count} of {format_count(len(perturbed_answers), 'edit')} {verb} the answer."
    else:
        summary = "None of the edits applies to this text."

    def draw_figure(canvas: Canvas) -> None:
        text = truncate_text(" ‖ ".join(original_answer.segment_texts), 500)
        chips = [WordBox(truncate_text(word)) for word in text.split()]
        rows = [TextVariant("No edit", chips, original_answer.answer, original_answer.confidence, False)]
        for variant in perturbed_answers:
            chips = _build_diff_chips(canvas.theme, original_answer.segment_texts, variant.segment_texts)
            rows.append(TextVariant(variant.rule, chips, variant.answer, variant.confidence, variant.is_flip))
        bottom = draw_variants(canvas, rows, ("Edit", "Confidence"), is_right_to_left(text))
        bottom = canvas.draw_wrapped_text(4, bottom + 14, summary, BODY_FONT_SIZE, canvas.width - 8)
        footnote = MEANING_WARNING
        if result.inapplicable_rules:
            footnote = f"Did not apply: {format_list(result.inapplicable_rules)}. {footnote}"
        canvas.draw_wrapped_text(4, bottom, "" if canvas.is_exporting else footnote, SMALL_FONT_SIZE, canvas.width - 8)

    caption = f"The answers of {result.provenance.model_title} to edited texts. {summary}"
    return Figure("Edits and answers", draw_figure, result.build_table, caption, result.methods_text)


def plot_flip_rates(result: FlipRateResult, selected_rule: object = None) -> Figure:
    """Plot the flip rate of each rule that applies to at least one example."""
    scores = [score for score in result.rule_scores if score.perturbed_examples]

    def draw_figure(canvas: Canvas) -> None:
        colour = canvas.theme.blend_with_background(canvas.theme.secondary_accent, 0.5)
        bars = [
            build_proportion_bar(truncate_text(score.rule, 34), score.flip_rate, colour, score.rule, selected_rule)
            for score in scores
        ]
        max_rate = max([0.05, *(score.flip_rate.high for score in scores)])
        draw_proportion_bars(canvas, 0, bars, AxisScale("Answers changed (%)", 0, 100 * max_rate))

    caption = (
        f"How often an edit changes the answer of {result.provenance.model_title} on {result.title}. {INTERVAL_CAPTION}"
    )
    return Figure(
        f"Flips on {truncate_text(result.title)}", draw_figure, result.build_table, caption, result.methods_text
    )


def plot_perturbed_scores(result: FlipRateResult, selected_rule: object = None) -> Figure:
    """Plot the accuracy or F1 of the unperturbed examples, of their groups, and after each rule."""
    measure = capitalize_first(result.measure)

    def draw_figure(canvas: Canvas) -> None:
        rule_colour = canvas.theme.blend_with_background(canvas.theme.accent, 0.45)
        baseline_colour = canvas.theme.blend_with_background(canvas.theme.secondary_text, 0.3)
        baseline = result.baseline_score
        bars = [build_proportion_bar("No edit", baseline.original_score, baseline_colour, baseline.rule, selected_rule)]
        for score in result.group_scores:
            label = f"No edit, {truncate_text(score.rule, 24)}"
            bar = build_proportion_bar(label, score.original_score, baseline_colour, score.rule, None)
            bars.append(bar._replace(hit=None))
        scores = [score for score in result.rule_scores if score.perturbed_score.item_count]
        for score_index, score in enumerate(scores):
            bar = build_proportion_bar(
                truncate_text(score.rule, 34),
                score.perturbed_score,
                rule_colour,
                score.rule,
                selected_rule,
                markers=[100 * score.original_score.value],
                starts_group=score_index == 0,
            )
            bars.append(bar)
        top = draw_baseline_legend(canvas, ["The same examples before the edit"])
        draw_proportion_bars(canvas, top, bars, AxisScale(f"{measure} by the unedited labels (%)", 0, 100))

    caption = (
        f"{measure} of {result.provenance.model_title} on {result.title}, before and after each edit. An edited "
        f"example keeps its label, so an edit that changes the meaning should lower the bar. {INTERVAL_CAPTION}"
    )
    return Figure(f"{measure} by the old labels", draw_figure, result.build_example_table, caption, result.methods_text)
