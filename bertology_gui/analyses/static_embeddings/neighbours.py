"""A word's nearest neighbours in the input embeddings, and the cosine similarities among a set of words."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.prediction import format_identical_input_message
from bertology_gui.analyses.static_embeddings.vocabulary import (
    MEAN_POOLING_DESCRIPTION,
    WordTokenization,
    build_subword_warnings,
    get_vocabulary_embeddings,
    tokenize_encodable_words,
    tokenize_word,
)
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import STANDARDIZE, WordListOption, parse_word_list
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import describe_standardization, find_top_indexes

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_COMPARISON_WORD_COUNT = 100
_DEFAULT_COMPARISON_WORD_COUNT = 7


@dataclass(frozen=True)
class NeighboursRequest(Options):
    """A request for the `top_k` neighbours of `word`, among whole words unless `include_subwords` is set.

    With no `comparison_words`, the similarity matrix has the word and its nearest neighbours.
    """

    word: Annotated[str, Option("word", metavar="WORD")]
    _: KW_ONLY
    comparison_words: Annotated[
        tuple[str, ...],
        WordListOption(
            "--compare",
            "the cosines among these instead",
            key="Compare it with",
            placeholder="Words, separated by commas",
            metavar="WORD",
            parse=parse_word_list,
        ),
    ] = ()
    top_k: Annotated[
        int,
        Option("--top", key="Number of neighbours", bounds=(1, 1000), presets=(20, 10, 50, 200), is_advanced=True),
    ] = 20
    include_subwords: Annotated[
        bool,
        Option(
            "--pieces",
            "among all tokens, not only whole words",
            key="Neighbours among",
            presets={False: "Whole words", True: "Parts of words too"},
        ),
    ] = False
    standardize: Annotated[bool, STANDARDIZE] = False


@dataclass(frozen=True, eq=False)
class NeighboursResult(Result[NeighboursRequest]):
    """The neighbours of `query_word` by descending cosine, and the matrix of `similarities` among `compared_words`.

    `mean_cosine` is the query's mean cosine with all entries, and `cosine_range` holds the central 95% of them.
    """

    query_word: WordTokenization
    neighbours: list[str]
    cosines: list[float]
    mean_cosine: float
    cosine_range: tuple[float, float]
    entry_count: int
    compared_words: list[WordTokenization]
    similarities: np.ndarray

    @property
    def method_description(self) -> str:
        vocabulary_description = (
            "entries" if self.request.include_subwords else "entries that are letters alone and can begin a word"
        )
        return (
            f"Similarity is the cosine between input embeddings, without position or context. Neighbours are among "
            f"the vocabulary's {self.entry_count:,} {vocabulary_description}, leaving out the word's own tokens. "
            f"{MEAN_POOLING_DESCRIPTION} {describe_standardization(self.request.standardize)}"
        )

    def build_table(self) -> Table:
        rows = [
            (rank, word, cosine, self.mean_cosine, self.query_word.word, len(self.query_word.token_ids))
            for rank, (word, cosine) in enumerate(zip(self.neighbours, self.cosines, strict=True), 1)
        ]
        return Table(("rank", "word", "cosine", "baseline", "query", "query_pieces"), rows)

    def build_similarity_table(self) -> Table:
        rows = [
            (
                row_word.word,
                column_word.word,
                float(self.similarities[row_index, column_index]),
                len(row_word.token_ids),
                len(column_word.token_ids),
            )
            for (row_index, row_word), (column_index, column_word) in combinations(enumerate(self.compared_words), 2)
        ]
        return Table(("word", "other", "cosine", "word_pieces", "other_pieces"), rows)


def _build_collision_warnings(tokenizations: Sequence[WordTokenization]) -> list[str]:
    """Return a warning for each word that has the same tokens as an earlier, different word."""
    words_by_token_ids: dict[tuple[int, ...], str] = {}
    warnings = []
    for tokenization in tokenizations:
        first_word = words_by_token_ids.setdefault(tokenization.token_ids, tokenization.word)
        if first_word != tokenization.word:
            warnings.append(format_identical_input_message(first_word, tokenization.word))
    return warnings


def run(engine: Engine, request: NeighboursRequest, progress: Progress = NULL_PROGRESS) -> NeighboursResult:
    """Rank the vocabulary by cosine similarity to the request's word."""
    if len(request.comparison_words) > _MAX_COMPARISON_WORD_COUNT:
        raise InputError(
            f"comparison_words can have at most {_MAX_COMPARISON_WORD_COUNT} words; got "
            f"{len(request.comparison_words):,}."
        )
    query_word = tokenize_word(engine.tokenizer, request.word)
    vocabulary = get_vocabulary_embeddings(engine, not request.include_subwords, request.standardize)
    progress.raise_if_cancelled()
    cosines = vocabulary.unit_vectors @ vocabulary.compute_unit_vector(query_word)
    mean_cosine = float(cosines.mean())
    lower_quantile, upper_quantile = np.quantile(cosines, [0.025, 0.975]).tolist()
    cosines[vocabulary.find_token_entries(query_word)] = -np.inf
    neighbour_indexes = find_top_indexes(cosines, request.top_k)
    comparison_words = [word for word in request.comparison_words if word != query_word.word]
    tokenizations_by_word, unknown_word_warnings = tokenize_encodable_words(engine.tokenizer, comparison_words)
    compared_words = [query_word, *tokenizations_by_word.values()]
    warnings = (
        *build_subword_warnings(compared_words),
        *unknown_word_warnings,
        *_build_collision_warnings(compared_words),
    )
    if not request.comparison_words:
        compared_words += map(vocabulary.get_tokenization, neighbour_indexes[:_DEFAULT_COMPARISON_WORD_COUNT])
    unit_vectors = np.array([vocabulary.compute_unit_vector(word) for word in compared_words])
    return NeighboursResult(
        Provenance.from_request(engine, request),
        warnings,
        query_word,
        [vocabulary.words[entry_index] for entry_index in neighbour_indexes],
        cosines[neighbour_indexes].tolist(),
        mean_cosine,
        (lower_quantile, upper_quantile),
        len(cosines),
        compared_words,
        (unit_vectors @ unit_vectors.T).clip(-1, 1),
    )
