"""The entry point of the GUI."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QSettings, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from bertology_gui.app.main_window import MainWindow
from bertology_gui.formats.paths import get_config_directory
from bertology_gui.resources import get_resource_path
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.state.session import describe_error

_MAX_UNFROZEN_ROW_COUNT = 5000


def open_window(path: Path | None = None) -> MainWindow:
    """Show the main window, and only then start to load torch and the model. Open `path` if it is given."""
    # A collection on the worker thread could finalise widgets there, so only a timer collects.
    gc.disable()
    # The GUI thread waits this many seconds for the interpreter lock each time that the worker holds it.
    sys.setswitchinterval(0.0005)
    QApplication.setApplicationName("BERTology")
    QApplication.setWindowIcon(QIcon(str(get_resource_path("icons", "bertology.svg"))))
    window = MainWindow(QSettings(str(get_config_directory() / "settings.ini"), QSettings.Format.IniFormat))
    window.show()
    deadline = QDeadlineTimer(500)
    while not window.windowHandle().isExposed() and not deadline.hasExpired():
        QApplication.processEvents()
    QApplication.processEvents()
    import_module("bertology_gui.plotting.axis")  # Avoids a pause before the first chart.
    _start_garbage_collection(window.context)
    window.start_session(path)
    return window


def _start_garbage_collection(context: AppContext) -> None:
    """Collect garbage periodically on the GUI thread, and exempt large long-lived data from collection."""
    session = context.session
    stimuli = context.stimuli

    def collect_if_idle() -> None:
        if not (session.is_loading or context.corpus.loading_name or stimuli.is_busy):
            gc.collect()

    def freeze_large_sheet() -> None:
        if len(stimuli.sheet.rows) > _MAX_UNFROZEN_ROW_COUNT:
            gc.freeze()

    timer = QTimer(context, interval=2000)
    timer.timeout.connect(collect_if_idle)
    timer.start()
    session.model_changed.connect(lambda: _update_frozen_objects(session.is_loading))
    context.corpus.changed.connect(gc.freeze)
    stimuli.changed.connect(freeze_large_sheet)


def _update_frozen_objects(is_loading: bool) -> None:
    """Exempt a loaded model's objects from collection, which would otherwise pause the window for 200 ms."""
    if not is_loading:
        gc.freeze()
    elif gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()


def run_window(path: Path | None = None) -> int:
    """Run the application until its window closes, and return the exit status."""
    application = QApplication(sys.argv)
    window = open_window(path)
    sys.excepthook = lambda _, error, __: window.statusBar().showMessage(describe_error(error))
    exit_status = application.exec()
    window.context.session.close_worker()
    return exit_status
