"""The declarations of search by example, of sense clustering, and of the index that their views query."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.concordance import search, senses
from bertology_gui.analyses.concordance.search import SearchRequest, SearchResult
from bertology_gui.analyses.concordance.senses import SensesRequest, SensesResult
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
from bertology_gui.framework.word_index import IndexRequest, WordIndex, index_corpus
lazy from bertology_gui.analyses.concordance.plot import plot_label_frequencies, plot_search_matches, plot_sense_lines

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


class IndexSpec(AnalysisSpec[IndexRequest, WordIndex, Options]):
    """Cache the word vectors of a corpus. This is the views' corpus job, and has no command or Python method."""

    name = "index_corpus"
    request_type = IndexRequest
    run = staticmethod(index_corpus)
    execution = Execution.CORPUS

    def get_job_title(self, request: IndexRequest) -> str:
        return "Reading the corpus"


@dataclass(frozen=True, kw_only=True)
class SearchDisplayOptions(Options):
    """`summarize` gives the frequencies of the matches' tags and relations instead of the matches."""

    summarize: Annotated[bool, Option("--summary", "the uses' tags and relations")] = False


def _require_labels(result: SearchResult) -> None:
    if not result.compute_label_frequencies(result.row_indexes):
        raise InputError("These uses have no tags or relations, and this model has no probes to predict them.")


class SearchSpec(AnalysisSpec[SearchRequest, SearchResult, SearchDisplayOptions]):
    """Find the occurrences in a corpus whose vectors are nearest to that of one word of a sentence."""

    name = "search_corpus"
    request_type = SearchRequest
    display_type = SearchDisplayOptions
    run = staticmethod(search.run)
    command = Command("search", "the uses in a corpus most like one word")
    self_test_commands = ("search 'The owl sees mice.' --word owl --file trees.conllu --model tiny-bert",)

    def validate_options(self, request: SearchRequest, display_options: SearchDisplayOptions) -> None:
        request.find_query_index()

    def build_table(self, result: SearchResult, display_options: SearchDisplayOptions) -> Table:
        if not display_options.summarize:
            return result.build_table()
        _require_labels(result)
        return result.build_summary_table()

    def plot_result(self, result: SearchResult, display_options: SearchDisplayOptions) -> Figure:
        if not display_options.summarize:
            return plot_search_matches(result)
        _require_labels(result)
        return plot_label_frequencies(result)

    def list_notes(self, result: SearchResult, display_options: SearchDisplayOptions) -> list[str]:
        return [result.standardization_note]


@dataclass(frozen=True, kw_only=True)
class SensesDisplayOptions(Options):
    """`max_line_count` limits the figure's lines for each cluster. The table always has every occurrence."""

    max_line_count: Annotated[
        int, Option(key="Lines for each group", bounds=(1, None), presets=(12, 5, 25, 100), is_advanced=True)
    ] = 8


class SensesSpec(AnalysisSpec[SensesRequest, SensesResult, SensesDisplayOptions]):
    """Cluster the occurrences of a word in a corpus by their vectors (word sense induction)."""

    name = "cluster_senses"
    request_type = SensesRequest
    display_type = SensesDisplayOptions
    run = staticmethod(senses.run)
    command = Command("senses", "a word's uses in a corpus, grouped")
    self_test_commands = ("senses owl --file trees.conllu --model tiny-bert",)

    def plot_result(self, result: SensesResult, display_options: SensesDisplayOptions) -> Figure:
        return plot_sense_lines(result, display_options.max_line_count)

    def list_notes(self, result: SensesResult, display_options: SensesDisplayOptions) -> list[str]:
        return [note for note in (result.silhouette_note, result.standardization_note) if note]


INDEX = IndexSpec()
SEARCH = SearchSpec()
SENSES = SensesSpec()
SPECS = (SEARCH, SENSES)
