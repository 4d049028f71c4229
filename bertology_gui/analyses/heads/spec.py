"""The declaration of the analysis of attention heads over a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.heads import HeadsRequest, HeadsResult, run
from bertology_gui.analyses.heads.serialization import save_heads_result
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.command_line.arguments import Argument, ParsedArguments
from bertology_gui.framework.command_line.output_paths import check_save_path
from bertology_gui.framework.options import Option, Options, StoredName
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
from bertology_gui.probes.tasks import list_corpus_tasks
lazy from bertology_gui.analyses.heads.plot import plot_head_map, plot_mention_heads, plot_relation_heads

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

_LEVELS = {
    "relation": "Dependency relations",
    "mention": "Coreference",
    "head": StoredName("Attention patterns and map of heads", key="Habits and map of heads"),
}


@dataclass(frozen=True, kw_only=True)
class HeadsDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", key="Show", choices=_LEVELS)] = "relation"


class HeadsSpec(AnalysisSpec[HeadsRequest, HeadsResult, HeadsDisplayOptions]):
    """Find the attention heads that follow each dependency relation, and coreference, in a treebank."""

    name = "evaluate_heads"
    request_type = HeadsRequest
    display_type = HeadsDisplayOptions
    run = staticmethod(run)
    execution = Execution.CORPUS
    command = Command("heads", "the attention heads that follow each relation")
    extra_arguments = (
        Argument("--save", type=Path, metavar="FILE.json", help="the result as it ships with the program"),
    )
    self_test_commands = ("heads --file trees.conllu --model tiny-distilbert",)

    def get_job_title(self, request: HeadsRequest) -> str:
        return "Heads"

    def read_requests(self, arguments: ParsedArguments) -> list[HeadsRequest]:
        check_save_path(arguments, ".json")
        return super().read_requests(arguments)

    def validate_options(self, request: HeadsRequest, display_options: HeadsDisplayOptions) -> None:
        corpus = request.corpus
        corpus.select_parsed_sentences()
        if display_options.level == "mention" and "coref" not in list_corpus_tasks(corpus):
            raise InputError(f"{corpus.title} has no coreference. It needs Entity brackets in MISC, as GUM has.")

    def build_table(self, result: HeadsResult, display_options: HeadsDisplayOptions) -> Table:
        if display_options.level == "head":
            return result.build_statistics_table()
        return result.build_mention_table() if display_options.level == "mention" else result.build_table()

    def plot_result(self, result: HeadsResult, display_options: HeadsDisplayOptions) -> Figure:
        if display_options.level == "head":
            return plot_head_map(result)
        if display_options.level == "relation":
            return plot_relation_heads(result)
        if not result.mention_heads:
            raise InputError("There is no figure, since coreference could not be scored.")
        return plot_mention_heads(result)

    def list_notes(self, result: HeadsResult, display_options: HeadsDisplayOptions) -> list[str]:
        return [result.corpus_sample.methods_text]

    def save_files(
        self, results: Sequence[HeadsResult], display_options: HeadsDisplayOptions, arguments: ParsedArguments
    ) -> list[Path]:
        if not arguments["--save"]:
            return []
        save_heads_result(results[0], arguments["--save"])
        return [arguments["--save"]]


HEADS = HeadsSpec()
SPECS = (HEADS,)
