"""Application of one layer's trained probes to word vectors, without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bertology_gui.probes.items import compute_features
from bertology_gui.probes.tree_algorithms import compute_squared_distances, decode_dependency_tree

# The offset from a dependent to its head is clipped to this many words.
MAX_OFFSET = 8
_PARSER_PROJECTIONS = ("dependent", "head", "near", "root", "offset", "label_dependent", "label_head")
_WORD_CHUNK_SIZE = 4096


def compute_offset_buckets(length: int) -> np.ndarray:
    """Return the bucket of each offset (dependents × heads), from 0 (far before) to 2 × MAX_OFFSET (far after)."""
    positions = np.arange(length)
    return np.clip(positions[None] - positions[:, None], -MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of `logits` over the last axis."""
    # scipy's would delay the first figure by the time of its import.
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class DependencyParse:
    """Each word's head (from 1, with 0 for the root) and relation."""

    heads: list[int]
    relations: list[str]


@dataclass(frozen=True)
class LayerProbes:
    """The trained probes of one layer.

    Methods take vectors of shape words × hidden_size, and standardize them with the moments of the training words.
    """

    weights: Mapping[str, np.ndarray]
    classes_by_task: Mapping[str, Sequence[str]]

    def has_probe(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def _standardize_vectors(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.weights["mean"]) / self.weights["deviation"]

    def _apply_linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", np.float32(0))

    def _apply_projections(self, names: Sequence[str], vectors: np.ndarray) -> list[np.ndarray]:
        """Apply each named linear map in chunks, since a standardized copy of a corpus might not fit in memory."""
        outputs_by_name: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for chunk in np.array_split(vectors, len(vectors) // _WORD_CHUNK_SIZE + 1):
            inputs = self._standardize_vectors(chunk)
            for name, outputs in outputs_by_name.items():
                outputs.append(self._apply_linear(name, inputs))
        return [np.concatenate(outputs) for outputs in outputs_by_name.values()]

    def compute_item_logits(self, name: str, vectors: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Return the logits (items × classes) of classifier `name`. `spans` is items × members × (start, stop)."""
        inputs = compute_features(self._standardize_vectors(vectors), spans)
        if self.has_probe(f"{name}.hidden"):
            inputs = self._apply_linear(f"{name}.hidden", inputs).clip(min=0)
        return self._apply_linear(name, inputs)

    def apply_to_words(self, name: str, vectors: np.ndarray) -> np.ndarray:
        """Return the output (words × outputs) of the linear probe `name`."""
        return self._apply_projections([name], vectors)[0]

    def project_words(self, vectors: np.ndarray, name: str = "distance") -> np.ndarray:
        """Return the words in the structural probe's space (words × rank), where squared distance is tree distance."""
        return self.apply_to_words(name, vectors)

    def predict_depths(self, vectors: np.ndarray) -> np.ndarray:
        """Return each word's predicted depth below the root, in edges."""
        return (self.apply_to_words("depth", vectors) ** 2).sum(-1)

    def compute_parser_projections(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Return the labelled probe's per-word projections by name. `vectors` may cover many sentences."""
        return dict(zip(_PARSER_PROJECTIONS, self._apply_projections(_PARSER_PROJECTIONS, vectors), strict=True))

    def predict_head_probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """Return each word's distribution over heads, as words × (root + words), for one sentence."""
        return compute_softmax(_compute_head_logits(self.compute_parser_projections(vectors)))

    def parse_sentence(self, vectors: np.ndarray) -> DependencyParse:
        """Return the highest-scoring labelled tree of one sentence."""
        return self.decode_parse(self.compute_parser_projections(vectors))

    def decode_parse(self, projections: Mapping[str, np.ndarray]) -> DependencyParse:
        """Return the highest-scoring labelled tree, given one sentence's rows of `compute_parser_projections`."""
        heads = decode_dependency_tree(_compute_head_logits(projections))
        head_indexes = np.array(heads) - 1
        relation_logits = projections["label_dependent"] + projections["label_head"][head_indexes]
        relation_logits += self.weights["label_offset"][
            compute_offset_buckets(len(heads))[np.arange(len(heads)), head_indexes]
        ]
        relation_names = self.classes_by_task["deprel"]
        relation_logits[:, relation_names.index("root")] = -np.inf
        relations = [
            relation_names[label_index] if head else "root"
            for label_index, head in zip(relation_logits.argmax(1), heads, strict=True)
        ]
        return DependencyParse(heads, relations)


def _compute_head_logits(projections: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the logit of each head for each word, as words × (root + words)."""
    arc_logits = projections["dependent"] @ projections["head"].T - compute_squared_distances(projections["near"])
    arc_logits += np.take_along_axis(projections["offset"], compute_offset_buckets(len(arc_logits)), 1)
    np.fill_diagonal(arc_logits, -np.inf)
    return np.hstack([projections["root"], arc_logits])
