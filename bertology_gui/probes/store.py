"""A set of trained probes, and the safetensors file that stores it."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import regex
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write, read_bytes
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.label_scores import get_main_metric
from bertology_gui.probes.serialization import deserialize_curve
from bertology_gui.probes.splits import hash_normalized_text
from bertology_gui.probes.tasks import TREE_TASK, get_task_title, get_task_unit
from bertology_gui.stats.bootstrap import ScoreCurve
from bertology_gui.text.segmentation import detect_scripts
lazy from bertology_gui.formats.schema import FormatHeader
lazy from bertology_gui.probes.schema import StoredCurve, StoredProbeMetadata

FORMAT_VERSION = 1
PROBE_FILE_SUFFIX = ".safetensors"
# The name of the tensor with a hash of each sentence that trained the probes or selected their layers.
SEEN_HASHES_TENSOR = "seen"
_METADATA_KEY = "bertology"
# Characters that identify a language among those of the built-in probes. The first match wins.
_CHARACTER_PATTERN_BY_LANGUAGE = {
    "Hebrew": r"\p{Hebrew}",
    "Chinese": r"\p{Han}",
    "Turkish": "[ğĞıİşŞ]",
    "Vietnamese": "[đĐơưẠ-ỹ]",
    "Welsh": "[ŵŷ]",
    "Italian": "[àèÈìòù]",
}
# The exceptions that reading an untrusted file can raise.
_MALFORMED_FILE_ERRORS = (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True, eq=False)
class ProbeDescription:
    """What a probe file records about its probes. `metadata` has the keys of StoredProbeMetadata."""

    metadata: dict[str, Any]

    @property
    def tasks(self) -> list[str]:
        """The labelling tasks, followed by the tree task if there are distance, depth and parser probes."""
        tasks = list(self.metadata["classes"])
        if "uuas" in self.metadata["best_layers"]:
            tasks.append(TREE_TASK)
        return tasks

    @property
    def task_summary(self) -> str:
        """The titles of the tasks, separated by commas."""
        return ", ".join(map(get_task_title, self.tasks))

    @property
    def is_sample(self) -> bool:
        """Whether the probes were trained on a sample of a corpus."""
        return any(corpus.get("is_sample") for corpus in self.metadata["data"])

    def get_best_layer(self, measure: str) -> int:
        """Return the layer that scored best for `measure` on development data. Layer 0 is the embeddings."""
        return self.metadata["best_layers"][measure]

    def get_test_curves(self, corpus_title: str) -> dict[str, ScoreCurve]:
        """Return the scores by layer on the test split of a training corpus, by measure."""
        return {
            measure: deserialize_curve(StoredCurve.from_document(document))
            for measure, document in self.metadata["test_scores"][corpus_title].items()
        }

    @property
    def seed(self) -> int:
        return self.metadata["settings"]["seed"]

    def list_test_corpora(self, measure: str, text: str = "") -> list[str]:
        """Return the titles of the corpora with test scores for `measure`, those in the language of `text` first."""
        language = _detect_language(text)
        matching_titles = [corpus["title"] for corpus in self.metadata["data"] if corpus["language"] == language]
        titles = (title for title, curves in self.metadata["test_scores"].items() if measure in curves)
        return sorted(titles, key=lambda title: title not in matching_titles)

    def _list_training_corpora(self, measure: str) -> list[dict[str, str]]:
        """Return the corpora annotated for `measure`, or all if none is. Only the English treebank has entities."""
        titles = self.list_test_corpora(measure)
        return [corpus for corpus in self.metadata["data"] if corpus["title"] in titles] or self.metadata["data"]

    def list_languages(self, measure: str) -> list[str]:
        """Return the language of each training corpus for `measure`, or its title if the language is unknown."""
        return [corpus["language"] or corpus["title"] for corpus in self._list_training_corpora(measure)]

    def was_trained_on_script(self, text: str) -> bool:
        """Return whether the main script of `text` occurred in training, or True if the file does not record it."""
        training_scripts = self.metadata.get("scripts")
        return training_scripts is None or all(script in training_scripts for script in detect_scripts(text, 0.5))

    def format_training_corpora(self, measure: str = "") -> str:
        """Return the titles of the training corpora for `measure`, separated by commas."""
        return ", ".join(corpus["title"] for corpus in self._list_training_corpora(measure))


def _detect_language(text: str) -> str | None:
    for language, pattern in _CHARACTER_PATTERN_BY_LANGUAGE.items():
        if regex.search(pattern, text):
            return language
    return None


@dataclass(frozen=True, eq=False)
class ProbeSet(ProbeDescription):
    """The probes of every layer of one model. `tensors` holds their weights as stored, quantised to int8."""

    tensors: dict[str, np.ndarray]

    @cached_property
    def layers(self) -> list[LayerProbes]:
        """The dequantised probes of each layer, from layer 0."""
        return dequantize_layers(self.tensors, self.metadata["classes"])

    @cached_property
    def _seen_hashes(self) -> set[int]:
        return set(self.tensors[SEEN_HASHES_TENSOR].tolist()) if SEEN_HASHES_TENSOR in self.tensors else set()

    def has_seen_sentence(self, text: str) -> bool:
        """Return whether the file records `text` as a training or development sentence."""
        return hash_normalized_text(text) in self._seen_hashes

    def to_bytes(self) -> bytes:
        metadata_text = json.dumps({"format_version": FORMAT_VERSION, **self.metadata}, ensure_ascii=False)
        return save(self.tensors, {_METADATA_KEY: metadata_text})

    def save_file(self, path: Path) -> None:
        with atomic_write(path) as temporary_path:
            temporary_path.write_bytes(self.to_bytes())


def quantize_layers(arrays_by_layer: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Stack the arrays along a new layer axis, and quantise each weight matrix to int8 with one scale per row.

    The scales of `NAME.weight` are stored as `NAME.weight.step`. The result is a quarter of the float32 size.
    """
    tensors = {name: np.stack([arrays[name] for arrays in arrays_by_layer]) for name in arrays_by_layer[0]}
    weight_names = [name for name in tensors if name.endswith(".weight")]
    for name in weight_names:
        scale = np.maximum(np.abs(tensors[name]).max(-1, keepdims=True) / 127, np.float32(1e-12))
        tensors[name] = np.rint(tensors[name] / scale).astype(np.int8)
        tensors[f"{name}.step"] = scale
    return tensors


