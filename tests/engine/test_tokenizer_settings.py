"""Tokenizer settings that tokenizer_config.json omits."""

import json
import shutil

import pytest

from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError


@pytest.fixture
def copy_without_config(create_tiny_model, tmp_path):
    def copy_model(*arguments):
        ignore_config = shutil.ignore_patterns("tokenizer_config.json")
        return shutil.copytree(create_tiny_model(*arguments), tmp_path / "model", ignore=ignore_config)

    return copy_model


def replace_tokenizer_with_vocabulary(model_directory):
    path = model_directory / "tokenizer.json"
    vocabulary = json.loads(path.read_bytes())["model"]["vocab"]
    lines = "".join(f"{token}\n" for token in sorted(vocabulary, key=vocabulary.get))
    (model_directory / "vocab.txt").write_text(lines, encoding="utf-8")
    path.unlink()


def encode_text(model_directory, text):
    return Engine(str(model_directory)).tokenizer.encode_word(text, follows_space=False)


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta", "xlm-roberta", "gpt2"])
def test_tokenizer_json_supplies_the_settings_of_a_missing_config(copy_without_config, load_tiny_engine, model_type):
    assert Engine(str(copy_without_config(model_type))).fingerprint == load_tiny_engine(model_type).fingerprint


def test_tokenizer_json_supplies_a_setting_that_the_config_omits(copy_without_config, load_tiny_engine):
    model_directory = copy_without_config("bert")
    (model_directory / "tokenizer_config.json").write_text('{"model_max_length": 64}')
    assert Engine(str(model_directory)).fingerprint == load_tiny_engine("bert").fingerprint


def test_the_config_overrides_tokenizer_json(copy_without_config, load_tiny_engine):
    model_directory = copy_without_config("bert")
    (model_directory / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert encode_text(model_directory, "The") == load_tiny_engine("bert").tokenizer.encode_word(
        "the", follows_space=False
    )


@pytest.mark.parametrize("normalizer", [None, {"type": "NFC"}])
def test_custom_saved_normalizer_is_preserved(copy_without_config, load_tiny_engine, normalizer):
    path = copy_without_config("bert") / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"normalizer": normalizer}))
    assert encode_text(path.parent, "The") == load_tiny_engine("bert").tokenizer.encode_word("The", follows_space=False)


def test_cased_vocabulary_alone_is_rejected_until_do_lower_case_is_set(copy_without_config, load_tiny_engine):
    model_directory = copy_without_config("bert")
    replace_tokenizer_with_vocabulary(model_directory)
    with pytest.raises(InputError, match="do_lower_case"):
        Engine(str(model_directory))
    (model_directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert Engine(str(model_directory)).fingerprint == load_tiny_engine("bert").fingerprint


def test_an_uncased_vocabulary_alone_is_sufficient(copy_without_config, load_tiny_engine):
    model_directory = copy_without_config("distilbert")
    replace_tokenizer_with_vocabulary(model_directory)
    assert Engine(str(model_directory)).fingerprint == load_tiny_engine("distilbert").fingerprint


def test_class_defaults_that_contradict_tokenizer_json_are_rejected(copy_without_config):
    path = copy_without_config("gpt2") / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"normalizer": {"type": "Lowercase"}}))
    with pytest.raises(InputError, match=r"has no tokenizer_config\.json"):
        Engine(str(path.parent))
