"""The Saliency tab's view of a data set."""

from bertology_gui.analyses.attribution.saliency_table import SaliencyTableRequest, SaliencyTableResult
from bertology_gui.analyses.attribution.spec import SALIENCY_TABLE
from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_examples
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.dataset_source import DatasetSource
from bertology_gui.widgets.views.messages import RunPrompt
lazy from bertology_gui.analyses.attribution.saliency_plot import SENTENCES_PER_PAGE, plot_saliency_table

# A data set with more examples waits for the user to start its job.
_MAX_AUTOMATIC_EXAMPLE_COUNT = 40


class SaliencyTableView(AnalysisView[SaliencyTableRequest, SaliencyTableResult]):
    """Shows the examples of a data set one page at a time, with each word highlighted by its saliency."""

    spec = SALIENCY_TABLE
    drops_job_when_hidden = True
    accepts_files = True
    importer = EXAMPLE_IMPORTER
    tab_title = "Saliency"
    mode_name = "File"
    guide_text = (
        "Open a text file with one sentence on each line, or a table with a column “sentence” (or “premise” and "
        "“hypothesis”, or “question” and “passage”). For a masked model, put ___ in the sentence. A column “target” "
        "names the word to predict or to tag, or a class or answer. A column “foil” makes it a contrast.\n\n"
        "Export data gives one long table, with a row for every word of every sentence. Scores of different sentences "
        "have different sizes, so scale them before you average."
    )

    def build_widgets(self) -> None:
        self.highlight_panel = self.add_panel("Influence")
        self.arrange_widgets(self.highlight_panel)
        self.dataset = DatasetSource(self, "Open sentences…")
        self.options.exclude_fields("step_count")

    def build_request(self) -> SaliencyTableRequest:
        examples = self.dataset.get_examples() or load_builtin_examples(self.model.entry.purpose)
        foil = RUNNER_UP if self.model.labels else ""
        return self.options.apply_values(SaliencyTableRequest(examples, foil=foil))

    def build_run_prompt(self, request: SaliencyTableRequest) -> RunPrompt | None:
        return self.dataset.build_run_prompt([request.examples], None, _MAX_AUTOMATIC_EXAMPLE_COUNT)

    def draw_result(self, result: SaliencyTableResult) -> None:
        self._update_page_choice(len(result.example_results))
        self.highlight_panel.show_figure(plot_saliency_table, result, self.options.get_value("page_index"))

    def draw_placeholder(self) -> bool:
        self._update_page_choice(0)
        return False

    def _update_page_choice(self, example_count: int) -> None:
        """List the pages of `example_count` examples, and hide the list unless there are several."""
        start_indexes = range(0, example_count, SENTENCES_PER_PAGE)
        page_labels = [f"From sentence {start_index + 1:,}" for start_index in start_indexes]
        self.options.get_choice("page_index").set_options(dict(enumerate(page_labels)))
        self.options.set_visible("page_index", len(page_labels) > 1)
