"""The declaration of predictions: the words in a blank, or a fine-tuned model's label or answer."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses import prediction
from bertology_gui.analyses.decisions import task_prediction
from bertology_gui.analyses.decisions.task_prediction import TaskPredictionRequest, TaskPredictionResult
from bertology_gui.analyses.prediction import PredictionRequest, PredictionResult
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance
from bertology_gui.framework.spec import AnalysisSpec, Command
from bertology_gui.progress import Progress
lazy from bertology_gui.analyses.decisions.plot import plot_task_prediction
lazy from bertology_gui.analyses.prediction.plot import plot_logit_lens, plot_predictions

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure

type AnyPredictionResult = PredictionResult | TaskPredictionResult


@dataclass(frozen=True, kw_only=True)
class PredictionDisplayOptions(Options):
    """`by_layer` selects the logit lens: each word's rank and probability at every layer."""

    by_layer: Annotated[bool, Option("--by-layer", "ranks at every layer (the logit lens)")] = False


def _require_word_predictions(result: AnyPredictionResult) -> PredictionResult:
    """Return `result`, or raise an InputError if it is a fine-tuned model's, which has no logit lens."""
    if isinstance(result, TaskPredictionResult):
        model_title = result.provenance.model_title
        raise InputError(f"The logit lens (--by-layer) needs a model that predicts words, not {model_title}.")
    return result


class PredictionSpec(AnalysisSpec[PredictionRequest, AnyPredictionResult, PredictionDisplayOptions]):
    """Predict the words in a blank (___ or [MASK]) or the next word. A fine-tuned model gives its label or answer."""

    name = "predict"
    request_type = PredictionRequest
    display_type = PredictionDisplayOptions
    command = Command("predict", "the words that the model expects in a blank (___ or [MASK]), or its label or answer")
    self_test_commands = (
        "predict 'The owl ___ mice.' --candidates sees hunts --model tiny-bert",
        "predict 'The owl sees' --by-layer --model tiny-gpt2",
        "predict 'Who sees mice?' --second 'The owl sees mice.' --model tiny-answerer",
        "predict 'Ann sees mice.' --model tiny-tagger",
    )

    def run(self, engine: Engine, request: PredictionRequest, progress: Progress) -> AnyPredictionResult:
        if not engine.task:
            return prediction.run(engine, request, progress)
        if request.candidates:
            raise InputError(f"Comparing candidates needs a model that predicts words, not {engine.entry.title}.")
        task_request = TaskPredictionRequest(request.sentence, word_index=request.word_index, top_k=request.top_k)
        result = task_prediction.run(engine, task_request, progress)
        return replace(result, provenance=Provenance.from_request(engine, request))

    def build_table(self, result: AnyPredictionResult, display_options: PredictionDisplayOptions) -> Table:
        if display_options.by_layer:
            return _require_word_predictions(result).build_layer_table()
        return result.build_table()

    def plot_result(self, result: AnyPredictionResult, display_options: PredictionDisplayOptions) -> Figure:
        if display_options.by_layer:
            return plot_logit_lens(_require_word_predictions(result))
        if isinstance(result, TaskPredictionResult):
            return plot_task_prediction(result)
        return plot_predictions(result)


PREDICTION = PredictionSpec()
SPECS = (PREDICTION,)
