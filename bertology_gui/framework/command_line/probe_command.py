"""What label probes and tree probes share as analyses of the `probe` command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bertology_gui.errors import InputError
from bertology_gui.framework.command_line.arguments import Argument, ParsedArguments
from bertology_gui.framework.command_line.output_paths import check_save_path
from bertology_gui.framework.options import Option
from bertology_gui.framework.spec import Command
from bertology_gui.probes import store
from bertology_gui.probes.library import find_default_probe_file

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

PROBE_COMMAND = Command("probe", "train and test probes on every layer; with --test alone, test those that exist")
PROBE_ARGUMENTS = (
    Argument("--task", nargs="+", default=["upos"], help="upos, xpos, deprel, Case, ner, trees, and more"),
    Argument("--save", type=Path, metavar=f"FILE{store.PROBE_FILE_SUFFIX}", help="keep the trained probes"),
)
DETAIL_LAYER = Option("--layer", "with --by (default: the best on development data)")
# Stands in a request for whichever probes the model has for the task, until the model is loaded.
DEFAULT_PROBES = Path("default probes")


def apply_test_only_mode(request: Any, arguments: ParsedArguments, training_flags: Sequence[str]) -> Any:
    """Return `request`, set to test the model's existing probes if the command names a test file alone.

    Raises an InputError if nothing is to be trained and yet --save or one of `training_flags` is given.
    """
    check_save_path(arguments, store.PROBE_FILE_SUFFIX)
    has_training_data = any(map(arguments.is_overridden, ("--train", "--dev", "--file")))
    if has_training_data and not request.probe_path:
        return request
    for flag in filter(arguments.is_overridden, ("--save", *training_flags)):
        raise InputError(f"{flag} needs probes to be trained: give --train or --file, and leave out --probes.")
    return replace(request, probe_path=request.probe_path or DEFAULT_PROBES)


def resolve_default_probes(engine: Engine, request: Any, task: str) -> Any:
    """Return `request` with the model's own probes for `task` in place of `DEFAULT_PROBES`."""
    if request.probe_path == DEFAULT_PROBES:
        return replace(request, probe_path=find_default_probe_file(engine, task))
    return request


def check_detail_layer(engine: Engine, layer: int | None) -> None:
    if layer is not None and not 0 <= layer <= engine.layer_count:
        raise InputError(f"There is no layer {layer}: this model has layers 0 to {engine.layer_count}.")


def save_probes(results: Sequence[Any], arguments: ParsedArguments) -> list[Path]:
    """Write the probes of the one result to --save, if that is given, and return the paths written."""
    if not arguments["--save"]:
        return []
    results[0].probes.save_file(arguments["--save"])
    return [arguments["--save"]]
