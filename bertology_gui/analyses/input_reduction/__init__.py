"""Input reduction (Feng et al. 2018): beam search for the shortest input that keeps the model's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.decisions.answers import (
    TaskInput,
    describe_decision_rule,
    get_editable_segment_index,
    predict_answers,
)
from bertology_gui.analyses.decisions.target_options import TargetRequest
from bertology_gui.analyses.decisions.target_resolution import resolve_target
from bertology_gui.analyses.decisions.targets import Target, TargetInfo, compute_input_gradients, compute_query_sums
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.options import Option
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_percent
from bertology_gui.text.sentence import BLANK

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

MAX_WORD_COUNT = 150
MAX_BEAM_SIZE = 20


@dataclass(frozen=True, kw_only=True)
class ReductionRequest(TargetRequest):
    """A request to reduce `sentence` by a beam search that keeps `beam_size` inputs at each step.

    With a `foil`, the answer to keep is whichever of it and `target` the model prefers; without, the model's answer.
    """

    beam_size: Annotated[
        int,
        Option(
            "--beam",
            key="Inputs kept at each step",
            label="Beam size",
            bounds=(1, MAX_BEAM_SIZE),
            presets=(5, 1, 3, 10),
            is_advanced=True,
        ),
    ] = 5


class ReductionStep(NamedTuple):
    """One input on the reduction path, as 0-based word indexes, with the model's answer to it."""

    visible_words: tuple[int, ...]
    answer: str
    confidence: float
    has_same_answer: bool


@dataclass(frozen=True, eq=False)
class ReductionResult(Result[ReductionRequest]):
    """The reduction path, starting from the full input. Only its last step can have a different answer.

    `segment_words` are the 0-based indexes of the words of the text that is reduced.
    """

    target_info: TargetInfo
    segment_words: list[int]
    reduction_path: list[ReductionStep]
    description: str
    is_finished: bool = True

    @property
    def method_description(self) -> str:
        return self.description

    def get_step_text(self, step: ReductionStep) -> str:
        """Return what remains of the reduced text at `step`."""
        word_indexes = [word_index for word_index in step.visible_words if word_index in self.segment_words]
        return self.target_info.sentence.select_words(word_indexes).text.strip()

    def get_deleted_word_index(self, step_index: int) -> int | None:
        """Return the index of the word that this step deletes, or None for step 0."""
        previous_words = self.reduction_path[max(0, step_index - 1)].visible_words
        return min(set(previous_words) - set(self.reduction_path[step_index].visible_words), default=None)

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            forms = self.target_info.sentence.forms
            for step_index, step in enumerate(self.reduction_path):
                word_index = self.get_deleted_word_index(step_index)
                deleted_form = None if word_index is None else forms[word_index]
                text = self.get_step_text(step)
                yield step_index, text, step.answer, step.confidence, int(step.has_same_answer), deleted_form

        return Table(("step", "text", "answer", "confidence", "same", "deleted"), generate_rows)


class _SearchNode(NamedTuple):
    """An input of the beam search, with the model's answer to it."""

    target: Target
    answer: str
    equivalence_key: str
    confidence: float


def _build_task_input(target: Target) -> TaskInput:
    return TaskInput(target.engine, target.excerpt, target.excerpt_focus_index)


def _evaluate_targets(targets: Sequence[Target], progress: Progress) -> list[_SearchNode]:
    """Return the model's answer to each input: the more probable of two outcomes, or else its top answer."""
    engine = targets[0].engine
    outcomes = targets[0].outcomes
    nodes = []
    if len(outcomes) > 1:
        scores = compute_query_sums(engine, [target.queries for target in targets], progress)
        confidences = targets[0].to_probabilities(np.abs(scores)).tolist()
        for target, score, confidence in zip(targets, scores, confidences, strict=True):
            outcome_index = 1 if score <= 0 else 0
            nodes.append(_SearchNode(target, outcomes[outcome_index].name, str(outcome_index), confidence))
        return nodes
    decisions = predict_answers(engine, [_build_task_input(target) for target in targets], progress)
    for target, decision in zip(targets, decisions, strict=True):
        answer = decision.answer
        # The same word can be a different token once the word before it is deleted.
        updated_target = target if engine.task else replace(target, outcomes=(answer,))
        nodes.append(_SearchNode(updated_target, answer.name, decision.equivalence_key, answer.probability))
    return nodes


def _build_root_node(engine: Engine, request: ReductionRequest, progress: Progress) -> _SearchNode:
    """Evaluate the full input, and order a target's two outcomes so that the more probable is first."""
    sentence = request.sentence
    if not engine.task and TaskInput(engine, sentence, request.word_index).focus_index == len(sentence.words):
        sentence = sentence.replace_word(len(sentence.words), BLANK, is_slot=True)
    target_text = request.target if request.foil else ""
    target = resolve_target(engine, sentence, request.word_index, target_text, request.foil, progress)
    if engine.is_causal:
        target = target.restrict_to_words(range((target.focus_index or 0) + 1))
    (node,) = _evaluate_targets([target], progress)
    if request.foil and node.answer != target.outcomes[0].name:
        (node,) = _evaluate_targets([replace(target, outcomes=target.outcomes[::-1])], progress)
    return node


