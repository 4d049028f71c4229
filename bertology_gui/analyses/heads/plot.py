"""Figures of attention heads on a corpus: the best head for each relation, every head's scores, and a 2D map."""

import math
from functools import partial

import numpy as np

from bertology_gui.analyses.attention import LABELS_BY_PATTERN
from bertology_gui.analyses.heads import ARC_DIRECTIONS, HeadsResult
from bertology_gui.analyses.heads.labels import find_attention_pattern, get_head_label_texts
from bertology_gui.plotting.bar_charts import ScoreBar, draw_score_bars
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import build_head_axes, draw_heatmap, generate_heatmap_areas
from bertology_gui.plotting.scatter_plots import PointLabel, build_scatter_chart, draw_labelled_points
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, measure_text_width

# A layer and a head, counted from 1.
LayerAndHead = tuple[int, int]
TITLES_BY_PATTERN = LABELS_BY_PATTERN | {"previous": "Previous token", "next": "Next token", "broad": "Entropy"}
_MIN_CASE_COUNT = 20
_MAX_BAR_COUNT = 40
_INTERVALS_CAPTION = "Lines are 95% intervals from resampling sentences."


def _describe_run(result: HeadsResult) -> str:
    """Return the model and corpus of `result` as a phrase for a caption."""
    return f"{result.provenance.model_title} on {result.corpus_sample.title}"


def plot_relation_heads(result: HeadsResult, selected_relation: str | None = None) -> Figure:
    """Plot the accuracy of each relation's best head against the fixed-offset baseline. Hit keys are relations."""
    frequent_rows = [
        row for row in result.relation_heads if row.case_count >= _MIN_CASE_COUNT or row.relation == selected_relation
    ]
    rows = (frequent_rows if len(frequent_rows) > 5 else result.relation_heads)[:_MAX_BAR_COUNT]
    bars = []
    for row in rows:
        annotation = f"by {row.layer}-{row.head}"
        if row.direction != ARC_DIRECTIONS[0]:
            annotation += " reversed"
        tooltip = (
            f"{row.relation}, {row.case_count:,} cases: head {row.layer}-{row.head} ({row.direction}) "
            f"{row.accuracy:.1%}; "
            f"offset {row.offset:+} {row.baseline:.1%}; the other way, head {row.reverse_layer}-{row.reverse_head} "
            f"{row.reverse_accuracy:.1%}"
        )
        hit_result = HitTestResult(tooltip, layer=row.layer, head=row.head, key=row.relation)
        estimate = row.accuracy, row.low, row.high
        bars.append(ScoreBar(truncate_text(row.relation, 24), estimate, [row.baseline], annotation, hit_result))

    def draw_figure(canvas: Canvas) -> None:
        draw_score_bars(canvas, bars, "Accuracy (%)", ["Best fixed offset"], selected_relation)

    caption = (
        f"The attention head that best follows each relation in {_describe_run(result)}. Attention runs from "
        f"dependent to head unless it is marked as reversed. {_INTERVALS_CAPTION}"
    )
    if len(rows) < len(result.relation_heads):
        caption += " Rare relations are in the table only."
    return Figure(
        f"Best heads in {result.corpus_sample.title}", draw_figure, result.build_table, caption, result.methods_text
    )


def plot_mention_heads(result: HeadsResult, selected_kind: str | None = None) -> Figure:
    """Plot the best coreference head's accuracy on each kind of mention. Hit keys are kinds of mention."""
    bars = []
    for row in result.mention_heads:
        tooltip = (
            f"{row.mention_kind}, {row.case_count:,} cases: head {row.layer}-{row.head} {row.accuracy:.1%}; "
            f"nearest mention {row.nearest_mention_baseline:.1%}; same head word {row.head_match_baseline:.1%}"
        )
        hit_result = HitTestResult(tooltip, layer=row.layer, head=row.head, key=row.mention_kind)
        estimate = row.accuracy, row.low, row.high
        baselines = [row.nearest_mention_baseline, row.head_match_baseline]
        bars.append(ScoreBar(row.mention_kind, estimate, baselines, f"by {row.layer}-{row.head}", hit_result))

    def draw_figure(canvas: Canvas) -> None:
        draw_score_bars(canvas, bars, "Antecedent found (%)", ["Nearest mention", "Same head word"], selected_kind)

    caption = f"The attention head that best finds antecedents in {_describe_run(result)}. {_INTERVALS_CAPTION}"
    return Figure(
        f"Coreference in {result.corpus_sample.title}",
        draw_figure,
        result.build_mention_table,
        caption,
        result.methods_text,
        aspect_ratio=0.3,
    )


