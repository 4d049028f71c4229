"""A Windows Python under Wine 8, for building and checking the Windows programs on Linux.

Libraries that Wine lacks are installed in its prefix, so that none of the stubs reaches the installer.
"""

import os
import shutil
from pathlib import Path
from sysconfig import get_python_version

from installers.common import BUILD_DIRECTORY, CONSTRAINTS_PATH, ROOT, capture_stdout, run_command

WORK_DIRECTORY = BUILD_DIRECTORY / "wine"
WINE_PREFIX = WORK_DIRECTORY / "prefix"
PYTHON = WORK_DIRECTORY / "python" / "python.exe"
SYSTEM_DIRECTORY = WINE_PREFIX / "drive_c" / "windows" / "system32"
ENVIRONMENT = {
    "WINEPREFIX": str(WINE_PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;ucrtbase,mscms=n,b",
    "KMP_AFFINITY": "disabled",
}
_WINDOWS_ONLY_PACKAGES = ("pefile", "pywin32-ctypes")
_ICU_VERSION = "78"


def to_windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def run_python(*arguments: object, cwd: Path) -> None:
    """Run the Windows Python under Wine."""
    # conda's Python keeps some of its libraries in a separate directory.
    environment = os.environ | ENVIRONMENT | {"WINEPATH": to_windows_path(PYTHON.parent / "Library" / "bin")}
    # Under Wine, Python fails to start unless its streams are pipes or a terminal.
    shell_script = 'set -o pipefail; wine "$@" 2>&1 | cat'
    run_command("bash", "-c", shell_script, "wine", PYTHON, *arguments, cwd=cwd, env=environment, input="")


def _create_conda_environment(prefix: Path, *packages: str) -> None:
    run_command(
        "micromamba", "create", "-qy", "--prefix", prefix, "--platform", "win-64", "-c", "conda-forge", *packages
    )


def _build_stub_library(name: str, exports: list[str]) -> None:
    """Build `name`.dll in Wine's system directory. It only forwards its `exports` to other libraries."""
    definition_path = WORK_DIRECTORY / f"{name}.def"
    object_path = WORK_DIRECTORY / "empty.o"
    definition_path.write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *exports, ""]))
    run_command("x86_64-w64-mingw32-as", "-o", object_path, input="")
    library_path = SYSTEM_DIRECTORY / f"{name}.dll"
    run_command("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", library_path, object_path, definition_path)


def _list_exports(library: Path) -> list[str]:
    objdump_output = capture_stdout("x86_64-w64-mingw32-objdump", "-p", library)
    export_table = objdump_output.partition("[Ordinal/Name Pointer] Table")[2]
    return [line.split()[-1] for line in export_table.partition("\n\n")[0].splitlines() if line]


def _install_missing_libraries() -> None:
    """Install the C runtime, ICU and the stubs that Qt and Python need and Wine 8 lacks."""
    library_directory = WORK_DIRECTORY / "icu" / "Library" / "bin"
    _create_conda_environment(WORK_DIRECTORY / "icu", f"icu={_ICU_VERSION}", "ucrt")
    for name in ("ucrtbase.dll", f"icuuc{_ICU_VERSION}.dll", f"icudt{_ICU_VERSION}.dll"):
        shutil.copy(library_directory / name, SYSTEM_DIRECTORY)
    # Windows' own ICU names its functions without the version.
    versioned_names = [
        name
        for name in _list_exports(library_directory / f"icuuc{_ICU_VERSION}.dll")
        if name.endswith(f"_{_ICU_VERSION}")
    ]
    _build_stub_library(
        "icuuc", [f"{name.removesuffix(f'_{_ICU_VERSION}')} = icuuc{_ICU_VERSION}.{name}" for name in versioned_names]
    )
    _build_stub_library("bcryptprimitives", ["ProcessPrng = advapi32.SystemFunction036"])
    # Qt asks for the screen's colour profile. Any function that returns zero tells it that there is none.
    _build_stub_library(
        "mscms", [f"{name} = kernel32.IsDebuggerPresent" for name in _list_exports(SYSTEM_DIRECTORY / "mscms.dll")]
    )


def prepare_environment(host_python: Path) -> None:
    """Install Windows wheels of the packages of `host_python`, since pip resolves only for its own platform."""
    if not PYTHON.exists():
        shutil.rmtree(WORK_DIRECTORY, ignore_errors=True)
        WORK_DIRECTORY.mkdir(parents=True)
        run_command("wine", "winecfg", "/v", "win10", env=os.environ | ENVIRONMENT)
        _install_missing_libraries()
        _create_conda_environment(PYTHON.parent, f"python={get_python_version()}")
    pip_output = capture_stdout(
        host_python, "-m", "pip", "list", "--format=freeze", "--exclude", "pip", "--exclude", "bertology"
    )
    requirements = [line.partition("+")[0] for line in pip_output.split()] + list(_WINDOWS_ONLY_PACKAGES)
    site_packages = PYTHON.parent / "Lib" / "site-packages"
    marker_path = WORK_DIRECTORY / "installed.txt"
    pip_options = ["--quiet", "--no-deps", "--upgrade", "--target", site_packages]
    install_command = [host_python, "-m", "pip", "install", *pip_options]
    if not marker_path.exists() or marker_path.read_text() != " ".join(requirements):
        shutil.rmtree(site_packages)
        run_command(*install_command, "--platform=win_amd64", "--constraint", CONSTRAINTS_PATH, *requirements)
        marker_path.write_text(" ".join(requirements))
    shutil.rmtree(site_packages / "bertology_gui", ignore_errors=True)
    run_command(*install_command, ROOT)
