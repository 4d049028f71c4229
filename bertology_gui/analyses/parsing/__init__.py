"""Tree probes trained or tested on the user's treebank, with scores by layer, relation and arc length."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from bertology_gui.analyses.parsing.trees import METRICS_BY_TREE_METHOD
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Table, append_columns
from bertology_gui.framework.common_options import SEED, TESTED_PROBES, USE_SAMPLE
from bertology_gui.framework.corpus_analysis import (
    CorpusSample,
    EncodedSplits,
    ExampleSentence,
    ExampleSet,
    build_unseen_test_split,
    group_examples_by_length,
)
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.evaluation import evaluate_probes
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.splits import split_train_dev_test
from bertology_gui.probes.store import ProbeSet
from bertology_gui.probes.tasks import TREE_TASK, get_universal_relations
from bertology_gui.probes.tree_scores import DIRECTED_METRICS, TreeEvaluator, select_stronger_baseline
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.bootstrap import RESAMPLE_COUNT, ScoreCurve, SentenceBootstrap
lazy from bertology_gui.probes.rank_sweep import score_ranks
lazy from bertology_gui.probes.training import ProbeTrainingPlan, train_and_test_probes

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.probes.rank_sweep import RankScores

ArcGrouping = Literal["relation", "length"]
TITLES_BY_METRIC = {
    "uuas": "UUAS",
    "uas": "UAS",
    "las": "LAS",
    "root": "Root found",
    "dspr": "Distance Spearman",
    "nspr": "Depth Spearman",
}
METRIC_DEFINITIONS_BY_METHOD = {
    "labelled": "UAS and LAS are the shares of words, punctuation included, with the right head, and with the right "
    "head and universal relation, under a bilinear probe that also knows where the words stand.",
    "structural": "UUAS is the share of undirected gold edges in the minimum spanning tree of a structural probe, "
    "without punctuation; Spearman correlations are averaged over sentence lengths 5 to 50 (Hewitt & Manning 2019).",
}
_LABELS_BY_MIN_ARC_LENGTH = {1: "1", 2: "2", 3: "3", 4: "4", 5: "5–6", 7: "7–9", 10: "10–14", 15: "15 or more"}
_MIN_RANKED_ARC_COUNT = 5
_NO_RELATIONS_MESSAGE = "The treebank has heads but no relations, so there is no LAS."


def get_tree_method(metric: str) -> str:
    """Return the tree method that `metric` evaluates: "labelled" or "structural"."""
    return "labelled" if metric in ("uas", "las") else "structural"


@dataclass(frozen=True)
class ParsingRequest(Options):
    """The options of a parsing run.

    If `probes` is given, that file is tested and nothing is trained. `ranks` also trains a structural probe of each
    rank.
    """

    corpus: Annotated[Corpus, CorpusInput(has_splits=True)]
    _: KW_ONLY
    seed: Annotated[int, SEED] = 0
    use_sample: Annotated[bool, USE_SAMPLE] = False
    include_rank_sweep: bool = False
    probe_path: Annotated[Path | None, TESTED_PROBES] = None
    settings: ProbeConfig = field(default_factory=ProbeConfig)

    def to_preview(self) -> ParsingRequest:
        """Return the request for a preview: a sample of the corpus, without the rank sweep."""
        return replace(self, use_sample=True, include_rank_sweep=False)


@dataclass(frozen=True)
class ArcBreakdown:
    """One metric at one layer, for each group of arcs. The chain baseline has no labels, so its LAS is its UAS."""

    metric: str
    layer: int
    grouping: ArcGrouping
    groups: list[str]
    arc_counts: list[int]
    probe_curve: ScoreCurve
    baseline_curve: ScoreCurve

    def to_table(self) -> Table:
        columns = (
            self.groups,
            self.probe_curve.score,
            self.baseline_curve.score,
            self.probe_curve.low,
            self.probe_curve.high,
            self.arc_counts,
        )
        rows = [(*row, self.metric, self.layer) for row in zip(*columns, strict=True)]
        return Table((self.grouping, "score", "baseline", "low", "high", "count", "measure", "layer"), rows)


@dataclass(frozen=True, eq=False)
class ParsingResult(Result[ParsingRequest]):
    """The tree probes, their curves by name, and their per-word scores on the test split."""

    corpus_sample: CorpusSample
    probes: ProbeSet
    is_newly_trained: bool
    curves: dict[str, ScoreCurve]
    evaluator: TreeEvaluator
    rank_scores: RankScores | None = None

    def get_best_layer(self, metric: str) -> int:
        """Return the layer with the best development score for the tree method that `metric` evaluates."""
        return self.probes.get_best_layer(METRICS_BY_TREE_METHOD[get_tree_method(metric)])

    @property
    def method_description(self) -> str:
        training_text = (
            ""
            if self.is_newly_trained
            else f" The probes were trained on {self.probes.format_training_corpora('las')}."
        )
        return (
            f"{' '.join(METRIC_DEFINITIONS_BY_METHOD.values())} The baseline is a chain of the words, in the "
            "direction that does "
            f"better.{training_text} {self.corpus_sample.methods_text} "
            f"Intervals are from {RESAMPLE_COUNT:,} resamplings of the test sentences; the seed is "
            f"{self.provenance.seed}."
        )

    def build_table(self) -> Table:
        """Return one row for each layer. The column `score` is UUAS, and `baseline` is the chain's UUAS."""
        uuas = self.curves["uuas"]
        columns = {"score": uuas.score, "baseline": self.curves["uuas_chain"].score, "low": uuas.low, "high": uuas.high}
        curve_names = (name for metric in TITLES_BY_METRIC if metric != "uuas" for name in (metric, f"{metric}_chain"))
        columns |= {name: self.curves[name].score for name in curve_names if name in self.curves}
        best_uuas_layer = self.get_best_layer("uuas")
        best_las_layer = self.get_best_layer("las")
        constant_cells = int(self.corpus_sample.is_sample), self.provenance.full_model_name
        rows = [
            (layer, *scores, int(layer == best_uuas_layer), int(layer == best_las_layer), *constant_cells)
            for layer, scores in enumerate(zip(*columns.values(), strict=True))
        ]
        table = Table(("layer", *columns, "best_on_dev", "best_las_on_dev", "sample", "model"), rows)
        mirror_names = (f"{metric}_mirror" for metric in DIRECTED_METRICS)
        return append_columns(table, {name: self.curves[name].score for name in mirror_names if name in self.curves})

    def build_rank_table(self) -> Table:
        """Return one row for each rank. The request must have had `ranks` set."""
        assert self.rank_scores
        uuas = self.rank_scores.curves["uuas"]
        baseline = self.rank_scores.curves["uuas_chain"]
        dspr = self.rank_scores.curves.get("dspr")
        rows = [
            (
                rank,
                uuas.score[index],
                baseline.score[index],
                *uuas.at(index)[1:],
                dspr.score[index] if dspr else None,
                self.rank_scores.layer,
            )
            for index, rank in enumerate(self.rank_scores.ranks)
        ]
        return Table(("rank", "score", "baseline", "low", "high", "dspr", "layer"), rows)

    @cached_property
    def _groupings(self) -> dict[ArcGrouping, tuple[list[str], np.ndarray]]:
        """The group names and each word's group index, for each grouping. A root's length group is -1."""
        indexes_by_relation: dict[str, int] = {}
        relation_indexes = []
        arc_lengths = []
        for sentence in self.evaluator.sentences:
            for relation in get_universal_relations(sentence):
                relation_indexes.append(indexes_by_relation.setdefault(relation, len(indexes_by_relation)))
            arc_lengths += [abs(head - word_id) if head else 0 for word_id, head in enumerate(sentence.heads or (), 1)]
        length_indexes = np.searchsorted(list(_LABELS_BY_MIN_ARC_LENGTH), arc_lengths, "right") - 1
        return {
            "relation": (list(indexes_by_relation), np.array(relation_indexes)),
            "length": (list(_LABELS_BY_MIN_ARC_LENGTH.values()), length_indexes),
        }

    def _get_word_scores(self, metric: str, layer: int) -> np.ndarray:
        """Return whether each test word is correct under `metric` at `layer`."""
        if metric not in self.curves:
            raise InputError(_NO_RELATIONS_MESSAGE)
        return self.evaluator.word_scores_by_metric[metric][layer]

    def _get_group_mask(self, metric: str, grouping: ArcGrouping, group: str) -> np.ndarray:
        """Return whether each test word is in `group` and counts towards `metric`."""
        group_names, group_indexes = self._groupings[grouping]
        return (group_indexes == group_names.index(group)) & self.evaluator.get_word_mask(metric)

    def count_arcs_by_group(self, metric: str, grouping: ArcGrouping) -> dict[str, int]:
        """Return the arc count of each non-empty group: most frequent relation first, or shortest length first."""
        group_names, group_indexes = self._groupings[grouping]
        is_evaluated = self.evaluator.get_word_mask(metric) & (group_indexes >= 0)
        arc_counts = np.bincount(group_indexes[is_evaluated], minlength=len(group_names)).tolist()
        groups = [(name, count) for name, count in zip(group_names, arc_counts, strict=True) if count]
        if grouping == "relation":
            groups.sort(key=lambda group: -group[1])
        return dict(groups)

    def compute_breakdown(self, metric: str, layer: int, grouping: ArcGrouping) -> ArcBreakdown:
        """Return `metric` at `layer` for each group of arcs, with the stronger chain baseline."""
        counts_by_group = self.count_arcs_by_group(metric, grouping)
        group_masks = np.array([self._get_group_mask(metric, grouping, group) for group in counts_by_group])
        bootstrap = SentenceBootstrap(
            self.evaluator.sentence_indexes, len(self.evaluator.sentences), self.provenance.seed or 0
        )
        is_probe_correct = self._get_word_scores(metric, layer)
        is_baseline_correct = self.evaluator.get_baseline_word_scores(select_stronger_baseline(self.curves, metric))
        probe_curve = bootstrap.compute_curve(group_masks & is_probe_correct, group_masks)
        baseline_curve = bootstrap.compute_curve(group_masks & is_baseline_correct, group_masks)
        return ArcBreakdown(
            metric, layer, grouping, list(counts_by_group), list(counts_by_group.values()), probe_curve, baseline_curve
        )

    def find_examples(self, metric: str, layer: int, grouping: ArcGrouping, group: str) -> ExampleSet:
        """Return the test sentences in which an arc of `group` is incorrect at `layer`."""
        group_mask = self._get_group_mask(metric, grouping, group)
        error_indexes = np.flatnonzero(group_mask & ~self._get_word_scores(metric, layer))
        sentence_indexes = self.evaluator.sentence_indexes[error_indexes]
        word_positions = zip(
            sentence_indexes.tolist(),
            (error_indexes - self.evaluator.word_offsets[sentence_indexes]).tolist(),
            strict=True,
        )
        group_title = group if grouping == "relation" else f"Arcs of length {group}"
        counts_text = f"{len(error_indexes):,} of {group_mask.sum():,}"
        title = f"{group_title} missed at layer {layer} ({TITLES_BY_METRIC[metric]}): {counts_text}"
        return ExampleSet(
            title,
            group_examples_by_length(self.evaluator.sentences, word_positions),
            layer,
            subject=get_tree_method(metric),
        )

    def _rank_sentences(self, metric: str, layer: int) -> list[tuple[AnnotatedSentence, tuple[int, ...], int]]:
        """Return (sentence, indexes of incorrect words, arc count) for each sentence, highest error rate first.

        Very short sentences, in which one error is a high rate, follow the other sentences that have errors.
        """
        is_evaluated = self.evaluator.get_word_mask(metric)
        offsets = self.evaluator.word_offsets
        is_error = is_evaluated & ~self._get_word_scores(metric, layer)
        error_counts = np.add.reduceat(is_error.astype(int), offsets[:-1])
        arc_counts = np.add.reduceat(is_evaluated.astype(int), offsets[:-1])
        error_rates = error_counts / arc_counts.clip(min=1)
        order = np.lexsort((-error_counts, -error_rates, arc_counts < _MIN_RANKED_ARC_COUNT, error_counts == 0))
        ranking = []
        for index in order.tolist():
            error_indexes = np.flatnonzero(is_error[offsets[index] : offsets[index + 1]])
            ranking.append((self.evaluator.sentences[index], tuple(error_indexes.tolist()), int(arc_counts[index])))
        return ranking

    def find_worst_sentences(self, metric: str, layer: int) -> ExampleSet:
        """Return the test sentences that have errors at `layer`, highest error rate first."""
        ranking = self._rank_sentences(metric, layer)
        examples = [
            ExampleSentence(sentence, error_indexes, f"{len(error_indexes)} of {arc_count} wrong")
            for sentence, error_indexes, arc_count in ranking
            if error_indexes
        ]
        title = f"Worst sentences at layer {layer} ({TITLES_BY_METRIC[metric]})"
        return ExampleSet(title, examples, layer, subject=get_tree_method(metric))

    def build_sentence_table(self, metric: str, layer: int) -> Table:
        """Return one row for each test sentence, highest error rate first."""
        rows = [
            (sentence.name, sentence.sentence.text, len(error_indexes), len(sentence.upos), metric, layer, arc_count)
            for sentence, error_indexes, arc_count in self._rank_sentences(metric, layer)
        ]
        return Table(("sent_id", "text", "wrong", "words", "measure", "layer", "links"), rows)


