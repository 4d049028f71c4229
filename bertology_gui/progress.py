"""Progress reporting and cancellation for running jobs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

_MIN_ESTIMATION_SECONDS = 2


class JobCancelled(Exception):
    """Raised inside a job that has been cancelled or interrupted."""


def _do_nothing(*_: Any) -> None:
    pass


@dataclass(frozen=True)
class Progress:
    """A job's callbacks: for its completed fraction (0 to 1), partial results, cancellation and scheduling."""

    on_fraction: Callable[[float], None] = _do_nothing
    on_partial_result: Callable[[Any], None] = _do_nothing
    is_cancelled: Callable[[], bool] = lambda: False
    run_pending_jobs: Callable[[], object] = _do_nothing

    def raise_if_cancelled(self) -> None:
        """Raise JobCancelled if the job should stop."""
        if self.is_cancelled():
            raise JobCancelled

    def yield_to_scheduler(self) -> None:
        """Let jobs of higher priority run, then check for cancellation. Never call this during a forward pass."""
        self.run_pending_jobs()
        self.raise_if_cancelled()

    def report_fraction(self, fraction: float) -> None:
        """Yield to the scheduler, then report the completed `fraction`. Never call this during a forward pass."""
        self.yield_to_scheduler()
        self.on_fraction(fraction)

    def create_subtask(self, start: float, end: float) -> Progress:
        """Return the progress of a subtask that spans the fractions `start` to `end`. It has no partial results."""
        return replace(
            self,
            on_fraction=lambda fraction: self.on_fraction(start + fraction * (end - start)),
            on_partial_result=_do_nothing,
        )

    def create_subtasks(self, costs: Sequence[float]) -> list[Progress]:
        """Return the progress of consecutive subtasks, whose spans are proportional to `costs`."""
        total_cost = sum(costs) or 1
        boundaries = accumulate(costs, initial=0)
        return [self.create_subtask(start / total_cost, end / total_cost) for start, end in pairwise(boundaries)]


NULL_PROGRESS = Progress()


class EtaEstimator:
    """Estimates a job's remaining time. Work that a resumed job had already completed does not count as speed."""

    def __init__(self) -> None:
        self.fraction = 0.0
        self._start_time = 0.0
        self._start_fraction = 0.0

    def record_fraction(self, fraction: float) -> None:
        """Record that `fraction` of the job, from 0 to 1, is complete."""
        # An interrupted job restarts from 0, and so does the full run after a preview.
        if not self.fraction or fraction < self.fraction / 2:
            self._start_time = time.monotonic()
            self._start_fraction = fraction
        self.fraction = fraction

    @property
    def eta_text(self) -> str:
        """Text such as "about 20 s left", or an empty string until an estimate is possible."""
        elapsed_seconds = time.monotonic() - self._start_time
        if self.fraction <= self._start_fraction or elapsed_seconds <= _MIN_ESTIMATION_SECONDS:
            return ""
        remaining_seconds = elapsed_seconds * (1 - self.fraction) / (self.fraction - self._start_fraction)
        if remaining_seconds < 100:
            return f"about {remaining_seconds:.0f} s left"
        return f"about {remaining_seconds / 60:.0f} min left"
