"""Downloads a model or a corpus in a child process, so that the GUI process never uses the network."""

import os

from PySide6.QtCore import QObject, QProcess, Signal

from bertology_gui.widgets.child_process import start_command

_RESUME_NOTES_BY_COMMAND = {
    "models": "It continues from there if you start it again.",
    "corpora": "Finished files are kept for when you start it again.",
}


class Downloader(QObject):
    """Runs `bertology COMMAND add` for one name at a time.

    `active_download_name` is empty while no download runs. `error_message` is empty unless the last one failed or was
    cancelled.
    """

    changed = Signal()
    finished = Signal(str)

    def __init__(self, parent: QObject, command: str = "models") -> None:
        super().__init__(parent)
        self._command = command
        self.active_download_name = ""
        self.error_message = ""
        self._received_bytes = 0
        self._total_bytes = 0
        self._is_cancelled = False
        self._process = QProcess(self)
        self._process.readyReadStandardOutput.connect(self._read_progress)
        self._process.finished.connect(self._handle_exit)
        self._process.errorOccurred.connect(self._handle_process_error)

    @property
    def percent(self) -> int:
        return 100 * self._received_bytes // self._total_bytes if self._total_bytes else 0

    @property
    def has_total_size(self) -> bool:
        return bool(self._total_bytes)

    @property
    def status_text(self) -> str:
        total_text = f" of {self._total_bytes / 1e6:,.0f}" if self._total_bytes else ""
        amount_text = (
            f": {self._received_bytes / 1e6:,.0f}{total_text} MB" if self._total_bytes or self._received_bytes else "…"
        )
        return (
            f"Downloading {self.active_download_name}{amount_text}" if self.active_download_name else self.error_message
        )

    def start_download(self, name: str) -> None:
        if self.active_download_name:
            return
        self.active_download_name = name
        self.error_message = ""
        self._received_bytes = 0
        self._total_bytes = 0
        self._is_cancelled = False
        online_environment = {variable: value for variable, value in os.environ.items() if variable != "HF_HUB_OFFLINE"}
        start_command(self._process, [self._command, "add", "--report-bytes", "--", name], online_environment)
        self.changed.emit()

    def cancel_download(self) -> None:
        if self.active_download_name:
            self._is_cancelled = True
            self._process.kill()
            self._process.waitForFinished(2000)

    def _read_progress(self) -> None:
        while self._process.canReadLine():
            self._received_bytes, self._total_bytes = map(int, bytes(self._process.readLine().data()).split())
        self.changed.emit()

    def _handle_process_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._handle_exit(1, QProcess.ExitStatus.CrashExit)

    def _handle_exit(self, exit_code: int, exit_status: QProcess.ExitStatus) -> None:
        name = self.active_download_name
        self.active_download_name = ""
        error_output = (
            bytes(self._process.readAllStandardError().data()).decode(errors="replace").partition("bertology: ")[2]
        )
        if self._is_cancelled:
            self.error_message = f"The download of {name} was stopped. {_RESUME_NOTES_BY_COMMAND[self._command]}"
        elif exit_code or exit_status != QProcess.ExitStatus.NormalExit:
            self.error_message = (
                error_output.strip() or f"The download of {name} was cut off. {_RESUME_NOTES_BY_COMMAND[self._command]}"
            )
        self.changed.emit()
        if not self.error_message:
            self.finished.emit(name)
