"""Compares head ablation and activation patching with direct modifications of a transformers model."""

import copy
import math
import re

import numpy as np
import pytest
import torch
from support import ReferenceModel

from bertology_gui.analyses import attention, interventions, prediction
from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.errors import InputError
from bertology_gui.text.sentence import Sentence

BASE_TEXT = "The dog near the cars ___ here."
SOURCE_TEXT = "The men near the cars ___ here."
OUTPUT_PROJECTION_PATTERN = r"(attention.output.dense|out_lin|attn.Wo|attn.c_proj|attention.dense|o_proj)$"
BLOCK_PATTERN = r"\.(h|layers?)\.\d+$"
HEAD_SIZE = 8


def build_request(target="is", source_text=SOURCE_TEXT):
    return interventions.PatchingRequest(
        BASE_TEXT, word_index=5, target=target, foil="are", source_sentence=source_text
    )


def encode_cloze(reference, text):
    return reference.encode_text(text.split(" ___")[0] if reference.is_causal else text)


def compute_contrast(reference, text):
    """Return log P(is) − log P(are) at the blank, in bits."""
    input_ids = encode_cloze(reference, text)
    logprobs = reference.compute_log_probs(input_ids)[reference.find_slot_position(input_ids)]
    return (logprobs[reference.encode_word("is")[0]] - logprobs[reference.encode_word("are")[0]]).item() / math.log(2)


def find_modules(model, name_pattern):
    return [module for name, module in model.named_modules() if re.search(name_pattern, name)]


def zero_output_weights(reference, *heads):
    """Return a copy of `reference` in which the output projection weights of `heads` are zero."""
    clone = copy.copy(reference)
    clone.model = copy.deepcopy(reference.model)
    projections = find_modules(clone.model, OUTPUT_PROJECTION_PATTERN)
    for layer, head in heads:
        weight = projections[layer - 1].weight.data
        if isinstance(projections[0], torch.nn.Linear):
            weight = weight.T
        weight[HEAD_SIZE * (head - 1) : HEAD_SIZE * head] = 0
    return clone


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_head_ablation_equals_zeroing_its_output_weights(load_tiny_engine, architecture):
    engine = load_tiny_engine(architecture)
    reference = ReferenceModel(engine)
    result = interventions.run_ablation(engine, build_request())
    assert result.baseline_contrast == pytest.approx(compute_contrast(reference, BASE_TEXT), abs=1e-3)
    assert np.abs(result.changes).min() > 0
    for layer, head in ((1, 1), (2, 4), (3, 2)):
        expected = compute_contrast(zero_output_weights(reference, (layer, head)), BASE_TEXT) - result.baseline_contrast
        assert result.changes[layer - 1, head - 1] == pytest.approx(expected, abs=1e-3)

    ablated_result = interventions.run_ablation(engine.without([(1, 2)]), build_request())
    expected = compute_contrast(zero_output_weights(reference, (1, 2), (3, 1)), BASE_TEXT)
    assert ablated_result.baseline_contrast + ablated_result.changes[2, 0] == pytest.approx(expected, abs=1e-3)
    assert ablated_result.changes[0, 1] == pytest.approx(0, abs=1e-4)
    assert "head 1-2" in ablated_result.methods_text


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_patching_equals_a_forward_hook(load_tiny_engine, architecture):
    engine = load_tiny_engine(architecture)
    reference = ReferenceModel(engine)
    result = interventions.run_patching(engine, build_request())
    assert result.source_contrast == pytest.approx(compute_contrast(reference, SOURCE_TEXT), abs=1e-3)
    total_effect = result.source_contrast - result.baseline_contrast
    expected_changes = [total_effect if word_index == 1 else 0 for word_index in result.patched_word_indices]
    assert result.changes[0] == pytest.approx(expected_changes, abs=1e-3)

    source_hidden_states = reference.run_forward(encode_cloze(reference, SOURCE_TEXT)).hidden_states
    blocks = find_modules(reference.model, BLOCK_PATTERN)
    for layer, word_index in ((1, 1), (2, 3)):

        def patch_output(_module, _inputs, output, layer=layer, position=word_index + 1):
            hidden_states = output[0] if isinstance(output, tuple) else output
            hidden_states[0, position] = source_hidden_states[layer][0, position]

        with blocks[layer - 1].register_forward_hook(patch_output):
            expected = compute_contrast(reference, BASE_TEXT) - result.baseline_contrast
        assert result.changes[layer, word_index] == pytest.approx(expected, abs=1e-3)


def test_patching_supports_a_multi_token_target(load_tiny_engine):
    result = interventions.run_patching(load_tiny_engine("bert"), build_request(target="quince"))
    assert result.changes[0, 1] == pytest.approx(result.source_contrast - result.baseline_contrast, abs=1e-3)


@pytest.mark.parametrize(
    ("source_text", "error_pattern"),
    [(BASE_TEXT, "reads the same"), (BASE_TEXT.replace("dog", "quince"), "token for token"), ("Dogs ___.", "as many")],
)
def test_patching_rejects_an_identical_or_unaligned_source(load_tiny_engine, source_text, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        interventions.run_patching(load_tiny_engine("bert"), build_request(source_text=source_text))


def test_engine_ablation_affects_later_layers_and_is_reversible(load_tiny_engine):
    intact_engine = load_tiny_engine("bert")
    sentence = Sentence.typed(BASE_TEXT)

    def compute_layer_logprobs(engine):
        request = prediction.PredictionRequest(sentence, candidates=("is", "are"))
        return prediction.run(engine, request).slots[0].candidates[0].logprobs

    intact_logprobs = compute_layer_logprobs(intact_engine)
    ablated_engine = intact_engine.without([(2, 1)])
    assert (compute_layer_logprobs(ablated_engine) != intact_logprobs).tolist() == [False, False, True, True]
    assert (compute_layer_logprobs(ablated_engine.without([])) == intact_logprobs).all()
    assert ablated_engine.cache_key != intact_engine.cache_key
    result = attention.run(ablated_engine, attention.AttentionRequest(sentence))
    assert result.get_matrix("mean", 2, 1) == pytest.approx(result.weights[1, 1:].mean(0))
    with pytest.raises(InputError, match="no head 4-1"):
        intact_engine.without([(4, 1)])
