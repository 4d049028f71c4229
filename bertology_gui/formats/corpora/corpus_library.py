"""The corpora on this computer, and the catalogue of those that can be downloaded. Nothing here uses the network."""

import json
import re
import shutil
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.defective_files import describe_defect
from bertology_gui.formats.files import write_text
from bertology_gui.formats.packs.manifest import ManifestItem
from bertology_gui.formats.packs.pack_library import PackedItem, list_packed_items, list_verified_items
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.resources import get_resource_path
lazy from bertology_gui.formats.corpora.corpus_library_schema import StoredCorpusEntry

UD_OWNER = "UniversalDependencies"
UD_RELEASE = "r2.18"
UD_NAME_PATTERN = re.compile(r"UD_[A-Za-z_]{1,50}-[A-Za-z0-9]{1,50}", re.IGNORECASE | re.ASCII)
TITLE_BY_CORPUS_KIND = {"treebank": "Treebanks", "annotations": "Entities and meaning", "benchmark": "Benchmark sets"}
# The other benchmark entries hold published results, or are in a format that no view reads.
_SUPPORTED_BENCHMARKS = (
    *("blimp", "clams", "colorlessgreen", "linzen", "syntaxgym"),
    *("hans", "mnli_dev_matched", "xquad", "wikitext-2", "analogies", "naturalstories"),
)
_METADATA_FILE_NAME = "corpus.json"


class CorpusFile(NamedTuple):
    """A data file of a corpus.

    `name` is its path in the corpus's directory. `repository_path` is empty for a file that is derived locally.
    `size` is in bytes, and is an estimate if `sha256` is empty.
    """

    name: str
    repository_path: str
    commit: str
    size: int
    sha256: str = ""


@dataclass(frozen=True)
class CorpusEntry:
    """A corpus of the library, installed or not. For a pack's corpus, `repository` is empty and `commit` names it."""

    name: str
    title: str
    kind: str
    language: str
    summary: str
    licence: str
    credit: str
    repository: str
    commit: str
    files: tuple[CorpusFile, ...]
    licence_file: str = ""
    terms: str = ""

    @property
    def origin(self) -> str:
        """The repository and commit, followed by any file that comes from another commit."""
        if not self.repository:
            return self.commit
        exceptions = (f"{file.name} at {file.commit[:12]}" for file in self.files if file.commit != self.commit)
        return "; ".join([f"{self.repository} {self.commit[:12]}", *exceptions])

    @property
    def origin_url(self) -> str:
        """The origin, with the repository's host."""
        return f"github.com/{self.origin}" if self.repository else self.origin

    @property
    def size_mb(self) -> float:
        return max(0.1, round(sum(file.size for file in self.files) / 1e6, 1))

    @property
    def is_annotated(self) -> bool:
        return self.kind != "benchmark"

    @property
    def is_supported(self) -> bool:
        """Whether some view reads this corpus."""
        return self.is_annotated or self.name in _SUPPORTED_BENCHMARKS

    @property
    def is_non_commercial(self) -> bool:
        return bool(re.search(r"\bNC\b|non-?commercial", self.licence, re.IGNORECASE))

    @property
    def licence_label(self) -> str:
        """The licence, followed by “(non-commercial)” where that applies."""
        suffix = " (non-commercial)"
        if self.is_non_commercial and suffix not in self.licence:
            return self.licence + suffix
        return self.licence

    @property
    def licence_with_terms(self) -> str:
        """The licence label, followed by any further terms of use."""
        return f"{self.licence_label}. {self.terms}" if self.terms else self.licence_label

    @property
    def download_directory(self) -> Path:
        return get_corpus_library_directory() / self.name

    @property
    def packed_item(self) -> PackedItem | None:
        """The verified copy in a pack, unless there is a complete download."""
        candidates = [
            packed_item
            for packed_item in list_packed_items("corpora")
            if _get_library_name(packed_item.item) == self.name
        ]
        if candidates and all((self.download_directory / file.name).is_file() for file in self.files):
            return None
        return next((packed_item for packed_item in candidates if packed_item.is_verified), None)

    @property
    def directory(self) -> Path:
        """The directory from which the files are read: a pack's, or else the download directory."""
        packed_item = self.packed_item
        return packed_item.directory if packed_item else self.download_directory

    @property
    def staging_directory(self) -> Path:
        """The directory that holds a download until it is complete."""
        return get_corpus_library_directory() / f".{self.name}.partial"

    @property
    def paths(self) -> tuple[Path, ...]:
        directory = self.directory
        return tuple(directory / file.name for file in self.files)

    @property
    def is_installed(self) -> bool:
        return all(path.is_file() for path in self.paths)

    @property
    def has_downloaded_files(self) -> bool:
        """Whether there is a complete or partial download on the disk."""
        return self.download_directory.exists() or self.staging_directory.exists()

    def list_defects(self) -> list[str]:
        """Describe each defective file that an earlier download or a pack has in this corpus's directories."""
        paths = [path for directory in {self.download_directory, self.directory} for path in directory.glob("*")]
        return sorted(f"{defect} It is still in {path.parent}." for path in paths if (defect := describe_defect(path)))


