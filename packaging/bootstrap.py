"""Set everything up in .venv, then open the window, run the tests or run the linters.

    python packaging/bootstrap.py [run|test|lint] [arguments]

Once it is set up, it needs no network. It uses only the standard library.
"""

import ctypes
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS_DIRECTORY / ("python.exe" if os.name == "nt" else "python")
CONSTRAINTS_PATH = ROOT / "packaging" / "constraints.txt"

# The shared libraries that Qt loads on Linux, with the Debian package of each.
DEBIAN_PACKAGES_BY_LIBRARY = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
}


def run_command(*command: object) -> None:
    """Run `command` in the repository root, and exit with its status if it fails."""
    if exit_code := subprocess.call([str(argument) for argument in command], cwd=ROOT):
        sys.exit(exit_code)


def can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_libraries() -> None:
    """Install the missing Qt libraries and Python's venv module with the Linux package manager."""
    missing_libraries = [library for library in DEBIAN_PACKAGES_BY_LIBRARY if not can_load_library(library)]
    # Debian and Ubuntu ship Python without ensurepip, which venv needs.
    needs_venv = not PYTHON.exists() and importlib.util.find_spec("ensurepip") is None
    if not missing_libraries and not needs_venv:
        return
    packages = [DEBIAN_PACKAGES_BY_LIBRARY[library] for library in missing_libraries]
    if needs_venv:
        packages.append("python3-venv")
    sudo_prefix = [] if os.geteuid() == 0 else ["sudo"]
    can_install = not sudo_prefix or shutil.which("sudo")
    print("Installing system libraries:", " ".join(packages), flush=True)
    if can_install and shutil.which("apt-get"):
        run_command(*sudo_prefix, "apt-get", "update")
        run_command(*sudo_prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", *packages)
    elif can_install and (package_manager := shutil.which("dnf") or shutil.which("zypper")):
        run_command(
            *sudo_prefix, package_manager, "install", "-y", *(f"{library}()(64bit)" for library in missing_libraries)
        )
    else:
        sys.exit(f"Install these with your system's package manager, then run this again: {' '.join(packages)}")


def install_packages(includes_dev_tools: bool) -> None:
    """Install the project into .venv, unless its requirements are unchanged, so that later starts need no network."""
    requirements = b"".join(path.read_bytes() for path in (ROOT / "pyproject.toml", CONSTRAINTS_PATH)) + bytes(ROOT)
    digest = hashlib.sha256(requirements).hexdigest()
    marker_path = VENV_DIRECTORY / "installed.txt"
    if (
        PYTHON.exists()
        and marker_path.exists()
        and marker_path.read_text() in (f"{digest} True", f"{digest} {includes_dev_tools}")
    ):
        return
    print("Setting up. This takes a few minutes, once.", flush=True)
    # An environment that another version of Python made is replaced.
    if not PYTHON.exists() or not any(SCRIPTS_DIRECTORY.glob(f"pip3.{sys.version_info.minor}*")):
        venv.create(VENV_DIRECTORY, with_pip=True, clear=True, symlinks=os.name != "nt")
    # Compiling all of torch and transformers takes a minute, and the modules in use a few seconds at the first start.
    pip_options = ["--no-compile", "--constraint", CONSTRAINTS_PATH]
    run_command(PYTHON, "-m", "pip", "install", *pip_options, "--editable", ".[dev]" if includes_dev_tools else ".")
    marker_path.write_text(f"{digest} {includes_dev_tools}")


def main() -> None:
    task, *arguments = sys.argv[1:] or ["run"]
    if task not in ("run", "test", "lint"):
        sys.exit(__doc__)
    if sys.version_info < (3, 15):  # noqa: UP036 - this runs before any version is ensured
        sys.exit(f"BERTology needs Python 3.15 or newer, and this is {platform.python_version()}.")
    if sys.platform == "darwin" and platform.machine() != "arm64":
        sys.exit("BERTology needs a Mac with Apple silicon, and a Python built for it: torch has none for Intel Macs.")
    if sys.platform == "linux":
        install_system_libraries()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    install_packages(includes_dev_tools=task != "run")
    if task == "run":
        sys.exit(subprocess.call([str(PYTHON), "-m", "bertology_gui", *arguments]))
    elif task == "test":
        run_command(PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments)
    else:
        run_command(PYTHON, "-m", "ruff", "check")
        run_command(PYTHON, "-m", "ruff", "format", "--check")
        run_command(PYTHON, "-m", "mypy")
        run_command(SCRIPTS_DIRECTORY / "lint-imports")


if __name__ == "__main__":
    main()
