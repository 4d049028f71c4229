"""Reproduces the published experiments that docs/measurements.md compares with. Needs ../shared/data.

python tests/benchmarks/experiments.py [blimp] [marvin_linzen] [gulordava] [syntaxgym] [stories] [resume]
"""

import math
import os
import re
import signal
import subprocess
import sys
import time

from harness import DATA_DIRECTORY, MODULE_ARGUMENTS, run_benchmarks, use_temporary_home
lazy import numpy as np

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.analyses import experiment, reading
lazy from bertology_gui.analyses.experiment import accuracy
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.formats.datasets.running_texts import read_running_texts
lazy from bertology_gui.formats.designs import read_design
lazy from bertology_gui.formats.stimulus_files import open_sheet

CASED_BERT_MODEL = "google-bert/bert-base-cased"
UNCASED_BERT_MODEL = "google-bert/bert-base-uncased"
GPT2_MODEL = "openai-community/gpt2"


def run_experiment(model_name, paths, **request_options):
    """Score the stimuli at `paths`, which may be relative to the data directory."""
    stimuli = read_design(open_sheet([DATA_DIRECTORY / path for path in paths]))
    return experiment.run(Engine(model_name), experiment.ExperimentRequest(stimuli, **request_options))


def print_accuracies(result, level):
    """Print the accuracy of each group at `level`, with its confidence interval and any published accuracies."""
    for group in accuracy.compute_accuracies(result, level):
        estimate = group.accuracy
        print(
            f"  {group.name}: {estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f}) "
            f"of {estimate.item_count}, {group.unscored_count} not scored",
            group.reference_accuracies,
        )


def reproduce_blimp():
    for method in ("pll", "pll-word"):
        print(method)
        print_accuracies(run_experiment(CASED_BERT_MODEL, ["blimp"], method=method, sample_size=15), "phenomenon")


def reproduce_marvin_linzen():
    all_paths = sorted((DATA_DIRECTORY / "agreement/clams/en_evalset").glob("*.txt"))
    paths = [path for path in all_paths if "npi" not in path.name]
    print_accuracies(run_experiment(UNCASED_BERT_MODEL, paths, method="slot"), "phenomenon")


def reproduce_gulordava():
    """Compare each item's margin, in nats, with the one in the published bert-syntax results."""
    margins_by_item = {}
    for suite_scores in run_experiment(UNCASED_BERT_MODEL, ["agreement/colorlessgreen/English"]).scores:
        suite = suite_scores.suite
        for item_index, margin_bits in enumerate(suite_scores.compute_margins(suite.predictions[""])):
            margins_by_item[int(suite.items[item_index].name)] = margin_bits * math.log(2)
    lines = (DATA_DIRECTORY / "agreement/bert_syntax_results/gulordava_results_base.txt").read_text().splitlines()[1:]
    margin_pairs = []
    for item_number, line in enumerate(lines, 1):
        if not line.startswith("skipping"):
            cells = line.split("\t")
            margin_pairs.append((margins_by_item[item_number], float(cells[3]) - float(cells[5])))
    margins, published_margins = np.array(margin_pairs).T
    print(
        f"  {len(margins)} items; accuracy: ours {np.mean(margins > 0):.3f}, "
        f"published {np.mean(published_margins > 0):.3f}"
    )
    print(
        f"  same preference on {np.sum((margins > 0) == (published_margins > 0))}; "
        f"largest difference {np.abs(margins - published_margins).max():.5f} nats"
    )


def reproduce_syntaxgym():
    for boundary_correction in (False, True):
        print(f"boundary_correction={boundary_correction}")
        print_accuracies(run_experiment(GPT2_MODEL, ["syntaxgym"], boundary_correction=boundary_correction), "group")


def correlate_reading_times():
    """Print the correlations of surprisal with the reading times of Natural Stories, and the slope in ms per bit."""
    texts = read_running_texts(DATA_DIRECTORY / "human/naturalstories/words.tsv")
    table = reading.run(Engine(GPT2_MODEL), reading.ReadingRequest(texts)).build_table()
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    surprisals = np.array([row["surprisal"] for row in rows], float)
    reading_times = np.array([row["rt"] for row in rows], float)
    word_lengths = np.array([len(row["word"]) for row in rows])

    def regress_out_length(values):
        return values - np.polyval(np.polyfit(word_lengths, values, 1), word_lengths)

    correlation = np.corrcoef(surprisals, reading_times)[0, 1]
    partial_correlation = np.corrcoef(regress_out_length(surprisals), regress_out_length(reading_times))[0, 1]
    spillover_correlation = np.corrcoef(surprisals[:-1], reading_times[1:])[0, 1]
    slope = np.polyfit(surprisals, reading_times, 1)[0]
    print(f"  {len(rows)} words: r = {correlation:.3f}; controlling for length {partial_correlation:.3f}")
    print(f"  with the next word's time {spillover_correlation:.3f}; {slope:.2f} ms per bit")


def measure_resumption():
    """Run all of BLiMP through the command line three times: killed after two minutes, resumed, and fully cached."""
    arguments = ["pairs", "--file", DATA_DIRECTORY / "blimp", "--by", "phenomenon", "--model", "distilbert/distilgpt2"]
    for timeout_seconds in (120, None, None):
        start_time = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, *MODULE_ARGUMENTS, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        if timeout_seconds:
            time.sleep(timeout_seconds)
            process.send_signal(signal.SIGKILL)
        percentages = re.findall(r"(\d+%) \|", process.stderr.read())
        rows = process.stdout.read().splitlines()
        _, _, resource_usage = os.wait4(process.pid, 0)
        peak_gigabytes = resource_usage.ru_maxrss * 1024 / 1e9
        seconds = time.monotonic() - start_time
        print(
            f"  {seconds:.0f} s, {peak_gigabytes:.2f} GB, from {percentages[:1]} to {percentages[-1:]}",
            *rows[-1:],
            flush=True,
        )


BENCHMARKS_BY_NAME = {
    "blimp": reproduce_blimp,
    "marvin_linzen": reproduce_marvin_linzen,
    "gulordava": reproduce_gulordava,
    "syntaxgym": reproduce_syntaxgym,
    "stories": correlate_reading_times,
    "resume": measure_resumption,
}

if __name__ == "__main__":
    configure_process([])
    with use_temporary_home():
        run_benchmarks(BENCHMARKS_BY_NAME, sys.argv[1:])
