"""A file's table in the import dialog, with a menu of roles in each column's heading."""

from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QMenu, QTableView

from bertology_gui.formats.importing.importer import Importer, ImportProposal
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import add_rtl_marks
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.primitives import ModelIndex, configure_role_table

_MAX_VISIBLE_ROW_COUNT = 5000


class _ImportTableModel(QAbstractTableModel):
    """Presents a proposal's table, with the columns that the model does not read muted."""

    def __init__(self, importer: Importer[Any], appearance: Appearance, parent: QTableView) -> None:
        super().__init__(parent)
        self._importer = importer
        self._appearance = appearance
        self.proposal: ImportProposal[Any] | None = None

    def get_role(self, column_index: int) -> str:
        """Return the role of the column at `column_index`, or an empty string if the file has no roles to choose."""
        roles = self.proposal.roles if self.proposal else ()
        return roles[column_index] if column_index < len(roles) else ""

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return min(len(self.proposal.table.rows), _MAX_VISIBLE_ROW_COUNT) if self.proposal else 0

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.proposal.table.headings) if self.proposal else 0

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and self.proposal:
            return add_rtl_marks(truncate_text(self.proposal.table.rows[index.row()][index.column()], 300))
        if self.get_role(index.column()) in ("", *self._importer.text_roles):
            return None
        theme = self._appearance.theme
        if role == Qt.ItemDataRole.ForegroundRole:
            return QColor(theme.secondary_text)
        return (
            QColor(theme.blend_with_background(theme.highlight, 0.6))
            if role == Qt.ItemDataRole.BackgroundRole
            else None
        )

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole or not self.proposal:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self.proposal.table.line_numbers[section])
        heading = truncate_text(self.proposal.table.headings[section], 30)
        return f"{heading}\n{self._importer.roles.get(self.get_role(section), 'Role')} ▾"


class ImportTable(QTableView):
    """Shows the table. A click on a heading, or Enter or Space in a cell, opens the column's role menu."""

    role_selected = Signal(int, str)

    def __init__(self, importer: Importer[Any], appearance: Appearance) -> None:
        super().__init__(wordWrap=False)
        self._importer = importer
        self._model = _ImportTableModel(importer, appearance, self)
        self.setModel(self._model)
        self.setAccessibleName("The file's table")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        configure_role_table(self, self._show_role_menu)

    def show_proposal(self, proposal: ImportProposal[Any]) -> None:
        scroll_position = self.horizontalScrollBar().value()
        self._model.beginResetModel()
        self._model.proposal = proposal
        self._model.endResetModel()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.resizeColumnsToContents()
        for index in range(self._model.columnCount()):
            self.setColumnWidth(index, self.columnWidth(index) + 18)
        self.horizontalHeader().setStretchLastSection(self._model.columnCount() == 1)
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scroll_position)

    def _show_role_menu(self, column_index: int) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for role, title in self._importer.roles.items():
            action = menu.addAction(title, partial(self.role_selected.emit, column_index, str(role)))
            action.setCheckable(True)
            action.setChecked(role == self._model.get_role(column_index))
        header = self.horizontalHeader()
        menu.popup(header.mapToGlobal(QPoint(max(0, header.sectionViewportPosition(column_index)), header.height())))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentIndex().isValid():
            self._show_role_menu(self.currentIndex().column())
        else:
            super().keyPressEvent(event)
