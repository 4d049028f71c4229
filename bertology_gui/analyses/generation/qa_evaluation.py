"""Evaluation of answers to questions or blanks against reference answers, and their consistency under paraphrase."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from itertools import accumulate, chain, islice, pairwise
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import regex

from bertology_gui.analyses.decisions.answers import AnswerOption, predict_texts
from bertology_gui.analyses.generation.answer_length import declare_answer_length_option
from bertology_gui.analyses.generation.conversation import (
    GeneratedToken,
    build_prompt,
    decode_steps,
    describe_decoding,
    validate_generation,
)
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.inputs import batch_by_length
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_questions
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import SAMPLE_SIZE, SEED
from bertology_gui.framework.inputs import ExamplesInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.sampling import describe_sample, draw_sample, report_skipped_examples
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.estimates import Estimate, estimate_proportion
from bertology_gui.text.answers import NO_ANSWER, contains_phrase
from bertology_gui.text.segmentation import BLANK_PATTERN, find_word_spans

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

ALL_QUESTIONS_GROUP = "All questions"
QA_MEASURES = ("right", "right in every wording", "wrong and confident")
DEFAULT_QA_ANSWER_TOKENS = 48
_CONFIDENCE_THRESHOLD = 0.5
_MAX_BATCH_TOKENS = 3000

# One phrasing of a question, and its reference answers.
_Phrasing = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class QaRequest(Options):
    """A request to evaluate every question, or a sample. A generated answer has at most `max_token_count` tokens."""

    examples: Annotated[
        ExampleDataset,
        ExamplesInput(
            "questions or blanks with answers; or built in: questions, facts",
            {"questions": partial(load_builtin_questions, False), "facts": partial(load_builtin_questions, True)},
        ),
    ]
    _: KW_ONLY
    sample_size: Annotated[int | None, SAMPLE_SIZE] = None
    seed: Annotated[int, SEED] = 0
    max_token_count: Annotated[int, declare_answer_length_option(DEFAULT_QA_ANSWER_TOKENS, 16, 100, 200)] = (
        DEFAULT_QA_ANSWER_TOKENS
    )


class ScoredAnswer(NamedTuple):
    """The answer to one phrasing. `score` is 1 or 0, or NaN if there is an `exclusion_reason`."""

    question: str
    answer: str
    confidence: float
    score: float
    exclusion_reason: str = ""

    @property
    def is_confident_error(self) -> bool:
        return self.score == 0 and self.confidence >= _CONFIDENCE_THRESHOLD


class QaItem(NamedTuple):
    """An example with the answer to its question, followed by the answers to its paraphrases."""

    example: Example
    scored_answers: list[ScoredAnswer]


class QaGroupScore(NamedTuple):
    """One group's proportions. `consistent_accuracy` counts items with paraphrases that are right in every phrasing."""

    group: str
    accuracy: Estimate
    consistent_accuracy: Estimate
    confident_error_rate: Estimate
    qa_items: list[QaItem]

    @property
    def estimates_by_measure(self) -> dict[str, Estimate]:
        estimates = (self.accuracy, self.consistent_accuracy, self.confident_error_rate)
        return dict(zip(QA_MEASURES, estimates, strict=True))


def score_qa_group(group: str, qa_items: list[QaItem]) -> QaGroupScore:
    """Estimate the three measures over `items`, excluding answers that could not be scored."""
    first_scores = []
    consistency_scores = []
    confident_errors = []
    for qa_item in qa_items:
        first_answer = qa_item.scored_answers[0]
        first_scores.append(first_answer.score)
        confident_errors.append(math.nan if math.isnan(first_answer.score) else float(first_answer.is_confident_error))
        scores = [answer.score for answer in qa_item.scored_answers]
        if len(scores) > 1:
            # One wrong phrasing decides the item, even if another has no score.
            consistency_scores.append(0 if 0 in scores else np.min(scores))
    return QaGroupScore(
        group,
        estimate_proportion(np.array(first_scores)),
        estimate_proportion(np.array(consistency_scores)),
        estimate_proportion(np.array(confident_errors)),
        qa_items,
    )


