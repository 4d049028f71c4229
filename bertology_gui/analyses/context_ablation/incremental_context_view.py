"""The Challenges tab's view of one word's probability as its context widens."""

from bertology_gui.analyses.context_ablation.incremental_context import (
    IncrementalContextRequest,
    IncrementalContextResult,
)
from bertology_gui.analyses.context_ablation.spec import INCREMENTAL_CONTEXT
from bertology_gui.widgets.controls.contrast_fields import ContrastFields
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.context_ablation.plot import plot_incremental_context


class IncrementalContextView(AnalysisView[IncrementalContextRequest, IncrementalContextResult]):
    """Shows the probabilities of the target and the foil against the number of context words."""

    spec = INCREMENTAL_CONTEXT
    uses_sentence = True
    tab_title = "Challenges"
    mode_name = "Context"
    scope_name = "One word"
    guide_text = (
        "The model is shown one more word at a time, moving outwards from the selected word, and predicts it afresh. A "
        "jump marks a word that it relies on.\n\n"
        "A fragment is read as if it were a whole text, so the first few points also show how odd it is."
    )

    def build_widgets(self) -> None:
        self.probability_panel = self.add_panel("As context grows")
        self.arrange_widgets(self.probability_panel)
        self.contrast_fields = ContrastFields(self.controls, self.selection, "Optional, such as were")
        self.controls.set_caption(self.contrast_fields.target_field, "Probability of")
        self.controls.set_caption(self.contrast_fields.foil_field, "And of")

    def build_request(self) -> IncrementalContextRequest:
        self.contrast_fields.sync_with_selection(self.is_current)
        sentence = self.get_sentence()
        target, foil = self.contrast_fields.words
        return IncrementalContextRequest(sentence, word_index=self.selection.focus_index, target=target, foil=foil)

    def draw_result(self, result: IncrementalContextResult) -> None:
        self.probability_panel.show_figure(plot_incremental_context, result)
