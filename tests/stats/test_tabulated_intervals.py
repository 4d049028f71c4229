"""Compares p-values and confidence intervals with published values."""

import numpy as np
import pytest

from bertology_gui.stats.estimates import compute_two_sided_p_value, estimate_mean, estimate_proportion

CRITICAL_T_BY_DEGREES_OF_FREEDOM = {
    1: 12.7062047,
    2: 4.3026527,
    3: 3.1824463,
    4: 2.7764451,
    23: 2.0686576,
    1000: 1.9623391,
}


def test_intervals_match_tabulated_values():
    for degrees_of_freedom, critical_t in CRITICAL_T_BY_DEGREES_OF_FREEDOM.items():
        assert compute_two_sided_p_value(critical_t, degrees_of_freedom) == pytest.approx(0.05, abs=1e-7)
    # The expected p-values come from R's `pt`.
    assert [
        compute_two_sided_p_value(25, 23) / 3.550789484e-18,
        compute_two_sided_p_value(9, 24) / 3.690635738e-09,
    ] == pytest.approx([1, 1])
    # These are the paired differences in Student's sleep data.
    differences = np.array([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4, np.nan])
    assert estimate_mean(differences) == pytest.approx(
        (1.58, 0.7001142, 2.4598858, 10, 4.0621277, 0.00283289), abs=1e-6
    )
    assert estimate_proportion(np.array([1.0] * 81 + [0] * 182))[1:3] == pytest.approx((0.2553, 0.3662), abs=1e-4)
