"""Widgets that the library dialogs share."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from bertology_gui.widgets.primitives import create_label

_SIZE_COLUMN_INDEX = 2
_RIGHT_ALIGNMENT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def create_library_table(name: str, headings: list[str]) -> QTreeWidget:
    """Return an empty table whose third column holds sizes. `name` is its accessible name."""
    table = QTreeWidget()
    table.setRootIsDecorated(False)
    table.setAlternatingRowColors(True)
    table.setAccessibleName(name)
    table.setHeaderLabels(headings)
    table.headerItem().setTextAlignment(_SIZE_COLUMN_INDEX, _RIGHT_ALIGNMENT)
    table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.header().setStretchLastSection(False)
    table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setStyleSheet("QTreeView::item { padding: 3px 8px; } QHeaderView::section { padding: 3px 10px; }")
    return table


def add_row(table: QTreeWidget | QTreeWidgetItem, cells: list[str]) -> QTreeWidgetItem:
    tree_item = QTreeWidgetItem(table, cells)
    tree_item.setTextAlignment(_SIZE_COLUMN_INDEX, _RIGHT_ALIGNMENT)
    return tree_item


def set_bold(tree_item: QTreeWidgetItem, column_index: int) -> None:
    font = tree_item.font(column_index)
    font.setBold(True)
    tree_item.setFont(column_index, font)


def add_branch(table: QTreeWidget, cells: list[str]) -> QTreeWidgetItem:
    """Add and return a bold top-level row that cannot be collapsed."""
    table.setItemsExpandable(False)
    tree_item = add_row(table, cells)
    set_bold(tree_item, 0)
    tree_item.setExpanded(True)
    return tree_item


class DetailsForm(QWidget):
    """Shows one line of text about the selected row for each heading."""

    def __init__(self, *headings: str) -> None:
        super().__init__()
        self.labels_by_heading = {heading: create_label(word_wrap=True) for heading in headings}
        form = QFormLayout(self)
        form.setContentsMargins(12, 6, 12, 10)
        form.setHorizontalSpacing(16)
        for heading, value_label in self.labels_by_heading.items():
            value_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            form.addRow(create_label(heading, "muted"), value_label)

    def show_texts(self, *texts: str) -> None:
        for value_label, text in zip(self.labels_by_heading.values(), texts, strict=True):
            value_label.setText(text)
