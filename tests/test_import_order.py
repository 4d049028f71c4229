"""Lazily imported libraries load in any order that a script can cause."""

import subprocess
import sys

IMPORT_SCRIPT = """
from bertology_gui.analyses.input_reduction import ReductionRequest
ReductionRequest("The owl ___ mice.", beam_size=2)
import PySide6.QtCore
import bertology_gui.probes.schema
"""


def test_schemas_load_after_a_request_and_then_qt():
    process = subprocess.run([sys.executable, "-c", IMPORT_SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
