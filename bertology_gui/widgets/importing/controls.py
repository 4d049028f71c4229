"""The import dialog's controls for the options of a plan."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QInputDialog, QLineEdit, QWidget

from bertology_gui.formats.files import ENCODINGS
from bertology_gui.formats.importing.headers import MAX_TITLE_ROWS
from bertology_gui.formats.importing.importer import Importer, ImportProposal
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.text_checks import REGION_MARKERS
from bertology_gui.formats.stimuli.layouts import NO_MARKER
from bertology_gui.formats.stimuli.suites import BAD, GOOD
from bertology_gui.formats.tables.delimited_text import DELIMITERS
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import split_list
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.importing.condition_editor import ConditionEditor
from bertology_gui.widgets.primitives import create_column, create_label, create_row

_OTHER_ENCODING = "other"
_MARKUP_TITLES = {"": "Remove the usual", "remove": "Remove all", "keep": "Keep as text"}


class ConditionLayout(Enum):
    """The ways in which a table can encode conditions. The values are the titles of the options."""

    ROWS = "As the columns say"
    ALTERNATING = "Rows take turns"
    BLOCKS = "Blocks of rows"
    CONDITIONS = "Chosen columns"


_FIELDS_BY_LAYOUT = {ConditionLayout.ALTERNATING: "alternate", ConditionLayout.BLOCKS: "blocks"}


class _PlanControls(QWidget):
    """A row of labelled controls, each of which emits a copy of `plan` with one option changed."""

    plan_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.plan = DEFAULT_PLAN
        self._control_row = QHBoxLayout()
        self._body_layout = create_column(create_row(self._control_row, None))
        self._body_layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._body_layout)
        self._containers_by_control: dict[QWidget, QWidget] = {}

    def _add_control(self, title: str, control: QWidget) -> None:
        control.setAccessibleName(title)
        container = QWidget()
        layout = create_column(create_label(title, "muted"), control)
        layout.setContentsMargins(0, 0, 6, 0)
        layout.setSpacing(2)
        container.setLayout(layout)
        self._control_row.addWidget(container)
        container.hide()
        self._containers_by_control[control] = container

    def _add_choice(self, title: str) -> ChoiceBox:
        choice = ChoiceBox({})
        choice.setMinimumContentsLength(13)
        self._add_control(title, choice)
        return choice

    def _set_options(self, choice: ChoiceBox, options: Mapping[Any, str], value: Any, is_relevant: object) -> None:
        """Fill `choice`, and show it if `is_relevant`.

        A `value` that is not in `options`, as from a project, is added.
        """
        if value not in options:
            options = {**options, value: ", ".join(value) if isinstance(value, tuple) else str(value)}
        choice.set_options({key: truncate_text(title, 60) for key, title in options.items()}, value)
        self._containers_by_control[choice].setVisible(bool(is_relevant))

    def _change_plan(self, **changes: Any) -> None:
        self.plan_changed.emit(replace(self.plan, **changes))


class FileControls(_PlanControls):
    """The controls for parsing a file into a table."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet_choice = self._add_choice("Sheet")
        self.encoding_choice = self._add_choice("Encoding")
        self.delimiter_choice = self._add_choice("Between cells")
        self.header_row_choice = self._add_choice("Headings")
        self.sheet_choice.activated.connect(lambda: self.plan_changed.emit(ImportPlan(sheet=self.sheet_choice.value)))
        self.encoding_choice.activated.connect(self._change_encoding)
        self.delimiter_choice.activated.connect(
            lambda: self._change_table(delimiter=self.delimiter_choice.value, header_row=None)
        )
        self.header_row_choice.activated.connect(lambda: self._change_table(header_row=self.header_row_choice.value))

    def show_table(self, table: SourceTable) -> None:
        source = table.source
        self._set_options(
            self.sheet_choice, {name: name for name in source.sheet_names}, source.sheet, len(source.sheet_names) > 1
        )
        self._set_options(
            self.encoding_choice, ENCODINGS | {_OTHER_ENCODING: "Other…"}, source.encoding, source.encoding
        )
        delimiters = {name: name.capitalize() for name in DELIMITERS} | {"none": "Nothing (plain text)"}
        self._set_options(self.delimiter_choice, delimiters, source.delimiter, source.delimiter)
        header_row_titles = {0: "None"} | {
            line_number: f"In line {line_number}" for line_number in range(1, 2 * MAX_TITLE_ROWS + 1)
        }
        self._set_options(self.header_row_choice, header_row_titles, table.header_row, source.delimiter or source.sheet)

    def _change_table(self, **changes: Any) -> None:
        """Emit a plan with only the file options, since the others name columns of the previous table."""
        self.plan_changed.emit(replace(self.plan.select_file_options(), **changes))

    def _change_encoding(self) -> None:
        encoding = self.encoding_choice.value
        if encoding == _OTHER_ENCODING:
            encoding = QInputDialog.getText(self, "Encoding", "Its name, such as iso8859_2 or euc_jp")[0].strip()
        self._change_table(encoding=encoding or self.plan.encoding)


