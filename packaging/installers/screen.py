"""Running a virtual X display, and waiting for a program's window on it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from installers.common import APP_NAME

_TIMEOUT_SECONDS = 120


@contextmanager
def start_process(command: Sequence[object], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start `command`, and terminate it when the context exits."""
    with subprocess.Popen([str(argument) for argument in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def start_virtual_display() -> Iterator[None]:
    """Run Xvfb for the duration of the context, and set DISPLAY to it."""
    with start_process(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-noreset"], stdout=subprocess.PIPE
    ) as xvfb_process:
        assert xvfb_process.stdout
        os.environ["DISPLAY"] = f":{int(xvfb_process.stdout.readline())}"
        yield


def _poll_windows(title: str, should_exist: bool) -> list[int]:
    """Wait until a window whose title ends with `title` exists, or none does, and return the matching window ids."""
    # xdotool's own --sync polls only twice a second.
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    search_command = ["xdotool", "search", "--onlyvisible", "--name", f"{title}$"]
    while True:
        window_ids = subprocess.run(search_command, capture_output=True, check=False).stdout.split()
        if bool(window_ids) == should_exist:
            return [int(window_id) for window_id in window_ids]
        if time.monotonic() > deadline:
            sys.exit(f"The window {title!r} did not {'appear' if should_exist else 'close'} in {_TIMEOUT_SECONDS} s.")
        time.sleep(0.03)


def wait_for_window(title: str = APP_NAME) -> int:
    """Return the id of a visible window whose title ends with `title`, once there is one."""
    return _poll_windows(title, should_exist=True)[0]


def wait_for_no_window() -> None:
    """Wait for the last window to close: it briefly outlives its sandbox, and would be mistaken for the next one."""
    _poll_windows(APP_NAME, should_exist=False)
