"""The Syntax tab's view of the corpus."""

from typing import Literal

from PySide6.QtCore import Qt

from bertology_gui.analyses.parsing import ParsingRequest, ParsingResult, get_tree_method
from bertology_gui.analyses.parsing.contrast_view import TreeContrastView
from bertology_gui.analyses.parsing.spec import MEASURE_LABELS, PARSING
from bertology_gui.analyses.parsing.syntax_view import SyntaxView
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.probe_choice import ProbeSourceChoice
from bertology_gui.widgets.primitives import create_button, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_controls import (
    CaseChoice,
    add_probe_links,
    build_corpus_error,
    build_corpus_prompt,
    find_intact_result,
    require_corpus,
    require_trees,
    show_example_set,
)
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.view_frame import CORPUS_MODE
lazy from bertology_gui.analyses.parsing.plot import (
    plot_arc_breakdown,
    plot_parsing_scores,
    plot_rank_scores,
    plot_stored_tree_scores,
)

_MISSING_CORPUS_MESSAGE = "Open a treebank (CoNLL-U), to find out which layers hold its trees, and where they go wrong."
_DETAIL_LABELS = {"relation": "By relation", "length": "By arc length", "rank": "By the probe's rank"}


class ParsingView(AnalysisView[ParsingRequest, ParsingResult]):
    """Shows the scores of tree probes by layer, and their breakdown at the selected layer."""

    spec = PARSING
    compares_with_intact_model = True
    tab_title = "Syntax"
    mode_name = CORPUS_MODE
    guide_text = (
        "Click a layer to break its score down, and a bar for the sentences with those errors.\n\n"
        "UUAS scores Hewitt and Manning's structural probe, which knows only distances; UAS and LAS score a small "
        "parser that also knows word order, so read its gain over layer 0. The baselines chain the words, in the "
        "direction that does better.\n\n"
        "To try probes across languages, train them on one treebank, open another, and choose them under Probes."
    )

    def build_widgets(self) -> None:
        self.curve_panel = self.add_panel("Accuracy by layer")
        self.detail_panel = self.add_panel("Details")
        self.arrange_widgets(create_splitter(Qt.Orientation.Horizontal, (self.curve_panel, 5), (self.detail_panel, 5)))
        self.probe_source = ProbeSourceChoice(self.controls, self.context.probes)
        self.controls.add_control("", self.run_button)
        self.options.add_controls("measure", "use_sample", "seed")
        self.detail_choice = ChoiceBox(_DETAIL_LABELS)
        self.controls.add_control("Details", self.detail_choice)
        self.case_choice = CaseChoice(self, self.select_group)
        self.worst_sentences_button = create_button("List the worst sentences", self._list_worst_sentences)
        self.controls.add_control("", self.worst_sentences_button)
        add_probe_links(self)
        self.result_controls += [self.detail_choice, self.worst_sentences_button]
        self._selected_group: str | None = None
        # The result and breakdown in which the group was selected.
        self._selection_context: object = None

    @property
    def default_layer(self) -> int:
        return self.result.get_best_layer(self._measure) if self.result else 0

    def build_request(self) -> ParsingRequest:
        open_corpus = self.context.corpus.corpus
        self.probe_source.set_task(TREE_TASK if open_corpus else None)
        has_las = not open_corpus or open_corpus.has_relations
        self.options.get_choice("measure").set_options(
            {name: text for name, text in MEASURE_LABELS.items() if name != "las" or has_las}
        )
        corpus = require_corpus(self.context, _MISSING_CORPUS_MESSAGE)
        require_trees(self.context, corpus)
        compares_ranks = self.detail_choice.value == "rank" and not self.probe_source.value
        return self.options.apply_values(
            ParsingRequest(corpus, include_rank_sweep=compares_ranks, probe_path=self.probe_source.value)
        )

    def build_run_prompt(self, request: ParsingRequest) -> RunPrompt:
        if request.probe_path:
            prompt_text = f"How well do the tree probes that you have already do on {request.corpus.title}?"
            return build_corpus_prompt(self, request, prompt_text, "Test the probes")
        prompt_text = f"Which layers of {self.model.entry.title} hold the trees of {request.corpus.title}?"
        return build_corpus_prompt(self, request, prompt_text, "Train probes on every layer")

    def draw_placeholder(self) -> bool:
        """With no corpus, show the scores that are stored with the model's probes."""
        probes_path = self.context.probes.get_active_path(TREE_TASK)
        if self.context.corpus.corpus or not probes_path:
            return False
        probes = self.context.probes.descriptions_by_path[probes_path]
        if not (corpus_names := probes.list_test_corpora("uuas")):
            return False
        self.curve_panel.show_figure(
            plot_stored_tree_scores, probes, get_tree_method(self._measure), corpus_names[0], self.selection.layer
        )
        self.detail_panel.show_message(*build_corpus_error(self.context, _MISSING_CORPUS_MESSAGE).explanation)
        return True

    def draw_result(self, result: ParsingResult) -> None:
        unablated_result = find_intact_result(self, result)
        self.curve_panel.show_figure(plot_parsing_scores, result, self._measure, self.layer, unablated_result)
        self.controls.set_control_visible(self.case_choice, self.detail_choice.value != "rank")
        if self.detail_choice.value != "rank":
            group = self._selected_group if self._selection_context == (result, self._breakdown) else None
            self.detail_panel.show_figure(plot_arc_breakdown, result, *self._breakdown, group, unablated_result)
            groups = result.count_arcs_by_group(self._measure, self.detail_choice.value)
            self.case_choice.set_cases({name: f"Errors: {name}" for name in groups}, group)
        elif result.rank_scores:
            self.detail_panel.show_figure(plot_rank_scores, result)
        elif not result.is_newly_trained:
            self.detail_panel.show_message("Ranks are compared by training new probes. Choose that under Probes.")
        elif self.job and self.job.is_running and self.job.request.include_rank_sweep:
            self.detail_panel.show_message("Training a structural probe of each rank…")
        else:
            primary_action = ("Train a probe of each rank", self.rerun_analysis)
            self.detail_panel.show_message("How few dimensions does the tree need?", primary_action)

    def select_group(self, group: str) -> None:
        """Highlight the bar of a relation or arc length, and list the sentences with its errors."""
        if result := self.result:
            self._selected_group = group
            self._selection_context = (result, self._breakdown)
            show_example_set(self, result.find_examples(*self._breakdown, group))

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key is None:
            super().handle_click(hit)
        else:
            self.select_group(hit.key)

    @property
    def _measure(self) -> str:
        return self.options.get_value("measure")

    @property
    def _breakdown(self) -> tuple[str, int, Literal["relation", "length"]]:
        """The measure, layer and grouping of the details."""
        return self._measure, self.layer, self.detail_choice.value

    def _list_worst_sentences(self) -> None:
        if result := self.result:
            self._selected_group = None
            show_example_set(self, result.find_worst_sentences(self._measure, self.layer))


VIEWS = (SyntaxView, ParsingView, TreeContrastView)