def get_corpus_library_directory() -> Path:
    """Return the directory of the downloaded corpora."""
    return get_data_directory() / "corpora"


def _parse_catalogue_entry(table: dict[str, Any]) -> CorpusEntry:
    """Convert one table of corpora.toml, whose header comment describes the keys."""
    commit = table["commit"]
    files = [
        CorpusFile(name, "", commit, int(size), sha256)
        for name, size, sha256 in map(str.split, table.get("derived_files", "").splitlines())
    ]
    for repository_path, size, *optional_sha256 in map(str.split, table["files"].splitlines()):
        name = re.sub(f"^{table.get('under', '')}", "", repository_path)
        file_commit = table.get("commits", {}).get(repository_path, commit)
        files.append(CorpusFile(name, repository_path, file_commit, int(size), *optional_sha256))
    return CorpusEntry(
        name=table["name"],
        title=table["title"],
        kind=table["kind"],
        language=table["language"],
        summary=table["summary"],
        licence=table["licence"],
        credit=table["credit"],
        repository=table["repository"],
        commit=commit,
        files=tuple(files),
        licence_file=table.get("licence_file", ""),
        terms=table.get("terms", ""),
    )


@cache
def load_corpus_catalogue() -> dict[str, CorpusEntry]:
    """Return the downloadable corpora by name."""
    tables = tomllib.loads(get_resource_path("corpora.toml").read_text(encoding="utf-8"))["corpus"]
    return {table["name"]: _parse_catalogue_entry(table) for table in tables}


def write_corpus_metadata(entry: CorpusEntry, directory: Path) -> None:
    """Save the licence and credit beside the data. A treebank outside the catalogue is known only by this file."""
    stored_entry = StoredCorpusEntry(
        name=entry.name,
        title=entry.title,
        kind=entry.kind,
        language=entry.language,
        summary=entry.summary,
        licence=entry.licence,
        credit=entry.credit,
        repository=entry.repository,
        commit=entry.commit,
        files=[(file.name, file.repository_path, file.commit, file.size, file.sha256) for file in entry.files],
        licence_file=entry.licence_file,
        terms=entry.terms,
    )
    write_text(directory / _METADATA_FILE_NAME, json.dumps(stored_entry.to_document(), ensure_ascii=False, indent=1))


def _read_corpus_metadata(directory: Path) -> CorpusEntry | None:
    """Return the entry saved in `directory`, or None if it is missing, damaged or another corpus's."""
    try:
        document = json.loads((directory / _METADATA_FILE_NAME).read_bytes())
        stored_entry = StoredCorpusEntry.from_document(document)
    except OSError, ValueError:
        return None
    if stored_entry.name != directory.name or stored_entry.kind not in TITLE_BY_CORPUS_KIND:
        return None
    return CorpusEntry(
        name=stored_entry.name,
        title=stored_entry.title,
        kind=stored_entry.kind,
        language=stored_entry.language,
        summary=stored_entry.summary,
        licence=stored_entry.licence,
        credit=stored_entry.credit,
        repository=stored_entry.repository,
        commit=stored_entry.commit,
        files=tuple(CorpusFile(*stored_file) for stored_file in stored_entry.files),
        licence_file=stored_entry.licence_file,
        terms=stored_entry.terms,
    )


