"""Bar charts of proportions with their confidence intervals, for evaluations on data sets."""

import math
from collections.abc import Sequence

from bertology_gui.plotting.bar_charts import Bar, draw_bar_chart
from bertology_gui.plotting.canvas import Canvas, HitTestResult
from bertology_gui.plotting.charts import AxisScale
from bertology_gui.plotting.theme import BODY_FONT_SIZE
from bertology_gui.stats.estimates import Estimate

INTERVAL_CAPTION = "Lines are 95% intervals."
_MAX_BAR_COUNT = 120


def _to_percentage(proportion: float, default: float) -> float:
    """Clip `proportion` to [0, 1] and scale it. NaN, such as a bound of a mean over one example, gives `default`."""
    return 100 * (default if math.isnan(proportion) else min(max(proportion, 0), 1))


def build_proportion_bar(
    label: str,
    estimate: Estimate,
    colour: str,
    key: object,
    selected_key: object,
    markers: Sequence[float] = (),
    starts_group: bool = False,
) -> Bar:
    """Return the bar for `estimate`, in percent like `markers`. A click on it reports `key`."""
    if not estimate.item_count:
        return Bar(label, 0, "none scored", colour, None, markers, HitTestResult(label, key=key), False, starts_group)
    value, lower_bound, upper_bound = (_to_percentage(proportion, estimate.value) for proportion in estimate[:3])
    hit = HitTestResult(
        f"{label}: {value:.1f}% ({lower_bound:.1f} to {upper_bound:.1f}). Click to list the examples.", key=key
    )
    note = f"{value:.0f}% of {estimate.item_count:,}"
    return Bar(label, value, note, colour, (lower_bound, upper_bound), markers, hit, key == selected_key, starts_group)


def draw_proportion_bars(
    canvas: Canvas, top: float, bars: Sequence[Bar], scale: AxisScale, chance_level: float | None = None
) -> None:
    """Draw up to _MAX_BAR_COUNT bars from `top` (px) down, with a dashed line at `chance_level`."""
    if not bars:
        canvas.draw_wrapped_text(0, 12, "There is nothing to show yet.", BODY_FONT_SIZE, canvas.width)
        return
    bottom = draw_bar_chart(canvas, top, bars[:_MAX_BAR_COUNT], scale, canvas.height - top, chance_level)
    if len(bars) > _MAX_BAR_COUNT:
        note = f"Only the first {_MAX_BAR_COUNT} are drawn. The table has all."
        canvas.draw_wrapped_text(0, bottom + 10, note, BODY_FONT_SIZE, canvas.width)
