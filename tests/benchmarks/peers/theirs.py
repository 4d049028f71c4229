"""The peers' side of compare.py, written as a careful user would: with length-sorted input and the best batch size."""

import math
from functools import cache, partial

import numpy as np
import torch
import transformers
from jobs import BEAM_SIZE, FOIL_WORD, INTEGRATION_STEP_COUNT, JOB, TARGET_WORD, measure_call, save_results

transformers.logging.set_verbosity_error()
TOKENIZER = transformers.AutoTokenizer.from_pretrained(JOB["model_directory"])
TARGET_ID, FOIL_ID = TOKENIZER.convert_tokens_to_ids([TARGET_WORD, FOIL_WORD])
DEFAULT_BATCH_SIZES = (8, 16, 32, 64, 128)


@cache
def get_model(auto_class_name="AutoModelForMaskedLM", attention_implementation="sdpa"):
    auto_class = getattr(transformers, auto_class_name)
    model = auto_class.from_pretrained(JOB["model_directory"], attn_implementation=attention_implementation)
    return model.eval().requires_grad_(False)


@cache
def get_minicons_scorer(class_name):
    from minicons import scorer

    return getattr(scorer, class_name)(JOB["model_directory"], "cpu")


def map_in_batches(items, batch_size, compute_batch):
    """Apply `compute_batch` to length-sorted batches of `items`, and return its values in the order of `items`."""
    token_counts = [len(token_ids) for token_ids in TOKENIZER(items).input_ids]
    sorted_indices = sorted(range(len(items)), key=token_counts.__getitem__)
    values_by_index = {}
    for start in range(0, len(sorted_indices), batch_size):
        batch_indices = sorted_indices[start : start + batch_size]
        batch_values = compute_batch([items[index] for index in batch_indices])
        values_by_index.update(zip(batch_indices, batch_values, strict=True))
    return [values_by_index[index] for index in range(len(items))]


def sum_scores(token_scores):
    return token_scores.sum().item()


def compute_pseudo_log_likelihoods(texts, batch_size):
    scorer = get_minicons_scorer("MaskedLMScorer")
    return map_in_batches(texts, batch_size, lambda batch: scorer.sequence_score(batch, sum_scores))


def compute_causal_log_probs(pairs, batch_size):
    texts = [text for pair in pairs for text in pair]
    scorer = get_minicons_scorer("IncrementalLMScorer")
    return map_in_batches(texts, batch_size, lambda batch: scorer.sequence_score(batch, sum_scores, bos_token=True))


def compute_pair_outcomes(pairs, batch_size):
    good_log_probs, bad_log_probs = np.reshape(compute_causal_log_probs(pairs, batch_size), (-1, 2)).T
    return good_log_probs > bad_log_probs


def split_words(text):
    """Split `text`, which ends in a full stop, into its words and that full stop."""
    return [*text[:-1].split(), "."]


def encode_batch(word_lists):
    return TOKENIZER(word_lists, is_split_into_words=True, padding=True, return_tensors="pt")


def compute_blank_log_probs(batch, logits, mask_index=0):
    """Return the log probabilities at each row's blank, which is the mask token at `mask_index` among its masks."""
    positions = [(token_ids == TOKENIZER.mask_token_id).nonzero()[mask_index, 0] for token_ids in batch.input_ids]
    return logits[range(len(positions)), positions].log_softmax(-1)


def sum_by_word(batch, row_index, token_values):
    """Return the sum of `token_values` over each word of a row, without the special tokens."""
    word_ids = np.array([-1 if word_id is None else word_id for word_id in batch.word_ids(row_index)])
    return np.bincount(word_ids + 1, token_values)[1:]


