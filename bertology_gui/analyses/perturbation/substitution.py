"""Adversarial word substitution: a masked model proposes replacements, and the gradient ranks them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from bertology_gui.analyses.decisions.answers import Decision, TaskInput, get_editable_segment_index
from bertology_gui.analyses.decisions.targets import Target, TaskTarget, WordTarget, compute_input_gradients
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.tokenization import SentenceTokenizer
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.progress import Progress
from bertology_gui.text.formatting import capitalize_first
from bertology_gui.text.segmentation import is_alphabetic

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_TARGET_WORD_COUNT = 3
_FILLER_COUNT = 30
_MAX_PROPOSAL_COUNT = 4


def describe_substitutions(model_title: str) -> str:
    """Return the definition of the substitutions for a methods section."""
    return (
        f"Substitutions: for the {_MAX_TARGET_WORD_COUNT} one-token words with the largest gradient, {model_title} "
        f"names its {_FILLER_COUNT} likeliest fillers; the {_MAX_PROPOSAL_COUNT} that the gradient expects to weaken "
        "the answer most are tried (after HotFlip, Ebrahimi et al. 2018), and the most damaging is kept."
    )


def load_substitution_model(engine: Engine, model_name: str) -> Engine:
    """Load the masked model that proposes replacements in the inputs of `engine`."""
    masked_engine = engine.load_auxiliary_model(model_name)
    if masked_engine.is_causal or not masked_engine.predicts_words:
        raise InputError(f"{masked_engine.entry.title} is not a masked model, so it cannot propose words.")
    if engine.task == ModelTask.TAGS:
        raise UnsuitableModelError(
            "Substitutions need one answer to work against, and a tagger gives one for each word."
        )
    return masked_engine


def _build_clozes(target: Target, gradient: np.ndarray, encoder: SentenceTokenizer) -> dict[int, Cloze]:
    """Return a cloze, by word index, for the editable single-token alphabetic words with the largest gradient."""
    sentence = target.sentence
    segment_index = get_editable_segment_index(target.engine, sentence)
    segment_range = sentence.segment_ranges[segment_index]
    segment = sentence.split_segments()[segment_index]
    squared_norms = target.compute_squared_norms(gradient)
    word_indexes = [
        index
        for index in segment_range
        if target.word_ids.count(index) == 1 and is_alphabetic(sentence.words[index].form)
    ]
    word_indexes.sort(key=lambda index: -squared_norms[index])
    clozes_by_word = {}
    for word_index in word_indexes[:_MAX_TARGET_WORD_COUNT]:
        with suppress(InputError):
            clozes_by_word[word_index] = Cloze.from_sentence(encoder, segment, word_index - segment_range.start)
    return clozes_by_word


def _select_fillers(encoder: SentenceTokenizer, logits: np.ndarray, original_form: str) -> list[str]:
    """Return the whole words among the most probable tokens, capitalized like `original_form` and excluding it."""
    token_ids = np.argpartition(-logits, _FILLER_COUNT)[:_FILLER_COUNT].tolist()
    fillers = [filler for token_id in token_ids if (filler := encoder.words_by_token_id.get(token_id))]
    if original_form[0].isupper():
        fillers = [capitalize_first(filler) for filler in fillers]
    return [filler for filler in dict.fromkeys(fillers) if filler.casefold() != original_form.casefold()]


def _propose_for_target(
    target: Target, gradient: np.ndarray, masked_engine: Engine, progress: Progress
) -> list[tuple[str, ...]]:
    """Return the texts whose substitution has the lowest first-order estimate of the change in the target's score."""
    engine = target.engine
    sentence = target.sentence
    clozes_by_word = _build_clozes(target, gradient, masked_engine.tokenizer)
    cloze_logits = masked_engine.compute_logits(
        [(cloze.model_input, cloze.position) for cloze in clozes_by_word.values()], progress
    )
    candidates = []
    for (word_index, cloze), logits in zip(clozes_by_word.items(), cloze_logits, strict=True):
        token_index = target.word_ids.index(word_index)
        for filler in _select_fillers(masked_engine.tokenizer, logits, sentence.words[word_index].form):
            token_ids = engine.tokenizer.encode_word(filler, cloze.follows_space)
            if len(token_ids) == 1 and token_ids[0] != engine.tokenizer.unknown_id:
                score_change = gradient[token_index] @ (
                    engine.embed_tokens(token_ids)[0] - target.embeddings[token_index]
                )
                candidates.append((float(score_change), word_index, filler))
    candidates.sort()
    return [
        sentence.replace_word(word_index, filler).segment_texts
        for _, word_index, filler in candidates[:_MAX_PROPOSAL_COUNT]
    ]


def propose_substitutions(
    engine: Engine, masked_engine: Engine, predictions: Sequence[tuple[TaskInput, Decision]], progress: Progress
) -> list[list[tuple[str, ...]]]:
    """Return, for each prediction, the edited sentences or pairs to evaluate."""
    if not predictions:
        return []
    target_class = TaskTarget if engine.task else WordTarget
    targets = [
        target_class(engine, task_input.sentence, decision.visible_words, task_input.focus_index, (decision.answer,))
        for task_input, decision in predictions
    ]
    _, gradients = compute_input_gradients(targets, progress.create_subtask(0, 0.5))
    subtasks = progress.create_subtask(0.5, 1).create_subtasks([1] * len(targets))
    return [
        _propose_for_target(target, gradient, masked_engine, target_progress)
        for target, gradient, target_progress in zip(targets, gradients, subtasks, strict=True)
    ]
