"""Writing a pack atomically: it appears under its name only when it is complete and flushed to the disk."""

import errno
import hashlib
import io
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write
from bertology_gui.formats.packs.manifest import (
    CREDITS_FILE_NAME,
    DIRECTORY_KINDS,
    PACK_MANIFEST_NAME,
    ManifestFile,
    ManifestItem,
    PackManifest,
    format_byte_count,
    validate_manifest,
)
from bertology_gui.formats.packs.reader import CHUNK_BYTES, MAX_COMPRESSION_RATIO
from bertology_gui.progress import NULL_PROGRESS, Progress

# FAT32, which many USB drives use, allows no larger file.
MAX_PACK_ARCHIVE_BYTES = 4 * 10**9
# The space that must remain for settings and results.
_MIN_FREE_BYTES = 20 * 10**6

# Opens a new file for writing, given its path from the pack's root.
MemberFactory = Callable[[str], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class PackSource:
    """An item to be packed, with the source path or the bytes of each of its files.

    `expected_checksum` is the item's checksum according to a catalogue or another pack, or "" if it is unknown.
    """

    item: ManifestItem
    content_by_name: dict[str, Path | bytes]
    expected_checksum: str = ""

    @property
    def size_by_name(self) -> dict[str, int]:
        """The size of each file, in bytes."""
        return {
            name: len(content) if isinstance(content, bytes) else content.stat().st_size
            for name, content in self.content_by_name.items()
        }

    @property
    def size(self) -> int:
        """The total size of the files, in bytes."""
        return sum(self.size_by_name.values())


def check_free_space(directory: Path, byte_count: int) -> None:
    """Raise InputError unless `byte_count` bytes fit in `directory` with some space to spare."""
    required_bytes = byte_count + _MIN_FREE_BYTES
    free_bytes = shutil.disk_usage(directory).free
    if required_bytes > free_bytes:
        raise InputError(
            f"There is not enough disk space: the pack needs {format_byte_count(required_bytes)} in {directory}, "
            f"and {format_byte_count(free_bytes)} is free."
        )


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError from writing a pack to `path` to InputError."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise InputError(f"There is not enough disk space for the pack in {path}.") from error
        if error.errno == errno.EFBIG:
            raise InputError(f"The disk of {path} takes no file over 4 GB. Use one formatted as exFAT.") from error
        raise InputError(f"Cannot write the pack to {path}: {error.strerror or error}.") from error


@contextmanager
def _create_synced_file(directory: Path, relative_path: str) -> Iterator[IO[bytes]]:
    path = directory / relative_path
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        yield stream
        stream.flush()
        # Users unplug a USB drive as soon as the program reports success.
        os.fsync(stream.fileno())


@contextmanager
def create_pack_directory(path: Path, staging_directory: Path) -> Iterator[MemberFactory]:
    """Write into `staging_directory`, which is renamed to `path` on success and deleted otherwise."""
    staging_directory.mkdir()
    try:
        yield partial(_create_synced_file, staging_directory)
        staging_directory.rename(path)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


@contextmanager
def _create_pack_archive(path: Path, content_bytes: int) -> Iterator[MemberFactory]:
    def create_member(member_path: str) -> IO[bytes]:
        member = zipfile.ZipInfo(member_path)
        member.external_attr = 0o100644 << 16
        # Weights hardly compress, and deflating them would take ten times as long.
        member.compress_type = zipfile.ZIP_STORED if member_path.endswith(".safetensors") else zipfile.ZIP_DEFLATED
        return archive.open(member, "w", force_zip64=content_bytes > zipfile.ZIP64_LIMIT // 2)

    with (
        atomic_write(path) as temporary_path,
        translate_write_errors(path),
        _create_synced_file(temporary_path.parent, temporary_path.name) as stream,
    ):
        with zipfile.ZipFile(stream, "w") as archive:
            yield create_member
        if content_bytes > MAX_COMPRESSION_RATIO * stream.tell():
            raise InputError(
                f"These files shrink over {MAX_COMPRESSION_RATIO} times, past a pack's limit. Make a folder."
            )


def write_manifest(manifest: PackManifest, create_member: MemberFactory) -> None:
    """Write the credits file and then the manifest."""
    with create_member(CREDITS_FILE_NAME) as stream:
        stream.write(manifest.format_credits().encode())
    with create_member(PACK_MANIFEST_NAME) as stream:
        stream.write(manifest.to_bytes())


def write_pack(
    title: str,
    sources: Sequence[PackSource],
    path: Path,
    as_directory: bool = False,
    progress: Progress = NULL_PROGRESS,
) -> PackManifest:
    """Write `sources` to `path` as an archive or a directory, and return the manifest."""
    with translate_write_errors(path):
        sources = _rename_colliding_sources(sources)
        draft_manifest = PackManifest(" ".join(title.split()), tuple(map(_build_draft_item, sources)))
        validate_manifest(draft_manifest, path.name)
        total_bytes = draft_manifest.size
        if path.is_dir() or (as_directory and path.exists()):
            raise InputError(f"{path} is already there. Choose another name, or remove it first.")
        if total_bytes > MAX_PACK_ARCHIVE_BYTES and not as_directory:
            raise InputError(
                f"Many sticks take no file over 4 GB, and this is {format_byte_count(total_bytes)}. Make a folder."
            )
        check_free_space(path.parent, total_bytes)
        if as_directory:
            destination = create_pack_directory(path, path.with_name(f".{path.stem}.{os.getpid()}"))
        else:
            destination = _create_pack_archive(path, total_bytes)
        with destination as create_member:
            item_progresses = progress.create_subtasks([item.size for item in draft_manifest.items])
            items = tuple(
                _write_item(source, create_member, item_progress)
                for source, item_progress in zip(sources, item_progresses, strict=True)
            )
            manifest = replace(draft_manifest, items=items)
            write_manifest(manifest, create_member)
    return manifest


def _build_draft_item(source: PackSource) -> ManifestItem:
    """Return the item with its files' names and sizes, and empty checksums."""
    return replace(source.item, files=tuple(ManifestFile(name, size, "") for name, size in source.size_by_name.items()))


def _rename_colliding_sources(sources: Sequence[PackSource]) -> list[PackSource]:
    """Number the items whose paths would be equal. Case is ignored, as on Windows and macOS."""
    renamed_sources = []
    used_paths = set()
    for source in sources:
        item = source.item
        file_name, content = next(iter(source.content_by_name.items()))
        has_directory = item.kind in DIRECTORY_KINDS
        requested_path = PurePosixPath(item.directory, "" if has_directory else file_name)
        path = requested_path
        copy_number = 1
        while str(path).casefold() in used_paths:
            copy_number += 1
            path = requested_path.with_stem(f"{requested_path.stem}-{copy_number}")
        used_paths.add(str(path).casefold())
        if path == requested_path:
            renamed_sources.append(source)
            continue
        directory = path if has_directory else path.parent
        item = replace(item, title=f"{item.title} ({copy_number})", directory=str(directory))
        content_by_name = source.content_by_name if has_directory else {path.name: content}
        renamed_sources.append(PackSource(item, content_by_name, source.expected_checksum))
    return renamed_sources


def _write_item(source: PackSource, create_member: MemberFactory, progress: Progress) -> ManifestItem:
    """Copy the files of `source` into the pack, and return its item with their sizes and checksums."""
    files = []
    completed_bytes = 0
    total_bytes = max(1, source.size)
    for name, content in source.content_by_name.items():
        digest = hashlib.sha256()
        file_size = 0
        input_stream = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
        with input_stream, create_member(f"{source.item.directory}/{name}") as output_stream:
            while chunk := input_stream.read(CHUNK_BYTES):
                digest.update(chunk)
                output_stream.write(chunk)
                file_size += len(chunk)
                progress.report_fraction((completed_bytes + file_size) / total_bytes)
        completed_bytes += file_size
        files.append(ManifestFile(name, file_size, digest.hexdigest()))
    item = replace(source.item, files=tuple(files))
    if source.expected_checksum not in ("", item.checksum):
        raise InputError(f"Your copy of {item.title} is not the published one. Remove it and download it again.")
    return item
