"""Figures of label probes on a corpus: scores by layer, confusions, and comparisons of models or tasks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF

from bertology_gui.analyses.probing import (
    CONTROL_METHODS_TEXT,
    ProbingResult,
    build_combined_table,
    describe_classifier,
)
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import X_AXIS_HEIGHT, AxisScale, Chart, build_layer_scale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.heatmaps import HeatmapAxis, draw_heatmap
from bertology_gui.plotting.layer_curves import (
    BEST_LAYER_CAPTION,
    INTERVAL_BAND_CAPTION,
    LayerLine,
    Subplot,
    add_unablated_curve,
    build_layer_lines,
    draw_subplots,
)
from bertology_gui.plotting.stored_scores import plot_stored_scores
from bertology_gui.plotting.theme import BODY_FONT_SIZE, SMALL_FONT_SIZE, measure_text_width
from bertology_gui.probes.label_scores import get_main_metric
from bertology_gui.probes.store import ProbeDescription
from bertology_gui.probes.tasks import BACKGROUND_LABELS_BY_TASK, get_task_title, get_task_unit
from bertology_gui.stats.bootstrap import ScoreCurve
from bertology_gui.text.formatting import format_count

# A confusion matrix shows as many labels as its width holds, but at least this many.
_MIN_CONFUSION_LABEL_COUNT = 18
_MAJORITY_BASELINE_LABEL = "Majority baseline"
_PER_WORD_BASELINE_LABEL = "Per-word majority"
# The values in the `measure` column of the stored scores, which users' scripts may depend on.
_MEASURE_NAMES_BY_LABEL = {
    _MAJORITY_BASELINE_LABEL: "Commonest label",
    _PER_WORD_BASELINE_LABEL: "Word type alone",
    f"{_PER_WORD_BASELINE_LABEL}, F1": "Word type alone, F1",
}


def _build_label_subplots(curves: Mapping[str, ScoreCurve], task: str, best_layer: int) -> list[Subplot]:
    """Return the F1, accuracy and selectivity subplots of `task`, with whichever lines `curves` has."""

    def build_lines(*line_specs: tuple[str, str, int | None]) -> list[LayerLine]:
        curve_specs = [(task + suffix, label, style) for suffix, label, style in line_specs]
        lines = build_layer_lines(curves, curve_specs, {get_main_metric(task): best_layer})
        return [line._replace(measure_name=_MEASURE_NAMES_BY_LABEL.get(line.label, "")) for line in lines]

    classifier_specs = (
        ("", "Probe", 0),
        ("_mlp", "MLP", 2),
        ("_untrained", "Untrained model", 3),
        ("_word_type", _PER_WORD_BASELINE_LABEL, None),
    )
    control_specs = (
        ("_control", "Control task", 1),
        ("_mlp_control", "MLP's control", 4),
        ("_majority", _MAJORITY_BASELINE_LABEL, None),
    )
    f1_specs = [(f"{suffix}_f1", f"{label}, F1", style) for suffix, label, style in classifier_specs]
    return [
        Subplot("F1 (%)", build_lines(*f1_specs), 2),
        Subplot(
            "Accuracy (%)",
            build_lines(*classifier_specs, *control_specs),
            1.5 if task in BACKGROUND_LABELS_BY_TASK else 3,
        ),
        Subplot(
            "Selectivity (%)",
            build_lines(("_selectivity", "Probe − control", 0), ("_mlp_selectivity", "MLP − control", 2)),
        ),
    ]


def plot_stored_label_scores(probes: ProbeDescription, task: str, corpus_title: str, layer: int | None) -> Figure:
    """Plot the test scores for `task` that are stored with `probes`."""
    metric = get_main_metric(task)
    subplots = _build_label_subplots(probes.get_test_curves(corpus_title), task, probes.get_best_layer(metric))
    subject = f"{get_task_title(task)} probes"
    method_definition = f"{describe_classifier(task)} {CONTROL_METHODS_TEXT}"
    return plot_stored_scores(
        probes, corpus_title, subplots, layer, metric=metric, subject=subject, definition=method_definition
    )


def _build_curve_without_interval(scores: Sequence[float]) -> ScoreCurve:
    return ScoreCurve(list(scores), list(scores), list(scores))


def plot_probing_scores(
    result: ProbingResult, layer: int | None = None, unablated_result: ProbingResult | None = None
) -> Figure:
    """Plot the scores by layer. `unablated_result`, the same run without head ablation, is drawn for comparison."""
    subplots = _build_label_subplots(result.curves, result.task, result.best_layer)
    if description_length := result.description_length:
        prior_curve = _build_curve_without_interval(
            [description_length.uniform_bits / description_length.prior_bits] * len(description_length.bits)
        )
        lines = [
            LayerLine("Online code", _build_curve_without_interval(description_length.compression), 0),
            LayerLine("Label counts alone", prior_curve),
        ]
        subplots.append(Subplot("Compression", lines, unit_factor=1))
    if mix := result.scalar_mix:
        uniform_curve = _build_curve_without_interval([1 / len(mix.weights)] * len(mix.weights))
        subplots.append(
            Subplot(
                "Weight (%)",
                [
                    LayerLine("Scalar mix", _build_curve_without_interval(mix.weights), 0),
                    LayerLine("Equal weights", uniform_curve),
                ],
            )
        )
    training_text = (
        "" if result.is_newly_trained else f", trained on {result.probes.format_training_corpora(result.task)}"
    )
    caption = (
        f"{result.title}: probes on each layer of {result.provenance.model_title}{training_text}. "
        f"{INTERVAL_BAND_CAPTION} {BEST_LAYER_CAPTION}"
    )
    draw_figure = partial(draw_subplots, subplots=subplots, selected_layer=layer)
    figure = Figure(result.title, draw_figure, result.build_table, caption, result.methods_text, aspect_ratio=0.6)
    if unablated_result is None:
        return figure
    column = "f1" if result.task in BACKGROUND_LABELS_BY_TASK else "score"
    return add_unablated_curve(figure, subplots, layer, column, unablated_result.main_curve)


def _build_legend_names(results: Sequence[ProbingResult]) -> list[str]:
    """Name each result by what distinguishes it from the others: its model, its task, or being a sample."""
    has_several_models = len({result.provenance.model_title for result in results}) > 1
    has_several_tasks = len({get_task_title(result.task) for result in results}) > 1
    has_full_run = not all(result.corpus_sample.is_sample for result in results)
    names = []
    for result in results:
        titles = [result.provenance.model_title] if has_several_models else []
        if has_several_tasks or not has_several_models:
            titles.append(get_task_title(result.task))
        name = ", ".join(truncate_text(title, 28) for title in titles)
        names.append(f"{name} (sample)" if result.corpus_sample.is_sample and has_full_run else name)
    return names


def _build_combined_figure(
    title: str, results: Sequence[ProbingResult], draw_figure: Callable[[Canvas], None], caption_suffix: str
) -> Figure:
    """Return a figure whose table, caption and methods text cover all of `results`."""

    def join_unique(texts: Iterable[str], separator: str = ", ") -> str:
        return separator.join(dict.fromkeys(texts))

    corpora = join_unique(result.corpus_sample.title for result in results)
    tasks = join_unique(get_task_title(result.task) for result in results)
    models = join_unique(result.provenance.model_title for result in results)
    methods = join_unique(
        [*(result.method_description for result in results), *(str(result.provenance) for result in results)], " "
    )
    caption = f"{tasks} in {corpora}, probed in {models}. {caption_suffix}"
    return Figure(
        f"{title} in {corpora}", draw_figure, partial(build_combined_table, results), caption, methods, aspect_ratio=0.5
    )


def plot_probing_comparison(results: Sequence[ProbingResult], layer: int | None = None) -> Figure:
    """Plot the scores and selectivities of several runs, with a baseline if they all have the same task."""
    score_lines = []
    selectivity_lines = []
    for style_index, (name, result) in enumerate(zip(_build_legend_names(results), results, strict=True)):
        label = f"{name} (F1)" if result.task in BACKGROUND_LABELS_BY_TASK else name
        score_lines.append(LayerLine(label, result.main_curve, style_index, result.best_layer))
        if selectivity_curve := result.curves.get(f"{result.task}_selectivity"):
            selectivity_lines.append(LayerLine(name, selectivity_curve, style_index))
    task = results[0].task
    is_single_task = all(result.task == task for result in results)
    if is_single_task:
        suffix = "_f1" if task in BACKGROUND_LABELS_BY_TASK else ""
        baseline_specs = (
            (f"{task}_word_type{suffix}", _PER_WORD_BASELINE_LABEL, None),
            (f"{task}_majority{suffix}", _MAJORITY_BASELINE_LABEL, None),
        )
        score_lines += build_layer_lines(results[0].curves, baseline_specs, {})[:1]
    subplots = [Subplot("Test score (%)", score_lines, 2), Subplot("Selectivity (%)", selectivity_lines)]
    title = get_task_title(task) if is_single_task else "Tasks"
    return _build_combined_figure(
        title,
        results,
        partial(draw_subplots, subplots=subplots, selected_layer=layer),
        f"{INTERVAL_BAND_CAPTION} {BEST_LAYER_CAPTION}",
    )


def plot_scalar_mixes(results: Sequence[ProbingResult]) -> Figure:
    """Plot the mixing weights and expected layer of `results`, which must all have a mix. Hit keys are tasks."""
    mixes = [
        (name, result.task, result.scalar_mix)
        for name, result in zip(_build_legend_names(results), results, strict=True)
        if result.scalar_mix
    ]

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        top = 26
        left = max(measure_text_width(name) for name, _, _ in mixes) + 12
        row_height = min(110, max(62, (canvas.height - top - X_AXIS_HEIGHT) / len(mixes)))
        plot_area = QRectF(left, top, max(200, canvas.width - left - 8), row_height * len(mixes))
        chart = Chart(
            canvas,
            plot_area,
            build_layer_scale(max(len(mix.weights) for *_, mix in mixes), plot_area.width()),
            AxisScale("", 0, 1),
        )
        max_weight = max(max(mix.weights) for *_, mix in mixes)
        bar_width = 0.7 * (chart.map_x(1) - chart.map_x(0))

        def draw_triangle(x: float, y: float) -> None:
            canvas.draw_arrowhead(x, y - 3.5, -1, theme.accent)

        canvas.draw_dot(5, 8, 3.6, theme.secondary_accent)
        x = canvas.draw_text(14, 8, "Expected layer", SMALL_FONT_SIZE, theme.secondary_text).right() + 18
        draw_triangle(x, 8)
        x = canvas.draw_text(x + 9, 8, "Centre of gravity", SMALL_FONT_SIZE, theme.secondary_text).right() + 14
        canvas.draw_rect(QRectF(x, 3, 9, 10), theme.blend_with_background(theme.accent, 0.3))
        canvas.draw_text(x + 14, 8, "Mixing weights", SMALL_FONT_SIZE, theme.secondary_text)
        for row_index, (name, task, mix) in enumerate(mixes):
            axis_y = top + (row_index + 1) * row_height - 36
            centre = mix.centre_of_gravity
            canvas.draw_text(left - 8, axis_y - 6, name, BODY_FONT_SIZE, alignment="right")
            for layer, weight in enumerate(mix.weights):
                bar_height = weight / max_weight * (row_height - 40)
                canvas.draw_rect(
                    QRectF(chart.map_x(layer) - bar_width / 2, axis_y - bar_height, bar_width, bar_height),
                    theme.blend_with_background(theme.accent, 0.3),
                )
            canvas.draw_line((plot_area.left(), axis_y), (plot_area.right(), axis_y), theme.border)
            draw_triangle(chart.map_x(centre), axis_y + 4)
            canvas.draw_text(chart.map_x(centre) + 6, axis_y + 6, f"{centre:.1f}", SMALL_FONT_SIZE, theme.accent)
            tooltip = f"{name}: centre of gravity {centre:.2f}; "
            if expected_layer := mix.expected_layer:
                estimate_x, low_x, high_x = (
                    min(max(chart.map_x(layer_position), plot_area.left()), plot_area.right())
                    for layer_position in expected_layer
                )
                canvas.draw_line((low_x, axis_y + 21), (high_x, axis_y + 21), theme.secondary_accent, 1.4)
                canvas.draw_dot(estimate_x, axis_y + 21, 3.6, theme.secondary_accent)
                canvas.draw_text(
                    max(high_x, estimate_x + 3) + 4,
                    axis_y + 21,
                    f"{expected_layer[0]:.1f}".replace("-", "−"),
                    SMALL_FONT_SIZE,
                    theme.secondary_accent,
                )
                tooltip += "expected layer {:.2f} ({:.2f} to {:.2f})".format(*expected_layer)
            else:
                canvas.draw_text(
                    plot_area.left() + 2,
                    axis_y + 21,
                    "No clear gain over layer 0",
                    SMALL_FONT_SIZE,
                    theme.secondary_text,
                )
                tooltip += "no expected layer, since the layers add nothing clear"
            canvas.add_hit_area(
                QRectF(0, top + row_index * row_height, plot_area.right(), row_height), HitTestResult(tooltip, key=task)
            )

    caption_suffix = (
        "Bars are the weights of a scalar mix of all layers; lines are 95% intervals of the expected layer."
    )
    return _build_combined_figure("Layers by task", results, draw_figure, caption_suffix)


def plot_confusion_matrix(result: ProbingResult, layer: int, selected_cell: tuple[int, int] | None = None) -> Figure:
    """Plot the confusion matrix at `layer`. `selected_cell` and hit keys are (gold, predicted) label indexes."""
    counts_by_pair = {
        (gold_label, predicted_label): count for gold_label, predicted_label, count in result.count_confusions(layer)
    }
    gold_counts = np.bincount(result.evaluator.items.labels, minlength=len(result.class_names))
    unit = get_task_unit(result.task)
    occurring_labels = sorted(
        {label for pair in counts_by_pair for label in pair}, key=lambda label: (-gold_counts[label], label)
    )

    def draw_figure(canvas: Canvas) -> None:
        visible_labels = occurring_labels[: max(_MIN_CONFUSION_LABEL_COUNT, int((canvas.width - 150) / 12))]
        matrix = np.array(
            [
                [counts_by_pair.get((gold_label, predicted_label), 0) for predicted_label in visible_labels]
                for gold_label in visible_labels
            ]
        )
        percentages = 100 * matrix / gold_counts[visible_labels, None].clip(min=1)
        names = [result.class_names[label] for label in visible_labels]

        def build_hit_result(row_index: int, column_index: int) -> HitTestResult:
            counts_text = (
                f"{matrix[row_index, column_index]:,} of "
                f"{format_count(int(gold_counts[visible_labels[row_index]]), unit)}"
            )
            tooltip = f"Gold {names[row_index]}, predicted {names[column_index]}: {counts_text}"
            return HitTestResult(tooltip, key=(visible_labels[row_index], visible_labels[column_index]))

        def format_cell(row_index: int, column_index: int) -> str:
            return str(matrix[row_index, column_index] or "")

        row_axis, column_axis = (
            HeatmapAxis(
                title,
                names,
                [visible_labels.index(selected_cell[axis_index])]
                if selected_cell and set(selected_cell) <= set(visible_labels)
                else [],
            )
            for axis_index, title in enumerate(("Gold", "Predicted"))
        )
        scale = AxisScale("Share of row (%)", 0, 100)
        is_truncated = visible_labels != occurring_labels
        area = canvas.available_area.adjusted(0, 0, 0, -24 if is_truncated else 0)
        bottom = draw_heatmap(
            canvas, percentages, row_axis, column_axis, scale, build_hit_result, np.sqrt, area, format_cell
        )
        if is_truncated:
            note = f"The {len(visible_labels)} most frequent of {len(occurring_labels):,} labels."
            canvas.draw_wrapped_text(0, bottom + 16, note, SMALL_FONT_SIZE, canvas.width)

    caption = (
        f"{result.title}: test {unit}s by gold and predicted label, at layer {layer} of "
        f"{result.provenance.model_title}."
    )
    build_table = partial(result.build_confusion_table, layer)
    return Figure(
        f"Confusions at layer {layer}", draw_figure, build_table, caption, result.methods_text, aspect_ratio=0.8
    )
