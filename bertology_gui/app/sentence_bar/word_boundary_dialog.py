"""The dialog in which a sentence's word boundaries are corrected."""

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from bertology_gui.errors import InputError
from bertology_gui.text.segmentation import split_contraction
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row


class WordBoundaryDialog(QDialog):
    """Edits the words, one on each line. `sentence` has the latest valid boundaries."""

    def __init__(self, sentence: Sentence, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Word boundaries")
        self.resize(400, 500)
        self.sentence = sentence
        self.editor = QPlainTextEdit(tabChangesFocus=True)
        self.editor.setAccessibleName("Words, one on each line")
        self.status_label = create_label(style="muted", word_wrap=True)
        self.apply_button = create_button("Use these words", self.accept, "primary")
        advice = "Each line is one word. Press Enter inside a word to split it, or put two on one line to join them."
        reset_button = create_button("Reset", lambda: self._show_words(Sentence.typed(*sentence.segment_texts)))
        self.split_link = create_link("Split English contractions (did + n't)", self._split_contractions)
        buttons = create_row(reset_button, None, create_button("Cancel", self.reject), self.apply_button)
        self.setLayout(
            create_column(
                create_label(advice, word_wrap=True),
                self.editor,
                create_row(self.split_link, None),
                self.status_label,
                buttons,
            )
        )
        self.editor.textChanged.connect(self._validate_words)
        self._show_words(sentence)

    def _show_words(self, sentence: Sentence) -> None:
        self.editor.setPlainText("\n".join(sentence.surface_forms))

    def _split_contractions(self) -> None:
        words = self.sentence.surface_forms
        self.editor.setPlainText("\n".join(segment for word in words for segment in split_contraction(word)))

    def _validate_words(self) -> None:
        try:
            self.sentence = self.sentence.replace_boundaries(self.editor.toPlainText().split("\n"))
            self.status_label.setText(
                f"{len(self.sentence.words)} words. The model still reads the text as you typed it."
            )
            self.apply_button.setEnabled(True)
        except InputError as error:
            self.status_label.setText(str(error))
            self.apply_button.setEnabled(False)
