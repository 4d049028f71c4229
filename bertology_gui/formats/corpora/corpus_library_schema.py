"""The stored keys of corpus.json, which describes a downloaded corpus."""

from typing import Annotated

from bertology_gui.formats.schema import JSON_ARRAY, Schema

# Path in the corpus's directory, path in the repository, commit, size in bytes, and SHA-256 or "".
type StoredCorpusFile = Annotated[tuple[str, str, str, int, str], JSON_ARRAY]


class StoredCorpusEntry(Schema):
    """A corpus's description, licence, origin and data files."""

    name: str
    title: str
    kind: str
    language: str
    summary: str
    licence: str
    credit: str
    repository: str
    commit: str
    files: list[StoredCorpusFile]
    licence_file: str = ""
    terms: str = ""
