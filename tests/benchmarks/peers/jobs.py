"""The job that compare.py passes to ours.py or theirs.py, and the file of results. It runs in either environment."""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np

JOB_PATH = Path(sys.argv[1])
JOB = json.loads(JOB_PATH.read_text())
TARGET_WORD = "bridge"
FOIL_WORD = "river"
INTEGRATION_STEP_COUNT = 32
BEAM_SIZE = 5


def measure_call(function, *arguments):
    """Return the seconds that the call takes, and its return value."""
    start_time = time.perf_counter()
    return_value = function(*arguments)
    return time.perf_counter() - start_time, return_value


def save_results(seconds, values_by_item, **extra_fields):
    """Save the time, the flattened values and this process's peak memory beside the job's file."""
    # ru_maxrss is in bytes on macOS, and in kilobytes elsewhere.
    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte
    values = np.concatenate([np.ravel(item_values) for item_values in values_by_item]).astype(float)
    np.savez(
        JOB_PATH.with_suffix(".npz"), seconds=seconds, values=values, peak_megabytes=peak_megabytes, **extra_fields
    )
