"""The declarations of scoring an experiment, of measuring the accuracy on pairs, and of checking stimuli."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses import effects
from bertology_gui.analyses.experiment import (
    ExperimentRequest,
    ExperimentResult,
    PairEvaluationRequest,
    accuracy,
    build_combined_table,
    run,
    stimulus_check,
)
from bertology_gui.analyses.experiment.options import STIMULUS_SEED_OPTION
from bertology_gui.analyses.experiment.r_export import export_r_script
from bertology_gui.analyses.experiment.stimulus_check import StimulusCheckRequest, StimulusCheckResult
from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.command_line.arguments import Argument, ParsedArguments
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, ComparisonSpec, Execution
from bertology_gui.text.formatting import format_list
lazy from bertology_gui.analyses.experiment.plot import plot_accuracy, plot_contrasts, plot_regions

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

PAIRS_COMMAND = Command("pairs", "whether the model prefers the good sentence of each pair")
EXPERIMENT_COMMAND = Command(
    "experiment", "surprisal for items × conditions × regions; --out NAME.R writes a script for lme4 and its table"
)
_R_SCRIPT_SUFFIX = ".r"
_MAX_DISPLAYED_NAME_COUNT = 40
_TABLE_BUILDERS_BY_LEVEL = {
    "item": build_combined_table,
    "mean": effects.build_mean_table,
    "contrast": effects.contrast_table,
}


def _find_index(names: Sequence[str], name_or_number: str, kind: str) -> int:
    """Return the index (from 0) for one of `names`, in any letter case, or for its number (from 1)."""
    indices_by_key = {str(index + 1): index for index in range(len(names))}
    indices_by_key |= {name.casefold(): index for index, name in enumerate(names)}
    if name_or_number.casefold() not in indices_by_key:
        raise InputError(
            f"There is no {kind} “{name_or_number}”. There are: {format_list(names, _MAX_DISPLAYED_NAME_COUNT)}."
        )
    return indices_by_key[name_or_number.casefold()]


def _get_comparison_key(request: ExperimentRequest) -> tuple[object, ...]:
    """Return what determines the items that `request` scores."""
    sheet = request.stimuli.sheet
    sample_seed = request.seed if request.sample_size else None
    return sheet.headings, sheet.roles, sheet.rows, sheet.plan.select_design_options(), request.sample_size, sample_seed


class _StimulusScoringSpec[RequestT: ExperimentRequest, DisplayT: Options](
    ComparisonSpec[RequestT, ExperimentResult, DisplayT]
):
    """The base of the analyses that score a table of stimuli."""

    run = staticmethod(run)
    execution = Execution.DATASET

    def validate_comparison(self, results: Sequence[ExperimentResult]) -> None:
        expected_key = _get_comparison_key(results[0].request)
        if any(_get_comparison_key(result.request) != expected_key for result in results[1:]):
            raise InputError("Models can be compared only on the same stimuli, with the same sample_size and seed.")

    def list_notes(self, result: ExperimentResult, display_options: DisplayT) -> list[str]:
        return [result.method_description]


@dataclass(frozen=True, kw_only=True)
class ExperimentDisplayOptions(Options):
    """`level` selects the table: the long table of items, the means of conditions, or the contrasts.

    `group` and `region` select what a figure or an R script is about. Each is a name, or a number from 1 as a string.
    The defaults are the first group and its critical region.
    """

    level: Annotated[str, Option("--by", choices=tuple(_TABLE_BUILDERS_BY_LEVEL))] = "item"
    group: Annotated[str | None, Option("--group", "for a figure or script, if there are several", metavar="NAME")] = (
        None
    )
    region: Annotated[str | None, Option("--region", "for a figure of contrasts or a script", metavar="NAME|N")] = None

    def find_suite_index(self, stimuli: Stimuli) -> int:
        """Return the index (from 0) of `group`, or raise an InputError."""
        if self.group is None:
            return 0
        return _find_index([suite.name for suite in stimuli.suites], self.group, "group")

    def find_region_index(self, stimuli: Stimuli) -> int:
        """Return the index (from 0) of `region` within `group`, or raise an InputError."""
        suite = stimuli.suites[self.find_suite_index(stimuli)]
        if self.region is None:
            return suite.critical_region
        return _find_index(effects.get_region_names(suite), self.region, "region")


class ExperimentSpec(_StimulusScoringSpec[ExperimentRequest, ExperimentDisplayOptions]):
    """Compute the surprisal (bits) of every item, condition and region, with means and within-item contrasts."""

    name = "run_experiment"
    request_type = ExperimentRequest
    display_type = ExperimentDisplayOptions
    command = EXPERIMENT_COMMAND
    self_test_commands = ("experiment --file attraction --sample 3 --model tiny-llama",)

    def validate_options(self, request: ExperimentRequest, display_options: ExperimentDisplayOptions) -> None:
        if request.accuracy_only:
            raise InputError("accuracy_only=True computes no surprisal. Use it with evaluate_pairs.")
        display_options.find_region_index(request.stimuli)

    def build_joint_table(
        self, results: Sequence[ExperimentResult], display_options: ExperimentDisplayOptions
    ) -> Table:
        return _TABLE_BUILDERS_BY_LEVEL[display_options.level](results)

    def plot_comparison(self, results: Sequence[ExperimentResult], display_options: ExperimentDisplayOptions) -> Figure:
        stimuli = results[0].stimuli
        suite_index = display_options.find_suite_index(stimuli)
        if display_options.level == "contrast":
            return plot_contrasts(results, suite_index, display_options.find_region_index(stimuli))
        return plot_regions(results, suite_index)

    def list_warnings(self, result: ExperimentResult, display_options: ExperimentDisplayOptions) -> list[str]:
        warnings = list(result.notices)
        if display_options.level == "contrast":
            warnings += effects.explain_missing_contrasts(result.stimuli)
        return warnings

    def list_notes(self, result: ExperimentResult, display_options: ExperimentDisplayOptions) -> list[str]:
        notes = super().list_notes(result, display_options)
        suite = result.stimuli.suites[display_options.find_suite_index(result.stimuli)]
        if display_options.region is None and (description := suite.describe_critical_region()):
            notes.append(description)
        return notes

    def list_source_suffixes(self, display_options: ExperimentDisplayOptions) -> Sequence[str]:
        return (_R_SCRIPT_SUFFIX,)

    def save_files(
        self, results: Sequence[ExperimentResult], display_options: ExperimentDisplayOptions, arguments: ParsedArguments
    ) -> list[Path]:
        """Write the R script and its table, if --out names a script."""
        script_path = arguments.namespace.out
        if script_path is None or script_path.suffix.lower() != _R_SCRIPT_SUFFIX:
            return []
        stimuli = results[0].stimuli
        suite = stimuli.suites[display_options.find_suite_index(stimuli)]
        table_path = export_r_script(results, suite, display_options.find_region_index(stimuli), script_path)
        arguments.warn(f"The script reads {table_path}.")
        return [script_path, table_path]


@dataclass(frozen=True, kw_only=True)
class PairEvaluationDisplayOptions(Options):
    """`level` is "item" for the outcome of each pair, or the grouping of the accuracies."""

    level: Annotated[str, Option("--by", "for --file", choices=("item", *accuracy.LABELS_BY_GROUPING))] = "item"

    def find_grouping(self, stimuli: Stimuli) -> str:
        """Return `level`, or for "item" the most informative grouping. Raise an InputError if `stimuli` lack it."""
        groupings = accuracy.get_groupings(stimuli)
        if self.level == "item":
            return groupings[0] if groupings else "group"
        if self.level == "attractors" and self.level not in groupings:
            raise InputError("Grouping by attractors needs a column headed “attractors”.")
        return self.level


class PairEvaluationSpec(_StimulusScoringSpec[PairEvaluationRequest, PairEvaluationDisplayOptions]):
    """Measure how often the model prefers the good sentence of each minimal pair, or satisfies an item's prediction."""

    name = "evaluate_pairs"
    request_type = PairEvaluationRequest
    display_type = PairEvaluationDisplayOptions
    command = PAIRS_COMMAND
    self_test_commands = ("pairs --file agreement-en --items 2 --model tiny-gpt2",)

    def validate_options(self, request: PairEvaluationRequest, display_options: PairEvaluationDisplayOptions) -> None:
        display_options.find_grouping(request.stimuli)

    def build_joint_table(
        self, results: Sequence[ExperimentResult], display_options: PairEvaluationDisplayOptions
    ) -> Table:
        if display_options.level == "item":
            return accuracy.build_outcome_table(results)
        return accuracy.build_accuracy_table(results, display_options.find_grouping(results[0].stimuli))

    def plot_comparison(
        self, results: Sequence[ExperimentResult], display_options: PairEvaluationDisplayOptions
    ) -> Figure:
        return plot_accuracy(results, display_options.find_grouping(results[0].stimuli))

    def list_warnings(self, result: ExperimentResult, display_options: PairEvaluationDisplayOptions) -> list[str]:
        return [*result.notices, *accuracy.get_accuracy_warnings(result.stimuli, display_options.level)]


