"""The Challenges tab's view of an inference model's syntactic heuristics."""

from dataclasses import replace

from PySide6.QtCore import Qt

from bertology_gui.analyses.nli_heuristics import (
    ENTAILMENT_PLACEHOLDER,
    HeuristicsRequest,
    HeuristicsResult,
    InferenceTrial,
    has_generic_labels,
    load_pair_sets,
)
from bertology_gui.analyses.nli_heuristics.inputs import ORDINARY_DATASET_ROLE
from bertology_gui.analyses.nli_heuristics.spec import HEURISTICS
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER, ExampleDataset
from bertology_gui.formats.datasets.heuristic_pairs import DEFAULT_PAIR_COUNT, load_default_lexicon
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.text.formatting import format_percent
from bertology_gui.widgets.controls.text_fields import MultilineField
from bertology_gui.widgets.primitives import create_button, create_link, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.dataset_source import MAIN_ROLE, DatasetSource
from bertology_gui.widgets.views.example_pane import ExamplePane, ExampleRow
from bertology_gui.widgets.views.messages import RunPrompt
lazy from bertology_gui.analyses.nli_heuristics.plot import format_heuristic_name, plot_heuristics

# A run of up to this many pairs starts without a prompt.
_MAX_AUTOMATIC_PAIR_COUNT = 400
_LEXICON_HEIGHT_PX = 150


def _build_row(trial: InferenceTrial) -> ExampleRow:
    texts = (trial.example.text, trial.example.second_text)
    outcome = "right" if trial.is_correct else "wrong"
    return ExampleRow([outcome, f"{trial.answer}, {format_percent(trial.confidence)}", *texts], texts)


class HeuristicsView(AnalysisView[HeuristicsRequest, HeuristicsResult]):
    """Shows the accuracy by heuristic or subcase, and the pairs of the selected or else the lowest bar."""

    spec = HEURISTICS
    drops_job_when_hidden = True
    accepts_files = True
    importer = EXAMPLE_IMPORTER
    library_dataset_names = ("hans", "mnli_dev_matched")
    tab_title = "Challenges"
    mode_name = "Heuristics"
    guide_text = (
        "A shortcut says “entailed” whenever the hypothesis's words are all in the premise (lexical overlap), stand "
        "there in a row (subsequence), or form a clause of it (constituent).\n\n"
        "A model that takes the shortcut is perfect on entailed pairs and below chance on the others, however well it "
        "does on ordinary pairs.\n\n"
        "Your own table needs the columns premise, hypothesis and label, and may have heuristic and subcase."
    )

    def build_widgets(self) -> None:
        self.accuracy_panel = self.add_panel("Accuracy")
        self.pair_pane = ExamplePane(self.context, create_link("Export all…", self._export_pairs))
        self.lexicon_field = MultilineField("Lexicon", load_default_lexicon())
        self.lexicon_field.setFixedHeight(_LEXICON_HEIGHT_PX)
        self.lexicon_field.hide()
        self.lexicon_field.text_committed.connect(self.refresh_view)
        splitter = create_splitter(Qt.Orientation.Vertical, (self.accuracy_panel, 3), (self.pair_pane, 2))
        self.arrange_widgets(splitter, self.lexicon_field)
        self.dataset = DatasetSource(self, "Open HANS or your own pairs…", self._assign_dataset_role)
        self.options.add_controls("sample_size")
        self.controls.add_control(
            "", create_button("Open MNLI to compare…", lambda: self.dataset.browse_files(ORDINARY_DATASET_ROLE))
        )
        self.lexicon_link = create_link("Edit the templates' words", self._toggle_lexicon)
        self.controls.add_control("", self.lexicon_link)

    def build_request(self) -> HeuristicsRequest:
        self._update_controls()
        pairs = self.dataset.get_examples()
        ordinary_pairs = self.dataset.examples_by_role.get(ORDINARY_DATASET_ROLE)
        request = self.options.apply_values(HeuristicsRequest(pairs, ordinary_pairs=ordinary_pairs))
        # A hidden control must affect neither the result nor the command line.
        if not self.dataset.has_files:
            request = replace(request, sample_size=None)
        if pairs:
            request = replace(request, pairs_per_template=DEFAULT_PAIR_COUNT)
        elif self.lexicon_field.committed_text != load_default_lexicon():
            request = replace(request, lexicon=self.lexicon_field.committed_text)
        self.spec.validate_options(request, self.get_display_options())
        return request

    def build_run_prompt(self, request: HeuristicsRequest) -> RunPrompt | None:
        challenge_pairs, _ = load_pair_sets(request)
        datasets = [challenge_pairs, request.ordinary_pairs] if request.ordinary_pairs else [challenge_pairs]
        return self.dataset.build_run_prompt(datasets, request.sample_size, _MAX_AUTOMATIC_PAIR_COUNT)

    def draw_result(self, result: HeuristicsResult) -> None:
        is_by_subcase = self.get_display_options().is_by_subcase
        selected_key = self.dataset.selected_key
        self.accuracy_panel.show_figure(plot_heuristics, result, is_by_subcase, selected_key)
        scores = result.get_scores(is_by_subcase)
        if not scores:
            self.pair_pane.show_rows(None, "")
            return
        lowest_score = min(scores, key=lambda score: score.accuracy.value)
        selected_score = next((score for score in scores if score.key == selected_key), lowest_score)
        self.pair_pane.show_rows(
            result,
            f"{format_heuristic_name(*selected_score.key)}: errors first",
            ["Outcome", "The model says", "Premise", "Hypothesis"],
            lambda: sorted(selected_score.trials, key=lambda trial: (trial.is_correct, -trial.confidence)),
            _build_row,
        )

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key is not None:
            self.dataset.selected_key = hit.key
            self.redraw_view()

    def reset_to_defaults(self) -> None:
        self.lexicon_field.set_text_silently(load_default_lexicon())
        super().reset_to_defaults()

    def _update_controls(self) -> None:
        """Show the controls that apply to the current model and data sets."""
        labels = self.model.labels if has_generic_labels(self.model.labels) else ()
        self.options.get_choice("entailment_label").set_options(
            ENTAILMENT_PLACEHOLDER | {label: label for label in labels}
        )
        self.options.set_visible("entailment_label", bool(labels))
        self.options.set_visible("sample_size", self.dataset.has_files)
        uses_templates = MAIN_ROLE not in self.dataset.examples_by_role
        self.options.set_visible("pairs_per_template", uses_templates)
        self.lexicon_link.setVisible(uses_templates)
        if not uses_templates:
            self.lexicon_field.hide()

    def _assign_dataset_role(self, dataset: ExampleDataset) -> str:
        """Return the use of a newly opened data set, and select the subcase level if it names no heuristics."""
        # MNLI's own file names no heuristics, so it can only be meant for comparison.
        if "mnli" in dataset.title.lower() and not dataset.items[0].group:
            return ORDINARY_DATASET_ROLE
        # A single bar would hide a heuristic, which appears as a difference between the gold labels.
        if not any(example.group for example in dataset.items):
            self.options.get_choice("level").set_value("subcase")
        return MAIN_ROLE

    def _toggle_lexicon(self) -> None:
        self.lexicon_field.setVisible(self.lexicon_field.isHidden())

    def _export_pairs(self) -> None:
        if self.result:
            self.context.exporter.export_table("Pairs and answers", self.result.build_pair_table)


VIEWS = (HeuristicsView,)
