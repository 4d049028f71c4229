"""Text fields that report their text after a pause in typing."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from bertology_gui.text.segmentation import find_word_spans
from bertology_gui.text.sentence import MAX_CHARACTERS
from bertology_gui.widgets.controls.control_names import set_control_name
from bertology_gui.widgets.primitives import create_label, create_row


class _DebounceTimer(QTimer):
    """Calls `on_commit` once `interval_ms` have passed since the last `start`."""

    def __init__(self, parent: QObject, interval_ms: int, on_commit: Callable[[], None]) -> None:
        super().__init__(parent, singleShot=True, interval=interval_ms)
        self._on_commit = on_commit
        self.timeout.connect(self.commit_edit)

    def commit_edit(self) -> None:
        self.stop()
        self._on_commit()

    def commit_if_pending(self) -> None:
        if self.isActive():
            self.commit_edit()


class LineField(QLineEdit):
    """One line. It emits `text_committed` on Enter or after a pause in typing."""

    text_committed = Signal()

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self._timer = _DebounceTimer(self, 500, self.text_committed.emit)
        self.textEdited.connect(lambda: self._timer.start())
        self.editingFinished.connect(self._timer.commit_edit)

    def commit_edit(self) -> None:
        self._timer.commit_if_pending()

    def get_user_text(self) -> str:
        """Return the text if the user typed it and it is more than one word."""
        return self.text() if self.isModified() and len(find_word_spans(self.text())) > 1 else ""

    def set_text_silently(self, text: str) -> None:
        """Replace the text without emitting `text_committed`, unless the user is typing."""
        if not self._timer.isActive() and text != self.text():
            self.setText(text)


class MultilineField(QPlainTextEdit):
    """Several lines. After a pause in typing it updates `committed_text` and emits `text_committed`."""

    text_committed = Signal()

    def __init__(self, name: str, text: str, placeholder: str = "") -> None:
        super().__init__(plainText=text, tabChangesFocus=True, placeholderText=placeholder)
        set_control_name(self, name)
        self.setAcceptDrops(False)
        self.committed_text = text
        self._unedited_text = self.toPlainText()
        self._timer = _DebounceTimer(self, 700, self._commit_text)
        self.textChanged.connect(self._timer.start)

    def _commit_text(self) -> None:
        self.committed_text = self.toPlainText()
        self.text_committed.emit()

    def commit_edit(self) -> None:
        self._timer.commit_if_pending()

    def get_user_text(self) -> str:
        """Return the text unless it is the initial one, or the one that `show_text` set."""
        text = self.toPlainText()
        return text.strip() if text != self._unedited_text else ""

    def set_text_silently(self, text: str) -> None:
        """Replace the text without emitting `text_committed`, in a way that Undo can take back."""
        self.selectAll()
        self.textCursor().insertText(text)
        self._timer.stop()
        self.committed_text = text
        self._unedited_text = self.toPlainText()


def create_sentence_field(name: str, placeholder: str) -> tuple[LineField, QWidget]:
    """Return a field for a sentence above a view's figures, and the row that holds it and its name."""
    field = LineField(placeholder)
    field.setObjectName("sentence")
    set_control_name(field, name)
    field.setMaxLength(MAX_CHARACTERS + 1)
    field.setAcceptDrops(False)
    layout = create_row(create_label(name, "heading"), field)
    layout.setContentsMargins(0, 0, 0, 0)
    container = QWidget()
    container.setLayout(layout)
    return field, container
