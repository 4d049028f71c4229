"""The state of work on the worker thread."""

from collections.abc import Callable
from typing import Any

from bertology_gui.engine.worker import JobEvent
from bertology_gui.progress import EtaEstimator
from bertology_gui.widgets.state.session import Session


class StoppedError(Exception):
    """The user pressed Stop."""


class BackgroundTask[ResultT]:
    """Work that the status bar can show and stop. `result` may be partial while `is_running`."""

    title = "Working"
    has_determinate_progress = True
    # Whether the last partial result stays after a failure.
    keeps_partial_result = False

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self._session = session
        self._on_change = on_change
        self.result: ResultT | None = None
        self.error: Exception | None = None
        self.is_running = False
        self.eta_estimator = EtaEstimator()

    @property
    def was_stopped(self) -> bool:
        return isinstance(self.error, StoppedError)

    def stop_task(self) -> None:
        """Cancel the work at the user's request, and keep any partial result."""
        if self.is_running:
            self._session.cancel_job(self)
            self.error = StoppedError()
            self.is_running = False
            self._on_change()

    def _handle_event(self, event: JobEvent, payload: Any) -> None:
        if event == "fraction":
            self.eta_estimator.record_fraction(payload)
            return
        if event == "failed":
            self.error = payload
            if not self.keeps_partial_result:
                self.result = None
        else:
            self.result = payload
            self.error = None
        self.is_running = event == "partial"
        self._on_change()
