"""Times whole commands on small and large inputs, with their peak memory. Needs ../shared/data.

python tests/benchmarks/sizes.py [lengths] [models] [items]
"""

import csv
import json
import random
import sys
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DATA_DIRECTORY, measure_command, run_benchmarks, use_temporary_home
lazy import transformers

lazy from bertology_gui.engine.hub.library import locate_model

GPT2_MODEL = "openai-community/gpt2"
WORDS_PER_TOKEN = 0.93


def print_measurement_row(title, commands):
    """Run each of `commands`, a list of arguments, and print its time and peak memory in a table row."""
    measurements = [measure_command(*arguments) for arguments in commands]
    cells = [f"{measurement.seconds:.1f} s, {measurement.peak_gigabytes:.1f} GB" for measurement in measurements]
    print(title, *cells, sep=" | ", flush=True)


def build_cloze_text(token_count):
    """Return a text of about `token_count` tokens, with a blank before its full stop."""
    words = (DATA_DIRECTORY / "longtext/wikitext-2/valid.txt").read_text().split()
    short_words = [word for word in words if word.isalpha() and word.islower() and len(word) < 7]
    word_count = max(2, round(WORDS_PER_TOKEN * token_count) - 3)
    return " ".join(short_words[1000 : 1000 + word_count]) + " ___ ."


def build_sentence_commands(cloze_text):
    """Return the arguments of the commands that analyse one sentence, by the title of their table row."""
    filled_text = cloze_text.replace("___", "there")
    return {
        "predict": ["predict", cloze_text],
        "attention, as PDF": ["attention", filled_text, "--out", "figure.pdf"],
        "attention, one head as CSV": ["attention", filled_text, "--layer", 8, "--head", 10],
        "tags": ["tags", filled_text],
        "tree, as SVG": ["tree", filled_text, "--out", "figure.svg"],
        "saliency, by gradient": ["saliency", cloze_text, "--method", "gradient"],
        "score, GPT-2": ["score", filled_text, "--by", "word", "--model", GPT2_MODEL],
    }


def compare_text_lengths():
    token_counts = (5, 50, 500)
    print("Tokens", *token_counts, sep=" | ")
    command_sets = [build_sentence_commands(build_cloze_text(token_count)) for token_count in token_counts]
    for title in command_sets[0]:
        print_measurement_row(title, [commands_by_title[title] for commands_by_title in command_sets])


def compare_models():
    model_names = ("bert-base-cased", "bert-large-cased", "xlm-roberta-base")
    cloze_text = build_cloze_text(50)
    print("50 tokens", *model_names, sep=" | ")
    sentence_commands = build_sentence_commands(cloze_text)
    commands_by_title = {title: sentence_commands[title] for title in ("predict", "attention, as PDF")}
    commands_by_title["score"] = ["score", cloze_text.replace("___", "there")]
    commands_by_title["saliency, by occlusion"] = ["saliency", cloze_text, "--method", "occlusion"]
    for title, arguments in commands_by_title.items():
        print_measurement_row(title, [[*arguments, "--model", model_name] for model_name in model_names])


def save_shrunken_model(model_name, auto_class_name):
    """Save a tiny random model with the vocabulary of `model_name`, and return its path.

    Its forward pass costs almost nothing, so a timing shows the program's own overhead.
    """
    source_directory = locate_model(model_name).directory
    output_directory = f"./{auto_class_name}"
    config = transformers.AutoConfig.from_pretrained(source_directory)
    config.update({"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8})
    getattr(transformers, auto_class_name).from_config(config).save_pretrained(output_directory)
    transformers.AutoTokenizer.from_pretrained(source_directory).save_pretrained(output_directory)
    return output_directory


def write_csv_rows(file_name, rows):
    with Path(file_name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_input_files(item_count):
    """Write `item_count` sentences, minimal pairs, NLI pairs and trees, each to a file named after the count."""
    records = []
    for path in (DATA_DIRECTORY / "blimp/data").iterdir():
        records += map(json.loads, path.read_text().splitlines())
    random.Random(0).shuffle(records)
    pairs = []
    for item_index, record in enumerate(islice(cycle(records), item_count)):
        # The suffix differs between repetitions and between files, so that no item is found in the cache.
        suffix = f" {item_index // len(records)}{len(str(item_count))}."
        pairs.append([record[field][:-1] + suffix for field in ("sentence_good", "sentence_bad")])
    Path(f"{item_count}.txt").write_text("\n".join(good_sentence for good_sentence, _ in pairs))
    write_csv_rows(f"pairs{item_count}.csv", [["good", "bad"], *pairs])
    nli_rows = [[*pair, "entailment"] for pair in pairs]
    write_csv_rows(f"nli{item_count}.csv", [["premise", "hypothesis", "label"], *nli_rows])
    trees = (DATA_DIRECTORY / "ud/en_ewt/en_ewt-ud-train.conllu").read_text().strip().split("\n\n")
    Path(f"{item_count}.conllu").write_text("\n\n".join(islice(cycle(trees), item_count)) + "\n\n")


def compare_item_counts(item_counts=(100, 10_000, 100_000)):
    causal_model = save_shrunken_model(GPT2_MODEL, "AutoModelForCausalLM")
    masked_model = save_shrunken_model("bert-base-cased", "AutoModelForMaskedLM")
    nli_model = save_shrunken_model("nli-MiniLM2-L6-H768", "AutoModelForSequenceClassification")
    print("Items, with tiny models", *item_counts, sep=" | ")
    for item_count in item_counts:
        write_input_files(item_count)
    for template, model_path in (
        ("score --file {}.txt", causal_model),
        ("pairs --file pairs{}.csv --out pairs.xlsx", causal_model),
        ("nli --file nli{}.csv", nli_model),
        ("heads --file {}.conllu", masked_model),
    ):
        commands = [[*template.format(item_count).split(), "--model", model_path] for item_count in item_counts]
        print_measurement_row(template.format("F"), commands)


BENCHMARKS_BY_NAME = {"lengths": compare_text_lengths, "models": compare_models, "items": compare_item_counts}

if __name__ == "__main__":
    with use_temporary_home(), TemporaryDirectory() as working_directory, chdir(working_directory):
        # The first run autotunes the matmul kernels, which must not be timed.
        measure_command("saliency", build_cloze_text(20))
        run_benchmarks(BENCHMARKS_BY_NAME, sys.argv[1:])
