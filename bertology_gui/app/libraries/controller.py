"""Opens the dialogs of the model, corpus and probe libraries and of the vector cache."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from bertology_gui.app.file_router import FileRouter
from bertology_gui.app.model_bar import ModelBar
from bertology_gui.engine.hub.library import resolve_model_name
from bertology_gui.probes import store
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.registries import FileHandler, MenuAction, MenuGroup
lazy from bertology_gui.app.libraries.cache_dialog import CacheDialog
lazy from bertology_gui.app.libraries.corpus_dialog import CorpusLibraryDialog
lazy from bertology_gui.app.libraries.model_dialog import ModelLibraryDialog
lazy from bertology_gui.app.libraries.probe_dialog import ProbeLibraryDialog


def _is_model_directory(path: Path) -> bool:
    return path.is_dir() and any(path.glob("*config*.json"))


class LibraryController(QObject):
    """Owns the library dialogs, each built at its first use, and the downloader of models."""

    def __init__(self, context: AppContext, model_bar: ModelBar, file_router: FileRouter, parent: QWidget) -> None:
        super().__init__(parent)
        self._context = context
        self._model_bar = model_bar
        self._file_router = file_router
        self._parent_widget = parent
        self.model_downloader = Downloader(self)
        self.model_downloader.finished.connect(self._handle_downloaded_model)
        context.model_library_requested.connect(self.open_model_library)
        context.probe_library_requested.connect(self.open_probe_library)
        context.cache_dialog_requested.connect(self.open_cache_dialog)
        context.corpus_opener.library_requested.connect(self.open_corpus_library)
        group = MenuGroup.LIBRARIES
        context.actions.add_records(
            MenuAction("library.models", "&Model Library…", group, 10, self.open_model_library, ["Ctrl+Shift+M"]),
            MenuAction(
                "library.corpora", "&Corpus Library…", group, 20, context.corpus_opener.open_library, ["Ctrl+Shift+O"]
            ),
            MenuAction("library.probes", "Pro&be Library…", group, 30, self.open_probe_library),
            MenuAction("library.cache", "Stored Word &Vectors…", group, 70, self.open_cache_dialog),
        )
        context.file_handlers.add_records(
            FileHandler("model", 40, _is_model_directory, self._add_model_directory),
            FileHandler(
                "probes", 50, lambda path: path.suffix.lower() == store.PROBE_FILE_SUFFIX, self._add_probe_files
            ),
        )

    @cached_property
    def model_dialog(self) -> ModelLibraryDialog:
        dialog = ModelLibraryDialog(self.model_downloader, self._parent_widget)
        dialog.model_selected.connect(self._model_bar.load_model)
        dialog.changed.connect(self._model_bar.refresh_options)
        return dialog

    @cached_property
    def corpus_dialog(self) -> CorpusLibraryDialog:
        dialog = CorpusLibraryDialog(self._context.corpus_opener.downloader, self._parent_widget)
        dialog.entry_selected.connect(self._file_router.open_corpus_entry)
        return dialog

    @cached_property
    def probe_dialog(self) -> ProbeLibraryDialog:
        return ProbeLibraryDialog(self._context.probes, self._context.exporter, self._parent_widget)

    @cached_property
    def cache_dialog(self) -> CacheDialog:
        return CacheDialog(self._parent_widget)

    def open_model_library(self) -> None:
        self.model_dialog.show_models(self._context.session.model_name)
        self.model_dialog.open()

    def open_corpus_library(self, selected_name: str) -> None:
        self.corpus_dialog.show_corpora(selected_name)
        self.corpus_dialog.open()

    def open_probe_library(self) -> None:
        self.probe_dialog.show_probes()
        self.probe_dialog.open()

    def open_cache_dialog(self) -> None:
        self.cache_dialog.open()

    def select_probes(self, path: Path) -> None:
        """Open the probe library, and make the views use the probes at `path`."""
        self.open_probe_library()
        self.probe_dialog.select_probes(path)

    def cancel_downloads(self) -> None:
        self.model_downloader.cancel_download()
        self._context.corpus_opener.downloader.cancel_download()

    def _add_model_directory(self, paths: Sequence[Path]) -> None:
        self.open_model_library()
        self.model_dialog.add_directory(paths[0])

    def _add_probe_files(self, paths: Sequence[Path]) -> None:
        self.open_probe_library()
        for path in paths:
            self.probe_dialog.add_file(path)

    def _handle_downloaded_model(self, name: str) -> None:
        if self._context.session.load_error:
            self._model_bar.load_model(resolve_model_name(name))
        else:
            self._model_bar.refresh_options()
