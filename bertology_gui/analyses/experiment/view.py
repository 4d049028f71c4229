"""The Experiments tab's view of the results, and of the items behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt

from bertology_gui.analyses.effects import build_contrasts, get_region_names
from bertology_gui.analyses.experiment import (
    ExperimentRequest,
    ExperimentResult,
    PairEvaluationRequest,
    build_combined_table,
    get_model_names,
)
from bertology_gui.analyses.experiment.accuracy import LABELS_BY_GROUPING, compute_accuracies, get_groupings
from bertology_gui.analyses.experiment.item_lists import (
    ItemList,
    list_contrast_items,
    list_group_items,
    list_region_items,
)
from bertology_gui.analyses.experiment.item_pane import ItemPane
from bertology_gui.analyses.experiment.options import SLOT_LABEL, SLOT_METHOD, adapt_method
from bertology_gui.analyses.experiment.pair_preferences import supports_accuracy_only
from bertology_gui.analyses.experiment.r_export import export_r_script
from bertology_gui.analyses.experiment.scoring_widget import update_scoring_controls
from bertology_gui.analyses.experiment.spec import (
    EXPERIMENT,
    PAIR_EVALUATION,
    ExperimentDisplayOptions,
    PairEvaluationDisplayOptions,
)
from bertology_gui.analyses.experiment.stimuli_view import StimuliView
from bertology_gui.analyses.surprisal import NOT_INCREMENTAL_WARNING
from bertology_gui.engine.hub.library import ModelEntry
from bertology_gui.formats.stimuli.builtin_sets import find_builtin_name, is_generated
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult, truncate_text
from bertology_gui.storage.view_state import format_list_value, parse_list_value
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.model_comparison import ModelComparison
from bertology_gui.widgets.primitives import create_label, create_link, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.messages import MissingInputError, RunPrompt
lazy from bertology_gui.analyses.experiment.plot import plot_accuracy, plot_contrasts, plot_regions

# The value of "Show" for regions and contrasts. Its other values are the groupings of accuracies.
_REGIONS_CHART = "regions"
# A job with more sentences starts only on request.
_MAX_AUTOMATIC_SENTENCE_COUNT = 500

type _ExperimentResults = tuple[ExperimentResult, ...]


def _count_sentences(stimuli: Stimuli, sample_size: int | None = None) -> int:
    """Return the number of sentences in a sample of `sample_size` items from each suite, or in all items."""
    return sum(min(len(suite.items), sample_size or len(suite.items)) * len(suite.levels) for suite in stimuli.suites)


def _build_chart_labels(stimuli: Stimuli) -> dict[str, str]:
    """Return the options of "Show". Regions are the default for a factorial design, and accuracy for a benchmark."""
    labels_by_grouping = {}
    for grouping in get_groupings(stimuli):
        metric_name = "Errors" if grouping == "attractors" else "Accuracy"
        labels_by_grouping[grouping] = f"{metric_name} by {LABELS_BY_GROUPING[grouping].lower()}"
    region_labels = {_REGIONS_CHART: "Regions and contrasts"}
    is_factorial_design = len(stimuli.suites[0].regions) > 1 and len(stimuli.suites) < 3
    return region_labels | labels_by_grouping if is_factorial_design else labels_by_grouping | region_labels


class ResultsView(AnalysisView[ExperimentRequest, ExperimentResult]):
    """Shows accuracies, or surprisal by region with contrasts, for the window's model and any compared models."""

    spec = EXPERIMENT
    tab_title = "Experiments"
    mode_name = "Results"
    guide_text = (
        "Click a bar, region or contrast for its items, and an item to take it to the other tabs.\n\n"
        "Lines are 95% intervals over items: they say how far the result holds for other such items, not for other "
        "models. Compare conditions by the contrasts, which are paired; lines of means may overlap all the same.\n\n"
        "A masked model gives pseudo-surprisal: it predicts tokens (subwords) from the words on both sides."
    )

    def build_widgets(self) -> None:
        # The values for which the choices were last filled, and the items last listed.
        self._choices_key: tuple[object, ...] = ()
        self._item_list_key: tuple[object, ...] = ()
        self.main_panel = self.add_panel("Results")
        self.contrast_panel = self.add_panel("Contrasts")
        self.item_pane = ItemPane(self.context)
        figure_splitter = create_splitter(Qt.Orientation.Horizontal, (self.main_panel, 11), (self.contrast_panel, 9))
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (figure_splitter, 7), (self.item_pane, 3)))
        self._add_controls()
        self.context.stimuli.replaced.connect(self._reset_stimulus_choices)
        self.context.stimuli.changed.connect(self._drop_outdated_jobs)
        self.context.stimuli.scoring_requested.connect(self.rerun_analysis)

    def _add_controls(self) -> None:
        self.chart_choice = ChoiceBox({})
        self.group_choice = ChoiceBox({})
        self.region_choice = ChoiceBox({})
        # Its value is a contrast's index, a bar's (model index, group name), or None.
        self.item_list_choice = ChoiceBox({})
        self.model_comparison = ModelComparison(self._handle_comparison_change)
        self.table_export_link = create_link("Export the long table…", self._export_table)
        self.script_export_link = create_link("Export an R script…", self._export_script)
        self.masked_model_label = create_label(NOT_INCREMENTAL_WARNING, "muted", word_wrap=True)
        self.controls.add_control("", self.run_button)
        self.controls.add_control("Show", self.chart_choice)
        self.controls.add_control("Group", self.group_choice)
        self.controls.add_control("Region", self.region_choice)
        self.controls.add_control("Compare with", self.model_comparison, owns_value=False)
        self.options.add_controls("method", "boundary_correction", "sample_size", "accuracy_only")
        self.controls.add_control("List the items of", self.item_list_choice, is_advanced=True)
        self.options.add_controls("seed")
        for control in (self.table_export_link, self.script_export_link, self.masked_model_label):
            self.controls.add_control("", control)
        self.result_controls += [
            self.chart_choice,
            self.item_list_choice,
            self.table_export_link,
            self.script_export_link,
        ]

    @property
    def _shows_regions(self) -> bool:
        return self.chart_choice.value == _REGIONS_CHART

    def build_request(self) -> ExperimentRequest:
        state = self.context.stimuli
        window_model = self.model.entry
        compared_models = self.model_comparison.models
        self.masked_model_label.setVisible(
            not all(model_entry.is_causal for model_entry in (window_model, *compared_models))
        )
        if state.design_error:
            primary_action = (
                "Go to the stimuli",
                partial(self.context.show_view, self.tab_title, StimuliView.mode_name),
            )
            raise MissingInputError(state.design_error, primary_action)
        if not (stimuli := state.stimuli):
            raise MissingInputError("Reading the stimuli…")
        self._fill_choices(stimuli)
        self.model_comparison.update_options(window_model)
        request = self.options.apply_values(ExperimentRequest(stimuli))
        state.is_by_slot = request.method == SLOT_METHOD

        is_large_stimulus_set = _count_sentences(stimuli) > _MAX_AUTOMATIC_SENTENCE_COUNT
        is_accuracy_only_faster = is_large_stimulus_set and window_model.is_causal and not state.is_by_slot
        is_accuracy_only_available = (
            is_accuracy_only_faster and not self._shows_regions and supports_accuracy_only(stimuli)
        )
        self.options.set_visible("sample_size", is_large_stimulus_set or request.sample_size is not None)
        self.options.set_visible("accuracy_only", is_accuracy_only_available)
        request = replace(request, accuracy_only=is_accuracy_only_available and request.accuracy_only)
        return self._adapt_request(request, window_model)

    def build_comparison_requests(self, request: ExperimentRequest) -> dict[str, ExperimentRequest]:
        return {
            model_entry.name: self._adapt_request(request, model_entry) for model_entry in self.model_comparison.models
        }

    @staticmethod
    def _adapt_request(request: ExperimentRequest, model_entry: ModelEntry) -> ExperimentRequest:
        """Return `request` with a method that the model `entry` supports."""
        return replace(
            request, method=adapt_method(request.method, model_entry.is_causal, request.stimuli.sheet.method)
        )

    def _fill_choices(self, stimuli: Stimuli) -> None:
        """Fill the choices that depend on `stimuli` and the model, if either has changed."""
        if self._choices_key == (stimuli, self.model):
            return
        self._choices_key = (stimuli, self.model)
        self.model_comparison.load_installed_models()
        update_scoring_controls(self.options, self.model.entry.is_causal, stimuli.are_pairs)
        if stimuli.are_pairs and self.context.stimuli.is_by_slot:
            self.options.get_choice("method").set_value(SLOT_METHOD)
        self.chart_choice.set_options(_build_chart_labels(stimuli))
        self.group_choice.set_options({index: truncate_text(suite.name) for index, suite in enumerate(stimuli.suites)})

    def _reset_stimulus_choices(self) -> None:
        """Return the choices that depend on the stimuli to their defaults. The next request fills them again."""
        for field_name in ("method", "sample_size"):
            self.options.get_choice(field_name).set_value(None)
        for choice in (self.chart_choice, self.group_choice, self.region_choice):
            choice.set_options({})
        self._choices_key = ()

    def build_run_prompt(self, request: ExperimentRequest) -> RunPrompt | None:
        sentence_count = _count_sentences(request.stimuli, request.sample_size)
        if sentence_count <= _MAX_AUTOMATIC_SENTENCE_COUNT:
            return None
        text = (
            f"How does {self.model.entry.title} do on {request.stimuli.title}? First results come within seconds. "
            "You can stop at any time, and go on later where you stopped."
        )
        return RunPrompt(text, f"Score {format_count(sentence_count, 'sentence')}")

    def _drop_outdated_jobs(self) -> None:
        """Drop the jobs of stimuli that have been edited or replaced, even while this view is hidden."""
        jobs = self.context.jobs
        stimuli = self.context.stimuli.stimuli
        jobs.drop_jobs(job for job in jobs.list_jobs(self.spec) if job.request.stimuli is not stimuli)

    def _handle_comparison_change(self, model_entry: ModelEntry) -> None:
        """Cancel the running job of the model that was added or removed, and start the missing jobs."""
        jobs = self.context.jobs
        jobs.drop_jobs(
            job for job in jobs.list_jobs(self.spec) if job.model_name == model_entry.name and job.is_running
        )
        self.rerun_analysis()

    def draw_placeholder(self) -> bool:
        for choice in (self.group_choice, self.region_choice):
            self.controls.set_control_visible(choice, False)
        return False

    def draw_result(self, result: ExperimentResult) -> None:
        results = self.results
        self.controls.set_control_visible(self.group_choice, self._shows_regions and self.group_choice.count() > 1)
        self.controls.set_control_visible(self.region_choice, self._shows_regions)
        has_all_scores = not any(
            model_result.remaining_count or model_result.request.accuracy_only for model_result in results
        )
        for link in (self.table_export_link, self.script_export_link):
            link.setEnabled(has_all_scores)

        suite = result.stimuli.suites[self.group_choice.value]
        region_labels = [truncate_text(name) for name in get_region_names(suite)]
        has_same_regions = region_labels == self.region_choice.labels
        region_index = self.region_choice.value if has_same_regions else suite.critical_region
        self.region_choice.set_options(dict(enumerate(region_labels)), region_index)
        self.contrast_panel.setVisible(self._shows_regions and len(suite.levels) > 1)
        if self._shows_regions:
            self._draw_regions(results)
        else:
            self._draw_accuracy(results)
        self._update_item_pane(results)

    def _draw_regions(self, results: _ExperimentResults) -> None:
        suite_index = self.group_choice.value
        region_index = self.region_choice.value
        suite = results[0].stimuli.suites[suite_index]
        labels_by_index = {index: truncate_text(contrast.name) for index, contrast in enumerate(build_contrasts(suite))}
        self.item_list_choice.set_options({None: "The region"} | labels_by_index)
        self.main_panel.show_figure(plot_regions, results, suite_index, region_index)
        if len(suite.levels) > 1:
            self.contrast_panel.show_figure(
                plot_contrasts, results, suite_index, region_index, self.item_list_choice.value
            )

    def _draw_accuracy(self, results: _ExperimentResults) -> None:
        grouping = self.chart_choice.value
        model_names = get_model_names(results)
        labels_by_bar_key: dict[tuple[int, str] | None, str] = {None: "Choose…"}
        for group in compute_accuracies(results[0], grouping):
            for model_index, model_name in enumerate(model_names):
                label = f"{group.name}, {model_name}" if len(results) > 1 else group.name
                labels_by_bar_key[model_index, group.name] = label
        self.item_list_choice.set_options(labels_by_bar_key)
        self.main_panel.show_figure(plot_accuracy, results, grouping, self.item_list_choice.value)

    def _update_item_pane(self, results: _ExperimentResults) -> None:
        """List the items of the selection. A partial result does not replace a list that the user may be reading."""
        stimuli = results[0].stimuli
        is_partial = any(result.remaining_count for result in results)
        choices = (self.chart_choice, self.group_choice, self.region_choice, self.item_list_choice)
        item_list_key = (stimuli, None if is_partial else results, *(choice.value for choice in choices))
        if item_list_key == self._item_list_key and (self.item_pane.entries or not is_partial):
            return
        self._item_list_key = item_list_key
        item_list = self._build_region_item_list(results) if self._shows_regions else self._build_bar_item_list(results)
        self.item_pane.show_items(stimuli, item_list)

    def _build_region_item_list(self, results: _ExperimentResults) -> ItemList:
        """Return the first model's items at the selected region, by the selected contrast if there is one."""
        scores = results[0].scores[self.group_choice.value]
        region_index = self.region_choice.value
        contrast_index = self.item_list_choice.value
        if contrast_index is None:
            item_list = list_region_items(scores, region_index)
        else:
            item_list = list_contrast_items(scores, region_index, build_contrasts(scores.suite)[contrast_index])
        if len(results) > 1:
            return replace(item_list, title=f"{get_model_names(results)[0]}. {item_list.title}")
        return item_list

    def _build_bar_item_list(self, results: _ExperimentResults) -> ItemList | None:
        """Return the items of the selected bar, or None if no bar is selected."""
        if self.item_list_choice.value is None:
            return None
        model_index, group_name = self.item_list_choice.value
        grouping = self.chart_choice.value
        group = next(group for group in compute_accuracies(results[model_index], grouping) if group.name == group_name)
        title = self.item_list_choice.currentText()
        if grouping == "attractors" and group_name.isdecimal():
            title = f"Attractors: {title}"
        return list_group_items(group, title)

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.word_index is None:
            self.item_list_choice.select_value(hit.key)
        else:
            self.item_list_choice.set_value(None)
            self.region_choice.select_value(hit.word_index)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move through the regions with left and right, and through the bars or contrasts with up and down."""
        choice = self.region_choice if horizontal_step else self.item_list_choice
        option_index = choice.currentIndex() + horizontal_step + vertical_step
        choice.setCurrentIndex(min(max(option_index, 0), choice.count() - 1))
        self.refresh_view()

    def _export_table(self) -> None:
        results = self.results
        self.context.exporter.export_table(
            f"{results[0].stimuli.title} surprisal", partial(build_combined_table, results)
        )

    def _export_script(self) -> None:
        results = self.results
        stimuli = results[0].stimuli
        suite = stimuli.suites[self.group_choice.value]
        write_script = partial(export_r_script, results, suite, self.region_choice.value)
        self.context.exporter.export_file(stimuli.title, {".R": "R script, with its table beside it"}, write_script)

    def list_invocations(self, result: ExperimentResult) -> list[Invocation]:
        """Return one invocation with --compare, or one for each model if they differ in method or ablated heads."""
        request = result.request
        requests_by_model = self.build_comparison_requests(request)
        requests_by_model.pop(self.model.entry.name, None)
        has_same_method = all(model_request.method == request.method for model_request in requests_by_model.values())
        if has_same_method and not self.context.session.ablated_heads:
            return [self._build_invocation(request, list(requests_by_model))]
        compared_invocations = [
            replace(self._build_invocation(model_request), other_model_name=model_name)
            for model_name, model_request in requests_by_model.items()
        ]
        return [self._build_invocation(request), *compared_invocations]

    def _build_invocation(self, request: ExperimentRequest, compared_names: Sequence[str] = ()) -> Invocation:
        extra_flags: dict[str, object] = {"--compare": compared_names}
        if request.sample_size is None:
            # Nothing was sampled, and --seed would change the items of a generated set.
            request = replace(request, seed=0)
        if request.seed and (builtin_name := find_builtin_name(request.stimuli.sheet)) and is_generated(builtin_name):
            # The window generates its items with seed 0. It is a string, since `Invocation` omits false values.
            extra_flags["--generator-seed"] = "0"
        if self._shows_regions:
            return Invocation(EXPERIMENT, request, ExperimentDisplayOptions(level="mean"), extra_flags)
        display_options = PairEvaluationDisplayOptions(level=self.chart_choice.value)
        return Invocation(PAIR_EVALUATION, PairEvaluationRequest(**vars(request)), display_options, extra_flags)

    def get_extra_settings(self) -> dict[str, str]:
        """Return the compared models, and Region and Scoring, whose first option need not be their default."""
        settings = {}
        if self.model_comparison.names:
            settings["Compare with"] = format_list_value(self.model_comparison.names)
        if region_name := self.region_choice.stored_value or self.region_choice.currentText():
            settings["Region"] = region_name
        if self.context.stimuli.sheet.method:
            settings["Scoring"] = self.options.get_choice("method").stored_value
        return settings

    def apply_extra_settings(self, settings: Mapping[str, str]) -> list[str]:
        values_by_key = {key.casefold(): value for key, value in settings.items()}
        # The regions depend on the group, and are filled in when the results are drawn.
        self.region_choice.set_options({})
        self.region_choice.select_by_name(values_by_key.get("region", ""))
        state = self.context.stimuli
        if "scoring" in values_by_key:
            state.is_by_slot = values_by_key["scoring"].casefold() == SLOT_LABEL.casefold()
        else:
            state.is_by_slot = bool(state.sheet.method)
        self.model_comparison.set_names(parse_list_value(values_by_key.get("compare with", "")))
        return [
            f"The compared model {name} is not on this computer, so it is left out."
            for name in self.model_comparison.missing_names
        ]

    def reset_to_defaults(self) -> None:
        state = self.context.stimuli
        self.model_comparison.set_names([])
        state.is_by_slot = bool(state.sheet.method)
        self._reset_stimulus_choices()
        super().reset_to_defaults()


VIEWS = (StimuliView, ResultsView)
