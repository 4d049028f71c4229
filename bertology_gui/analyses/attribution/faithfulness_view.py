"""The Saliency tab's view of the faithfulness of its methods."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt

from bertology_gui.analyses.attribution.faithfulness import FaithfulnessRequest
from bertology_gui.analyses.attribution.interpolation import (
    DEFAULT_WORD_PRESET,
    InterpolationRequest,
    InterpolationResult,
)
from bertology_gui.analyses.attribution.spec import FAITHFULNESS, INTERPOLATION, FaithfulnessDisplayOptions
from bertology_gui.analyses.decisions.target_widget import TargetFields
from bertology_gui.framework.spec import Invocation
from bertology_gui.widgets.controls.contrast_fields import format_word_options
from bertology_gui.widgets.jobs.query import AnalysisQuery
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.attribution.faithfulness_plot import (
    plot_deletion_curves,
    plot_faithfulness_scores,
    plot_interpolation,
    plot_method_agreement,
)


class FaithfulnessView(AnalysisView[InterpolationRequest, InterpolationResult]):
    """Shows three faithfulness tests and one word's interpolation path.

    The interpolation is the main query, since it is fast and still works where too few words can be removed.
    """

    spec = INTERPOLATION
    uses_sentence = True
    submits_main_query_first = True
    tab_title = "Saliency"
    mode_name = "Can I trust this?"
    guide_text = (
        "A method is faithful if it finds the words that matter: taking them away should hurt more than taking away "
        "random words, and keeping only them should hurt less.\n\n"
        "Bottom right: one word fades in from a blank. A gradient is the straight line; where the curve leaves it, the "
        "gradient misjudges the word.\n\n"
        "A sentence with holes is unlike any that the model was trained on, and this test favours occlusion, which is "
        "measured the same way. One sentence says little about a method."
    )

    def build_widgets(self) -> None:
        self.faithfulness_query = self.add_query(FAITHFULNESS.run)
        self.deletion_panel = self.add_panel("Deletion")
        self.score_panel = self.add_panel("Against a random order")
        self.agreement_panel = self.add_panel("Agreement between methods")
        self.interpolation_panel = self.add_panel("One word's path")
        top_row = create_splitter(Qt.Orientation.Horizontal, (self.deletion_panel, 1), (self.score_panel, 1))
        bottom_row = create_splitter(
            Qt.Orientation.Horizontal, (self.agreement_panel, 1), (self.interpolation_panel, 1)
        )
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (top_row, 6), (bottom_row, 5)))
        self.target_fields = TargetFields(self.controls, self.context)
        self.options.add_controls("interpolated_word_index")
        self.interpolated_word_choice = self.options.get_choice("interpolated_word_index")
        self.result_controls = [self.interpolated_word_choice]
        self._context_key: tuple[object, ...] = ()

    def build_request(self) -> InterpolationRequest:
        self.target_fields.sync_with_selection(self.is_current)
        request = self.target_fields.build_request(InterpolationRequest, self.get_sentence())
        self._reset_stale_word_choice(request)
        return self.options.apply_values(request)

    def build_secondary_requests(self, request: InterpolationRequest) -> Mapping[AnalysisQuery[Any, Any], Any]:
        return {self.faithfulness_query: self.target_fields.build_request(FaithfulnessRequest, request.sentence)}

    def draw_result(self, result: InterpolationResult) -> None:
        word_options = format_word_options(result.target_info.sentence, result.context_words)
        self.interpolated_word_choice.set_options(DEFAULT_WORD_PRESET | word_options)
        self.interpolation_panel.show_figure(plot_interpolation, result)
        query = self.faithfulness_query
        for panel, plot_function in (
            (self.deletion_panel, plot_deletion_curves),
            (self.score_panel, plot_faithfulness_scores),
            (self.agreement_panel, plot_method_agreement),
        ):
            if query.result:
                panel.show_figure(plot_function, query.result)
            elif query.error:
                panel.show_message(*self.explain_error(query.error))
            else:
                panel.mark_pending()

    def list_invocations(self, result: InterpolationResult) -> list[Invocation]:
        faithfulness_result = self.faithfulness_query.result
        if faithfulness_result is None:
            return []
        notes = ["The other panels are --check scores, --check agreement and --path N."]
        return [
            Invocation(
                FAITHFULNESS, faithfulness_result.request, FaithfulnessDisplayOptions(check="curves"), notes=notes
            )
        ]

    def _reset_stale_word_choice(self, request: InterpolationRequest) -> None:
        """Reset the interpolated word if the set of context words may have changed since the previous request."""
        # A fine-tuned model's target can select another window of a long passage.
        task_target = request.target if self.model.task else ""
        context_key = (request.sentence, request.word_index, task_target, self.model)
        if context_key != self._context_key:
            self._context_key = context_key
            self.interpolated_word_choice.set_value(None)
