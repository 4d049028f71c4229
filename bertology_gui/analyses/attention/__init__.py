"""Extracts each attention head's weights, between words or between tokens."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, product
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from bertology_gui.engine.inputs import HeadId
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.engine.trace import Trace
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.segmentation import is_punctuation
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

AttentionSummary = Literal["head", "mean", "rollout"]
AttentionStyle = Literal["lines", "heatmap", "arcs"]
LABELS_BY_PATTERN = {
    "previous": "Previous word",
    "next": "Next word",
    "separator": "Separator",
    "start": "Start token",
    "punctuation": "Punctuation",
    "broad": "Broad",
}
ROLLOUT_DESCRIPTION = (
    "Rollout multiplies the layers' head means, each mixed equally with the identity (Abnar & Zuidema 2020)."
)
_MAX_THUMBNAIL_SIZE = 40
_LABELS_BY_SEGMENT_INDICES = {
    None: "Both sentences",
    (0, 0): "A to A",
    (0, 1): "A to B",
    (1, 0): "B to A",
    (1, 1): "B to B",
}


@dataclass(frozen=True)
class AttentionUnit:
    """A row and column of an attention matrix: a word, a token or a special token.

    `word_index` is `NO_WORD_ID` for a special token. `segment_index` is 0 in sentence A and 1 in sentence B.
    """

    label: str
    word_index: int
    segment_index: int
    token_positions: tuple[int, ...]


@dataclass(frozen=True)
class QueryKeyPair:
    """The query and key vectors of two tokens. The query is scaled, so that their dot product is the score."""

    source_label: str
    target_label: str
    query: np.ndarray
    key: np.ndarray
    weight: float

    @property
    def score(self) -> float:
        """The attention score before the softmax."""
        return float(self.query @ self.key)

    def build_table(self) -> Table:
        """Return the query, the key and their product in each dimension (from 1)."""
        components = zip(self.query.tolist(), self.key.tolist(), strict=True)
        rows = [
            (self.source_label, self.target_label, dimension, query, key, query * key)
            for dimension, (query, key) in enumerate(components, 1)
        ]
        return Table(("from", "to", "dimension", "query", "key", "product"), rows)


@dataclass(frozen=True)
class AttentionRequest(Options):
    """Requests the attention weights of `sentence`.

    For a sentence pair, `segment_indices` selects the attending sentence and the attended one (0 for A, 1 for B).
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    segment_indices: Annotated[
        tuple[int, int] | None, Option(key="Sentences", choices=(0, 1), presets=_LABELS_BY_SEGMENT_INDICES)
    ] = None
    by_token: Annotated[
        bool,
        Option(
            "--pieces",
            "between tokens (subwords) instead of words",
            key="Pieces instead of words",
            label="Tokens instead of words",
        ),
    ] = False
    include_special_tokens: Annotated[
        bool, Option("--hide-special", "leave out [CLS], [SEP] and their like", key="Hide special tokens")
    ] = True


