"""The dialog of the pack library."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QDialog, QFileDialog, QMenu, QTreeWidgetItem, QWidget

from bertology_gui.app.libraries.widgets import DetailsForm, add_branch, add_row, create_library_table
from bertology_gui.formats.packs import pack_library
from bertology_gui.formats.packs.manifest import PACK_MANIFEST_NAME, PACK_SUFFIX, format_byte_count
from bertology_gui.formats.packs.pack_library import Pack, PackedItem
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import (
    SuggestedAction,
    create_button,
    create_column,
    create_label,
    create_row,
    escape_menu_text,
)
from bertology_gui.widgets.state.session import Session
lazy from bertology_gui.app.packs.job_widget import PackJobWidget

_TITLES_BY_KIND = {"models": "Model", "probes": "Probes", "corpora": "Corpus", "stimuli": "Data", "lessons": "Lesson"}


@dataclass(frozen=True)
class _PackRow:
    """A row of the table: a pack, one item of a pack, or a pack that cannot be read."""

    path: Path
    pack: Pack | None = None
    packed_item: PackedItem | None = None
    error_message: str = ""


def _describe_item_status(packed_item: PackedItem) -> str:
    if not packed_item.pack.path.is_dir():
        return ""
    if packed_item.error_message:
        return "Damaged"
    if packed_item.is_verified:
        return "Ready"
    return "Checked at first use" if packed_item.item.kind == "models" else "Checking…"


def _describe_pack_status(pack: Pack) -> str:
    if pack.is_installed:
        return "Installed"
    return "Used in place" if pack.path.is_dir() else "Not installed"


class PackLibraryDialog(QDialog):
    """Lists packs with their items and licences, and installs or removes a pack.

    `list_item_actions` returns the ways to open an item.
    """

    changed = Signal()

    def __init__(
        self, session: Session, list_item_actions: Callable[[PackedItem], list[SuggestedAction]], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pack library")
        self.resize(900, 580)
        self._list_item_actions = list_item_actions
        self._rows_by_item: dict[QTreeWidgetItem, _PackRow] = {}
        self._path_to_select: Path | None = None
        self.table = create_library_table("Packs", ["Pack", "Kind", "Size", "Status"])
        self.details_form = DetailsForm("Licence", "Credit", "Source")
        self.job_widget = PackJobWidget(session)
        self._summary_label = create_label(style="muted", word_wrap=True)
        self.error_label = create_label(style="notice", word_wrap=True)
        self.primary_button = create_button("Open", self._run_primary_action, "primary")
        self.install_button = create_button("Install a pack…", self.browse_packs)
        self.remove_button = create_button("Remove…", self._remove_pack)
        buttons = create_row(
            self.install_button, self.remove_button, None, create_button("Close", self.reject), self.primary_button
        )
        layout = create_column(
            self.table, self._summary_label, self.error_label, self.details_form, self.job_widget, buttons
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.table.currentItemChanged.connect(self._update_controls)
        self.table.itemActivated.connect(self.primary_button.click)
        self.job_widget.changed.connect(self._handle_job_change)

    def _handle_job_change(self) -> None:
        if self.job_widget.is_running:
            self._update_controls()
        else:
            self.changed.emit()

    def show_packs(self) -> None:
        previous_row = _PackRow(self._path_to_select) if self._path_to_select else self._selected_row
        self._rows_by_item = {}
        self._path_to_select = None
        self.table.clear()
        for pack in (*pack_library.list_installable_packs(), *pack_library.list_packs()):
            status = _describe_pack_status(pack)
            branch = add_branch(self.table, [pack.title, "", format_byte_count(pack.manifest.size), status])
            self._rows_by_item[branch] = _PackRow(pack.path, pack)
            for packed_item in pack.items:
                tree_item = packed_item.item
                cells = [
                    truncate_text(tree_item.title, 80),
                    _TITLES_BY_KIND[tree_item.kind],
                    format_byte_count(tree_item.size),
                    _describe_item_status(packed_item),
                ]
                self._rows_by_item[add_row(branch, cells)] = _PackRow(
                    pack.path, pack, packed_item, packed_item.error_message
                )
        for path, error_message in pack_library.find_unreadable_packs().items():
            self._rows_by_item[add_branch(self.table, [path.name, "", "", "Refused"])] = _PackRow(
                path, error_message=error_message
            )

        def rank_item(item: QTreeWidgetItem) -> tuple[bool, ...]:
            """Rank the previously selected row first, and then a row with an error."""
            pack_row = self._rows_by_item[item]
            return bool(
                previous_row and (pack_row.path, pack_row.packed_item) == (previous_row.path, previous_row.packed_item)
            ), bool(pack_row.error_message)

        if self._rows_by_item:
            self.table.setCurrentItem(max(self._rows_by_item, key=rank_item))
        self._update_controls()

    @property
    def _selected_row(self) -> _PackRow | None:
        return self._rows_by_item.get(tree_item) if (tree_item := self.table.currentItem()) else None

    def _list_actions(self) -> list[SuggestedAction]:
        if not (pack_row := self._selected_row) or not pack_row.pack or pack_row.error_message:
            return []
        if not pack_row.pack.is_installed and not (pack_row.packed_item and pack_row.path.is_dir()):
            return [("Install", partial(self.install_pack, pack_row.path))]
        is_ready = pack_row.packed_item and (
            pack_row.packed_item.item.kind == "models" or pack_row.packed_item.is_verified
        )
        actions = self._list_item_actions(pack_row.packed_item) if pack_row.packed_item and is_ready else []
        return [(title, partial(self._close_and_call, callback)) for title, callback in actions]

    def _close_and_call(self, callback: Callable[[], None]) -> None:
        self.accept()
        callback()

    def _update_controls(self) -> None:
        pack_row = self._selected_row
        actions = self._list_actions()
        is_idle = not self.job_widget.is_running
        summary = "A pack brings models, corpora, stimuli and lessons without a network. Drop one on the main window."
        if pack_row and pack_row.pack and not pack_row.packed_item:
            advice = "" if pack_row.pack.is_installed else ". Install it to keep it when the stick is gone."
            summary = f"{pack_row.pack.manifest.summary}, in {pack_row.path}{advice}"
        elif pack_row:
            summary = ""
        error_message = pack_row.error_message if pack_row and is_idle else ""
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message) and error_message != self.job_widget.outcome_label.text())
        self._summary_label.setText(summary)
        self._summary_label.setVisible(bool(summary) and is_idle)
        self.details_form.setVisible(bool(pack_row and pack_row.packed_item))
        if pack_row and pack_row.packed_item:
            item = pack_row.packed_item.item
            self.details_form.show_texts(
                *(truncate_text(text or "Not stated", 400) for text in (item.licence, item.credit, item.origin))
            )
        if len(actions) == 1:
            self.primary_button.setText(actions[0][0])
        else:
            self.primary_button.setText("Open in…" if actions else "Open")
        self.primary_button.setEnabled(is_idle and bool(actions))
        self.install_button.setEnabled(is_idle)
        self.remove_button.setEnabled(
            is_idle and bool(pack_row and pack_row.path.parent == pack_library.get_pack_library_directory())
        )

    def _run_primary_action(self) -> None:
        if len(actions := self._list_actions()) == 1:
            _, callback = actions[0]
            callback()
            return
        menu = QMenu(self)
        for title, callback in actions:
            menu.addAction(escape_menu_text(title), callback)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(
            QCursor.pos()
            if self.table.underMouse()
            else self.primary_button.mapToGlobal(self.primary_button.rect().bottomLeft())
        )

    def browse_packs(self) -> None:
        parent = self if self.isVisible() else self.parentWidget()
        title = f"Install a pack: its file, or {PACK_MANIFEST_NAME} in its folder"
        name_filter = f"Packs (*{PACK_SUFFIX}* {PACK_MANIFEST_NAME})"
        if file_name := QFileDialog.getOpenFileName(parent, title, "", name_filter)[0]:
            self.install_pack(Path(file_name))

    def install_pack(self, path: Path) -> None:
        def handle_installed_pack(pack: Pack) -> str:
            self._path_to_select = pack.path
            return f"Installed “{pack.title}”: {pack.manifest.summary}."

        if not self.isVisible():
            self.show_packs()
            self.open()
        if not self.job_widget.is_running:
            self.job_widget.start_job(
                f"Installing {path.name}", partial(pack_library.install_pack, path), handle_installed_pack
            )

    def _remove_pack(self) -> None:
        pack_row = self._selected_row
        assert pack_row
        title = pack_row.pack.title if pack_row.pack else pack_row.path.name
        if confirm_action(
            self, "Remove pack", f"Delete the pack “{title}” from this computer, with all that is in it?"
        ):
            self.job_widget.start_job(
                "Removing", lambda _: pack_library.uninstall_pack(pack_row.path), lambda _: f"Removed “{title}”."
            )

    def reject(self) -> None:
        """Cancel a running job instead of closing, which would hide that a pack is still being read from a drive."""
        if self.job_widget.is_running:
            self.job_widget.cancel_job()
        else:
            self.job_widget.show_outcome("")
            super().reject()