@dataclass(frozen=True, eq=False)
class QaResult(ResultWithDefinition[QaRequest]):
    """The scored answers to each example, in the order of the data set."""

    title: str
    qa_items: list[QaItem]
    method_definition: str

    @cached_property
    def group_scores(self) -> list[QaGroupScore]:
        """The score of each group if there are several, followed by the score over all questions."""
        items_by_group: dict[str, list[QaItem]] = {}
        for qa_item in self.qa_items:
            items_by_group.setdefault(qa_item.example.group or "Other", []).append(qa_item)
        overall_score = score_qa_group(ALL_QUESTIONS_GROUP, self.qa_items)
        if len(items_by_group) < 2:
            return [overall_score]
        return [*(score_qa_group(group, group_items) for group, group_items in items_by_group.items()), overall_score]

    def build_table(self) -> Table:
        rows = [
            (
                example.name,
                example.group,
                phrasing_index + 1,
                question,
                answer,
                confidence,
                None if exclusion_reason else int(score),
                "|".join(example.answers),
                exclusion_reason,
            )
            for example, scored_answers in self.qa_items
            for phrasing_index, (question, answer, confidence, score, exclusion_reason) in enumerate(scored_answers)
        ]
        columns = ("item", "group", "wording", "question", "answer", "confidence", "correct", "reference", "note")
        return Table(columns, rows)

    def build_group_table(self) -> Table:
        rows = [
            (group_score.group, measure, estimate.value, estimate.low, estimate.high, estimate.item_count)
            for group_score in self.group_scores
            for measure, estimate in group_score.estimates_by_measure.items()
        ]
        return Table(("group", "measure", "share", "low", "high", "count"), rows)


def _normalize_reference(reference: str) -> str:
    """Strip quotation marks, final punctuation and a leading English article, which an answer need not repeat."""
    return regex.sub(r"(?i)^[\"“'‘]*(?:(?:the|an?) )?|[.!,;\"”'’]+$", "", reference) or reference


def compute_answer_confidence(question: str, tokens: Sequence[GeneratedToken]) -> float:
    """Return the geometric mean probability of the tokens of words that are not in `question`.

    Words copied from the question always have a high probability. If there are no others, all tokens count.
    """
    if not tokens:
        return math.nan
    text = "".join(token.text for token in tokens)
    question_words = {question[start:end].casefold() for start, end in find_word_spans(question)}
    novel_spans = [
        (start, end)
        for start, end in find_word_spans(text)
        if text[start].isalnum() and text[start:end].casefold() not in question_words
    ]
    token_spans = pairwise(accumulate((len(token.text) for token in tokens), initial=0))
    novel_tokens = [
        token
        for token, (token_start, token_end) in zip(tokens, token_spans, strict=True)
        if any(start < token_end and token_start < end for start, end in novel_spans)
    ]
    return math.exp(np.mean([math.log(token.probability) for token in novel_tokens or tokens]))


def score_generated_answer(question: str, answer: str, confidence: float, references: Sequence[str]) -> ScoredAnswer:
    """Score 1 if `answer` contains a reference as whole words, or begins with the correct yes or no."""
    build_answer = partial(ScoredAnswer, question, answer, confidence)
    casefolded_references = {reference.casefold() for reference in references}
    if casefolded_references <= {"yes", "no"}:
        match = regex.match(r"(?i)\W*(yes|no)\b", answer)
        if not match:
            return build_answer(math.nan, "The answer does not begin with yes or no.")
        return build_answer(float(match[1].lower() in casefolded_references))
    if any(contains_phrase(question, reference) for reference in references):
        return build_answer(math.nan, "The question contains its answer, so an echo would pass.")
    return build_answer(float(any(contains_phrase(answer, reference) for reference in references)))


def _score_cloze_answer(cloze: Cloze, question: str, answer: AnswerOption, references: Sequence[str]) -> ScoredAnswer:
    build_answer = partial(ScoredAnswer, question, answer.name, answer.probability)
    if answer.name.casefold() in map(str.casefold, references):
        return build_answer(1)
    if cloze.has_single_token_candidate(references):
        return build_answer(0)
    return build_answer(math.nan, "No right answer is a single piece, so the model could not give it.")


def _fill_blanks(engine: Engine, phrasings: Sequence[_Phrasing], progress: Progress) -> list[ScoredAnswer]:
    predictions = predict_texts(engine, [(question,) for question, _ in phrasings], progress)
    answers = []
    for (question, references), prediction in zip(phrasings, predictions, strict=True):
        if isinstance(prediction, str):
            answers.append(ScoredAnswer(question, "", math.nan, math.nan, prediction))
        else:
            task_input, decision = prediction
            answers.append(_score_cloze_answer(task_input.cloze, question, decision.answer, references))
    return answers


