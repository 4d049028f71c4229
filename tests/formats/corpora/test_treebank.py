"""Tests of reading and writing CoNLL-U, and of reading sentence files."""

import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOLD_CONLLU, SHARED_DATA_DIRECTORY, read_treebank, requires_shared_data

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import format_treebank, parse_treebank
from bertology_gui.formats.datasets.sentence_files import read_sentences


def strip_extra_annotation(sentences):
    return [replace(sentence, columns={}, document="") for sentence in sentences]


def test_multiword_tokens_and_empty_nodes_are_parsed():
    english_sentence, italian_sentence = parse_treebank(GOLD_CONLLU).sentences
    assert (english_sentence.sentence.text, english_sentence.heads) == ("The heron didn't move.", (2, 5, 5, 5, 0, 5))
    assert (italian_sentence.name, italian_sentence.sentence.text) == ("porto", "Odore del porto")
    assert (italian_sentence.sentence.forms, italian_sentence.heads) == (["Odore", "di", "il", "porto"], (0, 4, 4, 1))


def test_conllu_round_trips():
    sentences = parse_treebank(GOLD_CONLLU).sentences
    spaced_sentence = parse_treebank("1\tHà Nội\t_\tPROPN\t_\t_\t0\troot\t_\t_\n").sentences[0]
    sentences.append(replace(spaced_sentence, name="spaced"))
    assert spaced_sentence.sentence.forms == ["Hà Nội"]
    assert strip_extra_annotation(parse_treebank(format_treebank(sentences, {})).sentences) == strip_extra_annotation(
        sentences
    )


def test_spreadsheet_quoting_is_removed():
    rows = (f"{word_id}\t{form}" + "\t_" * 8 for word_id, form in enumerate(["Well", '","', '""""'], 1))
    (sentence,) = parse_treebank("\n".join(['"# text = Well, """' + "\t" * 9, *rows])).sentences
    assert sentence.sentence.forms == ["Well", ",", '"']


def test_extra_column_is_preserved():
    sentences = parse_treebank(GOLD_CONLLU.replace("\t_\n", "\t_\textra\n")).sentences
    assert strip_extra_annotation(sentences) == strip_extra_annotation(parse_treebank(GOLD_CONLLU).sentences)
    assert sentences[1].columns["column:11"] == ("extra",) * 4


@pytest.mark.parametrize(
    "content",
    [
        GOLD_CONLLU.replace("\n", "\r\n").encode("utf-8-sig"),
        GOLD_CONLLU.encode("utf-16"),
        GOLD_CONLLU.replace("\t", " ").encode(),
        GOLD_CONLLU.replace("\t", "    ").replace("\n\n", "\n \n\n").strip().encode(),
    ],
    ids=["windows", "utf-16", "spaces", "wide spaces"],
)
def test_encoding_and_whitespace_variants_parse_identically(tmp_path, content):
    (tmp_path / "gold.conllu").write_bytes(content)
    assert read_treebank(tmp_path / "gold.conllu") == parse_treebank(GOLD_CONLLU, "gold.conllu")


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("2\theron", "7\theron", "line 4: expected word 2"),
        ("5\tnsubj", "9\tnsubj", "head of word 2"),
        ("5\tnsubj", "1\tnsubj", "do not form a tree"),
        ("\tnsubj\t_\t_", "", "line 4: it has 7 columns"),
        ("3-4", "3-9", "line 5: the range"),
    ],
)
def test_malformed_sentence_is_reported_and_skipped(old_text, new_text, expected_message):
    treebank = parse_treebank(GOLD_CONLLU.replace(old_text, new_text))
    assert [sentence.name for sentence in treebank.sentences] == ["porto"]
    assert "sentence heron" in treebank.errors[0]
    assert expected_message in treebank.errors[0]


@given(st.integers(0, len(GOLD_CONLLU)), st.integers(0, 5), st.text("\t\n-._#=|0129 x", max_size=4))
def test_corrupted_text_never_crashes_or_yields_a_partial_sentence(index, length, inserted_text):
    with contextlib.suppress(InputError):
        for sentence in parse_treebank(GOLD_CONLLU[:index] + inserted_text + GOLD_CONLLU[index + length :]).sentences:
            assert len(sentence.sentence.words) == len(sentence.upos) == len(sentence.heads or sentence.upos)


@requires_shared_data
def test_ud_validator_cases_are_read_or_rejected():
    for path in (SHARED_DATA_DIRECTORY / "conllu-cases").rglob("*.conllu"):
        if path.parent.name == "valid":
            assert read_treebank(path).errors == []
        else:
            with contextlib.suppress(InputError):
                read_treebank(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sentence_files_are_decoded(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("ʃəˈɡɹɪn ¿¿ ±±\u00a0\r\n\r\n Él duerme.".encode(encoding))
    assert [sentence.text for sentence in read_sentences(tmp_path / "a.txt")] == ["ʃəˈɡɹɪn ¿¿ ±±", "Él duerme."]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [("El niño duerme".encode("cp1252"), "encoding"), (b"PK\3\4\0\0", "UTF-8"), (b"", "empty")],
)
def test_invalid_sentence_file_error_names_the_cause(tmp_path, content, expected_message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=expected_message):
        read_sentences(tmp_path / "a.txt")
