"""Plots of word occurrences: keyword-in-context lines, their tags and relations, and their clusters."""

from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.concordance.occurrences import ConcordanceResult, LabelFrequency
from bertology_gui.analyses.concordance.search import SearchResult
from bertology_gui.analyses.concordance.senses import SensesResult
from bertology_gui.formats.tables.output import Table
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart, draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.category_colours import build_category_palette, draw_category_legend
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.point_hit_test import register_point_hit_test
from bertology_gui.plotting.scatter_plots import build_scatter_chart
from bertology_gui.plotting.text_flow import WordBox, draw_word_flow, quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.decimals import format_decimal
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import add_rtl_marks
from bertology_gui.text.sentence import Sentence

# The first element of a hit's key; the second is a row index or a cluster id.
OCCURRENCE_KEY = "use"
CLUSTER_KEY = "group"
_LINE_HEIGHT_PX = 19
_MIN_WIDTH_PX = 340
_COSINE_COLUMN_WIDTH_PX = 36.0
_MAX_LINE_COUNT = 500
_MAX_CONTEXT_LENGTH = 160
_MAX_LABELS_PER_TASK = 6


def plot_word_selector(sentence: Sentence, selected_words: range, title: str) -> Figure:
    """Plot a sentence's words as clickable chips, with those at the 0-based `selected_words` highlighted."""

    def draw_figure(canvas: Canvas) -> None:
        chips = []
        for word_index, form in enumerate(sentence.forms):
            is_selected = word_index in selected_words
            fill = canvas.theme.selection if is_selected else None
            hit = HitTestResult(f"Select {quote_text(form)}", word_index=word_index)
            chips.append(WordBox(truncate_text(form, 30), fill, hit=hit, is_scroll_target=is_selected))
        draw_word_flow(canvas, chips, canvas.available_area, sentence.is_right_to_left)

    def build_table() -> Table:
        rows = [(index + 1, form, int(index in selected_words)) for index, form in enumerate(sentence.forms)]
        return Table(("index", "word", "selected"), rows)

    return Figure(title, draw_figure, build_table, f"The words of {quote_text(sentence.text)}.", "", aspect_ratio=0.1)


def _truncate_context(text: str, max_width: float, keep_end: bool) -> str:
    """Truncate `text` to `max_width` px with an ellipsis, at a space if that keeps more than half of what fits."""
    text = text.strip()
    if len(text) <= _MAX_CONTEXT_LENGTH and measure_text_width(text) <= max_width:
        return text
    # To keep the end, the text is reversed, truncated like any other, and reversed again.
    step = -1 if keep_end else 1
    characters = text[::step][:_MAX_CONTEXT_LENGTH]
    length = min(len(characters), int(len(characters) * max_width / measure_text_width(characters[::step])) + 4)
    while length and measure_text_width(f"{characters[:length]}…"[::step]) > max_width:
        length -= 1
    whole_words = characters[: length + 1].rpartition(" ")[0]
    truncated_text = whole_words if 2 * len(whole_words) > length else characters[:length]
    return f"{truncated_text}…"[::step]


def _draw_lines(
    canvas: Canvas, result: ConcordanceResult, line_indexes: Sequence[int], top: float, colour: str
) -> float:
    """Draw the result's lines at `line_indexes` with their keywords aligned, and return the bottom edge in px."""
    theme = canvas.theme
    left = _COSINE_COLUMN_WIDTH_PX
    right = max(canvas.width, _MIN_WIDTH_PX)
    for display_index, line_index in enumerate(line_indexes):
        row_index = int(result.row_indexes[line_index])
        y = top + (display_index + 0.5) * _LINE_HEIGHT_PX
        line_area = QRectF(0, y - _LINE_HEIGHT_PX / 2, right, _LINE_HEIGHT_PX)
        preceding_text, keyword, following_text = result.get_context(row_index)
        annotation, _ = result.index.corpus_sample.locate_row(row_index)
        right_to_left = annotation.sentence.is_right_to_left
        if display_index % 2:
            canvas.draw_rect(line_area, theme.blend_with_background(theme.highlight, 0.7))
        canvas.draw_text(3, y, format_decimal(result.cosines[line_index]), SMALL_FONT_SIZE, theme.secondary_text)
        keyword_area = canvas.draw_text(
            (left + right) / 2, y, truncate_text(keyword, 24), BODY_FONT_SIZE, colour, "centre", is_bold=True
        )
        for text, is_preceding in ((preceding_text, True), (following_text, False)):
            adjacent_character = text[-1:] if is_preceding else text[:1]
            gap = 5 if adjacent_character == " " else 0.5
            display_text = _truncate_context(text, keyword_area.left() - left - 5, keep_end=is_preceding)
            if right_to_left:
                display_text = add_rtl_marks(display_text)
            if is_preceding != right_to_left:
                canvas.draw_text(keyword_area.left() - gap, y, display_text, alignment="right")
            else:
                canvas.draw_text(keyword_area.right() + gap, y, display_text)
        canvas.add_hit_area(line_area, _build_occurrence_hit(result, row_index))
    return top + len(line_indexes) * _LINE_HEIGHT_PX


