"""The import plans of the files that have been opened, and the dialog that changes them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.importer import Importer
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan, ImportQuestionError
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.state.session import Session
lazy from bertology_gui.widgets.importing.dialog import ImportDialog

IMPORT_OPTIONS_LABEL = "Import options…"


class ImportPlanStore:
    """Stores plans by importer and paths, so that a file keeps its plan when it is edited and opened again."""

    def __init__(self, session: Session, appearance: Appearance, parent: QWidget) -> None:
        self._session = session
        self._appearance = appearance
        self._parent_widget = parent
        self._plans: dict[tuple[Importer[Any], frozenset[Path]], ImportPlan] = {}

    def get_plan(self, importer: Importer[Any], paths: Sequence[Path]) -> ImportPlan:
        return self._plans.get(_build_key(importer, paths), DEFAULT_PLAN)

    def set_plan(self, importer: Importer[Any], paths: Sequence[Path], plan: ImportPlan) -> None:
        self._plans[_build_key(importer, paths)] = plan

    def edit_plan(
        self,
        importer: Importer[Any],
        paths: Sequence[Path],
        reopen: Callable[[], None],
        preview_paths: Sequence[Path] = (),
    ) -> None:
        """Show the import dialog on `preview_paths`, or else `paths`.

        If it is accepted, store the plan and `reopen`.
        """
        plan = self.get_plan(importer, paths)
        dialog = ImportDialog(
            self._session, self._appearance, importer, preview_paths or paths, plan, self._parent_widget
        )

        def apply_plan() -> None:
            self.set_plan(importer, paths, dialog.plan)
            reopen()

        dialog.accepted.connect(apply_plan)
        dialog.open()

    def can_resolve_error(self, error: Exception, importer: Importer[Any], paths: Sequence[Path]) -> bool:
        """Return whether `error` is a question, or may come from a plan that no longer fits its file."""
        has_plan = self.get_plan(importer, paths) != DEFAULT_PLAN and all(path.exists() for path in paths)
        return isinstance(error, ImportQuestionError) or (isinstance(error, InputError) and has_plan)


def _build_key(importer: Importer[Any], paths: Sequence[Path]) -> tuple[Importer[Any], frozenset[Path]]:
    """Return the key of a plan. Paths are not resolved, which would access a network path that a project names."""
    return importer, frozenset(path.absolute() for path in paths)
