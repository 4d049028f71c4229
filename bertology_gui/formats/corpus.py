"""The annotated sentences of one or several corpus files, divided into train, dev and test splits."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import TREEBANK_SUFFIXES, read_corpus_file
from bertology_gui.formats.corpora.corpus_library import find_corpus_containing
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence, Treebank, parse_treebank
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_list

CORPUS_SUFFIXES = (
    *TREEBANK_SUFFIXES,
    ".conll",
    ".iob2",
    ".iob",
    ".bio",
    ".mrg",
    ".psd",
    ".tsv",
    ".csv",
    ".txt",
    *SPREADSHEET_SUFFIXES,
)
SPLIT_NAMES = ("train", "dev", "test")
UNSPLIT = "all"

_SPLIT_NAME_PATTERN = re.compile(
    r"(?<![a-z])(?:(train(?:ing)?)|(dev|devel|valid|validation)|(test))(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Corpus:
    """The sentences of a corpus, and the files and import plan that they were read with.

    `splits` maps train, dev and test to their sentences, or holds all of them under UNSPLIT. `errors` has a message for
    each sentence that could not be read.
    """

    title: str
    splits: dict[str, list[AnnotatedSentence]]
    errors: list[str] = field(default_factory=list)
    paths: tuple[Path, ...] = ()
    warnings: Sequence[str] = ()
    # The CoNLL-U text of a corpus that was pasted and has no file.
    pasted_text: str = ""
    plan: ImportPlan = DEFAULT_PLAN

    @property
    def all_warnings(self) -> list[str]:
        """The import's warnings, followed by one for each sentence that was skipped."""
        return [*self.warnings, *(f"Left out: {error}" for error in self.errors)]

    @cached_property
    def sentences(self) -> list[AnnotatedSentence]:
        return [sentence for split in self.splits.values() for sentence in split]

    @cached_property
    def word_count(self) -> int:
        return sum(len(sentence.upos) for sentence in self.sentences)

    @cached_property
    def has_trees(self) -> bool:
        return any(sentence.heads for sentence in self.sentences)

    @cached_property
    def has_relations(self) -> bool:
        return any(
            relation not in (EMPTY_FIELD, "root") for sentence in self.sentences for relation in sentence.relations
        )

    def select_parsed_sentences(self) -> Corpus:
        """Return a copy with only the sentences that have trees. Raises InputError if a split has none."""
        splits = {
            split_name: [sentence for sentence in split if sentence.heads] for split_name, split in self.splits.items()
        }
        if not self.sentences:
            raise InputError(f"{self.title} has no sentences.")
        if not all(splits.values()):
            subject = f"One of the files of {self.title}" if self.has_trees else self.title
            raise InputError(
                f"{subject} has no trees. This needs a treebank in CoNLL-U, with the HEAD column filled in."
            )
        return replace(self, splits=splits)

    @property
    def is_identified_as_non_english(self) -> bool:
        """Whether the library entry, or the language code that begins a UD file's name, gives another language."""
        has_other_language_code = any(re.match(r"(?!en_)[a-z]{2,3}_\w+-ud-", path.name) for path in self.paths)
        return has_other_language_code or not (self.source["language"] or "English").startswith("English")

    @property
    def source(self) -> dict[str, str]:
        """The title, language, credit, licence and origin, for a probe's credits. Only the library has a licence."""
        entry = find_corpus_containing(self.paths[0]) if self.paths else None
        return {
            "title": self.title,
            "language": entry.language if entry else "",
            "credit": entry.credit if entry else "",
            "licence": entry.licence if entry else "",
            "origin": entry.origin if entry else "",
        }


def parse_pasted_corpus(text: str, progress: Progress) -> Corpus:
    """Parse CoNLL-U text as an unsplit corpus."""
    treebank = parse_treebank(text, progress=progress)
    return Corpus(
        "Pasted text", {UNSPLIT: treebank.sentences}, treebank.errors, warnings=treebank.warnings, pasted_text=text
    )


def infer_split_name(path: Path) -> str:
    """Return the split that the file's name mentions last, or UNSPLIT."""
    matches = list(_SPLIT_NAME_PATTERN.finditer(path.stem))
    return SPLIT_NAMES[(matches[-1].lastindex or 1) - 1] if matches else UNSPLIT


def find_split_files(path: Path) -> list[Path]:
    """Return the files in the same directory whose names differ only in train, dev and test, including `path`."""
    base_name = _SPLIT_NAME_PATTERN.sub("", path.name)
    return sorted(
        sibling for sibling in path.parent.glob("*") if _SPLIT_NAME_PATTERN.sub("", sibling.name) == base_name
    )