class LayoutControls(_PlanControls):
    """The controls for converting the table into the model's input, other than the column roles."""

    def __init__(self, importer: Importer[Any]) -> None:
        super().__init__()
        self._importer = importer
        self._proposal: ImportProposal[Any] | None = None
        self.layout_choice = self._add_choice("Conditions")
        self.condition_order_field = QLineEdit()
        self._add_control("In this order", self.condition_order_field)
        self.good_level_choice = self._add_choice("Good sentences")
        self.region_marker_choice = self._add_choice("Between regions")
        self.critical_region_choice = self._add_choice("Critical region")
        self.markup_choice = self._add_choice("Markup")
        self.hidden_rows_box = QCheckBox("Read them too")
        self._add_control("Hidden or struck-out rows", self.hidden_rows_box)
        self.condition_editor = ConditionEditor()
        self._body_layout.addWidget(self.condition_editor)
        self.condition_editor.hide()
        self.layout_choice.activated.connect(self._change_layout)
        self.condition_order_field.textEdited.connect(self._change_condition_order)
        self.good_level_choice.activated.connect(lambda: self._change_plan(good=self.good_level_choice.value))
        self.region_marker_choice.activated.connect(
            lambda: self._change_plan(region_marker=self.region_marker_choice.value, critical_region="")
        )
        self.critical_region_choice.activated.connect(
            lambda: self._change_plan(critical_region=self.critical_region_choice.value)
        )
        self.markup_choice.activated.connect(lambda: self._change_plan(markup=self.markup_choice.value))
        self.hidden_rows_box.clicked.connect(lambda is_checked: self._change_plan(read_hidden_rows=is_checked))
        self.condition_editor.changed.connect(
            lambda conditions: self._change_plan(conditions=conditions, critical_region="")
        )

    def show_proposal(self, proposal: ImportProposal[Any], loaded_table: SourceTable) -> None:
        self._proposal = proposal
        plan = self.plan
        options = self._importer.options
        layout = ConditionLayout.ROWS
        if plan.conditions:
            layout = ConditionLayout.CONDITIONS
        elif plan.alternate:
            layout = ConditionLayout.ALTERNATING
        elif plan.blocks:
            layout = ConditionLayout.BLOCKS
        self._set_options(
            self.layout_choice, {member: member.value for member in ConditionLayout}, layout, "conditions" in options
        )
        names = plan.alternate or plan.blocks
        if tuple(split_list(self.condition_order_field.text())) != names:
            self.condition_order_field.setText(", ".join(names))
        self._containers_by_control[self.condition_order_field].setVisible(layout in _FIELDS_BY_LAYOUT)
        levels = {(): "By their names"} | {(level,): level for level in proposal.level_names}
        self._set_options(self.good_level_choice, levels, plan.good, proposal.level_names or plan.good)
        markers = {"": "Automatic", NO_MARKER: "Nothing"} | {marker: marker for marker in REGION_MARKERS}
        self._set_options(self.region_marker_choice, markers, plan.region_marker, "region_marker" in options)
        region_options = {"": "Automatic"} | {name: name for name in proposal.region_names}
        self._set_options(
            self.critical_region_choice,
            region_options,
            plan.critical_region,
            len(region_options) > 2 or plan.critical_region,
        )
        self._set_options(self.markup_choice, _MARKUP_TITLES, plan.markup, "markup" in options)
        markings = loaded_table.markings
        self.hidden_rows_box.setChecked(plan.read_hidden_rows)
        has_marked_rows = bool(markings.hidden_rows or markings.struck_cells or plan.read_hidden_rows)
        self._containers_by_control[self.hidden_rows_box].setVisible(has_marked_rows and "read_hidden_rows" in options)
        self.condition_editor.setVisible(layout == ConditionLayout.CONDITIONS)
        if layout == ConditionLayout.CONDITIONS:
            self.condition_editor.show_conditions(plan.conditions, proposal.table)

    def _change_layout(self) -> None:
        changes: dict[str, Any] = {"conditions": (), "alternate": (), "blocks": (), "good": (), "critical_region": ""}
        if field_name := _FIELDS_BY_LAYOUT.get(self.layout_choice.value):
            changes[field_name] = self.plan.alternate or self.plan.blocks or (GOOD, BAD)
        elif self.layout_choice.value == ConditionLayout.CONDITIONS and self._proposal:
            indices = [index for index, role in enumerate(self._proposal.roles) if role in self._importer.text_roles]
            names = [self._proposal.table.get_column_name(index) for index in indices or [0]]
            changes["conditions"] = self.plan.conditions or (("a", *names), ("b", *names))
            changes["columns"] = tuple(pair for pair in self.plan.columns if pair[1] not in self._importer.text_roles)
        self._change_plan(**changes)

    def _change_condition_order(self) -> None:
        names = tuple(split_list(self.condition_order_field.text()))
        for field_name in _FIELDS_BY_LAYOUT.values():
            if names and getattr(self.plan, field_name) not in ((), names):
                self._change_plan(**{field_name: names}, good=())
