"""Fixtures for the tests of commands."""

import csv

import pytest

from bertology_gui.cli.main import run_command


@pytest.fixture
def capture_rows(capsys):
    """A function that runs a command, asserts its success and returns its rows. `notices` holds standard error."""

    def capture_table(*arguments):
        assert run_command([*map(str, arguments)]) == 0
        output = capsys.readouterr()
        capture_table.notices = output.err
        return list(csv.DictReader(output.out.splitlines()))

    return capture_table
