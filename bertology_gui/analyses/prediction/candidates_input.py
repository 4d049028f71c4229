"""The list of words whose probabilities a prediction compares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.inputs import build_type_error
from bertology_gui.framework.options import Parameter
from bertology_gui.text.segmentation import split_list

_CANDIDATES_FLAG = "--candidates"


def format_candidates(candidates: Sequence[str]) -> str:
    """Return the non-empty `candidates`, separated by commas."""
    return ", ".join(filter(None, candidates))


@dataclass(frozen=True, eq=False)
class CandidatesInput(Parameter):
    """A tuple of words. A command's arguments and a Python string are split at commas; the items of a list are not."""

    def list_arguments(self) -> list[Argument]:
        return [Argument(_CANDIDATES_FLAG, nargs="+", default=[], metavar="WORD", help="words to compare")]

    def read_value(self, arguments: ParsedArguments) -> tuple[str, ...]:
        return self.convert_value(" | ".join(arguments[_CANDIDATES_FLAG]))

    def write_value(self, value: Sequence[str], command_line: CommandLine) -> None:
        if candidates_text := format_candidates(value):
            command_line.add_argument(_CANDIDATES_FLAG, candidates_text)

    def convert_value(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            return tuple(split_list(value))
        if isinstance(value, Iterable):
            words = tuple(value)
            if all(isinstance(word, str) for word in words):
                return words
        raise build_type_error(self.name, "a list of words, or a string in which commas separate them", value)
