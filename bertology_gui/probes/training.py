"""Training of a set of probes on every layer, selection of the best layers, and testing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bertology_gui.probes.classifiers import ClassifierTargets, LinearObjective, MlpObjective
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.evaluation import ProbeEvaluation, evaluate_probes, get_evaluation_cost
from bertology_gui.probes.fitting import ProbeObjective, fit_layers
from bertology_gui.probes.items import UNLABELLED, TrainingLabels
from bertology_gui.probes.label_scores import get_main_metric
from bertology_gui.probes.serialization import serialize_curve, serialize_settings
from bertology_gui.probes.splits import hash_sentence
from bertology_gui.probes.store import SEEN_HASHES_TENSOR, ProbeSet, dequantize_layers, quantize_layers
from bertology_gui.probes.tree_objectives import ParserObjective, StructuralObjective
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import detect_scripts

# Classifiers with these suffixes are scored but not saved.
_EVALUATION_ONLY_SUFFIXES = ("_control", "_mlp", "_mlp_control")
_MIN_SCRIPT_PROPORTION = 0.002


@dataclass(frozen=True)
class ProbeTrainingPlan:
    """The probes to train. If there are several `tasks`, all must label words. Trees need the task deprel."""

    tasks: Sequence[str]
    includes_trees: bool = False
    includes_control: bool = True
    includes_mlp: bool = False
    config: ProbeConfig = field(default_factory=ProbeConfig)


def _build_targets(training_labels: TrainingLabels, classifier_name: str, includes_control: bool) -> ClassifierTargets:
    """Return the targets of one classifier and, with `includes_control`, those of its control task."""
    class_count = len(training_labels.class_names)
    targets = {classifier_name: (training_labels.items.labels, class_count)}
    if includes_control:
        targets[f"{classifier_name}_control"] = (
            training_labels.compute_control_labels(training_labels.items),
            class_count,
        )
    return targets


def _build_objectives(
    plan: ProbeTrainingPlan, train: CorpusVectors, training_labels_by_task: dict[str, TrainingLabels]
) -> list[ProbeObjective]:
    settings = plan.config
    targets: ClassifierTargets = {}
    objectives: list[ProbeObjective] = []
    for task, training_labels in training_labels_by_task.items():
        targets |= _build_targets(training_labels, task, plan.includes_control)
        if (is_unlabelled := training_labels.items.labels == UNLABELLED).any() and task != "ner":
            # Predict whether a word has a label at all; otherwise a Case probe would assign a case to every verb.
            targets[f"{task}_lacking"] = is_unlabelled.astype(np.int64), 2
        if plan.includes_mlp:
            objectives.append(
                MlpObjective(
                    training_labels.items,
                    _build_targets(training_labels, f"{task}_mlp", plan.includes_control),
                    settings,
                )
            )
    objectives.append(LinearObjective(training_labels_by_task[plan.tasks[0]].items, targets, settings))
    if plan.includes_trees:
        ranks_by_name = {"distance": settings.distance_rank, "depth": settings.depth_rank}
        objectives += [
            StructuralObjective(train, ranks_by_name, settings),
            ParserObjective(train, training_labels_by_task["deprel"], settings),
        ]
    return objectives


def train_and_test_probes(
    plan: ProbeTrainingPlan,
    train: CorpusVectors,
    dev: CorpusVectors,
    test_sets: Sequence[tuple[dict[str, Any], CorpusVectors]],
    progress: Progress,
) -> tuple[ProbeSet, list[ProbeEvaluation]]:
    """Train the probes of `plan`, select layers on `dev`, and return them with an evaluation on each test set.

    Each of `test_sets` is (source credits, vectors). The scores are those of the quantized weights, as they are stored.
    """
    seed = plan.config.seed
    engine = train.engine
    training_labels_by_task = {task: TrainingLabels.from_sentences(task, train.sentences, seed) for task in plan.tasks}
    classes_by_task = {task: training_labels.class_names for task, training_labels in training_labels_by_task.items()}
    objectives = _build_objectives(plan, train, training_labels_by_task)
    held_out_splits = [dev, *(test for _, test in test_sets)]
    train_cost = train.estimate_cost(sum(objective.relative_cost for objective in objectives))
    evaluation_costs = [split.estimate_cost(get_evaluation_cost(plan.includes_trees)) for split in held_out_splits]
    train_progress, *evaluation_progresses = progress.create_subtasks([train_cost, *evaluation_costs])
    tensors = quantize_layers(fit_layers(train, objectives, seed, train_progress))
    layer_probes = dequantize_layers(tensors, classes_by_task)
    dev_evaluation, *test_evaluations = (
        evaluate_probes(layer_probes, split, training_labels_by_task, plan.includes_trees, seed, split_progress)
        for split, split_progress in zip(held_out_splits, evaluation_progresses, strict=True)
    )
    selection_metrics = [get_main_metric(task) for task in plan.tasks]
    if plan.includes_trees:
        selection_metrics += ["uuas", "las"]
    metadata = {
        "model": engine.entry.title if engine.entry.is_local_directory else engine.entry.name,
        "revision": engine.entry.revision,
        "fingerprint": engine.fingerprint,
        "data": [source for source, _ in test_sets],
        "scripts": detect_scripts(
            "".join(sentence.sentence.text for sentence in train.sentences), _MIN_SCRIPT_PROPORTION
        ),
        "settings": serialize_settings(plan.config).to_document(),
        "classes": classes_by_task,
        "best_layers": {metric: dev_evaluation.select_best_layer(metric) for metric in selection_metrics},
        "test_scores": {
            source["title"]: {
                metric: serialize_curve(curve).to_document() for metric, curve in evaluation.curves.items()
            }
            for (source, _), evaluation in zip(test_sets, test_evaluations, strict=True)
        },
    }
    discarded_prefixes = tuple(f"{task}{suffix}." for task in plan.tasks for suffix in _EVALUATION_ONLY_SUFFIXES)
    saved_tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith(discarded_prefixes)}
    saved_tensors[SEEN_HASHES_TENSOR] = np.unique(
        [hash_sentence(sentence) for sentence in (*train.sentences, *dev.sentences)]
    )
    return ProbeSet(metadata, saved_tensors), test_evaluations
