"""The declaration of the test of an inference model's syntactic heuristics."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.nli_heuristics import HeuristicsRequest, HeuristicsResult, load_pair_sets, run
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.nli_heuristics.plot import plot_heuristics

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


@dataclass(frozen=True, kw_only=True)
class HeuristicsDisplayOptions(Options):
    """`level` is what a row of the table is about. The figure has a bar for each subcase, or else each heuristic."""

    level: Annotated[
        str,
        Option(
            "--by",
            key="Accuracy by",
            choices=("heuristic", "subcase", "pair"),
            presets={"heuristic": "Heuristic", "subcase": "Subcase"},
        ),
    ] = "heuristic"

    @property
    def is_by_subcase(self) -> bool:
        return self.level == "subcase"


class HeuristicsSpec(AnalysisSpec[HeuristicsRequest, HeuristicsResult, HeuristicsDisplayOptions]):
    """Score an inference model where the heuristics of HANS give the right label, and where they do not.

    Without `pairs`, the built-in templates are used.
    """

    name = "evaluate_nli_heuristics"
    request_type = HeuristicsRequest
    display_type = HeuristicsDisplayOptions
    run = staticmethod(run)
    execution = Execution.DATASET
    command = Command("nli", "an inference model's accuracy where shortcuts work and where they fail")
    self_test_commands = ("nli --pairs 1 --model tiny-bart",)

    def validate_options(self, request: HeuristicsRequest, display_options: HeuristicsDisplayOptions) -> None:
        """Raise an InputError if the lexicon is malformed, or is given together with `pairs`."""
        load_pair_sets(request)

    def build_table(self, result: HeuristicsResult, display_options: HeuristicsDisplayOptions) -> Table:
        return (
            result.build_pair_table()
            if display_options.level == "pair"
            else result.build_table(display_options.is_by_subcase)
        )

    def plot_result(self, result: HeuristicsResult, display_options: HeuristicsDisplayOptions) -> Figure:
        return plot_heuristics(result, display_options.is_by_subcase)


HEURISTICS = HeuristicsSpec()
SPECS = (HEURISTICS,)
