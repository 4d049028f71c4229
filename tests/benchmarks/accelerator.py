"""Times the main workloads on an accelerator by token budget, and compares their results with the CPU's.

python tests/benchmarks/accelerator.py [--device cuda] [--masked MODEL] [--causal MODEL] [--memory GB]
"""

import argparse
import gc
import random
import time

lazy import numpy as np
lazy import torch

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.analyses import interventions, surprisal
lazy from bertology_gui.analyses.attribution import saliency
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.engine.hub.library import CAUSAL_MODEL, DEFAULT_MODEL
lazy from bertology_gui.text.sentence import Sentence

VOCABULARY = "the a old young king queen baker river bridge saw liked crossed near under and who that was is".split()  # noqa: SIM905
# The maximum number of tokens in a batch.
TOKEN_BUDGETS = (1024, 4096, 8192, 16384, 32768)


def generate_sentences(sentence_count, min_word_count, max_word_count, suffix="."):
    """Return sentences of random words, each followed by `suffix`."""
    rng = random.Random(sentence_count)
    sentences = []
    for _ in range(sentence_count):
        words = rng.choices(VOCABULARY, k=rng.randint(min_word_count, max_word_count))
        sentences.append(Sentence.typed(" ".join(words) + suffix))
    return sentences


def compute_log_probs(engine, sentences):
    return [score.logprob for score in surprisal.run(engine, surprisal.SurprisalRequest(tuple(sentences))).scores]


def compute_word_vectors(engine, sentences):
    """Compute all word vectors, and return those of each sentence's first word."""
    encodings = [engine.tokenizer.encode_sentence(sentence) for sentence in sentences]
    vectors_by_index = {index: vectors[:, 0].copy() for index, vectors in engine.iter_word_vectors(encodings)}
    return [vectors_by_index[index] for index in range(len(sentences))]


def compute_attention(engine, sentences):
    """Compute all attention weights, and return four from each head for each sentence."""
    encodings = [engine.tokenizer.encode_sentence(sentence) for sentence in sentences]
    weights_by_index = {index: weights[:, :, 1, :4].copy() for index, weights in engine.iter_attention(encodings)}
    return [weights_by_index[index] for index in range(len(sentences))]


def compute_integrated_gradients(engine, sentences):
    method = "integrated-gradients"
    requests = [
        saliency.SaliencyRequest(sentence, target="bridge", methods=(method,), step_count=32) for sentence in sentences
    ]
    return [np.nan_to_num(saliency.run(engine, request).scores_by_method[method]) for request in requests]


def compute_ablation_effects(engine, sentences):
    requests = [
        interventions.InterventionRequest(sentence, word_index=sentence.slot_indices[0], target="is", foil="was")
        for sentence in sentences
    ]
    return [interventions.run_ablation(engine, request).changes for request in requests]


def compute_traces(engine, sentences):
    """Trace each sentence, and return the attention among its first eight tokens."""
    return [engine.compute_trace(sentence).attention[:, :, :8, :8].copy() for sentence in sentences]


def build_workloads(masked_model, causal_model):
    """Return each workload's title, model name, function and sentences."""
    cloze_sentences = generate_sentences(10, 20, 20, " ___.")
    return [
        ("Pseudo-log-likelihood, 500 sentences", masked_model, compute_log_probs, generate_sentences(500, 5, 20)),
        ("Causal scores, 4,000 sentences", causal_model, compute_log_probs, generate_sentences(4000, 5, 20)),
        ("All layers, 2,000 sentences", masked_model, compute_word_vectors, generate_sentences(2000, 5, 40)),
        ("All heads, 2,000 sentences", masked_model, compute_attention, generate_sentences(2000, 5, 40)),
        ("Integrated gradients, 10 sentences", masked_model, compute_integrated_gradients, cloze_sentences),
        ("Ablation of 144 heads, 10 sentences", masked_model, compute_ablation_effects, cloze_sentences),
        ("One pass of 450 words, 4 times", masked_model, compute_traces, generate_sentences(4, 450, 450)),
    ]


def measure_workload(compute_values, engine, sentences):
    """Return the seconds that a workload takes, the accelerator's peak memory in GB, and the computed values."""
    gc.collect()
    torch.accelerator.reset_peak_memory_stats()
    start_time = time.perf_counter()
    values = compute_values(engine, sentences)
    return time.perf_counter() - start_time, torch.accelerator.max_memory_allocated() / 1e9, np.array(values)


def main():
    configure_process([])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--masked", default=DEFAULT_MODEL)
    parser.add_argument("--causal", default=CAUSAL_MODEL)
    parser.add_argument("--memory", type=float, default=0.0, help="limit the accelerator's memory, in GB")
    options = parser.parse_args()
    token_budgets = TOKEN_BUDGETS
    if options.memory:
        _, total_bytes = torch.cuda.mem_get_info()
        torch.cuda.set_per_process_memory_fraction(options.memory * 1e9 / total_bytes)
        token_budgets = TOKEN_BUDGETS[-1:]
    cpu_heading = f"CPU, {torch.get_num_threads()} threads"
    print("workload", cpu_heading, *token_budgets, "largest difference", "final device and budget", sep=" | ")
    for title, model_name, compute_values, sentences in build_workloads(options.masked, options.causal):
        cpu_engine = Engine(model_name, "cpu")
        engine = Engine(model_name, options.device)
        assert cpu_engine.fingerprint == engine.fingerprint
        # Warm up both engines.
        compute_values(cpu_engine, sentences[-2:])
        compute_values(engine, sentences[-2:])
        seconds, _, expected_values = measure_workload(compute_values, cpu_engine, sentences)
        cells = [title, f"{seconds:.2f} s"]
        max_difference = 0
        for token_budget in token_budgets:
            engine._backend.token_budget = token_budget
            seconds, peak_gigabytes, values = measure_workload(compute_values, engine, sentences)
            cells.append(f"{seconds:.2f} s, {peak_gigabytes:.1f} GB")
            max_difference = max(max_difference, np.abs(values - expected_values).max())
        cells += [f"{max_difference:.0e}", f"{engine.device}, {engine._backend.token_budget}"]
        print(*cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
