"""The commands that manage the corpus library."""

import sys
from argparse import Namespace

from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.cli.downloads import add_report_bytes_flag, open_download_progress
from bertology_gui.cli.output import print_message, print_warning
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.tables.output import Table, write_csv
from bertology_gui.framework.library_corpora import warn_of_damaged_packs, warn_of_defects
lazy from bertology_gui.storage.corpus_download import download_corpus

_COLUMNS = (
    *("name", "installed", "title", "kind", "language", "megabytes"),
    *("licence", "non_commercial", "terms", "credit", "source", "folder"),
)


def add_commands(commands: Commands) -> None:
    subcommands = commands.add_parser("corpora", help="list, add or remove corpora").add_subparsers(required=True)
    add_command(subcommands, "list", run_list_command, "the corpora on this computer and in the catalogue")
    parser = add_command(subcommands, "add", run_add_command, "download a corpus")
    parser.add_argument("name", metavar="NAME", help="from the list, or any UD treebank, such as UD_Finnish-TDT")
    add_report_bytes_flag(parser)
    parser = add_command(subcommands, "remove", run_remove_command, "delete a downloaded corpus")
    parser.add_argument("name", metavar="NAME")


def run_list_command(_options: Namespace) -> None:
    """Print a row for each corpus in the library or the catalogue, and warn of damaged packs and defective files."""
    warn_of_damaged_packs(print_warning)
    corpus_entries = corpus_library.list_corpora()
    for corpus_entry in corpus_entries:
        warn_of_defects(corpus_entry, print_warning)
    rows = [
        (
            entry.name,
            "yes" if entry.is_installed else "no",
            entry.title,
            entry.kind,
            entry.language,
            entry.size_mb,
            entry.licence,
            "yes" if entry.is_non_commercial else "no",
            entry.terms,
            entry.credit,
            entry.origin,
            str(entry.directory) if entry.is_installed else "",
        )
        for entry in corpus_entries
    ]
    write_csv(Table(_COLUMNS, rows), sys.stdout)


def run_add_command(options: Namespace) -> None:
    """Download a corpus, and print its directory, licence and credit."""
    with open_download_progress(options) as report_bytes:
        corpus_entry = download_corpus(options.name, report_bytes)
    print_message(f"{corpus_entry.title} is in {corpus_entry.directory}")
    print_message(
        f"Licence: {corpus_entry.licence_with_terms}\nCredit: {corpus_entry.credit}\nSource: {corpus_entry.origin}"
    )
    warn_of_defects(corpus_entry, print_warning)


def run_remove_command(options: Namespace) -> None:
    """Delete the downloaded files of a corpus. A corpus in a pack cannot be removed separately."""
    corpus_entry = corpus_library.find_corpus(options.name)
    if corpus_entry and not corpus_entry.has_downloaded_files and (packed_item := corpus_entry.packed_item):
        raise InputError(
            f"{corpus_entry.title} is part of the pack “{packed_item.pack.title}”, and goes only with that."
        )
    if corpus_entry is None or not corpus_entry.has_downloaded_files:
        raise InputError(f"“{options.name}” is not on this computer. See: bertology corpora list")
    corpus_library.remove_corpus(corpus_entry)
    print_message(f"Removed {corpus_entry.title}")
