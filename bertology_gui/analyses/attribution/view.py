"""The Saliency tab's view of one prediction."""

from bertology_gui.analyses.attribution.faithfulness_view import FaithfulnessView
from bertology_gui.analyses.attribution.saliency import SaliencyRequest, SaliencyResult
from bertology_gui.analyses.attribution.spec import SALIENCY
from bertology_gui.analyses.attribution.table_view import SaliencyTableView
from bertology_gui.analyses.decisions.target_widget import TargetFields
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.view_frame import stack_with_fitted_top
lazy from bertology_gui.analyses.attribution.saliency_plot import plot_saliency_bars, plot_saliency_highlights


class SaliencyView(AnalysisView[SaliencyRequest, SaliencyResult]):
    """Shows each word's saliency as a highlight and as a bar.

    It is not prefetched, since integrated gradients can take minutes to converge.
    """

    spec = SALIENCY
    uses_sentence = True
    tab_title = "Saliency"
    guide_text = (
        "Words are coloured by their influence on the prediction; a boxed word is the one predicted. Blue counts for "
        "the target and orange against it, in nats: 0.7 doubles the probability. Green is sensitivity without a "
        "direction.\n\n"
        "Gradients measure a tiny nudge to a word, and SmoothGrad averages them under noise. Integrated gradients add "
        "up the nudges all the way from a blank to the word. Occlusion takes the word away.\n\n"
        "The methods often disagree, and none shows how words act together. “Can I trust this?” tests them."
    )

    def build_widgets(self) -> None:
        self.highlight_panel = self.add_panel("Influence", fit_to_content=True)
        self.bar_panel = self.add_panel("Scores")
        self.arrange_widgets(stack_with_fitted_top(self.highlight_panel, self.bar_panel))
        self.target_fields = TargetFields(self.controls, self.context)
        self.options.exclude_fields("seed")

    def build_request(self) -> SaliencyRequest:
        self.target_fields.sync_with_selection(self.is_current)
        return self.options.apply_values(self.target_fields.build_request(SaliencyRequest, self.get_sentence()))

    def draw_result(self, result: SaliencyResult) -> None:
        self.highlight_panel.show_figure(plot_saliency_highlights, result)
        self.bar_panel.show_figure(plot_saliency_bars, result)


VIEWS = (SaliencyView, FaithfulnessView, SaliencyTableView)
