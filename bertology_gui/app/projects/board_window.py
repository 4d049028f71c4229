"""The board, a separate window that shows the project's figures and notes without a model."""

from pathlib import Path
from string import ascii_lowercase

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.errors import InputError
from bertology_gui.formats.files import write_text
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.storage.projects.project_file import SavedFigure
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.figure_panel import FigurePanel
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import (
    create_button,
    create_column,
    create_label,
    create_link,
    create_row,
    format_tooltip,
)
lazy from bertology_gui.plotting.export.handout import format_project_bibtex, save_handout
lazy from bertology_gui.plotting.export.panels import MAX_PANELS, compose_panels

_EMPTY_MESSAGE = (
    "Press Pin above any figure to keep it here. Ticked figures become the panels (a), (b), (c) of one figure."
)


def _create_text_editor(name: str, placeholder: str, height: int) -> QPlainTextEdit:
    editor = QPlainTextEdit(placeholderText=placeholder, tabChangesFocus=True)
    editor.setAccessibleName(name)
    editor.setFixedHeight(height)
    return editor


def _format_list_entry(record: SavedFigure, letter: str | None) -> str:
    """Return the list's text for `record`. `letter` is its panel letter, if it is a panel."""
    model_name = Path(record.view_state.get("model", "")).name
    text = f"{truncate_text(record.title)}\n{record.view_state.get('tab', '')}, {model_name}"
    if letter:
        text = f"({letter}) {text}"
    if not record.is_pinned:
        text += "; as last shown"
    return text