def _build_top_answer_warnings(target: Target, progress: Progress) -> list[str]:
    """Return a warning if the target compares two outcomes and the model's top answer is neither."""
    if len(target.outcomes) < 2:
        return []
    (decision,) = predict_answers(target.engine, [_build_task_input(target)], progress)
    answer = decision.answer
    if any(outcome.name == answer.name for outcome in target.outcomes):
        return []
    return [
        f"The model's own first choice is neither of the two, but “{answer.name}” "
        f"({format_percent(answer.probability)})."
    ]


def _propose_deletions(
    beam: Sequence[list[_SearchNode]], deletable_words: set[int], progress: Progress
) -> list[tuple[int, Target]]:
    """Return every input one word shorter than the end of a path in `beam`, with the index of that path.

    They are sorted by the deleted word's gradient × input, so those most likely to keep the answer come first.
    """
    targets = [path[-1].target for path in beam]
    _, gradients = compute_input_gradients(targets, progress)
    deletions = []
    for path_index, (target, gradient) in enumerate(zip(targets, gradients, strict=True)):
        scores = np.nan_to_num(target.compute_gradient_x_input(gradient))
        for word_index in deletable_words.intersection(target.visible_words):
            deletions.append((scores[word_index], path_index, word_index))
    path_indexes_by_words: dict[tuple[int, ...], int] = {}
    for _, path_index, word_index in sorted(deletions):
        remaining_words = tuple(index for index in targets[path_index].visible_words if index != word_index)
        path_indexes_by_words.setdefault(remaining_words, path_index)
    return [
        (path_index, targets[path_index].restrict_to_words(remaining_words))
        for remaining_words, path_index in path_indexes_by_words.items()
    ]


def _is_encodable(target: Target) -> bool:
    """Return False if a deletion left the predicted word in one token with its new neighbour."""
    try:
        return bool(target.queries)
    except InputError:
        return False


def _extend_beam(
    beam: Sequence[list[_SearchNode]], deletable_words: set[int], beam_size: int, progress: Progress
) -> tuple[list[list[_SearchNode]], list[list[_SearchNode]]]:
    """Try deletions until `beam_size` keep the answer. Return the paths that keep it, and those that change it."""
    original_key = beam[0][0].equivalence_key
    deletions = _propose_deletions(beam, deletable_words, progress.create_subtask(0, 0.7))
    # Without this bound, a beam with no valid deletion would cost a forward pass for every word of every input.
    max_candidate_count = max(beam_size**2, len(deletable_words))
    candidates = ((index, target) for index, target in deletions[:max_candidate_count] if _is_encodable(target))
    valid_paths = []
    flipped_paths = []
    for batch in batched(candidates, beam_size, strict=False):
        nodes = _evaluate_targets([target for _, target in batch], progress.create_subtask(0.7, 0.7))
        for (path_index, _), node in zip(batch, nodes, strict=True):
            path = [*beam[path_index], node]
            if node.equivalence_key == original_key:
                valid_paths.append(path)
            else:
                flipped_paths.append(path)
        if len(valid_paths) >= beam_size:
            break
    return valid_paths[:beam_size], flipped_paths


def _describe_method(engine: Engine, request: ReductionRequest) -> str:
    if request.foil:
        decision_rule = "The answer is the likelier of the two, and its confidence its share."
    else:
        decision_rule = describe_decision_rule(engine)
    return (
        f"{decision_rule} Input reduction (Feng et al. 2018) deletes one word at a time, trying first those "
        f"with the lowest gradient × input, and keeps a beam of {request.beam_size} inputs."
    )


def run(engine: Engine, request: ReductionRequest, progress: Progress = NULL_PROGRESS) -> ReductionResult:
    """Delete one word at a time until every deletion that is tried changes the answer, or no word is left."""
    root = _build_root_node(engine, request, progress.create_subtask(0, 0))
    target = root.target
    segment_words = list(target.visible_words)
    if engine.task and target.focus_index is None:
        segment_range = target.sentence.segment_ranges[get_editable_segment_index(engine, target.sentence)]
        segment_words = [word_index for word_index in segment_words if word_index in segment_range]
    deletable_words = set(segment_words) - set(target.answer_words)
    if len(deletable_words) > MAX_WORD_COUNT:
        raise InputError(
            f"Reduction takes at most {MAX_WORD_COUNT} words, and this has {len(deletable_words):,}. Shorten it."
        )
    provenance = Provenance.from_request(engine, request)
    warnings = (*target.warnings, *_build_top_answer_warnings(target, progress.create_subtask(0, 0)))
    description = _describe_method(engine, request)

    def build_result(path: list[_SearchNode], is_finished: bool = True) -> ReductionResult:
        steps = []
        for node in path:
            has_same_answer = node.equivalence_key == root.equivalence_key
            steps.append(ReductionStep(node.target.visible_words, node.answer, node.confidence, has_same_answer))
        return ReductionResult(provenance, warnings, target.target_info, segment_words, steps, description, is_finished)

    beam = [[root]]
    word_count = len(target.visible_words)
    for step_progress in progress.create_subtasks(range(word_count, word_count - len(deletable_words), -1)):
        progress.on_partial_result(build_result(beam[0], is_finished=False))
        valid_paths, flipped_paths = _extend_beam(beam, deletable_words, request.beam_size, step_progress)
        if not valid_paths:
            return build_result(flipped_paths[0] if flipped_paths else beam[0])
        beam = valid_paths
    return build_result(max(beam, key=lambda path: min(node.confidence for node in path)))
