"""The declaration of sentence scores and word surprisal."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.surprisal import SurprisalRequest, SurprisalResult, run
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.command_line.arguments import ParsedArguments
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command
lazy from bertology_gui.analyses.surprisal.plot import plot_scores

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

SCORE_COMMAND = Command("score", "log probabilities of sentences, or surprisal of words")


@dataclass(frozen=True, kw_only=True)
class SurprisalDisplayOptions(Options):
    """`level` selects each sentence's log probability (nats) or each word's surprisal (bits)."""

    level: Annotated[str, Option("--by", "the unit of a row", choices=("sentence", "word"))] = "sentence"


class SurprisalSpec(AnalysisSpec[SurprisalRequest, SurprisalResult, SurprisalDisplayOptions]):
    """Compute each sentence's log probability (nats) and, for `level="word"`, each word's surprisal (bits).

    A masked model gives pseudo-log-likelihoods and pseudo-surprisal.
    """

    name = "score"
    request_type = SurprisalRequest
    display_type = SurprisalDisplayOptions
    run = staticmethod(run)
    command = SCORE_COMMAND
    self_test_commands = ("score 'The owl sees mice.' --by word --model tiny-xlm-roberta",)

    def read_requests(self, arguments: ParsedArguments) -> list[SurprisalRequest]:
        request = SurprisalRequest.from_arguments(arguments)
        if SurprisalDisplayOptions.from_arguments(arguments).level == "sentence":
            # The correction takes time, and changes only the scores of words.
            request = replace(request, boundary_correction=False)
        return [request]

    def build_table(self, result: SurprisalResult, display_options: SurprisalDisplayOptions) -> Table:
        return result.build_word_table() if display_options.level == "word" else result.build_table()

    def plot_result(self, result: SurprisalResult, display_options: SurprisalDisplayOptions) -> Figure:
        return plot_scores(result, by_word=display_options.level == "word")


SURPRISAL = SurprisalSpec()
SPECS = (SURPRISAL,)
