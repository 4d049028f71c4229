"""The Challenges tab's chart of formal and functional competence."""

from PySide6.QtCore import Qt

from bertology_gui.analyses.competence import CompetenceRequest, CompetenceResult, CompetenceScore
from bertology_gui.analyses.competence.spec import COMPETENCE
from bertology_gui.analyses.experiment.item_lists import list_group_items
from bertology_gui.analyses.experiment.item_pane import ItemPane
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.competence.plot import plot_competence


class CompetenceView(AnalysisView[CompetenceRequest, CompetenceResult]):
    """Shows the accuracy on each built-in suite, and the items of the selected or else the worst one."""

    spec = COMPETENCE
    drops_job_when_hidden = True
    tab_title = "Challenges"
    mode_name = "Competence"
    guide_text = (
        "Knowing a language is not the same as using it to think. Every item here is a choice between two sentences "
        "that differ in one word. In the upper sets grammar decides; in the lower ones, facts, negation or a step of "
        "reasoning.\n\n"
        "Below chance means that the model follows association against the sense.\n\n"
        "The sets are small, English, and written by a language model. They illustrate a gap and do not measure it. "
        "Each can be opened and edited in the Experiments tab."
    )

    def build_widgets(self) -> None:
        self.chart_panel = self.add_panel("Formal and functional competence")
        self.item_pane = ItemPane(self.context)
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (self.chart_panel, 1), (self.item_pane, 1)))
        self.controls.add_control("", self.run_button)
        self._selected_suite_name: object = None
        self._displayed_suite: CompetenceScore | None = None

    def build_request(self) -> CompetenceRequest:
        return self.options.apply_values(CompetenceRequest())

    def handle_click(self, hit: HitTestResult) -> None:
        self._selected_suite_name = hit.key
        self.redraw_view()

    def draw_result(self, result: CompetenceResult) -> None:
        self.chart_panel.show_figure(plot_competence, result, self._selected_suite_name)
        worst_suite = min(result.suites, key=lambda suite: suite.group_accuracy.accuracy.value)
        suite = next((suite for suite in result.suites if suite.name == self._selected_suite_name), worst_suite)
        if suite is not self._displayed_suite:
            self._displayed_suite = suite
            self.item_pane.show_items(suite.stimuli, list_group_items(suite.group_accuracy, suite.name))


VIEWS = (CompetenceView,)
