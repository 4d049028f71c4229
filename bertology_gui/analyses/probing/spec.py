"""The declarations of training label probes on a corpus, and of applying them to a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.probing import ProbingRequest, ProbingResult, build_combined_table, run, tags
from bertology_gui.analyses.probing.tags import TagsRequest, TagsResult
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
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, ComparisonSpec, Execution
from bertology_gui.probes.tasks import TREE_TASK, find_task, get_task_title, list_corpus_tasks
lazy from bertology_gui.analyses.probing.plot import (
    plot_confusion_matrix,
    plot_probing_comparison,
    plot_probing_scores,
    plot_scalar_mixes,
)
lazy from bertology_gui.analyses.probing.tags_plot import plot_layer_labels

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure


@dataclass(frozen=True, kw_only=True)
class ProbingDisplayOptions(Options):
    """`level` "label" gives the confusions at `layer`."""

    level: Annotated[str, Option("--by", choices=("layer", "label"))] = "layer"
    layer: Annotated[int | None, DETAIL_LAYER] = None

    def get_layer(self, result: ProbingResult) -> int:
        return result.best_layer if self.layer is None else self.layer


class ProbingSpec(ComparisonSpec[ProbingRequest, ProbingResult, ProbingDisplayOptions]):
    """Train and test a probe for one kind of label on every layer."""

    name = "probe_labels"
    request_type = ProbingRequest
    display_type = ProbingDisplayOptions
    run = staticmethod(run)
    execution = Execution.CORPUS
    trains_probes = True
    command = PROBE_COMMAND
    extra_arguments = PROBE_ARGUMENTS
    self_test_commands = ("probe --file trees.conllu --task upos --save tags.safetensors --model tiny-bert",)

    def get_subject(self, request: ProbingRequest) -> object:
        return request.task, request.probe_path

    def get_job_title(self, request: ProbingRequest) -> str:
        return get_task_title(request.task)

    def read_requests(self, arguments: ParsedArguments) -> list[ProbingRequest]:
        """Return a request for each of --task."""
        request = ProbingRequest.from_arguments(arguments)
        request = apply_test_only_mode(request, arguments, ("--untrained", "--mdl", "--mlp", "--mix"))
        corpus = request.corpus
        available_tasks = [*list_corpus_tasks(corpus), TREE_TASK] if corpus.has_trees else list_corpus_tasks(corpus)
        tasks = list(dict.fromkeys(find_task(task, available_tasks, corpus.title) for task in arguments["--task"]))
        if TREE_TASK in tasks:
            raise InputError("Trees are trained alone: give --task trees and one model.")
        if len(tasks) > 1 or arguments["--compare"]:
            for flag in filter(arguments.is_overridden, ("--save", "--probes", "--by")):
                raise InputError(f"{flag} needs one task and one model.")
        return [replace(request, task=task) for task in tasks]

    def validate_options(self, request: ProbingRequest, display_options: ProbingDisplayOptions) -> None:
        if display_options.layer is not None and display_options.level == "layer":
            raise InputError("--layer goes with --by label.")

    def complete_request(
        self, engine: Engine, request: ProbingRequest, display_options: ProbingDisplayOptions
    ) -> ProbingRequest:
        check_detail_layer(engine, display_options.layer)
        return resolve_default_probes(engine, request, request.task)

    def validate_comparison(self, results: Sequence[ProbingResult]) -> None:
        requests = [result.request for result in results]
        data_settings = {
            (request.corpus.paths, request.corpus.pasted_text, request.seed, request.use_sample) for request in requests
        }
        if len(data_settings) > 1:
            raise InputError("Probes can be compared only on the same corpus, with the same seed and sample.")

    def build_joint_table(self, results: Sequence[ProbingResult], display_options: ProbingDisplayOptions) -> Table:
        if display_options.level == "label":
            return results[0].build_confusion_table(display_options.get_layer(results[0]))
        return build_combined_table(results)

    def plot_comparison(self, results: Sequence[ProbingResult], display_options: ProbingDisplayOptions) -> Figure:
        if display_options.level == "label":
            return plot_confusion_matrix(results[0], display_options.get_layer(results[0]))
        if len(results) == 1:
            return plot_probing_scores(results[0])
        return plot_scalar_mixes(results) if results[0].scalar_mix else plot_probing_comparison(results)

    def list_notes(self, result: ProbingResult, display_options: ProbingDisplayOptions) -> list[str]:
        return [result.corpus_sample.methods_text]

    def save_files(
        self, results: Sequence[ProbingResult], display_options: ProbingDisplayOptions, arguments: ParsedArguments
    ) -> list[Path]:
        return save_probes(results, arguments)


class TaggingSpec(AnalysisSpec[TagsRequest, TagsResult, Options]):
    """Label each word of a sentence with the probe of every layer."""

    name = "tag_words"
    request_type = TagsRequest
    run = staticmethod(tags.run)
    command = Command("tags", "each layer's label for each word")
    self_test_commands = ("tags 'The owl sees mice.' --probes tags.safetensors --model tiny-bert",)

    def plot_result(self, result: TagsResult, display_options: Options) -> Figure:
        return plot_layer_labels(result, result.best_layer)


PROBING = ProbingSpec()
TAGGING = TaggingSpec()
# The self-test of PROBING saves the probes that TAGGING's uses.
SPECS = (PROBING, TAGGING)
