"""Times probing on all of EWT beside one pass of transformers, and measures its memory. Needs ../shared/data.

python tests/benchmarks/probing.py speed    15 to 30 minutes, and 11 GB of disk
python tests/benchmarks/probing.py memory   on ten times EWT; 20 to 60 minutes, and 20 GB of disk
"""

import re
import sys
import time
from functools import partial

from harness import DATA_DIRECTORY, MODULE_ARGUMENTS, measure_command, run_benchmarks, use_temporary_home
lazy import torch
lazy import transformers

lazy from bertology_gui.engine.hub.library import locate_model

EWT_DIRECTORY = DATA_DIRECTORY / "ud" / "en_ewt"
MODEL_NAME = "google-bert/bert-base-cased"
REFERENCE_BATCH_SIZE = 32

# At ten times EWT the linear layers would take hours but little memory, so this stub copies their input instead.
STUBBED_MATMUL_PROGRAM = """
from bertology_gui.__main__ import configure_process, main
configure_process([])
from bertology_gui.engine.backends.matmul import FastLinear
FastLinear.forward = lambda self, inputs: inputs.repeat(1, 1, 4)[..., : len(self.weight)].contiguous()
raise SystemExit(main())
"""


def measure_probe_command(title, corpus_path, *flags, interpreter_arguments=MODULE_ARGUMENTS):
    """Run `probe`, print its time, peak memory and scores by layer, and return its time in seconds."""
    measurement = measure_command("probe", "--file", corpus_path, *flags, interpreter_arguments=interpreter_arguments)
    scores = " ".join(f"{100 * float(line.split(',')[1]):.1f}" for line in measurement.stdout.splitlines()[1:])
    print(f"{title}: {measurement.seconds:.1f} s, {measurement.peak_gigabytes:.2f} GB; by layer {scores}", flush=True)
    return measurement.seconds


def measure_reference_pass():
    """Return the seconds that transformers takes for EWT in length-sorted batches, without loading or storing."""
    model_directory = locate_model(MODEL_NAME).directory
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_directory)
    model = transformers.AutoModel.from_pretrained(model_directory)
    texts = []
    for path in EWT_DIRECTORY.glob("*.conllu"):
        texts += re.findall("^# text = (.*)", path.read_text("utf-8"), re.M)
    start_time = time.monotonic()
    sequences = sorted(tokenizer(texts).input_ids, key=len)
    with torch.inference_mode():
        for start in range(0, len(sequences), REFERENCE_BATCH_SIZE):
            batch = tokenizer.pad({"input_ids": sequences[start : start + REFERENCE_BATCH_SIZE]}, return_tensors="pt")
            model(**batch, output_hidden_states=True)
    return time.monotonic() - start_time


def measure_speed():
    """Time a preview, a first task with an empty cache, and two tasks from the cache."""
    measure_probe_command("Quick look", EWT_DIRECTORY, "--quick")
    measure_command("cache", "--clear")
    uncached_seconds = measure_probe_command("UPOS with control", EWT_DIRECTORY)
    cached_durations = [
        measure_probe_command(f"Then {task}", EWT_DIRECTORY, "--task", task) for task in ("Number", "deprel")
    ]
    reference_seconds = measure_reference_pass()
    print(f"Plain pass: {reference_seconds:.1f} s. First task / plain: {uncached_seconds / reference_seconds:.2f}.")
    print("Later tasks / first:", *(f"{seconds / uncached_seconds:.2f}" for seconds in cached_durations))
    print("Later tasks / plain:", *(f"{seconds / reference_seconds:.2f}" for seconds in cached_durations))


def measure_memory(temporary_directory):
    """Measure the peak memory of probing on ten copies of EWT."""
    conllu_text = "".join(path.read_text("utf-8") for path in sorted(EWT_DIRECTORY.glob("*.conllu")))
    last_word_pattern = re.compile(r"^(\d+\t[^\t]+)(?=\t.*\n\n)", re.M)
    corpus_path = temporary_directory / "tenfold.conllu"
    with corpus_path.open("w", encoding="utf-8") as file:
        for copy_index in range(10):
            # A different last word keeps each copy from being dropped as a duplicate or found in the cache.
            file.write(last_word_pattern.sub(rf"\g<1>{copy_index}", conllu_text))
    measure_probe_command("Ten times EWT", corpus_path, interpreter_arguments=("-c", STUBBED_MATMUL_PROGRAM))


if __name__ == "__main__":
    with use_temporary_home() as home_directory:
        run_benchmarks({"speed": measure_speed, "memory": partial(measure_memory, home_directory)}, [sys.argv[1]])
