"""Tests of the cached word vectors of a corpus."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import ReferenceModel, run_cli
from toy_treebank import compute_reference_word_vectors, generate_toy_conllu, write_toy_treebank

from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.probes import cache as cache_module
from bertology_gui.probes.cache import VectorCache
from bertology_gui.probes.encodable import EncodableSentences
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import NULL_PROGRESS, JobCancelled, Progress

SENTENCES = parse_treebank(generate_toy_conllu(700)).sentences


def read_all_vectors(engine, sentences=SENTENCES, cache=None, progress=NULL_PROGRESS, **options):
    """Return the vectors of `sentences` (layers × words × hidden_size), read through the cache."""
    corpus = CorpusVectors(engine, EncodableSentences(sentences, [], 0), cache or VectorCache(), **options)
    all_vectors = np.zeros((len(corpus.layers), corpus.word_count, engine.hidden_size), np.float32)
    for block, layer, vectors, _ in corpus.iter_blocks(0, progress):
        all_vectors[layer, block.row_range] = vectors
    return all_vectors


@pytest.fixture
def engine(load_tiny_engine):
    return load_tiny_engine("bert")


@pytest.fixture(scope="module")
def expected_vectors(load_tiny_engine):
    reference_model = ReferenceModel(load_tiny_engine("bert"))
    return np.concatenate([compute_reference_word_vectors(reference_model, sentence) for sentence in SENTENCES], 1)


def test_vectors_match_transformers_and_are_computed_once(engine, expected_vectors, monkeypatch):
    np.testing.assert_allclose(read_all_vectors(engine), expected_vectors, atol=1e-4)
    monkeypatch.setattr(engine, "iter_word_vectors", None)
    np.testing.assert_allclose(read_all_vectors(engine, block_bytes=200_000), expected_vectors, atol=1e-4)


def test_changed_word_invalidates_the_cache(engine, expected_vectors):
    read_all_vectors(engine)
    last_sentence = SENTENCES[-1]
    changed_sentence = replace(last_sentence, sentence=last_sentence.sentence.replace_word(0, "one"))
    actual_vectors = read_all_vectors(engine, [*SENTENCES[:-1], changed_sentence])[:, -len(last_sentence.upos) :]
    np.testing.assert_allclose(
        actual_vectors, compute_reference_word_vectors(ReferenceModel(engine), changed_sentence), atol=1e-4
    )


def test_changed_weights_in_the_same_directory_invalidate_the_cache(create_tiny_model, tmp_path):
    model_directory = shutil.copytree(create_tiny_model("bert"), tmp_path / "model")
    original_vectors = read_all_vectors(Engine(str(model_directory), "cpu"), SENTENCES[:5])
    weights = load_file(model_directory / "model.safetensors")
    # Permute the weights, which a checksum based on their sum would not detect.
    tensor_name = "bert.encoder.layer.2.output.dense.weight"
    save_file(weights | {tensor_name: weights[tensor_name][::-1].copy()}, tmp_path / "new", {"format": "pt"})
    (tmp_path / "new").replace(model_directory / "model.safetensors")
    changed_vectors = read_all_vectors(Engine(str(model_directory), "cpu"), SENTENCES[:5])
    assert (
        np.array_equal(original_vectors[:3], changed_vectors[:3]),
        np.allclose(original_vectors[3], changed_vectors[3], atol=0.01),
    ) == (True, False)


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: data[:100], lambda data: bytes(len(data)), lambda data: b"\1" + data[:-1]],
    ids=["truncated", "zeros", "shifted"],
)
def test_corrupt_cache_file_is_recomputed(engine, expected_vectors, corrupt_bytes):
    read_all_vectors(engine)
    for path in sorted(VectorCache().directory.iterdir())[::3]:
        path.write_bytes(corrupt_bytes(path.read_bytes()))
    np.testing.assert_allclose(read_all_vectors(engine), expected_vectors, atol=1e-4)


def test_cache_limit_is_never_exceeded_and_does_not_change_vectors(engine, expected_vectors):
    cache = VectorCache(limit_bytes=expected_vectors.nbytes // 3)
    cache_sizes = []
    actual_vectors = read_all_vectors(
        engine, cache=cache, progress=Progress(lambda _: cache_sizes.append(cache.used_bytes))
    )
    np.testing.assert_allclose(actual_vectors, expected_vectors, atol=1e-4)
    assert 0 < max(cache_sizes) <= cache.limit_bytes
    with pytest.raises(InputError, match="Raise the cache's limit"):
        read_all_vectors(engine, cache=VectorCache(limit_bytes=1000))


def test_lowering_the_limit_evicts_files_and_clearing_deletes_all(engine, expected_vectors):
    read_all_vectors(engine)
    assert VectorCache().used_bytes > expected_vectors.nbytes
    cache_module.set_cache_limit(0.001)
    assert 0 < VectorCache().used_bytes <= VectorCache().limit_bytes == 1_000_000
    VectorCache().delete_all_files()
    assert not any(VectorCache().directory.iterdir())


def test_cancellation_removes_temporary_files(engine, expected_vectors):
    def is_writing():
        return any(path.stat().st_size for path in VectorCache().directory.glob(".*"))

    with pytest.raises(JobCancelled):
        read_all_vectors(engine, progress=Progress(is_cancelled=is_writing))
    assert not any(VectorCache().directory.glob(".*"))
    np.testing.assert_allclose(read_all_vectors(engine), expected_vectors, atol=1e-4)


def test_insufficient_disk_space_raises_an_error(engine, monkeypatch):
    fake_disk_usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: fake_disk_usage)
    with pytest.raises(InputError, match="Free some space"):
        read_all_vectors(engine)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.slow
def test_partial_files_of_a_failed_or_killed_run_are_never_used(create_tiny_model, tmp_path):
    import resource

    arguments = [
        "probe",
        "--train",
        write_toy_treebank(tmp_path, sentence_count=700),
        "--model",
        create_tiny_model("bert"),
    ]
    failed_process = run_cli(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    )
    assert (failed_process.returncode, "Cannot write" in failed_process.stderr, failed_process.stdout) == (2, True, "")
    assert not any(VectorCache().directory.glob(".*"))

    crash_script = (
        "import os, sys\n"
        "from bertology_gui.__main__ import main\n"
        "from bertology_gui.probes import vectors\n"
        "checksum, calls = vectors._compute_checksum, iter(range(10**9))\n"
        "vectors._compute_checksum = lambda rows: checksum(rows) if next(calls) < 500 else os.kill(os.getpid(), 9)\n"
        "main()"
    )
    assert (
        subprocess.run([sys.executable, "-c", crash_script, *map(str, arguments)], capture_output=True).returncode == -9
    )
    stale_paths = list(VectorCache().directory.glob(".*"))
    assert any(path.stat().st_size for path in stale_paths)
    for path in stale_paths:
        os.utime(path, (0, 0))
    next_process = run_cli(*arguments)
    assert not any(VectorCache().directory.glob(".*"))
    VectorCache().delete_all_files()
    assert (next_process.returncode, next_process.stdout) == (0, run_cli(*arguments).stdout)
