"""Commits text that has been typed into a widget but has not yet reached the state that is saved."""

from PySide6.QtWidgets import QWidget

from bertology_gui.analyses.experiment.sheet_widget import SheetTable
from bertology_gui.widgets.controls.text_fields import LineField, MultilineField


def commit_pending_edits(window: QWidget) -> None:
    """Commit an open cell editor, and every field whose debounce timer is running."""
    for widget in window.findChildren(QWidget):
        if isinstance(widget, SheetTable | LineField | MultilineField):
            widget.commit_edit()
