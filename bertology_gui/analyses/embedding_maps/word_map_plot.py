"""Plots of a word map: the points under pan and zoom, the label agreement by layer, and the clusters' contents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.embedding_maps.word_map import MapResult
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.corpus_words import NO_LABEL, WordLabels
from bertology_gui.plotting.canvas import (
    Canvas,
    HitTestResult,
    Point,
    PointCloudLayout,
    build_polyline,
    compute_inside_mask,
    truncate_text,
    wrap_text,
)
from bertology_gui.plotting.category_colours import MAX_CATEGORY_COLOURS, build_category_palette, draw_category_legend
from bertology_gui.plotting.charts import DASH_PATTERNS, AxisScale, build_layer_chart
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.point_hit_test import register_point_hit_test
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width

# The first element of a hit's key; the second is a row index or a label code.
POINT_KEY = "point"
LABEL_KEY = "label"
# With at most this many points in view, each is annotated with its word.
_MAX_ANNOTATED_POINT_COUNT = 200
_DENSITY_CELL_SIZE_PX = 28
_MIN_PEAK_POINT_COUNT = 3
# The directions in which an annotation can be offset from its point, in order of preference.
_OFFSET_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True, eq=False)
class MapSelection:
    """The highlighted points. `label_code` is set if they are all the points with that label."""

    row_indexes: np.ndarray
    label_code: int | None = None


@dataclass(frozen=True)
class MapViewport:
    """The visible part of a map. `layer` is fractional during an animation between two layers.

    `shift` is the pan as a proportion of the unzoomed map's longer side, and `lasso` is a polygon in canvas px.
    """

    layer: float
    zoom: float = 1
    shift: Point = (0, 0)
    lasso: tuple[Point, ...] = ()


_extents_by_result: WeakKeyDictionary[MapResult, list[tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()


def _get_extents(result: MapResult) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the centre and size of each layer's bounding box. They are cached, since every frame needs them."""
    if result not in _extents_by_result:
        extents = []
        for projection in result.projections:
            minimum = projection.coordinates.min(0)
            maximum = projection.coordinates.max(0)
            extents.append(((minimum + maximum) / 2, (maximum - minimum).clip(min=1e-6)))
        _extents_by_result[result] = extents
    return _extents_by_result[result]


def _compute_point_cloud(result: MapResult, viewport: MapViewport, plot_area: QRectF) -> PointCloudLayout:
    """Return the points in canvas px. Each layer is scaled to fill `plot_area`, with one scale for both axes."""
    horizontal_margin = 24 if result.corpus_sample else 110
    available_size = np.array([plot_area.width() - horizontal_margin, plot_area.height() - 36]).clip(min=40)
    lower_layer = math.floor(viewport.layer)
    fraction = viewport.layer % 1
    weights_by_layer = {lower_layer: 1 - fraction}
    if fraction:
        weights_by_layer[lower_layer + 1] = fraction
    # The points are complex numbers, since numpy is slow on rows of length two. Conjugation flips the y axis.
    points = np.zeros((len(result.forms.codes), 1), np.complex64)
    map_size = 0.0
    for layer, weight in weights_by_layer.items():
        centre, size = _get_extents(result)[layer]
        scale = weight * float((available_size / size).min())
        layer_points = result.projections[layer].coordinates.view(np.complex64)
        points += (layer_points - complex(*centre)).conj() * (scale * viewport.zoom)
        map_size += scale * float(size.max())
    points += complex(plot_area.center().x(), plot_area.center().y()) + complex(*viewport.shift) * map_size
    return PointCloudLayout(plot_area, points.view(np.float32), map_size)


