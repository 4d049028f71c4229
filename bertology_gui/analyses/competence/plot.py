"""The plot of a model's accuracy on suites of formal and functional competence."""

from bertology_gui.analyses.competence import FORMAL_COMPETENCE, FUNCTIONAL_COMPETENCE, CompetenceResult
from bertology_gui.plotting.bar_charts import draw_baseline_legend
from bertology_gui.plotting.canvas import Canvas
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.proportion_bars import INTERVAL_CAPTION, build_proportion_bar, draw_proportion_bars

_CHANCE_PERCENTAGE = 50


def plot_competence(result: CompetenceResult, selected_suite: object = None) -> Figure:
    """Plot each suite's accuracy as a bar, coloured by its kind of competence. A bar's key is the suite's name."""

    def draw_figure(canvas: Canvas) -> None:
        theme = canvas.theme
        suites = result.suites
        colours_by_competence = {
            FORMAL_COMPETENCE: theme.blend_with_background(theme.accent, 0.35),
            FUNCTIONAL_COMPETENCE: theme.blend_with_background(theme.series_colours[2], 0.75),
        }
        bars = [
            build_proportion_bar(
                suite.name,
                suite.group_accuracy.accuracy,
                colours_by_competence[suite.competence],
                suite.name,
                selected_suite,
                starts_group=suite_index > 0 and suite.competence != suites[suite_index - 1].competence,
            )
            for suite_index, suite in enumerate(suites)
        ]
        legend = [
            ("Formal: grammar", colours_by_competence[FORMAL_COMPETENCE]),
            ("Functional: knowledge and reasoning", colours_by_competence[FUNCTIONAL_COMPETENCE]),
        ]
        top = draw_baseline_legend(canvas, [], legend)
        scale = AxisScale("Right choices (%); the dashed line is chance", 0, 100)
        draw_proportion_bars(canvas, top, bars, scale, _CHANCE_PERCENTAGE)

    caption = f"Formal and functional competence of {result.provenance.model_title}. {INTERVAL_CAPTION}"
    return Figure(
        "Formal and functional competence",
        draw_figure,
        result.build_table,
        caption,
        result.methods_text,
        aspect_ratio=0.45,
    )
