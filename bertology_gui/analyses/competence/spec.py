"""The declaration of the comparison of formal and functional competence."""

from typing import TYPE_CHECKING

from bertology_gui.analyses.competence import CompetenceRequest, CompetenceResult, run
from bertology_gui.analyses.generation.spec import ASK_COMMAND
from bertology_gui.framework.command_line.arguments import Argument
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import AnalysisSpec, Execution
lazy from bertology_gui.analyses.competence.plot import plot_competence

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


class CompetenceSpec(AnalysisSpec[CompetenceRequest, CompetenceResult, Options]):
    """Score built-in forced choices on grammar beside those on facts, negation and reasoning."""

    name = "evaluate_competence"
    request_type = CompetenceRequest
    run = staticmethod(run)
    execution = Execution.DATASET
    command = ASK_COMMAND
    selector_flag = "--competence"
    extra_arguments = (
        Argument("--competence", action="store_true", help="grammar beside facts, negation and reasoning"),
    )

    def plot_result(self, result: CompetenceResult, display_options: Options) -> Figure:
        return plot_competence(result)


COMPETENCE = CompetenceSpec()
SPECS = (COMPETENCE,)
