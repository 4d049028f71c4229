"""The control for the selected layer."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.state.selection import Selection


class LayerSlider(QSlider):
    """Mirrors the selected layer, where 0 is the embeddings. It adds itself to `controls`."""

    def __init__(self, controls: ControlPanel, selection: Selection) -> None:
        super().__init__(Qt.Orientation.Horizontal, tickPosition=QSlider.TickPosition.TicksBelow)
        self._controls = controls
        self.setPageStep(1)
        self.valueChanged.connect(lambda layer: selection.set_indices(layer=layer))
        controls.add_control("Layer", self)

    def show_layer(self, layer: int, best_layer: int | None, last_layer: int) -> None:
        """Show `layer` on a scale from 0 to `last_layer`, without changing the selection."""
        with QSignalBlocker(self):
            self.setMaximum(last_layer)
            self.setValue(layer)
        caption = f"Layer {layer}"
        if layer == best_layer:
            caption += " (the best)"
        elif layer == 0:
            caption += " (embeddings)"
        self._controls.set_caption(self, caption)
