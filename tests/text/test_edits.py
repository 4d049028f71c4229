"""Rewrite rules, typos, distractors, answer scoring, diffs and word deletion."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertology_gui.errors import InputError
from bertology_gui.text.answers import compute_answer_f1
from bertology_gui.text.diff import format_inline_diff
from bertology_gui.text.distractors import generate_distractor
from bertology_gui.text.rewrites import TYPO_NAMES, insert_typo, parse_rewrite_rules
from bertology_gui.text.sentence import Sentence

TEXT_STRATEGY = (
    st.lists(st.sampled_from(["owl", "isn't", " ", " ", ",", "(", ")", "猫", "é", "___", "-", "3.5"]), min_size=1)
    .map("".join)
    .filter(str.strip)
)


@pytest.mark.parametrize(
    ("rule_text", "text", "edited_text"),
    [
        ("movie -> film", "A movie about a movie.", "A film about a movie."),
        ("movie → film", "Movie stars like movies.", "Film stars like movies."),
        ("is -> was", "This thistle isn't sharp.", None),
        ("can -> may", "I can't.", None),
        ("isn't -> is not", "It isn’t here.", "It is not here."),
        ("What * -> Which *", "So what colour is it?", "So which colour is it?"),
        ("Both: b -> x; a -> y", "a b", "y b"),
        ("Paris -> the city", "I live in Paris.", "I live in the city."),
        ("? -> ??", "Why?", "Why??"),
        ("very ->", "The very old owl.", "The old owl."),
        ("I am -> I'm", "Yes, I am late.", "Yes, I'm late."),
        (r"a.c -> \1", "abc a.c", r"abc \1"),
    ],
)
def test_rule_rewrites_the_first_whole_word_match(rule_text, text, edited_text):
    (rule,) = parse_rewrite_rules(f"# mine\r\n\r\n{rule_text}\r\n")
    assert rule.rewrite_text(text) == edited_text


@pytest.mark.parametrize("rule_text", ["movie film", "-> film", "a -> b -> c", "a -> * b"])
def test_error_quotes_the_invalid_rule(rule_text):
    with pytest.raises(InputError, match="The rule “"):
        parse_rewrite_rules(rule_text)


def test_typo_modifies_the_interior_of_one_long_word():
    for typo_name, length_change in zip(TYPO_NAMES, (0, -1, 1), strict=True):
        edited_text = insert_typo("An owl hunts ___.", typo_name, 0)
        assert (
            edited_text != "An owl hunts ___." and edited_text.startswith("An owl h") and edited_text.endswith("s ___.")
        )
        assert len(edited_text) == 17 + length_change and insert_typo("An owl.", typo_name, 0) is None


def test_a_distractor_never_answers_the_question_itself():
    passage = "The Selkirk light was lit in 1987. Dunmore is near."
    for seed in range(20):
        distractor = generate_distractor("When was the Selkirk light lit?", passage, seed)
        assert distractor.startswith("The ") and " light lit in 1" in distractor
        assert not any(word in distractor for word in ("Selkirk", "Dunmore", "1987"))
    assert "the last lamp" in generate_distractor("Who lit the first lamp?", passage, 0)
    assert generate_distractor("Who lit the lamp?", passage, 0) is None


def test_f1_matches_the_squad_definition():
    assert compute_answer_f1("the Old mason.", ["a young mason", "tower"]) == 0.5
    assert compute_answer_f1("The", ["tower"]) == 0


def test_inline_diff_brackets_each_change():
    assert format_inline_diff(["A very good movie"], ["A good film"]) == "A [very → ] good [movie → film]"
    assert format_inline_diff(["Why?", "So."], ["Why?", "So. Owls hoot."]) == "So. [Owls hoot.]"


@given(TEXT_STRATEGY, TEXT_STRATEGY | st.just(""), st.randoms())
def test_selecting_any_words_preserves_spans_and_segments(first_text, second_text, rng):
    sentence = Sentence.typed(first_text, second_text)
    assert sentence.select_words(range(len(sentence.words))) == sentence
    word_indices = [index for index in range(len(sentence.words)) if rng.random() < 0.5]
    reduced_sentence = sentence.select_words(word_indices)
    assert [reduced_sentence.text[word.start : word.end] for word in reduced_sentence.words] == [
        sentence.forms[index] for index in word_indices
    ]
    assert [len(segment) for segment in reduced_sentence.segment_ranges] == [
        len(set(segment) & set(word_indices)) for segment in sentence.segment_ranges
    ]
    assert all(segment == segment.strip() and "  " not in segment for segment in reduced_sentence.segment_texts)


def test_deleting_punctuation_does_not_merge_adjacent_words():
    assert Sentence.typed("good,bad (so) fine.").select_words([0, 2, 4, 7]).text == "good bad so."
