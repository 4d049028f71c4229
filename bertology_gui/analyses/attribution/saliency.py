"""Attribution of a prediction to the input words, by five saliency methods."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bertology_gui.analyses.attribution.options import (
    DEFAULT_METHODS,
    MAX_STEP_COUNT,
    METHODS_OPTION,
    STEP_COUNT_OPTION,
)
from bertology_gui.analyses.decisions.target_options import TargetRequest
from bertology_gui.analyses.decisions.target_resolution import resolve_target
from bertology_gui.analyses.decisions.targets import (
    Target,
    TargetInfo,
    compute_gradients,
    compute_input_gradients,
    compute_query_sums,
)
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import SEED
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

UNSIGNED_METHODS = ("gradient", "smoothgrad")
_SMOOTHGRAD_SAMPLE_COUNT = 20
# The noise's standard deviation as a proportion of the embeddings' range. At AllenNLP's 1% it smooths nothing.
_SMOOTHGRAD_NOISE_LEVEL = 0.05
_INITIAL_STEP_COUNT = 16
# The number of intervals that each round of refinement bisects.
_BISECTION_COUNT = 8
_POINT_CHUNK_SIZE = 11
# Refinement ends when the intervals' absolute errors sum to at most this proportion of the absolute attributions.
_RELATIVE_TOLERANCE = 0.02
_ABSOLUTE_TOLERANCE = 1e-3
# A completeness gap above this proportion of the absolute attributions produces a warning.
_MAX_RELATIVE_GAP = 0.05


@dataclass(frozen=True, kw_only=True)
class SaliencyRequest(TargetRequest):
    """A request to attribute the target's score by each of `methods`.

    `step_count` fixes the number of integration steps, which is otherwise adaptive. `seed` seeds SmoothGrad's noise.
    """

    methods: Annotated[tuple[str, ...], METHODS_OPTION] = DEFAULT_METHODS
    step_count: Annotated[int | None, STEP_COUNT_OPTION] = None
    seed: Annotated[int, SEED] = 0


class Completeness(NamedTuple):
    """The completeness check of integrated gradients, in nats.

    `score_change` is the score minus its value at the baseline, and `gap` is the attributions' sum minus that.
    """

    step_count: int
    score_change: float
    gap: float


@dataclass(frozen=True, eq=False)
class SaliencyResult(Result[SaliencyRequest]):
    """One saliency score per word for each method: NaN for the predicted word and for words that are not visible.

    `target_score` is the score that is attributed, in nats.
    """

    target_info: TargetInfo
    target_score: float
    scores_by_method: dict[str, np.ndarray]
    completeness: Completeness | None = None

    @property
    def method_description(self) -> str:
        formula = self.target_info.score_formula
        text = f"The score explained is {formula}, in nats; gradients are taken at the word embeddings."
        text += describe_saliency_methods(self.scores_by_method, self.target_info, self.provenance)
        if self.completeness:
            step_count, score_change, gap = self.completeness
            text += f" The integral has {step_count} trapezoid steps, and a gap of {gap:.3f} in {score_change:.3f}."
        return text

    def build_table(self) -> Table:
        words = self.target_info.sentence.words
        rows = [
            (word_index + 1, words[word_index].form, float(scores[word_index]), method)
            for method, scores in self.scores_by_method.items()
            for word_index in np.flatnonzero(~np.isnan(scores)).tolist()
        ]
        return Table(("index", "word", "score", "method"), rows)


_last_result_by_engine: WeakKeyDictionary[Engine, SaliencyResult] = WeakKeyDictionary()


def describe_baseline(provenance: Provenance) -> str:
    """Return the name of the embedding at which integration paths start."""
    return f"the {'average' if provenance.is_causal else 'mask'} embedding"


def describe_saliency_methods(methods: Collection[str], target_info: TargetInfo, provenance: Provenance) -> str:
    """Return the definitions of `methods` for a methods section, each with a leading space."""
    descriptions_by_method = {
        "smoothgrad": f" SmoothGrad is the norm of the mean gradient over {_SMOOTHGRAD_SAMPLE_COUNT} samples of noise, "
        f"with a deviation of {_SMOOTHGRAD_NOISE_LEVEL:.0%} of the embeddings' range (seed {provenance.seed}).",
        "integrated-gradients": f" Integrated gradients start from {describe_baseline(provenance)}.",
        "occlusion": f" Occlusion is the drop in the score when a word is {target_info.removal_method}.",
    }
    return "".join(description for method, description in descriptions_by_method.items() if method in methods)


def build_saliency_target(engine: Engine, request: TargetRequest, progress: Progress) -> Target:
    """Resolve the request's target, and raise InputError if it has no context token."""
    target = resolve_target(
        engine, request.sentence, request.word_index, request.target, request.foil, progress.create_subtask(0, 0)
    )
    if not target.word_ids:
        raise InputError("No word can influence this one: the model sees no other when it predicts it.")
    return target


def run(engine: Engine, request: SaliencyRequest, progress: Progress = NULL_PROGRESS) -> SaliencyResult:
    """Compute each word's saliency by each of the requested methods."""
    return get_saliency(build_saliency_target(engine, request, progress), request, progress)


def get_saliency(target: Target, request: SaliencyRequest, progress: Progress) -> SaliencyResult:
    """Return the saliency of `target`. Each engine's last result is cached, since a faithfulness test often follows."""
    result = _last_result_by_engine.get(target.engine)
    if result is None or result.request != request:
        result = _compute_saliency(target, request, progress)
        _last_result_by_engine[target.engine] = result
    return result


