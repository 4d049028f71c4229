"""Plots attention: a grid of all heads, one head's weights, and the query and key vectors of one weight."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainterPath

from bertology_gui.analyses.attention import ROLLOUT_DESCRIPTION, AttentionResult, AttentionStyle, AttentionSummary
from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.plotting.canvas import Canvas, HitTestResult, build_polyline, truncate_text
from bertology_gui.plotting.charts import X_AXIS_HEIGHT, Y_AXIS_WIDTH, AxisScale, Chart
from bertology_gui.plotting.export.tikz import format_tikz_dependency
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.alignment import NO_WORD_ID

_MAX_EDGES = 1500
# Thresholds, as proportions of the full scale. Labelled TikZ arcs need more space than lines.
_MIN_EDGE_WEIGHT = 0.02
_MIN_TIKZ_WEIGHT = 0.25
_MIN_SELECTED_TIKZ_WEIGHT = 0.05


@dataclass(frozen=True)
class HeadPlotOptions:
    """Selects an attention matrix and its style.

    `layer` and `head` count from 1. `source_index` and `target_index` are the selected units' indices, from 0.
    """

    layer: int
    head: int
    summary: AttentionSummary = "head"
    style: AttentionStyle = "lines"
    source_index: int | None = None
    target_index: int | None = None

    @property
    def title(self) -> str:
        return {
            "head": f"Head {self.layer}-{self.head}",
            "mean": f"Mean of layer {self.layer}",
            "rollout": f"Rollout to layer {self.layer}",
        }[self.summary]


def _draw_cross(canvas: Canvas, area: QRectF) -> None:
    for start, end in ((area.topLeft(), area.bottomRight()), (area.topRight(), area.bottomLeft())):
        canvas.draw_path(
            build_polyline([(start.x(), start.y()), (end.x(), end.y())]), canvas.theme.secondary_accent, 2.5
        )


def _draw_selection_frame(canvas: Canvas, grid_area: QRectF, cell_size: int, options: HeadPlotOptions) -> None:
    """Frame the heads that `options` covers: one head, one layer or, for rollout, all layers up to it."""
    frame = QRectF(grid_area)
    if options.summary == "head":
        frame.setLeft(grid_area.left() + (options.head - 1) * cell_size)
        frame.setWidth(cell_size)
    if options.summary != "rollout":
        frame.setTop(grid_area.top() + (options.layer - 1) * cell_size)
    frame.setBottom(grid_area.top() + options.layer * cell_size)
    canvas.draw_rect(frame, None, canvas.theme.secondary_accent, 3, 2)
    canvas.selected_area = QRectF(frame.left(), frame.bottom() - cell_size, cell_size, cell_size)


def plot_head_grid(
    result: AttentionResult, options: HeadPlotOptions | None = None, only_layer: int | None = None
) -> Figure:
    """Plot a thumbnail of each head of `only_layer` (from 1), or of all layers. Ablated heads are crossed out."""
    layers = [only_layer] if only_layer else range(1, len(result.weights) + 1)
    head_count = result.weights.shape[1]

    def hit_test_cell(row_index: int, column_index: int) -> HitTestResult:
        return HitTestResult(
            f"Head {layers[row_index]}-{column_index + 1}", layer=layers[row_index], head=column_index + 1
        )

    def draw_grid(canvas: Canvas) -> None:
        theme = canvas.theme
        left = 38
        top = 36
        cell_size = max(20, int(min((canvas.width - left) / head_count, (canvas.height - top) / len(layers), 70)))
        area = QRectF(left, top, cell_size * head_count, cell_size * len(layers))
        colours = theme.map_sequential_colours(np.sqrt(result.thumbnails))
        canvas.draw_text(area.center().x(), 7, "Head", BODY_FONT_SIZE, alignment="centre")
        canvas.draw_text(7, area.center().y(), "Layer", BODY_FONT_SIZE, alignment="centre", angle=90)
        for head_index in range(head_count):
            x = left + (head_index + 0.5) * cell_size
            canvas.draw_text(x, top - 9, str(head_index + 1), SMALL_FONT_SIZE, theme.secondary_text, "centre")
        for row_index, layer in enumerate(layers):
            y = top + row_index * cell_size
            canvas.draw_text(left - 5, y + cell_size / 2, str(layer), SMALL_FONT_SIZE, theme.secondary_text, "right")
            for head_index in range(head_count):
                thumbnail_area = QRectF(left + head_index * cell_size + 2, y + 2, cell_size - 4, cell_size - 4)
                canvas.draw_image(thumbnail_area, colours[layer - 1, head_index])
                if (layer, head_index + 1) in result.provenance.ablated_heads:
                    _draw_cross(canvas, thumbnail_area)
        if options and canvas.shows_selection:
            _draw_selection_frame(canvas, area, cell_size, options)
        canvas.extend_bounds(area.adjusted(-1, -1, 1, 1))
        canvas.add_hit_grid(area, len(layers), head_count, hit_test_cell)

    caption = (
        f"The attention heads of {result.provenance.model_title} on {quote_text(result.sentence.text)}. In each "
        "thumbnail, "
        f"a row is the attending {result.unit_name}, and shade grows with the square root of the weight."
    )
    return Figure(
        "All heads", draw_grid, partial(result.build_table, only_layer), caption, result.methods_text, aspect_ratio=1
    )


class _AttentionEdge(NamedTuple):
    """The line or arc for one cell of an attention matrix."""

    row_index: int
    column_index: int
    colour: str
    line_width: float


class _HeadRenderer:
    """Draws one attention matrix in any style. Rows and columns index the result's source and target indices."""

    def __init__(self, result: AttentionResult, options: HeadPlotOptions) -> None:
        self._result = result
        self._options = options
        self._weights = result.get_matrix(options.summary, options.layer, options.head)
        self._selected_row = (
            result.source_indices.index(options.source_index) if options.source_index in result.source_indices else None
        )
        self._selected_column = (
            result.target_indices.index(options.target_index) if options.target_index in result.target_indices else None
        )
        # The weights of a mean or a rollout are so small that they would be invisible on a single head's scale.
        self.max_weight = 1.0 if options.summary == "head" else max(0.01, float(self._weights.max()))
        self.edge_indices = np.flatnonzero(self._weights >= _MIN_EDGE_WEIGHT * self.max_weight)
        self.footnotes: list[str] = []
        if len(result.target_indices) < len(result.units):
            self.footnotes.append(self._describe_hidden_weight())

    def _describe_hidden_weight(self) -> str:
        """Return a sentence that gives the proportion of attention on the units that are not displayed."""
        hidden_weights = 1 - self._weights.sum(1)
        description = f"Hidden tokens receive {max(0, hidden_weights.mean()):.0%} of this attention"
        if self._selected_row is not None:
            label = self._format_label(self._result.source_indices[self._selected_row])
            description += f" ({max(0, hidden_weights[self._selected_row]):.0%} for {quote_text(label)})"
        return f"{description}."

    def _format_label(self, unit_index: int) -> str:
        return truncate_text(self._result.units[unit_index].label, 24)

    def _get_label_colour(self, canvas: Canvas, unit_index: int) -> str | None:
        return canvas.theme.secondary_text if self._result.units[unit_index].word_index == NO_WORD_ID else None

    def _build_edges(self, canvas: Canvas) -> list[_AttentionEdge]:
        """Return the `_MAX_EDGES` strongest edges and those of the selected row, in drawing order (weakest first).

        If a unit is selected, the edges of other units are grey and are drawn first.
        """
        theme = canvas.theme
        sorted_indices = self.edge_indices[np.argsort(self._weights.flat[self.edge_indices])].tolist()
        min_rank = len(sorted_indices) - _MAX_EDGES
        background_edges = []
        foreground_edges = []
        for rank, flat_index in enumerate(sorted_indices):
            row_index, column_index = divmod(flat_index, self._weights.shape[1])
            if rank < min_rank and row_index != self._selected_row:
                continue
            weight = float(self._weights[row_index, column_index]) / self.max_weight
            line_width = round(0.7 + 2.3 * weight, 1)
            if self._selected_row is None:
                is_foreground = self._selected_column in (None, column_index)
            else:
                is_foreground = row_index == self._selected_row
            if is_foreground:
                colour = theme.blend_with_background(theme.accent, weight**0.65)
                foreground_edges.append(_AttentionEdge(row_index, column_index, colour, line_width))
            else:
                colour = theme.blend_with_background(theme.secondary_text, 0.06 + 0.3 * weight)
                background_edges.append(_AttentionEdge(row_index, column_index, colour, line_width))
        return background_edges + foreground_edges

    def draw_matrix(self, canvas: Canvas) -> None:
        """Draw the matrix in the selected style, with the footnotes below it."""
        canvas.height -= 24 * len(self.footnotes)
        methods_by_style = {"lines": self._draw_lines, "heatmap": self._draw_heatmap, "arcs": self._draw_arcs}
        bottom = methods_by_style[self._options.style](canvas)
        for footnote in self.footnotes:
            bottom = (
                canvas.draw_wrapped_text(canvas.bounds.left(), bottom + 14, footnote, SMALL_FONT_SIZE, canvas.width)
                - 12
            )

    def to_tikz(self) -> str:
        """Return tikz-dependency source with a labelled arc for each large weight between different units."""
        result = self._result
        has_selection = self._selected_row is not None
        min_weight = (_MIN_SELECTED_TIKZ_WEIGHT if has_selection else _MIN_TIKZ_WEIGHT) * self.max_weight
        unit_indices = sorted({*result.source_indices, *result.target_indices})
        arcs = []
        for row_index, column_index in np.argwhere(self._weights >= min_weight).tolist():
            source_index = result.source_indices[row_index]
            target_index = result.target_indices[column_index]
            if self._selected_row in (None, row_index) and source_index != target_index:
                label = f"{self._weights[row_index, column_index]:.2f}"
                arcs.append(Arc(unit_indices.index(source_index), unit_indices.index(target_index), label))
        source_description = f"{'the selected' if has_selection else 'each'} {result.unit_name}"
        comment = f"{self._options.title}: attention of {min_weight:.2g} or more from {source_description} to others."
        forms = [result.units[unit_index].label for unit_index in unit_indices]
        return format_tikz_dependency(forms, result.sentence.is_right_to_left, ArcSet("", tuple(arcs)), comment=comment)

    def _draw_lines(self, canvas: Canvas) -> float:
        """Draw sources and targets in two columns that are joined by lines, and return the bottom edge."""
        source_indices = self._result.source_indices
        target_indices = self._result.target_indices
        theme = canvas.theme
        top = 22
        row_count = max(len(source_indices), len(target_indices))
        row_height = min(28 if canvas.is_exporting else 38, max(15, (canvas.height - top) / row_count))
        left = max(measure_text_width(self._format_label(unit_index)) for unit_index in source_indices) + 16
        target_width = max(measure_text_width(self._format_label(unit_index)) for unit_index in target_indices) + 16
        right = left + min(300, max(100, canvas.width - left - target_width - 36))
        canvas.draw_text(left - 8, 8, "From", SMALL_FONT_SIZE, theme.secondary_text, "right", is_bold=True)
        canvas.draw_text(right + 8, 8, "To", SMALL_FONT_SIZE, theme.secondary_text, is_bold=True)
        for edge in self._build_edges(canvas):
            start = (left, top + (edge.row_index + 0.5) * row_height)
            end = (right, top + (edge.column_index + 0.5) * row_height)
            canvas.draw_line(start, end, edge.colour, edge.line_width)
        for column_index, unit_index in enumerate(target_indices):
            label = self._format_label(unit_index)
            area = QRectF(right + 2, top + column_index * row_height, target_width + 34, row_height)
            if column_index == self._selected_column:
                canvas.draw_highlight(area)
            canvas.draw_text(right + 8, area.center().y(), label, colour=self._get_label_colour(canvas, unit_index))
            if self._selected_row is not None and (weight := self._weights[self._selected_row, column_index]) >= 0.005:
                canvas.draw_text(
                    area.right() - 4, area.center().y(), f"{weight:.2f}", SMALL_FONT_SIZE, theme.accent, "right"
                )
            canvas.add_hit_area(area, HitTestResult(f"Attention to {quote_text(label)}", target_index=unit_index))
            canvas.extend_bounds(area)
        for row_index, unit_index in enumerate(source_indices):
            label = self._format_label(unit_index)
            area = QRectF(0, top + row_index * row_height, left - 2, row_height)
            if row_index == self._selected_row:
                canvas.draw_highlight(area)
            colour = self._get_label_colour(canvas, unit_index)
            canvas.draw_text(left - 8, area.center().y(), label, colour=colour, alignment="right")
            canvas.add_hit_area(area, HitTestResult(f"Attention from {quote_text(label)}", source_index=unit_index))
            canvas.extend_bounds(area)
        return canvas.bounds.bottom()

    def _draw_heatmap(self, canvas: Canvas) -> float:
        """Draw the matrix as a heatmap, and return the bottom edge."""

        def hit_test_cell(row_index: int, column_index: int) -> HitTestResult:
            source_index = self._result.source_indices[row_index]
            target_index = self._result.target_indices[column_index]
            source_label = quote_text(self._format_label(source_index))
            target_label = quote_text(self._format_label(target_index))
            tooltip = f"From {source_label} to {target_label}: {self._weights[row_index, column_index]:.3f}"
            return HitTestResult(tooltip, source_index=source_index, target_index=target_index)

        def build_axis(title: str, unit_indices: list[int], selected_index: int | None) -> HeatmapAxis:
            labels = [self._format_label(unit_index) for unit_index in unit_indices]
            return HeatmapAxis(title, labels, [] if selected_index is None else [selected_index])

        row_axis = build_axis("From", self._result.source_indices, self._selected_row)
        column_axis = build_axis("To", self._result.target_indices, self._selected_column)
        scale = AxisScale("Attention weight", 0, self.max_weight)
        return draw_heatmap(canvas, self._weights, row_axis, column_axis, scale, hit_test_cell)

    def _draw_arcs(self, canvas: Canvas) -> float:
        """Draw the units in one line with arcs above them, and return the bottom edge."""
        source_indices = self._result.source_indices
        target_indices = self._result.target_indices
        unit_indices = sorted({*source_indices, *target_indices}, reverse=self._result.sentence.is_right_to_left)
        widths = [measure_text_width(self._format_label(unit_index)) + 9 for unit_index in unit_indices]
        has_rotated_labels = 0.8 * sum(widths) > canvas.width
        if has_rotated_labels:
            widths = [max(19, (canvas.width - 50) / len(unit_indices))] * len(unit_indices)
        x_by_unit = dict(zip(unit_indices, (np.cumsum(widths) - np.array(widths) / 2).tolist(), strict=True))
        arc_aspect_ratio = min(0.5, max(60, canvas.height - 100) / sum(widths))
        canvas.extend_bounds(QRectF(0, -arc_aspect_ratio * sum(widths), sum(widths), 1))
        for edge in self._build_edges(canvas):
            start_x = x_by_unit[source_indices[edge.row_index]]
            end_x = x_by_unit[target_indices[edge.column_index]]
            start_x += 5 if end_x >= start_x else -5
            control_height = 1.33 * max(16, arc_aspect_ratio * abs(end_x - start_x))
            path = QPainterPath()
            path.moveTo(start_x, 0)
            path.cubicTo(start_x, -control_height, end_x, -control_height, end_x, -6)
            canvas.draw_path(path, edge.colour, edge.line_width)
            canvas.draw_arrowhead(end_x, 0, 1, edge.colour)
        for unit_index, width in zip(unit_indices, widths, strict=True):
            label = self._format_label(unit_index)
            colour = self._get_label_colour(canvas, unit_index)
            x = x_by_unit[unit_index]
            area = QRectF(x - width / 2, 2, width, measure_text_width(label) + 10 if has_rotated_labels else 22)
            if unit_index == self._options.source_index:
                canvas.draw_highlight(area)
            if has_rotated_labels:
                canvas.draw_text(x, 7, label, colour=colour, alignment="right", angle=90)
            else:
                canvas.draw_text(x, 13, label, colour=colour, alignment="centre")
            canvas.add_hit_area(area, HitTestResult(f"Attention from {quote_text(label)}", source_index=unit_index))
        return canvas.bounds.bottom()


