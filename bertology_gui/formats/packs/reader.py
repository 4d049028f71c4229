"""Reading a pack from an archive or a directory. Only the files that its manifest lists are read."""

import hashlib
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bertology_gui.errors import InputError
from bertology_gui.formats.packs.manifest import (
    DIRECTORY_KINDS,
    MAX_MANIFEST_BYTES,
    PACK_MANIFEST_NAME,
    PACK_SUFFIX,
    ManifestFile,
    ManifestItem,
    build_damaged_pack_error,
    parse_manifest,
)
from bertology_gui.progress import NULL_PROGRESS, Progress

MAX_COMPRESSION_RATIO = 200
CHUNK_BYTES = 4 << 20
# The metadata files that macOS and Windows add to directories.
_SYSTEM_FILE_PATTERN = re.compile(r"(?i)\..*|thumbs\.db|desktop\.ini|icon\r")
_DAMAGED_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
# zipfile decompresses a member of any other method in full, whatever size is requested.
_STREAMABLE_COMPRESSION_TYPES = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def is_pack(path: Path) -> bool:
    """Recognise a pack by its name, so that a damaged pack counts too. Some systems append .zip to the name."""
    return (
        path.name.lower().removesuffix(".zip").endswith((PACK_SUFFIX, PACK_MANIFEST_NAME))
        or (path / PACK_MANIFEST_NAME).is_file()
    )


class PackReader:
    """The validated manifest of an open pack, and access to its files. Use `open_pack` to create one."""

    def __init__(self, path: Path, archive: zipfile.ZipFile | None) -> None:
        self.path = path
        self._archive = archive
        self._member_by_path = _index_members(archive) if archive else {}
        self._get_member_size(PACK_MANIFEST_NAME)  # Raises InputError if it is missing or a link out of the pack.
        with self._open_member(PACK_MANIFEST_NAME) as stream:
            content = stream.read(MAX_MANIFEST_BYTES + 1)
        if len(content) > MAX_MANIFEST_BYTES:
            raise build_damaged_pack_error(path.name, f"its list of contents is over {MAX_MANIFEST_BYTES // 10**6} MB")
        self.manifest = parse_manifest(content, path.name)
        if archive and self.manifest.size > MAX_COMPRESSION_RATIO * path.stat().st_size:
            raise InputError(f"The pack “{path.name}” would unpack to over {MAX_COMPRESSION_RATIO} times its size.")

    def _get_member_size(self, member_path: str) -> int:
        if member_path in self._member_by_path:
            return self._member_by_path[member_path].file_size
        file_path = self.path / member_path
        if self._archive or not file_path.is_file():
            raise build_damaged_pack_error(self.path.name, f"{member_path} is missing")
        if not file_path.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"The pack “{self.path.name}” is refused: the link “{member_path}” leads outside it.")
        return file_path.stat().st_size

    def _open_member(self, member_path: str) -> IO[bytes]:
        if self._archive:
            return self._archive.open(self._member_by_path[member_path])
        return (self.path / member_path).open("rb")

    def verify_sizes(self, item: ManifestItem) -> None:
        """Raise InputError unless each file of `item` has its listed size. This finds a partial copy quickly."""
        for file in item.files:
            member_path = item.get_member_path(file)
            with _translate_read_errors(self.path):
                actual_size = self._get_member_size(member_path)
            if actual_size != file.size:
                cause = f"{member_path} has {actual_size:,} bytes instead of {file.size:,}"
                raise build_damaged_pack_error(self.path.name, cause)

    def verify_no_extra_files(self, item: ManifestItem) -> None:
        """Raise InputError if the item's directory has an unlisted file, which would be loaded without a checksum."""
        manifest_paths = {self.path / item.get_member_path(file) for file in item.files}
        for path in list_item_files(self.path, item):
            if path not in manifest_paths:
                raise InputError(f"The pack “{self.path.name}” was changed: {path} does not belong to it. Take it out.")

    def verify_item(self, item: ManifestItem, progress: Progress = NULL_PROGRESS) -> None:
        """Raise InputError unless each file of `item` has its listed size and checksum."""
        self.verify_sizes(item)
        for file, file_progress in zip(
            item.files, progress.create_subtasks([file.size for file in item.files]), strict=True
        ):
            self.read_file(item, file, lambda _: None, file_progress)

    def read_file(
        self, item: ManifestItem, file: ManifestFile, on_chunk: Callable[[bytes], object], progress: Progress
    ) -> None:
        """Pass the content of `file` to `on_chunk`. Raise InputError afterwards if its checksum is wrong."""
        member_path = item.get_member_path(file)
        digest = hashlib.sha256()
        completed_bytes = 0
        for chunk in self._read_chunks(member_path, file.size):
            digest.update(chunk)
            on_chunk(chunk)
            completed_bytes += len(chunk)
            progress.report_fraction(completed_bytes / file.size)
        if digest.hexdigest() != file.sha256:
            raise build_damaged_pack_error(self.path.name, f"{member_path} does not match its checksum")

    def _read_chunks(self, member_path: str, max_bytes: int) -> Iterator[bytes]:
        remaining_bytes = max_bytes
        with _translate_read_errors(self.path), self._open_member(member_path) as stream:
            while remaining_bytes and (chunk := stream.read(min(remaining_bytes, CHUNK_BYTES))):
                remaining_bytes -= len(chunk)
                yield chunk


def list_item_files(pack_directory: Path, item: ManifestItem) -> list[Path]:
    """Return the item's file or, for a model or corpus, all files in its directory except system metadata."""
    if item.kind not in DIRECTORY_KINDS:
        return [pack_directory / item.get_member_path(file) for file in item.files]
    paths = (pack_directory / item.directory).rglob("*")
    return sorted(path for path in paths if not (_SYSTEM_FILE_PATTERN.fullmatch(path.name) or path.is_dir()))


def _index_members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the members by their path from the pack's root, which Finder and Explorer put one level down."""
    member_by_path = {
        unicodedata.normalize("NFC", member.filename): member
        for member in archive.infolist()
        if member.compress_type in _STREAMABLE_COMPRESSION_TYPES
    }
    roots = (
        path.removesuffix(PACK_MANIFEST_NAME) for path in member_by_path if path.split("/", 1)[-1] == PACK_MANIFEST_NAME
    )
    root = min(roots, key=len, default="")
    return {path.removeprefix(root): member for path, member in member_by_path.items() if path.startswith(root)}


@contextmanager
def _translate_read_errors(pack_path: Path) -> Iterator[None]:
    """Convert archive and system errors to InputError."""
    try:
        yield
    except _DAMAGED_ARCHIVE_ERRORS as error:
        raise build_damaged_pack_error(pack_path.name, "it cannot be unpacked") from error
    except OSError as error:
        raise InputError(f"Cannot read the pack {pack_path}: {error.strerror or error}.") from error


@contextmanager
def open_pack(path: Path) -> Iterator[PackReader]:
    """Open a pack, given the path of its archive, its directory, or the manifest in that directory."""
    pack_path = path.absolute().parent if path.name == PACK_MANIFEST_NAME else path.absolute()
    archive = None
    try:
        with _translate_read_errors(pack_path):
            archive = None if pack_path.is_dir() else zipfile.ZipFile(pack_path)
            reader = PackReader(pack_path, archive)
        yield reader
    finally:
        if archive:
            archive.close()
