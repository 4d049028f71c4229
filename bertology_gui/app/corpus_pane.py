"""The pane beside the tabs that lists the open corpus."""

from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from bertology_gui.app.sentence_list import SentenceList
from bertology_gui.formats.corpora.corpus_files import TREEBANK_SUFFIXES
from bertology_gui.formats.corpus import Corpus, find_split_files
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.importing.plans import IMPORT_OPTIONS_LABEL
from bertology_gui.widgets.primitives import create_column, create_label, create_link, create_row
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.warning_box import WarningBox


def _format_corpus_size(corpus: Corpus) -> str:
    size = f"{format_count(len(corpus.sentences), 'sentence')}, {format_count(corpus.word_count, 'word')}"
    return f"{size} ({', '.join(corpus.splits)})" if len(corpus.splits) > 1 else size


class CorpusPane(QWidget):
    """Lists and searches the corpus's sentences, or only those behind a number in a figure."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        corpus_state = context.corpus
        self._corpus_state = corpus_state
        self._split_paths: list[Path] = []
        self.title_label = create_label(style="heading")
        self.size_label = create_label(style="muted", word_wrap=True)
        self.title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.close_link = create_link("Close", corpus_state.close_corpus)
        self.close_link.setAccessibleName("Close the corpus")
        self.other_splits_link = create_link(
            "Open its other splits too", lambda: context.corpus_opener.open_paths(self._split_paths)
        )
        self.import_options_link = create_link(IMPORT_OPTIONS_LABEL, corpus_state.edit_plan)
        self.warning_box = WarningBox(1)
        self.example_title_label = create_label(style="heading", word_wrap=True)
        self.show_all_link = create_link("Back to all sentences", lambda: corpus_state.set_example_set(None))
        self.search_field = QLineEdit(placeholderText="Find a word or a sentence's id", clearButtonEnabled=True)
        self.search_field.setAccessibleName("Find a sentence")
        self.match_count_label = create_label(style="muted")
        self.sentence_list = SentenceList(context.appearance)
        header = create_row(self.title_label, self.close_link)
        header.setStretch(0, 1)
        layout = create_column(
            header,
            self.size_label,
            self.other_splits_link,
            self.import_options_link,
            self.warning_box,
            self.example_title_label,
            self.show_all_link,
            self.search_field,
            self.match_count_label,
            self.sentence_list,
        )
        layout.setStretch(layout.count() - 1, 1)
        layout.setContentsMargins(10, 8, 0, 0)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.setMinimumWidth(210)
        self.search_field.textChanged.connect(self._filter_sentences)
        self.search_field.returnPressed.connect(lambda: self.sentence_list.selectRow(0))
        corpus_state.changed.connect(self._show_summary)
        corpus_state.example_set_changed.connect(self._show_example_set)
        shortcuts = [QKeySequence.StandardKey.Find]
        context.actions.add_records(
            MenuAction("corpus.find", "&Find in Corpus", MenuGroup.SENTENCE, 30, self.search_field.setFocus, shortcuts)
        )
        self._show_example_set()

    def _show_summary(self) -> None:
        corpus_state = self._corpus_state
        corpus = self._corpus_state.corpus
        if corpus_state.loading_name:
            self.title_label.setText(f"Opening {corpus_state.loading_name}…")
        else:
            self.title_label.setText(corpus.title if corpus else "Examples")
        self.size_label.setText(_format_corpus_size(corpus) if corpus and not corpus_state.loading_name else "")
        self._split_paths = find_split_files(corpus.paths[0]) if corpus and len(corpus.paths) == 1 else []
        self.other_splits_link.setVisible(len(self._split_paths) > 1 and not corpus_state.loading_name)
        has_options = corpus and any(path.suffix.lower() not in TREEBANK_SUFFIXES for path in corpus.paths)
        self.import_options_link.setVisible(bool(has_options) and not corpus_state.loading_name)
        warnings = corpus.all_warnings if corpus and not corpus_state.loading_name else []
        self.warning_box.set_warnings(
            [f"Not opened. {corpus_state.error_message}"] if corpus_state.error_message else warnings
        )
        self.setVisible(
            bool(corpus or corpus_state.loading_name or corpus_state.error_message or corpus_state.example_set)
        )

    def _show_example_set(self) -> None:
        example_set = self._corpus_state.example_set
        self.example_title_label.setText(example_set.title if example_set else "")
        self.example_title_label.setVisible(example_set is not None)
        self.show_all_link.setVisible(bool(example_set and self._corpus_state.corpus))
        if not self._corpus_state.corpus:
            self._show_summary()
        self.search_field.clear()
        self._filter_sentences()

    def _filter_sentences(self) -> None:
        example_set = self._corpus_state.example_set
        self.sentence_list.show_examples(
            example_set.examples if example_set else self._corpus_state.all_examples, self.search_field.text()
        )
        self.match_count_label.setText(format_count(len(self.sentence_list.examples), "sentence"))
        self.match_count_label.setVisible(bool(example_set or self.search_field.text()))
