"""The dialog that reads gold trees from pasted CoNLL-U."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.corpus import Corpus, parse_pasted_corpus
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row
from bertology_gui.widgets.state.session import Priority, Session, describe_error


class PasteDialog(QDialog):
    """Parses the text on the worker thread as it changes, and emits the corpus when it is accepted."""

    corpus_accepted = Signal(object)

    def __init__(self, session: Session, browse_files: Callable[[], None], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Paste CoNLL-U")
        self.resize(760, 440)
        self._session = session
        self._corpus: Corpus | None = None
        self.editor = QPlainTextEdit(placeholderText="Paste CoNLL-U here", tabChangesFocus=True)
        self.editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.editor.setAccessibleName("CoNLL-U text")
        self.status_label = create_label(style="muted", word_wrap=True)
        self.use_button = create_button("Use", self._accept_corpus, "primary")
        self.use_button.setEnabled(False)
        advice = (
            "The sentence replaces the one in the window, with the gold tree's own words. Several open as a corpus."
        )
        browse_button = create_button("Open a file instead…", self.reject)
        browse_button.clicked.connect(lambda: browse_files())
        buttons = create_row(browse_button, None, create_button("Cancel", self.reject), self.use_button)
        self.setLayout(create_column(create_label(advice, word_wrap=True), self.editor, self.status_label, buttons))
        self._debounce_timer = QTimer(self, singleShot=True, interval=200)
        self._debounce_timer.timeout.connect(self._parse_text)
        self.editor.textChanged.connect(self._handle_edit)

    def _handle_edit(self) -> None:
        self._session.cancel_job(self)
        self.use_button.setEnabled(False)
        self._debounce_timer.start()

    def _parse_text(self) -> None:
        def handle_result(event: JobEvent, payload: Any) -> None:
            if event == "failed":
                self.status_label.setText(describe_error(payload))
                return
            self._corpus = payload
            skipped_text = f" Left out: {len(payload.errors):,}." if payload.errors else ""
            self.status_label.setText(
                "\n".join([f"{format_count(len(payload.sentences), 'sentence')}.{skipped_text}", *payload.errors[:3]])
            )
            self.use_button.setEnabled(bool(payload.sentences))

        text = self.editor.toPlainText()
        self._session.submit_job(
            self, lambda progress: parse_pasted_corpus(text, progress), handle_result, Priority.IMMEDIATE
        )

    def _accept_corpus(self) -> None:
        self.accept()
        self.corpus_accepted.emit(self._corpus)
