"""Evaluation of classifiers on a corpus, with their baselines and control task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.items import TaskItems, TrainingLabels
from bertology_gui.probes.tasks import BACKGROUND_LABELS_BY_TASK, get_task_title
from bertology_gui.probes.vectors import VectorBlock
from bertology_gui.stats.bootstrap import ScoreCurve, SentenceBootstrap

_ITEM_CHUNK_SIZE = 4096


def get_main_metric(task: str) -> str:
    """Return the name of the curve that selects the best layer: accuracy, or F1 if `task` has a background label."""
    return f"{task}_f1" if task in BACKGROUND_LABELS_BY_TASK else task


@dataclass(frozen=True, eq=False)
class LabelEvaluator:
    """Accumulates the predicted labels (layers × items) of each classifier through `evaluate_block`."""

    task: str
    sentences: Sequence[AnnotatedSentence]
    items: TaskItems
    predictions_by_classifier: dict[str, np.ndarray]

    @classmethod
    def from_sentences(
        cls, task: str, sentences: Sequence[AnnotatedSentence], layer_probes: Sequence[LayerProbes]
    ) -> LabelEvaluator:
        """Create an evaluator without predictions. Raise InputError if `sentences` have no labelled item."""
        items = TaskItems.from_sentences(task, sentences, layer_probes[0].classes_by_task[task]).drop_unlabelled()
        if not len(items.labels):
            raise InputError(
                f"“{get_task_title(task)}” is too rare: {len(sentences):,} held-out sentences have no case of it."
            )
        classifier_names = [task + suffix for suffix in ("", "_control", "_mlp", "_mlp_control")]
        shape = len(layer_probes), len(items.labels)
        predictions = {name: np.zeros(shape, np.int16) for name in classifier_names if layer_probes[0].has_probe(name)}
        return cls(task, sentences, items, predictions)

    def evaluate_block(self, probes: LayerProbes, layer: int, block: VectorBlock, vectors: np.ndarray) -> None:
        """Record the predictions at `layer` for the items in `block`. `vectors` is words × hidden_size."""
        item_indexes = self.items.find_indexes(block.sentence_range)
        for start in range(0, len(item_indexes), _ITEM_CHUNK_SIZE):
            chunk_indexes = item_indexes[start : start + _ITEM_CHUNK_SIZE]
            spans = self.items.spans[chunk_indexes] - block.row_range.start
            first_row = spans.min()
            for name, predictions in self.predictions_by_classifier.items():
                logits = probes.compute_item_logits(name, vectors[first_row : spans.max()], spans - first_row)
                predictions[layer, chunk_indexes] = logits.argmax(1)

    @property
    def is_all_background(self) -> bool:
        """Whether every gold label is the background label, in which case F1 is 0 for any predictions."""
        return {self.items.class_names[label] for label in np.unique(self.items.labels)} == {
            BACKGROUND_LABELS_BY_TASK.get(self.task)
        }

    def compute_metric_terms(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Return each item's numerator and denominator of the main metric, for `SentenceBootstrap`."""
        gold_labels = self.items.labels
        class_names = self.items.class_names
        if self.task not in BACKGROUND_LABELS_BY_TASK:
            return predictions == gold_labels, 1
        background_label = (
            class_names.index(BACKGROUND_LABELS_BY_TASK[self.task])
            if BACKGROUND_LABELS_BY_TASK[self.task] in class_names
            else -1
        )
        is_true_positive = (predictions == gold_labels) & (gold_labels != background_label)
        return 2 * is_true_positive.astype(np.int8), (predictions != background_label).astype(np.int8) + (
            gold_labels != background_label
        )

    def create_bootstrap(self, seed: int) -> SentenceBootstrap:
        return SentenceBootstrap(self.items.sentence_indexes, len(self.sentences), seed)

    def compute_curves(self, training_labels: TrainingLabels | None, seed: int) -> dict[str, ScoreCurve]:
        """Return the curves of the classifiers and their baselines, by name.

        Without `training_labels`, the only baseline is the majority label of the evaluated items.
        """
        task = self.task
        gold_labels = self.items.labels
        bootstrap = self.create_bootstrap(seed)
        layer_ones = np.ones((len(self.predictions_by_classifier[task]), 1), np.int16)
        predictions_by_name = {
            name: predictions
            for name, predictions in self.predictions_by_classifier.items()
            if not name.endswith("_control") or name == task
        }
        majority_label = training_labels.majority_label if training_labels else np.bincount(gold_labels).argmax()
        predictions_by_name[f"{task}_majority"] = layer_ones * majority_label
        if training_labels:
            per_word_labels = training_labels.predict_per_word_majority(self.items).astype(np.int16)
            predictions_by_name[f"{task}_word_type"] = layer_ones * per_word_labels
        curves = {
            name: bootstrap.compute_curve(predictions == gold_labels)
            for name, predictions in predictions_by_name.items()
        }
        for name, predictions in predictions_by_name.items():
            if task in BACKGROUND_LABELS_BY_TASK and name != f"{task}_majority":
                curves[f"{name}_f1"] = bootstrap.compute_curve(*self.compute_metric_terms(predictions))
            control_predictions = self.predictions_by_classifier.get(f"{name}_control")
            if training_labels and control_predictions is not None:
                is_control_correct = control_predictions == training_labels.compute_control_labels(self.items)
                selectivity = (predictions == gold_labels).astype(np.int8) - is_control_correct
                curves[f"{name}_control"] = bootstrap.compute_curve(is_control_correct)
                curves[f"{name}_selectivity"] = bootstrap.compute_curve(selectivity)
        return curves
