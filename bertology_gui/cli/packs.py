"""The commands that make packs, and install, check, list or remove them."""

import sys
from argparse import Namespace
from pathlib import Path

from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.cli.output import print_message, print_warning
from bertology_gui.engine.hub.library import locate_model
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import list_directory_files
from bertology_gui.formats.packs import pack_library
from bertology_gui.formats.packs.manifest import PACK_SUFFIX, PackManifest, format_byte_count
from bertology_gui.formats.tables.output import Table, write_csv
from bertology_gui.framework.command_line.output_paths import check_output
from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress
from bertology_gui.framework.library_corpora import find_installed_corpus
lazy from bertology_gui.formats.packs.reader import open_pack
lazy from bertology_gui.formats.packs.writer import PackSource
lazy from bertology_gui.framework.pack_contents import (
    apply_licence_and_credit,
    build_corpus_source,
    build_file_source,
    build_model_source,
    make_pack,
)

_COLUMNS = ("pack", "id", "status", "kind", "title", "bytes", "licence", "credit", "place")


def add_commands(commands: Commands) -> None:
    summary = "put models, probes, corpora, stimuli and lessons in one pack, for computers without a network"
    parser = add_command(commands, "pack", run_pack_command, summary)
    for flag, value_type, metavar, help_text in (
        ("--model", str, "NAME|FOLDER", "models on this computer"),
        ("--probes", Path, "FILE", "probes that you trained; the built-in ones come with the program"),
        ("--corpus", Path, "NAME|FILE|FOLDER", "from the corpus library, or your own; a folder is one corpus"),
        ("--stimuli", Path, "FILE", "tables of stimuli, data sets and texts"),
        ("--lesson", Path, "FILE.md", "lessons"),
    ):
        parser.add_argument(
            flag, type=value_type, nargs="+", action="extend", default=[], metavar=metavar, help=help_text
        )
    parser.add_argument("--out", type=Path, required=True, metavar=f"NAME{PACK_SUFFIX}")
    parser.add_argument("--folder", action="store_true", help="a folder, which can be used without installing it")
    parser.add_argument("--title", help="default: the name of --out")
    parser.add_argument("--licence", default="", help="of your own files, such as “CC BY 4.0”")
    parser.add_argument("--credit", default="", help="who made your own files")

    subcommands = commands.add_parser("packs", help="list, add, check or remove packs").add_subparsers(required=True)
    add_command(subcommands, "list", run_list_command, "what is in the packs on this computer")
    parser = add_command(subcommands, "add", run_add_command, "install a pack")
    parser.add_argument("path", type=Path, metavar="FILE|FOLDER")
    parser = add_command(subcommands, "check", run_check_command, "verify a pack, and list its contents")
    parser.add_argument("path", type=Path, metavar="FILE|FOLDER")
    parser = add_command(subcommands, "remove", run_remove_command, "delete an installed pack")
    parser.add_argument("name", metavar="TITLE|ID")


def _resolve_corpus_source(path: Path) -> PackSource:
    """Return the source for a value of --corpus: a name in the corpus library, a file or a directory."""
    if corpus_entry := find_installed_corpus(path, print_warning):
        return build_corpus_source(corpus_entry)
    return build_file_source("corpora", list_directory_files(path) if path.is_dir() else [path])


def _collect_sources(options: Namespace) -> list[PackSource]:
    """Return a source for each item that the flags name, with --licence and --credit applied."""
    sources = [build_model_source(locate_model(name)) for name in options.model]
    sources += [build_file_source("probes", [path]) for path in options.probes]
    sources += [_resolve_corpus_source(path) for path in options.corpus]
    sources += [build_file_source("stimuli", [path]) for path in options.stimuli]
    sources += [build_file_source("lessons", [path]) for path in options.lesson]
    return [apply_licence_and_credit(source, options.licence, options.credit) for source in sources]


