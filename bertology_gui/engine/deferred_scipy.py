"""Keeps transformers from importing scipy.optimize, which would add 0.3 s to every start."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MODULE_NAME = "scipy.optimize"


def _solve_assignment(*arguments: Any, **options: Any) -> Any:
    return import_module(_MODULE_NAME).linear_sum_assignment(*arguments, **options)


def import_loss_functions() -> None:
    """Import the loss functions that every model needs, such that those for object detection load scipy on use."""
    if _MODULE_NAME in sys.modules:
        return
    # What the losses import besides scipy comes first, so that the placeholder is visible for milliseconds only.
    import_module("transformers.image_transforms")
    placeholder = ModuleType(_MODULE_NAME)
    vars(placeholder)["linear_sum_assignment"] = _solve_assignment
    sys.modules[_MODULE_NAME] = placeholder
    try:
        import_module("transformers.loss.loss_utils")
    finally:
        del sys.modules[_MODULE_NAME]
