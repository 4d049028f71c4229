"""Checks the scores and word alignment of a typed minimal pair."""

import pytest
from causal_reference import compute_text_logprob
from support import ReferenceModel, get_table_records

from bertology_gui.analyses import minimal_pairs
from bertology_gui.errors import InputError


def test_alternatives_are_expanded_scored_and_aligned(load_tiny_engine):
    engine = load_tiny_engine("gpt2")
    result = minimal_pairs.run(engine, minimal_pairs.MinimalPairRequest(("{He|*She often} slept.", "")))
    expected = [compute_text_logprob(ReferenceModel(engine), text) for text in ("He slept.", "She often slept.")]
    assert [row["logprob"] for row in get_table_records(result.build_table())] == pytest.approx(expected, abs=1e-3)
    assert result.aligned_columns == [(0, 0), (None, 1), (1, 2), (2, 3)]


def test_pair_with_identical_tokens_is_rejected(load_tiny_engine):
    with pytest.raises(InputError, match="cannot tell “papa” from “papà”"):
        minimal_pairs.run(load_tiny_engine("distilbert"), minimal_pairs.MinimalPairRequest(("Il {papa|papà} dorme.",)))
