"""Quoting in the command dialog: PowerShell and cmd.exe must pass every argument to the program unchanged."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bertology_gui.app.command_dialog import CommandDialog
from bertology_gui.framework.command_line.arguments import CommandLine
from bertology_gui.text.shell_quoting import Shell, join_arguments
from bertology_gui.widgets.views.command_script import CommandScript

SPECIAL_ARGUMENTS = [
    *("Owls|did|n't", "R&D", "<mask>", "a^b", "8-10,8-11", "{is|are}", "$5 `x`", "l’été “so”", "@home", "#1;2"),
    *("--", "-ly", "--rule=", "--foil=-s.x", "007", "1e3", "%PATH% 50%"),
]
# Adds a trailing backslash, double quotes and an empty argument.
ALL_ARGUMENTS = [*SPECIAL_ARGUMENTS, "C:\\my data\\", 'She said "tea & cake | jam" twice', '"', ""]
ECHO_SCRIPT = "import json, sys; print(json.dumps(sys.argv[1:]))"
POWERSHELL_PATH = shutil.which("powershell") or shutil.which("pwsh")


@pytest.mark.parametrize(
    ("argument", "cmd_text", "powershell_text"),
    [
        ("did|n't", """"did|n't\"""", "'did|n''t'"),
        ("<mask>&", '"<mask>&"', "'<mask>&'"),
        ("8-10,8-11", '"8-10,8-11"', "'8-10,8-11'"),
        ("%PATH% $5", '^%"PATH"^%" $5"', "'%PATH% $5'"),
        ("l’été", '"l’été"', "'l’’été'"),
    ],
)
def test_dialog_quotes_for_the_selected_windows_shell(argument, cmd_text, powershell_text, qtbot, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        dialog = CommandDialog(CommandScript([CommandLine("predict", positionals=[argument])]), None)
    assert dialog.command_editor.toPlainText() == f"bertology predict {powershell_text}"
    dialog.shell_choice.select_value(Shell.CMD)
    assert dialog.command_editor.toPlainText() == f"bertology predict {cmd_text}"


@pytest.mark.skipif(not POWERSHELL_PATH, reason="needs PowerShell")
@pytest.mark.parametrize("arguments", [SPECIAL_ARGUMENTS, ALL_ARGUMENTS])
def test_powershell_passes_the_arguments_unchanged(arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script_path = tmp_path / "command.ps1"
    command = join_arguments(["python", "-c", ECHO_SCRIPT, *arguments], Shell.POWERSHELL)
    script_path.write_text(command, "utf-8-sig")
    output = subprocess.check_output(
        [POWERSHELL_PATH, "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", script_path]
    )
    assert json.loads(output) == arguments


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd.exe")
def test_cmd_passes_the_arguments_unchanged():
    command = join_arguments([sys.executable, "-c", ECHO_SCRIPT, *ALL_ARGUMENTS], Shell.CMD)
    assert json.loads(subprocess.check_output(command, shell=True)) == ALL_ARGUMENTS
