"""Checks word surprisal in running texts: sliding windows, and the user's own columns."""

import math

import numpy as np
import pytest
from support import ReferenceModel, get_table_records

from bertology_gui.analyses import reading, surprisal
from bertology_gui.formats.datasets.running_texts import parse_typed_text, read_running_texts
from bertology_gui.text.sentence import Sentence


def score_text(engine, words, boundary_correction=True):
    request = reading.ReadingRequest(parse_typed_text(" ".join(words)), boundary_correction=boundary_correction)
    (score,) = reading.run(engine, request).scores
    return score


@pytest.mark.parametrize(
    ("architecture", "skipped_counts_by_word"),
    [("gpt2", {0: 0, 63: 0, 64: 32, 95: 32, 96: 64, 149: 96}), ("bert", {0: 0, 80: 49, 149: 88})],
)
def test_long_text_is_scored_in_sliding_windows(load_tiny_engine, architecture, skipped_counts_by_word):
    engine = load_tiny_engine(architecture)
    reference = ReferenceModel(engine)
    words = np.random.default_rng(0).choice(["the", "old", "dog", "ran", "home", "and", "slept"], 150).tolist()
    score = score_text(engine, words, boundary_correction=False)
    token_ids = reference.encode_text(" ".join(words))
    assert len(token_ids) == (151 if engine.is_causal else 152)
    assert engine.tokenizer.max_tokens == 64
    for word_index, skipped_count in skipped_counts_by_word.items():
        if engine.is_causal:
            logprobs = reference.compute_log_probs([token_ids[0], *token_ids[1 + skipped_count : word_index + 1]])[-1]
        else:
            position = word_index + 1 - skipped_count
            window_ids = [token_ids[0], *token_ids[1 + skipped_count : 63 + skipped_count], token_ids[-1]]
            window_ids[position] = reference.tokenizer.mask_token_id
            logprobs = reference.compute_log_probs(window_ids)[position]
        expected = -logprobs[token_ids[word_index + 1]].item() / math.log(2)
        assert score.surprisal[word_index] == pytest.approx(expected, abs=1e-3)

    if engine.is_causal:
        result = surprisal.run(
            engine, surprisal.SurprisalRequest((Sentence.typed(" ".join(words)),), boundary_correction=False)
        )
        assert result.scores[0].surprisal == pytest.approx(score.surprisal, abs=1e-3)
        assert "window" in result.notices[0]

    corrected_score = score_text(engine, words)
    prefix_score = score_text(engine, words[:62])
    assert not np.isnan(corrected_score.surprisal).any()
    assert corrected_score.surprisal[:20] == pytest.approx(prefix_score.surprisal[:20], abs=1e-3)


def test_covariates_with_conflicting_headings_are_renamed(load_tiny_engine, tmp_path):
    path = tmp_path / "times.csv"
    path.write_text("story,zone,sentence,word,surprisal\nA,1,1,Hush.,7\nA,2,2,Owls,8\n")
    rows = get_table_records(
        reading.run(load_tiny_engine("gpt2"), reading.ReadingRequest(read_running_texts(path))).build_table()
    )
    assert [(row["sentence (yours)"], row["surprisal (yours)"]) for row in rows] == [(1, 7), (2, 8)]
    assert "word (yours)" not in rows[0]
