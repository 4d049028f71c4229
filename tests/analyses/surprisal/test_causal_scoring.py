"""Checks that causal word surprisal is incremental and follows the published boundary correction."""

import numpy as np
import pytest
from causal_reference import compute_sequence_logprob, compute_text_logprob
from hypothesis import example, given
from hypothesis import strategies as st
from support import TINY_CHAT_MODEL, ReferenceModel, get_table_records

from bertology_gui.analyses import effects, experiment, reading, surprisal
from bertology_gui.formats.datasets.running_texts import parse_typed_text
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.text.sentence import Sentence

TEXT_FRAGMENTS = [
    " owl",
    " hunted",
    " didn't",
    " 12",
    " quince",
    ",",
    ".",
    '"',
    ")",
    " (",
    "”",
    "?",
    " 猫",
    "語",
    "。",
    " é",
]
TEXT_STRATEGY = st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1, max_size=12).map(
    lambda fragments: "He" + "".join(fragments)
)


def score_words(engine, sentences, boundary_correction=True):
    request = surprisal.SurprisalRequest(sentences, boundary_correction=boundary_correction)
    return [score.surprisal for score in surprisal.run(engine, request).scores]


@pytest.mark.parametrize("boundary_correction", [True, False])
@given(text=TEXT_STRATEGY)
@example(text='He hunted, (the owl)." She did.')
@example(text='He said "no." ' * 20)
def test_word_surprisal_never_depends_on_later_text(load_tiny_engine, boundary_correction, text):
    sentence = Sentence.typed(text)
    prefixes = [sentence.get_prefix(word_count) for word_count in range(1, len(sentence.words) + 1)]
    *prefix_scores, full_scores = score_words(load_tiny_engine("gpt2"), prefixes, boundary_correction)
    assert not np.isnan(full_scores).any()
    for scores in prefix_scores:
        assert scores == pytest.approx(full_scores[: len(scores)], abs=1e-3)


@given(text=TEXT_STRATEGY)
def test_uncorrected_words_sum_to_the_reference_log_probability(load_tiny_engine, text):
    expected = -compute_text_logprob(ReferenceModel(load_tiny_engine("gpt2")), text) / np.log(2)
    assert score_words(load_tiny_engine("gpt2"), [Sentence.typed(text)], False)[0].sum() == pytest.approx(
        expected, abs=2e-3
    )


def test_word_boundary_correction_matches_pimentel_and_meister(load_tiny_engine):
    reference = ReferenceModel(load_tiny_engine("gpt2"))
    input_ids = reference.encode_text("He slept, soundly")
    probabilities = reference.compute_log_probs(input_ids).exp().double()
    token_probabilities = [probabilities[position - 1, token_id] for position, token_id in enumerate(input_ids)]
    boundary_mass = probabilities[:, reference.get_boundary_ids(includes_punctuation=False)].sum(1)
    first_word_mass = 1 - boundary_mass[0] + probabilities[0, reference.tokenizer.eos_token_id]
    expected = [
        token_probabilities[1] * boundary_mass[1] / first_word_mass,
        token_probabilities[2] * token_probabilities[3] * boundary_mass[3] / boundary_mass[1],
        token_probabilities[4] * token_probabilities[5] * boundary_mass[5] / boundary_mass[3],
    ]
    result = reading.run(load_tiny_engine("gpt2"), reading.ReadingRequest(parse_typed_text("He slept, soundly")))
    assert result.scores[0].surprisal == pytest.approx(-np.log2(expected), abs=1e-3)

    boundary_mass = probabilities[:, reference.get_boundary_ids(includes_punctuation=True)].sum(1)
    expected = [
        token_probabilities[1] * boundary_mass[1] / first_word_mass,
        token_probabilities[2] * boundary_mass[2] / boundary_mass[1],
        token_probabilities[3] / boundary_mass[2],
        token_probabilities[4] * token_probabilities[5] * boundary_mass[5],
    ]
    (scores,) = score_words(load_tiny_engine("gpt2"), [Sentence.typed("He slept, soundly")])
    assert scores == pytest.approx(-np.log2(expected), abs=1e-3)


def test_a_region_before_the_first_difference_has_no_effect(load_tiny_engine):
    columns = [
        ("item", ColumnRole.ITEM),
        ("condition", ColumnRole.FACTOR),
        *((name, ColumnRole.REGION) for name in ("r1", "r2", "r3")),
    ]
    rows = [
        (str(item_index), condition, f"While the {noun} hunted", comma, "the deer fell.")
        for item_index, noun in enumerate(["man", "fox", "heron", "old queen"])
        for condition, comma in (("plain", ""), ("comma", ","))
    ]
    result = experiment.run(
        load_tiny_engine("gpt2"), experiment.ExperimentRequest(read_design(Sheet.from_rows("comma", columns, rows)))
    )
    differences_by_region = {
        row["region"]: row["difference"] for row in get_table_records(effects.contrast_table([result]))
    }
    assert differences_by_region["r1"] == 0 and differences_by_region["r3"] != 0


def test_a_chat_model_scores_raw_text_after_the_document_separator(load_tiny_engine):
    engine = load_tiny_engine(*TINY_CHAT_MODEL)
    reference = ReferenceModel(engine)
    input_ids = [reference.tokenizer.convert_tokens_to_ids("<|endoftext|>"), *reference.encode_text("Owls hunt.")[1:]]
    result = surprisal.run(engine, surprisal.SurprisalRequest((Sentence.typed("Owls hunt."),)))
    expected = compute_sequence_logprob(reference, input_ids)
    assert (
        result.scores[0].logprob == pytest.approx(expected, abs=1e-3) and "<|endoftext|>" in result.method_description
    )
