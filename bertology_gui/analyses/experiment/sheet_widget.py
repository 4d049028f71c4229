"""The editable table of stimuli, with each column's role in its heading."""

import csv
import io
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QCursor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemDelegate, QApplication, QInputDialog, QMenu, QTableView

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.headers import find_header_index
from bertology_gui.formats.stimuli.sheet_conversion import infer_sheet
from bertology_gui.formats.stimuli.sheets import ROLE_TITLES, TEXT_ROLES, ColumnRole, Sheet
from bertology_gui.formats.tables.output import escape_cell, unescape_cell
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import add_rtl_marks, normalize_text
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.primitives import ModelIndex, configure_role_table
from bertology_gui.widgets.state.stimuli import StimulusState

DataRole = Qt.ItemDataRole
StandardKey = QKeySequence.StandardKey
_MAX_SYNCHRONOUS_PASTE_LENGTH = 100_000


def _parse_clipboard_text(text: str) -> list[list[str]]:
    """Parse tab-separated rows, as a spreadsheet copies them."""
    try:
        cells = list(csv.reader(io.StringIO(text, newline=""), "excel-tab", strict=True))
    except csv.Error:
        cells = [line.split("\t") for line in text.splitlines()]
    return [[unescape_cell(normalize_text(cell)) for cell in row] for row in cells]


def _paste_text(text: str, top_index: int, left_index: int, sheet: Sheet) -> Sheet:
    """Return `sheet` with `text` pasted at the given cell. In an empty sheet, rows with headings form a new sheet."""
    rows = _parse_clipboard_text(text)
    filled_rows = [(line_number, row) for line_number, row in enumerate(rows, 1) if any(row)]
    if not sheet.rows and len(filled_rows) > 1 and find_header_index(filled_rows) is not None:
        return infer_sheet(filled_rows, sheet.title)
    cells = {}
    for row_index, row in enumerate(rows, top_index):
        for column_index, cell in enumerate(row, left_index):
            cells[row_index, column_index] = cell
    if not cells:
        raise InputError("There is no text to paste.")
    return sheet.replace_cells(cells)


class _SheetTableModel(QAbstractTableModel):
    """Presents the sheet, with one extra row in which a new row can be typed."""

    def __init__(self, table: SheetTable) -> None:
        super().__init__(table)
        self._table = table
        self.sheet = table.stimulus_state.sheet

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.sheet.rows) + 1

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.sheet.headings)

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def get_cell(self, row_index: int, column_index: int) -> str:
        return self.sheet.rows[row_index][column_index] if row_index < len(self.sheet.rows) else ""

    def data(self, index: ModelIndex, role: int = DataRole.DisplayRole) -> Any:
        theme = self._table.appearance.theme
        is_text_column = self.sheet.roles[index.column()] in TEXT_ROLES
        if role in (DataRole.DisplayRole, DataRole.EditRole):
            text = self.get_cell(index.row(), index.column())
            return add_rtl_marks(text) if role == DataRole.DisplayRole else text
        if role == DataRole.ForegroundRole and not is_text_column:
            return QColor(theme.secondary_text)
        if role == DataRole.BackgroundRole and index.row() in self._table.highlighted_rows:
            return QColor(theme.selection)
        return (
            QColor(theme.blend_with_background(theme.highlight, 0.6))
            if role == DataRole.BackgroundRole and not is_text_column
            else None
        )

    def setData(self, index: ModelIndex, value: Any, role: int = DataRole.EditRole) -> bool:
        if value != self.get_cell(index.row(), index.column()):
            self._table.apply_edit(
                lambda sheet: sheet.replace_cells({(index.row(), index.column()): normalize_text(value)})
            )
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole) -> str | None:
        if role != DataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(section + 1) if section < len(self.sheet.rows) else "+"
        return f"{truncate_text(self.sheet.headings[section], 30)}\n{ROLE_TITLES[self.sheet.roles[section]]} ▾"


