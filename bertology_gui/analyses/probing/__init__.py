"""Label probes trained or tested on the user's corpus, to show which layers of a model encode a label."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.formats.corpora.treebank import NO_LABEL
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import SEED, TESTED_PROBES, USE_SAMPLE
from bertology_gui.framework.corpus_analysis import (
    CorpusSample,
    EncodedSplits,
    ExampleSet,
    build_unseen_test_split,
    group_examples_by_length,
)
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.evaluation import evaluate_probes
from bertology_gui.probes.items import TrainingLabels
from bertology_gui.probes.label_scores import LabelEvaluator, get_main_metric
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.splits import compute_word_offsets, split_train_dev_test
from bertology_gui.probes.store import ProbeSet
from bertology_gui.probes.tasks import (
    BACKGROUND_LABELS_BY_TASK,
    find_task,
    get_task_title,
    get_task_unit,
    list_corpus_tasks,
)
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.bootstrap import RESAMPLE_COUNT, ScoreCurve
from bertology_gui.text.formatting import format_count, format_list
lazy from bertology_gui.probes import description_length, scalar_mix
lazy from bertology_gui.probes.training import ProbeTrainingPlan, train_and_test_probes

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.probes.description_length import DescriptionLength
    from bertology_gui.probes.scalar_mix import ScalarMix

CONTROL_METHODS_TEXT = (
    "The control task gives each word type a random label, and selectivity is accuracy less control accuracy "
    "(Hewitt & Liang 2019); the per-word majority baseline gives each word its most frequent training label."
)
_INPUT_DESCRIPTIONS_BY_UNIT = {
    "word": "the mean of a word's token vectors",
    "span": "the mean of a span's word vectors",
    "pair": "the vectors of a pair's two members and their product",
}
# The optional columns of the table. A curve's name is the task followed by the suffix.
_CURVE_SUFFIXES_BY_COLUMN = {
    "word_type": "_word_type",
    "control": "_control",
    "selectivity": "_selectivity",
    "f1": "_f1",
    "word_type_f1": "_word_type_f1",
    "untrained": "_untrained",
    "untrained_f1": "_untrained_f1",
    "mlp": "_mlp",
    "mlp_f1": "_mlp_f1",
    "mlp_control": "_mlp_control",
    "mlp_selectivity": "_mlp_selectivity",
}


def describe_classifier(task: str) -> str:
    """Return the methods sentence that describes the classifier of `task`."""
    return f"A linear classifier was trained for each layer on {_INPUT_DESCRIPTIONS_BY_UNIT[get_task_unit(task)]}."


@dataclass(frozen=True)
class ProbingRequest(Options):
    """The options of a probing run. If `probes` is given, that file is tested and nothing is trained."""

    corpus: Annotated[Corpus, CorpusInput(has_splits=True)]
    task: Annotated[str, Option(key="Label", presets={})] = "upos"
    _: KW_ONLY
    seed: Annotated[int, SEED] = 0
    use_sample: Annotated[bool, USE_SAMPLE] = False
    include_untrained: Annotated[
        bool,
        Option("--untrained", "also probe the same architecture with random weights", key="Untrained-model baseline"),
    ] = False
    include_description_length: Annotated[
        bool, Option("--mdl", "also compute description length", key="Description length")
    ] = False
    include_mlp: Annotated[bool, Option("--mlp", "also train a probe with a hidden layer", key="A small MLP too")] = (
        False
    )
    include_scalar_mix: Annotated[bool, Option("--mix", "also fit Tenney's scalar mix")] = False
    probe_path: Annotated[Path | None, TESTED_PROBES] = None
    settings: ProbeConfig = field(default_factory=ProbeConfig)

    def to_preview(self) -> ProbingRequest:
        """Return the request for a preview: a sample of the corpus, without the optional analyses."""
        return replace(
            self,
            use_sample=True,
            include_untrained=False,
            include_description_length=False,
            include_mlp=False,
            include_scalar_mix=False,
        )


@dataclass(frozen=True, eq=False)
class ProbingResult(Result[ProbingRequest]):
    """The probes of one task, their curves by name, and their predictions on the test split."""

    corpus_sample: CorpusSample
    task: str
    probes: ProbeSet
    is_newly_trained: bool
    curves: dict[str, ScoreCurve]
    evaluator: LabelEvaluator
    description_length: DescriptionLength | None = None
    scalar_mix: ScalarMix | None = None

    @property
    def best_layer(self) -> int:
        """The layer with the best development score. Layer 0 is the embeddings."""
        return self.probes.get_best_layer(get_main_metric(self.task))

    @property
    def title(self) -> str:
        return f"{get_task_title(self.task)} in {self.corpus_sample.title}"

    @property
    def main_curve(self) -> ScoreCurve:
        """The test accuracy at each layer, or F1 if the task has a background label."""
        return self.curves[get_main_metric(self.task)]

    @property
    def method_description(self) -> str:
        task = self.task
        seed = self.provenance.seed
        unit_count = self.probes.metadata["settings"].get("hidden_units")
        coded_items = format_count(
            self.description_length.item_count if self.description_length else 0, f"training {get_task_unit(task)}"
        )
        conditions_by_text = {
            describe_classifier(task): True,
            f"It was trained on {self.probes.format_training_corpora(task)}.": not self.is_newly_trained,
            self.corpus_sample.methods_text: True,
            f"Only {get_task_unit(task)}s that have a label are counted.": NO_LABEL not in self.class_names,
            "The majority baseline is the most frequent label of the test set.": not self.is_newly_trained,
            f"F1 leaves aside the label “{BACKGROUND_LABELS_BY_TASK.get(task)}”.": task in BACKGROUND_LABELS_BY_TASK,
            CONTROL_METHODS_TEXT: self.is_newly_trained,
            "The untrained model has the same architecture with random weights.": f"{task}_untrained" in self.curves,
            f"The MLP has one hidden layer of {unit_count} units.": f"{task}_mlp" in self.curves,
            f"Description length is that of the online code (Voita & Titov 2020) for {coded_items}.": bool(
                self.description_length
            ),
            "Scalar mixes follow Tenney et al. (2019), with standardised layers and linear probes.": bool(
                self.scalar_mix
            ),
            f"Intervals are from {RESAMPLE_COUNT:,} resamplings of the test sentences; the seed is {seed}.": True,
        }
        return " ".join(text for text, is_applicable in conditions_by_text.items() if is_applicable)

    def build_columns(self) -> dict[str, Sequence[Cell]]:
        """Return the table's columns by name, each with one value for each layer."""
        task = self.task
        accuracy_curve = self.curves[task]
        layers = range(len(accuracy_curve.score))
        columns: dict[str, Sequence[Cell]] = {
            "layer": layers,
            "score": accuracy_curve.score,
            "baseline": self.curves[f"{task}_majority"].score,
            "low": accuracy_curve.low,
            "high": accuracy_curve.high,
        }
        for name, suffix in _CURVE_SUFFIXES_BY_COLUMN.items():
            if task + suffix in self.curves:
                columns[name] = self.curves[task + suffix].score
        if self.description_length:
            columns |= {"bits": self.description_length.bits, "compression": self.description_length.compression}
            columns["coded"] = [self.description_length.item_count] * len(layers)
        constant_cells: dict[str, Cell] = {}
        if mix := self.scalar_mix:
            columns |= {"mix_weight": mix.weights, "mix_score": mix.cumulative_scores.score}
            constant_cells["centre_of_gravity"] = mix.centre_of_gravity
            constant_cells["expected_layer"] = mix.expected_layer[0] if mix.expected_layer else None
        columns["best_on_dev"] = [int(layer == self.best_layer) for layer in layers]
        constant_cells |= {"count": len(self.evaluator.items.labels), "sample": int(self.corpus_sample.is_sample)}
        constant_cells |= {"task": task, "model": self.provenance.full_model_name}
        return columns | {name: [cell] * len(layers) for name, cell in constant_cells.items()}

    def build_table(self) -> Table:
        return build_combined_table([self])

    @property
    def class_names(self) -> list[str]:
        return self.evaluator.items.class_names

    def count_confusions(self, layer: int) -> list[tuple[int, int, int]]:
        """Return (gold label index, predicted label index, count) for each pair that occurs, most frequent first."""
        class_count = len(self.class_names)
        pair_codes, counts = np.unique(
            self.evaluator.items.labels * class_count + self.evaluator.predictions_by_classifier[self.task][layer],
            return_counts=True,
        )
        order = np.argsort(-counts, kind="stable")
        return [
            (pair_code // class_count, pair_code % class_count, count)
            for pair_code, count in zip(pair_codes[order].tolist(), counts[order].tolist(), strict=True)
        ]

    def build_confusion_table(self, layer: int) -> Table:
        rows = [
            (layer, self.class_names[gold_label], self.class_names[predicted_label], count)
            for gold_label, predicted_label, count in self.count_confusions(layer)
        ]
        return Table(("layer", "gold", "predicted", "count"), rows)

    def find_examples(self, layer: int, gold_label: int, predicted_label: int) -> ExampleSet:
        """Return the test sentences in one cell of the confusion matrix. The labels are indexes of `class_names`."""
        items = self.evaluator.items
        sentences = self.evaluator.sentences
        predictions = self.evaluator.predictions_by_classifier[self.task][layer]
        item_indexes = np.flatnonzero((items.labels == gold_label) & (predictions == predicted_label))
        sentence_indexes = items.sentence_indexes[item_indexes]
        spans = items.spans[item_indexes] - compute_word_offsets(sentences)[sentence_indexes, None, None]
        word_positions = []
        for sentence_index, member_spans in zip(sentence_indexes.tolist(), spans.tolist(), strict=True):
            for start, stop in member_spans:
                word_positions += [(sentence_index, word_index) for word_index in range(start, stop)]
        outcome = "rightly found" if gold_label == predicted_label else f"taken for {self.class_names[predicted_label]}"
        title = (
            f"{self.class_names[gold_label]} {outcome} at layer {layer}: "
            f"{format_count(len(item_indexes), get_task_unit(self.task))}"
        )
        return ExampleSet(title, group_examples_by_length(sentences, word_positions), layer, subject=self.task)


def build_combined_table(results: Sequence[ProbingResult]) -> Table:
    """Concatenate the tables of `results`. A column that a result lacks is empty in its rows."""
    column_sets = [result.build_columns() for result in results]
    column_names = tuple(dict.fromkeys(name for columns in column_sets for name in columns))

    def iter_rows() -> Iterator[Sequence[Cell]]:
        for columns in column_sets:
            yield from zip(*(columns.get(name, [None] * len(columns["layer"])) for name in column_names), strict=True)

    return Table(column_names, iter_rows)


def _test_saved_probes(
    engine: Engine, request: ProbingRequest, task: str, probes_path: Path, progress: Progress
) -> ProbingResult:
    """Evaluate saved probes on the sentences of the corpus that they were not trained or tuned on."""
    probes = load_model_probes(engine, task, probes_path)
    test_split = build_unseen_test_split(request.corpus, probes, probes_path)
    splits = EncodedSplits.from_splits(engine, request.corpus, test_split, request.use_sample, progress)
    evaluation = evaluate_probes(
        probes.layers, splits.open_vectors(engine)[0], {task: None}, False, request.seed, progress
    )
    evaluator = evaluation.label_evaluators[task]
    provenance = Provenance.from_request(engine, request, request.seed)
    warnings = splits.warnings + _build_label_warnings(evaluator, probes, splits)
    return ProbingResult(provenance, warnings, splits.corpus_sample, task, probes, False, evaluation.curves, evaluator)


def _build_label_warnings(evaluator: LabelEvaluator, probes: ProbeSet, splits: EncodedSplits) -> tuple[str, ...]:
    """Return warnings about unseen, constant or missing labels in the test split."""
    class_names = evaluator.items.class_names
    trained_class_count = len(probes.metadata["classes"][evaluator.task])
    label_counts = np.bincount(evaluator.items.labels, minlength=len(class_names))
    sorted_labels = [label for label in np.argsort(-label_counts, kind="stable") if label_counts[label]]
    distribution = format_list([f"{class_names[label]} {label_counts[label]:,}" for label in sorted_labels], 6)
    warnings = []
    if unseen_count := label_counts[trained_class_count:].sum():
        unseen_names = format_list(class_names[trained_class_count:], 6)
        warnings.append(
            f"Test cases with a label that training lacked ({unseen_names}) count as wrong: {unseen_count:,}."
        )
    if len(sorted_labels) == 1:
        warnings.append(f"The test has only one label ({distribution}), so the scores say nothing.")
    unlabelled_count = splits.corpus_sample.word_counts_by_split["test"] - label_counts.sum()
    if get_task_unit(evaluator.task) == "word" and unlabelled_count:
        warnings.append(f"Only words with a label are tested: {distribution}. That leaves out {unlabelled_count:,}.")
    if NO_LABEL in class_names:
        warnings.append(f"Words without the label are a class of their own: {distribution}.")
    return tuple(warnings)


def run(engine: Engine, request: ProbingRequest, progress: Progress = NULL_PROGRESS) -> ProbingResult:
    """Train and test a classifier on each layer. A partial result is reported before each optional analysis."""
    corpus = request.corpus
    seed = request.seed
    task = find_task(request.task, list_corpus_tasks(corpus), corpus.title)
    if request.probe_path:
        return _test_saved_probes(engine, request, task, request.probe_path, progress)
    splits = EncodedSplits.from_splits(engine, corpus, split_train_dev_test(corpus, seed), request.use_sample, progress)
    train, dev, test = splits.open_vectors(engine)
    settings = replace(request.settings, seed=seed)
    source = splits.build_source_metadata(corpus)
    classifier_cost = 0.45 if request.include_mlp else 0.15
    main_progress, code_progress, mix_progress, untrained_progress = progress.create_subtasks(
        [
            sum(split.estimate_cost(classifier_cost) for split in (train, dev, test)),
            description_length.RELATIVE_COST * train.word_count if request.include_description_length else 0,
            scalar_mix.RELATIVE_COST * train.word_count if request.include_scalar_mix else 0,
            1.4 * train.word_count if request.include_untrained else 0,
        ]
    )
    plan = ProbeTrainingPlan([task], includes_mlp=request.include_mlp, config=settings)
    probes, (evaluation,) = train_and_test_probes(plan, train, dev, [(source, test)], main_progress)
    evaluator = evaluation.label_evaluators[task]
    warnings = splits.warnings + _build_label_warnings(evaluator, probes, splits)
    provenance = Provenance.from_request(engine, request, seed)
    result = ProbingResult(provenance, warnings, splits.corpus_sample, task, probes, True, evaluation.curves, evaluator)
    if request.include_description_length:
        progress.on_partial_result(result)
        labelling = TrainingLabels.from_sentences(task, train.sentences, seed)
        result = replace(
            result,
            description_length=description_length.compute_description_length(labelling, train, settings, code_progress),
        )
    if request.include_scalar_mix:
        progress.on_partial_result(result)
        labelling = TrainingLabels.from_sentences(task, train.sentences, seed)
        result = replace(
            result, scalar_mix=scalar_mix.fit_scalar_mix(labelling, train, test, evaluator, settings, mix_progress)
        )
    if request.include_untrained:
        progress.on_partial_result(result)
        train, dev, test = splits.open_vectors(engine.build_untrained_clone(seed))
        plan = ProbeTrainingPlan([task], includes_control=False, config=settings)
        _, (untrained_evaluation,) = train_and_test_probes(plan, train, dev, [(source, test)], untrained_progress)
        untrained_curves = {
            f"{task}_untrained{suffix}": untrained_evaluation.curves[task + suffix]
            for suffix in ("", "_f1")
            if task + suffix in untrained_evaluation.curves
        }
        result = replace(result, curves=result.curves | untrained_curves)
    return result
