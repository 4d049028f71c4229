"""Command-line arguments as data: their declaration, their parsed values, and a command line that states them."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.text.shell_quoting import Shell, join_arguments


class Argument:
    """One flag such as `--seed`, or a positional argument if `flag` has no dashes.

    `settings` are the keyword arguments of argparse's `add_argument`. `group` is a heading in `--help`.
    """

    def __init__(self, flag: str, group: str = "", **settings: Any) -> None:
        self.flag = flag
        self.group = group
        self.settings = settings

    @property
    def is_positional(self) -> bool:
        return not self.flag.startswith("-")


@dataclass
class ParsedArguments:
    """The values that a command was given.

    `values` holds every flag of the command, and `overridden_flags` those that differ from their default.
    Readers append the files that they open to `input_paths`, so that no output overwrites one.
    """

    values: Mapping[str, Any]
    overridden_flags: Sequence[str]
    namespace: Namespace
    warn: Callable[[str], None]
    input_paths: list[Path] = field(default_factory=list)

    def __getitem__(self, flag: str) -> Any:
        return self.values[flag]

    def is_overridden(self, flag: str) -> bool:
        return flag in self.overridden_flags


@dataclass(frozen=True)
class SourceFile:
    """A file that is open in a view, and the plan by which it was read."""

    path: Path
    plan: ImportPlan


@dataclass
class CommandLine:
    """A command line under construction.

    `source_files` are the view's open files by use, which is their flag without the dashes.
    `notes` say what the user must do first, or what the command leaves out.
    """

    name: str
    source_files: Mapping[str, SourceFile] = field(default_factory=dict)
    positionals: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_argument(self, flag: str, value: Any = True) -> None:
        """Append `flag` with `value`. True gives the flag alone, and a list or tuple gives several values."""
        values = [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]
        if not flag.startswith("-"):
            self.positionals += values
        elif value is True:
            self.options.append(flag)
        elif any(text.startswith("-") for text in values):
            # A value that looks like a flag must be attached to its own.
            self.options += [f"{flag}={text}" for text in values]
        else:
            self.options += [flag, *values]

    def add_plan(self, plan: ImportPlan) -> None:
        self.options += plan.to_arguments()

    def add_unsaved_file(self, flag: str, description: str, file_name: str) -> None:
        """Append `flag` for data that exists only in the window, with a note to save it as `file_name`."""
        self.notes.append(f"First save {description} as {file_name}.")
        self.add_argument(flag, file_name)

    def add_placeholder_file(self, flag: str) -> None:
        """Append `flag` for built-in data that no command can name."""
        self.notes.append("This view's examples are not from a file: put your own in the place of FILE.")
        self.add_argument(flag, "FILE")

    @property
    def arguments(self) -> list[str]:
        """The arguments after the program's name."""
        if any(text.startswith("-") for text in self.positionals):
            return [self.name, *self.options, "--", *self.positionals]
        return [self.name, *self.positionals, *self.options]

    def format_for_shell(self, shell: Shell) -> str:
        return join_arguments(["bertology", *self.arguments], shell)
