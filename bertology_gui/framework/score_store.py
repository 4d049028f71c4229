"""Caches item scores on disk, so that a cancelled run resumes and an edit rescores only the changed items."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.probes.cache import SCORES_SUFFIX, VectorCache
from bertology_gui.version import __version__

# Increment this whenever the computation of a score or a flag changes.
_FORMAT_VERSION = 3


def compute_digest(value: object) -> bytes:
    """Return a 16-byte hash of `repr(value)`."""
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()


class ScoreStore:
    """An SQLite file of JSON values for one `settings` object, subject to the cache's size limit.

    Database errors are ignored, since a missing value is recomputed.
    """

    def __init__(self, settings: object) -> None:
        self._cache = VectorCache()
        self._path = (
            self._cache.directory / f"{compute_digest((_FORMAT_VERSION, __version__, settings)).hex()}{SCORES_SUFFIX}"
        )
        with suppress(InputError):
            self._cache.evict(0)

    @contextmanager
    def _connect_database(self) -> Iterator[sqlite3.Connection]:
        """Open the database in a transaction, creating its table if necessary."""
        with closing(sqlite3.connect(self._path)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID")
            yield connection

    def read_values(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """Return the stored values by key, omitting keys that have none."""
        with suppress(sqlite3.Error, ValueError), self._connect_database() as connection:
            query = f"SELECT key, value FROM scores WHERE key IN ({','.join('?' * len(keys))})"
            return {key: json.loads(value) for key, value in connection.execute(query, keys)}
        return {}

    def write_values(self, values_by_key: Mapping[bytes, Any]) -> None:
        """Store the values, replacing any with the same keys."""
        with suppress(sqlite3.Error), self._connect_database() as connection:
            rows = ((key, json.dumps(value)) for key, value in values_by_key.items())
            connection.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", rows)
