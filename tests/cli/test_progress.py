"""The terminal's progress bar, driven by a fake clock."""

import re
import subprocess
import sys
from argparse import Namespace
from types import SimpleNamespace

import pytest

from bertology_gui.cli.downloads import open_download_progress
from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress


@pytest.fixture
def clock(monkeypatch):
    """The clock of tqdm and of the time estimate. Set its `seconds` to advance it."""
    fake_clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr("tqdm.std.time", lambda: fake_clock.seconds)
    monkeypatch.setattr("bertology_gui.progress.time", SimpleNamespace(monotonic=lambda: fake_clock.seconds))
    return fake_clock


def report_fractions(clock, reports):
    """Report each (time in seconds, fraction) of `reports` to a new progress bar, and close it."""
    with open_terminal_progress() as progress:
        for seconds, fraction in reports:
            clock.seconds = seconds
            progress.report_fraction(fraction)


def parse_last_bar(stderr):
    """Return the percentage and the time estimate of the last bar drawn."""
    percentage, eta_text = re.findall(r"(\d+%) \|[^|]*\|([^\r]*)", stderr)[-1]
    return percentage, eta_text.strip()


@pytest.mark.parametrize(
    ("reports", "expected_bar"),
    [
        pytest.param([(0, 0.0), (10, 0.1), (20, 0.2)], ("20%", "about 80 s left"), id="from the start"),
        pytest.param([(0, 0.5), (60, 0.51)], ("51%", "about 49 min left"), id="resumed"),
        pytest.param([(0, 0.0), (4, 0.5), (64, 0.51)], ("51%", "about 49 min left"), id="resumed after reporting 0"),
        pytest.param([(0, 0.1), (100, 1.0), (100, 0.1), (110, 0.4)], ("40%", "about 20 s left"), id="restarted"),
    ],
)
def test_time_estimate_counts_only_the_work_of_this_run(clock, capsys, reports, expected_bar):
    report_fractions(clock, reports)
    output = capsys.readouterr()
    assert parse_last_bar(output.err) == expected_bar
    assert output.out == ""


def test_short_job_prints_nothing(clock, capsys):
    report_fractions(clock, [(60, 0.0), (61, 0.5), (62, 1.0)])
    assert capsys.readouterr() == ("", "")


def test_bar_is_erased_when_the_job_ends(clock, capsys):
    report_fractions(clock, [(0, 0.1), (10, 1.0)])
    assert re.search(r"100% [^\r]*\r +\r\Z", capsys.readouterr().err)


def report_download(clock, is_machine_readable):
    """Report a download whose size is unknown at first, and which is half complete after 20 seconds."""
    with open_download_progress(Namespace(report_bytes=is_machine_readable)) as report_bytes:
        for seconds, downloaded_bytes, total_bytes in [(0, 0, 0), (10, 250, 1000), (20, 500, 1000)]:
            clock.seconds = seconds
            report_bytes(downloaded_bytes, total_bytes)


def test_download_draws_a_bar(clock, capsys):
    report_download(clock, is_machine_readable=False)
    output = capsys.readouterr()
    assert parse_last_bar(output.err) == ("50%", "about 20 s left")
    assert output.out == ""


def test_report_bytes_prints_byte_counts_instead_of_a_bar(clock, capsys):
    report_download(clock, is_machine_readable=True)
    assert capsys.readouterr() == ("0 0\n250 1000\n500 1000\n", "")


def test_a_bar_starts_no_child_process():
    program = (
        "import psutil\n"
        "from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress\n"
        "with open_terminal_progress() as progress:\n"
        "    progress.report_fraction(0.5)\n"
        "    print(len(psutil.Process().children()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip() == "0"
