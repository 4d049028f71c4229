"""Evaluation of every attention head as a predictor: the word that a query word attends to most is its prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.analyses.attention import find_max_attention_indices
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.progress import Progress
from bertology_gui.stats.bootstrap import SentenceBootstrap

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

ALL_GROUPS = "all"
# (direction, layer, head), all counted from 0. Direction 1 uses the attention that a word receives.
DirectedHead = tuple[int, int, int]
AttentionCallback = Callable[[int, EncodedSentence, np.ndarray], None]

_SENTENCE_CHUNK_SIZE = 4000
_QUERY_CHUNK_SIZE = 50_000


class AttentionQuery(NamedTuple):
    """A word, the words that are correct targets for it, and each baseline's prediction. Indexes count from 0."""

    word_index: int
    gold_indexes: tuple[int, ...]
    group: str
    baseline_predictions: Sequence[int]


@dataclass(frozen=True, eq=False)
class HeadOutcomes:
    """Whether each head and each baseline is correct, with one row for each query.

    `packed_head_outcomes` has one bit for each cell of `shape` (directions × layers × heads).
    """

    sentences: Sequence[AnnotatedSentence]
    sentence_indexes: np.ndarray
    word_indexes: np.ndarray
    group_indexes: np.ndarray
    group_names: list[str]
    shape: tuple[int, int, int]
    packed_head_outcomes: np.ndarray
    baseline_outcomes: np.ndarray

    def find_group_rows(self, group: str) -> np.ndarray:
        """Return the row indexes of the queries in `group`, which may be ALL_GROUPS."""
        group_index = self.group_names.index(group) if group in self.group_names else -1
        return np.flatnonzero((self.group_indexes == group_index) | (group == ALL_GROUPS))

    def compute_accuracies(self, group: str) -> np.ndarray:
        """Return the accuracy of every head on `group` (directions × layers × heads)."""
        row_indexes = self.find_group_rows(group)
        chunks = np.array_split(row_indexes, len(row_indexes) // _QUERY_CHUNK_SIZE + 1)
        correct_counts = np.sum(
            [np.unpackbits(self.packed_head_outcomes[chunk], 1, int(np.prod(self.shape))).sum(0) for chunk in chunks], 0
        )
        return correct_counts.reshape(self.shape) / len(row_indexes)

    def find_best_head(self, group: str, direction_index: int | None = None) -> DirectedHead:
        """Return the most accurate head on `group`, in one direction or, by default, in either."""
        accuracies = self.compute_accuracies(group)
        if direction_index is not None:
            accuracies[1 - direction_index] = -1
        best_direction_index, layer_index, head_index = map(int, np.unravel_index(accuracies.argmax(), self.shape))
        return best_direction_index, layer_index, head_index

    def get_head_outcomes(self, group: str, directed_head: DirectedHead) -> np.ndarray:
        """Return whether `directed_head` is correct on each query of `group`."""
        byte_index, bit_index = divmod(int(np.ravel_multi_index(directed_head, self.shape)), 8)
        return ((self.packed_head_outcomes[self.find_group_rows(group), byte_index] >> (7 - bit_index)) & 1) == 1

    def estimate_accuracy(self, group: str, is_correct: np.ndarray, seed: int) -> tuple[float, float, float]:
        """Return (accuracy, low, high) of `is_correct`, with a 95% interval from a bootstrap of the sentences."""
        return (
            SentenceBootstrap(self.sentence_indexes[self.find_group_rows(group)], len(self.sentences), seed)
            .compute_curve(is_correct)
            .at(0)
        )


def evaluate_heads(
    engine: Engine,
    sentences: Sequence[AnnotatedSentence],
    build_queries: Callable[[AnnotatedSentence], Sequence[AttentionQuery]],
    progress: Progress,
    on_attention: AttentionCallback = lambda *_: None,
) -> HeadOutcomes:
    """Score every head on the queries of `sentences`.

    `on_attention` receives each sentence's index, encoding and attention, so that one pass serves other statistics.
    """
    indexes_by_group: dict[str, int] = {}
    columns_by_sentence: dict[int, list[np.ndarray]] = {}
    chunk_starts = range(0, len(sentences), _SENTENCE_CHUNK_SIZE)
    chunks = [sentences[start : start + _SENTENCE_CHUNK_SIZE] for start in chunk_starts]
    chunk_progresses = progress.create_subtasks([len(chunk) for chunk in chunks])
    for start, chunk, chunk_progress in zip(chunk_starts, chunks, chunk_progresses, strict=True):
        encodings = []
        for sentence in chunk:
            chunk_progress.yield_to_scheduler()
            encodings.append(engine.tokenizer.encode_sentence(sentence.sentence))
        for index, attention in engine.iter_attention(encodings, chunk_progress):
            sentence_index = start + index
            on_attention(sentence_index, encodings[index], attention)
            if queries := build_queries(chunk[index]):
                query_groups = [indexes_by_group.setdefault(query.group, len(indexes_by_group)) for query in queries]
                columns_by_sentence[sentence_index] = [
                    np.full(len(queries), sentence_index, np.int32),
                    np.array([query.word_index for query in queries], np.int32),
                    np.array(query_groups, np.int32),
                    *_score_queries(
                        queries, find_max_attention_indices(encodings[index], attention), len(chunk[index].upos)
                    ),
                ]
    ordered_columns = (columns_by_sentence[index] for index in sorted(columns_by_sentence))
    columns = [np.concatenate(arrays) for arrays in zip(*ordered_columns, strict=True)]
    if not columns:
        columns = [np.zeros(0, np.int32)] * 5
    sentence_indexes, word_indexes, group_indexes, head_outcomes, baseline_outcomes = columns
    shape = 2, engine.layer_count, engine.head_count
    group_names = list(indexes_by_group)
    return HeadOutcomes(
        sentences, sentence_indexes, word_indexes, group_indexes, group_names, shape, head_outcomes, baseline_outcomes
    )


def _score_queries(
    queries: Sequence[AttentionQuery], attended_words: np.ndarray, word_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the heads' bit-packed outcomes and the baselines' outcomes, with one row for each query.

    `attended_words` is directions × layers × heads × words.
    """
    # The last column means "no word", which is never correct.
    is_gold = np.zeros((len(queries), word_count + 1), bool)
    for row, query in zip(is_gold, queries, strict=True):
        row[list(query.gold_indexes)] = True
    head_predictions = attended_words[..., [query.word_index for query in queries]].reshape(-1, len(queries)).T
    baseline_predictions = np.array([query.baseline_predictions for query in queries]).clip(-1, word_count)
    head_outcomes = np.packbits(np.take_along_axis(is_gold, head_predictions, 1), 1)
    return head_outcomes, np.take_along_axis(is_gold, baseline_predictions, 1)
