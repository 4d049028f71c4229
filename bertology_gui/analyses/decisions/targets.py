"""The score that is attributed, as a function of the sentence's words and of their embeddings."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bertology_gui.analyses.decisions.answers import AnswerOption, get_tagged_position
from bertology_gui.analyses.decisions.passages import describe_windowing, get_token_span, get_word_range
from bertology_gui.analyses.prediction import get_token_count_warnings
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.progress import Progress
from bertology_gui.text.alignment import NO_WORD_ID, sum_by_word
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@dataclass(frozen=True)
class TargetInfo:
    """The description of a target that a result keeps. It holds no model, and its word indexes count from 0.

    `focus_index` is the word predicted or tagged, `answer_words` are the words of the answer, and `visible_words` are
    all that the model reads. `removal_method` is "masked" or "deleted".
    """

    sentence: Sentence
    task: ModelTask | None
    focus_index: int | None
    answer_words: Sequence[int]
    visible_words: Sequence[int]
    target: str
    foil: str
    removal_method: str

    @property
    def score_formula(self) -> str:
        return f"log P({self.target}) − log P({self.foil})" if self.foil else f"log P({self.target})"


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """The log probability of `outcomes[0]`, minus that of `outcomes[1]` if present, in nats.

    The model reads only `visible_words`. Word indexes count from 0 in the full `sentence`. The context tokens are the
    tokens whose influence on the score is measured.
    """

    engine: Engine
    sentence: Sentence
    visible_words: tuple[int, ...]
    focus_index: int | None
    outcomes: tuple[AnswerOption, ...]

    @property
    @abstractmethod
    def queries(self) -> list[LogProbQuery]:
        """The log probability queries whose weighted sum is the score."""

    @abstractmethod
    def build_occluded_queries(self, word_indexes: Collection[int]) -> list[LogProbQuery]:
        """Return the queries of the score with these words masked or deleted."""

    @abstractmethod
    def get_context_positions(self, row: ModelInput) -> list[int]:
        """Return the positions of the context tokens in `row`, which is the input of one of the queries."""

    @property
    @abstractmethod
    def word_ids(self) -> list[int]:
        """The word index of each context token."""

    @property
    @abstractmethod
    def warnings(self) -> tuple[str, ...]: ...

    def restrict_to_words(self, word_indexes: Sequence[int]) -> Self:
        """Return a copy for which the model reads only these words."""
        return replace(self, visible_words=tuple(word_indexes))

    @cached_property
    def excerpt(self) -> Sentence:
        """The sentence reduced to its visible words."""
        if len(self.visible_words) == len(self.sentence.words):
            return self.sentence
        return self.sentence.select_words(self.visible_words)

    @property
    def excerpt_focus_index(self) -> int | None:
        """The index of the focus word in `excerpt`."""
        if self.focus_index is None:
            return None
        return sum(word_index < self.focus_index for word_index in self.visible_words)

    @property
    def answer_words(self) -> tuple[int, ...]:
        """The indexes of the words in the answer spans, or else of the focus word."""
        if self.engine.task != ModelTask.ANSWERS:
            return () if self.focus_index is None else (self.focus_index,)
        word_indexes: set[int] = set()
        for outcome in self.outcomes:
            start, end = outcome.code
            word_indexes.update(get_word_range(self.sentence, (start, end)))
        return tuple(sorted(word_indexes))

    @property
    def removable_words(self) -> list[int]:
        return sorted(set(self.word_ids) - set(self.answer_words))

    @property
    def target_info(self) -> TargetInfo:
        foil = self.outcomes[1].name if len(self.outcomes) > 1 else ""
        removal_method = "deleted" if self.engine.task or self.engine.is_causal else "masked"
        return TargetInfo(
            self.sentence,
            self.engine.task,
            self.focus_index,
            self.answer_words,
            self.visible_words,
            self.outcomes[0].name,
            foil,
            removal_method,
        )

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The input embeddings of the context tokens, with shape (context tokens, hidden size)."""
        row = self.queries[0].model_input
        return self.engine.embed_tokens([row.token_ids[position] for position in self.get_context_positions(row)])

    def aggregate_by_word(self, token_values: np.ndarray) -> np.ndarray:
        """Sum the context tokens' values for each word of the sentence; a word with no context token gets NaN."""
        return sum_by_word(self.word_ids, token_values, len(self.sentence.words))

    def compute_squared_norms(self, gradient: np.ndarray) -> np.ndarray:
        """Return each word's squared L2 norm of `gradient`, which has the shape of `embeddings`."""
        return self.aggregate_by_word((gradient**2).sum(1))

    def compute_gradient_x_input(self, gradient: np.ndarray) -> np.ndarray:
        """Return each word's dot product of `gradient` and `embeddings`, in nats."""
        return self.aggregate_by_word((gradient * self.embeddings).sum(1))

    def to_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Convert scores to probabilities of the first outcome, renormalized over both outcomes if there are two."""
        return np.exp(scores if len(self.outcomes) == 1 else -np.logaddexp(0, -scores))

    def _get_signed_outcomes(self) -> list[tuple[AnswerOption, float]]:
        return list(zip(self.outcomes, (1.0, -1.0), strict=False))


class WordTarget(Target):
    """A language model's target. An outcome with no `code` is tokenized as its name would be in the blank."""

    @cached_property
    def _cloze(self) -> Cloze:
        return Cloze.from_sentence(self.engine.tokenizer, self.excerpt, self.excerpt_focus_index or 0)

    @cached_property
    def token_ids_by_outcome(self) -> dict[str, tuple[int, ...]]:
        return {outcome.name: outcome.code or self._cloze.encode_candidate(outcome.name) for outcome in self.outcomes}

    def _build_queries(self, cloze: Cloze) -> list[LogProbQuery]:
        queries: list[LogProbQuery] = []
        for outcome, sign in self._get_signed_outcomes():
            queries += cloze.build_queries(self.token_ids_by_outcome[outcome.name], sign)
        return queries

    @cached_property
    def queries(self) -> list[LogProbQuery]:
        return self._build_queries(self._cloze)

    def build_occluded_queries(self, word_indexes: Collection[int]) -> list[LogProbQuery]:
        cloze = self._cloze
        for word_index in word_indexes:
            cloze = cloze.occlude_word(self.visible_words.index(word_index))
        return self._build_queries(cloze)

    def get_context_positions(self, row: ModelInput) -> list[int]:
        return self._cloze.get_context_positions(row)

    @cached_property
    def word_ids(self) -> list[int]:
        return [self.visible_words[self._cloze.word_ids[position]] for position in self._cloze.context_positions]

    @property
    def warnings(self) -> tuple[str, ...]:
        return *self._cloze.warnings, *get_token_count_warnings(self.token_ids_by_outcome)


