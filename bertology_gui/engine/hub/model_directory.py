"""Identifying the model in a directory from its files, without loading it."""

import json
from pathlib import Path
from typing import Any

from bertology_gui.engine.architectures import ARCHITECTURES, BART, ArchitectureSpec, ModelTask
from bertology_gui.errors import InputError
from bertology_gui.text.nli_labels import has_nli_labels

WEIGHT_FILE_PATTERN = "model*.safetensors"
SHARD_INDEX_NAME = "model.safetensors.index.json"

_PURPOSES_BY_TASK = {
    ModelTask.CLASSES: "classification",
    ModelTask.TAGS: "tagging",
    ModelTask.ANSWERS: "question answering",
}
_TOKENIZER_FILE_NAMES = ("tokenizer.json", "vocab.txt", "vocab.json")


def detect_task(config: dict[str, Any]) -> ModelTask | None:
    """Return the task for which the model was fine-tuned, or None for a language model."""
    return next((task for task in ModelTask if task in str(config.get("architectures"))), None)


def detect_architecture(config: Any, source: object) -> ArchitectureSpec:
    """Return the architecture of a parsed config.json. Raise InputError, naming `source`, if it is unsupported."""
    model_type = config.get("model_type") if isinstance(config, dict) else None
    if model_type == "bart" and detect_task(config) == BART.task:
        return BART
    architecture = ARCHITECTURES.get(str(model_type))
    # A BERT marked as a decoder loads without an error, but neither masked nor causal scoring is defined for it.
    if architecture is None or (config.get("is_decoder") and not architecture.is_causal):
        titles = ", ".join(spec.title for spec in (*ARCHITECTURES.values(), BART))
        raise InputError(f"{source} is a kind of model ({model_type}) that is not supported. These are: {titles}.")
    task = detect_task(config)
    # The special tokens with which a causal classifier was trained are not recorded, so its head is not loaded.
    if task and not architecture.is_causal:
        return architecture.add_task_head(task)
    return architecture


def read_config(model_directory: Path) -> Any:
    try:
        return json.loads((model_directory / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{model_directory} is not a model folder: its config.json is missing or damaged.") from error


def inspect_model_directory(model_directory: Path) -> ArchitectureSpec:
    """Return the model's architecture, or raise an InputError that names the missing file."""
    architecture = detect_architecture(read_config(model_directory), model_directory)
    if not any(model_directory.glob(WEIGHT_FILE_PATTERN)):
        raise InputError(
            f"{model_directory} has no model.safetensors. Weights in .bin files can run code and are not opened."
        )
    if not any((model_directory / name).is_file() for name in _TOKENIZER_FILE_NAMES):
        raise InputError(f"{model_directory} has no tokenizer: copy tokenizer.json or vocab.txt into it.")
    return architecture


def stat_model_files(model_directory: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and modification time of each model file; empty if the directory cannot be read."""
    try:
        return sorted(
            (path.name, path.stat().st_size, path.stat().st_mtime_ns)
            for path in model_directory.iterdir()
            if path.is_file() and path.suffix in (".json", ".txt", ".safetensors", ".model")
        )
    except OSError:
        return []


def describe_purpose(task: ModelTask, labels_by_id: Any) -> str:
    """Return what a fine-tuned model does, such as "sentiment", from its task and the `id2label` of its config."""
    if task == ModelTask.CLASSES and isinstance(labels_by_id, dict):
        labels = [str(label).casefold() for label in labels_by_id.values()]
        if has_nli_labels(labels):
            return "inference"
        if "negative" in labels and "positive" in labels:
            return "sentiment"
    return _PURPOSES_BY_TASK[task]
