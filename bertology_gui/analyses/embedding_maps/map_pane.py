"""Panning, zooming, lasso selection and layer animation for a map of words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, QObject, QPointF, Qt, QVariantAnimation
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from bertology_gui.analyses.embedding_maps.word_map import MapResult
from bertology_gui.plotting.canvas import Point
from bertology_gui.widgets.figure_panel import FigurePanel
lazy from bertology_gui.analyses.embedding_maps.word_map_plot import MapSelection, MapViewport, plot_word_map

_LAYER_ANIMATION_MS = 450
_MAX_ZOOM = 2000
_MIN_DRAG_PX = 4
_ZOOM_FACTORS_BY_KEY = {Qt.Key.Key_Plus: 1.5, Qt.Key.Key_Equal: 1.5, Qt.Key.Key_Minus: 1 / 1.5}
_PAN_STEPS_BY_KEY = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


def find_points_in_polygon(coordinates: np.ndarray, vertices: Sequence[Point]) -> np.ndarray:
    """Return a boolean mask of the `coordinates`, shape (n, 2), inside the polygon, by the even-odd rule."""
    x, y = np.ascontiguousarray(coordinates.T)
    is_inside = np.zeros(len(coordinates), bool)
    for (x1, y1), (x2, y2) in zip(vertices, [*vertices[1:], vertices[0]], strict=True):
        if y1 != y2:
            is_inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return is_inside


class MapPane(QObject):
    """Handles the mouse and keys of a map's panel.

    `on_lasso` receives the row indexes inside a lasso, and an empty array for a click on the background.
    """

    def __init__(
        self, panel: FigurePanel, on_lasso: Callable[[np.ndarray], None], is_lasso_mode: Callable[[], bool]
    ) -> None:
        super().__init__(panel)
        self._panel = panel
        self._view = panel.figure_view
        self._on_lasso = on_lasso
        self._is_lasso_mode = is_lasso_mode
        self.result: MapResult | None = None
        self.selected_points: MapSelection | None = None
        self.viewport = MapViewport(0)
        self._colouring: str | int | None = None
        self._layer = 0
        self._drag_start: tuple[QPointF, MapViewport, bool] | None = None
        self._is_dragging = False
        self.animation = QVariantAnimation(self)
        self.animation.setEasingCurve(QEasingCurve.Type.InOutSine)
        self.animation.valueChanged.connect(lambda layer: self._update_viewport(layer=layer))
        for widget in (self._view, self._view.viewport()):
            widget.installEventFilter(self)

    def show_map(self, result: MapResult, colouring: str | int | None, layer: int) -> None:
        if result is not self.result:
            self.clear_map()
            self.result = result
            self.viewport = MapViewport(layer)
            self._layer = layer
        if colouring != self._colouring and self.selected_points:
            self.selected_points = MapSelection(self.selected_points.row_indexes)
        self._colouring = colouring
        if layer != self._layer:
            self._layer = layer
            start_layer = float(self.viewport.layer)
            self.animation.stop()
            self.animation.blockSignals(True)
            self.animation.setKeyValues([(0.0, start_layer), (1.0, float(layer))])
            self.animation.setDuration(round(_LAYER_ANIMATION_MS * math.sqrt(abs(layer - start_layer))))
            self.animation.blockSignals(False)
            self.animation.start()
        self._update_viewport()

    def clear_map(self) -> None:
        self.animation.stop()
        self.result = None
        self.selected_points = None
        self._drag_start = None

    def select_points(self, selected_points: MapSelection | None) -> None:
        self.selected_points = selected_points
        self._update_viewport()

    def reset_zoom(self) -> None:
        self._update_viewport(zoom=1, shift=(0, 0))

    def _update_viewport(self, **changes: object) -> None:
        self.viewport = replace(self.viewport, **changes)  # type: ignore[arg-type]
        if self.result:
            self._panel.show_figure(plot_word_map, self.result, self._colouring, self.viewport, self.selected_points)

    def _zoom_by(self, factor: float, anchor: Point = (0, 0)) -> None:
        """Zoom by `factor` around `anchor`, which has the same units as the viewport's shift."""
        factor = min(max(self.viewport.zoom * factor, 1), _MAX_ZOOM) / self.viewport.zoom
        shift = tuple(
            anchor_offset + (offset - anchor_offset) * factor
            for offset, anchor_offset in zip(self.viewport.shift, anchor, strict=True)
        )
        zoom = round(self.viewport.zoom * factor, 6)
        self._update_viewport(zoom=zoom, shift=shift if zoom > 1 else (0, 0))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent | QWheelEvent | QKeyEvent):
            return False
        if not (self.result and self._panel.figure and self._view.canvas and self._view.canvas.point_cloud):
            return False
        if isinstance(event, QKeyEvent):
            return event.type() == QEvent.Type.KeyPress and self._handle_key(event)
        if watched is self._view:
            return False
        plot_rect, _, pixels_per_unit = self._view.canvas.point_cloud
        position = self._view.mapToScene(event.position().toPoint())
        if isinstance(event, QWheelEvent):
            anchor = (position - plot_rect.center()) / pixels_per_unit
            self._zoom_by(1.3 ** (event.angleDelta().y() / 120), (anchor.x(), anchor.y()))
        elif event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            if event.button() != Qt.MouseButton.LeftButton or not plot_rect.contains(position):
                return False
            is_lasso = self._is_lasso_mode() != bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._drag_start = (position, self.viewport, is_lasso)
            self._is_dragging = False
        elif not self._drag_start:
            return False
        elif event.type() == QEvent.Type.MouseMove:
            self._handle_drag(position)
        else:
            self._handle_release(position)
        return True

    def _handle_key(self, event: QKeyEvent) -> bool:
        key = Qt.Key(event.key())
        if key in _ZOOM_FACTORS_BY_KEY:
            self._zoom_by(_ZOOM_FACTORS_BY_KEY[key])
        elif key in _PAN_STEPS_BY_KEY and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._update_viewport(
                shift=tuple(
                    offset + step / 8 for offset, step in zip(self.viewport.shift, _PAN_STEPS_BY_KEY[key], strict=True)
                )
            )
        elif key == Qt.Key.Key_0:
            self.reset_zoom()
        else:
            return False
        return True

    def _handle_drag(self, position: QPointF) -> None:
        assert self._drag_start and self._view.canvas and self._view.canvas.point_cloud
        start_position, start_viewport, is_lasso = self._drag_start
        plot_rect, _, pixels_per_unit = self._view.canvas.point_cloud
        self._is_dragging |= (position - start_position).manhattanLength() > _MIN_DRAG_PX
        if self._is_dragging and is_lasso:
            vertex = (
                min(max(position.x(), plot_rect.left()), plot_rect.right()),
                min(max(position.y(), plot_rect.top()), plot_rect.bottom()),
            )
            self._update_viewport(lasso=(*(self.viewport.lasso or [(start_position.x(), start_position.y())]), vertex))
        elif self._is_dragging:
            displacement = (position - start_position) / pixels_per_unit
            self._update_viewport(
                shift=(start_viewport.shift[0] + displacement.x(), start_viewport.shift[1] + displacement.y())
            )

    def _handle_release(self, position: QPointF) -> None:
        canvas = self._view.canvas
        lasso = self.viewport.lasso
        self._drag_start = None
        assert canvas and canvas.point_cloud
        if lasso:
            self._update_viewport(lasso=())
            self._on_lasso(np.flatnonzero(find_points_in_polygon(canvas.point_cloud.coordinates, lasso)))
        elif not self._is_dragging and (hit := canvas.find_hit(position)):
            self._view.target_clicked.emit(hit)
        elif not self._is_dragging:
            self._on_lasso(np.zeros(0, int))
