"""The word index and corpus samples, and their use of the vector cache."""

import pytest
from analysis_support import build_word_index, compute_reference_vectors
from toy_treebank import FAST_PROBE_SETTINGS, create_toy_corpus

from bertology_gui.analyses import probing
from bertology_gui.engine.core import Engine
from bertology_gui.framework.corpus_words import CorpusWords
from bertology_gui.probes.cache import VectorCache, set_cache_limit
from bertology_gui.progress import NULL_PROGRESS


def test_index_and_samples_reuse_vectors_cached_by_probes(load_tiny_engine, tmp_path, monkeypatch):
    monkeypatch.setattr("bertology_gui.probes.vectors.SAMPLE_WORD_COUNTS", (30, 80))
    engine: Engine = load_tiny_engine("bert")
    corpus = create_toy_corpus(tmp_path, 60)
    probing.run(engine, probing.ProbingRequest(corpus, settings=FAST_PROBE_SETTINGS))
    monkeypatch.setattr(engine, engine.iter_word_vectors.__name__, None)
    assert len(build_word_index(engine, corpus).corpus_sample) == corpus.word_count
    sample = CorpusWords.from_corpus([engine], corpus, NULL_PROGRESS, 70)
    assert sample.is_sample
    assert 70 <= len(sample) < 110
    expected = compute_reference_vectors(engine, sample)[3]
    assert sample.create_reader(engine).read_layer(3, NULL_PROGRESS) == pytest.approx(expected, abs=1e-4)


def test_small_cache_limit_does_not_change_vectors(load_tiny_engine, tmp_path):
    engine: Engine = load_tiny_engine("bert")
    corpus = create_toy_corpus(tmp_path, 30)
    set_cache_limit(2.5 * corpus.word_count * 4 * engine.hidden_size / 1e9)
    index = build_word_index(engine, corpus)
    assert "room for only 2 layers" in index.notices[-1]
    for layer, expected in enumerate(compute_reference_vectors(engine, index.corpus_sample)):
        assert index.corpus_sample.create_reader(engine).read_layer(layer, NULL_PROGRESS) == pytest.approx(
            expected, abs=1e-4
        )
    assert VectorCache().used_bytes <= VectorCache().limit_bytes
