"""Returns to the view of a stored figure, with the data that the figure was made from."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox

from bertology_gui.app.projects.data_sources import SOURCE_ROLES, STIMULI_NOT_REPLACED_WARNING
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.view_states import ViewStateController
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.formats.stimuli.builtin_sets import get_builtin_titles
from bertology_gui.storage.projects.project_file import SavedFigure, load_sheet, parse_plan
from bertology_gui.storage.view_state import FILE_ROLES
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.message_boxes import create_warning_dialog
from bertology_gui.widgets.views.analysis_view import AnyView
from bertology_gui.widgets.warning_box import WarningBox
lazy from bertology_gui.storage.projects.serialization import serialize_sheet


class PinnedViewRestorer:
    """Restores the view state and the data of a figure on the board."""

    def __init__(
        self,
        context: AppContext,
        project: OpenProject,
        tabs: ViewTabs,
        view_states: ViewStateController,
        warning_box: WarningBox,
    ) -> None:
        self._context = context
        self._project = project
        self._tabs = tabs
        self._view_states = view_states
        self._warning_box = warning_box

    def show_record(self, record: SavedFigure) -> None:
        """Show the view of `record`. If its data cannot be found, ask the user before changing anything."""
        directory = self._project.path.parent if self._project.path else None
        view_class = self._view_states.find_view_class(record.view_state)
        if not view_class or not (record.stimuli_blob or record.checksums):
            self._show_warnings(
                [*self._view_states.apply_state(record.view_state, directory), *_describe_unverified_data(record)]
            )
            return
        view = self._tabs.get_view(view_class)
        sources = self._view_states.sources
        open_checksums = view.files.get_checksums() | {"corpus": sources.corpus_checksum}
        open_plans = view.get_plans() | {"corpus": sources.corpus_plan}
        paths_by_role = {}
        for role, checksum in record.checksums.items():
            if checksum != open_checksums.get(role) or parse_plan(record.import_plans, role) != open_plans.get(
                role, DEFAULT_PLAN
            ):
                name = record.view_state.get(role, "")
                paths_by_role[role] = sources.find_by_checksum(view, role, name, checksum, directory)
        warnings = [_describe_missing_data(record, role) for role, paths in paths_by_role.items() if not paths]
        show_view = partial(self._show_view, view, record, paths_by_role, warnings)
        if not warnings:
            show_view()
            return
        parent = self._context.exporter.dialog_parent
        message_box = create_warning_dialog(parent, "Other data", "\n\n".join(warnings))
        message_box.setDefaultButton(message_box.addButton(QMessageBox.StandardButton.Cancel))
        message_box.addButton("Show the view with other data", QMessageBox.ButtonRole.AcceptRole)
        message_box.accepted.connect(show_view)
        message_box.open()

    def _show_view(
        self, view: AnyView, record: SavedFigure, paths_by_role: dict[str, list[Path]], warnings: list[str]
    ) -> None:
        context = self._context
        if record.stimuli_blob:
            sheet = load_sheet(self._project.blobs, record.stimuli_blob)
            if serialize_sheet(sheet) != serialize_sheet(context.stimuli.sheet):
                context.stimuli.replace_sheet(sheet)
                if context.stimuli.sheet is not sheet:
                    self._warning_box.set_warnings([STIMULI_NOT_REPLACED_WARNING])
                    return
        if corpus_paths := paths_by_role.get("corpus"):
            context.import_plans.set_plan(CORPUS_IMPORTER, corpus_paths, parse_plan(record.import_plans, "corpus"))
            context.corpus_opener.open_paths(
                corpus_paths, partial(self._view_states.sources.restore_gold_tree, record.view_state)
            )
        open_files = {role: path for role, path in view.files.items() if role in record.checksums}
        located_files = {role: paths[0] for role, paths in paths_by_role.items() if paths and role in FILE_ROLES}
        for role, path in located_files.items():
            view.set_plan(path, parse_plan(record.import_plans, role))
        state_warnings = self._view_states.apply_state(record.view_state, should_open_files=False)
        if view.accepts_files and (located_files or open_files != view.files):
            view.open_files(open_files | located_files)
        self._show_warnings([*warnings, *state_warnings])

    def _show_warnings(self, warnings: list[str]) -> None:
        """Show `warnings`, and raise the main window above the board."""
        self._warning_box.set_warnings(warnings)
        window = self._warning_box.window()
        window.activateWindow()
        window.raise_()


def _describe_missing_data(record: SavedFigure, role: str) -> str:
    if not record.checksums[role]:
        return "The figure was made without a corpus, from built-in data. Close the corpus to see the same numbers."
    return (
        f"The figure was made with a version of “{record.view_state.get(role, role)}” that is not at hand: it "
        "has changed "
        "or moved. Open that version to see the same numbers."
    )


def _describe_unverified_data(record: SavedFigure) -> list[str]:
    """Return a warning for each file of an older record, which stores names and no checksums."""
    names = (record.view_state[role] for role in SOURCE_ROLES if role in record.view_state)
    return [
        f"This figure records only the name of “{name}”. Check that the view shows the same numbers as the figure."
        for name in names
        if name not in get_builtin_titles() and not corpus_library.find_corpus(name)
    ]
