"""The Words tab's views of occurrences in a corpus: those like an example, and one word's senses."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from PySide6.QtCore import Qt

from bertology_gui.analyses.concordance.occurrences import ConcordanceResult
from bertology_gui.analyses.concordance.search import SearchRequest, SearchResult, search_index
from bertology_gui.analyses.concordance.senses import SensesRequest, SensesResult, cluster_occurrences
from bertology_gui.analyses.concordance.spec import INDEX, SEARCH, SENSES
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.options import list_options
from bertology_gui.framework.spec import AnySpec, Invocation
from bertology_gui.framework.word_index import IndexRequest, WordIndex, get_default_layer
from bertology_gui.plotting.canvas import HitTestResult, truncate_text
from bertology_gui.progress import Progress
from bertology_gui.resources import read_toml
from bertology_gui.text.segmentation import split_list
from bertology_gui.widgets.controls.layer_slider import LayerSlider
from bertology_gui.widgets.figure_panel import FigurePanel
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_controls import CaseChoice, show_example_set
from bertology_gui.widgets.views.corpus_source import CorpusSource
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.selected_word import SelectedWordField, select_corpus_word
from bertology_gui.widgets.views.view_frame import stack_with_fitted_top
lazy from bertology_gui.analyses.concordance.plot import (
    CLUSTER_KEY,
    OCCURRENCE_KEY,
    plot_label_frequencies,
    plot_search_matches,
    plot_sense_lines,
    plot_sense_scatter,
    plot_word_selector,
)

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


class _IndexQuery(NamedTuple):
    """A request, and the index of its corpus."""

    request: Any
    corpus_index: WordIndex


class _ConcordanceView[QueryResultT: ConcordanceResult[Any]](AnalysisView[IndexRequest, WordIndex]):
    """Indexes the corpus as its long job, and shows the result of an interactive `query` on that index.

    A subclass creates the two panels, calls `add_query_controls`, and defines the methods that raise.
    """

    spec = INDEX
    tab_title = "Words"
    mode_name = "Uses"
    lines_panel: FigurePanel
    summary_panel: FigurePanel

    def add_query_controls(
        self, query_spec: AnySpec, run_query: Callable[[Engine, Any, WordIndex, Progress], QueryResultT]
    ) -> None:
        """Create `query`, which calls `run_query`, and add the controls of `query_spec` and of the index."""

        def run_indexed_query(engine: Engine, query: _IndexQuery, progress: Progress) -> QueryResultT:
            return run_query(engine, query.request, query.corpus_index, progress)

        self._query_spec = query_spec
        self.query = self.add_query(run_indexed_query)
        # The key of the bar or cluster whose sentences are listed.
        self.selected_case: Any = None
        self.layer_slider = LayerSlider(self.controls, self.selection)
        for options_type in (query_spec.request_type, query_spec.display_type):
            self.options.include_options(options_type)
            # `use_sample` is an option of the index too, and its control comes last.
            field_names = [option.name for option in list_options(options_type) if option.key]
            self.options.add_controls(*(name for name in field_names if name != "use_sample"))
        self.case_choice = CaseChoice(self, self._select_case)
        self.corpus_source = CorpusSource(self)

    def build_query_request(self, corpus: Corpus) -> Any:
        """Return the query's request without the values of the generated controls, or raise an InputError."""
        raise NotImplementedError

    def draw_occurrences(self, result: QueryResultT) -> None:
        raise NotImplementedError

    def list_case_sentences(self, result: QueryResultT, case: Any) -> None:
        """List the sentences of the bar or cluster with the key `case` in the corpus pane."""
        raise NotImplementedError

    @property
    def default_layer(self) -> int:
        return get_default_layer(self.model.layer_count)

    def build_request(self) -> IndexRequest:
        self.layer_slider.show_layer(self.layer, None, self.model.layer_count)
        return self.options.apply_values(IndexRequest(self.corpus_source.require_corpus()))

    def build_run_prompt(self, request: IndexRequest) -> RunPrompt | None:
        corpus = request.corpus
        prompt_text = f"{self.model.entry.title} must read {corpus.title} once, unless it has done so for the probes."
        return self.corpus_source.build_run_prompt(request, prompt_text, f"Read {corpus.word_count:,} words")

    def describe_activity(self) -> str:
        return self.corpus_source.describe_activity()

    def refresh_view(self) -> None:
        super().refresh_view()
        # Even in a hidden view, the query's result must not keep the vectors of a closed corpus in memory.
        if self.result is None:
            self.query.clear_request()

    def draw_result(self, result: WordIndex) -> None:
        error = self._submit_query(result)
        self.case_choice.setEnabled(self.query.result is not None)
        if self.query.result:
            self.draw_occurrences(self.query.result)
        elif error:
            self.lines_panel.show_message(*self.explain_error(error))
            self.summary_panel.show_message("")
        else:
            self.selected_case = None
            self.lines_panel.mark_pending()
            self.summary_panel.mark_pending()

    def handle_click(self, hit: HitTestResult) -> None:
        if not hit.key:
            super().handle_click(hit)
        elif hit.key[0] != OCCURRENCE_KEY:
            self._select_case(hit.key)
        elif self.result:
            select_corpus_word(self.context, *self.result.corpus_sample.locate_row(hit.key[1]))

    def list_invocations(self, result: WordIndex) -> list[Invocation]:
        return [Invocation(self._query_spec, self.query.result.request)] if self.query.result else []

    def _submit_query(self, index: WordIndex) -> Exception | None:
        """Submit the query for the current state, and return the error in its request or its run, if any."""
        try:
            request = self.options.apply_values(self.build_query_request(index.request.corpus))
        except InputError as error:
            if self.query.job:
                self.query.clear_request()
                # This removes the warnings of the previous query.
                self.redraw_view()
            return error
        # The index may be a preview, or older than the state of the check box.
        self.query.submit_request(_IndexQuery(replace(request, use_sample=index.request.use_sample), index))
        return self.query.error

    def _select_case(self, case: Any) -> None:
        if self.query.result:
            self.selected_case = case
            self.list_case_sentences(self.query.result, case)


