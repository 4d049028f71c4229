"""The plot of a reduction path: each input with the model's answer."""

from bertology_gui.analyses.decisions.variants_plot import TextVariant, build_deleted_chip, draw_variants
from bertology_gui.analyses.input_reduction import ReductionResult
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import WordBox, quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, Theme
from bertology_gui.text.formatting import format_count
from bertology_gui.text.sentence import BLANK


def _summarize_reduction(result: ReductionResult) -> str:
    target_info = result.target_info
    steps = result.reduction_path
    deletable_words = set(result.segment_words) - set(target_info.answer_words)
    word_counts = [len(deletable_words.intersection(step.visible_words)) for step in steps]
    last_valid_index = max(step_index for step_index, step in enumerate(steps) if step.has_same_answer)
    if last_valid_index == 0 and len(steps) > 1:
        summary = "Deleting any one word changes the answer."
    else:
        final_word_count = word_counts[last_valid_index]
        quantity = f"down to {final_word_count} of" if final_word_count else "the loss of all"
        summary = f"The answer survives {quantity} {format_count(word_counts[0], 'word')}"
        summary += "." if steps[-1].has_same_answer else f", and changes at step {last_valid_index + 1}."
    if target_info.foil:
        summary += f" Only {quote_text(target_info.target)} and {quote_text(target_info.foil)} are compared."
    return summary


def _build_step_variant(theme: Theme, result: ReductionResult, step_index: int) -> TextVariant:
    target_info = result.target_info
    step = result.reduction_path[step_index]
    deleted_word_index = result.get_deleted_word_index(step_index)
    chips = []
    for word_index in result.segment_words:
        is_blank = word_index == target_info.focus_index and not target_info.task
        form = BLANK if is_blank else target_info.sentence.words[word_index].form
        if word_index == deleted_word_index:
            chips.append(build_deleted_chip(theme, form))
        elif word_index in step.visible_words:
            outline = theme.foreground if target_info.task and word_index in target_info.answer_words else None
            chips.append(WordBox(truncate_text(form), outline_colour=outline))
    return TextVariant(str(step_index), chips, step.answer, step.confidence, not step.has_same_answer)


def plot_reduction_path(result: ReductionResult) -> Figure:
    """Plot one row per reduction step, with the deleted word struck through."""
    target_info = result.target_info
    sentence = target_info.sentence
    steps = result.reduction_path
    summary = _summarize_reduction(result)

    def draw_figure(canvas: Canvas) -> None:
        variants = [_build_step_variant(canvas.theme, result, step_index) for step_index in range(len(steps))]
        top = 0.0
        if len(result.segment_words) < len(steps[0].visible_words):
            if target_info.task == ModelTask.ANSWERS:
                note = f"Passage, left whole: {truncate_text(sentence.segment_texts[1], 400)}"
            else:
                note = f"First sentence, left whole: {truncate_text(sentence.segment_texts[0], 400)}"
            top = canvas.draw_wrapped_text(4, 8, note, SMALL_FONT_SIZE, canvas.width - 8)
        headings = ("Step", "Share of the two" if target_info.foil else "Confidence")
        bottom = draw_variants(canvas, variants, headings, sentence.is_right_to_left, top)
        if result.is_finished:
            canvas.draw_wrapped_text(4, bottom + 14, summary, BODY_FONT_SIZE, canvas.width - 8)

    title = f"Reduction that keeps {quote_text(truncate_text(steps[0].answer))}"
    if target_info.foil:
        title += f" ahead of {quote_text(truncate_text(target_info.foil))}"
    caption = f"Ever shorter inputs to {result.provenance.model_title}. {summary}"
    return Figure(title, draw_figure, result.build_table, caption, result.methods_text)
