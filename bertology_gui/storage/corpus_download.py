"""Downloading a corpus from GitHub. Files stay in a staging directory until all of them are complete."""

import errno
import gzip
import hashlib
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx2
from filelock import FileLock, Timeout

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_library import (
    UD_NAME_PATTERN,
    UD_OWNER,
    UD_RELEASE,
    CorpusEntry,
    CorpusFile,
    find_corpus,
    get_corpus_library_directory,
    load_corpus_catalogue,
    write_corpus_metadata,
)
from bertology_gui.formats.datasets import natural_stories
from bertology_gui.formats.files import MAX_FILE_BYTES, atomic_write

MIRROR_ENVIRONMENT_VARIABLE = "BERTOLOGY_CORPUS_MIRROR"
MAX_ARCHIVE_BYTES = 4_000_000_000
_MAX_README_BYTES = 1_000_000
# Large treebanks divide their training data, as in de_hdt-ud-train-a-1.conllu.
_UD_DATA_FILE_PATTERN = re.compile(r"[a-z]{2,3}_[a-z0-9]+-ud-(train|dev|test)(-[a-z0-9]+)*\.conllu")
_UD_README_NAMES = ("README.md", "README.txt")
_UD_LICENCE_NAME = "LICENSE.txt"
# For each derived file of the catalogue: the name of its input file, and the function that builds its content.
_DERIVATION_BY_FILE_NAME = {
    natural_stories.WORD_TABLE_NAME: (natural_stories.TRIAL_TABLE_NAME, natural_stories.build_word_table),
}

# Takes the bytes downloaded so far and the total, which is 0 if it is unknown.
ByteProgressCallback = Callable[[int, int], None]


class _NotFoundError(InputError):
    """The server answered with status 404."""


def download_corpus(name: str, on_progress: ByteProgressCallback) -> CorpusEntry:
    """Install a catalogue corpus or any UD treebank by `name`. Files completed by an earlier attempt are reused."""
    entry = find_corpus(name) or _build_treebank_entry(name)
    if entry.files and entry.is_installed:
        return entry
    try:
        get_corpus_library_directory().mkdir(parents=True, exist_ok=True)
        with FileLock(get_corpus_library_directory() / f".{entry.name.lower()}.lock", timeout=0):
            # Kept, because downloading a treebank can correct the case of its name.
            staging_directory = entry.staging_directory
            staging_directory.mkdir(exist_ok=True)
            if entry.name in load_corpus_catalogue():
                _download_catalogue_corpus(entry, on_progress)
            else:
                entry = _download_treebank(entry, on_progress)
            _install_staged_files(entry, staging_directory)
    except Timeout as error:
        raise InputError(f"{entry.title} is already being downloaded by another copy of BERTology.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"The download of {entry.title} was cut off ({cause}). Check the connection and try again: "
            "finished files are kept."
        ) from error
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise InputError(
                f"There is not enough disk space for {entry.title} in {get_corpus_library_directory()}."
            ) from error
        raise InputError(f"Cannot write to {get_corpus_library_directory()}: {error.strerror or error}.") from error
    return entry


def _build_treebank_entry(name: str) -> CorpusEntry:
    """Return an entry with what the repository's `name` implies. Its files and licence come from its archive."""
    if not UD_NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"“{name}” is neither a corpus in the library nor the name of a UD treebank, such as UD_Finnish-TDT."
        )
    return CorpusEntry(
        name=name,
        title=name.replace("_", " "),
        kind="treebank",
        language=name[3:].partition("-")[0].replace("_", " "),
        summary="",
        licence="",
        credit="",
        repository=f"{UD_OWNER}/{name}",
        commit=UD_RELEASE,
        files=(),
    )


def _build_url(host: str, *path_segments: str) -> str:
    """Return a URL on `host`, or on the mirror if the environment names one."""
    return "/".join([os.environ.get(MIRROR_ENVIRONMENT_VARIABLE, "").rstrip("/") or f"https://{host}", *path_segments])


