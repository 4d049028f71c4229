"""Windows: a per-user installer with its uninstaller, and a portable zip."""

import os
import zipfile
from pathlib import Path, PureWindowsPath

from installers.common import APP_NAME, PACKAGING_DIRECTORY, VERSION, Build, run_command


def _format_install_path(destination: Path) -> str:
    """Return `destination` as a quoted NSIS path in the installation directory."""
    return f'"{PureWindowsPath("$INSTDIR", str(destination).replace("$", "$$"))}"'


def format_file_macros(sources_by_destination: dict[Path, Path]) -> str:
    """Return the NSIS macros that install and remove the files. The second names exactly the installed files."""
    directories = sorted({directory for destination in sources_by_destination for directory in destination.parents})
    lines = ["!macro InstallFiles"]
    for directory in directories:
        lines.append(f"SetOutPath {_format_install_path(directory)}")
        lines += [
            f'File "{source}"'
            for destination, source in sources_by_destination.items()
            if destination.parent == directory
        ]
    lines += [
        "!macroend",
        "!macro RemoveFiles",
        *(f"Delete {_format_install_path(destination)}" for destination in sources_by_destination),
    ]
    lines += [f"RMDir {_format_install_path(directory)}" for directory in reversed(directories)]
    return "\n".join([*lines, "!macroend", ""])


def create_installer(build: Build) -> Path:
    """Compile the NSIS installer, and return its path."""
    sources_by_destination = build.list_files()
    artifact_path = build.get_artifact_path("windows-setup.exe")
    macros_path = build.work_directory / "files.nsh"
    macros_path.write_text(format_file_macros(sources_by_destination), encoding="utf-8-sig")
    definitions = {
        "VERSION": VERSION,
        "OUTPUT": artifact_path,
        "ICON": build.icon_directory / "bertology.ico",
        "SIDEBAR": build.icon_directory / "sidebar.bmp",
        "LISTS": macros_path,
        "KILOBYTES": sum(source.stat().st_size for source in sources_by_destination.values()) // 1024,
        # NSIS for Windows makes only 32-bit installers, and a 64-bit Wine runs only 64-bit ones.
        "TARGET": "x86-unicode" if os.name == "nt" else "amd64-unicode",
    }
    options = (f"-D{name}={value}" for name, value in definitions.items())
    run_command("makensis", "-V2", "-WX", *options, PACKAGING_DIRECTORY / "windows" / "installer.nsi")
    return artifact_path


def create_zip(build: Build) -> Path:
    artifact_path = build.get_artifact_path("windows-portable.zip")
    with zipfile.ZipFile(artifact_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for destination, source in build.list_files().items():
            archive.write(source, Path(APP_NAME, destination))
    return artifact_path


def create_artifacts(build: Build) -> list[Path]:
    """Create the installer and the portable zip, and return their paths."""
    return [create_installer(build), create_zip(build)]
