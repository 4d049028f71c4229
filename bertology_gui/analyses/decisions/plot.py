"""Plots of a fine-tuned model's answer: its options, and the location of an answer span in the passage."""

from bertology_gui.analyses.decisions.passages import get_word_range
from bertology_gui.analyses.decisions.task_prediction import TaskPredictionResult
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.plotting.bar_charts import draw_probability_bars
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import WordBox, draw_word_flow, quote_text


def plot_task_prediction(result: TaskPredictionResult) -> Figure:
    """Plot the probability of each class, tag or answer as a bar."""
    options = [(option.name, option.probability) for option in result.decision.options]
    if result.task == ModelTask.ANSWERS:
        title = "Answers"
    elif result.task != ModelTask.TAGS:
        title = "Classes"
    elif result.focus_index is None:
        title = "Tags"
    else:
        title = f"Tags for {quote_text(result.sentence.forms[result.focus_index])}"
    text = (
        result.sentence.segment_texts[0]
        if result.task == ModelTask.ANSWERS
        else " ‖ ".join(result.sentence.segment_texts)
    )

    def draw_figure(canvas: Canvas) -> None:
        draw_probability_bars(canvas, options, True)

    caption = f"{title} according to {result.provenance.model_title}, given {quote_text(text)}."
    return Figure(title, draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.4)


def plot_answer_span(result: TaskPredictionResult) -> Figure:
    """Plot the window of the passage that contains the answer, with the answer highlighted."""
    sentence = result.sentence
    start, end = result.decision.answer.code
    answer_words = get_word_range(sentence, (start, end))
    passage_words = sentence.segment_ranges[1]
    window_word_indices = [word_index for word_index in result.decision.visible_words if word_index in passage_words]

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        chips = [WordBox("…")] if window_word_indices[0] > passage_words[0] else []
        for word_index in window_word_indices:
            text = truncate_text(sentence.words[word_index].form)
            if word_index in answer_words:
                chips.append(
                    WordBox(
                        text,
                        theme.blend_with_background(theme.accent, 0.3),
                        line_colour=theme.accent,
                        is_scroll_target=True,
                    )
                )
            else:
                chips.append(WordBox(text))
        if window_word_indices[-1] < passage_words[-1]:
            chips.append(WordBox("…"))
        draw_word_flow(canvas, chips, canvas.available_area, sentence.is_right_to_left, padding=6)

    caption = f"Where {result.provenance.model_title} finds the answer to {quote_text(sentence.segment_texts[0])}."
    return Figure("The answer in the passage", draw_figure, result.build_table, caption, result.methods_text)
