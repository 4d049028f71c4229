"""The accuracy of the offset method on a set of analogy questions, by section."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.static_embeddings.analogies import OFFSET_METHOD_DESCRIPTION
from bertology_gui.analyses.static_embeddings.inputs import AnalogyQuestionsInput
from bertology_gui.analyses.static_embeddings.vocabulary import VocabularyEmbeddings, get_vocabulary_embeddings
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.analogy_questions import AnalogyQuestion, AnalogyQuestionSet
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import STANDARDIZE
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.bootstrap import RESAMPLE_COUNT, SentenceBootstrap
from bertology_gui.stats.estimates import estimate_proportion
from bertology_gui.stats.geometry import describe_standardization

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_ALL_SECTIONS = "All"
# The three prediction methods, in the order of every list of predictions and accuracies.
ANALOGY_METHODS = ("Input words excluded", "Input words allowed", "Third word's neighbour, with no offset")
# The maximum of questions × vocabulary entries in one chunk.
_MAX_CHUNK_ELEMENTS = 8_000_000


@dataclass(frozen=True)
class AnalogyScoresRequest(Options):
    """A request to score a set of analogy questions."""

    questions: Annotated[AnalogyQuestionSet, AnalogyQuestionsInput()]
    _: KW_ONLY
    standardize: Annotated[bool, STANDARDIZE] = False


class SectionScore(NamedTuple):
    """One section's accuracy, lower bound and upper bound for each method; empty if no question is covered.

    A question is covered if its four words are single entries of the vocabulary.
    """

    section: str
    question_count: int
    covered_count: int
    accuracies: list[tuple[float, float, float]]


class AnalogyOutcome(NamedTuple):
    """Each method's prediction for one question, and whether it is correct; empty if the question is not covered."""

    question: AnalogyQuestion
    predictions: Sequence[str]
    correctness: Sequence[bool]


@dataclass(frozen=True, eq=False)
class AnalogyScoresResult(Result[AnalogyScoresRequest]):
    """The outcome of each question, and the score of each section followed by the score over all questions."""

    outcomes: list[AnalogyOutcome]
    section_scores: list[SectionScore]
    entry_count: int

    @property
    def title(self) -> str:
        return self.request.questions.title

    @property
    def method_description(self) -> str:
        total_score = self.section_scores[-1]
        return (
            f"{OFFSET_METHOD_DESCRIPTION} Only questions whose four words are single entries are scored: "
            f"{total_score.covered_count:,} of {total_score.question_count:,}, against {self.entry_count:,} "
            "possible answers. "
            "Capitals are ignored in judging an answer and in excluding the input words. The baseline is the nearest "
            f"neighbour of c that is no input word (Linzen 2016). Intervals are from {RESAMPLE_COUNT:,} "
            "resamplings of the pairs asked for, since questions share them, and are no narrower than Wilson's. "
            f"{describe_standardization(self.request.standardize)}"
        )

    @cached_property
    def section_outcomes(self) -> list[list[AnalogyOutcome]]:
        """The outcomes behind each of `section_scores`: errors, then correct answers, then uncovered questions."""
        sorted_outcomes = sorted(self.outcomes, key=lambda outcome: (not outcome.correctness, outcome.correctness[:1]))
        outcomes_by_section = _group_by_section(sorted_outcomes)
        return [*(outcomes_by_section[score.section] for score in self.section_scores[:-1]), sorted_outcomes]

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for section, question_count, covered_count, accuracies in self.section_scores:
                estimates: Sequence[Sequence[float | None]] = accuracies
                if not accuracies:
                    estimates = [(None, None, None)] * len(ANALOGY_METHODS)
                point_estimates = [estimate[0] for estimate in estimates]
                yield section, *point_estimates, covered_count, question_count, *estimates[0][1:], *estimates[1][1:]

        columns = (
            "section accuracy accuracy_with_inputs baseline covered count low high with_inputs_low with_inputs_high"
        )
        return Table(tuple(columns.split()), generate_rows)

    def build_question_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for question, predictions, correctness in self.outcomes:
                if predictions:
                    yield *question, *predictions, *map(int, correctness)
                else:
                    yield *question, *[None] * (2 * len(ANALOGY_METHODS))

        answer_columns = ("answer", "answer_with_inputs", "baseline_answer")
        correctness_columns = ("correct", "correct_with_inputs", "baseline_correct")
        return Table(("section", "a", "b", "c", "expected", *answer_columns, *correctness_columns), generate_rows)


def _group_by_section(outcomes: Sequence[AnalogyOutcome]) -> dict[str, list[AnalogyOutcome]]:
    outcomes_by_section: dict[str, list[AnalogyOutcome]] = {}
    for outcome in outcomes:
        outcomes_by_section.setdefault(outcome.question.section, []).append(outcome)
    return outcomes_by_section


