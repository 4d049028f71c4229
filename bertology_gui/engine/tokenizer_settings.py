"""Tokenizer settings that tokenizer_config.json omits, for which transformers would use its class's defaults."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer

from bertology_gui.errors import InputError

_CONFIG_NAME = "tokenizer_config.json"
# Each key of tokenizer_config.json, and the corresponding attribute of BertNormalizer.
_NORMALIZER_ATTRIBUTES = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_SAMPLE_TEXT = "Naïve Zoë isn't (yet) 42, 猫. The Owls hunted 1,000 voles."


def complete_settings(tokenizer: Any, model_directory: Path) -> None:
    """Take omitted settings from tokenizer.json, and raise InputError if the tokenization remains ambiguous."""
    config_path = model_directory / _CONFIG_NAME
    tokenizer_path = model_directory / "tokenizer.json"
    config = json.loads(config_path.read_bytes()) if config_path.is_file() else {}
    backend_tokenizer = tokenizer.backend_tokenizer
    if isinstance(backend_tokenizer.normalizer, BertNormalizer):
        if tokenizer_path.is_file():
            _complete_normalizer(backend_tokenizer, config, _read_normalizer(tokenizer_path))
        elif "do_lower_case" not in config:
            _check_vocabulary_is_uncased(backend_tokenizer, config_path)
    if tokenizer_path.is_file() and not config:
        _check_matches_saved_tokenizer(backend_tokenizer, tokenizer_path)


def _read_normalizer(tokenizer_path: Path) -> Any:
    """Return the normalizer of a tokenizer.json without building its vocabulary, which would block the window."""
    normalizer = json.loads(tokenizer_path.read_bytes()).get("normalizer")
    empty_model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    return Tokenizer.from_str(json.dumps({"normalizer": normalizer, "model": empty_model})).normalizer


def _complete_normalizer(backend_tokenizer: Tokenizer, config: dict[str, Any], saved_normalizer: Any) -> None:
    """Copy the settings of `saved_normalizer` that `config` does not override."""
    if isinstance(saved_normalizer, BertNormalizer):
        for key, attribute in _NORMALIZER_ATTRIBUTES.items():
            if key not in config:
                setattr(backend_tokenizer.normalizer, attribute, getattr(saved_normalizer, attribute))
    elif "do_lower_case" not in config:
        backend_tokenizer.normalizer = saved_normalizer


def _check_vocabulary_is_uncased(backend_tokenizer: Tokenizer, config_path: Path) -> None:
    """Raise InputError if the vocabulary has capitals or accents.

    Capitals do not prove that a model is cased: some were trained on lower-cased text with a cased vocabulary.
    """
    normalizer = BertNormalizer(
        clean_text=False,
        handle_chinese_chars=False,
        strip_accents=backend_tokenizer.normalizer.strip_accents,
        lowercase=True,
    )
    for token in backend_tokenizer.get_vocab(with_added_tokens=False):
        is_reserved = token.startswith(("[", "<")) and token.endswith(("]", ">"))
        if not is_reserved and normalizer.normalize_str(token) != token:
            raise InputError(
                "The model's vocabulary has capitals or accents, but its files do not say whether text is lower-cased. "
                f'Copy the model\'s own {_CONFIG_NAME} to {config_path}, or write {{"do_lower_case": false}} in that '
                "file if the model is cased, and true if it is not."
            )


def _check_matches_saved_tokenizer(backend_tokenizer: Tokenizer, tokenizer_path: Path) -> None:
    """Raise InputError if the tokenizer at `tokenizer_path` tokenizes a sample text differently."""
    saved_tokenizer = Tokenizer.from_file(str(tokenizer_path))
    for tokenizer in (saved_tokenizer, backend_tokenizer):
        tokenizer.no_padding()
        tokenizer.no_truncation()
    expected_ids = saved_tokenizer.encode(_SAMPLE_TEXT, add_special_tokens=False).ids
    if backend_tokenizer.encode(_SAMPLE_TEXT, add_special_tokens=False).ids != expected_ids:
        raise InputError(
            f"{tokenizer_path.parent} has no {_CONFIG_NAME}, and without it text is tokenised differently from "
            f"{tokenizer_path.name}. Copy that file into the directory, or download the model again."
        )