class StimulusCheckSpec(AnalysisSpec[StimulusCheckRequest, StimulusCheckResult, Options]):
    """List the items that cannot be scored or need a warning, given the model's tokenizer. Nothing is scored."""

    name = "check_stimuli"
    request_type = StimulusCheckRequest
    run = staticmethod(stimulus_check.run)
    command = EXPERIMENT_COMMAND
    selector_flag = "--check"
    extra_arguments = (
        Argument("--check", action="store_true", default=False, help="list problems in the stimuli, and score nothing"),
        Argument("--seed", type=int, default=0, metavar="N", help=STIMULUS_SEED_OPTION.help),
    )
    ignored_flags = ("--uncorrected", "--sample", "--compare", "--by", "--group", "--region", "--accuracy-only")


class PairCheckSpec(StimulusCheckSpec):
    """List the pairs that cannot be scored or need a warning, as `check_stimuli` does. Nothing is scored."""

    name = "check_pairs"
    command = PAIRS_COMMAND


EXPERIMENT = ExperimentSpec()
PAIR_EVALUATION = PairEvaluationSpec()
STIMULUS_CHECK = StimulusCheckSpec()
PAIR_CHECK = PairCheckSpec()
SPECS = (PAIR_EVALUATION, PAIR_CHECK, EXPERIMENT, STIMULUS_CHECK)
