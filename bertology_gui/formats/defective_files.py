"""Published data files that are known to give wrong results, identified by content."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class FileDefect(NamedTuple):
    """A defective file, identified by its size in bytes and its checksum. `description` follows its name in errors."""

    size: int
    sha256: str
    description: str


FILE_DEFECTS = (
    # processed_wordinfo.tsv of languageMIT/naturalstories, which the upstream correction of May 2025 left unchanged.
    FileDefect(
        901_515,
        "047d2a0b84eff99d90535d1517f7fa7d466b81fbd60e990f2f08caac04d8aa56",
        "is misaligned: each word has the next word's reading time. Use natural_stories_words.tsv from the corpus "
        "library instead (bertology corpora add naturalstories), and rerun any analysis of the misaligned file.",
    ),
)


def describe_defect(path: Path) -> str | None:
    """Return an error message if `path` has the content of a defective file. Unreadable files have no known defect."""
    for defect in FILE_DEFECTS:
        with suppress(OSError):
            if path.stat().st_size == defect.size and hashlib.sha256(path.read_bytes()).hexdigest() == defect.sha256:
                return f"{path.name} {defect.description}"
    return None