@dataclass(frozen=True, eq=False)
class AttentionResult(Result[AttentionRequest]):
    """The attention weights of every head. Methods count layers and heads from 1.

    `weights` and `rollout` cover all `units`, so that every row sums to 1. `source_indices` and `target_indices` select
    the requested units.
    """

    trace: Trace
    unit_name: str
    units: list[AttentionUnit]
    source_indices: list[int]
    target_indices: list[int]
    weights: np.ndarray  # layers × heads × from × to
    rollout: np.ndarray  # layers × from × to
    thumbnails: np.ndarray  # layers × heads × rows × columns, max-pooled
    scores_by_pattern: dict[str, np.ndarray]  # layers × heads, by pattern name

    @property
    def sentence(self) -> Sentence:
        return self.trace.encoding.sentence

    @property
    def method_description(self) -> str:
        return (
            "Attention between words sums over the tokens attended to and averages over the tokens attending (Clark "
            "et al. 2019); weights are not rescaled when tokens are hidden. Layers and heads count from 1."
        )

    def get_matrix(self, summary: AttentionSummary, layer: int, head: int) -> np.ndarray:
        """Return one head's weights, a layer's mean or the rollout up to a layer, with shape sources × targets."""
        if summary == "head":
            full_matrix = self.weights[layer - 1, head - 1]
        elif summary == "mean":
            full_matrix = _average_active_heads(self.weights, self.provenance.ablated_heads, layer)
        else:
            full_matrix = self.rollout[layer - 1]
        return full_matrix[np.ix_(self.source_indices, self.target_indices)]

    def select_heads(
        self, layer: int | None, head: int | None, summary: AttentionSummary
    ) -> tuple[Sequence[int], Sequence[int]]:
        """Return the selected layers and heads, or raise an InputError if the model lacks one. None selects all.

        A summary over heads ignores `head`, and has the single head 0.
        """
        layers = _select_axis_numbers("layer", layer, self.weights.shape[0])
        heads = _select_axis_numbers("head", head, self.weights.shape[1]) if summary == "head" else [0]
        return layers, heads

    def build_table(
        self, layer: int | None = None, head: int | None = None, summary: AttentionSummary = "head"
    ) -> Table:
        """Return the weights of `layer` and `head`, where None selects all.

        Words or tokens count from 1; the start token is 0, and other special tokens follow the last word.
        """
        layers, heads = self.select_heads(layer, head, summary)
        unit_order = sorted(
            range(len(self.units)), key=lambda index: index > 0 and self.units[index].word_index == NO_WORD_ID
        )
        cells_by_unit = {
            unit_index: (table_index, self.units[unit_index].label) for table_index, unit_index in enumerate(unit_order)
        }

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for layer_number, head_number in product(layers, heads):
                head_cell = head_number if summary == "head" else summary
                weights = self.get_matrix(summary, layer_number, head_number).ravel().tolist()
                index_pairs = product(self.source_indices, self.target_indices)
                for (source_index, target_index), weight in zip(index_pairs, weights, strict=True):
                    yield layer_number, head_cell, *cells_by_unit[source_index], *cells_by_unit[target_index], weight

        return Table(("layer", "head", "from_index", "from", "to_index", "to", "weight"), generate_rows)

    def select_default_head(self, word_index: int) -> tuple[int, int]:
        """Return the (layer, head) in the middle layers with the largest weight from a word to a non-adjacent word."""
        source_index = max(
            (index for index, unit in enumerate(self.units) if NO_WORD_ID < unit.word_index <= word_index), default=0
        )
        is_distant_word = [
            abs(unit.word_index - word_index) > 1 and unit.word_index != NO_WORD_ID and unit.label.isalpha()
            for unit in self.units
        ]
        skipped_layer_count = len(self.weights) // 3
        middle_weights = self.weights[skipped_layer_count : len(self.weights) - skipped_layer_count, :, source_index]
        layer, head, _ = rank_heads(np.where(is_distant_word, middle_weights, 0).max(2))[0]
        return layer + skipped_layer_count, head

    def get_query_key_pair(self, layer: int, head: int, source_index: int, target_index: int) -> QueryKeyPair:
        """Return the query and key of the token pair with the largest weight between two units."""
        weights = self.trace.attention[layer - 1, head - 1]
        position_pairs = product(self.units[source_index].token_positions, self.units[target_index].token_positions)
        source_position, target_position = max(position_pairs, key=lambda positions: weights[positions])
        labels = self.trace.encoding.token_labels
        query = self.trace.queries[layer - 1, head - 1, source_position]
        key = self.trace.keys[layer - 1, head - 1, target_position]
        weight = float(weights[source_position, target_position])
        return QueryKeyPair(labels[source_position], labels[target_position], query, key, weight)


def _average_active_heads(weights: np.ndarray, ablated_heads: Sequence[HeadId], layer: int) -> np.ndarray:
    """Return the mean over the heads of `layer` (from 1) that are not ablated, or the identity if all are."""
    is_active = np.array([(layer, head) not in ablated_heads for head in range(1, weights.shape[1] + 1)])
    if not is_active.any():
        return np.eye(weights.shape[-1], dtype=np.float32)
    return (weights[layer - 1] if is_active.all() else weights[layer - 1, is_active]).mean(0)


