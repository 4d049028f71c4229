"""The declaration of comparing typed sentences."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.experiment.spec import PAIRS_COMMAND
from bertology_gui.analyses.minimal_pairs import MinimalPairRequest, MinimalPairResult, run
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec
lazy from bertology_gui.analyses.minimal_pairs.plot import plot_preference, plot_word_surprisal

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


@dataclass(frozen=True, kw_only=True)
class MinimalPairDisplayOptions(Options):
    """`level` selects the surprisal of whole sentences, or of their aligned words."""

    level: Annotated[str, Option("--by", "for TEXT", choices=("sentence", "word"))] = "sentence"


class MinimalPairSpec(AnalysisSpec[MinimalPairRequest, MinimalPairResult, MinimalPairDisplayOptions]):
    """Compare the surprisal (bits) of two to eight minimally different sentences, as wholes and word by word."""

    name = "compare_sentences"
    request_type = MinimalPairRequest
    display_type = MinimalPairDisplayOptions
    run = staticmethod(run)
    command = PAIRS_COMMAND
    selector_flag = "texts"
    ignored_flags = ("--seed",)
    self_test_commands = ("pairs 'The owl {sees|see} mice.' --model tiny-camembert",)

    def build_table(self, result: MinimalPairResult, display_options: MinimalPairDisplayOptions) -> Table:
        return result.build_word_table() if display_options.level == "word" else result.build_table()

    def plot_result(self, result: MinimalPairResult, display_options: MinimalPairDisplayOptions) -> Figure:
        return plot_word_surprisal(result) if display_options.level == "word" else plot_preference(result)


MINIMAL_PAIR = MinimalPairSpec()
SPECS = (MINIMAL_PAIR,)
