"""The files that are open in a view, and checksums that identify data by content."""

import hashlib
from collections import UserDict
from collections.abc import Iterable
from pathlib import Path

from bertology_gui.storage.projects.project_file import compute_file_checksum


def compute_checksum(paths: Iterable[Path], text: str = "") -> str:
    """Hash `text` and the files' contents, whatever their names and order. A directory stands for its files."""
    files = (file for path in paths for file in (path.glob("*") if path.is_dir() else [path]))
    content = "".join(sorted(map(compute_file_checksum, files))) + text
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()


class OpenFiles(UserDict[str, Path]):
    """Maps roles to paths. A checksum is computed when a file is added, since it can be overwritten while open."""

    def __init__(self) -> None:
        super().__init__()
        self._checksum_by_role: dict[str, str] = {}
        # Includes the files that have since been closed.
        self.path_by_checksum: dict[str, Path] = {}

    def __setitem__(self, role: str, path: Path) -> None:
        super().__setitem__(role, path)
        checksum = compute_checksum([path])
        self._checksum_by_role[role] = checksum
        self.path_by_checksum[checksum] = path

    def get_checksums(self) -> dict[str, str]:
        return {role: self._checksum_by_role[role] for role in self}
