"""Faithfulness of saliency methods: whether the prediction depends on the words that a method ranks highest."""

import math
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.attribution.options import ALL_METHODS, METHODS_OPTION
from bertology_gui.analyses.attribution.saliency import (
    SaliencyRequest,
    SaliencyResult,
    build_saliency_target,
    get_saliency,
)
from bertology_gui.analyses.decisions.targets import compute_query_sums
from bertology_gui.engine.inputs import LogProbQuery
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.correlation import compute_spearman_correlation
from bertology_gui.stats.estimates import Estimate, estimate_mean

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

RANDOM_METHOD = "random"
_RANDOM_RANKING_COUNT = 10
_TOP_PERCENTAGES = (1, 5, 10, 20, 50)
# Up to this many words, a deletion curve has one step per word. Beyond it, the curve has _COARSE_STEP_COUNT steps.
_MAX_FINE_STEP_COUNT = 20
_COARSE_STEP_COUNT = 10


@dataclass(frozen=True, kw_only=True)
class FaithfulnessRequest(SaliencyRequest):
    """A request to test `methods`, by default all. `seed` also seeds the random rankings of the baseline."""

    methods: Annotated[tuple[str, ...], METHODS_OPTION] = ALL_METHODS


class FaithfulnessScores(NamedTuple):
    """One method's results, as probabilities. Only the random baseline has intervals, since it has several rankings."""

    deletion_curve: list[Estimate]
    comprehensiveness: Estimate
    sufficiency: Estimate


@dataclass(frozen=True, eq=False)
class FaithfulnessResult(Result[FaithfulnessRequest]):
    """The faithfulness of each saliency method and of a random baseline.

    A deletion curve has the target's probability after removing each of `removal_counts` words.
    `correlations_by_pair` has the Spearman correlation of every two methods: NaN if either gives all words one score.
    """

    saliency: SaliencyResult
    removal_counts: list[int]
    faithfulness_by_method: dict[str, FaithfulnessScores]
    correlations_by_pair: dict[tuple[str, str], float]

    @property
    def method_description(self) -> str:
        target_info = self.saliency.target_info
        measure = f"the probability of “{target_info.target}”"
        if target_info.foil:
            measure += f" as a share of it and “{target_info.foil}”"
        return (
            f"{self.saliency.method_description} Words are {target_info.removal_method} in the order of their "
            "scores, highest "
            f"first. Comprehensiveness is the drop in {measure} without the top words, and sufficiency its drop with "
            f"these alone, each averaged over the top {', '.join(map(str, _TOP_PERCENTAGES))}% of words, rounded up "
            f"(DeYoung et al. 2020). The baseline is the mean of {_RANDOM_RANKING_COUNT} random rankings, with its 95% "
            "interval. Agreement is Spearman's correlation."
        )

    def build_table(self) -> Table:
        rows = [
            (method, measure, estimate.value, estimate.low, estimate.high)
            for method, (_, comprehensiveness, sufficiency) in self.faithfulness_by_method.items()
            for measure, estimate in (("comprehensiveness", comprehensiveness), ("sufficiency", sufficiency))
        ]
        return Table(("method", "measure", "value", "low", "high"), rows)

    def build_curve_table(self) -> Table:
        rows = [
            (method, removal_count, estimate.value, estimate.low, estimate.high)
            for method, scores in self.faithfulness_by_method.items()
            for removal_count, estimate in zip(self.removal_counts, scores.deletion_curve, strict=True)
        ]
        return Table(("method", "removed", "probability", "low", "high"), rows)

    def build_agreement_table(self) -> Table:
        pairs = combinations(self.saliency.scores_by_method, 2)
        return Table(("method", "other", "spearman"), [(*pair, self.correlations_by_pair[pair]) for pair in pairs])


def compute_rank_correlation(first_scores: np.ndarray, second_scores: np.ndarray) -> float:
    """Return Spearman's correlation, with mean ranks for ties; NaN if either array is constant."""
    if not np.ptp(first_scores) or not np.ptp(second_scores):
        return math.nan
    return float(compute_spearman_correlation(first_scores, second_scores))


def run(engine: Engine, request: FaithfulnessRequest, progress: Progress = NULL_PROGRESS) -> FaithfulnessResult:
    """Remove words in the order of each method's scores, and measure the change in the target's probability."""
    target = build_saliency_target(engine, request, progress)
    word_indexes = target.removable_words
    word_count = len(word_indexes)
    if word_count < 2:
        raise InputError(f"A ranking needs at least two words that can be removed; got {word_count}.")
    # Only a request of the base class can equal that of the cached saliency result.
    saliency = get_saliency(target, SaliencyRequest(**vars(request)), progress.create_subtask(0, 0.4))
    scores_by_method = {method: scores[word_indexes] for method, scores in saliency.scores_by_method.items()}
    rng = np.random.default_rng(request.seed)
    rankings_by_method = {method: [np.argsort(-scores, kind="stable")] for method, scores in scores_by_method.items()}
    rankings_by_method[RANDOM_METHOD] = [rng.permutation(word_count) for _ in range(_RANDOM_RANKING_COUNT)]
    top_counts = [math.ceil(word_count * percentage / 100) for percentage in _TOP_PERCENTAGES]
    step_count = word_count if word_count <= _MAX_FINE_STEP_COUNT else _COARSE_STEP_COUNT
    removal_counts = [round(word_count * step / step_count) for step in range(step_count + 1)]

    def list_removals(ranking: np.ndarray) -> list[frozenset[int]]:
        """Return the word sets to remove for the deletion curve, then for comprehensiveness, then for sufficiency."""
        ranked_words = [word_indexes[index] for index in ranking]
        prefixes = [frozenset(ranked_words[:count]) for count in (*removal_counts, *top_counts)]
        suffixes = [frozenset(ranked_words[count:]) for count in top_counts]
        return prefixes + suffixes

    queries_by_removal: dict[frozenset[int], list[LogProbQuery]] = {}
    for ranking in chain.from_iterable(rankings_by_method.values()):
        for removal in list_removals(ranking):
            if removal not in queries_by_removal:
                progress.raise_if_cancelled()
                queries_by_removal[removal] = target.build_occluded_queries(removal)
    target_scores = compute_query_sums(engine, list(queries_by_removal.values()), progress.create_subtask(0.4, 1))
    probabilities_by_removal = dict(zip(queries_by_removal, target.to_probabilities(target_scores), strict=True))

    def score_rankings(rankings: list[np.ndarray]) -> FaithfulnessScores:
        probabilities = np.array(
            [[probabilities_by_removal[removal] for removal in list_removals(ranking)] for ranking in rankings]
        )
        deletion_curve = [estimate_mean(column) for column in probabilities[:, : len(removal_counts)].T]
        probability_drops = probabilities_by_removal[frozenset()] - probabilities[:, len(removal_counts) :]
        comprehensiveness, sufficiency = np.split(probability_drops, 2, axis=1)
        return FaithfulnessScores(
            deletion_curve, estimate_mean(comprehensiveness.mean(1)), estimate_mean(sufficiency.mean(1))
        )

    faithfulness_by_method = {method: score_rankings(rankings) for method, rankings in rankings_by_method.items()}
    correlations_by_pair = {
        (method, other_method): compute_rank_correlation(scores_by_method[method], scores_by_method[other_method])
        for method, other_method in product(scores_by_method, repeat=2)
    }
    provenance = Provenance.from_request(engine, request, request.seed)
    return FaithfulnessResult(
        provenance, saliency.notices, saliency, removal_counts, faithfulness_by_method, correlations_by_pair
    )