class SearchView(_ConcordanceView[SearchResult]):
    """Shows the occurrences that are nearest to the selected word, and their tags and relations."""

    uses_sentence = True
    scope_name = "Like this one"
    guide_text = (
        "Click a word of your sentence to find the most similar uses in the corpus. Click a line to make it the "
        "sentence, or a bar for its sentences.\n\n"
        "Low layers match spelling and meaning; higher ones also match the construction. Choose “Only other words” to "
        "get past the word itself.\n\n"
        "Something is always nearest, however unlike, so look at the cosine. This finds examples; it does not count "
        "how common a construction is."
    )

    def build_widgets(self) -> None:
        self.sentence_panel = self.add_panel("Example", fit_to_content=True)
        self.lines_panel = self.add_panel("Similar uses")
        self.summary_panel = self.add_panel("Tags and relations")
        splitter = create_splitter(Qt.Orientation.Horizontal, (self.lines_panel, 7), (self.summary_panel, 3))
        self.arrange_widgets(stack_with_fitted_top(self.sentence_panel, splitter))
        self.add_query_controls(SEARCH, search_index)

    def build_query_request(self, corpus: Corpus) -> SearchRequest:
        sentence = self.get_sentence()
        return SearchRequest(sentence, corpus=corpus, word_index=self.selection.focus_index, layer=self.layer)

    def draw_result(self, result: WordIndex) -> None:
        if sentence := self.selection.sentence:
            selected_words = range(self.selection.focus_index, self.selection.focus_index + 1)
            self.sentence_panel.show_figure(plot_word_selector, sentence, selected_words, "Click the word to search by")
        else:
            self.sentence_panel.show_message("")
        super().draw_result(result)

    def draw_occurrences(self, result: SearchResult) -> None:
        self.lines_panel.show_figure(plot_search_matches, result)
        frequencies = result.compute_label_frequencies(result.row_indexes)
        if frequencies:
            self.summary_panel.show_figure(plot_label_frequencies, result, self.selected_case)
        else:
            self.summary_panel.show_message("These uses have no tags, and this model has no probes to predict them.")
        titles_by_case = {
            (frequency.task, frequency.label): f"{truncate_text(frequency.label, 24)}: {len(frequency.row_indexes):,}"
            for frequency in frequencies
        }
        self.case_choice.set_cases({(): "All these uses", **titles_by_case}, self.selected_case)

    def list_case_sentences(self, result: SearchResult, case: tuple[str, ...]) -> None:
        """List the matches that have the task and label `case`, or all of them if `case` is empty."""
        title = f"like “{truncate_text(result.query_form)}”"
        row_indexes = result.row_indexes
        for frequency in result.compute_label_frequencies(result.row_indexes):
            if (frequency.task, frequency.label) == case:
                title = f"{frequency.label} {title}"
                row_indexes = frequency.row_indexes
        show_example_set(self, result.find_examples(title, row_indexes))