def list_directory_files(directory: Path) -> list[Path]:
    """Return the treebanks in `directory` or, if it has none, its other corpus files."""
    files = [path for path in sorted(directory.iterdir()) if not re.match(r"(?i)licen[cs]e|readme|[.~]", path.name)]
    for suffixes in (TREEBANK_SUFFIXES, CORPUS_SUFFIXES):
        if matching_files := [path for path in files if path.suffix.lower() in suffixes]:
            return matching_files
    raise InputError(f"There is no treebank or table in {directory}.")


def list_corpus_files(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with each directory replaced by its corpus files."""
    return [file for path in paths for file in (list_directory_files(path) if path.is_dir() else [path])]


def open_corpus(
    paths: Sequence[Path],
    roles: Sequence[str] = (),
    progress: Progress = NULL_PROGRESS,
    plan: ImportPlan = DEFAULT_PLAN,
) -> Corpus:
    """Read files or directories as one corpus.

    `roles` has each file's split: train, dev or test. Without it, the splits come from the file names, provided that
    every name has one.
    """
    if not roles:
        paths = list_corpus_files(paths)
        roles = [infer_split_name(path) for path in paths]
    files = _deduplicate_files(paths, roles)
    is_split = len({split_name for _, split_name in files}) > 1 and UNSPLIT not in roles
    splits: dict[str, list[AnnotatedSentence]] = {}
    errors = []
    warnings = []
    headings_by_path = dict[Path, set[str]]()
    canonical_spellings: dict[str, str] = {}
    for path, split_name in sorted(files, key=lambda file: (*SPLIT_NAMES, UNSPLIT).index(file[1])):
        treebank = read_corpus_file(path, progress, plan)
        if not treebank.sentences and len(files) > 1:
            raise InputError(f"{path} has no sentences.")
        headings_by_path[path] = _normalize_headings(treebank, canonical_spellings)
        warnings += treebank.warnings
        splits.setdefault(split_name if is_split else UNSPLIT, []).extend(treebank.sentences)
        errors += treebank.errors
    for path, headings in headings_by_path.items():
        missing_headings = [
            name.removeprefix("column:") for name in canonical_spellings.values() if name not in headings
        ]
        if missing_headings:
            warnings.append(
                f"{path.name} lacks the column {format_list(missing_headings)}, so its words have no such label."
            )
    return Corpus(_build_title([path for path, _ in files]), splits, errors, tuple(paths), warnings, plan=plan)


def _deduplicate_files(paths: Sequence[Path], split_names: Sequence[str]) -> list[tuple[Path, str]]:
    """Return each distinct file with its split. Raises InputError if one of several files is given for two splits."""
    files = list(zip(paths, split_names, strict=True))
    distinct_files = {path.resolve(): (path, split_name) for path, split_name in files}
    assignments = {(path.resolve(), split_name) for path, split_name in files}
    if 1 < len(distinct_files) < len(assignments):
        raise InputError("One file is given for two purposes. Give different files, or one alone, which is then split.")
    return list(distinct_files.values())


def _normalize_headings(treebank: Treebank, canonical_spellings: dict[str, str]) -> set[str]:
    """Respell the custom columns of `treebank` in place as in earlier files, and return their names.

    `canonical_spellings` maps each case-folded name to its first spelling, and is updated.
    """
    custom_headings = {
        name
        for sentence in treebank.sentences[:1]
        for name in sentence.columns
        if not re.fullmatch(r"(?!column:).*|column:\d+", name)
    }
    new_names = {
        name: name if name in canonical_spellings.values() else canonical_spellings.get(name.casefold(), name)
        for name in custom_headings
    }
    canonical_spellings |= {name.casefold(): name for name in new_names.values()}
    if any(name != new_name for name, new_name in new_names.items()):
        treebank.sentences = [
            replace(sentence, columns={new_names.get(name, name): values for name, values in sentence.columns.items()})
            for sentence in treebank.sentences
        ]
    return set(new_names.values())


def _build_title(paths: list[Path]) -> str:
    """Return a title from the files' library entry, their common name, or their common directory."""
    if len(paths) == 1:
        return paths[0].stem
    entry_titles = {entry.title if (entry := find_corpus_containing(path)) else "" for path in paths}
    if len(entry_titles) == 1 and "" not in entry_titles:
        return entry_titles.pop()
    base_names = {_SPLIT_NAME_PATTERN.sub("", path.stem).strip("-_. ") for path in paths}
    if len(base_names) == 1:
        return base_names.pop().removesuffix("-ud") or paths[0].resolve().parent.name
    if len(paths) < 4:
        return " + ".join(path.stem for path in paths)
    return Path(os.path.commonpath([path.resolve() for path in paths])).name
