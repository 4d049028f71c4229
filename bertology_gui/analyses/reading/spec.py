"""The declaration of word surprisal in running texts."""

from typing import TYPE_CHECKING

from bertology_gui.analyses.reading import ReadingRequest, ReadingResult, run
from bertology_gui.analyses.surprisal.spec import SCORE_COMMAND
from bertology_gui.framework.command_line.arguments import Argument
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import AnalysisSpec, Execution
lazy from bertology_gui.analyses.reading.plot import plot_text_surprisal

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


class ReadingSpec(AnalysisSpec[ReadingRequest, ReadingResult, Options]):
    """Compute the surprisal (bits) of every word in texts of any length, for reading-time studies."""

    name = "score_running_text"
    request_type = ReadingRequest
    run = staticmethod(run)
    execution = Execution.DATASET
    command = SCORE_COMMAND
    selector_flag = "--running"
    extra_arguments = (
        Argument("--running", action="store_true", default=False, help="words of whole texts, or of a table of words"),
    )
    ignored_flags = ("--by",)
    self_test_commands = ("score --file story.txt --running --model tiny-gpt_neox",)

    def plot_result(self, result: ReadingResult, display_options: Options) -> Figure:
        return plot_text_surprisal(result)


READING = ReadingSpec()
SPECS = (READING,)
