"""The frame of every view: figures, the controls beside them, and a message that can replace the figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

from PySide6.QtWidgets import QStackedWidget, QWidget

from bertology_gui.formats.importing.importer import Importer
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.framework.options import StoredName, get_stored_key
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.figure_panel import FigurePanel
from bertology_gui.widgets.primitives import MessagePane, create_column, create_row
from bertology_gui.widgets.state.open_files import OpenFiles
from bertology_gui.widgets.state.session import LoadedModel
from bertology_gui.widgets.views.messages import Explanation, explain_error
from bertology_gui.widgets.warning_box import WarningBox

SENTENCE_MODE = "This sentence"
CORPUS_MODE = "Corpus"
_CONTROLS_WIDTH_PX = 236
_MAX_CONTROLS_ZOOM = 1.6


def stack_with_fitted_top(top_panel: FigurePanel, bottom_widget: QWidget) -> QWidget:
    """Return both in a column. `top_panel` is as tall as its figure, while `bottom_widget` keeps its minimum height."""
    bottom_widget.setMinimumHeight(230)
    layout = create_column(top_panel, bottom_widget)
    layout.setStretch(1, 1)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    container = QWidget()
    container.setLayout(layout)
    return container


class FileSource(Protocol):
    """What opens the files of a view, and records them in its `files`."""

    def open_file(self, path: Path) -> None:
        """Open a file that the user chose or dropped."""

    def open_files(self, paths_by_role: Mapping[str, Path]) -> None:
        """Open the files that a project recorded, in place of any that are open."""

    def close_files(self) -> None:
        """Return to the built-in or typed data."""


class ViewFrame(QWidget):
    """The layout, selection and files of a view. `AnalysisView` adds the running of its analysis.

    Views with one `tab_title` share a tab, in which `mode_name` tells them apart; with one mode too, `scope_name` does.
    All three are stored in projects and lessons, so a new wording must be a `StoredName`.
    """

    tab_title: ClassVar[str]
    mode_name: ClassVar[str] = SENTENCE_MODE
    scope_name: ClassVar[str] = ""
    guide_text: ClassVar[str]
    # Whether its request holds the sentence of the bar, and whether it is then computed while hidden.
    uses_sentence: ClassVar[bool] = False
    is_prefetched: ClassVar[bool] = False
    # Whether it analyses the open corpus.
    uses_corpus: ClassVar[bool] = False
    # Whether a file that is dropped on it goes to its `file_source`, and which of the corpus library's sets do.
    accepts_files: ClassVar[bool] = False
    library_dataset_names: ClassVar[tuple[str, ...]] = ()
    # What reads its files, if they have an import plan.
    importer: ClassVar[Importer[Any] | None] = None

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.context = context
        self.selection = context.selection
        self.is_current = False
        self.files = OpenFiles()
        self.file_source: FileSource | None = None
        self.panels: list[FigurePanel] = []
        self.controls = ControlPanel(self.guide_text, self.reset_to_defaults, lambda: context.show_command())
        self.controls.changed.connect(self.refresh_view)
        self.message_pane = MessagePane()
        self.warning_list = WarningBox(3)
        self.page_stack = QStackedWidget()
        context.appearance.changed.connect(self._fit_controls)
        self._fit_controls()

    def add_panel(self, title: str, fit_to_content: bool = False) -> FigurePanel:
        """Return a new panel, whose clicks and arrow keys reach this view."""
        panel = FigurePanel(title, self.context.appearance, self.context.exporter, fit_to_content)
        panel.figure_view.target_clicked.connect(self._dispatch_click)
        panel.figure_view.step_requested.connect(self.handle_arrow_key)
        self.panels.append(panel)
        return panel

    def arrange_widgets(self, content: QWidget, *header_widgets: QWidget) -> None:
        """Lay out `content` beside the controls. `header_widgets` stay above it, even while a message replaces it."""
        self.page_stack.addWidget(content)
        self.page_stack.addWidget(self.message_pane)
        figure_column = create_column(*header_widgets, self.page_stack, self.warning_list)
        figure_column.setStretch(len(header_widgets), 1)
        layout = create_row(figure_column, self.controls)
        layout.setContentsMargins(10, 8, 6, 0)
        self.setLayout(layout)

    @classmethod
    def get_name(cls) -> StoredName:
        """Return the name of the view within its tab."""
        names = [cls.mode_name, cls.scope_name] if cls.scope_name else [cls.mode_name]
        return StoredName(", ".join(names), ", ".join(map(get_stored_key, names)))

    def get_extra_settings(self) -> dict[str, str]:
        """Return what a project stores besides the values of the controls, by stable id."""
        return {}

    def apply_extra_settings(self, settings: Mapping[str, str]) -> list[str]:
        """Restore what `get_extra_settings` returned, and return an error message for each setting that failed."""
        return []

    def get_user_text(self) -> str:
        """Return typed text that the view keeps outside its fields."""
        return ""

    @property
    def model(self) -> LoadedModel:
        assert self.context.session.model
        return self.context.session.model

    @property
    def default_layer(self) -> int:
        return self.model.layer_count

    @property
    def layer(self) -> int:
        return self.default_layer if self.selection.layer is None else min(self.selection.layer, self.model.layer_count)

    @property
    def active_panel(self) -> FigurePanel | None:
        return max(self.panels, key=lambda panel: panel.figure_view.hasFocus(), default=None)

    def refresh_view(self) -> None:
        """Bring the view up to date. `AnalysisView` implements this and `rerun_analysis`."""
        raise NotImplementedError

    def rerun_analysis(self) -> None:
        raise NotImplementedError

    def open_file(self, path: Path) -> None:
        assert self.file_source
        self.file_source.open_file(path)

    def open_files(self, paths_by_role: Mapping[str, Path]) -> None:
        """Open the files that a project recorded, in place of any that are open."""
        if self.file_source:
            self.file_source.open_files(paths_by_role)

    def get_plans(self) -> dict[str, ImportPlan]:
        """Return the import plan of each of `files`, by use."""
        if not self.importer:
            return {}
        return {role: self.context.import_plans.get_plan(self.importer, [path]) for role, path in self.files.items()}

    def set_plan(self, path: Path, plan: ImportPlan) -> None:
        """Set how `path` is read the next time that it is opened."""
        if self.importer:
            self.context.import_plans.set_plan(self.importer, [path], plan)

    def close_files(self) -> None:
        if self.file_source:
            self.file_source.close_files()

    def select_subject(self, subject: str) -> None:
        """Select the task or tree method `subject`, since a sentence is being opened from the results for it."""

    def reset_to_defaults(self) -> None:
        self.controls.reset_controls()
        self.context.probes.clear_preferences()
        self.selection.set_indices(layer=None, head=None)
        self.refresh_view()

    def handle_click(self, hit: HitTestResult) -> None:
        """Select the word, layer and head of the mark that was clicked."""
        targets = {"word": hit.word_index, "layer": hit.layer, "head": hit.head}
        self.selection.set_indices(**{name: value for name, value in targets.items() if value is not None})

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Handle an arrow key, given as -1, 0 or 1 on each axis.

        In a view of the sentence, left and right move through the words, and up and down through the layers. In a view
        of the corpus, all four move through the layers.
        """
        if self.uses_sentence and horizontal_step:
            if sentence := self.selection.sentence:
                word_index = self.selection.focus_index + (
                    -horizontal_step if sentence.is_right_to_left else horizontal_step
                )
                self.selection.set_indices(word=min(max(word_index, 0), len(sentence.words) - 1))
        elif self.uses_sentence or self.uses_corpus:
            self.selection.set_indices(
                layer=min(max(self.layer + horizontal_step + vertical_step, 0), self.model.layer_count)
            )

    def select_head(self, layer: int, head: int) -> None:
        """Select the head, or the nearest that the model has. Both count from 1."""
        self.selection.set_indices(
            layer=min(max(layer, 1), self.model.layer_count), head=min(max(head, 1), self.model.head_count)
        )

    def explain_error(self, error: Exception) -> Explanation:
        return explain_error(self.context, error, self.rerun_analysis)

    def _dispatch_click(self, hit: HitTestResult) -> None:
        self.handle_click(hit)
        self.context.show_status(hit.tooltip)

    def _fit_controls(self) -> None:
        zoom = min(_MAX_CONTROLS_ZOOM, self.context.appearance.zoom)
        self.controls.setFixedWidth(round(_CONTROLS_WIDTH_PX * zoom))