class SensesView(_ConcordanceView[SensesResult]):
    """Shows the occurrences of a typed word in clusters, as lines and as points."""

    scope_name = "Senses"
    guide_text = (
        "Type a word, or several forms of it with commas between. Its uses are grouped by their vectors, the most "
        "typical first. Click a group for all its sentences, or a line to open it.\n\n"
        "Groups are not dictionary senses: they may follow grammar, capitals or position instead, and any word "
        "can be divided. The silhouette, from 0 to 1, says how distinct they are. With under ten uses it seldom "
        "beats chance."
    )

    def build_widgets(self) -> None:
        example_word = read_toml("words.toml")["senses"]["word"]
        self.word_input = SelectedWordField(self.selection, example_word, "A word of the corpus", self.refresh_view)
        self.lines_panel = self.add_panel("Uses")
        self.summary_panel = self.add_panel("In a plane")
        splitter = create_splitter(Qt.Orientation.Horizontal, (self.lines_panel, 13), (self.summary_panel, 7))
        self.arrange_widgets(splitter, self.word_input.row)
        self.add_query_controls(SENSES, cluster_occurrences)

    def refresh_view(self) -> None:
        self.word_input.sync_with_selection(self._can_occur_in_corpus)
        super().refresh_view()

    def build_query_request(self, corpus: Corpus) -> SensesRequest:
        text = self.word_input.field.text()
        # A comma or slash alone is a word of the corpus, and not a separator.
        forms = split_list(text) or text.split()
        return SensesRequest(tuple(forms), corpus=corpus, layer=self.layer)

    def draw_occurrences(self, result: SensesResult) -> None:
        self.lines_panel.show_figure(plot_sense_lines, result, self.options.get_value("max_line_count"))
        self.summary_panel.show_figure(plot_sense_scatter, result)
        cluster_ids = range(len(result.similar_words))
        titles_by_case = {(CLUSTER_KEY, cluster_id): f"Group {cluster_id + 1}" for cluster_id in cluster_ids}
        self.case_choice.set_cases(titles_by_case, self.selected_case)

    def list_case_sentences(self, result: SensesResult, case: tuple[str, int]) -> None:
        _, cluster_id = case
        title = f"Group {cluster_id + 1} of “{truncate_text(result.word)}”"
        show_example_set(self, result.find_examples(title, result.row_indexes[result.cluster_ids == cluster_id]))

    def _can_occur_in_corpus(self, form: str) -> bool:
        """Return False if the built-in examples are shown and lack `form`, so that the view keeps a word they have."""
        if self.context.corpus.corpus:
            return True
        return any(form in annotation.sentence.forms for annotation in self.corpus_source.corpus.sentences)


VIEWS = (SearchView, SensesView)
