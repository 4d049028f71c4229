"""Gradient-descent training of probes, one block of vectors at a time. `inference.py` applies the trained weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bertology_gui.probes.config import TrainingConfig
from bertology_gui.probes.vectors import CorpusVectors, VectorBlock
from bertology_gui.progress import Progress

Weights = dict[str, np.ndarray]
Parameters = dict[str, Tensor]

_PROGRESS_INTERVAL_STEPS = 25
_MAX_MOMENT_WORD_COUNT = 30_000


def sample_initial_weights(generator: torch.Generator, *shape: int) -> Tensor:
    """Return a tensor of `shape`, drawn uniformly from -0.01 to 0.01."""
    return torch.empty(shape).uniform_(-0.01, 0.01, generator=generator)


class ProbeObjective(ABC):
    """The parameters, minibatches and loss of one kind of probe.

    `relative_cost` has the unit of the argument of `CorpusVectors.estimate_cost`.
    """

    training_config: TrainingConfig
    relative_cost: float

    @abstractmethod
    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        """Return the initial parameters by name. Weight decay applies to names that end in "weight"."""

    @abstractmethod
    def build_batches(self, block: VectorBlock) -> Sequence[Any]:
        """Return the minibatches of the sentences in `block`."""

    @abstractmethod
    def compute_loss(self, parameters: Parameters, vectors: np.ndarray, batch: Any) -> Tensor:
        """Return the loss of `batch`, given the standardized vectors of its block (words × hidden_size)."""

    def get_batch_size(self, item_count: int) -> int:
        """Return a batch size that saturates the matrix product, unless a small corpus would get too few steps."""
        return min(768, max(32, item_count // 40))

    def export_weights(self, weights: Weights) -> Weights:
        """Return the trained `weights` under the tensor names of the probe file."""
        return weights


class Trainer:
    """Trains one objective with AdamW.

    The learning rate warms up and then decays linearly to zero, so no stopping criterion is needed.
    """

    def __init__(self, objective: ProbeObjective, hidden_size: int, seed: int) -> None:
        self._objective = objective
        self._generator = torch.Generator().manual_seed(seed)
        self.parameters = objective.initialize_parameters(hidden_size, self._generator)
        parameter_groups = [
            {
                "params": [tensor.requires_grad_()],
                "weight_decay": objective.training_config.weight_decay if name.endswith("weight") else 0.0,
            }
            for name, tensor in self.parameters.items()
        ]
        self._optimizer = torch.optim.AdamW(parameter_groups, betas=(0.9, 0.98), fused=True)

    def train_epochs(
        self,
        vectors: np.ndarray,
        batches: Sequence[Any],
        epoch_count: int,
        schedule_interval: tuple[float, float],
        progress: Progress,
    ) -> None:
        """Take one step on each of `batches`, in random order, in each epoch.

        `schedule_interval` is the part of the learning-rate schedule, from 0 to 1, that these steps cover.
        """
        batch_order = []
        for _ in range(epoch_count):
            batch_order += torch.randperm(len(batches), generator=self._generator).tolist()
        schedule_positions = np.linspace(*schedule_interval, len(batch_order) + 1).tolist()
        for step_index, batch_index in enumerate(batch_order):
            if step_index % _PROGRESS_INTERVAL_STEPS == 0:
                progress.report_fraction(step_index / len(batch_order))
            rate_factor = min(20 * schedule_positions[step_index + 1], 1 - schedule_positions[step_index])
            for parameter_group in self._optimizer.param_groups:
                parameter_group["lr"] = self._objective.training_config.learning_rate * rate_factor
            self._objective.compute_loss(self.parameters, vectors, batches[batch_index]).backward()
            self._optimizer.step()
            self._optimizer.zero_grad()

    def export_weights(self) -> Weights:
        """Return the current parameters under the tensor names of the probe file."""
        return self._objective.export_weights(
            {name: tensor.detach().numpy() for name, tensor in self.parameters.items()}
        )


def compute_moments(vectors: np.ndarray) -> Weights:
    """Return the mean and standard deviation of `vectors` (… × words × hidden_size) over the words.

    Only the first words are used; they are a random sample, because the sentences are shuffled.
    """
    std, mean = torch.std_mean(torch.from_numpy(vectors[..., :_MAX_MOMENT_WORD_COUNT, :]), -2, correction=0)
    return {"mean": mean.numpy(), "deviation": torch.where(std > 1e-6, std, 1).numpy()}


def standardize_in_place(vectors: np.ndarray, feature_moments: Weights) -> None:
    """Subtract the mean from `vectors` and divide them by the standard deviation."""
    mean = torch.from_numpy(feature_moments["mean"]).unsqueeze(-2)
    std = torch.from_numpy(feature_moments["deviation"]).unsqueeze(-2)
    torch.from_numpy(vectors).sub_(mean).div_(std)


def fit_layers(
    corpus: CorpusVectors,
    objectives: Sequence[ProbeObjective],
    seed: int,
    progress: Progress,
    layers: Sequence[int] | None = None,
) -> list[Weights]:
    """Train every objective on each of `layers` (by default all), and return each layer's weights and moments.

    The epochs are divided among the blocks of `corpus`, so that the model runs on each block only once.
    """
    relative_costs = [objective.relative_cost for objective in objectives]
    moments_by_layer: dict[int, Weights] = {}
    trainers_by_layer: dict[int, list[Trainer]] = {}
    current_block: VectorBlock | None = None
    batch_lists: list[Sequence[Any]] = []
    for block, layer, vectors, layer_progress in corpus.iter_blocks(sum(relative_costs), progress, layers):
        if block is not current_block:
            current_block = block
            batch_lists = [objective.build_batches(block) for objective in objectives]
        if layer not in trainers_by_layer:
            moments_by_layer[layer] = compute_moments(vectors)
            trainers_by_layer[layer] = [Trainer(objective, vectors.shape[1], seed) for objective in objectives]
        standardize_in_place(vectors, moments_by_layer[layer])
        for objective, trainer, batches, trainer_progress in zip(
            objectives,
            trainers_by_layer[layer],
            batch_lists,
            layer_progress.create_subtasks(relative_costs),
            strict=True,
        ):
            epoch_count = math.ceil(objective.training_config.get_epoch_count(len(batches)) / len(corpus.blocks))
            trainer.train_epochs(vectors, batches, epoch_count, block.corpus_interval, trainer_progress)
    return [
        moments_by_layer[layer]
        | {name: array for trainer in trainers for name, array in trainer.export_weights().items()}
        for layer, trainers in trainers_by_layer.items()
    ]
