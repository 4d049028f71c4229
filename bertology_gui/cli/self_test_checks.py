"""The self-test's checks. Each raises an exception on failure, and reads and writes in the working directory."""

import csv
import io
import math
import shlex
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from bertology_gui.cli.output import INTERRUPTED_STATUS
from bertology_gui.cli.self_test_cases import (
    FILE_AND_LIBRARY_COMMANDS,
    TINY_MODELS_BY_NAME,
    VOCABULARY,
    TinyModelConfig,
    list_analysis_commands,
)
from bertology_gui.engine.architectures import ArchitectureSpec
from bertology_gui.engine.hub.library import DEFAULT_MODEL, list_models
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.engine.tiny_models import matches_reference_model, save_tiny_model

# Runs a command's arguments and returns its exit status.
type CommandRunner = Callable[[list[str]], int]

CLOZE_SENTENCE = "The keys to the cabinet ___ on the table."
# Computed with unmodified transformers and the default model.
EXPECTED_PROBABILITIES_BY_WORD = {"were": 0.702615, "are": 0.0200104, "is": 0.000180771}
_TREE_SENTENCE = "The owl caught a mouse."
# Each word's head, counted from 1, and relation.
_EXPECTED_ARCS = ["2 det", "3 nsubj", "0 root", "5 det", "3 obj", "3 punct"]

# Bytes that a correctly written file contains.
_SIGNATURES_BY_SUFFIX = {
    ".svg": b"</text>",
    ".pdf": b"%PDF",
    ".png": b"\x89PNG",
    ".xlsx": b"xl/workbook.xml",
    ".tex": b"\\depedge",
    ".conllu": b"\troot\t",
    ".R": b"lmer(",
    ".bertology-pack": b"model.safetensors",
}


class CheckFailed(Exception):
    """A check failed. The report shows the message, without a traceback."""


class CheckSkipped(Exception):
    """A check does not apply to this computer. The message gives the reason."""


class SelfTestCheck(NamedTuple):
    """One line of the report, under the heading `group`. `run` may return details to print below `title`."""

    group: str
    title: str
    run: Callable[[], object]


def _capture_table(run_command: CommandRunner, arguments: list[str]) -> list[dict[str, str]]:
    """Run a command and return the rows that it prints. If it fails, raise CheckFailed with its standard error."""
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        try:
            exit_status = run_command(arguments)
        except SystemExit as usage_error:
            raise CheckFailed(stderr.getvalue().strip()) from usage_error
    if exit_status == INTERRUPTED_STATUS:
        raise KeyboardInterrupt
    if exit_status != 0:
        raise CheckFailed(stderr.getvalue().strip())
    return list(csv.DictReader(stdout.getvalue().splitlines()))


def _check_command(run_command: CommandRunner, arguments: list[str]) -> None:
    """Check that a command succeeds, and that any file it saves to --out has the signature of its format."""
    _capture_table(run_command, arguments)
    if "--out" not in arguments:
        return
    output_path = Path(arguments[arguments.index("--out") + 1])
    signature = _SIGNATURES_BY_SUFFIX[output_path.suffix]
    if signature not in output_path.read_bytes():
        raise CheckFailed(f"{output_path} was not written properly: it does not contain {signature!r}.")


def _check_analysis(run_command: CommandRunner, arguments: list[str]) -> None:
    """Run an analysis twice: check that its table has rows and only finite numbers, then that its figure is saved."""
    rows = _capture_table(run_command, arguments)
    if not rows:
        raise CheckFailed("The table is empty.")
    for row in rows:
        for column, cell in row.items():
            if cell in ("nan", "inf", "-inf"):
                raise CheckFailed(f"The column “{column}” must hold finite numbers; got {cell}.")
    Path("figure.svg").unlink(missing_ok=True)
    _check_command(run_command, [*arguments, "--out", "figure.svg"])


def _check_architecture(directory_name: str, config: TinyModelConfig) -> str:
    """Save a tiny model and compare the engine's output with transformers'. Return the engine's fallback messages."""
    save_tiny_model(Path(directory_name), config.model_type, config.architecture, VOCABULARY, config.labels)
    fallback_messages: list[str] = []
    engine = Engine(directory_name, on_fallback=fallback_messages.append)
    if not matches_reference_model(engine, "The old owl hunts voles."):
        raise CheckFailed(
            "Its numbers differ from those of plain transformers. Do not trust results from this computer."
        )
    return " ".join(fallback_messages)


