"""One analogy as an offset between input embeddings, and how parallel the offsets of several pairs are."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.prediction import format_identical_input_message
from bertology_gui.analyses.static_embeddings.inputs import AnalogyInput
from bertology_gui.analyses.static_embeddings.vocabulary import (
    MEAN_POOLING_DESCRIPTION,
    VocabularyEmbeddings,
    WordTokenization,
    build_subword_warnings,
    get_vocabulary_embeddings,
    tokenize_word,
)
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.analogy_questions import parse_word_pairs
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import STANDARDIZE
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import describe_standardization, find_top_indexes, normalize_vectors

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_EXTRA_PAIR_COUNT = 30
OFFSET_METHOD_DESCRIPTION = (
    "For “a is to b as c is to ?”, the vocabulary's whole words are ranked by their cosine with b − a + c, where each "
    "word is its input embedding scaled to length 1 (3CosAdd; Mikolov et al. 2013)."
)
_WordPair = tuple[WordTokenization, WordTokenization]


def _format_word_pairs(pairs: Sequence[tuple[str, str]]) -> str:
    return ", ".join(map(":".join, pairs))


@dataclass(frozen=True)
class AnalogyRequest(Options):
    """A request to solve a : b :: c : ?. `words` are a, b, c and optionally the expected answer.

    `extra_pairs` are plotted beside the analogy's two pairs, and do not affect the answers.
    """

    words: Annotated[tuple[str, ...], AnalogyInput()]
    _: KW_ONLY
    extra_pairs: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "--pairs",
            "more pairs for the figure of arrows",
            metavar="'A:B, C:D'",
            parse=parse_word_pairs,
            format=_format_word_pairs,
            argparse_settings={"nargs": None},
        ),
    ] = ()
    top_k: Annotated[
        int, Option("--top", key="Number of answers", bounds=(1, 1000), presets=(10, 5, 20, 50), is_advanced=True)
    ] = 10
    standardize: Annotated[bool, STANDARDIZE] = False


class AnalogyAnswer(NamedTuple):
    """One candidate. Ranks count from 1, and an input word has no `rank`. `cosine_without_offset` is with c alone."""

    word: str
    cosine: float
    cosine_without_offset: float
    rank: int | None
    rank_with_inputs: int
    is_expected: bool = False


@dataclass(frozen=True, eq=False)
class OffsetProjection:
    """Word pairs projected to 2D. `coordinates` has shape (pairs, 2 words, 2 axes).

    `mean_cosine` is the mean cosine between the pairs' offsets in the full space.
    """

    pairs: list[_WordPair]
    coordinates: np.ndarray
    mean_cosine: float

    @classmethod
    def from_vectors(cls, pairs: Sequence[_WordPair], unit_vectors: np.ndarray) -> OffsetProjection:
        """Project `unit_vectors` of shape (pairs, 2, embedding size).

        The x axis is the mean offset; the y axis is the orthogonal direction in which the pairs' midpoints vary most.
        """
        offsets = unit_vectors[:, 1] - unit_vectors[:, 0]
        x_axis = normalize_vectors(offsets.mean(0))
        centred_vectors = unit_vectors - unit_vectors.mean((0, 1))
        midpoints = centred_vectors.mean(1)
        residuals = midpoints - np.outer(midpoints @ x_axis, x_axis)
        y_axis = np.linalg.svd(residuals, full_matrices=False).Vh[0]
        if residuals[0] @ y_axis < 0:
            y_axis = -y_axis
        cosines = (normalize_vectors(offsets) @ normalize_vectors(offsets).T)[np.triu_indices(len(offsets), 1)]
        return cls(list(pairs), centred_vectors @ np.stack([x_axis, y_axis], 1), float(cosines.mean()))

    def build_coordinate_table(self) -> Table:
        rows = [
            (pair_index + 1, word.word, x, y, self.mean_cosine, len(word.token_ids))
            for pair_index, pair in enumerate(self.pairs)
            for word, (x, y) in zip(pair, self.coordinates[pair_index].tolist(), strict=True)
        ]
        return Table(("pair", "word", "x", "y", "mean_cosine", "pieces"), rows)


@dataclass(frozen=True, eq=False)
class AnalogyResult(Result[AnalogyRequest]):
    """The candidates by descending cosine, and the projection of the pairs."""

    answers: list[AnalogyAnswer]
    projection: OffsetProjection

    @property
    def question(self) -> str:
        return "{} : {} :: {} : ?".format(*self.request.words)

    @property
    def method_description(self) -> str:
        return (
            f"{OFFSET_METHOD_DESCRIPTION} The three input words and their tokens, in any capitals, are not counted as "
            f"answers. {MEAN_POOLING_DESCRIPTION} {describe_standardization(self.request.standardize)}"
        )

    def build_table(self) -> Table:
        rows = [
            (rank, word, cosine, cosine_without_offset, rank_with_inputs, int(rank is None))
            for word, cosine, cosine_without_offset, rank, rank_with_inputs, _ in self.answers
        ]
        return Table(("rank", "word", "cosine", "cosine_without_offset", "rank_with_inputs", "is_input"), rows)


def _rank_answers(
    vocabulary: VocabularyEmbeddings, words: Sequence[WordTokenization], top_k: int
) -> list[AnalogyAnswer]:
    """Return the `top_k` answers, the input words that rank among them, and the expected answer at any rank."""
    a, b, c = map(vocabulary.compute_unit_vector, words[:3])
    query_vector = normalize_vectors(b - a + c)
    cosines = vocabulary.unit_vectors @ query_vector
    input_indexes: set[int] = set()
    for word in words[:3]:
        for entry_index in vocabulary.find_token_entries(word):
            input_indexes.update(vocabulary.get_case_variants(entry_index))
    candidate_cosines = cosines.copy()
    candidate_cosines[list(input_indexes)] = -np.inf

    def build_answer(word: str, unit_vector: np.ndarray, entry_index: int | None, is_expected: bool) -> AnalogyAnswer:
        cosine = float(unit_vector @ query_vector if entry_index is None else cosines[entry_index])
        rank = None if entry_index in input_indexes else int((candidate_cosines > cosine).sum()) + 1
        rank_with_inputs = int((cosines > cosine).sum()) + 1
        return AnalogyAnswer(word, cosine, float(unit_vector @ c), rank, rank_with_inputs, is_expected)

    answer_indexes = find_top_indexes(candidate_cosines, top_k).tolist()
    min_cosine = cosines[answer_indexes[-1]]
    answer_indexes += [entry_index for entry_index in input_indexes if cosines[entry_index] >= min_cosine]
    expected_word = words[3] if len(words) > 3 else None
    expected_index = vocabulary.find_entry(expected_word) if expected_word else None
    answers = [
        build_answer(vocabulary.words[index], vocabulary.unit_vectors[index], index, index == expected_index)
        for index in answer_indexes
    ]
    if expected_word and expected_index not in answer_indexes:
        expected_vector = vocabulary.compute_unit_vector(expected_word)
        answers.append(build_answer(expected_word.word, expected_vector, expected_index, True))
    return sorted(answers, key=lambda answer: -answer.cosine)


def _get_pair_key(pair: _WordPair) -> tuple[tuple[int, ...], ...]:
    return tuple(word.token_ids for word in pair)


def run(engine: Engine, request: AnalogyRequest, progress: Progress = NULL_PROGRESS) -> AnalogyResult:
    """Rank the vocabulary's whole words by 3CosAdd, and project the pairs' offsets to 2D."""
    if len(request.extra_pairs) > _MAX_EXTRA_PAIR_COUNT:
        raise InputError(f"extra_pairs can have at most {_MAX_EXTRA_PAIR_COUNT} pairs; got {len(request.extra_pairs)}.")
    tokenize = partial(tokenize_word, engine.tokenizer)
    words = [tokenize(word) for word in request.words]
    extra_pairs = [(tokenize(first_word), tokenize(second_word)) for first_word, second_word in request.extra_pairs]
    has_expected_answer = len(words) == 4
    requested_pairs = [(words[0], words[1]), *extra_pairs]
    if has_expected_answer:
        requested_pairs.append((words[2], words[3]))
    for first_word, second_word in requested_pairs:
        if first_word.token_ids == second_word.token_ids:
            raise InputError(
                f"{format_identical_input_message(first_word.word, second_word.word)} There is no offset between them."
            )
    vocabulary = get_vocabulary_embeddings(engine, standardize=request.standardize)
    progress.raise_if_cancelled()
    answers = _rank_answers(vocabulary, words, request.top_k)
    fourth_word = words[3] if has_expected_answer else tokenize(next(answer.word for answer in answers if answer.rank))
    pairs = [(words[0], words[1]), (words[2], fourth_word)]
    # A duplicate pair would count as perfectly parallel to itself.
    analogy_keys = {_get_pair_key(pair) for pair in pairs}
    extra_pairs_by_key = {_get_pair_key(pair): pair for pair in extra_pairs}
    pairs += [pair for key, pair in extra_pairs_by_key.items() if key not in analogy_keys]
    unit_vectors = np.array([[vocabulary.compute_unit_vector(word) for word in pair] for pair in pairs])
    projection = OffsetProjection.from_vectors(pairs, unit_vectors)
    warnings = build_subword_warnings([word for pair in pairs for word in pair])
    return AnalogyResult(Provenance.from_request(engine, request), tuple(warnings), answers, projection)
