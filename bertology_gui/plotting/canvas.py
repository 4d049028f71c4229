"""The drawing surface of figures: plain text and shapes in a graphics scene, with hit testing.

All coordinates and sizes are in px, with y increasing downwards. Colours are hexadecimal strings.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from bertology_gui.plotting.theme import BODY_FONT_SIZE, Theme, get_font, measure_text_width

type Alignment = Literal["left", "centre", "right"]
Point = tuple[float, float]
# The area that is painted, and the function that paints it.
type _PaintOperation = tuple[QRectF, Callable[[QPainter], None]]

CANVAS_MARGIN = 6
# A heatmap with more cells is exported as a lossless image, since rectangles would take megabytes.
_MAX_VECTOR_CELLS = 70 * 70
_MAX_LABEL_LENGTH = 60
# More points than this are drawn as one image.
_MAX_SCREEN_VECTOR_POINTS = 2000
_MAX_EXPORT_VECTOR_POINTS = 10_000
# Image pixels for each canvas px in an export.
_EXPORT_IMAGE_SCALE = 4


@dataclass(frozen=True)
class HitTestResult:
    """What a figure shows at a point.

    `source_index` and `target_index` are units (words or tokens) of an attention result; `key` identifies a bar or
    a cell. Indexes count from 0, heads from 1, and layer 0 is the embeddings.
    """

    tooltip: str = ""
    word_index: int | None = None
    layer: int | None = None
    head: int | None = None
    source_index: int | None = None
    target_index: int | None = None
    key: Any = None


class PointCloudLayout(NamedTuple):
    """An embedding map as drawn: its plot area, its points' coordinates (points × 2), and its size before zooming."""

    plot_area: QRectF
    coordinates: np.ndarray
    unzoomed_size: float


@cache
def get_pen(colour: str | None, width: float = 1.0, dashes: tuple[float, ...] = ()) -> QPen:
    """Return a cached pen, which draws nothing if `colour` is None. `dashes` is in multiples of `width`."""
    if colour is None:
        return QPen(Qt.PenStyle.NoPen)
    line_pen = QPen(QColor(colour), width)
    line_pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    line_pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if dashes:
        line_pen.setDashPattern(dashes)
    return line_pen


@cache
def _get_brush(colour: str | None) -> QBrush:
    return QBrush(QColor(colour)) if colour else QBrush()


