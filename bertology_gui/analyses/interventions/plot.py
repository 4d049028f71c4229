"""Plots intervention effects as heatmaps: ablation by layer and head, and patching by word and layer."""

from collections.abc import Callable

import numpy as np

from bertology_gui.analyses.interventions import AblationResult, PatchingResult
from bertology_gui.engine.inputs import HeadId
from bertology_gui.plotting.canvas import Canvas, HitTestResult
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, build_head_axes, draw_heatmap
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import SMALL_FONT_SIZE
from bertology_gui.text.formatting import format_signed
from bertology_gui.text.sentence import BLANK

ABLATION_TITLE = "Head ablation"
PATCHING_TITLE = "Activation patching from B"


def _draw_changes(
    canvas: Canvas,
    changes: np.ndarray,
    axes: tuple[HeatmapAxis, HeatmapAxis],
    hit_test_cell: Callable[[int, int], HitTestResult],
    footnote: str,
) -> None:
    """Draw a heatmap of `changes` (bits). Large values are printed, which also shows their sign in greyscale."""
    colour_limit = max(0.1, float(np.abs(changes).max()))
    min_printed_change = max(0.05, colour_limit / 6)
    decimal_count = 1 if colour_limit < 10 else 0

    def format_cell(row_index: int, column_index: int) -> str:
        change = changes[row_index, column_index]
        return format_signed(change, decimal_count) if abs(change) > min_printed_change else ""

    area = canvas.available_area.adjusted(0, 0, 0, -44)
    scale = AxisScale("Change (bits)", -colour_limit, colour_limit)
    bottom = draw_heatmap(canvas, changes, *axes, scale, hit_test_cell, available_area=area, format_cell=format_cell)
    canvas.draw_wrapped_text(0, bottom + 16, footnote, SMALL_FONT_SIZE, canvas.width)


def _describe_contrast(result: AblationResult | PatchingResult) -> str:
    """Return a noun phrase for the measured preference, for a caption."""
    cloze_text = quote_text(result.sentence.replace_word(result.word_index, BLANK).text)
    comparison = f"{quote_text(result.target)} over {quote_text(result.foil)}"
    return f"the preference of {result.provenance.model_title} for {comparison} in {cloze_text}"


def plot_ablation(result: AblationResult, selected_head: HeadId | None = None) -> Figure:
    """Plot the change in the contrast when each head is ablated."""
    footnote = (
        f"As it is, the model prefers {quote_text(result.target)} to {quote_text(result.foil)} by "
        f"{format_signed(result.baseline_contrast)} bits."
    )

    def hit_test_cell(layer_index: int, head_index: int) -> HitTestResult:
        change = result.changes[layer_index, head_index]
        layer = layer_index + 1
        head = head_index + 1
        tooltip = (
            f"Without head {layer}-{head}: {format_signed(change)} bits, which leaves "
            f"{format_signed(result.baseline_contrast + change)}"
        )
        return HitTestResult(tooltip, layer=layer, head=head)

    def draw_figure(canvas: Canvas) -> None:
        axes = build_head_axes(result.changes.shape, "Head", selected_head)
        _draw_changes(canvas, result.changes, axes, hit_test_cell, footnote)

    caption = f"How ablating each head changes {_describe_contrast(result)}. {footnote}"
    return Figure(ABLATION_TITLE, draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.65)


def plot_patching(result: PatchingResult) -> Figure:
    """Plot the change in the contrast when each word is patched at each layer."""
    labels = [
        form if form == source_form else f"{form} / {source_form}"
        for form, source_form in map(result.get_forms, result.patched_word_indices)
    ]
    footnote = (
        f"The preference is {format_signed(result.baseline_contrast)} bits in sentence A and "
        f"{format_signed(result.source_contrast)} in "
        "sentence B."
    )
    layer_axis = HeatmapAxis("Layer (0 = embeddings)", [str(layer) for layer in range(len(result.changes))])

    def hit_test_cell(row_index: int, layer: int) -> HitTestResult:
        return HitTestResult(
            f"{quote_text(labels[row_index])} at layer {layer}: {format_signed(result.changes[layer, row_index])} bits"
        )

    def draw_figure(canvas: Canvas) -> None:
        _draw_changes(canvas, result.changes.T, (HeatmapAxis("", labels), layer_axis), hit_test_cell, footnote)

    source_text = quote_text(result.source_sentence.text)
    caption = f"How taking one word's vectors from {source_text} changes {_describe_contrast(result)}. {footnote}"
    return Figure(PATCHING_TITLE, draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.65)
