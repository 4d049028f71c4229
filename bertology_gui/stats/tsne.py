"""t-SNE (van der Maaten & Hinton 2008): exact for a set of landmarks, with other points interpolated among them."""

import numpy as np

from bertology_gui.progress import Progress
from bertology_gui.stats.geometry import split_rows

PERPLEXITY = 30
# The steps with early exaggeration, which lets clusters move freely, and the total number of steps.
_COLD_START_STEP_COUNTS = (100, 400)
_WARM_START_STEP_COUNTS = (50, 200)
_EARLY_EXAGGERATION = 12
_GRADIENT_CHUNK_SIZE = 128
_BISECTION_STEP_COUNT = 16
_PROGRESS_STEP_INTERVAL = 25
_INTERPOLATION_NEIGHBOUR_COUNT = 10
_INTERPOLATION_PERPLEXITY = 4


def _compute_squared_distances(row_points: np.ndarray, column_points: np.ndarray) -> np.ndarray:
    row_norms = np.square(row_points).sum(1)[:, None]
    column_norms = np.square(column_points).sum(1)
    return (row_norms - 2 * row_points @ column_points.T + column_norms).clip(min=0)


def _compute_conditional_probabilities(squared_distances: np.ndarray, perplexity: float) -> np.ndarray:
    """Return each row's normalized Gaussian weights, with the precision found by bisection to give `perplexity`."""
    shifted_distances = (squared_distances - squared_distances.min(1, keepdims=True)).clip(max=1e6)
    lower_bounds = np.full((len(shifted_distances), 1), -10, np.float32)
    upper_bounds = np.full((len(shifted_distances), 1), 20, np.float32)
    for _ in range(_BISECTION_STEP_COUNT):
        log_precisions = (lower_bounds + upper_bounds) / 2
        exponents = (np.exp(log_precisions) * shifted_distances).clip(max=60)
        weights = np.exp(-exponents)
        weight_sums = weights.sum(1, keepdims=True)
        entropies = np.log(weight_sums) + (weights * exponents).sum(1, keepdims=True) / weight_sums
        exceeds_target_entropy = entropies > np.log(perplexity)
        lower_bounds = np.where(exceeds_target_entropy, log_precisions, lower_bounds)
        upper_bounds = np.where(exceeds_target_entropy, upper_bounds, log_precisions)
    return weights / weight_sums


def compute_affinities(points: np.ndarray) -> np.ndarray:
    """Return the joint probabilities, with shape (points, points), over each point's nearest neighbours."""
    squared_distances = _compute_squared_distances(points, points)
    np.fill_diagonal(squared_distances, np.inf)
    neighbour_count = min(3 * PERPLEXITY, len(points) - 1)
    neighbour_indexes = np.argpartition(squared_distances, neighbour_count - 1)[:, :neighbour_count]
    neighbour_distances = np.take_along_axis(squared_distances, neighbour_indexes, 1)
    neighbour_probabilities = _compute_conditional_probabilities(neighbour_distances, max(1.5, neighbour_count / 3))
    probabilities = np.zeros_like(squared_distances)
    np.put_along_axis(probabilities, neighbour_indexes, neighbour_probabilities, 1)
    return (probabilities + probabilities.T) / (2 * len(points))


