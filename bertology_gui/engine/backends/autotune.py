"""Choosing the fastest of several kernels. The choice is stored, so that later runs have identical rounding."""

import hashlib
import platform
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import torch
from torch import Tensor

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write
from bertology_gui.formats.paths import get_autotune_cache_directory

# Each kernel's name, and a function that runs it on sample inputs. The first is the default and the reference.
KernelBenchmarks = Mapping[str, Callable[[], Tensor]]

_REPEAT_COUNT = 3
_RELATIVE_TOLERANCE = 1e-4
_MIN_SPEEDUP = 1.03


def _benchmark_kernels(candidates: KernelBenchmarks) -> str:
    """Time the candidates that are available and correct, and return the name of the fastest."""
    default_name, *alternative_names = candidates
    expected_output = candidates[default_name]()
    durations_by_name: dict[str, list[float]] = {default_name: []}
    for name in alternative_names:
        with suppress(AttributeError, RuntimeError):
            if torch.allclose(candidates[name](), expected_output, rtol=_RELATIVE_TOLERANCE):
                durations_by_name[name] = []
    for _ in range(_REPEAT_COUNT):
        for name, durations in durations_by_name.items():
            start_time = time.perf_counter()
            candidates[name]()
            durations.append(time.perf_counter() - start_time)
    costs_by_name = {name: min(durations) for name, durations in durations_by_name.items()}
    costs_by_name[default_name] /= _MIN_SPEEDUP
    return min(costs_by_name, key=lambda name: costs_by_name[name])


def select_fastest_kernel(cache_key: str, build_candidates: Callable[[], KernelBenchmarks]) -> str:
    """Return the first candidate's name, unless another is available, matches its output and is clearly faster.

    The result is stored under `cache_key` and a description of this computer. `build_candidates` is called on a miss.
    """
    host_key = platform.node(), torch.__version__, torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    cache_path = get_autotune_cache_directory() / hashlib.sha256(repr((cache_key, host_key)).encode()).hexdigest()[:16]
    with suppress(OSError):
        return cache_path.read_text("ascii", "replace")
    with torch.no_grad():
        kernel_name = _benchmark_kernels(build_candidates())
    with suppress(OSError, InputError):
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(cache_path) as temporary_path:
            temporary_path.write_text(kernel_name, "ascii")
    return kernel_name
