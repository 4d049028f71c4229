"""Decoding of trees from scores, and path lengths in trees. Heads count words from 1, with 0 for the root."""

from collections.abc import Sequence

import numpy as np
lazy import networkx as nx


def _find_maximum_arborescence(scores: np.ndarray) -> list[int]:
    """Return each node's parent by Chu-Liu/Edmonds over scores[child, parent], rooted at node 0.

    networkx's maximum_spanning_arborescence is 400 times slower on EWT, and 1,500 times on a 40-word sentence.
    """
    node_count = len(scores)
    scores = scores.astype(np.float64)
    np.fill_diagonal(scores, -np.inf)
    # For each pair of (possibly contracted) nodes, the original arc with that score, as child * node_count + parent.
    arc_ids = np.arange(node_count * node_count).reshape(node_count, node_count)
    representatives = np.arange(node_count)
    incoming_arcs = [0] * node_count
    contractions: list[tuple[np.ndarray, dict[int, int]]] = []
    attached_nodes = {0}
    for start_node in range(1, node_count):
        path = [int(representatives[start_node])]
        while path[-1] not in attached_nodes:
            parent = int(scores[path[-1]].argmax())
            incoming_arcs[path[-1]] = int(arc_ids[path[-1], parent])
            if parent in path:
                cycle = path[path.index(parent) :]
                contractions.append((representatives.copy(), {node: incoming_arcs[node] for node in cycle}))
                _contract_cycle(cycle, scores, arc_ids)
                representatives[np.isin(representatives, cycle)] = parent
                del path[path.index(parent) :]
            path.append(parent)
        attached_nodes.update(path)
    for previous_representatives, cycle_arcs in reversed(contractions):
        arc = incoming_arcs[next(iter(cycle_arcs))]
        for node, cycle_arc in cycle_arcs.items():
            incoming_arcs[node] = arc if node == previous_representatives[arc // node_count] else cycle_arc
    return [arc % node_count for arc in incoming_arcs]


def _contract_cycle(cycle: list[int], scores: np.ndarray, arc_ids: np.ndarray) -> None:
    """Contract `cycle` into its first node, updating `scores` and `arc_ids` in place."""
    all_nodes = np.arange(len(scores))
    cycle_nodes = np.array(cycle)
    representative = cycle[0]
    gains = scores[cycle_nodes] - scores[cycle_nodes].max(1, keepdims=True)
    best_child_indexes = gains.argmax(0)
    scores[representative] = gains[best_child_indexes, all_nodes]
    arc_ids[representative] = arc_ids[cycle_nodes[best_child_indexes], all_nodes]
    best_parents = cycle_nodes[scores[:, cycle_nodes].argmax(1)]
    scores[:, representative] = scores[all_nodes, best_parents]
    arc_ids[:, representative] = arc_ids[all_nodes, best_parents]
    scores[:, cycle_nodes[1:]] = -np.inf
    scores[representative, representative] = -np.inf


def decode_dependency_tree(scores: np.ndarray) -> list[int]:
    """Return the heads of the highest-scoring tree with exactly one root. `scores` is words × (root + words)."""
    square_scores = np.vstack([np.zeros(len(scores) + 1), scores])
    heads = _find_maximum_arborescence(square_scores)[1:]
    if heads.count(0) > 1:
        # A root-arc penalty above any tree's score forces a single root, and preserves the order of such trees.
        square_scores[:, 0] -= 1 + len(scores) * np.ptp(square_scores[np.isfinite(square_scores)])
        heads = _find_maximum_arborescence(square_scores)[1:]
    return heads


def find_minimum_spanning_tree(distances: np.ndarray, root_index: int = 0) -> list[int]:
    """Return the heads of the minimum spanning tree (Prim's algorithm), rooted at `root_index`, counted from 0.

    networkx's minimum_spanning_edges is 2.3 times slower on EWT and 3.7 times on 40 words, and this runs at every
    layer.
    """
    heads = np.full(len(distances), root_index + 1)
    distances_to_tree = distances[root_index].astype(np.float64)
    is_unvisited = np.arange(len(distances)) != root_index
    heads[root_index] = 0
    while is_unvisited.any():
        word_index = np.where(is_unvisited, distances_to_tree, np.inf).argmin()
        is_unvisited[word_index] = False
        is_closer = is_unvisited & (distances[word_index] < distances_to_tree)
        distances_to_tree[is_closer] = distances[word_index, is_closer]
        heads[is_closer] = word_index + 1
    return heads.tolist()


def compute_tree_distances(heads: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the path length in edges between all words (words × words), and each word's depth below the root word."""
    # Node 0 is the artificial root, which also connects a sentence that has several root words.
    graph: nx.Graph[int] = nx.Graph()
    graph.add_edges_from(enumerate(heads, 1))
    distances = nx.floyd_warshall_numpy(graph, range(len(heads) + 1)).astype(np.float32)
    return distances[1:, 1:], distances[0, 1:] - 1


def compute_squared_distances(points: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances (… × points × points) between `points` (… × points × dimensions).

    scipy's cdist computes in float64, and its different rounding could change which of two near-equal edges a tree
    gets.
    """
    squared_norms = (points**2).sum(-1)
    distances = np.maximum(
        squared_norms[..., :, None] + squared_norms[..., None, :] - 2 * points @ points.swapaxes(-1, -2), 0
    )
    return distances * (1 - np.eye(points.shape[-2], dtype=points.dtype))
