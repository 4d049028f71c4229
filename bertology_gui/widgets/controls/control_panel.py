"""The column of controls beside a tab's figures."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractButton,
    QCheckBox,
    QFrame,
    QLabel,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_names import IS_SHARED, set_control_name
from bertology_gui.widgets.controls.text_fields import LineField
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row

# "Show the command line" and "Reset to defaults", which stay at the end of "More".
_FOOTER_WIDGET_COUNT = 2


class CollapsibleSection(QWidget):
    """A heading that collapses and expands its body."""

    def __init__(self, title: str, is_open: bool) -> None:
        super().__init__()
        self.body = QWidget()
        self.body_layout = QVBoxLayout(self.body)
        self.body_layout.setContentsMargins(0, 0, 0, 0)
        self.toggle_button = create_link(title, lambda: self._set_open(self.body.isHidden()))
        self.toggle_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle_button.setIconSize(QSize(9, 9))
        layout = create_column(self.toggle_button, self.body)
        layout.setContentsMargins(0, 2, 0, 0)
        self.setLayout(layout)
        self._set_open(is_open)

    def _set_open(self, is_open: bool) -> None:
        self.body.setVisible(is_open)
        self.toggle_button.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)


class ControlPanel(QScrollArea):
    """The controls of a view, a section of advanced ones, and the guide to reading it."""

    changed = Signal()
    about_to_reset = Signal()

    def __init__(self, guide_text: str, on_reset: Callable[[], None], on_show_command: Callable[[], None]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._captions: dict[QWidget, QLabel] = {}
        self.scope_buttons: dict[str, QAbstractButton] = {}
        self._main_layout = QVBoxLayout()
        self.advanced_section = CollapsibleSection("More", is_open=False)
        self.reset_button = create_button("Reset to defaults", on_reset)
        self.command_link = create_link("Show the command line…", on_show_command)
        self.advanced_section.body_layout.addWidget(self.command_link)
        self.advanced_section.body_layout.addWidget(self.reset_button)
        guide_section = CollapsibleSection("How to read this", is_open=True)
        self._guide_label = create_label(guide_text, "muted", word_wrap=True)
        guide_section.body_layout.addWidget(self._guide_label)
        layout = create_column(self._main_layout, self.advanced_section, guide_section, None)
        layout.setContentsMargins(4, 0, 4, 0)
        layout.setSpacing(4)
        body = QWidget()
        body.setLayout(layout)
        self.setWidget(body)

    def add_control(self, title: str, control: QWidget, is_advanced: bool = False, owns_value: bool = True) -> None:
        """Append `control` under the name `title`, which is also its stable id.

        A change of the control refreshes the view if it `owns_value`. Otherwise it mirrors state kept elsewhere.
        """
        set_control_name(control, title)
        control.setProperty(IS_SHARED, not owns_value)
        widgets = [control]
        if isinstance(control, QAbstractButton) and title:
            control.setText(title)
        elif title:
            self._captions[control] = create_label(title, "heading")
            widgets.insert(0, self._captions[control])
        for widget in widgets:
            if is_advanced:
                self.advanced_section.body_layout.insertWidget(
                    self.advanced_section.body_layout.count() - _FOOTER_WIDGET_COUNT, widget
                )
            else:
                self._main_layout.addWidget(widget)
        if owns_value and isinstance(control, ChoiceBox):
            control.activated.connect(self.changed)
        elif owns_value and isinstance(control, QCheckBox):
            control.clicked.connect(self.changed)

    def add_scope_buttons(self, callbacks_by_scope: Mapping[str, Callable[[], None]], current_scope: str) -> None:
        """Add buttons at the very top, which lead to the views that share this one's mode."""
        self.scope_buttons = {
            scope: create_button(scope, callback, "mode") for scope, callback in callbacks_by_scope.items()
        }
        current_button = self.scope_buttons[current_scope]
        current_button.setCheckable(True)
        current_button.setChecked(True)
        current_button.clicked.connect(lambda: current_button.setChecked(True))
        button_row = create_row(*self.scope_buttons.values())
        button_row.setSpacing(4)
        self._main_layout.insertLayout(0, button_row)

    def set_guide(self, text: str) -> None:
        self._guide_label.setText(text)

    def set_caption(self, control: QWidget, text: str) -> None:
        self._captions[control].setText(text)

    def set_control_visible(self, control: QWidget, is_visible: bool) -> None:
        """Show or hide `control` together with its caption."""
        for widget in (control, self._captions.get(control, control)):
            widget.setVisible(is_visible)

    def reset_controls(self) -> None:
        """Return every control to its default, except text fields that mirror shared state.

        Spin boxes are reset through `about_to_reset`, by the `OptionControls` that know their defaults.
        """
        self.about_to_reset.emit()
        for field in self.findChildren(LineField):
            if field.text() and not field.property(IS_SHARED):
                # Unlike setText, clear can be undone.
                field.clear()
                field.text_committed.emit()
        for choice in self.findChildren(ChoiceBox):
            choice.select_by_name("")
            choice.setCurrentIndex(0)
        for check_box in self.findChildren(QCheckBox):
            check_box.setChecked(False)