def compute_integrated_gradients(texts, batch_size):
    from captum.attr import IntegratedGradients

    def compute_log_probs(embeddings, position):
        return get_model()(inputs_embeds=embeddings).logits[:, position].log_softmax(-1)

    scores_by_text = []
    embedding_layer = get_model().get_input_embeddings()
    for text in texts:
        batch = encode_batch([split_words(text)])
        inputs = embedding_layer(batch.input_ids)
        blank_position = batch.input_ids[0].tolist().index(TOKENIZER.mask_token_id)
        baseline = inputs.clone()
        baseline[0, 1:-1] = inputs[0, blank_position]
        attributions = IntegratedGradients(partial(compute_log_probs, position=blank_position)).attribute(
            inputs, baseline, TARGET_ID, None, INTEGRATION_STEP_COUNT + 1, "riemann_trapezoid", batch_size
        )
        word_scores = sum_by_word(batch, 0, attributions[0].sum(1).detach())
        # Captum weights its points by 1 / n_steps, though they are 1 / (n_steps - 1) apart.
        scores_by_text.append(word_scores * (INTEGRATION_STEP_COUNT + 1) / INTEGRATION_STEP_COUNT)
    return scores_by_text


def compute_occlusion(texts, batch_size):
    scores_by_text = []
    for words in map(split_words, texts):
        rows = [[*words[:word_index], "[MASK]", *words[word_index + 1 :]] for word_index in range(len(words))]
        batches = [encode_batch(rows[start : start + batch_size]) for start in range(0, len(rows), batch_size)]
        logits_by_batch = [get_model()(**batch).logits for batch in batches]
        log_probs = torch.cat(
            [
                compute_blank_log_probs(batch, logits, mask_index=-1)[:, TARGET_ID]
                for batch, logits in zip(batches, logits_by_batch, strict=True)
            ]
        )
        # The last row masks the full stop, so there the blank is the first mask.
        log_probs[-1] = compute_blank_log_probs(batches[-1], logits_by_batch[-1])[-1, TARGET_ID]
        # The row before it masks the blank itself, so it is the unchanged sentence.
        scores_by_text.append(log_probs[-2] - log_probs)
    return scores_by_text


def compute_representations(texts, batch_size):
    """Return 64 dimensions of each text's first token after [CLS], in every layer."""

    def compute_batch(batch_texts):
        inputs = TOKENIZER(batch_texts, padding=True, return_tensors="pt")
        hidden_states = get_model().bert(**inputs, output_hidden_states=True).hidden_states
        return torch.stack([layer_states[:, 1, :64] for layer_states in hidden_states], 1)

    return map_in_batches(texts, batch_size, compute_batch)


def compute_nli_confidences(pairs, batch_size):
    def compute_batch(batch_pairs):
        inputs = TOKENIZER(batch_pairs, padding=True, return_tensors="pt")
        return get_model("AutoModelForSequenceClassification")(**inputs).logits.softmax(1).amax(1)

    return map_in_batches(list(map(tuple, pairs)), batch_size, compute_batch)


def compute_margins(batch, logits):
    """Return each row's log probability of the target minus that of the foil, in nats."""
    log_probs = compute_blank_log_probs(batch, logits)
    return log_probs[:, TARGET_ID] - log_probs[:, FOIL_ID]


