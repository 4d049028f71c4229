"""The panels and controls that the map of a corpus and the map of a word list share."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from bertology_gui.analyses.embedding_maps.map_pane import MapPane
from bertology_gui.analyses.embedding_maps.word_map import MapResult
from bertology_gui.framework.corpus_words import normalize_form
from bertology_gui.plotting.canvas import HitTestResult, truncate_text
from bertology_gui.plotting.category_colours import MAX_CATEGORY_COLOURS
from bertology_gui.text.segmentation import split_list
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.layer_slider import LayerSlider
from bertology_gui.widgets.controls.text_fields import LineField
from bertology_gui.widgets.primitives import create_link, create_row, create_splitter
from bertology_gui.widgets.views.analysis_view import AnyView
lazy from bertology_gui.analyses.embedding_maps.word_map_plot import (
    LABEL_KEY,
    POINT_KEY,
    MapSelection,
    plot_cluster_words,
    plot_label_agreement,
)

_PLAYBACK_INTERVAL_MS = 800
_PLAY_LABEL = "Play the layers"


class MapWidgets:
    """Adds a map's panels and controls to `view`, which arranges `splitter`.

    `on_select` receives a title and the row indexes of the points that the user selects.
    """

    def __init__(self, view: AnyView, on_select: Callable[[str, np.ndarray], None]) -> None:
        self._view = view
        self._on_select = on_select
        self._applied_search_text = ""
        self.map_panel = view.add_panel("Map")
        self.clustering_panel = view.add_panel("Clustering")
        self.splitter = create_splitter(Qt.Orientation.Horizontal, (self.map_panel, 7), (self.clustering_panel, 3))
        self.drag_mode_choice = ChoiceBox({False: "Moves the map", True: "Draws a lasso"})
        self.pane = MapPane(
            self.map_panel,
            lambda row_indexes: self._select_rows("In the lasso", row_indexes),
            lambda: self.drag_mode_choice.value,
        )
        self._playback_timer = QTimer(view, interval=_PLAYBACK_INTERVAL_MS)
        self._playback_timer.timeout.connect(self._advance_playback)
        self.play_link = create_link(_PLAY_LABEL, self._toggle_playback)
        link_layout = create_row(self.play_link, None, create_link("Whole map", self.pane.reset_zoom))
        link_layout.setContentsMargins(0, 0, 0, 0)
        link_row = QWidget()
        link_row.setLayout(link_layout)
        self.search_field = LineField("A word or a label")
        self.search_field.text_committed.connect(self._select_search_matches)

        self.layer_slider = LayerSlider(view.controls, view.selection)
        view.controls.add_control("", link_row)
        view.options.add_controls("colour_by")
        self.colouring_choice: ChoiceBox = view.options.get_choice("colour_by")
        view.controls.add_control("Pick out", self.search_field)
        view.controls.add_control("Dragging", self.drag_mode_choice)

    def draw(self, result: MapResult) -> None:
        layer = self._view.layer
        is_new_result = result is not self.pane.result
        self.colouring_choice.set_options(result.titles_by_colouring or {None: "Nothing"})
        colouring = self.colouring_choice.value
        self.layer_slider.show_layer(layer, None, len(result.projections) - 1)
        self.pane.show_map(result, colouring, layer)
        if is_new_result and self._applied_search_text:
            # The rows have changed, as when the whole corpus replaces its sample.
            self._applied_search_text = ""
            self._select_search_matches()
        if isinstance(colouring, int):
            self.clustering_panel.show_figure(plot_cluster_words, result, colouring, layer)
        elif colouring and not np.isnan(result.compute_agreement(colouring).chance_level):
            self.clustering_panel.show_figure(plot_label_agreement, result, colouring, layer)
        else:
            self.clustering_panel.show_message("Too few words have a label to measure how they cluster.")

    def sync_with_view(self) -> None:
        """Clear the map if the view has no result, and stop its animation if the view is hidden."""
        if self._view.result is None:
            self.pane.clear_map()
        elif not self._view.is_current:
            self.pane.animation.stop()

    def handle_click(self, hit: HitTestResult) -> None:
        """Select a point, the points of a legend entry, or the mismatched points at a layer of the agreement curve."""
        result = self.pane.result
        if not result:
            return
        target_kind, target_index = hit.key or ("", 0)
        if target_kind == POINT_KEY:
            self._select_rows(f"“{truncate_text(result.get_word_form(target_index))}”", np.array([target_index]))
        elif target_kind == LABEL_KEY:
            self._select_label(result, target_index)
        elif hit.layer is not None:
            self._view.selection.set_indices(layer=hit.layer)
            title = f"Unlike their nearest other word at layer {hit.layer}"
            self._select_rows(title, result.find_mismatched_rows(self.colouring_choice.value, hit.layer))

    def _select_rows(self, title: str, row_indexes: np.ndarray, label_code: int | None = None) -> None:
        self.pane.select_points(MapSelection(row_indexes, label_code) if len(row_indexes) else None)
        self._on_select(title, row_indexes)

    def _select_label(self, result: MapResult, label_code: int) -> None:
        """Select the points with `label_code`. MAX_CATEGORY_COLOURS stands for all labels without a colour."""
        colouring = self.colouring_choice.value
        layer = self._view.layer
        labels = result.get_labels(colouring, layer)
        row_indexes = np.flatnonzero(np.minimum(labels.codes, MAX_CATEGORY_COLOURS) == label_code)
        if isinstance(colouring, int):
            self._select_rows(f"{labels.names[label_code]} at layer {layer}", row_indexes)
        else:
            title = labels.names[label_code] if label_code < MAX_CATEGORY_COLOURS else "Rarer labels"
            self._select_rows(title, row_indexes, label_code)

    def _select_search_matches(self) -> None:
        """Select the points whose label or word is listed in the search field."""
        result = self.pane.result
        search_text = self.search_field.text()
        if not result or search_text == self._applied_search_text:
            return
        self._applied_search_text = search_text
        search_terms = split_list(search_text)
        colouring = self.colouring_choice.value
        labels = result.get_labels(colouring, self._view.layer) if colouring else result.forms
        # An exactly spelled label takes precedence over a word, since X or Art may be both.
        label_codes = [code for code, name in enumerate(labels.names) if name in search_terms]
        if label_codes:
            is_match = np.isin(labels.codes, label_codes)
        else:
            search_forms = set(map(normalize_form, search_terms))
            form_codes = [code for code, form in enumerate(result.forms.names) if normalize_form(form) in search_forms]
            is_match = np.isin(result.forms.codes, form_codes)
        self._select_rows(f"“{truncate_text(', '.join(search_terms))}”", np.flatnonzero(is_match))
        if search_terms and not is_match.any():
            self._view.context.show_status(f"There is no “{truncate_text(search_text)}” on this map.")

    def _toggle_playback(self) -> None:
        if self._playback_timer.isActive() or not self.pane.result:
            self._playback_timer.stop()
        else:
            self._view.selection.set_indices(layer=0)
            self._playback_timer.start(2 * _PLAYBACK_INTERVAL_MS)
        self.play_link.setText("Stop playing" if self._playback_timer.isActive() else _PLAY_LABEL)

    def _advance_playback(self) -> None:
        view = self._view
        if view.is_current and view.context.session.model and view.layer < view.model.layer_count:
            view.selection.set_indices(layer=view.layer + 1)
            self._playback_timer.setInterval(_PLAYBACK_INTERVAL_MS)
        else:
            self._toggle_playback()
