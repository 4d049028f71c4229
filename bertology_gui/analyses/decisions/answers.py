"""The answer of any kind of model: a word, a class, a sequence of tags, or a span of a passage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.analyses.decisions.passages import (
    MAX_ANSWER_TOKENS,
    describe_windowing,
    find_best_spans,
    get_character_span,
    split_into_windows,
)
from bertology_gui.analyses.prediction import get_prediction_indices
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.errors import InputError, PairRequiredError
from bertology_gui.probes.inference import compute_softmax
from bertology_gui.progress import Progress
from bertology_gui.text.answers import NO_ANSWER, normalize_answer
from bertology_gui.text.nli_labels import has_nli_labels
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_LOGIT_CHUNK_SIZE = 128


class AnswerOption(NamedTuple):
    """One possible answer. `code` is a label's index, a word's token ids, or a span's character offsets."""

    name: str
    code: tuple[int, ...] = ()
    probability: float = float("nan")


@dataclass(frozen=True)
class Decision:
    """A model's output for one input. Two decisions with equal `equivalence_key` count as the same answer.

    `options` are sorted by descending probability. `visible_words` are the 0-based indexes of the words that the model
    read. `abstention` is set where a question-answering model scores its null answer above every span.
    """

    options: list[AnswerOption]
    equivalence_key: str
    visible_words: tuple[int, ...]
    tags: list[AnswerOption] = field(default_factory=list)
    abstention: AnswerOption | None = None

    def allow_abstention(self) -> Decision:
        """Return the decision for a data set in which some questions have no answer."""
        return Decision([self.abstention], NO_ANSWER, self.visible_words) if self.abstention else self

    @property
    def answer(self) -> AnswerOption:
        return self.options[0]


class TaskInput:
    """A sentence encoded for the model's task. Construction raises InputError if the model cannot read it.

    `focus_index` is the 0-based index of the word to predict or tag, and `windows` holds the word indexes of each
    forward pass. A language model's input has `cloze`; a fine-tuned model's has `encoded_windows`.
    """

    def __init__(self, engine: Engine, sentence: Sentence, focus_index: int | None = None) -> None:
        engine.require_output_head()
        self.sentence = sentence
        self.focus_index = focus_index if engine.task in (None, ModelTask.TAGS) else None
        self.windows = [tuple(range(len(sentence.words)))]
        if not engine.task:
            slot_indexes = get_prediction_indices(engine, sentence, focus_index)
            if len(slot_indexes) > 1:
                raise InputError("The sentence has several blanks. Say which one is meant.")
            self.focus_index = slot_indexes[0]
            self.cloze = Cloze.from_sentence(engine.tokenizer, sentence, self.focus_index)
            self.warnings = self.cloze.warnings
            return
        _check_sentence_pair(engine, sentence)
        if self.focus_index is not None and not 0 <= self.focus_index < len(sentence.words):
            raise InputError(f"There is no word {self.focus_index + 1}: the sentence has {len(sentence.words)}.")
        if engine.task == ModelTask.ANSWERS:
            self.windows = split_into_windows(engine.tokenizer, sentence)
        excerpts = [sentence] if len(self.windows) == 1 else [sentence.select_words(window) for window in self.windows]
        self.encoded_windows = [engine.tokenizer.encode_sentence(excerpt) for excerpt in excerpts]
        self.warnings = tuple(
            dict.fromkeys(warning for encoding in self.encoded_windows for warning in encoding.warnings)
        )
        if len(self.windows) > 1:
            self.warnings += (describe_windowing(engine.tokenizer),)


def _check_sentence_pair(engine: Engine, sentence: Sentence) -> None:
    """Raise PairRequiredError if the model's task takes two texts and `sentence` has one."""
    is_question_answering = engine.task == ModelTask.ANSWERS
    if sentence.second_start is not None or not (is_question_answering or has_nli_labels(engine.labels)):
        return
    if is_question_answering:
        expected_input = "a question, and then a passage"
        example_title = "A question on a passage"
    else:
        expected_input = "a premise, and then a hypothesis"
        example_title = "A premise and a hypothesis"
    raise PairRequiredError(f"{engine.entry.title} reads a pair of texts: {expected_input}.", example_title)


