"""The inputs of the analogy analyses: the words of one analogy, and a set of questions."""

import os
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import list_directory_files
from bertology_gui.formats.datasets.analogy_questions import (
    MAX_QUESTIONS,
    AnalogyQuestion,
    AnalogyQuestionSet,
    parse_analogy,
    read_analogy_questions,
)
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.inputs import build_type_error
from bertology_gui.framework.library_corpora import resolve_paths
from bertology_gui.framework.options import Parameter
from bertology_gui.framework.word_options import is_string_sequence
from bertology_gui.text.segmentation import normalize_text_cached

_DEFAULT_SECTION = "Questions"


def read_question_file(path: Path) -> AnalogyQuestionSet:
    """Read the questions in the file `path`, or in the first file of the directory `path`."""
    return read_analogy_questions(list_directory_files(path)[0] if path.is_dir() else path)


@dataclass(frozen=True, eq=False)
class AnalogyInput(Parameter):
    """The words a, b and c, and optionally the expected answer. Python may give a list, or "a : b :: c"."""

    def list_arguments(self) -> list[Argument]:
        return [Argument("words", nargs="*", metavar="WORD", help="a, b, c, and optionally the expected answer")]

    def read_value(self, arguments: ParsedArguments) -> Any:
        return parse_analogy("\t".join(arguments["words"]))

    def write_value(self, value: tuple[str, ...], command_line: CommandLine) -> None:
        command_line.add_argument("words", value)

    def convert_value(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            return parse_analogy(value)
        if not is_string_sequence(value) or len(value) not in (3, 4):
            raise build_type_error(self.name, "three words, and optionally the expected answer", value)
        return tuple(value)


@dataclass(frozen=True, eq=False)
class AnalogyQuestionsInput(Parameter):
    """An `AnalogyQuestionSet`: --file, which may name a set of the corpus library.

    Python may also give a list of questions, or a dict of such lists by section. A question is a list of four words,
    or a string of them.
    """

    def list_arguments(self) -> list[Argument]:
        return [Argument("--file", type=Path, help="questions in word2vec's format, or the library name analogies")]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not arguments["--file"]:
            return MISSING
        paths = resolve_paths(arguments["--file"], arguments.warn)
        arguments.input_paths += paths
        return read_analogy_questions(paths[0])

    def write_value(self, value: AnalogyQuestionSet, command_line: CommandLine) -> None:
        if source_file := command_line.source_files.get("file"):
            command_line.add_argument("--file", source_file.path)
        else:
            command_line.add_placeholder_file("--file")

    def convert_value(self, value: Any) -> AnalogyQuestionSet:
        if isinstance(value, AnalogyQuestionSet):
            return value
        if isinstance(value, str | os.PathLike):
            return read_question_file(resolve_paths(value)[0])
        questions_by_section = value if isinstance(value, Mapping) else {_DEFAULT_SECTION: value}
        questions = []
        for section, section_questions in questions_by_section.items():
            if not isinstance(section_questions, list | tuple):
                raise build_type_error(self.name, "a path, a list of questions or a dict of lists by section", value)
            questions += [self._convert_question(str(section), question) for question in section_questions]
        if not 1 <= len(questions) <= MAX_QUESTIONS:
            raise InputError(f"{self.name} must have from 1 to {MAX_QUESTIONS:,} questions; got {len(questions):,}.")
        return AnalogyQuestionSet("the given questions", questions)

    def _convert_question(self, section: str, question: Any) -> AnalogyQuestion:
        words = parse_analogy(question) if isinstance(question, str) else question
        if not is_string_sequence(words) or len(words) != 4:
            raise build_type_error(f"Each item of {self.name}", "four words", question)
        return AnalogyQuestion(section, *map(normalize_text_cached, words))
