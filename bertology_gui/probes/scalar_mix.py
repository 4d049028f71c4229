"""The scalar mix of Tenney et al. (2019): learned layer weights, and the expected layer of a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bertology_gui.probes.classifiers import ItemBatch, LinearObjective
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.fitting import Parameters, Trainer, Weights, compute_moments, standardize_in_place
from bertology_gui.probes.items import TrainingLabels, compute_member_vectors, concatenate_members
from bertology_gui.probes.label_scores import LabelEvaluator
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress
from bertology_gui.stats.bootstrap import ScoreCurve

RELATIVE_COST = 0.25
# Scales the mixing logits, which need larger updates than the classifier's weights.
_MIX_GAIN = 10
_MAX_BATCH_SIZE = 256


@dataclass(frozen=True)
class ScalarMix:
    """The result of a scalar-mix probe.

    `weights` has one value for each layer. `cumulative_scores` has the score of a mix of layers 0 to each layer.
    `expected_layer` is (estimate, low, high), or None if the layers do not clearly improve on layer 0.
    """

    weights: list[float]
    cumulative_scores: ScoreCurve
    expected_layer: tuple[float, float, float] | None

    @property
    def centre_of_gravity(self) -> float:
        """The mean layer, weighted by the mixing weights."""
        return float(np.arange(len(self.weights)) @ self.weights)


class _ScalarMixObjective(LinearObjective):
    """One scalar mix and one linear classifier for each layer, over that layer and all lower layers."""

    def __init__(self, training_labels: TrainingLabels, layer_count: int, settings: ProbeConfig) -> None:
        super().__init__(
            training_labels.items, {"": (training_labels.items.labels, len(training_labels.class_names))}, settings
        )
        item_count = len(training_labels.items.drop_unlabelled().labels)
        self._layer_count = layer_count
        self.training_config = settings.mix_training
        self._batch_size = min(_MAX_BATCH_SIZE, super().get_batch_size(item_count))
        self.epoch_count = self.training_config.get_epoch_count(item_count // self._batch_size)

    def get_batch_size(self, item_count: int) -> int:
        """Return the batch size of the whole corpus, whatever `item_count`: each block is only one shard."""
        return self._batch_size

    def initialize_parameters(self, hidden_size: int, generator: torch.Generator) -> Parameters:
        classifier_parameters = super().initialize_parameters(hidden_size, generator)
        mix_parameters = {
            "mix": torch.zeros(self._layer_count, self._layer_count),
            "scale": torch.ones(self._layer_count, 1),
        }
        return mix_parameters | {
            name: tensor.repeat(self._layer_count, 1, 1) for name, tensor in classifier_parameters.items()
        }

    def compute_mix_weights(self, parameters: Parameters) -> Tensor:
        """Return the lower-triangular mixing weights (mixes × layers). Each row sums to 1."""
        is_higher_layer = torch.ones(self._layer_count, self._layer_count, dtype=torch.bool).triu(1)
        return (_MIX_GAIN * parameters["mix"]).masked_fill(is_higher_layer, -torch.inf).softmax(1)

    def compute_logits(self, parameters: Parameters, vectors: np.ndarray, spans: np.ndarray) -> Sequence[Tensor]:
        """Return one tensor of logits (mixes × items × classes). `vectors` is layers × words × hidden_size."""
        mix_weights = parameters["scale"] * self.compute_mix_weights(parameters)
        members = [
            torch.tensordot(mix_weights, torch.from_numpy(member), 1)
            for member in compute_member_vectors(vectors, spans)
        ]
        return [torch.baddbmm(parameters["bias"], concatenate_members(members, torch.cat), parameters["weight"].mT)]

    def compute_loss(self, parameters: Parameters, vectors: np.ndarray, batch: ItemBatch) -> Tensor:
        (logits,) = self.compute_logits(parameters, vectors, batch.spans)
        return cross_entropy(logits.flatten(0, 1), batch.labels[0].repeat(self._layer_count), reduction="sum")


def compute_expected_layer(cumulative_scores: np.ndarray) -> np.ndarray:
    """Return the mean of layers 1 and up, weighted by each layer's gain in `cumulative_scores` (layers × …)."""
    gains = np.diff(cumulative_scores, axis=0)
    return np.arange(1, len(cumulative_scores)) @ gains / gains.sum(0)


def fit_scalar_mix(
    training_labels: TrainingLabels,
    train: CorpusVectors,
    test: CorpusVectors,
    evaluator: LabelEvaluator,
    settings: ProbeConfig,
    progress: Progress,
) -> ScalarMix:
    """Train the scalar mixes on `train` and score them on `test`, whose items `evaluator` holds."""
    objective = _ScalarMixObjective(training_labels, len(train.layers), settings)
    trainer = Trainer(objective, train.engine.hidden_size, settings.seed)
    epoch_count = objective.epoch_count
    *epoch_progresses, test_progress = progress.create_subtasks([train.word_count] * epoch_count + [test.word_count])
    feature_moments: Weights = {}
    for epoch_index, epoch_progress in enumerate(epoch_progresses):
        for block, vectors, block_progress in train.iter_shards_with_all_layers(epoch_progress):
            if not feature_moments:
                feature_moments = compute_moments(vectors)
            standardize_in_place(vectors, feature_moments)
            start, stop = ((epoch_index + fraction) / epoch_count for fraction in block.corpus_interval)
            trainer.train_epochs(vectors, objective.build_batches(block), 1, (start, stop), block_progress)

    predictions = np.zeros((len(test.layers), len(evaluator.items.labels)), np.int16)
    for block, vectors, _ in test.iter_shards_with_all_layers(test_progress):
        standardize_in_place(vectors, feature_moments)
        item_indexes = evaluator.items.find_indexes(block.sentence_range)
        for batch_start in range(0, len(item_indexes), _MAX_BATCH_SIZE):
            batch_indexes = item_indexes[batch_start : batch_start + _MAX_BATCH_SIZE]
            spans = evaluator.items.spans[batch_indexes] - block.row_range.start
            with torch.no_grad():
                (logits,) = objective.compute_logits(trainer.parameters, vectors, spans)
            predictions[:, batch_indexes] = logits.argmax(-1)

    scores, resampled_scores = evaluator.create_bootstrap(settings.seed).compute_ratios(
        *evaluator.compute_metric_terms(predictions)
    )
    improving_resamples = resampled_scores[:, resampled_scores[-1] > resampled_scores[0]]
    layer_estimate = None
    if scores[-1] > scores[0] and improving_resamples.shape[1] >= 0.975 * resampled_scores.shape[1]:
        layer_estimate = ScoreCurve.from_resamples(
            compute_expected_layer(scores)[None], compute_expected_layer(improving_resamples)[None]
        ).at(0)
    return ScalarMix(
        objective.compute_mix_weights(trainer.parameters)[-1].tolist(),
        ScoreCurve.from_resamples(scores, resampled_scores),
        layer_estimate,
    )
