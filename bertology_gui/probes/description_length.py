"""The online code of Voita and Titov (2020): the description length of the labels, given each layer's vectors."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from bertology_gui.probes.classifiers import LinearObjective
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.fitting import Trainer, compute_moments, standardize_in_place
from bertology_gui.probes.items import TrainingLabels
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress

# The cumulative fractions of the training sentences at which the probe is retrained.
TRAINING_FRACTIONS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1)
RELATIVE_COST = 0.3


@dataclass(frozen=True)
class DescriptionLength:
    """Code lengths in bits.

    `bits` has the online code's length at each layer. `uniform_bits` is that of a uniform code, and `prior_bits` that
    of a code based on the label frequencies alone.
    """

    bits: list[float]
    uniform_bits: float
    prior_bits: float
    item_count: int

    @property
    def compression(self) -> list[float]:
        """The ratio of the uniform code length to the online code length, at each layer."""
        return [self.uniform_bits / bits for bits in self.bits]


def compute_description_length(
    training_labels: TrainingLabels, train: CorpusVectors, settings: ProbeConfig, progress: Progress
) -> DescriptionLength:
    """Compute the online code over the first block of `train`, which is all of it unless the corpus is very large."""
    block = train.blocks[0]
    items = training_labels.items.drop_unlabelled()
    class_count = len(training_labels.class_names)
    item_indexes = items.find_indexes(block.sentence_range)
    item_count = len(item_indexes)
    # Split between sentences, so that no probe is tested on a sentence that it was partly trained on.
    sentence_ends = np.append(np.flatnonzero(np.diff(items.sentence_indexes[item_indexes])) + 1, item_count)
    sentence_indexes = [math.ceil(fraction * len(sentence_ends)) - 1 for fraction in TRAINING_FRACTIONS]
    boundaries = np.unique(sentence_ends[sentence_indexes]).tolist()
    objective = LinearObjective(items, {training_labels.task: (items.labels, class_count)}, settings)
    stages = [
        (
            objective.build_item_batches(item_indexes[:start], block),
            objective.build_item_batches(item_indexes[start:stop], block),
        )
        for start, stop in pairwise(boundaries)
    ]
    step_counts = [len(batches) * objective.training_config.get_epoch_count(len(batches)) for batches, _ in stages]
    bits_by_layer = []
    for _, _, vectors, layer_progress in train.iter_blocks(RELATIVE_COST, progress, blocks=[block]):
        standardize_in_place(vectors, compute_moments(vectors))
        total_nats = boundaries[0] * math.log(class_count)
        stage_progresses = layer_progress.create_subtasks(step_counts)
        for (train_batches, test_batches), stage_progress in zip(stages, stage_progresses, strict=True):
            trainer = Trainer(objective, vectors.shape[1], settings.seed)
            epoch_count = objective.training_config.get_epoch_count(len(train_batches))
            trainer.train_epochs(vectors, train_batches, epoch_count, (0, 1), stage_progress)
            with torch.no_grad():
                total_nats += sum(
                    float(objective.compute_loss(trainer.parameters, vectors, batch)) for batch in test_batches
                )
        bits_by_layer.append(total_nats / math.log(2))
    label_counts = np.unique(items.labels[item_indexes], return_counts=True)[1]
    prior_bits = float(-(label_counts * np.log2(label_counts / label_counts.sum())).sum())
    return DescriptionLength(bits_by_layer, item_count * math.log2(class_count), prior_bits, item_count)
