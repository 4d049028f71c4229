"""The input of the parser: one typed sentence, several, or those of a corpus file."""

import os
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER, read_corpus_file
from bertology_gui.formats.corpora.treebank import Treebank
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.command_line.import_arguments import import_files, list_import_arguments
from bertology_gui.framework.inputs import SentenceInput, convert_sentence
from bertology_gui.framework.options import Parameter
from bertology_gui.text.sentence import Sentence


@dataclass(frozen=True)
class SentenceBatch:
    """Sentences to parse. Those of a file come with their `sentence_ids` and the `warnings` from reading it."""

    sentences: tuple[Sentence, ...]
    sentence_ids: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_treebank(cls, treebank: Treebank, path: Path) -> SentenceBatch:
        """Return the sentences of `treebank`, which was read from `path`, without their annotation."""
        warnings = [*treebank.warnings, *(f"Left out: {error}" for error in treebank.errors)]
        if not treebank.sentences:
            warnings.append(f"{path} has no sentences.")
        return cls(
            tuple(tree.sentence for tree in treebank.sentences),
            tuple(tree.name for tree in treebank.sentences),
            tuple(warnings),
        )


@dataclass(frozen=True, eq=False)
class SentenceBatchInput(Parameter):
    """A `SentenceBatch`: TEXT or --file. In Python a string is a sentence, a list has several, and a Path is a file."""

    def list_arguments(self) -> list[Argument]:
        return [
            Argument("text", metavar="TEXT"),
            *(argument for argument in SentenceInput().list_arguments() if not argument.is_positional),
            Argument("--file", type=Path, help="CoNLL-U"),
            *list_import_arguments(CORPUS_IMPORTER),
        ]

    def read_value(self, arguments: ParsedArguments) -> Any:
        path = arguments["--file"]
        if path is None:
            sentence = SentenceInput().read_value(arguments)
            return MISSING if sentence is MISSING else SentenceBatch((sentence,))
        if arguments.is_overridden("text"):
            raise InputError("Give either TEXT or --file, not both.")
        if arguments["--words"] or arguments["--second"]:
            raise InputError("--words and --second go with typed text; a file has its own words.")
        return SentenceBatch.from_treebank(import_files(CORPUS_IMPORTER, [path], arguments), path)

    def write_value(self, value: SentenceBatch, command_line: CommandLine) -> None:
        if len(value.sentences) == 1:
            SentenceInput().write_value(value.sentences[0], command_line)
        else:
            command_line.add_unsaved_file("--file", "the sentences", "sentences.conllu")

    def convert_value(self, value: Any) -> SentenceBatch:
        if isinstance(value, SentenceBatch):
            return value
        if isinstance(value, os.PathLike):
            return SentenceBatch.from_treebank(read_corpus_file(Path(value)), Path(value))
        raw_sentences = value if isinstance(value, list | tuple) else [value]
        return SentenceBatch(tuple(convert_sentence(self.name, raw_sentence) for raw_sentence in raw_sentences))
