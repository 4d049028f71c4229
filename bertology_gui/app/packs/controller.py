"""Verifies the packs beside the program, and opens the dialogs that install and make packs."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from bertology_gui.app.file_router import FileRouter
from bertology_gui.app.libraries.controller import LibraryController
from bertology_gui.app.model_bar import ModelBar
from bertology_gui.app.model_page import ModelPage
from bertology_gui.engine.hub.library import get_packed_model_name
from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.corpora.corpus_library import build_packed_corpus_entry, find_corpus_containing
from bertology_gui.formats.packs import pack_library
from bertology_gui.formats.packs.pack_library import PackedItem
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.primitives import SuggestedAction, create_link, escape_menu_text
from bertology_gui.widgets.registries import FileHandler, MenuAction, MenuGroup
from bertology_gui.widgets.state.session import Priority, describe_error
lazy from bertology_gui.app.packs.builder_dialog import PackBuilderDialog
lazy from bertology_gui.app.packs.library_dialog import PackLibraryDialog
lazy from bertology_gui.formats.packs.reader import is_pack


class PackController(QObject):
    """Owns the pack dialogs and the status bar's link to them. `changed` means that packs may offer other files."""

    changed = Signal()
    lesson_requested = Signal(Path)

    def __init__(
        self,
        context: AppContext,
        model_bar: ModelBar,
        model_page: ModelPage,
        libraries: LibraryController,
        file_router: FileRouter,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._context = context
        self._session = context.session
        self._model_bar = model_bar
        self._model_page = model_page
        self._libraries = libraries
        self._file_router = file_router
        self._parent_widget = parent
        self.is_verifying = False
        self.status_link = create_link("Packs", self.open_library)
        self.status_link.hide()
        group = MenuGroup.LIBRARIES
        context.actions.add_records(
            MenuAction("library.packs", "Pack &Library…", group, 40, self.open_library),
            MenuAction("pack.install", "&Install a Pack…", group, 50, lambda: self.library_dialog.browse_packs()),
            MenuAction("pack.make", "Ma&ke a Pack…", group, 60, self.open_builder),
        )
        context.file_handlers.add_records(FileHandler("pack", 30, is_pack, lambda paths: self._install_pack(paths[0])))
        model_page.pack_requested.connect(self._install_pack)
        self._session.model_changed.connect(self._verify_after_load_error)
        self._verify_packs()

    @cached_property
    def library_dialog(self) -> PackLibraryDialog:
        dialog = PackLibraryDialog(self._session, self._list_item_actions, self._parent_widget)
        dialog.changed.connect(self._handle_library_change)
        self.changed.connect(dialog.show_packs)
        return dialog

    @cached_property
    def builder_dialog(self) -> PackBuilderDialog:
        return PackBuilderDialog(self._session, self._context.exporter, self._list_open_user_files, self._parent_widget)

    def _list_open_user_files(self) -> list[tuple[str, Sequence[Path]]]:
        """Return the kind and paths of the open stimuli and corpus, unless the library or a pack lists them already."""
        corpus = self._context.corpus.corpus
        packed_paths = pack_library.list_verified_files("stimuli")
        stimulus_paths = self._context.stimuli.sheet.paths
        paths_by_kind = {
            "stimuli": stimulus_paths if len(stimulus_paths) == 1 else (),
            "corpora": corpus.paths if corpus else (),
        }
        return [
            (kind, paths)
            for kind, paths in paths_by_kind.items()
            if paths and paths[0] not in packed_paths and not find_corpus_containing(paths[0])
        ]

    def open_library(self) -> None:
        pack_library.clear_pack_search_cache()
        self._verify_packs()
        self.library_dialog.show_packs()
        self.library_dialog.open()

    def open_builder(self) -> None:
        self.builder_dialog.show_choices()
        self.builder_dialog.open()

    def _install_pack(self, path: Path) -> None:
        self.library_dialog.install_pack(path)

    def _verify_after_load_error(self) -> None:
        if self._session.load_error:
            self._verify_packs()

    def _verify_packs(self) -> None:
        """Verify the packs' checksums on the worker thread, and then show their status."""

        def handle_event(event: JobEvent, payload: Any) -> None:
            if event == "fraction":
                self.status_link.setText(f"Checking packs: {payload:.0%}")
                self.status_link.show()
                return
            self.is_verifying = False
            error_messages = payload if event == "done" else [describe_error(payload)]
            self._show_status([*pack_library.find_unreadable_packs().values(), *error_messages])

        if pack_library.list_pack_paths():
            self.is_verifying = True
            self._session.submit_job(
                self, lambda progress: pack_library.verify_packs(progress=progress), handle_event, Priority.FILE_LOAD
            )
        elif not self.status_link.isHidden():
            self._show_status([])

    def _show_status(self, error_messages: list[str]) -> None:
        packs = pack_library.list_packs()
        installable_packs = pack_library.list_installable_packs()
        if error_messages:
            text = "A pack is damaged or refused. Details…"
        elif installable_packs:
            text = f"The pack “{truncate_text(installable_packs[0].title, 40)}” is ready to install…"
        elif len(packs) == 1:
            text = f"Pack: {truncate_text(packs[0].title, 40)}"
        else:
            text = format_count(len(packs), "pack")
        self.status_link.setText(escape_menu_text(text))
        self.status_link.setVisible(bool(error_messages or installable_packs or packs))
        self._model_page.set_installable_packs(installable_packs, error_messages)
        self._model_bar.refresh_options()
        self._context.probes.reload_probes()
        self.changed.emit()

    def _handle_library_change(self) -> None:
        self.library_dialog.show_packs()
        self._verify_packs()
        if self._session.load_error:
            self._model_bar.load_available_model(self._session.model_name)

    def _list_item_actions(self, packed_item: PackedItem) -> list[SuggestedAction]:
        """Return the title and callback of each way to open `packed_item`."""
        router = self._file_router
        kind = packed_item.item.kind
        path = packed_item.path
        if kind == "models":
            return [("Use this model", partial(self._model_bar.load_model, get_packed_model_name(packed_item)))]
        if kind == "probes":
            return [("Use these probes", partial(self._libraries.select_probes, path))]
        if kind == "lessons":
            return [("Open", partial(self.lesson_requested.emit, path))]
        if kind == "corpora":
            corpus_entry = build_packed_corpus_entry(packed_item)
            return [("Open", partial(router.open_corpus_entry, corpus_entry))] if corpus_entry.is_supported else []
        actions: list[SuggestedAction] = [("Experiments: Stimuli", partial(router.open_stimuli, [path]))]
        for view_class in router.find_view_classes(path):
            title = f"{view_class.tab_title}: {view_class.get_name()}"
            actions.append((title, partial(router.open_in_view, view_class, path)))
        return actions
