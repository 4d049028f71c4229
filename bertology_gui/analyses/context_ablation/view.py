"""The Challenges tab's view of context ablation over a text."""

from functools import partial

from PySide6.QtCore import Qt

from bertology_gui.analyses.context_ablation import (
    ABLATION_DISTANCES,
    DEFAULT_TARGET_COUNT,
    DEFAULT_WINDOW_SIZE,
    ContextAblationRequest,
    ContextAblationResult,
)
from bertology_gui.analyses.context_ablation.incremental_context_view import IncrementalContextView
from bertology_gui.analyses.context_ablation.spec import CONTEXT_ABLATION
from bertology_gui.formats.datasets.running_texts import TEXT_IMPORTER
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.resources import read_toml
from bertology_gui.text.formatting import capitalize_first, format_count, format_signed
from bertology_gui.widgets.controls.text_fields import LineField
from bertology_gui.widgets.primitives import create_button, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.example_pane import ExamplePane, ExampleRow
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.text_source import TextSource
lazy from bertology_gui.analyses.context_ablation.plot import plot_context_ablation

# A job whose targets have more context words in total waits for the user to start it.
_MAX_AUTOMATIC_WORD_COUNT = DEFAULT_WINDOW_SIZE * DEFAULT_TARGET_COUNT
_EXCERPT_WORD_COUNT = 10
_MAX_EDITOR_HEIGHT_PX = 76


def _build_target_row(result: ContextAblationResult, distance_index: int, target_index: int) -> ExampleRow:
    """Return the target word, its increase in surprisal (bits) under each condition, and the end of its context."""
    target = result.targets[target_index]
    increase_texts = map(format_signed, result.increases[target_index, :, distance_index])
    excerpt = " ".join(target.context[-_EXCERPT_WORD_COUNT:])
    return ExampleRow([target.word, *increase_texts, f"… {excerpt}"], [" ".join([*target.context, target.word])])


class ContextAblationView(AnalysisView[ContextAblationRequest, ContextAblationResult]):
    """Shows the increase in surprisal against distance, and the target words at the selected distance."""

    spec = CONTEXT_ABLATION
    drops_job_when_hidden = True
    accepts_files = True
    importer = TEXT_IMPORTER
    library_dataset_names = ("wikitext-2",)
    tab_title = "Challenges"
    mode_name = "Context"
    scope_name = "A text"
    guide_text = (
        "The nearest words before a target stay, and those further back are removed, shuffled, reversed or thinned "
        "out. A curve shows how much more surprising the targets become. Where it reaches 0, that change no longer "
        "matters. Click a distance to list its targets.\n\n"
        "Shuffled text is also unlike any in training, so some of its cost is strangeness. Narrow intervals need "
        "hundreds of targets."
    )

    def build_widgets(self) -> None:
        self._selected_distance = ABLATION_DISTANCES[1]
        self.text_source = TextSource(self.context, read_toml("examples.toml")["context"]["text"], self.files)
        self.text_source.setMaximumHeight(_MAX_EDITOR_HEIGHT_PX)
        self.text_source.changed.connect(self._handle_text_change)
        self.file_source = self.text_source
        self.loss_panel = self.add_panel("Loss against distance")
        self.target_pane = ExamplePane(self.context)
        splitter = create_splitter(Qt.Orientation.Vertical, (self.loss_panel, 7), (self.target_pane, 3))
        self.arrange_widgets(splitter, self.text_source)
        self.function_words_field = LineField("English")
        self.function_words_field.text_committed.connect(self.refresh_view)
        self.controls.add_control("", self.run_button)
        self.controls.add_control("", create_button("Open a text…", self.text_source.browse_files))
        self.controls.add_control("", self.text_source.import_options)
        self.controls.add_control("Function words", self.function_words_field, is_advanced=True)

    def build_request(self) -> ContextAblationRequest:
        texts = self.text_source.get_texts()
        return self.options.apply_values(ContextAblationRequest(texts, function_words=self.function_words_field.text()))

    def build_run_prompt(self, request: ContextAblationRequest) -> RunPrompt | None:
        target_count = request.target_count
        assert target_count is not None
        # For a masked model the job fails at once, with a message that offers a causal one.
        if request.window_size * target_count <= _MAX_AUTOMATIC_WORD_COUNT or not self.model.entry.is_causal:
            return None
        text = "Every target is read some thirty times, so this takes minutes. You can stop, and go on later."
        return RunPrompt(text, f"Score {format_count(target_count, 'target')}")

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key is not None:
            self._selected_distance = hit.key
            self.redraw_view()

    def draw_result(self, result: ContextAblationResult) -> None:
        distance = self._selected_distance if self._selected_distance in result.distances else result.distances[0]
        distance_index = result.distances.index(distance)
        self.loss_panel.show_figure(plot_context_ablation, result, distance)

        def rank_targets() -> list[int]:
            """Return the target indexes by descending increase under the first condition."""
            return (-result.increases[:, 0, distance_index]).argsort().tolist()

        title = f"Bits added beyond {format_count(distance, 'word')}"
        headings = ["Target", *map(capitalize_first, result.conditions), "After"]
        build_row = partial(_build_target_row, result, distance_index)
        self.target_pane.show_rows(result, title, headings, rank_targets, build_row)

    def _handle_text_change(self) -> None:
        """Drop the jobs of the previous text, even if the new one is invalid or still loading, and refresh."""
        jobs = self.context.jobs
        jobs.drop_jobs(jobs.list_jobs(self.spec))
        self.refresh_view()


VIEWS = (IncrementalContextView, ContextAblationView)
