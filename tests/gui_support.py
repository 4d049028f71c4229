"""Drives the main window with the mouse and the keyboard, for the GUI tests."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLineEdit

from bertology_gui.app.main_window import MainWindow

VIEW_NAMES_BY_ATTRIBUTE = {name: [name.title()] for name in ("sentence", "attention", "probes", "syntax", "saliency")}
VIEW_NAMES_BY_ATTRIBUTE |= {name: [name.title()] for name in ("stimuli", "results")}
VIEW_NAMES_BY_ATTRIBUTE |= {
    "heads": ["Attention", "Corpus"],
    "probing": ["Probes", "Corpus"],
    "parsing": ["Syntax", "Corpus"],
}
VIEW_NAMES_BY_ATTRIBUTE |= {
    "pair": ["Quick pair"],
    "two": ["Two sentences"],
    "texts": ["Reading times"],
    "causes": ["Interventions"],
}


class GuiUser:
    """Operates one window. The keys of `VIEW_NAMES_BY_ATTRIBUTE` are attributes that return its views."""

    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window
        self.context = window.context

    def __getattr__(self, name):
        """Return the view for `name`, which is built only when a test uses it."""
        if name not in VIEW_NAMES_BY_ATTRIBUTE:
            raise AttributeError(name)
        return self.get_view(*VIEW_NAMES_BY_ATTRIBUTE[name])

    def get_view(self, *names):
        """Return the first view whose title, mode and scope include all of `names`."""
        tabs = self.window.tabs
        return tabs.get_view(
            next(
                view_class
                for view_class in tabs.view_classes
                if set(names) <= {view_class.tab_title, view_class.mode_name, view_class.scope_name}
            )
        )

    @property
    def sentence_views(self):
        return [self.sentence, self.attention, self.probes, self.syntax, self.saliency]

    def wait_until_idle(self):
        """Wait until the model, any file being opened and the current view's results are ready."""

        def is_idle():
            is_running = bool(self.window.tabs.current_view.list_running_tasks())
            is_loading_file = (
                self.context.corpus.loading_name
                or self.context.stimuli.is_busy
                or self.window.file_router.is_detecting_format
            )
            return not (self.context.session.is_loading or is_running or is_loading_file)

        self.qtbot.waitUntil(is_idle, timeout=120_000)
        self.qtbot.wait(20)

    def type_text(self, text, field=None, should_wait=True):
        """Replace the text of `field`, by default the sentence bar's, and press Enter."""
        if field is None:
            field = self.window.sentence_bar.first_field
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Backspace)
        if text.isascii() and len(text) < 100:
            self.qtbot.keyClicks(field, text)
        else:
            QApplication.clipboard().setText(text)
            field.paste()
        self.qtbot.keyClick(field, Qt.Key.Key_Return)
        if should_wait:
            self.wait_until_idle()

    def open_view(self, view):
        """Click the tab, the mode and the scope of `view`."""
        tabs = self.window.tabs
        position = tabs.tabBar().tabRect(tabs.indexOf(view.parent())).center()
        self.qtbot.mouseClick(tabs.tabBar(), Qt.MouseButton.LeftButton, pos=position)
        if tabs.current_view is not view:
            self.qtbot.wait(20)
            self.click_button(tabs.buttons_by_mode[view.mode_name])
        if tabs.current_view is not view:
            self.qtbot.wait(20)
            self.click_button(tabs.current_view.controls.scope_buttons[view.scope_name])
        self.wait_until_idle()

    def open_view_by_name(self, *names):
        """Open the view that `get_view` finds for `names`, wait for its long jobs, and return it."""
        view = self.get_view(*names)
        self.open_view(view)
        self.wait_for_long_jobs()
        return view

    def replace_multiline_text(self, text, field):
        """Type `text` over that of a `MultilineField`, and wait for it to be committed and for the long jobs."""
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.waitUntil(lambda: field.committed_text == text)
        self.wait_for_long_jobs()

    def wait_for_long_jobs(self):
        """Wait until the long jobs have ended too."""
        self.wait_until_idle()
        self.qtbot.waitUntil(lambda: not self.context.jobs.running_jobs, timeout=120_000)
        self.wait_until_idle()

    def run_suggested_job(self, view):
        """Open `view`, click the button of its message, and wait for the long jobs that this starts."""
        self.open_view(view)
        self.click_button(view.message_pane.primary_button)
        self.wait_for_long_jobs()

    def drop_files(self, *paths):
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        event_arguments = Qt.DropAction.CopyAction, mime_data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(300, 300), *event_arguments))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(300, 300), *event_arguments))
        self.wait_until_idle()

    def click_corpus_sentence(self, row_index):
        sentence_list = self.window.corpus_pane.sentence_list
        position = sentence_list.visualRect(sentence_list.model().index(row_index, 0)).center()
        self.qtbot.mouseClick(sentence_list.viewport(), Qt.MouseButton.LeftButton, pos=position)
        self.wait_until_idle()

    def click_button(self, button):
        assert button.isVisible() and button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))

    def select_option(self, combo_box, text, stays_selected=True):
        """Select the option that starts with `text`, and check whether the box then shows it."""
        combo_box.showPopup()
        combo_box.view().setCurrentIndex(
            combo_box.model().index(combo_box.findText(text, Qt.MatchFlag.MatchStartsWith), 0)
        )
        self.qtbot.keyClick(combo_box.view(), Qt.Key.Key_Return)
        assert combo_box.currentText().startswith(text) == stays_selected
        self.wait_until_idle()

    def click_figure(self, panel, **attributes):
        """Click a point of the panel's figure whose hit-test result has `attributes`, such as a word or a head."""
        view = panel.figure_view
        for y, x in np.ndindex(view.viewport().height() // 8, view.viewport().width() // 8):
            hit_result = view.canvas.find_hit(view.mapToScene(QPoint(8 * x, 8 * y)))
            if hit_result and all(getattr(hit_result, name) == value for name, value in attributes.items()):
                self.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(8 * x, 8 * y))
                self.wait_until_idle()
                return
        pytest.fail(f"No point of the figure has the attributes {attributes}")

    def handle_next_dialog(self, handle_dialog):
        """Call `handle_dialog` with the next modal dialog, once it is open."""

        def poll_dialog():
            if not (dialog := QApplication.activeModalWidget()):
                QTimer.singleShot(10, self.window, poll_dialog)
                return
            try:
                handle_dialog(dialog)
            except BaseException:
                dialog.reject()
                raise

        QTimer.singleShot(0, poll_dialog)

    def answer_message_box(self, button, on_answered=lambda: None):
        """Click `button` in the next message box, and store its text in `message_box_text`."""

        def click_answer(message_box):
            self.message_box_text = message_box.text()
            message_box.button(button).click()
            on_answered()

        self.handle_next_dialog(click_answer)

    def save_project(self, path):
        self.answer_save_dialog(path)
        assert self.window.project_files.save_project()
        with self.qtbot.waitActive(self.window):
            self.window.activateWindow()

    def answer_save_dialog(self, path, on_answered=lambda: None):
        """Enter `path` in the next save dialog, and accept it."""

        def enter_path(dialog):
            field = dialog.findChild(QLineEdit, "fileNameEdit")
            dialog.activateWindow()
            self.qtbot.waitUntil(field.hasFocus)
            field.setText(str(path))
            dialog.accept()
            on_answered()

        self.handle_next_dialog(enter_path)


def launch_window(qtbot, settings_path, model=None):
    """Show a main window with the settings at `settings_path`. `model` replaces the one that they name."""
    settings = QSettings(str(settings_path), QSettings.Format.IniFormat)
    if model:
        settings.setValue("model", str(model))
    window = MainWindow(settings)
    window.resize(1366, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    window.start_session()
    return window


def dispose_window(window):
    """Close `window` without asking about unsaved work, stop its worker thread, and schedule its deletion."""
    window.sentence_bar.store_in_history()
    window.project_files.clear_unsaved_changes()
    window.close()
    window.context.session.close_worker()
    window.deleteLater()
