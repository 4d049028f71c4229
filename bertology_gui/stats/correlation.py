"""Rank correlation of many rows at once."""

import numpy as np
lazy from scipy.stats import rankdata


def _compute_centred_ranks(values: np.ndarray) -> np.ndarray:
    """Return twice each value's rank less twice the mean rank: whole numbers, in the precision of `values`."""
    centred_ranks = 2 * rankdata(values, axis=-1) - (values.shape[-1] + 1)
    return centred_ranks.astype(np.result_type(values, np.float32))


def compute_spearman_correlation(first_values: np.ndarray, second_values: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation along the last axis of two arrays of one shape.

    Tied values get their mean rank. A constant row has correlation 0, where scipy's `spearmanrho` gives NaN.
    """
    first_ranks = _compute_centred_ranks(first_values)
    second_ranks = _compute_centred_ranks(second_values)
    norm_products = np.sqrt((first_ranks**2).sum(-1) * (second_ranks**2).sum(-1))
    return (first_ranks * second_ranks).sum(-1) / np.maximum(norm_products, 1e-12)
