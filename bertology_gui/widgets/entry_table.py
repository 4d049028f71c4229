"""A titled table whose rows are formatted only when they become visible."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QSizePolicy, QTableView, QWidget

from bertology_gui.widgets.primitives import ModelIndex, create_column, create_label, create_row, format_tooltip


class _EntryTableModel(QAbstractTableModel):
    """Presents one entry in each row, formatted by `format_cells`."""

    headings: Sequence[str] = ()
    entries: Sequence[Any] = ()
    format_cells: Callable[[Any], Sequence[str]]

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.headings)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = self.format_cells(self.entries[index.row()])[index.column()]
        return text if role == Qt.ItemDataRole.DisplayRole else format_tooltip(text)

    def headerData(
        self, column_index: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.headings[column_index]
        return None


class EntryTable(QFrame):
    """Shows entries of any type, and emits the one that the user selects."""

    entry_selected = Signal(object)
    activated = Signal()

    def __init__(self, name: str, *buttons: QWidget) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.title_label = create_label(name, "heading")
        self.title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._model = _EntryTableModel(self)
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self._model)
        self.table.setAccessibleName(name)
        self.table.setFrameShape(QFrame.Shape.NoFrame)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(12)
        header.setMaximumSectionSize(2000)
        self.table.selectionModel().selectionChanged.connect(self._emit_selection)
        self.table.activated.connect(self.activated)
        title_row = create_row(self.title_label, *buttons)
        title_row.setStretch(0, 1)
        title_row.setSpacing(0)
        title_row.setContentsMargins(6, 0, 0, 0)
        layout = create_column(title_row, self.table, None)
        layout.setStretch(1, 1000)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(2)
        self.setLayout(layout)

    @property
    def entries(self) -> Sequence[Any]:
        return self._model.entries

    @property
    def selected_entry(self) -> Any:
        return next((self.entries[index.row()] for index in self.table.selectedIndexes()), None)

    def show_entries(
        self,
        title: str,
        headings: Sequence[str] = (),
        entries: Sequence[Any] = (),
        format_cells: Callable[[Any], Sequence[str]] = tuple,
    ) -> None:
        self.title_label.setText(title)
        self.table.setVisible(bool(entries))
        if entries is self.entries:
            return
        self._model.beginResetModel()
        self._model.headings = headings
        self._model.entries = entries
        self._model.format_cells = format_cells
        self._model.endResetModel()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for column_index in range(len(headings) - 1):
            self.table.resizeColumnToContents(column_index)
            self.table.setColumnWidth(column_index, min(self.table.columnWidth(column_index) + 12, 360))

    def _emit_selection(self) -> None:
        if (entry := self.selected_entry) is not None:
            self.entry_selected.emit(entry)
