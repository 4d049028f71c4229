"""The figure of the labels that each layer's probe predicts for one sentence."""

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.probing.tags import TagsResult
from bertology_gui.formats.corpora.treebank import NO_LABEL, AnnotatedSentence
from bertology_gui.formats.tables.output import append_gold_column
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import quote_text, wrap_boxes
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.probes.tasks import get_task_title


def plot_layer_labels(
    result: TagsResult, layer: int, selected_word: int | None = None, gold_sentence: AnnotatedSentence | None = None
) -> Figure:
    """Plot each word's label at each layer, marking those that differ from the gold labels or else from `layer`."""
    sentence = result.sentence
    gold_labels = result.get_gold_labels(gold_sentence) if gold_sentence else None
    if gold_labels:
        result = result.condition_on_gold(gold_labels)
    labels = [[truncate_text(label, 24) for label in layer_labels] for layer_labels in result.labels]
    reference_labels = [truncate_text(label, 24) for label in gold_labels] if gold_labels else labels[layer]
    header_height = 42 if gold_labels else 24
    confidences = result.distributions.max(2).tolist()
    forms = [truncate_text(form, 24) for form in sentence.forms]
    layer_count = len(labels)

    def build_hit_result(word_index: int, row_index: int) -> HitTestResult:
        probabilities = result.distributions[row_index, word_index]
        top_labels = ", ".join(
            f"{result.class_names[class_index]} {probabilities[class_index]:.0%}"
            for class_index in np.argsort(-probabilities)[:3]
        )
        return HitTestResult(
            f"{quote_text(forms[word_index])} at layer {row_index}: {top_labels}",
            word_index=word_index,
            layer=row_index,
        )

    def draw_column(canvas: Canvas, word_index: int, area: QRectF) -> None:
        theme = canvas.theme
        row_height = area.height() / layer_count
        if word_index == selected_word:
            canvas.draw_highlight(QRectF(area.left(), area.top() - header_height, area.width(), 22))
        canvas.draw_text(
            area.center().x(), area.top() - header_height + 11, forms[word_index], BODY_FONT_SIZE, alignment="centre"
        )
        if gold_labels:
            canvas.draw_text(
                area.center().x(),
                area.top() - 10,
                reference_labels[word_index],
                SMALL_FONT_SIZE,
                theme.accent,
                "centre",
                is_bold=True,
            )
        canvas.add_hit_area(
            area.adjusted(0, -header_height, 0, 0), HitTestResult(quote_text(forms[word_index]), word_index=word_index)
        )
        if word_index == result.second_word_index:
            return
        for row_index, layer_confidences in enumerate(confidences):
            cell = QRectF(area.left() + 1.5, area.top() + row_index * row_height + 1, area.width() - 3, row_height - 2)
            is_different = reference_labels[word_index] not in ("", labels[row_index][word_index])
            bar = cell.adjusted(0, 0, (layer_confidences[word_index] - 1) * cell.width(), 0)
            canvas.draw_rect(
                bar,
                theme.blend_with_background(theme.secondary_accent, 0.4)
                if is_different
                else theme.blend_with_background(theme.accent, 0.2),
            )
            canvas.draw_text(
                cell.center().x(),
                cell.center().y(),
                labels[row_index][word_index],
                SMALL_FONT_SIZE,
                alignment="centre",
                is_bold=is_different,
            )
        canvas.add_hit_grid(area, layer_count, 1, lambda row_index, _: build_hit_result(word_index, row_index))

    def draw_figure(canvas: Canvas) -> None:
        left = 38
        widths = []
        for word_index, form in enumerate(forms):
            column_labels = {layer_labels[word_index] for layer_labels in (*labels, reference_labels)}
            label_width = max(measure_text_width(label, SMALL_FONT_SIZE) for label in column_labels) + 2
            widths.append(max(measure_text_width(form), label_width) + 8)
        width_scale = min(1.3, max(1, (canvas.width - left - 1) / sum(widths)))
        widths = [width * width_scale for width in widths]
        column_positions = wrap_boxes(widths, left, canvas.width, sentence.is_right_to_left)
        line_count = column_positions[-1][0] + 1
        row_height = min(27, max(16, ((canvas.height - 30) / line_count - header_height - 12) / layer_count))
        line_height = row_height * layer_count + header_height + 12
        for word_index, (line_index, x) in enumerate(column_positions):
            draw_column(
                canvas,
                word_index,
                QRectF(x, header_height + line_index * line_height, widths[word_index], row_height * layer_count),
            )
        for line_index in range(line_count):
            top = header_height + line_index * line_height
            canvas.draw_text(
                7, top + row_height * layer_count / 2, "Layer", BODY_FONT_SIZE, alignment="centre", angle=90
            )
            if gold_labels:
                canvas.draw_text(
                    left - 6, top - 10, "Gold", SMALL_FONT_SIZE, canvas.theme.accent, "right", is_bold=True
                )
            for row_index in range(layer_count):
                if row_index == layer:
                    canvas.draw_rect(
                        QRectF(17, top + row_index * row_height, left - 18, row_height),
                        canvas.theme.selection,
                        corner_radius=3,
                    )
                canvas.draw_text(
                    left - 6, top + (row_index + 0.5) * row_height, str(row_index), SMALL_FONT_SIZE, alignment="right"
                )
        reference_text = "the gold" if gold_labels else f"those of layer {layer}"
        legend_text = f"A bar's length is the probe's confidence. Bold labels differ from {reference_text}."
        canvas.draw_wrapped_text(left, canvas.bounds.bottom() + 14, legend_text, SMALL_FONT_SIZE, canvas.width - left)

    caption = (
        f"{get_task_title(result.task)} read from each layer of {result.provenance.model_title}: "
        f"{quote_text(sentence.text)}"
    )
    if gold_labels and NO_LABEL in result.class_names:
        caption += " Words that have a gold label are taken to have some label, as in the test."
    return Figure(
        "Labels by layer",
        draw_figure,
        lambda: append_gold_column(result.build_table(), gold_labels),
        caption,
        result.methods_text,
        aspect_ratio=0.4,
    )
