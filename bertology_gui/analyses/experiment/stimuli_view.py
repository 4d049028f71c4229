"""The Experiments tab's view of the stimuli: their table, the design that is read from it, and its check."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu, QPushButton, QSizePolicy, QWidget

from bertology_gui.analyses.experiment.item_pane import format_item_name
from bertology_gui.analyses.experiment.options import SLOT_METHOD, adapt_method
from bertology_gui.analyses.experiment.sheet_widget import SheetTable
from bertology_gui.analyses.experiment.spec import STIMULUS_CHECK
from bertology_gui.analyses.experiment.stimulus_check import FlaggedItem, StimulusCheckRequest, StimulusCheckResult
from bertology_gui.errors import InputError
from bertology_gui.formats.packs.pack_library import list_verified_items
from bertology_gui.formats.stimuli.builtin_sets import (
    DEFAULT_ITEM_COUNT,
    MAX_ITEMS,
    build_builtin_sheet,
    get_builtin_titles,
    is_generated,
)
from bertology_gui.formats.stimuli.sheet_conversion import build_sheet_table
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.formats.stimuli.suites import Stimuli, StimulusItem
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import add_rtl_marks
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.importing.plans import IMPORT_OPTIONS_LABEL
from bertology_gui.widgets.primitives import (
    create_button,
    create_column,
    create_label,
    create_link,
    create_row,
    create_splitter,
    escape_menu_text,
)
from bertology_gui.widgets.views.analysis_view import AnalysisView

_EMPTY_SHEET = Sheet.from_rows("New stimuli", [("good", ColumnRole.GOOD), ("bad", ColumnRole.BAD)], [])
_NO_SELECTION = -1


def _describe_model_input(stimuli: Stimuli, selected_row_index: int) -> str:
    """Return a quotation of the sentence in a row (from 0) of the sheet, or of the first if no row is selected."""
    for item in stimuli.items:
        for condition, row_index in item.rows.items():
            if selected_row_index in (row_index, _NO_SELECTION) and condition in item.versions:
                text = truncate_text(stimuli.join_regions(item.versions[condition]), 200)
                return f"The model reads: “{add_rtl_marks(text)}”"
    return ""


def _collect_row_indices(items: Iterable[StimulusItem]) -> set[int]:
    """Return the indices (from 0) of the sheet rows that hold `items` or that their flags refer to."""
    row_indices: set[int] = set()
    for item in items:
        row_indices.update(item.rows.values())
        row_indices.update(flag.row_index for flag in item.flags if flag.row_index is not None)
    return row_indices


def _format_flag_cells(stimuli: Stimuli, flagged_item: FlaggedItem) -> list[str]:
    suite, item, flag = flagged_item
    return [
        format_item_name(stimuli, suite.name, item.name),
        flag.kind,
        "no" if flag.is_exclusion else "yes",
        flag.detail,
    ]


class StimuliView(AnalysisView[StimulusCheckRequest, StimulusCheckResult]):
    """Edits the open sheet, and lists what the stimulus check finds in it."""

    spec = STIMULUS_CHECK
    tab_title = "Experiments"
    mode_name = "Stimuli"
    guide_text = (
        "Drop a spreadsheet here, or type and paste. Give each sentence a row, with its item, its condition and one "
        "column for each region; or give each pair a row, under “good” and “bad”.\n\n"
        "Under each heading is what the column is taken for: click to change it. Grey columns are not scored. A "
        "covariate, such as word frequency, is only copied to the exported table.\n\n"
        "BLiMP, CLAMS, SyntaxGym and the Linzen and Gulordava sets open as they are published."
    )

    def build_widgets(self) -> None:
        self._state = self.context.stimuli
        self.check_export_link = create_link("Export…", self._export_check)
        self.flag_table = EntryTable("Check", self.check_export_link)
        self.flag_table.entry_selected.connect(self._select_flagged_row)
        sheet_pane = self._build_sheet_pane()
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (sheet_pane, 7), (self.flag_table, 3)))
        self._add_buttons()
        # The Results view has the control for the method.
        self.options.exclude_fields("method")
        self.controls.advanced_section.hide()

    def _build_sheet_pane(self) -> QWidget:
        """Return the table, with its title and links above it and the description of the design below."""
        state = self._state
        self.sheet_table = SheetTable(state, self.context.appearance)
        self.sheet_table.edit_rejected.connect(lambda error_message: self.warning_list.set_warnings([error_message]))
        self.sheet_table.selectionModel().currentRowChanged.connect(self._describe_design)
        self.title_label = create_label(style="heading")
        self.title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.design_label = create_label(word_wrap=True)
        self.model_input_label = create_label(style="muted", word_wrap=True)
        self.undo_link = create_link("Undo", state.undo_stack.undo)
        self.undo_link.setEnabled(state.undo_stack.canUndo())
        state.undo_stack.canUndoChanged.connect(self.undo_link.setEnabled)
        self.redo_link = create_link("Redo", state.undo_stack.redo)
        self.redo_link.setEnabled(state.undo_stack.canRedo())
        state.undo_stack.canRedoChanged.connect(self.redo_link.setEnabled)
        self.import_options_link = create_link(IMPORT_OPTIONS_LABEL, state.edit_plan)
        self.save_link = create_link("Save as…", self._save_sheet)

        title_row = create_row(
            self.title_label, self.undo_link, self.redo_link, self.import_options_link, self.save_link
        )
        title_row.setStretch(0, 1)
        layout = create_column(title_row, self.sheet_table, self.design_label, self.model_input_label)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        sheet_pane = QWidget()
        sheet_pane.setLayout(layout)
        return sheet_pane

    def _add_buttons(self) -> None:
        self.score_button = create_button("Score these stimuli", self._request_scoring, "primary")
        open_button = create_button("Open…", self._state.browse_files)
        pack_menu = QMenu(self)
        pack_menu.aboutToShow.connect(partial(self._fill_pack_menu, pack_menu))
        self.pack_button = QPushButton("From your packs")
        self.pack_button.setMenu(pack_menu)
        builtin_menu = QMenu(self)
        for name, title in get_builtin_titles().items():
            builtin_menu.addAction(f"{title}…" if is_generated(name) else title, partial(self._open_builtin_set, name))
        builtin_button = QPushButton("Built-in stimuli")
        builtin_button.setMenu(builtin_menu)
        library_button = create_button("Published sets…", lambda: self.context.corpus_opener.open_library("blimp"))
        self.new_table_button = create_button("New table", lambda: self._state.replace_sheet(_EMPTY_SHEET))
        for button in (
            self.score_button,
            open_button,
            self.pack_button,
            builtin_button,
            library_button,
            self.new_table_button,
        ):
            self.controls.add_control("", button)

    def build_request(self) -> StimulusCheckRequest:
        state = self._state
        if not state.stimuli or state.loading_name:
            raise InputError("There are no stimuli to check.")
        method = SLOT_METHOD if state.is_by_slot and state.stimuli.are_pairs else None
        return StimulusCheckRequest(
            state.stimuli, method=adapt_method(method, self.model.entry.is_causal, state.sheet.method)
        )

    def redraw_view(self) -> None:
        """Show the sheet and the state of its check. No message replaces the sheet, which needs no model."""
        if not self.is_current:
            return
        state = self._state
        self.controls.set_control_visible(self.pack_button, bool(list_verified_items("stimuli")))
        self.title_label.setText(f"Opening {state.loading_name}…" if state.loading_name else state.sheet.title)
        self.import_options_link.setVisible(bool(state.sheet.paths))
        self.score_button.setEnabled(state.stimuli is not None)
        design_warnings = state.stimuli.warnings if state.stimuli else ()
        self.warning_list.set_warnings(filter(None, [state.load_error, state.design_error, *design_warnings]))
        self._describe_design()
        if result := self.result:
            self.draw_result(result)
        else:
            self._show_missing_check()

    def draw_result(self, result: StimulusCheckResult) -> None:
        """List the flags, and highlight the rows of the items that they exclude."""
        excluded_items_by_key = {
            (suite, item.name): item for suite, item, flag in result.flagged_items if flag.is_exclusion
        }
        self._highlight_rows(_collect_row_indices(excluded_items_by_key.values()))
        if excluded_items_by_key:
            summary = f"{format_count(len(excluded_items_by_key), 'item')} cannot be scored in full"
        else:
            summary = "all can be scored"
        if warning_count := sum(not flagged_item.flag.is_exclusion for flagged_item in result.flagged_items):
            summary += f"; {format_count(warning_count, 'remark')}"
        self.check_export_link.setVisible(bool(result.flagged_items))
        self.flag_table.show_entries(
            f"Check with {result.provenance.model_title}: {summary}",
            ["Item", "Finding", "Scored", "Detail"],
            result.flagged_items,
            partial(_format_flag_cells, result.request.stimuli),
        )

    def _show_missing_check(self) -> None:
        """Empty the list of flags, and say in its title whether the check is running or has failed."""
        self._highlight_rows(set())
        self.check_export_link.hide()
        job = self.job
        if job and job.error:
            self.flag_table.show_entries(self.explain_error(job.error).text)
        else:
            self.flag_table.show_entries("Checking…" if job else "Check")

    def _highlight_rows(self, row_indices: set[int]) -> None:
        self.sheet_table.highlighted_rows = row_indices
        self.sheet_table.viewport().update()

    def _describe_design(self) -> None:
        if stimuli := self._state.stimuli:
            self.design_label.setText(truncate_text(stimuli.describe_design(), 320))
            self.model_input_label.setText(_describe_model_input(stimuli, self.sheet_table.currentIndex().row()))
        else:
            self.design_label.clear()
            self.model_input_label.clear()

    def _select_flagged_row(self, flagged_item: FlaggedItem) -> None:
        row_index = flagged_item.flag.row_index
        if row_index is None:
            row_index = min(flagged_item.item.rows.values(), default=0)
        self.sheet_table.setCurrentIndex(self.sheet_table.model().index(row_index, 0))

    def _fill_pack_menu(self, menu: QMenu) -> None:
        menu.clear()
        for packed_item in list_verified_items("stimuli"):
            title = f"{truncate_text(packed_item.item.title, 60)} ({packed_item.pack.title})"
            menu.addAction(escape_menu_text(title), partial(self._state.open_paths, [packed_item.path]))

    def _request_scoring(self) -> None:
        self.context.show_view(self.tab_title, "Results")
        self._state.scoring_requested.emit()

    def _open_builtin_set(self, name: str) -> None:
        """Open the built-in set `name`. For a generated set, first ask how many items it is to have."""
        item_count = DEFAULT_ITEM_COUNT
        if is_generated(name):
            prompt = "Items for each number of attractors, from 0 to 4"
            item_count, is_accepted = QInputDialog.getInt(
                self, "Generate agreement items", prompt, item_count, 2, MAX_ITEMS, 2
            )
            if not is_accepted:
                return
        self._state.replace_sheet(build_builtin_sheet(name, item_count))

    def _save_sheet(self) -> None:
        self.sheet_table.commit_edit()
        sheet = self._state.sheet
        self.context.exporter.export_table(
            sheet.title, partial(build_sheet_table, sheet), partial(self._state.mark_saved, sheet)
        )

    def _export_check(self) -> None:
        if result := self.result:
            self.context.exporter.export_table("Stimulus check", result.build_table)
