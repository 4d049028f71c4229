"""What the benchmark scripts share: the location of their data, their selection by name, and timing of commands."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data"
# The interpreter's arguments that start the program.
MODULE_ARGUMENTS = ("-m", "bertology_gui")


class CommandMeasurement(NamedTuple):
    """The wall time of a command, including start-up, its peak resident memory, and its standard output."""

    seconds: float
    peak_gigabytes: float
    stdout: str


def measure_command(*arguments, interpreter_arguments=MODULE_ARGUMENTS):
    """Run the program with `arguments` in a child process, which must succeed, and return its measurement."""
    command = [sys.executable, *interpreter_arguments, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as stderr_file:
        start_time = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr_file, text=True)
        stdout = process.stdout.read()
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
        stderr_file.seek(0)
        assert wait_status == 0, stderr_file.read()
    return CommandMeasurement(time.monotonic() - start_time, resource_usage.ru_maxrss / 1e6, stdout)


@contextmanager
def use_temporary_home():
    """Point BERTOLOGY_HOME at an empty directory, so that nothing is cached, and yield its path."""
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ["BERTOLOGY_HOME"] = home_directory
        yield Path(home_directory)


def run_benchmarks(benchmarks_by_name, names):
    """Run the benchmarks with `names`, or all of them if `names` is empty, and print how long each takes."""
    if unknown_names := [name for name in names if name not in benchmarks_by_name]:
        sys.exit(f"Choose from {', '.join(benchmarks_by_name)}; got {', '.join(unknown_names)}.")
    for name in names or benchmarks_by_name:
        print(name, flush=True)
        start_time = time.monotonic()
        benchmarks_by_name[name]()
        print(f"{name} took {time.monotonic() - start_time:.0f} s", flush=True)
