"""Projection of word vectors to 2D, with each layer's map aligned to that of the previous layer."""

from typing import NamedTuple

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.framework.corpus_words import WordLabels
from bertology_gui.progress import Progress
from bertology_gui.stats.geometry import (
    Standardizer,
    align_orthogonally,
    assign_clusters,
    compute_principal_components,
    fit_spherical_kmeans,
)
from bertology_gui.stats.tsne import fit_tsne, interpolate_embedding

PROJECTION_METHODS = {"tsne": "Keep neighbours (t-SNE)", "pca": "Keep variance (PCA)"}
PCA_COMPONENT_COUNT = 50
MIN_WORD_TYPE_COUNT = 3
_CLUSTER_COUNTS = (4, 8, 12)
_KMEANS_RESTART_COUNT = 2


class LayerProjection(NamedTuple):
    """One layer's map. `coordinates` has shape (words, 2), and `statistics` describes the raw vectors.

    `explained_variance` is the proportion on the first two principal components. `nearest_neighbours` has, for each
    landmark, the position among the landmarks of its nearest eligible neighbour in the full space.
    """

    coordinates: np.ndarray
    explained_variance: float
    statistics: Standardizer
    cluster_ids_by_count: dict[int, np.ndarray]
    nearest_neighbours: np.ndarray


def _match_cluster_ids(cluster_ids: np.ndarray, previous_ids: np.ndarray, cluster_count: int) -> np.ndarray:
    """Renumber clusters greedily by their overlap with the previous layer's, so that they keep their colours."""
    overlaps = np.bincount(cluster_ids * cluster_count + previous_ids, minlength=cluster_count**2)
    overlap_matrix = overlaps.reshape(cluster_count, cluster_count)
    new_ids = np.empty(cluster_count, np.int8)
    for _ in range(cluster_count):
        cluster_id, previous_id = divmod(int(overlap_matrix.argmax()), cluster_count)
        new_ids[cluster_id] = previous_id
        overlap_matrix[cluster_id] = -1
        overlap_matrix[:, previous_id] = -1
    return new_ids[cluster_ids]


class LayerProjector:
    """Projects and clusters the layers, which must be added in order.

    `landmark_rows` are the random words on which t-SNE and k-means are fitted. `neighbour_mask`, with shape (landmarks,
    landmarks), is true for different words in different sentences, since the same word or sentence is trivially near.
    `estimated_cost` is in words of the model's forward pass.
    """

    def __init__(
        self, forms: WordLabels, sentence_ids: np.ndarray, method: str, standardize: bool, max_landmark_count: int
    ) -> None:
        if len(forms.names) < MIN_WORD_TYPE_COUNT:
            raise InputError(f"A map needs at least {MIN_WORD_TYPE_COUNT} different words; got {len(forms.names)}.")
        self._method = method
        self._standardize = standardize
        self.projections: list[LayerProjection] = []
        self.landmark_rows = np.sort(np.random.default_rng(0).permutation(len(forms.codes))[:max_landmark_count])
        landmark_forms = forms.codes[self.landmark_rows]
        landmark_sentences = sentence_ids[self.landmark_rows]
        is_different_form = landmark_forms[:, None] != landmark_forms
        self.neighbour_mask = is_different_form & (landmark_sentences[:, None] != landmark_sentences)
        self.estimated_cost = 0.15 * len(forms.codes)
        if method == "tsne":
            self.estimated_cost += len(self.landmark_rows) ** 2 / 300

    def add_layer(self, vectors: np.ndarray, statistics: Standardizer, progress: Progress) -> None:
        """Append the projection of `vectors`, of shape (words, hidden size), which are modified in place."""
        progress.report_fraction(0)
        standardizer = statistics if self._standardize else Standardizer.build_identity(vectors.shape[1])
        unit_vectors = standardizer.to_unit_vectors(vectors, in_place=True)
        axes, variance_ratios = compute_principal_components(unit_vectors, PCA_COMPONENT_COUNT)
        component_scores = unit_vectors @ axes
        coordinates = self._project_to_2d(component_scores - component_scores.mean(0), progress)
        landmark_vectors = unit_vectors[self.landmark_rows]
        cluster_ids_by_count = {}
        for cluster_count in _CLUSTER_COUNTS:
            if 2 * cluster_count > len(landmark_vectors):
                break
            progress.yield_to_scheduler()
            centroids = fit_spherical_kmeans(landmark_vectors, cluster_count, _KMEANS_RESTART_COUNT)
            cluster_ids = assign_clusters(unit_vectors, centroids)
            previous_ids = self.projections[-1].cluster_ids_by_count[cluster_count] if self.projections else cluster_ids
            cluster_ids_by_count[cluster_count] = _match_cluster_ids(cluster_ids, previous_ids, cluster_count)
        nearest_neighbours = np.where(self.neighbour_mask, landmark_vectors @ landmark_vectors.T, -np.inf).argmax(1)
        explained_variance = float(variance_ratios[:2].sum())
        self.projections.append(
            LayerProjection(coordinates, explained_variance, statistics, cluster_ids_by_count, nearest_neighbours)
        )

    def _project_to_2d(self, component_scores: np.ndarray, progress: Progress) -> np.ndarray:
        """Return centred, contiguous float32 coordinates, aligned to those of the previous layer."""
        coordinates = component_scores[:, :2]
        if self._method == "tsne":
            landmarks = component_scores[self.landmark_rows]
            initial_coordinates = self.projections[-1].coordinates if self.projections else coordinates
            embedding_2d = fit_tsne(landmarks, initial_coordinates[self.landmark_rows], not self.projections, progress)
            if len(landmarks) < len(component_scores):
                coordinates = interpolate_embedding(component_scores, landmarks, embedding_2d, progress)
                coordinates[self.landmark_rows] = embedding_2d
            else:
                coordinates = embedding_2d
        coordinates = coordinates - coordinates.mean(0)
        if self.projections:
            coordinates = align_orthogonally(coordinates, self.projections[-1].coordinates)
        return np.ascontiguousarray(coordinates, np.float32)
