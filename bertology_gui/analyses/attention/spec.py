"""The declaration of attention weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.attention import AttentionRequest, AttentionResult, AttentionStyle, AttentionSummary, run
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command
lazy from bertology_gui.analyses.attention.plot import HeadPlotOptions, plot_head, plot_head_grid

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

_LABELS_BY_SUMMARY = {"head": "One head", "mean": "Mean of the layer", "rollout": "Rollout up to the layer"}
_LABELS_BY_STYLE = {"lines": "Lines", "heatmap": "Heatmap", "arcs": "Arcs"}


@dataclass(frozen=True, kw_only=True)
class AttentionDisplayOptions(Options):
    """`layer` and `head` count from 1, and None selects all. A `summary` other than "head" combines the heads."""

    layer: Annotated[int | None, Option("--layer", "counted from 1 (default: all)")] = None
    head: Annotated[int | None, Option("--head", "counted from 1 (default: all)")] = None
    summary: Annotated[
        AttentionSummary,
        Option("--summary", "each head, or a summary over a layer's heads", key="Show", choices=_LABELS_BY_SUMMARY),
    ] = "head"
    style: Annotated[
        AttentionStyle, Option("--style", "of one head's figure", key="Drawing style", choices=_LABELS_BY_STYLE)
    ] = "lines"

    @property
    def is_head_grid(self) -> bool:
        """Whether the figure has a thumbnail of each head, rather than one matrix."""
        return self.head is None and self.summary == "head"


class AttentionSpec(AnalysisSpec[AttentionRequest, AttentionResult, AttentionDisplayOptions]):
    """Extract every head's attention weights between words or tokens. `plot(layer=8, head=10)` shows one head."""

    name = "attention"
    request_type = AttentionRequest
    display_type = AttentionDisplayOptions
    run = staticmethod(run)
    command = Command("attention", "attention between words")
    self_test_commands = ("attention 'The owl sees mice.' --off 1-2 --model tiny-modernbert",)

    def build_table(self, result: AttentionResult, display_options: AttentionDisplayOptions) -> Table:
        return result.build_table(display_options.layer, display_options.head, display_options.summary)

    def plot_result(self, result: AttentionResult, display_options: AttentionDisplayOptions) -> Figure:
        _, heads = result.select_heads(display_options.layer, display_options.head, display_options.summary)
        if display_options.is_head_grid:
            return plot_head_grid(result, only_layer=display_options.layer)
        if display_options.layer is None:
            raise InputError("A figure of one head or summary needs a layer (--layer).")
        return plot_head(
            result, HeadPlotOptions(display_options.layer, heads[0], display_options.summary, display_options.style)
        )

    def list_warnings(self, result: AttentionResult, display_options: AttentionDisplayOptions) -> list[str]:
        warnings = list(result.notices)
        if not result.request.include_special_tokens:
            warnings.append("The weights are not rescaled: what a row lacks of 1 went to the hidden tokens.")
        return warnings

    def list_source_suffixes(self, display_options: AttentionDisplayOptions) -> Sequence[str]:
        return () if display_options.is_head_grid else (".tex",)


ATTENTION = AttentionSpec()
SPECS = (ATTENTION,)
