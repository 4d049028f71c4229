"""The Saliency tab's view of input reduction."""

from dataclasses import replace

from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP
from bertology_gui.analyses.decisions.target_widget import TargetFields
from bertology_gui.analyses.input_reduction import ReductionRequest, ReductionResult
from bertology_gui.analyses.input_reduction.spec import REDUCTION
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.input_reduction.plot import plot_reduction_path


class ReductionView(AnalysisView[ReductionRequest, ReductionResult]):
    """Shows each step of the reduction of the sentence."""

    spec = REDUCTION
    uses_sentence = True
    tab_title = "Saliency"
    mode_name = "Reduction"
    guide_text = (
        "Words are deleted one at a time, the least important first, for as long as the model keeps its answer. With "
        "two alternatives named, the answer is the one that it prefers, however unlikely both are. Of a pair, only the "
        "question or the hypothesis shrinks.\n\n"
        "What is left is often nonsense to a person, though the answer stands. That shows how it behaves on "
        "strange input. It does not show that these words are its reason in the whole sentence."
    )

    def build_widgets(self) -> None:
        self.reduction_panel = self.add_panel("Reduction")
        self.arrange_widgets(self.reduction_panel)
        self.target_fields = TargetFields(self.controls, self.context)

    def build_request(self) -> ReductionRequest:
        self.target_fields.sync_with_selection(self.is_current)
        request = self.target_fields.build_request(ReductionRequest, self.get_sentence())
        # The model's choice against its runner-up is its answer, among all the labels.
        if self.model.labels and request.foil == RUNNER_UP and not request.target:
            request = replace(request, foil="")
        return self.options.apply_values(request)

    def draw_result(self, result: ReductionResult) -> None:
        self.reduction_panel.show_figure(plot_reduction_path, result)


VIEWS = (ReductionView,)
