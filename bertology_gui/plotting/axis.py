"""pyqtgraph's axis, adapted for export. It is a separate module so that the window can open before pyqtgraph loads."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtGui import QPainter

# The minimum distance between labelled ticks, in px.
_MIN_HORIZONTAL_TICK_GAP = 45
_MIN_VERTICAL_TICK_GAP = 24
_ROUNDING_TOLERANCE = 1e-9


class Axis(pg.AxisItem):
    """An axis that needs no view, so that it has the same ticks on screen and in every export."""

    # The side, area, lower limit, upper limit and ticks that the axis was built from, which a recording stores.
    recorded_arguments: tuple[Any, ...] = ()

    def mapToDevice(self, point: Any) -> Any:
        """Return `point` unchanged; the inherited method needs a view."""
        return point

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """Return the finest of pyqtgraph's tick levels whose labels fit on an axis `size` px long."""
        tick_levels = super().tickValues(low, high, size)
        min_gap = _MIN_HORIZONTAL_TICK_GAP if self.orientation == "bottom" else _MIN_VERTICAL_TICK_GAP
        spacings = [spacing for spacing, _ in tick_levels if spacing * size / abs(high - low) >= min_gap]
        spacing = min(spacings, default=tick_levels[0][0])
        min_multiple, max_multiple = sorted((low / spacing, high / spacing))
        multiples = range(
            math.ceil(min_multiple - _ROUNDING_TOLERANCE), math.floor(max_multiple + _ROUNDING_TOLERANCE) + 1
        )
        return [(spacing, [multiple * spacing for multiple in multiples])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Return the tick labels, with a typographic minus sign."""
        return [label.replace("-", "−") for label in super().tickStrings(values, scale, spacing)]

    def paint(self, painter: QPainter, *_: Any) -> None:
        """Paint directly; the inherited method replays a QPicture, which the device's resolution rescales."""
        painter.save()
        self.drawPicture(painter, *self.generateDrawSpecs(painter))
        painter.restore()
