"""Loading model directories, and falling back from an accelerator to the CPU."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import SAMPLE_SENTENCE

from bertology_gui.analyses import attention, prediction
from bertology_gui.engine import devices
from bertology_gui.engine.backends.packed_backend import PackedBackend
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError, ModelNotInstalledError, UnsuitableModelError
from bertology_gui.text.sentence import Sentence

SENTENCE = Sentence.typed(SAMPLE_SENTENCE)


@pytest.fixture
def model_directory(create_tiny_model, tmp_path):
    return shutil.copytree(create_tiny_model("bert"), tmp_path / "copy")


def edit_weights(model_directory, transform):
    weights = {name: tensor.clone() for name, tensor in load_file(model_directory / "model.safetensors").items()}
    save_file(transform(weights), model_directory / "model.safetensors")


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def delete_weights(model_directory, substring):
    """Delete the tensors whose name contains `substring`."""
    edit_weights(
        model_directory, lambda weights: {name: tensor for name, tensor in weights.items() if substring not in name}
    )


@pytest.mark.parametrize(
    ("corrupt_files", "expected_message"),
    [
        (lambda model_directory: (model_directory / "config.json").write_text("{"), "config.json"),
        (lambda model_directory: (model_directory / "tokenizer.json").unlink(), "no tokenizer"),
        (
            lambda model_directory: (model_directory / "tokenizer.json").write_text("{"),
            "tokenizer in .* cannot be read",
        ),
        (
            lambda model_directory: (model_directory / "model.safetensors").rename(
                model_directory / "pytorch_model.bin"
            ),
            "can run code",
        ),
        (
            lambda model_directory: (model_directory / "model.safetensors").write_bytes(b"cut"),
            "weights in .* cannot be read",
        ),
        (lambda model_directory: delete_weights(model_directory, "layer.1."), "are missing"),
        (
            lambda model_directory: edit_json(model_directory / "config.json", hidden_size=64),
            "weights in .* cannot be read",
        ),
        (lambda model_directory: edit_json(model_directory / "config.json", model_type="t5"), "not supported"),
        (lambda model_directory: edit_json(model_directory / "config.json", is_decoder=True), "not supported"),
    ],
)
def test_corrupt_directory_is_rejected_with_its_cause(model_directory, corrupt_files, expected_message):
    corrupt_files(model_directory)
    with pytest.raises(InputError, match=expected_message):
        Engine(str(model_directory))


def test_mismatched_tokenizer_is_rejected(model_directory, create_tiny_model):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(create_tiny_model("roberta") / name, model_directory)
    with pytest.raises(InputError, match="50,265 tokens"):
        Engine(str(model_directory))


def test_missing_lm_head_disables_only_word_prediction(model_directory, load_tiny_engine):
    delete_weights(model_directory, "cls.")
    engine = Engine(str(model_directory), "cpu")
    request = attention.AttentionRequest(SENTENCE)
    actual_result = attention.run(engine, request)
    expected = attention.run(load_tiny_engine("bert"), request)
    np.testing.assert_allclose(actual_result.weights, expected.weights, atol=1e-6)
    with pytest.raises(UnsuitableModelError, match="without the part that predicts"):
        prediction.run(engine, prediction.PredictionRequest(SENTENCE, word_index=1))


def test_custom_code_in_a_model_directory_is_never_run(model_directory):
    (model_directory / "own.py").write_text(f"open({str(model_directory / 'ran')!r}, 'w')")
    edit_json(model_directory / "config.json", auto_map={"AutoConfig": "own.A", "AutoModelForMaskedLM": "own.B"})
    edit_json(model_directory / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.C", "own.C"]})
    Engine(str(model_directory))
    assert not (model_directory / "ran").exists()


def test_half_precision_is_computed_in_float32(model_directory):
    edit_weights(model_directory, lambda weights: {name: tensor.half() for name, tensor in weights.items()})
    edit_json(model_directory / "config.json", dtype="float16")
    assert Engine(str(model_directory)).compute_trace(SENTENCE).hidden_states.dtype == np.float32


def test_fingerprint_depends_on_weights_and_not_on_path(model_directory, load_tiny_engine):
    assert Engine(str(model_directory)).fingerprint == load_tiny_engine("bert").fingerprint

    def perturb_weight(weights):
        weights["bert.embeddings.word_embeddings.weight"][20_000, 3] += 1e-4
        return weights

    edit_weights(model_directory, perturb_weight)
    assert Engine(str(model_directory)).fingerprint != load_tiny_engine("bert").fingerprint


def test_a_loaded_model_is_independent_of_its_file(model_directory):
    engine = Engine(str(model_directory), "cpu")
    expected = engine.get_embedding_matrix().copy()
    path = model_directory / "model.safetensors"
    path.write_bytes(bytes(path.stat().st_size))
    np.testing.assert_array_equal(engine.get_embedding_matrix(), expected)


def test_sharded_weights_load_but_not_from_outside_the_directory(model_directory, load_tiny_engine):
    model = transformers.AutoModelForMaskedLM.from_pretrained(model_directory)
    model.save_pretrained(model_directory, max_shard_size="50KB")
    (model_directory / "model.safetensors").unlink(missing_ok=True)
    assert Engine(str(model_directory)).fingerprint == load_tiny_engine("bert").fingerprint

    edit_json(model_directory / "model.safetensors.index.json", weight_map={"weight": "../model.safetensors"})
    with pytest.raises(InputError, match="outside the model directory"):
        Engine(str(model_directory))


class TestFallback:
    """No accelerator is needed: torch's meta device lacks operators, and cpu:0 acts as a working accelerator."""

    @pytest.fixture
    def load_engine(self, model_directory, monkeypatch):
        def load_on_device(device):
            monkeypatch.setattr(devices, "list_available_devices", lambda: [device, "cpu"])
            self.fallback_messages = []
            return Engine(str(model_directory), on_fallback=self.fallback_messages.append)

        return load_on_device

    def test_working_accelerator_is_used(self, load_engine):
        assert (load_engine("cpu:0").device, self.fallback_messages) == ("cpu:0", [])

    def test_missing_operator_falls_back_to_cpu(self, load_engine, load_tiny_engine):
        engine = load_engine("meta")
        assert engine.device == "cpu"
        assert "so the CPU is used" in self.fallback_messages[0]
        np.testing.assert_allclose(
            engine.compute_trace(SENTENCE).hidden_states,
            load_tiny_engine("bert").compute_trace(SENTENCE).hidden_states,
            atol=1e-5,
        )

    def test_incorrect_outputs_fall_back_to_cpu(self, load_engine, monkeypatch):
        compute_log_probs = PackedBackend.compute_log_probs

        def compute_wrong_log_probs(backend, *arguments):
            log_probs = compute_log_probs(backend, *arguments)
            return log_probs if backend.device == "cpu" else log_probs + 0.1

        monkeypatch.setattr(PackedBackend, "compute_log_probs", compute_wrong_log_probs)
        assert load_engine("cpu:0").device == "cpu"
        assert "other numbers" in self.fallback_messages[0]

    def test_out_of_memory_during_a_job_falls_back_to_cpu(self, load_engine, monkeypatch):
        engine = load_engine("cpu:0")
        compute_trace = PackedBackend.compute_trace

        def compute_trace_on_cpu_only(self, *arguments):
            if self.device != "cpu":
                raise torch.OutOfMemoryError
            return compute_trace(self, *arguments)

        monkeypatch.setattr(PackedBackend, "compute_trace", compute_trace_on_cpu_only)
        assert len(engine.compute_trace(SENTENCE).attention) == 3
        assert (engine.device, "ran out of memory" in self.fallback_messages[0]) == ("cpu", True)

    def test_changed_weights_are_not_reloaded_under_the_same_fingerprint(
        self, load_engine, model_directory, monkeypatch
    ):
        engine = load_engine("cpu:0")
        delete_weights(model_directory, "cls.")
        monkeypatch.setattr(PackedBackend, "compute_trace", Mock(side_effect=torch.OutOfMemoryError))
        with pytest.raises(InputError, match="have changed"):
            engine.compute_trace(SENTENCE)

    def test_untrained_clone_falls_back_to_cpu_when_out_of_memory(self, load_engine, monkeypatch):
        engine = load_engine("cpu:0")
        expected_fingerprint = engine.build_untrained_clone(0).fingerprint

        def move_to_device(model, device):
            if device != "cpu":
                raise torch.OutOfMemoryError
            return model

        monkeypatch.setattr(transformers.PreTrainedModel, "to", move_to_device)
        untrained_engine = engine.build_untrained_clone(0)
        assert (untrained_engine.device, untrained_engine.fingerprint, engine.device) == (
            "cpu",
            expected_fingerprint,
            "cpu:0",
        )
        assert "ran out of memory" in self.fallback_messages[0]

    def test_low_memory_reduces_batch_size_without_fallback(self, load_engine, load_tiny_engine, monkeypatch):
        engine = load_engine("cpu:0")
        run_module = PackedBackend._run_module

        def run_with_low_memory(self, module, inputs, *arguments, **options):
            if self.device != "cpu" and sum(len(model_input.token_ids) for model_input in inputs) > 400:
                raise torch.OutOfMemoryError
            return run_module(self, module, inputs, *arguments, **options)

        monkeypatch.setattr(PackedBackend, "_run_module", run_with_low_memory)
        encodings = [
            engine.tokenizer.encode_sentence(Sentence.typed(f"Owls hunt {index} voles.")) for index in range(100)
        ]
        actual_attention = dict(engine.iter_attention(encodings))
        expected = dict(load_tiny_engine("bert").iter_attention(encodings))
        for sentence_index in range(100):
            np.testing.assert_allclose(actual_attention[sentence_index], expected[sentence_index], atol=1e-5)
        assert (engine.device, self.fallback_messages) == ("cpu:0", [])


def test_error_names_the_missing_device_or_model(model_directory, monkeypatch):
    monkeypatch.setattr(devices, "list_available_devices", lambda: ["cpu"])
    with pytest.raises(InputError, match="no CUDA device"):
        Engine(str(model_directory), "cuda")
    with pytest.raises(ModelNotInstalledError, match="models add nobody/nothing"):
        Engine("nobody/nothing")


def test_removing_a_local_model_unregisters_it_and_preserves_its_files(model_directory):
    model_entry = library.register_model_directory(model_directory)
    assert library.list_models()[-1] == model_entry
    library.remove_model(model_entry)
    assert model_entry not in library.list_models()
    assert (model_directory / "model.safetensors").exists()
