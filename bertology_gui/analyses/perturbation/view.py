"""The Challenges tab's views of perturbations: of one example, and of a data set."""

import math
from dataclasses import asdict, replace

from PySide6.QtCore import Qt

from bertology_gui.analyses.perturbation.config_widget import PerturbationControls
from bertology_gui.analyses.perturbation.edits import PerturbationRequest, PerturbationResult
from bertology_gui.analyses.perturbation.flip_rates import FlipRateRequest, FlipRateResult, PerturbedExample
from bertology_gui.analyses.perturbation.spec import FLIP_RATES, PERTURBATION
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_examples
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.text.diff import format_inline_diff
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.dataset_source import DatasetSource
from bertology_gui.widgets.views.example_pane import ExamplePane, ExampleRow
from bertology_gui.widgets.views.messages import RunPrompt
lazy from bertology_gui.analyses.perturbation.plot import plot_flip_rates, plot_perturbations, plot_perturbed_scores

_RULE_SYNTAX = "A rule reads “movie -> film”; a star stands for any word, as in “What * -> Which *”."
# A run of up to this many examples starts without a prompt.
_MAX_AUTOMATIC_EXAMPLE_COUNT = 40


class PerturbationView(AnalysisView[PerturbationRequest, PerturbationResult]):
    """Shows each perturbation of the sentence with the model's answer."""

    spec = PERTURBATION
    uses_sentence = True
    tab_title = "Challenges"
    mode_name = "Edits"
    scope_name = "One example"
    guide_text = (
        f"Each line is the sentence in the bar with one edit. {_RULE_SYNTAX} A language model predicts the selected "
        "word.\n\n"
        "No edit is checked for keeping the meaning, and words proposed by gradient often change it. A changed answer "
        "is an error only if yours would stay."
    )

    def build_widgets(self) -> None:
        self.answer_panel = self.add_panel("Edits and answers")
        self.arrange_widgets(self.answer_panel)
        self.options.exclude_fields("seed")
        self.perturbation_controls = PerturbationControls(self.controls, self.selection)

    def build_request(self) -> PerturbationRequest:
        self.perturbation_controls.sync_with_model(self.model)
        sentence = self.get_sentence()
        word_index = None if self.model.task else self.selection.focus_index
        return PerturbationRequest(sentence, word_index=word_index, **asdict(self.perturbation_controls.config))

    def draw_result(self, result: PerturbationResult) -> None:
        self.answer_panel.show_figure(plot_perturbations, result)

    def reset_to_defaults(self) -> None:
        super().reset_to_defaults()
        self.perturbation_controls.reset_config()


def _build_row(perturbed_example: PerturbedExample) -> ExampleRow:
    original_answer = perturbed_example.original_answer
    perturbed_answer = perturbed_example.perturbed_answer
    cells = [
        original_answer.answer,
        perturbed_answer.answer if perturbed_answer.is_flip else "the same",
        " | ".join(perturbed_example.example.answers),
        format_inline_diff(original_answer.segment_texts, perturbed_answer.segment_texts)
        or " ‖ ".join(perturbed_answer.segment_texts),
    ]
    return ExampleRow(cells, perturbed_answer.segment_texts)


def _get_sort_key(perturbed_example: PerturbedExample) -> tuple[bool, bool]:
    """Return a key that sorts flipped answers first, and otherwise incorrect ones before correct ones."""
    _, perturbed_score = perturbed_example.scores
    return not perturbed_example.perturbed_answer.is_flip, perturbed_score == 1


class FlipRateView(AnalysisView[FlipRateRequest, FlipRateResult]):
    """Shows each rule's flip rate and score, and the examples of the selected rule or else the one with most flips."""

    spec = FLIP_RATES
    drops_job_when_hidden = True
    accepts_files = True
    importer = EXAMPLE_IMPORTER
    library_dataset_names = ("xquad",)
    tab_title = "Challenges"
    mode_name = "Edits"
    scope_name = "Data set"
    guide_text = (
        f"How often each edit changes the answer, among the examples that it fits. {_RULE_SYNTAX}\n\n"
        "Open a table with sentence and label, with premise and hypothesis, or with question, passage and answer; or a "
        "SQuAD file.\n\n"
        "No edit is checked for keeping the meaning, and labels stay as they were. For one that should change the "
        "answer, such as negation, read the flips. Click a bar and read its examples before you report it."
    )

    def build_widgets(self) -> None:
        self.flip_panel = self.add_panel("Flips")
        self.score_panel = self.add_panel("After the edit")
        self.example_pane = ExamplePane(self.context)
        charts = create_splitter(Qt.Orientation.Horizontal, (self.flip_panel, 1), (self.score_panel, 1))
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (charts, 3), (self.example_pane, 2)))
        self.dataset = DatasetSource(self, "Open a data set…")
        self.options.add_controls("sample_size")
        self.perturbation_controls = PerturbationControls(self.controls, self.selection)

    def build_request(self) -> FlipRateRequest:
        self.perturbation_controls.sync_with_model(self.model)
        self.options.set_visible("sample_size", self.dataset.has_files)
        examples = self.dataset.get_examples() or load_builtin_examples(self.model.entry.purpose)
        request = self.options.apply_values(FlipRateRequest(examples, **asdict(self.perturbation_controls.config)))
        return request if self.dataset.has_files else replace(request, sample_size=None)

    def build_run_prompt(self, request: FlipRateRequest) -> RunPrompt | None:
        return self.dataset.build_run_prompt([request.examples], request.sample_size, _MAX_AUTOMATIC_EXAMPLE_COUNT)

    def draw_result(self, result: FlipRateResult) -> None:
        self.flip_panel.show_figure(plot_flip_rates, result, self.dataset.selected_key)
        self.score_panel.setHidden(math.isnan(result.baseline_score.original_score.value))
        self.score_panel.show_figure(plot_perturbed_scores, result, self.dataset.selected_key)
        self._show_examples(result)

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key is not None:
            self.dataset.selected_key = hit.key
            self.redraw_view()

    def reset_to_defaults(self) -> None:
        super().reset_to_defaults()
        self.perturbation_controls.reset_config()

    def _show_examples(self, result: FlipRateResult) -> None:
        scores = [score for score in (result.baseline_score, *result.rule_scores) if score.perturbed_examples]
        if not scores:
            self.example_pane.show_rows(None, "")
            return
        most_flipped_score = max(scores, key=lambda score: score.flip_rate.value)
        selected_score = next(
            (score for score in scores if score.rule == self.dataset.selected_key), most_flipped_score
        )
        is_baseline = selected_score is result.baseline_score
        self.example_pane.show_rows(
            result,
            "No edit: errors first" if is_baseline else f"{selected_score.rule}: changed answers first",
            ["Before", "After", "Right before", "Edit"],
            lambda: sorted(selected_score.perturbed_examples, key=_get_sort_key),
            _build_row,
        )


VIEWS = (PerturbationView, FlipRateView)
