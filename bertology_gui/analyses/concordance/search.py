"""Search by example: the occurrences in a corpus whose vectors are nearest to that of one word of a sentence."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.concordance.occurrences import ConcordanceResult, build_index
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.inputs import CorpusInput, SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance
from bertology_gui.framework.word_index import WordIndex, resolve_layer
from bertology_gui.framework.word_options import RAW_VECTORS, VECTOR_LAYER, WORD_POSITION, find_word_range
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import find_top_indexes
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_FORM_FILTERS = {"all": "Any word", "other": "Only other words", "same": "Only the same word"}


@dataclass(frozen=True)
class SearchRequest(Options):
    """A request for the `top_k` occurrences in `corpus` that are nearest to one word of `sentence`.

    The query word is given by its form `word`, by its 0-based `word_index`, or by a blank in the sentence.
    By default `layer` is two thirds of the way up the model.
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    corpus: Annotated[Corpus, CorpusInput()]
    word: Annotated[str, Option("--word", "the word of the text to search by")] = ""
    word_index: Annotated[int | None, WORD_POSITION] = None
    layer: Annotated[int | None, VECTOR_LAYER] = None
    form_filter: Annotated[str, Option("--among", "which words can match", key="Among", choices=_FORM_FILTERS)] = "all"
    top_k: Annotated[int, Option("--top", key="Number of uses", bounds=(1, 10_000), presets=(20, 50, 100, 500))] = 25
    standardize: Annotated[bool, RAW_VECTORS] = True
    use_sample: Annotated[bool, USE_SAMPLE] = False

    def find_query_index(self) -> int:
        """Return the 0-based index of the query word, or raise an InputError unless exactly one word is selected."""
        word_indexes = find_word_range(self.sentence, self.word, self.word_index) or self.sentence.slot_indices
        if len(word_indexes) != 1:
            raise InputError(
                "Select one word to search by, with --word or --position (in Python, word or word_index); got "
                f"{len(word_indexes)} words."
            )
        return word_indexes[0]


@dataclass(frozen=True, eq=False)
class SearchResult(ConcordanceResult[SearchRequest]):
    """The matches, by descending cosine with the query word."""

    @property
    def query_form(self) -> str:
        return self.request.sentence.words[self.request.find_query_index()].form

    @property
    def method_description(self) -> str:
        descriptions_by_filter = {
            "all": "",
            "other": " Uses of the same word are left out.",
            "same": " Only the same word counts.",
        }
        return (
            f"Every word is ranked by the cosine of its vector at layer {self.layer} with that of the example, which "
            f"is itself left out.{descriptions_by_filter[self.request.form_filter]} {self._describe_vectors()}"
        )

    def build_table(self) -> Table:
        return self._build_line_table("rank", range(1, len(self.row_indexes) + 1))


def run(engine: Engine, request: SearchRequest, progress: Progress = NULL_PROGRESS) -> SearchResult:
    """Index the request's corpus, and search it."""
    # An invalid layer or word fails before the corpus is read.
    resolve_layer(engine.layer_count, request.layer)
    request.find_query_index()
    index, query_progress = build_index(engine, request.corpus, request.use_sample, progress)
    return search_index(engine, request, index, query_progress)


def search_index(engine: Engine, request: SearchRequest, index: WordIndex, progress: Progress) -> SearchResult:
    """Rank the words of `index` by cosine similarity to the query word, excluding the query's own occurrence."""
    layer = resolve_layer(engine.layer_count, request.layer)
    sentence = request.sentence
    word_index = request.find_query_index()
    words = index.corpus_sample
    trace = engine.compute_trace(sentence, progress)
    query_form = sentence.words[word_index].form
    if word_index >= len(trace.encoding.sentence.words):
        raise InputError("A left-to-right model stops at the blank. Select a word before it.")
    if word_index in trace.encoding.unknown_word_indices:
        raise InputError(f"The model does not know “{query_form}”, so it would only find other unknown words.")
    vector_space = index.load_layer(engine, layer, request.standardize, progress)
    query_vector = vector_space.standardizer.to_unit_vectors(trace.word_vectors[layer, [word_index]])[0]
    cosines = vector_space.unit_vectors @ query_vector
    cosines[words.find_occurrence_rows(sentence, word_index)] = -np.inf
    if request.form_filter != "all":
        has_query_form = words.build_form_mask([query_form])
        cosines[has_query_form if request.form_filter == "other" else ~has_query_form] = -np.inf
    row_indexes = find_top_indexes(cosines, request.top_k)
    if len(row_indexes) == 0:
        candidate_description = f"use of “{query_form}”" if request.form_filter == "same" else "word"
        raise InputError(f"There is no other {candidate_description} in {words.title}.")
    return SearchResult(
        Provenance.from_request(engine, request),
        (*index.notices, *trace.warnings),
        index,
        layer,
        request.standardize,
        vector_space.statistics,
        row_indexes,
        cosines[row_indexes],
    )
