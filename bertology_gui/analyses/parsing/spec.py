"""The declarations of training tree probes on a treebank, and of applying them to sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from bertology_gui.analyses.parsing import ParsingRequest, ParsingResult, comparison, run, syntax, trees
from bertology_gui.analyses.parsing.comparison import TreeComparisonRequest, TreeComparisonResult
from bertology_gui.analyses.parsing.syntax import SyntaxRequest, SyntaxResult
from bertology_gui.analyses.parsing.trees import TreesRequest, TreesResult
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.command_line.arguments import ParsedArguments
from bertology_gui.framework.command_line.probe_command import (
    DETAIL_LAYER,
    PROBE_ARGUMENTS,
    PROBE_COMMAND,
    apply_test_only_mode,
    check_detail_layer,
    resolve_default_probes,
    save_probes,
)
from bertology_gui.framework.common_options import LAYER
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
from bertology_gui.probes.tasks import TREE_TASK, get_task_title
from bertology_gui.text.sentence import Sentence
lazy from bertology_gui.analyses.parsing.plot import plot_arc_breakdown, plot_parsing_scores, plot_rank_scores
lazy from bertology_gui.analyses.parsing.trees_plot import plot_tree, plot_tree_comparison, plot_treebank

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure

TableLevel = Literal["layer", "relation", "length", "rank", "sentence"]
MEASURE_LABELS = {"uuas": "Undirected links (UUAS)", "uas": "Heads (UAS)", "las": "Heads and relations (LAS)"}
_TREE_COMMAND = Command("tree", "dependency trees")


@dataclass(frozen=True, kw_only=True)
class ParsingDisplayOptions(Options):
    """`level` is what a row of the table is about. "relation", "length" and "sentence" are taken at `layer`."""

    measure: Annotated[str, Option("--measure", "of trees", key="Score", choices=MEASURE_LABELS)] = "uuas"
    level: Annotated[TableLevel, Option("--by", choices=get_args(TableLevel))] = "layer"
    layer: Annotated[int | None, DETAIL_LAYER] = None

    def get_layer(self, result: ParsingResult) -> int:
        return result.get_best_layer(self.measure) if self.layer is None else self.layer


class ParsingSpec(AnalysisSpec[ParsingRequest, ParsingResult, ParsingDisplayOptions]):
    """Train and test a structural probe and a small parser on every layer."""

    name = "probe_trees"
    request_type = ParsingRequest
    display_type = ParsingDisplayOptions
    run = staticmethod(run)
    execution = Execution.CORPUS
    trains_probes = True
    command = PROBE_COMMAND
    selector_flag = "--task trees"
    extra_arguments = PROBE_ARGUMENTS
    self_test_commands = ("probe --file trees.conllu --task trees --save trees.safetensors --model tiny-bert",)

    def get_subject(self, request: ParsingRequest) -> object:
        return request.probe_path

    def get_job_title(self, request: ParsingRequest) -> str:
        return get_task_title(TREE_TASK)

    def is_selected(self, arguments: ParsedArguments) -> bool:
        return {task.casefold() for task in arguments["--task"]} <= {TREE_TASK, get_task_title(TREE_TASK).casefold()}

    def read_requests(self, arguments: ParsedArguments) -> list[ParsingRequest]:
        request = ParsingRequest.from_arguments(arguments)
        request.corpus.select_parsed_sentences()
        compares_ranks = arguments["--by"] == "rank"
        return [
            apply_test_only_mode(
                replace(request, include_rank_sweep=compares_ranks), arguments, ["--by"] if compares_ranks else []
            )
        ]

    def validate_options(self, request: ParsingRequest, display_options: ParsingDisplayOptions) -> None:
        if display_options.layer is not None and display_options.level in ("layer", "rank"):
            raise InputError("--layer goes with --by relation, length or sentence.")

    def complete_request(
        self, engine: Engine, request: ParsingRequest, display_options: ParsingDisplayOptions
    ) -> ParsingRequest:
        check_detail_layer(engine, display_options.layer)
        return resolve_default_probes(engine, request, TREE_TASK)

    def build_table(self, result: ParsingResult, display_options: ParsingDisplayOptions) -> Table:
        if display_options.level == "layer":
            return result.build_table()
        if display_options.level == "rank":
            return result.build_rank_table()
        if display_options.level == "sentence":
            return result.build_sentence_table(display_options.measure, display_options.get_layer(result))
        return result.compute_breakdown(
            display_options.measure, display_options.get_layer(result), display_options.level
        ).to_table()

    def plot_result(self, result: ParsingResult, display_options: ParsingDisplayOptions) -> Figure:
        if display_options.level == "layer":
            return plot_parsing_scores(result, display_options.measure)
        if display_options.level == "rank":
            return plot_rank_scores(result)
        if display_options.level == "sentence":
            return super().plot_result(result, display_options)
        return plot_arc_breakdown(
            result, display_options.measure, display_options.get_layer(result), display_options.level
        )

    def list_notes(self, result: ParsingResult, display_options: ParsingDisplayOptions) -> list[str]:
        return [result.corpus_sample.methods_text]

    def save_files(
        self, results: Sequence[ParsingResult], display_options: ParsingDisplayOptions, arguments: ParsedArguments
    ) -> list[Path]:
        return save_probes(results, arguments)


class TreesSpec(AnalysisSpec[TreesRequest, TreesResult, Options]):
    """Decode the dependency tree of each sentence from one layer."""

    name = "parse"
    request_type = TreesRequest
    run = staticmethod(trees.run)
    command = _TREE_COMMAND
    self_test_commands = ("tree 'The owl sees mice.' --probes trees.safetensors --model tiny-bert",)

    def list_source_suffixes(self, display_options: Options) -> Sequence[str]:
        return (".tex", ".conllu")

    def plot_result(self, result: TreesResult, display_options: Options) -> Figure:
        if len(result.request.sentences.sentences) != 1:
            return plot_treebank(result)
        # The trees can have fewer words than the request, since a left-to-right model stops at a blank.
        return plot_tree(result, Sentence.from_sentences([tree.sentence for _, tree in result.trees]))


@dataclass(frozen=True, kw_only=True)
class TreeDisplayOptions(Options):
    """`layer` is that of the trees, where 0 is the embeddings. It defaults to the best on development data."""

    layer: Annotated[int | None, LAYER] = None

    def get_layer(self, result: SyntaxResult | TreeComparisonResult) -> int:
        return result.best_layer if self.layer is None else self.layer


class TreeComparisonSpec(AnalysisSpec[TreeComparisonRequest, TreeComparisonResult, TreeDisplayOptions]):
    """Parse two sentences separately at every layer, and compare their trees."""

    name = "compare_trees"
    request_type = TreeComparisonRequest
    display_type = TreeDisplayOptions
    run = staticmethod(comparison.run)
    command = _TREE_COMMAND
    selector_flag = "--beside"
    self_test_commands = (
        "tree 'The owl sees mice.' --beside 'The cat hunts.' --probes trees.safetensors --model tiny-bert",
    )

    def list_source_suffixes(self, display_options: TreeDisplayOptions) -> Sequence[str]:
        return (".conllu",)

    def build_table(self, result: TreeComparisonResult, display_options: TreeDisplayOptions) -> Table:
        return result.select_layer(display_options.get_layer(result)).build_table()

    def plot_result(self, result: TreeComparisonResult, display_options: TreeDisplayOptions) -> Figure:
        return plot_tree_comparison(result, display_options.get_layer(result))


class SyntaxSpec(AnalysisSpec[SyntaxRequest, SyntaxResult, TreeDisplayOptions]):
    """Parse one sentence at every layer. The result also gives the probes' distances, depths and head probabilities."""

    name = "trace_trees"
    request_type = SyntaxRequest
    display_type = TreeDisplayOptions
    run = staticmethod(syntax.run)

    def build_table(self, result: SyntaxResult, display_options: TreeDisplayOptions) -> Table:
        return result.select_layer(display_options.get_layer(result)).build_table()

    def plot_result(self, result: SyntaxResult, display_options: TreeDisplayOptions) -> Figure:
        return plot_tree(result.select_layer(display_options.get_layer(result)), result.sentence)


PARSING = ParsingSpec()
TREES = TreesSpec()
TREE_COMPARISON = TreeComparisonSpec()
SYNTAX = SyntaxSpec()
# The self-test of PARSING saves the probes that the others' use.
SPECS = (PARSING, TREES, TREE_COMPARISON, SYNTAX)
