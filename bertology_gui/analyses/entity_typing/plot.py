"""Plots of entity typing: a term's signatures and types, and the accuracy and confusions on a corpus."""

from functools import partial

from PySide6.QtCore import QRectF

from bertology_gui.analyses.entity_typing.evaluation import MAJORITY_METHOD, EntityScoresResult, get_method_label
from bertology_gui.analyses.entity_typing.term_typing import EntityDescriptor, EntityResult
from bertology_gui.plotting.bar_charts import Bar, ScoreBar, draw_bar_chart, draw_baseline_legend, draw_score_bars
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.category_colours import MAX_CATEGORY_COLOURS, build_category_palette
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.decimals import format_decimal
from bertology_gui.text.sentence import BLANK

_CONTEXT_HEADINGS_BY_SOURCE = {"slot": "Predicted in its place"}
_FRAME_HEADINGS_BY_SOURCE = {"frame": "Predicted in the blank", "start": "Predicted at the start token"}


def _describe_term(result: EntityResult) -> str:
    return f"{quote_text(result.term_text)} in {quote_text(result.sentence.text)}, from {result.provenance.model_title}"


def _build_descriptor_hit(result: EntityResult, descriptor: EntityDescriptor) -> HitTestResult:
    type_probabilities = zip(result.type_names, descriptor.type_distribution, strict=True)
    description = ", ".join(f"{name} {probability:.0%}" for name, probability in type_probabilities if probability)
    return HitTestResult(f"{quote_text(descriptor.word)}: {description or 'near no seed word, so it does not count'}")


def plot_signature(result: EntityResult, in_context: bool) -> Figure:
    """List the descriptors of the context-sensitive or context-independent signature, with their types and logits."""
    headings_by_source = _CONTEXT_HEADINGS_BY_SOURCE if in_context else _FRAME_HEADINGS_BY_SOURCE
    descriptors = [descriptor for descriptor in result.descriptors if descriptor.source in headings_by_source]

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        colours = build_category_palette(theme)
        row_height = min(20, max(15, canvas.height / (len(descriptors) + 1.3 * len(headings_by_source))))
        type_left = max(measure_text_width(truncate_text(descriptor.word, 18)) for descriptor in descriptors) + 18
        type_width = max(
            measure_text_width(truncate_text(type_name, 16), SMALL_FONT_SIZE) for type_name in result.type_names
        )
        min_width = max(type_left + 45 + type_width, 190)
        right = max(min_width, min(canvas.width, min_width + 40))

        def draw_descriptor(descriptor: EntityDescriptor, top: float) -> None:
            y = top + row_height / 2
            type_name = result.get_descriptor_type(descriptor)
            canvas.draw_text(
                0, y, truncate_text(descriptor.word, 18), BODY_FONT_SIZE, None if type_name else theme.secondary_text
            )
            if type_name:
                canvas.draw_dot(
                    type_left - 4, y, 4, colours[min(int(descriptor.type_distribution.argmax()), MAX_CATEGORY_COLOURS)]
                )
                canvas.draw_text(type_left + 4, y, truncate_text(type_name, 16), SMALL_FONT_SIZE)
            canvas.draw_text(
                right, y, format_decimal(descriptor.logit, 1), SMALL_FONT_SIZE, theme.secondary_text, "right"
            )
            canvas.add_hit_area(QRectF(0, top, right, row_height), _build_descriptor_hit(result, descriptor))

        top = 0.0
        for source, heading in headings_by_source.items():
            canvas.draw_text(0, top + row_height / 2, heading, SMALL_FONT_SIZE, theme.secondary_text)
            canvas.draw_text(right, top + row_height / 2, "Logit", SMALL_FONT_SIZE, theme.secondary_text, "right")
            canvas.draw_line((0, top + row_height), (right, top + row_height), theme.border)
            top += row_height + 1
            for descriptor in descriptors:
                if descriptor.source == source:
                    draw_descriptor(descriptor, top)
                    top += row_height
            top += 0.3 * row_height

    frame = result.request.frame.replace(f"{BLANK} .", BLANK)
    title = "In context" if in_context else f"Alone: {frame}"
    caption = f"The context-{'sensitive' if in_context else 'independent'} signature of {_describe_term(result)}."
    build_table = partial(result.build_signature_table, list(headings_by_source))
    return Figure(title, draw_figure, build_table, caption, result.methods_text)