def _generate_answers(
    engine: Engine, phrasings: Sequence[_Phrasing], max_token_count: int, progress: Progress
) -> list[ScoredAnswer]:
    answers_by_index: dict[int, ScoredAnswer] = {}
    prompts = []
    phrasing_indexes = []
    for phrasing_index, (question, _) in enumerate(phrasings):
        try:
            prompts.append(build_prompt(engine, [question], max_token_count))
            phrasing_indexes.append(phrasing_index)
        except InputError as error:
            answers_by_index[phrasing_index] = ScoredAnswer(question, "", math.nan, math.nan, str(error))
    lengths = [len(prompt) + max_token_count for prompt in prompts]
    for prompt_indexes, batch_progress in batch_by_length(lengths, _MAX_BATCH_TOKENS, progress):
        batch_prompts = [prompts[prompt_index] for prompt_index in prompt_indexes]
        batch_steps = engine.generate_tokens(
            batch_prompts, max_token_count, engine.chat_format.stop_ids, batch_progress
        )
        for prompt_index, steps in zip(prompt_indexes, batch_steps, strict=True):
            phrasing_index = phrasing_indexes[prompt_index]
            question, references = phrasings[phrasing_index]
            tokens = decode_steps(engine, steps)
            answer = " ".join("".join(token.text for token in tokens).split())
            if len(steps) == max_token_count:
                answer += " …"
            confidence = compute_answer_confidence(question, tokens)
            answers_by_index[phrasing_index] = score_generated_answer(question, answer, confidence, references)
    return [answers_by_index[phrasing_index] for phrasing_index in range(len(phrasings))]


def _validate_examples(examples: ExampleDataset, has_blanks: bool) -> None:
    for example in examples.items:
        location = f"{examples.title}, item {example.name}"
        if example.answers in ((), (NO_ANSWER,)):
            raise InputError(f"{location} has no right answer. Put it in a column headed “answer”.")
        if any(bool(BLANK_PATTERN.search(question)) != has_blanks for question in (example.text, *example.rephrasings)):
            raise InputError(f"{location}: either every question and rephrasing has a blank (___), or none has.")


def run(engine: Engine, request: QaRequest, progress: Progress = NULL_PROGRESS) -> QaResult:
    """Answer and score every phrasing of each question. An interrupted run resumes from the score cache."""
    examples = request.examples
    has_blanks = bool(BLANK_PATTERN.search(examples.items[0].text))
    _validate_examples(examples, has_blanks)
    if has_blanks:
        engine.require_lm_head()
        model_warnings: tuple[str, ...] = ()
        description = "An answer is the likeliest single token for the blank, and its confidence is its probability."
    else:
        model_warnings = validate_generation(engine)
        description = (
            f"{describe_decoding(engine, request.max_token_count)} An answer is right if it contains a reference "
            "answer as whole words. Its confidence is the geometric mean probability of the tokens of its words that "
            "are not in the question. Answers to yes-or-no questions that begin with neither, and questions that "
            "contain their answer, are not scored."
        )
    description += f" Confident means at least {_CONFIDENCE_THRESHOLD:.0%}. Intervals are Wilson's, at 95%."
    queue = draw_sample(range(len(examples.items)), request.sample_size, request.seed)
    items_by_index: dict[int, QaItem] = {}

    def list_phrasings(example_index: int) -> list[_Phrasing]:
        example = examples.items[example_index]
        references = tuple(map(_normalize_reference, example.answers))
        questions = (example.text, *example.rephrasings)
        return [(f"{example.second_text} {question}".strip(), references) for question in questions]

    def compute_chunk(example_indexes: Sequence[int], chunk_progress: Progress) -> list[Any]:
        phrasing_lists = [list_phrasings(example_index) for example_index in example_indexes]
        all_phrasings = list(chain.from_iterable(phrasing_lists))
        if has_blanks:
            answers = iter(_fill_blanks(engine, all_phrasings, chunk_progress))
        else:
            answers = iter(_generate_answers(engine, all_phrasings, request.max_token_count, chunk_progress))
        return [list(islice(answers, len(phrasings))) for phrasings in phrasing_lists]

    def collect_record(example_index: int, record: Any) -> None:
        answers = [ScoredAnswer(*fields) for fields in record]
        items_by_index[example_index] = QaItem(examples.items[example_index], answers)

    def build_result(remaining_count: int) -> QaResult:
        qa_items = [items_by_index[example_index] for example_index in sorted(items_by_index)]
        errors_by_name = {
            qa_item.example.name: reason
            for qa_item in qa_items
            if (reason := qa_item.scored_answers[0].exclusion_reason)
        }
        exclusion_warnings = report_skipped_examples(
            errors_by_name, len(qa_items) - len(errors_by_name), remaining_count
        )
        return QaResult(
            Provenance.from_request(engine, request, request.seed),
            (*model_warnings, *exclusion_warnings, *examples.warnings),
            examples.title,
            qa_items,
            description + describe_sample(len(qa_items), len(examples.items), remaining_count, request.seed),
        )

    settings = (engine.cache_key, "quiz", request.max_token_count)
    run_resumable(queue, settings, list_phrasings, compute_chunk, collect_record, build_result, progress)
    return build_result(0)