def _predict_entries(vocabulary: VocabularyEmbeddings, questions: np.ndarray, progress: Progress) -> np.ndarray:
    """Return predictions of shape (questions, methods) for `questions` of shape (questions, 4), as entry indexes."""
    predictions = np.empty((len(questions), len(ANALOGY_METHODS)), np.int64)
    chunk_size = max(1, _MAX_CHUNK_ELEMENTS // len(vocabulary.words))
    for start in range(0, len(questions), chunk_size):
        progress.report_fraction(start / len(questions))
        input_entries = questions[start : start + chunk_size, :3]
        # Questions share words, so each word's cosines are computed once per chunk.
        unique_entries, row_indexes = np.unique(input_entries, return_inverse=True)
        cosines = vocabulary.unit_vectors[unique_entries] @ vocabulary.unit_vectors.T
        for question_index, (a, b, c) in enumerate(row_indexes.reshape(-1, 3)):
            scores = cosines[b] - cosines[a] + cosines[c]
            baseline_scores = cosines[c].copy()
            prediction_with_inputs = scores.argmax()
            excluded_indexes = [
                variant_index
                for entry_index in input_entries[question_index]
                for variant_index in vocabulary.get_case_variants(entry_index)
            ]
            scores[excluded_indexes] = -np.inf
            baseline_scores[excluded_indexes] = -np.inf
            predictions[start + question_index] = (scores.argmax(), prediction_with_inputs, baseline_scores.argmax())
    return predictions


def _score_section(section: str, outcomes: Sequence[AnalogyOutcome]) -> SectionScore:
    """Estimate each method's accuracy, with a bootstrap over the (c, d) pairs, which questions share."""
    covered_outcomes = [outcome for outcome in outcomes if outcome.correctness]
    if not covered_outcomes:
        return SectionScore(section, len(outcomes), 0, [])
    ids_by_pair: dict[tuple[str, ...], int] = {}
    cluster_ids = [ids_by_pair.setdefault(outcome.question[3:], len(ids_by_pair)) for outcome in covered_outcomes]
    correctness = np.array([outcome.correctness for outcome in covered_outcomes], float).T
    bootstrap = SentenceBootstrap(np.array(cluster_ids), len(ids_by_pair), 0).compute_curve(correctness)
    # A bootstrap interval has zero width at 0% and 100%, so it is widened to include Wilson's.
    accuracies = [
        (estimate.value, min(estimate.low, lower_bound), max(estimate.high, upper_bound))
        for estimate, lower_bound, upper_bound in zip(
            map(estimate_proportion, correctness), bootstrap.low, bootstrap.high, strict=True
        )
    ]
    return SectionScore(section, len(outcomes), len(covered_outcomes), accuracies)


def run(engine: Engine, request: AnalogyScoresRequest, progress: Progress = NULL_PROGRESS) -> AnalogyScoresResult:
    """Answer every covered question by each method, and score each section."""
    vocabulary = get_vocabulary_embeddings(engine, standardize=request.standardize)
    questions = request.questions.questions
    quadruples = list(dict.fromkeys(question[1:] for question in questions))
    entries_by_word = vocabulary.find_word_entries(engine.tokenizer, list(chain.from_iterable(quadruples)))
    covered_quadruples = [words for words in quadruples if all(word in entries_by_word for word in words)]
    if not covered_quadruples:
        raise InputError(
            f"No question of {request.questions.title} can be asked: each has a word that is not a single entry of the "
            f"vocabulary of {engine.entry.title}. Is the model made for this language?"
        )
    question_entries = np.array([[entries_by_word[word] for word in words] for words in covered_quadruples])
    predictions = _predict_entries(vocabulary, question_entries, progress)
    results_by_quadruple = {}
    for words, predicted_indexes in zip(covered_quadruples, predictions.tolist(), strict=True):
        expected_indexes = vocabulary.get_case_variants(entries_by_word[words[3]])
        predicted_words = [vocabulary.words[entry_index] for entry_index in predicted_indexes]
        correctness = [entry_index in expected_indexes for entry_index in predicted_indexes]
        results_by_quadruple[words] = (predicted_words, correctness)
    outcomes = [AnalogyOutcome(question, *results_by_quadruple.get(question[1:], ((), ()))) for question in questions]
    section_scores = [
        _score_section(*section_and_outcomes) for section_and_outcomes in _group_by_section(outcomes).items()
    ]
    total_score = _score_section(_ALL_SECTIONS, outcomes)
    warnings = []
    if total_score.covered_count < total_score.question_count:
        coverage = total_score.covered_count / total_score.question_count
        warnings.append(
            f"{total_score.covered_count:,} of {total_score.question_count:,} questions ({coverage:.0%}) are "
            "covered. The rest "
            "have a word that is not a single entry. Models cover different questions, so compare them with care."
        )
    provenance = Provenance.from_request(engine, request)
    entry_count = len(vocabulary.words)
    return AnalogyScoresResult(provenance, tuple(warnings), outcomes, [*section_scores, total_score], entry_count)
