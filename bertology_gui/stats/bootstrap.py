"""Scores pooled over sentences, with confidence intervals from a bootstrap of the sentences."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

RESAMPLE_COUNT = 1000
# More sentences than this are resampled in equal groups. The interval is the same, because their order is random.
_MAX_GROUP_COUNT = 2500


@dataclass(frozen=True)
class ScoreCurve:
    """A score at each layer, or at each point of another series, with the bounds of its 95% confidence interval."""

    score: list[float]
    low: list[float]
    high: list[float]

    @classmethod
    def from_resamples(cls, scores: np.ndarray, resampled_scores: np.ndarray) -> ScoreCurve:
        """Build a curve from `scores` and the percentiles of `resampled_scores` (points × resamples)."""
        low, high = np.quantile(resampled_scores, [0.025, 0.975], axis=-1)
        return cls(scores.tolist(), low.tolist(), high.tolist())

    def at(self, index: int) -> tuple[float, float, float]:
        """Return (score, low, high) at `index`, counted from 0."""
        return self.score[index], self.low[index], self.high[index]


@lru_cache(2)
def _sample_group_counts(group_count: int, seed: int) -> np.ndarray:
    """Return how often each group is drawn in each resample (groups × resamples)."""
    group_indexes = np.random.default_rng(seed).integers(group_count, size=(RESAMPLE_COUNT, group_count))
    return np.stack([np.bincount(row, minlength=group_count) for row in group_indexes], 1).astype(np.float64)


@dataclass(frozen=True, eq=False)
class SentenceBootstrap:
    """A bootstrap that resamples whole sentences. `sentence_indexes` has the sentence of each item, from 0."""

    sentence_indexes: np.ndarray
    sentence_count: int
    seed: int

    def compute_ratios(
        self, numerators: np.ndarray, denominators: np.ndarray | float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the sum of `numerators` (rows × items) over the sum of `denominators`, for each row.

        The first array has the observed ratios, and the second those of the resamples (rows × resamples).
        """
        group_count = min(self.sentence_count, _MAX_GROUP_COUNT)
        group_indexes = self.sentence_indexes % group_count
        numerator_sums, denominator_sums = (
            np.array([np.bincount(group_indexes, row, group_count) for row in rows])
            for rows in np.broadcast_arrays(np.atleast_2d(numerators), denominators)
        )
        scores = numerator_sums.sum(1) / np.maximum(denominator_sums.sum(1), 1e-12)
        draw_counts = _sample_group_counts(group_count, self.seed)
        resampled_denominators = denominator_sums @ draw_counts
        resampled_scores = numerator_sums @ draw_counts / np.maximum(resampled_denominators, 1e-12)
        # The ratio is undefined in a resample without any counted item, so the observed ratio replaces it.
        return scores, np.where(resampled_denominators > 0, resampled_scores, scores[:, None])

    def compute_curve(self, numerators: np.ndarray, denominators: np.ndarray | float = 1) -> ScoreCurve:
        """Return the ratios of `compute_ratios` with their 95% confidence intervals."""
        return ScoreCurve.from_resamples(*self.compute_ratios(numerators, denominators))
