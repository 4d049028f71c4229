"""Scatter plots with a label beside each point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.plotting.canvas import Canvas, HitTestResult, Point
from bertology_gui.plotting.charts import MAX_CHART_HEIGHT, X_AXIS_HEIGHT, Y_AXIS_WIDTH, AxisScale, Chart
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width

# The candidate positions of a label around its point, in order of preference: px, and degrees clockwise from the right.
_LABEL_DISTANCES = (5, 14, 26, 40)
_LABEL_ANGLES = (270, 0, 180, 90, 315, 225, 45, 135, 295, 245, 65, 115)
# A plot with more points is dense: it omits a label that would overlap more than `_MAX_DENSE_OVERLAP` px².
_MAX_SPARSE_POINTS = 30
_MAX_DENSE_OVERLAP = 20
# In px² of overlap.
_OUT_OF_BOUNDS_PENALTY = 500


class PointLabel(NamedTuple):
    """The label and appearance of one point."""

    text: str
    colour: str
    hit: HitTestResult
    is_selected: bool


def build_scatter_chart(
    canvas: Canvas, embedding_2d: np.ndarray, *axis_titles: str, top: float = 8, label_margin: float = 70
) -> tuple[Chart, list[Point]]:
    """Draw axes around `embedding_2d` (points × 2), and return the chart and the points' canvas coordinates.

    Both axes have the same px per unit, so that distances are not distorted. `label_margin` is the horizontal space
    in px that is kept for labels.
    """
    plot_height = max(100, min(canvas.height, MAX_CHART_HEIGHT) - X_AXIS_HEIGHT - top - 2)
    plot_area = QRectF(Y_AXIS_WIDTH, top, max(140, canvas.width - Y_AXIS_WIDTH - 10), plot_height)
    plot_size = np.array([plot_area.width(), plot_area.height()])
    usable_size = (plot_size - (label_margin, 36)).clip(min=60)
    units_per_pixel = max(1e-6, (np.ptp(embedding_2d, 0) / usable_size).max())
    half_range = plot_size / 2 * units_per_pixel
    centre = (embedding_2d.min(0) + embedding_2d.max(0)) / 2
    lower_limits = (centre - half_range).tolist()
    upper_limits = (centre + half_range).tolist()
    x_scale, y_scale = (AxisScale(*fields) for fields in zip(axis_titles, lower_limits, upper_limits, strict=True))
    chart = Chart(canvas, plot_area, x_scale, y_scale)
    return chart, [(chart.map_x(x), chart.map_y(y)) for x, y in embedding_2d.tolist()]


def _compute_overlaps(candidate_boxes: np.ndarray, occupied_boxes: np.ndarray) -> np.ndarray:
    """Return each candidate's total overlap with `occupied_boxes`, in px². A box is (left, top, right, bottom)."""
    top_left = np.maximum(candidate_boxes[:, None, :2], occupied_boxes[:, :2])
    bottom_right = np.minimum(candidate_boxes[:, None, 2:], occupied_boxes[:, 2:])
    return (bottom_right - top_left).clip(min=0).prod(2).sum(1)


def draw_labelled_points(chart: Chart, points: Sequence[Point], point_labels: Sequence[PointLabel]) -> None:
    """Draw `points`, each with its label at the candidate position that minimises overlap plus distance.

    Selected labels are positioned first. A dense plot tries fewer positions, and omits unselected labels that overlap.
    """
    canvas = chart.canvas
    is_dense = len(points) > _MAX_SPARSE_POINTS
    angles = np.radians(_LABEL_ANGLES[:4] if is_dense else _LABEL_ANGLES)
    radii = _LABEL_DISTANCES[:1] if is_dense else _LABEL_DISTANCES
    directions = np.tile(np.stack([np.cos(angles), np.sin(angles)], 1), (len(radii), 1))
    distances = np.repeat(radii, len(angles))
    occupied_boxes = np.array([(x - 4, y - 4, x + 4, y + 4) for x, y in points])
    labelled_points = list(zip(points, point_labels, strict=True))
    for point, point_label in labelled_points:
        canvas.draw_dot(*point, 3.2, point_label.colour)

    for point, point_label in sorted(labelled_points, key=lambda labelled_point: not labelled_point[1].is_selected):
        half_size = np.array([measure_text_width(point_label.text, SMALL_FONT_SIZE) / 2 + 2, 7])
        anchors = point + directions * distances[:, None]
        centres = anchors + np.sign(directions.round(3)) * half_size
        candidate_boxes = np.hstack([centres - half_size, centres + half_size])
        is_out_of_bounds = (
            (candidate_boxes[:, 0] < chart.plot_area.left())
            | (candidate_boxes[:, 2] > canvas.width)
            | (candidate_boxes[:, 3] > chart.plot_area.bottom())
        )
        costs = _compute_overlaps(candidate_boxes, occupied_boxes)
        costs[is_out_of_bounds] += _OUT_OF_BOUNDS_PENALTY
        best_index = (costs + distances).argmin()
        canvas.add_hit_area(QRectF(point[0] - 5, point[1] - 5, 10, 10), point_label.hit)
        if is_dense and costs[best_index] > _MAX_DENSE_OVERLAP and not point_label.is_selected:
            continue
        occupied_boxes = np.vstack([occupied_boxes, candidate_boxes[best_index]])
        label_area = QRectF(*candidate_boxes[best_index, :2].tolist(), *(2 * half_size).tolist())
        if point_label.is_selected:
            canvas.draw_highlight(label_area)
        if distances[best_index] > _LABEL_DISTANCES[0]:
            canvas.draw_line(point, tuple(anchors[best_index].tolist()), canvas.theme.secondary_text, 0.5)
        canvas.draw_text(
            label_area.center().x(), label_area.center().y(), point_label.text, SMALL_FONT_SIZE, alignment="centre"
        )
        canvas.add_hit_area(label_area, point_label.hit)
