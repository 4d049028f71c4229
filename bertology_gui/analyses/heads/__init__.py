"""Attention heads evaluated on a treebank (Clark et al. 2019): relations, coreference and attention statistics."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.attention import LABELS_BY_PATTERN
from bertology_gui.analyses.heads import coreference
from bertology_gui.analyses.heads.attention_statistics import HeadStatistics
from bertology_gui.analyses.heads.evaluation import (
    ALL_GROUPS,
    AttentionQuery,
    DirectedHead,
    HeadOutcomes,
    evaluate_heads,
)
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import SEED, USE_SAMPLE
from bertology_gui.framework.corpus_analysis import (
    CorpusSample,
    EncodedSplits,
    ExampleSet,
    build_exclusion_warnings,
    group_examples_by_length,
)
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS, hash_sentence, split_at_word_counts, split_dev_test
from bertology_gui.probes.tasks import list_corpus_tasks
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.bootstrap import RESAMPLE_COUNT

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

ARC_DIRECTIONS = ("dependent to head", "head to dependent")
# Nearest first, so that the nearer of two equally good offsets is chosen.
_BASELINE_OFFSETS = [sign * distance for distance in range(1, 11) for sign in (1, -1)]
# The column names of the fields of `RelationHead` and `MentionHead`, in order.
_RELATION_COLUMNS = (
    "relation",
    "layer",
    "head",
    "accuracy",
    "baseline",
    "direction",
    "offset",
    "low",
    "high",
    "count",
    "reverse_layer",
    "reverse_head",
    "reverse_accuracy",
)
_MENTION_COLUMNS = ("mentions", "layer", "head", "accuracy", "nearest_mention", "head_match", "low", "high", "count")


@dataclass(frozen=True)
class HeadsRequest(Options):
    """The options of an evaluation of all attention heads. `use_sample` uses a sample of the corpus."""

    corpus: Annotated[Corpus, CorpusInput(has_splits=True)]
    _: KW_ONLY
    seed: Annotated[int, SEED] = 0
    use_sample: Annotated[bool, USE_SAMPLE] = False

    def to_preview(self) -> HeadsRequest:
        """Return the request for a preview on a sample of the corpus."""
        return replace(self, use_sample=True)


class RelationHead(NamedTuple):
    """A relation's best head and fixed offset on the development split, with their test accuracies.

    Layers and heads count from 1. The `reverse_` fields describe the best head in the other direction.
    """

    relation: str
    layer: int
    head: int
    accuracy: float
    baseline: float
    direction: str
    offset: int
    low: float
    high: float
    case_count: int
    reverse_layer: int
    reverse_head: int
    reverse_accuracy: float


class MentionHead(NamedTuple):
    """The best head on all development mentions, with its test accuracy on one kind of mention.

    Layers and heads count from 1.
    """

    mention_kind: str
    layer: int
    head: int
    accuracy: float
    nearest_mention_baseline: float
    head_match_baseline: float
    low: float
    high: float
    case_count: int


@dataclass(frozen=True, eq=False)
class HeadsResult(Result[HeadsRequest]):
    """The accuracies and attention statistics of every head.

    Built-in results contain no sentences, so their `relation_outcomes` and `mention_outcomes` are None.
    """

    corpus_sample: CorpusSample
    fingerprint: str
    relation_heads: list[RelationHead]
    accuracies_by_relation: dict[str, list[list[list[float]]]]  # for each relation, directions × layers × heads
    statistics: dict[str, list[list[float]]]
    uniform_statistics: dict[str, float]
    embedding_2d: list[list[float]]
    mention_heads: list[MentionHead]
    accuracies_by_mention_kind: dict[str, list[list[float]]]  # for each kind of mention, layers × heads
    relation_outcomes: HeadOutcomes | None = None
    mention_outcomes: HeadOutcomes | None = None

    @property
    def method_description(self) -> str:
        text = (
            "A head predicts, for each word, the other word that it attends to most or, in the reverse direction, is "
            "attended to most by (Clark et al. 2019). Heads and the baseline, the best fixed offset up to ±10, were "
            f"chosen on development sentences and scored on test sentences. {self.corpus_sample.methods_text} "
            "Intervals are from "
            f"{RESAMPLE_COUNT:,} resamplings of the sentences. Statistics are means over the test sentences' tokens."
        )
        if not self.mention_heads:
            return text
        return text + (
            f" Coreference is scored in passages of up to {coreference.MAX_PASSAGE_WORD_COUNT} words, with a "
            "split of their "
            "own, by document if there are several: a mention's head word must attend most to that of any antecedent."
        )

    def build_table(self) -> Table:
        return Table(_RELATION_COLUMNS, self.relation_heads)

    def build_mention_table(self) -> Table:
        return Table(_MENTION_COLUMNS, self.mention_heads)

    def get_head_accuracies(self, group: str, is_coreference: bool) -> np.ndarray:
        """Return the accuracies on `group` (directions × layers × heads). Coreference has only one direction."""
        return np.array(
            [self.accuracies_by_mention_kind[group]] if is_coreference else self.accuracies_by_relation[group]
        )

    def build_accuracy_table(self, group: str, is_coreference: bool) -> Table:
        directions = ["mention to antecedent"] if is_coreference else ARC_DIRECTIONS
        cells = np.ndenumerate(self.get_head_accuracies(group, is_coreference))
        rows = [
            (group, directions[direction_index], layer_index + 1, head_index + 1, float(accuracy))
            for (direction_index, layer_index, head_index), accuracy in cells
        ]
        return Table(("mentions" if is_coreference else "relation", "direction", "layer", "head", "accuracy"), rows)

    def build_statistics_table(self) -> Table:
        """Return one row for each head, with its attention statistics and its coordinates in the map of heads."""
        head_indexes = np.ndindex(np.shape(self.statistics["broad"]))
        rows = [
            (
                layer_index + 1,
                head_index + 1,
                *(self.statistics[name][layer_index][head_index] for name in LABELS_BY_PATTERN),
                *point,
            )
            for (layer_index, head_index), point in zip(head_indexes, self.embedding_2d, strict=True)
        ]
        return Table(
            ("layer", "head", *(name.replace("broad", "entropy") for name in LABELS_BY_PATTERN), "map_x", "map_y"), rows
        )

    def find_examples(
        self, group: str, directed_head: DirectedHead, is_correct: bool, is_coreference: bool = False
    ) -> ExampleSet | None:
        """Return the test sentences of `group` on which a head is correct or incorrect; None for a built-in result."""
        outcomes = self.mention_outcomes if is_coreference else self.relation_outcomes
        if outcomes is None:
            return None
        group_rows = outcomes.find_group_rows(group)
        selected_rows = group_rows[outcomes.get_head_outcomes(group, directed_head) == is_correct]
        word_positions = zip(
            outcomes.sentence_indexes[selected_rows].tolist(),
            outcomes.word_indexes[selected_rows].tolist(),
            strict=True,
        )
        layer = directed_head[1] + 1
        head = directed_head[2] + 1
        verb = "finds" if is_correct else "misses"
        title = (
            f"{group}: head {layer}-{head} {verb} {len(selected_rows):,} of {len(group_rows):,} in the test sentences"
        )
        return ExampleSet(title, group_examples_by_length(outcomes.sentences, word_positions), layer, head)


def _build_relation_queries(sentence: AnnotatedSentence) -> list[AttentionQuery]:
    """Return one query for each word. The root has no correct answer and counts only in ALL, as in Clark et al."""
    queries = []
    for word_index, (head, relation) in enumerate(zip(sentence.heads or (), sentence.relations, strict=True)):
        baseline_predictions = [word_index + offset for offset in _BASELINE_OFFSETS]
        if head:
            queries.append(AttentionQuery(word_index, (head - 1,), relation, baseline_predictions))
        else:
            queries.append(AttentionQuery(word_index, (), EMPTY_FIELD, baseline_predictions))
    return queries


def _select_relation_head(relation: str, dev: HeadOutcomes, test: HeadOutcomes, seed: int) -> RelationHead:
    """Select the best head and fixed offset for `relation` on `dev`, and score them on `test`."""
    best_head = dev.find_best_head(relation)
    direction_index, layer_index, head_index = best_head
    reverse_head = dev.find_best_head(relation, 1 - direction_index)
    offset_index = int(dev.baseline_outcomes[dev.find_group_rows(relation)].sum(0).argmax())
    test_rows = test.find_group_rows(relation)
    accuracy, low, high = test.estimate_accuracy(relation, test.get_head_outcomes(relation, best_head), seed)
    return RelationHead(
        relation=relation,
        layer=layer_index + 1,
        head=head_index + 1,
        accuracy=accuracy,
        baseline=float(test.baseline_outcomes[test_rows, offset_index].mean()),
        direction=ARC_DIRECTIONS[direction_index],
        offset=_BASELINE_OFFSETS[offset_index],
        low=low,
        high=high,
        case_count=len(test_rows),
        reverse_layer=reverse_head[1] + 1,
        reverse_head=reverse_head[2] + 1,
        reverse_accuracy=float(test.get_head_outcomes(relation, reverse_head).mean()),
    )


def _score_mention_head(kind: str, best_head: DirectedHead, test: HeadOutcomes, seed: int) -> MentionHead:
    """Score `best_head` and the two baselines on the mentions of `kind` in `test`."""
    _, layer_index, head_index = best_head
    test_rows = test.find_group_rows(kind)
    accuracy, low, high = test.estimate_accuracy(kind, test.get_head_outcomes(kind, best_head), seed)
    nearest_baseline, match_baseline = test.baseline_outcomes[test_rows].mean(0).tolist()
    return MentionHead(
        kind, layer_index + 1, head_index + 1, accuracy, nearest_baseline, match_baseline, low, high, len(test_rows)
    )


def _sort_groups_by_size(outcomes: HeadOutcomes) -> list[str]:
    """Return ALL, followed by the group names from largest to smallest."""
    return [ALL_GROUPS, *sorted(outcomes.group_names, key=lambda name: (-len(outcomes.find_group_rows(name)), name))]


def _encode_passage_splits(engine: Engine, corpus: Corpus, request: HeadsRequest, progress: Progress) -> EncodedSplits:
    """Return development and test splits of coreference passages, divided by document if there are several."""
    passages = coreference.build_passage_corpus(corpus)
    has_documents = len({passage.document for passage in passages.sentences}) > 1
    splits = split_dev_test(
        passages, request.seed, (lambda passage: passage.document) if has_documents else hash_sentence
    )
    return EncodedSplits.from_splits(engine, passages, splits, request.use_sample, progress)


def run(engine: Engine, request: HeadsRequest, progress: Progress = NULL_PROGRESS) -> HeadsResult:
    """Select heads on the development split and score them on the test split, for relations and any coreference."""
    corpus = request.corpus.select_parsed_sentences()
    seed = request.seed
    splits = EncodedSplits.from_splits(engine, corpus, split_dev_test(corpus, seed), request.use_sample, progress)
    warnings = splits.warnings
    word_counts = list(splits.corpus_sample.word_counts_by_split.values())
    passage_splits = None
    if "coref" in list_corpus_tasks(request.corpus):
        try:
            passage_splits = _encode_passage_splits(engine, corpus, request, progress)
        except InputError as error:
            warnings += (f"Coreference was not scored. {error}",)
        else:
            warnings += build_exclusion_warnings(passage_splits.splits_by_name.values())
            word_counts += passage_splits.corpus_sample.word_counts_by_split.values()
    dev_progress, test_progress, *passage_progresses = progress.create_subtasks(word_counts)

    test_sentences = splits.splits_by_name["test"].sentences
    statistics = HeadStatistics(len(split_at_word_counts(test_sentences, SAMPLE_WORD_COUNTS)[0]), engine.is_causal)
    dev = evaluate_heads(engine, splits.splits_by_name["dev"].sentences, _build_relation_queries, dev_progress)
    test = evaluate_heads(engine, test_sentences, _build_relation_queries, test_progress, statistics.add_sentence)
    relations = [name for name in _sort_groups_by_size(test) if name != EMPTY_FIELD and len(dev.find_group_rows(name))]

    mention_heads = []
    accuracies_by_mention_kind = {}
    mention_test = None
    if passage_splits:
        mention_dev, mention_test = (
            evaluate_heads(engine, split.sentences, coreference.build_coreference_queries, split_progress)
            for split, split_progress in zip(passage_splits.splits_by_name.values(), passage_progresses, strict=True)
        )
        best_head = mention_dev.find_best_head(ALL_GROUPS, 0)
        for kind in _sort_groups_by_size(mention_test):
            mention_heads.append(_score_mention_head(kind, best_head, mention_test, seed))
            accuracies_by_mention_kind[kind] = mention_test.compute_accuracies(kind)[0].tolist()
    return HeadsResult(
        Provenance.from_request(engine, request, seed),
        warnings,
        splits.corpus_sample,
        engine.fingerprint,
        [_select_relation_head(relation, dev, test, seed) for relation in relations],
        {relation: test.compute_accuracies(relation).tolist() for relation in relations},
        statistics.compute_means(),
        statistics.compute_uniform_means(),
        statistics.compute_embedding_2d(),
        mention_heads,
        accuracies_by_mention_kind,
        test,
        mention_test,
    )