def _format_contents(manifest: PackManifest) -> str:
    return f"{manifest.summary} ({format_byte_count(manifest.size)})"


def _print_item_table(packs_with_status: list[tuple[pack_library.Pack, str]]) -> None:
    """Print a row for each item of each pack."""
    rows = []
    for pack, status in packs_with_status:
        for pack_item in pack.manifest.items:
            item_path = pack.path / pack_item.directory if pack.path.is_dir() else pack.path
            item_cells = (
                pack_item.kind,
                pack_item.title,
                pack_item.size,
                pack_item.licence,
                pack_item.credit,
                str(item_path),
            )
            rows.append((pack.title, pack.manifest.pack_id, status, *item_cells))
    write_csv(Table(_COLUMNS, rows), sys.stdout)


def run_pack_command(options: Namespace) -> None:
    """Write a pack to --out, and print the licence of each item."""
    output_path = options.out
    allowed_suffixes = [PACK_SUFFIX]
    if options.folder:
        allowed_suffixes.append(output_path.suffix.lower())  # A directory may have any name.
    check_output(output_path, allowed_suffixes)
    sources = _collect_sources(options)
    if not sources:
        raise InputError("Say what goes in the pack, with --model, --probes, --corpus, --stimuli or --lesson.")
    title = options.title or output_path.name.removesuffix(PACK_SUFFIX)
    with open_terminal_progress() as progress:
        manifest = make_pack(title, sources, output_path, options.folder, progress)
    for pack_item in manifest.items:
        print_message(f"{pack_item.title}. Licence: {pack_item.licence}")
    print_message(f"Made {output_path}: {_format_contents(manifest)}")


def run_list_command(_options: Namespace) -> None:
    """Print the items of the packs that are in use or can be installed, and warn of damaged packs."""
    for error_message in (*pack_library.find_unreadable_packs().values(), *pack_library.verify_packs()):
        print_warning(error_message)
    packs_with_status = [(pack, "installed" if pack.is_installed else "in place") for pack in pack_library.list_packs()]
    packs_with_status += [(pack, "not installed") for pack in pack_library.list_installable_packs()]
    _print_item_table(packs_with_status)


def run_add_command(options: Namespace) -> None:
    """Install a pack into the user's library."""
    with open_terminal_progress() as progress:
        pack = pack_library.install_pack(options.path, progress)
    print_message(f"Installed “{pack.title}”: {_format_contents(pack.manifest)}")


def run_check_command(options: Namespace) -> None:
    """Verify the sizes and then the checksums of a pack's files, and print its items."""
    with open_pack(options.path) as reader, open_terminal_progress() as progress:
        pack_items = reader.manifest.items
        for pack_item in pack_items:
            reader.verify_sizes(pack_item)
            reader.verify_no_extra_files(pack_item)
        for pack_item, item_progress in zip(
            pack_items, progress.create_subtasks([item.size for item in pack_items]), strict=True
        ):
            reader.verify_item(pack_item, item_progress)
    _print_item_table([(pack_library.Pack(reader.path, reader.manifest), "sound")])
    print_message(f"“{reader.manifest.title}” is whole: {_format_contents(reader.manifest)}")


def run_remove_command(options: Namespace) -> None:
    """Uninstall the one pack with the given title or id. Installed packs take precedence over those used in place."""
    matching_packs = [pack for pack in pack_library.list_packs() if options.name in (pack.title, pack.manifest.pack_id)]
    if any(pack.is_installed for pack in matching_packs):
        matching_packs = [pack for pack in matching_packs if pack.is_installed]
    if len(matching_packs) != 1:
        message_prefix = "Several packs are" if matching_packs else "No pack is"
        raise InputError(f"{message_prefix} called “{options.name}”. Give an id from: bertology packs list")
    (pack,) = matching_packs
    pack_library.uninstall_pack(pack.path)
    print_message(f"Removed “{pack.title}”")
