"""Answer spans in a passage, which may be longer than the model's maximum input length."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.errors import InputError
from bertology_gui.text.segmentation import CharacterSpan
from bertology_gui.text.sentence import Sentence

MAX_ANSWER_TOKENS = 30
_MAX_WINDOW_SIZE = 512
# Tokens reserved in each window: a word can have more tokens at the start of a window than it had after a space.
_RESERVED_TOKEN_COUNT = 8
# Indexes into a span, and into a pair of start and end logits.
_START_INDEX = 0
_END_INDEX = 1


def _get_window_size(encoder: SentenceTokenizer) -> int:
    return min(encoder.max_tokens, _MAX_WINDOW_SIZE)


def describe_windowing(encoder: SentenceTokenizer) -> str:
    """Return the warning for a passage that is split into windows."""
    return (
        f"A long passage is read in windows of at most {_get_window_size(encoder)} tokens that overlap by a third. "
        "The answer with the highest logits wins, and its probability is that within its window."
    )


def split_into_windows(encoder: SentenceTokenizer, sentence: Sentence) -> list[tuple[int, ...]]:
    """Return the 0-based word indexes of each window: the whole question, and a segment of the passage."""
    question_words, passage_words = sentence.segment_ranges
    encoding = encoder.encode_long_text(sentence)
    window_size = _get_window_size(encoder)
    if len(encoding.token_ids) <= window_size:
        return [tuple(range(len(sentence.words)))]
    token_offsets = list(
        accumulate((len(encoding.alignment.get_assigned_positions(index)) for index in passage_words), initial=0)
    )
    question_token_count = len(encoding.token_ids) - token_offsets[-1]
    capacity = window_size - _RESERVED_TOKEN_COUNT - question_token_count
    if capacity < window_size // 3:
        raise InputError(
            f"The question takes {question_token_count:,} of the model's {window_size} tokens, which leaves too few "
            "for the passage. Put the question first and the passage second."
        )
    windows = []
    start = 0
    while True:
        stop = max(start + 1, bisect_right(token_offsets, token_offsets[start] + capacity) - 1)
        windows.append((*question_words, *passage_words[start:stop]))
        if stop == len(passage_words):
            return windows
        overlap_start = bisect_right(token_offsets, token_offsets[stop] - capacity // 3) - 1
        start = max(start + 1, min(stop, overlap_start))


def _build_boundary_mask(encoding: EncodedSentence, boundary_index: int) -> np.ndarray:
    """Return whether each token can start or end an answer: in the passage, and not inside an alphanumeric run."""
    sentence = encoding.sentence
    word_boundaries = {(word.start, word.end)[boundary_index] for word in sentence.words}
    passage_start = sentence.second_start or 0

    def is_boundary(span: CharacterSpan | None) -> bool:
        if span is None or not passage_start <= span[_START_INDEX] < span[_END_INDEX]:
            return False
        offset = span[boundary_index]
        return offset in word_boundaries or not sentence.text[offset - 1 : offset + 1].isalnum()

    return np.array([is_boundary(span) for span in encoding.spans])


def find_best_spans(encoding: EncodedSentence, logits: np.ndarray, top_k: int) -> Iterator[tuple[float, int, int]]:
    """Yield the summed logits and the first and last token position of the `top_k` spans, best first.

    `logits` has shape (start and end, tokens).
    """
    start_logits = np.where(_build_boundary_mask(encoding, _START_INDEX), logits[_START_INDEX], -np.inf)
    end_logits = np.where(_build_boundary_mask(encoding, _END_INDEX), logits[_END_INDEX], -np.inf)
    padded_end_logits = np.append(end_logits, np.full(MAX_ANSWER_TOKENS - 1, -np.inf))
    scores = start_logits[:, None] + np.lib.stride_tricks.sliding_window_view(padded_end_logits, MAX_ANSWER_TOKENS)
    for flat_index in np.argsort(-scores, axis=None, kind="stable")[:top_k].tolist():
        first_position, end_offset = divmod(flat_index, MAX_ANSWER_TOKENS)
        score = scores[first_position, end_offset]
        if np.isfinite(score):
            yield float(score), first_position, first_position + end_offset


def get_character_span(
    sentence: Sentence, visible_words: Sequence[int], encoding: EncodedSentence, first_position: int, last_position: int
) -> CharacterSpan:
    """Return the character span in `sentence` of a token range of `encoding`, which encodes only `visible_words`."""

    def get_offset(position: int, boundary_index: int) -> int:
        span = encoding.spans[position]
        word_id = encoding.alignment.word_ids[position]
        assert span
        return (
            span[boundary_index] + sentence.words[visible_words[word_id]].start - encoding.sentence.words[word_id].start
        )

    return get_offset(first_position, _START_INDEX), get_offset(last_position, _END_INDEX)


def get_token_span(
    sentence: Sentence, visible_words: Sequence[int], encoding: EncodedSentence, span: CharacterSpan
) -> tuple[int, int]:
    """Return the first and last token position in `encoding` that overlap the character `span` of `sentence`."""
    positions = []
    for word_index in get_word_range(sentence, span):
        for position in encoding.alignment.positions_by_word[visible_words.index(word_index)]:
            start, end = get_character_span(sentence, visible_words, encoding, position, position)
            if max(start, span[_START_INDEX]) < min(end, span[_END_INDEX]):
                positions.append(position)
    return positions[0], positions[-1]


def get_word_range(sentence: Sentence, span: CharacterSpan) -> range:
    """Return the 0-based indexes of the words that overlap the character `span`."""
    start = bisect_right(sentence.words, span[_START_INDEX], key=lambda word: word.end)
    stop = bisect_right(sentence.words, span[_END_INDEX] - 1, key=lambda word: word.start)
    return range(start, stop)
