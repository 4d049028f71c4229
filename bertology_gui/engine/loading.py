"""Loading a model directory, without network access, pickles, remote code or silently initialized weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from bertology_gui.engine.architectures import ArchitectureSpec
from bertology_gui.engine.backends.attention import ATTENTION_IMPLEMENTATION
from bertology_gui.engine.backends.forward_pass import wrap_layers
from bertology_gui.engine.backends.log_probs import detach_output_projection
from bertology_gui.engine.backends.matmul import replace_slow_modules
from bertology_gui.engine.checkpoints import open_state_dict
from bertology_gui.engine.tokenizer_settings import complete_settings
from bertology_gui.errors import InputError


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Hide transformers' progress bars and load reports, and restore the caller's settings on exit."""

    def create_disabled_bar(factory: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return factory(*arguments, **options | {"disable": True})

    logger = transformers.logging.get_logger()
    previous_level = logger.level
    previous_hook = transformers.logging.set_tqdm_hook(create_disabled_bar)
    logger.setLevel(transformers.logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
        transformers.logging.set_tqdm_hook(previous_hook)


def _build_load_error(model_directory: Path, component: str, cause: object) -> InputError:
    first_line = str(cause).strip().partition("\n")[0]
    return InputError(
        f"The {component} in {model_directory} cannot be read ({first_line}). Copy or download the model again."
    )


def _load_config(model_directory: Path, model_class: Any) -> Any:
    return model_class.config_class.from_pretrained(
        model_directory, attn_implementation=ATTENTION_IMPLEMENTATION, local_files_only=True
    )


@silence_transformers()
def load_model(model_directory: Path, architecture: ArchitectureSpec) -> tuple[Any, bool]:
    """Return the model in float32 on the CPU, and whether the checkpoint has its language-model or task head."""
    model_class = getattr(transformers, architecture.model_class_name)
    try:
        model, loading_info = model_class.from_pretrained(
            None,
            config=_load_config(model_directory, model_class),
            state_dict=open_state_dict(model_directory),
            dtype=torch.float32,
            attn_implementation=ATTENTION_IMPLEMENTATION,
            local_files_only=True,
            use_kernels=False,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as error:  # Corrupt files raise almost any exception type.
        raise _build_load_error(model_directory, "weights", error) from error
    missing_keys = sorted(loading_info["missing_keys"])
    backbone_keys = [
        key for key in missing_keys if key.startswith(f"{model.base_model_prefix}.") and ".pooler." not in key
    ]
    if backbone_keys:
        cause = f"{len(backbone_keys)} are missing, such as {backbone_keys[0]}"
        raise _build_load_error(model_directory, "weights", cause)
    return _prepare_model(model, architecture), not missing_keys


@silence_transformers()
def build_untrained_model(model_directory: Path, architecture: ArchitectureSpec, seed: int) -> tuple[Any, bool]:
    """Return a model like that of `load_model`, with random weights, and False, since no head is trained."""
    model_class = getattr(transformers, architecture.model_class_name)
    config = _load_config(model_directory, model_class)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return _prepare_model(model_class(config).float(), architecture), False


def _prepare_model(model: Any, architecture: ArchitectureSpec) -> Any:
    """Freeze `model`, adapt it in place for `PackedBackend`, and return it."""
    model.config.use_cache = False
    if not architecture.task:
        detach_output_projection(model)
    replace_slow_modules(model.eval().requires_grad_(False))
    wrap_layers(architecture.get_backbone(model))
    return model


@silence_transformers()
def load_tokenizer(model_directory: Path, vocabulary_size: int) -> Any:
    """Return the transformers tokenizer. Raise InputError if it is corrupt or does not fit `vocabulary_size`."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            model_directory, local_files_only=True, trust_remote_code=False
        )
        complete_settings(tokenizer, model_directory)
        token_count = tokenizer.backend_tokenizer.get_vocab_size()
    except InputError:
        raise
    except Exception as error:  # Corrupt files raise almost any exception type.
        raise _build_load_error(model_directory, "tokenizer", error) from error
    # Some models pad their embedding matrix, so the sizes need not be equal.
    if not 0.9 * vocabulary_size <= token_count <= vocabulary_size:
        cause = f"it has {token_count:,} tokens, but the model has {vocabulary_size:,}"
        raise _build_load_error(model_directory, "tokenizer", cause)
    return tokenizer
