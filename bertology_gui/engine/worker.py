"""A single worker thread that runs jobs by priority. It does not depend on Qt."""

import threading
import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from bertology_gui.progress import JobCancelled, Progress

JobEvent = Literal["fraction", "partial", "done", "failed"]

# The delay before a job of priority 0 starts, which leaves the cores to the window while it draws the last result.
_BACKGROUND_DELAY_SECONDS = 0.05


@dataclass(eq=False)
class Job:
    """A function to run. A higher priority interrupts and later restarts it or, if `is_long_running`, pauses it."""

    key: Hashable
    function: Callable[[Progress], Any]
    priority: int
    is_long_running: bool = False
    is_cancelled: bool = field(default=False, init=False)


class Worker:
    """Runs the job of highest priority, and calls `on_event` on the worker thread with its progress and result."""

    def __init__(self, on_event: Callable[[Job, JobEvent, Any], None]) -> None:
        self._on_event = on_event
        self._jobs_by_key: dict[Hashable, Job] = {}
        self._condition = threading.Condition()
        self._max_priority = 0
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_loop, name="engine", daemon=True)
        self._thread.start()

    def submit_job(self, job: Job) -> None:
        """Queue `job`, and cancel any earlier job with the same key."""
        with self._condition:
            self.cancel_job(job.key)
            self._jobs_by_key[job.key] = job
            self._notify_queue_changed()

    def cancel_job(self, key: Hashable) -> None:
        with self._condition:
            if job := self._jobs_by_key.pop(key, None):
                job.is_cancelled = True
                self._notify_queue_changed()

    def set_priority(self, job: Job, priority: int) -> None:
        with self._condition:
            job.priority = priority
            self._notify_queue_changed()

    def close(self) -> None:
        """Cancel all jobs, and wait for the thread to exit."""
        with self._condition:
            self._is_closed = True
            for key in list(self._jobs_by_key):
                self.cancel_job(key)
            self._notify_queue_changed()
        self._thread.join()

    def _notify_queue_changed(self) -> None:
        self._max_priority = max((job.priority for job in self._jobs_by_key.values()), default=0)
        self._condition.notify()

    def _get_next_job(self) -> Job | None:
        with self._condition:
            return max(self._jobs_by_key.values(), key=lambda job: job.priority, default=None)

    def _run_loop(self) -> None:
        while not self._is_closed:
            with self._condition:
                self._condition.wait_for(lambda: self._jobs_by_key or self._is_closed)
                self._condition.wait_for(lambda: self._max_priority or self._is_closed, _BACKGROUND_DELAY_SECONDS)
            if job := self._get_next_job():
                self._run_job(job)
            del job  # Its closure may hold a model that has since been replaced.

    def _run_higher_priority_jobs(self, paused_job: Job) -> None:
        while paused_job.is_long_running and not paused_job.is_cancelled:
            next_job = self._get_next_job()
            if next_job is None or next_job.priority <= paused_job.priority:
                return
            self._run_job(next_job)

    def _run_job(self, job: Job) -> None:
        progress = Progress(
            lambda fraction: self._on_event(job, "fraction", fraction),
            lambda partial_result: self._on_event(job, "partial", partial_result),
            lambda: job.is_cancelled or (job.priority < self._max_priority and not job.is_long_running),
            lambda: self._run_higher_priority_jobs(job),
        )
        event: JobEvent = "done"
        try:
            payload = job.function(progress)
        except JobCancelled:
            return
        except Exception as error:
            # The window keeps the error, whose frames would keep the job's model and vectors in memory.
            error.add_note("".join(traceback.format_exception(error)))
            error.__traceback__ = None
            error.__cause__ = None
            error.__context__ = None
            event = "failed"
            payload = error
        with self._condition:
            if job.is_cancelled:
                return
            del self._jobs_by_key[job.key]
            self._notify_queue_changed()
        self._on_event(job, event, payload)
