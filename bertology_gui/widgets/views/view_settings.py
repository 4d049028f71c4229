"""The values of a view's controls as text, under their stable ids."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.framework.options import StoredName, matches_name
from bertology_gui.text.formatting import format_list
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_names import IS_IN_HISTORY, IS_SHARED, get_control_name
from bertology_gui.widgets.controls.text_fields import LineField, MultilineField
from bertology_gui.widgets.views.view_frame import ViewFrame

type StoredControl = ChoiceBox | QCheckBox | QSpinBox | LineField | MultilineField
_TRUE_TEXTS = ("yes", "on", "true", "1")


def _read_control(control: StoredControl) -> str:
    if isinstance(control, ChoiceBox):
        return control.stored_value
    if isinstance(control, QCheckBox):
        return "yes" if control.isChecked() else "no"
    if isinstance(control, QSpinBox):
        return str(control.value())
    return control.toPlainText() if isinstance(control, MultilineField) else control.text()


def _write_control(control: StoredControl, value: str) -> None:
    if isinstance(control, ChoiceBox):
        control.setCurrentIndex(0)
        control.select_by_name(value)
    elif isinstance(control, QCheckBox):
        control.setChecked(value.lower() in _TRUE_TEXTS)
    elif isinstance(control, QSpinBox):
        with QSignalBlocker(control):
            control.setValue(parse_non_negative_integer(value) or 0)
    else:
        control.set_text_silently(value)
        control.text_committed.emit()


class ViewSettings:
    """Reads and writes the named controls of `view`. Create it while the view is new, and so has its defaults."""

    def __init__(self, view: ViewFrame) -> None:
        self._view = view
        self._controls: dict[StoredName, StoredControl] = {}
        self._text_fields: list[LineField | MultilineField] = []
        for widget in view.findChildren(QWidget):
            if not isinstance(widget, ChoiceBox | QCheckBox | QSpinBox | LineField | MultilineField):
                continue
            if (name := get_control_name(widget)) and not widget.property(IS_SHARED):
                self._controls[name] = widget
            if isinstance(widget, LineField | MultilineField) and not widget.property(IS_IN_HISTORY):
                self._text_fields.append(widget)
        self._defaults = {name: _read_control(control) for name, control in self._controls.items()}
        # A list that begins with one option or none is filled later, so a value that it lacks is no error.
        self._fixed_choices = {
            name: control
            for name, control in self._controls.items()
            if isinstance(control, ChoiceBox) and control.count() > 1
        }
        self._initial_labels = {name: choice.labels for name, choice in self._fixed_choices.items()}

    def get_changed_values(self) -> dict[str, str]:
        """Return the settings that differ from their defaults."""
        values = {name: _read_control(control) for name, control in self._controls.items()}
        changed_values = {name.key: value for name, value in values.items() if value != self._defaults[name]}
        return changed_values | self._view.get_extra_settings()

    def get_multiline_values(self) -> dict[str, str]:
        """Return the changed settings that are texts of several lines."""
        text_keys = {name.key for name, control in self._controls.items() if isinstance(control, MultilineField)}
        return {key: value for key, value in self.get_changed_values().items() if key in text_keys}

    def get_user_texts(self) -> list[str]:
        """Return the texts that the user has typed into the view, including fields that mirror shared state."""
        texts = [field.get_user_text() for field in self._text_fields]
        return list(filter(None, [*texts, self._view.get_user_text()]))

    def list_choice_errors(self, allow_removed_options: bool = False) -> list[str]:
        """Return an error message for each applied value that its list does not offer.

        Call it once the view has refreshed. Before that, pass `allow_removed_options` to accept an option that
        the view has withdrawn and may offer again.
        """
        error_messages = []
        for name, choice in self._fixed_choices.items():
            value = choice.pending_name
            if not value or (
                allow_removed_options and any(matches_name(label, value) for label in self._initial_labels[name])
            ):
                continue
            error_messages.append(f"“{name}” has no option “{value}”. It has: {format_list(choice.labels)}.")
        return error_messages

    def apply_settings(self, settings: Mapping[str, str]) -> list[str]:
        """Set the controls that `settings` name by stable id or label, reset the others, and return error messages."""
        for name, control in self._controls.items():
            values = [value for key, value in settings.items() if matches_name(name, key)]
            value = values[-1] if values else self._defaults[name]
            if value != _read_control(control):
                _write_control(control, value)
        error_messages = self._view.apply_extra_settings(settings)
        control_names = format_list([f"“{name}”" for name in self._controls], 20) or "none"
        for key in self.find_unrecognized_settings(settings):
            error_messages.append(f"This view has no control “{key}”. It has: {control_names}.")
        return error_messages

    def find_unrecognized_settings(self, settings: Mapping[str, str]) -> dict[str, str]:
        """Return the `settings` that name nothing. Apply them first: a view lists only extra settings in use."""
        names = [*self._controls, *self._view.get_extra_settings()]
        return {key: value for key, value in settings.items() if not any(matches_name(name, key) for name in names)}
