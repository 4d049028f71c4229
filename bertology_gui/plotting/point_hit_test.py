"""Hit testing for the points of a scatter plot."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult

_HIT_RADIUS_PX = 7


def register_point_hit_test(
    canvas: Canvas, plot_area: QRectF, coordinates: np.ndarray, build_hit: Callable[[int], HitTestResult]
) -> None:
    """Make `plot_area` report the point nearest to the cursor. `coordinates` has shape (points, 2), in px.

    `build_hit` receives the index of that point.
    """

    def find_hit(cursor: QPointF) -> HitTestResult | None:
        squared_distances = np.square(coordinates[:, 0] - cursor.x()) + np.square(coordinates[:, 1] - cursor.y())
        point_index = int(squared_distances.argmin())
        return build_hit(point_index) if squared_distances[point_index] <= _HIT_RADIUS_PX**2 else None

    canvas.add_hit_handler(plot_area, find_hit)
