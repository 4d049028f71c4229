"""The `self-test` command, which runs the checks in a temporary directory and prints a report."""

import gc
import os
import platform
import shutil
import sys
import textwrap
import time
import traceback
from argparse import SUPPRESS, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from PySide6.QtCore import qVersion

from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.cli.output import print_message
from bertology_gui.cli.self_test_cases import build_sample_files
from bertology_gui.cli.self_test_checks import CheckFailed, CheckSkipped, CommandRunner, SelfTestCheck, list_checks
from bertology_gui.errors import InputError
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.version import __version__
lazy from bertology_gui.engine.devices import list_available_devices
lazy from bertology_gui.engine.tiny_models import describe_libraries

_PASSED = "ok"
_FAILED = "FAILED"
_SKIPPED = "skipped"
_STATUS_COLUMN_WIDTH = 10


def add_commands(commands: Commands, run_command: CommandRunner) -> None:
    """Add `self-test`, which runs the other commands through `run_command`."""
    summary = "check that every kind of model, analysis and export works on this computer; needs no model or network"
    parser = add_command(commands, "self-test", partial(run_self_test_command, run_command), summary)
    # The window passes this flag, and parses the "step" lines on standard error for its progress bar.
    parser.add_argument("--report-steps", action="store_true", help=SUPPRESS)


@contextmanager
def _use_temporary_home() -> Iterator[None]:
    """Switch to an empty library and cache, and to a temporary working directory with the sample files."""
    original_home = os.environ.get("BERTOLOGY_HOME", "")
    # Windows cannot delete weights that are still memory-mapped.
    with TemporaryDirectory(prefix="bertology-", ignore_cleanup_errors=True) as directory, chdir(directory):
        os.environ["BERTOLOGY_HOME"] = str(Path(directory, "home"))
        try:
            for file_name, text in build_sample_files().items():
                Path(file_name).write_text(text, encoding="utf-8")
            yield
        finally:
            os.environ["BERTOLOGY_HOME"] = original_home
            # `load_engine` freezes live objects, including earlier models. Collect them to unmap their weights.
            gc.unfreeze()
            gc.collect()


def _describe_computer() -> str:
    """Return the versions of the program, Python and the system, the core count, and the free disk space."""
    data_directory = get_data_directory()
    existing_directory = next(path for path in (data_directory, *data_directory.parents) if path.exists())
    free_gigabytes = shutil.disk_usage(existing_directory).free / 1e9
    installation_kind = "packaged" if getattr(sys, "frozen", False) else "from source"
    return (
        f"BERTology {__version__} ({installation_kind}), Python {platform.python_version()}\n"
        f"{platform.platform()}, {os.cpu_count()} cores, {free_gigabytes:,.1f} GB of disk free"
    )


def _describe_libraries() -> str:
    """Import the libraries, and return their versions and the available devices."""
    qt_version = qVersion()  # Import Qt first, as the window does: on Windows, torch can fail to load after Qt.
    return f"{describe_libraries()}, Qt {qt_version}\nDevices: {', '.join(list_available_devices()).upper()}"


def _run_check(check: SelfTestCheck) -> tuple[str, str]:
    """Run `check`, and return its status and the details to print below it."""
    try:
        return _PASSED, str(check.run() or "")
    except CheckSkipped as skip_reason:
        return _SKIPPED, str(skip_reason)
    except (CheckFailed, InputError) as error:
        return _FAILED, str(error)
    except Exception:  # A broken installation can raise any exception, and the report must show it.
        return _FAILED, traceback.format_exc(limit=-3).strip()


def run_self_test_command(run_command: CommandRunner, options: Namespace) -> None:
    """Run the checks and print a line for each. Exit with status 1 if any fails."""
    # On a busy computer, OpenMP threads that spin-wait make tiny models many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    start_time = time.monotonic()
    counts_by_status = Counter[str]()
    current_group = ""
    print(_describe_computer(), flush=True)
    library_check = SelfTestCheck("This computer", "The libraries load", _describe_libraries)
    checks = [library_check, *list_checks(run_command)]
    with _use_temporary_home():
        for check_index, check in enumerate(checks):
            if options.report_steps:
                print_message(f"step {check_index} {len(checks)} {check.title}")
            if check.group != current_group:
                current_group = check.group
                print(f"\n{current_group}", flush=True)
            status, details = _run_check(check)
            counts_by_status[status] += 1
            print(f"  {status}".ljust(_STATUS_COLUMN_WIDTH) + check.title, flush=True)
            if details:
                print(textwrap.indent(details, " " * _STATUS_COLUMN_WIDTH), flush=True)
            if status == _FAILED and check is library_check:
                break  # Every other check would fail for the same reason.
    print(
        f"\n{counts_by_status[_PASSED]} passed, {counts_by_status[_FAILED]} failed, "
        f"{counts_by_status[_SKIPPED]} skipped, in {time.monotonic() - start_time:.0f} s.",
        flush=True,
    )
    if counts_by_status[_FAILED]:
        sys.exit(1)