class BoardWindow(QWidget):
    """Lists the composed figure in row 0, and one figure record in each later row."""

    view_requested = Signal(object)

    def __init__(self, context: AppContext, project: OpenProject, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self._exporter = context.exporter
        self._project = project
        self._records: list[SavedFigure] = []
        self.resize(parent.size().boundedTo(QSize(1180, 720)))
        self.record_list = QListWidget()
        self.record_list.setWordWrap(True)
        self.record_list.setSpacing(2)
        self.record_list.setAccessibleName("Figures")
        self.record_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.preview_panel = FigurePanel("Figure", context.appearance, context.exporter, can_pin=False)
        self.column_count_choice = ChoiceBox({count: f"{count} in a row" for count in (1, 2, 3)})
        self.column_count_choice.setAccessibleName("Panels in a row")
        self.column_count_choice.setMinimumContentsLength(9)
        self.caption_editor = _create_text_editor("Caption", "Choose one figure in the list to edit its caption", 84)
        self.notes_editor = _create_text_editor("Notes", "Anything that you want to keep with this project", 130)
        self.move_up_link = create_link("Move up", lambda: self._move_record(-1))
        self.move_down_link = create_link("Move down", lambda: self._move_record(1))
        self.remove_link = create_link("Remove…", self._remove_record)
        self.go_to_view_link = create_link("Go to its view", self._request_view)
        self.handout_button = create_button("Export a handout…", self._export_handout, "primary")
        self.bibtex_button = create_button("BibTeX…", self._export_bibtex)
        sidebar = QWidget()
        sidebar.setFixedWidth(330)
        list_layout = create_column(
            create_label("Figures", "heading"),
            self.record_list,
            create_row(self.move_up_link, self.move_down_link, None, self.remove_link),
        )
        sidebar_layout = create_column(
            list_layout,
            create_label("Notes", "heading"),
            self.notes_editor,
            create_row(self.handout_button, self.bibtex_button),
        )
        sidebar_layout.setContentsMargins(0, 0, 0, 0)
        sidebar.setLayout(sidebar_layout)
        caption_header = create_row(
            create_label("Caption", "heading"), None, self.go_to_view_link, self.column_count_choice
        )
        self.setLayout(create_row(sidebar, create_column(self.preview_panel, caption_header, self.caption_editor)))
        self.record_list.currentRowChanged.connect(self._show_selection)
        self.record_list.itemChanged.connect(self._toggle_panel)
        self.column_count_choice.activated.connect(self._set_column_count)
        self.caption_editor.textChanged.connect(self._set_caption)
        self.notes_editor.textChanged.connect(self._set_notes)
        self._project.changed.connect(self._refresh_list)
        QShortcut(QKeySequence.StandardKey.Close, self, self.close)

    def show_and_raise(self) -> None:
        self.show()
        self._refresh_list()
        self.raise_()
        self.activateWindow()

    @property
    def _selected_record(self) -> SavedFigure | None:
        record_index = self.record_list.currentRow() - 1
        return self._records[record_index] if 0 <= record_index < len(self._records) else None

    @property
    def _panel_records(self) -> list[SavedFigure]:
        return [record for record in self._records if record.is_pinned and record.is_panel]

    def _refresh_list(self) -> None:
        if not self.isVisible():
            return
        content = self._project.content
        selected_record = self._selected_record
        self.setWindowTitle(f"Board – {self._project.title}")
        self._records = sorted(content.figures, key=lambda record: not record.is_pinned)
        letters_by_id = dict(zip(map(id, self._panel_records), ascii_lowercase, strict=False))
        with QSignalBlocker(self.record_list), QSignalBlocker(self.notes_editor):
            # Items are reused, since a slot of one of them can call this method.
            while self.record_list.count() > len(self._records) + 1:
                self.record_list.takeItem(self.record_list.count() - 1)
            self.record_list.addItems([""] * (len(self._records) + 1 - self.record_list.count()))
            self.record_list.item(0).setText("The ticked figures together")
            for row_index, record in enumerate(self._records, 1):
                list_item = self.record_list.item(row_index)
                letter = letters_by_id.get(id(record))
                list_item.setText(_format_list_entry(record, letter))
                list_item.setToolTip(format_tooltip(record.caption))
                list_item.setCheckState(Qt.CheckState.Checked if letter else Qt.CheckState.Unchecked)
            selected_row_indices = [
                row_index for row_index, record in enumerate(self._records, 1) if record is selected_record
            ]
            default_row_index = 1 if self._records and not self._panel_records else 0
            self.record_list.setCurrentRow(selected_row_indices[0] if selected_row_indices else default_row_index)
            if self.notes_editor.toPlainText() != content.notes:
                self.notes_editor.setPlainText(content.notes)
        self.column_count_choice.set_value(content.board_column_count)
        self._show_selection()

    def _compose_figure(self, cache_key: tuple[str, ...], column_count: int) -> Figure:
        records = [self._selected_record] if self._selected_record else self._panel_records
        return compose_panels(records, self._project.blobs, column_count)

    def _show_selection(self) -> None:
        selected_record = self._selected_record
        displayed_records = [selected_record] if selected_record else self._panel_records
        for control in (self.move_up_link, self.move_down_link):
            control.setEnabled(bool(selected_record and selected_record.is_pinned))
        self.remove_link.setEnabled(selected_record is not None)
        self.go_to_view_link.setVisible(selected_record is not None)
        self.column_count_choice.setVisible(selected_record is None and len(displayed_records) > 1)
        self.caption_editor.setReadOnly(selected_record is None)
        if displayed_records:
            # The panel compares this key to skip a redraw of the same figure.
            cache_key = tuple(record.drawings_blob + record.caption for record in displayed_records)
            self.preview_panel.show_figure(self._compose_figure, cache_key, self._project.content.board_column_count)
        else:
            self.preview_panel.show_message(_EMPTY_MESSAGE)
        caption_source = selected_record or self.preview_panel.figure
        caption = caption_source.caption if caption_source else ""
        if caption != self.caption_editor.toPlainText():
            with QSignalBlocker(self.caption_editor):
                self.caption_editor.setPlainText(caption)

    def _toggle_panel(self, list_item: QListWidgetItem) -> None:
        """Add the item's record to the composed figure or remove it. Either way the record becomes pinned."""
        record = self._records[self.record_list.row(list_item) - 1]
        is_checked = list_item.checkState() == Qt.CheckState.Checked
        record.is_pinned = True
        record.is_panel = is_checked and len(self._panel_records) < MAX_PANELS
        self._project.mark_edited()

    def _move_record(self, offset: int) -> None:
        record_index = self.record_list.currentRow() - 1
        if 0 <= record_index + offset < len(self._records) and self._records[record_index + offset].is_pinned:
            records = self._project.content.figures
            records[:] = self._records
            records.insert(record_index + offset, records.pop(record_index))
            self._project.mark_edited()

    def _remove_record(self) -> None:
        selected_record = self._selected_record
        if selected_record and confirm_action(
            self, "Remove figure", f"Remove “{selected_record.title}” from the project?"
        ):
            self._project.content.figures[:] = [record for record in self._records if record is not selected_record]
            self._project.mark_edited()

    def _request_view(self) -> None:
        if selected_record := self._selected_record:
            self.view_requested.emit(selected_record)

    def _set_column_count(self) -> None:
        self._project.content.board_column_count = self.column_count_choice.value
        self._project.mark_edited()

    def _set_caption(self) -> None:
        if selected_record := self._selected_record:
            selected_record.caption = self.caption_editor.toPlainText()
            selected_record.is_pinned = True
            self._project.mark_edited()

    def _set_notes(self) -> None:
        self._project.content.notes = self.notes_editor.toPlainText()
        self._project.mark_edited()

    def _export_handout(self) -> None:
        project = self._project
        exporter = self._exporter
        if path := exporter.prompt_output_path(f"{project.title} handout", {".pdf": "PDF"}):
            try:
                save_handout(project.content, project.blobs, project.title if project.path else path.stem, path)
                exporter.status_reported.emit(f"Saved {path}")
            except InputError as error:
                exporter.show_error(error)

    def _export_bibtex(self) -> None:
        text = format_project_bibtex(self._project.content)
        self._exporter.export_file("References", {".bib": "BibTeX"}, lambda path: write_text(path, text))
