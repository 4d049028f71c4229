"""The declarations of perturbing one text, and of measuring flip rates on a data set."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.perturbation import edits, flip_rates
from bertology_gui.analyses.perturbation.edits import MEANING_WARNING, PerturbationRequest, PerturbationResult
from bertology_gui.analyses.perturbation.flip_rates import FlipRateRequest, FlipRateResult
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.perturbation.plot import plot_flip_rates, plot_perturbations

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

_PERTURB_COMMAND = Command("perturb", "make edits that should not matter, and see if the answer changes")


class PerturbationSpec(AnalysisSpec[PerturbationRequest, PerturbationResult, Options]):
    """Edit one text with typos, rewrite rules, distractors or substitutions, and compare the model's answers.

    No edit is checked for preserving the meaning.
    """

    name = "perturb"
    request_type = PerturbationRequest
    run = staticmethod(edits.run)
    command = _PERTURB_COMMAND
    ignored_flags = ("--sample", "--by")
    self_test_commands = ("perturb 'The old owl sees mice.' --rule 'owl -> cat' --model tiny-sentiment",)

    def plot_result(self, result: PerturbationResult, display_options: Options) -> Figure:
        return plot_perturbations(result)

    def list_notes(self, result: PerturbationResult, display_options: Options) -> list[str]:
        return [MEANING_WARNING]


@dataclass(frozen=True, kw_only=True)
class FlipRateDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", choices=("rule", "example"))] = "rule"


class FlipRateSpec(AnalysisSpec[FlipRateRequest, FlipRateResult, FlipRateDisplayOptions]):
    """Measure how often each perturbation changes the model's answer on a data set.

    No edit is checked for preserving the meaning.
    """

    name = "measure_flip_rates"
    request_type = FlipRateRequest
    display_type = FlipRateDisplayOptions
    run = staticmethod(flip_rates.run)
    execution = Execution.DATASET
    command = _PERTURB_COMMAND
    selector_flag = "--file"
    self_test_commands = ("perturb --file reviews.csv --model tiny-sentiment",)

    def build_table(self, result: FlipRateResult, display_options: FlipRateDisplayOptions) -> Table:
        return result.build_example_table() if display_options.level == "example" else result.build_table()

    def plot_result(self, result: FlipRateResult, display_options: FlipRateDisplayOptions) -> Figure:
        return plot_flip_rates(result)

    def list_notes(self, result: FlipRateResult, display_options: FlipRateDisplayOptions) -> list[str]:
        return [MEANING_WARNING]


PERTURBATION = PerturbationSpec()
FLIP_RATES = FlipRateSpec()
SPECS = (PERTURBATION, FLIP_RATES)
