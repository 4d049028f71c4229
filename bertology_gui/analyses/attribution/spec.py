"""The declarations of saliency for one sentence and for a data set, of its faithfulness, and of interpolation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.attribution import faithfulness, interpolation, saliency, saliency_table
from bertology_gui.analyses.attribution.faithfulness import FaithfulnessRequest, FaithfulnessResult
from bertology_gui.analyses.attribution.interpolation import InterpolationRequest, InterpolationResult
from bertology_gui.analyses.attribution.saliency import SaliencyRequest, SaliencyResult
from bertology_gui.analyses.attribution.saliency_table import SaliencyTableRequest, SaliencyTableResult
from bertology_gui.analyses.decisions.target_spec import TargetSpec
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.attribution.faithfulness_plot import (
    plot_deletion_curves,
    plot_faithfulness_scores,
    plot_interpolation,
    plot_method_agreement,
)
lazy from bertology_gui.analyses.attribution.saliency_plot import plot_saliency_highlights, plot_saliency_table

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

SALIENCY_COMMAND = Command("saliency", "each word's influence on a prediction")


class SaliencySpec(TargetSpec[SaliencyRequest, SaliencyResult, Options]):
    """Attribute a prediction to the words of the input, by gradients or by occlusion."""

    name = "compute_saliency"
    request_type = SaliencyRequest
    run = staticmethod(saliency.run)
    command = SALIENCY_COMMAND
    self_test_commands = ("saliency 'The owl ___ mice.' --method all --steps 4 --model tiny-roberta",)

    def plot_result(self, result: SaliencyResult, display_options: Options) -> Figure:
        return plot_saliency_highlights(result)

    def list_notes(self, result: SaliencyResult, display_options: Options) -> list[str]:
        focus_index = result.target_info.focus_index
        if focus_index is None:
            return [result.method_description]
        return [f"Word {focus_index + 1}. {result.method_description}"]


@dataclass(frozen=True, kw_only=True)
class SaliencyTableDisplayOptions(Options):
    """`page_index` (from 0) limits the figure to one page of sentences. The table always has all sentences."""

    page_index: Annotated[int | None, Option(key="Show", presets={}, bounds=(0, None))] = None


class SaliencyTableSpec(AnalysisSpec[SaliencyTableRequest, SaliencyTableResult, SaliencyTableDisplayOptions]):
    """Compute the saliency of every word of every example in a data set."""

    name = "compute_saliency_table"
    request_type = SaliencyTableRequest
    display_type = SaliencyTableDisplayOptions
    run = staticmethod(saliency_table.run)
    execution = Execution.DATASET
    command = SALIENCY_COMMAND
    selector_flag = "--file"
    self_test_commands = ("saliency --file reviews.csv --steps 4 --model tiny-sentiment",)

    def plot_result(self, result: SaliencyTableResult, display_options: SaliencyTableDisplayOptions) -> Figure:
        return plot_saliency_table(result, display_options.page_index)

    def list_notes(self, result: SaliencyTableResult, display_options: SaliencyTableDisplayOptions) -> list[str]:
        return [result.method_description]


@dataclass(frozen=True, kw_only=True)
class FaithfulnessDisplayOptions(Options):
    """`check` selects comprehensiveness and sufficiency ("scores"), deletion "curves", or the methods' "agreement"."""

    check: Annotated[
        str,
        Option(
            "--check",
            "test the methods' faithfulness by deletion",
            choices=("scores", "curves", "agreement"),
            # The flag also selects the analysis, so "scores" must differ from its absence.
            argparse_settings={"default": None},
        ),
    ] = "scores"


class FaithfulnessSpec(TargetSpec[FaithfulnessRequest, FaithfulnessResult, FaithfulnessDisplayOptions]):
    """Test saliency methods by removing the words that each ranks highest, against a random baseline."""

    name = "evaluate_faithfulness"
    request_type = FaithfulnessRequest
    display_type = FaithfulnessDisplayOptions
    run = staticmethod(faithfulness.run)
    command = SALIENCY_COMMAND
    selector_flag = "--check"
    self_test_commands = ("saliency 'The old owl sees mice.' --check curves --steps 4 --model tiny-sentiment",)

    def build_table(self, result: FaithfulnessResult, display_options: FaithfulnessDisplayOptions) -> Table:
        if display_options.check == "curves":
            return result.build_curve_table()
        if display_options.check == "agreement":
            return result.build_agreement_table()
        return result.build_table()

    def plot_result(self, result: FaithfulnessResult, display_options: FaithfulnessDisplayOptions) -> Figure:
        if display_options.check == "curves":
            return plot_deletion_curves(result)
        if display_options.check == "agreement":
            return plot_method_agreement(result)
        return plot_faithfulness_scores(result)

    def list_notes(self, result: FaithfulnessResult, display_options: FaithfulnessDisplayOptions) -> list[str]:
        return [result.method_description]


class InterpolationSpec(TargetSpec[InterpolationRequest, InterpolationResult, Options]):
    """Score a prediction as one word's embeddings move from the baseline to the word, and compare the tangent."""

    name = "interpolate_word"
    request_type = InterpolationRequest
    run = staticmethod(interpolation.run)
    command = SALIENCY_COMMAND
    selector_flag = "--path"
    ignored_flags = ("--method", "--steps", "--seed")
    self_test_commands = ("saliency 'The old owl sees mice.' --path 3 --model tiny-sentiment",)

    def plot_result(self, result: InterpolationResult, display_options: Options) -> Figure:
        return plot_interpolation(result)

    def list_notes(self, result: InterpolationResult, display_options: Options) -> list[str]:
        return [result.method_description]


SALIENCY = SaliencySpec()
SALIENCY_TABLE = SaliencyTableSpec()
FAITHFULNESS = FaithfulnessSpec()
INTERPOLATION = InterpolationSpec()
SPECS = (SALIENCY, SALIENCY_TABLE, FAITHFULNESS, INTERPOLATION)
