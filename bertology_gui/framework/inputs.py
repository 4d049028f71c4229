"""The inputs of analyses: typed sentences, corpora, data sets and running texts."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER
from bertology_gui.formats.corpus import SPLIT_NAMES, Corpus, open_corpus
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER, ExampleDataset, read_examples
from bertology_gui.formats.datasets.running_texts import TEXT_IMPORTER, RunningTextSet, parse_typed_text
from bertology_gui.formats.files import read_text
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.command_line.import_arguments import build_plan, import_files, list_import_arguments
from bertology_gui.framework.library_corpora import PathLike, WarningCallback, resolve_paths
from bertology_gui.framework.options import Parameter
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.text.sentence import Sentence
from bertology_gui.warning import issue_warning


def build_type_error(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} must be {expected}; got {value!r:.200}.")


def convert_sentence(name: str, value: Any) -> Sentence:
    """Return the sentence for a string, or for a pair of strings that the model reads as one input."""
    if isinstance(value, Sentence):
        return value
    parts = value if isinstance(value, tuple | list) else [value]
    if len(parts) not in (1, 2) or not all(isinstance(part, str) for part in parts):
        raise build_type_error(name, "a string or a pair of strings", value)
    return Sentence.typed(*parts)


def load_corpus(
    source: PathLike | Sequence[PathLike],
    plan: ImportPlan = DEFAULT_PLAN,
    warn: WarningCallback = issue_warning,
    split_names: Sequence[str] = (),
) -> Corpus:
    """Open files or a corpus of the library, and pass its warnings to `warn`. `split_names` has one for each file."""
    corpus = open_corpus(resolve_paths(source, warn, as_directory=bool(split_names)), split_names, plan=plan)
    for message in corpus.all_warnings:
        warn(message)
    return corpus


def _apply_boundaries(sentence: Sentence, words_text: str | None) -> Sentence:
    """Return `sentence` segmented as in `words_text`, where | separates the words, or unchanged without it."""
    return sentence.replace_boundaries(words_text.split("|")) if words_text else sentence


def _write_boundaries(sentence: Sentence, flag: str, command_line: CommandLine) -> None:
    """Append `flag` with the words of `sentence`, unless it has the default segmentation."""
    if sentence.surface_forms != Sentence.typed(*sentence.segment_texts).forms:
        command_line.add_argument(flag, "|".join(sentence.surface_forms))
    if sentence.forms != sentence.surface_forms:
        command_line.notes.append("The treebank divides a written word here, which typed text cannot.")


@dataclass(frozen=True, eq=False)
class SentenceInput(Parameter):
    """A typed `Sentence`: TEXT, with --second and --words."""

    def list_arguments(self) -> list[Argument]:
        return [
            Argument("text", metavar="TEXT", required=True),
            Argument("--second", default="", metavar="TEXT", help="the second sentence of a pair"),
            Argument("--words", metavar="A|B|C", help='your own word boundaries, as in "She|did|n\'t|go"'),
        ]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not arguments.is_overridden("text"):
            return MISSING
        return _apply_boundaries(Sentence.typed(arguments["text"], arguments["--second"]), arguments["--words"])

    def write_value(self, value: Sentence, command_line: CommandLine) -> None:
        command_line.add_argument("text", value.segment_texts[0])
        if len(value.segment_texts) > 1:
            command_line.add_argument("--second", value.segment_texts[1])
        _write_boundaries(value, "--words", command_line)

    def convert_value(self, value: Any) -> Sentence:
        return convert_sentence(self.name, value)


@dataclass(frozen=True, eq=False)
class OtherSentenceInput(Parameter):
    """A second `Sentence` to compare with the main one, which the model reads on its own: `flag`, --other-words."""

    flag: str
    help: str

    def list_arguments(self) -> list[Argument]:
        return [
            Argument(self.flag, metavar="TEXT", help=self.help),
            Argument("--other-words", metavar="A|B|C", help=f"your own word boundaries for {self.flag}"),
        ]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not arguments.is_overridden(self.flag):
            return MISSING
        return _apply_boundaries(Sentence.typed(arguments[self.flag]), arguments["--other-words"])

    def write_value(self, value: Sentence, command_line: CommandLine) -> None:
        command_line.add_argument(self.flag, value.text)
        _write_boundaries(value, "--other-words", command_line)

    def convert_value(self, value: Any) -> Sentence:
        return convert_sentence(self.name, value)


@dataclass(frozen=True, eq=False)
class CorpusInput(Parameter):
    """A `Corpus`: --file or, if `has_splits`, --train, --dev and --test instead."""

    has_splits: bool = False

    def list_arguments(self) -> list[Argument]:
        help_text = "files, a folder or a library name"
        arguments = [Argument("--file", type=Path, nargs="+", required=not self.has_splits, help=help_text)]
        if self.has_splits:
            arguments += [Argument(f"--{split}", type=Path, metavar="FILE") for split in SPLIT_NAMES]
        return [*arguments, *list_import_arguments(CORPUS_IMPORTER)]

    def read_value(self, arguments: ParsedArguments) -> Any:
        paths_by_split = {
            split: arguments[f"--{split}"] for split in SPLIT_NAMES if arguments.is_overridden(f"--{split}")
        }
        if self.has_splits and bool(paths_by_split) == arguments.is_overridden("--file"):
            raise InputError("Name the corpus either with --file, or with --train, --dev and --test.")
        paths = arguments["--file"] or list(paths_by_split.values())
        if not paths:
            return MISSING
        plan = build_plan(arguments.namespace)
        if len(paths_by_split) > 1:
            corpus = load_corpus(paths, plan, arguments.warn, list(paths_by_split))
        else:
            corpus = load_corpus(paths, plan, arguments.warn)
        arguments.input_paths += corpus.paths
        return corpus

    def write_value(self, value: Corpus, command_line: CommandLine) -> None:
        if value.paths:
            command_line.add_argument("--file", value.paths)
        else:
            command_line.add_placeholder_file("--file")
        command_line.add_plan(value.plan)

    def convert_value(self, value: Any) -> Corpus:
        if isinstance(value, Corpus):
            return value
        if not isinstance(value, str | os.PathLike | list | tuple):
            raise build_type_error(self.name, "a corpus, its paths or its name in the library", value)
        return load_corpus(value)


@dataclass(frozen=True, eq=False)
class ExamplesInput(Parameter):
    """An `ExampleDataset`: --file, which may name a set of the corpus library or of `built_in_sets`."""

    help: str = ""
    built_in_sets: Mapping[str, Callable[[], ExampleDataset]] = field(default_factory=dict)

    def _find_built_in_set(self, path: Path) -> ExampleDataset | None:
        if str(path) in self.built_in_sets and not path.exists():
            return self.built_in_sets[str(path)]()
        return None

    def list_arguments(self) -> list[Argument]:
        return [Argument("--file", type=Path, help=self.help), *list_import_arguments(EXAMPLE_IMPORTER)]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not (path := arguments["--file"]):
            return MISSING
        if examples := self._find_built_in_set(path):
            return examples
        return import_files(EXAMPLE_IMPORTER, resolve_paths(path, arguments.warn)[:1], arguments)

    def write_value(self, value: ExampleDataset, command_line: CommandLine) -> None:
        if source_file := command_line.source_files.get("file"):
            command_line.add_argument("--file", source_file.path)
            command_line.add_plan(source_file.plan)
            return
        for name, build_examples in self.built_in_sets.items():
            if build_examples().items == value.items:
                command_line.add_argument("--file", name)
                return
        command_line.add_placeholder_file("--file")

    def convert_value(self, value: Any) -> ExampleDataset:
        if isinstance(value, ExampleDataset):
            return value
        if not isinstance(value, str | os.PathLike):
            raise build_type_error(self.name, "a data set, its path or its name in the library", value)
        return self._find_built_in_set(Path(value)) or read_examples(resolve_paths(value)[0])


@dataclass(frozen=True, eq=False)
class TextsInput(Parameter):
    """A `RunningTextSet`: --file, or TEXT if `accepts_typed_text`. In Python a string is text, and a Path a file."""

    help: str = ""
    accepts_typed_text: bool = False

    def list_arguments(self) -> list[Argument]:
        arguments = [Argument("--file", type=Path, help=self.help), *list_import_arguments(TEXT_IMPORTER)]
        if self.accepts_typed_text:
            arguments.append(Argument("text", metavar="TEXT"))
        return arguments

    def read_value(self, arguments: ParsedArguments) -> Any:
        has_typed_text = self.accepts_typed_text and arguments.is_overridden("text")
        if has_typed_text and arguments["--file"]:
            raise InputError("Give either TEXT or --file, not both.")
        if has_typed_text:
            return parse_typed_text(arguments["text"])
        if arguments["--file"]:
            return import_files(TEXT_IMPORTER, resolve_paths(arguments["--file"], arguments.warn), arguments)
        return MISSING

    def write_value(self, value: RunningTextSet, command_line: CommandLine) -> None:
        if source_file := command_line.source_files.get("file"):
            command_line.add_argument("--file", source_file.path)
            command_line.add_plan(source_file.plan)
        elif self.accepts_typed_text and len(value.texts) == 1:
            command_line.add_argument("text", " ".join(value.texts[0].words))
        else:
            command_line.add_unsaved_file("--file", "the text", "text.txt")

    def convert_value(self, value: Any) -> RunningTextSet:
        if isinstance(value, RunningTextSet):
            return value
        if isinstance(value, str):
            return parse_typed_text(value)
        if not isinstance(value, os.PathLike):
            raise build_type_error(self.name, "a string of text or the Path of a file", value)
        return TEXT_IMPORTER.read_files(resolve_paths(value), DEFAULT_PLAN, NULL_PROGRESS)


@dataclass(frozen=True, eq=False)
class FileInput(Parameter):
    """A value that the command line reads from the file after `flag`, and that the window holds without a file.

    `description` and `file_name` complete the note "First save … as …".
    """

    flag: str
    help: str
    description: str
    file_name: str

    @abstractmethod
    def read_file(self, path: Path) -> Any: ...

    def list_arguments(self) -> list[Argument]:
        return [Argument(self.flag, type=Path, metavar="FILE", help=self.help)]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not (path := arguments[self.flag]):
            return MISSING
        arguments.input_paths.append(path)
        return self.read_file(path)

    def write_value(self, value: Any, command_line: CommandLine) -> None:
        if value != self.default:
            command_line.add_unsaved_file(self.flag, self.description, self.file_name)


class TextFileInput(FileInput):
    """A string from a text file. In Python a string is the text, and a Path a file."""

    def read_file(self, path: Path) -> str:
        return read_text(path)

    def convert_value(self, value: Any) -> str:
        if isinstance(value, os.PathLike):
            return read_text(Path(value))
        if not isinstance(value, str):
            raise build_type_error(self.name, "a string or the Path of a file", value)
        return value
