"""The paths, the build description and the subprocess helpers that all platforms share."""

import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PACKAGING_DIRECTORY = Path(__file__).resolve().parents[1]
ROOT = PACKAGING_DIRECTORY.parent
BUILD_DIRECTORY = ROOT / "build"
DIST_DIRECTORY = ROOT / "dist"
CONSTRAINTS_PATH = PACKAGING_DIRECTORY / "constraints.txt"
APP_NAME = "BERTology"
NOTICES_FILE_NAME = "Third-party notices.txt"
VERSION: str = runpy.run_path(str(ROOT / "bertology_gui" / "version.py"))["__version__"]


@dataclass(frozen=True)
class Build:
    """One edition. `work_directory` has the frozen program and icons; only the workshop edition has a pack."""

    work_directory: Path
    pack_directory: Path | None = None
    output_directory: Path = DIST_DIRECTORY

    @property
    def frozen_directory(self) -> Path:
        return self.work_directory / "frozen" / APP_NAME

    @property
    def icon_directory(self) -> Path:
        return self.work_directory / "icons"

    def get_artifact_path(self, suffix: str) -> Path:
        edition = "-workshop" if self.pack_directory else ""
        return self.output_directory / f"{APP_NAME}-{VERSION}{edition}-{suffix}"

    def list_files(self) -> dict[Path, Path]:
        """Return the source of each file, by its path relative to the installation directory."""
        directories_by_destination = {Path(): self.frozen_directory}
        if self.pack_directory:
            directories_by_destination[Path("_internal", "packs", self.pack_directory.name)] = self.pack_directory
        sources_by_destination = {Path(NOTICES_FILE_NAME): self.work_directory / NOTICES_FILE_NAME}
        for destination, directory in directories_by_destination.items():
            for path in sorted(directory.rglob("*")):
                if not path.is_dir():
                    sources_by_destination[destination / path.relative_to(directory)] = path
        return sources_by_destination


def run_command(*command: object, **options: Any) -> str:
    """Run `command`, and exit if it fails. The message omits its arguments, since they may be credentials."""
    process = subprocess.run([str(argument) for argument in command], check=False, encoding="utf-8", **options)
    if process.returncode:
        sys.exit(f"{process.stdout or ''}{command[0]} failed with status {process.returncode}.")
    return process.stdout


def capture_stdout(*command: object, **options: Any) -> str:
    """Run `command` like `run_command`, and return its standard output."""
    return run_command(*command, stdout=subprocess.PIPE, **options)
