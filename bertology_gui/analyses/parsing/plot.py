"""Figures of tree probes on a treebank: scores by layer, by group of arcs, and by rank."""

from collections.abc import Mapping
from functools import partial

from bertology_gui.analyses.parsing import METRIC_DEFINITIONS_BY_METHOD, TITLES_BY_METRIC, ArcGrouping, ParsingResult
from bertology_gui.analyses.parsing.trees import METRICS_BY_TREE_METHOD
from bertology_gui.formats.tables.output import Table, append_columns
from bertology_gui.plotting.bar_charts import ScoreBar, draw_score_bars
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.layer_curves import (
    BEST_LAYER_CAPTION,
    INTERVAL_BAND_CAPTION,
    UNABLATED_LABEL,
    LayerLine,
    Subplot,
    add_unablated_curve,
    build_layer_lines,
    draw_subplots,
)
from bertology_gui.plotting.stored_scores import plot_stored_scores
from bertology_gui.probes.store import ProbeDescription
from bertology_gui.probes.tree_scores import select_stronger_baseline
from bertology_gui.stats.bootstrap import ScoreCurve

_MAX_BAR_COUNT = 60
_TITLES_BY_BASELINE = {
    "uuas_chain": "Chain of words",
    "uas_chain": "Next word as head",
    "uas_mirror": "Word before as head",
    "root_chain": "First word as root",
    "root_mirror": "Last word as root",
    "dspr_chain": "Chain's distances",
    "nspr_chain": "Chain's depths",
    "nspr_mirror": "Reversed depths",
}


def _build_tree_subplots(curves: Mapping[str, ScoreCurve], metric: str, best_layer: int | None) -> list[Subplot]:
    """Return the subplots of the structural probe if `metric` is uuas, and otherwise that of the labelled probe."""

    def build_lines(**labels_by_metric: str) -> list[LayerLine]:
        probe_specs = [(name, label, style_index) for style_index, (name, label) in enumerate(labels_by_metric.items())]
        baseline_names = dict.fromkeys(select_stronger_baseline(curves, name) for name in labels_by_metric)
        return build_layer_lines(
            curves,
            [*probe_specs, *((name, _TITLES_BY_BASELINE[name], None) for name in baseline_names if name)],
            {metric: best_layer},
        )

    if metric != "uuas":
        return [Subplot("Test score (%)", build_lines(uas="UAS", las="LAS"))]
    return [
        Subplot("Test score (%)", build_lines(uuas="UUAS", root="Root found"), 2),
        Subplot("Spearman", build_lines(dspr="Distances", nspr="Depths"), unit_factor=1),
    ]


def plot_stored_tree_scores(
    probes: ProbeDescription, method: str, corpus_title: str, layer: int | None, first_subplot_only: bool = False
) -> Figure:
    """Plot the test scores for the tree `method` that are stored with `probes`, or only their first subplot."""
    curves = probes.get_test_curves(corpus_title)
    metric = METRICS_BY_TREE_METHOD[method]
    if set(probes.metadata["classes"].get("deprel", ())) <= {"dep", "root"}:
        curves.pop("las", None)  # The training treebank had no relations.
    subplots = _build_tree_subplots(curves, metric, probes.get_best_layer(metric))
    if first_subplot_only:
        subplots = subplots[:1]
    subject = f"The {method} tree probes"
    metric_definition = METRIC_DEFINITIONS_BY_METHOD[method]
    return plot_stored_scores(
        probes, corpus_title, subplots, layer, metric=metric, subject=subject, definition=metric_definition
    )


def _describe_run(result: ParsingResult) -> str:
    """Return the model and corpus of `result` as a phrase for a caption."""
    training_text = "" if result.is_newly_trained else f", trained on {result.probes.format_training_corpora('las')}"
    return f"{result.provenance.model_title}{training_text}, on {result.corpus_sample.title}"


