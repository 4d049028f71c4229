"""Resolution of a word, label or answer that the user typed into a Target."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import regex

from bertology_gui.analyses.decisions.answers import AnswerOption, TaskInput, predict_answers
from bertology_gui.analyses.decisions.passages import get_word_range
from bertology_gui.analyses.decisions.targets import Target, TaskTarget, WordTarget, compute_query_sums
from bertology_gui.analyses.prediction import format_identical_input_message
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.errors import InputError
from bertology_gui.progress import Progress
from bertology_gui.text.answers import build_whole_word_pattern
from bertology_gui.text.formatting import format_list
from bertology_gui.text.segmentation import is_punctuation, normalize_text
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# The foil that stands for the most probable label other than the target.
RUNNER_UP = "runner-up"


def resolve_focus(engine: Engine, sentence: Sentence, target: str) -> tuple[int | None, str]:
    """Return the 0-based focus index and the target text that `target` implies when no position is given.

    Only whole words match. For a tagger, a match selects the word whose predicted tag is explained.
    """
    if sentence.slot_indices or engine.task not in (None, ModelTask.TAGS):
        return None, target
    matching_indexes = [index for index, form in enumerate(sentence.forms) if form == normalize_text(target)]
    interpretations = [f"word {index + 1}" for index in matching_indexes]
    if engine.is_causal and not is_punctuation(sentence.forms[-1]):
        interpretations.append("the next word")
    if len(interpretations) > 1:
        raise InputError(
            f"“{target}” could be {' or '.join(interpretations)}. Say which by its position, or with a blank."
        )
    if not matching_indexes:
        return None, target
    return matching_indexes[0], "" if engine.task else target


def resolve_target(
    engine: Engine, sentence: Sentence, focus_index: int | None, target_text: str, foil: str, progress: Progress
) -> Target:
    """Build the target for `target_text` and `foil`. The default is the masked word, or else the model's answer."""
    if engine.task == ModelTask.TAGS and focus_index is None:
        raise InputError("A tagger makes a choice for every word. Say which word is meant.")
    task_input = TaskInput(engine, sentence, focus_index)
    target_text = normalize_text(target_text)
    foil = normalize_text(foil)
    if engine.task == ModelTask.ANSWERS:
        return _resolve_span_target(engine, task_input, target_text, foil, progress)
    if engine.task:
        return _resolve_label_target(engine, task_input, target_text, foil, progress)
    return _resolve_word_target(engine, task_input, target_text, foil, progress)


def _resolve_word_target(
    engine: Engine, task_input: TaskInput, target_text: str, foil: str, progress: Progress
) -> Target:
    word = target_text or task_input.cloze.original_word
    outcomes = [AnswerOption(word) if word else predict_answers(engine, [task_input], progress)[0].answer]
    if foil:
        outcomes.append(AnswerOption(foil))
    target = WordTarget(engine, task_input.sentence, task_input.windows[0], task_input.focus_index, tuple(outcomes))
    if len(set(target.token_ids_by_outcome.values())) < len(outcomes):
        raise InputError(f"{format_identical_input_message(outcomes[0].name, foil)} There is no contrast to explain.")
    return target


def _build_task_target(
    engine: Engine, task_input: TaskInput, visible_words: tuple[int, ...], outcomes: Sequence[AnswerOption]
) -> Target:
    if len({outcome.code for outcome in outcomes}) < len(outcomes):
        raise InputError(f"Both sides of the contrast are “{outcomes[0].name}”. Choose another for one of them.")
    return TaskTarget(engine, task_input.sentence, visible_words, task_input.focus_index, tuple(outcomes))


def _resolve_label_target(
    engine: Engine, task_input: TaskInput, target_text: str, foil: str, progress: Progress
) -> Target:
    options = predict_answers(engine, [task_input], progress)[0].options

    def find_option(label: str) -> AnswerOption:
        """Match `label` case-insensitively, preferring an exact match."""
        matches = [option for option in options if option.name.casefold() == label.casefold()]
        if not matches:
            raise InputError(f"The model has no label “{label}”. Its labels are: {format_list(engine.labels, 20)}.")
        return max(matches, key=lambda option: option.name == label)

    foil_options = [] if foil in ("", RUNNER_UP) else [find_option(foil)]
    if target_text:
        target_option = find_option(target_text)
    else:
        target_option = next(option for option in options if option not in foil_options)
    if foil == RUNNER_UP:
        foil_options = [next(option for option in options if option != target_option)]
    return _build_task_target(engine, task_input, task_input.windows[0], [target_option, *foil_options])


def _find_most_probable_occurrence(
    engine: Engine, sentence: Sentence, answer: str, windows: Sequence[tuple[int, ...]], progress: Progress
) -> Target:
    """Return the target with the highest score among all occurrences of `answer` in these windows of the passage."""
    pattern = regex.compile(build_whole_word_pattern(answer), regex.IGNORECASE)
    spans = [match.span() for match in pattern.finditer(sentence.text, sentence.second_start or 0)]
    candidates = [
        TaskTarget(engine, sentence, window, None, (AnswerOption(sentence.text[slice(*span)], span),))
        for window in windows
        for span in spans
        if all(word_index in window for word_index in get_word_range(sentence, span))
    ]
    if not candidates:
        location = "near enough to the other answer for the model to read both" if spans else "in the passage"
        raise InputError(f"“{answer}” does not stand {location}.")
    return candidates[compute_query_sums(engine, [candidate.queries for candidate in candidates], progress).argmax()]


def _resolve_span_target(
    engine: Engine, task_input: TaskInput, target_text: str, foil: str, progress: Progress
) -> Target:
    sentence = task_input.sentence
    if target_text:
        occurrence = _find_most_probable_occurrence(engine, sentence, target_text, task_input.windows, progress)
        window = occurrence.visible_words
        outcomes = occurrence.outcomes
    else:
        (decision,) = predict_answers(engine, [task_input], progress)
        window = decision.visible_words
        outcomes = (decision.answer,)
    if foil:
        outcomes += _find_most_probable_occurrence(engine, sentence, foil, [window], progress).outcomes
    return _build_task_target(engine, task_input, window, outcomes)