def get_editable_segment_index(engine: Engine, sentence: Sentence) -> int:
    """Return which text of a pair (0 or 1) is edited: the question, the hypothesis, or the text with the blank."""
    if not engine.task and sentence.slot_indices:
        return 0 if sentence.slot_indices[0] in sentence.segment_ranges[0] else 1
    return 0 if engine.task == ModelTask.ANSWERS else len(sentence.segment_texts) - 1


def _compute_probabilities(logits: np.ndarray) -> np.ndarray:
    return compute_softmax(logits.astype(np.float64))


def predict_answers(engine: Engine, inputs: Sequence[TaskInput], progress: Progress, top_k: int = 1) -> list[Decision]:
    """Return a decision for each input, with the `top_k` words or spans as options, or with all labels."""
    if not engine.task:
        return _predict_words(engine, inputs, progress, top_k)
    rows = [encoding.model_input for task_input in inputs for encoding in task_input.encoded_windows]
    row_logits = iter(engine.compute_task_logits(rows, progress))
    decisions = []
    for task_input in inputs:
        window_logits = [next(row_logits) for _ in task_input.encoded_windows]
        if engine.task == ModelTask.ANSWERS:
            decisions.append(_decode_span(task_input, window_logits, top_k))
        elif engine.task == ModelTask.TAGS:
            decisions.append(_decode_tags(engine, task_input, window_logits[0]))
        else:
            decisions.append(_decode_class(engine, task_input, window_logits[0]))
    return decisions


def predict_texts(
    engine: Engine, texts: Sequence[Sequence[str]], progress: Progress
) -> list[tuple[TaskInput, Decision] | str]:
    """Return the input and decision for each sentence or pair, or an error message if the model cannot read it."""
    inputs_or_errors: list[TaskInput | str] = []
    for segment_texts in texts:
        progress.raise_if_cancelled()
        try:
            inputs_or_errors.append(TaskInput(engine, Sentence.typed(*segment_texts)))
        except InputError as error:
            inputs_or_errors.append(str(error))
    valid_inputs = [input_or_error for input_or_error in inputs_or_errors if not isinstance(input_or_error, str)]
    decisions = iter(predict_answers(engine, valid_inputs, progress))
    return [
        input_or_error if isinstance(input_or_error, str) else (input_or_error, next(decisions))
        for input_or_error in inputs_or_errors
    ]


def _predict_words(engine: Engine, inputs: Sequence[TaskInput], progress: Progress, top_k: int) -> list[Decision]:
    clozes = [task_input.cloze for task_input in inputs]
    chunks = [clozes[start : start + _LOGIT_CHUNK_SIZE] for start in range(0, len(clozes), _LOGIT_CHUNK_SIZE)]
    decisions = []
    for chunk, chunk_progress in zip(chunks, progress.create_subtasks([len(chunk) for chunk in chunks]), strict=True):
        chunk_logits = engine.compute_logits([(cloze.model_input, cloze.position) for cloze in chunk], chunk_progress)
        decisions += [_decode_word(cloze, logits, top_k) for cloze, logits in zip(chunk, chunk_logits, strict=True)]
    return decisions


def _decode_word(cloze: Cloze, logits: np.ndarray, top_k: int) -> Decision:
    probabilities = _compute_probabilities(logits)
    top_token_ids = np.argpartition(-logits, top_k)[:top_k].tolist()
    options = [
        AnswerOption(
            cloze.tokenizer.format_token_label(token_id, cloze.follows_space),
            (token_id,),
            float(probabilities[token_id]),
        )
        for token_id in sorted(top_token_ids, key=lambda token_id: -logits[token_id])
    ]
    return Decision(options, options[0].name.casefold(), tuple(range(len(cloze.sentence.words))))


def _rank_labels(engine: Engine, logits: np.ndarray) -> list[AnswerOption]:
    probabilities = _compute_probabilities(logits)
    return [
        AnswerOption(engine.labels[label_index], (label_index,), float(probabilities[label_index]))
        for label_index in np.argsort(-probabilities, kind="stable").tolist()
    ]


def _decode_class(engine: Engine, task_input: TaskInput, logits: np.ndarray) -> Decision:
    options = _rank_labels(engine, logits[0])
    return Decision(options, options[0].name, task_input.windows[0])


