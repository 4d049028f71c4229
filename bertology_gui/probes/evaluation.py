"""Evaluation of a set of probes on a corpus, in one pass over its vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.items import TrainingLabels
from bertology_gui.probes.label_scores import LabelEvaluator, get_main_metric
from bertology_gui.probes.tasks import has_labels
from bertology_gui.probes.tree_scores import TreeEvaluator
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress
from bertology_gui.stats.bootstrap import ScoreCurve


@dataclass(frozen=True, eq=False)
class ProbeEvaluation:
    """The curves by metric name, with the evaluators (by task, and for trees) that hold the predictions."""

    curves: dict[str, ScoreCurve]
    label_evaluators: dict[str, LabelEvaluator]
    tree_evaluator: TreeEvaluator | None

    def select_best_layer(self, metric: str) -> int:
        """Return the layer with the highest `metric`. Raise InputError if the sentences leave it undefined."""
        has_only_background = any(
            get_main_metric(evaluator.task) == metric and evaluator.is_all_background
            for evaluator in self.label_evaluators.values()
        )
        if metric not in self.curves or has_only_background:
            raise InputError(
                "The development sentences are too few, too short or too seldom labelled to choose a layer on."
            )
        return int(np.argmax(self.curves[metric].score))


def get_evaluation_cost(includes_trees: bool) -> float:
    """Return the relative cost of evaluation, for `CorpusVectors.estimate_cost`."""
    return 0.5 if includes_trees else 0.03


def evaluate_probes(
    layer_probes: Sequence[LayerProbes],
    corpus: CorpusVectors,
    training_labels_by_task: Mapping[str, TrainingLabels | None],
    includes_trees: bool,
    seed: int,
    progress: Progress,
) -> ProbeEvaluation:
    """Evaluate the probes of every layer. With `includes_trees`, skip the tasks that `corpus` has no labels for."""
    label_evaluators = {
        task: LabelEvaluator.from_sentences(task, corpus.sentences, layer_probes)
        for task in training_labels_by_task
        if not includes_trees or has_labels(task, corpus.sentences)
    }
    tree_evaluator = TreeEvaluator(corpus.sentences, len(layer_probes)) if includes_trees else None
    for block, layer, vectors, _ in corpus.iter_blocks(get_evaluation_cost(includes_trees), progress):
        for evaluator in label_evaluators.values():
            evaluator.evaluate_block(layer_probes[layer], layer, block, vectors)
        if tree_evaluator:
            tree_evaluator.evaluate_block(layer_probes[layer], layer, block, vectors)
    curves: dict[str, ScoreCurve] = {}
    for task, evaluator in label_evaluators.items():
        curves |= evaluator.compute_curves(training_labels_by_task[task], seed)
    if tree_evaluator:
        curves |= tree_evaluator.compute_curves(seed)
    return ProbeEvaluation(curves, label_evaluators, tree_evaluator)