def plot_parsing_scores(
    result: ParsingResult, metric: str, layer: int | None = None, unablated_result: ParsingResult | None = None
) -> Figure:
    """Plot the scores by layer. `unablated_result`, the same run without head ablation, is drawn for comparison."""
    subplots = _build_tree_subplots(result.curves, metric, result.get_best_layer(metric))
    caption = (
        f"The {'structural' if metric == 'uuas' else 'labelled'} probes of {_describe_run(result)}. "
        f"{INTERVAL_BAND_CAPTION} {BEST_LAYER_CAPTION}"
    )
    draw_figure = partial(draw_subplots, subplots=subplots, selected_layer=layer)
    figure = Figure(
        f"Trees in {result.corpus_sample.title}", draw_figure, result.build_table, caption, result.methods_text
    )
    return (
        add_unablated_curve(figure, subplots, layer, metric, unablated_result.curves[metric])
        if unablated_result
        else figure
    )


def plot_arc_breakdown(
    result: ParsingResult,
    metric: str,
    layer: int,
    grouping: ArcGrouping,
    selected_group: str | None = None,
    unablated_result: ParsingResult | None = None,
) -> Figure:
    """Plot `metric` at `layer` for each relation or arc length. Hit keys are group names."""
    breakdown = result.compute_breakdown(metric, layer, grouping)
    metric_title = TITLES_BY_METRIC[metric]
    unablated_scores = (
        {UNABLATED_LABEL: unablated_result.compute_breakdown(metric, layer, grouping).probe_curve.score}
        if unablated_result
        else {}
    )
    reference_scores = {
        _TITLES_BY_BASELINE[select_stronger_baseline(result.curves, metric)]: breakdown.baseline_curve.score,
        **unablated_scores,
    }
    bars = []
    for index, (label, arc_count) in enumerate(zip(breakdown.groups, breakdown.arc_counts, strict=True)):
        tooltip = f"{label}: {breakdown.probe_curve.score[index]:.1%} of {arc_count:,} right"
        tooltip += "".join(
            f"; {reference_name.lower()} {group_scores[index]:.1%}"
            for reference_name, group_scores in reference_scores.items()
        )
        markers = [group_scores[index] for group_scores in reference_scores.values()]
        hit_result = HitTestResult(tooltip, key=label)
        bars.append(
            ScoreBar(
                truncate_text(label, 24), breakdown.probe_curve.at(index), markers, f"(n = {arc_count:,})", hit_result
            )
        )

    def draw_figure(canvas: Canvas) -> None:
        draw_score_bars(canvas, bars[:_MAX_BAR_COUNT], f"{metric_title} (%)", [*reference_scores], selected_group)

    def build_table() -> Table:
        return append_columns(
            breakdown.to_table(), {"score_all_heads": reference_scores[UNABLATED_LABEL]} if unablated_result else {}
        )

    title = f"{metric_title} by {'relation' if grouping == 'relation' else 'arc length'} at layer {layer}"
    caption = f"{title} of {_describe_run(result)}. Lines are 95% intervals from resampling sentences."
    if len(bars) > _MAX_BAR_COUNT:
        caption += f" Only the {_MAX_BAR_COUNT} most frequent relations are drawn."
    return Figure(title, draw_figure, build_table, caption, result.methods_text, aspect_ratio=0.5)


def plot_rank_scores(result: ParsingResult) -> Figure:
    """Plot the structural probe's scores against its rank. `result` must have rank scores."""
    rank_scores = result.rank_scores
    assert rank_scores

    def draw_figure(canvas: Canvas) -> None:
        ticks = list(enumerate(map(str, rank_scores.ranks)))[:: 1 if canvas.width > 420 else 2]
        x_scale = AxisScale("Rank of the probe (dimensions)", -0.5, len(rank_scores.ranks) - 0.5, ticks)
        draw_subplots(canvas, _build_tree_subplots(rank_scores.curves, "uuas", None), None, x_scale)

    caption = (
        f"Structural probes of each rank at layer {rank_scores.layer} of {_describe_run(result)}. "
        f"{INTERVAL_BAND_CAPTION}"
    )
    return Figure(
        f"UUAS by rank at layer {rank_scores.layer}", draw_figure, result.build_rank_table, caption, result.methods_text
    )
