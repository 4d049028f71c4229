"""Evaluation of the tree probes on a treebank, with a linear chain of the words as the baseline."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.splits import compute_word_offsets
from bertology_gui.probes.tasks import get_universal_relations
from bertology_gui.probes.tree_algorithms import (
    compute_squared_distances,
    compute_tree_distances,
    find_minimum_spanning_tree,
)
from bertology_gui.probes.vectors import VectorBlock
from bertology_gui.stats.bootstrap import ScoreCurve, SentenceBootstrap
from bertology_gui.stats.correlation import compute_spearman_correlation

_SPEARMAN_LENGTHS = range(5, 51)
# The baselines' rows follow those of the layers. "mirror" is the reversed chain, for the directed metrics.
_BASELINE_ROWS = {"chain": -1, "mirror": -2}
DIRECTED_METRICS = ("uas", "root", "nspr")


def select_stronger_baseline(curves: Mapping[str, ScoreCurve], metric: str) -> str:
    """Return the curve name of the better chain baseline for `metric`, or "" if there is none.

    The better direction depends on the language.
    """
    metric = metric.replace("las", "uas")
    names = [name for baseline in _BASELINE_ROWS if (name := f"{metric}_{baseline}") in curves]
    return max(names, key=lambda name: curves[name].score[0], default="")


class _GoldTree:
    """A sentence's gold tree. `word_indexes` and `parents` exclude punctuation, as the structural metrics do."""

    def __init__(self, sentence: AnnotatedSentence) -> None:
        assert sentence.heads
        self.heads = np.array(sentence.heads)
        self.distances, self.depths = compute_tree_distances(sentence.heads)
        self.word_indexes = np.flatnonzero(np.logical_not(sentence.punctuation_mask))
        self.parents = self.find_spanning_parents(self.distances)

    def find_spanning_parents(self, distances: np.ndarray) -> np.ndarray:
        """Return each word's parent index in the minimum spanning tree of `distances` (words × words).

        The tree is rooted at the shallowest gold word. That word and punctuation get -1.
        """
        parents = np.full(len(distances), -1)
        if len(self.word_indexes):
            root_index = int(self.depths[self.word_indexes].argmin())
            heads = np.array(find_minimum_spanning_tree(distances[self.word_indexes][:, self.word_indexes], root_index))
            parents[self.word_indexes] = np.append(self.word_indexes, -1)[heads - 1]
        return parents

    def match_edges(self, distances: np.ndarray) -> np.ndarray:
        """Return whether each word's gold edge is in the minimum spanning tree of `distances`."""
        predicted_parents = self.find_spanning_parents(distances)
        has_same_direction = predicted_parents == self.parents
        has_opposite_direction = predicted_parents[self.parents] == np.arange(len(predicted_parents))
        return (self.parents >= 0) & (has_same_direction | has_opposite_direction)


