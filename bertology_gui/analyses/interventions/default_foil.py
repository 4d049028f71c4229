"""Selects a foil for an intervention that names none, such as on a region that is the same in all conditions."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bertology_gui.analyses import prediction
from bertology_gui.analyses.interventions import InterventionRequest
from bertology_gui.framework.result import Result
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import normalize_text

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_PREDICTION_COUNT = 20


def run_with_default_foil[RequestT: InterventionRequest, ResultT: Result[Any]](
    run_intervention: Callable[[Engine, RequestT, Progress], ResultT],
    engine: Engine,
    request: RequestT,
    progress: Progress,
) -> ResultT:
    """Call `run_intervention`, with the most probable other word as the foil if `request.foil` is empty."""
    if normalize_text(request.foil):
        return run_intervention(engine, request, progress)
    word_index = request.resolve_word_index()
    word = request.sentence.words[word_index]
    target = normalize_text(request.target) or ("" if word.is_slot else word.form)
    if not target:
        return run_intervention(engine, request, progress)
    prediction_request = prediction.PredictionRequest(request.sentence, word_index=word_index, top_k=_PREDICTION_COUNT)
    top_predictions = prediction.run(engine, prediction_request, progress.create_subtask(0, 0)).slots[0].top_predictions
    alternatives = (
        word_prediction.word
        for word_prediction in top_predictions
        if word_prediction.word.casefold() != target.casefold()
    )
    foil = next(filter(str.isalpha, alternatives), "")
    result = run_intervention(engine, replace(request, foil=foil), progress)
    warning = (
        f"“{target}” is compared with “{foil}”, the model's most probable other word. Type another under Rather than."
    )
    return replace(result, notices=(warning, *result.notices))