def plot_head_accuracies(
    result: HeadsResult,
    group: str,
    is_coreference: bool,
    selected_direction: int = 0,
    selected_head: LayerAndHead | None = None,
) -> Figure:
    """Plot every head's accuracy on `group`, with one heatmap for each direction. Hit keys are direction indexes."""
    accuracies = 100 * result.get_head_accuracies(group, is_coreference)
    titles = (
        ["Head"] if is_coreference else ["Head (dependent attends to governor)", "Head (governor attends to dependent)"]
    )

    def build_hit_result(direction_index: int, layer_index: int, head_index: int) -> HitTestResult:
        title = titles[direction_index].replace("Head", f"Head {layer_index + 1}-{head_index + 1}", 1)
        tooltip = f"{title}: {accuracies[direction_index, layer_index, head_index]:.1f}%"
        return HitTestResult(tooltip, layer=layer_index + 1, head=head_index + 1, key=direction_index)

    def draw_figure(canvas: Canvas) -> None:
        for direction_index, area in enumerate(generate_heatmap_areas(canvas, len(titles))):
            axes = build_head_axes(
                accuracies.shape[1:],
                titles[direction_index],
                selected_head if direction_index == selected_direction else None,
            )
            draw_heatmap(
                canvas,
                accuracies[direction_index],
                *axes,
                AxisScale("Accuracy (%)", 0, 100),
                partial(build_hit_result, direction_index),
                available_area=area,
            )

    caption = f"Each head's test accuracy for “{group}” in {_describe_run(result)}."
    build_table = partial(result.build_accuracy_table, group, is_coreference)
    return Figure(
        f"Every head on “{truncate_text(group, 24)}”",
        draw_figure,
        build_table,
        caption,
        result.methods_text,
        aspect_ratio=0.45,
    )


def plot_attention_pattern(result: HeadsResult, pattern: str, selected_head: LayerAndHead | None = None) -> Figure:
    """Plot every head's mean attention to one kind of target, or its entropy if `pattern` is "broad"."""
    is_entropy = pattern == "broad"
    factor = 1 if is_entropy else 100
    unit = " nats" if is_entropy else "%"
    decimal_count = 1 if is_entropy else 0
    pattern_scores = factor * np.array(result.statistics[pattern])
    uniform_note = f"A head that attended evenly would have {factor * result.uniform_statistics[pattern]:.1f}{unit}."
    scale = (
        AxisScale("Entropy (nats)", 0, max(1, math.ceil(pattern_scores.max())))
        if is_entropy
        else AxisScale("Attention (%)", 0, 100)
    )

    def build_hit_result(layer_index: int, head_index: int) -> HitTestResult:
        tooltip = f"Head {layer_index + 1}-{head_index + 1}: {pattern_scores[layer_index, head_index]:.1f}{unit}"
        return HitTestResult(tooltip, layer=layer_index + 1, head=head_index + 1)

    def format_cell(layer_index: int, head_index: int) -> str:
        return f"{pattern_scores[layer_index, head_index]:.{decimal_count}f}"

    def draw_figure(canvas: Canvas) -> None:
        area = canvas.available_area.adjusted(0, 0, 0, -30)
        axes = build_head_axes(pattern_scores.shape, "Head", selected_head)
        bottom = draw_heatmap(
            canvas, pattern_scores, *axes, scale, build_hit_result, available_area=area, format_cell=format_cell
        )
        canvas.draw_wrapped_text(0, bottom + 16, uniform_note, SMALL_FONT_SIZE, canvas.width)

    title = "Entropy of attention" if is_entropy else f"Attention to: {TITLES_BY_PATTERN[pattern].lower()}"
    caption = f"{title}, for each head of {_describe_run(result)}. {uniform_note}"
    return Figure(title, draw_figure, result.build_statistics_table, caption, result.methods_text, aspect_ratio=0.6)


def plot_head_map(result: HeadsResult, selected_head: LayerAndHead | None = None) -> Figure:
    """Plot the 2D embedding of the heads, coloured by attention pattern."""
    heads = [(layer + 1, head + 1) for layer, head in np.ndindex(np.shape(result.statistics["broad"]))]
    patterns = [find_attention_pattern(result, layer, head) for layer, head in heads]
    legend_patterns = [name for name in TITLES_BY_PATTERN if name in patterns]

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        x = 0.0
        y = 8
        colours_by_pattern = dict(zip(legend_patterns, theme.series_colours, strict=False))
        for legend_pattern, colour in colours_by_pattern.items():
            if x + measure_text_width(TITLES_BY_PATTERN[legend_pattern], SMALL_FONT_SIZE) + 12 > canvas.width:
                x = 0
                y += 16
            canvas.draw_dot(x + 4, y, 3.2, colour)
            x = (
                canvas.draw_text(
                    x + 12, y, TITLES_BY_PATTERN[legend_pattern], SMALL_FONT_SIZE, theme.secondary_text
                ).right()
                + 12
            )
        chart, points = build_scatter_chart(
            canvas, np.array(result.embedding_2d), "Divergence (nats)", "Divergence (nats)", top=y + 16
        )
        marks = []
        for (layer, head), pattern in zip(heads, patterns, strict=True):
            tooltip = "; ".join([f"Head {layer}-{head}", *get_head_label_texts(result, layer, head)])
            hit_result = HitTestResult(tooltip, layer=layer, head=head)
            colour = colours_by_pattern.get(pattern, theme.blend_with_background(theme.secondary_text, 0.55))
            marks.append(PointLabel(f"{layer}-{head}", colour, hit_result, (layer, head) == selected_head))
        draw_labelled_points(chart, points, marks)

    caption = (
        f"The heads of {_describe_run(result)}, placed by multidimensional scaling of their mean "
        "Jensen–Shannon divergence. Colours mark heads that give most of their attention to one kind of target."
    )
    return Figure(
        "Map of heads", draw_figure, result.build_statistics_table, caption, result.methods_text, aspect_ratio=0.7
    )
