"""A pack's manifest, and the rules for what a pack may contain. docs/packs.md describes the format."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.text.formatting import format_count
lazy from bertology_gui.formats.packs.schema import StoredPackFile, StoredPackItem, StoredPackManifest
lazy from bertology_gui.formats.schema import FormatHeader

FORMAT_VERSION = 1
PACK_SUFFIX = ".bertology-pack"
PACK_MANIFEST_NAME = "bertology-pack.json"
CREDITS_FILE_NAME = "CREDITS.txt"
MAX_FILE_COUNT = 10_000
MAX_PACK_BYTES = 64 * 10**9
MAX_MANIFEST_BYTES = 5 * 10**6
MAX_TITLE_LENGTH = 80
MAX_TEXT_LENGTH = 10_000
# Windows allows 260 characters in a path, and the library's directory takes up to half of them.
_MAX_PATH_LENGTH = 130
UNKNOWN_LICENCE = "Not stated"
TITLE_BY_ITEM_KIND = {
    "models": "Models",
    "probes": "Probes",
    "corpora": "Corpora",
    "stimuli": "Stimuli and data sets",
    "lessons": "Lessons",
}
_NOUN_BY_KIND = {
    "models": "model",
    "probes": "probe file",
    "corpora": "corpus",
    "stimuli": "data file",
    "lessons": "lesson",
}
# An item of these kinds has its own directory. An item of any other kind is a single file.
DIRECTORY_KINDS = ("models", "corpora")
MODEL_FILE_PATTERNS = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "chat_template.jinja",
    "model.safetensors.index.json",
    "model*.safetensors",
)
LICENCE_FILE_NAMES = ("LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE", "NOTICE.txt")
# Files that Windows runs on a double click, or that other programs unpickle.
_EXECUTABLE_PATTERN = re.compile(
    r"(?i).*\.(exe|com|bat|cmd|scr|lnk|msi|dll|js|vbs|ps1|sh|command|py|pyc|pkl|pickle|bin|pt|pth)"
)
_ALLOWED_PATTERNS_BY_KIND = {
    "models": (*MODEL_FILE_PATTERNS, *LICENCE_FILE_NAMES),
    "probes": ("*.safetensors",),
    "lessons": ("*.md",),
}
_NON_PORTABLE_PATTERN = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^[. ]+|[. ]+$')
_WINDOWS_DEVICE_PATTERN = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?")


class ManifestFile(NamedTuple):
    """A file listed in a manifest. `name` is relative to its item's directory, and `size` is in bytes."""

    name: str
    size: int
    sha256: str


def is_model_file(file_name: str) -> bool:
    """Return whether loading a model reads a file of this name."""
    return "/" not in file_name and any(fnmatchcase(file_name, pattern) for pattern in MODEL_FILE_PATTERNS)


@dataclass(frozen=True)
class ManifestItem:
    """A model, a corpus, or one file of another kind. `directory` is relative to the pack's root."""

    kind: str
    name: str
    title: str
    directory: str
    licence: str = UNKNOWN_LICENCE
    credit: str = ""
    origin: str = ""
    details: dict[str, str] = field(default_factory=dict)
    files: tuple[ManifestFile, ...] = ()

    @property
    def size(self) -> int:
        """The total size of the files, in bytes."""
        return sum(file.size for file in self.files)

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of what `sha256sum` prints for the files, without a model's licence, which changes no result."""
        files = sorted(file for file in self.files if self.kind != "models" or is_model_file(file.name))
        return hashlib.sha256("".join(f"{file.sha256}  {file.name}\n" for file in files).encode()).hexdigest()

    @property
    def qualified_name(self) -> str:
        """The name with the start of the checksum, which distinguishes different items of the same name."""
        return f"{self.name}@{self.checksum[:6]}"

    def get_member_path(self, file: ManifestFile) -> str:
        """Return the path of `file` relative to the pack's root."""
        return f"{self.directory}/{file.name}"


