"""The heatmap of CKA between two models' layers."""

import math

from PySide6.QtCore import QRectF

from bertology_gui.analyses.embedding_maps.layer_similarity import SimilarityResult
from bertology_gui.plotting.canvas import Canvas, HitTestResult
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.theme import SMALL_FONT_SIZE


def plot_layer_similarity(result: SimilarityResult, selected_cell: tuple[int, int] | None = None) -> Figure:
    """Plot CKA with the first model's layers as rows. A cell's key is its pair of layers."""
    row_model = result.provenance.model_title
    column_model = result.other_provenance.model_title
    baseline = result.shuffled_baseline
    max_margin = (result.upper_bounds - result.lower_bounds).max() / 2
    standardization = "standardised" if result.request.standardize else "not standardised"
    note = (
        f"With the words shuffled, CKA would be {baseline.min():.2f} to {baseline.max():.2f}. The 95% "
        f"intervals reach at most ±{max_margin:.2f}. Dimensions are {standardization}."
    )

    def build_hit(row_layer: int, column_layer: int) -> HitTestResult:
        cell = (row_layer, column_layer)
        tooltip = (
            f"Layer {row_layer} of {row_model} and layer {column_layer} of {column_model}: {result.cka[cell]:.3f} "
            f"({result.lower_bounds[cell]:.3f} to {result.upper_bounds[cell]:.3f}); shuffled, {baseline[cell]:.3f}"
        )
        return HitTestResult(tooltip, key=cell)

    def format_cell(row_layer: int, column_layer: int) -> str:
        return f"{result.cka[row_layer, column_layer]:.2f}"

    def draw_figure(canvas: Canvas) -> None:
        row_count, column_count = result.cka.shape
        selected_layers = selected_cell or ()
        rows = HeatmapAxis(f"Layer of {row_model}", [str(layer) for layer in range(row_count)], selected_layers[:1])
        columns = HeatmapAxis(
            f"Layer of {column_model}", [str(layer) for layer in range(column_count)], selected_layers[1:]
        )
        area = QRectF(0, 0, canvas.width, canvas.height - 40)
        scale = AxisScale("Linear CKA", min(0.8, math.floor(10 * result.cka.min()) / 10), 1)
        bottom = draw_heatmap(
            canvas, result.cka, rows, columns, scale, build_hit, available_area=area, format_cell=format_cell
        )
        canvas.draw_wrapped_text(
            0, bottom + 14, note, SMALL_FONT_SIZE, max(canvas.bounds.width(), min(canvas.width, 420))
        )

    words = result.corpus_sample
    model_titles = row_model if row_model == column_model else f"{row_model} and {column_model}"
    caption = f"Linear CKA between the layers of {model_titles}, on {len(words):,} words of {words.title}."
    return Figure(
        f"Layers on {words.title}", draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.9
    )
