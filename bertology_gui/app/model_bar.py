"""The combo boxes for the model and the device."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from bertology_gui.engine.hub.library import DEFAULT_MODEL, list_models, locate_model
from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.packs.pack_library import list_packed_items
from bertology_gui.text.formatting import capitalize_first
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.primitives import create_row
from bertology_gui.widgets.state.session import Priority


class ModelBar(QWidget):
    """Loads the chosen model on the chosen device, and stores the model's name for the next launch."""

    verification_progressed = Signal(float)

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        session = context.session
        self._context = context
        self._session = session
        self._settings = context.settings
        # A forced device lasts for one run, so that a setting can never lock the user out.
        self._device = "auto"
        self.model_box = QComboBox()
        self.device_box = QComboBox()
        for combo_box, name, min_character_count in ((self.model_box, "Model", 21), (self.device_box, "Device", 7)):
            combo_box.setAccessibleName(name)
            combo_box.setToolTip(name)
            combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            combo_box.setMinimumContentsLength(min_character_count)
        self.model_box.setMaxVisibleItems(30)
        layout = create_row(self.model_box, self.device_box)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.model_box.activated.connect(self._apply_model_choice)
        self.device_box.activated.connect(self._apply_device_choice)
        session.model_changed.connect(self.refresh_options)
        session.device_failed.connect(self.refresh_options)
        context.model_requested.connect(self.load_model)

    def load_last_model(self) -> None:
        if self._settings.contains("model"):
            self.load_model(str(self._settings.value("model")))
        else:
            self.load_available_model(DEFAULT_MODEL)

    def load_available_model(self, requested_name: str) -> None:
        """Load `requested_name`, or a pack's model if that one is not installed."""
        installed_entries = (
            [model_entry for model_entry in list_models() if model_entry.directory]
            if list_packed_items("models")
            else []
        )
        packed_names = [model_entry.name for model_entry in installed_entries if model_entry.packed_item]
        self.load_model(
            packed_names[0]
            if packed_names and requested_name not in (model_entry.name for model_entry in installed_entries)
            else requested_name
        )

    def load_model(self, name: str) -> None:
        def handle_event(event: JobEvent, payload: Any) -> None:
            if event == "fraction":
                self.verification_progressed.emit(payload)

        # Verifying a pack's model on a USB drive can take a minute. This job shows progress; loading reports errors.
        if list_packed_items("models"):
            self._session.cancel_job("model")
            self._session.submit_job(
                self, lambda progress: locate_model(name, progress), handle_event, Priority.IMMEDIATE
            )
        self._session.load_model(name, self._device)

    def refresh_options(self) -> None:
        model = self._session.model
        current_model_name = self._session.model_name
        self.device_box.clear()
        self.device_box.setEnabled(model is not None)
        self.device_box.addItem(f"Auto: {model.device.upper()}" if model and self._device == "auto" else "Auto", "auto")
        if model:
            current_model_name = model.entry.name
            self._settings.setValue("model", current_model_name)
            for device in model.available_devices:
                self.device_box.addItem(device.upper(), device)
            self.device_box.setCurrentIndex(0 if self._device == "auto" else self.device_box.findData(model.device))
        self.model_box.clear()
        # A fine-tuned model's name begins like that of its base model, so its purpose is shown first.
        purposes_by_name = {
            model_entry.name: model_entry.purpose for model_entry in list_models() if model_entry.directory
        }
        for name in dict.fromkeys([*purposes_by_name, current_model_name]):
            prefix = capitalize_first(f"{purposes_by_name[name]}: ") if purposes_by_name.get(name) else ""
            self.model_box.addItem(prefix + Path(name).name, name)
        self.model_box.insertSeparator(self.model_box.count())
        self.model_box.addItem("Model library…")
        self.model_box.setCurrentIndex(self.model_box.findData(current_model_name))
        self.model_box.view().setMinimumWidth(self.model_box.view().sizeHintForColumn(0) + 30)

    def _apply_model_choice(self) -> None:
        if (name := self.model_box.currentData()) is None:
            self.refresh_options()
            self._context.open_model_library()
        elif name != self._session.model_name or self._session.load_error:
            self.load_model(name)

    def _apply_device_choice(self) -> None:
        if self.device_box.currentData() != self._device:
            self._device = self.device_box.currentData()
            self.load_model(self._session.model_name)
