"""Aligning a model's tokens with a sentence's words, by the overlap of their character spans."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.text.segmentation import CharacterSpan
from bertology_gui.text.sentence import Sentence

# The word id of a special token.
NO_WORD_ID = -1


@dataclass(frozen=True)
class Alignment:
    """The word index of each token (`word_ids`), and the tokens that overlap each word (`positions_by_word`).

    Every token but the special ones is assigned to exactly one word, and every word overlaps at least one token. The
    two relations differ only where a token crosses a word boundary, as GPT-2's `."` does. Additive quantities
    (surprisal, saliency, attention received) go to the assigned word. All indices count from 0.
    """

    word_ids: tuple[int, ...]
    positions_by_word: tuple[tuple[int, ...], ...]

    def get_assigned_positions(self, word_index: int) -> list[int]:
        """Return the positions of the tokens that are assigned to the word. There may be none."""
        return [position for position in self.positions_by_word[word_index] if self.word_ids[position] == word_index]

    def get_token_positions(self, word_index: int) -> list[int]:
        """Return the positions that represent the word in vectors and attention: assigned, or else overlapping."""
        return self.get_assigned_positions(word_index) or list(self.positions_by_word[word_index])

    @property
    def unassigned_word_indices(self) -> list[int]:
        """The indices of the words to which no token is assigned."""
        return sorted(set(range(len(self.positions_by_word))) - set(self.word_ids))

    def build_pooling_matrix(self) -> np.ndarray:
        """Return a words × tokens matrix whose product with token vectors averages each word's tokens."""
        matrix = np.zeros((len(self.positions_by_word), len(self.word_ids)), np.float32)
        for word_index, row in enumerate(matrix):
            positions = self.get_token_positions(word_index)
            row[positions] = 1 / len(positions)
        return matrix


def sum_by_word(word_ids: Sequence[int], token_values: np.ndarray, word_count: int) -> np.ndarray:
    """Return the sum of `token_values` for each word, or NaN for a word to which no token is assigned."""
    is_word_token = np.array(word_ids) != NO_WORD_ID
    word_indices = np.array(word_ids)[is_word_token]
    totals = np.bincount(word_indices, token_values[is_word_token], word_count)
    return np.where(np.bincount(word_indices, minlength=word_count) > 0, totals, np.nan)


def align_tokens(sentence: Sentence, spans: Sequence[CharacterSpan | None]) -> Alignment:
    """Assign each token to the word that it overlaps most. `spans` has character ranges, or None for special tokens."""
    words = sentence.words
    word_ends = [word.end for word in words]
    word_ids = []
    positions_by_word: list[list[int]] = [[] for _ in words]
    for position, span in enumerate(spans):
        if span is None:
            word_ids.append(NO_WORD_ID)
            continue
        start, end = span
        # A token that is only a space overlaps no word, and is assigned to the word that follows it.
        first_index = min(bisect_right(word_ends, start), len(words) - 1)
        last_index = first_index
        while last_index + 1 < len(words) and words[last_index + 1].start < end:
            last_index += 1
        word_indices = range(first_index, last_index + 1)
        word_ids.append(
            max(word_indices, key=lambda index: min(end, words[index].end) - max(start, words[index].start))
        )
        for word_index in word_indices:
            positions_by_word[word_index].append(position)
    for word_index, positions in enumerate(positions_by_word):
        if not positions:
            raise InputError(
                f"The model's tokenizer drops word {word_index + 1}, “{words[word_index].form}”, altogether. "
                "Remove it, or join it to a neighbouring word."
            )
    return Alignment(tuple(word_ids), tuple(map(tuple, positions_by_word)))


def label_tokens(text: str, spans: Sequence[CharacterSpan | None], token_strings: Sequence[str]) -> list[str]:
    """Return each token's characters in `text`, or its entry in `token_strings` if it is a special token.

    Tokens that are bytes of one character are numbered, as in "é 1/2".
    """
    labels: list[str] = []
    for span, group in groupby(spans):
        token_count = len(list(group))
        if span is None:
            labels += token_strings[len(labels) : len(labels) + token_count]
            continue
        characters = text[span[0] : span[1]].strip() or "␣"
        if token_count == 1:
            labels.append(characters)
        else:
            labels += [f"{characters} {index + 1}/{token_count}" for index in range(token_count)]
    return labels
