"""The Experiments tab's view of head ablation and activation patching."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt

from bertology_gui.analyses.attention import rank_heads
from bertology_gui.analyses.interventions import (
    INVALID_SOURCE_MESSAGE,
    AblationResult,
    InterventionRequest,
    PatchingRequest,
)
from bertology_gui.analyses.interventions.spec import HEAD_ABLATION, PATCHING
from bertology_gui.engine.inputs import HeadId
from bertology_gui.errors import InputError
from bertology_gui.framework.options import StoredName
from bertology_gui.framework.spec import Invocation
from bertology_gui.resources import read_toml
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.contrast_fields import ContrastFields
from bertology_gui.widgets.controls.control_names import IS_IN_HISTORY, IS_SHARED
from bertology_gui.widgets.controls.text_fields import create_sentence_field
from bertology_gui.widgets.head_ablation import HeadAblationBox
from bertology_gui.widgets.jobs.query import AnalysisQuery
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.interventions.plot import ABLATION_TITLE, PATCHING_TITLE, plot_ablation, plot_patching

_SOURCE_PLACEHOLDER = "Like A, but with a change that should reverse the choice"


class InterventionsView(AnalysisView[InterventionRequest, AblationResult]):
    """Shows how ablating each head, and patching each word from sentence B, changes the preference for a word."""

    spec = HEAD_ABLATION
    uses_sentence = True
    tab_title = "Experiments"
    mode_name = StoredName("Interventions", key="Causes")
    guide_text = (
        "Sentence A is the one in the bar at the top or, of a pair, the selected one. "
        "Orange weakens the preference, and blue strengthens it.\n\n"
        "Left, head ablation: one head at a time has its output set to zero. Heads can stand in for each other, so a "
        "pale one may still do the job.\n\n"
        "Right, activation patching: one word's vectors at one layer are taken from sentence B. Follow the colour to "
        "see where the difference between A and B is held, and when it moves to the predicted word."
    )

    def build_widgets(self) -> None:
        self.patching_query = self.add_query(PATCHING.run)
        self.ablation_panel = self.add_panel(ABLATION_TITLE)
        self.patching_panel = self.add_panel(PATCHING_TITLE)
        self.source_field, source_row = create_sentence_field("Sentence B", _SOURCE_PLACEHOLDER)
        self.source_field.setProperty(IS_SHARED, True)
        self.source_field.setProperty(IS_IN_HISTORY, True)
        self.source_field.text_committed.connect(self._store_source_text)
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.ablation_panel, 1), (self.patching_panel, 1)), source_row
        )
        self.contrast_fields = ContrastFields(self.controls, self.selection, "Its most probable other word")
        self.ablation_box = HeadAblationBox(self.context.session, self.selection)
        self.controls.add_control(
            StoredName("Ablate this head", key="Switch this head off"), self.ablation_box, owns_value=False
        )
        self.result_controls.append(self.ablation_box)

    def refresh_view(self) -> None:
        """Also update the fields that mirror the selection, which can be edited while no model is loaded."""
        self.contrast_fields.sync_with_selection(self.is_current)
        self.source_field.set_text_silently(self.selection.patch_source_text)
        self.source_field.setPlaceholderText(
            "The other sentence of the pair" if self.selection.pair else _SOURCE_PLACEHOLDER
        )
        super().refresh_view()

    def build_request(self) -> InterventionRequest:
        sentence = self.get_sentence()
        target, foil = self.contrast_fields.words
        return InterventionRequest(sentence, word_index=self.selection.focus_index, target=target, foil=foil)

    def build_secondary_requests(self, request: InterventionRequest) -> Mapping[AnalysisQuery[Any, Any], Any]:
        source_sentence = self._read_source_sentence(request.sentence)
        if source_sentence is None:
            return {}
        patching_request = PatchingRequest(
            request.sentence,
            word_index=request.word_index,
            target=request.target,
            foil=request.foil,
            source_sentence=source_sentence,
        )
        return {self.patching_query: patching_request}

    def draw_result(self, result: AblationResult) -> None:
        selected_head = self._get_selected_head()
        self.ablation_box.set_head(selected_head)
        self.ablation_panel.show_figure(plot_ablation, result, selected_head)
        if self.patching_query.result:
            self.patching_panel.show_figure(plot_patching, self.patching_query.result)
        elif self.patching_query.is_running:
            self.patching_panel.mark_pending()
        else:
            explanation = self.explain_error(self.patching_query.error or InputError(INVALID_SOURCE_MESSAGE))
            show_example = partial(self.context.show_contrast, read_toml("examples.toml")["experiments"]["patching"])
            self.patching_panel.show_message(
                explanation.text, explanation.primary_action, ("Show an example", show_example)
            )

    def list_invocations(self, result: AblationResult) -> list[Invocation]:
        notes = ["For the words, add --patch-from and sentence B."] if self.patching_query.result else []
        return [Invocation(HEAD_ABLATION, result.request, notes=notes)]

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move through the heads with left and right, and through the layers with up and down."""
        layer, head = self._get_selected_head()
        self.select_head(layer + vertical_step, head + horizontal_step)

    def _store_source_text(self) -> None:
        self.selection.patch_source_text = self.source_field.text()
        self.refresh_view()

    def _read_source_sentence(self, sentence: Sentence) -> Sentence | None:
        """Return sentence B as typed, with the word boundaries of `sentence`, or else the other sentence of a pair."""
        selection = self.selection
        if selection.pair and not selection.patch_source_text.strip():
            return selection.pair[1 - selection.side_index]
        try:
            return Sentence.typed(selection.patch_source_text).copy_boundaries_from(sentence)
        except InputError:
            return None

    def _get_selected_head(self) -> HeadId:
        """Return the selected head, or else the one whose ablation weakens the preference most."""
        result = self.result
        if self.selection.head or result is None:
            return max(1, self.layer), self.selection.head or 1
        return rank_heads(-np.sign(result.baseline_contrast) * result.changes)[0][:2]


VIEWS = (InterventionsView,)