def plot_head(result: AttentionResult, options: HeadPlotOptions, pattern_description: str = "") -> Figure:
    """Plot one attention matrix. `pattern_description` is a footnote on the head's behaviour in a corpus."""
    renderer = _HeadRenderer(result, options)
    if pattern_description:
        renderer.footnotes.append(pattern_description)
    if options.summary == "head" and (options.layer, options.head) in result.provenance.ablated_heads:
        renderer.footnotes.append("This head is ablated: it has these weights, but its output is set to zero.")
    caption = (
        f"{options.title} of {result.provenance.model_title} on {quote_text(result.sentence.text)}, by "
        f"{result.unit_name}."
    )
    if options.style != "heatmap":
        min_weight = _MIN_EDGE_WEIGHT * renderer.max_weight
        caption += f" Lines grow with the weight, from {min_weight:.2g} to {renderer.max_weight:.2g}."
        if len(renderer.edge_indices) > _MAX_EDGES:
            caption += f" Only the {_MAX_EDGES:,} strongest are drawn."
    caption = " ".join([caption, *renderer.footnotes])
    methods_text = result.methods_text
    if options.summary == "rollout":
        methods_text = f"{ROLLOUT_DESCRIPTION} {methods_text}"
    build_table = partial(result.build_table, options.layer, options.head, options.summary)
    exporters_by_suffix = {".tex": renderer.to_tikz}
    return Figure(options.title, renderer.draw_matrix, build_table, caption, methods_text, exporters_by_suffix, 0.8)


