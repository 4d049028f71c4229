"""The disk cache of word vectors, which avoids running the model on a corpus twice, and its size limit."""

import math
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import write_text
from bertology_gui.formats.paths import get_config_directory, get_vector_cache_directory

VECTORS_SUFFIX = ".vectors"
SCORES_SUFFIX = ".scores"
DEFAULT_LIMIT_GB = 20.0
MAX_LIMIT_GB = 10_000.0
# Disk space that the cache leaves free for other programs.
_MIN_FREE_DISK_BYTES = 1_000_000_000
_STALE_FILE_AGE_SECONDS = 3600


def _get_limit_path() -> Path:
    return get_config_directory() / "cache-limit.txt"


def read_cache_limit() -> int:
    """Return the configured size limit in bytes, or the default if none can be read."""
    with suppress(OSError, ValueError):
        return int(_get_limit_path().read_text(encoding="utf-8"))
    return round(DEFAULT_LIMIT_GB * 1e9)


def set_cache_limit(gigabytes: float) -> None:
    """Store a new size limit and evict the files that exceed it."""
    if math.isnan(gigabytes) or not 0 < gigabytes <= MAX_LIMIT_GB:
        raise InputError(f"The cache's limit must be above 0 and at most {MAX_LIMIT_GB:,.0f} GB; got {gigabytes:g}.")
    get_config_directory().mkdir(parents=True, exist_ok=True)
    write_text(_get_limit_path(), str(round(gigabytes * 1e9)))
    VectorCache().evict(0)


@dataclass(frozen=True)
class VectorCache:
    """A directory of cached vectors and scores with least-recently-used eviction.

    Another process may delete any file at any time, so a reader must be able to recompute it.
    """

    directory: Path = field(default_factory=get_vector_cache_directory)
    limit_bytes: int = field(default_factory=read_cache_limit)

    def _list_files(self) -> list[tuple[float, int, Path]]:
        """Return (last use time, size in bytes, path) for each file, oldest first, including incomplete files."""
        files = []
        for path in (path for suffix in (VECTORS_SUFFIX, SCORES_SUFFIX) for path in self.directory.glob(f"*{suffix}")):
            with suppress(FileNotFoundError):
                files.append((path.stat().st_mtime, path.stat().st_size, path))
        return sorted(files)

    @property
    def used_bytes(self) -> int:
        return sum(size for _, size, _ in self._list_files())

    @property
    def capacity_bytes(self) -> int:
        """The maximum size of the cache, given its limit and the free disk space."""
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep word vectors in {self.directory}: {error.strerror}.") from error
        return max(
            0, min(self.limit_bytes, self.used_bytes + shutil.disk_usage(self.directory).free - _MIN_FREE_DISK_BYTES)
        )

    def evict(self, required_bytes: int, protected_paths: Collection[Path] = ()) -> None:
        """Delete least recently used files until `required_bytes` more fit, except those in `protected_paths`.

        Stale temporary files of killed processes are always deleted.
        """
        excess_bytes = self.used_bytes + required_bytes - self.capacity_bytes
        for last_use_time, size, path in self._list_files():
            is_stale = path.name.startswith(".") and time.time() - last_use_time > _STALE_FILE_AGE_SECONDS
            if is_stale or (excess_bytes > 0 and path not in protected_paths):
                excess_bytes -= size
                _delete_file(path)

    def delete_all_files(self) -> None:
        for _, _, path in self._list_files():
            _delete_file(path)


def _delete_file(path: Path) -> None:
    with suppress(OSError):  # Windows cannot delete a file that another process has open.
        path.unlink()
