"""The Syntax tab's view of the sentence."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from bertology_gui.analyses.parsing.inputs import SentenceBatch
from bertology_gui.analyses.parsing.spec import SYNTAX, TREES
from bertology_gui.analyses.parsing.syntax import SyntaxRequest, SyntaxResult
from bertology_gui.analyses.parsing.trees import METRICS_BY_TREE_METHOD, TITLES_BY_TREE_METHOD, TreesRequest
from bertology_gui.formats.corpora.arcs import ArcSet
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.figure import Figure
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.layer_slider import LayerSlider
from bertology_gui.widgets.controls.probe_choice import ProbeChoice
from bertology_gui.widgets.primitives import create_button, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.parsing.geometry_plot import (
    plot_depths,
    plot_distances,
    plot_head_probabilities,
    plot_probe_space,
)
lazy from bertology_gui.analyses.parsing.plot import plot_stored_tree_scores
lazy from bertology_gui.analyses.parsing.trees_plot import plot_tree

_LABELS_BY_OVERLAY = {None: "Nothing", "gold": "A gold tree", "layer": "Another layer", "head": "An attention head"}


def _plot_layer_tree(result: SyntaxResult, layer: int, lower_arcs: ArcSet | None, selected_word: int | None) -> Figure:
    """Plot the tree at `layer`. Its arguments stay equal between redraws, so that the panel can keep its figure."""
    return plot_tree(result.select_layer(layer), result.sentence, lower_arcs, selected_word)


class SyntaxView(AnalysisView[SyntaxRequest, SyntaxResult]):
    """Shows the tree at the selected layer, an optional overlay to compare it with, and the probes' outputs."""

    spec = SYNTAX
    uses_sentence = True
    is_prefetched = True
    tab_title = "Syntax"
    guide_text = (
        "The labelled tree comes from a small parser on one layer. Arrows run from head to dependent. To keep one "
        "root, it may pass over a word's likeliest head. UAS counts right heads; LAS needs the label too.\n\n"
        "Hewitt and Manning's structural probe only measures distances; its tree is the shortest way to join the "
        "words. UUAS counts right links.\n\n"
        "Both show what can be read from a layer, not a tree that the model builds."
    )

    def build_widgets(self) -> None:
        self.tree_panel = self.add_panel("Tree")
        self.matrix_panel = self.add_panel("Word pairs")
        self.chart_panel = self.add_panel("Chart")
        self.probe_space_panel = self.add_panel("Probe space")
        self.probe_space_panel.hide()
        bottom_row = create_splitter(
            Qt.Orientation.Horizontal, (self.matrix_panel, 4), (self.chart_panel, 4), (self.probe_space_panel, 4)
        )
        self._row_splitter = create_splitter(Qt.Orientation.Vertical, (self.tree_panel, 9), (bottom_row, 11))
        self.arrange_widgets(self._row_splitter)
        self.options.add_controls("method")
        self.layer_slider = LayerSlider(self.controls, self.selection)
        self.overlay_choice = ChoiceBox(_LABELS_BY_OVERLAY)
        self.controls.add_control("Compare with", self.overlay_choice)
        self.overlay_choice.activated.connect(self._prepare_overlay)
        self.overlay_layer_choice = ChoiceBox({})
        self.controls.add_control("Other layer", self.overlay_layer_choice)
        self.overlay_head_choice = ChoiceBox({})
        self.controls.add_control("Head", self.overlay_head_choice)
        self.paste_button = create_button("None for this sentence: paste…", self._open_paste_dialog)
        self.controls.add_control("", self.paste_button)
        self.accuracy_check_box = QCheckBox()
        self.controls.add_control("Accuracy instead of depths", self.accuracy_check_box)
        self.probe_choice = ProbeChoice(self.controls, self.context.probes)
        self.result_controls += [self.overlay_layer_choice, self.overlay_head_choice]
        self._is_sized_for_overlay = False
        self._previous_gold_tree: AnnotatedSentence | None = None

    @property
    def default_layer(self) -> int:
        return self.result.best_layer if self.result else 0

    def select_subject(self, subject: str) -> None:
        if subject in TITLES_BY_TREE_METHOD:
            self.options.get_choice("method").set_value(subject)

    def build_request(self) -> SyntaxRequest:
        sentence = self.get_sentence()
        # A new gold tree becomes the overlay, unless there is one already.
        if self._gold_tree and self._gold_tree is not self._previous_gold_tree:
            self._previous_gold_tree = self._gold_tree
            self.overlay_choice.set_value(self.overlay_choice.value or "gold")
        self.probe_choice.update_options(TREE_TASK)
        return self.options.apply_values(
            SyntaxRequest(sentence, probe_path=self.context.probes.get_active_path(TREE_TASK))
        )

    def draw_result(self, result: SyntaxResult) -> None:
        layer = self.layer
        word_index = self.selection.word
        is_structural = result.tree_method == "structural"
        self._update_controls(result)
        self.tree_panel.show_figure(_plot_layer_tree, result, layer, self._build_overlay_arcs(result), word_index)
        self.probe_space_panel.setVisible(is_structural)
        plot_matrix = plot_distances if is_structural else plot_head_probabilities
        self.matrix_panel.show_figure(plot_matrix, result, layer, word_index)
        if is_structural and not self.accuracy_check_box.isChecked():
            self.chart_panel.show_figure(plot_depths, result, layer, word_index)
        else:
            corpus_title = self.probe_choice.corpus_choice.value
            self.chart_panel.show_figure(
                plot_stored_tree_scores, result.probes, result.tree_method, corpus_title, layer, True
            )
        if is_structural:
            self.probe_space_panel.show_figure(plot_probe_space, result, layer, word_index)
        self.controls.set_control_visible(self.accuracy_check_box, is_structural)

    def list_invocations(self, result: SyntaxResult) -> list[Invocation]:
        request = result.request
        trees_request = TreesRequest(
            SentenceBatch((request.sentence,)), method=request.method, layer=self.layer, probe_path=request.probe_path
        )
        notes = ["It leaves out the tree that this one is compared with."] if self.overlay_choice.value else []
        return [Invocation(TREES, trees_request, notes=notes)]

    @property
    def _gold_tree(self) -> AnnotatedSentence | None:
        gold_sentence = self.selection.gold_sentence
        return gold_sentence if gold_sentence and gold_sentence.heads else None

    def _open_paste_dialog(self) -> None:
        self.context.corpus_opener.paste_dialog.open()

    def _prepare_overlay(self) -> None:
        """Ask for a gold tree, or select an attention head, if the overlay that was just chosen needs one."""
        overlay = self.overlay_choice.value
        if overlay == "gold" and not self._gold_tree and not self.context.corpus.corpus:
            self._open_paste_dialog()
        elif overlay == "head" and (result := self.result):
            if self.selection.head:
                self.overlay_head_choice.select_value((max(1, self.layer), self.selection.head))
            else:
                self.overlay_head_choice.select_value(result.find_best_matching_head(self.layer))

    def _update_controls(self, result: SyntaxResult) -> None:
        """Fill the controls that depend on the model and the probes, and show those of the chosen overlay."""
        overlay = self.overlay_choice.value
        layers = range(self.model.layer_count + 1)
        heads = range(1, self.model.head_count + 1)
        self.layer_slider.show_layer(self.layer, result.best_layer, self.model.layer_count)
        self.overlay_layer_choice.set_options({layer: f"Layer {layer}" for layer in layers})
        self.overlay_head_choice.set_options(
            {(layer, head): f"Head {layer}-{head}" for layer in layers[1:] for head in heads}
        )
        self.probe_choice.update_options(
            TREE_TASK, result.probes, METRICS_BY_TREE_METHOD[result.tree_method], self.selection.sentence
        )
        self.paste_button.setVisible(overlay == "gold" and not self._gold_tree)
        self.controls.set_control_visible(self.overlay_layer_choice, overlay == "layer")
        self.controls.set_control_visible(self.overlay_head_choice, overlay == "head")
        has_overlay = overlay is not None
        if self._is_sized_for_overlay != has_overlay:
            self._is_sized_for_overlay = has_overlay
            self._row_splitter.setSizes([1200, 800] if has_overlay else [900, 1100])

    def _build_overlay_arcs(self, result: SyntaxResult) -> ArcSet | None:
        """Return the arcs to draw below the words, or None if there is no overlay."""
        overlay = self.overlay_choice.value
        if overlay == "layer":
            return result.get_arcs(self.overlay_layer_choice.value)
        if overlay == "head":
            layer, head = self.overlay_head_choice.value
            return result.get_attention_arcs(layer, head, self.layer)
        if overlay == "gold" and (gold_tree := self._gold_tree):
            return ArcSet.from_trees("gold tree", [gold_tree])
        return None
