"""Heatmaps with labelled rows and columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import Y_AXIS_WIDTH, AxisScale, draw_colour_bar
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.segmentation import detect_scripts

_MAX_LABEL_LENGTH = 24
# Sizes in px.
_MIN_CELL_SIZE = 11
_MAX_CELL_SIZE = 40
_TITLE_SIZE = 20
_MIN_SIDE_BY_SIDE_WIDTH = 280
_CELL_FONT_SIZE = SMALL_FONT_SIZE - 2


@dataclass(frozen=True)
class HeatmapAxis:
    """The title and labels of a heatmap's rows or columns, and the indexes (from 0) of the selected ones."""

    title: str
    labels: Sequence[str]
    selected_indexes: Sequence[int] = ()


@dataclass(frozen=True)
class _HeatmapLayout:
    """The geometry of a heatmap, in px. Column labels are rotated unless `has_upright_labels` is true."""

    area: QRectF
    cell_size: float
    font_size: int
    has_upright_labels: bool

    def get_x(self, column: float) -> float:
        """Return the x that lies `column` cells from the left edge."""
        return self.area.left() + column * self.cell_size

    def get_y(self, row: float) -> float:
        """Return the y that lies `row` cells from the top edge."""
        return self.area.top() + row * self.cell_size


def _truncate_labels(axis: HeatmapAxis) -> HeatmapAxis:
    return HeatmapAxis(
        axis.title, [truncate_text(label, _MAX_LABEL_LENGTH) for label in axis.labels], axis.selected_indexes
    )


def _measure_margin(axis: HeatmapAxis) -> float:
    """Return the space in px that the labels and title of `axis` need."""
    title_size = _TITLE_SIZE if axis.title else 0
    return max(measure_text_width(label, SMALL_FONT_SIZE) for label in axis.labels) + 8 + title_size


def _compute_layout(available_area: QRectF, row_axis: HeatmapAxis, column_axis: HeatmapAxis) -> _HeatmapLayout:
    """Return the layout with the largest square cells that fit beside the labels and the colour bar."""
    has_upright_labels = all(len(label) <= (2 if label.isdecimal() else 1) for label in column_axis.labels)
    upright_padding = 3 if has_upright_labels else 0
    left_edge = available_area.left() + _measure_margin(row_axis)
    top_edge = available_area.top() + _measure_margin(column_axis)
    row_count = len(row_axis.labels)
    column_count = len(column_axis.labels)
    max_cell_width = (available_area.right() - left_edge - Y_AXIS_WIDTH - 20) / column_count
    max_cell_height = (available_area.bottom() - top_edge) / row_count
    cell_size = min(_MAX_CELL_SIZE, max(_MIN_CELL_SIZE + upright_padding, min(max_cell_width, max_cell_height)))
    font_size = SMALL_FONT_SIZE if cell_size > 12 + upright_padding else SMALL_FONT_SIZE - 1
    area = QRectF(left_edge, top_edge, cell_size * column_count, cell_size * row_count)
    return _HeatmapLayout(area, cell_size, font_size, has_upright_labels)


def _draw_row_labels(canvas: Canvas, layout: _HeatmapLayout, axis: HeatmapAxis) -> None:
    left_edge = layout.area.left()
    for row_index, label in enumerate(axis.labels):
        if row_index in axis.selected_indexes:
            width = measure_text_width(label, layout.font_size) + 7
            canvas.draw_highlight(QRectF(left_edge - width - 2, layout.get_y(row_index), width, layout.cell_size))
        canvas.draw_text(left_edge - 5, layout.get_y(row_index + 0.5), label, layout.font_size, alignment="right")


def _draw_column_labels(canvas: Canvas, layout: _HeatmapLayout, axis: HeatmapAxis) -> None:
    top_edge = layout.area.top()
    for column_index, label in enumerate(axis.labels):
        if column_index in axis.selected_indexes:
            height = 16 if layout.has_upright_labels else measure_text_width(label, layout.font_size) + 7
            label_area = QRectF(layout.get_x(column_index), top_edge - height - 2, layout.cell_size, height)
            canvas.draw_rect(label_area, canvas.theme.selection, corner_radius=4)
        x = layout.get_x(column_index + 0.5)
        if layout.has_upright_labels or (len(label) == 1 and detect_scripts(label, 1) == ["CJK"]):
            canvas.draw_text(x, top_edge - 10, label, layout.font_size, alignment="centre")
        else:
            canvas.draw_text(x, top_edge - 5, label, layout.font_size, angle=90)


def _draw_cell_texts(
    canvas: Canvas, layout: _HeatmapLayout, intensities: np.ndarray, format_cell: Callable[[int, int], str]
) -> None:
    """Draw each cell's text, in the background colour where its colour intensity (0 to 1) is high.

    If any text does not fit, none is drawn, since the longest numbers are often the important ones.
    """
    texts_by_cell = {cell: text for cell in np.ndindex(intensities.shape) if (text := format_cell(*cell))}
    if any(measure_text_width(text, _CELL_FONT_SIZE) >= layout.cell_size for text in texts_by_cell.values()):
        return
    for (row_index, column_index), text in texts_by_cell.items():
        colour = canvas.theme.background if intensities[row_index, column_index] > 0.55 else canvas.theme.foreground
        x = layout.get_x(column_index + 0.5)
        canvas.draw_text(x, layout.get_y(row_index + 0.5), text, _CELL_FONT_SIZE, colour, "centre")


