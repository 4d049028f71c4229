"""A view's handle on its latest interactive job."""

from collections.abc import Callable

from bertology_gui.widgets.jobs.job import AnalysisJob, RunFunction
from bertology_gui.widgets.jobs.manager import JobManager
from bertology_gui.widgets.state.session import Priority


class AnalysisQuery[RequestT, ResultT]:
    """Submits requests for one function. `result` and `error` always belong to the latest request."""

    def __init__(self, jobs: JobManager, run: RunFunction[RequestT, ResultT], on_change: Callable[[], None]) -> None:
        self._jobs = jobs
        self._run = run
        self._on_change = on_change

    @property
    def job(self) -> AnalysisJob[RequestT, ResultT] | None:
        return self._jobs.get_interactive_job(self)

    @property
    def result(self) -> ResultT | None:
        return self.job.result if self.job else None

    @property
    def error(self) -> Exception | None:
        return self.job.error if self.job else None

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.is_running

    def submit_request(self, request: RequestT, priority: int = Priority.VISIBLE) -> None:
        """Cancel the previous request, unless it equals `request`."""
        self._jobs.submit_interactive_job(self, self._run, request, priority, self._on_change)

    def clear_request(self) -> None:
        """Cancel the request and discard its result."""
        self._jobs.drop_interactive_job(self)
