"""Selecting a device, and checking that an accelerator's results match the CPU's."""

import numpy as np
import torch

from bertology_gui.engine.backends.packed_backend import PackedBackend
from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.errors import InputError
from bertology_gui.progress import NULL_PROGRESS

OUT_OF_MEMORY = "ran out of memory"
_TOLERANCE = 1e-3


def list_available_devices() -> list[str]:
    """Return the names of this computer's devices, fastest first."""
    availability_by_device = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [device for device, is_available in availability_by_device.items() if is_available]


def select_device(requested_device: str) -> str:
    """Return `requested_device`, or the fastest device for "auto". Raise InputError if it is not available."""
    device_names = list_available_devices()
    if requested_device == "auto":
        return device_names[0]
    if requested_device not in device_names:
        raise InputError(
            f"This computer has no {requested_device.upper()} device. Available: {', '.join(device_names)}."
        )
    return requested_device


def compute_sample_outputs(backend: PackedBackend, token_ids: list[int]) -> list[np.ndarray]:
    """Return the hidden states, attention weights, log probabilities and a gradient for a small padded batch."""
    short_ids = token_ids[: len(token_ids) // 2] + token_ids[-1:]
    long_input = ModelInput(tuple(token_ids), (0,) * len(token_ids))
    short_input = ModelInput(tuple(short_ids), (0,) * len(short_ids))
    queries = [LogProbQuery(long_input, 0, 0), LogProbQuery(short_input, 0, 0)]
    hidden_states, attention, *_ = backend.compute_trace(long_input, NULL_PROGRESS)
    _, (gradient,) = backend.compute_gradients([queries[:1]], [backend.embed_tokens(token_ids)], NULL_PROGRESS)
    return [hidden_states, attention, backend.compute_log_probs(queries, NULL_PROGRESS, [0]), gradient]


def are_outputs_close(expected_outputs: list[np.ndarray], actual_outputs: list[np.ndarray]) -> bool:
    """Return whether each pair of arrays agrees, within a tolerance scaled by the largest expected value."""
    return all(
        np.allclose(actual_output, expected_output, rtol=0, atol=_TOLERANCE * max(1, np.abs(expected_output).max()))
        for expected_output, actual_output in zip(expected_outputs, actual_outputs, strict=True)
    )


def describe_failure(error: Exception) -> str:
    """Return the cause of an accelerator's error, as the predicate of "The CUDA device …"."""
    if isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error):
        return OUT_OF_MEMORY
    return "lacks an operation that the model needs" if isinstance(error, NotImplementedError) else "reported an error"