def _build_occurrence_hit(result: ConcordanceResult, row_index: int) -> HitTestResult:
    annotation, _ = result.index.corpus_sample.locate_row(row_index)
    row_labels = [labels.get_label(row_index) for labels in result.index.labels_by_task.values()]
    details = ", ".join(filter(None, [*row_labels, annotation.name]))
    return HitTestResult(f"{truncate_text(annotation.sentence.text, 300)} ({details})", key=(OCCURRENCE_KEY, row_index))


def _build_cluster_hit(cluster_id: int) -> HitTestResult:
    return HitTestResult("List all these uses", key=(CLUSTER_KEY, cluster_id))


def plot_search_matches(result: SearchResult) -> Figure:
    """Plot the matches as keyword-in-context lines."""

    def draw_figure(canvas: Canvas) -> None:
        canvas.draw_text(0, 8, "Cosine", SMALL_FONT_SIZE, canvas.theme.secondary_text)
        line_indexes = range(min(len(result.row_indexes), _MAX_LINE_COUNT))
        bottom = _draw_lines(canvas, result, line_indexes, 18, canvas.theme.accent)
        canvas.draw_wrapped_text(
            0, bottom + 12, result.standardization_note, SMALL_FONT_SIZE, max(canvas.width, _MIN_WIDTH_PX)
        )

    caption = (
        f"The uses in {result.index.corpus_sample.title} most like {quote_text(result.query_form)} in "
        f"{quote_text(result.request.sentence.text)}, at layer {result.layer} of {result.provenance.model_title}."
    )
    title = f"Most like {quote_text(truncate_text(result.query_form, 24))} at layer {result.layer}"
    return Figure(title, draw_figure, result.build_table, caption, result.methods_text)


def _build_frequency_bar(frequency: LabelFrequency, colour: str, selected_key: object, starts_group: bool) -> Bar:
    task, label, estimate, corpus_proportion, row_indexes = frequency
    key = (task, label)
    tooltip = (
        f"{label}: {len(row_indexes):,} of {estimate.item_count:,} uses, against {corpus_proportion:.1%} of the corpus"
    )
    return Bar(
        truncate_text(label, 14),
        100 * estimate.value,
        f"{len(row_indexes):,}/{estimate.item_count:,}",
        colour,
        (100 * estimate.low, 100 * estimate.high),
        [100 * corpus_proportion],
        HitTestResult(tooltip, key=key),
        key == selected_key,
        starts_group,
    )


def plot_label_frequencies(result: SearchResult, selected_key: object = None) -> Figure:
    """Plot the matches' most frequent tags and relations. A bar's key is its task and label."""

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        bars: list[Bar] = []
        legend = []
        task_groups = groupby(result.compute_label_frequencies(result.row_indexes), lambda frequency: frequency.task)
        for series_colour, (task, frequencies) in zip(theme.series_colours[::2], task_groups, strict=False):
            colour = theme.blend_with_background(series_colour, 0.45)
            legend.append((result.index.labels_by_task[task].title, colour))
            for label_index, frequency in enumerate(islice(frequencies, _MAX_LABELS_PER_TASK)):
                starts_group = label_index == 0 and bool(bars)
                bars.append(_build_frequency_bar(frequency, colour, selected_key, starts_group))
        top = draw_baseline_legend(canvas, ["In the whole corpus"], legend)
        draw_bar_chart(canvas, top, bars, AxisScale("Share of the uses (%)", 0, 100), canvas.height - top)

    caption = (
        f"The commonest tags and relations of the {format_count(len(result.row_indexes), 'use')} most like "
        f"{quote_text(result.query_form)} in {result.index.corpus_sample.title}, at layer {result.layer} of "
        f"{result.provenance.model_title}, with 95% intervals."
    )
    return Figure("Tags and relations", draw_figure, result.build_summary_table, caption, result.methods_text)


