"""Comparison of a view's table with the output of the command line that the view generates."""

import csv
import io

from bertology_gui.cli.main import run_command
from bertology_gui.formats.tables.output import write_csv


def format_csv(table):
    stream = io.StringIO()
    write_csv(table, stream)
    return stream.getvalue()


def _round_cell(cell):
    try:
        return round(float(cell), 2)
    except ValueError:
        return cell


def parse_rounded_rows(csv_text):
    """Return the rows of `csv_text`, including the header, with numbers rounded to two decimals."""
    return [list(map(_round_cell, row)) for row in csv.reader(csv_text.splitlines())]


def check_commands(user, views, capsys):
    """Assert that the first command line of each of `views` prints the table of one of its panels."""
    for view in views:
        user.open_view(view)
        user.wait_for_long_jobs()
        script = view.build_command_script()
        assert run_command(script.command_lines[0].arguments) == 0, script.text
        command_rows = parse_rounded_rows(capsys.readouterr().out)
        panel_tables = [panel.figure.build_table() for panel in view.panels if panel.figure]
        assert command_rows in [parse_rounded_rows(format_csv(table)) for table in panel_tables], script.text
