"""A progress bar on standard error, for commands and the Python API."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from tqdm import tqdm

from bertology_gui.progress import EtaEstimator, Progress

# Shorter jobs print nothing.
_DELAY_SECONDS = 3
_REDRAW_INTERVAL_SECONDS = 3
# The bar counts whole steps, since a sum of fractions can exceed 1 by rounding, which tqdm warns of.
_STEP_COUNT = 1000
_BAR_FORMAT = "{percentage:3.0f}% |{bar}| {desc}"


@cache
def _create_bar_class() -> type[tqdm[Any]]:
    class ProgressBar(tqdm):
        """A bar with a thread lock. tqdm's process lock starts a second interpreter, which a frozen program lacks."""

    ProgressBar.set_lock(threading.RLock())
    return ProgressBar


@contextmanager
def open_terminal_progress() -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar once the job has taken three seconds, and erase the bar afterwards."""
    progress_bar = None
    # tqdm's own estimate would count cached work as speed, and would not notice a restart.
    eta_estimator = EtaEstimator()

    def update_bar(fraction: float) -> None:
        nonlocal progress_bar
        if progress_bar is None:
            # The delay starts at the first report, so loading a model does not count towards it.
            progress_bar = _create_bar_class()(
                total=_STEP_COUNT,
                delay=_DELAY_SECONDS,
                mininterval=_REDRAW_INTERVAL_SECONDS,
                miniters=0,  # By default, a jump over cached work would suppress the next redraws.
                leave=False,
                bar_format=_BAR_FORMAT,
            )
        eta_estimator.record_fraction(fraction)
        progress_bar.set_description_str(eta_estimator.eta_text, refresh=False)
        progress_bar.update(round(fraction * _STEP_COUNT) - progress_bar.n)

    try:
        yield Progress(update_bar)
    finally:
        if progress_bar is not None:
            progress_bar.close()
