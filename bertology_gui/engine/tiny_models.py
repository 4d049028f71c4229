"""Tiny random models of each architecture, and their comparison with unmodified transformers, for the self-test."""

import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from bertology_gui.engine import devices
from bertology_gui.engine.architectures import ArchitectureSpec
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub.model_directory import inspect_model_directory
from bertology_gui.engine.loading import silence_transformers
from bertology_gui.text.sentence import Sentence

_ALPHABET = string.ascii_letters + string.digits + string.punctuation
_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def _build_vocabulary(tokens: Sequence[str]) -> dict[str, int]:
    return {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}


def _build_wordpiece_options(words: Sequence[str]) -> dict[str, Any]:
    continuations = [f"##{character}" for character in _ALPHABET]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_ALPHABET, *continuations, *words]
    return {"vocab": _build_vocabulary(tokens), "do_lower_case": False}


def _build_bpe_options(words: Sequence[str], space_marker: str = "Ġ", alphabet: Sequence[str] = ()) -> dict[str, Any]:
    merges = list(
        dict.fromkeys((space_marker + word[:index], letter) for word in words for index, letter in enumerate(word))
    )
    tokens = [*_SPECIAL_TOKENS, *(alphabet or sorted(ByteLevel.alphabet())), *map("".join, merges)]
    return {"vocab": _build_vocabulary(tokens), "merges": merges}


def _build_llama_options(words: Sequence[str]) -> dict[str, Any]:
    return _build_bpe_options(words, "▁", [*_ALPHABET, "▁", "<0x0A>"])


def _build_unigram_options(words: Sequence[str]) -> dict[str, Any]:
    tokens = [*_SPECIAL_TOKENS, *_ALPHABET, "▁", *(f"▁{word}" for word in words)]
    return {"vocab": [(token, -1.0) for token in dict.fromkeys(tokens)]}


# Each architecture uses its own tokenizer class, so that the self-test detects one that a frozen build lacks.
_TOKENIZERS_BY_MODEL_TYPE: dict[str, tuple[str, Callable[[Sequence[str]], dict[str, Any]]]] = {
    "bert": ("BertTokenizer", _build_wordpiece_options),
    "distilbert": ("DistilBertTokenizer", _build_wordpiece_options),
    "roberta": ("RobertaTokenizer", _build_bpe_options),
    "xlm-roberta": ("XLMRobertaTokenizer", _build_unigram_options),
    "camembert": ("CamembertTokenizer", _build_unigram_options),
    "modernbert": ("RobertaTokenizer", _build_bpe_options),
    "gpt2": ("GPT2Tokenizer", _build_bpe_options),
    "gpt_neox": ("GPTNeoXTokenizer", _build_bpe_options),
    "llama": ("LlamaTokenizer", _build_llama_options),
    "bart": ("BartTokenizer", _build_bpe_options),
}
_BASE_CONFIG = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 512,
    "initializer_range": 0.2,
}
_CONFIG_OVERRIDES = {
    "distilbert": {"hidden_dim": 32},
    "bart": {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32},
}


@silence_transformers()
def save_tiny_model(
    model_directory: Path, model_type: str, architecture: ArchitectureSpec, words: Sequence[str], labels: Sequence[str]
) -> None:
    """Save a tiny random model whose vocabulary has `words`, and which splits any other word into characters."""
    tokenizer_class_name, build_tokenizer_options = _TOKENIZERS_BY_MODEL_TYPE[model_type]
    tokenizer = getattr(transformers, tokenizer_class_name)(**build_tokenizer_options(words))
    model_class = getattr(transformers, architecture.model_class_name)
    config = model_class.config_class(
        vocab_size=len(tokenizer),
        **_BASE_CONFIG,
        **_CONFIG_OVERRIDES.get(model_type, {}),
        **{f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("pad", "bos", "eos", "cls", "sep")},
        **({"id2label": dict(enumerate(labels))} if labels else {}),
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model_class(config).save_pretrained(model_directory)
    tokenizer.save_pretrained(model_directory)


@silence_transformers()
def matches_reference_model(engine: Engine, text: str) -> bool:
    """Return whether the engine's attention weights and logits for `text` match those of unmodified transformers."""
    model_directory = engine.entry.directory
    assert model_directory
    architecture = inspect_model_directory(model_directory)
    trace = engine.compute_trace(Sentence.typed(text))
    model_input = trace.encoding.model_input
    reference_model = getattr(transformers, architecture.model_class_name).from_pretrained(
        model_directory, attn_implementation="eager", local_files_only=True, use_kernels=False
    )
    with torch.no_grad():
        output = reference_model(torch.tensor([model_input.token_ids]), output_attentions=True)
    expected_attention = torch.cat(output.encoder_attentions if architecture.has_decoder else output.attentions)
    expected_logits = output.logits if "logits" in output else torch.cat([output.start_logits, output.end_logits])
    if engine.task:
        actual_logits = engine.compute_task_logits([model_input])[0]
    else:
        actual_logits = engine.compute_logits(
            [(model_input, position) for position in range(len(model_input.token_ids))]
        )
    return devices.are_outputs_close(
        [expected_attention.numpy(), expected_logits.numpy().ravel()], [trace.attention, np.ravel(actual_logits)]
    )


def describe_libraries() -> str:
    """Return the versions of torch and transformers, with the CPU instruction set that torch uses."""
    instruction_set = torch.backends.cpu.get_cpu_capability()
    return f"torch {torch.__version__} ({instruction_set}), transformers {transformers.__version__}"
