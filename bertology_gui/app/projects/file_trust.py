"""Decides which of the files that a project or lesson names may be read without asking.

A file that is read can be stored in the project, and so reach whoever sent the project.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QWidget

from bertology_gui.formats.corpora.corpus_library import find_corpus_containing
from bertology_gui.formats.packs.pack_library import list_verified_files
from bertology_gui.widgets.message_boxes import confirm_action

_SETTING_KEY = "trusted_references"
_MAX_TRUSTED_REFERENCES = 1000


def is_distributed_with(path: Path, directory: Path | None) -> bool:
    """Return whether `path` is a visible file below `directory`, or belongs to the corpus library or a pack."""
    resolved_path = path.resolve()
    if directory and resolved_path.is_file() and resolved_path.is_relative_to(directory.resolve()):
        relative_path = resolved_path.relative_to(directory.resolve())
        if not any(name.startswith(".") for name in relative_path.parts):
            return True
    return find_corpus_containing(path) is not None or resolved_path in map(
        Path.resolve, list_verified_files("stimuli")
    )


def confirm_reading(parent: QWidget, requester: str, paths: Sequence[Path]) -> bool:
    """Ask whether `requester`, a project or a view, may read `paths`, and return the answer."""
    path_list = "\n".join(str(path.resolve()) for path in paths)
    question = (
        f"{requester} refers to data outside its own folder:\n\n{path_list}\n\n"
        "Open this data? Its words can be stored in the project when you save it. Cancel goes on without it."
    )
    return confirm_action(parent, "Open linked data", question)


class TrustedReferences:
    """The (project, file) pairs that this user has made or approved, kept as hashes in the settings."""

    def __init__(self, settings: QSettings) -> None:
        self._settings = settings

    def _load_hashes(self) -> list[str]:
        return json.loads(str(self._settings.value(_SETTING_KEY, "[]")))

    def is_trusted(self, project_path: Path | None, path: Path) -> bool:
        return _hash_reference(project_path, path) in self._load_hashes()

    def add_paths(self, project_path: Path | None, paths: Iterable[Path]) -> None:
        hashes = self._load_hashes()
        if new_hashes := {_hash_reference(project_path, path) for path in paths}.difference(hashes):
            self._settings.setValue(_SETTING_KEY, json.dumps([*new_hashes, *hashes][:_MAX_TRUSTED_REFERENCES]))


def _hash_reference(project_path: Path | None, path: Path) -> str:
    resolved_paths = [str(project_path.resolve()) if project_path else "", str(path.resolve())]
    return hashlib.sha256(json.dumps(resolved_paths).encode()).hexdigest()[:32]
