"""Downloading models from a mock hub."""

import pytest
from hub_server import MOCK_MODEL_NAME, MOCK_REVISION, WEIGHTS_FILE_NAME
from support import run_cli

from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import ModelNotInstalledError


def test_interrupted_download_is_not_used_and_resumes(mock_hub, load_tiny_engine):
    mock_hub.fault = "cut"
    process = run_cli("models", "add", MOCK_MODEL_NAME)
    assert process.returncode == 2
    assert "continues where it stopped" in process.stderr
    assert "Traceback" not in process.stderr
    with pytest.raises(ModelNotInstalledError):
        library.locate_model(MOCK_MODEL_NAME)

    mock_hub.fault = None
    mock_hub.request_log = []
    assert run_cli("models", "add", MOCK_MODEL_NAME).returncode == 0
    assert dict(mock_hub.request_log)[WEIGHTS_FILE_NAME] > 0
    assert "pytorch_model.bin" not in dict(mock_hub.request_log)
    engine = Engine(MOCK_MODEL_NAME)
    assert (engine.entry.revision, engine.fingerprint) == (MOCK_REVISION, load_tiny_engine("bert").fingerprint)

    assert run_cli("models", "remove", MOCK_MODEL_NAME).returncode == 0
    assert not library.get_repository_directory(MOCK_MODEL_NAME).exists()


def test_a_file_without_a_stated_size_is_downloaded_and_verified(mock_hub):
    mock_hub.unsized_names = {"tokenizer_config.json"}
    mock_hub.fault = "truncate unsized"
    assert "tokenizer_config.json arrived damaged" in run_cli("models", "add", MOCK_MODEL_NAME).stderr

    mock_hub.fault = None
    assert run_cli("models", "add", MOCK_MODEL_NAME).returncode == 0
    assert (
        library.locate_model(MOCK_MODEL_NAME).directory / "tokenizer_config.json"
    ).read_bytes() == mock_hub.contents_by_name["tokenizer_config.json"]


def test_corrupt_weights_are_deleted(mock_hub):
    mock_hub.fault = "spoil"
    assert "arrived damaged" in run_cli("models", "add", MOCK_MODEL_NAME).stderr
    assert not list(library.get_repository_directory(MOCK_MODEL_NAME).rglob(WEIGHTS_FILE_NAME))


def test_unsupported_model_is_rejected_before_its_weights_are_downloaded(mock_hub):
    mock_hub.contents_by_name["config.json"] = b'{"model_type": "t5"}'
    assert "not supported" in run_cli("models", "add", MOCK_MODEL_NAME).stderr
    assert WEIGHTS_FILE_NAME not in dict(mock_hub.request_log)


def test_unknown_model_name_is_reported(mock_hub):
    process = run_cli("models", "add", "someone/tinny")
    assert process.returncode == 2
    assert "no public model" in process.stderr