def _compute_saliency(target: Target, request: SaliencyRequest, progress: Progress) -> SaliencyResult:
    """Run the methods from cheapest to most expensive, and report a partial result before each expensive one."""
    scores_by_method = {}
    if {"gradient", "gradient-x-input"}.isdisjoint(request.methods):
        (target_score,) = compute_query_sums(target.engine, [target.queries], progress.create_subtask(0, 0))
    else:
        (target_score,), (gradient,) = compute_input_gradients([target], progress.create_subtask(0, 0))
        scores_by_method["gradient"] = np.sqrt(target.compute_squared_norms(gradient))
        scores_by_method["gradient-x-input"] = target.compute_gradient_x_input(gradient)
    warnings = target.warnings
    provenance = Provenance.from_request(target.engine, request, request.seed)

    def build_result(completeness: Completeness | None = None) -> SaliencyResult:
        scores = {method: scores_by_method[method] for method in request.methods if method in scores_by_method}
        return SaliencyResult(provenance, warnings, target.target_info, float(target_score), scores, completeness)

    # Costs are in forward passes; a gradient counts as three.
    costs_by_method = {
        "smoothgrad": 3 * _SMOOTHGRAD_SAMPLE_COUNT,
        "occlusion": len(target.removable_words),
        "integrated-gradients": 3 * (request.step_count or 32),
    }
    expensive_methods = [method for method in costs_by_method if method in request.methods]
    subtasks = progress.create_subtasks([costs_by_method[method] for method in expensive_methods])
    completeness = None
    for method, method_progress in zip(expensive_methods, subtasks, strict=True):
        partial_result = build_result()
        if partial_result.scores_by_method:
            progress.on_partial_result(partial_result)
        if method == "smoothgrad":
            scores_by_method[method] = _compute_smoothgrad(target, request.seed, method_progress)
        elif method == "occlusion":
            scores_by_method[method] = _compute_occlusion(target, target_score, method_progress)
        else:
            attributions, completeness = _integrate_gradients(target, request.step_count, method_progress)
            scores_by_method[method] = target.aggregate_by_word(attributions)
            if abs(completeness.gap) > _MAX_RELATIVE_GAP * np.abs(attributions).sum():
                step_count = completeness.step_count
                warnings += (f"Integrated gradients did not converge in {step_count} steps: do not rely on them.",)
    return build_result(completeness)


def _compute_smoothgrad(target: Target, seed: int, progress: Progress) -> np.ndarray:
    """Return each word's norm of the mean gradient over noisy copies of the embeddings."""
    embeddings = target.embeddings
    noise = np.random.default_rng(seed).standard_normal((_SMOOTHGRAD_SAMPLE_COUNT, *embeddings.shape), np.float32)
    samples = embeddings + _SMOOTHGRAD_NOISE_LEVEL * np.ptp(embeddings) * noise
    _, gradients = compute_gradients([(target, sample) for sample in samples], progress)
    return np.sqrt(target.compute_squared_norms(np.mean(gradients, 0)))


def _compute_occlusion(target: Target, target_score: float, progress: Progress) -> np.ndarray:
    """Return the decrease of the score, in nats, when each word is removed; NaN for a word that is not removable."""
    word_indexes = target.removable_words
    query_groups = [target.build_occluded_queries([word_index]) for word_index in word_indexes]
    scores = np.full(len(target.sentence.words), np.nan)
    scores[word_indexes] = target_score - compute_query_sums(target.engine, query_groups, progress)
    return scores


def _integrate_gradients(
    target: Target, fixed_step_count: int | None, progress: Progress
) -> tuple[np.ndarray, Completeness]:
    """Return each context token's attribution in nats, by the trapezoid rule, and the completeness check.

    Without `fixed_step_count`, the intervals whose integral differs most from the true change in the score are bisected
    until the tolerance is met.
    """
    baseline = target.engine.baseline_embedding
    direction = target.embeddings - baseline
    scores_by_alpha: dict[float, float] = {}
    slopes_by_alpha: dict[float, np.ndarray] = {}
    pending_alphas = np.linspace(0, 1, (fixed_step_count or _INITIAL_STEP_COUNT) + 1)
    while True:
        for alphas in np.array_split(pending_alphas, math.ceil(len(pending_alphas) / _POINT_CHUNK_SIZE)):
            # With adaptive steps the total is unknown, so the reported fraction only approaches 1.
            point_count = len(scores_by_alpha)
            fraction = point_count / (fixed_step_count + 1 if fixed_step_count else point_count + _INITIAL_STEP_COUNT)
            interpolations = baseline + alphas.astype(np.float32)[:, None, None] * direction
            points = [(target, embeddings) for embeddings in interpolations]
            scores, gradients = compute_gradients(points, progress.create_subtask(fraction, fraction))
            scores_by_alpha.update(zip(alphas, scores, strict=True))
            slopes_by_alpha.update(zip(alphas, (gradients * direction).sum(2), strict=True))
        alphas = np.array(sorted(scores_by_alpha))
        scores = np.array([scores_by_alpha[alpha] for alpha in alphas])
        slopes = np.array([slopes_by_alpha[alpha] for alpha in alphas])
        interval_integrals = (slopes[1:] + slopes[:-1]) / 2 * np.diff(alphas)[:, None]
        errors = interval_integrals.sum(1) - np.diff(scores)
        attributions = interval_integrals.sum(0)
        has_converged = np.abs(errors).sum() <= _RELATIVE_TOLERANCE * np.abs(attributions).sum() + _ABSOLUTE_TOLERANCE
        if fixed_step_count or has_converged or len(errors) >= MAX_STEP_COUNT:
            return attributions, Completeness(len(errors), float(scores[-1] - scores[0]), float(errors.sum()))
        worst_intervals = np.argsort(-np.abs(errors))[:_BISECTION_COUNT]
        pending_alphas = (alphas[worst_intervals] + alphas[worst_intervals + 1]) / 2
