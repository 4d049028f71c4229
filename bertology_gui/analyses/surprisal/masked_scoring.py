"""Pseudo-log-likelihood and pseudo-surprisal under a masked language model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.text.alignment import NO_WORD_ID, sum_by_word


@dataclass
class MaskedTextScorer:
    """Generates the queries for one encoded text, and computes its scores from their values."""

    encoder: SentenceTokenizer
    encoding: EncodedSentence
    method: str
    window_size: int

    def _get_scored_positions(self) -> list[int]:
        """Return the token positions that belong neither to a special token nor to a blank."""
        words = self.encoding.sentence.words
        return [
            position
            for position, word_index in enumerate(self.encoding.alignment.word_ids)
            if word_index != NO_WORD_ID and not words[word_index].is_slot
        ]

    def generate_queries(self) -> Iterator[LogProbQuery]:
        """Yield a query for each token. Its window is centred on the token and keeps the special tokens."""
        token_ids = self.encoding.token_ids
        alignment = self.encoding.alignment
        window_size = self.window_size
        overflow_count = max(0, len(token_ids) - window_size)
        for position in self._get_scored_positions():
            mask_count = 1
            if self.method == "pll-word":
                mask_count = alignment.get_assigned_positions(alignment.word_ids[position])[-1] + 1 - position
            skipped_count = min(max(0, position - window_size // 2), overflow_count)
            mask_start = position - skipped_count
            window = self.encoding.model_input
            if overflow_count:
                inner_ids = token_ids[1 + skipped_count : skipped_count + window_size - 1]
                window = ModelInput((token_ids[0], *inner_ids, token_ids[-1]), (0,) * window_size)
                mask_count = min(mask_count, window_size - 1 - mask_start)
            mask_ids = (self.encoder.mask_id,) * mask_count
            input_ids = window.token_ids[:mask_start] + mask_ids + window.token_ids[mask_start + mask_count :]
            yield LogProbQuery(ModelInput(input_ids, window.segment_ids), mask_start, token_ids[position])

    def compute_scores(self, query_logprobs: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the pseudo-log-likelihood (nats) and each word's pseudo-surprisal (bits).

        `query_logprobs` has one row for each query, with the token's log probability in column 0.
        """
        encoding = self.encoding
        positions = self._get_scored_positions()
        logprobs = np.full(len(encoding.token_ids), np.nan)
        logprobs[positions] = query_logprobs[:, 0]
        # The unknown token is often highly probable, which says nothing about the word that it replaces.
        logprobs[[token_id == self.encoder.unknown_id for token_id in encoding.token_ids]] = np.nan
        surprisal = -sum_by_word(encoding.alignment.word_ids, logprobs, len(encoding.sentence.words)) / math.log(2)
        return float(logprobs[positions].sum()), surprisal