class TaskTarget(Target):
    """A fine-tuned model's target: a class, a word's tag, or the start and end of an answer span."""

    @cached_property
    def _encoding(self) -> EncodedSentence:
        return self.engine.tokenizer.encode_sentence(self.excerpt)

    @cached_property
    def queries(self) -> list[LogProbQuery]:
        encoding = self._encoding
        row = encoding.model_input
        if self.engine.task != ModelTask.ANSWERS:
            word_index = self.excerpt_focus_index
            position = 0 if word_index is None else get_tagged_position(encoding, word_index)
            return [LogProbQuery(row, position, outcome.code[0], sign) for outcome, sign in self._get_signed_outcomes()]
        queries = []
        for outcome, sign in self._get_signed_outcomes():
            start, end = outcome.code
            first_position, last_position = get_token_span(self.sentence, self.visible_words, encoding, (start, end))
            # Output 0 is the distribution over start positions, and output 1 that over end positions.
            queries += [LogProbQuery(row, 0, first_position, sign), LogProbQuery(row, 1, last_position, sign)]
        return queries

    def build_occluded_queries(self, word_indexes: Collection[int]) -> list[LogProbQuery]:
        return self.restrict_to_words([index for index in self.visible_words if index not in word_indexes]).queries

    def get_context_positions(self, row: ModelInput) -> list[int]:
        return [position for position, word_id in enumerate(self._encoding.alignment.word_ids) if word_id != NO_WORD_ID]

    @cached_property
    def word_ids(self) -> list[int]:
        return [self.visible_words[word_id] for word_id in self._encoding.alignment.word_ids if word_id != NO_WORD_ID]

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = list(self._encoding.warnings)
        if len(self.visible_words) < len(self.sentence.words):
            warnings.append(f"{describe_windowing(self.engine.tokenizer)} Words outside that window have no score.")
        return tuple(warnings)


def compute_query_sums(
    engine: Engine, query_groups: Sequence[Sequence[LogProbQuery]], progress: Progress
) -> np.ndarray:
    """Return the weighted sum of the log probabilities of each group of queries, in nats."""
    queries = [query for group in query_groups for query in group]
    group_indexes = [group_index for group_index, group in enumerate(query_groups) for _ in group]
    weighted_scores = engine.compute_log_probs(queries, progress)[:, 0] * [query.weight for query in queries]
    return np.bincount(group_indexes, weighted_scores, len(query_groups))


def compute_gradients(
    points: Sequence[tuple[Target, np.ndarray]], progress: Progress
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the score in nats and its gradient at each point: a target, and an array to replace its `embeddings`.

    Each gradient has shape (context tokens, hidden size).
    """
    query_groups = []
    input_embeddings = []
    destinations = []
    for point_index, (target, embeddings) in enumerate(points):
        for row in dict.fromkeys(query.model_input for query in target.queries):
            context_positions = target.get_context_positions(row)
            row_embeddings = target.engine.embed_tokens(row.token_ids)
            row_embeddings[context_positions] = embeddings
            query_groups.append([query for query in target.queries if query.model_input == row])
            input_embeddings.append(row_embeddings)
            destinations.append((point_index, context_positions))
    engine = points[0][0].engine
    row_scores, row_gradients = engine.compute_gradients(query_groups, input_embeddings, progress)
    scores = np.zeros(len(points))
    gradients = [np.zeros_like(embeddings) for _, embeddings in points]
    for (point_index, context_positions), score, gradient in zip(destinations, row_scores, row_gradients, strict=True):
        scores[point_index] += score
        gradients[point_index] += gradient[context_positions]
    return scores, gradients


def compute_input_gradients(targets: Sequence[Target], progress: Progress) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each target's score in nats and its gradient at the target's unmodified embeddings."""
    return compute_gradients([(target, target.embeddings) for target in targets], progress)
