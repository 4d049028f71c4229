"""Tests of corpus splitting and of the sentence bootstrap."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_treebank import generate_toy_conllu

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.formats.corpus import Corpus, open_corpus
from bertology_gui.probes.splits import split_dev_test, split_train_dev_test
from bertology_gui.stats.bootstrap import SentenceBootstrap
from bertology_gui.text.sentence import Sentence

UNMARKED_TEXT = re.sub(r"# newdoc.*\n", "", generate_toy_conllu(100))
SENTENCES = parse_treebank(UNMARKED_TEXT).sentences


def get_lowercase_texts(sentences):
    return [sentence.sentence.text.lower() for sentence in sentences]


def test_single_file_split_depends_only_on_the_seed():
    corpus = Corpus("toy", {"all": SENTENCES})
    splits = split_train_dev_test(corpus, 1)
    assert [len(split) for split in (splits.train, splits.dev, splits.test)] == [80, 10, 10]
    assert splits == split_train_dev_test(corpus, 1)
    assert set(get_lowercase_texts(splits.test)) != set(get_lowercase_texts(split_train_dev_test(corpus, 2).test))


def write_documents(path, sentence_counts, document_marker="# newdoc\n"):
    blocks = iter(UNMARKED_TEXT.strip().split("\n\n"))
    documents = (
        document_marker + "".join(f"{block}\n\n" for block in islice(blocks, sentence_count))
        for sentence_count in sentence_counts
    )
    path.write_text("".join(documents))
    return path


def get_documents(sentences):
    return {sentence.document for sentence in sentences}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sentence_counts", [[5] * 20, [70, *[3] * 10], [10, 80, 10], [25] * 4])
def test_marked_documents_are_not_divided_between_splits(tmp_path, sentence_counts, seed):
    corpus = open_corpus([write_documents(tmp_path / "corpus.conllu", sentence_counts)])
    for split_corpus in (split_dev_test, split_train_dev_test):
        splits = split_corpus(corpus, seed)
        documents = [get_documents(sentences) for sentences in (splits.train, splits.dev, splits.test)]
        assert sum(map(len, documents)) == len(set.union(*documents)) == len(sentence_counts)
        assert f"by document with seed {seed}" in splits.description
    assert len(splits.train) >= 50


def test_seed_determines_the_test_documents(tmp_path):
    corpus = open_corpus([write_documents(tmp_path / "corpus.conllu", [5] * 20)])
    assert split_train_dev_test(corpus, 1) == split_train_dev_test(corpus, 1)
    assert get_documents(split_train_dev_test(corpus, 1).test) != get_documents(split_train_dev_test(corpus, 2).test)


def test_the_shorter_of_two_documents_is_the_test_set(tmp_path):
    splits = split_train_dev_test(open_corpus([write_documents(tmp_path / "corpus.conllu", [30, 70])]), 0)
    assert [len(split) for split in (splits.train, splits.dev, splits.test)] == [63, 7, 30]
    assert get_documents(splits.test).isdisjoint(get_documents(splits.train + splits.dev))


def test_unmarked_files_are_split_by_sentence(tmp_path):
    paths = [
        write_documents(tmp_path / f"{sentence_count}.conllu", [sentence_count], document_marker="")
        for sentence_count in (30, 70)
    ]
    assert "by sentence" in split_train_dev_test(open_corpus(paths), 0).description


@given(
    st.lists(st.lists(st.sampled_from(SENTENCES[:30]), min_size=1, max_size=25), min_size=1, max_size=3),
    st.integers(0, 9),
)
def test_no_sentence_is_in_two_splits(files, seed):
    roles = [["all"], ["train", "test"], ["train", "dev", "test"]][len(files) - 1]
    for split_corpus in (split_train_dev_test, split_dev_test):
        try:
            splits = split_corpus(Corpus("toy", dict(zip(roles, files, strict=True))), seed)
        except InputError as error:
            assert "too few different sentences" in str(error)
            continue
        text_sets = [set(get_lowercase_texts(sentences)) for sentences in (splits.train, splits.dev, splits.test)]
        assert sum(map(len, text_sets)) == len(set.union(*text_sets))
        assert len(files) == 1 or sorted(get_lowercase_texts(splits.test)) == sorted(get_lowercase_texts(files[-1]))


def test_duplicate_detection_ignores_case():
    uppercase_sentence = replace(SENTENCES[0], sentence=Sentence.typed(SENTENCES[0].sentence.text.upper()))
    splits = split_train_dev_test(
        Corpus("toy", {"train": SENTENCES[:50], "dev": SENTENCES[50:], "test": [uppercase_sentence]}), 0
    )
    assert (len(splits.train), splits.warnings[0][-2:]) == (49, "1.")


@pytest.mark.parametrize("sentence_count", [300, 6000])
def test_intervals_match_a_reference_sentence_bootstrap(sentence_count):
    rng = np.random.default_rng(5)
    lengths = rng.integers(1, 20, sentence_count)
    sentence_indexes = np.repeat(range(sentence_count), lengths)
    is_correct = rng.random(len(sentence_indexes)) < rng.random(sentence_count)[sentence_indexes]
    correct_counts = np.bincount(sentence_indexes, is_correct)
    resampled_scores = [
        correct_counts[resample].sum() / lengths[resample].sum()
        for resample in rng.integers(sentence_count, size=(2000, sentence_count))
    ]
    lower_bound, upper_bound = np.quantile(resampled_scores, [0.025, 0.975])
    assert SentenceBootstrap(sentence_indexes, sentence_count, 0).compute_curve(is_correct).at(0) == pytest.approx(
        (is_correct.mean(), lower_bound, upper_bound), abs=(upper_bound - lower_bound) / 12
    )
