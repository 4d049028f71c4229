"""Resolving the name of a corpus in the library to its files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.corpora.corpus_library import CorpusEntry
from bertology_gui.formats.packs.pack_library import verify_packs
from bertology_gui.warning import issue_warning

type PathLike = str | os.PathLike[str]
type WarningCallback = Callable[[str], None]


def warn_of_damaged_packs(warn: WarningCallback) -> None:
    for error_message in verify_packs(("corpora",)):
        warn(error_message)


def warn_of_defects(corpus_entry: CorpusEntry, warn: WarningCallback) -> None:
    for defect in corpus_entry.list_defects():
        warn(f"{corpus_entry.title}: {defect}")


def find_installed_corpus(path: Path, warn: WarningCallback) -> CorpusEntry | None:
    """Return the library's corpus named `path`, or None if there is none or a file has that name."""
    if path.exists():
        return None
    warn_of_damaged_packs(warn)
    corpus_entry = corpus_library.find_corpus(str(path))
    if corpus_entry is None:
        return None
    warn_of_defects(corpus_entry, warn)
    if not corpus_entry.is_installed:
        state = "is incomplete" if corpus_entry.download_directory.exists() else "is not on this computer"
        raise InputError(f"{corpus_entry.title} {state}. Download it with: bertology corpora add {corpus_entry.name}")
    return corpus_entry


def resolve_paths(
    paths: PathLike | Sequence[PathLike], warn: WarningCallback = issue_warning, as_directory: bool = False
) -> list[Path]:
    """Return `paths`, with each name of the corpus library replaced by its files, or by its directory."""
    resolved_paths = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        corpus_entry = find_installed_corpus(path, warn)
        if not corpus_entry:
            resolved_paths.append(path)
        elif as_directory:
            resolved_paths.append(corpus_entry.directory)
        else:
            resolved_paths += corpus_entry.paths
    return resolved_paths