def _draw_annotations(
    canvas: Canvas, plot_area: QRectF, annotations: Sequence[tuple[str, Point, str]], is_heading: bool
) -> None:
    """Draw each (text, anchor, border colour) at the offset that overlaps no other text and the fewest anchors.

    An annotation with no free position is skipped. A heading is bold and boxed.
    """
    anchors = np.array([anchor for _, anchor, _ in annotations]).reshape(-1, 2)
    # Boxes are rows of left, top, right and bottom.
    occupied_boxes = np.zeros((len(annotations), 4))
    box_count = 0
    padding = 4 if is_heading else 1
    half_height = 7.5 if is_heading else 6.5
    for (text, _, colour), anchor in zip(annotations, anchors, strict=True):
        half_size = np.array([measure_text_width(text, SMALL_FONT_SIZE, is_heading) / 2 + padding, half_height])
        offsets = _OFFSET_DIRECTIONS[2:] * (half_size + 8) if is_heading else _OFFSET_DIRECTIONS * (half_size + 3.5)
        centres = anchor + offsets
        candidates = np.hstack([centres - half_size, centres + half_size])
        obstacles = occupied_boxes[:box_count]
        axis_overlaps = (obstacles[:, :2] < candidates[:, None, 2:]) & (obstacles[:, 2:] > candidates[:, None, :2])
        is_inside = compute_inside_mask(plot_area, candidates[:, :2]) & compute_inside_mask(
            plot_area, candidates[:, 2:]
        )
        is_free = is_inside & ~np.any(axis_overlaps.all(2), 1)
        if not is_free.any():
            continue
        covered_counts = (np.abs(anchors - centres[:, None]) < half_size + 2).all(2).sum(1)
        best_index = np.where(is_free, covered_counts, np.inf).argmin()
        occupied_boxes[box_count] = candidates[best_index]
        box_count += 1
        if is_heading:
            box = QRectF(*candidates[best_index, :2].tolist(), *(2 * half_size).tolist())
            canvas.draw_rect(box, canvas.theme.background.replace("#", "#dd"), colour, 4, 0.8)
        x, y = centres[best_index].tolist()
        canvas.draw_text(x, y, text, SMALL_FONT_SIZE, None, "centre", is_heading)


def _find_density_peaks(plot_area: QRectF, coordinates: np.ndarray, codes: np.ndarray) -> list[tuple[int, Point]]:
    """Return each colour code with the mean of its points in its densest grid cell, if that cell has several."""
    column_count = int(plot_area.width() / _DENSITY_CELL_SIZE_PX) + 1
    row_count = int(plot_area.height() / _DENSITY_CELL_SIZE_PX) + 1
    column_indexes = ((coordinates[:, 0] - plot_area.left()) / _DENSITY_CELL_SIZE_PX).astype(np.intp)
    row_indexes = ((coordinates[:, 1] - plot_area.top()) / _DENSITY_CELL_SIZE_PX).astype(np.intp)
    bin_indexes = (codes * row_count + row_indexes) * column_count + column_indexes

    def sum_by_cell(weights: np.ndarray | None) -> np.ndarray:
        code_count = MAX_CATEGORY_COLOURS + 1
        return np.bincount(bin_indexes, weights, code_count * row_count * column_count).reshape(code_count, -1)

    point_counts = sum_by_cell(None)
    x_sums = sum_by_cell(coordinates[:, 0])
    y_sums = sum_by_cell(coordinates[:, 1])
    peaks = []
    for code, cell_index in enumerate(point_counts[:MAX_CATEGORY_COLOURS].argmax(1)):
        point_count = point_counts[code, cell_index]
        if point_count >= _MIN_PEAK_POINT_COUNT:
            peaks.append((code, (x_sums[code, cell_index] / point_count, y_sums[code, cell_index] / point_count)))
    return peaks


def _draw_legend(canvas: Canvas, labels: WordLabels | None, selection: MapSelection | None) -> float:
    """Draw the clickable legend, with one entry for all labels beyond MAX_COLOURS. Return its bottom edge in px."""
    names = labels.names[:MAX_CATEGORY_COLOURS] if labels else []
    hits = [HitTestResult(f"Pick out {name}", key=(LABEL_KEY, code)) for code, name in enumerate(names)]
    if labels and len(labels.names) > MAX_CATEGORY_COLOURS:
        names.append("Other")
        hits.append(HitTestResult("Pick out the rarer labels", key=(LABEL_KEY, MAX_CATEGORY_COLOURS)))
    return draw_category_legend(canvas, names, hits, selection.label_code if selection else None)


