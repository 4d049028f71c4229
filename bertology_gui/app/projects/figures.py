"""Adds figures to the project: those that the user pins, and the last ones of every view."""

from contextlib import suppress
from dataclasses import dataclass, field

from bertology_gui.app.projects.data_sources import DataIdentity
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.view_states import ViewStateController
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.errors import InputError
from bertology_gui.framework.options import get_stored_key
from bertology_gui.plotting.figure import Figure
from bertology_gui.storage.projects.project_file import SavedFigure
from bertology_gui.storage.view_state import ViewState
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.views.analysis_view import AnyView
lazy from bertology_gui.plotting.export.panels import store_figure


@dataclass
class _ViewSnapshot:
    """A view's figures and what reproduces them. `records` stays empty until a save needs them."""

    figures: list[Figure]
    view_state: ViewState
    command: str
    identity: DataIdentity
    records: list[SavedFigure] = field(default_factory=list)


class ProjectFigures:
    """Pins figures, and tracks each view's last figures so that a project can show them without its model."""

    def __init__(
        self, context: AppContext, project: OpenProject, tabs: ViewTabs, view_states: ViewStateController
    ) -> None:
        self._context = context
        self._project = project
        self._tabs = tabs
        self._view_states = view_states
        self._last_view = tabs.current_view
        self._snapshots_by_view: dict[AnyView, _ViewSnapshot] = {}
        tabs.view_changed.connect(self._handle_view_change)
        context.exporter.pin_requested.connect(self.pin_figure)

    def pin_figure(self, figure: Figure) -> None:
        """Add `figure`, which the current view shows, to the project's board."""
        try:
            snapshot = self._take_snapshot(self._tabs.current_view, [figure])
            self._project.content.figures.append(self._build_record(figure, snapshot, is_pinned=True))
        except InputError as error:
            self._context.exporter.show_error(error, "Not pinned")
            return
        self._project.mark_edited()
        self._context.show_status(f"“{figure.title}” is pinned. View → Board shows it.")

    def clear_last_figures(self) -> None:
        self._snapshots_by_view = {}

    def store_last_figures(self) -> None:
        """Replace each view's unpinned records in the project with its last figures."""
        self._update_snapshot(self._tabs.current_view)
        records = self._project.content.figures
        pinned_keys = {(record.title, record.caption) for record in records if record.is_pinned}
        for view, snapshot in self._snapshots_by_view.items():
            if snapshot.records:
                continue
            for figure in snapshot.figures:
                if (figure.title, figure.caption) not in pinned_keys:
                    with suppress(InputError):
                        snapshot.records.append(self._build_record(figure, snapshot, is_pinned=False))
            records[:] = [record for record in records if record.is_pinned or not _is_from_view(record, view)]
            records += snapshot.records

    def _handle_view_change(self) -> None:
        self._update_snapshot(self._last_view)
        self._last_view = self._tabs.current_view

    def _update_snapshot(self, view: AnyView) -> None:
        figures = [panel.figure for panel in view.panels if panel.figure and not panel.isHidden()]
        snapshot = self._snapshots_by_view.get(view)
        if figures and self._context.session.model and (snapshot is None or snapshot.figures != figures):
            self._snapshots_by_view[view] = self._take_snapshot(view, figures)

    def _take_snapshot(self, view: AnyView, figures: list[Figure]) -> _ViewSnapshot:
        view_state = self._view_states.capture_with_sources(view)
        identity = self._view_states.sources.capture_identity(view)
        return _ViewSnapshot(figures, view_state, view.build_command_script().text, identity)

    def _build_record(self, figure: Figure, snapshot: _ViewSnapshot, is_pinned: bool) -> SavedFigure:
        record = store_figure(figure, snapshot.view_state, snapshot.command, self._project.blobs, is_pinned=is_pinned)
        return self._project.state.attach_identity(record, snapshot.identity)


def _is_from_view(record: SavedFigure, view: AnyView) -> bool:
    return (
        record.view_state.get("tab") == get_stored_key(view.tab_title)
        and record.view_state.get("view") == view.get_name().key
    )
