"""A seeded random user who clicks, types, cancels, changes models and tabs, and closes the window during jobs."""

import faulthandler
import gc
import random
import sys
import time
import traceback
from collections import Counter, deque
from unittest import mock
from weakref import WeakSet

import psutil
from gui_support import dispose_window
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QSettings, Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QFileDialog,
    QGraphicsView,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSlider,
    QSpinBox,
    QWidget,
)
from toy_treebank import write_toy_treebank

from bertology_gui.analyses.overview import OverviewResult
from bertology_gui.analyses.parsing.contrast_view import TreeContrastView
from bertology_gui.app.help import controller
from bertology_gui.app.main_window import MainWindow
from bertology_gui.engine import loading
from bertology_gui.engine.architectures import ARCHITECTURES, ModelTask
from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.engine.tiny_models import save_tiny_model
from bertology_gui.widgets.downloader import Downloader

INPUT_TEXTS = [
    *("The owl near the herons ___ old.", "Owls hunt.", "the old king met the baker", "The guards {watch|watches}."),
    *("owl", "king, baker", "watch", "", " ", ".", "___", "___ ___", "[SEP] <s> <b>x</b> &amp; 50% \\x", "=1+1", "-3"),
    *(
        "הילדה כתבה מכתב.",
        "我喜欢语言学。",
        "किताब 😀 isn’t",
        "a\tb\nc\td",
        "owl -> heron",
        "the owl saw " * 15,
        "x" * 600,
    ),
]
KEY_CODES = [Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Delete]
MODEL_SPECS_BY_NAME = {
    "masked": ("bert", None, ()),
    "causal": ("gpt2", None, ()),
    "sentiment": ("distilbert", ModelTask.CLASSES, ("negative", "positive")),
    "inference": ("roberta", ModelTask.CLASSES, ("entailment", "neutral", "contradiction")),
    "tagger": ("bert", ModelTask.TAGS, ("O", "B-PER", "I-PER")),
    "answerer": ("bert", ModelTask.ANSWERS, ()),
}
CONTROL_CLASSES = (
    QAbstractButton,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QSlider,
    QGraphicsView,
    QAbstractItemView,
)
STEP_TIMEOUT_SECONDS = 60
MEMORY_SAMPLE_INTERVAL = 250


