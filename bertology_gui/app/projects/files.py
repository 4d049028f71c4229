"""Creates, opens, saves and recovers projects, and asks before unsaved work is lost."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox, QWidget

from bertology_gui.app.projects.figures import ProjectFigures
from bertology_gui.app.projects.file_trust import TrustedReferences, confirm_reading, is_distributed_with
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.pending_edits import commit_pending_edits
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.errors import InputError
from bertology_gui.resources import read_toml
from bertology_gui.storage.projects import project_file
from bertology_gui.storage.projects.project_file import BlobStore, ChangedOnDiskError, Project
from bertology_gui.storage.projects.recovery import RecoveryStore
from bertology_gui.storage.projects.references import list_existing_references
from bertology_gui.text.formatting import format_list
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.registries import FileHandler, MenuAction, MenuGroup
from bertology_gui.widgets.state.sentence_entries import entry_to_view_state
from bertology_gui.widgets.warning_box import WarningBox

_AUTOSAVE_INTERVAL_MS = 2000
_SAVE_BUTTON = QMessageBox.StandardButton.Save
_DISCARD_BUTTON = QMessageBox.StandardButton.Discard


class ProjectFiles(QObject):
    """Moves the open project to and from disk, and keeps a recovery copy of unsaved work."""

    def __init__(
        self,
        context: AppContext,
        project: OpenProject,
        figures: ProjectFigures,
        sentence_bar: SentenceBar,
        warning_box: WarningBox,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._context = context
        self._project = project
        self._figures = figures
        self._sentence_bar = sentence_bar
        self._warning_box = warning_box
        self._parent_widget = parent
        self._recovery = RecoveryStore()
        self._trusted_references = TrustedReferences(context.settings)
        timer = QTimer(self, interval=_AUTOSAVE_INTERVAL_MS)
        timer.timeout.connect(self.write_recovery_copy)
        timer.start()
        group = MenuGroup.PROJECT
        context.actions.add_records(
            MenuAction("project.new", "&New Project", group, 10, self.create_project, [QKeySequence.StandardKey.New]),
            MenuAction("project.open", "Open Pro&ject…", group, 20, self._browse_projects, ["Ctrl+Shift+J"]),
            MenuAction("project.save", "Save Projec&t", group, 30, self.save_project, [QKeySequence.StandardKey.Save]),
            MenuAction("project.save_as", "Save Project &As…", group, 40, self._save_project_as, ["Ctrl+Shift+S"]),
        )
        context.file_handlers.add_records(
            FileHandler(
                "project",
                10,
                lambda path: path.suffix.lower() == project_file.PROJECT_SUFFIX,
                lambda paths: self.open_project(paths[0]),
            )
        )

    def write_recovery_copy(self) -> None:
        """Store unsaved work for recovery after a crash, or delete the copy if nothing is unsaved."""
        project = self._project
        project.update_window_title()
        try:
            if project.is_unsaved:
                content = project.state.collect_content(project.content, None)
                self._recovery.save_project(content, project.blobs, (str(project.path or ""), project.checksum))
                self._trusted_references.add_paths(project.path, project.state.list_open_paths())
            else:
                self._recovery.delete_files()
        except (InputError, OSError) as error:
            self._context.show_status(f"Unsaved work would not survive a crash: {error}")

    def save_project(self) -> bool:
        """Save the project, asking for a path if it has none. Return whether it was saved."""
        if self._project.path:
            return self._write_project(self._project.path, self._project.checksum)
        return self._save_project_as()

    def _save_project_as(self) -> bool:
        path = self._context.exporter.prompt_output_path(
            self._project.title, {project_file.PROJECT_SUFFIX: "BERTology project"}
        )
        return path is not None and self._write_project(path, None)

    def _write_project(self, path: Path, expected_checksum: str | None) -> bool:
        """Return whether the project was saved. An existing file must have `expected_checksum`, unless that is None."""
        project = self._project
        commit_pending_edits(self._parent_widget)
        self._sentence_bar.store_in_history()
        try:
            QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
            try:
                self._figures.store_last_figures()
                content = project.state.collect_content(project.content, path)
                project.checksum = project_file.write_project(path, content, project.blobs, expected_checksum)
            finally:
                QApplication.restoreOverrideCursor()
        except ChangedOnDiskError as error:
            question = f"{error} Save yours under another name, so that both are kept?"
            if self._show_question_dialog(question, _SAVE_BUTTON) != _SAVE_BUTTON:
                return False
            return self._save_project_as()
        except (InputError, OSError) as error:
            self._context.exporter.show_error(InputError(str(error)), "Not saved")
            return False
        project.path = path
        self._trusted_references.add_paths(path, project.state.list_open_paths())
        self.clear_unsaved_changes()
        self._context.recent_files.add_paths([path])
        self._context.show_status(f"Saved {path}")
        project.changed.emit()
        return True

    def _show_question_dialog(self, question: str, buttons: QMessageBox.StandardButton) -> int:
        """Show `question` with `buttons` and Cancel, and return the button that was clicked."""
        buttons |= QMessageBox.StandardButton.Cancel
        parent = self._context.exporter.dialog_parent
        message_box = QMessageBox(QMessageBox.Icon.Question, self._project.title, question, buttons, parent)
        message_box.setTextFormat(Qt.TextFormat.PlainText)
        return message_box.exec()

    def confirm_close(self) -> bool:
        """Offer to save unsaved work, and return whether the project may close. If so, the recovery copy is deleted."""
        commit_pending_edits(self._parent_widget)
        if self._project.needs_saving:
            can_close = self._confirm_save_or_discard()
        else:
            can_close = not self._project.has_unsaved_stimuli or self._context.stimuli.confirm_discard()
        if can_close:
            self.clear_unsaved_changes()
        return can_close

    def _confirm_save_or_discard(self) -> bool:
        project = self._project
        question = "The project has changes that are not saved. Save them?"
        if not project.path and not project.is_edited:
            locations = format_list([f"“{location}”" for location in project.find_unsaved_text_locations()])
            question = f"The text that you entered under {locations} is not saved. Save it in a project?"
        answer = self._show_question_dialog(question, _SAVE_BUTTON | _DISCARD_BUTTON)
        if answer == _SAVE_BUTTON:
            return self.save_project()
        return answer == _DISCARD_BUTTON

    def clear_unsaved_changes(self) -> None:
        """Treat the present state as saved, and delete the recovery copy."""
        self._project.mark_saved()
        self._recovery.delete_files()

    def _browse_projects(self) -> None:
        name_filter = f"Projects (*{project_file.PROJECT_SUFFIX})"
        if file_name := QFileDialog.getOpenFileName(self._parent_widget, "Open a project", "", name_filter)[0]:
            self.open_project(Path(file_name))

    def open_project(self, path: Path) -> None:
        try:
            # Read before the question too, so that no work is discarded for a file that cannot be opened.
            project_file.read_project(path)
            if not self.confirm_close():
                return
            content, blobs, checksum = project_file.read_project(path)
        except InputError as error:
            self._context.exporter.show_error(error, "Not opened")
            return
        declined_paths = self._confirm_references(content, path.absolute())
        self._load_project(content, blobs, path.absolute(), checksum, declined_paths)
        self._context.recent_files.add_paths([path])

    def create_project(self) -> None:
        if self.confirm_close():
            view_state = entry_to_view_state(read_toml("examples.toml")["example"][0]) | {"tab": "Sentence"}
            self._load_project(Project(view_state=view_state), BlobStore(), None, "", [])

    def recover_project(self) -> None:
        """Load the first recovery copy that no running process holds, if there is one."""
        for recovery, content, blobs, (path, checksum) in RecoveryStore.claim_abandoned_stores():
            project_path = Path(path) if path else None
            declined_paths = self._confirm_references(content, project_path)
            self._recovery = recovery
            self._load_project(content, blobs, project_path, checksum, declined_paths)
            self._project.mark_edited()
            message = "BERTology was not closed properly. Your unsaved work is back."
            self._warning_box.set_warnings([message, *self._warning_box.warnings])
            return

    def _confirm_references(self, content: Project, project_path: Path | None) -> list[Path]:
        """Ask about files outside the project's directory. Return those that must not be read."""
        directory = project_path.parent if project_path else None
        untrusted_paths = [
            path
            for path in list_existing_references(content, project_path)
            if not (is_distributed_with(path, directory) or self._trusted_references.is_trusted(project_path, path))
        ]
        requester = f"“{project_path.name}”" if project_path else "Your unsaved work"
        if untrusted_paths and not confirm_reading(self._context.exporter.dialog_parent, requester, untrusted_paths):
            return untrusted_paths
        self._trusted_references.add_paths(project_path, untrusted_paths)
        return []

    def _load_project(
        self, content: Project, blobs: BlobStore, path: Path | None, checksum: str, declined_paths: list[Path]
    ) -> None:
        project = self._project
        project.set_content(content, path, checksum)
        warnings = project.state.restore_content(content, blobs, path, declined_paths)
        self._figures.clear_last_figures()
        project.mark_saved()
        self._warning_box.set_warnings(warnings)
        project.replaced.emit()
        project.changed.emit()
