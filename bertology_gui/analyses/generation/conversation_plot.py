"""Plots of a conversation, with each token coloured by its probability, and of one token's alternatives."""

from functools import partial

from PySide6.QtCore import QRectF

from bertology_gui.analyses.generation.conversation import ConversationResult, ConversationTurn
from bertology_gui.plotting.bar_charts import draw_baseline_legend, draw_probability_bars
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text, wrap_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import WordBox, draw_word_flow, quote_text
from bertology_gui.plotting.theme import WORD_FONT_SIZE, Theme
from bertology_gui.text.formatting import format_percent
from bertology_gui.text.segmentation import is_right_to_left

# The 0-based indexes of a turn, and of a token in its answer.
TokenLocation = tuple[int, int]


def _get_fill_colour(theme: Theme, probability: float) -> str:
    return theme.blend_with_background(theme.secondary_accent, 0.65 * (1 - probability))


def _build_paragraphs(
    theme: Theme, turn: ConversationTurn, turn_index: int, selection: TokenLocation | None
) -> list[list[WordBox]]:
    """Return a chip for each token of the answer, split into paragraphs at newlines."""
    paragraphs: list[list[WordBox]] = [[]]
    for token_index, token in enumerate(turn.tokens):
        text, *following_lines = token.text.split("\n")
        if following_lines:
            text += "↵"
        if not paragraphs[-1]:
            text = text.lstrip(" ")
        if text:
            location = (turn_index, token_index)
            hit = HitTestResult(
                f"{quote_text(text.strip())}: {format_percent(token.probability)}. Click for its alternatives.",
                key=location,
            )
            is_selected = location == selection
            fill = _get_fill_colour(theme, token.probability)
            underline = theme.foreground if is_selected else None
            paragraphs[-1].append(WordBox(text, fill, line_colour=underline, hit=hit, is_scroll_target=is_selected))
        if following_lines:
            last_line = following_lines[-1]
            paragraphs.append([WordBox(last_line)] if last_line.strip() else [])
    if turn.is_truncated:
        paragraphs[-1].append(WordBox(" …", text_colour=theme.secondary_text))
    return [chips for chips in paragraphs if chips]


def plot_conversation(result: ConversationResult, selection: TokenLocation | None = None) -> Figure:
    """Plot each question and its answer, with the selected token underlined."""

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        legend = [(f"{probability:.0%} sure", _get_fill_colour(theme, probability)) for probability in (0.9, 0.5, 0.1)]
        top = draw_baseline_legend(canvas, [], legend) + 4
        for turn_index, turn in enumerate(result.turns):
            for line in wrap_text(turn.question, WORD_FONT_SIZE, 0.92 * canvas.width):
                top = canvas.draw_text(0, top + 13, line, WORD_FONT_SIZE, is_bold=True).bottom() + 3
            for chips in _build_paragraphs(theme, turn, turn_index, selection if canvas.shows_selection else None):
                top = draw_word_flow(
                    canvas, chips, QRectF(0, top, canvas.width, 0), is_right_to_left(turn.answer), padding=1
                )
            top += 12
        if selection is None:
            # The view scrolls to this area, which is the end of the conversation.
            canvas.selected_area = QRectF(0, top - 40, 1, 30)

    caption = f"Answers of {result.provenance.model_title}. The stronger a token's colour, the lower its probability."
    return Figure("Conversation", draw_figure, result.build_table, caption, result.methods_text)


def plot_token_alternatives(result: ConversationResult, location: TokenLocation) -> Figure:
    """Plot the most probable tokens at one position of an answer as bars."""
    turn_index, token_index = location
    tokens = result.turns[turn_index].tokens
    preceding_words = "".join(token.text for token in tokens[:token_index]).split()
    context = (
        f"after {quote_text(truncate_text(' '.join(preceding_words[-3:]), 30))}" if preceding_words else "at the start"
    )

    def draw_figure(canvas: Canvas) -> None:
        draw_probability_bars(canvas, tokens[token_index].alternatives)

    build_table = partial(result.build_alternatives_table, turn_index, token_index)
    caption = f"What {result.provenance.model_title} could have written {context}."
    return Figure(f"Alternatives {context}", draw_figure, build_table, caption, result.methods_text, aspect_ratio=0.4)
