"""The list of ranked attention heads."""

from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget

from bertology_gui.engine.inputs import HeadId

_VISIBLE_LINE_COUNT = 7


class HeadRankingRow(NamedTuple):
    """A head, and its text in the list."""

    head_id: HeadId
    text: str


class HeadRankingList(QListWidget):
    """Lists heads, and emits `head_selected` with the layer and head (from 1) of the row that the user selects."""

    head_selected = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[HeadRankingRow] = []
        self.setAccessibleName("Ranked heads")
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.currentRowChanged.connect(self._emit_selected_head)

    def show_rows(self, rows: list[HeadRankingRow], selected_head: HeadId) -> None:
        """Show `rows` and highlight that of `selected_head`, without emitting `head_selected`."""
        head_ids = [row.head_id for row in rows]
        with QSignalBlocker(self):
            if rows != self._rows:
                self._rows = rows
                self.clear()
                self.addItems([row.text for row in rows])
            self.setVisible(bool(rows))
            # Scrolling to the selected row would hide the top-ranked heads.
            self.setAutoScroll(False)
            self.setCurrentRow(head_ids.index(selected_head) if selected_head in head_ids else -1)
            self.setAutoScroll(True)
        self.setFixedHeight(_VISIBLE_LINE_COUNT * self.fontMetrics().height() + 2)

    def _emit_selected_head(self, row_index: int) -> None:
        if 0 <= row_index < len(self._rows):
            self.head_selected.emit(*self._rows[row_index].head_id)
