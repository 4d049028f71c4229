"""The engine loads without scipy, and transformers can still use it afterwards."""

import subprocess
import sys

_PROGRAM = """
import sys
import bertology_gui.engine.core
import transformers.modeling_utils
from transformers.loss.loss_for_object_detection import linear_sum_assignment

print("scipy.optimize" in sys.modules, *linear_sum_assignment([[2, 1], [1, 2]])[1], "scipy.optimize" in sys.modules)
"""


def test_scipy_optimize_is_imported_on_first_use():
    process = subprocess.run([sys.executable, "-c", _PROGRAM], capture_output=True, text=True)
    assert process.stdout.split() == ["False", "1", "0", "True"], process.stderr
