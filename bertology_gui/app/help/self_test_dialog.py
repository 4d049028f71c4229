"""Help → Check This Computer, which runs the self-test in a child process so that even a crash is reported."""

import os
import re

from PySide6.QtCore import QProcess, Qt, QTemporaryDir
from PySide6.QtGui import QFont, QFontDatabase, QSyntaxHighlighter, QTextCursor
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QProgressBar, QWidget

from bertology_gui.widgets.child_process import start_command
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row

_STEP_PATTERN = re.compile(r"step (\d+) (\d+) (.*)")
_TOTALS_PATTERN = re.compile(r"^(\d+) passed, (\d+) failed, (\d+) skipped", re.MULTILINE)
_FAILURE_PREFIX = "  FAILED"
_RUNNING_ADVICE = (
    "Every analysis is tried on tiny test models. This takes a minute or two, and changes none of your files."
)
_FAILURE_ADVICE = "Copy the report, and give it to your teacher or to whoever gave you the program."


class _ReportHighlighter(QSyntaxHighlighter):
    """Shows the report's headings and failures in bold."""

    def highlightBlock(self, text: str) -> None:
        if text.startswith(_FAILURE_PREFIX) or not text.startswith(" "):
            char_format = self.format(0)
            char_format.setFontWeight(QFont.Weight.Bold)
            self.setFormat(0, len(text), char_format)


class SelfTestDialog(QDialog):
    """Runs `bertology self-test`, and shows its progress and its report."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check this computer")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 560)
        self.result_label = create_label(style="title")
        self.advice_label = create_label(word_wrap=True)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setAccessibleName("Checks done")
        self.progress_bar.setFixedHeight(10)
        self._step_label = create_label(style="muted")
        self.report_editor = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.report_editor.setAccessibleName("Report")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(self.fontInfo().pixelSize() - 1)
        self.report_editor.setFont(font)
        _ReportHighlighter(self.report_editor.document())
        self.copy_button = create_button("Copy report", self._copy_report)
        self.restart_button = create_button("Check again", self.start_self_test)
        self.cancel_button = create_button("Cancel", self._kill_process)
        self.close_button = create_button("Close", self.reject)
        buttons = create_row(
            self.copy_button, self._step_label, None, self.restart_button, self.cancel_button, self.close_button
        )
        layout = create_column(self.result_label, self.advice_label, self.progress_bar, self.report_editor, buttons)
        layout.setContentsMargins(18, 14, 18, 14)
        layout.setSpacing(10)
        self.setLayout(layout)

        self._failure_detail = ""
        self._is_cancelled = False
        self._process = QProcess(self)
        # The channels are merged so that the output of a crash appears at its position in the report.
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self._process.readyReadStandardOutput.connect(self._read_output)
        self._process.finished.connect(self._handle_exit)
        self._process.errorOccurred.connect(self._handle_process_error)
        self.finished.connect(self._kill_process)

    def start_self_test(self) -> None:
        self._failure_detail = ""
        self._is_cancelled = False
        self.report_editor.clear()
        self.progress_bar.setRange(0, 0)
        self._show_status("Checking this computer…", _RUNNING_ADVICE, is_running=True)
        # The child's temporary files go here, since a cancelled child cannot remove them.
        self._temporary_directory = QTemporaryDir()
        start_command(
            self._process, ["self-test", "--report-steps"], os.environ | {"TMPDIR": self._temporary_directory.path()}
        )

    def _show_status(self, result_text: str, advice: str, is_running: bool = False) -> None:
        self.result_label.setText(result_text)
        self.advice_label.setText(advice)
        self._step_label.clear()
        for widget in (self.progress_bar, self.cancel_button):
            widget.setVisible(is_running)
        for widget in (self.restart_button, self.close_button):
            widget.setVisible(not is_running)
        self.copy_button.setEnabled(not is_running)
        focused_button = self.cancel_button if is_running else self.copy_button
        focused_button.setFocus()

    def _read_output(self) -> None:
        while self._process.canReadLine():
            line = bytes(self._process.readLine().data()).decode(errors="replace").rstrip()
            if step_match := _STEP_PATTERN.fullmatch(line):
                self.progress_bar.setRange(0, int(step_match[2]))
                self.progress_bar.setValue(int(step_match[1]))
                self._step_label.setText(f"Check {int(step_match[1]) + 1} of {step_match[2]}")
                self._failure_detail = f"It was at: {step_match[3]}"
            else:
                self.report_editor.appendPlainText(line)

    def _kill_process(self) -> None:
        self._is_cancelled = True
        self._process.kill()
        self._process.waitForFinished(2000)

    def _handle_process_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._failure_detail = self._process.errorString()
            self._handle_exit(1)

    def _handle_exit(self, exit_code: int) -> None:
        self._temporary_directory.remove()
        totals_match = _TOTALS_PATTERN.search(self.report_editor.toPlainText())
        passed_count, failed_count, skipped_count = map(int, totals_match.groups()) if totals_match else (0, 0, 0)
        if self._is_cancelled:
            self.report_editor.appendPlainText("\nCancelled before the end.")
            self._show_status("The check was cancelled", "The report has only the checks that were done.")
        elif failed_count:
            self._show_status(
                f"{failed_count} of {passed_count + failed_count} checks failed",
                f"Do not rely on results yet. {_FAILURE_ADVICE}",
            )
            self.report_editor.setTextCursor(QTextCursor(self.report_editor.document().find(_FAILURE_PREFIX).block()))
            self.report_editor.centerCursor()
        elif exit_code or not totals_match:
            self.report_editor.appendPlainText(
                f"\nThe check broke off, with status {exit_code}.\n{self._failure_detail}"
            )
            self._show_status(
                "The check broke off", f"Something is wrong with the program on this computer. {_FAILURE_ADVICE}"
            )
        else:
            skipped_note = " The default model is not on this computer, so it was not checked." if skipped_count else ""
            self._show_status("BERTology works on this computer", f"All {passed_count} checks passed.{skipped_note}")

    def _copy_report(self) -> None:
        QApplication.clipboard().setText(self.report_editor.toPlainText())
        self._step_label.setText("Copied")


def open_self_test_dialog(parent: QWidget) -> None:
    dialog = SelfTestDialog(parent)
    dialog.open()
    dialog.start_self_test()
