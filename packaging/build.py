"""Build this platform's installers into dist/. It uses only the standard library, and a network for the packages."""

import hashlib
import os
import shutil
import sys
import venv
from argparse import ArgumentParser
from pathlib import Path

from installers import linux, macos, windows, wine
from installers.common import (
    BUILD_DIRECTORY,
    CONSTRAINTS_PATH,
    DIST_DIRECTORY,
    PACKAGING_DIRECTORY,
    ROOT,
    Build,
    run_command,
)

_MODULES_BY_PLATFORM = {"linux": linux, "win32": windows, "darwin": macos}
_DEFAULT_MODEL = "bert-base-cased"


def _create_environment() -> Path:
    """Return the Python of an environment without the development tools, which PyInstaller would collect."""
    venv_directory = BUILD_DIRECTORY / "environment"
    python_path = venv_directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python_path.exists():
        venv.create(venv_directory, with_pip=True, symlinks=os.name != "nt")
    # setuptools would keep modules there that have since been deleted.
    shutil.rmtree(BUILD_DIRECTORY / "lib", ignore_errors=True)
    run_command(python_path, "-m", "pip", "install", "--quiet", "--constraint", CONSTRAINTS_PATH, f"{ROOT}[installers]")
    return python_path


def _freeze_program(python_path: Path, work_directory: Path, uses_wine: bool) -> None:
    """Run PyInstaller, with its output in `work_directory`."""
    # -P keeps the checkout off the path, so that what is frozen is the installed package.
    arguments = ["-P", "-m", "PyInstaller", "--noconfirm", "--distpath=frozen", "--workpath=analysis"]
    work_directory.mkdir(exist_ok=True)
    if uses_wine:
        wine.prepare_environment(python_path)
        wine.run_python(*arguments, wine.to_windows_path(PACKAGING_DIRECTORY / "bertology.spec"), cwd=work_directory)
    else:
        run_command(python_path, *arguments, PACKAGING_DIRECTORY / "bertology.spec", cwd=work_directory)


def _create_default_pack(python_path: Path) -> Path:
    """Download the default model, and return the directory of a pack that contains it."""
    pack_directory = BUILD_DIRECTORY / f"{_DEFAULT_MODEL}.bertology-pack"
    shutil.rmtree(pack_directory, ignore_errors=True)
    run_command(python_path, "-P", "-m", "bertology_gui", "models", "add", _DEFAULT_MODEL)
    run_command(
        python_path, "-P", "-m", "bertology_gui", "pack", "--model", _DEFAULT_MODEL, "--out", pack_directory, "--folder"
    )
    return pack_directory


def _write_checksum(artifact_path: Path) -> None:
    """Write the artifact's SHA-256 to a file beside it."""
    with artifact_path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    artifact_path.with_name(f"{artifact_path.name}.sha256").write_bytes(f"{checksum}  {artifact_path.name}\n".encode())


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    editions = ["plain", "workshop"]
    parser.add_argument("--edition", nargs="+", choices=editions, default=editions, help="default: both")
    parser.add_argument("--wine", action="store_true", help="on Linux, build for Windows")
    parser.add_argument("--no-freeze", action="store_true", help="wrap the program that was frozen last")
    options = parser.parse_args()

    platform = "win32" if options.wine else sys.platform
    python_path = _create_environment()
    work_directory = BUILD_DIRECTORY / platform
    if not options.no_freeze:
        _freeze_program(python_path, work_directory, options.wine)
    DIST_DIRECTORY.mkdir(exist_ok=True)
    for edition in options.edition:
        pack_directory = _create_default_pack(python_path) if edition == "workshop" else None
        build = Build(work_directory, pack_directory)
        for artifact_path in _MODULES_BY_PLATFORM[platform].create_artifacts(build):
            _write_checksum(artifact_path)
            print(f"{artifact_path}: {artifact_path.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