def plot_type_distribution(result: EntityResult) -> Figure:
    """Plot each type's mean probability as a bar, with a marker for each of the two signatures."""

    def draw_figure(canvas: Canvas) -> None:
        colours = build_category_palette(canvas.theme)
        bars = []
        for type_index in result.rank_types():
            context_percent, term_percent, mean_percent = (100 * result.type_distributions[:, type_index]).tolist()
            type_name = result.type_names[type_index]
            colour = canvas.theme.blend_with_background(colours[min(type_index, MAX_CATEGORY_COLOURS)], 0.6)
            hit = HitTestResult(f"{type_name}: {context_percent:.0f}% in context and {term_percent:.0f}% alone")
            markers = (context_percent, term_percent)
            bars.append(
                Bar(truncate_text(type_name, 16), mean_percent, f"{mean_percent:.0f}%", colour, None, markers, hit)
            )
        top = draw_baseline_legend(canvas, ["In context", "Alone"])
        draw_bar_chart(canvas, top, bars, AxisScale("Share of the evidence (%)", 0, 100), canvas.height - top)

    title = f"Type of {quote_text(truncate_text(result.term_text, 24))}"
    caption = f"Entity types of {_describe_term(result)}. A bar is the mean of the two signatures."
    return Figure(title, draw_figure, result.build_table, caption, result.methods_text)


def plot_typing_accuracy(result: EntityScoresResult, selected_method: str | None = None) -> Figure:
    """Plot each method's accuracy as a bar, with a marker at the majority baseline."""

    def draw_figure(canvas: Canvas) -> None:
        scores = []
        for method_index, method in enumerate(result.predictions_by_method):
            estimate = result.accuracies.at(method_index)
            label = str(get_method_label(method))
            hit = HitTestResult("{}: {:.1%} ({:.1%} to {:.1%})".format(label, *estimate), key=method)
            baselines = [] if method == MAJORITY_METHOD else [result.majority_accuracy]
            scores.append(ScoreBar(label, estimate, baselines, f"of {result.count_scored_spans(method):,}", hit))
        draw_score_bars(
            canvas, scores, "Spans given the right type (%)", [str(get_method_label(MAJORITY_METHOD))], selected_method
        )

    corpus_title = result.corpus_sample.title
    caption = (
        f"Accuracy of typing the given entity spans of {corpus_title} with {result.provenance.model_title}, with "
        "95% intervals."
    )
    return Figure(
        f"Accuracy on {corpus_title}", draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.4
    )


def plot_type_confusions(
    result: EntityScoresResult, method: str, selected_cell: tuple[int, ...] | None = None
) -> Figure:
    """Plot one method's confusion matrix, shaded by row percentages. A cell's key is its row and column."""
    gold_names = result.type_names
    counts = result.compute_confusion_matrix(method)
    predicted_names = [*gold_names, "(none)"] if counts[:, -1].any() else gold_names
    counts = counts[:, : len(predicted_names)]

    def format_cell(row_index: int, column_index: int) -> str:
        return f"{counts[row_index, column_index]:,}"

    def build_hit(row_index: int, column_index: int) -> HitTestResult:
        tooltip = f"{gold_names[row_index]} as {predicted_names[column_index]}: {format_cell(row_index, column_index)}"
        return HitTestResult(tooltip, key=(row_index, column_index))

    def draw_figure(canvas: Canvas) -> None:
        selected_indexes = selected_cell or ()
        rows = HeatmapAxis("Gold", gold_names, selected_indexes[:1])
        columns = HeatmapAxis("Predicted", predicted_names, selected_indexes[1:])
        percentages = 100 * counts / counts.sum(1, keepdims=True).clip(min=1)
        scale = AxisScale("Share of row (%)", 0, 100)
        draw_heatmap(canvas, percentages, rows, columns, scale, build_hit, format_cell=format_cell)

    title = str(get_method_label(method))
    model_title = result.provenance.model_title
    caption = f"Gold and predicted types in {result.corpus_sample.title} ({title.lower()}, {model_title})."
    return Figure(title, draw_figure, result.build_span_table, caption, result.methods_text)
