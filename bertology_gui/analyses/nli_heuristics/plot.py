"""The plot of an inference model's accuracy on each heuristic."""

from functools import partial

from bertology_gui.analyses.nli_heuristics import ALL_LABELS, ORDINARY_HEURISTIC, HeuristicsResult
from bertology_gui.plotting.bar_charts import draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas, truncate_text
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.proportion_bars import INTERVAL_CAPTION, build_proportion_bar, draw_proportion_bars
from bertology_gui.text.formatting import capitalize_first
from bertology_gui.text.nli_labels import ENTAILMENT


def format_heuristic_name(heuristic: str, label: str, subcase: str) -> str:
    """Return the display name of a score, such as “Lexical overlap, not entailed”."""
    if heuristic == ORDINARY_HEURISTIC:
        return "Ordinary pairs" if label == ALL_LABELS else f"Ordinary pairs, {label}"
    name = capitalize_first(truncate_text(heuristic, 30).replace("_", " "))
    if not subcase:
        return f"{name}, {'entailed' if label == ENTAILMENT else 'not entailed'}"
    # In HANS a subcase has a prefix such as "ln_": the initials of its heuristic and of its label.
    if subcase[1:3] in ("e_", "n_"):
        subcase = subcase[3:]
    return f"{name}: {truncate_text(subcase, 40).replace('_', ' ')}"


def plot_heuristics(result: HeuristicsResult, by_subcase: bool = False, selected_key: object = None) -> Figure:
    """Plot the accuracy by heuristic or by subcase. A bar's key is its heuristic, label and subcase."""
    scores = result.get_scores(by_subcase)

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        entailment_colour = theme.blend_with_background(theme.accent, 0.35)
        non_entailment_colour = theme.blend_with_background(theme.series_colours[2], 0.75)
        bars = []
        for score_index, score in enumerate(scores):
            if score.heuristic == ORDINARY_HEURISTIC:
                colour = theme.blend_with_background(theme.secondary_text, 0.15)
            else:
                colour = entailment_colour if score.label == ENTAILMENT else non_entailment_colour
            label = format_heuristic_name(*score.key)
            markers = [100 * result.get_chance_accuracy(score)]
            starts_group = score_index > 0 and score.heuristic != scores[score_index - 1].heuristic
            bars.append(
                build_proportion_bar(label, score.accuracy, colour, score.key, selected_key, markers, starts_group)
            )
        legend = []
        if any(score.heuristic != ORDINARY_HEURISTIC for score in scores):
            legend.append(("Entailed: the shortcut works", entailment_colour))
            legend.append(("Not entailed: the shortcut fails", non_entailment_colour))
        top = draw_baseline_legend(canvas, ["Chance"], legend)
        draw_proportion_bars(canvas, top, bars, AxisScale("Accuracy (%)", 0, 100))

    source_title = result.challenge_pairs.title
    title = f"Accuracy on {truncate_text(source_title)}"
    caption = f"Accuracy of {result.provenance.model_title} on {source_title}. {INTERVAL_CAPTION}"
    return Figure(title, draw_figure, partial(result.build_table, by_subcase), caption, result.methods_text)
