"""Plots of the input embeddings: neighbours, cosine similarities, one analogy, and accuracy on a set of analogies."""

import math
from itertools import batched

import numpy as np

from bertology_gui.analyses.static_embeddings.analogies import AnalogyResult
from bertology_gui.analyses.static_embeddings.analogy_scores import ANALOGY_METHODS, AnalogyScoresResult, SectionScore
from bertology_gui.analyses.static_embeddings.neighbours import NeighboursResult
from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart, draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas, HitTestResult, Point, build_polyline, truncate_text, wrap_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.scatter_plots import build_scatter_chart
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.text.decimals import format_decimal

_MAX_BAR_COUNT = 200


def _format_compact_cosine(cosine: float) -> str:
    """Format a cosine for a heatmap cell, as in “.42” or “1”."""
    return format_decimal(cosine).replace("0.", ".").replace("1.00", "1")


def plot_neighbours(result: NeighboursResult) -> Figure:
    """Plot each neighbour's cosine as a bar, with a dashed line at the mean cosine if that is positive."""
    lower_quantile, upper_quantile = result.cosine_range
    baseline = result.mean_cosine if result.mean_cosine > 0 else None
    note = (
        f"The mean over all {result.entry_count:,} entries is {format_decimal(result.mean_cosine)}"
        f"{' (dashed)' if baseline else ''}; 95% lie between {format_decimal(lower_quantile)} and "
        f"{format_decimal(upper_quantile)}."
    )

    def draw_figure(canvas: Canvas) -> None:
        colour = canvas.theme.blend_with_background(canvas.theme.accent, 0.6)
        top = canvas.draw_wrapped_text(0, 8, note, SMALL_FONT_SIZE, canvas.width)
        bars = []
        for word, cosine in zip(result.neighbours[:_MAX_BAR_COUNT], result.cosines, strict=False):
            hit = HitTestResult(f"Go to {quote_text(word)}", key=word)
            bars.append(Bar(truncate_text(word, 24), cosine, format_decimal(cosine), colour, hit=hit))
        scale = AxisScale("Cosine", 0, min(1, max(0.2, math.ceil(10 * result.cosines[0]) / 10)))
        draw_bar_chart(canvas, top, bars, scale, canvas.height - top, baseline)

    query = quote_text(truncate_text(result.query_word.display_form))
    caption = f"The nearest neighbours of {query} in the input embeddings of {result.provenance.model_title}."
    return Figure(
        f"Neighbours of {query}", draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.75
    )


def plot_cosine_matrix(result: NeighboursResult) -> Figure:
    """Plot the cosine similarities among the compared words as a heatmap."""
    words = [word.display_form for word in result.compared_words]
    cosines = result.similarities

    def build_hit(row_index: int, column_index: int) -> HitTestResult:
        cosine = cosines[row_index, column_index]
        return HitTestResult(
            f"{quote_text(words[row_index])} and {quote_text(words[column_index])}: cosine {cosine:.3f}"
        )

    def format_cell(row_index: int, column_index: int) -> str:
        return _format_compact_cosine(cosines[row_index, column_index])

    def draw_figure(canvas: Canvas) -> None:
        axis = HeatmapAxis("", words)
        scale = AxisScale("Cosine", -1 if cosines.min() < 0 else 0, 1)
        draw_heatmap(canvas, cosines, axis, axis, scale, build_hit, format_cell=format_cell)

    caption = f"Cosines between input embeddings of {result.provenance.model_title}."
    return Figure("Cosines", draw_figure, result.build_similarity_table, caption, result.methods_text, aspect_ratio=0.8)


def _draw_arrow(canvas: Canvas, start: Point, end: Point, colour: str) -> None:
    direction = np.subtract(end, start) / max(1e-6, math.dist(start, end))
    tip = end - 4 * direction
    normal = 3.6 * direction[::-1] * (1, -1)
    canvas.draw_line(start, tuple(tip - 6 * direction), colour, 1.6)
    arrowhead = np.array([tip, tip - 9 * direction + normal, tip - 9 * direction - normal])
    canvas.draw_path(build_polyline(arrowhead.tolist(), is_closed=True), None, fill_colour=colour)


def _separate_labels(y_positions: list[float], min_gap: float) -> list[float]:
    """Move each position down by the least amount that leaves `min_gap` px between all of them."""
    adjusted_positions = list(y_positions)
    previous_y = -math.inf
    for index in np.argsort(y_positions):
        adjusted_positions[index] = max(y_positions[index], previous_y + min_gap)
        previous_y = adjusted_positions[index]
    return adjusted_positions