@dataclass(frozen=True)
class PackManifest:
    """A pack's title and items."""

    title: str
    items: tuple[ManifestItem, ...]

    @property
    def size(self) -> int:
        """The total size of the items, in bytes."""
        return sum(item.size for item in self.items)

    @cached_property
    def pack_id(self) -> str:
        """A hash of the serialised manifest, which is the same for a pack as an archive and as a directory."""
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    @property
    def summary(self) -> str:
        """The number of items of each kind, such as “1 model, 2 corpora”."""
        count_by_kind = Counter(item.kind for item in self.items)
        phrases = (
            format_count(count_by_kind[kind], noun) for kind, noun in _NOUN_BY_KIND.items() if count_by_kind[kind]
        )
        return ", ".join(phrases).replace("corpuss", "corpora")

    def to_bytes(self) -> bytes:
        stored_manifest = StoredPackManifest(
            format_version=FORMAT_VERSION, title=self.title, items=[_serialize_item(item) for item in self.items]
        )
        return json.dumps(stored_manifest.to_document(), ensure_ascii=False, indent=1).encode()

    def format_credits(self) -> str:
        """Return the text of the pack's credits file."""
        paragraphs = [f"{self.title}\nA pack for BERTology. To install it, drop it on the program's window."]
        for item in self.items:
            text_by_heading = {"Licence": item.licence, "Credit": item.credit, "Source": item.origin}
            lines = (f"  {heading}: {text}" for heading, text in text_by_heading.items() if text)
            paragraphs.append("\n".join([f"{TITLE_BY_ITEM_KIND[item.kind]}: {item.title}", *lines]))
        return "\n\n".join(paragraphs) + "\n"


def _serialize_item(item: ManifestItem) -> StoredPackItem:
    return StoredPackItem(
        kind=item.kind,
        name=item.name,
        title=item.title,
        folder=item.directory,
        licence=item.licence,
        credit=item.credit,
        source=item.origin,
        details=item.details,
        files=[StoredPackFile(name=file.name, size=file.size, sha256=file.sha256) for file in item.files],
    )


def _deserialize_item(stored_item: StoredPackItem) -> ManifestItem:
    return ManifestItem(
        kind=stored_item.kind,
        name=stored_item.name,
        title=stored_item.title,
        directory=stored_item.folder,
        licence=stored_item.licence,
        credit=stored_item.credit,
        origin=stored_item.source,
        details=stored_item.details,
        files=tuple(ManifestFile(name=file.name, size=file.size, sha256=file.sha256) for file in stored_item.files),
    )


def format_byte_count(byte_count: int) -> str:
    """Format a size in kB, MB or GB."""
    if byte_count < 10**6:
        return f"{max(1, byte_count / 1e3):.0f} kB"
    if byte_count < 10**7:
        return f"{byte_count / 1e6:.1f} MB"
    if byte_count < 10**9:
        return f"{byte_count / 1e6:,.0f} MB"
    return f"{byte_count / 1e9:,.1f} GB"


def make_portable_name(name: str) -> str:
    """Return `name` changed into a file name that Windows, macOS and FAT32 all accept."""
    name = _NON_PORTABLE_PATTERN.sub("_", unicodedata.normalize("NFC", name))
    return f"_{name}" if not name or _WINDOWS_DEVICE_PATTERN.fullmatch(name) else name


def build_damaged_pack_error(pack_name: str, cause: str) -> InputError:
    return InputError(f"The pack “{pack_name}” is damaged or was not copied to the end: {cause}. Copy it again.")


