"""The Syntax tab's view of two sentences."""

from PySide6.QtCore import Qt

from bertology_gui.analyses.parsing.comparison import TreeComparisonRequest, TreeComparisonResult
from bertology_gui.analyses.parsing.spec import TREE_COMPARISON, TreeDisplayOptions
from bertology_gui.analyses.parsing.trees import METRICS_BY_TREE_METHOD
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.resources import read_toml
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.layer_slider import LayerSlider
from bertology_gui.widgets.controls.probe_choice import ProbeChoice
from bertology_gui.widgets.controls.text_fields import create_sentence_field
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.parsing.geometry_plot import plot_distance_comparison
lazy from bertology_gui.analyses.parsing.trees_plot import plot_tree_comparison

# A word of sentence A and one of sentence B, as indexes from 0. None means no word.
type _WordIndexPair = tuple[int | None, int | None]


class TreeContrastView(AnalysisView[TreeComparisonRequest, TreeComparisonResult]):
    """Shows the trees and the predicted distances of two sentences at the selected layer."""

    spec = TREE_COMPARISON
    uses_sentence = True
    tab_title = "Syntax"
    mode_name = "Two sentences"
    guide_text = (
        "Sentence A is the one in the bar at the top. The model reads A and B separately.\n\n"
        "Click a verb to read its distance to each word: does it stay closest to its subject as more nouns come "
        "between them?\n\n"
        "The probes were trained on grammatical sentences, and give a tree to anything. A tidy tree does not show "
        "that the model accepts the sentence."
    )

    def build_widgets(self) -> None:
        self.trees_panel = self.add_panel("Trees")
        self.distances_panel = self.add_panel("Distances")
        self._examples = read_toml("examples.toml")["contrast"]
        self.second_field, self._second_row = create_sentence_field("Sentence B", "Type a second sentence")
        self.second_field.setText(self._examples[0]["second"])
        self.second_field.text_committed.connect(self.refresh_view)
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.trees_panel, 6), (self.distances_panel, 4)),
            self._second_row,
        )
        titles_by_index = {index: example["title"] for index, example in enumerate(self._examples)}
        self.example_choice = ChoiceBox({None: "Choose…"} | titles_by_index)
        self.example_choice.activated.connect(self._show_example)
        self.controls.add_control("Examples", self.example_choice, owns_value=False)
        self.options.add_controls("method")
        self.layer_slider = LayerSlider(self.controls, self.selection)
        self.probe_choice = ProbeChoice(self.controls, self.context.probes, has_chart=False)
        # Set by a click on a word of a typed sentence B, which the shared selection cannot hold.
        self._clicked_words: _WordIndexPair | None = None

    @property
    def default_layer(self) -> int:
        return self.result.best_layer if self.result else 0

    def build_request(self) -> TreeComparisonRequest:
        """Return the request for the pair in the sentence bar, or else for its sentence and sentence B."""
        sentences = self.selection.pair or self.get_sentence().split_segments()
        is_pair = len(sentences) > 1
        self._second_row.setVisible(not is_pair)
        other_sentence = sentences[1] if is_pair else self._read_second_sentence(sentences[0])
        self.probe_choice.update_options(TREE_TASK)
        probe_path = self.context.probes.get_active_path(TREE_TASK)
        return self.options.apply_values(
            TreeComparisonRequest(sentences[0], other_sentence=other_sentence, probe_path=probe_path)
        )

    def draw_result(self, result: TreeComparisonResult) -> None:
        self.layer_slider.show_layer(self.layer, result.best_layer, self.model.layer_count)
        self.probe_choice.update_options(
            TREE_TASK, result.sentence_results[0].probes, METRICS_BY_TREE_METHOD[result.request.method]
        )
        selected_words = self._get_selected_words(result)
        self.trees_panel.show_figure(plot_tree_comparison, result, self.layer, selected_words)
        self.distances_panel.show_figure(plot_distance_comparison, result, self.layer, selected_words)

    def get_display_options(self) -> TreeDisplayOptions:
        return TreeDisplayOptions(layer=self.layer)

    def handle_click(self, hit: HitTestResult) -> None:
        """Select the clicked word. A word of sentence B also selects the aligned word of A, if it has one."""
        word_index = hit.word_index
        self._clicked_words = None
        if self.selection.pair:
            self.selection.select_in_pair(1 if hit.key == "B" else 0, word_index)
            return
        if hit.key == "B" and hit.word_index is not None and self.result:
            word_index = self.result.word_alignments[1].get(hit.word_index)
            self._clicked_words = (word_index, hit.word_index)
        self.selection.set_indices(word=word_index)
        self.refresh_view()

    def _read_second_sentence(self, first_sentence: Sentence) -> Sentence:
        """Return sentence B with the word boundaries of `first_sentence`, which replaces an empty or invalid B."""
        try:
            return Sentence.typed(self.second_field.text()).copy_boundaries_from(first_sentence)
        except InputError:
            return first_sentence

    def _get_selected_words(self, result: TreeComparisonResult) -> _WordIndexPair:
        """Return the selected word and the word that is aligned with it, that of sentence A first."""
        word_index = self.selection.word
        side_index = self.selection.side_index
        aligned_index = None if word_index is None else result.word_alignments[side_index].get(word_index)
        if side_index == 1:
            return aligned_index, word_index
        if self._clicked_words and self._clicked_words[0] == word_index:
            return self._clicked_words
        return word_index, aligned_index

    def _show_example(self) -> None:
        if self.example_choice.value is not None:
            example = self._examples[self.example_choice.value]
            self.second_field.setText(example["second"])
            self.context.show_sentence(Sentence.typed(example["first"]))
            self.selection.set_indices(word=example["word"] - 1)
