"""Compares the sentence analyses with direct transformers computations, on every architecture."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support import ReferenceModel

from bertology_gui.analyses import attention, prediction, surprisal
from bertology_gui.analyses.attribution import saliency
from bertology_gui.text.sentence import Sentence

SENTENCE_TEXT = "The violinist who thanked the conductors was late."
CLOZE_PREFIX = "The keys to the harpsichord"


def get_cloze_text(engine):
    return CLOZE_PREFIX if engine.is_causal else f"{CLOZE_PREFIX} ___ here."


def find_unit_positions(reference, text):
    """Return the token positions of each word and special token, by tokenizing every prefix of `text`."""
    words = text.replace(".", " .").split()
    end_token_count = 0 if reference.is_causal else 1
    boundaries = [0, 1]
    for word_count in range(1, len(words) + 1):
        prefix = " ".join(words[:word_count]).replace(" .", ".")
        boundaries.append(len(reference.encode_text(prefix)) - end_token_count)
    if end_token_count:
        boundaries.append(boundaries[-1] + end_token_count)
    return [list(range(start, end)) for start, end in pairwise(boundaries)]


def test_attention_weights_and_rollout_match_the_reference(any_engine):
    reference = ReferenceModel(any_engine)
    expected = torch.cat(reference.run_forward(reference.encode_text(SENTENCE_TEXT)).attentions).numpy()
    token_result = attention.run(any_engine, attention.AttentionRequest(Sentence.typed(SENTENCE_TEXT), by_token=True))
    assert_allclose(token_result.weights, expected, atol=1e-4)

    word_result = attention.run(any_engine, attention.AttentionRequest(Sentence.typed(SENTENCE_TEXT)))
    positions_by_unit = find_unit_positions(reference, SENTENCE_TEXT)
    pooled_weights = [
        [expected[:, :, rows][..., columns].sum(3).mean(2) for columns in positions_by_unit]
        for rows in positions_by_unit
    ]
    assert_allclose(word_result.weights, np.transpose(pooled_weights, (2, 3, 0, 1)), atol=1e-4)
    assert_allclose(word_result.weights.sum(3), 1, atol=1e-5)

    transitions = [(layer_weights.mean(0) + np.eye(expected.shape[-1])) / 2 for layer_weights in expected[:2]]
    assert_allclose(token_result.get_matrix("rollout", 2, 1), transitions[1] @ transitions[0], atol=1e-4)


def test_query_key_score_difference_is_the_log_weight_ratio(any_engine):
    result = attention.run(any_engine, attention.AttentionRequest(Sentence.typed(SENTENCE_TEXT), by_token=True))
    first_pair = result.get_query_key_pair(2, 3, 5, 2)
    second_pair = result.get_query_key_pair(2, 3, 5, 4)
    log_ratio = math.log(first_pair.weight / second_pair.weight)
    assert first_pair.score - second_pair.score == pytest.approx(log_ratio, abs=1e-3)


def test_predictions_match_the_reference(any_engine):
    reference = ReferenceModel(any_engine)
    text = get_cloze_text(any_engine)
    input_ids = reference.encode_text(text)
    slot_position = reference.find_slot_position(input_ids)
    expected = reference.compute_log_probs(input_ids)[slot_position]
    request = prediction.PredictionRequest(Sentence.typed(text), candidates=("are", "zeugma"))
    (slot,) = prediction.run(any_engine, request).slots
    assert_allclose(
        [top_prediction.probability for top_prediction in slot.top_predictions],
        expected.topk(10).values.exp(),
        atol=1e-4,
    )
    assert [top_prediction.token_ids[0] for top_prediction in slot.top_predictions[:3]] == expected.topk(
        3
    ).indices.tolist()
    single_token_candidate, multi_token_candidate = slot.candidates
    assert single_token_candidate.logprobs[-1] == pytest.approx(
        expected[reference.encode_word("are")[0]].item(), abs=1e-3
    )

    token_ids = reference.encode_word("zeugma")
    assert len(token_ids) > 1
    expected_logprob = 0
    for token_index, token_id in enumerate(token_ids):
        if reference.is_causal:
            step_ids = input_ids + token_ids[:token_index]
        else:
            mask_ids = [reference.tokenizer.mask_token_id] * (len(token_ids) - token_index)
            step_ids = input_ids[:slot_position] + token_ids[:token_index] + mask_ids + input_ids[slot_position + 1 :]
        expected_logprob += reference.compute_log_probs(step_ids)[slot_position + token_index, token_id].item()
    assert multi_token_candidate.logprobs[-1] == pytest.approx(expected_logprob, abs=1e-3)


def test_logit_lens_equals_the_model_without_its_later_layers(any_engine):
    reference = ReferenceModel(any_engine)
    text = get_cloze_text(any_engine)
    input_ids = reference.encode_text(text)
    blocks = next(module for module in reference.model.modules() if isinstance(module, torch.nn.ModuleList))
    bypass_hooks = [block.register_forward_hook(lambda _, inputs, output: inputs[0]) for block in blocks[2:]]
    expected = reference.compute_log_probs(input_ids)[
        reference.find_slot_position(input_ids), reference.encode_word("are")[0]
    ].item()
    for hook in bypass_hooks:
        hook.remove()
    (slot,) = prediction.run(any_engine, prediction.PredictionRequest(Sentence.typed(text), candidates=("are",))).slots
    assert slot.candidates[0].logprobs[2] == pytest.approx(expected, abs=1e-3)


def test_attribution_scores_match_the_reference(any_engine):
    reference = ReferenceModel(any_engine)
    text = get_cloze_text(any_engine)
    input_ids = reference.encode_text(text)
    slot_position = reference.find_slot_position(input_ids)
    embeddings = reference.embed_tokens(input_ids)
    positions_by_word = find_unit_positions(reference, CLOZE_PREFIX)[1:6]
    result = saliency.run(
        any_engine, saliency.SaliencyRequest(Sentence.typed(text), target="are", foil="is", step_count=4, methods="all")
    )

    contrast, gradient = reference.compute_logit_difference(embeddings, slot_position, "are", "is")
    assert result.target_score == pytest.approx(contrast, abs=1e-4)
    expected = [gradient[positions].norm() for positions in positions_by_word]
    assert_allclose(result.scores_by_method["gradient"][:5], expected, atol=1e-4, rtol=1e-4)
    expected = [(gradient * embeddings)[positions].sum() for positions in positions_by_word]
    assert_allclose(result.scores_by_method["gradient-x-input"][:5], expected, atol=1e-4, rtol=1e-4)

    baseline = embeddings.clone()
    if reference.is_causal:
        baseline[1:] = reference.model.get_input_embeddings().weight.detach().mean(0)
    else:
        baseline[1:-1] = embeddings[slot_position]
    path_gradients = [
        reference.compute_logit_difference(baseline + step / 4 * (embeddings - baseline), slot_position, "are", "is")[1]
        for step in range(5)
    ]
    attributions = torch.trapezoid(torch.stack(path_gradients), dx=1 / 4, dim=0) * (embeddings - baseline)
    # At the baseline, BERT-large's gradient is ill-conditioned: the thread count changes the reference by 0.002.
    expected = np.array([attributions[positions].sum().item() for positions in positions_by_word])
    assert_allclose(
        result.scores_by_method["integrated-gradients"][:5], expected, atol=1e-3 * max(1, np.abs(expected).max())
    )

    occluded_positions = positions_by_word[-1]
    replacement_ids = [] if reference.is_causal else [input_ids[slot_position]]
    occluded_ids = input_ids[: occluded_positions[0]] + replacement_ids + input_ids[occluded_positions[-1] + 1 :]
    shifted_position = len(occluded_ids) - 1 if reference.is_causal else slot_position - len(occluded_positions) + 1
    occluded_contrast = reference.compute_logit_difference(
        reference.embed_tokens(occluded_ids), shifted_position, "are", "is"
    )[0]
    assert result.scores_by_method["occlusion"][4] == pytest.approx(contrast - occluded_contrast, abs=1e-3)


def test_surprisal_matches_the_reference(any_engine):
    reference = ReferenceModel(any_engine)
    input_ids = reference.encode_text(SENTENCE_TEXT)
    positions_by_word = find_unit_positions(reference, SENTENCE_TEXT)[1:10]

    def compute_token_logprob(position, last_word_position, method):
        if method == "causal":
            return reference.compute_log_probs(input_ids)[position - 1, input_ids[position]].item()
        last_masked_position = last_word_position if method == "pll-word" else position
        masked_ids = list(input_ids)
        for masked_position in range(position, last_masked_position + 1):
            masked_ids[masked_position] = reference.tokenizer.mask_token_id
        return reference.compute_log_probs(masked_ids)[position, input_ids[position]].item()

    def compute_word_logprob(positions, method):
        return sum(compute_token_logprob(position, positions[-1], method) for position in positions)

    # Sentences of different lengths cause padding, which must not affect the scores.
    sentences = tuple(map(Sentence.typed, [SENTENCE_TEXT, "Owls hunt.", f"{SENTENCE_TEXT} So we began without her."]))
    for method in ["causal"] if reference.is_causal else ["pll", "pll-word"]:
        word_logprobs = np.array([compute_word_logprob(positions, method) for positions in positions_by_word])
        score = surprisal.run(
            any_engine, surprisal.SurprisalRequest(sentences, method=method, boundary_correction=False)
        ).scores[0]
        assert_allclose(score.surprisal, -word_logprobs / math.log(2), atol=1e-3)
        assert score.logprob == pytest.approx(word_logprobs.sum(), abs=1e-3)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_sentence_pair_matches_the_reference(load_tiny_engine, architecture):
    engine = load_tiny_engine(architecture)
    reference = ReferenceModel(engine)
    sentence = Sentence.typed("Owls hunt.", "Mice hide.")
    inputs = reference.tokenizer("Owls hunt.", "Mice hide.", return_tensors="pt")
    expected = torch.cat(reference.model(**inputs, output_attentions=True).attentions).detach()
    assert_allclose(
        attention.run(engine, attention.AttentionRequest(sentence, by_token=True)).weights, expected, atol=1e-4
    )
    result = attention.run(
        engine, attention.AttentionRequest(sentence, include_special_tokens=False, segment_indices=(1, 0))
    )
    assert [result.units[index].label for index in result.source_indices] == ["Mice", "hide", "."]
    assert [result.units[index].label for index in result.target_indices] == ["Owls", "hunt", "."]

    # Surprisal, prediction and attribution must give one word the same log probability.
    candidate = prediction.run(engine, prediction.PredictionRequest(sentence, word_index=3)).slots[0].candidates[0]
    word_surprisal = surprisal.run(engine, surprisal.SurprisalRequest((sentence,))).scores[0].surprisal[3]
    target_logprob = saliency.run(
        engine, saliency.SaliencyRequest(sentence, word_index=3, methods=("gradient",))
    ).target_score
    assert_allclose([-word_surprisal * math.log(2), target_logprob], candidate.logprobs[-1], atol=1e-3)