def _check_download_support() -> None:
    """Import the download modules and create an HTTP client, which loads TLS support. No connection is made."""
    resolve_name("bertology_gui.engine.hub.download")
    resolve_name("bertology_gui.storage.corpus_download:httpx2.Client")().close()


def _check_prediction(run_command: CommandRunner, model_directory: str) -> None:
    """Check the default model's probabilities for `CLOZE_SENTENCE`, to a relative tolerance of 0.1%."""
    arguments = ["predict", CLOZE_SENTENCE, "--model", model_directory, "--candidates", *EXPECTED_PROBABILITIES_BY_WORD]
    probabilities_by_word = {row["word"]: float(row["probability"]) for row in _capture_table(run_command, arguments)}
    for word, expected_probability in EXPECTED_PROBABILITIES_BY_WORD.items():
        probability = probabilities_by_word[word]
        if not math.isclose(probability, expected_probability, rel_tol=1e-3):
            raise CheckFailed(
                f"“{word}” has probability {probability:.6g}, but should have {expected_probability:.6g}."
            )


def _check_tree(run_command: CommandRunner, model_directory: str) -> None:
    """Check the dependency tree that the default model's built-in probes predict."""
    rows = _capture_table(run_command, ["tree", _TREE_SENTENCE, "--model", model_directory])
    arcs = [f"{row['head']} {row['relation']}" for row in rows]
    if arcs != _EXPECTED_ARCS:
        raise CheckFailed(
            f"The heads in “{_TREE_SENTENCE}” are {', '.join(arcs)}, but should be {', '.join(_EXPECTED_ARCS)}."
        )


def _skip_default_model() -> None:
    raise CheckSkipped("It is not on this computer. Add it in File → Model Library.")


def _list_default_model_checks(run_command: CommandRunner) -> list[SelfTestCheck]:
    group = "The default model"
    # `locate_model` is avoided, since it would record in the user's library that it has verified a pack.
    model_entry = next(entry for entry in list_models() if entry.name == DEFAULT_MODEL)
    if model_entry.directory is None:
        return [SelfTestCheck(group, model_entry.title, _skip_default_model)]
    model_directory = str(model_entry.directory.absolute())
    checks = []
    if model_entry.packed_item:
        title = "The files in its pack match their checksums"
        checks.append(SelfTestCheck(group, title, model_entry.packed_item.verify_files))
    title = f"{model_entry.title} gives the known probabilities"
    checks.append(SelfTestCheck(group, title, partial(_check_prediction, run_command, model_directory)))
    title = "Its probes give the known tree"
    checks.append(SelfTestCheck(group, title, partial(_check_tree, run_command, model_directory)))
    return checks


def _format_architecture_title(architecture: ArchitectureSpec) -> str:
    if architecture.task and not architecture.has_decoder:
        return f"{architecture.title} for {architecture.task.name.lower()}"
    return architecture.title


def list_checks(run_command: CommandRunner) -> list[SelfTestCheck]:
    """Return the checks in running order.

    Call this before BERTOLOGY_HOME is changed, since it looks up the default model in the user's library.
    """
    checks = []
    for name, config in TINY_MODELS_BY_NAME.items():
        run_check: Callable[[], object] = partial(_check_architecture, f"tiny-{name}", config)
        checks.append(SelfTestCheck("Architectures", _format_architecture_title(config.architecture), run_check))
    for command_line in list_analysis_commands():
        run_check = partial(_check_analysis, run_command, shlex.split(command_line))
        checks.append(SelfTestCheck("Analyses, on tiny models", command_line, run_check))
    group = "Files and libraries"
    for command_line in FILE_AND_LIBRARY_COMMANDS:
        run_check = partial(_check_command, run_command, shlex.split(command_line))
        checks.append(SelfTestCheck(group, command_line, run_check))
    checks.append(SelfTestCheck(group, "The parts for downloading (no connection is made)", _check_download_support))
    return checks + _list_default_model_checks(run_command)
