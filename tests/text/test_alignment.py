"""Aligning the tokens of real tokenizers with words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOLD_CONLLU

from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.sentence import Sentence

MODEL_TYPES = ["bert", "distilbert", "roberta", "xlm-roberta", "gpt2"]
TEXT_FRAGMENTS = [
    "Quiet",
    "owls",
    "isn’t",
    "well-known",
    "Καλημέρα",
    "喜欢",
    "😀",
    "é",
    "किताब",
    "<s>",
    "[SEP]",
    '."',
    " ",
    " ",
]


def encode_text(engine, text, second_text=""):
    return engine.tokenizer.encode_sentence(Sentence.typed(text, second_text))


@pytest.mark.parametrize("model_type", MODEL_TYPES)
@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1, max_size=5).map("".join).filter(str.strip))
def test_every_token_is_assigned_to_one_word_in_order(load_tiny_engine, model_type, text):
    encoding = encode_text(load_tiny_engine(model_type), text)
    word_ids = encoding.alignment.word_ids
    inner_ids = word_ids[1:] if model_type == "gpt2" else word_ids[1:-1]
    assert NO_WORD_ID not in inner_ids
    assert list(inner_ids) == sorted(inner_ids)
    np.testing.assert_allclose(encoding.alignment.build_pooling_matrix().sum(1), 1, rtol=1e-6)
    assert not any(marker in "".join(encoding.token_labels) for marker in ("Ġ", "▁", "##", "\ufffd"))


@pytest.mark.parametrize("model_type", ["roberta", "gpt2"])
def test_byte_tokens_are_labelled_with_their_characters(load_tiny_engine, model_type):
    encoding = encode_text(load_tiny_engine(model_type), "Καλημέρα σας")
    labels = [encoding.token_labels[position] for position in encoding.alignment.get_assigned_positions(0)]
    assert labels[:2] == ["Κ 1/2", "Κ 2/2"]
    assert "".join(label[0] for label in labels if not label.endswith("2/2")) == "Καλημέρα"


def test_space_token_is_assigned_to_the_next_word(load_tiny_engine):
    encoding = encode_text(load_tiny_engine("xlm-roberta"), "owls <")
    spaced_encoding = encode_text(load_tiny_engine("xlm-roberta"), "Quiet ǂoa hunt")
    assert encoding.alignment.word_ids[-2] == 1
    assert spaced_encoding.token_labels[spaced_encoding.alignment.get_assigned_positions(1)[0]] == "␣"


def test_token_across_two_words_is_assigned_to_one_with_a_warning(load_tiny_engine):
    encoding = encode_text(load_tiny_engine("gpt2"), 'He said "no."')
    assert encoding.alignment.unassigned_word_indices == [5]
    assert encoding.alignment.get_token_positions(5) == encoding.alignment.get_token_positions(4)
    assert "in one token" in encoding.warnings[0]


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_typed_special_tokens_are_tokenized_as_text(load_tiny_engine, model_type):
    tokenizer = load_tiny_engine(model_type).tokenizer
    baseline_ids = encode_text(load_tiny_engine(model_type), "a").token_ids
    inner_ids = encode_text(load_tiny_engine(model_type), "a [SEP] <s> </s> <|endoftext|> [CLS] b").token_ids[1:-1]
    assert {baseline_ids[0], tokenizer.mask_id, tokenizer.end_id}.isdisjoint(inner_ids)


@pytest.mark.parametrize("model_type", [name for name in ARCHITECTURES if not ARCHITECTURES[name].is_causal])
def test_each_blank_syntax_becomes_one_mask_token(load_tiny_engine, model_type):
    distinct_ids = {
        encode_text(load_tiny_engine(model_type), f"I bake a {blank} now.").token_ids
        for blank in ("___", "_____", "[MASK]", "<mask>")
    }
    filled_encoding = encode_text(load_tiny_engine(model_type), "I bake a cake now.")
    (position,) = filled_encoding.alignment.get_assigned_positions(3)
    assert distinct_ids == {
        (
            *filled_encoding.token_ids[:position],
            load_tiny_engine(model_type).tokenizer.mask_id,
            *filled_encoding.token_ids[position + 1 :],
        )
    }


def test_unknown_words_are_flagged_and_dropped_words_are_rejected(load_tiny_engine):
    encoding = encode_text(load_tiny_engine("bert"), "😀 owls hunt")
    assert encoding.unknown_word_indices == (0,)
    assert encoding.token_labels[encoding.alignment.get_assigned_positions(2)[0]] == "hunt"
    with pytest.raises(InputError, match="drops word 2"):
        encode_text(load_tiny_engine("bert"), "owls \ufffd hunt")


def test_treebank_sentence_is_tokenized_from_its_surface_text(load_tiny_engine):
    english_encoding, italian_encoding = (
        load_tiny_engine("bert").tokenizer.encode_sentence(annotated_sentence.sentence)
        for annotated_sentence in parse_treebank(GOLD_CONLLU).sentences
    )
    assert english_encoding.token_ids == encode_text(load_tiny_engine("bert"), "The heron didn't move.").token_ids
    assert [
        english_encoding.token_labels[position] for position in english_encoding.alignment.get_token_positions(2)
    ] == ["didn"]
    assert [
        english_encoding.token_labels[position] for position in english_encoding.alignment.get_token_positions(3)
    ] == ["'", "t"]
    assert italian_encoding.token_ids == encode_text(load_tiny_engine("bert"), "Odore del porto").token_ids
    assert italian_encoding.alignment.get_token_positions(1) == italian_encoding.alignment.get_token_positions(2)


def test_length_limit_includes_roberta_position_offset(load_tiny_engine):
    engine = load_tiny_engine("roberta")
    assert len(engine.compute_trace(Sentence.typed("a " * 60)).encoding.token_ids) == 62
    with pytest.raises(InputError, match=r"63 tokens.*is 62"):
        encode_text(engine, "a " * 61)
