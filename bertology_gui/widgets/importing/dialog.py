"""The import dialog: a file's table, how it is read, and the exact sentences that the model will get."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QPushButton, QWidget

from bertology_gui.engine.worker import JobEvent
from bertology_gui.errors import InputError
from bertology_gui.formats.importing.importer import PREVIEW_ROW_COUNT, Importer, ImportProposal
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import add_ltr_mark, add_rtl_marks
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.importing.controls import FileControls, LayoutControls
from bertology_gui.widgets.importing.table import ImportTable
from bertology_gui.widgets.primitives import (
    create_button,
    create_column,
    create_label,
    create_link,
    create_row,
    create_splitter,
    escape_menu_text,
    format_tooltip,
)
from bertology_gui.widgets.state.session import Priority, Session, describe_error

_PREVIEW_TITLE = "The model will read"
_CHOICES_PER_ROW = 3
_MAX_CHOICE_COUNT = 18


class _Inspection(NamedTuple):
    """Holds a proposal, and its table as loaded with `file_plan`, before any row is excluded."""

    file_plan: ImportPlan
    table: SourceTable
    proposal: ImportProposal[Any]


def _inspect_files(
    importer: Importer[Any],
    paths: Sequence[Path],
    plan: ImportPlan,
    previous_inspection: _Inspection | None,
    progress: Progress,
) -> _Inspection:
    """Load `paths`, unless the previous table has the same file options, and propose an import with `plan`."""
    file_plan = plan.select_file_options()
    if previous_inspection and previous_inspection.file_plan == file_plan:
        table = previous_inspection.table
    else:
        table = importer.load_table(paths, file_plan, progress)
    try:
        proposal = importer.propose_import(table, plan, progress)
    except InputError as error:
        proposal = ImportProposal(table, [], questions=[ImportQuestion(str(error))])
    return _Inspection(file_plan, table, proposal)


def _list_preview_cells(preview_row: PreviewRow) -> list[str]:
    cells = [preview_row.label, add_rtl_marks(truncate_text(preview_row.text, 1000))]
    index = preview_row.critical_index
    return [*cells, "" if index is None else add_rtl_marks(preview_row.regions[index])]


class _QuestionBox(QFrame):
    """Shows the first open question with a button for each answer. `answer_selected` emits its partial plan."""

    answer_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.message_label = create_label(word_wrap=True)
        self.buttons: list[QPushButton] = []
        self._grid = QGridLayout()
        self._grid.setColumnStretch(_CHOICES_PER_ROW, 1)
        layout = create_column(self.message_label, self._grid)
        layout.setContentsMargins(0, 2, 0, 2)
        self.setLayout(layout)
        self.hide()

    def show_questions(self, questions: Sequence[ImportQuestion]) -> None:
        for old_button in self.buttons:
            self._grid.removeWidget(old_button)
            old_button.hide()
            old_button.deleteLater()
        self.buttons = []
        self.setVisible(bool(questions))
        if not questions:
            return
        count_text = f"Question 1 of {len(questions)}. " if len(questions) > 1 else ""
        self.message_label.setText(add_ltr_mark(count_text + truncate_text(questions[0].message, 500)))
        for index, (text, decisions) in enumerate(list(questions[0].choices.items())[:_MAX_CHOICE_COUNT]):
            choice_button = create_button(
                escape_menu_text(truncate_text(text, 44)), partial(self.answer_selected.emit, decisions)
            )
            choice_button.setToolTip(format_tooltip(text))
            self._grid.addWidget(choice_button, *divmod(index, _CHOICES_PER_ROW))
            self.buttons.append(choice_button)


class ImportDialog(QDialog):
    """Edits `plan`, and previews its result. It can be accepted only when no question is open."""

    def __init__(
        self,
        session: Session,
        appearance: Appearance,
        importer: Importer[Any],
        paths: Sequence[Path],
        plan: ImportPlan,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {paths[0].name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session = session
        self._importer = importer
        self._paths = paths
        self._inspection: _Inspection | None = None
        self._undo_stack: list[ImportPlan] = []
        self.plan = plan
        self.is_reading = False
        self.file_controls = FileControls()
        self.layout_controls = LayoutControls(importer)
        for controls in (self.file_controls, self.layout_controls):
            controls.plan_changed.connect(self.change_plan)
        self.table = ImportTable(importer, appearance)
        self.table.role_selected.connect(self._set_role)
        self.question_box = _QuestionBox()
        self.question_box.answer_selected.connect(self.add_decisions)
        self.preview = EntryTable(_PREVIEW_TITLE)
        self.summary_label = create_label(word_wrap=True)
        self.warning_label = create_label(style="muted", word_wrap=True)
        self.undo_link = create_link("Undo", self._undo_change)
        self.reset_link = create_link("Start over", partial(self.change_plan, DEFAULT_PLAN))
        self.import_button = create_button("Import", self.accept, "primary")
        splitter = create_splitter(Qt.Orientation.Vertical, (self.table, 10), (self.preview, 10))
        buttons = create_row(
            self.undo_link, self.reset_link, None, create_button("Cancel", self.reject), self.import_button
        )
        layout = create_column(
            self.file_controls,
            self.layout_controls,
            splitter,
            self.summary_label,
            self.warning_label,
            self.question_box,
            buttons,
        )
        layout.setStretchFactor(splitter, 1)
        self.setLayout(layout)
        self.resize(min(1180, parent.width() - 60), min(780, parent.height() - 30))
        self.finished.connect(lambda: session.cancel_job(self))
        self._start_inspection()

    def change_plan(self, plan: ImportPlan) -> None:
        self._undo_stack.append(self.plan)
        self.plan = plan
        self._start_inspection()

    def add_decisions(self, decisions: ImportPlan) -> None:
        self.change_plan(self.plan.merge_plan(decisions))

    def _undo_change(self) -> None:
        self.plan = self._undo_stack.pop()
        self._start_inspection()

    def _set_role(self, column_index: int, role: str) -> None:
        if self._inspection:
            self.add_decisions(self._importer.change_role(self._inspection.proposal, column_index, role))

    def _start_inspection(self) -> None:
        self.is_reading = True
        self.import_button.setEnabled(False)
        self.undo_link.setEnabled(bool(self._undo_stack))
        self.reset_link.setEnabled(self.plan != DEFAULT_PLAN)
        self.summary_label.setText("Reading…")
        for controls in (self.file_controls, self.layout_controls):
            controls.plan = self.plan
        task = partial(_inspect_files, self._importer, self._paths, self.plan, self._inspection)
        self._session.submit_job(self, task, self._show_inspection, Priority.FILE_LOAD)

    def _show_inspection(self, event: JobEvent, payload: Any) -> None:
        self.is_reading = False
        if event == "failed":
            # The controls stay as they are, so that the option that failed can be changed.
            self.question_box.show_questions([ImportQuestion(describe_error(payload))])
            self.summary_label.clear()
            self.preview.show_entries(_PREVIEW_TITLE)
            return
        self._inspection = payload
        proposal: ImportProposal[Any] = payload.proposal
        self.file_controls.show_table(payload.table)
        self.layout_controls.show_proposal(proposal, payload.table)
        self.table.show_proposal(proposal)
        self.question_box.show_questions(proposal.unresolved_questions)
        self.summary_label.setText(add_ltr_mark(truncate_text(proposal.summary, 400)))
        self.warning_label.setText(add_ltr_mark(truncate_text(" ".join(proposal.all_warnings), 400)))
        self.warning_label.setVisible(bool(proposal.all_warnings))
        self._show_preview(proposal.preview)
        self.import_button.setEnabled(proposal.value is not None and not proposal.unresolved_questions)

    def _show_preview(self, rows: Sequence[PreviewRow]) -> None:
        title = _PREVIEW_TITLE
        if len(rows) >= PREVIEW_ROW_COUNT:
            title += f" (the first {PREVIEW_ROW_COUNT})"
        headings = ["Name", "Text"]
        if any(preview_row.critical_index is not None for preview_row in rows):
            headings.append("Critical region")
        self.preview.show_entries(
            title if rows else "The model would read nothing yet", headings, rows, _list_preview_cells
        )
        if len(headings) > 2:
            self.preview.table.resizeColumnToContents(1)
            self.preview.table.setColumnWidth(1, min(self.preview.table.columnWidth(1) + 20, self.width() * 2 // 3))
