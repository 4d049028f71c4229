"""Compares the results of the Saliency and Challenges tabs with published ones and with Captum. Needs ../shared/data.

python tests/benchmarks/challenges.py [captum] [hans] [sst2] [xquad] [context]

Captum is not a dependency of the project: put it on PYTHONPATH.
"""

import sys
import time
from importlib import import_module

from harness import DATA_DIRECTORY, run_benchmarks
lazy import numpy as np
lazy import torch
lazy import transformers
lazy from captum.attr import InputXGradient, IntegratedGradients, Saliency

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.analyses import context_ablation, nli_heuristics
lazy from bertology_gui.analyses.attribution import saliency
lazy from bertology_gui.analyses.perturbation import flip_rates
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.engine.hub import library
lazy from bertology_gui.formats.datasets.examples import ExampleDataset, read_examples
lazy from bertology_gui.formats.datasets.running_texts import read_running_texts
lazy from bertology_gui.framework.sampling import draw_sample

# bart-large-mnli on all of HANS in per cent, for entailed and non-entailed pairs, from transformers' pull request 5196.
PUBLISHED_ACCURACIES_BY_HEURISTIC = {
    "lexical_overlap": (99.32, 80.02),
    "subsequence": (99.96, 26.30),
    "constituent": (99.82, 20.74),
}
PUBLISHED_MNLI_ACCURACY = 89.9
INTEGRATION_STEP_COUNT = 32


def format_estimate(estimate, scale=100):
    """Return the value and confidence interval of `estimate`, multiplied by `scale`, and its item count."""
    interval = f"{scale * estimate.low:.2f} to {scale * estimate.high:.2f}"
    return f"{scale * estimate.value:.2f} ({interval}), n={estimate.item_count}"


def compute_captum_scores(model, tokenizer, sentence):
    """Return Captum's word scores for the positive minus the negative logit, by the name of our method."""

    def compute_logit_difference(embeddings):
        logits = model(inputs_embeds=embeddings).logits
        return logits[:, 1] - logits[:, 0]

    encoding = tokenizer(sentence.text, return_offsets_mapping=True)
    embedding_layer = model.get_input_embeddings()
    inputs = embedding_layer(torch.tensor([encoding.input_ids])).detach().requires_grad_()
    baseline = inputs.detach().clone()
    baseline[0, 1:-1] = embedding_layer.weight[tokenizer.mask_token_id].detach()
    gradients = Saliency(compute_logit_difference).attribute(inputs, abs=False)
    products = InputXGradient(compute_logit_difference).attribute(inputs)
    integrated_gradients = IntegratedGradients(compute_logit_difference).attribute(
        inputs, baseline, n_steps=INTEGRATION_STEP_COUNT + 1, method="riemann_trapezoid"
    )
    # Captum weights its points by 1 / n_steps, though they are 1 / (n_steps - 1) apart.
    integrated_gradients *= (INTEGRATION_STEP_COUNT + 1) / INTEGRATION_STEP_COUNT
    # Special tokens have the offsets (0, 0), and belong to no word.
    token_starts = [start if end else -1 for start, end in encoding.offset_mapping]

    def pool_by_word(attributions, pool_tokens):
        word_scores = []
        for word in sentence.words:
            positions = [position for position, start in enumerate(token_starts) if word.start <= start < word.end]
            word_scores.append(pool_tokens(attributions[0, positions]).item())
        return np.array(word_scores)

    return {
        "gradient": pool_by_word(gradients, torch.norm),
        "gradient-x-input": pool_by_word(products, torch.sum),
        "integrated-gradients": pool_by_word(integrated_gradients, torch.sum),
    }