def dequantize_layers(tensors: dict[str, np.ndarray], classes_by_task: dict[str, list[str]]) -> list[LayerProbes]:
    """Invert `quantize_layers`, and return the probes of each layer."""
    arrays = {}
    for name, tensor in tensors.items():
        if name.endswith(".weight"):
            arrays[name] = tensor * tensors[f"{name}.step"]
        elif not name.endswith(".step") and name != SEEN_HASHES_TENSOR:
            arrays[name] = tensor
    return [
        LayerProbes({name: array[layer] for name, array in arrays.items()}, classes_by_task)
        for layer in range(len(arrays["mean"]))
    ]


def _build_damaged_error(path: Path) -> InputError:
    return InputError(f"{path.name} is not a BERTology probe file, or it is damaged. Ask for a new copy.")


def read_probe_description(path: Path) -> ProbeDescription:
    """Read and validate the metadata of a probe file, without its tensors."""
    try:
        with safe_open(path, "numpy") as probe_file:
            metadata = json.loads(probe_file.metadata()[_METADATA_KEY])
        if FormatHeader.from_document(metadata).format_version > FORMAT_VERSION:
            raise InputError(f"{path.name} was made by a newer BERTology. Update the program to open it.")
        StoredProbeMetadata.from_document(metadata)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'there is no such file'}.") from error
    except _MALFORMED_FILE_ERRORS as error:
        raise _build_damaged_error(path) from error
    return ProbeDescription(metadata)


def load_probes(path: Path) -> ProbeSet:
    """Read and validate a probe file. The last two files are cached until they change."""
    metadata = read_probe_description(path).metadata
    return _load_cached_probes(path, path.stat().st_mtime_ns, json.dumps(metadata))


@lru_cache(2)
def _load_cached_probes(path: Path, _modification_time_ns: int, metadata_text: str) -> ProbeSet:
    try:
        probes = ProbeSet(json.loads(metadata_text), load(read_bytes(path)))
        is_valid = _has_valid_tensors(probes) and _can_apply_every_probe(probes) and _has_valid_scores(probes)
    except _MALFORMED_FILE_ERRORS as error:
        raise _build_damaged_error(path) from error
    if not is_valid:
        raise _build_damaged_error(path)
    return probes


def _has_valid_tensors(probes: ProbeSet) -> bool:
    tensors = probes.tensors
    return (
        all(np.isfinite(tensor).all() for tensor in tensors.values())
        and bool((tensors["deviation"] > 0).all())
        and (SEEN_HASHES_TENSOR not in tensors or tensors[SEEN_HASHES_TENSOR].ndim == 1)
    )


def _can_apply_every_probe(probes: ProbeSet) -> bool:
    """Apply the layer-0 probe of each task in the metadata to two zero vectors, and check the output's shape."""
    layer_probes = probes.layers[0]
    vectors = np.zeros((2, len(layer_probes.weights["mean"])), np.float32)
    for task, classes in probes.metadata["classes"].items():
        span_count = 2 if get_task_unit(task) == "pair" else 1
        spans = np.array([[(0, 1)] * span_count])
        if not any(classes) or layer_probes.compute_item_logits(task, vectors, spans).shape != (1, len(classes)):
            return False
    if TREE_TASK not in probes.tasks:
        return True
    word_count = len(layer_probes.parse_sentence(vectors).heads)
    return word_count == len(layer_probes.project_words(vectors)) == len(layer_probes.predict_depths(vectors))


def _has_valid_scores(probes: ProbeSet) -> bool:
    """Check that each task's best layer exists, and that there are test curves with one value per layer."""
    layer_count = len(probes.layers)
    measures = [get_main_metric(task) for task in probes.metadata["classes"]]
    if TREE_TASK in probes.tasks:
        measures += ["uuas", "las"]
    curves = [curve for title in probes.metadata["test_scores"] for curve in probes.get_test_curves(title).values()]
    return (
        all(0 <= probes.get_best_layer(measure) < layer_count for measure in measures)
        and bool(curves)
        and all(len(curve.score) == len(curve.low) == len(curve.high) == layer_count for curve in curves)
    )
