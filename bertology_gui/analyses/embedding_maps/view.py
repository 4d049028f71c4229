"""The Words tab's maps: of a corpus, of a word list, and of the similarity of layers."""

from pathlib import Path

import numpy as np
from PySide6.QtGui import QShowEvent

from bertology_gui.analyses.embedding_maps.layer_similarity import (
    SAME_MODEL_PRESET,
    SimilarityRequest,
    SimilarityResult,
)
from bertology_gui.analyses.embedding_maps.map_widget import MapWidgets
from bertology_gui.analyses.embedding_maps.spec import CORPUS_MAP, LAYER_SIMILARITY, LIST_MAP, MapDisplayOptions
from bertology_gui.analyses.embedding_maps.word_map import MAX_POINT_COUNT, ListMapRequest, MapRequest, MapResult
from bertology_gui.engine.hub.library import list_models
from bertology_gui.formats.datasets.word_lists import (
    WordGroups,
    format_word_groups,
    parse_word_groups,
    read_word_groups,
)
from bertology_gui.framework.word_index import get_default_layer
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.resources import read_toml
from bertology_gui.widgets.controls.text_fields import MultilineField
from bertology_gui.widgets.primitives import create_button
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_source import CorpusSource
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.single_file_source import SingleFileSource
lazy from bertology_gui.analyses.embedding_maps.similarity_plot import plot_layer_similarity

_STANDARDIZATION_NOTE = "A few outsized dimensions would decide every distance, so all are standardised first."
_MAX_STATUS_WORD_COUNT = 40
# Above this CKA two layers are the same but for rounding, so no word differs between them.
_MAX_DISTINCT_CKA = 1 - 1e-6


class CorpusMapView(AnalysisView[MapRequest, MapResult]):
    """Shows the words of the corpus in two dimensions, and lists the sentences of the selected points."""

    spec = CORPUS_MAP
    tab_title = "Words"
    mode_name = "Maps"
    scope_name = "Corpus"
    guide_text = (
        "Each point is a word in its sentence. Click a point or a label, or draw a lasso (Shift and drag), for the "
        "sentences. Scroll or press + and − to zoom.\n\n"
        f"{_STANDARDIZATION_NOTE}\n\n"
        "Any flat map distorts. The curve is measured in the full space: how often a word has the label of the "
        "nearest other word in another sentence. Click a layer there for those that have not."
    )

    def build_widgets(self) -> None:
        self.map_widgets = MapWidgets(self, self._list_sentences)
        self.arrange_widgets(self.map_widgets.splitter)
        self.corpus_source = CorpusSource(self)

    @property
    def default_layer(self) -> int:
        return get_default_layer(self.model.layer_count)

    def build_request(self) -> MapRequest:
        return self.options.apply_values(MapRequest(self.corpus_source.require_corpus()))

    def build_run_prompt(self, request: MapRequest) -> RunPrompt | None:
        corpus = request.corpus
        prompt_text = f"How does each layer of {self.model.entry.title} arrange the words of {corpus.title}?"
        point_count = min(corpus.word_count, MAX_POINT_COUNT)
        return self.corpus_source.build_run_prompt(request, prompt_text, f"Map {point_count:,} words")

    def describe_activity(self) -> str:
        return self.corpus_source.describe_activity()

    def get_display_options(self) -> MapDisplayOptions:
        return self.options.apply_values(MapDisplayOptions(layer=self.layer))

    def redraw_view(self) -> None:
        self.map_widgets.sync_with_view()
        super().redraw_view()

    def draw_result(self, result: MapResult) -> None:
        self.map_widgets.draw(result)

    def handle_click(self, hit: HitTestResult) -> None:
        self.map_widgets.handle_click(hit)

    def _list_sentences(self, title: str, row_indexes: np.ndarray) -> None:
        result = self.result
        examples = result.find_examples(title, row_indexes, self.layer) if result and len(row_indexes) else None
        self.context.corpus.set_example_set(examples)


