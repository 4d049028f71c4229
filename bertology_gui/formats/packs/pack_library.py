"""The packs on this computer: those installed, and those used in place from a directory beside the program.

Each installed pack has its own directory, so installing never touches the user's files or the Hugging Face cache.
A function that takes a `Progress` reads whole files, and must not run on the GUI thread.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

lazy from filelock import FileLock, Timeout

from bertology_gui.errors import InputError
from bertology_gui.formats.packs.manifest import PACK_MANIFEST_NAME, TITLE_BY_ITEM_KIND, ManifestItem, PackManifest
from bertology_gui.formats.packs.reader import is_pack, list_item_files, open_pack
from bertology_gui.formats.packs.writer import (
    check_free_space,
    create_pack_directory,
    translate_write_errors,
    write_manifest,
)
from bertology_gui.formats.paths import get_data_directory, list_pack_directories
from bertology_gui.progress import NULL_PROGRESS, Progress

# Names inside the library's directory.
_MARKER_DIRECTORY_NAME = ".checked"
_STAGING_DIRECTORY_NAME = ".installing"
_TRASH_DIRECTORY_NAME = ".removing"

# The outcome of each verification in this process. An empty message means that the item is intact.
_error_message_by_signature: dict[str, str] = {}


@dataclass(frozen=True)
class Pack:
    """A pack's archive or directory, with its manifest."""

    path: Path
    manifest: PackManifest

    @property
    def title(self) -> str:
        return self.manifest.title

    @property
    def is_installed(self) -> bool:
        return self.path.parent == get_pack_library_directory()

    @property
    def items(self) -> list[PackedItem]:
        return [PackedItem(self, item) for item in self.manifest.items]


@dataclass(frozen=True)
class PackedItem:
    """An item of a particular pack, with its location and its verification status."""

    pack: Pack
    item: ManifestItem

    @property
    def directory(self) -> Path:
        return self.pack.path / self.item.directory

    @property
    def path(self) -> Path:
        """The path of the item's first file, which is its only file unless it is a model or a corpus."""
        return self.directory / self.item.files[0].name

    @property
    def signature(self) -> str:
        """A hash of the listed checksums and of the files' paths, sizes, timestamps and device."""
        attributes: list[object] = [self.directory, *map(tuple, self.item.files)]
        with suppress(OSError):
            for path in list_item_files(self.pack.path, self.item):
                file_stat = path.stat()
                attributes += [path, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns, file_stat.st_dev]
        return hashlib.sha256(ascii(attributes).encode()).hexdigest()[:32]

    @property
    def is_verified(self) -> bool:
        """Whether the files passed verification, and have not changed since."""
        signature = self.signature
        return _error_message_by_signature.get(signature) == "" or _get_marker_path(signature).is_file()

    @property
    def error_message(self) -> str:
        """The message of a failed verification of the current files in this process, or ""."""
        return _error_message_by_signature.get(self.signature, "")

    def verify_files(self, progress: Progress = NULL_PROGRESS, skip_checksums: bool = False) -> None:
        """Raise InputError unless the files match the manifest. The outcome is cached until they change."""
        if self.is_verified:
            return
        if error_message := self.error_message:
            raise InputError(error_message)
        signature = self.signature
        with open_pack(self.pack.path) as reader:
            try:
                reader.verify_sizes(self.item)
                reader.verify_no_extra_files(self.item)
                if not skip_checksums:
                    reader.verify_item(self.item, progress)
                    _mark_verified(signature)
            except InputError as error:
                # An I/O error is not cached, since an unplugged drive may be plugged in again.
                if not isinstance(error.__cause__, OSError):
                    _error_message_by_signature[signature] = str(error)
                raise


def get_pack_library_directory() -> Path:
    """Return the directory of the installed packs."""
    return get_data_directory().absolute() / "packs"


def _get_marker_path(signature: str) -> Path:
    return get_pack_library_directory() / _MARKER_DIRECTORY_NAME / signature


def _mark_verified(signature: str) -> None:
    _error_message_by_signature[signature] = ""
    marker_path = _get_marker_path(signature)
    with suppress(OSError):  # If the data directory is not writable, the next launch verifies again.
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def _find_packs_in(directory: Path) -> list[Path]:
    try:
        candidate_paths = sorted(directory.glob("[!.]*"))
    except OSError:
        return []
    paths = []
    for path in candidate_paths:
        with suppress(OSError):  # For example, another user's directory.
            if path.name != PACK_MANIFEST_NAME and is_pack(path):
                paths.append(path)
    return paths


@lru_cache(1)
def _find_external_packs(search_directories: tuple[Path, ...]) -> list[Path]:
    """Return the packs in `search_directories`. Cached, since the program may be among thousands of downloads."""
    return [path for directory in search_directories for path in _find_packs_in(directory)]


def clear_pack_search_cache() -> None:
    """Make the next listing search again for packs beside the program."""
    _find_external_packs.cache_clear()


@lru_cache(256)
def _load_cached_pack(path: Path, _file_version: tuple[int, int] | None) -> Pack:
    with open_pack(path) as reader:
        return Pack(path, reader.manifest)


def _load_pack(path: Path) -> Pack:
    file_version = None
    with suppress(OSError):  # `open_pack` reports the error.
        file_stat = (path / PACK_MANIFEST_NAME if path.is_dir() else path).stat()
        file_version = file_stat.st_mtime_ns, file_stat.st_size
    return _load_cached_pack(path, file_version)


def list_pack_paths() -> list[Path]:
    """Return the paths of the installed packs, and then those of the packs beside the program."""
    return list(
        dict.fromkeys([*_find_packs_in(get_pack_library_directory()), *_find_external_packs(list_pack_directories())])
    )


