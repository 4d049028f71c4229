"""The probes that fit the loaded model, and which of them the views use."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bertology_gui.probes.library import find_probes_by_fingerprint, list_builtin_probes
from bertology_gui.probes.store import ProbeDescription
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.widgets.state.session import Session


class ProbeRegistry(QObject):
    """Lists the loaded model's probes, and tracks which file the views use for each task."""

    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._preferred_paths: list[Path] = []
        self._temporary_paths: set[Path] = set()
        self.descriptions_by_path: dict[Path, ProbeDescription] = {}
        session.model_changed.connect(self._load_descriptions)

    def _load_descriptions(self) -> None:
        self.descriptions_by_path = (
            find_probes_by_fingerprint(self._session.model.fingerprint) if self._session.model else {}
        )

    def reload_probes(self) -> None:
        self._load_descriptions()
        self.changed.emit()

    def prefer_probes(self, path: Path, is_temporary: bool = False) -> None:
        """Use the probes at `path` for all their tasks. With `is_temporary`, that lasts until the corpus is closed."""
        self._preferred_paths = [path, *(other_path for other_path in self._preferred_paths if other_path != path)]
        self._temporary_paths = self._temporary_paths | {path} if is_temporary else self._temporary_paths - {path}
        self.reload_probes()

    def clear_temporary_preferences(self) -> None:
        """Drop the preferences that only a run on the closed corpus had set."""
        self._preferred_paths = [path for path in self._preferred_paths if path not in self._temporary_paths]

    def clear_preferences(self) -> None:
        self._preferred_paths = []

    @property
    def tasks(self) -> list[str]:
        return list(
            dict.fromkeys(
                task for description in self.descriptions_by_path.values() for task in description.metadata["classes"]
            )
        )

    def find_paths(self, task: str) -> list[Path]:
        """Return the paths of the probes for `task`, the model's default ones first."""
        return [path for path, description in self.descriptions_by_path.items() if task in description.tasks]

    def get_active_path(self, task: str) -> Path | None:
        """Return the path of the probes that the views use for `task`, or None if there are none."""
        paths = self.find_paths(task)
        return next((path for path in (*self._preferred_paths, *paths) if path in paths), None)

    def get_display_names(self, task: str) -> dict[Path, str]:
        """Return a unique display name for each file of probes for `task`."""
        names_by_path: dict[Path, str] = {}
        for path in self.find_paths(task):
            description = self.descriptions_by_path[path]
            languages = description.list_languages("las" if task == TREE_TASK else task)
            if path in list_builtin_probes():
                name = f"Built in: {languages[0] if len(languages) == 1 else f'{len(languages)} languages'}"
            else:
                name = description.format_training_corpora()
                if description.seed:
                    name += f", seed {description.seed}"
            duplicate_count = sum(existing_name.partition(" · ")[0] == name for existing_name in names_by_path.values())
            names_by_path[path] = f"{name} · {duplicate_count + 1}" if duplicate_count else name
        return names_by_path
