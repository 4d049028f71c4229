"""Saving a finished probe run as a JSON document, and rebuilding its result from the saved probes without training.

The document has the curves that need discarded classifiers, such as the control task's. The predictions for each word,
which confusion matrices and example lists need, come from applying the saved probes to the test split's cached vectors.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bertology_gui.analyses.parsing import ParsingRequest, ParsingResult
from bertology_gui.analyses.probing import ProbingRequest, ProbingResult
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.corpus_analysis import EncodedSplits
from bertology_gui.framework.result import Provenance
from bertology_gui.probes.evaluation import evaluate_probes
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.serialization import deserialize_curve, deserialize_curves, serialize_curve, serialize_curves
from bertology_gui.probes.splits import split_train_dev_test
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.progress import Progress
lazy from bertology_gui.app.projects.saved_run_schema import (
    StoredDescriptionLength,
    StoredParsingOptions,
    StoredProbeRun,
    StoredProbingOptions,
    StoredRankScores,
    StoredScalarMix,
)
lazy from bertology_gui.probes.description_length import DescriptionLength
lazy from bertology_gui.probes.rank_sweep import RankScores
lazy from bertology_gui.probes.scalar_mix import ScalarMix

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

RunDocument = dict[str, Any]
ProbeRequest = ProbingRequest | ParsingRequest

# Rounding on another device can change a few predictions.
_SCORE_TOLERANCE = 0.005


def serialize_run(request: ProbeRequest, result: ProbingResult | ParsingResult) -> RunDocument:
    """Return the JSON document of a finished run."""
    return StoredProbeRun(
        kind="labels" if isinstance(request, ProbingRequest) else "trees",
        options=_serialize_options(request),
        is_trained=result.is_newly_trained,
        word_counts=result.corpus_sample.word_counts_by_split,
        notices=list(result.notices),
        curves=serialize_curves(result.curves),
        code=_serialize_description_length(result.description_length) if isinstance(result, ProbingResult) else None,
        mix=_serialize_mix(result.scalar_mix) if isinstance(result, ProbingResult) else None,
        ranks=_serialize_ranks(result.rank_scores) if isinstance(result, ParsingResult) else None,
    ).to_document()


def build_request(document: RunDocument, corpus: Corpus, probes_path: Path) -> ProbeRequest:
    """Return the request of a saved run. It names `probes_path` only if the run tested existing probes."""
    stored_run = _validate_run(document)
    options = stored_run.options
    tested_probes_path = None if stored_run.is_trained else probes_path
    if isinstance(options, StoredParsingOptions):
        return ParsingRequest(
            corpus=corpus,
            seed=options.seed,
            use_sample=options.quick,
            include_rank_sweep=options.ranks,
            probe_path=tested_probes_path,
        )
    return ProbingRequest(
        corpus=corpus,
        task=options.task,
        seed=options.seed,
        use_sample=options.quick,
        include_untrained=options.untrained,
        include_description_length=options.description_length,
        include_mlp=options.mlp,
        include_scalar_mix=options.mix,
        probe_path=tested_probes_path,
    )


def restore_result(
    engine: Engine, request: ProbeRequest, document: RunDocument, probes_path: Path, progress: Progress
) -> ProbingResult | ParsingResult:
    """Rebuild the result of a run that trained its probes. Raise InputError unless they give the stored scores."""
    stored_run = _validate_run(document)
    task = request.task if isinstance(request, ProbingRequest) else TREE_TASK
    is_parsing = isinstance(request, ParsingRequest)
    probes = load_model_probes(engine, task, probes_path)
    corpus = request.corpus.select_parsed_sentences() if is_parsing else request.corpus
    encoded_splits = EncodedSplits.from_splits(
        engine, corpus, split_train_dev_test(corpus, request.seed), request.use_sample, progress
    )
    test_vectors = encoded_splits.open_vectors(engine)[-1]
    scores = evaluate_probes(
        probes.layers, test_vectors, {} if is_parsing else {task: None}, is_parsing, request.seed, progress
    )

    curves = deserialize_curves(stored_run.curves)
    measure = "uuas" if is_parsing else task
    sample = encoded_splits.corpus_sample
    has_stored_scores = (
        measure in curves
        and measure in scores.curves
        and len(curves[measure].score) == len(scores.curves[measure].score)
        and np.allclose(curves[measure].score, scores.curves[measure].score, rtol=0, atol=_SCORE_TOLERANCE)
    )
    if not has_stored_scores or stored_run.word_counts != sample.word_counts_by_split:
        raise InputError("The saved probes no longer give the scores of the saved run on this corpus.")

    provenance = Provenance.from_request(engine, request, request.seed)
    warnings = tuple(stored_run.notices)
    if scores.tree_evaluator:
        rank_scores = _deserialize_ranks(stored_run.ranks)
        return ParsingResult(provenance, warnings, sample, probes, True, curves, scores.tree_evaluator, rank_scores)
    description_length = _deserialize_description_length(stored_run.code)
    scalar_mix = _deserialize_mix(stored_run.mix)
    return ProbingResult(
        provenance,
        warnings,
        sample,
        task,
        probes,
        True,
        curves,
        scores.label_evaluators[task],
        description_length,
        scalar_mix,
    )


def _validate_run(document: RunDocument) -> StoredProbeRun:
    try:
        return StoredProbeRun.from_document(document)
    except ValueError as error:
        raise InputError(f"The project's record of this run is damaged ({error}).") from error


def _serialize_options(request: ProbeRequest) -> StoredProbingOptions | StoredParsingOptions:
    if isinstance(request, ParsingRequest):
        return StoredParsingOptions(seed=request.seed, quick=request.use_sample, ranks=request.include_rank_sweep)
    return StoredProbingOptions(
        task=request.task,
        seed=request.seed,
        quick=request.use_sample,
        untrained=request.include_untrained,
        description_length=request.include_description_length,
        mlp=request.include_mlp,
        mix=request.include_scalar_mix,
    )


def _serialize_description_length(length: DescriptionLength | None) -> StoredDescriptionLength | None:
    if length is None:
        return None
    return StoredDescriptionLength(
        bits=length.bits, uniform_bits=length.uniform_bits, prior_bits=length.prior_bits, items=length.item_count
    )


def _deserialize_description_length(stored_length: StoredDescriptionLength | None) -> DescriptionLength | None:
    if stored_length is None:
        return None
    return DescriptionLength(
        bits=stored_length.bits,
        uniform_bits=stored_length.uniform_bits,
        prior_bits=stored_length.prior_bits,
        item_count=stored_length.items,
    )


def _serialize_mix(mix: ScalarMix | None) -> StoredScalarMix | None:
    if mix is None:
        return None
    return StoredScalarMix(
        weights=mix.weights, cumulative=serialize_curve(mix.cumulative_scores), expected_layer=mix.expected_layer
    )


def _deserialize_mix(stored_mix: StoredScalarMix | None) -> ScalarMix | None:
    if stored_mix is None:
        return None
    return ScalarMix(
        weights=stored_mix.weights,
        cumulative_scores=deserialize_curve(stored_mix.cumulative),
        expected_layer=stored_mix.expected_layer,
    )


def _serialize_ranks(rank_scores: RankScores | None) -> StoredRankScores | None:
    if rank_scores is None:
        return None
    return StoredRankScores(
        layer=rank_scores.layer, ranks=rank_scores.ranks, curves=serialize_curves(rank_scores.curves)
    )


def _deserialize_ranks(stored_scores: StoredRankScores | None) -> RankScores | None:
    if stored_scores is None:
        return None
    return RankScores(
        layer=stored_scores.layer, ranks=stored_scores.ranks, curves=deserialize_curves(stored_scores.curves)
    )
