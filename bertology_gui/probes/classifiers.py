"""Training objectives for classifiers of words, spans and pairs: linear, or with one hidden layer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bertology_gui.engine.backends.matmul import apply_linear
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.fitting import Parameters, ProbeObjective, Weights
from bertology_gui.probes.items import UNLABELLED, TaskItems, compute_features
from bertology_gui.probes.vectors import VectorBlock

# Maps a classifier's name to the label index of every item and the class count.
ClassifierTargets = dict[str, tuple[np.ndarray, int]]


class ItemBatch(NamedTuple):
    """A minibatch: spans as rows of the block (items × members × 2), and one label tensor for each classifier."""

    spans: np.ndarray
    labels: list[Tensor]


class LinearObjective(ProbeObjective):
    """Independent softmax classifiers of the same items, computed with one matrix product."""

    def __init__(self, items: TaskItems, targets: ClassifierTargets, settings: ProbeConfig) -> None:
        self._items = items
        self._targets = targets
        self._seed = settings.seed
        self._class_counts = [class_count for _, class_count in targets.values()]
        self._feature_block_count = 1 if items.spans.shape[1] == 1 else 3
        self.training_config = settings.linear_training
        self.relative_cost = self._feature_block_count * (0.1 + sum(self._class_counts) / 1000)

    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        class_count = sum(self._class_counts)
        return {
            "weight": torch.zeros(class_count, self._feature_block_count * hidden_size),
            "bias": torch.zeros(class_count),
        }

    def build_batches(self, block: VectorBlock) -> list[ItemBatch]:
        return self.build_item_batches(self._items.find_indexes(block.sentence_range), block)

    def build_item_batches(self, item_indexes: np.ndarray, block: VectorBlock) -> list[ItemBatch]:
        """Return shuffled minibatches of the items at `item_indexes` that have a label for any classifier."""
        label_arrays = [labels for labels, _ in self._targets.values()]
        is_labelled = [labels[item_indexes] != UNLABELLED for labels in label_arrays]
        labelled_indexes = item_indexes[np.any(is_labelled, 0)]
        if not len(labelled_indexes):
            return []
        shuffled_indexes = np.random.default_rng(self._seed).permutation(labelled_indexes)
        batch_count = math.ceil(len(labelled_indexes) / self.get_batch_size(len(labelled_indexes)))
        batches = []
        for batch_indexes in np.array_split(shuffled_indexes, batch_count):
            batch_labels = [torch.from_numpy(labels[batch_indexes]) for labels in label_arrays]
            batches.append(ItemBatch(self._items.spans[batch_indexes] - block.row_range.start, batch_labels))
        return batches

    def compute_logits(self, parameters: Parameters, vectors: np.ndarray, spans: np.ndarray) -> Sequence[Tensor]:
        """Return the logits (items × classes) of each classifier."""
        inputs = torch.from_numpy(compute_features(vectors, spans))
        return apply_linear(inputs, parameters["weight"], parameters["bias"]).split(self._class_counts, 1)

    def compute_loss(self, parameters: Parameters, vectors: np.ndarray, batch: ItemBatch) -> Tensor:
        """Return the cross-entropy in nats, summed over the items and the classifiers."""
        pairs = zip(self.compute_logits(parameters, vectors, batch.spans), batch.labels, strict=True)
        return torch.stack([cross_entropy(logits, labels, reduction="sum") for logits, labels in pairs]).sum()

    def export_weights(self, weights: Weights) -> Weights:
        split_indexes = np.cumsum(self._class_counts)[:-1]
        return {
            f"{classifier_name}.{parameter_name}": array
            for parameter_name, stacked_array in weights.items()
            for classifier_name, array in zip(self._targets, np.split(stacked_array, split_indexes), strict=True)
        }


class MlpObjective(LinearObjective):
    """Independent classifiers of the same items, each with one hidden ReLU layer."""

    def __init__(self, items: TaskItems, targets: ClassifierTargets, settings: ProbeConfig) -> None:
        super().__init__(items, targets, settings)
        self._hidden_unit_count = settings.hidden_unit_count
        self.training_config = settings.mlp_training
        self.relative_cost *= 2

    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        parameters = {}
        for classifier_name, class_count in zip(self._targets, self._class_counts, strict=True):
            shapes_by_name = {
                f"{classifier_name}.hidden": (self._hidden_unit_count, self._feature_block_count * hidden_size),
                classifier_name: (class_count, self._hidden_unit_count),
            }
            for name, shape in shapes_by_name.items():
                parameters[f"{name}.weight"] = torch.empty(shape).uniform_(-1, 1, generator=generator) / shape[1] ** 0.5
                parameters[f"{name}.bias"] = torch.zeros(shape[0])
        return parameters

    def compute_logits(self, parameters: Parameters, vectors: np.ndarray, spans: np.ndarray) -> Sequence[Tensor]:
        def apply_named_layer(name: str, inputs: Tensor) -> Tensor:
            return apply_linear(inputs, parameters[f"{name}.weight"], parameters[f"{name}.bias"])

        inputs = torch.from_numpy(compute_features(vectors, spans))
        return [apply_named_layer(name, apply_named_layer(f"{name}.hidden", inputs).relu()) for name in self._targets]

    def export_weights(self, weights: Weights) -> Weights:
        return weights
