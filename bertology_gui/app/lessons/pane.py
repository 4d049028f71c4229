"""The side pane that steps through a lesson and stores the student's notes."""

from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QSignalBlocker, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextBrowser, QWidget

from bertology_gui.app.lessons.rendering import set_lesson_text
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.view_states import ViewStateController
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.errors import InputError
from bertology_gui.formats.packs.pack_library import list_verified_files
from bertology_gui.storage import lessons
from bertology_gui.storage.lessons import Lesson, LessonStep
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row
from bertology_gui.widgets.registries import FileHandler, MenuAction, MenuGroup
from bertology_gui.widgets.warning_box import WarningBox


class LessonPane(QWidget):
    """Shows one step of a lesson, applies its view state, and reloads the lesson when its file changes."""

    def __init__(
        self, context: AppContext, project: OpenProject, tabs: ViewTabs, view_states: ViewStateController
    ) -> None:
        super().__init__()
        self._context = context
        self._project = project
        self._tabs = tabs
        self._view_states = view_states
        self._lessons_by_path: dict[Path, Lesson] = {}
        self._opened_paths: list[Path] = []
        self._read_errors: list[str] = []
        self._step_warnings: list[str] = []
        self.lesson: Lesson | None = None
        self.step_index = 0
        self.lesson_choice = ChoiceBox({})
        self.lesson_choice.setAccessibleName("Lesson")
        self.step_count_label = create_label(style="muted")
        self.heading_label = create_label(style="heading", word_wrap=True)
        self.text_browser = QTextBrowser(openLinks=False)
        self.text_browser.setObjectName("panel")
        self.text_browser.setAccessibleName("This step")
        self.text_browser.setFrameShape(QFrame.Shape.NoFrame)
        self.notes_editor = QPlainTextEdit(
            placeholderText="Your notes. They are saved with the project.", tabChangesFocus=True
        )
        self.notes_editor.setAccessibleName("Your notes")
        self.warning_box = WarningBox(2)
        self.back_button = create_button("Back", lambda: self._move_step(-1))
        self.next_button = create_button("Next", lambda: self._move_step(1), "primary")
        self.reset_link = create_link("Reset this step", lambda: self.show_step(self.step_index))
        self.close_link = create_link("Close", self.hide)
        self.add_step_link = create_link("Add this view as a step", self.add_step)
        self.edit_link = create_link("Edit…", self._open_in_editor)
        header = create_row(self.lesson_choice, self.close_link)
        header.setStretch(0, 1)
        layout = create_column(
            header,
            create_row(self.step_count_label, None, self.reset_link),
            self.heading_label,
            self.text_browser,
            self.warning_box,
            self.notes_editor,
        )
        layout.addLayout(create_row(self.back_button, self.next_button))
        layout.addLayout(create_row(self.add_step_link, None, self.edit_link))
        layout.setStretch(3, 7)
        layout.setStretch(5, 2)
        layout.setContentsMargins(10, 6, 4, 0)
        self.setLayout(layout)
        self.setMinimumWidth(250)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._reload_lessons)
        self._watcher.directoryChanged.connect(self._reload_lessons)
        self.lesson_choice.activated.connect(lambda: self.start_lesson(self.lesson_choice.value))
        self.notes_editor.textChanged.connect(self._store_notes)
        self._project.replaced.connect(self._resume_lesson)
        context.actions.add_records(
            MenuAction("lesson.show", "Less&ons", MenuGroup.PANES, 20, self.show_lessons, ["F1"]),
            MenuAction("lesson.add_step", "&Add This View to a Lesson", MenuGroup.FIGURE, 40, self.add_step),
        )
        context.file_handlers.add_records(
            FileHandler(
                "lesson",
                20,
                lambda path: path.suffix.lower() == lessons.LESSON_SUFFIX,
                lambda paths: self.open_lesson(paths[0]),
            )
        )
        self.hide()

    @property
    def step(self) -> LessonStep:
        assert self.lesson
        return self.lesson.steps[self.step_index]

    def _load_lessons(self) -> None:
        self._lessons_by_path = {}
        self._read_errors = []
        for path in dict.fromkeys(
            [
                *list_verified_files("lessons"),
                *lessons.list_built_in_lessons(),
                *lessons.list_user_lessons(),
                *self._opened_paths,
            ]
        ):
            try:
                self._lessons_by_path[path] = lessons.read_lesson(path)
            except InputError as error:
                self._read_errors.append(str(error))
        # The open lesson stays listed while its file is invalid or missing.
        if self.lesson:
            self._lessons_by_path.setdefault(self.lesson.path, self.lesson)
        self.lesson_choice.set_options({path: lesson.title for path, lesson in self._lessons_by_path.items()})

    def sync_with_packs(self) -> None:
        """Reload the lessons, since the project's lesson may be in a pack that has just been verified."""
        if self.lesson:
            self._load_lessons()
        else:
            self._resume_lesson()

    def show_lessons(self) -> None:
        """Show the pane with the open lesson, or else start the first lesson."""
        self._load_lessons()
        if self.lesson:
            self.show()
        else:
            self.start_lesson(self.lesson_choice.value)

    def open_lesson(self, path: Path) -> None:
        try:
            lessons.read_lesson(path)
        except InputError as error:
            self._context.exporter.show_error(error, "Not opened")
            return
        self._opened_paths.append(path.absolute())
        self._load_lessons()
        self.start_lesson(path.absolute())

    def start_lesson(self, path: Path, step_index: int = 0, should_apply_state: bool = True) -> None:
        self.lesson = self._lessons_by_path[path]
        self.lesson_choice.set_value(path)
        # The directory is watched too, since some editors save by replacing the file.
        if unwatched_paths := {str(path), str(path.parent)} - {*self._watcher.files(), *self._watcher.directories()}:
            self._watcher.addPaths([*unwatched_paths])
        self.show()
        self.show_step(min(step_index, len(self.lesson.steps) - 1), should_apply_state)

    def show_step(self, step_index: int, should_apply_state: bool = True) -> None:
        assert self.lesson
        self.step_index = step_index
        content = self._project.content
        lesson = self.lesson
        step = self.step
        is_last_step = step_index + 1 == len(self.lesson.steps)
        content.lesson_position = [lesson.title, step.title]
        self.step_count_label.setText(f"Step {step_index + 1} of {len(lesson.steps)}")
        self.heading_label.setText(step.title)
        question = f"\n\n**Question.** {step.question}" if step.question else ""
        set_lesson_text(self.text_browser.document(), step.text + question)
        self.text_browser.moveCursor(QTextCursor.MoveOperation.Start)
        with QSignalBlocker(self.notes_editor):
            self.notes_editor.setPlainText(content.lesson_notes.get(lesson.title, {}).get(step.title, ""))
        self.back_button.setEnabled(step_index > 0 or self.lesson_choice.currentIndex() > 0)
        self.next_button.setEnabled(
            not is_last_step or self.lesson_choice.currentIndex() + 1 < self.lesson_choice.count()
        )
        self.next_button.setText("Next lesson" if is_last_step else "Next")
        self.edit_link.setVisible(lesson.path.parent == lessons.get_user_lesson_directory())
        self._step_warnings = (
            self._view_states.apply_state(step.view_state, lesson.path.parent) if should_apply_state else []
        )
        self.warning_box.set_warnings([*self._step_warnings, *self._read_errors])

    def _move_step(self, offset: int) -> None:
        """Move by `offset` steps, 1 or -1, continuing into the next or previous lesson."""
        if self.lesson and 0 <= self.step_index + offset < len(self.lesson.steps):
            self.show_step(self.step_index + offset)
        else:
            path = list(self._lessons_by_path)[self.lesson_choice.currentIndex() + offset]
            self.start_lesson(path, 0 if offset > 0 else len(self._lessons_by_path[path].steps) - 1)

    def _store_notes(self) -> None:
        if self.lesson:
            notes_by_step = self._project.content.lesson_notes.setdefault(self.lesson.title, {})
            notes_by_step[self.step.title] = self.notes_editor.toPlainText()
            self._project.mark_edited()

    def _resume_lesson(self) -> None:
        """Show the step at which the project was saved, without applying its view state over the student's changes."""
        self.lesson = None
        lesson_title, step_title = (*self._project.content.lesson_position, "", "")[:2]
        self.hide()
        if lesson_title:
            self._load_lessons()
        for lesson in self._lessons_by_path.values():
            if lesson.title == lesson_title:
                step_titles = [step.title for step in lesson.steps]
                step_index = step_titles.index(step_title) if step_title in step_titles else 0
                self.start_lesson(lesson.path, step_index, should_apply_state=False)
                return

    def _reload_lessons(self) -> None:
        """Reload the lessons after a change on disk. The notes of a renamed step or lesson move to its new title."""
        self._load_lessons()
        if not (old_lesson := self.lesson):
            return
        new_lesson = self._lessons_by_path[old_lesson.path]
        notes_by_lesson = self._project.content.lesson_notes
        if new_lesson.path.exists() and str(new_lesson.path) not in self._watcher.files():
            self._watcher.addPath(str(new_lesson.path))
        if new_lesson == old_lesson:
            self.warning_box.set_warnings(self._read_errors or self._step_warnings)
            return
        old_titles = [step_title.title for step_title in old_lesson.steps]
        new_titles = [step_title.title for step_title in new_lesson.steps]
        new_titles_by_old = {
            old_title: new_title
            for old_title, new_title in zip(old_titles, new_titles, strict=False)
            if old_title not in new_titles and new_title not in old_titles
        }
        if notes_by_step := notes_by_lesson.pop(old_lesson.title, None):
            notes_by_lesson.setdefault(new_lesson.title, {}).update(
                {new_titles_by_old.get(step_title, step_title): note for step_title, note in notes_by_step.items()}
            )
        was_hidden = self.isHidden()
        self.start_lesson(new_lesson.path, self.step_index, should_apply_state=False)
        self.setHidden(was_hidden)

    def add_step(self) -> None:
        """Add the current view as a step to the open lesson if it is the user's own, and else to a new lesson."""
        if self.lesson and self.lesson.path.parent == lessons.get_user_lesson_directory():
            path = self.lesson.path
        else:
            path = lessons.find_unused_lesson_path()
        view = self._tabs.current_view
        title = next((panel.figure.title for panel in view.panels if panel.figure), view.tab_title)
        try:
            lessons.append_step(path, title, self._view_states.capture_with_sources())
            steps = lessons.read_lesson(path).steps
        except (InputError, OSError) as error:
            self._context.exporter.show_error(InputError(str(error)), "No step was added")
            return
        self._load_lessons()
        self.start_lesson(path, len(steps) - 1, should_apply_state=False)
        self._context.show_status(f"Added to {path}. Press Edit… to write its text.")

    def _open_in_editor(self) -> None:
        if self.lesson and not QDesktopServices.openUrl(QUrl.fromLocalFile(self.lesson.path)):
            self.warning_box.set_warnings([f"No program opened the lesson. It is a text file: {self.lesson.path}"])
