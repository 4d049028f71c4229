"""Tests of the rank correlation."""

import numpy as np
import pytest

from bertology_gui.stats.correlation import compute_spearman_correlation


def test_ties_have_mean_rank_and_constant_row_has_zero_correlation():
    first_values = np.array([[1, 2, 2, 9], [4, 3, 2, 1], [5, 5, 5, 5]])
    second_values = np.tile([10, 20, 30, 40], (3, 1))
    expected = [np.corrcoef([1, 2.5, 2.5, 4], [1, 2, 3, 4])[0, 1], -1, 0]
    assert compute_spearman_correlation(first_values, second_values) == pytest.approx(expected)