class TreeEvaluator:
    """Accumulates the scores of the tree probes through `evaluate_block`.

    `word_scores_by_metric` has uas, las and uuas (rows × words). `sentence_scores_by_metric` has root, dspr and nspr
    (rows × sentences). There is one row for each layer or rank, followed by the baselines' rows.
    """

    def __init__(self, sentences: Sequence[AnnotatedSentence], probe_count: int) -> None:
        self.sentences = sentences
        self.word_offsets = compute_word_offsets(sentences)
        word_count = int(self.word_offsets[-1])
        row_count = probe_count + len(_BASELINE_ROWS)
        self.word_scores_by_metric = {
            metric: np.zeros((row_count, word_count), bool) for metric in ("uas", "las", "uuas")
        }
        self.sentence_scores_by_metric = {
            metric: np.zeros((row_count, len(sentences))) for metric in ("root", "dspr", "nspr")
        }
        self.has_edge = np.zeros(word_count, bool)
        self._gold_trees: dict[int, _GoldTree] = {}

    def _load_gold_trees(self, block: VectorBlock) -> None:
        """Build the gold trees of `block` and score the baselines on them, unless it is the current block."""
        if block.sentence_range.start in self._gold_trees:
            return
        self._gold_trees = {index: _GoldTree(self.sentences[index]) for index in block.sentence_range}
        chain_row, reversed_chain_row = _BASELINE_ROWS.values()
        positions = {index: np.arange(len(tree.heads), dtype=np.float32) for index, tree in self._gold_trees.items()}
        for index, gold_tree in self._gold_trees.items():
            word_slice = self._get_word_slice(index)
            self.has_edge[word_slice] = gold_tree.parents >= 0
            self.word_scores_by_metric["uas"][chain_row, word_slice] = gold_tree.heads == [
                *range(2, len(gold_tree.heads) + 1),
                0,
            ]
            self.word_scores_by_metric["uas"][reversed_chain_row, word_slice] = gold_tree.heads == positions[index]
        self._score_distances(chain_row, lambda index: np.abs(positions[index][:, None] - positions[index]))
        self._score_depths(chain_row, lambda index: positions[index])
        self._score_depths(reversed_chain_row, lambda index: -positions[index])

    def _get_word_slice(self, sentence_index: int, block_offset: int = 0) -> slice:
        """Return the rows of a sentence's words, counted from the corpus word at `block_offset`."""
        return slice(
            self.word_offsets[sentence_index] - block_offset, self.word_offsets[sentence_index + 1] - block_offset
        )

    def _score_distances(self, row_index: int, get_distances: Callable[[int], np.ndarray]) -> None:
        """Record uuas and dspr. `get_distances` maps a sentence index to its predictions (words × words)."""
        arrays_by_sentence = {}
        for index, gold_tree in self._gold_trees.items():
            distances = get_distances(index)
            self.word_scores_by_metric["uuas"][row_index, self._get_word_slice(index)] = gold_tree.match_edges(
                distances
            )
            arrays_by_sentence[index] = distances, gold_tree.distances
        self._score_correlations("dspr", row_index, arrays_by_sentence)

    def _score_depths(self, row_index: int, get_depths: Callable[[int], np.ndarray]) -> None:
        """Record root accuracy and nspr. `get_depths` maps a sentence index to its words' predicted depths."""
        arrays_by_sentence = {}
        for index, gold_tree in self._gold_trees.items():
            depths = get_depths(index)
            if len(gold_tree.word_indexes):
                root_index = gold_tree.word_indexes[depths[gold_tree.word_indexes].argmin()]
                self.sentence_scores_by_metric["root"][row_index, index] = gold_tree.heads[root_index] == 0
            arrays_by_sentence[index] = depths, gold_tree.depths
        self._score_correlations("nspr", row_index, arrays_by_sentence)

    def _score_correlations(
        self, metric: str, row_index: int, arrays_by_sentence: Mapping[int, tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """Record the mean Spearman correlation between the rows of each sentence's (predicted, gold) arrays.

        Sentences of one length are ranked in one call, because scipy's overhead per call exceeds the work on one.
        """
        indexes_by_length: dict[int, list[int]] = {}
        for index, (predicted_values, _) in arrays_by_sentence.items():
            if len(predicted_values) in _SPEARMAN_LENGTHS:
                indexes_by_length.setdefault(len(predicted_values), []).append(index)
        for indexes in indexes_by_length.values():
            predicted_batch, gold_batch = np.stack([arrays_by_sentence[index] for index in indexes], 1)
            correlations = compute_spearman_correlation(predicted_batch, gold_batch)
            self.sentence_scores_by_metric[metric][row_index, indexes] = correlations.reshape(len(indexes), -1).mean(1)

    def evaluate_distances(self, row_index: int, block: VectorBlock, points: np.ndarray) -> None:
        """Record the distance metrics of `block`, given its words in the probe's space (words × rank)."""
        self._load_gold_trees(block)
        block_offset = block.row_range.start
        self._score_distances(
            row_index, lambda index: compute_squared_distances(points[self._get_word_slice(index, block_offset)])
        )

    def evaluate_block(self, probes: LayerProbes, layer: int, block: VectorBlock, vectors: np.ndarray) -> None:
        """Record all metrics at `layer` for the sentences in `block`. `vectors` is words × hidden_size."""
        self.evaluate_distances(layer, block, probes.project_words(vectors))
        block_offset = block.row_range.start
        depths = probes.predict_depths(vectors)
        self._score_depths(layer, lambda index: depths[self._get_word_slice(index, block_offset)])
        projections = probes.compute_parser_projections(vectors)
        for index, gold_tree in self._gold_trees.items():
            block_rows = self._get_word_slice(index, block_offset)
            parse = probes.decode_parse({name: projection[block_rows] for name, projection in projections.items()})
            relation_pairs = zip(parse.relations, get_universal_relations(self.sentences[index]), strict=True)
            is_relation_correct = [relation == gold_relation for relation, gold_relation in relation_pairs]
            is_head_correct = gold_tree.heads == parse.heads
            self.word_scores_by_metric["uas"][layer, self._get_word_slice(index)] = is_head_correct
            self.word_scores_by_metric["las"][layer, self._get_word_slice(index)] = (
                is_head_correct & is_relation_correct
            )

    @cached_property
    def sentence_indexes(self) -> np.ndarray:
        """The sentence index of each word, from 0."""
        return np.repeat(range(len(self.sentences)), np.diff(self.word_offsets))

    def get_word_mask(self, metric: str) -> np.ndarray:
        """Return whether each word counts towards `metric`."""
        return self.has_edge if metric == "uuas" else np.ones_like(self.has_edge)

    def get_baseline_word_scores(self, curve_name: str) -> np.ndarray:
        """Return whether each word is correct under the baseline whose curve is named `curve_name`."""
        metric, _, baseline = curve_name.partition("_")
        return self.word_scores_by_metric[metric][_BASELINE_ROWS[baseline]]

    def compute_curves(self, seed: int) -> dict[str, ScoreCurve]:
        """Return the curves of the metrics and their baselines by name, omitting metrics that count nothing."""
        sentence_count = len(self.sentences)
        lengths = np.diff(self.word_offsets)
        # Hewitt and Manning average within each sentence length, and then equally over the lengths.
        length_weights = np.isin(lengths, _SPEARMAN_LENGTHS) / np.bincount(lengths)[lengths]
        root_weights = np.array([not all(sentence.punctuation_mask) for sentence in self.sentences], float)
        word_bootstrap = SentenceBootstrap(self.sentence_indexes, sentence_count, seed)
        sentence_bootstrap = SentenceBootstrap(np.arange(sentence_count), sentence_count, seed)
        terms_by_metric = {
            metric: (word_bootstrap, is_correct, self.get_word_mask(metric))
            for metric, is_correct in self.word_scores_by_metric.items()
        }
        for metric, scores in self.sentence_scores_by_metric.items():
            weights = root_weights if metric == "root" else length_weights
            terms_by_metric[metric] = sentence_bootstrap, scores * weights, weights
        curves = {}
        for metric, (bootstrap, numerators, denominators) in terms_by_metric.items():
            if not denominators.any():
                continue
            probe_count = len(numerators) - len(_BASELINE_ROWS)
            curves[metric] = bootstrap.compute_curve(numerators[:probe_count], denominators)
            for baseline, row_index in _BASELINE_ROWS.items():
                if metric in DIRECTED_METRICS or (baseline == "chain" and metric != "las"):
                    curves[f"{metric}_{baseline}"] = bootstrap.compute_curve(
                        numerators[[row_index] * probe_count], denominators
                    )
        self._gold_trees = {}
        return curves
