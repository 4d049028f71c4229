"""The main window, which creates the context, the panes and the controllers, and lays them out."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from bertology_gui.analyses.parsing.spec import PARSING
from bertology_gui.analyses.registry import list_view_types
from bertology_gui.app.activity_indicator import ActivityIndicator
from bertology_gui.app.corpus_pane import CorpusPane
from bertology_gui.app.file_router import FileRouter
from bertology_gui.app.help.controller import HelpController
from bertology_gui.app.lessons.pane import LessonPane
from bertology_gui.app.libraries.controller import LibraryController
from bertology_gui.app.menus import build_menus
from bertology_gui.app.model_bar import ModelBar
from bertology_gui.app.model_page import ModelPage
from bertology_gui.app.packs.controller import PackController
from bertology_gui.app.projects.board_controller import BoardController
from bertology_gui.app.projects.figures import ProjectFigures
from bertology_gui.app.projects.files import ProjectFiles
from bertology_gui.app.projects.open_project import OpenProject
from bertology_gui.app.projects.pinned_views import PinnedViewRestorer
from bertology_gui.app.projects.state import ProjectState
from bertology_gui.app.projects.view_states import ViewStateController
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.app.settings import discard_invalid_settings
from bertology_gui.app.view_controller import ViewController
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.head_ablation import AblationBanner
from bertology_gui.widgets.primitives import create_column, create_label, create_splitter, get_dropped_paths
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.warning_box import WarningBox

_DEFAULT_SIZE = QSize(1440, 900)
_WINDOW_FRAME_SIZE = QSize(16, 48)


class MainWindow(QMainWindow):
    """Shows the sentence bar above the tabs, with the lesson and corpus panes beside them."""

    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        self.setWindowTitle("BERTology")
        self.setAcceptDrops(True)
        discard_invalid_settings(settings)
        context = AppContext(settings, PARSING, self)
        self.context = context

        self.warning_box = WarningBox(2, can_close=True)
        self.ablation_banner = AblationBanner(context.session)
        self.model_bar = ModelBar(context)
        self.sentence_bar = SentenceBar(context, self.model_bar)
        self.tabs = ViewTabs(list_view_types(), context)
        self.view_states = ViewStateController(context, self.tabs, self.sentence_bar)
        self.file_router = FileRouter(context, self.tabs)
        self.libraries = LibraryController(context, self.model_bar, self.file_router, self)
        self.model_page = ModelPage(context, self.libraries.model_downloader)
        self.model_bar.verification_progressed.connect(self.model_page.show_verification_progress)

        state = ProjectState(context, self.tabs, self.view_states, self.sentence_bar)
        self.project = OpenProject(context.stimuli, state, self)
        self.project.window_title_changed.connect(self.setWindowTitle)
        self.project_figures = ProjectFigures(context, self.project, self.tabs, self.view_states)
        self.project_files = ProjectFiles(
            context, self.project, self.project_figures, self.sentence_bar, self.warning_box, self
        )
        state.saved_runs.restore_failed.connect(
            lambda warning: self.warning_box.set_warnings([*self.warning_box.warnings, warning])
        )
        view_restorer = PinnedViewRestorer(context, self.project, self.tabs, self.view_states, self.warning_box)
        self.board_controller = BoardController(context, self.project, self.project_files, view_restorer, self)

        self.lesson_pane = LessonPane(context, self.project, self.tabs, self.view_states)
        self.corpus_pane = CorpusPane(context)
        self.packs = PackController(context, self.model_bar, self.model_page, self.libraries, self.file_router, self)
        self.packs.changed.connect(self.lesson_pane.sync_with_packs)
        self.packs.lesson_requested.connect(self.lesson_pane.open_lesson)
        self.help_controller = HelpController(context, self.tabs, self)
        self.activity_indicator = ActivityIndicator(context, self.tabs)

        self._page_stack = QStackedWidget()
        self._device_warning_label = create_label(style="notice")
        self._build_central_widget()
        self._build_status_bar()
        context.session.model_changed.connect(self._sync_with_model)
        # Slots run in the order of connection, so the views refresh after every other part has handled a change.
        self.view_controller = ViewController(context, self.tabs, self.sentence_bar, self)
        self.corpus_pane.sentence_list.example_selected.connect(self.view_controller.show_corpus_example)

        context.actions.add_records(MenuAction("window.quit", "&Quit", MenuGroup.QUIT, 10, self.close, ["Ctrl+Q"]))
        build_menus(self.menuBar(), context.actions)
        if not self.restoreGeometry(settings.value("geometry", QByteArray(), QByteArray)):  # type: ignore[arg-type]
            available_size = self.screen().availableSize() - _WINDOW_FRAME_SIZE
            self.resize(available_size.boundedTo(_DEFAULT_SIZE))
        self.sentence_bar.show_last_entry()
        self.sentence_bar.edit_text()

    def _build_central_widget(self) -> None:
        self._page_stack.addWidget(self.model_page)
        self._page_stack.addWidget(self.tabs)
        splitter = create_splitter(
            Qt.Orientation.Horizontal, (self.lesson_pane, 3), (self.corpus_pane, 3), (self._page_stack, 12)
        )
        splitter.setHandleWidth(2)
        self.corpus_pane.hide()
        layout = create_column(self.warning_box, self.ablation_banner, self.sentence_bar, splitter)
        layout.setStretchFactor(splitter, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        central_widget = QWidget()
        central_widget.setLayout(layout)
        self.setCentralWidget(central_widget)

    def _build_status_bar(self) -> None:
        status_bar = self.statusBar()
        for widget in (self._device_warning_label, self.activity_indicator, self.packs.status_link):
            status_bar.addPermanentWidget(widget)
            widget.hide()
        self.context.status_requested.connect(status_bar.showMessage)
        self.context.selection.changed.connect(status_bar.clearMessage)
        self.tabs.view_changed.connect(status_bar.clearMessage)
        self.context.session.device_failed.connect(self._device_warning_label.setText)
        self.context.session.device_failed.connect(self._device_warning_label.show)

    def start_session(self, path: Path | None = None) -> None:
        """Recover any work that a crash left unsaved, open `path` if it is given, and start to load a model."""
        self.view_controller.build_prefetching_views()
        self.project_files.recover_project()
        if path:
            self.file_router.open_paths([path])
        if not self.context.session.model_name:
            self.model_bar.load_last_model()

    def _sync_with_model(self) -> None:
        session = self.context.session
        self._page_stack.setCurrentWidget(self.tabs if session.model else self.model_page)
        if session.is_loading:
            self._device_warning_label.hide()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if get_dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.file_router.open_paths(get_dropped_paths(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.project_files.confirm_close():
            event.ignore()
            return
        self.sentence_bar.store_in_history()
        self.context.settings.setValue("geometry", self.saveGeometry())
        self.libraries.cancel_downloads()
        super().closeEvent(event)
