"""The activations of one forward pass over a sentence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bertology_gui.engine.tokenization import EncodedSentence

# Attention weights grow with the square of the length: 8,192 tokens would need 70 GB.
MAX_TRACE_TOKENS = 512


@dataclass(frozen=True, eq=False)
class Trace:
    """A sentence's tokens, hidden states and attention, with warnings for the user."""

    encoding: EncodedSentence
    hidden_states: np.ndarray  # (layers + 1) × tokens × hidden size; index 0 is the embeddings
    attention: np.ndarray  # layers × heads × query tokens × key tokens
    queries: np.ndarray  # layers × heads × tokens × head size, already scaled
    keys: np.ndarray  # layers × heads × tokens × head size
    warnings: tuple[str, ...]

    @cached_property
    def word_vectors(self) -> np.ndarray:
        """The mean hidden state of each word's tokens: (layers + 1) × words × hidden size."""
        return self.encoding.alignment.build_pooling_matrix() @ self.hidden_states
