"""Clustering, orthogonal alignment and t-SNE, against textbook formulas."""

import numpy as np
import pytest
import torch

from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.stats.geometry import align_orthogonally, compute_silhouette, fit_spherical_kmeans, normalize_vectors
from bertology_gui.stats.tsne import compute_affinities, compute_kl_gradient, fit_tsne, interpolate_embedding


def test_kmeans_recovers_clusters_and_silhouette_matches_definition():
    rng = np.random.default_rng(1)
    true_ids = np.repeat([0, 1, 2], [30, 20, 10])
    unit_vectors = normalize_vectors(np.eye(8)[true_ids] + rng.normal(0, 0.12, (60, 8)))
    cluster_ids = (unit_vectors @ fit_spherical_kmeans(unit_vectors, 3).T).argmax(1)
    assert len(set(zip(cluster_ids, true_ids, strict=True))) == len(set(cluster_ids)) == 3
    silhouettes = []
    for row_index, distances in enumerate(1 - unit_vectors @ unit_vectors.T):
        true_id = true_ids[row_index]
        intra_distance = np.delete(distances, row_index)[np.delete(true_ids, row_index) == true_id].mean()
        inter_distance = min(distances[true_ids == other_id].mean() for other_id in {0, 1, 2} - {true_id})
        silhouettes.append((inter_distance - intra_distance) / max(intra_distance, inter_distance))
    assert compute_silhouette(unit_vectors, cluster_ids) == pytest.approx(np.mean(silhouettes))


@pytest.mark.parametrize("y_sign", [1, -1])
def test_orthogonal_alignment_inverts_rotation_and_reflection_without_scaling(y_sign):
    reference_points = np.random.default_rng(0).normal(size=(20, 2)).astype(np.float32)
    reference_points -= reference_points.mean(0)
    transform = np.array([[0.6, -0.8 * y_sign], [0.8, 0.6 * y_sign]], np.float32)
    aligned_points = align_orthogonally(3 * reference_points @ transform, reference_points)
    assert aligned_points.dtype == np.float32
    assert aligned_points == pytest.approx(3 * reference_points, abs=1e-5)


def test_tsne_gradient_matches_autograd():
    rng = np.random.default_rng(0)
    affinities = compute_affinities(rng.normal(size=(40, 5)))
    embedding_2d = torch.tensor(rng.normal(size=(40, 2)), requires_grad=True)
    kernel = 1 / (1 + (embedding_2d[:, None] - embedding_2d).square().sum(2))
    loss = -(torch.tensor(affinities) * (kernel / (kernel.sum() - 40)).log()).sum()
    loss.backward()
    assert affinities.sum() == pytest.approx(1)
    gradient = compute_kl_gradient(affinities, embedding_2d.detach().numpy())
    assert gradient == pytest.approx(embedding_2d.grad.numpy(), abs=1e-7)


def test_tsne_separates_clusters_of_landmarks_and_interpolated_points():
    true_ids = np.arange(240) % 4
    points = (np.eye(6)[true_ids] + np.random.default_rng(0).normal(0, 0.1, (240, 6))).astype(np.float32)
    landmarks = points[:120]
    landmark_embedding = fit_tsne(landmarks, landmarks[:, 4:], True, NULL_PROGRESS)
    remaining_embedding = interpolate_embedding(points[120:], landmarks, landmark_embedding, NULL_PROGRESS)
    embedding_2d = np.vstack([landmark_embedding, remaining_embedding])
    centroids = np.array([embedding_2d[true_ids == cluster_id].mean(0) for cluster_id in range(4)])
    assert (np.linalg.norm(embedding_2d[:, None] - centroids, axis=2).argmin(1) == true_ids).all()
