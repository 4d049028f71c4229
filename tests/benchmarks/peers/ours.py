"""BERTology's side of compare.py. It calls the same `run` functions as the window and the command line."""

import csv
import gc
import os
from functools import cache, partial

import numpy as np
from jobs import BEAM_SIZE, FOIL_WORD, INTEGRATION_STEP_COUNT, JOB, JOB_PATH, TARGET_WORD, measure_call, save_results
from window import enter_sentence, has_figures, wait_until
lazy from PySide6.QtWidgets import QApplication

from bertology_gui.__main__ import configure_libraries
lazy from bertology_gui.analyses import experiment, input_reduction, interventions, nli_heuristics, surprisal
lazy from bertology_gui.analyses.attribution import saliency
lazy from bertology_gui.app.launch import open_window
lazy from bertology_gui.engine.backends import matmul
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.formats.datasets.examples import read_examples
lazy from bertology_gui.formats.designs import read_design
lazy from bertology_gui.formats.stimulus_files import open_sheet
lazy from bertology_gui.text.sentence import Sentence

ATTENTION_TAB_INDEX = 1


@cache
def get_engine():
    return Engine(JOB["model_directory"], "cpu")


def write_table(headings, rows):
    """Write a CSV file beside the job's file, and return its path."""
    table_path = JOB_PATH.with_suffix(".csv")
    with table_path.open("w", newline="") as file:
        csv.writer(file).writerows([headings, *rows])
    return table_path


def compute_pseudo_log_likelihoods(texts):
    request = surprisal.SurprisalRequest(tuple(map(Sentence.typed, texts)), method="pll")
    return [score.logprob for score in surprisal.run(get_engine(), request).scores]


def score_pairs(pairs, accuracy_only):
    """Import `pairs` from a file as minimal pairs, and return the scores of their suite."""
    stimuli = read_design(open_sheet([write_table(["good", "bad"], pairs)]))
    return experiment.run(get_engine(), experiment.ExperimentRequest(stimuli, accuracy_only=accuracy_only)).scores[0]


def compute_causal_log_probs(pairs):
    return score_pairs(pairs, accuracy_only=False).logprob


def compute_pair_outcomes(pairs):
    return score_pairs(pairs, accuracy_only=True).outcomes[""]


def compute_saliency(method, texts):
    """Return the word scores of each text for the target word."""
    scores_by_text = []
    for sentence in map(Sentence.typed, texts):
        request = saliency.SaliencyRequest(
            sentence, target=TARGET_WORD, methods=(method,), step_count=INTEGRATION_STEP_COUNT
        )
        scores_by_text.append(np.nan_to_num(saliency.run(get_engine(), request).scores_by_method[method]))
    return scores_by_text


def compute_representations(texts):
    """Compute all word vectors, and return 64 dimensions of each text's first word in every layer.

    The peer does not pool tokens into words, so the values are NaN where that word has several tokens.
    """
    engine = get_engine()
    encodings = [engine.tokenizer.encode_sentence(Sentence.typed(text)) for text in texts]
    vectors_by_index = {index: vectors[:, 0, :64].copy() for index, vectors in engine.iter_word_vectors(encodings)}
    for index, encoding in enumerate(encodings):
        if list(encoding.alignment.positions_by_word[0]) != [1]:
            vectors_by_index[index].fill(np.nan)
    return [vectors_by_index[index] for index in range(len(encodings))]


def compute_nli_confidences(pairs):
    examples = read_examples(write_table(["premise", "hypothesis", "label"], [[*pair, "entailment"] for pair in pairs]))
    result = nli_heuristics.run(get_engine(), nli_heuristics.HeuristicsRequest(examples))
    return [trial.confidence for trial in result.trials]


def compute_reduced_lengths(texts):
    """Return for each text the smallest number of words with which input reduction keeps the answer."""
    word_counts = []
    for sentence in map(Sentence.typed, texts):
        request = input_reduction.ReductionRequest(sentence, target=TARGET_WORD, foil=FOIL_WORD, beam_size=BEAM_SIZE)
        steps = input_reduction.run(get_engine(), request).reduction_path
        word_counts.append(min(len(step.visible_words) for step in steps if step.has_same_answer))
    return word_counts


def compute_ablation_effects(texts):
    effects_by_text = []
    for sentence in map(Sentence.typed, texts):
        request = interventions.InterventionRequest(
            sentence, word_index=sentence.slot_indices[0], target=TARGET_WORD, foil=FOIL_WORD
        )
        effects_by_text.append(interventions.run_ablation(get_engine(), request).changes)
    return effects_by_text


@cache
def get_window():
    """Return the window, opened offscreen on its Attention tab."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    QApplication([])
    window = open_window()
    window.resize(1366, 768)
    window.tabs.show_tab(ATTENTION_TAB_INDEX)
    return window


def draw_attention_grids(texts):
    """Enter each text in the window and wait for its grid. Return the attention among its first eight tokens."""
    window = get_window()
    weights_by_text = []
    for text in texts:
        wait_until(window.tabs.isVisible)
        enter_sentence(window, text)
        wait_until(partial(has_figures, window))
        weights_by_text.append(window.tabs.current_view.result.trace.attention[:, :, :8, :8].copy())
    return weights_by_text


FUNCTIONS_BY_WORKLOAD = {
    "pll": compute_pseudo_log_likelihoods,
    "causal": compute_causal_log_probs,
    "accuracy": compute_pair_outcomes,
    "integrated": partial(compute_saliency, "integrated-gradients"),
    "occlusion": partial(compute_saliency, "occlusion"),
    "representations": compute_representations,
    "hans": compute_nli_confidences,
    "reduction": compute_reduced_lengths,
    "heads": compute_ablation_effects,
    "grid": draw_attention_grids,
}


def measure_peak_throughput():
    """Return the multiplications per second of the fastest matmul kernel, on large operands."""
    operands = matmul.generate_benchmark_operands(2048)
    multiplication_count = sum(len(inputs) * weight.numel() for inputs, weight, _ in operands)
    kernels = list(matmul.KERNELS_BY_NAME.values()) * 3
    min_seconds = min(measure_call(matmul.run_kernel_on_operands, kernel, operands)[0] for kernel in kernels)
    return multiplication_count / min_seconds


def main():
    configure_libraries()
    run_workload = FUNCTIONS_BY_WORKLOAD[JOB["workload"]]
    # Autotuning and the lazy imports must be complete before the timing starts.
    for row_count in matmul._BENCHMARK_ROW_COUNTS:
        matmul._select_kernel(row_count, False)
        matmul._select_kernel(row_count, True)
    run_workload(JOB["warmup_items"])
    gc.freeze()
    multiplication_counts = []
    run_matmul = matmul._run_matmul

    def run_counted_matmul(inputs, weight, bias):
        multiplication_counts.append(inputs.numel() * len(weight))
        return run_matmul(inputs, weight, bias)

    matmul._run_matmul = run_counted_matmul
    seconds, values = measure_call(run_workload, JOB["timed_items"])
    save_results(seconds, values, matmul_utilization=sum(multiplication_counts) / seconds / measure_peak_throughput())
    os._exit(0)  # The window's worker thread may still be running.


if __name__ == "__main__":
    main()
