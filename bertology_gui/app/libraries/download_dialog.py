"""The base class of the model and corpus library dialogs."""

from PySide6.QtWidgets import QDialog, QLineEdit, QTreeWidget, QWidget

from bertology_gui.app.libraries.download_bar import DownloadBar
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.primitives import create_button, create_column, create_row
from bertology_gui.widgets.warning_box import WarningBox


class DownloadLibraryDialog(QDialog):
    """Shows a table of entries, a field for downloading by name, and the download's progress."""

    def __init__(self, table: QTreeWidget, downloader: Downloader, parent: QWidget) -> None:
        super().__init__(parent)
        self.table = table
        self._downloader = downloader
        self.name_field = QLineEdit()
        self.error_box = WarningBox(1)
        self.download_bar = DownloadBar(downloader)
        self.primary_button = create_button("", self._activate_entry, "primary")
        self.remove_button = create_button("Remove…", self._remove_entry)
        self.download_button = create_button("Download by name", self._download_by_name)
        table.itemActivated.connect(self._activate_entry)
        # The table shrinks as the progress bar appears, which would hide its last rows.
        table.verticalScrollBar().rangeChanged.connect(lambda: table.scrollTo(table.currentIndex()))
        self.name_field.returnPressed.connect(self._download_by_name)
        for signal in (table.currentItemChanged, self.name_field.textChanged, downloader.changed):
            signal.connect(self._update_controls)

    def _build_layout(self, detail_widgets: list[QWidget], extra_buttons: list[QWidget]) -> None:
        buttons = create_row(
            *extra_buttons, self.remove_button, None, create_button("Close", self.reject), self.primary_button
        )
        layout = create_column(
            self.table,
            *detail_widgets,
            create_row(self.name_field, self.download_button),
            self.error_box,
            self.download_bar,
            buttons,
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def _update_controls(self) -> None:
        is_busy = bool(self._downloader.active_download_name)
        self.download_button.setEnabled(not is_busy and bool(self.name_field.text().strip()))
        self._show_selection(is_busy)

    def _activate_entry(self) -> None:
        self.error_box.set_warnings([])
        self._select_or_download_entry()

    def _download_by_name(self) -> None:
        self.error_box.set_warnings([])
        if name := self._parse_name(self.name_field.text().strip().removeprefix("https://").rstrip("/")):
            self._downloader.start_download(name)

    def _parse_name(self, address: str) -> str:
        """Return the entry name in `address`, which is a name or a URL without its scheme."""
        raise NotImplementedError

    def _show_selection(self, is_busy: bool) -> None:
        """Update the buttons and details for the selected entry. `is_busy` is true during a download."""
        raise NotImplementedError

    def _select_or_download_entry(self) -> None:
        raise NotImplementedError

    def _remove_entry(self) -> None:
        raise NotImplementedError