def run(engine: Engine, request: ParsingRequest, progress: Progress = NULL_PROGRESS) -> ParsingResult:
    """Train the tree probes on each layer, or load `request.probes`, and score them on the test split."""
    corpus = request.corpus.select_parsed_sentences()
    seed = request.seed
    provenance = Provenance.from_request(engine, request, seed)
    if request.probe_path:
        probes = load_model_probes(engine, TREE_TASK, request.probe_path)
        splits = EncodedSplits.from_splits(
            engine, corpus, build_unseen_test_split(corpus, probes, request.probe_path), request.use_sample, progress
        )
        evaluation = evaluate_probes(probes.layers, splits.open_vectors(engine)[0], {}, True, seed, progress)
    else:
        splits = EncodedSplits.from_splits(
            engine, corpus, split_train_dev_test(corpus, seed), request.use_sample, progress
        )
        train, dev, test = splits.open_vectors(engine)
        has_tags = len({tag for sentence in train.sentences for tag in sentence.upos}) > 2
        tasks = ["upos", "deprel"] if has_tags else ["deprel"]
        plan = ProbeTrainingPlan(tasks, includes_trees=True, config=replace(request.settings, seed=seed))
        train_progress, rank_progress = progress.create_subtasks([1, 0.1 if request.include_rank_sweep else 0])
        probes, (evaluation,) = train_and_test_probes(
            plan, train, dev, [(splits.build_source_metadata(corpus), test)], train_progress
        )
    if evaluation.tree_evaluator is None or "uuas" not in evaluation.curves:
        raise InputError("No test sentence has two words, so there is no tree to score.")
    warnings = splits.warnings
    curves = dict(evaluation.curves)
    if excluded_count := len(request.corpus.sentences) - len(corpus.sentences):
        warnings += (f"Sentences without a tree were left out: {excluded_count:,}.",)
    if not corpus.has_relations:
        curves.pop("las", None)
        warnings += (_NO_RELATIONS_MESSAGE,)
    result = ParsingResult(
        provenance, warnings, splits.corpus_sample, probes, not request.probe_path, curves, evaluation.tree_evaluator
    )
    if request.include_rank_sweep and result.is_newly_trained:
        progress.on_partial_result(result)
        rank_scores = score_ranks(train, test, result.get_best_layer("uuas"), plan.config, rank_progress)
        result = replace(result, rank_scores=rank_scores)
    return result
