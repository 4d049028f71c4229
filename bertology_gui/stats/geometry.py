"""Standardization, principal components and clustering of vectors. Matrices have shape (vectors, dimensions)."""

from typing import NamedTuple

import numpy as np

_OUTLIER_DIMENSION_COUNT = 3
_ROW_CHUNK_SIZE = 2048
_MAX_KMEANS_ITERATIONS = 50
_MIN_STD = 1e-6


class Standardizer(NamedTuple):
    """The mean and standard deviation of each dimension, as float32 arrays."""

    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def from_vectors(cls, vectors: np.ndarray) -> Standardizer:
        mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
        squared_errors = sum(np.square(chunk - mean).sum(0).astype(np.float64) for chunk in split_rows(vectors))
        std = np.sqrt(squared_errors / len(vectors)).astype(np.float32)
        # A constant dimension is not scaled, since that would amplify its rounding errors.
        return cls(mean, np.where(std > _MIN_STD, std, np.float32(1)))

    @classmethod
    def build_identity(cls, dimension_count: int) -> Standardizer:
        """Return a standardizer that changes no dimension."""
        return cls(np.zeros(dimension_count, np.float32), np.ones(dimension_count, np.float32))

    def to_unit_vectors(self, vectors: np.ndarray, in_place: bool = False) -> np.ndarray:
        """Standardize `vectors` and scale each to length 1, so that a dot product is a cosine."""
        if not in_place:
            vectors = vectors.copy()
        for chunk in split_rows(vectors):
            chunk -= self.mean
            chunk /= self.std
            chunk /= _compute_norms(chunk)
        return vectors

    def describe_outlier_dimensions(self, is_applied: bool) -> str:
        """Return a note on whether standardization is applied, and how much the largest dimensions dominate."""
        mean_squares = np.sort(self.mean**2 + self.std**2)
        proportion = mean_squares[-_OUTLIER_DIMENSION_COUNT:].sum() / mean_squares.sum()
        description = (
            f"{_OUTLIER_DIMENSION_COUNT} of the {len(mean_squares):,} dimensions make up {proportion:.0%} of the "
            "vectors' squared length"
        )
        if is_applied:
            return f"Dimensions are standardised. Without that, {description}."
        return f"Dimensions are not standardised, and {description}."


def describe_standardization(is_applied: bool) -> str:
    """Return the sentence of a methods section that says whether dimensions were standardized."""
    if not is_applied:
        return "The dimensions were not standardised."
    return (
        "Each dimension was standardised (Timkey & van Schijndel 2021), since a few outsized ones would dominate "
        "otherwise."
    )


def split_rows(vectors: np.ndarray) -> list[np.ndarray]:
    """Return views of consecutive rows, each small enough for the CPU cache."""
    return [vectors[start : start + _ROW_CHUNK_SIZE] for start in range(0, len(vectors), _ROW_CHUNK_SIZE)]


def _compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the L2 norms along the last axis, which is kept with length 1. They are clipped to be positive."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(min=1e-12)[..., None]


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector along the last axis to length 1."""
    return vectors / _compute_norms(vectors)


def find_top_indexes(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indexes of the `count` highest scores, in descending order of score, skipping negative infinity."""
    indexes = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    indexes = indexes[np.lexsort((indexes, -scores[indexes]))]
    return indexes[scores[indexes] > -np.inf]


