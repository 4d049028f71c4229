"""The dialog of the corpus library."""

from itertools import groupby

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from bertology_gui.app.libraries.widgets import DetailsForm, add_row, create_library_table, set_bold
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.corpora.corpus_library import TITLE_BY_CORPUS_KIND, UD_OWNER, UD_RELEASE, CorpusEntry
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import format_tooltip
from bertology_gui.widgets.warning_box import WarningBox
lazy from bertology_gui.app.libraries.download_dialog import DownloadLibraryDialog


def _describe_status(corpus_entry: CorpusEntry) -> str:
    if corpus_entry.packed_item:
        return "In a pack"
    if corpus_entry.is_installed:
        return "On this computer"
    return "Download again" if corpus_entry.download_directory.exists() else "Not downloaded"


class CorpusLibraryDialog(DownloadLibraryDialog):
    """Lists corpora with their licences, and downloads, opens or removes the selected one."""

    entry_selected = Signal(object)

    def __init__(self, downloader: Downloader, parent: QWidget) -> None:
        table = create_library_table("Corpora", ["Corpus", "Language", "Size", "Licence", "Status"])
        super().__init__(table, downloader, parent)
        self.setWindowTitle("Corpus library")
        self.resize(960, 660)
        self._entries_by_row: dict[int, CorpusEntry] = {}
        self._details_form = DetailsForm("Contents", "Licence", "Credit", "Source")
        self.detail_labels = self._details_form.labels_by_heading
        self.name_field.setPlaceholderText(f"Any other treebank of UD {UD_RELEASE[1:]}, such as UD_Finnish-TDT")
        self.name_field.setAccessibleName("Treebank name")
        self.name_field.setToolTip(format_tooltip(f"The names are listed at github.com/{UD_OWNER}."))
        self.defect_box = WarningBox(2)
        self._build_layout([self.defect_box, self._details_form], [])
        downloader.finished.connect(self.show_corpora)

    def show_corpora(self, selected_name: str = "") -> None:
        self._entries_by_row = {}
        self.table.clear()
        selected_entry = corpus_library.find_corpus(selected_name)
        corpora = corpus_library.list_corpora()
        self.defect_box.set_warnings(f"{entry.title}: {defect}" for entry in corpora for defect in entry.list_defects())
        for kind, corpus_entries in groupby(corpora, lambda entry: entry.kind):
            self._add_heading(TITLE_BY_CORPUS_KIND[kind])
            for corpus_entry in corpus_entries:
                status = _describe_status(corpus_entry)
                cells = [
                    corpus_entry.title,
                    corpus_entry.language,
                    f"{corpus_entry.size_mb:,} MB",
                    corpus_entry.licence_label,
                    status,
                ]
                self._entries_by_row[self.table.topLevelItemCount()] = corpus_entry
                tree_item = add_row(self.table, cells)
                tree_item.setToolTip(0, format_tooltip(corpus_entry.name))
                if corpus_entry.is_installed or corpus_entry.download_directory.exists():
                    set_bold(tree_item, 4)
                if corpus_entry == selected_entry or len(self._entries_by_row) == 1:
                    self.table.setCurrentItem(tree_item)

    def _add_heading(self, text: str) -> None:
        heading_item = QTreeWidgetItem(self.table, [text])
        set_bold(heading_item, 0)
        heading_item.setFlags(Qt.ItemFlag.ItemIsEnabled)

    @property
    def _selected_entry(self) -> CorpusEntry | None:
        return self._entries_by_row.get(self.table.currentIndex().row())

    def _show_selection(self, is_busy: bool) -> None:
        corpus_entry = self._selected_entry
        is_installed = bool(corpus_entry and corpus_entry.is_installed)
        texts = (
            (corpus_entry.summary, corpus_entry.licence_with_terms, corpus_entry.credit, corpus_entry.origin_url)
            if corpus_entry
            else [""] * 4
        )
        self._details_form.show_texts(*texts)
        if corpus_entry and is_installed:
            self.primary_button.setText("Open" if corpus_entry.is_supported else "Show folder")
        else:
            self.primary_button.setText("Download")
        self.primary_button.setEnabled(is_installed or bool(corpus_entry and not is_busy))
        self.remove_button.setEnabled(
            bool(corpus_entry and corpus_entry.has_downloaded_files and (is_installed or not is_busy))
        )

    def _select_or_download_entry(self) -> None:
        if not (corpus_entry := self._selected_entry):
            return
        if not corpus_entry.is_installed:
            self._downloader.start_download(corpus_entry.name)
        elif corpus_entry.is_supported:
            self.accept()
            self.entry_selected.emit(corpus_entry)
        elif not QDesktopServices.openUrl(QUrl.fromLocalFile(corpus_entry.directory)):
            self.error_box.set_warnings([f"No program opened the folder. It is {corpus_entry.directory}"])

    def _parse_name(self, address: str) -> str:
        return address.removeprefix(f"github.com/{UD_OWNER}/").replace(" ", "_")

    def _remove_entry(self) -> None:
        corpus_entry = self._selected_entry
        assert corpus_entry
        if confirm_action(
            self, "Remove corpus", f"Delete {corpus_entry.title} from this computer, with all that is in its folder?"
        ):
            try:
                corpus_library.remove_corpus(corpus_entry)
                self.error_box.set_warnings([])
            except InputError as error:
                self.error_box.set_warnings([str(error)])
            self.show_corpora(corpus_entry.name)