def parse_manifest(content: bytes, pack_name: str) -> PackManifest:
    """Parse and validate a manifest. `pack_name` identifies the pack in error messages."""
    try:
        document = json.loads(content)
        if FormatHeader.from_document(document).format_version > FORMAT_VERSION:
            raise InputError(f"The pack “{pack_name}” was made by a newer BERTology. Update the program to open it.")
        stored_manifest = StoredPackManifest.from_document(document)
        manifest = PackManifest(stored_manifest.title, tuple(map(_deserialize_item, stored_manifest.items)))
        validate_manifest(manifest, pack_name)
        manifest.to_bytes()  # Raises UnicodeEncodeError for a lone surrogate.
    except (ValueError, RecursionError) as error:
        raise build_damaged_pack_error(pack_name, f"its list of contents cannot be read ({error})") from error
    return manifest


def validate_manifest(manifest: PackManifest, pack_name: str) -> None:
    """Raise InputError if the manifest exceeds a limit, or has an unsafe, non-portable or duplicate path."""
    if not manifest.items:
        raise InputError(f"The pack “{pack_name}” has nothing in it.")
    if sum(len(item.files) for item in manifest.items) > MAX_FILE_COUNT or manifest.size > MAX_PACK_BYTES:
        raise InputError(
            f"The pack “{pack_name}” is over the limit of {MAX_FILE_COUNT:,} files or {MAX_PACK_BYTES // 10**9} GB."
        )
    if not (manifest.title.strip() and manifest.title.isprintable() and len(manifest.title) <= MAX_TITLE_LENGTH):
        raise InputError(f"The pack “{pack_name}” needs a title of one line, with at most {MAX_TITLE_LENGTH} letters.")
    for item in manifest.items:
        texts = (item.name, item.title, item.licence, item.credit, item.origin, *item.details.values())
        if max(map(len, texts)) > MAX_TEXT_LENGTH:
            raise InputError(
                f"The pack “{pack_name}” has a name, licence or credit of over {MAX_TEXT_LENGTH:,} letters."
            )
        for file in item.files:
            _validate_path(item, file, pack_name)
    if _has_colliding_paths(manifest):
        raise InputError(f"The pack “{pack_name}” has two files or folders with one name.")


def _has_colliding_paths(manifest: PackManifest) -> bool:
    """Return whether two files, two item directories, or a file and a directory have the same path, ignoring case."""
    paths = [item.get_member_path(file).casefold() for item in manifest.items for file in item.files]
    item_directories = [item.directory.casefold() for item in manifest.items if item.kind in DIRECTORY_KINDS]
    parent_directories = {str(parent) for path in paths for parent in PurePosixPath(path).parents}
    return (
        len(set(paths)) < len(paths)
        or len(set(item_directories)) < len(item_directories)
        or not parent_directories.isdisjoint(paths)
    )


def _validate_path(item: ManifestItem, file: ManifestFile, pack_name: str) -> None:
    path = item.get_member_path(file)
    path_components = path.split("/")
    directory_components = item.directory.split("/")
    error_prefix = f"The pack “{pack_name}” is refused:"
    if ".." in re.split(r"[/\\]", path) or "" in path_components or directory_components[0] != item.kind:
        raise InputError(f"{error_prefix} the path “{path[:_MAX_PATH_LENGTH]}” leads outside it.")
    if len(path) > _MAX_PATH_LENGTH or any(name != make_portable_name(name) for name in path_components):
        raise InputError(f"{error_prefix} not every computer allows the name “{path[:_MAX_PATH_LENGTH]}”.")
    allowed_patterns = _ALLOWED_PATTERNS_BY_KIND.get(item.kind, ("*",))
    has_allowed_name = any(fnmatchcase(file.name, pattern) for pattern in allowed_patterns)
    expected_depth = 2 if item.kind in DIRECTORY_KINDS else 1
    # Only a corpus may have subdirectories.
    has_valid_depth = len(directory_components) == expected_depth and (item.kind == "corpora" or "/" not in file.name)
    if not has_allowed_name or not has_valid_depth or _EXECUTABLE_PATTERN.fullmatch(path):
        raise InputError(f"{error_prefix} “{path}” does not belong among its {item.kind}.")