def _draw_map(
    canvas: Canvas, result: MapResult, labels: WordLabels | None, viewport: MapViewport, selection: MapSelection | None
) -> None:
    theme = canvas.theme
    colours = build_category_palette(theme)
    codes = labels.codes.astype(np.intp) if labels else np.zeros(len(result.forms.codes), np.intp)
    codes = np.where(codes == NO_LABEL, MAX_CATEGORY_COLOURS, np.minimum(codes, MAX_CATEGORY_COLOURS))
    top = _draw_legend(canvas, labels, selection)
    # The note's height is measured at layer 0, so that the plot area is the same at every layer.
    note_height = (
        1.4 * SMALL_FONT_SIZE * len(wrap_text(f"{result.describe_layer(0)} 00", SMALL_FONT_SIZE, canvas.width)) + 6
    )
    plot_area = QRectF(0, top, canvas.width, max(120, canvas.height - top - note_height))
    canvas.draw_wrapped_text(
        0, plot_area.bottom() + 11, result.describe_layer(round(viewport.layer)), SMALL_FONT_SIZE, canvas.width
    )
    canvas.point_cloud = _compute_point_cloud(result, viewport, plot_area)
    coordinates = canvas.point_cloud.coordinates
    visible_rows = np.flatnonzero(compute_inside_mask(plot_area, coordinates))
    radius = float(np.interp(len(visible_rows), (300, 2000, 20_000), (3.4, 2.2, 1.2)))
    if selection:
        # All visible points are drawn faded, and then the selected ones in full colour on top.
        selected_rows = selection.row_indexes
        palette = [*colours, *(theme.blend_with_background(colour, 0.22) for colour in colours)]
        draw_order = np.concatenate([visible_rows, selected_rows])
        palette_indexes = np.concatenate([codes[visible_rows] + len(colours), codes[selected_rows]])
        canvas.draw_points(plot_area, coordinates[draw_order], palette, palette_indexes, radius)
        if (
            len(selected_rows) == 1
            and compute_inside_mask(plot_area.adjusted(7, 7, -7, -7), coordinates[selected_rows])[0]
        ):
            x, y = coordinates[selected_rows[0]].tolist()
            canvas.draw_rect(QRectF(x - 6, y - 6, 12, 12), None, theme.foreground, 6, 1.4)
    else:
        canvas.draw_points(plot_area, coordinates, colours, codes, radius)
    canvas.draw_rect(plot_area, None, theme.border, 0, 0.8)
    if labels and len(visible_rows) > _MAX_ANNOTATED_POINT_COUNT:
        peaks = _find_density_peaks(plot_area, coordinates[visible_rows], codes[visible_rows])
        headings = [(truncate_text(labels.names[code], 16), anchor, colours[code]) for code, anchor in peaks]
        _draw_annotations(canvas, plot_area, headings, is_heading=True)
    else:
        annotations = []
        for row_index in visible_rows[:_MAX_ANNOTATED_POINT_COUNT].tolist():
            form = result.display_forms[row_index] if result.display_forms else result.get_word_form(row_index)
            annotations.append((truncate_text(form, 24), coordinates[row_index].tolist(), ""))
        _draw_annotations(canvas, plot_area, annotations, is_heading=False)
    if viewport.lasso and not canvas.is_exporting:
        canvas.draw_path(
            build_polyline(viewport.lasso, is_closed=True),
            theme.foreground,
            1,
            (4, 3),
            theme.accent.replace("#", "#22"),
        )

    def build_hit(row_index: int) -> HitTestResult:
        tooltip = result.get_word_form(row_index)
        if labels and (label := labels.get_label(row_index)):
            tooltip += f" ({label})"
        if result.corpus_sample:
            annotation, _ = result.corpus_sample.locate_row(row_index)
            tooltip += f": {truncate_text(annotation.sentence.text, 200)}"
        return HitTestResult(tooltip, key=(POINT_KEY, row_index))

    register_point_hit_test(canvas, plot_area, coordinates, build_hit)


