"""Copies a figure to the clipboard, and saves a figure or its data."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QDir, QMimeData, QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import QApplication, QWidget

from bertology_gui.errors import InputError
from bertology_gui.formats.files import IMAGE_SUFFIXES
from bertology_gui.formats.tables.output import TABLE_SUFFIXES, Table
from bertology_gui.plotting.figure import Figure
from bertology_gui.widgets.export.save_job import SaveJob
from bertology_gui.widgets.jobs.task import StoppedError
from bertology_gui.widgets.message_boxes import create_warning_dialog
from bertology_gui.widgets.state.session import Session, describe_error
lazy from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer, save_figure
lazy from bertology_gui.widgets.export.dialog import FORMAT_TITLES_BY_SUFFIX, ExportDialog
lazy from bertology_gui.widgets.export.save_dialog import prompt_save_path

_DATA_FORMATS = {".xlsx": "Excel workbook", ".csv": "CSV"}


def _get_suffixes(figure: Figure) -> list[str]:
    """Return every suffix that `figure` can be saved under."""
    return [*IMAGE_SUFFIXES, *figure.source_builders, *TABLE_SUFFIXES]


class Exporter(QObject):
    """Asks for output paths, writes the files, and reports the result in the status bar or a message box."""

    status_reported = Signal(str)
    pin_requested = Signal(object)

    def __init__(self, window: QWidget, session: Session, settings: QSettings) -> None:
        super().__init__(window)
        self._window = window
        self._session = session
        self._settings = settings
        self._options = ExportOptions()
        self.save_jobs: list[SaveJob] = []
        self._last_active_window = window
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._track_active_window)

    def _track_active_window(self) -> None:
        active_window = QApplication.activeWindow()
        if not active_window or active_window.windowType() != Qt.WindowType.Window:
            return
        if self._window in (active_window, active_window.parent()):
            self._last_active_window = active_window

    @property
    def dialog_parent(self) -> QWidget:
        """The window in which the user is working.

        `QApplication.activeWindow` is None just after a dialog closes, and a dialog raises its parent.
        """
        if modal_widget := QApplication.activeModalWidget():
            return modal_widget
        return self._last_active_window if self._last_active_window.isVisible() else self._window

    def copy_figure(self, figure: Figure) -> None:
        try:
            renderer = FigureRenderer(figure, self._options)
            mime_data = QMimeData()
            mime_data.setImageData(renderer.render_image())
            mime_data.setData("image/svg+xml", renderer.to_bytes(".svg"))
        except InputError as error:
            self.show_error(error)
            return
        QApplication.clipboard().setMimeData(mime_data)
        self.status_reported.emit(f"Copied “{figure.title}”.")

    def export_figure(self, figure: Figure) -> None:
        dialog = ExportDialog(figure, self._options, self.dialog_parent)
        suffixes = _get_suffixes(figure)
        if dialog.exec() and (
            path := self.prompt_output_path(
                figure.title, {dialog.suffix: FORMAT_TITLES_BY_SUFFIX[dialog.suffix]}, suffixes
            )
        ):
            self._options = dialog.options
            self._save_figure(figure, path)
        dialog.deleteLater()

    def export_data(self, figure: Figure) -> None:
        formats = _DATA_FORMATS | {suffix: FORMAT_TITLES_BY_SUFFIX[suffix] for suffix in figure.source_builders}
        if path := self.prompt_output_path(figure.title, formats, _get_suffixes(figure)):
            self._save_figure(figure, path)

    def export_table(
        self, title: str, build_table: Callable[[], Table], on_saved: Callable[[], None] = lambda: None
    ) -> None:
        if path := self.prompt_output_path(title, _DATA_FORMATS):
            self._create_save_job(path, on_saved).start_table(build_table)

    def export_file(self, title: str, formats: dict[str, str], write_file: Callable[[Path], object]) -> None:
        """Ask for a path, and call `write_file` with it on the worker thread. `formats` maps suffixes to titles."""
        if path := self.prompt_output_path(title, formats):
            self._create_save_job(path).start_writing(write_file)

    def _create_save_job(self, path: Path, on_saved: Callable[[], None] = lambda: None) -> SaveJob:
        def handle_completion(job: SaveJob) -> None:
            self.save_jobs.remove(job)
            if isinstance(job.error, StoppedError):
                self.status_reported.emit(f"Stopped: {path} was not saved.")
                return
            self._report_result(path, job.error)
            if not job.error:
                on_saved()

        self.status_reported.emit(f"Saving {path}…")
        self.save_jobs.append(SaveJob(self._session, path, handle_completion))
        return self.save_jobs[-1]

    def _save_figure(self, figure: Figure, path: Path) -> None:
        """Save a table on the worker thread, as it can have millions of rows, and an image on the GUI thread."""
        if path.suffix.lower() in TABLE_SUFFIXES:
            self._create_save_job(path).start_table(figure.build_table)
            return
        try:
            save_figure(figure, path, self._options)
            self._report_result(path, None)
        except InputError as error:
            self._report_result(path, error)

    def _report_result(self, path: Path, error: Exception | None) -> None:
        self.status_reported.emit("" if error else f"Saved {path}")
        if error:
            self.show_error(error)

    def prompt_output_path(
        self, title: str, formats: dict[str, str], other_suffixes: Sequence[str] = ()
    ) -> Path | None:
        """Show the save dialog in the last used directory. Return the path, or None if the user cancels."""
        directory = Path(str(self._settings.value("folder", QDir.homePath())))
        default_path = directory / (re.sub(r"\W+", "-", title).strip("-").lower() or "untitled")
        path = prompt_save_path(self.dialog_parent, title, default_path, formats, other_suffixes)
        if path:
            self._settings.setValue("folder", str(path.parent))
        return path

    def show_error(self, error: Exception, title: str = "Not exported") -> None:
        create_warning_dialog(self.dialog_parent, title, describe_error(error)).open()
