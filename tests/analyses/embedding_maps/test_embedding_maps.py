"""Word maps and layer similarity, against plain transformers and textbook formulas."""

import numpy as np
import pytest
from analysis_support import compute_reference_vectors
from support import ReferenceModel
from toy_treebank import create_toy_corpus

from bertology_gui.analyses.embedding_maps import layer_similarity, word_map
from bertology_gui.analyses.embedding_maps.layer_similarity import SimilarityRequest
from bertology_gui.analyses.embedding_maps.word_map import ListMapRequest, MapRequest, map_word_list
from bertology_gui.stats.geometry import normalize_vectors


def test_pca_map_and_label_agreement_match_definitions(load_tiny_engine, tmp_path):
    engine = load_tiny_engine("bert")
    result = word_map.run(engine, MapRequest(create_toy_corpus(tmp_path, 20), method="pca"))
    words = result.corpus_sample
    projection = result.projections[2]
    vectors = compute_reference_vectors(engine, words)[2]
    vectors = normalize_vectors((vectors - vectors.mean(0)) / vectors.std(0))
    left_vectors, singular_values, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    expected = left_vectors[:, :2] * singular_values[:2]
    assert projection.coordinates @ projection.coordinates.T == pytest.approx(expected @ expected.T, abs=1e-3)
    variances = singular_values**2
    assert projection.explained_variance == pytest.approx(variances[:2].sum() / variances.sum(), abs=1e-4)
    sentence_ids = np.array([index for index, annotation in enumerate(words.sentences) for _ in annotation.upos])
    forms = np.array([form for annotation in words.sentences for form in annotation.sentence.forms])
    tags = np.array([tag for annotation in words.sentences for tag in annotation.upos])
    agreements = []
    chance_rates = []
    for vector, sentence_id, form, tag in zip(vectors, sentence_ids, forms, tags, strict=True):
        is_eligible = (sentence_ids != sentence_id) & (forms != form)
        agreements.append(bool(tags[is_eligible][(vectors[is_eligible] @ vector).argmax()] == tag))
        chance_rates.append(np.mean(tags[is_eligible] == tag))
    estimates, chance_level = result.compute_agreement("upos")
    assert (estimates[2].value, chance_level) == pytest.approx((np.mean(agreements), np.mean(chance_rates)))
    assert len(result.find_mismatched_rows("upos", 2)) == agreements.count(False)


def test_list_words_are_embedded_in_isolation_with_a_leading_space(load_tiny_engine):
    engine = load_tiny_engine("gpt2")
    reference = ReferenceModel(engine)
    words = ("cat", "quarrelsomeness", "seven")
    result = map_word_list(engine, ListMapRequest((("", words),), method="pca", standardize=False))
    outputs = [
        reference.run_forward([reference.tokenizer.bos_token_id, *reference.encode_word(word)]) for word in words
    ]
    vectors = normalize_vectors(np.array([output.hidden_states[2][0, 1:].mean(0).numpy() for output in outputs]))

    def compute_distances(points):
        return np.linalg.norm(points - points[[1, 2, 0]], axis=1)

    # Three points lie in a plane, so PCA preserves their distances.
    assert compute_distances(result.projections[2].coordinates) == pytest.approx(compute_distances(vectors), abs=1e-4)


def compute_reference_cka(x, y):
    x = x - x.mean(0)
    y = y - y.mean(0)
    return np.linalg.norm(x.T @ y) ** 2 / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)


def test_cka_matches_formula_permutation_baseline_and_jackknife_interval(load_tiny_engine, create_tiny_model, tmp_path):
    engine = load_tiny_engine("bert")
    request = SimilarityRequest(
        create_toy_corpus(tmp_path, 60), other_model=str(create_tiny_model("distilbert")), standardize=False
    )
    result = layer_similarity.run(engine, request)
    bert_layers = compute_reference_vectors(engine, result.corpus_sample)
    distilbert_layers = compute_reference_vectors(load_tiny_engine("distilbert"), result.corpus_sample)
    expected = np.array([[compute_reference_cka(x, y) for y in distilbert_layers] for x in bert_layers])
    assert result.cka == pytest.approx(expected, abs=1e-4)
    bert_vectors = bert_layers[1]
    distilbert_vectors = distilbert_layers[3]
    rng = np.random.default_rng(0)
    permuted_values = [compute_reference_cka(bert_vectors, rng.permutation(distilbert_vectors)) for _ in range(300)]
    assert result.shuffled_baseline[1, 3] == pytest.approx(np.mean(permuted_values), rel=0.05)
    masks = [result.corpus_sample.sentence_ids != sentence_id for sentence_id in range(60)]
    jackknife_values = [compute_reference_cka(bert_vectors[mask], distilbert_vectors[mask]) for mask in masks]
    standard_error = np.sqrt(59 * np.var(jackknife_values))
    assert result.upper_bounds[1, 3] - result.cka[1, 3] == pytest.approx(1.96 * standard_error, rel=0.2)