def compute_kl_gradient(affinities: np.ndarray, embedding_2d: np.ndarray, exaggeration: float = 1) -> np.ndarray:
    """Return the gradient of the Kullback-Leibler divergence with respect to `embedding_2d`, of shape (points, 2)."""
    point_count = len(embedding_2d)
    ones = np.ones((point_count, 1), embedding_2d.dtype)
    squared_norms = np.square(embedding_2d).sum(1, keepdims=True)
    # The product of these two factors is 1 + the squared distance.
    left_factor = np.hstack([-2 * embedding_2d, squared_norms + 1, ones])
    right_factor = np.vstack([embedding_2d.T, ones.T, squared_norms.T])
    homogeneous_points = np.hstack([embedding_2d, ones])
    # The kernel's diagonal, which is all ones, is excluded from its sum.
    kernel_sum = -float(point_count)
    attraction = np.empty_like(homogeneous_points)
    repulsion = np.empty_like(homogeneous_points)
    for start in range(0, point_count, _GRADIENT_CHUNK_SIZE):
        rows = slice(start, start + _GRADIENT_CHUNK_SIZE)
        kernel = 1 / (left_factor[rows] @ right_factor)
        kernel_sum += float(kernel.sum())
        attraction[rows] = (affinities[rows] * kernel) @ homogeneous_points
        repulsion[rows] = (kernel * kernel) @ homogeneous_points
    forces = exaggeration * attraction - repulsion / max(kernel_sum, 1e-12)
    return 4 * (forces[:, 2:] * embedding_2d - forces[:, :2])


def fit_tsne(points: np.ndarray, initial_embedding: np.ndarray, is_cold_start: bool, progress: Progress) -> np.ndarray:
    """Return a centred embedding of shape (points, 2). The scale of `initial_embedding` is ignored.

    A warm start, from the embedding of similar points, takes fewer steps.
    """
    affinities = compute_affinities(points)
    early_step_count, step_count = _COLD_START_STEP_COUNTS if is_cold_start else _WARM_START_STEP_COUNTS
    initial_std = 1e-2 if is_cold_start else 1
    embedding_2d = (initial_embedding / max(float(initial_embedding.std()), 1e-12) * initial_std).astype(np.float32)
    # Without jitter, points that start at identical coordinates would never separate.
    embedding_2d += np.random.default_rng(0).normal(0, 1e-4, embedding_2d.shape).astype(np.float32)
    velocity = np.zeros_like(embedding_2d)
    gains = np.ones_like(embedding_2d)
    for step_index in range(step_count):
        if step_index % _PROGRESS_STEP_INTERVAL == 0:
            progress.report_fraction(step_index / step_count)
        is_early = step_index < early_step_count
        exaggeration = _EARLY_EXAGGERATION if is_early else 1
        momentum = 0.5 if is_early else 0.8
        learning_rate = len(embedding_2d) / exaggeration / 4
        gradient = compute_kl_gradient(affinities, embedding_2d, exaggeration)
        gains = np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8).clip(min=0.01)
        velocity = momentum * velocity - learning_rate * gains * gradient
        embedding_2d = embedding_2d + velocity
    return embedding_2d - embedding_2d.mean(0)


def interpolate_embedding(
    points: np.ndarray, landmarks: np.ndarray, landmark_embedding: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return each point's 2D coordinates as a weighted mean of those of its nearest landmarks.

    The mean starts at the nearest landmark and is reweighted twice, so that landmarks far from it in 2D count little.
    """
    chunk_embeddings = []
    for chunk in split_rows(points):
        progress.yield_to_scheduler()
        squared_distances = _compute_squared_distances(chunk, landmarks)
        partition = np.argpartition(squared_distances, _INTERPOLATION_NEIGHBOUR_COUNT)
        neighbour_indexes = partition[:, :_INTERPOLATION_NEIGHBOUR_COUNT]
        neighbour_distances = np.take_along_axis(squared_distances, neighbour_indexes, 1)
        probabilities = _compute_conditional_probabilities(neighbour_distances, _INTERPOLATION_PERPLEXITY)
        neighbour_coordinates = landmark_embedding[neighbour_indexes]
        coordinates = landmark_embedding[squared_distances.argmin(1)]
        for _ in range(2):
            weights = probabilities / (1 + np.square(neighbour_coordinates - coordinates[:, None]).sum(2) / 9)
            coordinates = (weights[..., None] * neighbour_coordinates).sum(1) / weights.sum(1, keepdims=True)
        chunk_embeddings.append(coordinates)
    return np.concatenate(chunk_embeddings)
