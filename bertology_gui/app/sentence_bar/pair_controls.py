"""The sentence bar's controls for a pair: how it is read, and which sentence the views show."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from bertology_gui.text.sentence import SEGMENT_LABELS
from bertology_gui.widgets.primitives import create_button, create_label, create_row
from bertology_gui.widgets.state.pair_reading import PairReading
from bertology_gui.widgets.state.selection import Selection


class PairControls(QWidget):
    """Holds the two reading buttons. The bar places `side_buttons` beside its text fields."""

    reading_selected = Signal(object)

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.separately_button = create_button(
            "Read separately", partial(self.reading_selected.emit, PairReading.SEPARATELY), "mode"
        )
        self.separately_button.setToolTip("Each sentence gets the numbers that it gets alone")
        self.one_input_button = create_button(
            "One input", partial(self.reading_selected.emit, PairReading.ONE_INPUT), "mode"
        )
        self.one_input_button.setToolTip("The model reads B after A, so each is context for the other")
        self.side_buttons: list[QPushButton] = []
        for side_index, letter in enumerate(SEGMENT_LABELS):
            side_button = create_button(letter, partial(self._select_side, side_index), "mode")
            side_button.setAccessibleName(f"Show sentence {letter}")
            side_button.setToolTip(f"Show sentence {letter} in the views")
            self.side_buttons.append(side_button)
        for control in (self.separately_button, self.one_input_button, *self.side_buttons):
            control.setCheckable(True)
        self._explanation_label = create_label(style="muted")
        layout = create_row(self.separately_button, self.one_input_button, self._explanation_label, None)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        selection.changed.connect(self._sync_with_selection)

    def setVisible(self, is_visible: bool) -> None:
        super().setVisible(is_visible)
        self._sync_with_selection()

    def _select_side(self, side_index: int) -> None:
        self._selection.select_side(side_index)
        self._sync_with_selection()

    def _sync_with_selection(self) -> None:
        selection = self._selection
        self.separately_button.setChecked(not selection.is_one_input)
        self.separately_button.setEnabled(not selection.model_requires_pair)
        self.one_input_button.setChecked(selection.is_one_input)
        for side_index, side_button in enumerate(self.side_buttons):
            side_button.setVisible(not self.isHidden() and not selection.is_one_input)
            side_button.setEnabled(side_index == 0 or bool(selection.pair))
            side_button.setChecked(side_index == selection.side_index)
        if selection.model_requires_pair:
            self._explanation_label.setText("This model reads two texts together.")
        elif selection.is_one_input:
            self._explanation_label.setText("The model reads them as one text.")
        else:
            self._explanation_label.setText(f"The views show sentence {SEGMENT_LABELS[selection.side_index]}.")
