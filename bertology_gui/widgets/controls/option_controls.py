"""The controls that are generated from a Request's options, and their values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from bertology_gui.framework.options import Option, Options, list_options
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.controls.text_fields import LineField

_MAX_SPIN_BOX_VALUE = 2**31 - 1


def _create_control(option: Option) -> QWidget:
    choices = option.choices if option.presets is None else option.presets
    if choices or option.presets is not None:
        return ChoiceBox(choices if isinstance(choices, Mapping) else {value: str(value) for value in choices})
    if option.value_type is bool:
        return QCheckBox()
    if option.value_type is int:
        minimum, maximum = option.bounds or (0, None)
        spin_box = QSpinBox()
        spin_box.setKeyboardTracking(False)
        spin_box.setRange(int(minimum), int(maximum or _MAX_SPIN_BOX_VALUE))
        spin_box.setValue(option.default)
        spin_box.findChildren(QWidget)[0].setAccessibleName(option.stored_name)
        return spin_box
    return LineField(option.placeholder)


class OptionControls:
    """The generated controls of one view, by field name. A change of any refreshes the view.

    An option's `key` ties its control to fields, so one control serves each class that declares that key.
    """

    def __init__(self, panel: ControlPanel, options_types: tuple[type[Options], ...]) -> None:
        self._panel = panel
        self._options: dict[str, Option] = {}
        self._controls_by_key: dict[str, QWidget] = {}
        panel.about_to_reset.connect(self._reset_spin_boxes)
        for options_type in options_types:
            self.include_options(options_type)

    def include_options(self, options_type: type[Options]) -> None:
        """Generate controls for the options of `options_type` too, which belongs to a secondary analysis."""
        for option in list_options(options_type):
            if option.key:
                self._options.setdefault(option.name, option)

    def exclude_fields(self, *field_names: str) -> None:
        """Generate no control for these fields, which keep the value that the view gives them."""
        for field_name in field_names:
            del self._options[field_name]

    def add_controls(self, *field_names: str) -> None:
        """Append the controls of these fields to the panel now. The others come after the view's own controls."""
        for field_name in field_names:
            option = self._options[field_name]
            if option.key in self._controls_by_key:
                continue
            control = _create_control(option)
            self._controls_by_key[option.key] = control
            self._panel.add_control(option.stored_name, control, is_advanced=option.is_advanced)
            if isinstance(control, QSpinBox):
                control.valueChanged.connect(self._panel.changed)
            elif isinstance(control, LineField):
                control.text_committed.connect(self._panel.changed)

    def add_remaining_controls(self) -> None:
        self.add_controls(*self._options)

    def __getitem__(self, field_name: str) -> QWidget:
        """Return the field's widget: a ChoiceBox, QCheckBox, QSpinBox or LineField."""
        return self._controls_by_key[self._options[field_name].key]

    def get_choice(self, field_name: str) -> ChoiceBox:
        """Return the field's list, so that the view can fill it."""
        control = self[field_name]
        assert isinstance(control, ChoiceBox), field_name
        return control

    def get_value(self, field_name: str) -> Any:
        return self._read_control(self._options[field_name])

    def set_visible(self, field_name: str, is_visible: bool) -> None:
        self._panel.set_control_visible(self[field_name], is_visible)

    def apply_values[OptionsT: Options](self, options: OptionsT) -> OptionsT:
        """Return `options` with each field that has a control here set to that control's value."""
        values = {
            option.name: self._read_control(option)
            for option in list_options(type(options))
            if option.key in self._controls_by_key
        }
        return replace(options, **values)

    def _reset_spin_boxes(self) -> None:
        """Return spin boxes to their declared default. The other controls start at theirs."""
        for option in self._options.values():
            if isinstance(control := self._controls_by_key[option.key], QSpinBox):
                with QSignalBlocker(control):
                    control.setValue(option.default)

    def _read_control(self, option: Option) -> Any:
        control = self._controls_by_key[option.key]
        if isinstance(control, ChoiceBox):
            return control.value if control.count() else option.default
        if isinstance(control, QCheckBox):
            return control.isChecked() != option.default
        if isinstance(control, QSpinBox):
            return control.value()
        assert isinstance(control, LineField)
        return option.parse(control.text()) if control.text() else option.default
