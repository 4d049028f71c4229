"""Training objectives of the tree probes: Hewitt and Manning's distances and depths, and the labelled probe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bertology_gui.engine.backends.matmul import apply_linear
from bertology_gui.probes.config import ProbeConfig, TrainingConfig
from bertology_gui.probes.fitting import Parameters, ProbeObjective, Weights, sample_initial_weights
from bertology_gui.probes.inference import MAX_OFFSET, compute_offset_buckets
from bertology_gui.probes.items import UNLABELLED, TrainingLabels
from bertology_gui.probes.tree_algorithms import compute_tree_distances
from bertology_gui.probes.vectors import CorpusVectors, VectorBlock

# Scales the offset biases, which need larger updates than weights that are summed over the hidden size.
_OFFSET_GAIN = 10


@dataclass(frozen=True)
class TreeBatch:
    """A minibatch of gold trees of one length, which needs no padding.

    `block_offset` is the corpus index of the block's first word. `heads` count from 1, with 0 for the root.
    """

    word_rows: np.ndarray  # sentences × length, as rows of the block
    block_offset: int
    heads: Tensor
    distances: Tensor
    depths: Tensor


def _compute_squared_distances(points: Tensor) -> Tensor:
    """Return the squared distances (sentences × length × length) between `points` (sentences × length × rank)."""
    squared_norms = points.square().sum(-1)
    return squared_norms[:, :, None] + squared_norms[:, None] - 2 * points @ points.mT


class _TreeObjective(ProbeObjective):
    """The base of the objectives that train on whole sentences."""

    def __init__(self, corpus: CorpusVectors, training_config: TrainingConfig, seed: int) -> None:
        self._corpus = corpus
        self.training_config = training_config.scale_weight_decay(corpus.word_count)
        self._seed = seed

    def build_batches(self, block: VectorBlock) -> list[TreeBatch]:
        trees_by_length: dict[int, list[tuple[int, Sequence[int]]]] = {}
        for sentence_index in np.random.default_rng(self._seed).permutation(block.sentence_range):
            if heads := self._corpus.sentences[sentence_index].heads:
                start_row = self._corpus.word_offsets[sentence_index] - block.row_range.start
                trees_by_length.setdefault(len(heads), []).append((start_row, heads))
        batches = []
        for length, trees in sorted(trees_by_length.items()):
            batch_count = min(len(trees), math.ceil(length * len(trees) / self.get_batch_size(len(block.row_range))))
            for batch_index in range(batch_count):
                start_rows, batch_heads = zip(*trees[batch_index::batch_count], strict=True)
                distances, depths = zip(*map(compute_tree_distances, batch_heads), strict=True)
                tensors = (torch.from_numpy(np.array(values)) for values in (batch_heads, distances, depths))
                batches.append(TreeBatch(np.add.outer(start_rows, range(length)), block.row_range.start, *tensors))
        return batches


class StructuralObjective(_TreeObjective):
    """Structural probes, one for each entry of `ranks_by_name`. "depth" predicts depths; the others, distances."""

    def __init__(self, corpus: CorpusVectors, ranks_by_name: dict[str, int], settings: ProbeConfig) -> None:
        super().__init__(corpus, settings.structural_training, settings.seed)
        self._ranks_by_name = ranks_by_name
        self.relative_cost = sum(ranks_by_name.values()) / 250

    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        return {"weight": sample_initial_weights(generator, sum(self._ranks_by_name.values()), hidden_size)}

    def compute_loss(self, parameters: Parameters, vectors: np.ndarray, batch: TreeBatch) -> Tensor:
        """Return the absolute error, averaged within each sentence and summed over the sentences and probes."""
        projections = apply_linear(torch.from_numpy(vectors[batch.word_rows]), parameters["weight"])
        errors = [
            points.square().sum(-1) - batch.depths
            if name == "depth"
            else _compute_squared_distances(points) - batch.distances
            for name, points in zip(
                self._ranks_by_name, projections.split(list(self._ranks_by_name.values()), -1), strict=True
            )
        ]
        return torch.stack([error.abs().mean() for error in errors]).sum() * len(batch.word_rows)

    def export_weights(self, weights: Weights) -> Weights:
        matrices = np.split(weights["weight"], np.cumsum(list(self._ranks_by_name.values()))[:-1])
        return {f"{name}.weight": matrix for name, matrix in zip(self._ranks_by_name, matrices, strict=True)}


class ParserObjective(_TreeObjective):
    """The labelled probe: a bilinear head scorer, and a linear relation classifier on the dependent and its head."""

    relative_cost = 0.85

    def __init__(self, corpus: CorpusVectors, relation_labels: TrainingLabels, settings: ProbeConfig) -> None:
        super().__init__(corpus, settings.parser_training, settings.seed)
        self._relation_labels = relation_labels.items.labels
        self._relation_count = len(relation_labels.class_names)
        self._sizes_by_projection = dict.fromkeys(("dependent", "head", "near"), settings.parser_rank)
        self._sizes_by_projection |= {
            "root": 1,
            "offset": 2 * MAX_OFFSET + 1,
            "label_dependent": self._relation_count,
            "label_head": self._relation_count,
        }

    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        output_size = sum(self._sizes_by_projection.values())
        offset_weights = torch.zeros(self._sizes_by_projection["offset"], self._relation_count)
        return {
            "weight": sample_initial_weights(generator, output_size, hidden_size),
            "bias": torch.zeros(output_size),
            "offset_weight": offset_weights,
        }

    def compute_loss(self, parameters: Parameters, vectors: np.ndarray, batch: TreeBatch) -> Tensor:
        """Return the cross-entropy in nats of the gold heads, plus that of the relations given the gold heads."""
        outputs = apply_linear(torch.from_numpy(vectors[batch.word_rows]), parameters["weight"], parameters["bias"])
        projections = dict(
            zip(self._sizes_by_projection, outputs.split(list(self._sizes_by_projection.values()), -1), strict=True)
        )
        sentence_count, length = batch.word_rows.shape
        offset_buckets = torch.from_numpy(compute_offset_buckets(length)).expand(sentence_count, -1, -1)

        arc_logits = projections["dependent"] @ projections["head"].mT - _compute_squared_distances(projections["near"])
        arc_logits = arc_logits + projections["offset"].gather(2, offset_buckets)
        arc_logits = arc_logits.masked_fill(torch.eye(length, dtype=torch.bool), -torch.inf)
        head_logits = torch.cat([projections["root"], arc_logits], 2).flatten(0, 1)
        head_loss = cross_entropy(head_logits, batch.heads.flatten(), reduction="sum")

        head_indexes = (batch.heads - 1).clamp(min=0)[..., None]
        head_terms = projections["label_head"].gather(1, head_indexes.expand(-1, -1, self._relation_count))
        relation_logits = projections["label_dependent"] + head_terms
        gold_buckets = offset_buckets.gather(2, head_indexes)[..., 0]
        relation_logits = relation_logits + _OFFSET_GAIN * parameters["offset_weight"][gold_buckets]
        gold_relations = torch.from_numpy(self._relation_labels[batch.word_rows + batch.block_offset])
        gold_relations = gold_relations.masked_fill(batch.heads == 0, UNLABELLED)
        return head_loss + cross_entropy(relation_logits.flatten(0, 1), gold_relations.flatten(), reduction="sum")

    def export_weights(self, weights: Weights) -> Weights:
        split_indexes = np.cumsum(list(self._sizes_by_projection.values()))[:-1]
        return {"label_offset": _OFFSET_GAIN * weights["offset_weight"]} | {
            f"{projection_name}.{parameter_name}": array
            for parameter_name in ("weight", "bias")
            for projection_name, array in zip(
                self._sizes_by_projection, np.split(weights[parameter_name], split_indexes), strict=True
            )
        }
