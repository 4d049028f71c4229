"""The `self-test` command: its coverage, its isolation from the user's files, and its report."""

import re
import socket
import tempfile
from argparse import _SubParsersAction
from pathlib import Path

import pytest
from support import ReferenceModel

from bertology_gui.cli import self_test, self_test_checks
from bertology_gui.cli.main import build_parser, run_command
from bertology_gui.cli.self_test_cases import (
    FILE_AND_LIBRARY_COMMANDS,
    SKIP_REASONS_BY_COMMAND,
    TINY_MODELS_BY_NAME,
    list_analysis_commands,
)
from bertology_gui.cli.self_test_checks import CLOZE_SENTENCE, EXPECTED_PROBABILITIES_BY_WORD, list_checks
from bertology_gui.engine.architectures import ARCHITECTURES, BART, ModelTask
from bertology_gui.engine.backends import matmul
from bertology_gui.formats.paths import get_data_directory


@pytest.fixture
def run_checks(capsys, monkeypatch):
    """A function that runs the checks whose titles have the given prefixes, and returns the exit status and report."""

    def run_selected_checks(*title_prefixes):
        checks = [check for check in list_checks(run_command) if check.title.startswith(title_prefixes)]
        monkeypatch.setattr(self_test, "list_checks", lambda _: checks)
        try:
            exit_status = run_command(["self-test"])
        except SystemExit as system_exit:
            exit_status = system_exit.code
        return exit_status, capsys.readouterr().out

    return run_selected_checks


def test_cases_cover_every_command_and_architecture():
    (commands,) = (action.choices for action in build_parser()._actions if isinstance(action, _SubParsersAction))
    command_lines = [*list_analysis_commands(), *FILE_AND_LIBRARY_COMMANDS]
    assert {line.split()[0] for line in command_lines} == set(commands) - set(SKIP_REASONS_BY_COMMAND)
    architectures = {config.architecture for config in TINY_MODELS_BY_NAME.values()}
    assert architectures >= {*ARCHITECTURES.values(), BART}
    assert {architecture.task for architecture in architectures} == {None, *ModelTask}


def test_passes_without_model_or_network_and_removes_temporary_files(run_checks, tmp_path, monkeypatch):
    connections = []
    data_directory = get_data_directory()
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: connections.append(address))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    exit_status, report = run_checks("")
    assert exit_status == 0, report
    # The two further checks import the libraries and the download modules.
    passed_count = len(TINY_MODELS_BY_NAME) + len(list_analysis_commands()) + len(FILE_AND_LIBRARY_COMMANDS) + 2
    assert f"{passed_count} passed, 0 failed, 1 skipped" in report
    assert "skipped bert-base-cased" in report
    assert connections == []
    # torch's optimisers create an empty cache directory.
    assert [path for path in tmp_path.iterdir() if not path.name.startswith("torchinductor")] == []
    assert (Path.cwd(), get_data_directory()) == (tmp_path, data_directory)


def test_expected_probabilities_match_the_reference_model(run_checks, bert_engine):
    reference_model = ReferenceModel(bert_engine)
    token_ids = reference_model.encode_text(CLOZE_SENTENCE)
    probabilities = reference_model.compute_log_probs(token_ids)[reference_model.find_slot_position(token_ids)].exp()
    probabilities_by_word = {
        word: probabilities[reference_model.encode_word(word)].item() for word in EXPECTED_PROBABILITIES_BY_WORD
    }
    assert probabilities_by_word == pytest.approx(EXPECTED_PROBABILITIES_BY_WORD, rel=1e-4)
    exit_status, report = run_checks("bert-base-cased", "Its probes")
    assert exit_status == 0
    assert "3 passed, 0 failed, 0 skipped" in report


def test_small_matmul_error_is_detected(run_checks, bert_engine, monkeypatch):
    apply_linear = matmul.apply_linear
    monkeypatch.setattr(matmul, "apply_linear", lambda *arguments: apply_linear(*arguments) * 1.002)
    exit_status, report = run_checks("BERT", "GPT-2", "BART", "bert-base-cased")
    assert exit_status == 1
    assert re.findall(r"FAILED +(\S+)", report) == ["BERT", "GPT-2", "BART", "BERT", "BERT", "bert-base-cased"]
    assert "Do not trust results from this computer" in report


def test_failures_are_reported_and_later_checks_still_run(run_checks, monkeypatch):
    failing_commands = ["predict Owls --model ./none", "predict --nonsense"]
    monkeypatch.setattr(self_test_checks, "list_analysis_commands", lambda: failing_commands)
    monkeypatch.setattr("bertology_gui.cli.models.run_list_command", lambda _: Path("missing.toml").stat())
    exit_status, report = run_checks("predict", "models", "cache")
    assert exit_status == 1
    for message in ("There is no model folder", "required: TEXT", "FileNotFoundError", "ok      cache", "3 failed"):
        assert message in report
