"""Real exhaustion of CUDA memory, under a limit on this process's allocator."""

import gc

import numpy as np
import pytest
import torch
from support import TEST_DEVICE

from bertology_gui.engine.core import Engine
from bertology_gui.text.sentence import Sentence

pytestmark = pytest.mark.skipif(TEST_DEVICE != "cuda", reason="needs TEST_DEVICE=cuda")


@pytest.fixture
def limit_memory():
    """Return a function that allows only `extra_bytes` beyond what the allocator holds now."""

    def set_limit(extra_bytes):
        gc.collect()
        torch.cuda.empty_cache()
        total_bytes = torch.cuda.mem_get_info()[1]
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + extra_bytes) / total_bytes)

    yield set_limit
    torch.cuda.set_per_process_memory_fraction(1.0)


def compute_attention(engine):
    sentences = [Sentence.typed(f"Owls hunt {index} voles{' and mice' * 25}.") for index in range(280)]
    weights_by_index = dict(
        engine.iter_attention([engine.tokenizer.encode_sentence(sentence) for sentence in sentences])
    )
    return np.concatenate([weights_by_index[index].ravel() for index in range(len(sentences))])


def test_low_memory_reduces_batch_size_without_fallback(create_tiny_model, limit_memory):
    model_directory = str(create_tiny_model("bert"))
    engine = Engine(model_directory, "cuda", on_fallback=pytest.fail)
    initial_token_budget = engine._backend.token_budget
    limit_memory(25e6)
    np.testing.assert_allclose(compute_attention(engine), compute_attention(Engine(model_directory, "cpu")), atol=1e-5)
    assert engine._backend.token_budget < initial_token_budget


def test_out_of_memory_during_a_job_falls_back_to_cpu(bert_engine, limit_memory):
    warnings = []
    engine = Engine(bert_engine.entry.name, "cuda", on_fallback=warnings.append)
    sentence = Sentence.typed("Owls hunt voles. " * 90)
    expected = Engine(bert_engine.entry.name, "cpu").compute_trace(sentence).attention
    limit_memory(0)
    np.testing.assert_allclose(engine.compute_trace(sentence).attention, expected, atol=1e-5)
    assert (engine.device, warnings) == ("cpu", ["The CUDA device ran out of memory, so the CPU is used instead."])


def test_weights_that_do_not_fit_are_loaded_on_the_cpu(bert_engine, limit_memory):
    warnings = []
    limit_memory(200e6)
    engine = Engine(bert_engine.entry.name, "cuda", on_fallback=warnings.append)
    assert (engine.device, engine.fingerprint) == ("cpu", bert_engine.fingerprint)
    assert "ran out of memory" in warnings[0]


def test_an_untrained_copy_that_does_not_fit_runs_on_the_cpu(bert_engine, limit_memory):
    warnings = []
    engine = Engine(bert_engine.entry.name, "cuda", on_fallback=warnings.append)
    limit_memory(100e6)
    assert (engine.build_untrained_clone(0).device, engine.device) == ("cpu", "cuda")
    assert "ran out of memory" in warnings[0]
