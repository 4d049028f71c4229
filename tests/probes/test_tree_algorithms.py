"""Tests of tree decoding and path lengths against reference implementations."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from bertology_gui.probes.tree_algorithms import (
    compute_tree_distances,
    decode_dependency_tree,
    find_minimum_spanning_tree,
)


def get_undirected_edges(heads):
    return {tuple(sorted((word_index, head - 1))) for word_index, head in enumerate(heads) if head}


@pytest.mark.parametrize("seed", range(40))
def test_tree_algorithms_match_reference_implementations(seed):
    rng = np.random.default_rng(seed)
    word_count = int(rng.integers(2, 9))
    scores = rng.normal(size=(word_count, word_count + 1))
    scores[:, 0] += seed % 3
    scores[:, 1:] += scores[:, 1:].T * (seed % 2)

    def compute_best_score(root_index):
        arcs = [
            (head_index, word_index, scores[word_index, head_index + 1])
            for word_index, head_index in np.ndindex(word_count, word_count)
            if word_index not in (head_index, root_index)
        ]
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(arcs)
        return scores[root_index, 0] + nx.maximum_spanning_arborescence(graph).size("weight")

    heads = decode_dependency_tree(scores)
    assert heads.count(0) == 1
    assert scores[range(word_count), heads].sum() == pytest.approx(max(map(compute_best_score, range(word_count))))

    adjacency = np.equal.outer(heads, range(1, word_count + 1))
    distances, depths = compute_tree_distances(heads)
    np.testing.assert_array_equal(distances, shortest_path(adjacency, "D", directed=False))
    np.testing.assert_array_equal(depths, distances[heads.index(0)])

    lengths = np.abs(scores[:, 1:] + scores[:, 1:].T)
    expected_edges = {tuple(sorted(edge)) for edge in nx.minimum_spanning_tree(nx.from_numpy_array(lengths)).edges}
    assert get_undirected_edges(find_minimum_spanning_tree(lengths, word_count - 1)) == expected_edges


def test_paths_between_two_roots_pass_through_the_artificial_root():
    distances, depths = compute_tree_distances([0, 1, 0])
    assert distances.tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]
    assert depths.tolist() == [0, 1, 0]


def test_single_word_is_the_root():
    assert decode_dependency_tree(np.array([[0.0, -np.inf]])) == find_minimum_spanning_tree(np.zeros((1, 1))) == [0]
