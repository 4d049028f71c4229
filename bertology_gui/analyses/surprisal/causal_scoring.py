"""Word surprisal under a causal model, defined so that it never depends on later text.

Every prefix of the text that ends with a word has a log probability: that of its own tokenization, plus (with the
boundary correction) the log probability that the word ends there. A word's surprisal is the difference between two
such prefixes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.text.detokenization import UNSPACED_SCRIPT_PATTERN
from bertology_gui.text.segmentation import ends_with_word_character

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# The maximum number of characters before a word that are retokenized with it, if no space is closer.
_MAX_CONTEXT_LENGTH = 50


class WordBoundary(Enum):
    """The kind of token that marks the end of the preceding word."""

    NONE = auto()
    SPACE = auto()
    SPACE_OR_PUNCTUATION = auto()


class _TextPrefix(NamedTuple):
    """The text up to a word's end: the first `shared_count` token ids of the whole text, then `tail_ids`."""

    shared_count: int
    tail_ids: tuple[int, ...]


def get_boundary_ids(encoder: SentenceTokenizer, boundary: WordBoundary) -> list[int]:
    """Return the ids of the tokens that end the preceding word, the end-of-text token included."""
    if boundary is WordBoundary.NONE:
        return []
    token_ids = set(encoder.space_initial_ids)
    if boundary is WordBoundary.SPACE_OR_PUNCTUATION:
        token_ids |= encoder.punctuation_initial_ids
    if encoder.end_id is not None:
        token_ids.add(encoder.end_id)
    return sorted(token_ids)


def compute_first_word_normalizers(engine: Engine, boundary: WordBoundary) -> dict[bool, float]:
    """Return the log mass of the tokens that a text's first token competes with, keyed by whether it has a space."""
    if boundary is WordBoundary.NONE:
        return {True: 0.0, False: 0.0}
    encoder = engine.tokenizer
    query = LogProbQuery(ModelInput((encoder.start_id,), (0,)), 0, encoder.end_id or 0)
    end_logprob, boundary_logprob = engine.compute_log_probs(
        [query], token_set=get_boundary_ids(encoder, WordBoundary.SPACE)
    )[0]
    space_probability = math.exp(boundary_logprob)
    if encoder.end_id is not None:
        space_probability -= math.exp(end_logprob)
    return {True: boundary_logprob, False: math.log1p(-min(space_probability, 1 - 1e-12))}


def _retokenize_prefixes(encoder: SentenceTokenizer, encoding: EncodedSentence) -> dict[int, _TextPrefix]:
    """Return, by word index, the prefixes of the words whose last token extends into the next word, as `."` does."""
    text = encoding.sentence.text
    prefixes = {}
    aligned_offset = len(text)
    aligned_count = len(encoding.token_ids)
    for word_index in reversed(range(len(encoding.sentence.words))):
        word = encoding.sentence.words[word_index]
        last_position = encoding.alignment.positions_by_word[word_index][-1]
        span = encoding.spans[last_position]
        if span is None or span[1] <= word.end:
            aligned_offset = word.end
            aligned_count = last_position + 1
            continue
        min_start = max(0, word.start - _MAX_CONTEXT_LENGTH)
        start = max(min_start, text.rfind(" ", min_start, word.start))
        prefix_ids = encoder.encode_word(text[start : word.end], follows_space=False)
        full_ids = encoder.encode_word(text[start:aligned_offset], follows_space=False)
        common_count = 0
        while common_count < len(prefix_ids) and prefix_ids[: common_count + 1] == full_ids[: common_count + 1]:
            common_count += 1
        shared_count = max(1, aligned_count - len(full_ids) + common_count)
        prefixes[word_index] = _TextPrefix(shared_count, tuple(prefix_ids[common_count:]))
    return prefixes


