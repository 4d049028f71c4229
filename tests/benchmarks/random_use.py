"""Runs the random user of tests/random_user.py for many actions, on tiny models and the default one.

python tests/benchmarks/random_use.py [ACTION_COUNT] [SEED]
"""

import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

lazy from huggingface_hub import constants as hub_constants
lazy from PySide6.QtCore import Qt
lazy from PySide6.QtWidgets import QApplication
lazy from random_user import RandomUser

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.engine.hub.library import DEFAULT_MODEL, locate_model


def run_random_user(working_directory, action_count=10_000, seed=0):
    """Perform the actions and print a summary. Return the exit status, which is 1 if any action failed."""
    # The random user may delete models, so it gets an empty hub cache and a copy of the default model.
    snapshot_directory = locate_model(DEFAULT_MODEL).directory
    hub_constants.HF_HUB_CACHE = str(working_directory / "cache")
    model_directory = working_directory / snapshot_directory.parents[1].name.rpartition("--")[2]
    shutil.copytree(snapshot_directory, model_directory)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QApplication([])
    gc.disable()
    user = RandomUser(working_directory, seed, [str(model_directory)] * 2)
    user.run(action_count)
    failures_by_location = {failure.splitlines()[-3]: failure for failure in user.failures}
    print(*failures_by_location.values(), sep="\n")
    print(f"{len(user.failures)} failures.", dict(user.action_counts.most_common()))
    print("Longest wait: {:.1f} s, after {}".format(*user.longest_wait))
    print("MB, models and widgets, after each 250 actions:", *user.memory_samples)
    return 1 if user.failures else 0


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["BERTOLOGY_HOME"] = f"{temporary_directory}/home"
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.setdefault("QT_LOGGING_RULES", "*.warning=false")
        os.chdir(temporary_directory)
        configure_process([])
        sys.exit(run_random_user(Path(temporary_directory), *map(int, sys.argv[1:])))