def draw_heatmap(
    canvas: Canvas,
    values: np.ndarray,
    row_axis: HeatmapAxis,
    column_axis: HeatmapAxis,
    scale: AxisScale,
    get_hit: Callable[[int, int], HitTestResult],
    transfer_function: Callable[[np.ndarray], np.ndarray] = np.asarray,
    available_area: QRectF | None = None,
    format_cell: Callable[[int, int], str] | None = None,
) -> float:
    """Draw `values` (rows × columns) with labels and a colour bar, and return the y of the canvas's bottom edge.

    `transfer_function` maps positions on `scale` to positions on the colour map, both from 0 to 1. A scale that
    extends below 0 gets the diverging colour map, and must be symmetric. `get_hit` and `format_cell` take a row index
    and a column index, from 0.
    """
    theme = canvas.theme
    available_area = available_area or canvas.available_area
    row_axis = _truncate_labels(row_axis)
    column_axis = _truncate_labels(column_axis)
    layout = _compute_layout(available_area, row_axis, column_axis)
    area = layout.area
    _draw_row_labels(canvas, layout, row_axis)
    _draw_column_labels(canvas, layout, column_axis)
    canvas.draw_text(
        available_area.left() + 7, area.center().y(), row_axis.title, BODY_FONT_SIZE, alignment="centre", angle=90
    )
    canvas.draw_text(area.center().x(), available_area.top() + 7, column_axis.title, BODY_FONT_SIZE, alignment="centre")

    is_diverging = scale.lower_limit < 0
    map_to_colours = theme.map_diverging_colours if is_diverging else theme.map_sequential_colours
    colour_positions = transfer_function(
        ((values - scale.lower_limit) / (scale.upper_limit - scale.lower_limit)).clip(0, 1)
    )
    canvas.draw_colour_grid(area, map_to_colours(colour_positions))
    if format_cell:
        intensities = abs(2 * colour_positions - 1) if is_diverging else colour_positions
        _draw_cell_texts(canvas, layout, intensities, format_cell)
    if canvas.shows_selection:
        outline_colour = theme.foreground if is_diverging else theme.secondary_accent
        for row_index in row_axis.selected_indexes:
            for column_index in column_axis.selected_indexes:
                corner = QPointF(layout.get_x(column_index), layout.get_y(row_index))
                canvas.draw_rect(
                    QRectF(corner, QSizeF(layout.cell_size, layout.cell_size)), None, outline_colour, line_width=1.6
                )
    canvas.add_hit_grid(area, len(row_axis.labels), len(column_axis.labels), get_hit)

    colour_bar_area = QRectF(area.right() + 12, area.top(), 8, min(max(area.height(), 110), 200))
    draw_colour_bar(canvas, colour_bar_area, scale, map_to_colours(transfer_function(np.linspace(0, 1, 64))))
    return canvas.bounds.bottom()


def _build_numbered_axis(title: str, count: int, selected_number: int | None) -> HeatmapAxis:
    """Return an axis labelled 1 to `count`. `selected_number` also counts from 1."""
    labels = [str(number) for number in range(1, count + 1)]
    return HeatmapAxis(title, labels, [] if selected_number is None else [selected_number - 1])


def build_head_axes(
    shape: Sequence[int], column_title: str, selected_head: tuple[int, int] | None
) -> tuple[HeatmapAxis, HeatmapAxis]:
    """Return the row and column axes of a layers × heads heatmap. `selected_head` is (layer, head), both from 1."""
    layer_count, head_count = shape
    layer, head = selected_head or (None, None)
    return _build_numbered_axis("Layer", layer_count, layer), _build_numbered_axis(column_title, head_count, head)


def generate_heatmap_areas(canvas: Canvas, heatmap_count: int) -> Iterator[QRectF]:
    """Yield the areas of square heatmaps, side by side on a wide canvas and otherwise stacked.

    Each area starts where the canvas's bounds end, so draw each heatmap before requesting the next area.
    """
    is_wide = canvas.width > 1.3 * canvas.height and canvas.width / heatmap_count > _MIN_SIDE_BY_SIDE_WIDTH
    if is_wide:
        size = QSizeF(canvas.width / heatmap_count - 6, canvas.height)
    else:
        size = QSizeF(canvas.width, canvas.width if canvas.is_exporting else canvas.height / heatmap_count - 6)
    for _ in range(heatmap_count):
        corner = QPointF(canvas.bounds.right() + 6, 0) if is_wide else QPointF(0, canvas.bounds.bottom() + 6)
        yield QRectF(corner, size)
