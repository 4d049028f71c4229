"""The status bar's progress indicator."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.jobs.task import BackgroundTask
from bertology_gui.widgets.primitives import create_label, create_link, create_row


class ActivityIndicator(QWidget):
    """Shows the progress of a save, else of the current view's job, else of a long job.

    A save or a view's job appears only if it is running at two successive polls, 200 ms apart.
    """

    def __init__(self, context: AppContext, tabs: ViewTabs) -> None:
        super().__init__()
        self._context = context
        self._tabs = tabs
        self._had_foreground_jobs = False
        self._displayed_jobs: Sequence[BackgroundTask[Any]] = []
        self._status_label = create_label(style="muted")
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setFixedSize(160, 10)
        self._progress_bar.setAccessibleName("Progress")
        self.stop_link = create_link("Stop", self._stop_jobs)
        self.rerun_link = create_link("Run again", lambda: tabs.current_view.rerun_analysis())
        layout = create_row(None, self._status_label, self._progress_bar, self.stop_link, self.rerun_link)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        size_policy = self.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(size_policy)
        self.hide()
        timer = QTimer(self, interval=200)
        timer.timeout.connect(self._update_progress)
        timer.start()

    def _stop_jobs(self) -> None:
        for job in self._displayed_jobs:
            job.stop_task()

    def _update_progress(self) -> None:
        view = self._tabs.current_view
        long_jobs = self._context.jobs.running_jobs
        foreground_jobs = view.list_running_tasks()
        if save_jobs := self._context.exporter.save_jobs:
            # Every other job waits for a file that is being saved.
            foreground_jobs = [save_jobs[0]]
        should_show_foreground = bool(foreground_jobs) and self._had_foreground_jobs
        self._had_foreground_jobs = bool(foreground_jobs)
        self._displayed_jobs = foreground_jobs if should_show_foreground else long_jobs[:1]
        is_stopped = not self._displayed_jobs and not foreground_jobs and view.was_stopped
        self.setVisible(is_stopped or bool(self._displayed_jobs))
        self.rerun_link.setVisible(is_stopped)
        for widget in (self._progress_bar, self.stop_link):
            widget.setHidden(is_stopped)
        if not self._displayed_jobs:
            self._status_label.setText("Stopped: what is missing was not computed.")
            return
        job = max(self._displayed_jobs, key=lambda job: job.eta_estimator.fraction)
        self._progress_bar.setMaximum(100 if job.has_determinate_progress else 0)
        self._progress_bar.setValue(round(100 * job.eta_estimator.fraction))
        time_left = job.eta_estimator.eta_text
        text = f"{job.title}, {time_left}" if time_left else f"{job.title}…"
        if len(long_jobs) > 1 and not should_show_foreground:
            text += f", then {len(long_jobs) - 1} more"
        self._status_label.setText(text)