def truncate_text(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Return `text` cut to `max_length` characters, the last of which is an ellipsis if any were removed."""
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def wrap_text(text: str, font_size: int, max_width: float) -> list[str]:
    """Split `text` at spaces into lines of at most `max_width` px. A longer word is not broken."""
    lines: list[str] = []
    for word in text.split():
        if lines and measure_text_width(f"{lines[-1]} {word}", font_size) <= max_width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def build_polyline(points: Sequence[Point], is_closed: bool = False) -> QPainterPath:
    """Return the path that joins `points` with straight segments."""
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*point) for point in points]))
    if is_closed:
        path.closeSubpath()
    return path


def compute_inside_mask(area: QRectF, coordinates: np.ndarray) -> np.ndarray:
    """Return a boolean mask of the rows of `coordinates` (points × 2) that lie in `area` or on its edge."""
    x, y = coordinates.T
    return (x >= area.left()) & (x <= area.right()) & (y >= area.top()) & (y <= area.bottom())


class _BatchItem(QGraphicsItem):
    """One item for all paint operations, since hundreds of separate items would take longer than a frame to build."""

    def __init__(self, operations: list[_PaintOperation], bounds: QRectF) -> None:
        super().__init__()
        self._operations = operations
        self._bounds = bounds
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, option: Any, widget: Any = None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        exposed_area = option.exposedRect.adjusted(-CANVAS_MARGIN, -CANVAS_MARGIN, CANVAS_MARGIN, CANVAS_MARGIN)
        for area, paint_function in self._operations:
            if exposed_area.intersects(area):
                paint_function(painter)


class Canvas:
    """Collects a figure's shapes and hit areas.

    `width` and `height` are the available size; a figure may use less, or more if it must. `bounds` is the area used.
    """

    def __init__(self, theme: Theme, width: float, height: float, is_exporting: bool = False) -> None:
        self.theme = theme
        self.width = width
        self.height = height
        self.is_exporting = is_exporting
        self.bounds = QRectF()
        self.selected_area: QRectF | None = None
        self.point_cloud: PointCloudLayout | None = None
        # The smallest scale factor of any figure that is inset in this one.
        self.min_inset_scale = 1.0
        self._operations: list[_PaintOperation] = []
        self._items: list[QGraphicsItem] = []
        self._hit_handlers: list[tuple[QRectF, Callable[[QPointF], HitTestResult | None]]] = []

    @property
    def shows_selection(self) -> bool:
        """Whether the theme's selection colour differs from its background."""
        return self.theme.selection != self.theme.background

    @property
    def available_area(self) -> QRectF:
        """The rectangle of the available size."""
        return QRectF(0, 0, self.width, self.height)

    def build_scene(self) -> QGraphicsScene:
        """Finish drawing and return the scene. The canvas owns the items, so it must outlive the scene's use."""
        scene = QGraphicsScene()
        scene.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        scene.setSceneRect(self.bounds.adjusted(-CANVAS_MARGIN, -CANVAS_MARGIN, CANVAS_MARGIN, CANVAS_MARGIN))
        self._items.insert(0, _BatchItem(self._operations, scene.sceneRect()))
        for item in self._items:
            scene.addItem(item)
        return scene

    def add_item(self, item: QGraphicsItem, area: QRectF) -> None:
        """Add a graphics item that covers `area`, above all shapes."""
        self._items.append(item)
        self.extend_bounds(area)

    def extend_bounds(self, area: QRectF) -> None:
        """Extend `bounds` to include `area`."""
        self.bounds = self.bounds.united(area)

    def _add_operation(self, area: QRectF, paint_function: Callable[[QPainter], None]) -> None:
        self.extend_bounds(area)
        self._operations.append((area, paint_function))

    def draw_text(
        self,
        x: float,
        y: float,
        text: str,
        font_size: int = BODY_FONT_SIZE,
        colour: str | None = None,
        alignment: Alignment = "left",
        is_bold: bool = False,
        angle: float = 0,
    ) -> QRectF:
        """Draw one line of plain text, never markup, and return its bounding rectangle.

        `y` is the middle of the line. `angle` rotates it anticlockwise about (x, y), in degrees.
        """
        width = measure_text_width(text, font_size, is_bold)
        x_offset = {"left": 0, "centre": -width / 2, "right": -width}[alignment]
        text_font = get_font(font_size, is_bold)
        text_pen = get_pen(colour or self.theme.foreground)
        baseline_offset = 0.36 * font_size

        def paint_text(painter: QPainter) -> None:
            painter.setFont(text_font)
            painter.setPen(text_pen)
            if angle:
                painter.save()
                painter.translate(x, y)
                painter.rotate(-angle)
                painter.drawText(QPointF(x_offset, baseline_offset), text)
                painter.restore()
            else:
                painter.drawText(QPointF(x + x_offset, y + baseline_offset), text)

        area = QRectF(x + x_offset, y - 0.7 * font_size, width, 1.4 * font_size)
        if angle:
            direction_x = math.cos(math.radians(angle))
            direction_y = -math.sin(math.radians(angle))
            endpoints = (
                QPointF(x + distance * direction_x, y + distance * direction_y)
                for distance in (x_offset, x_offset + width)
            )
            area = (
                QRectF(*endpoints).normalized().adjusted(-font_size / 2, -font_size / 2, font_size / 2, font_size / 2)
            )
        self._add_operation(area, paint_text)
        return area

    def draw_wrapped_text(self, x: float, y: float, text: str, font_size: int, max_width: float) -> float:
        """Draw `text` in the secondary text colour, wrapped to `max_width`, and return the y of the following line."""
        for line in wrap_text(text, font_size, max_width):
            self.draw_text(x, y, line, font_size, self.theme.secondary_text)
            y += 1.4 * font_size
        return y

    def draw_rect(
        self,
        area: QRectF,
        fill_colour: str | None,
        outline_colour: str | None = None,
        corner_radius: float = 0,
        line_width: float = 1.0,
    ) -> None:
        """Draw a rectangle with rounded corners. A colour of None omits the fill or the outline."""
        brush = _get_brush(fill_colour)
        outline_pen = get_pen(outline_colour, line_width)

        def paint_rect(painter: QPainter) -> None:
            painter.setBrush(brush)
            painter.setPen(outline_pen)
            painter.drawRoundedRect(area, corner_radius, corner_radius)

        self._add_operation(area, paint_rect)

    def draw_highlight(self, area: QRectF) -> None:
        """Fill `area` with the selection colour and make it `selected_area`, to which the window scrolls."""
        self.draw_rect(area, self.theme.selection, corner_radius=4)
        self.selected_area = area

    def draw_path(
        self,
        path: QPainterPath,
        colour: str | None,
        line_width: float = 1.0,
        dashes: tuple[float, ...] = (),
        fill_colour: str | None = None,
    ) -> None:
        """Draw `path`. A colour of None omits the line or the fill."""
        line_pen = get_pen(colour, line_width, dashes)
        brush = _get_brush(fill_colour)

        def paint_path(painter: QPainter) -> None:
            painter.setBrush(brush)
            painter.setPen(line_pen)
            painter.drawPath(path)

        self._add_operation(
            path.boundingRect().adjusted(-line_width / 2, -line_width / 2, line_width / 2, line_width / 2), paint_path
        )

    def draw_line(
        self, start: Point, end: Point, colour: str, line_width: float = 1.0, dashes: tuple[float, ...] = ()
    ) -> None:
        """Draw a straight line from `start` to `end`."""
        self.draw_path(build_polyline([start, end]), colour, line_width, dashes)

    def draw_dot(self, x: float, y: float, radius: float, colour: str) -> None:
        """Draw a filled circle centred on (x, y)."""
        self.draw_rect(QRectF(x - radius, y - radius, 2 * radius, 2 * radius), colour, corner_radius=radius)

    def draw_arrowhead(self, x: float, y: float, direction: int, colour: str) -> None:
        """Draw an arrowhead with its tip at (x, y), pointing down if `direction` is 1 and up if it is -1."""
        base_y = y - 7 * direction
        self.draw_path(
            build_polyline([(x, y), (x - 3.2, base_y), (x + 3.2, base_y)], is_closed=True), None, fill_colour=colour
        )

    def draw_colour_grid(self, area: QRectF, colours: np.ndarray) -> None:
        """Draw `colours` (rows × columns × 3 RGB bytes) over `area`; a small grid is exported as rectangles."""
        row_count, column_count = colours.shape[:2]
        if not self.is_exporting or row_count * column_count > _MAX_VECTOR_CELLS:
            self.draw_image(area, colours)
            return
        cell_width = area.width() / column_count
        cell_height = area.height() / row_count
        for row_index, row_colours in enumerate(colours.tolist()):
            row_top = area.top() + row_index * cell_height
            column_index = 0
            for colour, equal_cells in groupby(row_colours):
                run_area = QRectF(area.left() + column_index * cell_width, row_top, 0, cell_height)
                column_index += len(list(equal_cells))
                run_area.setRight(area.left() + column_index * cell_width)
                # Each rectangle extends under the next, or viewers show hairline gaps between them.
                self.draw_rect(run_area.adjusted(0, 0, 1, 1).intersected(area), QColor(*colour).name())

    def draw_image(self, area: QRectF, colours: np.ndarray) -> None:
        """Draw `colours` (rows × columns × 3 RGB bytes) as a raster image stretched over `area`."""
        if self.is_exporting:
            # Viewers interpolate when they enlarge an image, so it is enlarged here first.
            scale_factor = math.ceil(_EXPORT_IMAGE_SCALE * area.width() / colours.shape[1])
            colours = colours.repeat(scale_factor, 0).repeat(scale_factor, 1)
        row_count, column_count = colours.shape[:2]
        image = QImage(colours.tobytes(), column_count, row_count, 3 * column_count, QImage.Format.Format_RGB888)
        image = image.convertToFormat(QImage.Format.Format_RGB32)
        self._add_operation(area, lambda painter: painter.drawImage(area, image))

    def draw_points(
        self, area: QRectF, coordinates: np.ndarray, palette: Sequence[str], colour_indexes: np.ndarray, radius: float
    ) -> None:
        """Draw a dot for each row of `coordinates` (points × 2) that fits in `area`; later dots cover earlier ones.

        `colour_indexes` has each point's index into `palette`.
        """
        is_visible = compute_inside_mask(area.adjusted(radius, radius, -radius, -radius), coordinates)
        coordinates = coordinates[is_visible]
        colour_indexes = colour_indexes[is_visible]

        def paint_circles(painter: QPainter) -> None:
            painter.setPen(get_pen(None))
            for (x, y), colour_index in zip(coordinates.tolist(), colour_indexes.tolist(), strict=True):
                painter.setBrush(_get_brush(palette[colour_index]))
                painter.drawEllipse(QPointF(x, y), radius, radius)

        def paint_raster(painter: QPainter) -> None:
            scale = _EXPORT_IMAGE_SCALE if self.is_exporting else painter.deviceTransform().m11()
            width = round(area.width() * scale)
            height = round(area.height() * scale)
            pixels = np.full(height * width, QColor(self.theme.background).rgb(), np.uint32)
            pixel_columns = ((coordinates[:, 0] - area.left()) * scale).astype(np.intp)
            pixel_rows = ((coordinates[:, 1] - area.top()) * scale).astype(np.intp)
            offsets = np.arange(-int(radius * scale), int(radius * scale) + 1)
            disc_offsets = (offsets[:, None] * width + offsets)[np.hypot(offsets[:, None], offsets) <= radius * scale]
            pixel_indexes = (pixel_rows * width + pixel_columns)[:, None] + disc_offsets
            point_colours = np.array([QColor(colour).rgb() for colour in palette], np.uint32)[colour_indexes]
            pixels.put(pixel_indexes, point_colours.repeat(len(disc_offsets)), mode="clip")
            painter.drawImage(area, QImage(pixels.data, width, height, QImage.Format.Format_RGB32).copy())

        max_vector_points = _MAX_EXPORT_VECTOR_POINTS if self.is_exporting else _MAX_SCREEN_VECTOR_POINTS
        self._add_operation(area, paint_circles if len(coordinates) <= max_vector_points else paint_raster)

    def add_hit_handler(self, area: QRectF, get_hit: Callable[[QPointF], HitTestResult | None]) -> None:
        """Answer hit tests in `area` with `get_hit(point)`."""
        self._hit_handlers.append((area, get_hit))

    def add_hit_area(self, area: QRectF, hit: HitTestResult) -> None:
        """Answer hit tests in `area` with `hit`."""
        self.add_hit_handler(area, lambda _: hit)

    def add_hit_grid(
        self, area: QRectF, row_count: int, column_count: int, get_hit: Callable[[int, int], HitTestResult]
    ) -> None:
        """Divide `area` into equal cells, and answer hit tests with `get_hit(row_index, column_index)`, from 0."""

        def get_cell_hit(point: QPointF) -> HitTestResult:
            row_index = int((point.y() - area.top()) / area.height() * row_count)
            column_index = int((point.x() - area.left()) / area.width() * column_count)
            return get_hit(min(row_index, row_count - 1), min(column_index, column_count - 1))

        self.add_hit_handler(area, get_cell_hit)

    def find_hit(self, point: QPointF) -> HitTestResult | None:
        """Return the answer of the most recently added hit area that contains `point`, or None."""
        for area, get_hit in reversed(self._hit_handlers):
            if area.contains(point):
                return get_hit(point)
        return None
