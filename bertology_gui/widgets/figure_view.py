"""The widget that shows a figure, scaled to fit, and handles clicks and arrow keys."""

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QShowEvent, QTransform
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QToolTip

from bertology_gui.plotting.canvas import CANVAS_MARGIN, Canvas, HitTestResult
from bertology_gui.plotting.figure import Figure
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.primitives import format_tooltip

_STEPS_BY_KEY = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}
# A figure that is too large is scaled down to this factor at most, and scrolls if that is not enough.
_MIN_SCALE = 0.78
# The scale at which a figure of at most two lines, in px, is laid out again to see whether it fits on one.
_COMPACT_SCALE = 0.88
_MAX_TWO_LINE_HEIGHT = 320


class FigureView(QGraphicsView):
    """Draws a figure. With `fit_to_content`, its size hint is the height that the figure needs."""

    target_clicked = Signal(object)
    step_requested = Signal(int, int)

    def __init__(self, appearance: Appearance, fit_to_content: bool) -> None:
        super().__init__()
        self._appearance = appearance
        self._fits_to_content = fit_to_content
        self._figure: Figure | None = None
        self._scene: QGraphicsScene | None = None
        self._layout_key: tuple[object, ...] = ()
        self._content_height = 60
        self._has_overlay = False
        self._overlay_timer = QTimer(self, singleShot=True, interval=250)
        self._overlay_timer.timeout.connect(self._show_overlay)
        self.canvas: Canvas | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMouseTracking(True)
        self.setMinimumSize(60, 40)
        self.setAlignment(
            Qt.AlignmentFlag.AlignTop
            | (Qt.AlignmentFlag.AlignLeft if fit_to_content else Qt.AlignmentFlag.AlignHCenter)
        )
        appearance.changed.connect(self._draw_figure)

    def sizeHint(self) -> QSize:
        return QSize(200, self._content_height if self._fits_to_content else 100)

    def set_figure(self, figure: Figure) -> None:
        self._figure = figure
        self._has_overlay = False
        self._overlay_timer.stop()
        self.setAccessibleDescription(figure.caption)
        self._draw_figure()

    def mark_outdated(self) -> None:
        """Fade the figure out, after a delay that prevents flicker when its replacement arrives quickly."""
        if self._figure and not self.isVisible():
            self._show_overlay()
        elif self._figure:
            self._overlay_timer.start()
        self._figure = None

    def _show_overlay(self) -> None:
        self._has_overlay = True
        self.viewport().update()

    def _build_canvas(self, figure: Figure, scale: float) -> Canvas:
        width, height = (
            length / self._appearance.zoom / scale - 2 * CANVAS_MARGIN - 4 for length in (self.width(), self.height())
        )
        canvas = Canvas(self._appearance.theme, width, height)
        figure.draw_on(canvas)
        return canvas

    def _draw_figure(self) -> None:
        theme = self._appearance.theme
        zoom = self._appearance.zoom
        layout_key = (self._figure, theme, zoom, self.width(), None if self._fits_to_content else self.height())
        if self._figure is None or not self.isVisible():
            return
        scroll_bars = self.horizontalScrollBar(), self.verticalScrollBar()
        scroll_offsets = [scroll_bar.value() - scroll_bar.minimum() for scroll_bar in scroll_bars]
        if layout_key != self._layout_key:
            self._layout_key = layout_key
            self.canvas = self._build_canvas(self._figure, 1)
            if (
                self._fits_to_content
                and self.canvas.bounds.width() > _COMPACT_SCALE * self.canvas.width
                and self.canvas.bounds.height() < _MAX_TWO_LINE_HEIGHT
            ):
                # A slightly smaller scale is better than a second line for the last word or two.
                compact_canvas = self._build_canvas(self._figure, _COMPACT_SCALE)
                if compact_canvas.bounds.height() < 0.6 * self.canvas.bounds.height():
                    self.canvas = compact_canvas
            scene = self.canvas.build_scene()
            self.setScene(scene)
            self._scene = scene
            if self._fits_to_content:
                self._content_height = round(scene.height() * zoom) + 4
                self.updateGeometry()
        self._update_scale()
        for scroll_bar, offset in zip(scroll_bars, scroll_offsets, strict=True):
            scroll_bar.setValue(scroll_bar.minimum() + offset)
        if self.canvas and (area := self.canvas.selected_area):
            # The top comes last, so that it stays visible if the area is taller than the view.
            for corner in (area.bottomRight(), area.topLeft()):
                self.ensureVisible(QRectF(corner, corner), 12, 6)

    def _update_scale(self) -> None:
        assert self._scene
        zoom = self._appearance.zoom
        width_scale = (self.width() - 3) / (self._scene.width() * zoom)
        height_scale = (self.height() - 3) / (self._scene.height() * zoom)
        scale = min(width_scale, height_scale, 1)
        # At a larger zoom the figure may shrink further, or a small screen would show only a corner of each figure.
        min_scale = _MIN_SCALE / max(1, zoom) ** 0.6
        if scale < min_scale:
            scale_with_scroll_bar = width_scale * (1 - (self.verticalScrollBar().sizeHint().width() + 1) / self.width())
            scale = min(1, scale_with_scroll_bar) if scale_with_scroll_bar >= min_scale else min_scale + 0.1
        self.setTransform(QTransform.fromScale(zoom * scale, zoom * scale))

    def drawForeground(self, painter: QPainter, area: QRectF | QRect) -> None:
        if self._has_overlay:
            overlay_color = QColor(self._appearance.theme.background)
            overlay_color.setAlpha(225)
            painter.fillRect(area, overlay_color)

    def _hit_test(self, position: QPoint) -> HitTestResult | None:
        return self.canvas.find_hit(self.mapToScene(position)) if self.canvas and self._figure else None

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._draw_figure()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._draw_figure()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (hit := self._hit_test(event.position().toPoint())):
            self.target_clicked.emit(hit)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_over_target = self._hit_test(event.position().toPoint()) is not None
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_over_target else Qt.CursorShape.ArrowCursor)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        hit = self._hit_test(event.pos())
        QToolTip.showText(event.globalPos(), format_tooltip(hit.tooltip) if hit else "", self)
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _STEPS_BY_KEY.get(Qt.Key(event.key())):
            self.step_requested.emit(*step)
        else:
            super().keyPressEvent(event)
