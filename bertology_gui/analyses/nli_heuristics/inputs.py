"""The two optional data sets of inference pairs, on the command line and in Python."""

from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from bertology_gui.formats.datasets.examples import ExampleDataset, read_examples
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.inputs import ExamplesInput
from bertology_gui.framework.library_corpora import resolve_paths

# The key of the ordinary pairs among a view's files. Projects store it.
ORDINARY_DATASET_ROLE = "ordinary"
_ORDINARY_FLAG = f"--{ORDINARY_DATASET_ROLE}"


@dataclass(frozen=True, eq=False)
class ChallengePairsInput(ExamplesInput):
    """The pairs of --file, or None for the built-in templates."""

    def write_value(self, value: ExampleDataset | None, command_line: CommandLine) -> None:
        if value is not None:
            super().write_value(value, command_line)


@dataclass(frozen=True, eq=False)
class OrdinaryPairsInput(ExamplesInput):
    """The pairs of --ordinary, or None. The command's import options apply only to --file."""

    def list_arguments(self) -> list[Argument]:
        return [Argument(_ORDINARY_FLAG, type=Path, metavar="FILE", help=self.help)]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not arguments[_ORDINARY_FLAG]:
            return MISSING
        path = resolve_paths(arguments[_ORDINARY_FLAG], arguments.warn)[0]
        arguments.input_paths.append(path)
        return read_examples(path)

    def write_value(self, value: ExampleDataset | None, command_line: CommandLine) -> None:
        if value is None:
            return
        source_file = command_line.source_files.get(ORDINARY_DATASET_ROLE)
        if source_file is None:
            command_line.add_placeholder_file(_ORDINARY_FLAG)
            return
        command_line.add_argument(_ORDINARY_FLAG, source_file.path)
        if source_file.plan != DEFAULT_PLAN:
            command_line.notes.append(
                f"{_ORDINARY_FLAG} takes no import options: head its columns premise, hypothesis and label."
            )
