"""Used as a library, the package changes no process-wide setting, prints nothing and opens no connection."""

import json
import os
import shutil
import subprocess
import sys

import transformers

# Third-party libraries configure their own loggers and warnings on import, so they are imported before the snapshot.
SIDE_EFFECT_SCRIPT = """
import importlib, json, logging, os, pkgutil, sys, warnings

network_calls = []

def block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        network_calls.append(event)
        raise OSError("The test allows no network access.")

sys.addaudithook(block_network)

import huggingface_hub, networkx, pydantic, pyqtgraph, scipy.stats, transformers.modeling_utils

loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]

def capture_settings():
    return {
        "environment": dict(os.environ),
        "log_levels": {logger.name: logger.level for logger in loggers},
        "warning_filters": [repr(entry) for entry in warnings.filters],
        "blocked_modules": [name for name, module in sys.modules.items() if module is None],
        "shows_progress_bars": transformers.logging.is_progress_bar_enabled(),
    }

snapshots = [capture_settings()]

import bertology_gui

for module in pkgutil.walk_packages(bertology_gui.__path__, "bertology_gui."):
    importlib.import_module(module.name)
snapshots.append(capture_settings())

from bertology_gui.analyses import prediction
from bertology_gui.engine.core import Engine
from bertology_gui.text.sentence import Sentence

for model_directory in sys.argv[2:]:
    engine = Engine(model_directory, "cpu")
prediction.run(engine, prediction.PredictionRequest(Sentence.typed("Owls ___ voles.")))
snapshots.append(capture_settings())

with open(sys.argv[1], "w") as stream:
    json.dump([snapshots, network_calls], stream)
"""
INHERITED_VARIABLES = {"PATH", "PYTHONPATH", "HOME", "USERPROFILE", "USERNAME", "SYSTEMROOT", "BERTOLOGY_HOME"}


def test_importing_modules_and_loading_models_has_no_side_effects(create_tiny_model, tmp_path):
    report_path = tmp_path / "report.json"
    # transformers would print a load report for this checkpoint, which has no head.
    headless_directory = shutil.copytree(create_tiny_model("bert"), tmp_path / "headless")
    transformers.AutoModel.from_pretrained(create_tiny_model("bert")).save_pretrained(headless_directory)
    process = subprocess.run(
        [sys.executable, "-c", SIDE_EFFECT_SCRIPT, report_path, headless_directory, create_tiny_model("xlm-roberta")],
        env={name: value for name, value in os.environ.items() if name in INHERITED_VARIABLES},
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    (initial_settings, settings_after_import, settings_after_loading), network_calls = json.loads(
        report_path.read_text()
    )
    assert settings_after_import == initial_settings
    assert settings_after_loading == initial_settings
    assert network_calls == []
