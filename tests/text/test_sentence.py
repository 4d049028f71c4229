"""Normalizing text, segmenting it into words, and editing word boundaries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertology_gui.errors import InputError
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import Sentence


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It isn’t well-known, is it?", "It|isn’t|well-known|,|is|it|?"),
        ("Dr. Who paid 1,250.50 in the U.S. today...", "Dr.|Who|paid|1,250.50|in|the|U.S.|today|..."),
        ("我 喜欢 语言学", "我|喜欢|语言学"),
        ("我喜欢BERT。", "我|喜|欢|BERT|。"),
        ("किताब ʃəˈɡɹɪn kʰa", "किताब|ʃəˈɡɹɪn|kʰa"),
        ("👩‍🔬 hums", "👩‍🔬|hums"),
        ("a ___. un[MASK] <mask>s", "a|___|.|un|[MASK]|<mask>|s"),
    ],
)
def test_text_is_segmented_into_words(text, words):
    assert Sentence.typed(text).forms == words.split("|")


@pytest.mark.parametrize(
    "raw_text",
    ["Le cafe\u0301 ferme", "Le\u00a0café  ferme ", "\ufeffLe ca\u00adfé\tferme\r\n", "Le\u200b café ferme\x07"],
)
def test_unicode_and_whitespace_are_normalized(raw_text):
    assert Sentence.typed(raw_text) == Sentence.typed("Le café ferme")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [(" \u200b ", "empty"), ("a\ud83d", "damaged"), ("a " * 60_000, "too long")],
    ids=["empty", "surrogate", "long"],
)
def test_invalid_text_is_rejected(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Sentence.typed(text)


@given(st.text(min_size=1).filter(normalize_text))
def test_word_spans_cover_the_text(text):
    sentence = Sentence.typed(text)
    assert "".join(sentence.forms) == sentence.text.replace(" ", "")
    assert all(sentence.text[word.start : word.end] == word.form for word in sentence.words)
    assert sentence.replace_boundaries(sentence.forms) == sentence


def test_boundaries_can_split_and_join():
    sentence = Sentence.typed("Hà Nội didn't").replace_boundaries(["Hà Nội", "did", "n't", ""])
    assert [(word.start, word.end) for word in sentence.words] == [(0, 6), (7, 10), (10, 13)]


@pytest.mark.parametrize(
    ("words", "expected_message"),
    [("a|x|___|c", "“x” stands"), ("a|b|___", "left over"), ("a|b ___|c", "blank"), ("a|b|___ c", "sentence A")],
)
def test_boundaries_that_do_not_match_the_text_are_rejected(words, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Sentence.typed("a b ___", "c").replace_boundaries(words.split("|"))


def test_manual_boundaries_are_copied_to_an_edited_sentence():
    words = ["She", "does", "n't", "like", "New York", "."]
    corrected_sentence = Sentence.typed("She doesn't like New York.").replace_boundaries(words)
    edited_sentence = Sentence.typed("New York doesn't like New Yorkers.").copy_boundaries_from(corrected_sentence)
    assert edited_sentence.forms == ["New York", "does", "n't", "like", "New", "Yorkers", "."]


def test_replacing_a_word_shifts_later_spans():
    sentence = Sentence.typed("Owls hunt.", "Mice hide.").replace_word(0, "Falcons")
    assert sentence == Sentence.typed("Falcons hunt.", "Mice hide.")
    assert sentence.split_segments() == [Sentence.typed("Falcons hunt."), Sentence.typed("Mice hide.")]


@pytest.mark.parametrize(
    "text", ["She read 'The Wall'| last night.", "'Thanks all'| he said", "sull'|erba", "“Stop|” it"]
)
def test_closing_quotation_mark_is_not_treated_as_elision(text):
    assert join_segments([segment.strip() for segment in text.split("|")])[0] == text.replace("|", "")