def compute_reduced_length(words):
    """Return the number of words left by the beam search of input reduction that docs/methods.md describes.

    A candidate is a tuple of the indices of the words that it keeps.
    """

    def encode_candidates(candidates):
        return encode_batch([[words[word_index] for word_index in candidate] for candidate in candidates])

    def compute_margin_signs(candidates):
        batch = encode_candidates(candidates)
        return compute_margins(batch, get_model()(**batch).logits).sign().tolist()

    def rank_reductions(candidates):
        """Return the distinct candidates with one word fewer, by increasing gradient × input of the removed word."""
        batch = encode_candidates(candidates)
        inputs = get_model().get_input_embeddings()(batch.input_ids).requires_grad_()
        logits = get_model()(inputs_embeds=inputs, attention_mask=batch.attention_mask).logits
        (gradients,) = torch.autograd.grad(original_sign * compute_margins(batch, logits).sum(), inputs)
        token_scores = (gradients * inputs).sum(2).detach()
        scored_reductions = []
        for row_index, candidate in enumerate(candidates):
            word_scores = sum_by_word(batch, row_index, token_scores[row_index])
            for score, removed_index in zip(word_scores, candidate, strict=True):
                if words[removed_index] != "[MASK]":
                    scored_reductions.append((score, tuple(index for index in candidate if index != removed_index)))
        return list(dict.fromkeys(reduction for _, reduction in sorted(scored_reductions)))

    beam = [tuple(range(len(words)))]
    (original_sign,) = compute_margin_signs(beam)
    while len(beam[0]) > 1:
        reductions = rank_reductions(beam)[: max(BEAM_SIZE**2, len(words) - 1)]
        next_beam = []
        for start in range(0, len(reductions), BEAM_SIZE):
            chunk = reductions[start : start + BEAM_SIZE]
            signs = compute_margin_signs(chunk)
            next_beam += [candidate for candidate, sign in zip(chunk, signs, strict=True) if sign == original_sign]
            if len(next_beam) >= BEAM_SIZE:
                break
        if not next_beam:
            break
        beam = next_beam[:BEAM_SIZE]
    return len(beam[0])


def compute_reduced_lengths(texts, _batch_size):
    return [compute_reduced_length(split_words(text)) for text in texts]


def compute_ablation_effects(texts, _batch_size):
    """Return for each text the change in its margin, in bits, when each of BERT's 144 heads is ablated."""
    effects_by_text = []
    model = get_model(attention_implementation="eager")
    for text in texts:
        batch = encode_batch([split_words(text)])
        # The last mask ablates no head.
        head_masks = (1 - torch.eye(145)[:, :144]).reshape(145, 12, 12)
        margins = torch.cat([compute_margins(batch, model(**batch, head_mask=mask).logits) for mask in head_masks])
        effects_by_text.append((margins[:-1] - margins[-1]) / math.log(2))
    return effects_by_text


def draw_attention_grids(texts, _batch_size):
    """Build BertViz's HTML, which a browser has yet to render. Return the attention among the first eight tokens."""
    from bertviz import model_view

    weights_by_text = []
    for text in texts:
        inputs = TOKENIZER(text, return_tensors="pt")
        attentions = get_model(attention_implementation="eager").bert(**inputs, output_attentions=True).attentions
        model_view(attentions, TOKENIZER.convert_ids_to_tokens(inputs.input_ids[0]), html_action="return")
        weights_by_text.append(torch.cat(attentions)[:, :, :8, :8].clone())
    return weights_by_text


# Each workload's function, and the batch sizes to try.
SETTINGS_BY_WORKLOAD = {
    "pll": (compute_pseudo_log_likelihoods, (1, 2, 4, 8, 16)),
    "causal": (compute_causal_log_probs, DEFAULT_BATCH_SIZES),
    "accuracy": (compute_pair_outcomes, DEFAULT_BATCH_SIZES),
    "integrated": (compute_integrated_gradients, (11, 17, 33)),
    "occlusion": (compute_occlusion, (11, 21)),
    "representations": (compute_representations, DEFAULT_BATCH_SIZES),
    "hans": (compute_nli_confidences, DEFAULT_BATCH_SIZES),
    "reduction": (compute_reduced_lengths, (1,)),
    "heads": (compute_ablation_effects, (1,)),
    "grid": (draw_attention_grids, (1,)),
}


def main():
    run_workload, batch_sizes = SETTINGS_BY_WORKLOAD[JOB["workload"]]
    best_batch_size = batch_sizes[0]
    run_workload(JOB["warmup_items"], best_batch_size)
    if len(batch_sizes) > 1:
        best_batch_size = min(
            batch_sizes, key=lambda batch_size: measure_call(run_workload, JOB["warmup_items"], batch_size)[0]
        )
    seconds, values = measure_call(run_workload, JOB["timed_items"], best_batch_size)
    save_results(seconds, values, batch_size=best_batch_size)


if __name__ == "__main__":
    main()
