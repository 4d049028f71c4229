"""Decoding text files, and writing files atomically so that a failure leaves the old file intact."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from bertology_gui.errors import InputError
from bertology_gui.text.segmentation import normalize_text

MAX_FILE_BYTES = 500_000_000
IMAGE_SUFFIXES = (".pdf", ".svg", ".png")
# What editors and spreadsheets write. Detection chooses among these; the user can name any other codec.
ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "utf_32": "Unicode (UTF-32)",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "mac_roman": "Old Mac",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean",
}
# charset-normalizer's own default limit for a readable decoding.
_MAX_CHAOS = 0.2
_LATIN_ENCODINGS = {"cp1250", "cp1252", "cp1254"}
_MAX_CACHED_CHARACTERS = 100_000_000


class DecodedText(NamedTuple):
    """The text of a file, and the encoding that it was decoded with.

    `samples` is empty if `encoding` is certain, and otherwise has an excerpt under each candidate encoding.
    """

    text: str
    encoding: str
    samples: dict[str, str]


def read_bytes(path: Path) -> bytes:
    """Return a file's content. Raises InputError if it is unreadable or larger than MAX_FILE_BYTES."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode_file(path: Path, encoding: str = "") -> DecodedText:
    """Decode a file with the codec `encoding`, or else with the one that charset-normalizer detects."""
    content = read_bytes(path)
    binary_file_error = InputError(
        f"{path} is not a text file. Unpack it, or save it as plain text with the encoding UTF-8."
    )
    if encoding:
        try:
            decoded_file = DecodedText(content.decode(encoding).removeprefix("\ufeff"), encoding, {})
        except LookupError as error:
            raise InputError(f"There is no text encoding “{encoding}”. Name one such as cp1252.") from error
        except UnicodeError as error:
            raise InputError(f"{path} is not text in {encoding}. Choose another encoding.") from error
    else:
        matches = charset_normalizer.from_bytes(content, cp_isolation=[*ENCODINGS], threshold=100)
        unambiguous_matches = [match for match in matches if _is_unambiguous_match(match, matches)]
        match = unambiguous_matches[0] if unambiguous_matches else matches.best()
        if match is None:
            raise binary_file_error
        decoded_file = DecodedText(str(match), match.encoding, {} if unambiguous_matches else _build_samples(matches))
    if "\0" in decoded_file.text:
        raise binary_file_error
    return decoded_file


def _is_unambiguous_match(match: charset_normalizer.CharsetMatch, matches: charset_normalizer.CharsetMatches) -> bool:
    """Return whether `match` can be used without asking the user.

    The ranking of single-byte encodings is often wrong, so it is not relied on where it would decide a letter.
    """
    if any(candidate.encoding.startswith("utf") for candidate in matches):
        return match.encoding.startswith("utf")
    is_only_readable_match = all(candidate is match or candidate.chaos >= _MAX_CHAOS for candidate in matches)
    return match.chaos < _MAX_CHAOS and (is_only_readable_match or set(match.could_be_from_charset) >= _LATIN_ENCODINGS)


def _build_samples(matches: Iterable[charset_normalizer.CharsetMatch]) -> dict[str, str]:
    """Return, for each candidate encoding, a few of the file's words that have characters outside ASCII."""
    samples = {}
    for match in matches:
        words = (word[0] for word in re.finditer(r"[A-Za-z]{0,12}[^\0-\x7f][^\s,;]{0,12}", str(match)[:200_000]))
        encoding = next((name for name in ENCODINGS if name in match.could_be_from_charset), match.encoding)
        samples[encoding] = normalize_text(" ".join(islice(dict.fromkeys(words), 4)))
    return samples


class FileDecoder:
    """Decodes files with the codec `encoding`, or a detected one, and caches the texts up to a total size.

    An import first inspects a file to detect its format and then parses it. With one decoder, it is decoded once.
    """

    def __init__(self, encoding: str = "") -> None:
        self._encoding = encoding
        self._cache: dict[Path, DecodedText] = {}
        self._character_count = 0

    def decode_file(self, path: Path) -> DecodedText:
        if path in self._cache:
            return self._cache[path]
        decoded_file = decode_file(path, self._encoding)
        self._character_count += len(decoded_file.text)
        if self._character_count <= _MAX_CACHED_CHARACTERS:
            self._cache[path] = decoded_file
        return decoded_file

    def read_text(self, path: Path) -> str:
        """Return a file's text. Raises InputError if its encoding is ambiguous."""
        decoded_file = self.decode_file(path)
        if decoded_file.samples:
            examples = " or ".join(f"“{sample}”" for sample in islice(decoded_file.samples.values(), 2))
            raise InputError(f"{path} is not Unicode text, and could read {examples}. Save it with the encoding UTF-8.")
        return decoded_file.text


def read_text(path: Path, encoding: str = "") -> str:
    """Return a file's text. Raises InputError if its encoding is ambiguous, since a wrong one would change letters."""
    return FileDecoder(encoding).read_text(path)


def split_lines(text: str) -> Iterator[str]:
    """Iterate over the lines as an editor counts them. `str.splitlines` also breaks at separators inside a line."""
    return (match[1] for match in re.finditer(r"(?!\Z)([^\r\n]*)(?:\r*\n|\r|\Z)", text))


def validate_suffix(path: Path, suffixes: Sequence[str]) -> str:
    """Return the lower-case suffix of `path`. Raises InputError if it is not one of `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"This cannot be saved as “{path.name}”. The name must end in one of: {' '.join(suffixes)}")
    return path.suffix.lower()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds."""
    temporary_path = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        temporary_path.touch()
        try:
            yield temporary_path
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically, as UTF-8 with LF line endings."""
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")