def _get_library_name(item: ManifestItem) -> str:
    """Return the item's name if it has exactly the files of that catalogue entry, and its qualified name otherwise."""
    entry = load_corpus_catalogue().get(item.name)
    if entry and item.details.get("commit") == entry.commit:
        sha256_by_name = {file.name: file.sha256 for file in item.files}
        has_all_files = all(
            file.name in sha256_by_name and file.sha256 in ("", sha256_by_name[file.name]) for file in entry.files
        )
        if has_all_files and sha256_by_name.keys() <= {entry.licence_file, *(file.name for file in entry.files)}:
            return item.name
    return item.qualified_name


def build_packed_corpus_entry(packed_item: PackedItem) -> CorpusEntry:
    """Return the library entry of a corpus in a pack."""
    item = packed_item.item
    name = _get_library_name(item)
    if name in load_corpus_catalogue():
        return load_corpus_catalogue()[name]
    title = item.title
    if any(title == entry.title for entry in load_corpus_catalogue().values()):
        title += f" ({packed_item.pack.title})"
    origin = f"The pack “{packed_item.pack.title}”"
    if item.origin:
        origin += f", from {item.origin}"
    data_files = [file for file in item.files if file.name != item.details.get("licence_file")] or item.files
    return CorpusEntry(
        name=name,
        title=title,
        kind=item.details["kind"] if item.details.get("kind") in TITLE_BY_CORPUS_KIND else "treebank",
        language=item.details.get("language", ""),
        summary=item.details.get("summary", ""),
        licence=item.licence,
        credit=item.credit,
        repository="",
        commit=origin,
        files=tuple(CorpusFile(file.name, file.name, "", file.size, file.sha256) for file in data_files),
    )


def list_corpora() -> list[CorpusEntry]:
    """Return the catalogue, other downloaded treebanks and the corpora in packs, sorted by kind and then by title."""
    extra_directories = (
        directory
        for directory in get_corpus_library_directory().glob("*")
        if directory.name not in load_corpus_catalogue()
    )
    downloaded_entries = filter(None, map(_read_corpus_metadata, extra_directories))
    entries = [
        *load_corpus_catalogue().values(),
        *downloaded_entries,
        *map(build_packed_corpus_entry, list_verified_items("corpora")),
    ]
    entry_by_name = {entry.name: entry for entry in entries}
    return sorted(
        entry_by_name.values(), key=lambda entry: (list(TITLE_BY_CORPUS_KIND).index(entry.kind), entry.title.lower())
    )


def find_corpus(name: str) -> CorpusEntry | None:
    """Look up a corpus by its name, its UD repository's name or, if unambiguous, its unqualified name in a pack."""
    entries = list_corpora()
    for entry in entries:
        if name.lower() == entry.name.lower() or f"{UD_OWNER}/{name}".lower() == entry.repository.lower():
            return entry
    matching_entries = [entry for entry in entries if entry.name.lower().rpartition("@")[0] == name.lower()]
    return matching_entries[0] if name and len(matching_entries) == 1 else None


def find_corpus_containing(path: Path) -> CorpusEntry | None:
    """Return the corpus whose directory is or contains `path`."""
    resolved_path = path.resolve()
    return next((entry for entry in list_corpora() if resolved_path.is_relative_to(entry.directory.resolve())), None)


def remove_corpus(entry: CorpusEntry) -> None:
    """Delete the complete or partial download of `entry`. A copy in a pack is left."""
    try:
        for directory in (entry.download_directory, entry.staging_directory):
            if directory.exists():
                shutil.rmtree(directory)
    except OSError as error:
        raise InputError(f"Cannot remove {entry.download_directory}: {error.strerror or error}.") from error
