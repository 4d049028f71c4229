"""Search by example and sense clustering, against plain transformers."""

import numpy as np
import pytest
from analysis_support import build_text_corpus, build_word_index, compute_cosines, compute_reference_vectors
from support import get_table_records
from toy_treebank import create_toy_corpus

from bertology_gui.analyses.concordance import search, senses
from bertology_gui.analyses.concordance.search import SearchRequest, SearchResult
from bertology_gui.analyses.concordance.senses import SensesRequest
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.example_corpus import load_example_corpus


@pytest.mark.parametrize("standardize", [True, False])
def test_search_matches_cosine_ranking(load_tiny_engine, tmp_path, standardize):
    engine = load_tiny_engine("bert")
    index = build_word_index(engine, create_toy_corpus(tmp_path, 30))
    words = index.corpus_sample
    vectors = compute_reference_vectors(engine, words)[2]
    annotation, query_index = words.locate_row(8)
    if standardize:
        vectors = (vectors - vectors.mean(0)) / vectors.std(0)
    expected = compute_cosines(vectors, vectors[8])

    def run_search(form_filter) -> SearchResult:
        request = SearchRequest(
            annotation.sentence,
            corpus=words.corpus,
            word_index=query_index,
            layer=2,
            top_k=10,
            form_filter=form_filter,
            standardize=standardize,
        )
        return search.run(engine, request)

    result = run_search("all")
    assert result.cosines == pytest.approx(np.sort(expected)[-2:-12:-1], abs=1e-4)
    assert result.cosines == pytest.approx(expected[result.row_indexes], abs=1e-4)
    assert set(map(words.get_form, run_search("same").row_indexes)) == {result.query_form}
    assert result.query_form not in set(map(words.get_form, run_search("other").row_indexes))
    match_tags = [row[7] for row in result.build_table().rows]
    top_frequency = result.compute_label_frequencies(result.row_indexes)[0]
    corpus_tags = [tag for sentence in words.sentences for tag in sentence.upos]
    assert top_frequency.estimate.value == match_tags.count(top_frequency.label) / 10
    assert top_frequency.corpus_proportion == corpus_tags.count(top_frequency.label) / len(corpus_tags)


def test_search_handles_duplicate_overlong_and_missing_input(load_tiny_engine):
    engine = load_tiny_engine("bert")
    corpus = build_text_corpus(*["Owls hunt."] * 3, "Bats fly.", "Cats nap.", "Dogs bark.", "owl " * 99)
    index = build_word_index(engine, corpus)
    assert len(index.corpus_sample) == 18
    assert "Sentence 6: The text is too long" in index.notices[-1]
    assert len(get_table_records(index.build_table())) == 18
    with pytest.raises(InputError, match="“heron” does not occur"):
        senses.run(engine, SensesRequest("heron", corpus=corpus))
    assert [len(senses.run(engine, SensesRequest(form, corpus=corpus)).row_indexes) for form in ("owls", "nap")] == [
        3,
        1,
    ]
    with pytest.raises(InputError, match="is empty"):
        build_word_index(engine, build_text_corpus())


def test_bert_separates_two_senses_of_bank(bert_engine):
    texts = [annotation.sentence.text for annotation in load_example_corpus().sentences[18:30]]
    result = senses.run(bert_engine, SensesRequest("bank", corpus=build_text_corpus(*texts)))
    words = result.index.corpus_sample
    # The first six sentences have one sense, and the others the second.
    gold_senses = [int(words.locate_row(row_index)[0].name) < 6 for row_index in result.row_indexes]
    assert len(set(zip(gold_senses, result.cluster_ids, strict=True))) == len(result.similar_words) == 2
    assert {row["predicted_upos"] for row in get_table_records(result.build_table())} == {"NOUN"}