class SheetTable(QTableView):
    """Edits the open sheet, with clipboard support, undo and a menu for each column."""

    edit_rejected = Signal(str)

    def __init__(self, state: StimulusState, appearance: Appearance) -> None:
        super().__init__(wordWrap=False)
        self.stimulus_state = state
        self.appearance = appearance
        self.highlighted_rows = set[int]()
        self._model = _SheetTableModel(self)
        self.setModel(self._model)
        self.setAccessibleName("Stimuli")
        configure_role_table(self, lambda index: self.build_column_menu(index).popup(QCursor.pos()))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_context_menu)
        state.changed.connect(self._sync_with_sheet)

    def apply_edit(self, edit_function: Callable[[Sheet], Sheet]) -> None:
        try:
            self.stimulus_state.apply_edit(edit_function(self.stimulus_state.sheet))
        except InputError as error:
            self.edit_rejected.emit(str(error))

    def commit_edit(self) -> None:
        """Store the text of an open cell editor, and close it."""
        if self.state() == QTableView.State.EditingState and (editor := self.indexWidget(self.currentIndex())):
            self.commitData(editor)
            self.closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)

    def _sync_with_sheet(self) -> None:
        old_sheet = self._model.sheet
        new_sheet = self.stimulus_state.sheet
        if old_sheet is new_sheet:
            return
        self.highlighted_rows = set()
        if (len(old_sheet.rows), old_sheet.headings, old_sheet.roles, old_sheet.title) == (
            len(new_sheet.rows),
            new_sheet.headings,
            new_sheet.roles,
            new_sheet.title,
        ):
            self._model.sheet = new_sheet
            self.viewport().update()
            return
        row_index = self.currentIndex().row()
        column_index = self.currentIndex().column()
        self._model.beginResetModel()
        self._model.sheet = new_sheet
        self._model.endResetModel()
        if self.stimulus_state.undo_stack.count():
            self.setCurrentIndex(
                self._model.index(min(row_index, len(new_sheet.rows)), min(column_index, len(new_sheet.headings) - 1))
            )
        if (old_sheet.headings, old_sheet.roles, old_sheet.title) != (
            new_sheet.headings,
            new_sheet.roles,
            new_sheet.title,
        ):
            self._resize_columns()

    def _resize_columns(self) -> None:
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.resizeColumnsToContents()
        for column_index, role in enumerate(self._model.sheet.roles):
            min_width = (
                20 * self.fontMetrics().height()
                if role in (ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD)
                else 0
            )
            self.setColumnWidth(column_index, max(self.columnWidth(column_index) + 18, min_width))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.Polish) and self.model():
            self._resize_columns()
        # Otherwise the shortcut would trigger Edit → Copy Figure.
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and event.matches(StandardKey.Copy)
        ):
            event.accept()
            return True
        return super().event(event)

    def _create_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu

    def build_column_menu(self, column_index: int) -> QMenu:
        menu = self._create_menu()
        sheet = self.stimulus_state.sheet
        for role, title in ROLE_TITLES.items():
            action = menu.addAction(title, partial(self._set_role, column_index, role))
            action.setCheckable(True)
            action.setChecked(role == sheet.roles[column_index])
        menu.addSeparator()
        menu.addAction("Rename Column…", partial(self._rename_column, column_index))
        menu.addAction(
            "Insert Column Before",
            partial(self.apply_edit, lambda current_sheet: current_sheet.insert_column(column_index)),
        )
        menu.addAction(
            "Insert Column After",
            partial(self.apply_edit, lambda current_sheet: current_sheet.insert_column(column_index + 1)),
        )
        delete_action = menu.addAction(
            "Delete Column",
            partial(self.apply_edit, lambda current_sheet: current_sheet.remove_columns({column_index})),
        )
        delete_action.setEnabled(len(sheet.headings) > 1)
        return menu

    def _set_role(self, column_index: int, role: ColumnRole) -> None:
        self.apply_edit(lambda sheet: sheet.replace_column(column_index, sheet.headings[column_index], role))

    def _rename_column(self, column_index: int) -> None:
        name, is_accepted = QInputDialog.getText(
            self, "Rename column", "Heading", text=self.stimulus_state.sheet.headings[column_index]
        )
        if is_accepted and name.strip():
            self.apply_edit(
                lambda sheet: sheet.replace_column(column_index, normalize_text(name), sheet.roles[column_index])
            )

    def _show_context_menu(self, position: QPoint) -> None:
        menu = self._create_menu()
        row_index = max(0, self.currentIndex().row())
        for title, action in (("Cut", self.cut_cells), ("Copy", self.copy_cells), ("Paste", self.paste_cells)):
            menu.addAction(title, action)
        menu.addSeparator()
        menu.addAction("Insert Row Above", partial(self.apply_edit, lambda sheet: sheet.insert_row(row_index)))
        menu.addAction(
            "Delete Rows", partial(self.apply_edit, lambda sheet: sheet.remove_rows(set(self._selected_indices[0])))
        )
        menu.addMenu(self.build_column_menu(max(0, self.currentIndex().column()))).setText("This Column")
        menu.popup(self.viewport().mapToGlobal(position))

    @property
    def _selected_ranges(self) -> list[tuple[range, range]]:
        """The row and column ranges of each selected block. A list of every cell would be slow to build."""
        selection = self.selectionModel().selection()
        blocks = (selection.at(index) for index in range(selection.count()))
        return [(range(block.top(), block.bottom() + 1), range(block.left(), block.right() + 1)) for block in blocks]

    @property
    def _selected_indices(self) -> list[list[int]]:
        """The sorted indices of the selected rows, and those of the selected columns."""
        return [sorted({index for block in self._selected_ranges for index in block[axis]}) for axis in (0, 1)]

    def copy_cells(self) -> None:
        rows, columns = self._selected_indices
        text = io.StringIO()
        csv.writer(text, "excel-tab", lineterminator="\n").writerows(
            [escape_cell(self._model.get_cell(row_index, column_index)) for column_index in columns]
            for row_index in rows
        )
        QApplication.clipboard().setText(text.getvalue())

    def cut_cells(self) -> None:
        self.copy_cells()
        self.erase_cells()

    def erase_cells(self) -> None:
        positions = (position for block in self._selected_ranges for position in product(*block))
        if cells := {position: "" for position in positions if self._model.get_cell(*position)}:
            self.apply_edit(lambda sheet: sheet.replace_cells(cells))

    def paste_cells(self) -> None:
        top_index, left_index = (min(indices, default=0) for indices in self._selected_indices)
        text = QApplication.clipboard().text()
        edit_function = partial(_paste_text, text, top_index, left_index)
        if len(text) > _MAX_SYNCHRONOUS_PASTE_LENGTH:
            self.stimulus_state.edit_in_background(edit_function, "the pasted rows")
        else:
            self.apply_edit(edit_function)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        undo_stack = self.stimulus_state.undo_stack
        callbacks_by_key: dict[QKeySequence.StandardKey, Callable[[], None]] = {
            StandardKey.Copy: self.copy_cells,
            StandardKey.Cut: self.cut_cells,
            StandardKey.Paste: self.paste_cells,
            StandardKey.Delete: self.erase_cells,
            StandardKey.Undo: undo_stack.undo,
            StandardKey.Redo: undo_stack.redo,
        }
        action = next(
            (action for standard_key, action in callbacks_by_key.items() if event.matches(standard_key)), None
        )
        if action:
            action()
        elif event.key() == Qt.Key.Key_Backspace:
            self.erase_cells()
        else:
            super().keyPressEvent(event)
