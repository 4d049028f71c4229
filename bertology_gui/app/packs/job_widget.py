"""The widget that runs the making, installation or removal of a pack on the worker thread."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from bertology_gui.engine.worker import JobEvent
from bertology_gui.progress import EtaEstimator, Progress
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row
from bertology_gui.widgets.state.session import Priority, Session, describe_error


class PackJobWidget(QWidget):
    """Shows one job's progress and outcome. `changed` is emitted when the job starts and when it ends."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.is_running = False
        self.status_label = create_label()
        self.outcome_label = create_label(style="notice", word_wrap=True)
        self.outcome_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setAccessibleName("Progress")
        self.cancel_button = create_button("Cancel", self.cancel_job)
        layout = create_column(
            self.outcome_label, self.status_label, create_row(self._progress_bar, self.cancel_button)
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.show_outcome("")

    def start_job(self, title: str, task: Callable[[Progress], Any], describe_result: Callable[[Any], str]) -> None:
        """Run `task`. `describe_result` receives its result, and returns the message to show."""
        eta_estimator = EtaEstimator()

        def handle_event(event: JobEvent, payload: Any) -> None:
            if event == "fraction":
                eta_estimator.record_fraction(payload)
                self._progress_bar.setRange(0, 100)
                self._progress_bar.setValue(round(100 * payload))
                self.status_label.setText(
                    f"{title}, {eta_estimator.eta_text}" if eta_estimator.eta_text else f"{title}…"
                )
            else:
                self._finish_job(describe_result(payload) if event == "done" else describe_error(payload))

        self.is_running = True
        self._progress_bar.setRange(0, 0)
        self.status_label.setText(f"{title}…")
        self.show_outcome("")
        self._session.submit_job(self, task, handle_event, Priority.FILE_LOAD)
        self.changed.emit()

    def cancel_job(self) -> None:
        if self.is_running:
            self._session.cancel_job(self)
            self._finish_job("Cancelled.")

    def _finish_job(self, result_message: str) -> None:
        self.is_running = False
        self.show_outcome(result_message)
        self.changed.emit()

    def show_outcome(self, result_message: str) -> None:
        self.outcome_label.setText(result_message)
        self.outcome_label.setVisible(bool(result_message))
        for widget in (self.status_label, self._progress_bar, self.cancel_button):
            widget.setVisible(self.is_running)
        self.setVisible(self.is_running or bool(result_message))
