"""Progress reporting for the commands that download a model or a corpus."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress


def add_report_bytes_flag(parser: ArgumentParser) -> None:
    """Add the hidden flag that the window passes when it runs a download in a child process."""
    parser.add_argument("--report-bytes", action="store_true", help=SUPPRESS)


@contextmanager
def open_download_progress(options: Namespace) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that takes the downloaded and the total byte count; a total of 0 means that it is unknown.

    With --report-bytes it prints both to standard output, for the window to parse. Otherwise it draws a progress bar.
    """
    with open_terminal_progress() as progress:

        def report_bytes(downloaded_bytes: int, total_bytes: int) -> None:
            if options.report_bytes:
                print(downloaded_bytes, total_bytes, flush=True)
            elif total_bytes:
                progress.report_fraction(downloaded_bytes / total_bytes)

        yield report_bytes
