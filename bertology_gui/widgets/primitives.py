"""Small widgets that the whole window shares. Every label is plain text, since users' words may look like HTML."""

import html
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QSplitter,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

ModelIndex = QModelIndex | QPersistentModelIndex
# A button's title and its callback.
SuggestedAction = tuple[str, Callable[[], None]]


def create_label(text: str = "", style: str = "", word_wrap: bool = False) -> QLabel:
    """Return a plain-text label. `style` is an object name that the style sheet selects."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    widget.setObjectName(style)
    return widget


def create_button(text: str, callback: Callable[[], object], style: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setObjectName(style)
    widget.clicked.connect(lambda: callback())
    return widget


def create_link(text: str, callback: Callable[[], object]) -> QToolButton:
    """Return a button that looks like a hyperlink."""
    widget = QToolButton()
    widget.setText(text)
    widget.setObjectName("link")
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.clicked.connect(lambda: callback())
    return widget


def format_tooltip(text: str) -> str:
    """Return rich text that shows `text` literally, with its line breaks."""
    return f"<span style='white-space: pre-wrap'>{html.escape(text)}</span>"


def escape_menu_text(text: str) -> str:
    """Escape each ampersand, which would mark a mnemonic in a menu or a button."""
    return text.replace("&", "&&")


def _fill_layout(layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...]) -> None:
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)


def create_row(*items: QWidget | QLayout | None) -> QHBoxLayout:
    """Return a horizontal layout of `items`, in which None adds a stretch."""
    layout = QHBoxLayout()
    _fill_layout(layout, items)
    return layout


def create_column(*items: QWidget | QLayout | None) -> QVBoxLayout:
    """Return a vertical layout of `items`, in which None adds a stretch."""
    layout = QVBoxLayout()
    _fill_layout(layout, items)
    return layout


def create_splitter(orientation: Qt.Orientation, *weighted_widgets: tuple[QWidget, int]) -> QSplitter:
    """Return a splitter that divides its length among the widgets in proportion to their weights."""
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for index, (widget, _) in enumerate(weighted_widgets):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, 1)
    splitter.setSizes([weight * 100 for _, weight in weighted_widgets])
    return splitter


def format_name_filter(title: str, suffixes: Iterable[str]) -> str:
    """Return a file dialog's filter, such as `Tables (*.csv *.tsv)`."""
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    return f"{title} ({patterns})"


def get_dropped_paths(event: QDropEvent) -> list[Path]:
    """Return the local files of a drag or drop event."""
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def configure_role_table(table: QTableView, show_menu: Callable[[int], None]) -> None:
    """Make a click on a column's heading call `show_menu` with its index, instead of selecting the column."""
    table.setTabKeyNavigation(False)
    table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    header = table.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    header.setResizeContentsPrecision(30)
    header.setMaximumSectionSize(460)
    header.setHighlightSections(False)
    header.sectionPressed.disconnect()
    header.sectionClicked.connect(show_menu)


def _run_action(action: SuggestedAction | None) -> None:
    if action:
        _, callback = action
        callback()


class MessagePane(QWidget):
    """Replaces a view or a figure with the reason why it is missing, and up to two suggested actions."""

    def __init__(self) -> None:
        super().__init__()
        self._primary_action: SuggestedAction | None = None
        self._secondary_action: SuggestedAction | None = None
        self.text_label = create_label(word_wrap=True)
        self.text_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.primary_button = create_button("", lambda: _run_action(self._primary_action), "primary")
        self.secondary_link = create_link("…", lambda: _run_action(self._secondary_action))
        self.body_layout = create_column(
            self.text_label, create_row(None, self.primary_button, None), create_row(None, self.secondary_link, None)
        )
        self.body_layout.setSpacing(14)
        centered_row = create_row(None, self.body_layout, None)
        centered_row.setStretch(1, 3)
        self.setLayout(create_column(None, centered_row, None))

    def show_message(
        self, text: str, primary_action: SuggestedAction | None = None, secondary_action: SuggestedAction | None = None
    ) -> None:
        """Show `text`, with a button for `primary_action` and a link for `secondary_action` if they are given."""
        self.text_label.setText(text)
        self._primary_action = primary_action
        self._secondary_action = secondary_action
        for control, action in ((self.primary_button, primary_action), (self.secondary_link, secondary_action)):
            control.setVisible(action is not None)
            control.setText(escape_menu_text(action[0]) if action else "…")
