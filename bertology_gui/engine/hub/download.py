"""Downloading a model from the hub into the Hugging Face cache."""

import hashlib
import io
import json
import shutil
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers, disable_progress_bars

from bertology_gui.engine.hub.library import (
    HUB_NAME_PATTERN,
    get_repository_directory,
    load_model_catalog,
    resolve_model_name,
)
from bertology_gui.engine.hub.model_directory import WEIGHT_FILE_PATTERN, detect_architecture
from bertology_gui.errors import InputError
from bertology_gui.formats.packs.manifest import MODEL_FILE_PATTERNS

_TIMEOUT_SECONDS = 30


class _RemoteFile(NamedTuple):
    """A file on the hub. `size_bytes` is None if the server does not state it, as for a compressed response."""

    name: str
    url: str
    size_bytes: int | None
    etag: str


class _ProgressFile(io.FileIO):
    """A file opened for appending, which calls `on_progress` with its size in bytes after each write."""

    def __init__(self, path: Path, on_progress: Callable[[int], None]) -> None:
        super().__init__(path, "ab")
        self._on_progress = on_progress

    def write(self, chunk: Any) -> int:
        byte_count = super().write(chunk)
        self._on_progress(self.tell())
        return byte_count


def download_model(name: str, on_progress: Callable[[int, int], None]) -> None:
    """Download the model `name`, resuming an interrupted download. `on_progress` gets completed and total bytes."""
    name = resolve_model_name(name)
    if not HUB_NAME_PATTERN.fullmatch(name):
        raise InputError(f"“{name}” is neither a folder nor a model's name, such as google-bert/bert-base-cased.")
    try:
        revision, files = _list_remote_files(name)
        get_repository_directory(name).mkdir(parents=True, exist_ok=True)
        with FileLock(get_repository_directory(name) / "download.lock", timeout=0):
            _download_snapshot(name, revision, files, on_progress)
    except InputError:
        raise
    except Timeout as error:
        raise InputError(f"{name} is already being downloaded by another copy of BERTology.") from error
    except Exception as error:  # The network, the hub client and the disk each raise their own exception types.
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise InputError(f"huggingface.co offers no public model “{name}”. Check the spelling.") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"The download of {name} was cut off ({cause}). Check the connection and try again: "
            "it continues where it stopped."
        ) from error


def _list_remote_files(name: str) -> tuple[str, list[_RemoteFile]]:
    """Return the commit hash to download, and its files in the order of their patterns, with the weights last."""
    pinned_revision = load_model_catalog()[name].revision if name in load_model_catalog() else None
    model_info = HfApi().model_info(name, revision=pinned_revision, timeout=_TIMEOUT_SECONDS)
    file_names = [file.rfilename for file in model_info.siblings or () if Path(file.rfilename).name == file.rfilename]
    if "config.json" not in file_names or not any(fnmatch(file_name, WEIGHT_FILE_PATTERN) for file_name in file_names):
        raise InputError(f"{name} has no config.json with safetensors weights, the only kind that is safe to open.")
    if not model_info.sha or not model_info.sha.isalnum():
        raise InputError(f"huggingface.co gave no revision for {name}.")
    files = []
    for pattern in MODEL_FILE_PATTERNS:
        for file_name in file_names:
            if fnmatch(file_name, pattern):
                url = hf_hub_url(name, file_name, revision=model_info.sha)
                metadata = get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)
                files.append(_RemoteFile(file_name, url, metadata.size or None, metadata.etag or ""))
    return model_info.sha, files


def _download_snapshot(
    name: str, revision: str, files: list[_RemoteFile], on_progress: Callable[[int, int], None]
) -> None:
    """Download `files` to a staging directory with range requests, then move them into the cache's snapshot.

    huggingface_hub's own download would restart from the beginning after the process is killed.
    """
    snapshot_directory = get_repository_directory(name) / "snapshots" / revision
    staging_directory = get_repository_directory(name) / f"{revision}.partial"
    staging_directory.mkdir(exist_ok=True)
    missing_files = [file for file in files if not _is_complete(snapshot_directory / file.name, file)]
    total_bytes = sum(file.size_bytes or 0 for file in missing_files)
    remaining_bytes = total_bytes - sum(_get_file_size(staging_directory / file.name) for file in missing_files)
    if remaining_bytes > shutil.disk_usage(staging_directory).free:
        raise InputError(
            f"There is not enough disk space for {name}: "
            f"it needs {remaining_bytes / 1e6:,.0f} MB in {staging_directory}."
        )

    def report_file_progress(previous_bytes: int, file: _RemoteFile, file_bytes: int) -> None:
        on_progress(previous_bytes + min(file_bytes, file.size_bytes or 0), total_bytes)

    completed_bytes = 0
    for file in missing_files:
        _download_file(file, staging_directory / file.name, partial(report_file_progress, completed_bytes, file))
        completed_bytes += file.size_bytes or 0
        if file.name == "config.json":
            # An unsupported architecture is rejected before its weights are downloaded.
            detect_architecture(json.loads((staging_directory / file.name).read_bytes()), name)
    snapshot_directory.mkdir(parents=True, exist_ok=True)
    # The weights are moved last, so the library never lists a snapshot that has them but lacks another file.
    for file in missing_files:
        (staging_directory / file.name).replace(snapshot_directory / file.name)
    shutil.rmtree(staging_directory)
    if name not in load_model_catalog():
        (get_repository_directory(name) / "refs").mkdir(exist_ok=True)
        (get_repository_directory(name) / "refs" / "main").write_text(revision)


def _get_file_size(path: Path) -> int:
    """Return the size in bytes, or 0 if `path` does not exist."""
    return path.stat().st_size if path.exists() else 0


def _is_complete(path: Path, file: _RemoteFile) -> bool:
    return path.is_file() and file.size_bytes in (None, path.stat().st_size)


def _matches_etag(path: Path, file: _RemoteFile) -> bool:
    """Verify a large file's SHA-256, or a small file's Git blob id if the server stated no size to check."""
    if len(file.etag) == 64:
        digest = hashlib.sha256()
    elif len(file.etag) == 40 and file.size_bytes is None:
        digest = hashlib.sha1(f"blob {_get_file_size(path)}\0".encode(), usedforsecurity=False)
    else:
        return True
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: digest).hexdigest() == file.etag


def _download_file(file: _RemoteFile, path: Path, on_progress: Callable[[int], None]) -> None:
    """Append the missing bytes of `file` to `path`. Delete it and raise InputError if its checksum is wrong."""
    if file.size_bytes is None or _get_file_size(path) > file.size_bytes:
        path.unlink(missing_ok=True)
    resume_size = _get_file_size(path)
    on_progress(resume_size)
    with _ProgressFile(path, on_progress) as stream, disable_progress_bars("huggingface_hub.http_get"):
        http_get(file.url, stream, resume_size=resume_size, expected_size=file.size_bytes, headers=build_hf_headers())
    if not _matches_etag(path, file):
        path.unlink()
        raise InputError(f"{file.name} arrived damaged and was discarded. Try the download again.")
