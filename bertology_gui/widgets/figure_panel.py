"""A titled figure with Pin, Copy, Export and Export data."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy

from bertology_gui.plotting.figure import Figure
from bertology_gui.text.segmentation import add_ltr_mark
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.export.exporter import Exporter
from bertology_gui.widgets.figure_view import FigureView
from bertology_gui.widgets.primitives import (
    MessagePane,
    SuggestedAction,
    create_column,
    create_label,
    create_link,
    create_row,
    format_tooltip,
)


class FigurePanel(QFrame):
    """Shows a figure or a message. `figure` is None unless the screen shows the result of the current request."""

    def __init__(
        self, title: str, appearance: Appearance, exporter: Exporter, fit_to_content: bool = False, can_pin: bool = True
    ) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.figure: Figure | None = None
        self._displayed_call: tuple[Any, ...] = ()
        self._default_title = title
        self._title_label = create_label(title, "heading")
        self._title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.figure_view = FigureView(appearance, fit_to_content)
        self.figure_view.setAccessibleName(title)
        self.figure_view.installEventFilter(self)
        self.message_pane = MessagePane()
        self.message_pane.hide()
        self.buttons_by_name = {
            "copy": create_link("Copy", lambda: self._call_with_figure(exporter.copy_figure)),
            "export": create_link("Export…", lambda: self._call_with_figure(exporter.export_figure)),
            "data": create_link("Export data…", lambda: self._call_with_figure(exporter.export_data)),
        }
        if can_pin:
            self.buttons_by_name = {
                "pin": create_link("Pin", lambda: self._call_with_figure(exporter.pin_requested.emit)),
                **self.buttons_by_name,
            }
            self.buttons_by_name["pin"].setToolTip("Keep this figure on the project's board")
        menu = QMenu(self)
        for button in self.buttons_by_name.values():
            button.setAccessibleName(f"{button.text().rstrip('…')}: {title}")
            menu.addAction(button.text(), button.click)
        self._menu_link = create_link(
            "Pin, export…" if can_pin else "Export…",
            lambda: menu.popup(self._menu_link.mapToGlobal(self._menu_link.rect().bottomLeft())),
        )
        header = create_row(self._title_label, *self.buttons_by_name.values(), self._menu_link)
        header.setStretch(0, 1)
        header.setSpacing(0)
        header.setContentsMargins(6, 0, 0, 0)
        layout = create_column(header, self.figure_view, self.message_pane)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.mark_pending()

    def show_figure(self, plot_function: Callable[..., Figure], *arguments: Any) -> None:
        """Draw `plot_function(*arguments)`, unless the panel already shows that call's figure."""
        if self._displayed_call == (plot_function, *arguments):
            return
        figure = plot_function(*arguments)
        self._set_figure(figure, (plot_function, *arguments))
        self._title_label.setText(add_ltr_mark(figure.title))
        self._title_label.setToolTip(format_tooltip(figure.title))
        self._collapse_buttons()
        self.message_pane.hide()
        self.figure_view.set_figure(figure)
        self.figure_view.show()

    def mark_pending(self) -> None:
        """Mark the figure as outdated until the next one arrives."""
        self._set_figure(None)
        self.figure_view.mark_outdated()
        self.message_pane.show_message("")

    def show_message(self, text: str, *actions: SuggestedAction | None) -> None:
        self.figure_view.hide()
        self.mark_pending()
        self._title_label.setText(self._default_title)
        self.message_pane.show_message(text, *actions)
        self.message_pane.show()

    def _call_with_figure(self, callback: Callable[[Figure], object]) -> None:
        if self.figure:
            callback(self.figure)

    def _set_figure(self, figure: Figure | None, displayed_call: tuple[Any, ...] = ()) -> None:
        self.figure = figure
        self._displayed_call = displayed_call
        for button in (*self.buttons_by_name.values(), self._menu_link):
            button.setEnabled(figure is not None)

    def minimumSizeHint(self) -> QSize:
        return QSize(180, 80)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._collapse_buttons()

    def _collapse_buttons(self) -> None:
        """Replace the buttons with one menu link if they would leave too little width for the title."""
        title_width = (
            self._title_label.fontMetrics().horizontalAdvance(self._title_label.text())
            + 3 * self.fontMetrics().ascent()
        )
        required_width = sum(button.sizeHint().width() for button in self.buttons_by_name.values()) + title_width
        for button in self.buttons_by_name.values():
            button.setVisible(required_width <= self.width())
        self._menu_link.setVisible(required_width > self.width())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Outline the panel while it has the focus, since the arrow keys and the File menu then act on it."""
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self.setProperty("active", event.type() == QEvent.Type.FocusIn)
            self.style().polish(self)
            self.update()
        return False