def get_tagged_position(encoding: EncodedSentence, word_index: int) -> int:
    """Return the position of the word's first token, which is the one that taggers are trained on."""
    return encoding.alignment.get_token_positions(word_index)[0]


def _group_tagged_spans(tags: Sequence[AnswerOption]) -> list[tuple[str, list[int]]]:
    """Return the type and the word indexes of each span in a sequence of BIOES tags."""
    spans: list[tuple[str, list[int]]] = []
    for span_type, word_indexes in groupby(range(len(tags)), lambda index: re.sub("^[BIES]-", "", tags[index].name)):
        if span_type == "O":
            continue
        for offset, word_index in enumerate(word_indexes):
            if offset == 0 or not tags[word_index].name.startswith(("I-", "E-")):
                spans.append((span_type, []))
            spans[-1][1].append(word_index)
    return spans


def _decode_tags(engine: Engine, task_input: TaskInput, logits: np.ndarray) -> Decision:
    """Return the tags of the focus word; with no focus, all tagged spans as one answer, keyed by their types only."""
    (encoding,) = task_input.encoded_windows
    (visible_words,) = task_input.windows
    focus_index = task_input.focus_index
    options_by_word = [_rank_labels(engine, logits[get_tagged_position(encoding, index)]) for index in visible_words]
    tags = [options[0] for options in options_by_word]
    if focus_index is not None:
        return Decision(options_by_word[focus_index], tags[focus_index].name, visible_words, tags)
    spans = _group_tagged_spans(tags)
    description = "; ".join(
        f"{task_input.sentence.select_words(word_indexes).text.strip()}: {span_type}"
        for span_type, word_indexes in spans
    )
    answer = AnswerOption(description or "nothing tagged", (), float(np.prod([tag.probability for tag in tags])))
    return Decision([answer], " ".join(span_type for span_type, _ in spans), visible_words, tags)


def _decode_span(task_input: TaskInput, window_logits: Sequence[np.ndarray], top_k: int) -> Decision:
    """Return the best spans of the best window. Each array of `window_logits` is (start and end, tokens)."""
    sentence = task_input.sentence
    candidates = []
    windows = zip(task_input.windows, task_input.encoded_windows, window_logits, strict=True)
    for window_index, (visible_words, encoding, logits) in enumerate(windows):
        start_probabilities, end_probabilities = _compute_probabilities(logits)
        for score, first_position, last_position in find_best_spans(encoding, logits, top_k):
            span = get_character_span(sentence, visible_words, encoding, first_position, last_position)
            probability = float(start_probabilities[first_position] * end_probabilities[last_position])
            candidates.append((-score, window_index, AnswerOption(sentence.text[slice(*span)], span, probability)))
    if not candidates:
        raise InputError(f"No span of the passage is short enough: an answer has up to {MAX_ANSWER_TOKENS} tokens.")
    candidates.sort()
    negated_best_score, best_window_index, _ = candidates[0]
    # Probabilities from different windows are not comparable.
    options = [option for _, window_index, option in candidates if window_index == best_window_index]
    # The null answer is the first token, and must score highest in every window (Devlin et al. 2019).
    null_logits = min(window_logits, key=lambda logits: logits[:, 0].sum())
    abstention = None
    if null_logits[:, 0].sum() > -negated_best_score:
        abstention = AnswerOption(NO_ANSWER, (), float(_compute_probabilities(null_logits)[:, 0].prod()))
    return Decision(
        options, normalize_answer(options[0].name), task_input.windows[best_window_index], abstention=abstention
    )


def describe_decision_rule(engine: Engine) -> str:
    """Return the sentence of a methods section that defines the model's answer."""
    return {
        None: "The model's answer is its likeliest single token for the blank.",
        ModelTask.CLASSES: "The model's answer is its likeliest class.",
        ModelTask.TAGS: "A word's tag is the likeliest for its first token.",
        ModelTask.ANSWERS: f"The model's answer is the span of the passage, of up to {MAX_ANSWER_TOKENS} tokens, "
        "with the highest product of start and end probabilities, each a softmax over the input.",
    }[engine.task]
