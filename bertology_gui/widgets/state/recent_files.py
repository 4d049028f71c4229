"""The list of recently opened files."""

import json
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSettings

_SETTING_KEY = "recent"
_MAX_ENTRY_COUNT = 8


class RecentFiles:
    """Stores recently opened files in the settings. Files that were opened together form one entry."""

    def __init__(self, settings: QSettings) -> None:
        self._settings = settings

    @property
    def path_groups(self) -> list[list[Path]]:
        """The paths of each entry, newest entry first."""
        return [
            list(map(Path, entry.split("\n"))) for entry in json.loads(str(self._settings.value(_SETTING_KEY, "[]")))
        ]

    def add_paths(self, paths: Sequence[Path]) -> None:
        """Make `paths` the newest entry, unless it is empty."""
        entries = dict.fromkeys(_serialize_entry(entry) for entry in (paths, *self.path_groups) if entry)
        self._settings.setValue(_SETTING_KEY, json.dumps(list(entries)[:_MAX_ENTRY_COUNT]))


def _serialize_entry(paths: Sequence[Path]) -> str:
    return "\n".join(str(path.absolute()) for path in paths)
