"""Each optimization of the packed backend matches unmodified transformers, for every architecture."""

import random

import numpy as np
import pytest
import torch
import transformers

from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.engine.backends import autotune, matmul
from bertology_gui.engine.backends.packing import append_patch_sources, plan_layers
from bertology_gui.engine.inputs import ActivationPatch, LogProbQuery, ModelInput, batch_inputs
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.text.sentence import Sentence

for_each_architecture = pytest.mark.parametrize("model_type", ARCHITECTURES)


def build_input(*token_ids, ablated_head=None, patch=None):
    return ModelInput(token_ids, (0,) * len(token_ids), ablated_head, patch)


def load_reference_model(engine, model_type):
    return (
        getattr(transformers, ARCHITECTURES[model_type].model_class_name).from_pretrained(engine.entry.directory).eval()
    )


def generate_overlapping_inputs(input_count):
    """Return inputs of unequal lengths, with common prefixes and with duplicates."""
    rng = random.Random(0)
    return [build_input(*rng.choices(range(500, 503), k=rng.choice([1, 2, 3, 7, 30]))) for _ in range(input_count)]


@pytest.fixture(params=matmul.KERNELS_BY_NAME)
def forced_kernel(request, monkeypatch):
    if request.param == "onednn" and not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch has no oneDNN.")
    monkeypatch.setattr(matmul, "_MIN_AUTOTUNED_WEIGHT_COUNT", 0)
    monkeypatch.setattr(matmul, "_select_kernel", lambda *_: matmul.KERNELS_BY_NAME[request.param])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)


@for_each_architecture
@pytest.mark.parametrize("max_position_count", [1, 30])
def test_log_probs_of_a_packed_batch_match_reference(
    load_tiny_engine, model_type, max_position_count, forced_kernel, monkeypatch
):
    engine = load_tiny_engine(model_type)
    inputs = generate_overlapping_inputs(24)
    rng = random.Random(1)
    monkeypatch.setattr(engine._backend, "token_budget", 100)
    model = load_reference_model(engine, model_type)
    token_set = [3, 700, 20_000]
    queries = [
        LogProbQuery(model_input, position, rng.randrange(28_000))
        for model_input in inputs
        for position in rng.sample(
            range(len(model_input.token_ids)), min(max_position_count, len(model_input.token_ids))
        )
    ]
    with torch.no_grad():
        log_probs_by_input = {
            model_input: model(torch.tensor([model_input.token_ids])).logits[0].log_softmax(-1)
            for model_input in set(inputs)
        }
    expected = [
        (
            log_probs_by_input[model_input][position, token_id],
            log_probs_by_input[model_input][position, token_set].logsumexp(0),
        )
        for model_input, position, token_id, _ in queries
    ]
    np.testing.assert_allclose(engine.compute_log_probs(queries, token_set=token_set), expected, atol=2e-4)


@for_each_architecture
def test_max_layer_does_not_change_lower_layers(load_tiny_engine, model_type):
    engine = load_tiny_engine(model_type)
    encodings = [
        engine.tokenizer.encode_sentence(Sentence.typed(text)) for text in ("Owls hunt.", "Owls hunt voles at dusk.")
    ]
    vectors_by_sentence = dict(engine.iter_word_vectors(encodings))
    for max_layer in range(engine.layer_count + 1):
        for index, vectors in engine.iter_word_vectors(encodings, max_layer=max_layer):
            np.testing.assert_allclose(vectors, vectors_by_sentence[index][: max_layer + 1], atol=1e-5)


def test_kernel_gradients_match_torch(forced_kernel):
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 5, 6), (8, 6), (8,))]
    actual_gradients = torch.autograd.grad(matmul.apply_linear(*inputs).square().sum(), inputs)
    expected = torch.autograd.grad(torch.nn.functional.linear(*inputs).square().sum(), inputs)
    torch.testing.assert_close(actual_gradients, expected, atol=1e-4, rtol=1e-4)


def test_each_layer_has_the_expected_packed_token_count():
    def count_packed_tokens(inputs, is_causal, deduplicates=True):
        plans = plan_layers(append_patch_sources(inputs), 3, is_causal, deduplicates, "cpu")
        return [len(plan.packed_batch.flat_indices) for plan in plans]

    inputs = [build_input(1, 2, 3), build_input(1, 2, 4, 5), build_input(1, 2, 3)]
    assert count_packed_tokens(inputs, is_causal=True) == [5] * 3
    assert count_packed_tokens(inputs, is_causal=False) == [7] * 3
    assert count_packed_tokens(inputs, is_causal=True, deduplicates=False) == [10] * 3
    assert count_packed_tokens([build_input(1, 2, ablated_head=(layer, 1)) for layer in (2, 3, 3)], False) == [2, 4, 4]
    patched_inputs = [build_input(1, 2, patch=ActivationPatch((7, 2), 2, (position,))) for position in (0, 1)]
    assert count_packed_tokens(patched_inputs, False) == [4, 4, 6]
    assert count_packed_tokens([ModelInput((1, 2), (0, 0)), ModelInput((1, 2), (0, 1))], False) == [4] * 3


def test_batching_bounds_the_padding_caused_by_a_long_input():
    inputs = [build_input(0, *range(90)), *(build_input(0, token_id) for token_id in range(1, 200))]
    index_batches = [batch for batch, _ in batch_inputs(inputs, True, 100, NULL_PROGRESS)]
    assert sorted(index for batch in index_batches for index in batch) == list(range(200))
    assert max(len(batch) * max(len(inputs[index].token_ids) for index in batch) for batch in index_batches) <= 600


def select_kernel(cache_key, candidates):
    return autotune.select_fastest_kernel(cache_key, lambda: candidates)


class TestAutotuning:
    """Kernels advance a fake clock, so that nothing is timed."""

    @pytest.fixture
    def create_kernel(self, monkeypatch):
        clock = [0]
        monkeypatch.setattr(autotune.time, "perf_counter", lambda: clock[0])

        def create_fake_kernel(seconds, value=1.0):
            def run_kernel():
                clock[0] += seconds
                return torch.tensor(value)

            return run_kernel

        return create_fake_kernel

    def test_unavailable_incorrect_and_marginally_faster_kernels_are_not_selected(self, create_kernel):
        def run_unavailable_kernel():
            raise AttributeError

        candidates = {
            "plain": create_kernel(10),
            "missing": run_unavailable_kernel,
            "wrong": create_kernel(1, 1.01),
            "good": create_kernel(8),
        }
        assert select_kernel("first", candidates) == "good"
        candidates = {"plain": create_kernel(10), "hardly faster": create_kernel(9.9)}
        assert select_kernel("second", candidates) == "plain"

    def test_selected_kernel_is_cached(self, create_kernel):
        candidates = {"plain": create_kernel(10), "other": create_kernel(5)}
        assert select_kernel("key", candidates) == "other"
        candidates = {"plain": create_kernel(1), "other": create_kernel(5)}
        assert select_kernel("key", candidates) == "other"

    def test_unwritable_cache_is_ignored(self, create_kernel, tmp_path):
        (tmp_path / "home").write_text("A file instead of the directory.")
        candidates = {"plain": create_kernel(10), "other": create_kernel(5)}
        assert select_kernel("key", candidates) == "other"