def plot_analogy_offsets(result: AnalogyResult) -> Figure:
    """Plot each pair as an arrow in 2D. The second pair, which has the answer, is in the contrast colour."""
    projection = result.projection
    note = (
        f"The plane is chosen to make the arrows parallel. In the full space their mean cosine is "
        f"{format_decimal(projection.mean_cosine)}, where 1 is parallel and 0 unrelated."
    )

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        top = 1.4 * SMALL_FONT_SIZE * len(wrap_text(note, SMALL_FONT_SIZE, canvas.width)) + 10
        canvas.draw_wrapped_text(0, 8, note, SMALL_FONT_SIZE, canvas.width)
        words = [truncate_text(word.display_form, 20) for pair in projection.pairs for word in pair]
        margin = 2 * max(measure_text_width(word) for word in words) + 30
        coordinates = projection.coordinates.reshape(-1, 2)
        _, points = build_scatter_chart(
            canvas, coordinates, "Along the mean offset", "Across it", top=top, label_margin=margin
        )
        for pair_index, (start, end) in enumerate(batched(points, 2, strict=True)):
            _draw_arrow(canvas, start, end, theme.secondary_accent if pair_index == 1 else theme.accent)
        for member_index, x_offset in ((0, -8), (1, 8)):
            member_points = points[member_index::2]
            label_positions = _separate_labels([y for _, y in member_points], BODY_FONT_SIZE + 1)
            for word, (x, y), label_y in zip(words[member_index::2], member_points, label_positions, strict=True):
                canvas.draw_dot(x, y, 3, theme.foreground)
                canvas.draw_text(x + x_offset, label_y, word, alignment="left" if x_offset > 0 else "right")

    caption = (
        f"Offsets between input embeddings of {result.provenance.model_title}, for {result.question} The horizontal "
        "axis is their mean direction, and the vertical one the direction across it in which the pairs differ most."
    )
    return Figure(
        "Offsets", draw_figure, projection.build_coordinate_table, caption, result.methods_text, aspect_ratio=0.65
    )


def plot_analogy_answers(result: AnalogyResult) -> Figure:
    """Plot each candidate's cosine as a bar, with a marker at its cosine with the third word alone."""
    third_word = truncate_text(result.request.words[2], 20)

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        bars = []
        for word, cosine, cosine_without_offset, rank, _, is_expected in result.answers[:_MAX_BAR_COUNT]:
            rank_text = "an input word" if rank is None else f"no. {rank:,}"
            colour = theme.border if rank is None else theme.blend_with_background(theme.accent, 0.6)
            hit = HitTestResult(
                f"{quote_text(word)}: cosine {cosine:.3f}, and {cosine_without_offset:.3f} with no offset"
            )
            note = f"{format_decimal(cosine)}, {rank_text}"
            markers = [cosine_without_offset] if cosine_without_offset >= 0 else []
            bars.append(Bar(truncate_text(word, 20), cosine, note, colour, None, markers, hit, is_expected))
        top = draw_baseline_legend(canvas, [f"Cosine with {quote_text(third_word)} alone"])
        draw_bar_chart(canvas, top, bars, AxisScale("Cosine", 0, 1), canvas.height - top)

    caption = f"The words nearest to the offset for {result.question} in {result.provenance.model_title}."
    return Figure(truncate_text(result.question), draw_figure, result.build_table, caption, result.methods_text)


def _build_section_bar(score: SectionScore, section_index: int, colour: str) -> Bar:
    """Return a bar for the first method's accuracy, with markers for the other methods in reverse order."""
    label = truncate_text(score.section, 30)
    coverage = f" (from {score.question_count:,})" if score.covered_count < score.question_count else ""
    if not score.accuracies:
        hit = HitTestResult(f"{score.section}. No question is covered.", key=section_index)
        return Bar(label, 0, f"none{coverage}", colour, None, [], hit)
    accuracies = [accuracy for accuracy, _, _ in score.accuracies]
    tooltip = "; ".join(
        f"{method}: {accuracy:.1%}" for method, accuracy in zip(ANALOGY_METHODS, accuracies, strict=True)
    )
    hit = HitTestResult(f"{score.section}. {tooltip}", key=section_index)
    percentage, lower_bound, upper_bound = (100 * proportion for proportion in score.accuracies[0])
    note = f"{percentage:.0f}% of {score.covered_count:,}{coverage}"
    markers = [100 * accuracy for accuracy in reversed(accuracies[1:])]
    return Bar(label, percentage, note, colour, (lower_bound, upper_bound), markers, hit)


def plot_analogy_scores(result: AnalogyScoresResult, selected_index: int | None = None) -> Figure:
    """Plot the accuracy of each section and of all questions. A bar's key is its index in `section_scores`."""

    def draw_figure(canvas: Canvas) -> None:
        colour = canvas.theme.blend_with_background(canvas.theme.accent, 0.45)
        total_index = len(result.section_scores) - 1
        bars = []
        for index in [*range(min(total_index, _MAX_BAR_COUNT)), total_index]:
            bar = _build_section_bar(result.section_scores[index], index, colour)
            bars.append(bar._replace(is_selected=index == selected_index, starts_group=index == total_index))
        main_method, *marker_methods = ANALOGY_METHODS
        top = draw_baseline_legend(canvas, marker_methods[::-1], [(main_method, colour)])
        draw_bar_chart(canvas, top, bars, AxisScale("Accuracy on covered questions (%)", 0, 100), canvas.height - top)

    caption = (
        f"Analogy accuracy of {result.provenance.model_title} on {result.title}, with 95% intervals. Counts are of the "
        "questions covered and, in brackets, of all."
    )
    return Figure(
        f"Accuracy on {result.title}", draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.75
    )
