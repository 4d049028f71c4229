"""Means and proportions over items, with 95% confidence intervals."""

import math
from collections.abc import Hashable, Sequence
from itertools import compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr, stdtrit

CLUSTERED_INTERVALS_TEXT = (
    "Intervals for shares are Wilson's, at an effective sample size that allows for items from one template or passage."
)

_CRITICAL_Z = NormalDist().inv_cdf(0.975)
_MIN_CLUSTER_COUNT = 5


class Estimate(NamedTuple):
    """A point estimate with its 95% confidence interval. A field is NaN if there are too few items to compute it."""

    value: float
    low: float
    high: float
    item_count: int
    t_statistic: float = math.nan
    p_value: float = math.nan


def compute_two_sided_p_value(t_statistic: float, degrees_of_freedom: int) -> float:
    """Return the two-sided p-value of `t_statistic` under Student's t distribution."""
    return 2 * float(stdtr(degrees_of_freedom, -abs(t_statistic)))


def _compute_critical_t(degrees_of_freedom: int) -> float:
    """Return the 97.5th percentile of Student's t distribution."""
    return float(stdtrit(degrees_of_freedom, 0.975))


def _compute_variance_ratio(residuals: np.ndarray, clusters: Sequence[Hashable]) -> float | None:
    """Return the cluster-robust variance of a mean over that for independent items, or None with too few clusters."""
    codes_by_cluster: dict[Hashable, int] = {}
    codes = [codes_by_cluster.setdefault(cluster, len(codes_by_cluster)) for cluster in clusters]
    cluster_count = len(codes_by_cluster)
    if cluster_count < _MIN_CLUSTER_COUNT or not residuals.any():
        return None
    item_count = len(residuals)
    clustered_variance = np.square(np.bincount(codes, residuals)).sum() * cluster_count / (cluster_count - 1)
    independent_variance = np.square(residuals).sum() * item_count / (item_count - 1)
    ratio = float(clustered_variance / independent_variance)
    # Widen the correction for the uncertainty of estimating it from few clusters (Korn & Graubard 1998).
    if ratio > 1:
        ratio = 1 + (ratio - 1) * (_compute_critical_t(cluster_count - 1) / _CRITICAL_Z) ** 2
    return round(ratio, 10)


def compute_design_effect(values: np.ndarray, *clusterings: Sequence[Hashable]) -> float:
    """Return the factor, at least 1, by which shared clusters inflate the variance of the mean of `values`.

    Each clustering has a key for every value. Two that cross are combined as in Cameron, Gelbach & Miller (2011).
    """
    is_scored = ~np.isnan(values)
    if not is_scored.any():
        return 1.0
    residuals = values[is_scored] - values[is_scored].mean()
    keys = [list(compress(clustering, is_scored)) for clustering in clusterings]
    ratios = [ratio for clusters in keys if (ratio := _compute_variance_ratio(residuals, clusters)) is not None]
    if len(ratios) > 1:
        intersection = _compute_variance_ratio(residuals, list(zip(*keys, strict=True))) or 1.0
        ratios.append(sum(ratios) - (len(ratios) - 1) * intersection)
    return min(max([1.0, *ratios]), len(residuals))


def estimate_mean(values: np.ndarray, *clusterings: Sequence[Hashable]) -> Estimate:
    """Return the mean of the non-NaN `values`, with a t interval and a t-test against 0.

    See `compute_design_effect` for `clusterings`.
    """
    design_effect = compute_design_effect(values, *clusterings)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan, math.nan, len(values))
    mean = float(values.mean())
    standard_error = float(values.std(ddof=1)) * math.sqrt(design_effect / len(values))
    degrees_of_freedom = len(values) - 1
    margin = _compute_critical_t(degrees_of_freedom) * standard_error
    t_statistic = mean / standard_error if standard_error else math.nan
    p_value = compute_two_sided_p_value(t_statistic, degrees_of_freedom) if standard_error else math.nan
    return Estimate(mean, mean - margin, mean + margin, len(values), t_statistic, p_value)


def estimate_proportion(outcomes: np.ndarray, *clusterings: Sequence[Hashable]) -> Estimate:
    """Return the proportion of ones among `outcomes` (1, 0, or NaN to skip).

    The interval is Wilson's, at the effective sample size under `clusterings`.
    """
    item_count = int((~np.isnan(outcomes)).sum())
    if not item_count:
        return Estimate(math.nan, math.nan, math.nan, 0)
    proportion = float(np.nansum(outcomes)) / item_count
    effective_sample_size = item_count / compute_design_effect(outcomes, *clusterings)
    return Estimate(proportion, *compute_wilson_interval(proportion, effective_sample_size), item_count)


def compute_wilson_interval(proportion: float, sample_size: float) -> tuple[float, float]:
    """Return the bounds of the 95% Wilson score interval."""
    correction = _CRITICAL_Z**2 / sample_size
    centre = proportion + correction / 2
    margin = math.sqrt(correction * proportion * (1 - proportion) + correction**2 / 4)
    # Rounding makes the bounds 0 and 1 exact, and adding 0.0 turns -0.0 into 0.0.
    low, high = (round((centre + sign * margin) / (1 + correction), 12) + 0.0 for sign in (-1, 1))
    return low, high
