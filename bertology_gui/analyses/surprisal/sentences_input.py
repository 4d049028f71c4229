"""The input of the surprisal analysis: sentences that are typed, listed, or read from a file."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.sentence_files import SENTENCE_IMPORTER, SentenceFile
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.command_line.import_arguments import import_files, list_import_arguments
from bertology_gui.framework.inputs import SentenceInput, build_type_error, convert_sentence
from bertology_gui.framework.options import Parameter
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.text.sentence import Sentence

_TYPED_SENTENCE_INPUT = SentenceInput()


def _is_flat_collection(value: object) -> bool:
    """Return whether iterating over `value` yields its items. A mapping or a DataFrame yields its keys instead."""
    return isinstance(value, Iterable) and not isinstance(value, Mapping) and getattr(value, "ndim", 1) == 1


@dataclass(frozen=True, eq=False)
class SentencesInput(Parameter):
    """A `SentenceFile`: TEXT or --file. In Python a string is one sentence, a list is several, and a Path is a file."""

    def list_arguments(self) -> list[Argument]:
        file_argument = Argument("--file", type=Path, help="a sentence on each line, or a table")
        return [*_TYPED_SENTENCE_INPUT.list_arguments(), file_argument, *list_import_arguments(SENTENCE_IMPORTER)]

    def read_value(self, arguments: ParsedArguments) -> SentenceFile:
        if arguments.is_overridden("text") == arguments.is_overridden("--file"):
            raise InputError("Give either TEXT or --file.")
        if arguments.is_overridden("text"):
            return SentenceFile([_TYPED_SENTENCE_INPUT.read_value(arguments)])
        if arguments["--words"] or arguments["--second"]:
            raise InputError("--words and --second go with one typed sentence; a file has its own words.")
        return import_files(SENTENCE_IMPORTER, [arguments["--file"]], arguments)

    def write_value(self, value: SentenceFile, command_line: CommandLine) -> None:
        if len(value.sentences) == 1:
            _TYPED_SENTENCE_INPUT.write_value(value.sentences[0], command_line)
        else:
            command_line.add_unsaved_file("--file", "the sentences", "sentences.txt")

    def convert_value(self, value: Any) -> SentenceFile:
        if isinstance(value, SentenceFile):
            return value
        if isinstance(value, os.PathLike):
            return SENTENCE_IMPORTER.read_files([Path(value)], DEFAULT_PLAN, NULL_PROGRESS)
        if isinstance(value, str | Sentence):
            return SentenceFile([convert_sentence(self.name, value)])
        if not _is_flat_collection(value):
            raise build_type_error(self.name, "a string, a list of strings or the Path of a file", value)
        sentences = [
            convert_sentence(f"{self.name}[{index}]", raw_sentence) for index, raw_sentence in enumerate(value)
        ]
        if not sentences:
            raise build_type_error(self.name, "at least one sentence", value)
        return SentenceFile(sentences)