def compare_with_captum():
    """Print the largest difference of each gradient method from Captum's on 20 SST-2 sentences, and both times."""
    engine = Engine(library.SENTIMENT_MODEL, "cpu")
    tokenizer = transformers.AutoTokenizer.from_pretrained(engine.entry.directory)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(engine.entry.directory).eval()
    methods = ("gradient", "gradient-x-input", "integrated-gradients")
    max_differences_by_method = dict.fromkeys(methods, 0.0)
    import_module("captum.attr")  # Otherwise its time would include this lazy import.
    engine_seconds = 0.0
    captum_seconds = 0.0
    for example in read_examples(DATA_DIRECTORY / "sentiment/sst2/sst2_dev.tsv").items[:20]:
        request = saliency.SaliencyRequest(
            example.sentence, target="POSITIVE", foil="NEGATIVE", methods=methods, step_count=INTEGRATION_STEP_COUNT
        )
        start_time = time.perf_counter()
        result = saliency.run(engine, request)
        engine_seconds += time.perf_counter() - start_time
        start_time = time.perf_counter()
        captum_scores_by_method = compute_captum_scores(model, tokenizer, example.sentence)
        captum_seconds += time.perf_counter() - start_time
        for method, captum_scores in captum_scores_by_method.items():
            difference = np.abs(captum_scores - result.scores_by_method[method]).max() / np.abs(captum_scores).max()
            max_differences_by_method[method] = max(max_differences_by_method[method], difference)
    print("Largest difference, relative to a sentence's largest score:", max_differences_by_method)
    print(f"Ours {engine_seconds:.1f} s, Captum {captum_seconds:.1f} s")


def reproduce_hans():
    """Print the accuracy of two NLI models on a sample of HANS and of MNLI, beside BART's published accuracy."""
    hans_pairs = read_examples(DATA_DIRECTORY / "hans/sample_3000/sampled.jsonl")
    mnli_pairs = read_examples(next((DATA_DIRECTORY / "nli/mnli_dev_matched").iterdir()))
    mnli_sample = ExampleDataset(mnli_pairs.title, draw_sample(mnli_pairs.items, 500, 0))
    request = nli_heuristics.HeuristicsRequest(hans_pairs, ordinary_pairs=mnli_sample)
    for model_name in ("facebook/bart-large-mnli", library.NLI_MODEL):
        for score in nli_heuristics.run(Engine(model_name, "cpu"), request).heuristic_scores:
            published_accuracy = PUBLISHED_MNLI_ACCURACY
            if accuracies := PUBLISHED_ACCURACIES_BY_HEURISTIC.get(score.heuristic):
                published_accuracy = accuracies[0] if score.label == "entailment" else accuracies[1]
            accuracy_text = format_estimate(score.accuracy)
            print(model_name, score.heuristic, score.label, accuracy_text, f"BART, published: {published_accuracy}")


def print_flip_rates(model_name, relative_path, **request_options):
    """Perturb the examples at `relative_path`, and print each rule's flip rate and the scores before and after."""
    request = flip_rates.FlipRateRequest(read_examples(DATA_DIRECTORY / relative_path), **request_options)
    result = flip_rates.run(Engine(model_name, "cpu"), request)
    print(result.measure, format_estimate(result.baseline_score.original_score), result.notices)
    for rule_score in result.rule_scores:
        if rule_score.perturbed_examples:
            print(
                rule_score.rule,
                f"flips {format_estimate(rule_score.flip_rate)}",
                f"before {format_estimate(rule_score.original_score)}",
                f"after {format_estimate(rule_score.perturbed_score)}",
                sep=" | ",
            )


def perturb_sst2():
    print_flip_rates(library.SENTIMENT_MODEL, "sentiment/sst2/sst2_dev.tsv", include_substitutions=True)


def perturb_xquad():
    print_flip_rates(library.QA_MODEL, "qa/xquad/xquad.en.json", include_typos=False, rules="")


def ablate_context():
    """Print the change in surprisal on WikiText-2, in bits, by ablation condition and distance."""
    texts = read_running_texts(DATA_DIRECTORY / "longtext/wikitext-2/valid.txt")
    request = context_ablation.ContextAblationRequest(texts, window_size=100, target_count=100)
    result = context_ablation.run(Engine(library.CAUSAL_MODEL, "cpu"), request)
    print(f"With the whole window: {result.baseline_surprisal.mean():.2f} bits")
    for condition, curve in result.curves_by_condition.items():
        print(condition)
        for distance, estimate in zip(result.distances, curve, strict=True):
            print(f"  {distance}: {format_estimate(estimate, scale=1)}")


BENCHMARKS_BY_NAME = {
    "captum": compare_with_captum,
    "hans": reproduce_hans,
    "sst2": perturb_sst2,
    "xquad": perturb_xquad,
    "context": ablate_context,
}

if __name__ == "__main__":
    configure_process([])
    run_benchmarks(BENCHMARKS_BY_NAME, sys.argv[1:])
