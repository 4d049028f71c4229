"""Tests of reading plain-text corpora, analogy questions and word groups."""

import textwrap

import pytest

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.example_corpus import load_example_corpus
from bertology_gui.formats.corpora.spans import find_mentions
from bertology_gui.formats.corpus import open_corpus
from bertology_gui.formats.datasets.analogy_questions import (
    AnalogyQuestion,
    parse_analogy,
    parse_word_pairs,
    read_analogy_questions,
)
from bertology_gui.formats.datasets.word_lists import format_word_groups, parse_word_groups, read_word_groups

SENTENCES = [
    "Dr. Ames rowed J. R. Vole across the lake at 5 p.m. on Friday, although the wind was rising.",
    "“Is it deep?”",
    "Nobody in the boat knew, e.g. whether it was 3.5 metres or more than thirty of them.",
    "They reached the café before dark and stayed there until the storm had passed!",
]
QUESTIONS = ": family\nboy girl king queen\n: café words\ntea teas cup cups\n"
WORD_GROUPS = (("animals", ("cat", "guinea pig")), ("tools", ("saw",)))


def write_file(directory, content, name="file.txt"):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory / name


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(SENTENCES),
        " ".join(SENTENCES),
        "\r\n\r\n".join(SENTENCES).encode("utf-16"),
        textwrap.fill(" ".join(SENTENCES), 60),
        "\t" + "  ".join(SENTENCES).replace("é", "e\u0301"),
    ],
    ids=["lines", "paragraph", "notepad", "wrapped", "indented"],
)
def test_plain_text_variants_parse_identically(tmp_path, content):
    assert [sentence.sentence.text for sentence in open_corpus([write_file(tmp_path, content)]).sentences] == SENTENCES


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "so we went there\nand then it rained a lot\nyes it did\n",
            ["so we went there", "and then it rained a lot", "yes it did"],
        ),
        ("我喜欢猫。你呢？\n", ["我喜欢猫。", "你呢？"]),
        ("Owls NOUN\nhunt VERB\n. PUNCT\n\nBats NOUN\nfly VERB\n", ["Owls hunt.", "Bats fly"]),
        ("Ada NNP B-NP B-PER\nleft VBD B-VP O\n. . O O\n", ["Ada left."]),
    ],
    ids=["transcript", "chinese", "table", "conll-2003"],
)
def test_plain_text_is_distinguished_from_a_table(tmp_path, content, expected):
    assert [sentence.sentence.text for sentence in open_corpus([write_file(tmp_path, content)]).sentences] == expected


def test_underscores_in_a_corpus_are_not_a_blank(tmp_path):
    (sentence,) = open_corpus([write_file(tmp_path, "Sign here ___ and return [MASK] to us.")]).sentences
    assert "___" in sentence.sentence.forms and not sentence.sentence.slot_indices


def test_the_examples_have_a_label_for_each_word():
    sentences = load_example_corpus().sentences
    assert all(len(sentence.sentence.words) == len(sentence.upos) == len(sentence.relations) for sentence in sentences)
    names = {
        (" ".join(sentence.sentence.forms[start:stop]), entity_type)
        for sentence in sentences
        for start, stop, entity_type, _ in find_mentions(sentence)
    }
    assert {("Ingrid Halvorsen", "PER"), ("Iceland", "LOC"), ("Red Cross", "ORG")} <= names


@pytest.mark.parametrize(
    "content",
    [
        QUESTIONS,
        QUESTIONS.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        "sep=,\nMy questions,,,\na,b,c,d\n: family,,,\nboy,girl,king,queen\n: café words,,,\ntea,teas,cup,cups\n",
        "# mine\n:family\nboy : girl :: king : queen\n: café words\ntea\tteas\tcup\tcups",
    ],
)
def test_question_file_variants_parse_identically(tmp_path, content):
    assert read_analogy_questions(write_file(tmp_path, content)).questions == [
        AnalogyQuestion("family", "boy", "girl", "king", "queen"),
        AnalogyQuestion("café words", "tea", "teas", "cup", "cups"),
    ]


def test_typed_analogies_are_parsed():
    for text in ("man woman king", "man:woman::king:?", "man, woman, king", "man → woman, king → ___"):
        assert parse_analogy(text) == ("man", "woman", "king")
    assert parse_analogy("Peru : Lima :: Viet Nam : Ha Noi")[2:] == ("Viet Nam", "Ha Noi")
    assert parse_word_pairs("boy girl, uncle : aunt,") == (("boy", "girl"), ("uncle", "aunt"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", format_word_groups(WORD_GROUPS)),
        ("list.txt", "animals:\ncat\nguinea pig\ncat\n\ntools: saw;\n"),
        ("list.csv", "My words;\nGroup;Word\nanimals;cat\ntools;saw\nAnimals;guinea pig\n"),
        ("list.txt", "# Source:\n```\nanimals: cat, guinea pig\ntools: saw\n```\n"),
        ("list.csv", "word,group\ncat,animals\nguinea pig,animals.\nsaw,tools\n"),
        ("list.tsv", "animals: cat, guinea pig\t\ntools: saw\t\n"),
        ("list.txt", "word\ttype\ncat\tanimals\nguinea pig\tanimals\nsaw\ttools\n"),
    ],
)
def test_word_list_variants_parse_identically(tmp_path, name, content):
    assert read_word_groups(write_file(tmp_path, content, name)) == WORD_GROUPS


@pytest.mark.parametrize(
    ("read_file", "name", "content", "expected_message"),
    [
        (read_analogy_questions, "q.txt", ": family\nboy girl king\n", "line 2: it has 3 words"),
        (read_analogy_questions, "q.txt", ": family\n", "no questions"),
        (read_word_groups, "list.csv", "cat,animals\nsaw,tools\n", "line 1: head the table's columns"),
        (read_word_groups, "list.txt", "\n", "no words"),
        (read_word_groups, "list.txt", "\n".join(f"w{index}" for index in range(5001)), "more than 5,000"),
    ],
    ids=["short", "empty", "no headings", "blank", "long"],
)
def test_invalid_file_error_names_the_cause(tmp_path, read_file, name, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_file(write_file(tmp_path, content, name))


@pytest.mark.parametrize(
    ("name", "title", "body"),
    [
        ("list.txt", "Seeds\n", "animals: cat\n"),
        ("list.txt", "Animals\n\n", "cat\ndog\n"),
        ("list.txt", "Words for Monday\n", "cat\nguinea pig\n"),
        ("list.csv", "Animals\n", "word\ncat\n"),
    ],
)
def test_possible_title_raises_input_error(tmp_path, name, title, body):
    with pytest.raises(InputError, match=r"line 1: .* may be a title"):
        read_word_groups(write_file(tmp_path, title + body, name))
    assert read_word_groups(write_file(tmp_path, f"# {title}{body}", name))[0][1][0] == "cat"


@pytest.mark.parametrize("text", ["guinea pig\ncat\nTotal\n", "guinea pig\n\ncat\n\nTotal\n"])
def test_plain_list_includes_its_first_and_last_word(tmp_path, text):
    assert read_word_groups(write_file(tmp_path, text, "list.csv")) == (("", ("guinea pig", "cat", "Total")),)


def test_word_list_groups_are_optional():
    assert parse_word_groups("cat, dog\nsaw") == (("", ("cat", "dog", "saw")),)
