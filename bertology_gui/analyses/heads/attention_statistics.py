"""Each head's mean attention statistics over a corpus, and the divergences between heads (Clark et al. 2019)."""

import numpy as np

from bertology_gui.analyses.attention import build_token_units, compute_pattern_scores
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.text.alignment import NO_WORD_ID

_SMOOTHING_WEIGHT = 0.001
_SMACOF_ITERATION_COUNT = 300


def compute_head_divergences(attention: np.ndarray) -> np.ndarray:
    """Return the Jensen–Shannon divergence in nats between all pairs of heads, summed over the query tokens.

    `attention` is layers × heads × tokens × tokens. scipy's pdist is 4 times slower on a sentence of 20 tokens.
    """
    token_count = attention.shape[-1]
    weights = attention.reshape(-1, token_count * token_count)
    weights = weights * np.float32(1 - _SMOOTHING_WEIGHT) + np.float32(_SMOOTHING_WEIGHT / token_count)

    def compute_negative_entropy(rows: np.ndarray) -> np.ndarray:
        return (rows * np.log(rows)).sum(1, dtype=np.float64)

    head_terms = compute_negative_entropy(weights)
    lower_triangle = np.zeros((len(weights), len(weights)))
    for index in range(1, len(weights)):
        mixture_terms = compute_negative_entropy((weights[index] + weights[:index]) / 2)
        lower_triangle[index, :index] = (head_terms[index] + head_terms[:index]) / 2 - mixture_terms
    return (lower_triangle + lower_triangle.T).clip(min=0)


def compute_mds_embedding(distances: np.ndarray) -> np.ndarray:
    """Return a 2D embedding (points × 2) of `distances` by metric multidimensional scaling.

    SMACOF starts from the classical solution, so the result is deterministic.
    """
    centring_matrix = np.eye(len(distances)) - 1 / len(distances)
    eigenvalues, eigenvectors = np.linalg.eigh(-centring_matrix @ distances**2 @ centring_matrix / 2)
    points = np.pad(eigenvectors[:, ::-1] * np.sqrt(eigenvalues[::-1].clip(min=0)), ((0, 0), (0, 1)))[:, :2]
    for _ in range(_SMACOF_ITERATION_COUNT):
        distance_ratios = distances / np.linalg.norm(points[:, None] - points, axis=2).clip(min=1e-9)
        points = (np.diag(distance_ratios.sum(1)) - distance_ratios) @ points / len(points)
    return points * np.where(points[0] > 0, -1, 1)


class HeadStatistics:
    """Accumulates attention statistics over sentences.

    Divergences cost time for every pair of heads, so they use only the first `divergence_sentence_count` sentences.
    """

    def __init__(self, divergence_sentence_count: int, is_causal: bool) -> None:
        self._divergence_sentence_count = divergence_sentence_count
        self._is_causal = is_causal
        self._sums_by_pattern: dict[str, np.ndarray] = {}
        self._uniform_sums_by_pattern: dict[str, np.ndarray] = {}
        self._divergence_sums = np.zeros(())
        self._token_count = 0
        self._divergence_token_count = 0

    def add_sentence(self, sentence_index: int, encoding: EncodedSentence, attention: np.ndarray) -> None:
        """Add one sentence's `attention` (layers × heads × tokens × tokens) to the sums."""
        units = build_token_units(encoding)
        token_count = sum(unit.word_index != NO_WORD_ID for unit in units)
        self._token_count += token_count
        attention_mask = np.tri(len(units)) if self._is_causal else np.ones((len(units), len(units)))
        uniform_attention = (attention_mask / attention_mask.sum(1, keepdims=True))[None, None]
        for sums, weights in ((self._sums_by_pattern, attention), (self._uniform_sums_by_pattern, uniform_attention)):
            for pattern, pattern_scores in compute_pattern_scores(units, weights).items():
                # A sentence's first token has no previous token, and its last has no next token.
                query_count = token_count - 1 if pattern in ("previous", "next") else token_count
                sums[pattern] = sums.get(pattern, 0) + pattern_scores.astype(np.float64) * query_count
        if sentence_index < self._divergence_sentence_count:
            self._divergence_sums = self._divergence_sums + compute_head_divergences(attention)
            self._divergence_token_count += len(units)

    def compute_means(self) -> dict[str, list[list[float]]]:
        """Return the mean per token (layers × heads) of each attention pattern."""
        return {pattern: (total / self._token_count).tolist() for pattern, total in self._sums_by_pattern.items()}

    def compute_uniform_means(self) -> dict[str, float]:
        """Return the mean of each pattern for a head that attends uniformly to all unmasked tokens."""
        return {pattern: total.item() / self._token_count for pattern, total in self._uniform_sums_by_pattern.items()}

    def compute_embedding_2d(self) -> list[list[float]]:
        """Return the 2D coordinates of each head, in layer-major order, from the mean divergences."""
        return compute_mds_embedding(self._divergence_sums / self._divergence_token_count).tolist()
