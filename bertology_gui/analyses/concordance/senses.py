"""Word sense induction: the occurrences of one word in a corpus, clustered by their vectors."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.concordance.occurrences import ConcordanceResult, build_index
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.corpus_words import CorpusWords, WordLabels
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance
from bertology_gui.framework.word_index import WordIndex, resolve_layer
from bertology_gui.framework.word_options import RAW_VECTORS, VECTOR_LAYER, WordListOption, parse_word_list
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import (
    assign_clusters,
    compute_centroids,
    compute_principal_components,
    compute_silhouette,
    find_top_indexes,
    fit_spherical_kmeans,
    normalize_vectors,
)
from bertology_gui.text.formatting import format_count

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_CLUSTER_COUNT = 12
_CLUSTER_COUNT_PRESETS = {None: "The clearest number"} | {
    count: str(count) for count in range(1, _MAX_CLUSTER_COUNT + 1)
}
_MAX_AUTOMATIC_CLUSTER_COUNT = 6
_MAX_TRAINING_OCCURRENCE_COUNT = 400
# A cluster's similar words are the most frequent forms among the occurrences nearest to its centroid.
_SIMILAR_WORD_COUNT = 4
_NEAREST_OCCURRENCE_COUNT = 60
_NULL_SAMPLE_COUNT = 19
_KMEANS_RESTART_COUNT = 5


@dataclass(frozen=True)
class SensesRequest(Options):
    """A request to cluster all occurrences of `forms` in `corpus`, ignoring case.

    With no `cluster_count`, the count with the highest silhouette is used. By default `layer` is two thirds of the way
    up the model.
    """

    forms: Annotated[
        tuple[str, ...],
        WordListOption("forms", "several forms count as one word", metavar="WORD", parse=parse_word_list),
    ]
    _: KW_ONLY
    corpus: Annotated[Corpus, CorpusInput()]
    layer: Annotated[int | None, VECTOR_LAYER] = None
    cluster_count: Annotated[
        int | None,
        Option(
            "--groups",
            "default: the clearest number",
            key="Groups",
            bounds=(1, _MAX_CLUSTER_COUNT),
            presets=_CLUSTER_COUNT_PRESETS,
        ),
    ] = None
    standardize: Annotated[bool, RAW_VECTORS] = True
    use_sample: Annotated[bool, USE_SAMPLE] = False


@dataclass(frozen=True, eq=False)
class SensesResult(ConcordanceResult[SensesRequest]):
    """Occurrences sorted by cluster, largest first, and then by their cosine with its centroid.

    `cluster_ids` count from 0, and `similar_words` has a list for each cluster. `null_silhouette_range` is the range
    of silhouettes of data with no clusters. `coordinates`, with shape (occurrences, 2), are on the first two principal
    components, which hold the proportion `explained_variance`.
    """

    cluster_ids: np.ndarray
    similar_words: list[list[str]]
    silhouette: float
    null_silhouette_range: tuple[float, float] | None
    coordinates: np.ndarray
    explained_variance: float

    @property
    def word(self) -> str:
        return ", ".join(self.request.forms)

    @property
    def method_description(self) -> str:
        selection_rule = ""
        if self.request.cluster_count is None:
            selection_rule = (
                f" The number of groups is that from 2 to {_MAX_AUTOMATIC_CLUSTER_COUNT} with the highest silhouette."
            )
        return (
            f"Uses are grouped by spherical k-means on their vectors at layer {self.layer}, fitted on at most "
            f"{_MAX_TRAINING_OCCURRENCE_COUNT:,} of them.{selection_rule} The silhouette is compared with that of "
            f"{_NULL_SAMPLE_COUNT} single Gaussian clouds of the same shape, grouped in the same way. "
            f"{self._describe_vectors()}"
        )

    @property
    def silhouette_note(self) -> str:
        """The silhouette and its null range as a sentence; empty if there is only one cluster."""
        if len(self.similar_words) < 2:
            return ""
        if self.null_silhouette_range is None:
            return f"Silhouette {self.silhouette:.2f}."
        null_minimum, null_maximum = self.null_silhouette_range
        return f"Silhouette {self.silhouette:.2f}; without real groups, {null_minimum:.2f} to {null_maximum:.2f}."

    @property
    def significance_warning(self) -> str:
        """A warning if the silhouette does not exceed its null range; otherwise empty."""
        if self.null_silhouette_range is not None and self.silhouette <= self.null_silhouette_range[1]:
            return "These groups are no clearer than chance can make them, so they may not be senses."
        return ""

    def build_table(self) -> Table:
        return self._build_line_table("group", (self.cluster_ids + 1).tolist())

    def build_coordinate_table(self) -> Table:
        line_table = self.build_table()
        rows = [[*line, x, y] for line, (x, y) in zip(line_table.rows, self.coordinates.tolist(), strict=True)]
        return Table((*line_table.columns, "x", "y"), rows)


def _select_clustering(unit_vectors: np.ndarray, cluster_counts: range, progress: Progress) -> tuple[float, np.ndarray]:
    """Return the highest silhouette over `cluster_counts`, and the centroids that give it."""
    candidates = []
    for cluster_count in cluster_counts:
        progress.raise_if_cancelled()
        centroids = fit_spherical_kmeans(unit_vectors, cluster_count, _KMEANS_RESTART_COUNT)
        candidates.append((compute_silhouette(unit_vectors, assign_clusters(unit_vectors, centroids)), centroids))
    return max(candidates, key=lambda candidate: candidate[0])


def _simulate_null_range(unit_vectors: np.ndarray, cluster_counts: range, progress: Progress) -> tuple[float, float]:
    """Return the range of silhouettes of unclustered samples with the same mean and covariance.

    k-means partitions any data, so only a silhouette above this range is evidence of clusters.
    """
    # A basis of the vectors' own span changes no cosine, and has fewer dimensions.
    unit_vectors = unit_vectors @ np.linalg.qr(unit_vectors.T).Q
    rng = np.random.default_rng(0)
    mean = unit_vectors.mean(0)
    _, singular_values, axes = np.linalg.svd(unit_vectors - mean, full_matrices=False)
    covariance_factor = (singular_values[:, None] * axes)[: len(unit_vectors) - 1]
    silhouettes = []
    for _ in range(_NULL_SAMPLE_COUNT):
        # Orthonormal noise preserves the covariance exactly; independent draws would exaggerate it in small samples.
        noise = rng.standard_normal((len(unit_vectors), len(covariance_factor)), np.float32)
        sample = mean + np.linalg.qr(noise - noise.mean(0)).Q @ covariance_factor
        silhouette, _ = _select_clustering(normalize_vectors(sample), cluster_counts, progress)
        silhouettes.append(silhouette)
    return min(silhouettes), max(silhouettes)


def _find_similar_words(words: CorpusWords, cosines: np.ndarray) -> list[str]:
    """Return the most frequent forms among the rows with the highest `cosines`."""
    forms = Counter(map(words.forms.get_label, find_top_indexes(cosines, _NEAREST_OCCURRENCE_COUNT)))
    return [form for form, _ in forms.most_common(_SIMILAR_WORD_COUNT)]


def _find_occurrences(request: SensesRequest, words: CorpusWords) -> np.ndarray:
    """Return the rows of the request's forms, or raise an InputError if there are too few."""
    word = ", ".join(request.forms)
    if not request.forms:
        raise InputError("Type a word.")
    row_indexes = np.flatnonzero(words.build_form_mask(request.forms))
    if len(row_indexes) == 0:
        raise InputError(
            f"“{word}” does not occur as one word in {words.title}. Check the spelling, or try another of its forms. "
            "A treebank divides some words, as in did + n't or di + il."
        )
    if (request.cluster_count or 1) > len(row_indexes):
        raise InputError(f"“{word}” has only {format_count(len(row_indexes), 'use')}. Ask for fewer groups.")
    return row_indexes


