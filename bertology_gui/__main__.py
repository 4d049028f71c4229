"""The entry point. It configures the process, which no other module does, and starts the window or a command."""

import gc
import io
import os
import sys
from pathlib import Path

from bertology_gui.formats.paths import get_config_directory
lazy from bertology_gui.app.launch import run_window
lazy from bertology_gui.cli.main import run_command

_DEFAULT_ENVIRONMENT = {
    "PYTORCH_ENABLE_MPS_FALLBACK": "1",
    # numpy's idle threads spin, and take the cores from torch's.
    "OPENBLAS_NUM_THREADS": "1",
    # oneDNN caches compiled code for each input shape. With the default of 1,024 shapes, that grows to 400 MB.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "LRU_CACHE_CAPACITY": "64",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


def configure_libraries() -> None:
    """Set process-wide defaults. Call this before numpy, torch, transformers or huggingface_hub is imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    for name, value in _DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # Nothing is compiled for the GPU, and triton, which torch would import, prints a page of errors at every exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def _configure_streams() -> None:
    """Make the standard streams UTF-8. A windowed build has none, so its output goes to a log file."""
    if sys.stdout is None or sys.stderr is None:
        get_config_directory().mkdir(parents=True, exist_ok=True)
        log_file = (get_config_directory() / "bertology.log").open("w", encoding="utf-8")
        sys.stdout = log_file
        sys.stderr = log_file
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def configure_process(arguments: list[str]) -> None:
    """Configure the libraries and streams, and disable hub access unless `arguments` request a model download."""
    if arguments[:2] != ["models", "add"]:
        os.environ["HF_HUB_OFFLINE"] = "1"
    configure_libraries()
    _configure_streams()


def main() -> int:
    arguments = sys.argv[1:]
    configure_process(arguments)
    is_document = len(arguments) == 1 and Path(arguments[0]).suffix.lower().startswith(".bertology")
    if arguments and not is_document:
        return run_command(arguments)
    # The window collects garbage on a timer, and importing it creates none.
    gc.disable()
    return run_window(Path(arguments[0]) if is_document else None)


if __name__ == "__main__":
    sys.exit(main())
