"""The subcommands of the analyses, built from their specs."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bertology_gui.analyses.registry import list_specs
from bertology_gui.cli.analysis_runner import run_analysis_command
from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.cli.output import print_warning
from bertology_gui.framework.command_line.arguments import Argument, ParsedArguments
from bertology_gui.framework.spec import AnySpec, Command


def _parse_heads(text: str) -> list[tuple[int, int]]:
    if not re.fullmatch(r"\d{1,4}-\d{1,4}(, ?\d{1,4}-\d{1,4})*", text):
        raise ArgumentTypeError(f"heads must be written as 8-10,8-11; got {text!r}")
    return [(int(layer), int(head)) for layer, head in re.findall(r"(\d+)-(\d+)", text)]


def build_shared_parser(model_parser: ArgumentParser) -> ArgumentParser:
    """Return the parent parser with the flags that every analysis takes: the model, ablated heads and the output."""
    parser = ArgumentParser(add_help=False, parents=[model_parser])
    parser.add_argument(
        "--off", type=_parse_heads, action="extend", default=[], metavar="8-10,8-11", help="heads to ablate"
    )
    output = parser.add_argument_group("output")
    output.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv .xlsx .pdf .svg .png; a tree also .tex .conllu, a head .tex"
    )
    output.add_argument("--width", type=float, metavar="MM", help="a figure's width (default: 160, a page)")
    output.add_argument("--dpi", type=int, help="a PNG's resolution (default: 300)")
    output.add_argument("--greyscale", action="store_true")
    return parser


def _format_help(argument: Argument) -> str:
    help_text = argument.settings.get("help", "")
    default = argument.settings.get("default")
    if isinstance(default, bool | list) or default in (None, "") or "default" in help_text:
        return help_text
    return f"{help_text} (default: {default})".strip()


def _merge_arguments(arguments: Sequence[Argument], is_in_every_spec: bool) -> dict[str, Any]:
    """Return the `add_argument` settings of one flag that several analyses of a command declare."""
    settings = dict(arguments[0].settings)
    help_texts = dict.fromkeys(filter(None, map(_format_help, arguments)))
    settings["help"] = "; or ".join(help_texts).replace("%", "%%")
    if all("choices" in argument.settings for argument in arguments):
        settings["choices"] = [
            *dict.fromkeys(choice for argument in arguments for choice in argument.settings["choices"])
        ]
    if any(argument.settings.get("default") != settings.get("default") for argument in arguments):
        settings["default"] = None
    settings.pop("required", None)
    is_required = is_in_every_spec and all(argument.settings.get("required") for argument in arguments)
    if not arguments[0].is_positional:
        settings["required"] = is_required
    elif not is_required and "nargs" in settings:
        settings["nargs"] = "*"
        settings["default"] = []
    elif not is_required:
        settings["nargs"] = "?"
    return settings


def _run_command(specs: Sequence[AnySpec], actions: dict[str, Any], namespace: Namespace) -> None:
    values = {flag: getattr(namespace, action.dest) for flag, action in actions.items()}
    overridden_flags = [flag for flag, action in actions.items() if values[flag] != action.default]
    run_analysis_command(specs, ParsedArguments(values, overridden_flags, namespace, print_warning))


def _add_analysis_command(
    commands: Commands, command: Command, specs: Sequence[AnySpec], shared_parser: ArgumentParser
) -> None:
    arguments_by_flag: dict[str, list[Argument]] = {}
    for spec in specs:
        for argument in spec.list_arguments():
            arguments_by_flag.setdefault(argument.flag, []).append(argument)
    actions: dict[str, Any] = {}
    parser = add_command(commands, command.name, partial(_run_command, specs, actions), command.summary, shared_parser)
    groups: dict[str, ArgumentParser | _ArgumentGroup] = {"": parser}
    for flag, arguments in arguments_by_flag.items():
        heading = arguments[0].group
        if heading not in groups:
            groups[heading] = parser.add_argument_group(heading)
        actions[flag] = groups[heading].add_argument(flag, **_merge_arguments(arguments, len(arguments) == len(specs)))


def add_commands(commands: Commands, shared_parser: ArgumentParser) -> None:
    """Add a subcommand for each `Command` of the registered specs."""
    specs_by_command: dict[Command, list[AnySpec]] = {}
    for spec in list_specs():
        if spec.command:
            specs_by_command.setdefault(spec.command, []).append(spec)
    for command, specs in specs_by_command.items():
        _add_analysis_command(commands, command, specs, shared_parser)