def run(engine: Engine, request: SensesRequest, progress: Progress = NULL_PROGRESS) -> SensesResult:
    """Index the request's corpus, and cluster the word's occurrences in it."""
    # An invalid layer fails before the corpus is read.
    resolve_layer(engine.layer_count, request.layer)
    index, query_progress = build_index(engine, request.corpus, request.use_sample, progress)
    return cluster_occurrences(engine, request, index, query_progress)


def cluster_occurrences(engine: Engine, request: SensesRequest, index: WordIndex, progress: Progress) -> SensesResult:
    """Cluster the word's occurrences in `index`, and compare the silhouette with that of unclustered data."""
    layer = resolve_layer(engine.layer_count, request.layer)
    row_indexes = _find_occurrences(request, index.corpus_sample)
    occurrence_count = len(row_indexes)
    vector_space = index.load_layer(engine, layer, request.standardize, progress)
    unit_vectors = vector_space.unit_vectors[row_indexes]
    training_indexes = np.random.default_rng(0).permutation(occurrence_count)[:_MAX_TRAINING_OCCURRENCE_COUNT]
    training_vectors = unit_vectors[np.sort(training_indexes)]
    max_cluster_count = request.cluster_count or max(1, min(_MAX_AUTOMATIC_CLUSTER_COUNT, occurrence_count // 2))
    cluster_counts = range(request.cluster_count or min(2, max_cluster_count), max_cluster_count + 1)
    silhouette, centroids = _select_clustering(training_vectors, cluster_counts, progress)

    # Encoding the clusters as labels drops empty ones, and renumbers the rest by descending size.
    clusters = WordLabels.from_strings("", map(str, assign_clusters(unit_vectors, centroids)))
    cluster_ids = clusters.codes
    centroids = compute_centroids(unit_vectors, cluster_ids, len(clusters.names))
    cosines = (unit_vectors * centroids[cluster_ids]).sum(1)
    corpus_cosines = centroids @ vector_space.unit_vectors.T
    corpus_cosines[:, row_indexes] = -np.inf
    axes, variance_ratios = compute_principal_components(training_vectors, 2)
    line_order = np.lexsort((-cosines, cluster_ids))
    warnings = []
    if max_cluster_count == 1 and request.cluster_count is None:
        warnings.append("There are too few uses to group. Add the word's other forms, with commas between them.")
    result = SensesResult(
        Provenance.from_request(engine, request, 0),
        (*warnings, *index.notices),
        index,
        layer,
        request.standardize,
        vector_space.statistics,
        row_indexes[line_order],
        cosines[line_order],
        cluster_ids[line_order],
        [_find_similar_words(index.corpus_sample, cluster_cosines) for cluster_cosines in corpus_cosines],
        silhouette,
        None,
        ((unit_vectors - training_vectors.mean(0)) @ axes)[line_order],
        float(variance_ratios.sum()),
    )
    if not 1 < len(centroids) < occurrence_count:
        return result
    progress.on_partial_result(result)
    result = replace(result, null_silhouette_range=_simulate_null_range(training_vectors, cluster_counts, progress))
    if result.significance_warning:
        return replace(result, notices=(f"{result.significance_warning} Read the lines.", *result.notices))
    return result
