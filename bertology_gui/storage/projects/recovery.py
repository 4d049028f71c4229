"""Autosaved copies of unsaved projects, from which the next launch recovers after a crash."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.storage.projects.project_file import (
    PROJECT_MANIFEST_NAME,
    BlobStore,
    Project,
    load_project,
    serialize_project,
)
lazy from bertology_gui.storage.projects.schema import StoredOrigin

_ORIGIN_FILE_NAME = "origin.json"


def _get_recovery_root() -> Path:
    return get_data_directory() / "unsaved"


class RecoveryStore:
    """The autosave directory of one process. The process holds its lock, which the system releases after a crash."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory or _get_recovery_root() / uuid.uuid4().hex
        self._lock = FileLock(self._directory.with_suffix(".lock"), timeout=0)
        self._written_content_by_name: dict[str, bytes] = {}

    @classmethod
    def claim_abandoned_stores(cls) -> Iterator[tuple[RecoveryStore, Project, BlobStore, tuple[str, str]]]:
        """Lock and yield each readable directory that no process holds, newest first.

        Each comes with its project, its blobs, and the path and checksum of the project file that was open.
        """
        dated_directories = []
        for manifest_path in _get_recovery_root().glob(f"*/{PROJECT_MANIFEST_NAME}"):
            with suppress(OSError):
                dated_directories.append((manifest_path.stat().st_mtime, manifest_path.parent))
        for _, directory in sorted(dated_directories, reverse=True):
            recovery_store = cls(directory)
            try:
                recovery_store._lock.acquire()
                project, blobs = load_project(recovery_store._read_file, "Unsaved work")
                origin = StoredOrigin.model_validate(json.loads(recovery_store._read_file(_ORIGIN_FILE_NAME))).root
            except Timeout, InputError, OSError, ValueError:
                recovery_store._lock.release()
            else:
                yield recovery_store, project, blobs, origin

    def _read_file(self, file_name: str) -> bytes:
        return (self._directory / file_name).read_bytes()

    def save_project(self, project: Project, blobs: Mapping[str, bytes], origin: tuple[str, str]) -> None:
        """Write the files that changed since the last call. `origin` is the project file's path and checksum."""
        self._directory.mkdir(parents=True, exist_ok=True)
        if not self._lock.is_locked:
            self._lock.acquire()
        content_by_name = {blob_name: blobs[blob_name] for blob_name in project.blob_names}
        content_by_name[_ORIGIN_FILE_NAME] = json.dumps(origin).encode()
        # The manifest is written last, so that it never names a missing blob.
        content_by_name[PROJECT_MANIFEST_NAME] = serialize_project(project)
        for file_name, content in content_by_name.items():
            if self._written_content_by_name.get(file_name) != content:
                with atomic_write(self._directory / file_name) as temporary_path:
                    temporary_path.write_bytes(content)
        for file_name in self._written_content_by_name.keys() - content_by_name.keys():
            (self._directory / file_name).unlink(missing_ok=True)
        self._written_content_by_name = content_by_name

    def delete_files(self) -> None:
        """Delete the directory and release its lock, if this process holds it."""
        if self._lock.is_locked:
            shutil.rmtree(self._directory, ignore_errors=True)
            self._written_content_by_name = {}
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