def _load_readable_packs(paths: list[Path]) -> list[Pack]:
    readable_packs = []
    for path in paths:
        with suppress(InputError):
            readable_packs.append(_load_pack(path))
    return readable_packs


def list_packs() -> list[Pack]:
    """Return the packs that are directories, and so usable without unpacking. Installed packs come first."""
    return _load_readable_packs([path for path in list_pack_paths() if path.is_dir()])


def list_installable_packs() -> list[Pack]:
    """Return the archives beside the program whose contents are not available as a directory."""
    available_ids = {pack.manifest.pack_id for pack in list_packs()}
    archived_packs = _load_readable_packs([path for path in list_pack_paths() if path.is_file()])
    return [pack for pack in archived_packs if pack.manifest.pack_id not in available_ids]


def find_unreadable_packs() -> dict[Path, str]:
    """Return the error message of each pack whose manifest cannot be read."""
    error_message_by_path = {}
    for path in list_pack_paths():
        try:
            _load_pack(path)
        except InputError as error:
            error_message_by_path[path] = str(error)
    return error_message_by_path


def list_packed_items(kind: str) -> list[PackedItem]:
    """Return the items of `kind` in all usable packs, verified or not."""
    return [packed_item for pack in list_packs() for packed_item in pack.items if packed_item.item.kind == kind]


def list_verified_items(kind: str) -> list[PackedItem]:
    """Return the verified items of `kind`, without duplicates. A pack used in place appears after `verify_packs`."""
    item_by_checksum: dict[str, PackedItem] = {}
    for packed_item in list_packed_items(kind):
        if packed_item.item.checksum not in item_by_checksum and packed_item.is_verified:
            item_by_checksum[packed_item.item.checksum] = packed_item
    return list(item_by_checksum.values())


def list_verified_files(kind: str) -> list[Path]:
    """Return the paths of the verified "lessons", "stimuli" or "probes", in the order in which they were packed."""
    return [packed_item.path for packed_item in list_verified_items(kind)]


def verify_packs(kinds: tuple[str, ...] = tuple(TITLE_BY_ITEM_KIND), progress: Progress = NULL_PROGRESS) -> list[str]:
    """Verify the items of `kinds` and return the error messages. A model's checksums wait until it is loaded."""
    items = [packed_item for kind in kinds for packed_item in list_packed_items(kind)]
    byte_counts = [0 if packed_item.item.kind == "models" else packed_item.item.size for packed_item in items]
    error_messages = []
    for packed_item, item_progress in zip(items, progress.create_subtasks(byte_counts), strict=True):
        try:
            packed_item.verify_files(item_progress, skip_checksums=packed_item.item.kind == "models")
        except InputError as error:
            error_messages.append(str(error))
    return list(dict.fromkeys(error_messages))


@contextmanager
def _lock_library() -> Iterator[None]:
    """Hold the library's lock, after deleting what an interrupted installation or removal left behind."""
    library_directory = get_pack_library_directory()
    try:
        with translate_write_errors(library_directory):
            library_directory.mkdir(parents=True, exist_ok=True)
            with FileLock(library_directory / ".lock", timeout=0):
                for directory_name in (_STAGING_DIRECTORY_NAME, _TRASH_DIRECTORY_NAME):
                    shutil.rmtree(library_directory / directory_name, ignore_errors=True)
                yield
    except InputError as error:
        if isinstance(error.__cause__, Timeout):
            raise InputError("Another copy of BERTology is installing a pack. Wait for it to finish.") from error
        raise


def _is_intact(pack_directory: Path, progress: Progress) -> bool:
    try:
        for packed_item in _load_pack(pack_directory).items:
            packed_item.verify_files(progress)
    except InputError:
        return False
    return True


def install_pack(path: Path, progress: Progress = NULL_PROGRESS) -> Pack:
    """Copy the pack at `path` into the library atomically. An installed copy is replaced only if it is damaged."""
    with open_pack(path) as reader:
        manifest = reader.manifest
        for item in manifest.items:
            reader.verify_sizes(item)
        pack = Pack(get_pack_library_directory() / manifest.pack_id, manifest)
        with _lock_library():
            if _is_intact(pack.path, progress.create_subtask(0, 0)):
                return pack
            check_free_space(get_pack_library_directory(), manifest.size)
            members = [(item, file) for item in manifest.items for file in item.files]
            file_progresses = progress.create_subtasks([file.size for _, file in members])
            with create_pack_directory(
                pack.path, get_pack_library_directory() / _STAGING_DIRECTORY_NAME
            ) as create_member:
                for (item, file), file_progress in zip(members, file_progresses, strict=True):
                    with create_member(item.get_member_path(file)) as stream:
                        reader.read_file(item, file, stream.write, file_progress)
                write_manifest(manifest, create_member)
                progress.raise_if_cancelled()
                if pack.path.exists():
                    _delete_pack_directory(pack.path)
    for packed_item in pack.items:
        _mark_verified(packed_item.signature)
    return pack


def _delete_pack_directory(directory: Path) -> None:
    """Rename `directory` before deleting it, so that the library never has a partial pack."""
    trash_directory = get_pack_library_directory() / _TRASH_DIRECTORY_NAME
    directory.rename(trash_directory)
    shutil.rmtree(trash_directory, ignore_errors=True)


def uninstall_pack(path: Path) -> None:
    """Delete the installed pack at `path`. Raise InputError for a pack that is used in place."""
    if path.parent != get_pack_library_directory():
        raise InputError(f"This pack is used where it lies. To do without it, move {path} away.")
    with _lock_library():
        _delete_pack_directory(path)
