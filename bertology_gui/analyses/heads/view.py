"""The Attention tab's view of the corpus."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from bertology_gui.analyses.heads import ARC_DIRECTIONS, HeadsRequest, HeadsResult
from bertology_gui.analyses.heads.evaluation import ALL_GROUPS
from bertology_gui.analyses.heads.serialization import load_built_in_heads
from bertology_gui.analyses.heads.spec import HEADS
from bertology_gui.framework.options import StoredName
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_controls import (
    CaseChoice,
    build_corpus_prompt,
    require_corpus,
    require_trees,
    show_example_set,
)
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.view_frame import CORPUS_MODE
lazy from bertology_gui.analyses.heads.plot import (
    TITLES_BY_PATTERN,
    plot_attention_pattern,
    plot_head_accuracies,
    plot_head_map,
    plot_mention_heads,
    plot_relation_heads,
)

_MISSING_CORPUS_MESSAGE = "Open a treebank (CoNLL-U), to find out which heads follow its relations."
_BUILT_IN_NOTE = (
    "These results come with the program. For the sentences behind them, or for another language, open a corpus."
)
_PATTERN_LABELS = TITLES_BY_PATTERN | {
    "previous": StoredName(TITLES_BY_PATTERN["previous"], key="Previous piece"),
    "next": StoredName(TITLES_BY_PATTERN["next"], key="Next piece"),
}


class HeadsView(AnalysisView[HeadsRequest, HeadsResult]):
    """Shows the best head for each relation, and every head's score. With no corpus it shows the built-in results."""

    spec = HEADS
    tab_title = "Attention"
    mode_name = CORPUS_MODE
    guide_text = (
        "A head is right when a word attends to its syntactic head more than to any other word. Each best head was "
        "chosen on other sentences than it is scored on, so the brightest square may be another.\n\n"
        "Click a bar or a square for its sentences. A head says something about syntax only where it beats the fixed "
        "offset, such as “always the next word”. Attention patterns are measured between tokens (subwords).\n\n"
        "That a head follows a relation does not show that the model relies on it. To find out, open one of its "
        "sentences and ablate the head (set its output to zero); then test the probes under Syntax, Corpus."
    )

    def build_widgets(self) -> None:
        self.summary_panel = self.add_panel("Best heads")
        self.detail_panel = self.add_panel("Every head")
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.summary_panel, 11), (self.detail_panel, 9))
        )
        self.controls.add_control("", self.run_button)
        self.options.add_controls("level")
        self.pattern_choice = ChoiceBox(_PATTERN_LABELS)
        self.controls.add_control("Attention to", self.pattern_choice)
        self.case_choice = CaseChoice(self, self.select_group)
        self.correct_cases_check_box = QCheckBox()
        self.correct_cases_check_box.clicked.connect(self._list_sentences)
        self.controls.add_control("List hits instead of misses", self.correct_cases_check_box, owns_value=False)
        self.result_controls += [self.options["level"], self.pattern_choice, self.correct_cases_check_box]
        self._selected_group = "obj"
        self._direction_index = 0

    def build_request(self) -> HeadsRequest:
        corpus = require_corpus(self.context, _MISSING_CORPUS_MESSAGE)
        require_trees(self.context, corpus)
        return self.options.apply_values(HeadsRequest(corpus))

    def build_run_prompt(self, request: HeadsRequest) -> RunPrompt:
        prompt_text = f"Which heads of {self.model.entry.title} follow the relations of {request.corpus.title}?"
        return build_corpus_prompt(self, request, prompt_text, "Score every head")

    def draw_placeholder(self) -> bool:
        if not (result := self._visible_result):
            return False
        self.options.set_visible("level", True)
        self.draw_result(result)
        self.warning_list.set_warnings([_BUILT_IN_NOTE])
        return True

    def draw_result(self, result: HeadsResult) -> None:
        group, direction_index, layer, head = self._get_selected_head(result)
        shows_patterns = self._level == "head"
        shows_mentions = self._level == "mention"
        self.controls.set_control_visible(self.pattern_choice, shows_patterns)
        for control in (self.case_choice, self.correct_cases_check_box):
            self.controls.set_control_visible(control, not shows_patterns and result.relation_outcomes is not None)
        self.case_choice.set_cases({name: name for name in self._get_best_heads(result)}, group)
        if shows_patterns:
            self.summary_panel.show_figure(plot_head_map, result, (layer, head))
            self.detail_panel.show_figure(plot_attention_pattern, result, self.pattern_choice.value, (layer, head))
        elif shows_mentions and not result.mention_heads:
            primary_action = ("Get GUM from the library…", lambda: self.context.corpus_opener.open_library("en_gum"))
            self.summary_panel.show_message(
                f"{result.corpus_sample.corpus_title} has no coreference to score. UD English-GUM has.", primary_action
            )
            self.detail_panel.show_message("")
        else:
            self.summary_panel.show_figure(plot_mention_heads if shows_mentions else plot_relation_heads, result, group)
            self.detail_panel.show_figure(
                plot_head_accuracies, result, group, shows_mentions, direction_index, (layer, head)
            )

    def select_group(self, group: str) -> None:
        """Select the best head of a relation or kind of mention, and list its sentences."""
        if result := self._visible_result:
            self._selected_group = group
            self._direction_index, layer, head = self._get_best_heads(result)[group]
            self.selection.set_indices(layer=layer, head=head)
            self._list_sentences()

    def handle_click(self, hit: HitTestResult) -> None:
        if isinstance(hit.key, str):
            self.select_group(hit.key)
            return
        if hit.key is not None:
            self._direction_index = hit.key
        super().handle_click(hit)
        self._list_sentences()

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move through the heads with left and right, and through the layers with up and down."""
        if result := self._visible_result:
            _, self._direction_index, layer, head = self._get_selected_head(result)
            self.select_head(layer + vertical_step, head + horizontal_step)
            self._list_sentences()

    @property
    def _visible_result(self) -> HeadsResult | None:
        return self.result if self.context.corpus.corpus else load_built_in_heads(self.model.fingerprint)

    @property
    def _level(self) -> str:
        return self.options.get_value("level")

    def _get_best_heads(self, result: HeadsResult) -> dict[str, tuple[int, int, int]]:
        """Return the direction index, layer and head of each group's best head."""
        if self._level == "mention":
            return {row.mention_kind: (0, row.layer, row.head) for row in result.mention_heads}
        return {
            row.relation: (ARC_DIRECTIONS.index(row.direction), row.layer, row.head) for row in result.relation_heads
        }

    def _get_selected_head(self, result: HeadsResult) -> tuple[str, int, int, int]:
        """Return the group, direction index, layer and head: of the selected head, or else of the group's best."""
        best_heads = self._get_best_heads(result) or {ALL_GROUPS: (0, 1, 1)}
        group = self._selected_group if self._selected_group in best_heads else ALL_GROUPS
        if self.selection.head is None:
            return group, *best_heads[group]
        direction_index = 0 if self._level == "mention" else self._direction_index
        return group, direction_index, max(1, self.layer), self.selection.head

    def _list_sentences(self) -> None:
        result = self._visible_result
        if result and self._level != "head" and self._get_best_heads(result):
            group, direction_index, layer, head = self._get_selected_head(result)
            head_index = (direction_index, layer - 1, head - 1)
            lists_correct_cases = self.correct_cases_check_box.isChecked()
            show_example_set(
                self, result.find_examples(group, head_index, lists_correct_cases, self._level == "mention")
            )


VIEWS = (HeadsView,)
