"""A command's output: tables on standard output, figures in files, messages on standard error, and exit statuses."""

import sys
from argparse import Namespace
from collections.abc import Callable

from bertology_gui.formats.tables.output import TABLE_SUFFIXES, Table, save_table, write_csv
lazy from bertology_gui.plotting.export.offscreen import start_offscreen_application
lazy from bertology_gui.plotting.export.rendering import ExportOptions, save_figure
lazy from bertology_gui.plotting.figure import Figure

INPUT_ERROR_STATUS = 2
INTERRUPTED_STATUS = 130  # 128 + SIGINT, as shells report it.


def print_message(message: str) -> None:
    """Print `message` to standard error, since standard output is reserved for tables."""
    print(message, file=sys.stderr, flush=True)


def print_warning(message: str) -> None:
    print_message(f"Note: {message}")


def write_output(options: Namespace, build_table: Callable[[], Table], plot_figure: Callable[[], Figure]) -> None:
    """Write the table to standard output or, with --out, save the table or the figure according to its suffix."""
    if options.out is None:
        write_csv(build_table(), sys.stdout)
    elif options.out.suffix.lower() in TABLE_SUFFIXES:
        save_table(build_table(), options.out)
    else:
        _save_figure(options, plot_figure)


def _save_figure(options: Namespace, plot_figure: Callable[[], Figure]) -> None:
    """Save the figure to --out, and print its caption and methods text."""
    start_offscreen_application()
    settings = {"width_mm": options.width, "dpi": options.dpi, "is_greyscale": options.greyscale}
    figure = plot_figure()
    export_options = ExportOptions(**{name: value for name, value in settings.items() if value is not None})
    save_figure(figure, options.out, export_options)
    print_message(f"Caption: {figure.caption}\nMethods: {figure.methods_text}")
