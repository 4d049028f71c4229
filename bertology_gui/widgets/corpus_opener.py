"""Opens a corpus from paths, a file dialog or pasted text."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFileDialog, QWidget

from bertology_gui.formats.corpus import CORPUS_SUFFIXES, Corpus
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.primitives import format_name_filter
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.state.corpus import CorpusState
from bertology_gui.widgets.state.recent_files import RecentFiles
from bertology_gui.widgets.state.session import Session
lazy from bertology_gui.widgets.paste_dialog import PasteDialog


class CorpusOpener(QObject):
    """Opens corpora, records them as recent files, and owns the downloader of the corpus library."""

    corpus_pasted = Signal(object)
    library_requested = Signal(str)

    def __init__(self, corpus_state: CorpusState, session: Session, recent_files: RecentFiles, parent: QWidget) -> None:
        super().__init__(parent)
        self._corpus_state = corpus_state
        self._session = session
        self._recent_files = recent_files
        self._parent_widget = parent
        self.downloader = Downloader(self, "corpora")

    def build_actions(self) -> list[MenuAction]:
        return [
            MenuAction(
                "corpus.open", "&Open Corpus…", MenuGroup.OPEN, 10, self.browse_files, [QKeySequence.StandardKey.Open]
            ),
            MenuAction("corpus.paste", "&Paste CoNLL-U…", MenuGroup.OPEN, 40, lambda: self.paste_dialog.open()),
        ]

    def open_paths(self, paths: Sequence[Path], on_opened: Callable[[Corpus], None] = lambda _: None) -> None:
        """Read `paths` on the worker thread, and call `on_opened` if that succeeds."""

        def handle_corpus(corpus: Corpus) -> None:
            self._recent_files.add_paths(paths)
            on_opened(corpus)

        self._corpus_state.open_paths(paths, handle_corpus)

    def browse_files(self) -> None:
        name_filter = f"{format_name_filter('Treebanks, tables and text', CORPUS_SUFFIXES)};;All files (*)"
        recent_entries = self._recent_files.path_groups
        directory = recent_entries[0][0].parent if recent_entries else Path.home()
        title = "Open one file, or train, dev and test files together"
        if file_names := QFileDialog.getOpenFileNames(self._parent_widget, title, str(directory), name_filter)[0]:
            self.open_paths(list(map(Path, file_names)))

    def open_library(self, name: str = "") -> None:
        """Request the corpus library's dialog, with the entry called `name` selected."""
        self.library_requested.emit(name)

    @cached_property
    def paste_dialog(self) -> PasteDialog:
        dialog = PasteDialog(self._session, self.browse_files, self._parent_widget)
        dialog.corpus_accepted.connect(self._open_pasted_corpus)
        return dialog

    def _open_pasted_corpus(self, corpus: Corpus) -> None:
        if len(corpus.sentences) > 1:
            self._corpus_state.load_corpus("the pasted text", lambda _: corpus, lambda _: None)
        self.corpus_pasted.emit(corpus)
