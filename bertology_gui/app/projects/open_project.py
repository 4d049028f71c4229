"""The open project, and whether it has unsaved changes."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bertology_gui.app.projects.state import ProjectState
from bertology_gui.storage.projects.project_file import BlobStore, Project
from bertology_gui.widgets.state.stimuli import StimulusState


class OpenProject(QObject):
    """Holds the notes and figures in `content`. `state` collects the rest from the window for each save.

    `checksum` is that of the file at `path` when it was last read or written.
    """

    changed = Signal()
    replaced = Signal()
    window_title_changed = Signal(str)

    def __init__(self, stimuli: StimulusState, state: ProjectState, parent: QObject) -> None:
        super().__init__(parent)
        self._stimuli = stimuli
        self.state = state
        self.set_content(Project(), None, "")

    def set_content(self, content: Project, path: Path | None, checksum: str) -> None:
        self.content = content
        self.path = path
        self.checksum = checksum
        self.mark_saved()

    @property
    def blobs(self) -> BlobStore:
        return self.state.blobs

    @property
    def title(self) -> str:
        return self.path.stem if self.path else "Untitled"

    def mark_edited(self) -> None:
        """Record a change to `content`. Call it after every such change."""
        self.is_edited = True
        self.update_window_title()
        self.changed.emit()

    def mark_saved(self) -> None:
        """Make the window's present state the baseline against which unsaved changes are detected."""
        self.is_edited = False
        self._saved_snapshot = self._take_snapshot()
        self._saved_sheet = self._stimuli.sheet
        self._saved_user_texts = self.state.get_user_texts()
        self.update_window_title()

    def _take_snapshot(self) -> object:
        return self.state.take_snapshot(include_sentences=self.path is not None)

    def find_unsaved_text_locations(self) -> list[str]:
        """Return the locations in the window whose typed or pasted text has changed since the last save."""
        texts = self.state.get_user_texts()
        return [location for location, text in texts.items() if text != self._saved_user_texts.get(location)]

    @property
    def has_unsaved_stimuli(self) -> bool:
        return self._stimuli.sheet is not self._saved_sheet and (self.path is not None or not self._stimuli.is_saved)

    @property
    def is_unsaved(self) -> bool:
        return self.is_edited or self.has_unsaved_stimuli or self._take_snapshot() != self._saved_snapshot

    @property
    def needs_saving(self) -> bool:
        """Whether closing asks to save. Without a project file, only notes, pins and typed text count."""
        if self.path:
            return self.is_unsaved
        return self.is_edited or bool(self.find_unsaved_text_locations())

    def update_window_title(self) -> None:
        title = "BERTology"
        if self.needs_saving:
            title = f"{self.title} (not saved) – BERTology"
        elif self.path:
            title = f"{self.title} – BERTology"
        self.window_title_changed.emit(title)