def _build_senses_caption(result: SensesResult) -> str:
    return (
        f"The {format_count(len(result.row_indexes), 'use')} of {quote_text(result.word)} in "
        f"{result.index.corpus_sample.title}, grouped at layer {result.layer} of {result.provenance.model_title}. "
        f"{result.silhouette_note} {result.significance_warning}"
    ).strip()


def _describe_cluster(result: SensesResult, cluster_id: int, row_indexes: np.ndarray) -> str:
    """Return the cluster's most frequent tag and relation, and its similar words."""
    task_groups = groupby(result.compute_label_frequencies(row_indexes), lambda frequency: frequency.task)
    top_frequencies = [next(frequencies) for _, frequencies in task_groups]
    phrases = []
    if top_frequencies:
        phrases.append(", ".join(f"{frequency.label} {frequency.estimate.value:.0%}" for frequency in top_frequencies))
    if similar_words := result.similar_words[cluster_id]:
        phrases.append(f"near {', '.join(similar_words)}")
    return " · ".join(phrases)


def plot_sense_lines(result: SensesResult, max_line_count: int) -> Figure:
    """Plot each cluster's heading, and the `max_line_count` lines nearest to its centroid."""

    def draw_figure(canvas: Canvas) -> None:
        top = 0.0
        width = max(canvas.width, _MIN_WIDTH_PX)
        for cluster_id, colour in enumerate(build_category_palette(canvas.theme)[: len(result.similar_words)]):
            line_indexes = np.flatnonzero(result.cluster_ids == cluster_id)
            heading = f"Group {cluster_id + 1}: {format_count(len(line_indexes), 'use')}"
            if len(line_indexes) > max_line_count:
                heading += f", the {max_line_count} most typical"
            note_left = canvas.draw_text(3, top + 10, heading, BODY_FONT_SIZE, colour, is_bold=True).right() + 10
            bottom = top + 22
            if description := _describe_cluster(result, cluster_id, result.row_indexes[line_indexes]):
                bottom = (
                    canvas.draw_wrapped_text(
                        note_left, top + 10.7, description, SMALL_FONT_SIZE, max(120, width - note_left)
                    )
                    - 4
                )
            canvas.draw_line((0, bottom), (width, bottom), colour, 0.8)
            canvas.add_hit_area(QRectF(0, top, width, bottom - top), _build_cluster_hit(cluster_id))
            top = _draw_lines(canvas, result, line_indexes[:max_line_count].tolist(), bottom + 2, colour) + 8
        if canvas.is_exporting:
            canvas.draw_wrapped_text(
                3, top + 6, f"{result.silhouette_note} {result.significance_warning}", SMALL_FONT_SIZE, width
            )

    title = f"Uses of {quote_text(truncate_text(result.word, 24))} at layer {result.layer}"
    caption = f"{_build_senses_caption(result)} Each line has its cosine with the centre of its group."
    return Figure(title, draw_figure, result.build_table, caption, result.methods_text)


def plot_sense_scatter(result: SensesResult) -> Figure:
    """Plot the occurrences on their first two principal components, coloured by cluster."""
    note = f"{result.silhouette_note} {result.standardization_note}"

    def build_hit(line_index: int) -> HitTestResult:
        return _build_occurrence_hit(result, int(result.row_indexes[line_index]))

    def draw_figure(canvas: Canvas) -> None:
        cluster_ids = range(len(result.similar_words))
        names = [f"Group {cluster_id + 1}" for cluster_id in cluster_ids]
        top = draw_category_legend(canvas, names, [_build_cluster_hit(cluster_id) for cluster_id in cluster_ids])
        top = canvas.draw_wrapped_text(0, top + 6, note, SMALL_FONT_SIZE, canvas.width)
        x_title = f"Component 1 (both: {result.explained_variance:.0%})"
        chart, points = build_scatter_chart(
            canvas, result.coordinates, x_title, "Component 2", top=top, label_margin=24
        )
        coordinates = np.array(points)
        radius = 3.6 if len(points) < 200 else 2.2
        canvas.draw_points(
            chart.plot_area, coordinates, build_category_palette(canvas.theme), result.cluster_ids, radius
        )
        register_point_hit_test(canvas, chart.plot_area, coordinates, build_hit)

    caption = f"{_build_senses_caption(result)} The axes are their first two principal components."
    return Figure(
        "In a plane", draw_figure, result.build_coordinate_table, caption, result.methods_text, aspect_ratio=0.7
    )
