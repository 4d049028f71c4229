"""The declarations of head ablation and activation patching."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bertology_gui.analyses.interventions import (
    MISSING_WORD_MESSAGE,
    AblationResult,
    InterventionRequest,
    InterventionResult,
    PatchingRequest,
    PatchingResult,
    run_ablation,
    run_patching,
)
from bertology_gui.analyses.interventions.default_foil import run_with_default_foil
from bertology_gui.errors import InputError
from bertology_gui.framework.command_line.arguments import ParsedArguments
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import AnalysisSpec, Command
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import normalize_text
lazy from bertology_gui.analyses.interventions.plot import plot_ablation, plot_patching

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure


class _InterventionSpec[RequestT: InterventionRequest, ResultT: InterventionResult[Any]](
    AnalysisSpec[RequestT, ResultT, Options]
):
    """What both interventions share. Only the window may leave the foil to `run_with_default_foil`."""

    command = Command(
        "causes", "how ablating each head, or patching each word, changes the preference for one word over another"
    )

    def validate_options(self, request: RequestT, display_options: Options) -> None:
        request.resolve_word_index()
        if not normalize_text(request.foil):
            raise InputError(MISSING_WORD_MESSAGE)

    def list_notes(self, result: ResultT, display_options: Options) -> list[str]:
        return [f"{result.contrast_definition} It is {result.baseline_contrast:.3f} bits."]


class HeadAblationSpec(_InterventionSpec[InterventionRequest, AblationResult]):
    """Measure how ablating each attention head changes the preference for one word over another, in bits."""

    name = "ablate_heads"
    request_type = InterventionRequest
    self_test_commands = ("causes 'The owl ___ mice.' --target sees --foil see --model tiny-bert",)

    def run(self, engine: Engine, request: InterventionRequest, progress: Progress) -> AblationResult:
        return run_with_default_foil(run_ablation, engine, request, progress)

    def plot_result(self, result: AblationResult, display_options: Options) -> Figure:
        return plot_ablation(result)


class PatchingSpec(_InterventionSpec[PatchingRequest, PatchingResult]):
    """Measure how patching each word at each layer changes the preference for one word over another, in bits."""

    name = "patch_activations"
    request_type = PatchingRequest
    selector_flag = "--patch-from"
    self_test_commands = (
        "causes 'The owl ___ mice.' --target sees --foil see --patch-from 'The cat ___ mice.' --model tiny-bert",
    )

    def run(self, engine: Engine, request: PatchingRequest, progress: Progress) -> PatchingResult:
        return run_with_default_foil(run_patching, engine, request, progress)

    def read_requests(self, arguments: ParsedArguments) -> list[PatchingRequest]:
        """Return the request, with the word boundaries of --words applied to the source sentence too."""
        request = PatchingRequest.from_arguments(arguments)
        return [replace(request, source_sentence=request.source_sentence.copy_boundaries_from(request.sentence))]

    def plot_result(self, result: PatchingResult, display_options: Options) -> Figure:
        return plot_patching(result)


HEAD_ABLATION = HeadAblationSpec()
PATCHING = PatchingSpec()
SPECS = (HEAD_ABLATION, PATCHING)
