"""The base class of every view: it builds a request, runs it, and shows the result or why there is none."""

from collections.abc import Mapping
from typing import Any, ClassVar

from PySide6.QtWidgets import QWidget

from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.framework.command_line.arguments import SourceFile
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Result
from bertology_gui.framework.spec import AnalysisSpec, Execution, Invocation
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.option_controls import OptionControls
from bertology_gui.widgets.jobs.job import AnalysisJob, RunFunction
from bertology_gui.widgets.jobs.manager import LongJob
from bertology_gui.widgets.jobs.query import AnalysisQuery
from bertology_gui.widgets.jobs.task import BackgroundTask
from bertology_gui.widgets.primitives import create_button
from bertology_gui.widgets.state.session import Priority
from bertology_gui.widgets.views.command_script import CommandScript
from bertology_gui.widgets.views.messages import Explanation, RunPrompt, describe_pending_job, merge_job_warnings
from bertology_gui.widgets.views.view_frame import ViewFrame

# Up to this length hidden views are computed ahead, so that changing tab is instant. Beyond it that wastes battery.
_MAX_PREFETCH_WORD_COUNT = 40


class AnalysisView[RequestT: Options, ResultT: Result[Any]](ViewFrame):
    """A subclass names its `spec`, and defines `build_widgets`, `build_request` and `draw_result`.

    The spec's `execution` decides how the request is run. Controls for its options, Reset, stored settings, the command
    line, progress and errors need no code in the subclass.
    """

    spec: AnalysisSpec[RequestT, ResultT, Any]
    # Whether a secondary query waits for the main one. By default the main one goes last, since it may run on for long.
    submits_main_query_first: ClassVar[bool] = False
    # Whether a long job that started by itself is dropped while the view is hidden, so that it delays no other.
    drops_job_when_hidden: ClassVar[bool] = False
    # Whether a corpus job with ablated heads is accompanied by one on the intact model.
    compares_with_intact_model: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "spec" in vars(cls):
            cls.uses_corpus = vars(cls)["spec"].execution is Execution.CORPUS

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.options = OptionControls(self.controls, (self.spec.request_type, self.spec.display_type))
        # Controls that are filled from a result. They are disabled, or for a long job hidden, while there is none.
        self.result_controls: list[QWidget] = []
        # A view of a long job adds this to its controls.
        self.run_button = create_button("", self._toggle_jobs)
        self.input_error: InputError | None = None
        self._requests_by_model: dict[str, RequestT] = {}
        self._run_prompt: RunPrompt | None = None
        self._submitted_sentence: Sentence | None = None
        # The main query, and then the secondary ones.
        self.queries: list[AnalysisQuery[Any, Any]] = []
        self._main_query = self.add_query(self.spec.run)
        self.build_widgets()
        self.options.add_remaining_controls()

    # What a subclass defines.

    def build_widgets(self) -> None:
        """Create the panels and the view's own controls, and call `arrange_widgets`."""
        raise NotImplementedError

    def build_request(self) -> RequestT:
        """Return the request for the current state through `options.apply_values`, or raise an InputError.

        This is also where controls that depend on the model or the input are filled, shown and hidden.
        """
        raise NotImplementedError

    def draw_result(self, result: ResultT) -> None:
        """Display `result`, which may be partial, and those of any secondary queries."""
        raise NotImplementedError

    # What a subclass may override.

    def build_comparison_requests(self, request: RequestT) -> Mapping[str, RequestT]:
        """Return the requests of a long job for the models beside the window's, by model name."""
        return {}

    def build_secondary_requests(self, request: RequestT) -> Mapping[AnalysisQuery[Any, Any], Any]:
        """Return a request, or None to clear it, for the queries from `add_query`. For interactive specs only."""
        return {}

    def build_run_prompt(self, request: RequestT) -> RunPrompt | None:
        """Return the question that precedes a long job, or None to start it at once."""
        return None

    def describe_activity(self) -> str:
        """Return what a long job does before its first result."""
        return "Scoring." if self.spec.execution is Execution.DATASET else "Taking a quick look at a sample."

    def draw_placeholder(self) -> bool:
        """Called while there is no result. Return True if the figures are to stay visible, without a message."""
        return False

    def list_input_warnings(self) -> list[str]:
        """Return warnings that belong to no result, such as that a file could not be opened."""
        return []

    def get_display_options(self) -> Any:
        """Return the display options that correspond to the figure shown."""
        return self.options.apply_values(self.spec.display_type())

    def list_invocations(self, result: ResultT) -> list[Invocation]:
        """Return the analyses whose commands reproduce the figures."""
        return [Invocation(self.spec, result.request, self.get_display_options())]

    # What a subclass uses.

    def add_query[QueryRequestT, QueryResultT](
        self, run: RunFunction[QueryRequestT, QueryResultT]
    ) -> AnalysisQuery[QueryRequestT, QueryResultT]:
        """Return a query for a secondary analysis. The view is redrawn when its result changes."""
        query = AnalysisQuery(self.context.jobs, run, self.redraw_view)
        self.queries.append(query)
        return query

    def get_sentence(self) -> Sentence:
        """Return the model's input from the sentence bar, or raise an InputError that says why there is none."""
        if self.selection.sentence is None:
            raise InputError(self.selection.error_message)
        return self.selection.sentence

    @property
    def long_jobs(self) -> list[LongJob | None]:
        """The job of each model, the window's first. None stands for one that has not been started."""
        if self.spec.execution is Execution.INTERACTIVE:
            return []
        jobs = self.context.jobs
        return [jobs.find_job(self.spec, request, name) for name, request in self._requests_by_model.items()]

    @property
    def job(self) -> AnalysisJob[RequestT, ResultT] | None:
        """The job of the main request on the window's model."""
        return next(iter(self.long_jobs), self._main_query.job)

    @property
    def result(self) -> ResultT | None:
        job = self.job
        return job.result if job else None

    @property
    def results(self) -> tuple[ResultT, ...]:
        """The results so far of the long jobs of all compared models, the window's first."""
        return tuple(job.result for job in self.long_jobs if job and job.result)

    def find_intact_job(self) -> LongJob | None:
        """With heads ablated, return the corpus job of the intact model on the same sentences."""
        if not self._requests_by_model or not self.context.session.ablated_heads:
            return None
        model_name = self.model.entry.name
        request: Any = self.job.request if self.job else self._requests_by_model[model_name]
        job = self.context.jobs.find_job(self.spec, request, model_name, ())
        if job and (job.request.seed, job.request.use_sample) == (request.seed, request.use_sample):
            return job
        return None

    # What the window uses.

    def list_running_tasks(self) -> list[BackgroundTask[Any]]:
        return [query.job for query in self.queries if query.job and query.is_running]

    @property
    def was_stopped(self) -> bool:
        return any(query.job and query.job.was_stopped for query in self.queries)

    def refresh_view(self) -> None:
        """Bring the jobs and the figures up to date with the selection, the controls and the model."""
        if self._is_active():
            self._update_requests()
            if self.spec.execution is Execution.INTERACTIVE:
                self._submit_queries()
            else:
                self._update_long_jobs()
        else:
            self._suspend_jobs()
        self.redraw_view()

    def rerun_analysis(self) -> None:
        """Repeat what failed or was stopped. With nothing of that kind, start the long job."""
        failed_queries = [query for query in self.queries if query.error]
        if self.spec.execution is Execution.INTERACTIVE or self.was_stopped:
            for query in failed_queries:
                query.clear_request()
        elif self.context.session.model:
            self._update_requests()
            self._start_long_jobs(is_requested=True)
        self.refresh_view()

    def build_command_script(self) -> CommandScript:
        session = self.context.session
        result = self.result
        if result is None or not session.model:
            return CommandScript()
        plans = self.get_plans()
        source_files = {role: SourceFile(path, plans.get(role, DEFAULT_PLAN)) for role, path in self.files.items()}
        command_lines = []
        for invocation in self.list_invocations(result):
            command_line = invocation.build_command_line(source_files)
            command_line.add_argument("--model", invocation.other_model_name or session.short_name)
            if session.ablated_heads and not invocation.other_model_name:
                command_line.add_argument("--off", ",".join(session.ablated_head_names))
            command_lines.append(command_line)
        return CommandScript(command_lines)

    def redraw_view(self) -> None:
        """Show the current results, or the reason why there are none, without submitting anything."""
        result = self.result
        is_interactive = self.spec.execution is Execution.INTERACTIVE
        if is_interactive and result is None:
            self._clear_panels()
        if not self.is_current or not self.context.session.model:
            return
        for control in self.result_controls:
            if is_interactive:
                control.setEnabled(result is not None)
            else:
                self.controls.set_control_visible(control, result is not None)
        if not is_interactive:
            self._update_run_button()
        self._show_warnings()
        if result is not None:
            self.page_stack.setCurrentIndex(0)
            self.draw_result(result)
        elif self.draw_placeholder() or (explanation := self._explain_missing_result()) is None:
            self.page_stack.setCurrentIndex(0)
        else:
            self._clear_panels()
            self.message_pane.show_message(*explanation)
            self.page_stack.setCurrentWidget(self.message_pane)

    def _is_active(self) -> bool:
        if not self.context.session.model:
            return False
        if self.is_current:
            return True
        sentence = self.selection.sentence
        return self.is_prefetched and sentence is not None and len(sentence.words) <= _MAX_PREFETCH_WORD_COUNT

    def _update_requests(self) -> None:
        try:
            request = self.build_request()
            self._requests_by_model = {self.model.entry.name: request, **self.build_comparison_requests(request)}
            self.input_error = None
        except InputError as error:
            self._requests_by_model = {}
            self.input_error = error.with_traceback(None)

    def _submit_queries(self) -> None:
        self._submitted_sentence = self.selection.sentence
        requests_by_query: dict[AnalysisQuery[Any, Any], Any] = dict.fromkeys(self.queries)
        for request in self._requests_by_model.values():
            requests_by_query |= {self._main_query: request, **self.build_secondary_requests(request)}
        priority = Priority.VISIBLE if self.is_current else Priority.PREFETCH
        for query in self.queries if self.submits_main_query_first else reversed(self.queries):
            if requests_by_query[query] is None:
                query.clear_request()
            else:
                query.submit_request(requests_by_query[query], priority)

    def _update_long_jobs(self) -> None:
        self._run_prompt = None
        if self._requests_by_model:
            self._run_prompt = self.build_run_prompt(self._requests_by_model[self.model.entry.name])
        for model_name, request in self._requests_by_model.items():
            self.context.jobs.drop_superseded_jobs(self.spec, request, model_name)
        if self._run_prompt is None:
            self._start_long_jobs(is_requested=False)
        if self.result is None:
            # A secondary query's result would keep the vectors of the previous corpus in memory.
            for query in self.queries:
                query.clear_request()

    def _start_long_jobs(self, is_requested: bool) -> None:
        """Start the missing jobs. If `is_requested` by the user, also failed ones, and a finished corpus job."""
        jobs = self.context.jobs
        for model_name, request in list(self._requests_by_model.items()):
            job = jobs.find_job(self.spec, request, model_name)
            if job and not (is_requested and (job.error or self.spec.execution is Execution.CORPUS)):
                continue
            jobs.start_job(self.spec, request, model_name)
            if self.compares_with_intact_model and self.context.session.ablated_heads:
                intact_job = self.find_intact_job()
                if not intact_job or intact_job.error:
                    jobs.start_job(self.spec, request, model_name, ())

    def _suspend_jobs(self) -> None:
        """Stop interactive work, and keep a finished result for as long as its sentence and model stay the same."""
        session = self.context.session
        has_other_sentence = self.uses_sentence and self._submitted_sentence != self.selection.sentence
        for query in self.queries:
            if query.job and (query.is_running or has_other_sentence or query.job.generation != session.generation):
                query.clear_request()
        # After an input error there is no prompt either, but a job that the user started may be running.
        if self.drops_job_when_hidden and self._requests_by_model and self._run_prompt is None:
            self.context.jobs.drop_jobs(job for job in self.context.jobs.list_jobs(self.spec) if job.is_running)

    def _toggle_jobs(self) -> None:
        running_jobs = [job for job in self.long_jobs if job and job.is_running]
        if self._is_corpus_missing():
            self.context.corpus_opener.browse_files()
        elif running_jobs:
            for job in running_jobs:
                job.stop_task()
        else:
            self.rerun_analysis()

    def _is_corpus_missing(self) -> bool:
        return self.uses_corpus and (self.context.corpus.corpus is None or self.input_error is not None)

    def _update_run_button(self) -> None:
        jobs = self.long_jobs
        errors = [job.error for job in jobs if job and job.error]
        is_visible = True
        if self._is_corpus_missing():
            text = "Open a corpus…"
        elif any(job and job.is_running for job in jobs):
            text = "Stop"
        elif self.spec.execution is Execution.CORPUS:
            text = "Run again" if self.result else "Run"
        else:
            text = "Go on" if errors else "Score"
            # Trying again would not make the model a suitable one.
            is_visible = None in jobs or not all(isinstance(error, UnsuitableModelError) for error in errors)
        self.run_button.setText(text)
        self.run_button.setVisible(is_visible)

    def _show_warnings(self) -> None:
        warnings = list(self.list_input_warnings())
        if self.result is not None:
            warnings += merge_job_warnings([job for job in self.long_jobs if job], self.explain_error)
        warnings += [warning for query in self.queries if query.result for warning in query.result.notices]
        # The earlier warnings stay while a result is pending, so that the figures do not jump.
        if warnings or not any(query.is_running and query.result is None for query in self.queries):
            self.warning_list.set_warnings(warnings)

    def _explain_missing_result(self) -> Explanation | None:
        """Return the message that replaces the figures, or None if empty panels say enough."""
        job = self.job
        if self.input_error:
            return self.explain_error(self.input_error)
        if job and job.error:
            explanation = self.explain_error(job.error)
            if self.spec.execution is Execution.CORPUS and not explanation.primary_action:
                return explanation._replace(primary_action=("Run again", self.rerun_analysis))
            return explanation
        if isinstance(job, LongJob):
            return Explanation(describe_pending_job(self.context, job, self.describe_activity()))
        if prompt := self._run_prompt:
            return Explanation(prompt.text, (prompt.button_label, self.rerun_analysis), prompt.secondary_action)
        return None

    def _clear_panels(self) -> None:
        for panel in self.panels:
            panel.mark_pending()


type AnyView = AnalysisView[Any, Any]
