"""The plot of a question-answering evaluation."""

from bertology_gui.analyses.generation.qa_evaluation import QA_MEASURES, QaResult
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.proportion_bars import INTERVAL_CAPTION, build_proportion_bar, draw_proportion_bars


def plot_qa_scores(result: QaResult, selected_key: object = None) -> Figure:
    """Plot each group's measures as bars. A bar's key is its group and measure."""
    accuracy_measure, consistency_measure, error_measure = QA_MEASURES

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        colours_by_measure = {
            accuracy_measure: theme.blend_with_background(theme.accent, 0.35),
            consistency_measure: theme.blend_with_background(theme.accent, 0.7),
            error_measure: theme.blend_with_background(theme.secondary_accent, 0.55),
        }
        has_paraphrases = any(score.consistent_accuracy.item_count for score in result.group_scores)
        bars = []
        for group_index, score in enumerate(result.group_scores):
            for measure, estimate in score.estimates_by_measure.items():
                if measure == consistency_measure and not has_paraphrases:
                    continue
                bar = build_proportion_bar(
                    f"{truncate_text(score.group, 30)}: {measure}",
                    estimate,
                    colours_by_measure[measure],
                    (score.group, measure),
                    selected_key,
                    starts_group=group_index > 0 and measure == accuracy_measure,
                )
                bars.append(bar)
        draw_proportion_bars(canvas, 0, bars, AxisScale("Share of questions (%)", 0, 100))

    caption = f"The answers of {result.provenance.model_title} to {result.title}. {INTERVAL_CAPTION}"
    return Figure(
        f"Answers to {truncate_text(result.title)}", draw_figure, result.build_table, caption, result.methods_text
    )