def plot_word_map(
    result: MapResult, colouring: str | int | None, viewport: MapViewport, selection: MapSelection | None = None
) -> Figure:
    """Plot the words at the viewport's layer, coloured by a task or by a number of clusters."""
    layer = round(viewport.layer)
    labels = None if colouring is None else result.get_labels(colouring, layer)
    word_count = len(result.forms.codes)

    def draw_figure(canvas: Canvas) -> None:
        _draw_map(canvas, result, labels, viewport, selection)

    caption = f"{word_count:,} words of {result.title} at layer {layer} of {result.provenance.model_title}"
    caption += f", coloured by {labels.title[0].lower()}{labels.title[1:]}." if labels else "."
    if viewport.zoom > 1 or any(viewport.shift):
        caption += " Only a part of the map is shown."
    title = f"{word_count:,} words at layer {layer}"
    return Figure(
        title,
        draw_figure,
        partial(result.build_table, colouring, [layer]),
        caption,
        result.methods_text,
        aspect_ratio=1.1,
    )


def plot_label_agreement(result: MapResult, task: str, selected_layer: int | None = None) -> Figure:
    """Plot, by layer, how often a word's nearest eligible neighbour has the same label."""

    def draw_figure(canvas: Canvas) -> None:
        estimates, chance_level = result.compute_agreement(task)
        theme = canvas.theme
        canvas.height = min(canvas.height, 380)
        tooltips = [
            f"Layer {layer}: {estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"
            for layer, estimate in enumerate(estimates)
        ]
        scale = AxisScale("Same label as the nearest other word (%)", 0, 100)
        chart = build_layer_chart(canvas, scale, tooltips, ["Chance"], selected_layer)
        agreement_percentages, lower_bounds, upper_bounds = (
            100 * np.array([estimate[:3] for estimate in estimates])
        ).T.tolist()
        chart.draw_band(lower_bounds, upper_bounds, theme.accent)
        chart.draw_curve(agreement_percentages, "Model", theme.accent)
        chart.draw_curve(
            [100 * chance_level] * len(estimates), "Chance", theme.secondary_text, DASH_PATTERNS[2], has_markers=False
        )
        chart.draw_curve_labels()

    neighbour_description = "another word in another sentence" if result.corpus_sample else "another word"
    caption = (
        f"How often a word of {result.title} has the same label ({result.get_labels(task, 0).title}) as its nearest "
        f"neighbour that is {neighbour_description}, in the full space of each layer of "
        f"{result.provenance.model_title}, among {len(result.landmark_rows):,} words, with 95% intervals."
    )
    return Figure("Clustering", draw_figure, partial(result.build_agreement_table, task), caption, result.methods_text)


def plot_cluster_words(result: MapResult, cluster_count: int, layer: int) -> Figure:
    """List each cluster's size and most frequent words."""
    labels = result.get_labels(cluster_count, layer)
    cluster_sizes = []
    word_summaries = []
    for cluster_id in range(cluster_count):
        row_indexes = np.flatnonzero(labels.codes == cluster_id)
        forms = result.find_most_frequent_forms(row_indexes, 6)
        cluster_sizes.append(len(row_indexes))
        word_summaries.append(" · ".join(truncate_text(form, 16) for form in forms))

    def draw_figure(canvas: Canvas) -> None:
        top = 0.0
        for cluster_id, (name, colour) in enumerate(
            zip(labels.names, build_category_palette(canvas.theme), strict=False)
        ):
            canvas.draw_dot(4, top + 8, 4, colour)
            canvas.draw_text(13, top + 8, f"{name} ({cluster_sizes[cluster_id]:,})", BODY_FONT_SIZE)
            bottom = (
                canvas.draw_wrapped_text(13, top + 24, word_summaries[cluster_id], SMALL_FONT_SIZE, canvas.width - 13)
                - 4
            )
            hit = HitTestResult(f"Pick out {name}", key=(LABEL_KEY, cluster_id))
            canvas.add_hit_area(QRectF(0, top, canvas.width, bottom - top), hit)
            top = bottom

    def build_table() -> Table:
        rows = [(layer, index + 1, cluster_sizes[index], word_summaries[index]) for index in range(cluster_count)]
        return Table(("layer", "cluster", "count", "commonest"), rows)

    caption = (
        f"The commonest words of each cluster in {result.title}, at layer {layer} of {result.provenance.model_title}."
    )
    return Figure("Clusters", draw_figure, build_table, caption, result.methods_text)
