"""Runs BERTology and each peer library in turn, in new processes, on the same inputs and threads. Needs ../shared/data.

python tests/benchmarks/peers/compare.py [--python PEERS_PYTHON] [--seed N] [WORKLOAD ...]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import venv
from itertools import islice
from pathlib import Path

lazy import numpy as np
lazy from harness import DATA_DIRECTORY
lazy from window import generate_sentences

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.engine.hub.library import locate_model
lazy from bertology_gui.formats.corpora.corpus_files import read_corpus_file
lazy from bertology_gui.formats.datasets.examples import read_examples

SCRIPT_DIRECTORY = Path(__file__).parent
BENCHMARK_DIRECTORY = SCRIPT_DIRECTORY.parent
PEER_ENVIRONMENT_DIRECTORY = SCRIPT_DIRECTORY.parents[2] / "build" / "peers"
BERT_MODEL = "google-bert/bert-base-cased"
GPT2_MODEL = "openai-community/gpt2"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
# Each workload's model, peer library and target speedup.
SETTINGS_BY_WORKLOAD = {
    "pll": (BERT_MODEL, "minicons", 3.3),
    "causal": (GPT2_MODEL, "minicons", 4.5),
    "accuracy": (GPT2_MODEL, "minicons", 6),
    "integrated": (BERT_MODEL, "Captum", 2.5),
    "representations": (BERT_MODEL, "transformers", 2),
    "hans": (NLI_MODEL, "transformers", 2),
    "occlusion": (BERT_MODEL, "transformers", 2),
    "reduction": (BERT_MODEL, "transformers", 2),
    "heads": (BERT_MODEL, "transformers", 3),
    "grid20": (BERT_MODEL, "BertViz", 2),
    "grid200": (BERT_MODEL, "BertViz", 2),
}
# The number of timed sentences, for the workloads whose sentences are generated.
SENTENCE_COUNTS_BY_WORKLOAD = {"integrated": 4, "occlusion": 20, "reduction": 2, "heads": 2, "grid20": 15, "grid200": 2}


def read_blimp_pairs(paths):
    """Return the grammatical and the ungrammatical sentence of each item in the BLiMP files at `paths`."""
    records = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    return [[record["sentence_good"], record["sentence_bad"]] for record in records]


def sample_inputs(workload, seed):
    """Return the warm-up items, on which the peer's batch size is also chosen, and the timed items."""
    rng = random.Random(seed)
    paradigm_paths = sorted((DATA_DIRECTORY / "blimp/data").iterdir())
    if workload == "pll":
        texts = [text for pair in rng.sample(read_blimp_pairs(paradigm_paths), 56) for text in pair]
        return texts[:16], texts[16:]
    if workload in ("causal", "accuracy"):
        return rng.sample(read_blimp_pairs(paradigm_paths), 128), read_blimp_pairs(rng.sample(paradigm_paths, 2))
    if workload == "representations":
        corpus = read_corpus_file(DATA_DIRECTORY / "ud/en_ewt/en_ewt-ud-test.conllu")
        corpus_texts = [annotated_sentence.sentence.text for annotated_sentence in corpus.sentences]
        # `Sentence.typed` would read a run of underscores as a blank.
        texts = rng.sample([text for text in corpus_texts if "__" not in text], 1128)
        return texts[:128], texts[128:]
    if workload == "hans":
        examples = read_examples(DATA_DIRECTORY / "hans/sample_3000/sampled.jsonl").items
        pairs = [[example.text, example.second_text] for example in rng.sample(examples, 1756)]
        return pairs[:256], pairs[256:]
    word_count = 200 if workload == "grid200" else 20
    texts = list(islice(generate_sentences(word_count), seed, seed + SENTENCE_COUNTS_BY_WORKLOAD[workload] + 1))
    if not workload.startswith("grid"):
        texts = [f"{text[:-1].rpartition(' ')[0]} [MASK]." for text in texts]
    return texts[:1], texts[1:]


def run_job(python_path, script_name, job, **extra_environment):
    """Run `job` with one side's script, in a new process with an empty cache, and return the arrays that it saves."""
    with tempfile.TemporaryDirectory() as home_directory:
        job_path = Path(home_directory) / "job.json"
        job_path.write_text(json.dumps(job))
        environment = os.environ | {"BERTOLOGY_HOME": home_directory, "PYTHONPATH": str(BENCHMARK_DIRECTORY)}
        command = [python_path, SCRIPT_DIRECTORY / script_name, job_path]
        subprocess.run(command, env=environment | extra_environment, check=True)
        return dict(np.load(job_path.with_suffix(".npz")))


def prepare_peer_environment():
    """Create the peers' virtual environment if necessary, install requirements.txt, and return its interpreter."""
    python_path = PEER_ENVIRONMENT_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python_path.exists():
        venv.create(PEER_ENVIRONMENT_DIRECTORY, with_pip=True)
    subprocess.run([python_path, "-m", "pip", "install", "-q", "-r", SCRIPT_DIRECTORY / "requirements.txt"], check=True)
    return python_path


def compare_workload(workload, peer_python_path, seed):
    """Run `workload` with its peer, with the autotuned matmul and with torch's, and print a table row."""
    model_name, peer_name, target_speedup = SETTINGS_BY_WORKLOAD[workload]
    warmup_items, timed_items = sample_inputs(workload, seed)
    job = {
        "workload": workload.rstrip("0123456789"),
        "model_directory": str(locate_model(model_name).directory),
        "warmup_items": warmup_items,
        "timed_items": timed_items,
    }
    peer_run = run_job(peer_python_path, "theirs.py", job)
    autotuned_run = run_job(sys.executable, "ours.py", job)
    untuned_run = run_job(sys.executable, "ours.py", job, BERTOLOGY_PRODUCT="plain")
    max_difference = max(np.nanmax(np.abs(run["values"] - peer_run["values"])) for run in (autotuned_run, untuned_run))
    cells = [
        workload,
        f"{peer_name} {peer_run['seconds']:.2f} s ({peer_run['batch_size']})",
        f"{autotuned_run['seconds']:.2f} s",
        f"{peer_run['seconds'] / autotuned_run['seconds']:.2f}×",
        f"{target_speedup}×",
        f"{peer_run['seconds'] / untuned_run['seconds']:.2f}×",
        f"{autotuned_run['matmul_utilization']:.0%}",
        f"{autotuned_run['peak_megabytes']:.0f}, {peer_run['peak_megabytes']:.0f}",
        f"{max_difference:.0e}",
    ]
    print(*cells, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    workloads = list(SETTINGS_BY_WORKLOAD)
    parser.add_argument("workloads", nargs="*", default=workloads, metavar="WORKLOAD", help=", ".join(workloads))
    parser.add_argument("--python", help="of an environment with requirements.txt (default: one is made in build/)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    peer_python_path = options.python or prepare_peer_environment()
    print("work | peer (batch) | ours | ratio | target | with plain product | of limit | MB ours, peer | difference")
    for workload in options.workloads:
        compare_workload(workload, peer_python_path, options.seed)


if __name__ == "__main__":
    sys.path.append(str(BENCHMARK_DIRECTORY))
    configure_process([])
    main()