def compute_principal_components(vectors: np.ndarray, component_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal axes, with shape (dimensions, components), and the proportion of variance on each."""
    mean = vectors.mean(0)
    if 1 < len(vectors) < vectors.shape[1] / 2:
        _, singular_values, right_vectors = np.linalg.svd(vectors - mean, full_matrices=False)
        variances = singular_values**2
        axes = right_vectors.T
    else:
        centred_chunks = (chunk - mean for chunk in split_rows(vectors))
        eigenvalues, eigenvectors = np.linalg.eigh(sum(chunk.T @ chunk for chunk in centred_chunks))
        variances = eigenvalues[::-1]
        axes = eigenvectors[:, ::-1]
    axes = axes[:, :component_count]
    variance_ratios = variances[:component_count].clip(min=0) / max(variances.sum(), 1e-12)
    # An axis's sign is arbitrary and differs between computers, so its largest element is made positive.
    signs = np.sign(axes[np.abs(axes).argmax(0), range(axes.shape[1])])
    return axes * signs, variance_ratios


def align_orthogonally(points: np.ndarray, reference_points: np.ndarray) -> np.ndarray:
    """Rotate or reflect `points` to fit `reference_points` by least squares (Procrustes). Both must be centred."""
    # scipy's orthogonal_procrustes rounds float32 differently, and t-SNE, which starts each layer from the aligned
    # previous layer, amplifies that into a visibly different map.
    left_vectors, _, right_vectors = np.linalg.svd(points.T @ reference_points)
    return points @ (left_vectors @ right_vectors)


def compute_centroids(unit_vectors: np.ndarray, cluster_ids: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return each cluster's normalized mean, with shape (clusters, dimensions)."""
    membership = cluster_ids == np.arange(cluster_count)[:, None]
    return normalize_vectors(membership.astype(np.float32) @ unit_vectors)


def assign_clusters(unit_vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the index of each vector's nearest centroid."""
    return (unit_vectors @ centroids.T).argmax(1)


def _initialize_centroids(unit_vectors: np.ndarray, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Choose the initial centroids by k-means++."""
    indexes = [int(rng.integers(len(unit_vectors)))]
    while len(indexes) < cluster_count:
        distances = (1 - (unit_vectors @ unit_vectors[indexes].T).max(1).astype(np.float64)).clip(min=1e-12)
        indexes.append(rng.choice(len(unit_vectors), p=distances / distances.sum()))
    return unit_vectors[indexes]


def fit_spherical_kmeans(unit_vectors: np.ndarray, cluster_count: int, restart_count: int = 10) -> np.ndarray:
    """Return the centroids of the best of `restart_count` runs, with a fixed seed."""
    rng = np.random.default_rng(0)
    best_centroids = unit_vectors[:cluster_count]
    best_objective = -np.inf
    for _ in range(restart_count):
        centroids = _initialize_centroids(unit_vectors, cluster_count, rng)
        previous_ids = np.full(len(unit_vectors), -1)
        for _ in range(_MAX_KMEANS_ITERATIONS):
            cosines = unit_vectors @ centroids.T
            cluster_ids = cosines.argmax(1)
            if (cluster_ids == previous_ids).all():
                break
            centroids = compute_centroids(unit_vectors, cluster_ids, cluster_count)
            previous_ids = cluster_ids
        objective = cosines.max(1).sum()
        if objective > best_objective:
            best_centroids = centroids
            best_objective = objective
    return best_centroids


def compute_silhouette(unit_vectors: np.ndarray, cluster_ids: np.ndarray) -> float:
    """Return the mean silhouette by cosine distance: 1 for well-separated clusters, 0 for overlapping ones."""
    _, cluster_indexes, cluster_sizes = np.unique(cluster_ids, return_inverse=True, return_counts=True)
    if len(cluster_sizes) < 2:
        return 0.0
    membership = cluster_indexes[:, None] == np.arange(len(cluster_sizes))
    distance_sums = cluster_sizes - unit_vectors @ (unit_vectors.T @ membership.astype(np.float32))
    peer_counts = cluster_sizes[cluster_indexes] - 1
    intra_distances = distance_sums[membership] / np.maximum(peer_counts, 1)
    inter_distances = np.where(membership, np.inf, distance_sums / cluster_sizes).min(1)
    silhouettes = (inter_distances - intra_distances) / np.maximum(intra_distances, inter_distances).clip(min=1e-6)
    return float(np.where(peer_counts > 0, silhouettes, 0).mean())
