"""Times the packaged Linux program from its launch to its window, in the sandbox of packaging/check.py.

PYTHONPATH=packaging python tests/benchmarks/frozen.py PROGRAM_DIRECTORY
"""

import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from installers.sandbox import build_sandbox_command
from installers.screen import start_process, start_virtual_display, wait_for_window

LAUNCH_COUNT = 7


def measure_launch(program_directory):
    """Launch the program with an empty home directory, and return the seconds until its window appears."""
    start_time = time.perf_counter()
    with (
        TemporaryDirectory() as home_directory,
        start_process(build_sandbox_command(program_directory, Path(home_directory))),
    ):
        wait_for_window()
        seconds = time.perf_counter() - start_time
    time.sleep(1)
    return seconds


def main():
    program_directory = Path(sys.argv[1]).resolve()
    with start_virtual_display():
        durations = [measure_launch(program_directory) for _ in range(LAUNCH_COUNT)]
    print(
        f"Launch to window: median {statistics.median(durations):.2f} s "
        f"({min(durations):.2f} to {max(durations):.2f}), load average {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    main()
