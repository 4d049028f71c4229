"""The declarations of the context analyses: a widening context for one word, and context ablation over a text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses import context_ablation
from bertology_gui.analyses.context_ablation import ContextAblationRequest, ContextAblationResult, incremental_context
from bertology_gui.analyses.context_ablation.incremental_context import (
    IncrementalContextRequest,
    IncrementalContextResult,
)
from bertology_gui.analyses.decisions.target_spec import TargetSpec
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.context_ablation.plot import plot_context_ablation, plot_incremental_context

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

CONTEXT_COMMAND = Command("context", "what distant context is worth, for one word or over a text")


class IncrementalContextSpec(TargetSpec[IncrementalContextRequest, IncrementalContextResult, Options]):
    """Compute one word's probability as the context around it widens."""

    name = "extend_context"
    request_type = IncrementalContextRequest
    run = staticmethod(incremental_context.run)
    command = CONTEXT_COMMAND
    ignored_flags = ("--seed",)
    self_test_commands = ("context 'The old owl sees mice' --model tiny-gpt2",)

    def plot_result(self, result: IncrementalContextResult, display_options: Options) -> Figure:
        return plot_incremental_context(result)


@dataclass(frozen=True, kw_only=True)
class ContextAblationDisplayOptions(Options):
    """`level` selects the table: the means at each "distance", or the values of each "target" word."""

    level: Annotated[str, Option("--by", choices=("distance", "target"))] = "distance"


class ContextAblationSpec(AnalysisSpec[ContextAblationRequest, ContextAblationResult, ContextAblationDisplayOptions]):
    """Measure the increase in a causal model's surprisal when its distant context is removed or perturbed."""

    name = "ablate_context"
    request_type = ContextAblationRequest
    display_type = ContextAblationDisplayOptions
    run = staticmethod(context_ablation.run)
    execution = Execution.DATASET
    command = CONTEXT_COMMAND
    selector_flag = "--file"
    self_test_commands = ("context --file story.txt --window 6 --targets 3 --model tiny-gpt2",)

    def build_table(self, result: ContextAblationResult, display_options: ContextAblationDisplayOptions) -> Table:
        return result.build_target_table() if display_options.level == "target" else result.build_table()

    def plot_result(self, result: ContextAblationResult, display_options: ContextAblationDisplayOptions) -> Figure:
        return plot_context_ablation(result)


INCREMENTAL_CONTEXT = IncrementalContextSpec()
CONTEXT_ABLATION = ContextAblationSpec()
SPECS = (INCREMENTAL_CONTEXT, CONTEXT_ABLATION)
