"""Checking where a command will write, before the work rather than after it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import validate_suffix
from bertology_gui.framework.command_line.arguments import ParsedArguments


def check_output(output_path: Path | None, suffixes: Sequence[str], input_paths: Iterable[Path | None] = ()) -> None:
    """Raise an InputError unless `output_path` has one of `suffixes`, lies in a directory, and is no input."""
    if output_path is None:
        return
    validate_suffix(output_path, suffixes)
    if not output_path.parent.is_dir():
        raise InputError(f"Cannot write {output_path}: there is no folder {output_path.parent}.")
    for input_path in input_paths:
        if input_path and output_path.exists() and input_path.exists() and output_path.samefile(input_path):
            raise InputError(f"Writing {output_path} would overwrite the input file {input_path}. Choose another name.")


def check_save_path(arguments: ParsedArguments, suffix: str) -> None:
    """Check --save, which stores what was learnt about the intact model."""
    if arguments["--save"] and arguments.namespace.off:
        raise InputError("--save cannot go with --off: what it saves would later be taken for the intact model's.")
    check_output(arguments["--save"], (suffix,))
