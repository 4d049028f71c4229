"""The open table of stimuli, its undo history, and the design that is read from it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack
from PySide6.QtWidgets import QFileDialog, QWidget

from bertology_gui.engine.worker import JobEvent
from bertology_gui.errors import InputError
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet, get_builtin_titles
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.formats.stimulus_files import STIMULUS_IMPORTER, STIMULUS_SUFFIXES, open_sheet
from bertology_gui.widgets.importing.plans import ImportPlanStore
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import format_name_filter
from bertology_gui.widgets.state.session import Priority, Session, describe_error

# Up to this size the design is read synchronously after an edit, so that the view does not flicker.
_MAX_SYNCHRONOUS_ROW_COUNT = 600
_MAX_UNDO_STEPS = 200


class _SheetEditCommand(QUndoCommand):
    """Switches between the sheets before and after one edit."""

    def __init__(self, state: StimulusState, sheet: Sheet) -> None:
        super().__init__()
        self._state = state
        self._old_sheet = state.sheet
        self._new_sheet = sheet

    def redo(self) -> None:
        self._state.show_sheet(self._new_sheet)

    def undo(self) -> None:
        self._state.show_sheet(self._old_sheet)


class StimulusState(QObject):
    """Holds the open `sheet` and the `stimuli` that are read from it.

    If `stimuli` is None, either they are still being read or `design_error` says why. `load_error` is about another
    file, or a paste, that was rejected.
    """

    changed = Signal()
    replaced = Signal()
    scoring_requested = Signal()

    def __init__(self, session: Session, import_plans: ImportPlanStore, parent: QWidget) -> None:
        super().__init__(parent)
        self._import_plans = import_plans
        self._session = session
        self._parent_widget = parent
        self.undo_stack = QUndoStack(self, undoLimit=_MAX_UNDO_STEPS)
        self.sheet = build_builtin_sheet(next(iter(get_builtin_titles())))
        self._saved_sheet: Sheet | None = self.sheet
        self.stimuli: Stimuli | None = read_design(self.sheet)
        self.loading_name = ""
        self.design_error = ""
        self.load_error = ""
        self.is_by_slot = False  # The validation of the stimuli depends on the scoring method.

    @property
    def is_busy(self) -> bool:
        return bool(self.loading_name) or not (self.stimuli or self.design_error)

    def mark_saved(self, sheet: Sheet | None) -> None:
        """Record that `sheet` is saved in its own file.

        A project's copy does not count, as the next save replaces it.
        """
        self._saved_sheet = sheet

    @property
    def is_saved(self) -> bool:
        return self.sheet is self._saved_sheet

    def confirm_discard(self) -> bool:
        """Return whether the sheet may be replaced, asking the user if it is unsaved."""
        question = "The table of stimuli has changes that are not saved in a file of their own. Discard them?"
        if not self.undo_stack.index():
            question = f"The table “{self.sheet.title}” came from the project, which holds only one. Replace it?"
        return self.is_saved or confirm_action(self._parent_widget, "Unsaved stimuli", question)

    def browse_files(self) -> None:
        name_filter = f"{format_name_filter('Stimuli', STIMULUS_SUFFIXES)};;All files (*)"
        directory = self.sheet.paths[0].parent if self.sheet.paths else Path.home()
        title = "Open a table, or a published set's files"
        if file_names := QFileDialog.getOpenFileNames(self._parent_widget, title, str(directory), name_filter)[0]:
            self.open_paths(list(map(Path, file_names)))

    def open_paths(self, paths: Sequence[Path]) -> None:
        def handle_result(event: JobEvent, payload: Any) -> None:
            self.loading_name = ""
            if event == "done":
                self.replace_sheet(payload)
            elif self._import_plans.can_resolve_error(payload, STIMULUS_IMPORTER, paths):
                self.load_error = f"Not opened. {paths[0].name} needs import options: open it again to choose them."
                self._import_plans.edit_plan(STIMULUS_IMPORTER, paths, partial(self.open_paths, paths))
            else:
                self.load_error = f"Not opened. {describe_error(payload)}"
            self.changed.emit()

        plan = self._import_plans.get_plan(STIMULUS_IMPORTER, paths)
        self.loading_name = paths[0].name
        self.load_error = ""
        self._session.submit_job(
            self, lambda progress: open_sheet(paths, progress, plan), handle_result, Priority.FILE_LOAD
        )
        self.changed.emit()

    def edit_plan(self) -> None:
        """Open the import dialog on the sheet's files, and read them again if it is accepted."""
        paths = self.sheet.paths
        self._import_plans.set_plan(STIMULUS_IMPORTER, paths, self.sheet.plan)
        self._import_plans.edit_plan(STIMULUS_IMPORTER, paths, partial(self.open_paths, paths))

    def replace_sheet(self, sheet: Sheet) -> None:
        """Open `sheet` and clear the undo history, unless the user keeps the unsaved current sheet."""
        if self.confirm_discard():
            self._session.cancel_job(self)
            self.undo_stack.clear()
            self._saved_sheet = sheet
            self.loading_name = ""
            self.sheet = sheet
            self.is_by_slot = bool(sheet.method)
            self.replaced.emit()
            self.show_sheet(sheet)

    def apply_edit(self, sheet: Sheet) -> None:
        """Make `sheet` the current sheet, as a step that can be undone."""
        self.undo_stack.push(_SheetEditCommand(self, sheet))

    def edit_in_background(self, edit_sheet: Callable[[Sheet], Sheet], title: str) -> None:
        """Apply `edit_sheet` on the worker. If the sheet changes meanwhile, apply it again to the new one."""
        sheet = self.sheet

        def handle_result(event: JobEvent, payload: Any) -> None:
            self.loading_name = ""
            if self.sheet is not sheet:
                self.edit_in_background(edit_sheet, title)
            elif event == "done":
                self.apply_edit(payload)
            else:
                self.load_error = describe_error(payload)
                self.changed.emit()

        self.loading_name = title
        self._session.submit_job(self, lambda _: edit_sheet(sheet), handle_result, Priority.IMMEDIATE)
        self.changed.emit()

    def show_sheet(self, sheet: Sheet) -> None:
        def handle_result(event: JobEvent, payload: Any) -> None:
            self.stimuli = payload if event == "done" else None
            self.design_error = "" if event == "done" else describe_error(payload)
            self.changed.emit()

        self.sheet = sheet
        self.stimuli = None
        self.design_error = ""
        self.load_error = ""
        self._session.cancel_job(self.undo_stack)
        if len(sheet.rows) > _MAX_SYNCHRONOUS_ROW_COUNT:
            self._session.submit_job(
                self.undo_stack, lambda progress: read_design(sheet, progress), handle_result, Priority.FILE_LOAD
            )
            self.changed.emit()
            return
        try:
            stimuli = read_design(sheet)
        except InputError as error:
            handle_result("failed", error)
        else:
            handle_result("done", stimuli)
