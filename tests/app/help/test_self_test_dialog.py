"""Help → Check This Computer, with the real self-test and with stub programs."""

import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QProcess, Qt
from PySide6.QtWidgets import QApplication, QMainWindow

from bertology_gui.app.help import self_test_dialog
from bertology_gui.app.help.self_test_dialog import SelfTestDialog, open_self_test_dialog

STEP_PROGRAM = "import os, sys; print('step 1 4 RoBERTa', file=sys.stderr, flush=True); "


@pytest.fixture
def run_self_test(qtbot, monkeypatch):
    """A function that opens the dialog with a Python program instead of the self-test, and waits until it exits."""
    window = QMainWindow()
    qtbot.addWidget(window)

    def run_program(program, python=sys.executable):
        monkeypatch.setattr(
            self_test_dialog, "start_command", lambda process, *_: process.start(python, ["-c", program])
        )
        open_self_test_dialog(window)
        dialog = window.findChild(SelfTestDialog)
        qtbot.waitUntil(dialog.close_button.isVisible, timeout=30_000)
        return dialog

    return run_program


def click_button(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def test_menu_starts_self_test_and_cancel_kills_it(launch_app, create_tiny_model, qtbot):
    window = launch_app(create_tiny_model("bert")).window
    menus = (menu_action.menu() for menu_action in window.menuBar().actions())
    next(action for menu in menus for action in menu.actions() if "Check This" in action.text()).trigger()
    dialog = window.findChild(SelfTestDialog)
    qtbot.waitUntil(lambda: dialog.progress_bar.maximum() > 40, timeout=60_000)
    temporary_directory = Path(dialog._temporary_directory.path())
    assert any(temporary_directory.iterdir())
    assert not dialog.copy_button.isEnabled()

    click_button(qtbot, dialog.cancel_button)
    assert dialog.result_label.text() == "The check was cancelled"
    assert dialog.report_editor.toPlainText().startswith("BERTology ")
    assert not temporary_directory.exists()

    click_button(qtbot, dialog.restart_button)
    process = dialog.findChild(QProcess)
    assert (dialog.report_editor.toPlainText(), dialog.cancel_button.isVisible()) == ("", True)
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert process.state() == QProcess.ProcessState.NotRunning


def test_success_is_shown_and_report_can_be_copied(run_self_test, qtbot):
    dialog = run_self_test(STEP_PROGRAM + r"print('  ok      <b>x</b>\n\n3 passed, 0 failed, 1 skipped, in 2 s.')")
    assert dialog.result_label.text() == "BERTology works on this computer"
    assert "default model is not on this computer" in dialog.advice_label.text()
    click_button(qtbot, dialog.copy_button)
    assert QApplication.clipboard().text() == "  ok      <b>x</b>\n\n3 passed, 0 failed, 1 skipped, in 2 s."


def test_report_scrolls_to_first_failure(run_self_test):
    lines = r"'  FAILED  GPT-2\n' + '  ok      more\n' * 99 + '99 passed, 1 failed, 0 skipped'"
    dialog = run_self_test(STEP_PROGRAM + f"print({lines}); sys.exit(1)")
    assert dialog.result_label.text() == "1 of 100 checks failed"
    assert dialog.report_editor.firstVisibleBlock().text() == "  FAILED  GPT-2"


@pytest.mark.parametrize("exit_statement", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_crash_is_reported_with_last_step(run_self_test, exit_statement):
    dialog = run_self_test(
        STEP_PROGRAM + f"print('Illegal instruction', file=sys.stderr, flush=True); {exit_statement}"
    )
    assert dialog.result_label.text() == "The check broke off"
    first_line, *_, last_line = dialog.report_editor.toPlainText().splitlines()
    assert (first_line, last_line) == ("Illegal instruction", "It was at: RoBERTa")


def test_failure_to_start_is_reported(run_self_test, tmp_path):
    assert run_self_test("", str(tmp_path / "gone")).result_label.text() == "The check broke off"
