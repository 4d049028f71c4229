"""A drop-down list of values."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QComboBox

from bertology_gui.framework.options import get_stored_key, matches_name

_MAX_POPUP_WIDTH_PX = 600


class ChoiceBox(QComboBox):
    """Maps values to their labels. It emits `activated` for the user's choices and `select_value`, and nothing else."""

    def __init__(self, labels_by_value: Mapping[Any, str]) -> None:
        super().__init__()
        self._labels_by_value: dict[Any, str] = {}
        self._pending_name = ""
        self.activated.connect(lambda: self.select_by_name(""))
        self.setMaxVisibleItems(20)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.set_options(labels_by_value)

    @property
    def value(self) -> Any:
        return list(self._labels_by_value)[self.currentIndex()] if self._labels_by_value else None

    @property
    def labels(self) -> list[str]:
        return list(self._labels_by_value.values())

    def set_options(self, labels_by_value: Mapping[Any, str], *value: Any) -> None:
        """Replace the options. Show `value` if given, else the current one; the first option if that is gone."""
        requested_value = value[0] if value else self.value
        if list(labels_by_value.items()) != list(self._labels_by_value.items()):
            self._labels_by_value = dict(labels_by_value)
            self.clear()
            self.addItems(self.labels)
        self.setCurrentIndex(list(labels_by_value).index(requested_value) if requested_value in labels_by_value else 0)
        self.select_by_name(self._pending_name)

    def select_by_name(self, name: str) -> None:
        """Show the option with this label or stable id, now or as soon as it is offered: many depend on a result."""
        self._pending_name = name
        if not name:
            return
        for index, label in enumerate(self.labels):
            if matches_name(label, name):
                self._pending_name = ""
                self.setCurrentIndex(index)
                return

    @property
    def pending_name(self) -> str:
        """The stored or requested option that has not been offered yet, if any."""
        return self._pending_name

    @property
    def stored_value(self) -> str:
        """The stable id of the option, as projects store it. It is empty for the first option, which is the default."""
        if self._pending_name:
            return self._pending_name
        return get_stored_key(self.labels[self.currentIndex()]) if self.currentIndex() > 0 else ""

    def showPopup(self) -> None:
        """Open the list, wider than the box where the options need it."""
        self.view().setMinimumWidth(min(_MAX_POPUP_WIDTH_PX, self.view().sizeHintForColumn(0) + 30))
        super().showPopup()

    def set_value(self, value: Any) -> None:
        """Show `value` without emitting `activated`."""
        self.set_options(self._labels_by_value, value)

    def select_value(self, value: Any) -> None:
        """Show `value` as if the user had chosen it."""
        self.set_value(value)
        self.activated.emit(self.currentIndex())
