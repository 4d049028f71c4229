"""The Qt properties that say whether a project stores a control's value, and under which stable id."""

from PySide6.QtWidgets import QWidget

from bertology_gui.framework.options import StoredName, get_stored_key

# Marks a control that mirrors state which is kept elsewhere, such as the selection.
IS_SHARED = "is_shared"
# Marks a field whose text is stored with the sentence in the history, and so survives without a project.
IS_IN_HISTORY = "is_in_history"
_STORED_KEY = "stored_key"


def set_control_name(control: QWidget, name: str) -> None:
    """Give `control` its accessible name and its stable id."""
    control.setAccessibleName(name)
    control.setProperty(_STORED_KEY, get_stored_key(name))


def get_control_name(control: QWidget) -> StoredName:
    """Return the name that `set_control_name` gave. It is empty for a control that has none."""
    key = control.property(_STORED_KEY)
    return StoredName(control.accessibleName(), key) if key else StoredName("")