class ListMapView(AnalysisView[ListMapRequest, MapResult]):
    """Shows typed words, each read without context, in two dimensions."""

    spec = LIST_MAP
    accepts_files = True
    tab_title = "Words"
    mode_name = "Maps"
    scope_name = "List"
    guide_text = (
        "Type words, separated by commas. A name and a colon in front make a group. Each word is read alone, with no "
        "sentence, which is not what the upper layers were trained for. A dot marks a word of several tokens "
        "(subwords).\n\n"
        f"{_STANDARDIZATION_NOTE}\n\n"
        "Any flat map distorts. The curve is measured in the full space: how often a word's nearest neighbour is in "
        "its group."
    )

    def build_widgets(self) -> None:
        self.list_source = SingleFileSource(self, "a list of words", read_word_groups, self._fill_editor)
        self.editor = MultilineField("Words", read_toml("words.toml")["map"]["words"])
        self.editor.setMaximumHeight(120)
        self.editor.text_committed.connect(self._apply_typed_words)
        self.map_widgets = MapWidgets(self, self._show_selected_words)
        self.arrange_widgets(self.map_widgets.splitter, self.editor)
        self.controls.add_control("", create_button("Open a list…", self.list_source.browse_files))

    @property
    def default_layer(self) -> int:
        return 0

    def build_request(self) -> ListMapRequest:
        return self.options.apply_values(ListMapRequest(parse_word_groups(self.editor.committed_text)))

    def list_input_warnings(self) -> list[str]:
        return self.list_source.warnings

    def get_display_options(self) -> MapDisplayOptions:
        return self.options.apply_values(MapDisplayOptions(layer=self.layer))

    def redraw_view(self) -> None:
        self.map_widgets.sync_with_view()
        super().redraw_view()

    def draw_result(self, result: MapResult) -> None:
        self.map_widgets.draw(result)

    def handle_click(self, hit: HitTestResult) -> None:
        self.map_widgets.handle_click(hit)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move through the layers with all four keys."""
        layer = self.layer + horizontal_step + vertical_step
        self.selection.set_indices(layer=min(max(layer, 0), self.model.layer_count))

    def _apply_typed_words(self) -> None:
        self.list_source.warnings.clear()
        self.refresh_view()

    def _fill_editor(self, _path: Path, groups: WordGroups) -> None:
        self.editor.set_text_silently(format_word_groups(groups))

    def _show_selected_words(self, title: str, row_indexes: np.ndarray) -> None:
        if self.result and len(row_indexes):
            forms = self.result.find_most_frequent_forms(row_indexes, _MAX_STATUS_WORD_COUNT)
            self.context.show_status(f"{title}: {', '.join(forms)}")


class LayerSimilarityView(AnalysisView[SimilarityRequest, SimilarityResult]):
    """Shows the CKA of every two layers, and lists the words that the selected two represent most differently."""

    spec = LAYER_SIMILARITY
    tab_title = "Words"
    mode_name = "Maps"
    scope_name = "Layers"
    guide_text = (
        "Linear CKA is 1 where two layers place the words alike, however either is rotated or scaled. Choose another "
        "model to see which of its layers match this one's. Click a cell for the words that the two place most "
        "differently.\n\n"
        f"{_STANDARDIZATION_NOTE}\n\n"
        "CKA follows the largest differences between words, so two layers can score high and still differ in a detail "
        "that matters. With few words every score is higher."
    )

    def build_widgets(self) -> None:
        self.heatmap_panel = self.add_panel("Layers")
        self.arrange_widgets(self.heatmap_panel)
        self.options.add_controls("other_model")
        self.corpus_source = CorpusSource(self)
        # A selection applies only to the result in which it was made.
        self._selected_cells_by_result: dict[SimilarityResult, tuple[int, int]] = {}

    def showEvent(self, event: QShowEvent) -> None:
        titles_by_model = {
            model_entry.name: model_entry.title for model_entry in list_models() if model_entry.directory
        }
        self.options.get_choice("other_model").set_options(SAME_MODEL_PRESET | titles_by_model)

    def build_request(self) -> SimilarityRequest:
        return self.options.apply_values(SimilarityRequest(self.corpus_source.require_corpus()))

    def build_run_prompt(self, request: SimilarityRequest) -> RunPrompt | None:
        other_layers = (
            f"those of {self.options.get_choice('other_model').currentText()}" if request.other_model else "each other"
        )
        prompt_text = (
            f"How alike are the layers of {self.model.entry.title} to {other_layers} on {request.corpus.title}?"
        )
        return self.corpus_source.build_run_prompt(request, prompt_text, "Compare the layers")

    def describe_activity(self) -> str:
        return self.corpus_source.describe_activity()

    def draw_result(self, result: SimilarityResult) -> None:
        self.heatmap_panel.show_figure(plot_layer_similarity, result, self._selected_cells_by_result.get(result))

    def handle_click(self, hit: HitTestResult) -> None:
        if self.result:
            self._select_cell(self.result, hit.key)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move the selection to the adjacent cell."""
        if result := self.result:
            cell = np.add(self._selected_cells_by_result.get(result, (0, 0)), (vertical_step, horizontal_step))
            self._select_cell(result, tuple(cell.clip(0, np.subtract(result.cka.shape, 1)).tolist()))

    def _select_cell(self, result: SimilarityResult, cell: tuple[int, int]) -> None:
        self._selected_cells_by_result = {result: cell}
        examples = None if result.cka[cell] > _MAX_DISTINCT_CKA else result.find_examples(*cell)
        self.context.corpus.set_example_set(examples)
        self.refresh_view()


VIEWS = (CorpusMapView, ListMapView, LayerSimilarityView)
