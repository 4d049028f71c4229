"""The commands that manage models and train their probes."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bertology_gui.cli.analysis_runner import load_engine
from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.cli.downloads import add_report_bytes_flag, open_download_progress
from bertology_gui.cli.output import print_message, print_warning
from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError
from bertology_gui.formats.packs.pack_library import verify_packs
from bertology_gui.formats.tables.output import Table, write_csv
from bertology_gui.framework.command_line.output_paths import check_output
from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.library import list_models_with_probes
from bertology_gui.probes.store import PROBE_FILE_SUFFIX
lazy from bertology_gui.engine.hub.download import download_model
lazy from bertology_gui.probes.builtin_training import list_treebank_sources, train_builtin_probes

_COLUMNS = ("name", "installed", "kind", "language", "megabytes", "probes", "purpose")


def add_commands(commands: Commands, model_parser: ArgumentParser) -> None:
    """Add `models` and `train-probes`. `model_parser` is the parent parser with --model and --device."""
    subcommands = commands.add_parser("models", help="list, add or remove models").add_subparsers(required=True)
    add_command(subcommands, "list", run_list_command, "the models on this computer and in the catalogue")
    parser = add_command(subcommands, "add", run_add_command, "download a model, or add a folder")
    parser.add_argument("name", metavar="NAME|FOLDER")
    add_report_bytes_flag(parser)
    parser = add_command(subcommands, "remove", run_remove_command, "delete a downloaded model, or forget a folder")
    parser.add_argument("name", metavar="NAME|FOLDER")

    summary = "train the probes that ship with the program"
    parser = add_command(commands, "train-probes", run_train_probes_command, summary, model_parser)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="holds the treebanks")
    parser.add_argument("--multilingual", action="store_true", help="use all the treebanks, not only the English")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.safetensors")


def run_list_command(_options: Namespace) -> None:
    """Print a row for each model in the library or the catalogue, and warn of damaged packs."""
    for error_message in verify_packs(("models", "probes")):
        print_warning(error_message)
    models_with_probes = set(list_models_with_probes())
    rows = [
        (
            model_entry.name,
            "yes" if model_entry.directory else "no",
            "causal" if model_entry.is_causal else "masked",
            model_entry.language,
            model_entry.size_megabytes,
            "yes" if {model_entry.name, model_entry.original_name} & models_with_probes else "no",
            model_entry.purpose,
        )
        for model_entry in library.list_models()
    ]
    write_csv(Table(_COLUMNS, rows), sys.stdout)


def run_add_command(options: Namespace) -> None:
    """Register the directory that NAME gives or, if there is none, download the model of that name."""
    model_directory = Path(options.name).expanduser()
    if model_directory.is_dir():
        print_message(f"Added {library.register_model_directory(model_directory).name}")
        return
    with open_download_progress(options) as report_bytes:
        download_model(options.name, report_bytes)
    print_message(f"{library.locate_model(options.name).name} is ready, and needs no network from now on.")


def run_remove_command(options: Namespace) -> None:
    """Delete the default revision of a downloaded model, or unregister a directory without deleting it."""
    model_name = library.resolve_model_name(options.name)
    candidate_names = (model_name, str(Path(options.name).expanduser().resolve()))
    model_entry = next(
        (entry for entry in library.list_models() if entry.name in candidate_names and entry.directory), None
    )
    if model_entry is None and library.has_ambiguous_revisions(model_name):
        raise InputError(f"{model_name} has several revisions, and none is the default. Delete one with: hf cache rm")
    if model_entry is None:
        raise InputError(f"“{options.name}” is not in the library. See: bertology models list")
    library.remove_model(model_entry)
    revision_suffix = f", revision {model_entry.revision[:12]}" if model_entry.revision else ""
    print_message(f"Removed {model_entry.name}{revision_suffix}")
    if not model_entry.is_local_directory and model_entry.directory and any(model_entry.directory.parent.glob("*")):
        print_message(f"Its other revisions remain in {model_entry.directory.parent}")


def run_train_probes_command(options: Namespace) -> None:
    """Train the built-in probes on the treebanks in --data, save them to --out, and list the excluded sentences."""
    check_output(options.out, (PROBE_FILE_SUFFIX,))
    engine = load_engine(options)
    sources = list_treebank_sources(options.multilingual)
    with open_terminal_progress() as progress:
        exclusion_messages = train_builtin_probes(engine, options.data, sources, options.out, ProbeConfig(), progress)
    for message in exclusion_messages:
        print_message(f"Left out: {message}")