class RandomUser:
    """Performs random actions and records failures. Use a disposable model cache, since it also clicks Remove."""

    def __init__(self, directory, seed, models=()):
        self.directory = directory
        self.rng = random.Random(seed)
        self.failures = []
        self.recent_actions = deque(maxlen=8)
        self.action_counts = Counter()
        self.memory_samples = []
        self.longest_wait = 0, ""
        words = sorted({word for text in INPUT_TEXTS[:4] for word in text.split() if word.isalpha()})
        for name, (model_type, task, labels) in MODEL_SPECS_BY_NAME.items():
            architecture = ARCHITECTURES[model_type].add_task_head(task) if task else ARCHITECTURES[model_type]
            save_tiny_model(directory / name, model_type, architecture, words, labels)
        self.models = [
            *(register_model_directory(directory / name).name for name in MODEL_SPECS_BY_NAME),
            *models,
            *[str(directory / "masked")] * 2,
        ]
        tables = {
            "pairs.csv": "good,bad\nOwls hunt.,Owls hunts.\nThe king is old.,The king are old.\n",
            "reviews.csv": "sentence,label\nthe old king,positive\nOwls hunt.,negative\n",
            "story.txt": "The owl met the old king. " * 40,
            "broken.conllu": "1\tbroken\n",
        }
        for name, text in tables.items():
            (directory / name).write_text(text)
        self.input_paths = [
            *(directory / name for name in tables),
            *[write_toy_treebank(directory, sentence_count=30)] * 3,
        ]

    def open_window(self):
        settings = QSettings(str(self.directory / "settings.ini"), QSettings.Format.IniFormat)
        settings.setValue("model", self.rng.choice(self.models))
        settings.setValue("folder", str(self.directory))
        self.window = MainWindow(settings)
        self.loaded_models = WeakSet()
        self.window.resize(1366, 720)
        self.window.show()
        self.window.start_session()

    def close_window(self):
        dispose_window(self.window)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def record_failure(self, error):
        self.failures.append(
            "".join([*(f"{line}\n" for line in self.recent_actions), *traceback.format_exception(error)])
        )

    def run(self, action_count):
        """Perform `action_count` actions. The window is closed only in the first half, so the second reveals leaks."""
        loop = QEventLoop()
        self.remaining_count = action_count
        self.half_action_count = action_count // 2
        self.nesting_depth = 0
        prepare_model = loading._prepare_model

        def track_model(model, architecture):
            self.loaded_models.add(model)
            return prepare_model(model, architecture)

        with (
            mock.patch.object(sys, "excepthook", lambda _, error, __: self.record_failure(error)),
            # The window calls this for an unexpected error in a job.
            mock.patch.object(traceback, "print_exception", self.record_failure),
            mock.patch.object(loading, "_prepare_model", track_model),
            mock.patch.object(Downloader, "start_download"),
            mock.patch.object(QDesktopServices, "openUrl"),
            mock.patch.object(controller, "open_self_test_dialog"),
        ):
            self.open_window()
            self.last_step_time = time.monotonic()
            QTimer.singleShot(0, lambda: self.run_step(loop))
            loop.exec()
            self.close_window()
        faulthandler.cancel_dump_traceback_later()

    def run_step(self, loop):
        """Perform one action. The next is scheduled first, since this one may block in a dialog until that closes."""
        faulthandler.dump_traceback_later(STEP_TIMEOUT_SECONDS, exit=True, file=sys.__stderr__)
        self.longest_wait = max(
            self.longest_wait,
            (time.monotonic() - self.last_step_time, self.recent_actions[-1] if self.recent_actions else ""),
        )
        self.last_step_time = time.monotonic()
        dialog = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        if self.remaining_count <= 0 and not dialog and not self.nesting_depth:
            return loop.quit()
        QTimer.singleShot(self.rng.choice([0, 0, 0, 5, 20, 60]), lambda: self.run_step(loop))
        if self.nesting_depth and not dialog:
            return
        self.remaining_count -= 1
        self.nesting_depth += 1
        try:
            if dialog:
                self.answer_dialog(dialog)
            else:
                self.perform_action()
            self.check_results()
            if self.remaining_count % MEMORY_SAMPLE_INTERVAL == 0:
                self.sample_memory()
        finally:
            self.nesting_depth -= 1

    def record_action(self, action_type, detail=""):
        self.action_counts[action_type] += 1
        view = type(self.window.tabs.current_view).__name__
        model = self.window.context.session.model_name[-12:]
        self.recent_actions.append(f"{action_type} {str(detail)[:60]!r} in {view} with {model}")

    def answer_dialog(self, dialog):
        if isinstance(dialog, QFileDialog) and self.remaining_count > 0 and self.rng.random() < 0.7:
            is_save_dialog = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
            path = (
                self.directory / f"saved-{self.remaining_count}"
                if is_save_dialog
                else self.rng.choice(self.input_paths)
            )
            self.record_action("file", path.name)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()
        elif isinstance(dialog, QFileDialog | QMenu) or self.remaining_count <= 0 or self.rng.random() < 0.25:
            self.record_action("cancel", type(dialog).__name__)
            dialog.close()
        else:
            self.operate_control(dialog)

    def perform_action(self):
        window = self.window
        rng = self.rng
        weights_by_kind = {
            "control": 60,
            "view": 14,
            "sentence": 7,
            "menu": 6,
            "model": 3,
            "stop": 3,
            "drop": 2,
            "size": 1,
        }
        weights_by_kind["quit"] = 0.8 if self.remaining_count > self.half_action_count else 0
        action_type = rng.choices([*weights_by_kind], [*weights_by_kind.values()])[0]
        if action_type == "control":
            other_windows = [
                widget for widget in window.findChildren(QWidget) if widget.isWindow() and widget.isVisible()
            ]
            if other_windows and rng.random() < 0.1:
                other_windows[0].close()
            return self.operate_control(rng.choice([window, *[window.tabs.current_view] * 4, *other_windows]))
        self.record_action(action_type)
        if action_type == "view":
            window.tabs.show_view_class(rng.choice(window.tabs.view_classes))
        elif action_type == "sentence":
            sentence_bar = window.sentence_bar
            self.type_text(
                rng.choice([sentence_bar.first_field, sentence_bar.second_field])
                if sentence_bar.pair_button.isChecked()
                else sentence_bar.first_field,
                rng.choice(INPUT_TEXTS[:4] * 4 + INPUT_TEXTS),
            )
        elif action_type == "menu":
            actions = [action for menu in window.menuBar().findChildren(QMenu) for action in menu.actions()]
            action = rng.choice(
                [action for action in actions if action.text() not in ("", "&Quit") and not action.menu()]
            )
            self.recent_actions[-1] += f": {action.text()}"
            action.trigger()
        elif action_type == "model":
            window.model_bar.load_model(rng.choice(self.models))
        elif action_type == "stop":
            self.operate_control(window.activity_indicator)
        elif action_type == "drop":
            window.file_router.open_paths(
                [rng.choice([*self.input_paths, *sorted(self.directory.glob("saved-*"))[-3:]])]
            )
        elif action_type == "size":
            window.resize(rng.randrange(900, 1900), rng.randrange(560, 1000))
        else:
            if not window.context.session.is_idle:
                self.action_counts["quit in mid-job"] += 1
            window.context.stimuli.mark_saved(window.context.stimuli.sheet)
            self.close_window()
            self.open_window()

    def type_text(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Backspace)
        QApplication.clipboard().setText(text)
        field.paste()
        if isinstance(field, QLineEdit) and self.rng.random() < 0.8:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def operate_control(self, container):
        rng = self.rng
        usable_controls = [
            control
            for control in container.findChildren(QWidget)
            if isinstance(control, CONTROL_CLASSES)
            and control.isVisible()
            and control.isEnabled()
            and control.window() is container.window()
        ]
        if not usable_controls:
            return
        # The class is chosen first, or nearly every action would go to one of the many buttons.
        control_class = rng.choice(
            [
                control_class
                for control_class in CONTROL_CLASSES
                if any(isinstance(control, control_class) for control in usable_controls)
            ]
        )
        control = rng.choice([control for control in usable_controls if isinstance(control, control_class)])
        self.record_action(
            type(control).__name__, control.text() if isinstance(control, QAbstractButton) else control.accessibleName()
        )
        if control in self.window.tabs.current_view.options._controls_by_key.values():
            self.action_counts["generated control"] += 1
        if isinstance(control, QAbstractButton):
            control.click()
        elif isinstance(control, QComboBox) and control.count():
            option_index = rng.randrange(control.count())
            self.recent_actions[-1] += f": {control.itemText(option_index)}"
            if control.model().flags(control.model().index(option_index, 0)) & Qt.ItemFlag.ItemIsEnabled:
                control.setCurrentIndex(option_index)
                control.activated.emit(option_index)
        elif isinstance(control, QLineEdit | QPlainTextEdit):
            text = rng.choice(INPUT_TEXTS)
            self.recent_actions[-1] += f": {text[:40]!r}"
            self.type_text(control, text)
        elif isinstance(control, QSpinBox | QSlider):
            control.setValue(rng.randint(control.minimum(), min(control.maximum(), control.minimum() + 150)))
        elif isinstance(control, QGraphicsView | QAbstractItemView):
            viewport = control.viewport()
            position = QPoint(rng.randrange(viewport.width() or 1), rng.randrange(viewport.height() or 1))
            rng.choice([*[QTest.mouseClick] * 4, QTest.mouseDClick])(viewport, Qt.MouseButton.LeftButton, pos=position)
            if rng.random() < 0.4:
                QTest.keyClick(control, rng.choice(KEY_CODES))

    def check_results(self):
        """Assert that the current view's results and figures belong to the window's sentence and model."""
        view = self.window.tabs.current_view
        model = self.window.context.session.model
        if view.uses_sentence and not view.uses_corpus and model:
            for query in view.queries:
                if query.result is not None:
                    self.check_sentence_result(view, query.result)
        for panel in view.panels:
            if panel.figure and panel.isVisible():
                self.action_counts["figures checked"] += 1
                methods_text = panel.figure.methods_text
                assert "Computed with" not in methods_text or model.entry.title in methods_text, panel.figure.title

    def check_sentence_result(self, view, result):
        """Assert that `result` was computed with the window's model, ablated heads and sentence."""
        session = self.window.context.session
        selection = self.window.context.selection
        if isinstance(view, TreeContrastView):
            # This view separates the pair in the sentence bar.
            allowed_sentences = selection.bar_sentence.split_segments()[:1]
        elif isinstance(result, OverviewResult) and selection.pair:
            allowed_sentences = selection.pair
        else:
            allowed_sentences = [selection.sentence]
        assert session.model.entry.title in result.provenance.model
        assert result.provenance.ablated_heads == session.ablated_heads
        assert result.request.sentence in allowed_sentences, (result.request.sentence, allowed_sentences)
        self.action_counts["results checked"] += 1

    def sample_memory(self):
        """Record the resident size in MB, the count of live models and the count of widgets."""
        gc.collect()
        resident_megabytes = psutil.Process().memory_info().rss // 10**6
        self.memory_samples.append((resident_megabytes, len(self.loaded_models), len(QApplication.allWidgets())))
