"""The "Reset to defaults" button of every view."""

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_names import IS_SHARED
from bertology_gui.widgets.controls.text_fields import LineField


def change_controls(view):
    """Set each control of the view's control panel to a non-default value, except those that mirror shared state."""
    for control in view.controls.findChildren(QWidget):
        if control.property(IS_SHARED):
            continue
        if isinstance(control, ChoiceBox):
            control.setCurrentIndex(control.count() - 1)
        elif isinstance(control, QCheckBox):
            control.setChecked(True)
        elif isinstance(control, QSpinBox):
            control.setValue(7)
        elif isinstance(control, LineField):
            control.setText("owl")


def test_reset_restores_every_control_of_every_view(tiny_user):
    window = tiny_user.window
    changed_view_count = 0
    remaining_changes_by_view = {}
    for view in window.tabs.build_all_views():
        settings = window.view_states.settings_by_view[view]
        initial_values = settings.get_changed_values()
        change_controls(view)
        if settings.get_changed_values() != initial_values:
            changed_view_count += 1
        view.controls.reset_button.click()
        if settings.get_changed_values() != initial_values:
            remaining_changes_by_view[view.tab_title, view.get_name()] = settings.get_changed_values()
    assert changed_view_count > 25
    assert remaining_changes_by_view == {}
