"""Chart frames with pyqtgraph's axes, and the curves and bands that several figures draw in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt

from bertology_gui.plotting.canvas import Canvas, HitTestResult, build_polyline, get_pen
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, get_font, measure_text_width
lazy from bertology_gui.plotting.axis import Axis

# The size in px of a vertical and of a horizontal axis, including its title.
Y_AXIS_WIDTH = 54
X_AXIS_HEIGHT = 42
MAX_CHART_HEIGHT = 560
# One pattern for each series, in multiples of the line width.
DASH_PATTERNS: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.5), (6, 2, 1, 2), (2, 2), (8, 3))
# The pattern of a line at zero or at chance level.
REFERENCE_DASHES = (4, 3)
_MIN_LAYER_TICK_GAP = 19


@dataclass(frozen=True)
class AxisScale:
    """The title and limits of an axis. `ticks` holds (value, label) pairs, or is None for automatic ticks."""

    title: str
    lower_limit: float
    upper_limit: float
    ticks: Sequence[tuple[float, str]] | None = None


HIDDEN_AXIS = AxisScale("", 0, 1)


def draw_ticks(canvas: Canvas, side: str, area: QRectF, scale: AxisScale) -> None:
    """Draw an axis line with ticks and labels in `area`. `side` is "bottom", "left" or "right"."""
    axis_pen = get_pen(canvas.theme.secondary_text, 0.9)
    axis = Axis(side, pen=axis_pen, textPen=axis_pen, tickPen=axis_pen, maxTickLength=4)
    axis.setStyle(
        tickFont=get_font(SMALL_FONT_SIZE), hideOverlappingLabels=False, tickAlpha=255, autoExpandTextSpace=False
    )
    axis.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
    if side == "bottom":
        axis.setHeight(area.height())
    else:
        axis.setWidth(area.width())
    axis.setGeometry(area)
    axis.setRange(scale.lower_limit, scale.upper_limit)
    if scale.ticks is not None:
        axis.setTicks([list(scale.ticks)])
    axis.recorded_arguments = side, area, scale.lower_limit, scale.upper_limit, scale.ticks
    canvas.add_item(axis, area.adjusted(-8, 0, 8, 0) if side == "bottom" else area.adjusted(0, -8, 0, 8))


def _draw_axis(canvas: Canvas, side: str, plot_area: QRectF, scale: AxisScale) -> None:
    """Draw an axis and its title on the `side` of `plot_area`."""
    if side == "bottom":
        area = QRectF(plot_area.left(), plot_area.bottom(), plot_area.width(), 24)
        canvas.draw_text(
            area.center().x(), plot_area.bottom() + X_AXIS_HEIGHT - 9, scale.title, BODY_FONT_SIZE, alignment="centre"
        )
    else:
        axis_left = plot_area.left() - Y_AXIS_WIDTH if side == "left" else plot_area.right()
        area = QRectF(axis_left, plot_area.top(), Y_AXIS_WIDTH, plot_area.height())
        title_x = area.left() + 7 if side == "left" else area.right() - 9
        canvas.draw_text(title_x, area.center().y(), scale.title, BODY_FONT_SIZE, alignment="centre", angle=90)
    draw_ticks(canvas, side, area, scale)


class Chart:
    """Maps data values to coordinates in a plot area, and draws the axis of each scale that has a title."""

    def __init__(self, canvas: Canvas, plot_area: QRectF, x_scale: AxisScale, y_scale: AxisScale) -> None:
        self.canvas = canvas
        self.plot_area = plot_area
        self._x_scale = x_scale
        self._y_scale = y_scale
        # (y, x, label, colour) for the last point of each curve.
        self._end_labels: list[tuple[float, float, str, str]] = []
        for side, scale in (("bottom", x_scale), ("left", y_scale)):
            if scale.title:
                _draw_axis(canvas, side, plot_area, scale)

    def map_x(self, value: float) -> float:
        """Return the canvas x of a value on the horizontal axis."""
        scale = self._x_scale
        return (
            self.plot_area.left()
            + (value - scale.lower_limit) / (scale.upper_limit - scale.lower_limit) * self.plot_area.width()
        )

    def map_y(self, value: float) -> float:
        """Return the canvas y of a value on the vertical axis."""
        scale = self._y_scale
        return (
            self.plot_area.bottom()
            - (value - scale.lower_limit) / (scale.upper_limit - scale.lower_limit) * self.plot_area.height()
        )

    def draw_band(
        self, lower_bounds: Sequence[float], upper_bounds: Sequence[float], colour: str, x_values: Sequence[float] = ()
    ) -> None:
        """Fill the area between `lower_bounds` and `upper_bounds`. `x_values` defaults to 0, 1, 2 and so on."""
        x_values = x_values or range(len(lower_bounds))
        outline = [*zip(x_values, lower_bounds, strict=True), *zip(x_values[::-1], upper_bounds[::-1], strict=True)]
        path = build_polyline([(self.map_x(x), self.map_y(y)) for x, y in outline], is_closed=True)
        # The fill is 20% opaque, so that overlapping bands stay visible.
        self.canvas.draw_path(path, None, fill_colour=colour.replace("#", "#33"))

    def draw_curve(
        self, values: Sequence[float], label: str, colour: str, dashes: tuple[float, ...] = (), has_markers: bool = True
    ) -> None:
        """Draw one value for each layer, from layer 0. `draw_curve_labels` draws `label` afterwards."""
        points = [(self.map_x(layer), self.map_y(value)) for layer, value in enumerate(values)]
        self.canvas.draw_path(build_polyline(points), colour, 1.7 if has_markers else 1.2, dashes)
        if has_markers:
            for point in points:
                self.canvas.draw_dot(*point, 2.4, colour)
        end_x, end_y = points[-1]
        self._end_labels.append((end_y, end_x, label, colour))

    def draw_curve_labels(self) -> None:
        """Label each curve at its right end, which needs no legend and stays readable in greyscale."""
        end_labels = sorted(self._end_labels)
        label_positions = [y for y, *_ in end_labels]
        line_height = SMALL_FONT_SIZE + 3
        # Move overlapping labels down, then move them up as far as needed to end inside the plot area.
        for index in range(1, len(label_positions)):
            label_positions[index] = max(label_positions[index], label_positions[index - 1] + line_height)
        max_y = self.plot_area.bottom()
        plot_right = self.plot_area.right()
        for (end_y, end_x, label, colour), position in reversed(list(zip(end_labels, label_positions, strict=True))):
            label_y = min(max_y, position)
            leader_line = [(end_x + 4, end_y), (max(end_x + 4, plot_right), end_y), (plot_right + 11, label_y)]
            self.canvas.draw_path(build_polyline(leader_line), colour, 0.5)
            self.canvas.draw_text(plot_right + 14, label_y, label, SMALL_FONT_SIZE, colour)
            max_y = label_y - line_height


def build_layer_scale(layer_count: int, width: float, first_layer: int = 0) -> AxisScale:
    """Return a scale of `layer_count` layers from `first_layer`, with as many ticks as fit in `width` px."""
    tick_step = next((step for step in (1, 2, 4, 8) if width / layer_count * step >= _MIN_LAYER_TICK_GAP), 16)
    ticks = [(layer, str(layer)) for layer in range(first_layer, first_layer + layer_count, tick_step)]
    return AxisScale(
        "Layer" if first_layer else "Layer (0 = embeddings)", first_layer - 0.5, first_layer + layer_count - 0.5, ticks
    )


def compute_plot_area(canvas: Canvas, curve_labels: Sequence[str]) -> QRectF:
    """Return the plot area that remains beside the axes and the end labels of the curves."""
    right_margin = 18 + max(measure_text_width(label, SMALL_FONT_SIZE) for label in curve_labels)
    width = max(120, canvas.width - Y_AXIS_WIDTH - right_margin)
    height = max(90, min(canvas.height, MAX_CHART_HEIGHT) - X_AXIS_HEIGHT - 10)
    return QRectF(Y_AXIS_WIDTH, 8, width, height)


def add_layer_columns(canvas: Canvas, plot_area: QRectF, tooltips: Sequence[str], selected_layer: int | None) -> None:
    """Make a column of `plot_area` clickable for each layer, from layer 0, and highlight that of `selected_layer`."""
    column_width = plot_area.width() / len(tooltips)
    if selected_layer is not None and selected_layer < len(tooltips):
        column_left = plot_area.left() + selected_layer * column_width
        canvas.draw_rect(QRectF(column_left, plot_area.top(), column_width, plot_area.height()), canvas.theme.selection)
    canvas.add_hit_grid(plot_area, 1, len(tooltips), lambda _, layer: HitTestResult(tooltips[layer], layer=layer))


def build_layer_chart(
    canvas: Canvas, y_scale: AxisScale, tooltips: Sequence[str], curve_labels: Sequence[str], selected_layer: int | None
) -> Chart:
    """Return an empty chart over layers, with one of `tooltips` for each layer and a margin for `curve_labels`."""
    plot_area = compute_plot_area(canvas, curve_labels)
    add_layer_columns(canvas, plot_area, tooltips, selected_layer)
    return Chart(canvas, plot_area, build_layer_scale(len(tooltips), plot_area.width()), y_scale)


def draw_colour_bar(canvas: Canvas, area: QRectF, scale: AxisScale, colours: np.ndarray) -> None:
    """Draw a vertical colour bar. `colours` (steps × 3 RGB bytes) runs from the lower limit, at the bottom, upwards."""
    canvas.draw_colour_grid(area, colours[::-1, None])
    _draw_axis(canvas, "right", area, scale)
