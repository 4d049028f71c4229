"""A grid of check boxes that says which columns make each condition's sentence."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.widgets.primitives import create_column, create_link, create_row

ConditionColumns = Sequence[Sequence[str]]
_MAX_VISIBLE_ROWS = 4


class ConditionEditor(QWidget):
    """Edits conditions. `changed` emits them in the form of `ImportPlan.conditions`."""

    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._column_names: list[str] = []
        self._conditions: ConditionColumns = ()
        self.grid = QTableWidget()
        self.grid.setAccessibleName("The columns of each condition")
        self.grid.setTabKeyNavigation(False)
        self.grid.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.grid.verticalHeader().hide()
        self.grid.horizontalHeader().setHighlightSections(False)
        self.grid.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.grid.itemChanged.connect(self._read_grid)
        self.add_link = create_link("Add a condition", self._add_condition)
        self.remove_link = create_link("Remove the last", lambda: self.changed.emit(tuple(self._conditions[:-1])))
        layout = create_row(self.grid, create_column(self.add_link, self.remove_link, None))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_conditions(self, conditions: ConditionColumns, table: SourceTable) -> None:
        self._conditions = conditions
        self._column_names = [table.get_column_name(index) for index in range(len(table.headings))]
        self.remove_link.setEnabled(len(conditions) > 1)
        with QSignalBlocker(self.grid):
            self.grid.setRowCount(len(conditions))
            self.grid.setColumnCount(len(table.headings) + 1)
            self.grid.setHorizontalHeaderLabels(
                ["Condition", *(truncate_text(heading, 24) for heading in table.headings)]
            )
            for row_index, (name, *column_names) in enumerate(conditions):
                self._fill_row(row_index, name, _find_columns(table, column_names))
        self.grid.resizeColumnsToContents()
        self.grid.setColumnWidth(0, 9 * self.fontMetrics().height())
        row_height = self.fontMetrics().height() + 8
        self.grid.verticalHeader().setDefaultSectionSize(row_height)
        # The two extra rows hold the headings and a scroll bar.
        self.setFixedHeight((min(len(conditions), _MAX_VISIBLE_ROWS) + 2) * row_height)

    def _fill_row(self, row_index: int, name: str, checked_indices: set[int]) -> None:
        self.grid.setItem(row_index, 0, QTableWidgetItem(name))
        for index in range(len(self._column_names)):
            item = QTableWidgetItem()
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            item.setCheckState(Qt.CheckState.Checked if index in checked_indices else Qt.CheckState.Unchecked)
            self.grid.setItem(row_index, index + 1, item)

    def _read_grid(self) -> None:
        conditions = []
        for row_index, (old_name, *old_columns) in enumerate(self._conditions):
            row_items = (self.grid.item(row_index, column_index) for column_index in range(self.grid.columnCount()))
            name_item, *column_items = filter(None, row_items)
            checked_columns = [
                name
                for name, item in zip(self._column_names, column_items, strict=True)
                if item.checkState() == Qt.CheckState.Checked
            ]
            # A condition cannot lose its name or its last column.
            conditions.append((normalize_text(name_item.text()) or old_name, *(checked_columns or old_columns)))
        self.changed.emit(tuple(conditions))

    def _add_condition(self) -> None:
        names = {name for name, *_ in self._conditions}
        candidates = (f"condition {number}" for number in count(len(names) + 1))
        name = next(candidate for candidate in candidates if candidate not in names)
        self.changed.emit((*self._conditions, (name, *self._conditions[-1][1:])))


def _find_columns(table: SourceTable, names: Sequence[str]) -> set[int]:
    """Return the indices of the columns called `names`. The importer reports any name that the table lacks."""
    indices = set()
    for name in names:
        with suppress(InputError):
            indices.add(table.find_column(name))
    return indices
