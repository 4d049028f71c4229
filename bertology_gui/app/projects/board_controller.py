"""Opens the board on request, and when a project's model cannot be loaded."""

from functools import cached_property

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from bertology_gui.app.projects.files import ProjectFiles
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.pinned_views import PinnedViewRestorer
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.registries import MenuAction, MenuGroup
lazy from bertology_gui.app.projects.board_window import BoardWindow


class BoardController:
    """Owns the board, which is built at its first use."""

    def __init__(
        self,
        context: AppContext,
        project: OpenProject,
        project_files: ProjectFiles,
        view_restorer: PinnedViewRestorer,
        parent: QWidget,
    ) -> None:
        self._context = context
        self._project = project
        self._project_files = project_files
        self._view_restorer = view_restorer
        self._parent_widget = parent
        self._is_loading_project_model = False
        project.replaced.connect(self._track_model_loading)
        context.session.model_changed.connect(self._show_board_if_model_failed)
        context.actions.add_records(
            MenuAction("board.show", "&Board", MenuGroup.PANES, 10, lambda: self.board.show_and_raise(), ["Ctrl+9"])
        )

    @cached_property
    def board(self) -> BoardWindow:
        board = BoardWindow(self._context, self._project, self._parent_widget)
        board.view_requested.connect(self._view_restorer.show_record)
        QShortcut(QKeySequence.StandardKey.Save, board, self._project_files.save_project)
        return board

    def _track_model_loading(self) -> None:
        self._is_loading_project_model = self._context.session.is_loading

    def _show_board_if_model_failed(self) -> None:
        session = self._context.session
        if self._is_loading_project_model and not session.is_loading:
            self._is_loading_project_model = False
            if session.load_error and self._project.content.figures:
                self.board.show_and_raise()
