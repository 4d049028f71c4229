"""Probe hyperparameters, tuned with bert-base-cased on the development set of English EWT, whole and sampled."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class TrainingConfig:
    """The optimizer settings of one kind of probe."""

    epoch_count: int
    learning_rate: float
    weight_decay: float
    min_step_count: int = 0
    max_epoch_count: int = 40

    def get_epoch_count(self, batch_count: int) -> int:
        """Return `epoch_count`, raised up to `max_epoch_count` if that is needed to reach `min_step_count`."""
        return max(self.epoch_count, min(self.max_epoch_count, math.ceil(self.min_step_count / max(1, batch_count))))

    def scale_weight_decay(self, word_count: int) -> TrainingConfig:
        """Return a copy with more weight decay for a small treebank, which a tree probe would otherwise overfit."""
        return replace(self, weight_decay=self.weight_decay * min(5, max(1, 200_000 / word_count) ** 0.4))


@dataclass(frozen=True)
class ProbeConfig:
    """The sizes and training settings of all kinds of probe."""

    distance_rank: int = 128
    depth_rank: int = 64
    parser_rank: int = 128
    hidden_unit_count: int = 128
    linear_training: TrainingConfig = TrainingConfig(
        epoch_count=8, learning_rate=3e-3, weight_decay=0.3, min_step_count=300
    )
    mlp_training: TrainingConfig = TrainingConfig(
        epoch_count=6, learning_rate=2e-3, weight_decay=0.3, min_step_count=300
    )
    mix_training: TrainingConfig = TrainingConfig(
        epoch_count=2, learning_rate=3e-3, weight_decay=0.3, min_step_count=600
    )
    structural_training: TrainingConfig = TrainingConfig(
        epoch_count=16, learning_rate=4e-4, weight_decay=4.0, min_step_count=800
    )
    parser_training: TrainingConfig = TrainingConfig(
        epoch_count=8, learning_rate=6e-4, weight_decay=4.0, min_step_count=500
    )
    seed: int = 0
