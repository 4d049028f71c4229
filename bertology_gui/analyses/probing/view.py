"""The Probes tab's view of the corpus."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt

from bertology_gui.analyses.probing import ProbingRequest, ProbingResult
from bertology_gui.analyses.probing.spec import PROBING
from bertology_gui.analyses.probing.tagging_view import TaggingView
from bertology_gui.engine.hub.library import list_models
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult, truncate_text
from bertology_gui.probes.tasks import get_task_title, get_task_unit
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.probe_choice import ProbeSourceChoice
from bertology_gui.widgets.jobs.manager import LongJob
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_controls import (
    CaseChoice,
    add_probe_links,
    build_corpus_error,
    build_corpus_prompt,
    find_intact_result,
    require_corpus,
    show_example_set,
)
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.view_frame import CORPUS_MODE
lazy from bertology_gui.analyses.probing.plot import (
    plot_confusion_matrix,
    plot_probing_comparison,
    plot_probing_scores,
    plot_scalar_mixes,
    plot_stored_label_scores,
)

_MISSING_CORPUS_MESSAGE = (
    "Open a treebank (CoNLL-U), an IOB2 file or a table of words and labels, to find out which layers encode its "
    "annotation."
)
_CHART_LABELS = {"single": "This label and model", "models": "Several models", "tasks": "Several labels (scalar mix)"}
_OPTIONAL_MEASURE_FIELDS = ("include_untrained", "include_description_length", "include_mlp")
_PENDING_MEASURES_WARNING = "The extra measures that you ticked come after this first look."
_MAX_CONFUSION_CASE_COUNT = 200


def _format_task(task: str) -> str:
    unit = get_task_unit(task)
    return get_task_title(task) if unit == "word" else f"{get_task_title(task)} ({unit}s)"


class ProbingView(AnalysisView[ProbingRequest, ProbingResult]):
    """Shows a label probe's accuracy by layer, alone or beside other models or labels, and its confusions."""

    spec = PROBING
    compares_with_intact_model = True
    tab_title = "Probes"
    mode_name = CORPUS_MODE
    guide_text = (
        "Click a layer for its confusions, and a cell for its sentences.\n\n"
        "The control task gives each word type a random label, so it can only be memorised. Selectivity, and the gap "
        "above the per-word majority baseline (each word's most frequent label in training), are what the layer adds. "
        "The majority baseline gives all words one label. More compression means a label easier to learn.\n\n"
        "The expected layer is where a label is first found; the centre of gravity is where a probe of all layers "
        "puts its weight.\n\n"
        "A probe shows that information can be read from a layer, not that the model uses it."
    )

    def build_widgets(self) -> None:
        self.curve_panel = self.add_panel("Accuracy by layer")
        self.confusion_panel = self.add_panel("Confusions")
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.curve_panel, 5), (self.confusion_panel, 5))
        )
        self.options.add_controls("task")
        self.probe_source = ProbeSourceChoice(self.controls, self.context.probes)
        self.options.add_controls(*_OPTIONAL_MEASURE_FIELDS, "use_sample", "seed")
        self.controls.add_control("", self.run_button)
        self.chart_choice = ChoiceBox(_CHART_LABELS)
        self.chart_choice.activated.connect(self._find_installed_models)
        self.controls.add_control("Chart", self.chart_choice)
        self.add_series_choice = ChoiceBox({})
        self.add_series_choice.activated.connect(self._add_to_chart)
        self.controls.add_control("Add to the chart", self.add_series_choice, owns_value=False)
        self.case_choice = CaseChoice(self, self.select_cell)
        add_probe_links(self)
        self._installed_model_names: list[str] = []
        # The gold and predicted label indexes, and the result and layer in which they were selected.
        self._selected_cell: tuple[int, int] | None = None
        self._selection_context: object = None

    @property
    def default_layer(self) -> int:
        return self.result.best_layer if self.result else 0

    def build_request(self) -> ProbingRequest:
        context = self.context
        has_corpus = context.corpus.corpus is not None
        chart = self.chart_choice.value
        tasks = context.corpus.tasks if has_corpus else context.probes.tasks
        self.options.get_choice("task").set_options({task: _format_task(task) for task in tasks})
        task = self.options.get_value("task")
        self.probe_source.set_task(task if has_corpus and tasks and chart == "single" else None)
        can_train = has_corpus and bool(tasks) and not self.probe_source.value
        for control in (self.chart_choice, *(self.options[name] for name in _OPTIONAL_MEASURE_FIELDS)):
            self.controls.set_control_visible(control, can_train)
        self.controls.set_control_visible(self.add_series_choice, can_train and chart != "single")
        corpus = require_corpus(context, _MISSING_CORPUS_MESSAGE)
        if not tasks:
            raise build_corpus_error(context, f"{corpus.title} has no labels to probe for.")
        request = self.options.apply_values(
            ProbingRequest(corpus, include_scalar_mix=chart == "tasks", probe_path=self.probe_source.value)
        )
        if request.probe_path:
            return replace(request, include_untrained=False, include_description_length=False, include_mlp=False)
        if chart != "single":
            self._update_series_options(request)
        return request

    def build_run_prompt(self, request: ProbingRequest) -> RunPrompt:
        task = get_task_title(request.task)
        if request.probe_path:
            prompt_text = f"How well do the probes for “{task}” that you have already do on {request.corpus.title}?"
            return build_corpus_prompt(self, request, prompt_text, "Test the probes")
        prompt_text = f"Which layers of {self.model.entry.title} encode “{task}” in {request.corpus.title}?"
        return build_corpus_prompt(self, request, prompt_text, "Train probes on every layer")

    def draw_placeholder(self) -> bool:
        """With no corpus, show the scores that are stored with the model's probes."""
        task = self.options.get_value("task")
        probes_path = self.context.probes.get_active_path(task)
        if self.context.corpus.corpus or not probes_path:
            return False
        probes = self.context.probes.descriptions_by_path[probes_path]
        if not (corpus_names := probes.list_test_corpora(task)):
            return False
        self.curve_panel.show_figure(plot_stored_label_scores, probes, task, corpus_names[0], self.selection.layer)
        self.confusion_panel.show_message(*build_corpus_error(self.context, _MISSING_CORPUS_MESSAGE).explanation)
        return True

    def draw_result(self, result: ProbingResult) -> None:
        job = self.job
        assert job
        charted_jobs = [] if self.chart_choice.value == "single" else self._list_charted_jobs(job.request)
        self._draw_curves(result, charted_jobs)
        warnings = [
            f"{charted_job.title}: {self.explain_error(charted_job.error).text}"
            for charted_job in charted_jobs
            if charted_job.error and charted_job is not job
        ]
        if any(getattr(job.request, name) != getattr(result.request, name) for name in _OPTIONAL_MEASURE_FIELDS):
            warnings.append(_PENDING_MEASURES_WARNING)
        self.warning_list.set_warnings([*warnings, *self.warning_list.warnings])
        self._draw_confusions(result)

    def list_invocations(self, result: ProbingResult) -> list[Invocation]:
        return [Invocation(PROBING, result.request, extra_flags={"--task": result.request.task})]

    def select_cell(self, cell: tuple[int, int]) -> None:
        """Highlight a cell of the confusion matrix, and list its sentences."""
        if result := self.result:
            self._selected_cell = cell
            self._selection_context = (result, self.layer)
            show_example_set(self, result.find_examples(self.layer, *cell))

    def handle_click(self, hit: HitTestResult) -> None:
        if isinstance(hit.key, str):
            self.options.get_choice("task").select_value(hit.key)
        elif hit.key:
            self.select_cell(hit.key)
        else:
            super().handle_click(hit)

    def _draw_curves(self, result: ProbingResult, charted_jobs: list[LongJob]) -> None:
        chart = self.chart_choice.value
        results = tuple(
            job.result for job in charted_jobs if job.result and (job.result.scalar_mix or chart == "models")
        )
        if chart == "single":
            self.curve_panel.show_figure(plot_probing_scores, result, self.layer, find_intact_result(self, result))
        elif chart == "models":
            self.curve_panel.show_figure(plot_probing_comparison, results or (result,), self.layer)
        elif results:
            self.curve_panel.show_figure(plot_scalar_mixes, results)
        elif any(job.is_running for job in charted_jobs):
            self.curve_panel.show_message("Fitting a scalar mix of the layers…")
        else:
            primary_action = ("Fit one", self.rerun_analysis)
            self.curve_panel.show_message("This chart needs a scalar mix of the layers for each label.", primary_action)

    def _draw_confusions(self, result: ProbingResult) -> None:
        selected_cell = self._selected_cell if self._selection_context == (result, self.layer) else None
        self.confusion_panel.show_figure(plot_confusion_matrix, result, self.layer, selected_cell)
        labels = [truncate_text(label, 24) for label in result.class_names]
        sorted_confusions = sorted(result.count_confusions(self.layer), key=lambda cell: cell[0] == cell[1])
        cases = {
            (gold_index, predicted_index): f"{labels[gold_index]} as {labels[predicted_index]}: {count:,}"
            for gold_index, predicted_index, count in sorted_confusions[:_MAX_CONFUSION_CASE_COUNT]
        }
        self.case_choice.set_cases(cases, selected_cell)

    def _list_charted_jobs(self, request: ProbingRequest) -> list[LongJob]:
        """Return the jobs in the chart of several models or labels, finished or not. All have the main job's seed."""
        jobs = self.context.jobs
        model_name = self.model.entry.name
        main_job = jobs.find_job(PROBING, request, model_name)
        seed = main_job.request.seed if main_job else request.seed
        if self.chart_choice.value == "models":
            model_names = dict.fromkeys(job.model_name for job in jobs.list_jobs(PROBING))
            candidates = [jobs.find_job(PROBING, request, name) for name in model_names]
            return [job for job in candidates if job and job.request.seed == seed]
        tasks = self.context.corpus.tasks
        candidates = [jobs.find_job(PROBING, replace(request, task=task), model_name) for task in tasks]
        return [job for job in candidates if job and job.request.seed == seed and job.request.include_scalar_mix]

    def _find_installed_models(self) -> None:
        self._installed_model_names = [model_entry.name for model_entry in list_models() if model_entry.directory]

    def _update_series_options(self, request: ProbingRequest) -> None:
        """Offer the models or labels that the chart lacks."""
        charted_jobs = [job for job in self._list_charted_jobs(request) if not job.error]
        if self.chart_choice.value == "models":
            charted_names = {job.model_name for job in charted_jobs}
            series_options = {
                name: Path(name).name for name in self._installed_model_names if name not in charted_names
            }
        else:
            charted_tasks = {job.request.task for job in charted_jobs}
            series_options = {
                task: get_task_title(task) for task in self.context.corpus.tasks if task not in charted_tasks
            }
        self.add_series_choice.set_options({None: "Choose…", **series_options}, None)

    def _add_to_chart(self) -> None:
        series_name = self.add_series_choice.value
        if not series_name:
            return
        request = self.build_request()
        job = self.job
        if (
            not job
            or job.request.seed != request.seed
            or (request.include_scalar_mix and not job.request.include_scalar_mix)
        ):
            self.rerun_analysis()
        if self.chart_choice.value == "models":
            self.context.jobs.start_job(PROBING, request, series_name)
        else:
            self.context.jobs.start_job(PROBING, replace(request, task=series_name), self.model.entry.name)


VIEWS = (TaggingView, ProbingView)
