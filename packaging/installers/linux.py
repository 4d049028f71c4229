"""Linux: a portable archive, with an icon and a desktop entry."""

import tarfile
from pathlib import Path

from installers.common import APP_NAME, PACKAGING_DIRECTORY, ROOT, Build

_DESKTOP_FILES = {
    Path("add-to-menu.sh"): PACKAGING_DIRECTORY / "linux" / "add-to-menu.sh",
    Path("bertology.svg"): ROOT / "resources" / "icons" / "bertology.svg",
    Path("_internal", "bertology.desktop"): PACKAGING_DIRECTORY / "linux" / "bertology.desktop",
    Path("_internal", "bertology-files.xml"): PACKAGING_DIRECTORY / "linux" / "bertology-files.xml",
}


def _normalize_permissions(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Return `member` without the builder's identity, and readable by all users."""
    member.uid = 0
    member.gid = 0
    member.uname = ""
    member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def create_artifacts(build: Build) -> list[Path]:
    """Create the tar archive, and return a list with its path."""
    # Weights hardly compress, and on a USB drive the time to unpack matters more than the size.
    artifact_path = build.get_artifact_path(f"linux-x86_64.tar.{'gz' if build.pack_directory else 'xz'}")
    with (
        tarfile.open(artifact_path, "w:gz", compresslevel=4)
        if build.pack_directory
        else tarfile.open(artifact_path, "w:xz", preset=3) as archive
    ):
        for destination, source in (_DESKTOP_FILES | build.list_files()).items():
            archive.add(source, Path(APP_NAME, destination), filter=_normalize_permissions)
    return [artifact_path]
