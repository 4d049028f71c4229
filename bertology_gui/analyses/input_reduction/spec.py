"""The declaration of input reduction."""

from typing import TYPE_CHECKING

from bertology_gui.analyses.decisions.target_spec import TargetSpec
from bertology_gui.analyses.input_reduction import ReductionRequest, ReductionResult, run
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import Command
lazy from bertology_gui.analyses.input_reduction.plot import plot_reduction_path

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


class ReductionSpec(TargetSpec[ReductionRequest, ReductionResult, Options]):
    """Delete words for as long as the model's answer stays the same."""

    name = "reduce_input"
    request_type = ReductionRequest
    run = staticmethod(run)
    command = Command("reduce", "delete words for as long as the model's answer stays the same")
    self_test_commands = ("reduce 'The old owl sees mice.' --model tiny-sentiment",)

    def plot_result(self, result: ReductionResult, display_options: Options) -> Figure:
        return plot_reduction_path(result)

    def list_warnings(self, result: ReductionResult, display_options: Options) -> list[str]:
        warnings = list(result.notices)
        if result.request.target and not result.request.foil:
            warnings.append("Without a foil, reduction keeps the model's own answer.")
        return warnings


REDUCTION = ReductionSpec()
SPECS = (REDUCTION,)