@dataclass
class CausalTextScorer:
    """Generates the queries for one encoded text, and computes its scores from their values."""

    encoder: SentenceTokenizer
    encoding: EncodedSentence
    boundary: WordBoundary
    window_size: int

    def __post_init__(self) -> None:
        self._prefixes_by_word = _retokenize_prefixes(self.encoder, self.encoding)
        self._word_indices_by_position: dict[int, list[int]] = defaultdict(list)
        for word_index, prefix in self._prefixes_by_word.items():
            self._word_indices_by_position[prefix.shared_count].append(word_index)

    def _needs_boundary(self, word_index: int) -> bool:
        """Return whether the word could continue. Punctuation and unspaced scripts are always complete."""
        if self.boundary is not WordBoundary.SPACE_OR_PUNCTUATION:
            return self.boundary is WordBoundary.SPACE
        word = self.encoding.sentence.words[word_index]
        surface_form = self.encoding.sentence.text[word.start : word.end]
        return ends_with_word_character(surface_form) and not UNSPACED_SCRIPT_PATTERN.match(surface_form[-1])

    def _count_skipped_tokens(self, position: int) -> int:
        """Return how many tokens precede the window that holds `position`. The window advances by half its size."""
        step = self.window_size // 2
        return max(0, (position - self.window_size) // step + 1) * step

    def generate_queries(self) -> Iterator[LogProbQuery]:
        """Yield a query for each token and for the end, each followed by those of the prefixes that diverge there."""
        token_ids = self.encoding.token_ids

        @lru_cache(1)
        def get_window(skipped_count: int) -> ModelInput:
            window_ids = (token_ids[0], *token_ids[1 + skipped_count : skipped_count + self.window_size])
            return ModelInput(window_ids, (0,) * len(window_ids))

        def build_query(shared_count: int, tail_ids: tuple[int, ...], token_id: int) -> LogProbQuery:
            position = shared_count + len(tail_ids) - 1
            skipped_count = self._count_skipped_tokens(position)
            if not tail_ids:
                return LogProbQuery(get_window(skipped_count), position - skipped_count, token_id)
            visible_tail_ids = tail_ids[max(0, 1 + skipped_count - shared_count) :]
            input_ids = (token_ids[0], *token_ids[1 + skipped_count : shared_count], *visible_tail_ids)
            return LogProbQuery(ModelInput(input_ids, (0,) * len(input_ids)), position - skipped_count, token_id)

        for position in range(1, len(token_ids) + 1):
            if position < len(token_ids):
                yield build_query(position, (), token_ids[position])
            elif self._needs_boundary(-1):
                yield build_query(position, (), 0)
            for word_index in self._word_indices_by_position.get(position, ()):
                tail_ids = self._prefixes_by_word[word_index].tail_ids
                for tail_index, token_id in enumerate(tail_ids):
                    yield build_query(position, tail_ids[:tail_index], token_id)
                if self._needs_boundary(word_index):
                    yield build_query(position, tail_ids, 0)

    def compute_scores(self, query_logprobs: np.ndarray, normalizers: dict[bool, float]) -> tuple[float, np.ndarray]:
        """Return the text's uncorrected log probability (nats) and each word's surprisal (bits).

        `query_logprobs` has shape queries × 2: the token's log probability, and that of any boundary token there.
        """
        encoding = self.encoding
        words = encoding.sentence.words
        is_main_query = np.ones(len(query_logprobs), bool)
        tail_logprobs = {}
        extra_query_count = 0
        for position in sorted(self._word_indices_by_position):
            for word_index in self._word_indices_by_position[position]:
                start = position + extra_query_count
                stop = start + len(self._prefixes_by_word[word_index].tail_ids)
                tail_logprobs[word_index] = query_logprobs[start:stop, 0].sum()
                if self._needs_boundary(word_index):
                    tail_logprobs[word_index] += query_logprobs[stop, 1]
                    stop += 1
                is_main_query[start:stop] = False
                extra_query_count += stop - start
        token_logprobs = query_logprobs[is_main_query]
        cumulative_logprobs = np.concatenate([[0.0], token_logprobs[: len(encoding.token_ids) - 1, 0].cumsum()])
        prefix_logprobs = [normalizers[encoding.token_ids[1] in self.encoder.space_initial_ids]]
        for word_index, positions in enumerate(encoding.alignment.positions_by_word):
            if word_index in self._prefixes_by_word:
                logprob = (
                    cumulative_logprobs[self._prefixes_by_word[word_index].shared_count - 1] + tail_logprobs[word_index]
                )
            elif self._needs_boundary(word_index):
                logprob = cumulative_logprobs[positions[-1]] + token_logprobs[positions[-1], 1]
            else:
                logprob = cumulative_logprobs[positions[-1]]
            prefix_logprobs.append(logprob)
        surprisal = -np.diff(prefix_logprobs) / math.log(2)
        # The words of a fused token (del = di + il) share one span, and the first has the score of all.
        surprisal[[index for index in range(1, len(words)) if words[index].start == words[index - 1].start]] = np.nan
        # The unknown token is often highly probable, which says nothing about the word that it replaces.
        surprisal[list(encoding.unknown_word_indices)] = np.nan
        return math.nan if encoding.unknown_word_indices else float(cumulative_logprobs[-1]), surprisal
