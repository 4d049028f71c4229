"""One sentence's trees at every layer, with the probes' distances, depths and head probabilities."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses import attention
from bertology_gui.analyses.parsing.trees import (
    METRICS_BY_TREE_METHOD,
    TREE_METHOD,
    TreesResult,
    decode_trees,
    predict_pos_tags,
)
from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import PROBES
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.probe_validation import build_probe_warnings, validate_probe_layer
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.store import ProbeSet
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.probes.tree_algorithms import compute_squared_distances
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@dataclass(frozen=True)
class SyntaxRequest(Options):
    """A sentence or pair to parse at every layer. `method` is "labelled" or "structural"."""

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    method: Annotated[str, TREE_METHOD] = "labelled"
    probe_path: Annotated[Path | None, PROBES] = None


@dataclass(frozen=True, eq=False)
class SyntaxResult(Result[SyntaxRequest]):
    """The trees of a sentence or pair at every layer, and its word vectors (layers × words × hidden_size)."""

    sentence: Sentence
    tree_method: str
    probes: ProbeSet
    trees_by_layer: list[list[AnnotatedSentence]]  # by layer, then by sentence of a pair
    vectors: np.ndarray
    max_attention_indices: np.ndarray  # layers × heads × words: the index of the word that gets most attention

    @property
    def best_layer(self) -> int:
        return self.probes.get_best_layer(METRICS_BY_TREE_METHOD[self.tree_method])

    def select_layer(self, layer: int) -> TreesResult:
        """Return the trees at `layer` as a result of their own."""
        validate_probe_layer(self.probes, layer)
        trees = list(enumerate(self.trees_by_layer[layer], 1))
        return TreesResult(self.provenance, self.notices, trees, self.tree_method, layer, self.probes)

    @property
    def method_description(self) -> str:
        return self.select_layer(self.best_layer).method_description

    def build_table(self) -> Table:
        return self.select_layer(self.best_layer).build_table()

    def get_arcs(self, layer: int) -> ArcSet:
        return self.select_layer(layer).get_arcs()

    def get_attention_arcs(self, layer: int, head: int, tree_layer: int) -> ArcSet:
        """Return undirected arcs from each word to the word that one attention head attends to most.

        `layer` and `head` count from 1. The title says so if this head best matches the tree at `tree_layer`.
        """
        pairs = {tuple(sorted(pair)) for pair in enumerate(self.max_attention_indices[layer - 1, head - 1].tolist())}
        arcs = tuple(Arc(left_index, right_index) for left_index, right_index in sorted(pairs) if left_index >= 0)
        title = f"attention head {layer}-{head}"
        if (layer, head) == self.find_best_matching_head(tree_layer):
            title += f", the closest of all {self.max_attention_indices[:, :, 0].size} on this sentence"
        return ArcSet(title, arcs, is_directed=False)

    def find_best_matching_head(self, layer: int) -> tuple[int, int]:
        """Return (layer, head), from 1, of the attention head with the most arcs in the tree at `layer`."""
        adjacency = np.zeros((len(self.sentence.words), len(self.sentence.words) + 1))
        for arc in self.get_arcs(layer).arcs:
            if arc.head is not None:
                adjacency[arc.head, arc.dependent] = 1
                adjacency[arc.dependent, arc.head] = 1
        return attention.rank_heads(adjacency[range(len(adjacency)), self.max_attention_indices].sum(2))[0][:2]

    def predict_distances(self, layer: int) -> np.ndarray:
        """Return the predicted tree distances in edges (words × words)."""
        return compute_squared_distances(self.probes.layers[layer].project_words(self.vectors[layer]))

    def predict_depths(self, layer: int) -> np.ndarray:
        """Return each word's predicted depth below the root, in edges."""
        return self.probes.layers[layer].predict_depths(self.vectors[layer])

    def project_to_2d(self, layer: int) -> tuple[np.ndarray, float]:
        """Return the first two principal components of the probe's space (words × 2), and their variance ratio."""
        points = self.probes.layers[layer].project_words(self.vectors[layer])
        left_vectors, singular_values, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
        embedding_2d = np.pad(left_vectors * singular_values, ((0, 0), (0, 2)))[:, :2]
        total_variance = float((singular_values**2).sum())
        variance_ratio = float((embedding_2d**2).sum()) / total_variance if total_variance else 1.0
        # The sign of a component is arbitrary; fixing it keeps the figure from flipping between layers.
        return embedding_2d * np.where(embedding_2d[0] > 0, -1, 1), variance_ratio

    def predict_head_probabilities(self, layer: int) -> np.ndarray:
        """Return each word's distribution over heads, as words × (root + words), without the tree constraint."""
        word_count = len(self.sentence.words)
        matrix = np.zeros((word_count, word_count + 1))
        for word_range in self.sentence.segment_ranges:
            probabilities = self.probes.layers[layer].predict_head_probabilities(
                self.vectors[layer, word_range.start : word_range.stop]
            )
            matrix[word_range.start : word_range.stop, [0, *(word_index + 1 for word_index in word_range)]] = (
                probabilities
            )
        return matrix

    def build_distance_table(self, layer: int) -> Table:
        return self._build_pair_table(("other_index", "other", "distance"), self.predict_distances(layer), 1)

    def build_head_table(self, layer: int) -> Table:
        return self._build_pair_table(("head_index", "head", "probability"), self.predict_head_probabilities(layer), 0)

    def _build_pair_table(self, columns: tuple[str, ...], matrix: np.ndarray, first_column_id: int) -> Table:
        """Return one row for each cell of `matrix`.

        Its columns start at word `first_column_id`, where 0 is the root.
        """
        forms = ["root", *self.sentence.forms]
        rows = [
            (word_id, forms[word_id], other_id, forms[other_id], pair_value)
            for word_id, matrix_row in enumerate(matrix.tolist(), 1)
            for other_id, pair_value in enumerate(matrix_row, first_column_id)
        ]
        return Table(("index", "word", *columns), rows)

    def build_geometry_table(self, layer: int) -> Table:
        """Return each word's predicted depth and first two principal components."""
        columns = zip(
            self.sentence.forms, self.predict_depths(layer).tolist(), self.project_to_2d(layer)[0].tolist(), strict=True
        )
        rows = [(word_id, form, depth, x, y) for word_id, (form, depth, (x, y)) in enumerate(columns, 1)]
        return Table(("index", "word", "depth", "component_1", "component_2"), rows)


def run(engine: Engine, request: SyntaxRequest, progress: Progress = NULL_PROGRESS) -> SyntaxResult:
    """Parse the sentence at every layer."""
    probes = load_model_probes(engine, TREE_TASK, request.probe_path)
    trace = engine.compute_trace(request.sentence, progress)
    sentence = trace.encoding.sentence
    tags = predict_pos_tags(probes, trace.word_vectors)
    trees = []
    for layer, vectors in enumerate(trace.word_vectors):
        progress.report_fraction(layer / len(probes.layers))
        trees.append(decode_trees(probes.layers[layer], request.method, sentence, vectors, tags))
    return SyntaxResult(
        Provenance.from_request(engine, request, probes.seed),
        trace.warnings + build_probe_warnings(probes, sentence),
        sentence,
        request.method,
        probes,
        trees,
        trace.word_vectors,
        attention.find_max_attention_indices(trace.encoding, trace.attention, progress)[0],
    )