def _select_axis_numbers(axis_name: str, selected_number: int | None, axis_size: int) -> Sequence[int]:
    """Return `[number]` after checking its range, or all numbers from 1 to `axis_size` for None."""
    if selected_number is None:
        return range(1, axis_size + 1)
    if not 1 <= selected_number <= axis_size:
        raise InputError(
            f"There is no {axis_name} {selected_number}: this model's attention has {axis_name}s 1 to {axis_size}."
        )
    return [selected_number]


def rank_heads(head_scores: np.ndarray) -> list[tuple[int, int, float]]:
    """Return (layer, head, value) for a layers × heads array, highest value first. Layers and heads count from 1."""
    head_count = head_scores.shape[1]
    flat_indices = np.argsort(-head_scores, axis=None, kind="stable").tolist()
    return [(index // head_count + 1, index % head_count + 1, float(head_scores.flat[index])) for index in flat_indices]


def build_token_units(encoding: EncodedSentence) -> list[AttentionUnit]:
    """Return one unit for each token. A special token belongs to the segment that precedes it."""
    word_ids = encoding.alignment.word_ids
    first_segment_length = len(encoding.sentence.segment_ranges[0])
    segment_indices = accumulate((int(word_index >= first_segment_length) for word_index in word_ids), max)
    tokens = zip(encoding.token_labels, word_ids, segment_indices, strict=True)
    return [
        AttentionUnit(label, word_index, segment_index, (position,))
        for position, (label, word_index, segment_index) in enumerate(tokens)
    ]


class _WordPooler:
    """Pools attention between tokens into attention between words and special tokens."""

    def __init__(self, encoding: EncodedSentence) -> None:
        token_units = build_token_units(encoding)
        units = []
        for word_index, form in enumerate(encoding.sentence.forms):
            positions = tuple(encoding.alignment.get_token_positions(word_index))
            units.append(AttentionUnit(form, word_index, token_units[positions[0]].segment_index, positions))
        units += [unit for unit in token_units if unit.word_index == NO_WORD_ID]
        self.units = sorted(units, key=lambda unit: unit.token_positions[0])
        # Both are units × tokens: the first averages over attending tokens, the second sums over attended tokens.
        self._source_matrix = np.zeros((len(self.units), len(token_units)), np.float32)
        self._target_matrix = np.zeros_like(self._source_matrix)
        for unit_index, unit in enumerate(self.units):
            positions = unit.token_positions
            self._source_matrix[unit_index, positions] = 1 / len(positions)
            self._target_matrix[unit_index, positions] = [
                token_units[position].word_index == unit.word_index for position in positions
            ]

    def pool_weights(self, token_weights: np.ndarray, progress: Progress) -> np.ndarray:
        """Convert an array of shape layers × … × tokens × tokens to layers × … × units × units."""
        unit_weights = np.empty((*token_weights.shape[:-2], len(self.units), len(self.units)), np.float32)
        for layer_index, layer_weights in enumerate(token_weights):
            progress.report_fraction(layer_index / len(token_weights))
            unit_weights[layer_index] = self._source_matrix @ layer_weights @ self._target_matrix.T
        return unit_weights


def find_max_attention_indices(
    encoding: EncodedSentence, token_weights: np.ndarray, progress: Progress = NULL_PROGRESS
) -> np.ndarray:
    """Return the index of the other word that each word attends to most, and of the one that attends to it most.

    The shape is 2 × layers × heads × words, and the definition is that of Clark et al. (2019). The index is -1 if there
    is no such word, as for the first word in a causal model.
    """
    pooler = _WordPooler(encoding)
    word_unit_indices = np.flatnonzero([unit.word_index != NO_WORD_ID for unit in pooler.units])
    weights = pooler.pool_weights(token_weights, progress)[:, :, word_unit_indices[:, None], word_unit_indices]
    weights *= 1 - np.eye(len(word_unit_indices), dtype=np.float32)
    return np.array([np.where(weights.any(axis), weights.argmax(axis), -1) for axis in (3, 2)])


def compute_pattern_scores(units: list[AttentionUnit], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return a layers × heads array for each attention pattern, from `weights` of shape layers × heads × units × units.

    A score is the mean over words of the weight on the pattern's targets or, for "broad", of the entropy in nats.
    """
    word_ids = np.array([unit.word_index for unit in units])
    word_unit_indices = np.flatnonzero(word_ids != NO_WORD_ID)
    target_indices_by_pattern = {
        "separator": np.flatnonzero(word_ids == NO_WORD_ID)[1:],
        "start": np.array([0]),
        "punctuation": np.array([index for index in word_unit_indices if is_punctuation(units[index].label)], int),
    }
    mean_weights = np.array([layer_weights[:, word_unit_indices].mean(1) for layer_weights in weights])
    scores_by_pattern = {
        pattern: mean_weights[:, :, target_indices].sum(2)
        for pattern, target_indices in target_indices_by_pattern.items()
    }
    left_indices = word_unit_indices[:-1]
    right_indices = word_unit_indices[1:]
    pair_count = max(1, len(left_indices))
    scores_by_pattern["previous"] = weights[:, :, right_indices, left_indices].sum(2) / pair_count
    scores_by_pattern["next"] = weights[:, :, left_indices, right_indices].sum(2) / pair_count
    entropies = [-(layer_weights * np.log(layer_weights + 1e-30)).sum(2) for layer_weights in weights]
    scores_by_pattern["broad"] = np.array([entropy[:, word_unit_indices].mean(1) for entropy in entropies])
    return scores_by_pattern


def _build_thumbnails(weights: np.ndarray, source_indices: list[int], target_indices: list[int]) -> np.ndarray:
    """Max-pool each head's matrix to at most `_MAX_THUMBNAIL_SIZE` rows and columns."""
    stride = math.ceil(max(len(source_indices), len(target_indices)) / _MAX_THUMBNAIL_SIZE)
    row_starts = range(0, len(source_indices), stride)
    column_starts = range(0, len(target_indices), stride)
    thumbnails = []
    for layer_weights in weights:
        pooled_rows = np.maximum.reduceat(layer_weights[:, source_indices], row_starts, 1)
        thumbnails.append(np.maximum.reduceat(pooled_rows[:, :, target_indices], column_starts, 2))
    return np.array(thumbnails)


def _compute_rollout(token_weights: np.ndarray, ablated_heads: Sequence[HeadId]) -> np.ndarray:
    """Return the attention rollout up to each layer, with shape layers × tokens × tokens."""
    layers = range(1, len(token_weights) + 1)
    layer_means = np.array([_average_active_heads(token_weights, ablated_heads, layer) for layer in layers])
    transitions = (layer_means + np.eye(token_weights.shape[-1], dtype=np.float32)) / 2
    return np.array(list(accumulate(transitions, lambda rollout, transition: transition @ rollout)))


def run(engine: Engine, request: AttentionRequest, progress: Progress = NULL_PROGRESS) -> AttentionResult:
    """Trace one forward pass and summarize its attention. Pattern scores are always computed between words."""
    trace = engine.compute_trace(request.sentence, progress)
    rollout = _compute_rollout(trace.attention, engine.ablated_heads)
    pooler = _WordPooler(trace.encoding)
    units = pooler.units
    weights = pooler.pool_weights(trace.attention, progress)
    scores_by_pattern = compute_pattern_scores(units, weights)
    if request.by_token:
        units = build_token_units(trace.encoding)
        weights = trace.attention
    else:
        rollout = pooler.pool_weights(rollout, progress.create_subtask(1, 1))
    visible_indices = [
        index for index, unit in enumerate(units) if request.include_special_tokens or unit.word_index != NO_WORD_ID
    ]
    source_indices = visible_indices
    target_indices = visible_indices
    is_pair = units[-1].segment_index > 0
    if request.segment_indices and is_pair:
        source_segment, target_segment = request.segment_indices
        source_indices = [index for index in visible_indices if units[index].segment_index == source_segment]
        target_indices = [index for index in visible_indices if units[index].segment_index == target_segment]
    return AttentionResult(
        Provenance.from_request(engine, request),
        trace.warnings,
        trace,
        "token" if request.by_token else "word",
        units,
        source_indices,
        target_indices,
        weights,
        rollout,
        _build_thumbnails(weights, source_indices, target_indices),
        scores_by_pattern,
    )