def _download_file(
    client: httpx2.Client, url: str, path: Path, max_bytes: int, on_progress: ByteProgressCallback, sha256: str = ""
) -> None:
    """Download `url` to `path` atomically. The partial file has a fixed name, so that crashes leave at most one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f"{path.name}.part")
    digest = hashlib.sha256()
    try:
        with client.stream("GET", url) as response, partial_path.open("wb") as stream:
            if response.status_code == 404:
                raise _NotFoundError(f"{url} is no longer offered. A newer BERTology may know where it has gone.")
            response.raise_for_status()
            for chunk in response.iter_bytes():
                if stream.tell() + len(chunk) > max_bytes:
                    raise InputError(f"{path.name} is larger than it should be, and was discarded.")
                stream.write(chunk)
                digest.update(chunk)
                on_progress(stream.tell(), 0)
        if sha256 and digest.hexdigest() != sha256:
            raise InputError(f"{path.name} arrived damaged and was discarded. Try the download again.")
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def _create_client() -> httpx2.Client:
    return httpx2.Client(follow_redirects=True, timeout=30)


def _find_local_file(entry: CorpusEntry, name: str) -> Path | None:
    """Return the staged or installed copy of the file `name`."""
    return next((path for path in (entry.staging_directory / name, entry.directory / name) if path.is_file()), None)


def _derive_file(entry: CorpusEntry, file: CorpusFile) -> None:
    """Build `file` in the staging directory. Its checksum also detects an input file edited since its download."""
    input_name, build_content = _DERIVATION_BY_FILE_NAME[file.name]
    input_path = _find_local_file(entry, input_name)
    assert input_path
    error_message = f"{file.name} cannot be built, because {input_path} has changed. Move it away and download again."
    try:
        content = build_content(input_path)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(error_message) from error
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise InputError(error_message)
    with atomic_write(entry.staging_directory / file.name) as temporary_path:
        temporary_path.write_bytes(content)


def _download_catalogue_corpus(entry: CorpusEntry, on_progress: ByteProgressCallback) -> None:
    """Put the files of `entry` that are not on this computer yet in its staging directory."""
    missing_files = [file for file in entry.files if not _find_local_file(entry, file.name)]
    total_bytes = sum(file.size for file in entry.files)
    completed_bytes = total_bytes - sum(file.size for file in missing_files)
    if total_bytes - completed_bytes > shutil.disk_usage(entry.staging_directory).free:
        raise OSError(errno.ENOSPC, "")

    def stage_file(client: httpx2.Client, file: CorpusFile, start_bytes: int) -> None:
        def report_file_progress(received_bytes: int, _total_bytes: int) -> None:
            on_progress(start_bytes + min(received_bytes, file.size), total_bytes)

        url = _build_url("raw.githubusercontent.com", entry.repository, file.commit, file.repository_path)
        max_bytes = file.size if file.sha256 else MAX_FILE_BYTES
        _download_file(client, url, entry.staging_directory / file.name, max_bytes, report_file_progress, file.sha256)

    with _create_client() as client:
        # Derived files come last, since they are built from the others.
        for file in sorted(missing_files, key=lambda file: not file.repository_path):
            if file.repository_path:
                stage_file(client, file, completed_bytes)
            else:
                _derive_file(entry, file)
            completed_bytes += file.size
        if entry.licence_file:
            # The metadata file names the licence, so a missing licence text does not block the download.
            with suppress(_NotFoundError):
                stage_file(client, CorpusFile(entry.licence_file, entry.licence_file, entry.commit, 0), completed_bytes)


def _download_treebank(entry: CorpusEntry, on_progress: ByteProgressCallback) -> CorpusEntry:
    """Stage a treebank from its release archive, since its file names cannot be derived. Return its full entry."""
    archive_path = entry.staging_directory / "release.tar.gz"
    url = _build_url("codeload.github.com", entry.repository, "tar.gz/refs/tags", entry.commit)
    try:
        with _create_client() as client:
            _download_file(client, url, archive_path, MAX_ARCHIVE_BYTES, on_progress)
        root_name, files = _extract_treebank(archive_path, entry)
        archive_path.unlink()
        # GitHub ignores case in a name, and the archive's root directory has the canonical spelling.
        canonical_name = root_name.removesuffix(f"-{entry.commit}")
        if canonical_name.lower() != entry.name.lower():
            canonical_name = entry.name
        return _add_readme_metadata(
            replace(_build_treebank_entry(canonical_name), commit=entry.commit, files=files), entry.staging_directory
        )
    except BaseException as error:
        # An archive cannot be resumed, and a misspelt name must leave no directory behind.
        shutil.rmtree(entry.staging_directory, ignore_errors=True)
        if isinstance(error, _NotFoundError):
            raise InputError(
                f"Release {entry.commit[1:]} of Universal Dependencies has no treebank “{entry.name}”. "
                "The names are listed at github.com/UniversalDependencies."
            ) from error
        if isinstance(error, tarfile.TarError | gzip.BadGzipFile | zlib.error | EOFError):
            raise InputError(f"{entry.title} arrived damaged and was discarded. Try the download again.") from error
        raise


def _extract_treebank(archive_path: Path, entry: CorpusEntry) -> tuple[str, tuple[CorpusFile, ...]]:
    """Extract the regular files with expected names. Return the name of the root directory, and the data files."""
    root_name = ""
    file_by_name = {}
    with gzip.open(archive_path) as gzip_stream, tarfile.open(fileobj=gzip_stream, mode="r|") as archive:
        for member in archive:
            directory_name, _, name = member.name.partition("/")
            is_data_file = bool(_UD_DATA_FILE_PATTERN.fullmatch(name))
            should_extract = member.isfile() and (is_data_file or name in (*_UD_README_NAMES, _UD_LICENCE_NAME))
            max_bytes = MAX_FILE_BYTES if is_data_file else _MAX_README_BYTES
            if member.offset_data + member.size > MAX_ARCHIVE_BYTES or (should_extract and member.size > max_bytes):
                raise InputError(f"{entry.title} is too large for the library. Download it from github.com yourself.")
            if should_extract and (member_stream := archive.extractfile(member)):
                with (entry.staging_directory / name).open("wb") as stream:
                    shutil.copyfileobj(member_stream, stream)
                if is_data_file:
                    root_name = directory_name
                    file_by_name[name] = CorpusFile(name, name, entry.commit, member.size)
        # gzip verifies its checksum at the end of the stream, which tarfile does not read.
        while gzip_stream.read(1 << 20) and gzip_stream.tell() < MAX_ARCHIVE_BYTES:
            pass
    if not file_by_name:
        raise InputError(f"{entry.title} has no CoNLL-U files in release {entry.commit[1:]}.")
    return root_name, tuple(file_by_name[name] for name in sorted(file_by_name))


def _add_readme_metadata(entry: CorpusEntry, directory: Path) -> CorpusEntry:
    """Return `entry` with the genre, licence and contributors from the metadata that ends every treebank's README."""
    readme_paths = [directory / name for name in _UD_README_NAMES if (directory / name).is_file()]
    text = readme_paths[0].read_text(encoding="utf-8", errors="replace") if readme_paths else ""
    # A later line overrides earlier prose that happens to match the pattern.
    metadata = {key: value.strip() for key, value in re.findall(r"^([A-Z][A-Za-z ]+):(.*)$", text, re.MULTILINE)}
    if metadata.get("Includes text", "").lower() == "no":
        raise InputError(f"{entry.title} is published without its words. Its page on github.com says how to get them.")
    return replace(
        entry,
        summary=", ".join(metadata.get("Genre", "").split()).capitalize(),
        licence=metadata.get("License") or "Not stated",
        credit=metadata.get("Contributors") or "Not stated",
        licence_file=_UD_LICENCE_NAME if (directory / _UD_LICENCE_NAME).is_file() else "",
    )


def _install_staged_files(entry: CorpusEntry, staging_directory: Path) -> None:
    """Move the staged files into the library, data last, so that an installed corpus never lacks its licence."""
    entry.directory.mkdir(exist_ok=True)
    write_corpus_metadata(entry, entry.directory)
    for name in (*_UD_README_NAMES, entry.licence_file, *(file.name for file in entry.files)):
        if (staging_directory / name).is_file():
            (entry.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).replace(entry.directory / name)
    shutil.rmtree(staging_directory)