def _draw_vector_bars(canvas: Canvas, chart: Chart, vector: np.ndarray) -> None:
    """Draw a bar for each dimension, as one polygon for the positive values and one for the negative."""
    theme = canvas.theme
    for colour, components in ((theme.accent, vector.clip(min=0)), (theme.secondary_accent, vector.clip(max=0))):
        vertices = [
            (chart.map_x(dimension + offset), chart.map_y(height))
            for dimension, component in enumerate(components.tolist(), 1)
            for offset, height in ((-0.4, 0), (-0.4, component), (0.4, component), (0.4, 0))
        ]
        canvas.draw_path(build_polyline(vertices, is_closed=True), None, fill_colour=colour)


def plot_query_key(result: AttentionResult, layer: int, head: int, source_index: int, target_index: int) -> Figure:
    """Plot the query, the key and their elementwise product for the weight between two units."""
    pair = result.get_query_key_pair(layer, head, source_index, target_index)
    labels = (
        f"Query {quote_text(truncate_text(pair.source_label, 12))}",
        f"Key {quote_text(truncate_text(pair.target_label, 12))}",
    )
    vectors = (pair.query, pair.key, pair.query * pair.key)

    def draw_vectors(canvas: Canvas) -> None:
        left = max(Y_AXIS_WIDTH, *(measure_text_width(label, SMALL_FONT_SIZE) + 8 for label in labels))
        row_height = min(50, max(20, (canvas.height - X_AXIS_HEIGHT - 30) / len(vectors)))
        width = max(128, canvas.width - left - 8)
        for row_index, (label, vector) in enumerate(zip((*labels, "Product"), vectors, strict=True)):
            y_limit = float(np.abs(vector).max()) or 1
            x_scale = AxisScale("Dimension" if row_index == len(vectors) - 1 else "", 0.5, len(vector) + 0.5)
            area = QRectF(left, 20 + row_index * row_height, width, row_height - 3)
            chart = Chart(canvas, area, x_scale, AxisScale("", -y_limit, y_limit))
            canvas.draw_text(left - 8, chart.map_y(0), label, SMALL_FONT_SIZE, alignment="right")
            _draw_vector_bars(canvas, chart, vector)
        summary = f"The products sum to {pair.score:.2f}; the softmax makes that a weight of {pair.weight:.3f}."
        canvas.draw_text(0, 6, summary.replace("-", "−"), SMALL_FONT_SIZE, canvas.theme.secondary_text)

    caption = (
        f"The query of the token {quote_text(pair.source_label)} and the key of the token "
        f"{quote_text(pair.target_label)} in "
        f"head {layer}-{head} of {result.provenance.model_title}. Each strip has its own vertical scale."
    )
    return Figure("Query · key", draw_vectors, pair.build_table, caption, result.methods_text, aspect_ratio=0.3)
