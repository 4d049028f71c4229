"""Tests of the evaluation of attention heads against unmodified transformers models."""

import numpy as np
import pytest
from support import ReferenceModel, ensure_model_installed
from toy_treebank import create_toy_corpus, run_reference_model

from bertology_gui.analyses import heads
from bertology_gui.analyses.heads import coreference
from bertology_gui.analyses.heads.attention_statistics import compute_head_divergences, compute_mds_embedding
from bertology_gui.analyses.heads.labels import get_head_label_texts
from bertology_gui.analyses.heads.serialization import load_built_in_heads
from bertology_gui.engine.core import Engine
from bertology_gui.probes.splits import split_dev_test


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return create_toy_corpus(tmp_path_factory.mktemp("toy"), 60)


@pytest.fixture(scope="module")
def heads_result(bert_engine, corpus):
    return heads.run(bert_engine, heads.HeadsRequest(corpus))


def compute_word_attention(reference_model, sentence):
    """Return word-level attention (layers × heads × from × to), without special tokens or self-attention."""
    output, tokens_by_word = run_reference_model(reference_model, sentence)
    weights = np.array([layer_attention[0].numpy() for layer_attention in output.attentions])
    attention_to_words = np.stack([weights[..., token_indexes].sum(-1) for token_indexes in tokens_by_word], -1)
    return np.stack([attention_to_words[:, :, token_indexes].mean(2) for token_indexes in tokens_by_word], 2) * (
        1 - np.eye(len(tokens_by_word))
    )


def test_heads_are_selected_on_dev_and_scored_on_test(heads_result, bert_engine, corpus):
    reference_model = ReferenceModel(bert_engine)
    splits = split_dev_test(corpus, 0)

    def compute_accuracies(sentences, relation):
        outcomes = [
            [weights[:, :, word_index].argmax(-1) == head - 1, weights[..., word_index].argmax(-1) == head - 1]
            for sentence, weights in sentences
            for word_index, head in enumerate(sentence.heads)
            if sentence.relations[word_index] == relation
        ]
        return np.mean(outcomes, 0)

    dev_examples, test_examples = (
        [(sentence, compute_word_attention(reference_model, sentence)) for sentence in split]
        for split in (splits.dev, splits.test)
    )
    for row in heads_result.relation_heads[1:]:
        dev_accuracies = compute_accuracies(dev_examples, row.relation)
        test_accuracies = compute_accuracies(test_examples, row.relation)
        direction_index = heads.ARC_DIRECTIONS.index(row.direction)
        best_head = (direction_index, row.layer - 1, row.head - 1)
        reverse_head = (1 - direction_index, row.reverse_layer - 1, row.reverse_head - 1)
        np.testing.assert_allclose(heads_result.accuracies_by_relation[row.relation], test_accuracies)
        assert (dev_accuracies[best_head], dev_accuracies[reverse_head]) == (
            dev_accuracies.max(),
            dev_accuracies[1 - direction_index].max(),
        )
        assert (row.accuracy, row.reverse_accuracy) == pytest.approx(
            (test_accuracies[best_head], test_accuracies[reverse_head])
        )
        offsets = [
            head - 1 - index
            for sentence, _ in test_examples
            for index, head in enumerate(sentence.heads)
            if sentence.relations[index] == row.relation
        ]
        assert (row.baseline, row.case_count) == (pytest.approx(offsets.count(row.offset) / len(offsets)), len(offsets))
        examples = heads_result.find_examples(row.relation, best_head, is_correct=True).examples
        assert sum(len(example.word_indexes) for example in examples) == round(row.accuracy * row.case_count)
    assert {row.relation: row.offset for row in heads_result.relation_heads}["nsubj"] == 1


def test_statistics_match_transformers(heads_result, bert_engine, corpus):
    reference_model = ReferenceModel(bert_engine)
    values_by_pattern = {"separator": [], "start": [], "previous": [], "broad": []}
    for sentence in split_dev_test(corpus, 0).test:
        weights = np.array(
            [
                layer_attention[0].numpy()
                for layer_attention in run_reference_model(reference_model, sentence)[0].attentions
            ]
        )
        for token_index in range(1, weights.shape[-1] - 1):
            row = weights[:, :, token_index]
            previous_weights = row[..., token_index - 1] if token_index > 1 else np.zeros_like(row[..., 0])
            values = row[..., -1], row[..., 0], previous_weights, -(row * np.log(row + 1e-30)).sum(-1)
            for pattern_values, value in zip(values_by_pattern.values(), values, strict=True):
                pattern_values.append(value)
    for pattern, values in values_by_pattern.items():
        np.testing.assert_allclose(heads_result.statistics[pattern], np.mean(values, 0), atol=1e-4)


def test_coreference_scores_match_transformers(heads_result, bert_engine, corpus):
    reference_model = ReferenceModel(bert_engine)
    row = heads_result.mention_heads[0]
    passages = split_dev_test(coreference.build_passage_corpus(corpus), 0, lambda passage: passage.document).test
    outcomes = []
    for passage in passages:
        attended_words = compute_word_attention(reference_model, passage)[row.layer - 1, row.head - 1].argmax(-1)
        entities_by_index = {
            index: cell for index, cell in enumerate(passage.columns["misc"]) if passage.upos[index] == "NOUN"
        }
        for word_index, entity in entities_by_index.items():
            candidates = [index for index in entities_by_index if index < word_index]
            if antecedents := [index for index in candidates if entities_by_index[index] == entity]:
                forms = passage.sentence.forms
                matches = [index for index in candidates if forms[index] == forms[word_index]]
                predictions = attended_words[word_index], candidates[-1], (matches or candidates)[-1]
                outcomes.append([prediction in antecedents for prediction in predictions])
    assert (row.accuracy, row.nearest_mention_baseline, row.head_match_baseline) == pytest.approx(np.mean(outcomes, 0))
    assert row.case_count == len(outcomes) > 20


def test_divergence_matches_its_definition_and_mds_preserves_distances():
    weights = np.random.default_rng(0).dirichlet(np.ones(5), (2, 2, 5)).astype(np.float32)
    first_head, last_head = 0.999 * weights[[0, 1], [0, 1]] + 0.001 / 5
    mixture = (first_head + last_head) / 2
    expected = (first_head * np.log(first_head / mixture) + last_head * np.log(last_head / mixture)).sum() / 2
    assert compute_head_divergences(weights)[0, 3] == pytest.approx(expected, abs=1e-5)

    def compute_distances(points):
        return np.linalg.norm(points[:, None] - points, axis=2)

    expected_distances = compute_distances(np.random.default_rng(0).random((9, 2)))
    np.testing.assert_allclose(
        compute_distances(compute_mds_embedding(expected_distances)), expected_distances, atol=1e-6
    )


def test_causal_model_finds_a_following_head_only_in_reverse(load_tiny_engine, corpus):
    result = heads.run(load_tiny_engine("gpt2"), heads.HeadsRequest(corpus))
    forward_accuracy, reverse_accuracy = np.max(result.accuracies_by_relation["det"], (1, 2))
    assert forward_accuracy == 0 < reverse_accuracy


def test_builtin_results_label_the_heads_of_clark_et_al(bert_engine):
    builtin_result = load_built_in_heads(Engine(ensure_model_installed("bert-base-uncased"), "cpu").fingerprint)
    assert get_head_label_texts(builtin_result, 8, 10)[0] == "objects → their verbs, 83%"
    assert "determiners → their nouns, 93%" in get_head_label_texts(builtin_result, 8, 11)
    assert load_built_in_heads(bert_engine.fingerprint).corpus_sample.corpus_title == "UD English-EWT"
