"""Install or unpack what build.py made, run its self-test, open its window, and remove it again.

Linux's archive runs in a sandbox. On Linux, Windows' programs run under Wine. Checking an installer replaces the Start
menu entry and the file types of a copy that you have installed.
"""

import os
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from installers import wine
from installers.common import APP_NAME, NOTICES_FILE_NAME, capture_stdout, run_command
from installers.sandbox import build_sandbox_command
from installers.screen import start_process, start_virtual_display, wait_for_no_window, wait_for_window

_MAX_MEGABYTES = 250
_IS_LINUX = sys.platform == "linux"
_WINE_PREFIX_COMMAND = ["wine"] if _IS_LINUX else []
# Long enough for the window to load torch and a model.
_STARTUP_SECONDS = 30
# The x and y, in px, of a lesson's notes field, in the window as it first opens on the virtual display.
_NOTES_COORDINATES = 140, 565
# F1 is sent by its key code: with some keyboard maps, xdotool's "F1" does not arrive as that key.
_F1_KEY_CODE = 67


def _require_condition(condition: object, error_message: str) -> None:
    if not condition:
        sys.exit(error_message)


def _check_program(
    artifact_path: Path, command: list[object], window_command: list[object], notices_path: Path
) -> None:
    """Check the licence notices, run the self-test, and check that the window opens and stays open."""
    _require_condition(
        "GNU LESSER GENERAL PUBLIC LICENSE" in notices_path.read_text("utf-8"), "The notices lack Qt's licence."
    )
    report = capture_stdout(*command, "self-test", input="", stderr=subprocess.STDOUT)
    print(report, flush=True)
    _require_condition(
        "workshop" not in artifact_path.name or " 0 skipped" in report, "The workshop edition lacks its model."
    )
    # Under Wine, Python does not start if it inherits a Linux file as its output.
    with start_process(
        window_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        if _IS_LINUX:
            wait_for_window()
        time.sleep(_STARTUP_SECONDS)
        _require_condition(process.poll() is None, "The window closed by itself.")
        if sys.platform == "win32":
            # After a crash the process keeps running and shows a message box.
            title = capture_stdout("powershell", "-Command", f"(Get-Process -Id {process.pid}).MainWindowTitle")
            _require_condition(title.strip().endswith(APP_NAME), f"The window's title is {title!r}.")
    print("The window opened, and stayed open.", flush=True)


def _check_recovery(command: list[object], home_directory: Path) -> None:
    """Type a note on a lesson, kill the program, and check that the next start recovers the note."""
    for note, expected_notes in (("Owls", "Owls"), ("Voles", "OwlsVoles")):
        wait_for_no_window()
        with start_process(command) as process:
            window_id = wait_for_window()
            run_command(
                "xdotool", "windowfocus", window_id, "sleep", _STARTUP_SECONDS, "key", _F1_KEY_CODE, "sleep", "5"
            )
            run_command("xdotool", "mousemove", "--window", window_id, *_NOTES_COORDINATES, "click", "1", "type", note)
            run_command("xdotool", "key", f"shift+{_F1_KEY_CODE}", "sleep", "10")
            wait_for_window(f"{APP_NAME} manual")
            process.kill()
        project_json = "".join(path.read_text("utf-8") for path in home_directory.rglob("project.json"))
        _require_condition(
            f'"{expected_notes}"' in project_json,
            f"The notes {expected_notes!r} were not recovered after the program was killed.",
        )
    print("The manual opened, and notes on a lesson survived a kill.", flush=True)


def _check_archive(artifact_path: Path, directory: Path) -> None:
    run_command("tar", "--extract", "--file", artifact_path, "--directory", directory)
    command = build_sandbox_command(directory / APP_NAME, directory / "student")
    _check_program(artifact_path, command, command, directory / APP_NAME / NOTICES_FILE_NAME)
    _check_recovery(command, directory / "student")


def _check_windows_directory(artifact_path: Path, directory: Path) -> None:
    command = [*_WINE_PREFIX_COMMAND, directory / f"{APP_NAME}.com"]
    window_command = [*_WINE_PREFIX_COMMAND, directory / f"{APP_NAME}.exe"]
    _check_program(artifact_path, command, window_command, directory / NOTICES_FILE_NAME)


def _check_zip(artifact_path: Path, directory: Path) -> None:
    shutil.unpack_archive(artifact_path, directory)
    _check_windows_directory(artifact_path, directory / APP_NAME)


def _check_installer(artifact_path: Path, directory: Path) -> None:
    directory /= APP_NAME
    # NSIS takes a directory without quotes, as the rest of its command line.
    windows_directory = wine.to_windows_path(directory) if _IS_LINUX else str(directory)
    run_command(*_WINE_PREFIX_COMMAND, artifact_path, "/S", *f"/D={windows_directory}".split(" "))
    _check_windows_directory(artifact_path, directory)
    user_file = directory / "_internal" / "mine.bertology"
    user_file.touch()
    uninstaller_path = directory / "Uninstall.exe"
    # With _?= the uninstaller runs synchronously, but cannot delete itself.
    run_command(*_WINE_PREFIX_COMMAND, uninstaller_path, "/S", *f"_?={windows_directory}".split(" "))
    remaining_paths = set(directory.rglob("*")) - {uninstaller_path}
    _require_condition(
        remaining_paths == {user_file, user_file.parent},
        f"Only the user's file should be left, but there are: {sorted(remaining_paths)[:20]}",
    )
    print("The uninstaller removed the program, and kept the user's file.", flush=True)


def _check_disk_image(artifact_path: Path, directory: Path) -> None:
    run_command("hdiutil", "attach", "-readonly", "-nobrowse", "-mountpoint", directory / "volume", artifact_path)
    app_directory = directory / f"{APP_NAME}.app"
    run_command("ditto", directory / "volume" / f"{APP_NAME}.app", app_directory)
    run_command("hdiutil", "detach", directory / "volume")
    command: list[object] = [app_directory / "Contents" / "MacOS" / "bertology"]
    _check_program(artifact_path, command, command, app_directory / "Contents" / "Resources" / NOTICES_FILE_NAME)
    run_command("codesign", "--verify", "--deep", "--strict", app_directory)


_CHECKS_BY_SUFFIX = {
    ".xz": _check_archive,
    ".gz": _check_archive,
    ".zip": _check_zip,
    ".exe": _check_installer,
    ".dmg": _check_disk_image,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="from dist/; checksums are skipped")
    artifact_paths = [path.resolve() for path in parser.parse_args().files if path.suffix != ".sha256"]
    if _IS_LINUX and any("windows" in artifact_path.name for artifact_path in artifact_paths):
        os.environ.update(wine.ENVIRONMENT)
        run_command("wineserver", "--wait")  # A server that is still running has another display, or none.
    with start_virtual_display() if _IS_LINUX else nullcontext():
        for artifact_path in artifact_paths:
            print(f"Checking {artifact_path.name}", flush=True)
            size_megabytes = artifact_path.stat().st_size / 1e6
            _require_condition(
                "workshop" in artifact_path.name or size_megabytes <= _MAX_MEGABYTES,
                f"{artifact_path.name} has {size_megabytes:.0f} MB; the limit is {_MAX_MEGABYTES} MB.",
            )
            with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
                Path(directory).chmod(0o755)
                # The check must not use the builder's own library or models.
                os.environ.update(BERTOLOGY_HOME=f"{directory}/home", HF_HUB_CACHE=f"{directory}/models")
                _CHECKS_BY_SUFFIX[artifact_path.suffix](artifact_path, Path(directory))


if __name__ == "__main__":
    main()
